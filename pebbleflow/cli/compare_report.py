"""A comparison, for the terminal."""

import json

import click

from pebbleflow import ColumnDifference, Comparison, Failures, SheetDifference
from pebbleflow.cli.terminal import console, table

_HEADERS = ("  Column", "Moved", "Largest change", "Largest in %", "Old total", "New total")


def print_comparison(comparison: Comparison) -> None:
    click.echo(f"{comparison.old} -> {comparison.new}\n")
    for sheet in comparison.sheets:
        _print_sheet(sheet)
    for failures in comparison.failures:
        _print_failures(failures)
    click.secho(comparison.verdict, fg="green" if comparison.same else "red", bold=True)
    if comparison.output:
        click.echo(f"Wrote {comparison.output}")


def _print_sheet(sheet: SheetDifference) -> None:
    click.echo(f"{click.style(sheet.name, bold=True)}: {sheet.summary}")
    if sheet.columns:
        console().print(table(_HEADERS, map(_measures, sheet.columns), right=_HEADERS[1:]))
    for column in sheet.columns:
        for example in column.examples:
            click.echo(f"  {column.name}, {example.row}: {_value(example.old)} -> {_value(example.new)}")
    for word, rows in (("Added", sheet.added_rows), ("Removed", sheet.removed_rows)):
        for row in rows.examples:
            click.echo(f"  {word}: {row}")
    click.echo()


def _print_failures(failures: Failures) -> None:
    click.secho(failures.summary, bold=True)
    for failure in failures.examples:
        row = "" if failure.row is None else f", {failure.sheet} row {failure.row} ({failure.key})"
        click.echo(f"  {failure.step}{row}: {failure.error} {failure.origin}".rstrip())
    click.echo()


def _measures(column: ColumnDifference) -> list[str]:
    change, relative = column.largest_change, column.largest_relative_change
    return [
        f"  {column.name}",
        f"{column.moved:,}",
        "" if change is None else f"{change:+,.2f}" if abs(change) >= 1 else f"{change:+.4g}",
        "" if relative is None else f"{relative * 100:+,.4g}%",
        *("" if total is None else f"{total:,.12g}" for total in (column.old_total, column.new_total)),
    ]


def _value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.15g}"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return "(blank)" if value is None else str(value).upper()
