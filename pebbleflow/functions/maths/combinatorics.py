"""Factorials, counts of arrangements, and common divisors and multiples."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pebbleflow.functions.folding import fold_packed
from pebbleflow.functions.gathering import numbers_in, strictly_numeric
from pebbleflow.functions.operators import raised
from pebbleflow.functions.parameters import Array, Numbers, StrictNumbers
from pebbleflow.functions.registry import function
from pebbleflow.values import NUM, Area, Column, Floats, Grids, Ints, segments
from pebbleflow.values.coerce import error_where, first_error

# Each ends with the first that is too large for a float.
_FACTORIALS = np.array([*(float(math.factorial(n)) for n in range(171)), np.inf])
_DOUBLE_FACTORIALS = np.array([*(float(math.prod(range(n, 0, -2))) for n in range(301)), np.inf])
# Choosing more than this many, from at least twice as many, overflows.
_MOST_CHOSEN = 515
_LARGEST_EXACT = 2**53


def _look_up(table: Floats, number: Floats) -> Floats:
    return table[np.clip(number, 0, len(table) - 1).astype(np.int64)]


@function("FACT")
def fact(number: Numbers) -> Column:
    """The factorial."""
    return Column(_look_up(_FACTORIALS, number)).with_error(NUM, where=number < 0)


@function("FACTDOUBLE")
def factdouble(number: StrictNumbers) -> Column:
    """The product of every second number, from this one down."""
    return Column(_look_up(_DOUBLE_FACTORIALS, number)).with_error(NUM, where=number < -1)


def _combinations(items: Floats, chosen: Floats) -> Floats:
    fewer = np.minimum(chosen, items - chosen)
    ways = np.where((fewer < 0) | (fewer > _MOST_CHOSEN), np.nan, 1)
    for step in range(1, int(fewer[ways == 1].max(initial=0)) + 1):
        factor = items - fewer + step
        # Multiplying first is exact while the numbers are small; dividing first keeps large ones from overflowing.
        grown = np.where(ways < _LARGEST_EXACT, np.rint(ways * factor / step), ways / step * factor)
        ways = np.where(step <= fewer, grown, ways)
    return ways


@function("COMBIN")
def combin(items: Numbers, chosen: Numbers) -> Column:
    """The number of ways to choose some items, in no order."""
    return Column(_combinations(np.trunc(items), np.trunc(chosen))).with_error(NUM, where=(items < 0) | (chosen < 0))


@function("COMBINA")
def combina(items: Numbers, chosen: Numbers) -> Column:
    """The number of ways to choose some items, in no order, with repeats."""
    ways = _combinations(np.maximum(np.trunc(items) + np.trunc(chosen) - 1, 0), np.trunc(chosen))
    return Column(ways).with_error(NUM, where=(items < 0) | (chosen < 0))


@function("PERMUT")
def permut(items: Numbers, chosen: Numbers) -> Column:
    """The number of ways to choose some items, in order."""
    ways = _combinations(np.trunc(items), np.trunc(chosen)) * _look_up(_FACTORIALS, chosen)
    return Column(ways).with_error(NUM, where=(items < 0) | (chosen < 0))


@function("PERMUTATIONA")
def permutationa(items: Numbers, chosen: Numbers) -> Column:
    """The number of ways to choose some items, in order, with repeats."""
    return Column(raised(np.trunc(items), np.trunc(chosen))).with_error(NUM, where=(items < 0) | (chosen < 0))


def _whole_numbers(areas: Sequence[Area]) -> tuple[Grids, Ints, Ints | None]:
    """The arguments' grids, their packed numbers cut to whole ones, and each lane's error."""
    grids, errors = numbers_in([strictly_numeric(area.grids()) for area in areas])
    numbers = grids.packed.data
    invalid = (numbers < 0) | (numbers > _LARGEST_EXACT)
    any_invalid = grids.per_lane(segments.reduce(np.logical_or, invalid, grids.offsets, False))
    return (
        grids,
        np.where(invalid, 0, numbers).astype(np.int64),
        first_error(errors, error_where(any_invalid, NUM.value)),
    )


@function("GCD")
def gcd(first: Array, *more: Array) -> Column:
    """The greatest common divisor."""
    grids, numbers, errors = _whole_numbers((first, *more))
    return Column(grids.per_lane(segments.reduce(np.gcd, numbers, grids.offsets, 0))).with_errors(errors)


@function("LCM")
def lcm(first: Array, *more: Array) -> Column:
    """The least common multiple."""
    grids, numbers, errors = _whole_numbers((first, *more))
    multiples = segments.reduce(np.lcm, numbers, grids.offsets, 0)
    # After an overflow, the result is no multiple of them all, or is past the limit.
    divides = multiples[grids.owners] % np.maximum(numbers, 1) == 0
    exact = segments.reduce(np.logical_and, divides, grids.offsets, True) & (np.abs(multiples) < _LARGEST_EXACT)
    return Column(grids.per_lane(np.where(exact, multiples, np.nan))).with_errors(errors)


@function("MULTINOMIAL")
def multinomial(first: Array, *more: Array) -> Column:
    """The factorial of a sum, divided by the factorials of its terms."""
    grids, numbers, errors = _whole_numbers((first, *more))
    sizes = numbers.astype(np.float64)
    ways = _combinations(segments.running(np.add, sizes, grids.offsets), sizes)
    return Column(grids.per_lane(fold_packed(np.multiply, ways, grids.offsets, 1.0))).with_errors(errors)
