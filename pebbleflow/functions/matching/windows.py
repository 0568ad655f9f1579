"""Ranges of one shape laid side by side, so that each lane is a window on the same positions of them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pebbleflow.functions.matching.keys import Keys
from pebbleflow.values import Column, Grids, Ints, segments
from pebbleflow.values.grids import align, at_lanes
from pebbleflow.values.room import make_room

# A lasting range may be paired with other ranges in every batch, and must not keep them all alive.
_LAYOUTS_KEPT = 8


@dataclass(frozen=True, eq=False)
class Windows:
    """Window `w` is positions `starts[w]:ends[w]`. Windows that overlap share a stretch, laid out once."""

    ranges: tuple[Keys, ...]
    starts: Ints
    ends: Ints
    stretches: Ints
    stretch_offsets: Ints
    # Each window is the whole of its stretch.
    whole: bool
    # As in Grids.
    which: Ints | None = None

    @property
    def count(self) -> int:
        return len(self.starts)

    @property
    def length(self) -> int:
        return int(self.stretch_offsets[-1])

    def per_lane(self, per_window: Ints) -> Ints:
        return per_window if self.which is None else at_lanes(per_window, self.which)

    def at_lanes(self, lanes: Ints) -> Windows:
        return replace(self, which=lanes if self.which is None else at_lanes(self.which, lanes))


def windows_of(ranges: Sequence[Grids], date1904: bool = False) -> Windows:
    """For ranges of equal shapes. It is remembered with them, along with all that their `Keys` work out."""
    if len(ranges) > 1 and any(grids.count > 1 for grids in ranges):
        ranges = align(*ranges)
        return replace(_lay_out(ranges, date1904), which=ranges[0].which)
    first, others = ranges[0], [grids.memo for grids in ranges[1:]]
    key = (date1904, *map(id, others))
    layouts = first.memo.get("windows", {})
    if key not in layouts:
        # The other memos are kept so that their ids stay theirs. Threads replace the dict and never change it.
        kept = dict(list(layouts.items())[1 - _LAYOUTS_KEPT :])
        layouts = first.memo["windows"] = {**kept, key: (_lay_out(align(*ranges), date1904), others)}
    return replace(layouts[key][0], which=first.which)


def _lay_out(ranges: Sequence[Grids], date1904: bool) -> Windows:
    sizes = np.minimum.reduce([grids.sizes for grids in ranges])
    starts = ranges[0].starts
    order = slice(None) if (starts[1:] >= starts[:-1]).all() else np.argsort(starts, kind="stable")
    starts, ends = starts[order], (starts + sizes)[order]
    begins = np.ones(len(starts), bool)
    begins[1:] = starts[1:] >= np.maximum.accumulate(ends)[:-1]
    for grids in ranges[1:]:
        begins[1:] |= np.diff(grids.starts[order] - starts) != 0
    firsts, stretches = np.flatnonzero(begins), np.cumsum(begins) - 1
    lengths = np.maximum.reduceat(ends, firsts) - starts[firsts]
    offsets = segments.offsets_of(lengths)
    keys = tuple(Keys(_cells(grids.cells, grids.starts[order][firsts], lengths), date1904) for grids in ranges)
    placed, owners = np.empty((2, len(starts)), np.int64)
    placed[order], owners[order] = starts + (offsets[:-1] - starts[firsts])[stretches], stretches
    return Windows(keys, placed, placed + sizes, owners, offsets, bool((sizes == lengths[owners]).all()))


def _cells(cells: Column, starts: Ints, lengths: Ints) -> Column:
    if np.array_equal(starts[1:], (starts + lengths)[:-1]):
        return cells.slice(int(starts[0]), int(starts[-1] + lengths[-1]))
    if lengths.sum() > len(cells):
        make_room(lengths)
    return cells.take(segments.spans(starts, lengths))
