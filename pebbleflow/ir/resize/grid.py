"""Where a program's formulas and values lie, seen down the rows or across the columns."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pebbleflow.formula.tree import Node, Ref, rewrite
from pebbleflow.ir.dependencies import BlockIndex, Region
from pebbleflow.ir.program import Block, Program
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS

_Area = TypeVar("_Area", Region, Block, Ref)


class Band(NamedTuple):
    """Rows that get `extra` more after the last, or lose that many, because of the input `name`."""

    area: Region
    extra: int
    name: str
    # No range in Excel is empty, so no rows leave one blank row.
    is_empty: bool = False

    @classmethod
    def of(cls, area: Region, length: int, name: str) -> Band:
        return cls(area, max(length, 1) - (area.bottom - area.top + 1), name, not length)

    @property
    def changes(self) -> bool:
        return bool(self.extra) or self.is_empty


class CannotResize(Exception):
    """The workbook does not say what this length of the input `name` means for a cell, which is given as stored."""

    def __init__(self, name: str, cell: Region, cause: str, fix: str) -> None:
        self.name, self.cell, self.cause, self.fix = name, cell, cause, fix


class Grid:
    def __init__(self, program: Program, *, across: bool) -> None:
        self.across, self.program = across, program
        self.edge = SHEET_COLUMNS if across else SHEET_ROWS
        self.blocks = [self.turned_block(block) for block in program.blocks]
        # A block that fills down without end has, once turned, endless columns. Its first stands for them.
        self.index = BlockIndex(replace(b, right=b.left) if b.in_table and across else b for b in self.blocks)
        self._typed: dict[int, dict[int, list[int]]] = {}

    def turned(self, area: _Area) -> _Area:
        """From the workbook's view to this one, or back."""
        if not self.across:
            return area
        if isinstance(area, Region):
            return Region(area.sheet, area.left, area.top, area.right, area.bottom)
        return replace(area, top=area.left, left=area.top, bottom=area.right, right=area.bottom)

    def turned_formula(self, formula: Node) -> Node:
        return (
            rewrite(formula, lambda node: self.turned(node) if isinstance(node, Ref) else node)
            if self.across
            else formula
        )

    def turned_block(self, block: Block) -> Block:
        return replace(self.turned(block), formula=self.turned_formula(block.formula)) if self.across else block

    def columns(self, sheet: int) -> list[int]:
        """Those that hold something."""
        return sorted({*self._typed_rows(sheet), *self.index.columns_of(sheet)})

    def typed_in(self, area: Region) -> Iterable[Region]:
        """The first typed cell of each column that has one."""
        for column, rows in self._typed_rows(area.sheet).items():
            if area.left <= column <= area.right and (at := bisect_left(rows, area.top)) < len(rows):  # noqa: SIM102
                if rows[at] <= area.bottom:
                    yield Region(area.sheet, rows[at], column, rows[at], column)

    def is_empty(self, area: Region) -> bool:
        return not self.index.within(area) and not any(self.typed_in(area))

    def end_of_run(self, sheet: int, row: int, column: int) -> int:
        """The last of the filled cells that go down from this one; the row above if it is empty."""
        rows = self._typed_rows(sheet).get(column, [])
        while True:
            if block := self.index.at(sheet, row, column):
                row = block.bottom + 1
            elif (at := bisect_left(rows, row)) < len(rows) and rows[at] == row:
                row += 1
            else:
                return row - 1

    def refusal(self, band: Band, sheet: int, row: int, column: int, cause: str, fix: str) -> CannotResize:
        return CannotResize(band.name, self.turned(Region(sheet, row, column, row, column)), cause, fix)

    def _typed_rows(self, sheet: int) -> dict[int, list[int]]:
        if sheet not in self._typed:
            columns = defaultdict(list)
            for position in self.program.sheets[sheet].constants:
                row, column = reversed(position) if self.across else position
                columns[column].append(row)
            self._typed[sheet] = {column: sorted(rows) for column, rows in columns.items()}
        return self._typed[sheet]
