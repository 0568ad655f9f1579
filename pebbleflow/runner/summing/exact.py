"""Sums of doubles with no rounding until the end, so that neither order nor batching can change a bit of them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pebbleflow.runner.summing.bins import BinnedValues, Bins
from pebbleflow.values import Floats, Ints

_BITS = 32
_MASK, _HALF = (1 << _BITS) - 1, 1 << (_BITS - 1)
# Every double is a whole multiple of 2 to this power.
_LEAST_POWER = -1074
# Numbers from 2 to this power on are scaled down first, since rounding them by addition would overflow.
_HUGE_POWER = 900


@dataclass(frozen=True, eq=False)
class ExactSums:
    """So many fixed-point numbers. Each is the sum over `limbs` of its digit times 2 ** (32 * place).

    Digits have signs, and a place where all are 0 is left out, so ordinary amounts take three or four limbs.
    """

    length: int
    limbs: Mapping[int, NDArray[np.int32]]

    @staticmethod
    def of(values: Floats, bins: Bins) -> ExactSums:
        """The sum in each bin. The values must be finite."""
        limbs = _no_limbs(len(bins))
        _add_values(limbs, values, bins)
        return _carried(len(bins), limbs)

    @staticmethod
    def gathered(parts: Sequence[ExactSums], codes: Sequence[Ints], length: int) -> ExactSums:
        """Each number of each part, added to the sum that its code names."""
        limbs = _no_limbs(length)
        for part, these in zip(parts, codes, strict=True):
            for place, digits in part.limbs.items():
                np.add.at(limbs[place], these, digits.astype(np.int64))
        return _carried(length, limbs)

    def rounded(self) -> Floats:
        """The nearest doubles, as `math.fsum` gives them. Past the largest, they are infinite."""
        signs = np.zeros(self.length, np.int64)
        for place in sorted(self.limbs):
            np.copyto(signs, np.sign(self.limbs[place]), where=self.limbs[place] != 0)
        # The three highest digits of each magnitude, the last made odd if anything follows it, and their place.
        leading, places = np.zeros((3, self.length), np.int64), np.zeros(self.length, np.int64)
        carry = middle = low = rest = np.zeros(self.length, np.int64)
        for place in range(min(self.limbs, default=0), max(self.limbs, default=0) + 1):
            carry = carry + signs * self.limbs.get(place, 0)
            high, carry = carry & _MASK, carry >> _BITS
            np.copyto(leading, [high, middle, low | (rest != 0)], where=high != 0)
            places[high != 0] = place - 2
            middle, low, rest = high, middle, rest | low
        first, second, third = leading[0] * 2.0 ** (2 * _BITS), leading[1] * 2.0**_BITS, leading[2]
        rough = first + second
        # What `rough` lost is exact, also with the third digit, so only the last addition rounds.
        with np.errstate(over="ignore"):
            return signs * np.ldexp(rough + (second - (rough - first) + third), (places * _BITS).astype(np.int32))


def _no_limbs(length: int) -> defaultdict[int, Ints]:
    return defaultdict(lambda: np.zeros(length, np.int64))


def _add_values(limbs: defaultdict[int, Ints], values: Floats, bins: Bins, scale: int = 0) -> None:
    """Cuts the values, times 2 ** `scale`, into slices of bits that add up as integers. Two slices mostly do."""
    largest = max(values.max(), -values.min())
    if not math.isfinite(largest):
        raise OverflowError
    if (top := math.frexp(largest)[1]) > _HUGE_POWER:
        is_huge = np.abs(values) >= 2.0**_HUGE_POWER
        _add_values(limbs, np.where(is_huge, values, 0) * 2.0**-_HUGE_POWER, bins, _HUGE_POWER)
        _add_values(limbs, np.where(is_huge, 0, values), bins)
        return
    # No bin's total may overflow.
    width = min(50, 62 - int(bins.sizes.max()).bit_length())
    totals = _no_limbs(len(bins))
    for rest, where in bins.blocks(values):
        power = top
        while (rest != 0).any():
            power = max(power - width, _LEAST_POWER)
            # Adding this rounds to a multiple of 2 ** power, and leaves that multiple in the double's low bits.
            shifter = np.float64(math.ldexp(1.5, power + 52))
            shifted = rest + shifter
            BinnedValues(shifted.view(np.int64) - shifter.view(np.int64), where).fold(np.add, totals[power])
            shifted -= shifter
            rest = np.subtract(rest, shifted, out=shifted)
    for power, total in totals.items():
        place, shift = divmod(power + scale, _BITS)
        limbs[place] += (total & (_MASK >> shift)) << shift
        limbs[place + 1] += total >> (_BITS - shift)


def _carried(length: int, limbs: defaultdict[int, Ints]) -> ExactSums:
    """With what does not fit a digit carried to the next place."""
    digits = {}
    while limbs:
        place = min(limbs)
        limb = limbs.pop(place)
        if (carry := (limb + _HALF) >> _BITS).any():
            limbs[place + 1] += carry
        if (digit := limb.astype(np.int32)).any():
            digits[place] = digit
    return ExactSums(length, digits)
