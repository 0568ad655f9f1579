"""What the passes know of a workbook so far."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pebbleflow.compiler.parse.references import Read
from pebbleflow.directives import GenerateRows, MatchRows, Placed, Stop, StopImmediate
from pebbleflow.directives.checks import CheckDirective
from pebbleflow.directives.transforms import Transform
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import Node
from pebbleflow.ir.program import (
    Block,
    Fixed,
    LengthGuard,
    Mode,
    Output,
    Parameter,
    Program,
    Role,
    RowRule,
    SheetCheck,
)
from pebbleflow.names import name_key, suggest
from pebbleflow.values import Field, Scalar
from pebbleflow.values.addresses import place
from pebbleflow.workbook.model import Cell, Position, Sheet, Workbook

Kind = TypeVar("Kind")

ROW_DIRECTIVES = (MatchRows, GenerateRows, Stop, StopImmediate)


class CellRun(NamedTuple):
    """Adjacent rows of a column that hold one formula. Of equal typed values, `block` is None."""

    top: int
    bottom: int
    formula: Node
    block: Block | None


@dataclass
class TableColumn:
    number: int
    # Empty for a column that has no header.
    header: str
    runs: list[CellRun] = field(default_factory=list)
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


@dataclass
class FoundTable:
    header_row: int
    first_row: int
    # The last row with anything in it, which for a template lies far under the sample.
    last_row: int
    columns: list[TableColumn]
    # The last row of the sample.
    sample_end: int = 0
    totals_row: int | None = None
    # The rows under the table that hold something in its columns.
    rows_under: list[int] = field(default_factory=list)
    # The first of those that is more than a note.
    figures_from: int | None = None
    # Other tables share its sheet.
    has_neighbours: bool = False

    def __post_init__(self) -> None:
        self.sample_end = self.last_row
        self.by_number = {column.number: column for column in self.columns}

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

    def holds(self, row: int, column: int) -> bool:
        return self.first_row <= row <= self.last_row and column in self.by_number


class RowRead(NamedTuple):
    """A table reads `source` row for row, and would end with its last row at `source`'s length plus `offset`."""

    source: SheetState
    offset: int
    read: Read
    # The stored formulas go on through the end of the sample.
    reaches_end: bool


