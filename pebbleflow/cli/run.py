"""The `run` command."""

import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from pebbleflow.cli.patterns import files_matching
from pebbleflow.cli.reading import reading_options
from pebbleflow.cli.terminal import json_option, open_workspace, print_error, print_json, print_message, print_notice
from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import RunRecord
from pebbleflow.runner.options import FORMATS

_FAILED, _PARTIAL, _INTERRUPTED = 1, 3, 130


@click.command()
@click.argument("target")
@click.option("-i", "--input", "files", multiple=True, metavar="[SHEET=]FILE", help="An .xlsx, .csv or .parquet file.")
@click.option("-o", "--output", metavar="PATH", help="Where the result goes. By default, output/<TARGET>.xlsx.")
@click.option(
    "--format", type=click.Choice(FORMATS, case_sensitive=False), help="csv and parquet write a folder of files."
)
@click.option("--all-sheets", is_flag=True, help="Keep every calculated table.")
@click.option("--set", "settings", multiple=True, metavar="LABEL=VALUE", help="Change a parameter.")
@click.option("--sample", multiple=True, metavar="SHEET", help="Use this input's sample rows, beside -i.")
@click.option("--keep-going", is_flag=True, help="Set failed executions aside on an Errors sheet.")
@click.option("--no-deliver", "deliver", flag_value=False, default=True, help="Leave out deliveries and triggers.")
@click.option("--source-rows", is_flag=True, help="Add a column with the input row that each row came from.")
@click.option("--as-of", metavar="DATE", help="What TODAY and NOW give, such as 2026-03-31.")
@click.option("--seed", type=int, metavar="N", help="The seed of RAND. By default, a new one.")
@reading_options
@click.option("--workers", type=int, metavar="N", help="Threads to calculate on. By default, one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Calculate on the Dask cluster whose scheduler is there.")
@click.option("--profile", is_flag=True, help="Show the time by step and by formula.")
@json_option
def run(target: str, files: tuple[str, ...], settings: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run a workflow, a pebble or a workbook.

    TARGET is a workflow's name, a pebble's NAME[@V], or the path of a workbook. With no -i, the samples are used.
    """
    from pebbleflow.cli.progress import TerminalProgress
    from pebbleflow.cli.run_report import print_failures, print_results, print_summary

    target, inputs = os.path.expanduser(target), inputs_of(files)
    values = dict(map(setting_of, settings))
    progress = TerminalProgress()
    try:
        result = open_workspace().run(
            target, inputs, set=values, default_output=True, frames=False, progress=progress, **options
        )
    except KeyboardInterrupt:
        _stop_at_once(has_written=bool(progress.record and progress.record.output))
    except PebbleflowError as error:
        if as_json and progress.record:
            print_json(progress.record)
        elif progress.record and progress.record.deliveries:
            print_results(progress.record)
        _print_notices(progress.record)
        if _must_not_wait():
            print_error(error)
            _exit_at_once(_FAILED)
        raise
    record = result.record
    _print_notices(record)
    if as_json:
        print_json(record)
    else:
        print_summary(record)
    if record.has_failures:
        print_failures(record)
    status = _PARTIAL if record.has_failures else 0
    if _must_not_wait():
        _exit_at_once(status)
    if status:
        sys.exit(status)


def inputs_of(texts: Sequence[str]) -> list[tuple[str | None, str]] | None:
    return [(sheet, file) for sheet, given in map(_input_of, texts) for file in files_matching(given)] or None


def _input_of(text: str) -> tuple[str | None, str]:
    """The sheet and the file. A file's own name may hold an equals sign."""
    sheet, equals, file = text.partition("=")
    if not equals or os.path.exists(text):
        sheet, file = "", text
    if not file:
        raise UsageError("It names no file.", place=f'-i "{text}"', fix="Write -i FILE or -i SHEET=FILE.")
    return sheet or None, file


def setting_of(text: str) -> tuple[str, str]:
    label, equals, value = text.partition("=")
    if not equals:
        raise UsageError("It gives no value.", place=f'--set "{text}"', fix=f'Write --set "{text}=VALUE".')
    return label, value


def _print_notices(record: RunRecord | None) -> None:
    for notice in record.notices if record else ():
        print_notice(notice)


def _must_not_wait() -> bool:
    """Whether a step that timed out is still running, in a process that is this command's own to end."""
    guarding = sys.modules.get("pebbleflow.runner.pipeline.retry")
    return bool(guarding and guarding.has_stuck_calls() and sys.stdout is sys.__stdout__)


def _stop_at_once(has_written: bool) -> NoReturn:
    print_message("Interrupted after the result was written." if has_written else "Interrupted. Nothing was written.")
    _exit_at_once(_INTERRUPTED)


def _exit_at_once(status: int) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    # Python's own exit waits for a worker's thread pools, and can crash under a task that is still inside numpy
    # or Arrow. All is tidied by now.
    os._exit(status)
