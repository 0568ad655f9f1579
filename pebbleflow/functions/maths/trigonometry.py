"""Trigonometric and hyperbolic functions. Angles are in radians."""

from __future__ import annotations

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


@function("DEGREES")
def degrees(angle: Numbers) -> Floats:
    """Radians as degrees."""
    return np.degrees(angle)


@function("RADIANS")
def radians(angle: Numbers) -> Floats:
    """Degrees as radians."""
    return np.radians(angle)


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


@function("CSC")
def csc(angle: Numbers) -> Column:
    """The cosecant."""
    return _reciprocal(sin(angle))


@function("SEC")
def sec(angle: Numbers) -> Column:
    """The secant."""
    return _reciprocal(cos(angle))


@function("COT")
def cot(angle: Numbers) -> Column:
    """The cotangent."""
    return _reciprocal(tan(angle))


@function("ASIN")
def asin(number: Numbers) -> Floats:
    """The inverse sine."""
    return np.arcsin(number)


@function("ACOS")
def acos(number: Numbers) -> Floats:
    """The inverse cosine."""
    return np.arccos(number)


@function("ATAN")
def atan(number: Numbers) -> Floats:
    """The inverse tangent."""
    return np.arctan(number)


@function("ACOT")
def acot(number: Numbers) -> Floats:
    """The inverse cotangent, from 0 to pi."""
    return np.arctan2(1, number)


@function("SINH")
def sinh(number: Numbers) -> Floats:
    """The hyperbolic sine."""
    return np.sinh(number)


@function("COSH")
def cosh(number: Numbers) -> Floats:
    """The hyperbolic cosine."""
    return np.cosh(number)


@function("TANH")
def tanh(number: Numbers) -> Floats:
    """The hyperbolic tangent."""
    return np.tanh(number)


@function("CSCH")
def csch(number: Numbers) -> Column:
    """The hyperbolic cosecant."""
    return _reciprocal(np.sinh(number))


@function("SECH")
def sech(number: Numbers) -> Column:
    """The hyperbolic secant."""
    return _reciprocal(np.cosh(number))


@function("COTH")
def coth(number: Numbers) -> Column:
    """The hyperbolic cotangent."""
    return _reciprocal(np.tanh(number))


@function("ASINH")
def asinh(number: Numbers) -> Floats:
    """The inverse hyperbolic sine."""
    return np.arcsinh(number)


@function("ACOSH")
def acosh(number: Numbers) -> Floats:
    """The inverse hyperbolic cosine."""
    return np.arccosh(number)


@function("ATANH")
def atanh(number: Numbers) -> Floats:
    """The inverse hyperbolic tangent."""
    return np.arctanh(number)


@function("ACOTH")
def acoth(number: Numbers) -> Floats:
    """The inverse hyperbolic cotangent."""
    return np.arctanh(1 / number)
