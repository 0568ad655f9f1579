"""Sums, counts, averages and extremes of any number of values and ranges."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pebbleflow.functions.folding import fold
from pebbleflow.functions.gathering import compact, keep_cells, lone_numbers, numbers_of, repeated_row
from pebbleflow.functions.operators import NEARLY_ZERO, raised
from pebbleflow.functions.parameters import Range
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, DIV0, Area, Column, Floats, Grids, Ints, Reference
from pebbleflow.values.coerce import first_error


class _Gathered:
    """The numbers of each argument. Methods give a result for each lane."""

    def __init__(self, areas: Sequence[Area], *, all_values: bool = False) -> None:
        # Numbers, and how many times each grid of them counts, if not once.
        self.parts: list[tuple[Grids, Ints | None]] = []
        self.errors: Ints | None = None
        for area in areas:
            grids = area.grids()
            numbers, errors = numbers_of(grids, all_values=all_values)
            self.parts.append((numbers, None))
            self.errors = first_error(self.errors, area.errors, errors)
            if tail := repeated_row(grids):
                self.parts.append((numbers_of(tail[0], all_values=all_values)[0], tail[1]))

    def count(self) -> Ints:
        return reduce(np.add, (n.per_lane(n.sizes if times is None else n.sizes * times) for n, times in self.parts))

    def total(self, *, squared: bool = False) -> Floats:
        total = last = np.zeros(1)
        for numbers, times in self.parts:
            if squared:
                numbers = compact(numbers)
                numbers = keep_cells(numbers, np.square(numbers.cells.data), None)
            sums = fold(np.add, numbers, 0.0)
            total = total + numbers.per_lane(sums if times is None else sums * times)
            if len(numbers.cells):
                ends = numbers.cells.data.take(numbers.starts + numbers.sizes - 1, mode="clip")
                last = np.where(numbers.per_lane(numbers.sizes > 0), numbers.per_lane(ends), last)
        return without_noise(total, last)

    def product(self) -> Floats:
        product = np.ones(1)
        for numbers, times in self.parts:
            products = fold(np.multiply, numbers, 1.0)
            product = product * numbers.per_lane(products if times is None else raised(products, times))
        return np.where(self.count() > 0, product, 0)

    def extreme(self, operation: np.ufunc) -> Floats:
        nothing = np.inf if operation is np.minimum else -np.inf
        found = reduce(operation, (numbers.per_lane(fold(operation, numbers, nothing)) for numbers, _ in self.parts))
        return np.where(found == nothing, 0, found)


def without_noise(total: Floats, last_term: Floats) -> Floats:
    return np.where(np.abs(total) < np.abs(last_term) * NEARLY_ZERO, 0, total)


@function("SUM", sees_errors=True)
def sum_(*values: Range) -> Column:
    """Adds numbers."""
    if lone := lone_numbers(values):
        return Column(without_noise(reduce(np.add, lone), lone[-1]))
    gathered = _Gathered(values)
    return Column(gathered.total()).with_errors(gathered.errors)


@function("SUMSQ", sees_errors=True)
def sumsq(*values: Range) -> Column:
    """Adds the squares of numbers."""
    gathered = _Gathered(values)
    return Column(gathered.total(squared=True)).with_errors(gathered.errors)


@function("PRODUCT", sees_errors=True)
def product(*values: Range) -> Column:
    """Multiplies numbers."""
    gathered = _Gathered(values)
    return Column(gathered.product()).with_errors(gathered.errors)


@function("AVERAGE", summary="The mean of numbers.", sees_errors=True, all_values=False)
@function("AVERAGEA", summary="The mean of values, with text as 0 and TRUE as 1.", sees_errors=True, all_values=True)
def _average(*values: Range, all_values: bool) -> Column:
    gathered = _Gathered(values, all_values=all_values)
    count = gathered.count()
    return Column(gathered.total() / count).with_error(DIV0, where=count == 0).with_errors(gathered.errors)


@function("MIN", summary="The smallest number, or 0 if there is none.", sees_errors=True, operation=np.minimum)
@function("MAX", summary="The largest number, or 0 if there is none.", sees_errors=True, operation=np.maximum)
@function(
    "MINA",
    summary="The smallest value, with text as 0 and TRUE as 1.",
    sees_errors=True,
    operation=np.minimum,
    all_values=True,
)
@function(
    "MAXA",
    summary="The largest value, with text as 0 and TRUE as 1.",
    sees_errors=True,
    operation=np.maximum,
    all_values=True,
)
def _extreme(*values: Range, operation: np.ufunc, all_values: bool = False) -> Column:
    if lone := lone_numbers(values):
        return Column(reduce(operation, lone))
    gathered = _Gathered(values, all_values=all_values)
    return Column(gathered.extreme(operation)).with_errors(gathered.errors)


@function("COUNT", sees_errors=True)
def count(*values: Range) -> Floats:
    """Counts numbers."""
    return _Gathered(values).count().astype(np.float64)


@function("COUNTA", sees_errors=True)
def counta(*values: Range) -> Floats:
    """Counts values that are not blank."""
    total = np.zeros(1)
    for area in values:
        grids = area.grids()
        filled = _filled_cells(grids)
        if tail := repeated_row(grids):
            filled = filled + _filled_cells(tail[0]) * tail[1]
        filled = grids.per_lane(filled if grids.direct is None else np.where(grids.direct, 1, filled))
        if isinstance(area, Reference) and area.errors is not None:
            filled = np.where(area.errors, 1, filled)
        total = total + filled
    return total


def _filled_cells(grids: Grids) -> Ints:
    if isinstance(grids.cells.kinds, int):
        return grids.sizes * (grids.cells.kinds != BLANK)
    grids = compact(grids)
    return keep_cells(grids, grids.cells.data, ~grids.cells.mask(BLANK)).sizes
