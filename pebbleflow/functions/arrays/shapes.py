"""Stacking and reshaping arrays."""

import numpy as np

from pebbleflow.functions.arrays.building import along, cells_of, line_up, telling_rows, too_large
from pebbleflow.functions.lookup.lanes import integers
from pebbleflow.functions.parameters import Array, Booleans, Value, Values, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, ERROR, NA, NUM, VALUE, Column, Grids, Ints, Mask, segments

_SKIP_BLANKS, _SKIP_ERRORS = 1, 2


@function("TRANSPOSE")
def transpose(array: Array) -> Value:
    """With rows for columns."""
    cases, (grids,), _ = line_up([array])
    height, width = grids.shape
    return cases.build(width, height, lambda owner, rows, columns: cells_of(grids, owner, columns, rows))


@function("HSTACK", sees_errors=True)
def hstack(array: Array, *more: Array) -> Value:
    """Arrays side by side, with #N/A below the shorter ones."""
    cases, parts, _ = line_up([array, *more])
    height = np.maximum.reduce([part.shape[0] for part in parts])
    # Below these rows, each part only repeats itself.
    settled = [np.where(part.shape[0] < height, part.shape[0], part.heights) + 1 for part in parts]
    rows = np.minimum(height, np.maximum.reduce(settled))
    edges = np.cumsum([np.zeros_like(height), *(part.widths for part in parts)], axis=0)
    across = np.ones(cases.count, bool)
    return cases.build(
        rows, edges[-1], lambda owner, row, column: _stacked(parts, edges, across, owner, column, row), height - rows
    )


@function("VSTACK", sees_errors=True)
def vstack(array: Array, *more: Array) -> Value:
    """Arrays one under another, with #N/A beside the narrower ones."""
    cases, parts, _ = line_up([array, *more])
    width = np.maximum.reduce([part.widths for part in parts])
    edges = np.cumsum([np.zeros_like(width), *(part.shape[0] for part in parts)], axis=0)
    rows, across = edges[-2] + telling_rows(parts[-1]), np.zeros(cases.count, bool)
    return cases.build(
        rows, width, lambda owner, row, column: _stacked(parts, edges, across, owner, row, column), edges[-1] - rows
    )


def _stacked(parts: list[Grids], edges: Ints, across: Mask, owner: Ints, lines: Ints, slots: Ints) -> Column:
    """Part i has the lines from `edges[i]` to before `edges[i + 1]`."""
    fragments = []
    for part, first, stop in zip(parts, edges[:-1], edges[1:], strict=True):
        here = np.flatnonzero((lines >= first[owner]) & (lines < stop[owner]))
        case, slot = owner[here], slots[here]
        cells = along(part, across, case, lines[here] - first[case], slot)
        fragments.append((here, cells.with_error(NA, slot >= np.where(across, *part.shape)[case])))
    return Column.scatter(len(owner), fragments)


@function("EXPAND", sees_errors=True)
def expand(
    array: Array, rows: Wholes | None = None, columns: Wholes | None = None, pad_with: Values = default(NA)
) -> Value:
    """Grown to this many rows and columns."""
    height, width = array.shape
    sizes = height if rows is None else integers(rows), width if columns is None else integers(columns)
    cases, (grids, pads), (heights, widths) = line_up([array, Grids.from_column(pad_with)], *sizes)
    height, width = grids.shape
    cases.fail(VALUE, (heights < height) | (widths < width))
    cases.fail(NUM, too_large(heights, widths))

    def cells_at(owner: Ints, row: Ints, column: Ints) -> Column:
        inside = (row < height[owner]) & (column < width[owner])
        return Column.where(inside, cells_of(grids, owner, row, column), pads.at(0, 0).take(owner))

    return cases.build(heights, widths, cells_at)


@function(
    "TOCOL",
    summary="All the values in one column. 1 leaves out blanks, 2 errors and 3 both.",
    sees_errors=True,
    as_row=False,
)
@function(
    "TOROW",
    summary="All the values in one row. 1 leaves out blanks, 2 errors and 3 both.",
    sees_errors=True,
    as_row=True,
)
def _flattened(
    array: Array, ignore: Wholes = default(0.0), by_column: Booleans = default(False), *, as_row: bool
) -> Value:
    cases, (grids,), (skips, across) = line_up([array], integers(ignore), by_column)
    cases.fail(VALUE, (skips < 0) | (skips > _SKIP_BLANKS + _SKIP_ERRORS))

    def kept(cells: Column, owner: Ints) -> Mask:
        return skips[owner] & (cells.mask(BLANK) * _SKIP_BLANKS + cells.mask(ERROR) * _SKIP_ERRORS) == 0

    # A whole column's unused rows are read only if something in them is kept.
    height, width = grids.shape
    owner, columns = cases.spread(width * (height > grids.heights))
    below = kept(cells_of(grids, owner, grids.heights[owner], columns), owner)
    height = np.where(cases.tally(owner[below]) > 0, height, grids.heights)

    owner, lines, slots = cases.slots(np.where(across, width, height), np.where(across, height, width))
    cells = along(grids, across, owner, lines, slots)
    wanted = kept(cells, owner)
    cells, counts = cells.take(wanted), cases.tally(owner[wanted])
    firsts, ones = segments.offsets_of(counts), np.ones_like(counts)
    heights, widths = (ones, counts) if as_row else (counts, ones)
    return cases.build(heights, widths, lambda case, row, column: cells.take(firsts[case] + row + column))


@function("WRAPROWS", summary="A row or column, cut into rows of this many values.", sees_errors=True, across=False)
@function("WRAPCOLS", summary="A row or column, cut into columns of this many values.", sees_errors=True, across=True)
def _wrapped(vector: Array, count: Wholes, pad_with: Values = default(NA), *, across: bool) -> Value:
    cases, (grids, pads), (length,) = line_up([vector, Grids.from_column(pad_with)], integers(count))
    height, width = grids.shape
    cases.fail_with(grids.errors)
    cases.fail(VALUE, (height > 1) & (width > 1))
    size = height * width
    lines = -(-size // np.maximum(length, 1))
    cases.fail(NUM, (length < 1) | too_large(lines, length))
    # A lone value is not padded.
    length = np.where(size == 1, 1, length)

    def cells_at(owner: Ints, row: Ints, column: Ints) -> Column:
        position = column * length[owner] + row if across else row * length[owner] + column
        cells = cells_of(grids, owner, *np.divmod(position, width[owner]))
        return Column.where(position < size[owner], cells, pads.at(0, 0).take(owner))

    return cases.build(length, lines, cells_at) if across else cases.build(lines, length, cells_at)
