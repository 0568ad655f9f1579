"""Parts of arrays and ranges."""

import numpy as np

from pebbleflow.functions.arrays.building import cells_of, line_up, pick_lines, telling_rows
from pebbleflow.functions.calling import with_errors
from pebbleflow.functions.lookup.lanes import integers
from pebbleflow.functions.parameters import Array, Value, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, CALC, REF, VALUE, Area, CellError, Ints, segments
from pebbleflow.values.coerce import error_where, to_numbers

# The first row or column, counting from 0, and how many.
Span = tuple[Ints, Ints]

_LEADING, _TRAILING, _BOTH = 1, 2, 3


def _part(array: Area, down: Span, across: Span, if_empty: CellError) -> Value:
    empty = (down[1] <= 0) | (across[1] <= 0)
    if empty.any():
        down, across = ((np.where(empty, 0, first), np.where(empty, 1, count)) for first, count in (down, across))
    return with_errors(array.window(down[0], across[0], down[1], across[1]), error_where(empty, if_empty.value))


@function("TAKE")
def take(array: Array, rows: Wholes = default(np.inf), columns: Wholes = default(np.inf)) -> Value:
    """The first rows and columns, or the last for a negative number."""

    def taken(length: Ints, wanted: Ints) -> Span:
        count = np.minimum(np.abs(wanted), length)
        return np.where(wanted < 0, length - count, 0), count

    height, width = array.shape
    return _part(array, taken(height, integers(rows)), taken(width, integers(columns)), CALC)


@function("DROP")
def drop(array: Array, rows: Wholes = default(0.0), columns: Wholes = default(0.0)) -> Value:
    """Without the first rows and columns, or the last for a negative number."""

    def left(length: Ints, dropped: Ints) -> Span:
        return np.maximum(dropped, 0), length - np.abs(dropped)

    height, width = array.shape
    return _part(array, left(height, integers(rows)), left(width, integers(columns)), CALC)


@function("TRIMRANGE")
def trim_range(array: Array, rows: Wholes = default(3.0), columns: Wholes = default(3.0)) -> Value:
    """Without the blank rows and columns at its edges: 1 trims the leading ones, 2 the trailing ones, 3 both."""
    down, across = integers(rows), integers(columns)
    unknown = (np.minimum(down, across) < 0) | (np.maximum(down, across) > _BOTH)
    return with_errors(_trimmed(array, down, across), error_where(unknown))


@function("_TRO_ALL", summary="How `A1.:.B9` is stored: a range without its blank edges.", ends=_BOTH)
@function("_TRO_LEADING", summary="How `A1.:B9` is stored: without its leading blank rows and columns.", ends=_LEADING)
@function(
    "_TRO_TRAILING", summary="How `A1:.B9` is stored: without its trailing blank rows and columns.", ends=_TRAILING
)
def _trim_operator(array: Array, *, ends: int) -> Value:
    return _trimmed(array, ends, ends)


def _trimmed(array: Area, down: Ints | int, across: Ints | int) -> Value:
    cases, (grids,), _ = line_up([array])
    (height, width), looked_at = grids.shape, telling_rows(grids)
    owner, rows, columns = cases.slots(looked_at, width)
    filled = ~cells_of(grids, owner, rows, columns).mask(BLANK)
    offsets = segments.offsets_of(cases.tally(owner[filled]))

    def span(slots: Ints, seen: Ints, length: Ints, ends: Ints | int) -> Span:
        first = np.minimum(segments.reduce(np.minimum, slots[filled], offsets, 2**40), length)
        stop = segments.reduce(np.maximum, slots[filled], offsets, -1) + 1
        stop = np.where(stop == seen, length, stop)
        if cases.which is not None:
            first, stop, length = first[cases.which], stop[cases.which], length[cases.which]
        first = np.where(ends & _LEADING, first, 0)
        return first, np.where(ends & _TRAILING, stop, length) - first

    return _part(array, span(rows, looked_at, height, down), span(columns, width, width, across), REF)


@function("CHOOSEROWS")
def choose_rows(array: Array, row: Array, *more: Array) -> Value:
    """The rows with these numbers. Negative numbers count from the end."""
    return _chosen(array, [row, *more], across=False)


@function("CHOOSECOLS")
def choose_columns(array: Array, column: Array, *more: Array) -> Value:
    """The columns with these numbers. Negative numbers count from the end."""
    return _chosen(array, [column, *more], across=True)


def _chosen(array: Area, choices: list[Area], *, across: bool) -> Value:
    cases, (grids, *lists), _ = line_up([array, *choices])
    owners, lines = [], []
    for numbers in lists:
        height, width = numbers.shape
        cases.fail(VALUE, (height > 1) & (width > 1))
        owner, rows, columns = cases.slots(height, width)
        wanted, errors = to_numbers(cells_of(numbers, owner, rows, columns))
        cases.fail_with_first(errors, cases.tally(owner))
        wanted, length = np.trunc(wanted), grids.shape[across][owner]
        outside = (wanted == 0) | (np.abs(wanted) > length)
        cases.fail(VALUE, cases.tally(owner[outside]) > 0)
        owners.append(owner)
        lines.append(np.where(outside, 0, np.where(wanted < 0, length + wanted, wanted - 1)).astype(np.int64))
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    return pick_lines(cases, grids, np.full(cases.count, across), owner[order], np.concatenate(lines)[order])
