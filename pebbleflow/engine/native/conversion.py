"""Values to and from the doubles that native code works on."""

from math import nan

import numpy as np
import pyarrow.compute as pc

from pebbleflow.engine.native.expressions import EMPTY_BITS, NO_NUMBER, Want
from pebbleflow.engine.storage.store import Store
from pebbleflow.values import BLANK, BOOLEAN, NUMBER, TEXT, Column, Floats, Mask, arrow, coerce

_EMPTY = np.array([EMPTY_BITS]).view(np.float64)
# The kinds of value that are taken as they are, and what stands for the others.
_TAKEN: dict[Want, tuple[tuple[int, ...], Floats | float]] = {
    Want.VALUE: ((NUMBER, BLANK), NO_NUMBER),
    Want.VALUE_OR_EMPTY: ((NUMBER, BLANK), NO_NUMBER),
    Want.ONLY_NUMBER: ((NUMBER,), NO_NUMBER),
    Want.FLAG: ((BOOLEAN,), NO_NUMBER),
    Want.LOGICAL: ((NUMBER, BOOLEAN), NO_NUMBER),
    Want.COUNTED: ((NUMBER,), _EMPTY),
    Want.NUMBER_OR_ZERO: ((NUMBER, BOOLEAN), 0.0),
    Want.FACTOR: ((NUMBER,), 0.0),
}


def as_numbers(values: Column, want: Want, store: Store) -> Floats:
    """NaN for an error."""
    if values.only(NUMBER) and want is not Want.FLAG:
        return values.data
    errors = values.errors()
    if want is Want.NUMBER:
        numbers, errors = coerce.to_numbers(values, store.program.date1904, store.settings.year)
    elif want is Want.TRUTH:
        truths, errors = coerce.to_booleans(values)
        numbers = truths.astype(np.float64)
    elif want is Want.EMPTINESS:
        numbers = np.where(values.mask(BLANK) | _is_empty_text(values), _EMPTY, 0.0)
    else:
        kinds, other = _TAKEN[want]
        numbers = np.where(np.isin(values.kind_array(), kinds), values.data, other)
        if want is Want.VALUE_OR_EMPTY:
            numbers = np.where(_is_empty_text(values), _EMPTY, numbers)
    return numbers if errors is None else np.where(errors, nan, numbers)


def _is_empty_text(values: Column) -> Mask:
    if not values.has(TEXT):
        return np.zeros(len(values), np.bool_)
    return values.mask(TEXT) & (arrow.to_numpy(pc.binary_length(values.texts)) == 0)[values.text_codes()]


def as_column(numbers: Floats, is_logical: bool, may_be_empty: bool) -> Column:
    """They must hold no error."""
    if may_be_empty and (empty := np.isnan(numbers)).any():
        return Column.where(empty, Column.of(""), Column(np.where(empty, 0.0, numbers)))
    return Column(numbers, BOOLEAN if is_logical else NUMBER)
