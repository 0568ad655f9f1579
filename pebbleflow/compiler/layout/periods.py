"""Header rows that hold periods: years, month numbers or dates, across the page."""

from datetime import timedelta
from itertools import pairwise

from pebbleflow.compiler.layout.outline import SheetOutline
from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.formula.tree import references
from pebbleflow.values import calendar
from pebbleflow.values.coerce import number_to_text
from pebbleflow.workbook.formats import is_date_format

_YEARS = range(1950, 2200)
_DATES = range(367, 110_000)


def period_headers(draft: CompileState, outline: SheetOutline, row: int, stretch: range) -> dict[int, str]:
    """The headers by column, if the stretch starts with text and its figures are a series of periods."""
    sheet = outline.sheet
    values = {column: sheet.value(row, column) for column in stretch}
    texts = {c: value.strip() for c, value in values.items() if isinstance(value, str) and sheet.is_typed(row, c)}
    periods = {c: int(value) for c, value in values.items() if type(value) is float and value.is_integer()}
    if stretch.start not in texts or len(periods) < 2 or len(texts) + len(periods) < len(stretch):
        return {}
    # A header's text is fixed, so it cannot depend on what a run supplies.
    if not all(sheet.is_typed(row, c) or (c - 1 in periods and _steps_on(outline, row, c)) for c in periods):
        return {}
    series = list(periods.values())
    steps = {after - before for before, after in pairwise(series)}
    if all(is_date_format(sheet.cells[row, column].number_format) for column in periods):
        are_periods = min(steps) > 0 and all(serial in _DATES for serial in series)
        return texts | {c: _iso_date(draft, serial) for c, serial in periods.items()} if are_periods else {}
    are_periods = steps == {1} and (series[0] in _YEARS or (series[0] == 1 and len(series) > 3))
    return texts | {column: str(number) for column, number in periods.items()} if are_periods else {}


def figure_header(draft: CompileState, sheet: SheetState, row: int, column: int) -> str:
    """The name of a column that a typed number or date heads; empty for any other cell."""
    if type(value := sheet.value(row, column)) is not float or not sheet.is_typed(row, column):
        return ""
    is_date = is_date_format(sheet.cells[row, column].number_format) and int(value) in _DATES
    return _iso_date(draft, int(value)) if is_date else number_to_text(value)


def _iso_date(draft: CompileState, serial: int) -> str:
    return (calendar.epoch(draft.workbook.date1904) + timedelta(serial)).date().isoformat()


def _steps_on(outline: SheetOutline, row: int, column: int) -> bool:
    """Whether it is calculated from its left neighbour alone, as =B1+1 is."""
    block = outline.block_at(row, column)
    refs = list(references(block.formula)) if block else []
    neighbour = (outline.sheet.index, row, column - 1)
    return bool(refs) and all((ref.sheet, ref.top.at(row), ref.left.at(column)) == neighbour for ref in refs)
