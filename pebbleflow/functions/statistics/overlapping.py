"""Statistics of ranges that overlap, as those of `STDEV(B$2:B9)` filled down do, without going over each range."""

from __future__ import annotations

from typing import Literal

import numpy as np

from pebbleflow.values import Floats, Grids, Ints, Mask, segments

Side = Literal["left", "right"]

# A range of fewer numbers is cheap to go over.
LONG = 100
# Sorting each number this many times costs more than a wavelet matrix.
_SORTS = 8


def overlap_much(numbers: Grids) -> bool:
    return bool(numbers.offsets[-1] > _SORTS * (len(numbers.cells) + LONG))


def running_squares(values: Floats, starts: Ints, sizes: Ints) -> tuple[Ints, Floats]:
    """Which ranges are long and share their start with others of other lengths, and their sums of squared deviations.

    This is Welford's method, in which no term is negative, so nothing cancels.
    """
    long = np.flatnonzero(sizes > LONG)
    origins, firsts, which = np.unique(starts[long], return_index=True, return_inverse=True)
    grows = np.bincount(which, sizes[long] != sizes[long][firsts][which], len(origins)) > 0
    lengths = np.zeros(len(origins), np.int64)
    np.maximum.at(lengths, which, sizes[long])
    lengths *= grows
    if not lengths.any() or lengths.sum() > 2 * len(values):
        return long[:0], np.empty(0)
    offsets, before = segments.offsets_of(lengths), segments.spans(0, lengths)
    # Taken from the first number, so that the means of large numbers that lie close together keep their digits.
    shifted = values[segments.spans(origins, lengths)] - values[origins].repeat(lengths)
    means = segments.running(np.add, shifted, offsets) / (before + 1)
    terms = np.square(np.where(before > 0, shifted - np.roll(means, 1), 0)) * (before / (before + 1))
    shared = grows[which]
    return long[shared], segments.running(np.add, terms, offsets)[offsets[which[shared]] + sizes[long[shared]] - 1]


class WaveletMatrix:
    """Ranks within any run of some numbers, in a step for each bit of their count.

    The numbers' ranks are split by each bit in turn, highest first, which keeps each run together on either side.
    """

    def __init__(self, values: Floats) -> None:
        self._distinct, ranks = np.unique(values, return_inverse=True)
        # For each bit, how many ranks before each position have it clear.
        self._levels: list[tuple[int, Ints]] = []
        for bit in reversed(range(len(self._distinct).bit_length())):
            is_clear = (ranks >> bit) & 1 == 0
            self._levels.append((bit, segments.offsets_of(is_clear).astype(np.min_scalar_type(-len(values) - 1))))
            ranks = np.concatenate([ranks[is_clear], ranks[~is_clear]])

    def smallest(self, starts: Ints, ends: Ints, places: Ints) -> Floats:
        """The number at each place of its run in ascending order, counting from 0."""
        ranks = np.zeros(1, np.int64)
        for bit, clear in self._levels:
            is_set = places >= (lower := clear[ends] - clear[starts])
            places, ranks = places - lower * is_set, ranks | (is_set.astype(np.int64) << bit)
            starts, ends = _followed(starts, clear, is_set), _followed(ends, clear, is_set)
        return self._distinct.take(ranks, mode="clip")

    def count_below(self, starts: Ints, ends: Ints, wanted: Floats, side: Side) -> Ints:
        ranks, count = np.searchsorted(self._distinct, wanted, side), np.zeros(1, np.int64)
        for bit, clear in self._levels:
            is_set = (ranks >> bit) & 1 == 1
            count = count + (clear[ends] - clear[starts]) * is_set
            starts, ends = _followed(starts, clear, is_set), _followed(ends, clear, is_set)
        return count


def _followed(edges: Ints, clear: Ints, is_set: Mask) -> Ints:
    before = clear[edges]
    return np.where(is_set, edges - before + clear[-1], before)
