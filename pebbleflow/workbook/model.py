"""A workbook as plain data. Rows and columns count from 1, and dates are serial numbers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from pebbleflow.values import Scalar
from pebbleflow.values.addresses import address

Position = tuple[int, int]


class Rectangle(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @property
    def address(self) -> str:
        """Such as `B2:D9`, or `B2` for one cell."""
        return ":".join(dict.fromkeys([address(self.top, self.left), address(self.bottom, self.right)]))

    @property
    def size(self) -> int:
        return (self.bottom - self.top + 1) * (self.right - self.left + 1)

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def cut_to(self, other: Any) -> "Rectangle":
        """The part of it that lies in another area."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Rectangle(top, left, min(self.bottom, other.bottom), min(self.right, other.right))

    def positions(self) -> Iterator[Position]:
        return product(range(self.top, self.bottom + 1), range(self.left, self.right + 1))

    def positions_among(self, cells: Collection[Position]) -> Iterator[Position]:
        """Those of the cells that lie in it. It goes through whichever of the two is smaller."""
        if self.size < len(cells):
            return (at for at in self.positions() if at in cells)
        return (at for at in cells if self.holds(*at))


class FormulaKind(Enum):
    # A range where one value is wanted is cut down to the formula's own row or column.
    PLAIN = "plain"
    # Entered with Ctrl+Shift+Enter: it fills exactly its extent.
    ARRAY = "array"
    # A dynamic array formula: its extent is only what it spilled into when saved.
    SPILL = "spill"
    # A what-if data table.
    DATA_TABLE = "data table"


@dataclass(frozen=True, slots=True)
class Formula:
    """A formula as the file spells it, with its `=`, written for the cell at `origin`.

    The cells of a shared formula all hold the same object, so `origin` may be another cell.
    """

    text: str
    origin: Position
    kind: FormulaKind = FormulaKind.PLAIN
    extent: Rectangle | None = None


@dataclass(slots=True)
class Cell:
    """A cell with a value or a formula. A formula's `value` is what Excel saved: None if it saved nothing.

    Of an array formula's cells, only the first has `formula`; the others have `spilled` and a saved value.
    """

    value: Scalar
    formula: Formula | None = None
    number_format: str = "General"
    bold: bool = False
    spilled: bool = False


@dataclass(frozen=True)
class ExcelTable:
    name: str
    # With its header and totals rows.
    area: Rectangle
    columns: tuple[str, ...]
    has_header: bool = True
    has_totals: bool = False


def corner_of(areas: Collection[Rectangle]) -> Position:
    """The cell for which the formulas of a validation or a conditional format are written.

    In Excel's files it is the top left of the box around all the areas, whatever their order, and may lie in none.
    LibreOffice differs: it takes the top of the leftmost area.
    """
    return min(area.top for area in areas), min(area.left for area in areas)


@dataclass(frozen=True)
class Validation:
    """A rule of Data > Data Validation. `kind` and `operator` are as the file spells them."""

    areas: tuple[Rectangle, ...]
    kind: str
    operator: str
    # Without their `=`, and written for the cell at `origin`.
    formulas: tuple[str, ...]
    allows_blank: bool
    # How it prompts and alerts, by the file's names for those attributes.
    messages: tuple[tuple[str, str], ...] = ()

    @property
    def origin(self) -> Position:
        return corner_of(self.areas)


class PivotSource(NamedTuple):
    # Empty for a name that the whole workbook knows.
    sheet: str
    # An address, a defined name or a table's name.
    cells: str
    # The name of its file, if that is another one.
    workbook: str = ""


@dataclass
class PivotTable:
    area: Rectangle
    # None if it may summarise any part of the workbook, as through the Data Model. Empty for a database.
    sources: list[PivotSource] | None = None
    # The columns of its source that it uses, from 0. None for all.
    columns: frozenset[int] | None = None
    # The cells above it that choose what it shows.
    filters: Rectangle | None = None
    # Other data could give it more columns.
    may_widen: bool = False


@dataclass
class Sheet:
    name: str
    cells: dict[Position, Cell] = field(default_factory=dict)
    # The text of notes and threaded comments, without Excel's wrapping.
    notes: dict[Position, str] = field(default_factory=dict)
    tables: list[ExcelTable] = field(default_factory=list)
    merged: list[Rectangle] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    # The rows under the header of each AutoFilter that has a condition set.
    filtered: list[Rectangle] = field(default_factory=list)
    column_widths: dict[int, float] = field(default_factory=dict)
    hidden: bool = False
    # Only under "precision as displayed": the number format of each cell, empty ones too. Row 0 is a whole column.
    displayed_formats: dict[Position, str] | None = None
    validations: list[Validation] = field(default_factory=list)
    pivot_tables: list[PivotTable] = field(default_factory=list)


@dataclass(frozen=True)
class DefinedName:
    name: str
    # With its `=`. Relative references in it are written for cell A1.
    text: str
    # The index of the sheet to which it is local.
    sheet: int | None = None


@dataclass
class LinkedWorkbook:
    """What Excel cached of another workbook. `name` is its file's, without the folders."""

    name: str
    # All its sheets in order, each with the cells that formulas read. Empty ones may be left out.
    sheets: dict[str, dict[Position, Scalar]] = field(default_factory=dict)
    names: list[DefinedName] = field(default_factory=list)


@dataclass(frozen=True)
class Iteration:
    """Excel's "Enable iterative calculation"."""

    most: int = 100
    change: float = 0.001


@dataclass
class Workbook:
    """`sheets` are in tab order. A chart sheet is there, with no cells, so that sheet numbers are Excel's."""

    sheets: list[Sheet]
    names: list[DefinedName] = field(default_factory=list)
    date1904: bool = False
    iteration: Iteration | None = None
    precision_as_displayed: bool = False
    manual_calculation: bool = False
    links: list[LinkedWorkbook] = field(default_factory=list)

    @cached_property
    def readable_sheets(self) -> list[Sheet]:
        """All that a reference can point to: its own, and then what is cached of the linked workbooks' sheets."""
        cached = [
            Sheet(f"[{book.name}]{name}", {at: Cell(value) for at, value in cells.items() if value is not None})
            for book in self.links
            for name, cells in book.sheets.items()
        ]
        return [*self.sheets, *cached]
