"""Binary searches. On unsorted cells they go wrong as Excel's do, which some formulas rely on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pebbleflow.functions.matching.keys import Keys, search
from pebbleflow.functions.matching.windows import Windows, windows_of
from pebbleflow.values import BOOLEAN, ERROR, NUMBER, TEXT, Column, Floats, Grids, Ints, Mask, segments


@dataclass(frozen=True, eq=False)
class _OneKind:
    """The cells of one kind, which are all that an approximate match sees."""

    positions: Ints
    ranks: Floats
    # For each position, how many of them are before it.
    before: Ints
    # For each of them, the last of the equal ones that follow it directly.
    run_ends: Ints
    is_sorted: bool

    @staticmethod
    def of(keys: Keys, kind: int) -> "_OneKind":
        where = keys.cells.mask(kind)
        ranks = (keys.ranks if kind == TEXT else keys.cells.data)[where]
        steps = np.diff(ranks, append=np.inf)
        ends = np.flatnonzero(steps)
        run_ends = np.repeat(ends, np.diff(ends, prepend=-1))
        return _OneKind(np.flatnonzero(where), ranks, segments.offsets_of(where), run_ends, bool((steps >= 0).all()))


def find_approximate(values: Column, vectors: Grids, *, descending: bool = False) -> Ints:
    """As VLOOKUP and MATCH search: the last cell of the value's kind that is not past it, or -1."""
    windows = windows_of([vectors])
    keys = windows.ranges[0]
    ranks, starts, ends = np.broadcast_arrays(keys.ranks_of(values), *_bounds(windows))
    found = np.full(len(ranks), -1)
    for kind in (NUMBER, TEXT, BOOLEAN):
        if not values.has(kind):
            continue
        if ("kind", kind) not in vectors.memo:
            vectors.memo["kind", kind] = _OneKind.of(keys, kind)
        cells = vectors.memo["kind", kind]
        if len(cells.ranks):
            lanes = slice(None) if values.only(kind) else values.mask(kind)
            index = (_descending if descending else _ascending)(cells, ranks[lanes], starts[lanes], ends[lanes])
            found[lanes] = np.where(index < 0, -1, cells.positions[index] - starts[lanes])
    return found


def find_sorted(values: Column, vectors: Grids, *, nearest: int, descending: bool) -> Ints:
    """As XLOOKUP's binary search, across kinds. `nearest` is -1 or 1 to settle for the next smaller or larger."""
    windows = windows_of([vectors])
    keys = windows.ranges[0]
    below, through, starts, ends = np.broadcast_arrays(*keys.ordinals_of(values), *_bounds(windows))
    if not windows.length:
        return np.full(len(below), -1)
    ordinals = keys.ordinals
    cut = _partition(starts, ends, lambda middle: (ordinals.take(middle, mode="clip") < below) != descending)
    smaller, larger = (cut, cut - 1) if descending else (cut - 1, cut)

    def is_below(index: Ints, limit: Ints) -> Mask:
        return (index >= starts) & (index < ends) & (ordinals.take(index, mode="clip") < limit)

    near = larger if nearest > 0 else smaller
    settled = np.where(is_below(near, keys.kind_ordinals[ERROR]) & (nearest != 0), near - starts, -1)
    return np.where(is_below(larger, through), larger - starts, settled)


def _bounds(windows: Windows) -> tuple[Ints, Ints]:
    return windows.per_lane(windows.starts), windows.per_lane(windows.ends)


def _partition(low: Ints, high: Ints, is_before: Callable[[Ints], Mask]) -> Ints:
    """For each lane, the first index from `low` to `high` that is not before what it seeks."""
    while (live := low < high).any():
        middle = (low + high - 1) >> 1
        before = is_before(middle)
        low, high = np.where(live & before, middle + 1, low), np.where(live & ~before, middle, high)
    return low


def _ascending(cells: _OneKind, ranks: Floats, starts: Ints, ends: Ints) -> Ints:
    first, stop = cells.before[starts], cells.before[ends]
    if cells.is_sorted:
        index = np.minimum(search(cells.ranks, ranks, side="right"), stop) - 1
        return np.where(index < first, -1, index)
    found = np.full(len(ranks), -1)
    lanes = np.flatnonzero(first < stop)
    low, high = starts[lanes], ends[lanes]
    while len(lanes):
        # A probe that lands on another kind moves on to the next cell of the right one.
        middle = (low + high - 1) >> 1
        index = cells.before[middle]
        probed, wanted = cells.ranks.take(index, mode="clip"), ranks[lanes]
        fits = (index < cells.before[high]) & (probed <= wanted)
        equal = fits & (probed == wanted)
        found[lanes[fits]] = index[fits]
        found[lanes[equal]] = np.minimum(cells.run_ends[index[equal]], cells.before[high[equal]] - 1)
        low, high = np.where(fits, cells.positions.take(index, mode="clip") + 1, low), np.where(fits, high, middle)
        live = (low < high) & ~equal
        lanes, low, high = lanes[live], low[live], high[live]
    return found


def _descending(cells: _OneKind, ranks: Floats, starts: Ints, ends: Ints) -> Ints:
    first, stop = cells.before[starts], cells.before[ends]
    cut = _partition(first, stop, lambda middle: cells.ranks.take(middle, mode="clip") > ranks)
    index = np.where((cut < stop) & (cells.ranks.take(cut, mode="clip") == ranks), cut, cut - 1)
    return np.where(index < first, -1, index)
