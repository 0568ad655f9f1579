"""Rounding to digits and to multiples.

Excel rounds the 15 digits that it shows, so 565.8064999999999 rounds as 565.8065 does. That can only matter
next to a step of the rounding, and only values there are looked at more closely.
"""

from __future__ import annotations

import numpy as np

from pebbleflow.functions.parameters import Numbers, StrictNumbers, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, NUM, Column, Floats, Mask
from pebbleflow.values.grids import at_lanes

_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(309)])
# Rounding to 15 digits moves a number by less than this share of it.
_UNSHOWN = 6e-15
_PAST_FIFTEEN_DIGITS = 1e15
_MOST_DIGITS = 290
LARGEST_MOD_QUOTIENT = 1_125_900_000_000
MROUND_HALF = 0.499999999999995
_NO_DIGITS = np.zeros(1)


def _power_of_ten(exponents: Floats) -> Floats:
    return _POWERS_OF_TEN.take(np.abs(exponents).astype(np.int64), mode="clip")


def _shifted(numbers: Floats, digits: Floats) -> Floats:
    """With the point moved right. Only whole powers of ten are exact, so moving it left divides."""
    if len(digits) == 1:
        places = int(digits[0])
        power = _POWERS_OF_TEN[min(abs(places), 308)]
        return numbers * power if places >= 0 else numbers / power
    power = _power_of_ten(digits)
    if digits.min(initial=0) == 0:
        return numbers * power
    if digits.max() <= 0:
        return numbers / power
    return np.where(digits >= 0, numbers * power, numbers / power)


def _halves(numbers: Floats) -> tuple[Floats, Floats]:
    """Each number as a sum of two short ones, whose products are exact (Dekker's split)."""
    spread = numbers * (2.0**27 + 1)
    high = spread - (spread - numbers)
    return high, numbers - high


def _shifted_as_shown(numbers: Floats, digits: Floats) -> Floats:
    """`_shifted`, of the numbers rounded to 15 digits."""
    sizes = np.abs(numbers)
    places = 14 - (np.searchsorted(_POWERS_OF_TEN, _shifted(sizes, digits + 1), "right") - 2 - digits)
    scaled = _shifted(sizes, places)
    shown = np.floor(scaled + 0.5)
    if (halfway := np.flatnonzero((shown - scaled == 0.5) & (places > 0))).size:
        # The product may have been rounded up to the half.
        (a, b), (c, d) = _halves(sizes[halfway]), _halves(_power_of_ten(places[halfway]))
        shown[halfway] -= a * c - scaled[halfway] + a * d + b * c + b * d < 0
    return np.copysign(_shifted(shown, digits - places), numbers)


def _settle(scaled: Floats, gaps: Floats, numbers: Floats, digits: Floats) -> None:
    """Put the 15-digit value into `scaled` wherever its gap to a step is too small to show."""
    sizes = np.abs(scaled)
    near = np.flatnonzero(np.abs(gaps) < sizes * _UNSHOWN)
    if near.size:
        sizes = sizes[near]
        near = near[((gaps[near] != 0) | (sizes >= _PAST_FIFTEEN_DIGITS / 10)) & (sizes < _PAST_FIFTEEN_DIGITS)]
        if near.size:
            scaled[near] = _shifted_as_shown(np.broadcast_to(numbers, len(scaled))[near], at_lanes(digits, near))


def _shifted_back(wholes: Floats, numbers: Floats, digits: Floats) -> Floats:
    """The rounded result, from its size as a whole number. Rounding past the 15th digit changes nothing."""
    result = np.copysign(_shifted(wholes, -digits), numbers)
    result += 0.0  # No -0.
    if not wholes.max(initial=0) <= _PAST_FIFTEEN_DIGITS or digits.max(initial=0) > _MOST_DIGITS:
        return np.where((wholes > _PAST_FIFTEEN_DIGITS) | (digits > _MOST_DIGITS), numbers, result)
    return result


def _one_if_same(digits: Floats) -> Floats:
    return digits[:1] if len(digits) > 1 and (digits.strides == (0,) or (digits == digits[0]).all()) else digits


def _round_closely(numbers: Floats, digits: Floats) -> Floats:
    sizes = np.abs(numbers)
    scaled = _shifted(sizes, digits)
    _settle(scaled, scaled - np.floor(scaled) - 0.5, sizes, digits)
    scaled += 0.5
    return _shifted_back(np.floor(scaled, out=scaled), numbers, digits)


@np.errstate(over="ignore", invalid="ignore")
def round_half_away(numbers: Floats, digits: Floats | int) -> Floats:
    """Excel's ROUND. `digits` are whole: one for each number, or one for all."""
    digits = _one_if_same(np.atleast_1d(digits))
    if len(digits) != 1 or not 0 <= digits[0] <= _MOST_DIGITS:
        return _round_closely(numbers, digits)
    power = _POWERS_OF_TEN[int(digits[0])]
    gaps = numbers * power
    largest = max(gaps.max(initial=0), -gaps.min(initial=0))
    if not largest < _PAST_FIFTEEN_DIGITS:
        return _round_closely(numbers, digits)
    result = np.rint(gaps)
    gaps -= result
    result /= power
    result += 0.0
    near_ties = np.flatnonzero(np.abs(gaps, out=gaps) >= 0.5 - largest * _UNSHOWN)
    if near_ties.size:
        result[near_ties] = _round_closely(numbers[near_ties], digits)
    return result


