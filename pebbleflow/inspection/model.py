"""A workbook as it stands, with what each cell reads and what it comes to."""

from datetime import timedelta
from functools import cached_property

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.compiler.parse.regions import locate
from pebbleflow.engine.stored import recalculate
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.text import as_typed, shifted
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.precedents import CellGraph
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.ir.validate import Cell
from pebbleflow.values import CellError, Scalar, calendar
from pebbleflow.values.addresses import quote_sheet
from pebbleflow.workbook.formats import is_date_format
from pebbleflow.workbook.model import Position, Rectangle, Workbook

# As JSON can hold it. A date is its ISO text, and an error is its code.
PlainValue = float | str | bool | None


class StoredModel:
    """If it `is_proven`, its saved values are known to be right, and nothing is calculated again."""

    def __init__(self, workbook: Workbook, *, is_proven: bool = False) -> None:
        self._is_proven = is_proven
        self.workbook, self.program = workbook, compile_as_stored(workbook)
        self.schedule, self.graph = schedule_of(self.program), CellGraph(self.program, guesses=False)

    @cached_property
    def _calculated(self) -> list[dict[Position, Scalar]]:
        """Each sheet's formula cells, without those that cannot be calculated."""
        return recalculate(self.program)

    @cached_property
    def defined_names(self) -> dict[Region, str]:
        """The first name of each cell or range that has one, but for Excel's own, such as print areas."""
        found: dict[Region, str] = {}
        for entry in self.workbook.names:
            if not entry.name.startswith("_"):
                try:
                    sheet, area = locate(self.workbook, self.program.names, entry.name, entry.sheet)
                except PebbleflowError:
                    continue
                found.setdefault(Region(sheet, *area), entry.name)
        return found

    def is_calculable(self, cell: Cell) -> bool:
        return self._is_proven or cell[1:] in self._calculated[cell[0]]

    def value(self, cell: Cell) -> Scalar:
        """Where a formula cannot be calculated, what Excel saved stands in."""
        stored = self.workbook.readable_sheets[cell[0]].cells.get(cell[1:])
        saved = stored.value if stored else None
        return saved if self._is_proven else self._calculated[cell[0]].get(cell[1:], saved)

    def plain_value(self, cell: Cell) -> PlainValue:
        value, stored = self.value(cell), self.workbook.readable_sheets[cell[0]].cells.get(cell[1:])
        if stored and type(value) is float and is_date_format(stored.number_format) and 61 <= value < 110_000:
            when = calendar.epoch(self.workbook.date1904) + timedelta(seconds=round(value * calendar.SECONDS_A_DAY))
            return when.isoformat(" ").removesuffix(" 00:00:00")
        return str(value) if isinstance(value, CellError) else value

    def formula(self, cell: Cell) -> str:
        if not (block := self.schedule.index.at(*cell)):
            return ""
        position = (block.top, block.left) if block.spreads else cell[1:]
        formula = self.workbook.readable_sheets[block.sheet].cells[position].formula
        return as_typed(shifted(formula, position)) if formula else ""

    def location(self, region: Region) -> str:
        return f"{quote_sheet(self.workbook.readable_sheets[region.sheet].name)}!{Rectangle(*region[1:]).address}"


def is_declaring(name: str) -> bool:
    """Whether a defined name makes its cells an input or an output."""
    return name.lower().startswith(("in_", "out_"))


def size_of(region: Region) -> int:
    return (region.bottom - region.top + 1) * (region.right - region.left + 1)


def cells_in(region: Region) -> list[Cell]:
    return [(region.sheet, *position) for position in Rectangle(*region[1:]).positions()]
