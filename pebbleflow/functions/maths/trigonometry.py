"""Trigonometric and hyperbolic functions. Angles are in radians."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pebbleflow.functions.parameters import Numbers
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, Column, Floats

_LARGEST_ANGLE = 2.0**27
# Excel reduces an angle by a 64-bit pi, which is too large by this share. It shows beside a zero or a pole.
_DRIFT = 5.016557612668332e-20 / np.pi


def _in_range(angle: Floats) -> Floats:
    """NaN, and so #NUM!, for an angle that Excel finds too large."""
    return np.where(np.abs(angle) < _LARGEST_ANGLE, angle, np.nan)


def _reciprocal(values: Floats) -> Column:
    return Column(1 / values).with_error(DIV0, where=values == 0)


@function("PI")
def pi() -> Floats:
    """The number pi."""
    return np.array([np.pi])


@function("ATAN2")
def atan2(x: Numbers, y: Numbers) -> Column:
    """The angle from the x axis to a point."""
    return Column(np.arctan2(y + 0.0, x)).with_error(DIV0, where=(x == 0) & (y == 0))


@function("DEGREES", summary="Radians as degrees.", operation=np.degrees)
@function("RADIANS", summary="Degrees as radians.", operation=np.radians)
def _in_other_unit(angle: Numbers, *, operation: np.ufunc) -> Floats:
    return operation(angle)


@function("SIN")
def sin(angle: Numbers) -> Floats:
    """The sine."""
    return np.sin(_in_range(angle)) - _DRIFT * angle * np.cos(angle)


@function("COS")
def cos(angle: Numbers) -> Floats:
    """The cosine."""
    return np.cos(_in_range(angle)) + _DRIFT * angle * np.sin(angle)


@function("TAN")
def tan(angle: Numbers) -> Floats:
    """The tangent."""
    tangent, drift = np.tan(_in_range(angle)), _DRIFT * angle
    return (tangent - drift) / (1 + tangent * drift)


@function("CSC", summary="The cosecant.", of=sin)
@function("SEC", summary="The secant.", of=cos)
@function("COT", summary="The cotangent.", of=tan)
def _circular_reciprocal(angle: Numbers, *, of: Callable[[Floats], Floats]) -> Column:
    return _reciprocal(of(angle))


@function("ASIN", summary="The inverse sine.", operation=np.arcsin)
@function("ACOS", summary="The inverse cosine.", operation=np.arccos)
@function("ATAN", summary="The inverse tangent.", operation=np.arctan)
@function("SINH", summary="The hyperbolic sine.", operation=np.sinh)
@function("COSH", summary="The hyperbolic cosine.", operation=np.cosh)
@function("TANH", summary="The hyperbolic tangent.", operation=np.tanh)
@function("ASINH", summary="The inverse hyperbolic sine.", operation=np.arcsinh)
@function("ACOSH", summary="The inverse hyperbolic cosine.", operation=np.arccosh)
@function("ATANH", summary="The inverse hyperbolic tangent.", operation=np.arctanh)
def _of_number(number: Numbers, *, operation: np.ufunc) -> Floats:
    return operation(number)


@function("ACOT")
def acot(number: Numbers) -> Floats:
    """The inverse cotangent, from 0 to pi."""
    return np.arctan2(1, number)


@function("CSCH", summary="The hyperbolic cosecant.", of=np.sinh)
@function("SECH", summary="The hyperbolic secant.", of=np.cosh)
@function("COTH", summary="The hyperbolic cotangent.", of=np.tanh)
def _hyperbolic_reciprocal(number: Numbers, *, of: np.ufunc) -> Column:
    return _reciprocal(of(number))


@function("ACOTH")
def acoth(number: Numbers) -> Floats:
    """The inverse hyperbolic cotangent."""
    return np.arctanh(1 / number)