def _to_whole(direction: np.ufunc, numbers: Floats, digits: Floats = _NO_DIGITS) -> Floats:
    """The floor or ceiling of the shifted numbers, as their 15 digits have it."""
    scaled = _shifted(numbers, digits)
    _settle(scaled, scaled - np.rint(scaled), numbers, digits)
    return direction(scaled, out=scaled)


def _round_toward(direction: np.ufunc, numbers: Floats, digits: Floats) -> Floats:
    digits = _one_if_same(digits)
    return _shifted_back(_to_whole(direction, np.abs(numbers), digits), numbers, digits)


@function("ROUND")
def round_(number: Numbers, digits: Wholes) -> Floats:
    """Rounds to a number of digits, halves away from zero."""
    return round_half_away(number, digits)


@function("ROUNDUP")
def roundup(number: Numbers, digits: Wholes) -> Floats:
    """Rounds away from zero, to a number of digits."""
    return _round_toward(np.ceil, number, digits)


@function("ROUNDDOWN")
def rounddown(number: Numbers, digits: Wholes) -> Floats:
    """Rounds toward zero, to a number of digits."""
    return _round_toward(np.floor, number, digits)


@function("TRUNC")
def trunc(number: Numbers, digits: Wholes = default(0.0)) -> Floats:
    """Cuts off the fraction, or all past a number of digits."""
    return rounddown(number, digits)


@function("INT")
def int_(number: Numbers) -> Floats:
    """Rounds down to a whole number."""
    return _to_whole(np.floor, number)


def _multiple(direction: np.ufunc, number: Floats, step: Floats) -> Floats:
    return np.where(step == 0, 0, _to_whole(direction, number / step) * step) + 0.0


def _negative_step(number: Floats, significance: Floats) -> Mask:
    return (number > 0) & (significance < 0)


@function("MROUND")
def mround(number: StrictNumbers, multiple: StrictNumbers) -> Column:
    """Rounds to the nearest multiple."""
    # Unlike ROUND, it goes by the binary quotient: Microsoft documents MROUND(6.05,0.1) as 6.
    fraction, whole = np.modf(number / multiple)
    nearest = np.where(multiple == 0, 0, (whole + (fraction >= MROUND_HALF)) * multiple) + 0.0
    return Column(nearest).with_error(NUM, where=np.sign(number) * np.sign(multiple) < 0)


@function("CEILING")
def ceiling(number: Numbers, significance: Numbers) -> Column:
    """Rounds up to a multiple; away from zero if both are negative."""
    return Column(_multiple(np.ceil, number, significance)).with_error(NUM, _negative_step(number, significance))


@function("FLOOR")
def floor(number: Numbers, significance: Numbers) -> Column:
    """Rounds down to a multiple; toward zero if both are negative."""
    result = Column(_multiple(np.floor, number, significance)).with_error(NUM, _negative_step(number, significance))
    return result.with_error(DIV0, where=(significance == 0) & (number != 0))


@function("CEILING.MATH", summary="Rounds up to a multiple; with a mode, away from zero.", direction=np.ceil)
@function("FLOOR.MATH", summary="Rounds down to a multiple; with a mode, toward zero.", direction=np.floor)
def _by_mode(
    number: Numbers, significance: Numbers = default(1.0), mode: Numbers = default(0.0), *, direction: np.ufunc
) -> Floats:
    # A negative step turns the direction round, which a mode asks for below zero.
    return _multiple(direction, number, np.where((number < 0) & (mode != 0), -1, 1) * np.abs(significance))


@function("CEILING.PRECISE", "ISO.CEILING", summary="Rounds up to a multiple, whatever the signs.", direction=np.ceil)
@function("FLOOR.PRECISE", summary="Rounds down to a multiple, whatever the signs.", direction=np.floor)
def _precise(number: Numbers, significance: Numbers = default(1.0), *, direction: np.ufunc) -> Floats:
    return _multiple(direction, number, np.abs(significance))


@function("EVEN")
def even(number: Numbers) -> Floats:
    """Rounds away from zero to an even number."""
    return np.copysign(2 * np.ceil(_to_whole(np.ceil, np.abs(number)) / 2), number) + 0.0


@function("ODD")
def odd(number: Numbers) -> Floats:
    """Rounds away from zero to an odd number."""
    size = 2 * np.floor(_to_whole(np.ceil, np.abs(number)) / 2) + 1
    return np.where(number < 0, -size, size)


@function("MOD")
def mod(number: Numbers, divisor: Numbers) -> Column:
    """Remainder, with the sign of the divisor."""
    too_large = np.abs(number / divisor) >= LARGEST_MOD_QUOTIENT
    return Column(np.mod(number, divisor) + 0.0).with_error(NUM, too_large).with_error(DIV0, where=divisor == 0)


@function("QUOTIENT")
def quotient(numerator: StrictNumbers, denominator: StrictNumbers) -> Column:
    """The whole part of a division."""
    return Column(np.trunc(numerator / denominator) + 0.0).with_error(DIV0, where=denominator == 0)
