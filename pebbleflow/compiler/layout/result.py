"""What the layout phase gives: at most one table on each sheet, or else its labelled values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pebbleflow.compiler.parse.result import ParsedSheet
from pebbleflow.formula.tree import Node
from pebbleflow.ir.program import Block
from pebbleflow.values import Scalar
from pebbleflow.workbook.model import Position, Rectangle


class CellRun(NamedTuple):
    """Adjacent rows of a column that hold one formula. Of equal typed values, `block` is None."""

    top: int
    bottom: int
    formula: Node
    block: Block | None


@dataclass(frozen=True)
class TableColumn:
    number: int
    # Empty for a column that has no header.
    header: str
    runs: Sequence[CellRun] = ()
    is_calculated: bool = False
    # The last run of the formula or constant that most of the column holds.
    usual: CellRun | None = None
    # How many cells hold that.
    usual_cells: int = 0
    cells: int = 0
    # The rows before the usual formula has room, as in a rolling sum.
    leading_rows: int = 0

    @property
    def is_constant(self) -> bool:
        return self.usual_cells == self.cells


@dataclass(frozen=True, eq=False)
class FoundTable:
    sheet: ParsedSheet
    columns: Sequence[TableColumn]
    header_row: int
    first_row: int
    # The last row with anything in it, which for a template lies far under the sample.
    last_row: int
    # The last row of the sample.
    sample_end: int
    totals_row: int | None = None
    # The rows under the table that hold something in its columns.
    rows_under: Sequence[int] = ()
    # The first of those that is more than a note.
    figures_from: int | None = None
    # Other tables share its sheet.
    has_neighbours: bool = False
    header_rows: int = 1

    @cached_property
    def by_number(self) -> Mapping[int, TableColumn]:
        return {column.number: column for column in self.columns}

    @property
    def index(self) -> int:
        return self.sheet.index

    @property
    def stored_rows(self) -> int:
        return self.last_row - self.first_row + 1

    @property
    def sample_rows(self) -> int:
        return self.sample_end - self.first_row + 1

    @property
    def calculated(self) -> list[TableColumn]:
        return [column for column in self.columns if column.is_calculated]

    @property
    def typed(self) -> list[TableColumn]:
        return [column for column in self.columns if not column.is_calculated]

    def spans(self, left: int, right: int) -> bool:
        """Whether any of these columns is the table's."""
        if left == right:
            return left in self.by_number
        return left <= self.columns[-1].number and right >= self.columns[0].number

    def meets(self, area: Rectangle) -> bool:
        """Whether any of its columns is the table's."""
        return self.spans(area.left, area.right)

    def holds(self, row: int, column: int) -> bool:
        return self.first_row <= row <= self.last_row and column in self.by_number

    def uses_row(self, row: int) -> bool:
        return any((row, column) in self.sheet.cells for column in self.by_number)

    def further_headers(self, columns: Collection[int]) -> tuple[tuple[Scalar, ...], ...]:
        """What the header rows after the first hold in these columns."""
        rows = range(self.header_row + 1, self.header_row + self.header_rows)
        return tuple(tuple(self.sheet.value(row, column) for column in columns) for row in rows)

    def formulas_outside(self) -> list[Position]:
        """Where formulas lie that are neither in the table nor its header or totals."""
        return [
            (block.top, block.left)
            for block in self.sheet.blocks
            if not self.holds(block.bottom, block.left)
            and not (block.top in (self.header_row, self.totals_row) and block.left in self.by_number)
        ]


# Both go by the index of the sheet, in the workbook's order.
Tables = Mapping[int, FoundTable]
Labels = Mapping[int, Mapping[Position, str]]


class WorkbookLayout(NamedTuple):
    tables: Tables
    # On each sheet of parameters, the label of each value.
    labels: Labels
