"""Samples of numbers, alone or in pairs, and the sums that statistics are made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pebbleflow.functions.gathering import first_errors, keep_cells, numbers_in, repeated_row
from pebbleflow.functions.lifting import as_grids
from pebbleflow.functions.parameters import Union, Value
from pebbleflow.functions.statistics.overlapping import LONG, running_squares
from pebbleflow.values import NA, NUMBER, Area, CellError, Column, Floats, Grids, Ints, Mask, Reference, segments
from pebbleflow.values.coerce import error_where, first_error
from pebbleflow.values.grids import align


def areas_of(value: Value) -> Sequence[Area]:
    """The areas of an argument that may be a union, as in LARGE((A1,C1,E1),2)."""
    if isinstance(value, Union):
        return value.areas
    return [value if isinstance(value, Reference) else as_grids(value)]


@dataclass(frozen=True, eq=False)
class Sample:
    """Its figures are per grid, so lanes that share a range share the work."""

    numbers: Grids
    # Per lane.
    errors: Ints | None

    @staticmethod
    def of(areas: Sequence[Area], *, all_values: bool = False) -> Sample:
        return Sample(*numbers_in(areas, all_values=all_values))

    @property
    def values(self) -> Floats:
        return self.numbers.packed.data

    @property
    def count(self) -> Ints:
        return self.numbers.sizes

    def total(self, terms: Floats | Mask) -> Floats:
        """The sums of terms that run beside `values`."""
        return segments.sums(terms, self.numbers.owners, self.numbers.count)

    @cached_property
    def mean(self) -> Floats:
        return self.total(self.values) / self.count

    @cached_property
    def deviations(self) -> Floats:
        return self.values - self.mean[self.numbers.owners]

    @cached_property
    def squares(self) -> Floats:
        """The sum of the squared deviations."""
        return self.total(np.square(self.deviations))

    def shared_squares(self) -> Floats:
        """As `squares`, but long ranges that grow or shrink build on each other, which can change the last bits."""
        if (numbers := self.numbers).count == 1 or numbers.sizes.max(initial=0) <= LONG:
            return self.squares
        values, starts, sizes = numbers.cells.data, numbers.starts, numbers.sizes
        squares, left = np.empty(numbers.count), np.arange(numbers.count)
        # Ranges with a common start, and then those with a common end.
        for cells, firsts in ((values, starts), (values[::-1], len(values) - starts - sizes)):
            done, found = running_squares(cells, firsts[left], sizes[left])
            squares[left[done]], left = found, np.delete(left, done)
        squares[left] = Sample(numbers.select(left), None).squares
        return squares

    def per_lane(self, per_grid: Floats) -> Floats:
        return self.numbers.per_lane(per_grid)

    def result(self, per_grid: Floats, error: CellError, where: Mask) -> Column:
        """For each lane: an error in its data, else `error` if its grid is marked, else its grid's figure."""
        return self.numbers.per_lane(Column(per_grid).with_error(error, where)).with_errors(self.errors)


def paired(first: Area, second: Area) -> tuple[Sample, Sample]:
    """The cells where both arrays have a number. Arrays of different sizes are #N/A."""
    a, b = align(_in_full(first.grids()), _in_full(second.grids()))
    differ = np.multiply(*first.shape) != np.multiply(*second.shape)
    inside = first_error(first_errors(a), first_errors(b))
    errors = first_error(
        first.errors, second.errors, error_where(differ, NA.value), None if inside is None else a.per_lane(inside)
    )
    sizes = np.minimum(a.sizes, b.sizes)
    a, b = (Grids(grids.cells, grids.starts, sizes, np.ones_like(sizes), a.which) for grids in (a, b))
    kept = None if a.packed.only(NUMBER) and b.packed.only(NUMBER) else a.packed.mask(NUMBER) & b.packed.mask(NUMBER)
    layout = replace(a, starts=a.offsets[:-1], memo={})
    x, y = (Sample(keep_cells(layout, grids.packed.data, kept), errors) for grids in (a, b))
    return x, y


def _in_full(grids: Grids) -> Grids:
    """With the rows left off put back, if they hold numbers."""
    tail = repeated_row(grids)
    return grids.padded(grids.heights + tail[1]) if tail and tail[0].packed.has(NUMBER) else grids
