"""Bitwise operations on whole numbers of up to 48 bits."""

import numpy as np

from pebbleflow.functions.parameters import Numbers, Wholes
from pebbleflow.functions.registry import function
from pebbleflow.values import Floats, Mask

_LONGEST_SHIFT = 53


def _fits(number: Floats) -> Mask:
    return (number >= 0) & (number < 2**48) & (number == np.trunc(number))


@function("BITAND", summary="The bits that are set in both numbers.", operation=np.bitwise_and)
@function("BITOR", summary="The bits that are set in either number.", operation=np.bitwise_or)
@function("BITXOR", summary="The bits that are set in just one of two numbers.", operation=np.bitwise_xor)
def _combined(first: Numbers, second: Numbers, *, operation: np.ufunc) -> Floats:
    return np.where(_fits(first) & _fits(second), operation(first.astype(np.int64), second.astype(np.int64)), np.nan)


@function("BITLSHIFT")
def bitlshift(number: Numbers, places: Wholes) -> Floats:
    """A number with its bits moved left."""
    shifted = np.floor(np.ldexp(number, places.astype(np.int32)))
    return np.where(_fits(number) & _fits(shifted) & (np.abs(places) <= _LONGEST_SHIFT), shifted, np.nan)


@function("BITRSHIFT")
def bitrshift(number: Numbers, places: Wholes) -> Floats:
    """A number with its bits moved right."""
    return bitlshift(number, -places)
