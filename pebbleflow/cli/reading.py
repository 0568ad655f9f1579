"""The options of every command that reads data files."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

_OPTIONS = [
    click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of numbers given as text."),
    click.option("--totals", type=click.Choice(["keep", "skip"]), help="What to do with rows that may be summaries."),
    click.option("--encoding", metavar="NAME", help="The encoding of CSV files, such as windows-1250."),
]


def reading_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
