"""A linked workbook as an input: its cells travel as a table, and take the place of those that Excel cached."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pebbleflow.ir.program import Program
from pebbleflow.values import Column, ColumnType, Field, Scalar, Table
from pebbleflow.workbook.model import Position

# A row for each cell. The sheet is its index in the program.
LINK_FIELDS = tuple(Field(f"Linked {part}", ColumnType.NUMBER) for part in ("sheet", "row", "column", "value"))

LinkedCells = dict[int, dict[Position, Scalar]]


def as_table(cells: LinkedCells) -> Table:
    """Every sheet has a row, even if it is empty, so that only a link that was left out has none."""
    rows = [
        (float(sheet), float(row), float(column), value)
        for sheet, own in cells.items()
        for (row, column), value in (own or {(1, 1): None}).items()
    ]
    return Table(LINK_FIELDS, tuple(Column.from_list(column) for column in zip(*rows, strict=True)))


def with_links(program: Program, inputs: Mapping[str, Table]) -> Program:
    """With the cells of the linked workbooks that are supplied."""
    supplied = {link.name: table for link in program.links if (table := inputs.get(link.name)) and len(table)}
    if not supplied:
        return program
    cells: LinkedCells = {}
    for table in supplied.values():
        lists: list[list[Any]] = [column.to_list() for column in table.columns]
        for sheet, row, column, value in zip(*lists, strict=True):
            own = cells.setdefault(int(sheet), {})
            if value is not None:
                own[int(row), int(column)] = value
    sheets = [
        replace(
            plan,
            constants=cells.get(index, plan.constants),
            guards=tuple(guard for guard in plan.guards if guard.unless_supplied not in supplied),
        )
        for index, plan in enumerate(program.sheets)
    ]
    return replace(program, sheets=tuple(sheets))
