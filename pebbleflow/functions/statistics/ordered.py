"""Samples in ascending order. A range that many lanes share is sorted once, and searched by halving."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pebbleflow.functions.gathering import numbers_in
from pebbleflow.functions.statistics.overlapping import Side, WaveletMatrix, overlap_much
from pebbleflow.values import Area, CellError, Column, Floats, Grids, Ints, Mask
from pebbleflow.values.coerce import first_error


@dataclass(frozen=True, eq=False)
class Ordered:
    """Its methods take and give a value for each lane."""

    numbers: Grids
    errors: Ints | None
    # With this, the numbers are left unsorted, since their grids overlap.
    matrix: WaveletMatrix | None = None

    @staticmethod
    def of(areas: Sequence[Area], *, in_full: bool = False) -> Ordered:
        """`in_full` is for those who read `numbers` themselves."""
        if len(areas) > 1:
            numbers, errors = numbers_in(areas)
            return Ordered(_ascending(numbers), errors)
        grids = areas[0].grids()
        if (key := ("ascending", in_full)) not in grids.memo:
            numbers, errors = numbers_in([replace(grids, which=None)])
            matrix = WaveletMatrix(numbers.cells.data) if not in_full and overlap_much(numbers) else None
            grids.memo[key] = numbers if matrix else _ascending(numbers), errors, matrix
        numbers, errors, matrix = grids.memo[key]
        errors = first_error(areas[0].errors, None if errors is None else grids.per_lane(errors))
        return Ordered(replace(numbers, which=grids.which), errors, matrix)

    @property
    def count(self) -> Ints:
        return self.numbers.per_lane(self.numbers.sizes)

    def at(self, positions: Floats | Ints) -> Floats:
        """The number at each place, counting from 0. A place outside the sample gives its nearest end."""
        positions = np.clip(np.nan_to_num(positions), 0, np.maximum(self.count - 1, 0)).astype(np.int64)
        if not len(self.numbers.cells):
            return np.zeros(len(positions))
        starts = self.numbers.per_lane(self.numbers.starts)
        if self.matrix:
            return self.matrix.smallest(starts, starts + self.count, positions)
        return self.numbers.cells.data.take(starts + positions, mode="clip")

    def between(self, positions: Floats) -> Floats:
        """The same, on a straight line between neighbours."""
        whole = np.floor(positions)
        low = self.at(whole)
        return np.where(positions == whole, low, low + (positions - whole) * (self.at(whole + 1) - low))

    def count_below(self, wanted: Floats, side: Side = "left") -> Ints:
        """How many numbers are below each wanted one; with "right", below it or equal."""
        values = self.numbers.cells.data
        if self.numbers.count == 1:
            return np.searchsorted(self.numbers.packed.data, wanted, side)
        starts = self.numbers.per_lane(self.numbers.starts)
        low, high = starts, starts + self.count
        if self.matrix:
            return self.matrix.count_below(low, high, wanted, side)
        while (going := low < high).any():
            middle = (low + high) // 2
            found = values.take(middle, mode="clip")
            below = going & (found < wanted if side == "left" else found <= wanted)
            low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
        return low - starts

    def result(self, values: Floats, error: CellError, where: Mask) -> Column:
        return Column(values).with_error(error, where).with_errors(self.errors)


def _ascending(numbers: Grids) -> Grids:
    values, sizes = numbers.packed.data, numbers.sizes
    if len(values) and (sizes == sizes[0]).all():
        values = np.sort(values.reshape(len(sizes), -1), axis=1).ravel()
    else:
        values = values[np.lexsort((values, numbers.owners))]
    return Grids.from_cells(Column(values), sizes, numbers.widths, numbers.which)
