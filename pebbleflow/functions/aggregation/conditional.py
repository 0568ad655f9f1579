"""Counts, sums, averages and extremes of the cells that meet criteria."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pebbleflow.functions.matching.criteria import Criteria
from pebbleflow.functions.matching.runs import KeyRuns
from pebbleflow.functions.matching.selection import summarize
from pebbleflow.functions.matching.windows import windows_of
from pebbleflow.functions.parameters import Context, ReferenceOnly, Values
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, ERROR, NUMBER, Column, Floats, Ints, Reference
from pebbleflow.values.addresses import SHEET_COLUMNS
from pebbleflow.values.coerce import error_where, first_error

# Given a range's cells, how to sum up runs of them.
Aggregate = Callable[[Column], Callable[[KeyRuns], Column]]

_PAIRS = (ReferenceOnly, Values)


@function("COUNTIF", sees_errors=True)
def countif(cells: ReferenceOnly, criterion: Values, *, context: Context) -> Column:
    """How many cells meet a criterion."""
    return countifs(cells, criterion, context=context)


@function("COUNTIFS", sees_errors=True, repeats=_PAIRS)
def countifs(cells: ReferenceOnly, criterion: Values, *more: Any, context: Context) -> Column:
    """How many places meet a criterion in each of several ranges."""
    ranges, errors = _of_one_shape([cells, *more[::2]])
    criteria = [Criteria.parse(values, context.date1904) for values in (criterion, *more[1::2])]
    windows = windows_of([area.grids() for area in ranges], context.date1904)
    counts = summarize(windows, list(zip(windows.ranges, criteria, strict=True)), lambda runs: Column(runs.sizes))
    # The unused rows of a whole column are not laid out.
    height, width = cells.shape
    unused = height * width - windows.per_lane(windows.ends - windows.starts)
    for each in criteria:
        unused = unused * each.met_by_blank()
    return Column(counts.data + unused).with_errors(errors)


@function("COUNTBLANK", sees_errors=True)
def countblank(cells: ReferenceOnly, *, context: Context) -> Column:
    """How many cells are blank or hold empty text."""
    return countifs(cells, Column.of(""), context=context)


@function("SUMIF", sees_errors=True)
def sumif(cells: ReferenceOnly, criterion: Values, values: ReferenceOnly | None = None, *, context: Context) -> Column:
    """The sum of the cells that meet a criterion, or of the values beside them."""
    return _aggregate(_sum, *_resized(values, cells, criterion), context)


@function("SUMIFS", sees_errors=True, repeats=_PAIRS)
def sumifs(values: ReferenceOnly, cells: ReferenceOnly, criterion: Values, *more: Any, context: Context) -> Column:
    """The sum of the values whose rows meet all criteria."""
    return _aggregate(_sum, values, (cells, criterion, *more), context)


@function("AVERAGEIF", sees_errors=True)
def averageif(
    cells: ReferenceOnly, criterion: Values, values: ReferenceOnly | None = None, *, context: Context
) -> Column:
    """The average of the cells that meet a criterion, or of the values beside them."""
    return _aggregate(_average, *_resized(values, cells, criterion), context)


@function("AVERAGEIFS", sees_errors=True, repeats=_PAIRS)
def averageifs(values: ReferenceOnly, cells: ReferenceOnly, criterion: Values, *more: Any, context: Context) -> Column:
    """The average of the values whose rows meet all criteria."""
    return _aggregate(_average, values, (cells, criterion, *more), context)


@function("MAXIFS", sees_errors=True, repeats=_PAIRS)
def maxifs(values: ReferenceOnly, cells: ReferenceOnly, criterion: Values, *more: Any, context: Context) -> Column:
    """The largest of the values whose rows meet all criteria."""
    return _aggregate(partial(_extreme, np.maximum, -np.inf), values, (cells, criterion, *more), context)


@function("MINIFS", sees_errors=True, repeats=_PAIRS)
def minifs(values: ReferenceOnly, cells: ReferenceOnly, criterion: Values, *more: Any, context: Context) -> Column:
    """The smallest of the values whose rows meet all criteria."""
    return _aggregate(partial(_extreme, np.minimum, np.inf), values, (cells, criterion, *more), context)


def _resized(values: Reference | None, cells: Reference, criterion: Column) -> tuple[Reference, Sequence[Any]]:
    """SUMIF's values take the shape of its cells, as far as the sheet goes. Only their corner counts."""
    if values is None:
        return cells, (cells, criterion)
    height = np.minimum(cells.shape[0], values.source.sheet_rows + 1 - values.top)
    width = np.minimum(cells.shape[1], SHEET_COLUMNS + 1 - values.left)
    return values.window(0, 0, height, width), (cells.window(0, 0, height, width), criterion)


def _of_one_shape(ranges: Sequence[Reference]) -> tuple[list[Reference], Ints | None]:
    """The ranges, reading nothing in lanes where one is an error or of another shape; and those lanes' errors."""
    height, width = ranges[0].shape
    unlike = [error_where((area.shape[0] != height) | (area.shape[1] != width)) for area in ranges[1:]]
    errors = first_error(*(area.errors for area in ranges), *unlike)
    return [area.with_errors(errors) for area in ranges], errors


def _aggregate(aggregate: Aggregate, values: Reference, pairs: Sequence[Any], context: Context) -> Column:
    ranges, errors = _of_one_shape([values, *pairs[::2]])
    criteria = [Criteria.parse(criterion, context.date1904) for criterion in pairs[1::2]]
    windows = windows_of([area.grids() for area in ranges], context.date1904)
    cells = windows.ranges[0].cells
    summary = _or_first_error(aggregate(cells), cells) if cells.has(ERROR) else aggregate(cells)
    return summarize(windows, list(zip(windows.ranges[1:], criteria, strict=True)), summary).with_errors(errors)


def _or_first_error(summary: Callable[[KeyRuns], Column], cells: Column) -> Callable[[KeyRuns], Column]:
    error_positions = np.where(cells.mask(ERROR), np.arange(len(cells)), np.inf)

    def checked(runs: KeyRuns) -> Column:
        first = runs.reduce(np.minimum, error_positions, np.inf)
        failed = np.isfinite(first)
        return Column.where(failed, cells.take(np.where(failed, first, 0).astype(np.int64)), summary(runs))

    return checked


def _numbers(cells: Column, otherwise: float) -> Floats:
    return cells.data if cells.only(NUMBER) else np.where(cells.mask(NUMBER), cells.data, otherwise)


def _sum(cells: Column) -> Callable[[KeyRuns], Column]:
    numbers = _numbers(cells, 0.0)
    return lambda runs: Column(runs.reduce(np.add, numbers, 0.0))


def _average(cells: Column) -> Callable[[KeyRuns], Column]:
    numbers, is_number = _numbers(cells, 0.0), cells.mask(NUMBER)

    def average(runs: KeyRuns) -> Column:
        counts = runs.count(is_number)
        return Column(runs.reduce(np.add, numbers, 0.0) / np.maximum(counts, 1)).with_error(DIV0, counts == 0)

    return average


def _extreme(operation: np.ufunc, empty: float, cells: Column) -> Callable[[KeyRuns], Column]:
    numbers = _numbers(cells, empty)
    return lambda runs: Column(np.nan_to_num(runs.reduce(operation, numbers, empty), posinf=0, neginf=0))
