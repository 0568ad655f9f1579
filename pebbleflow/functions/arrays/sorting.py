"""Filtering, sorting and distinct rows."""

from collections.abc import Sequence

import numpy as np

from pebbleflow.functions.arrays.building import Cases, along, line_up, pick_lines, telling_rows
from pebbleflow.functions.lookup.lanes import either
from pebbleflow.functions.parameters import Array, Booleans, Context, Value, default
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, VALUE, Column, Floats, Grids, Ints, Mask, segments
from pebbleflow.values.coerce import to_booleans, to_numbers
from pebbleflow.values.compare import factorize, ranked


@function("FILTER", sees_errors=True)
def filter_(array: Array, include: Array, if_empty: Array | None = None, *, context: Context) -> Value:
    """The rows, or columns, for which a condition holds."""
    cases, (grids, tests), _ = line_up([array, include])
    cases.fail_with(grids.errors)
    cases.fail_with(tests.errors)
    across = _goes_across(cases, grids, tests)
    rows = telling_rows(grids, tests)
    sizes = np.where(across, grids.widths, rows) * cases.sound
    owner, lines = cases.spread(sizes)
    kept, errors = to_booleans(along(tests, across, owner, lines, np.zeros_like(lines)))
    cases.fail_with_first(errors, sizes)
    owner, lines = owner[kept], lines[kept]
    empty = cases.sound & (cases.tally(owner) == 0)
    result = _with_rows_left_off(cases, grids, across, owner, lines, rows)
    if if_empty is None:
        return result
    return either(empty if cases.which is None else empty[cases.which], if_empty.grids(), result, context)


def _goes_across(cases: Cases, grids: Grids, vector: Grids) -> Mask:
    """Whether the vector has a value for each column, and not for each row. With neither, the case fails."""
    (height, width), (rows, columns) = grids.shape, vector.shape
    down = (columns == 1) & (rows == height)
    cases.fail(VALUE, ~down & ((rows != 1) | (columns != width)))
    return ~down


def _with_rows_left_off(
    cases: Cases, grids: Grids, across: Mask, owner: Ints, lines: Ints, rows: Ints
) -> Column | Grids:
    """Picks lines, where the last of the first `rows` rows brings the rows below it along."""
    left_off = (grids.shape[0] - rows) * ~across * cases.sound
    tails = np.zeros_like(left_off)
    if left_off.any():
        stands_for = np.where(lines == rows[owner] - 1, left_off[owner], 0)
        is_last = np.diff(owner, append=-1) != 0
        tails[owner[is_last]] = stands_for[is_last]
        if (inner := stands_for * ~is_last).any():
            firsts = segments.offsets_of(cases.tally(owner))
            sizes = np.diff(segments.offsets_of(inner + 1)[firsts])
            owner, lines = cases.spread(sizes)[0], np.repeat(lines, inner + 1)
    return pick_lines(cases, grids, across, owner, lines, tails)


@function("SORT")
def sort(
    array: Array,
    sort_index: Array = default(1.0),
    sort_order: Array = default(1.0),
    by_column: Booleans = default(False),
) -> Value:
    """Sorted by one or more of its own columns, or rows. Ties keep their order, and blanks go last."""
    cases, (grids, indexes, orders), (across,) = line_up([array, sort_index, sort_order], by_column)
    height, width = grids.shape
    cases.fail(VALUE, (indexes.sizes == 0) | ((orders.sizes != 1) & (orders.sizes != indexes.sizes)))
    levels = []
    for level in range(int((indexes.sizes * cases.sound).max())):
        slot = _whole_at(cases, indexes, level)
        cases.fail(VALUE, (slot < 1) | (slot > np.where(across, height, width)))
        levels.append((grids, np.where(cases.sound, slot - 1, 0).astype(np.int64), _whole_at(cases, orders, level)))
    return _sorted(cases, grids, across, levels)


