"""Functions that tell what a value or a reference is."""

from dataclasses import replace

import numpy as np

from pebbleflow.functions.lifting import corner
from pebbleflow.functions.parameters import Anything, Lambda, Range, StrictWholes, Union, Values
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, BOOLEAN, ERROR, NA, NUMBER, TEXT, Column, Floats, Grids, Mask, Reference


@function("ISBLANK", summary="Whether a cell is empty.", sees_errors=True, kind=BLANK)
@function("ISNUMBER", summary="Whether a value is a number.", sees_errors=True, kind=NUMBER)
@function("ISTEXT", summary="Whether a value is text.", sees_errors=True, kind=TEXT)
@function("ISLOGICAL", summary="Whether a value is TRUE or FALSE.", sees_errors=True, kind=BOOLEAN)
@function("ISERROR", summary="Whether a value is an error.", sees_errors=True, kind=ERROR)
def _is_of_kind(value: Values, *, kind: int) -> Mask:
    return value.mask(kind)


@function("ISNONTEXT", sees_errors=True)
def isnontext(value: Values) -> Mask:
    """Whether a value is anything but text."""
    return ~value.mask(TEXT)


@function("ISERR", sees_errors=True)
def iserr(value: Values) -> Mask:
    """Whether a value is an error other than #N/A."""
    return value.mask(ERROR) & (value.data != NA.value)


@function("ISNA", sees_errors=True)
def isna(value: Values) -> Mask:
    """Whether a value is #N/A."""
    return value.mask(ERROR) & (value.data == NA.value)


@function("ISEVEN")
def iseven(number: StrictWholes) -> Mask:
    """Whether a number, without its fraction, is even."""
    return number % 2 == 0


@function("ISODD")
def isodd(number: StrictWholes) -> Mask:
    """Whether a number, without its fraction, is odd."""
    return number % 2 == 1


@function("ISREF")
def isref(value: Anything) -> Mask:
    """Whether a value is a reference."""
    if isinstance(value, Reference) and value.errors is not None:
        return value.errors == 0
    return np.array([isinstance(value, Reference | Union)])


@function("NA")
def na() -> Column:
    """The error #N/A."""
    return Column.of(NA)


@function("ERROR.TYPE", sees_errors=True)
def error_type(value: Values) -> Column:
    """The number of an error."""
    return Column(value.data).with_error(NA, ~value.mask(ERROR))


@function("N")
def n(value: Range) -> Column | Grids:
    """A number as it is, TRUE as 1, and anything else as 0."""
    is_array = isinstance(value, Grids) and (value.direct is None or not value.direct.all())
    cells = value.cells if is_array else value.at(0, 0)  # type: ignore[union-attr]
    numbers = cells if cells.only(NUMBER) else Column(cells.data * ~cells.mask(TEXT)).with_errors(cells.errors())
    if isinstance(value, Grids) and is_array:
        return replace(value, cells=numbers, memo={})
    return numbers


@function("TYPE")
def type_(value: Anything) -> Floats:
    """1 for a number, 2 for text, 4 for a boolean, 16 for an error and 64 for an array."""
    if isinstance(value, Lambda):
        return np.array([128.0])
    codes = np.array([1.0, 2, 4, 16, 1])[corner(value).kind_array()]
    if isinstance(value, Reference):
        heights, widths = value.shape
        return np.where((heights * widths > 1) & (True if value.errors is None else value.errors == 0), 64, codes)
    if isinstance(value, Grids):
        return np.where(False if value.direct is None else value.per_lane(value.direct), codes, 64)
    return codes
