"""Signs, roots, powers, logarithms and random numbers."""

from __future__ import annotations

import numpy as np

from pebbleflow.functions.folding import fold_packed
from pebbleflow.functions.gathering import first_errors, strictly_numeric, with_scalars
from pebbleflow.functions.operators import power, raised
from pebbleflow.functions.parameters import Array, Context, Numbers, StrictNumbers, default
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, NUM, Column, Floats, segments


@function("ABS", summary="A number without its sign.", operation=np.abs)
@function("SIGN", summary="1 for a positive number, -1 for a negative one, and 0 for zero.", operation=np.sign)
@function("SQRT", summary="The square root.", operation=np.sqrt)
@function("EXP", summary="e to a power.", operation=np.exp)
@function("LN", summary="The natural logarithm.", operation=np.log)
@function("LOG10", summary="The logarithm to base 10.", operation=np.log10)
def _of_number(number: Numbers, *, operation: np.ufunc) -> Floats:
    return operation(number)


@function("SQRTPI")
def sqrtpi(number: StrictNumbers) -> Floats:
    """The square root of a number times pi."""
    return np.sqrt(number * np.pi)


@function("POWER")
def power_(base: Numbers, exponent: Numbers) -> Column:
    """A number raised to a power."""
    return power(base, exponent)


@function("LOG")
def log(number: Numbers, base: Numbers = default(10.0, empty=0.0)) -> Column:
    """The logarithm to a base, 10 unless given."""
    logarithm = Column(np.where(base == 10, np.log10(number), np.log(number) / np.log(base)))
    return logarithm.with_error(DIV0, where=base == 1).with_error(NUM, where=(number <= 0) | (base <= 0))


@function("SERIESSUM")
def seriessum(x: StrictNumbers, first_power: StrictNumbers, step: StrictNumbers, coefficients: Array) -> Column:
    """The sum of a power series."""
    series, (x, first_power, step) = with_scalars(strictly_numeric(coefficients.grids()), x, first_power, step)
    owner = series.owners
    bases, powers = x[owner], first_power[owner] + step[owner] * segments.spans(0, series.sizes)
    terms = np.where((bases == 0) & (powers == 0), np.nan, series.packed.data * raised(bases, powers))
    return series.per_lane(Column(fold_packed(np.add, terms, series.offsets, 0.0)).with_errors(first_errors(series)))


@function("RAND", volatile=True, positional=True)
def rand(*, context: Context) -> Floats:
    """A random number from 0 up to 1."""
    return context.random()


@function("RANDBETWEEN", volatile=True, positional=True)
def randbetween(bottom: StrictNumbers, top: StrictNumbers, *, context: Context) -> Column:
    """A random whole number between two numbers, both included."""
    lowest = np.ceil(bottom)
    choices = np.maximum(np.floor(top) - lowest + 1, 1)
    return Column(lowest + np.floor(context.random() * choices)).with_error(NUM, where=bottom > top)
