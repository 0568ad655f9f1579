"""XLOOKUP and XMATCH."""

from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.lookup.halving import find_sorted
from pebbleflow.functions.lookup.lanes import either, integers, part_of, search_by_mode, through_tails
from pebbleflow.functions.lookup.scanning import find_equal, find_meeting, find_nearest
from pebbleflow.functions.matching.criteria import Criteria, Test, collapsed
from pebbleflow.functions.parameters import Anything, Array, Context, Value, Values, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, NA, VALUE, Area, Column, Floats, Grids, Ints, Mask, arrow
from pebbleflow.values.coerce import error_where, first_error, to_text_column

_SMALLER, _EXACT, _LARGER, _WILDCARDS, _REGEX = -1, 0, 1, 2, 3
_FORWARD, _BACKWARD, _RISING, _FALLING = 1, -1, 2, -2
# Each match mode, with the search modes that it allows.
_MODES = [
    *product((_EXACT, _SMALLER, _LARGER), (_FORWARD, _BACKWARD, _RISING, _FALLING)),
    *product((_WILDCARDS, _REGEX), (_FORWARD, _BACKWARD)),
]
# In place of a position.
_NOT_FOUND, _INVALID = -1, -2


@function("XMATCH")
def xmatch(
    value: Values, cells: Array, match_mode: Wholes = default(0.0), search_mode: Wholes = default(1.0)
) -> Column:
    """The position of a value in a row or column, by an exact, nearest, wildcard or regular-expression match."""
    found = _find(value, cells, match_mode, search_mode)
    return Column(found + 1).with_error(NA, found == _NOT_FOUND).with_error(VALUE, found == _INVALID)


@function("XLOOKUP")
def xlookup(
    value: Values,
    cells: Array,
    results: Array,
    if_not_found: Anything | None = None,
    match_mode: Wholes = default(0.0),
    search_mode: Wholes = default(1.0),
    *,
    context: Context,
) -> Value:
    """Finds a value in a row or column, and gives what is at that position of another range."""
    found = _find(value, cells, match_mode, search_mode)
    (height, width), (result_height, result_width) = cells.shape, results.shape
    down = (width == 1) & (height == result_height)
    across = ~down & (height == 1) & (width == result_width)
    invalid = (found == _INVALID) | ~(down | across)
    missing = (found == _NOT_FOUND) & ~invalid
    errors = first_error(error_where(invalid), error_where(missing, NA.value))
    part = part_of(results, np.where(down, found + 1, 0), np.where(across, found + 1, 0), errors)
    return part if if_not_found is None else either(missing, if_not_found, part, context)


def _find(values: Column, cells: Area, match_mode: Floats, search_mode: Floats) -> Ints:
    height, width = cells.shape
    is_table = (height > 1) & (width > 1)
    if is_table.any():
        cells = cells.window(0, 0, np.where(is_table, 1, height), np.where(is_table, 1, width))
    matching, searching = integers(match_mode), integers(search_mode)
    modes = np.select([(matching == m) & (searching == s) for m, s in _MODES], range(len(_MODES)), _INVALID)
    return np.where(is_table, _INVALID, search_by_mode(_search, modes, values, cells.grids()))


def _search(mode: int, values: Column, vectors: Grids) -> Ints:
    if mode == _INVALID:
        return np.array([_INVALID])
    matching, searching = _MODES[mode]
    last = searching == _BACKWARD
    if searching in (_RISING, _FALLING):
        found = find_sorted(values, vectors, nearest=matching, descending=searching == _FALLING)
    elif matching in (_SMALLER, _LARGER):
        found = find_nearest(values, vectors, larger=matching == _LARGER, last=last)
        if values.has(BLANK):
            found = np.where(values.mask(BLANK), find_equal(values, vectors, last=last), found)
    elif matching == _REGEX:
        return _find_regex(values, vectors, last)
    else:
        found = find_equal(values, vectors, last=last, wildcards=matching == _WILDCARDS)
    return _with_unused_rows(through_tails(found, vectors) if last else found, values, vectors, last)


def _with_unused_rows(found: Ints, values: Column, vectors: Grids, last: bool) -> Ints:
    """A blank finds the rows that were left off a whole column."""
    if vectors.tails is None or vectors.tails_repeat or not values.has(BLANK):
        return found
    sizes, tails = vectors.per_lane(vectors.sizes), vectors.per_lane(vectors.tails)
    in_tail = values.mask(BLANK) & (tails > 0) & ((found < 0) | last)
    return np.where(in_tail, sizes + tails - 1 if last else sizes, found)


def _find_regex(values: Column, vectors: Grids, last: bool) -> Ints:
    expressions = to_text_column(collapsed(values))[0].trimmed()
    valid: Mask = np.array([_is_regex(text) for text in expressions.texts.to_pylist()])[expressions.text_codes()]
    found = find_meeting(Criteria.of(Test.LIKE, Column.where(valid, expressions, Column.of(""))), vectors, last=last)
    return np.where(valid, found, _INVALID)


def _is_regex(text: str) -> bool:
    try:
        pc.match_substring_regex(arrow.strings([""]), text)
    except pa.ArrowInvalid:
        return False
    return True
