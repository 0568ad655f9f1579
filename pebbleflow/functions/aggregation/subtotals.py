"""Totals that can leave out hidden rows, errors and other totals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pebbleflow.functions.calling import call, with_errors
from pebbleflow.functions.gathering import compact
from pebbleflow.functions.lifting import merge
from pebbleflow.functions.parameters import Array, Context, Range, Value, Wholes
from pebbleflow.functions.registry import all_functions, function
from pebbleflow.values import ERROR, VALUE, Area, Column, Floats, Grids, Reference
from pebbleflow.values.coerce import first_error

# By function number, from 1.
_OF_REFERENCES = (
    "AVERAGE", "COUNT", "COUNTA", "MAX", "MIN", "PRODUCT", "STDEV.S", "STDEV.P", "SUM", "VAR.S", "VAR.P",
    "MEDIAN", "MODE.SNGL",
)  # fmt: skip
_WITH_K = ("LARGE", "SMALL", "PERCENTILE.INC", "QUARTILE.INC", "PERCENTILE.EXC", "QUARTILE.EXC")
_NAMES = _OF_REFERENCES + _WITH_K
_LAST_SUBTOTAL = 11
_OPTIONS = 8


@function("SUBTOTAL", sees_errors=True)
def subtotal(number: Wholes, first: Range, *others: Range, context: Context) -> Value:
    """A sum, count or other total that skips filtered rows and other subtotals; from 101 up, hidden rows too."""
    return _for_each_code(_subtotal, number, (first, *others), context)


@function("AGGREGATE", sees_errors=True)
def aggregate(number: Wholes, options: Wholes, first: Array, *others: Array, context: Context) -> Value:
    """One of 19 totals and ranks, skipping hidden rows, errors or other subtotals as the options say."""
    known = (number >= 1) & (number <= len(_NAMES)) & (options >= 0) & (options < _OPTIONS)
    return _for_each_code(_aggregate, np.where(known, number * _OPTIONS + options, 0), (first, *others), context)


def _for_each_code(
    total: Callable[[int, Sequence[Area], Context], Value], codes: Floats, areas: Sequence[Area], context: Context
) -> Value:
    # No code above 200 means anything, and this bounds how many distinct ones there are.
    codes = np.clip(np.nan_to_num(codes), 0, 200).astype(np.int64)
    if (codes == codes[0]).all():
        return total(int(codes[0]), areas, context)
    parts = []
    for code in np.unique(codes).tolist():
        lanes = np.flatnonzero(codes == code)
        parts.append((lanes, total(code, [area.at_lanes(lanes) for area in areas], context.at_lanes(lanes))))
    return merge(parts, context)


def _subtotal(code: int, areas: Sequence[Area], context: Context) -> Value:
    hundreds, number = divmod(code, 100)
    references = [area for area in areas if isinstance(area, Reference)]
    if not 1 <= number <= _LAST_SUBTOTAL or len(references) < len(areas):
        return _refused(areas)
    visible = [context.without_subtotals(area, hidden=hundreds > 0, filtered=True, nested=True) for area in references]
    return _total(_NAMES[number - 1], visible, references, context)


def _aggregate(code: int, areas: Sequence[Area], context: Context) -> Value:
    number, options = divmod(code, _OPTIONS)
    if not number:
        return Column.of(VALUE)
    name, hidden, nested = _NAMES[number - 1], bool(options & 1), options < 4
    data, ks = (areas[:1], areas[1:]) if name in _WITH_K else (areas, ())
    references = [area for area in data if isinstance(area, Reference)]
    if len(ks) != 1 if name in _WITH_K else len(references) < len(data):
        return _refused(areas)
    kept = [context.without_subtotals(area, hidden=hidden, filtered=hidden, nested=nested) for area in references]
    kept = kept or [data[0].grids()]
    if options & 2:
        kept = [_without_errors(grids) for grids in kept]
    return _total(name, [*kept, *map(_as_k, ks)], references, context)


def _total(name: str, arguments: Sequence[Value], references: Sequence[Reference], context: Context) -> Value:
    errors = first_error(*(reference.errors for reference in references))
    return with_errors(call(all_functions()[name], arguments, context), errors)


def _refused(areas: Sequence[Area]) -> Column:
    return Column.of(VALUE).with_errors(first_error(*(area.errors for area in areas)))


def _without_errors(grids: Grids) -> Grids:
    if not grids.cells.has(ERROR):
        return grids
    grids = compact(grids)
    cells = Column.where(grids.cells.mask(ERROR), Column.blanks(1), grids.cells)
    return replace(grids, cells=cells, direct=None, memo={})


def _as_k(area: Area) -> Column | Grids:
    return area.at(0, 0) if (np.multiply(*area.shape) == 1).all() else area.grids()
