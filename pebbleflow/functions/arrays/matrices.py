"""Matrix arithmetic."""

from collections.abc import Callable, Sequence

import numpy as np

from pebbleflow.functions.arrays.building import Cases, line_up, too_large
from pebbleflow.functions.gathering import first_errors
from pebbleflow.functions.lookup.lanes import integers
from pebbleflow.functions.parameters import Array, Value, Wholes
from pebbleflow.functions.registry import function
from pebbleflow.values import NUM, NUMBER, VALUE, Area, Column, Floats, Grids, Ints, segments
from pebbleflow.values.room import make_room


@function("MUNIT")
def unit_matrix(size: Wholes) -> Value:
    """The identity matrix of this size."""
    cases, _, (sizes,) = line_up([], integers(size))
    cases.fail(VALUE, (sizes < 1) | too_large(sizes, sizes))
    return cases.build(sizes, sizes, lambda _, rows, columns: Column(rows == columns))


@function("MMULT")
def matrix_product(left: Array, right: Array) -> Value:
    """The product of two matrices."""
    cases, (a, b) = _numeric([left, right])
    cases.fail(VALUE, a.widths != b.heights)
    cells = _by_shape(cases, _multiplied, [a, b], a.heights * b.widths)
    return cases.result(Column(cells), a.heights, b.widths)


@function("MDETERM")
def determinant(matrix: Array) -> Column:
    """The determinant of a square matrix."""
    cases, (grids,) = _numeric([matrix])
    cases.fail(VALUE, grids.heights != grids.widths)
    values = np.zeros(cases.count)
    values[cases.sound] = _by_shape(cases, _eliminate, [grids], np.ones_like(grids.heights))
    result = Column(values).with_errors(cases.errors)
    return result if cases.which is None else result.take(cases.which)


@function("MINVERSE")
def inverse(matrix: Array) -> Value:
    """The inverse of a square matrix; #NUM! if it has none."""
    cases, (grids,) = _numeric([matrix])
    cases.fail(VALUE, grids.heights != grids.widths)
    cells = _by_shape(cases, _inverted, [grids], grids.sizes)
    owner, _ = cases.spread(grids.sizes)
    cases.fail(NUM, cases.tally(owner[~np.isfinite(cells)]) > 0)
    return cases.result(Column(cells[cases.sound[owner]]), grids.heights, grids.widths)


def _numeric(areas: Sequence[Area]) -> tuple[Cases, list[Grids]]:
    """The cases, of which those fail that have anything but numbers in a matrix."""
    cases, matrices, _ = line_up(areas)
    for index, grids in enumerate(matrices):
        if grids.tails_repeat:
            grids = matrices[index] = grids.padded(grids.shape[0])
        cases.fail_with(first_errors(grids))
        others = segments.offsets_of(~grids.cells.mask(NUMBER))
        holds_others = others.take(grids.starts + grids.sizes, mode="clip") > others.take(grids.starts, mode="clip")
        cases.fail(VALUE, holds_others | (grids.shape[0] > grids.heights) | (grids.sizes == 0))
    return cases, matrices


def _by_shape(cases: Cases, work: Callable[..., Floats], matrices: list[Grids], sizes: Ints) -> Floats:
    """The sound cases' results of these sizes, end to end. `work` gets stacks of matrices of one shape."""
    make_room(np.sum([sizes, *(grids.sizes for grids in matrices)], axis=0) * cases.sound)
    offsets = segments.offsets_of(sizes * cases.sound)
    cells, sound = np.empty(offsets[-1]), np.flatnonzero(cases.sound)
    if not len(sound):
        return cells
    shapes = np.array([side[sound] for grids in matrices for side in (grids.heights, grids.widths)])
    order = np.lexsort(shapes)
    for group in np.split(sound[order], np.flatnonzero(np.diff(shapes[:, order]).any(axis=0)) + 1):
        stacks = [
            grids.cells.data[segments.spans(grids.starts[group], grids.sizes[group])].reshape(
                len(group), grids.heights[group[0]], -1
            )
            for grids in matrices
        ]
        cells[segments.spans(offsets[group], sizes[group])] = work(*stacks).ravel()
    return cells


def _multiplied(a: Floats, b: Floats) -> Floats:
    """Terms are added in order. BLAS would round differently from one machine or batch to the next."""
    (count, height, inner), width = a.shape, b.shape[2]
    product = np.zeros((count, height, width))
    if inner > height * width:
        for row, column in np.ndindex(height, width):
            product[:, row, column] += np.cumsum(a[:, row, :] * b[:, :, column], axis=1)[:, -1]
    else:
        for term in range(inner):
            product += a[:, :, term, None] * b[:, None, term, :]
    return product


def _eliminate(stack: Floats) -> Floats:
    """Makes the leading square of each matrix upper triangular, in place, and gives its determinant."""
    each, result = np.arange(len(stack)), np.ones(len(stack))
    for step in range(stack.shape[1]):
        best = step + np.abs(stack[:, step:, step]).argmax(axis=1)
        stack[each, step], stack[each, best] = stack[each, best], stack[each, step]
        pivot = stack[:, step, step]
        result *= np.where(best == step, pivot, -pivot)
        factors = stack[:, step + 1 :, step] / np.where(pivot == 0, 1, pivot)[:, None]
        stack[:, step + 1 :, step:] -= factors[:, :, None] * stack[:, None, step, step:]
    return result + 0.0


def _inverted(stack: Floats) -> Floats:
    """Not finite where a matrix is singular."""
    size = stack.shape[1]
    both = np.concatenate([stack, np.broadcast_to(np.eye(size), stack.shape)], axis=2)
    _eliminate(both)
    result = both[:, :, size:]
    for step in reversed(range(size)):
        result[:, step] /= both[:, step, step, None]
        result[:, :step] -= both[:, :step, step, None] * result[:, None, step]
    return result + 0.0
