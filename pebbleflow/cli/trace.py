"""The command `trace`, and the interface that `check` proposes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

import pebbleflow
from pebbleflow.cli.terminal import console, json_option, open_workspace, print_json, print_message, table

_LONGEST_TEXT, _LONGEST_FORMULA = 60, 200
_OMITTED = {"repeat": "traced elsewhere", "circle": "circular reference", "depth": "more below"}


@click.command()
@click.argument("pebble")
@click.argument("cell")
@click.option("--depth", type=int, metavar="N", help="Show N levels. By default, as many as fit in 80 lines.")
@json_option
def trace(pebble: str, cell: str, depth: int | None, as_json: bool) -> None:
    """Show what a cell is calculated from.

    PEBBLE is a pebble's NAME[@V], or the path of a workbook. CELL is an address such as Model!B9, a defined name, or
    the name of one of the pebble's input or output cells or ranges.
    """
    found = open_workspace().trace(pebble, cell, depth=depth)
    if as_json:
        print_json(found)
        return
    lines = list(_lines(found, "", "", ""))
    click.echo("\n".join(text for text, _ in lines))
    if any(node.omitted == "depth" for _, node in lines):
        print_message('To see what is under "more below", trace that cell, or pass a greater --depth.')


def print_proposal(proposal: pebbleflow.Proposal) -> None:
    rows = [
        (side, one.name, _printable(one.cell), _shown(one.value))
        for side, cells in (("in", proposal.inputs), ("out", proposal.outputs))
        for one in cells
    ]
    click.echo("\nThese cells look like the model's inputs and outputs:\n")
    console().print(table(["", "Name", "Cell", "Value"], rows, right=["Value"]))
    folder = click.get_current_context().obj
    command = proposal.command if folder == Path() else proposal.command.replace(" ", f' -C "{folder.as_posix()}" ', 1)
    click.echo(f"\nTo add it with them, check the list and run:\n\n{_printable(command)}")


def _lines(node: pebbleflow.Trace, lead: str, indent: str, home: str) -> Iterator[tuple[str, pebbleflow.Trace]]:
    """A cell on the same sheet as the one above it in the tree goes without the sheet's name."""
    sheet, _, address = node.cell.rpartition("!")
    values = [_shown(value) for value in node.sample]
    if node.count > len(values):
        values[-1:-1] = ["..."]
    value = f"{node.count:,} cells: {', '.join(values)}" if node.sample else _shown(node.value)
    place = f"{address if sheet == home else node.cell} {_cut(node.label, _LONGEST_TEXT)}".rstrip()
    formula = "" if node.omitted in ("repeat", "circle") else _cut(node.formula, _LONGEST_FORMULA)
    remarks = [f"({text})" for text in (node.note, _OMITTED.get(node.omitted)) if text]
    yield lead + _printable("  ".join(filter(None, [f"{place}: {value}", formula, *remarks]))), node
    for child in node.precedents:
        branch, under = ("`- ", "   ") if child is node.precedents[-1] else ("|- ", "|  ")
        yield from _lines(child, indent + branch, indent + under, sheet)


def _shown(value: float | str | bool | None) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, str):
        return _printable(_cut(value, _LONGEST_TEXT)) or '""'
    return "empty" if value is None else str(value).upper()


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def _printable(text: str) -> str:
    """A workbook's text must not move the cursor or begin a line, so control characters are spelled out."""
    return "".join(c if c.isprintable() or c == "\xa0" else " " if c.isspace() else ascii(c)[1:-1] for c in text)