@dataclass(eq=False)
class SheetState:
    index: int
    stored: Sheet
    # Without hint cells, and with what only spells a value, such as =TRUE(), as that value.
    cells: dict[Position, Cell] = field(default_factory=dict)
    directives: list[Placed] = field(default_factory=list)
    is_ignored: bool = False
    blocks: list[Block] = field(default_factory=list)
    # What its formulas read, and what reads it, its own formulas included.
    reads: list[Read] = field(default_factory=list)
    readers: list[Read] = field(default_factory=list)
    # Its cells that directives take as arguments.
    arguments: list[Position] = field(default_factory=list)
    # Its cells that give a directive the name of a sheet or a column.
    naming_cells: set[Position] = field(default_factory=set)
    # A match-rows names it.
    is_matched: bool = False
    # The sheets that its transforms name, and those that its checks name.
    sources: list[SheetState] = field(default_factory=list)
    compared: list[SheetState] = field(default_factory=list)
    # The sheets whose transforms or checks name it.
    named_by: list[SheetState] = field(default_factory=list)
    # One of its directives has been refused, so what the rest would make of it is not known.
    is_faulty: bool = False
    header_rows: int = 1
    table: FoundTable | None = None
    parameters: list[Parameter] = field(default_factory=list)
    row_reads: list[RowRead] = field(default_factory=list)
    is_input: bool = False
    is_lookup: bool = False
    mode: Mode = Mode.ALL
    keys: tuple[str, ...] = ()
    rows: RowRule = Fixed()
    # It has one row in every execution: an each sheet, or a table that follows one.
    is_single: bool = False
    # Each of its rows stands for a supplied row.
    mirrors_input: bool = False
    role: Role = Role.WORKING
    output: Output | None = None
    fields: dict[int, Field] = field(default_factory=dict)
    # The pipeline's field for each column that it fills.
    transformed_columns: dict[int, str] = field(default_factory=dict)
    checks: list[SheetCheck] = field(default_factory=list)
    constants: dict[Position, Scalar] = field(default_factory=dict)
    guards: list[LengthGuard] = field(default_factory=list)
    growing: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def varies(self) -> bool:
        return not isinstance(self.rows, Fixed)

    @property
    def varying_table(self) -> FoundTable | None:
        return self.table if self.varies else None

    @property
    def outside_readers(self) -> list[Read]:
        return [read for read in self.readers if read.block.sheet != self.index]

    @property
    def leads(self) -> list[RowRead]:
        """What it could follow."""
        return [row_read for row_read in self.row_reads if row_read.reaches_end]

    @property
    def has_row_directive(self) -> bool:
        return bool(self.marks(*ROW_DIRECTIVES))

    @property
    def is_transformed(self) -> bool:
        return bool(self.marks(Transform))

    @property
    def is_checked(self) -> bool:
        return bool(self.marks(CheckDirective))

    @property
    def is_taken_whole(self) -> bool:
        """Whether a transform or a check reads all the rows of its table."""
        return bool(self.named_by) or self.is_checked

    def further_headers(self, columns: tuple[int, ...]) -> tuple[tuple[Scalar, ...], ...]:
        """What the header rows after the first hold in these columns."""
        top = self.table.header_row if self.table else 0
        rows = range(top + 1, top + self.header_rows)
        return tuple(tuple(self.value(row, column) for column in columns) for row in rows)

    def formulas_outside(self, table: FoundTable) -> list[Position]:
        """Where formulas lie that are neither in the table nor its header or totals."""
        return [
            (block.top, block.left)
            for block in self.blocks
            if not table.holds(block.bottom, block.left)
            and not (block.top in (table.header_row, table.totals_row) and block.left in table.by_number)
        ]

    def marks(self, *kinds: type[Kind]) -> list[tuple[Kind, Position]]:
        """Its directives of these kinds, and where each is written."""
        return [(mark.directive, mark.position) for mark in self.directives if isinstance(mark.directive, kinds)]

    def place(self, row: int, column: int) -> str:
        return place(self.name, row, column)

    def value(self, row: int, column: int) -> Scalar:
        """The typed or saved value."""
        cell = self.cells.get((row, column))
        return cell.value if cell else None

    def is_typed(self, row: int, column: int) -> bool:
        cell = self.cells.get((row, column))
        return cell is not None and cell.formula is None and not cell.spilled


@dataclass
class CompileState:
    workbook: Workbook
    # The workbook compiled as it stands, so that its formulas are parsed once.
    stored: Program
    sheets: list[SheetState]
    # The sheets whose tables keep all their stored rows, however short the data is.
    horizons: frozenset[int]
    names: dict[tuple[int | None, str], Node] = field(default_factory=dict)
    problems: list[PebbleflowError] = field(default_factory=list)

    @staticmethod
    def of(workbook: Workbook, stored: Program, horizons: frozenset[int] = frozenset()) -> CompileState:
        sheets = [SheetState(index, sheet) for index, sheet in enumerate(workbook.sheets)]
        return CompileState(workbook, stored, sheets, horizons)

    @property
    def tables(self) -> list[tuple[SheetState, FoundTable]]:
        return [(sheet, sheet.table) for sheet in self.sheets if sheet.table]

    @property
    def driver(self) -> SheetState | None:
        return next((sheet for sheet in self.sheets if sheet.mode is not Mode.ALL), None)

    @property
    def sheet_names(self) -> list[str]:
        return [sheet.name for sheet in self.sheets]

    def fields_of(self, name: str) -> tuple[str, tuple[Field, ...]] | None:
        """The exact name of a sheet that has a table, and the table's fields."""
        sheet = self.find_sheet(name)
        return (sheet.name, tuple(sheet.fields.values())) if sheet and sheet.table else None

    def refuse(self, place: str, cause: str, fix: str) -> None:
        self.problems.append(PebbleflowError(cause, place=place, fix=fix))

    def find_sheet(self, name: str) -> SheetState | None:
        exact = [sheet for sheet in self.sheets if sheet.name.casefold() == name.casefold()]
        return next(iter(exact or [sheet for sheet in self.sheets if name_key(sheet.name) == name_key(name)]), None)

    def refuse_sheet_name(self, place: str, name: str) -> None:
        self.refuse(place, f'There is no sheet "{name}".', suggest(name, self.sheet_names))
