"""How two samples go together, and the straight line that fits them."""

from __future__ import annotations

import numpy as np

from pebbleflow.functions.parameters import Array, Numbers
from pebbleflow.functions.registry import function
from pebbleflow.functions.statistics.samples import Sample, paired
from pebbleflow.values import DIV0, Column, Floats


def _products(a: Sample, b: Sample) -> Floats:
    return a.total(a.deviations * b.deviations)


def _correlation(a: Sample, b: Sample) -> Floats:
    return np.clip(_products(a, b) / (np.sqrt(a.squares) * np.sqrt(b.squares)), -1, 1)


def _line(y: Sample, x: Sample) -> tuple[Floats, Floats]:
    """Its slope and intercept."""
    gradient = _products(y, x) / x.squares
    return gradient, y.mean - gradient * x.mean


@function("COVARIANCE.P", "COVAR", summary="The covariance of a whole population of pairs.", lost=0)
@function("COVARIANCE.S", summary="The covariance, estimated from a sample of pairs.", lost=1)
def _covariance(first: Array, second: Array, *, lost: int) -> Column:
    a, b = paired(first, second)
    return a.result(_products(a, b) / (a.count - lost), DIV0, a.count <= lost)


@function("CORREL", "PEARSON")
def correl(first: Array, second: Array) -> Column:
    """The correlation of pairs, from -1 to 1."""
    a, b = paired(first, second)
    return a.result(_correlation(a, b), DIV0, (a.squares == 0) | (b.squares == 0))


@function("RSQ")
def rsq(known_y: Array, known_x: Array) -> Column:
    """The square of the correlation of pairs."""
    y, x = paired(known_y, known_x)
    return y.result(np.square(_correlation(y, x)), DIV0, (y.squares == 0) | (x.squares == 0))


@function("SLOPE", summary="The slope of the least-squares line.", part=0)
@function("INTERCEPT", summary="The height of the least-squares line where x is 0.", part=1)
def _of_line(known_y: Array, known_x: Array, *, part: int) -> Column:
    y, x = paired(known_y, known_x)
    return y.result(_line(y, x)[part], DIV0, x.squares == 0)


@function("STEYX")
def steyx(known_y: Array, known_x: Array) -> Column:
    """The standard error of y about the least-squares line."""
    y, x = paired(known_y, known_x)
    unexplained = np.maximum(y.squares - np.square(_products(y, x)) / x.squares, 0)
    return y.result(np.sqrt(unexplained / (y.count - 2)), DIV0, (y.count < 3) | (x.squares == 0))


@function("FORECAST.LINEAR", "FORECAST")
def forecast(new_x: Numbers, known_y: Array, known_x: Array) -> Column:
    """The height of the least-squares line at a given x."""
    y, x = paired(known_y, known_x)
    gradient, height = map(y.per_lane, _line(y, x))
    return Column(height + gradient * new_x).with_error(DIV0, y.per_lane(x.squares == 0)).with_errors(y.errors)
