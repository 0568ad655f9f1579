"""What the compiler makes of a workbook, and the engine runs. Sheets go by index; all else counts from 1."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TypeAlias

from pebbleflow.directives.checks.base import Check
from pebbleflow.directives.syntax import CellReference
from pebbleflow.directives.transforms.pipeline import Pipeline
from pebbleflow.errors import Answer, PebbleflowError, Question
from pebbleflow.formula.tree import Node, Ref, TransformedColumn, walk
from pebbleflow.messages import say
from pebbleflow.values import Field, Scalar, Table
from pebbleflow.workbook.model import DefinedName, Formula, FormulaKind, Iteration, Position, Rectangle, Validation


class Mode(StrEnum):
    ALL = "all"
    EACH = "each"
    GROUP = "group"


class Role(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    BOTH = "both"
    PARAMETERS = "parameters"
    WORKING = "working"
    ISOLATED = "isolated"


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """A rectangle of copies of one formula.

    On a sheet whose length varies, every block among the table's data rows is `in_table`: it has only
    the rows that the table reaches. The block that fills down has `bottom == LAST`. A block under the
    table has rows from `LAST + 1`, and no moving row in a reference to the table.
    An array formula is a block of its own that covers its saved extent; or a block of many one-cell ones.
    """

    sheet: int
    top: int
    left: int
    bottom: int
    right: int
    formula: Node
    # As the user typed it, for messages. None for a block that the compiler made up.
    source: Formula | None = None
    kind: FormulaKind = FormulaKind.PLAIN
    # One formula whose result covers the block, from its corner.
    spreads: bool = False
    in_table: bool = False
    # What a division by zero in it gives, under the div/0 directive.
    on_div0: float | None = None
    # It stands for a typed value, so a blank stays blank where a formula would give 0.
    is_value: bool = False


def reading_order(block: Block) -> tuple[int, int, int]:
    return block.sheet, block.top, block.left


@dataclass(frozen=True)
class Fixed:
    """The sheet keeps its stored rows."""


@dataclass(frozen=True)
class Supplied:
    """The rows are the input's. The execution fails unless they are as many as each (sheet, offset) gives."""

    equals: tuple[tuple[int, int], ...] = ()
    # Fewer supplied rows are made up to this many, with nothing typed in them.
    least: int = 0


@dataclass(frozen=True)
class Follows:
    """As many rows as another sheet, plus an offset. If several (sheet, offset) disagree, the execution fails."""

    sources: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Generated:
    """As many rows as a formula of fixed references gives."""

    count: Node


@dataclass(frozen=True, eq=False)
class Transformed:
    """The rows that come out of transforms. Sources are read by their `SheetPlan.table`.

    Each column that they fill is an `is_value` block down to LAST, whose formula is a `TransformedColumn`.
    """

    pipeline: Pipeline
    # The sheet of each of the pipeline's sources, and the fixed cell of each of its arguments.
    sources: dict[str, int]
    arguments: dict[CellReference, Ref] = field(default_factory=dict)


def is_transformed(formula: Node) -> bool:
    return any(isinstance(node, TransformedColumn) for node in walk(formula))


@dataclass(frozen=True, eq=False)
class SheetCheck:
    """A check, with the sheet of each name that it reads, and the fixed cell of each of its arguments."""

    check: Check
    sources: dict[str, int]
    arguments: dict[CellReference, Ref] = field(default_factory=dict)


@dataclass(frozen=True)
class FormulaCheck:
    """A formula that must be TRUE in every execution."""

    text: str
    # With fixed references to the stored workbook.
    formula: Node
    # The sheet, row and column of its note, and that in words; None and empty for an option.
    cell: tuple[int, int, int] | None = None
    place: str = ""


@dataclass(frozen=True)
class CellRule:
    """A validation rule of one of the workbook's sheets. It changes no result."""

    sheet: int
    validation: Validation
    # With references to the stored workbook.
    formulas: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class WorkbookLink:
    """Another workbook that formulas read. Its sheets come after the workbook's own, and hold what Excel cached."""

    name: str
    sheets: dict[str, int]
    names: tuple[DefinedName, ...] = ()
    # The sheets and areas that the pebble's formulas read.
    read: tuple[tuple[int, Rectangle], ...] = ()


@dataclass(frozen=True, eq=False)
class SavedPivot:
    """A PivotTable. Its cells are as Excel saved them, and hold only while its sources are unchanged."""

    place: str
    sheet: int
    # With the empty cells that a refresh could fill.
    reach: Rectangle
    # The sheets and areas that it summarises.
    sources: tuple[tuple[int, Rectangle], ...]


@dataclass(frozen=True)
class Stops:
    """Rows up to the first TRUE in a column. Reaching `most` fails; reaching the end of `within` does not."""

    column: int
    # A number, or a formula of fixed references.
    most: int | Node
    immediate: bool = False
    within: Follows | Generated | Supplied | Transformed | None = None
    # The columns that carry the directive. Of several, `column` is their OR, outside the table.
    marked: tuple[int, ...] = ()


