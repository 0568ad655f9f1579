"""Functions of numbers. A kernel gives None, or fails, for what it leaves to the array version.

Powers and logarithms are numpy's, because `math` differs from it in the last bit.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pebbleflow.engine.scalar.operands import LARGEST, Kernel, Runner, Site
from pebbleflow.formula.tree import Op
from pebbleflow.functions.maths.rounding import LARGEST_MOD_QUOTIENT, MROUND_HALF
from pebbleflow.functions.operators import raised
from pebbleflow.values import CellError, Scalar

# Wider than the distance from a step of the rounding at which the 15 digits shown can matter.
_NEAR = 2e-14
_MOST_ROUNDED = 1e13
_POWERS = {float(digits): 10.0**digits for digits in range(11)}

Direction = Callable[[float], int]


def _numeric(operation: Callable[..., Any]) -> Kernel:
    def kernel(site: Site) -> Runner:
        runners = site.runners
        if not all(operand.is_single for operand in site.operands):
            return site.without_kernel()

        def run(row: int) -> Scalar:
            values: list[float] = []
            for runner in runners:
                if type(value := runner(row)) is not float:
                    if type(value) is CellError and not site.function.rest:
                        return value
                    return site.by_arrays(*values, value, *[later(row) for later in runners[len(values) + 1 :]])
                values.append(value)
            try:
                if (result := operation(*values)) is not None and -LARGEST < (result := float(result)) < LARGEST:
                    return result
            except (ArithmeticError, LookupError, ValueError):
                pass
            return site.by_arrays(*values)

        return run

    return kernel


def _whole(direction: Direction, number: float) -> int:
    nearest = round(number)
    gap = abs(number - nearest)
    # Within a few bits of a step, a number shows as that step. A little further off, it takes a closer look.
    if abs(number) < _MOST_ROUNDED and gap <= abs(number) * 3e-16:
        return nearest
    if gap <= abs(number) * _NEAR or abs(number) >= _MOST_ROUNDED:
        raise ValueError
    return direction(number)


def _half_away(size: float) -> int:
    whole = math.floor(size)
    gap = abs(past_half := size - whole - 0.5)
    if size < _MOST_ROUNDED and gap <= size * 3e-16:
        return whole + 1
    if gap <= size * _NEAR or size >= _MOST_ROUNDED:
        raise ValueError
    return whole + (past_half > 0)


def _to_digits(direction: Direction, number: float, digits: float = 0.0) -> float:
    if digits < 0:
        return math.copysign(direction(abs(number) / _POWERS[-digits]) * _POWERS[-digits], number) + 0.0
    return math.copysign(direction(abs(number) * _POWERS[digits]) / _POWERS[digits], number) + 0.0


def _round(site: Site) -> Runner:
    general, number = _numeric(partial(_to_digits, _half_away))(site), site.runners[0]
    if (digits := site.operands[1].number) is None or (power := _POWERS.get(digits)) is None:
        return general

    def run(row: int) -> Scalar:
        if type(a := number(row)) is float and (size := abs(a) * power) < _MOST_ROUNDED:
            whole, fraction = divmod(size, 1.0)
            if (gap := abs(fraction - 0.5)) > size * _NEAR or gap <= size * 3e-16:
                return math.copysign(whole + (fraction > 0.5 or gap <= size * 3e-16), a) / power + 0.0
        return site.by_arrays(a, digits)

    return run


def _to_multiple(direction: Direction, number: float, step: float = 1.0, mode: float = 0.0) -> float | None:
    return _whole(direction, number / step) * step + 0.0 if step > 0 and not mode else None


def _mround(number: float, multiple: float) -> float | None:
    fraction, whole = math.modf(number / multiple)
    is_plain = number == 0 or (number > 0) == (multiple > 0)
    return (whole + (fraction >= MROUND_HALF)) * multiple + 0.0 if is_plain else None


def _median(*numbers: float) -> float:
    ordered = sorted(numbers)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _power(base: float, exponent: float) -> float | None:
    return raised(base, exponent) if base else None


def _pmt(rate: float, periods: float, present: float, future: float = 0.0, in_advance: float = 0.0) -> float | None:
    if rate <= -1:
        return None
    if rate == 0:
        return -(present + future) / periods + 0.0
    gain = float(np.expm1(periods * float(np.log1p(rate))))
    return -(present + (present + future) / gain) * rate / (1 + rate * (in_advance != 0)) + 0.0


def _share_repaid(rate: float, periods: float, after: float, until: float) -> float:
    if rate <= 0:
        raise ValueError
    falling = -float(np.log1p(rate))
    return np.exp(falling * (periods - until)) * np.expm1(falling * (until - after)) / np.expm1(falling * periods)


def _ipmt(
    rate: float, period: float, periods: float, present: float, future: float = 0.0, in_advance: float = 0.0
) -> float | None:
    repaid, left = _share_repaid(rate, periods, 0, period - 1), _share_repaid(rate, periods, period - 1, periods)
    return (future * repaid - present * left) * rate + 0.0 if 1 <= period <= periods and not in_advance else None


def _ppmt(
    rate: float, period: float, periods: float, present: float, future: float = 0.0, in_advance: float = 0.0
) -> float | None:
    share = _share_repaid(rate, periods, period - 1, period)
    return -(present + future) * share + 0.0 if 1 <= period <= periods and not in_advance else None


_OPERATIONS: dict[str, Callable[..., Any]] = {
    Op.NEGATE: lambda number: 0.0 - number,
    Op.PERCENT: lambda number: number / 100,
    Op.DIVIDE_OR: lambda left, right, instead: left / right if right else instead,
    Op.POWER: _power,
    "POWER": _power,
    "ABS": abs,
    "SIGN": lambda number: (number > 0) - (number < 0),
    "SQRT": math.sqrt,
    "EXP": np.exp,
    "LN": np.log,
    "LOG10": np.log10,
    "MOD": lambda number, divisor: number % divisor + 0.0 if abs(number / divisor) < LARGEST_MOD_QUOTIENT else None,
    "QUOTIENT": lambda numerator, denominator: math.trunc(numerator / denominator),
    "INT": partial(_whole, math.floor),
    "TRUNC": partial(_to_digits, partial(_whole, math.floor)),
    "ROUNDDOWN": partial(_to_digits, partial(_whole, math.floor)),
    "ROUNDUP": partial(_to_digits, partial(_whole, math.ceil)),
    "CEILING": partial(_to_multiple, math.ceil),
    "CEILING.MATH": partial(_to_multiple, math.ceil),
    "FLOOR": partial(_to_multiple, math.floor),
    "FLOOR.MATH": partial(_to_multiple, math.floor),
    "MROUND": _mround,
    "MEDIAN": _median,
    "PMT": _pmt,
    "IPMT": _ipmt,
    "PPMT": _ppmt,
}

KERNELS: dict[str, Kernel] = {"ROUND": _round, **{name: _numeric(operation) for name, operation in _OPERATIONS.items()}}
