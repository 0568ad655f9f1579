"""Samples in ascending order. A range that many lanes share is sorted once, and searched by halving."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pebbleflow.functions.gathering import numbers_in
from pebbleflow.values import Area, CellError, Column, Floats, Grids, Ints, Mask
from pebbleflow.values.coerce import first_error


@dataclass(frozen=True, eq=False)
class Ordered:
    """Its methods take and give a value for each lane."""

    numbers: Grids
    errors: Ints | None

    @staticmethod
    def of(areas: Sequence[Area]) -> Ordered:
        if len(areas) > 1:
            numbers, errors = numbers_in(areas)
            return Ordered(_ascending(numbers), errors)
        grids = areas[0].grids()
        if "ascending" not in grids.memo:
            numbers, errors = numbers_in([replace(grids, which=None)])
            grids.memo["ascending"] = _ascending(numbers), errors
        numbers, errors = grids.memo["ascending"]
        errors = first_error(areas[0].errors, None if errors is None else grids.per_lane(errors))
        return Ordered(replace(numbers, which=grids.which), errors)

    @property
    def count(self) -> Ints:
        return self.numbers.per_lane(self.numbers.sizes)

    def at(self, positions: Floats | Ints) -> Floats:
        """The number at each place, counting from 0. A place outside the sample gives its nearest end."""
        positions = np.clip(np.nan_to_num(positions), 0, np.maximum(self.count - 1, 0)).astype(np.int64)
        if not len(self.numbers.cells):
            return np.zeros(len(positions))
        return self.numbers.cells.data.take(self.numbers.per_lane(self.numbers.starts) + positions, mode="clip")

    def between(self, positions: Floats) -> Floats:
        """The same, on a straight line between neighbours."""
        whole = np.floor(positions)
        low = self.at(whole)
        return np.where(positions == whole, low, low + (positions - whole) * (self.at(whole + 1) - low))

    def count_below(self, wanted: Floats, side: Literal["left", "right"] = "left") -> Ints:
        """How many numbers are below each wanted one; with "right", below it or equal."""
        values = self.numbers.cells.data
        if self.numbers.count == 1:
            return np.searchsorted(self.numbers.packed.data, wanted, side)
        starts = self.numbers.per_lane(self.numbers.starts)
        low, high = starts, starts + self.count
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