@dataclass(frozen=True)
class Spills:
    """As many rows as the longest of the dynamic arrays that begin in the first data row."""


RowRule: TypeAlias = Fixed | Supplied | Follows | Generated | Transformed | Stops | Spills


@dataclass(frozen=True)
class LengthGuard:
    """Fails an execution in which the sheet has fewer than `least` or more than `most` data rows."""

    least: int
    most: int | None
    place: str
    # `{rows}` in it is replaced by the count.
    cause: str
    fix: str
    # The workbook is not taken as a new version. One that is stored already still runs, within these lengths.
    stops_adding: bool = False
    # It does not apply if the linked workbook of this name is supplied.
    unless_supplied: str = ""
    # It is for a cell that no result shows, so it applies only if the sheet of this index is rendered.
    if_rendered: int | None = None


@dataclass(frozen=True)
class TableLayout:
    """Where a sheet's table lies. `columns[i]` is the sheet column of `fields[i]`."""

    first_row: int
    stored_rows: int
    fields: tuple[Field, ...]
    columns: tuple[int, ...]
    # The stored rows without those that formulas are filled into in advance.
    sample_rows: int = 1
    # A directive or a hint sets its length, or that of a table that it follows.
    has_directed_rows: bool = False


@dataclass(frozen=True)
class SheetNotes:
    """What the compiler found on a sheet, for people to check. It changes no result."""

    hints: tuple[str, ...] = ()
    # The directives, as they are written.
    transforms: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    growing: tuple[str, ...] = ()
    totals_row: int | None = None
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class TypedCells:
    """What a run that sets a cell must know of the workbook. Positions are as the workbook has them."""

    # The number formats other than General. Formulas have theirs too, for a what-if that shows one as a figure.
    formats: dict[Position, str] = field(default_factory=dict)
    # Those of a table whose length varies: what lies under it in these moves.
    moving_columns: frozenset[int] = frozenset()
    # They name a sheet or a column to a directive, which is settled when the pebble is compiled.
    naming: frozenset[Position] = frozenset()


@dataclass(frozen=True, eq=False)
class SheetPlan:
    """`constants` are the typed values that never change. On a sheet whose length varies, none lies among
    the table's data rows (those are supplied, or are blocks), and those under it have rows from `LAST + 1`.
    """

    name: str
    role: Role = Role.WORKING
    constants: dict[Position, Scalar] = field(default_factory=dict)
    table: TableLayout | None = None
    rows: RowRule = Fixed()
    guards: tuple[LengthGuard, ...] = ()
    checks: tuple[SheetCheck, ...] = ()
    # For SUBTOTAL and AGGREGATE. Filtered rows are among the hidden ones.
    hidden_rows: frozenset[int] = frozenset()
    filtered_rows: frozenset[int] = frozenset()
    notes: SheetNotes = SheetNotes()
    # The stored cells that the pebble means to calculate otherwise than the workbook does, as under a directive.
    overridden: tuple[Rectangle, ...] = ()
    # Only on the sheet that calculates them, each in its own row.
    formula_checks: tuple[FormulaCheck, ...] = ()

    @property
    def varies(self) -> bool:
        return not isinstance(self.rows, Fixed)

    typed: TypedCells = TypedCells()
    # Those that have `if_rendered`.
    statement_guards: tuple[LengthGuard, ...] = ()

    def columns_of(self, headers: Iterable[str]) -> list[int]:
        """The sheet columns of these fields of its table."""
        assert self.table
        names = [field.name for field in self.table.fields]
        return [self.table.columns[names.index(header)] for header in headers]

    @property
    def is_internal(self) -> bool:
        """Whether it is no sheet of the workbook, nor a table that users know. Excel allows no brackets in a name."""
        return self.name.startswith("[") and "]" in self.name


@dataclass(frozen=True, eq=False)
class Input:
    """A sheet that takes rows. `columns[i]` is the sheet column of `sample.fields[i]`."""

    name: str
    sheet: int
    sample: Table
    columns: tuple[int, ...]
    mode: Mode = Mode.ALL
    keys: tuple[str, ...] = ()
    # It is only looked up in, so its stored rows stand when it is not supplied.
    is_lookup: bool = False
    # Under header-count, the header rows after the first, with a value for each of the sample's fields.
    further_headers: tuple[tuple[Scalar, ...], ...] = ()

    def is_sample(self, table: Table | None) -> bool:
        """Whether it was left out, so that its very sample stands for it."""
        return table is None or list(map(id, table.columns)) == list(map(id, self.sample.columns))


@dataclass(frozen=True)
class Parameter:
    """A labelled value that a run may change. Its stored value is also among the sheet's constants."""

    sheet_name: str
    sheet: int
    position: Position
    field: Field
    stored: Scalar


