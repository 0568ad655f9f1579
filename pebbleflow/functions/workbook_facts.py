"""Functions that ask about the workbook itself: its sheets, its formulas and where a cell is."""

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.functions.lifting import corner, lift
from pebbleflow.functions.parameters import Anything, Context, ReferenceOnly, Texts, Union, Value
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, ERROR, NA, TEXT, VALUE, Column, Grids, Ints, Reference, segments
from pebbleflow.values.addresses import column_letters
from pebbleflow.values.room import make_room


@function("SHEET")
def sheet(value: Anything | None = None, *, context: Context) -> Value:
    """The number of a sheet, given by a reference or by its name."""
    if value is None:
        return Column.of(context.sheet + 1.0)
    if isinstance(value, Reference | Union):
        first = value if isinstance(value, Reference) else value.areas[0]
        return Column(first.sheet + 1).with_errors(first.errors)
    numbers = {name.casefold(): index + 1.0 for index, name in enumerate(context.sheet_names)}

    def by_name(cells: list[Column], _: Ints | None = None) -> Column:
        found = Column.from_list(numbers.get(str(name).casefold(), NA) for name in cells[0].to_list())
        return found.with_errors(cells[0].errors())

    return lift([value], by_name) if isinstance(value, Grids) else by_name([corner(value)])


@function("SHEETS")
def sheets(reference: Anything | None = None, *, context: Context) -> Column:
    """How many sheets the workbook, or a reference, has."""
    if reference is None:
        return Column.of(float(len(context.sheet_names)))
    if isinstance(reference, Union):
        return Column.of(float(len({int(area.sheet[0]) for area in reference.areas})))
    if isinstance(reference, Reference):
        return Column.of(1.0).with_errors(reference.errors)
    return Column.of(NA).with_errors(corner(reference).errors())


def _formulas(reference: Reference, context: Context) -> Column | Grids:
    """The formula of each cell, or #N/A; outside an array formula, of the first cell only."""
    heights, widths = reference.shape if context.in_array else (np.ones(1, np.int64),) * 2
    sheets, tops, lefts, heights, widths = np.broadcast_arrays(
        reference.sheet, reference.top, reference.left, heights, widths
    )
    make_room(sizes := heights * widths)
    owner = segments.owners(sizes)
    down, across = np.divmod(segments.spans(0, sizes), widths[owner])
    cells = zip(sheets[owner].tolist(), (tops[owner] + down).tolist(), (lefts[owner] + across).tolist(), strict=True)
    texts = Column.from_list(context.formula_text(*cell) or NA for cell in cells)
    return texts if (sizes == 1).all() else Grids.from_cells(texts, heights, widths)


@function("FORMULATEXT", slow=True)
def formulatext(reference: ReferenceOnly, *, context: Context) -> Column | Grids:
    """A cell's formula, as text."""
    return _formulas(reference, context)


@function("ISFORMULA", slow=True)
def isformula(reference: ReferenceOnly, *, context: Context) -> Column | Grids:
    """Whether a cell holds a formula."""
    found = _formulas(reference, context)
    if isinstance(found, Column):
        return Column.from_booleans(~found.mask(ERROR))
    return Grids.from_cells(Column.from_booleans(~found.cells.mask(ERROR)), found.heights, found.widths)


_ABOUT_LOOKS = {"color", "format", "parentheses", "prefix", "protect", "width"}


@function("CELL", volatile=True)
def cell(fact: Texts, reference: ReferenceOnly, *, context: Context) -> Column:
    """A cell's "address", "row", "col", "contents", "type", or "filename" with no folder. Its looks are refused."""
    facts = np.array([text.lower() for text in fact.to_pylist()])
    result = Column.of(VALUE)
    for wanted in np.unique(facts).tolist():
        result = Column.where(facts == wanted, _fact(wanted, reference, context), result)
    return result


def _fact(wanted: str, reference: Reference, context: Context) -> Column:
    if wanted in _ABOUT_LOOKS or (wanted == "address" and (reference.sheet != context.sheet).any()):
        raise PebbleflowError(
            f'CELL("{wanted}") depends on how and where the file is opened.', fix="Type the value into a cell instead."
        )
    if wanted == "filename":
        names = Column.from_list(f"[{context.workbook_name}.xlsx]{name}" for name in context.sheet_names)
        return names.take(reference.sheet)
    if wanted in ("row", "col"):
        return Column(reference.top if wanted == "row" else reference.left)
    if wanted == "address":
        positions = zip(*(bound.tolist() for bound in np.broadcast_arrays(reference.top, reference.left)), strict=True)
        return Column.from_list(f"${column_letters(column)}${row}" for row, column in positions)
    if wanted == "type":
        values = reference.at(0, 0)
        return Column.from_list("vlb").take(values.mask(TEXT) + 2 * values.mask(BLANK))
    return reference.at(0, 0) if wanted == "contents" else Column.of(VALUE)
