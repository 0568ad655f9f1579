"""AND, OR and their kin."""

from collections.abc import Callable

import numpy as np

from pebbleflow.functions.parameters import Booleans, Range
from pebbleflow.functions.registry import function
from pebbleflow.values import (
    BLANK,
    BOOLEAN,
    ERROR,
    NUMBER,
    TEXT,
    VALUE,
    Area,
    Column,
    Floats,
    Ints,
    Mask,
    Reference,
    coerce,
    segments,
)


def _count(area: Area) -> tuple[Floats | Mask, Floats | Mask, Ints | None]:
    """Per lane: how many values are true, how many are true or false, and the first error."""
    heights, widths = area.shape
    if (heights == 1).all() and (widths == 1).all():
        cells = area.at(0, 0)
        if cells.only(BOOLEAN) or cells.only(NUMBER):
            return cells.data != 0, np.ones(1), None
    grids = area.grids()
    cells, owner = grids.packed, grids.owners
    counted = cells.mask(NUMBER) | cells.mask(BOOLEAN)
    truth = counted & (cells.data != 0)
    if not isinstance(area, Reference) and grids.direct is not None:
        # Typed in place, "true" counts, other text does not, and an empty argument is FALSE.
        spelled, unread = coerce.to_booleans(cells)
        words = cells.mask(TEXT) & grids.direct[owner] & (True if unread is None else unread == 0)
        counted, truth = counted | words | (cells.mask(BLANK) & grids.direct[owner]), truth | (words & spelled)
    errors = None
    if cells.has(ERROR):
        first = segments.first_true(cells.mask(ERROR), grids.offsets)
        errors = grids.per_lane(np.where(first >= 0, cells.data[first], 0).astype(np.uint8))
    true, total = (grids.per_lane(segments.sums(mask, owner, grids.count)) for mask in (truth, counted))
    return true, total, errors


@function("AND", summary="Whether all values are true.", sees_errors=True, decide=np.equal)
@function("OR", summary="Whether any value is true.", sees_errors=True, decide=lambda true, _: true > 0)
@function(
    "XOR", summary="Whether an odd number of values are true.", sees_errors=True, decide=lambda true, _: true % 2 == 1
)
def _combine(first: Range, *others: Range, decide: Callable[[Floats, Floats], Mask]) -> Column:
    """`decide` gets how many values are true, and how many there are."""
    true, total, errors = np.zeros(1), np.zeros(1), None
    for area in (first, *others):
        more_true, more, failed = _count(area)
        true, total, errors = true + more_true, total + more, coerce.first_error(errors, failed)
    return Column.from_booleans(decide(true, total)).with_error(VALUE, total == 0).with_errors(errors)


@function("NOT")
def not_(value: Booleans) -> Mask:
    """The opposite of a truth value."""
    return ~value


@function("TRUE", summary="The value TRUE.", value=True)
@function("FALSE", summary="The value FALSE.", value=False)
def _constant(*, value: bool) -> Column:
    return Column.of(value)
