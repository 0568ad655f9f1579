"""Functions that apply a LAMBDA to the cells, rows or columns of arrays.

A LAMBDA may read its lane's own cells, so lanes never share a case here.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.functions.arrays.building import Cases, too_large
from pebbleflow.functions.calling import lone_errors
from pebbleflow.functions.lifting import as_grids, corner, merge
from pebbleflow.functions.lookup.lanes import integers
from pebbleflow.functions.matching.criteria import uniform
from pebbleflow.functions.parameters import OMITTED, Anything, Array, Context, Lambda, Value, Wholes
from pebbleflow.functions.registry import function
from pebbleflow.values import CALC, NA, VALUE, Area, Column, Grids, Ints, Reference, segments


@function("ISOMITTED")
def is_omitted(argument: Anything) -> Column:
    """Whether a LAMBDA's argument was left out."""
    return Column.of(argument is OMITTED)


@function("MAP")
def map_(array: Anything, second: Anything, *more: Anything, context: Context) -> Value:
    """A LAMBDA's result for each cell of one or more arrays."""
    values = [array, second, *more]
    inputs, formula = values[:-1], values[-1]
    if not isinstance(formula, Lambda) or not _takes(formula, len(inputs)):
        return _refusal(formula)
    cases, areas = Cases.separate(context.lanes), [_area(value) for value in inputs]
    shapes = [_shape(area, cases.count) for area in areas]
    heights, widths = np.max(shapes, axis=0)

    def cells_at(owner: Ints, rows: Ints, columns: Ints) -> Column:
        arguments = []
        for area, (height, width) in zip(areas, shapes, strict=True):
            # A single row or column repeats, as it does for an operator.
            row, column = rows * (height != 1)[owner], columns * (width != 1)[owner]
            outside = (row >= height[owner]) | (column >= width[owner])
            arguments.append(_cell(area.at_lanes(owner), row * ~outside, column * ~outside).with_error(NA, outside))
        return _single(formula.call(arguments, owner), cases, owner)

    return cases.build(heights, widths, cells_at)


@function("MAKEARRAY")
def make_array(rows: Wholes, columns: Wholes, formula: Anything, *, context: Context) -> Value:
    """An array of a LAMBDA's results for each row and column number."""
    if not isinstance(formula, Lambda) or not _takes(formula, 2):
        return _refusal(formula)
    cases = Cases.separate(context.lanes)
    heights, widths = (np.broadcast_to(integers(side), cases.count) for side in (rows, columns))
    cases.fail(VALUE, (heights < 1) | (widths < 1) | too_large(heights, widths))

    def cells_at(owner: Ints, row: Ints, column: Ints) -> Column:
        return _single(formula.call([Column(row + 1), Column(column + 1)], owner), cases, owner)

    return cases.build(heights, widths, cells_at)


@function("BYROW", summary="A column of a LAMBDA's results for each row.", across=False)
@function("BYCOL", summary="A row of a LAMBDA's results for each column.", across=True)
def _by_line(array: Array, formula: Anything, *, context: Context, across: bool) -> Value:
    if not isinstance(formula, Lambda) or not _takes(formula, 1):
        return _refusal(formula)
    cases = Cases.separate(context.lanes)
    height, width = _shape(array, cases.count)
    ones = np.ones_like(height)

    def cells_at(owner: Ints, rows: Ints, columns: Ints) -> Column:
        size = (height[owner], ones[owner]) if across else (ones[owner], width[owner])
        return _single(formula.call([array.at_lanes(owner).window(rows, columns, *size)], owner), cases, owner)

    return cases.build(ones, width, cells_at) if across else cases.build(height, ones, cells_at)


@function("REDUCE")
def reduce(
    initial: Anything | None = None, array: Anything | None = None, formula: Anything | None = None, *, context: Context
) -> Value:
    """What is left after a LAMBDA has combined a running value with each cell in turn."""
    if array is None or not isinstance(formula, Lambda) or not _takes(formula, 2):
        return _refusal(formula)
    area = _area(array)
    sizes = np.prod(_shape(area, context.lanes), axis=0)
    parts: list[tuple[Ints, Value]] = []
    if len(empty := np.flatnonzero(sizes == 0)):
        parts.append((empty, Column.of(CALC) if initial is None else initial.at_lanes(empty)))
    for position, lanes, value in _steps(initial, area, formula, context):
        if len(done := np.flatnonzero(sizes[lanes] == position + 1)):
            parts.append((lanes[done], value if len(done) == len(lanes) else value.at_lanes(done)))
    return merge(parts, context)


@function("SCAN")
def scan(
    initial: Anything | None = None, array: Anything | None = None, formula: Anything | None = None, *, context: Context
) -> Value:
    """Each running value, as a LAMBDA combines it with each cell in turn."""
    if array is None or not isinstance(formula, Lambda) or not _takes(formula, 2):
        return _refusal(formula)
    cases, area = Cases.separate(context.lanes), _area(array)
    heights, widths = _shape(area, cases.count)
    firsts = segments.offsets_of(heights * widths)

    def cells_at(owner: Ints, _rows: Ints, _columns: Ints) -> Column:
        steps = _steps(initial, area, formula, context)
        parts = [(firsts[lanes] + position, _single(value, cases, lanes)) for position, lanes, value in steps]
        return Column.scatter(len(owner), parts)

    return cases.build(heights, widths, cells_at)


def _steps(initial: Value | None, area: Area, formula: Lambda, context: Context) -> Iterator[tuple[int, Ints, Value]]:
    """Each position, the lanes whose arrays reach it, and their running value. It starts as the first cell if None."""
    heights, widths = _shape(area, context.lanes)
    sizes, lanes, value = heights * widths, np.arange(context.lanes), initial
    for position in range(int(sizes.max())):
        if len(going := np.flatnonzero(sizes > position)) < len(lanes):
            lanes, sizes, widths, area = lanes[going], sizes[going], widths[going], area.at_lanes(going)
            value = None if value is None else value.at_lanes(going)
        cell = _cell(area, *np.divmod(position, uniform(widths)))
        value = cell if value is None else formula.call([value, cell], None if len(lanes) == context.lanes else lanes)
        yield position, lanes, value


def _takes(formula: Lambda, count: int) -> bool:
    return formula.parameters in (count, -1)


def _refusal(formula: Value | None) -> Column:
    """What to give in the absence of a fitting LAMBDA."""
    return Column.of(VALUE).with_errors(lone_errors(formula))


def _area(value: Value) -> Area:
    return value if isinstance(value, Reference) else as_grids(value)


def _shape(area: Area, lanes: int) -> Sequence[Ints]:
    """A lane that has an error in place of a reference has one cell."""
    lone = False if area.errors is None else area.errors != 0
    return [np.broadcast_to(np.where(lone, 1, side), lanes) for side in area.shape]


def _cell(area: Area, rows: Ints, columns: Ints) -> Column | Reference:
    """A range's cells stay references, for ROW and OFFSET."""
    return area.window(rows, columns, 1, 1) if isinstance(area, Reference) else area.at(rows, columns)


def _single(value: Value, cases: Cases, owner: Ints) -> Column:
    """A LAMBDA's results as cells. An array cannot hold arrays, so a case that has one among them fails."""
    if isinstance(value, Lambda):
        raise PebbleflowError(
            "An array of LAMBDAs is not supported.", fix="Have the LAMBDA give a value for each cell."
        )
    if isinstance(value, Grids | Reference):
        nested = np.prod(_shape(value, len(owner)), axis=0) != 1
        if nested.any():
            cases.fail(CALC, cases.tally(owner[nested]) > 0)
    return corner(value)