@function("SORTBY")
def sort_by(array: Array, by: Array, order: Array = default(1.0), *more: Array) -> Value:
    """Sorted by other arrays, each rising (1) or falling (-1)."""
    pairs = [by, order, *more, *[Grids.from_column(Column.of(1.0))] * (len(more) % 2)]
    cases, (grids, *inputs), _ = line_up([array, *pairs])
    across, levels = _goes_across(cases, grids, inputs[0]), []
    for keys, orders in zip(inputs[::2], inputs[1::2], strict=True):
        cases.fail(VALUE, (_goes_across(cases, grids, keys) != across) | (orders.sizes != 1))
        signs = _whole_at(cases, orders, 0)
        if orders.direct is not None:
            signs = np.where(orders.direct & orders.at(0, 0).mask(BLANK), 1, signs)
        levels.append((keys, np.zeros(cases.count, np.int64), signs))
    return _sorted(cases, grids, across, levels)


def _whole_at(cases: Cases, grids: Grids, position: int) -> Floats:
    """Each grid's number at this position, or its last."""
    numbers, errors = to_numbers(grids.at(*np.divmod(np.minimum(position, grids.sizes - 1), grids.widths)))
    cases.fail_with(errors)
    return np.trunc(numbers)


def _sorted(cases: Cases, grids: Grids, across: Mask, levels: Sequence[tuple[Grids, Ints, Floats]]) -> Value:
    """A level is the arrays that hold the keys, the keys' place in each line, and 1 to rise or -1 to fall."""
    for _, _, signs in levels:
        cases.fail(VALUE, np.abs(signs) != 1)
    rows = telling_rows(grids, *(keys for keys, _, _ in levels))
    owner, lines = cases.spread(np.where(across, grids.widths, rows))
    criteria = [owner]
    for keys, slots, signs in levels:
        cells, sign = along(keys, across, owner, lines, slots[owner]), signs[owner]
        if not isinstance(cells.kinds, int):
            criteria.append(np.where(cells.mask(BLANK), BLANK, cells.kinds * sign))
        criteria.append(ranked(cells) * sign)
    return _with_rows_left_off(cases, grids, across, owner, lines[np.lexsort(criteria[::-1])], rows)


@function("UNIQUE")
def unique(array: Array, by_column: Booleans = default(False), exactly_once: Booleans = default(False)) -> Value:
    """The distinct rows, or columns, in order of first appearance, ignoring case."""
    cases, (grids,), (across, once) = line_up([array], by_column, exactly_once)
    rows = telling_rows(grids)
    counts, lengths = np.where(across, grids.widths, rows), np.where(across, rows, grids.widths)
    owner, lines = cases.spread(counts * (lengths > 0))
    case, line, slot = cases.slots(counts, lengths)
    if len(owner):
        codes, _ = factorize([along(grids, across, case, line, slot)], case)
        copies = _copies(codes, lengths[owner])
        repeated = (copies > 1) | _equals_rows_left_off(grids, across, rows, owner, lines)
        kept = (copies > 0) & ~(once[owner] & repeated)
        owner, lines = owner[kept], lines[kept]
    return pick_lines(cases, grids, across, owner, lines)


def _equals_rows_left_off(grids: Grids, across: Mask, rows: Ints, owner: Ints, lines: Ints) -> Mask:
    return (~across & (grids.shape[0] > rows))[owner] & (lines == rows[owner] - 1)


def _copies(codes: Ints, lengths: Ints) -> Ints:
    """For lines of codes laid end to end: how often each occurs, or 0 if it has occurred before."""
    starts, copies = segments.offsets_of(lengths)[:-1], np.zeros(len(lengths), np.int64)
    for length in np.unique(lengths).tolist():
        lines = np.flatnonzero(lengths == length)
        keys = codes[starts[lines, None] + np.arange(length)]
        whole = keys if length == 1 else keys.view(f"V{keys.itemsize * length}")
        _, firsts, counts = np.unique(whole.ravel(), return_index=True, return_counts=True)
        copies[lines[firsts]] = counts
    return copies
