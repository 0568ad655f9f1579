"""What all commands share: reports go to standard output, and messages to standard error."""

from __future__ import annotations

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

import pebbleflow

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")


def open_workspace() -> pebbleflow.Workspace:
    """The workspace of `-C`, or of the current folder. It is looked for only when something needs it."""
    return pebbleflow.Workspace(click.get_current_context().obj, notify=print_notice)


def console(stderr: bool = False) -> Console:
    """A console that never reads text as markup, and folds no lines in a pipe."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 10_000
    return made


def table(headers: Sequence[str], rows: Iterable[Sequence[RenderableType]], right: Sequence[str] = ()) -> Table:
    """A plain table. The columns named in `right` are aligned right."""
    from pebbleflow.cli.plain_table import PlainTable

    made = PlainTable(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        made.add_column(header, justify="right" if header in right else "left", overflow="fold")
    for row in rows:
        made.add_row(*row)
    return made


def print_json(report: Any) -> None:
    """Print dataclasses, lists and dicts. Other values, such as paths and times, become text."""

    def plain(value: Any) -> Any:
        return asdict(value) if hasattr(value, "__dataclass_fields__") else str(value)

    click.echo(json.dumps(report, indent=2, default=plain))


def print_message(text: str) -> None:
    if sys.stderr.isatty():
        text = "\n".join(map(_folded, text.split("\n")))
    click.echo(text, err=True)


def _folded(line: str) -> str:
    """Folded between words. A command stays one line, so that it can be pasted."""
    if line.lstrip().startswith(("pebbleflow ", "--")):
        return line
    indent = " " * max(len(line) - len(line.lstrip()), 2)
    width = shutil.get_terminal_size().columns - 1
    return textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def print_notice(*texts: str) -> None:
    for text in texts:
        print_message(f"{click.style('Note:', fg='yellow', bold=True)} {text}")


def print_error(error: Exception | str) -> None:
    print_message(
        f"{click.style('Error:', fg='red', bold=True)} {pebbleflow.worded(str(error), pebbleflow.command_line)}"
    )