@dataclass(frozen=True)
class ReportLayout:
    """How a sheet that is no table looks. Rows under a table that varies count from `LAST + 1`."""

    number_formats: dict[Position, str] = field(default_factory=dict)
    bold: frozenset[Position] = frozenset()
    column_widths: dict[int, float] = field(default_factory=dict)
    # It is without its table's data rows, and all else is where the workbook has it.
    omits_table: bool = False
    # A cell that cannot be calculated says so, and stops nothing. The withheld cells do too, each for its reason.
    has_gaps: bool = False
    withheld: dict[Position, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Output:
    """A calculated sheet: a table with `fields`, or else a `report`."""

    name: str
    sheet: int
    fields: tuple[Field, ...] = ()
    report: ReportLayout | None = None
    # False for a working table, which is a result only when `keep` or `--all-sheets` asks for it.
    is_final: bool = True
    # It shows formulas that nothing reads, from beside the main results. Nothing in it fails a run.
    is_side: bool = False
    # A report of an each or group pebble. It cannot be stacked, so no result holds it, and it is only rendered.
    is_statement: bool = False


@dataclass(frozen=True)
class NamedRegion:
    """A cell or a range of the workbook that goes in or comes out, by way of a table on a sheet of its own."""

    name: str
    sheet: int
    # Without its headers.
    area: Rectangle
    is_input: bool
    # A cell is one column of a table that all the input cells, or all the output cells, share.
    is_cell: bool
    # Its labels are on the left, and each of its columns is a row of the table.
    across: bool = False
    # The table's sheet. None for a cell that is a parameter.
    table: int | None = None
    # For each of its columns in the table: the column that it has in the workbook, or the row if it runs across.
    lines: dict[int, int] = field(default_factory=dict, compare=False)

    @property
    def length(self) -> int:
        return 1 + (self.area.right - self.area.left if self.across else self.area.bottom - self.area.top)

    @property
    def with_headers(self) -> Rectangle:
        top, left = self.area[:2]
        return self.area if self.is_cell else self.area._replace(top=top - (not self.across), left=left - self.across)


@dataclass(frozen=True)
class Repeat:
    """The pebble has its workflow run in rounds."""

    # The most rounds: a number, or the sheet and position of a constant, which may be a parameter.
    most: int | tuple[int, Position]
    # The output, and the header in it, whose TRUE makes a round the last.
    until: tuple[str, str] | None = None
    # The outputs whose rows are the keys for the next round.
    filters: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    sheets: tuple[SheetPlan, ...]
    blocks: tuple[Block, ...]
    inputs: tuple[Input, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    outputs: tuple[Output, ...] = ()
    # Defined names in upper case, by (local sheet or None, name): for INDIRECT, and LAMBDAs that recurse.
    names: dict[tuple[int | None, str], Node] = field(default_factory=dict)
    date1904: bool = False
    iteration: Iteration | None = None
    # Under "precision as displayed", each sheet's `Sheet.displayed_formats`, by their stored positions.
    displayed_formats: dict[int, dict[Position, str]] = field(default_factory=dict)
    links: tuple[WorkbookLink, ...] = ()
    # The sheets of their tables come after the workbook's own.
    regions: tuple[NamedRegion, ...] = ()
    repeat: Repeat | None = None
    # Nobody has said what goes in or comes out.
    is_unhinted: bool = False
    # If it is taken as it stands, the first reasons why it did not read as tables.
    stands_because: tuple[str, ...] = ()
    # By sheet, where the workbook itself shows error values. They fail no run that is given no data.
    own_errors: dict[int, frozenset[Position]] = field(default_factory=dict)
    rules: tuple[CellRule, ...] = ()
    # If there are rules: the stored workbook, cut down to the cells that they read.
    rule_cells: Program | None = None
    pivots: tuple[SavedPivot, ...] = ()

    @property
    def main_outputs(self) -> list[Output]:
        return [output for output in self.outputs if output.is_final and not output.is_side]

    @property
    def is_plainly_tables(self) -> bool:
        """Whether some sheet is only an input, and every result is a table."""
        has_data = any(self.sheets[each.sheet].role is Role.INPUT for each in self.inputs)
        return has_data and bool(self.main_outputs) and not any(output.report for output in self.main_outputs)

    @property
    def doubts(self) -> list[PebbleflowError]:
        """The ranges that have two readings."""
        guards = (guard for plan in self.sheets for guard in reversed(plan.guards) if guard.stops_adding)
        readings = {"fixed-rows": "Just those rows", "all-rows": "Down to the last row"}
        return [
            Question(
                guard.cause,
                [Answer(label, {"hints": {guard.place: hint}}) for hint, label in readings.items()],
                place=guard.place,
                fix=guard.fix + say(" Or {pass hints}.", hints={guard.place: "all-rows"}),
            )
            for guard in guards
        ]

    @property
    def driver(self) -> Input | None:
        """The each or group sheet."""
        return next((each for each in self.inputs if each.mode is not Mode.ALL), None)

    @property
    def mode(self) -> Mode:
        return self.driver.mode if self.driver else Mode.ALL
