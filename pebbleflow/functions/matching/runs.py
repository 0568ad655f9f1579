"""Totals over runs of chosen cells. No sum is a difference of others, so a large value spoils no neighbour."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pebbleflow.values import Floats, Ints, Mask, segments

# Adding in order, as Excel does, is worth this many visits to each value.
_VISITS = 8


@dataclass(frozen=True, eq=False)
class KeyRuns:
    """Run `r` is the cells at `positions[starts[r]:ends[r]]`. Runs may overlap."""

    positions: Ints
    starts: Ints
    ends: Ints

    @property
    def sizes(self) -> Ints:
        return self.ends - self.starts

    def count(self, where: Mask) -> Ints:
        before = segments.offsets_of(where[self.positions])
        return before[self.ends] - before[self.starts]

    def edge(self, last: bool) -> Ints:
        """The position at which each run begins, or ends; -1 for an empty one."""
        filled = self.ends > self.starts
        found = np.full(len(filled), -1)
        found[filled] = self.positions[(self.ends - 1 if last else self.starts)[filled]]
        return found

    def reduce(self, operation: np.ufunc, values: Floats, empty: float) -> Floats:
        """`operation` over the values at each run's positions."""
        values, starts, ends = values[self.positions], self.starts, self.ends
        if np.array_equal(starts[1:], ends[:-1]):
            values = values[starts[0] : ends[-1]]
            if operation is np.add:
                return segments.sums(values, segments.owners(self.sizes), len(starts))
            return segments.reduce(operation, values, segments.offsets_of(self.sizes), empty)
        result = np.full(len(starts), empty)
        if (filled := ends > starts).any():
            starts, ends, length = starts[filled], ends[filled], len(values)
            found = _from_common_starts(operation, values, starts, ends)
            if found is None:
                found = _from_common_starts(operation, values[::-1], length - ends, length - starts)
            result[filled] = _by_halves(operation, values, starts, ends, empty) if found is None else found
        return result


@dataclass(frozen=True, eq=False)
class SiftedRuns(KeyRuns):
    """Of each run, only the cells whose place is in one of its intervals, which leave out their upper end."""

    ordinals: Ints
    intervals: Sequence[tuple[Ints, Ints]]

    @staticmethod
    def of(runs: KeyRuns, ordinals: Ints, intervals: Sequence[tuple[Ints, Ints]]) -> SiftedRuns:
        return SiftedRuns(runs.positions, runs.starts, runs.ends, ordinals, intervals)

    @property
    def sizes(self) -> Ints:
        return reduce(np.add, (fragment.sizes for fragment in self._fragments()))

    def count(self, where: Mask) -> Ints:
        return reduce(np.add, (fragment.count(where) for fragment in self._fragments()))

    def reduce(self, operation: np.ufunc, values: Floats, empty: float) -> Floats:
        return reduce(operation, (fragment.reduce(operation, values, empty) for fragment in self._fragments()))

    def _fragments(self) -> Iterator[KeyRuns]:
        """A wavelet matrix: cells are split by each bit of their place in turn, which keeps runs together.

        A run follows the bits of both ends of its interval. Once those have parted, each half that it leaves
        on the inner side lies wholly inside.
        """
        positions, ordinals = self.positions, self.ordinals[self.positions] + 1
        paths = [(low, high + 1, is_upper) for low, high in self.intervals for is_upper in (False, True)]
        spans = [(self.starts, self.ends)] * len(paths)
        for bit in reversed(range((int(self.ordinals.max()) + 2).bit_length())):
            is_zero = (ordinals >> bit) & 1 == 0
            zeros = segments.offsets_of(is_zero)
            order = np.concatenate([np.flatnonzero(is_zero), np.flatnonzero(~is_zero)])
            positions, ordinals = positions[order], ordinals[order]
            for number, (low, high, is_upper) in enumerate(paths):
                lower = [zeros[edge] for edge in spans[number]]
                upper = [edge - before + zeros[-1] for edge, before in zip(spans[number], lower, strict=True)]
                goes_up = ((high if is_upper else low) >> bit) & 1 == 1
                inside = ((low ^ high) >> bit > 1) & (goes_up == is_upper)
                starts, ends = lower if is_upper else upper
                yield KeyRuns(positions, starts, np.where(inside, ends, starts))
                spans[number] = np.where(goes_up, upper[0], lower[0]), np.where(goes_up, upper[1], lower[1])


def _from_common_starts(operation: np.ufunc, values: Floats, starts: Ints, ends: Ints) -> Floats | None:
    """One running total from each distinct start; None if that is too much work."""
    longest = np.zeros(len(values), np.int64)
    np.maximum.at(longest, starts, ends - starts)
    if longest.sum() > _VISITS * (len(values) + len(starts)):
        return None
    firsts = np.flatnonzero(longest)
    sizes = longest[firsts]
    running = segments.running(operation, values[segments.spans(firsts, sizes)], segments.offsets_of(sizes))
    return running[segments.offsets_of(longest)[starts] + (ends - starts - 1)]


def _by_halves(operation: np.ufunc, values: Floats, starts: Ints, ends: Ints, empty: float) -> Floats:
    """Each run takes its odd ends, and goes on among the totals of pairs."""
    result = np.full(len(starts), empty)
    while (live := starts < ends).any():
        values = np.append(values, [empty] * (2 - len(values) % 2))
        operation(result, values[np.where(live & (starts & 1 == 1), starts, -1)], out=result)
        operation(result, values[np.where(live & (ends & 1 == 1), ends - 1, -1)], out=result)
        starts, ends, values = (starts + 1) >> 1, ends >> 1, operation(values[::2], values[1::2])
    return result
