"""Sums over arrays that are taken cell by cell together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from pebbleflow.functions.folding import fold
from pebbleflow.functions.gathering import first_errors, keep_cells, repeated_row
from pebbleflow.functions.parameters import Array
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, NA, NUMBER, VALUE, Area, Column, Floats, Grids, Ints, Mask
from pebbleflow.values.coerce import first_error
from pebbleflow.values.grids import align

Term = Callable[..., Floats]


def _side_by_side(arrays: Sequence[Grids]) -> list[Grids]:
    """Aligned grids with the same starts and sizes, so that their cells pair off. Grids that differ become empty."""
    first = arrays[0]
    sizes = np.where(np.all([grids.sizes == first.sizes for grids in arrays], axis=0), first.sizes, 0)
    overlapping = sizes.sum() > len(first.cells)
    if overlapping and all(len(g.cells) == len(first.cells) and np.array_equal(g.starts, first.starts) for g in arrays):
        return [_as_column(grids, sizes) for grids in arrays]
    columns = [_as_column(grids, sizes) for grids in arrays]
    return [replace(grids, cells=grids.packed, starts=grids.offsets[:-1]) for grids in columns]


def _as_column(grids: Grids, sizes: Ints) -> Grids:
    return Grids(grids.cells, grids.starts, sizes, np.ones_like(sizes), grids.which)


def _sum_terms(term: Term, arrays: Sequence[Grids]) -> tuple[Floats, Ints]:
    """For each grid, the sum of the terms where all arrays have a number, and how many those are."""
    arrays = _side_by_side(arrays)
    masks = [grids.cells.mask(NUMBER) for grids in arrays if not grids.cells.only(NUMBER)]
    terms = term(*(grids.cells.data for grids in arrays))
    kept = keep_cells(arrays[0], terms, reduce(np.logical_and, masks) if masks else None)
    return fold(np.add, kept, 0.0), kept.sizes


def _paired_sum(term: Term, areas: Sequence[Area]) -> tuple[Column, Ints, Ints | None]:
    """For each lane: the sum, the number of its terms, and the first error in the arrays."""
    arrays = align(*(area.grids() for area in areas))
    total, count = _sum_terms(term, arrays)
    tails = [tail for grids in arrays if (tail := repeated_row(grids))]
    if len(tails) == len(arrays):
        total = total + _sum_terms(term, [row for row, _ in tails])[0] * tails[0][1]
    errors = first_error(*map(first_errors, arrays))
    per_lane = arrays[0].per_lane
    return Column(per_lane(total)), per_lane(count), None if errors is None else per_lane(errors)


@function("SUMPRODUCT")
def sumproduct(*arrays: Array) -> Column:
    """Multiplies arrays cell by cell, and adds the products. What is not a number counts as 0."""
    total, _, errors = _paired_sum(lambda *factors: reduce(np.multiply, factors), arrays)
    height, width = arrays[0].shape
    differ: Mask = np.zeros(1, bool)
    for other_height, other_width in (array.shape for array in arrays[1:]):
        differ = differ | (other_height != height) | (other_width != width)
    return total.with_errors(errors).with_error(VALUE, where=differ)


@function("SUMX2MY2", summary="Adds the differences of the squares of pairs.", term=lambda a, b: a * a - b * b)
@function("SUMX2PY2", summary="Adds the sums of the squares of pairs.", term=lambda a, b: a * a + b * b)
@function("SUMXMY2", summary="Adds the squares of the differences of pairs.", term=lambda a, b: np.square(a - b))
def _sum_of_pairs(x: Array, y: Array, *, term: Term) -> Column:
    total, count, errors = _paired_sum(term, (x, y))
    differ = np.multiply(*x.shape) != np.multiply(*y.shape)
    return total.with_error(DIV0, where=count == 0).with_errors(errors).with_error(NA, where=differ)
