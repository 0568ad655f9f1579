"""The spread and shape of a sample, and means other than the plain one."""

from __future__ import annotations

import numpy as np

from pebbleflow.functions.aggregation.basic import sum_
from pebbleflow.functions.parameters import Array, Numbers, Range
from pebbleflow.functions.registry import function
from pebbleflow.functions.statistics.samples import Sample
from pebbleflow.values import DIV0, NA, NUM, Column, Floats
from pebbleflow.values.coerce import first_error


@function("VAR.S", "VAR", summary="The variance, estimated from a sample.", lost=1)
@function("VAR.P", "VARP", summary="The variance of a whole population.", lost=0)
@function("VARA", summary="The variance from a sample, with text as 0 and TRUE as 1.", lost=1, all_values=True)
@function("VARPA", summary="The variance of a population, with text as 0 and TRUE as 1.", lost=0, all_values=True)
@function("STDEV.S", "STDEV", summary="The standard deviation, estimated from a sample.", lost=1, root=True)
@function("STDEV.P", "STDEVP", summary="The standard deviation of a whole population.", lost=0, root=True)
@function(
    "STDEVA",
    summary="The standard deviation from a sample, with text as 0 and TRUE as 1.",
    lost=1,
    root=True,
    all_values=True,
)
@function(
    "STDEVPA",
    summary="The standard deviation of a population, with text as 0 and TRUE as 1.",
    lost=0,
    root=True,
    all_values=True,
)
def _spread(*values: Range, lost: int, root: bool = False, all_values: bool = False) -> Column:
    """The variance or its root, with `lost` degrees of freedom taken off."""
    sample = Sample.of(values, all_values=all_values)
    variance = sample.shared_squares() / (sample.count - lost)
    return sample.result(np.sqrt(variance) if root else variance, DIV0, sample.count <= lost)


@function("AVEDEV")
def avedev(*values: Range) -> Column:
    """The mean distance of numbers from their mean."""
    sample = Sample.of(values)
    return sample.result(sample.total(np.abs(sample.deviations)) / sample.count, NUM, sample.count == 0)


@function("DEVSQ")
def devsq(*values: Range) -> Column:
    """Adds the squared distances of numbers from their mean."""
    sample = Sample.of(values)
    return sample.result(sample.shared_squares(), NUM, sample.count == 0)


@function("GEOMEAN")
def geomean(*values: Range) -> Column:
    """The geometric mean of positive numbers."""
    sample = Sample.of(values)
    mean = np.exp(sample.total(np.log(sample.values)) / sample.count)
    return sample.result(mean, NUM, sample.total(sample.values <= 0) > 0)


@function("HARMEAN")
def harmean(*values: Range) -> Column:
    """The harmonic mean of positive numbers."""
    sample = Sample.of(values)
    reciprocals = sample.total(np.where(sample.values > 0, 1 / sample.values, np.nan))
    return sample.result(1 / (reciprocals / sample.count), NA, sample.count == 0)


def _standard_powers(sample: Sample, power: int, *, lost: int) -> Floats:
    """The sum of a power of the z-scores."""
    deviation = np.sqrt(sample.squares / (sample.count - lost))
    return sample.total((sample.deviations / deviation[sample.numbers.owners]) ** power)


@function("SKEW")
def skew(*values: Range) -> Column:
    """How lopsided a distribution is, estimated from a sample."""
    sample = Sample.of(values)
    n = sample.count.astype(np.float64)
    skewness = _standard_powers(sample, 3, lost=1) * n / ((n - 1) * (n - 2))
    return sample.result(skewness, DIV0, (n < 3) | (sample.squares == 0))


@function("SKEW.P")
def skew_p(*values: Range) -> Column:
    """How lopsided a whole population is."""
    sample = Sample.of(values)
    skewness = _standard_powers(sample, 3, lost=0) / sample.count
    return sample.result(skewness, DIV0, (sample.count < 3) | (sample.squares == 0))


@function("KURT")
def kurt(*values: Range) -> Column:
    """How much heavier a sample's tails are than a normal distribution's."""
    sample = Sample.of(values)
    n = sample.count.astype(np.float64)
    scaled = _standard_powers(sample, 4, lost=1) * n * (n + 1) / ((n - 1) * (n - 2) * (n - 3))
    return sample.result(scaled - 3 * (n - 1) ** 2 / ((n - 2) * (n - 3)), DIV0, (n < 4) | (sample.squares == 0))


@function("STANDARDIZE")
def standardize(x: Numbers, mean: Numbers, deviation: Numbers) -> Column:
    """How many standard deviations a number lies above a mean."""
    return Column((x - mean) / deviation).with_error(NUM, deviation <= 0)


@function("PERCENTOF")
def percentof(part: Array, whole: Array) -> Column:
    """The sum of some numbers as a share of the sum of others."""
    above, below = sum_(part), sum_(whole)
    share = Column(above.data / below.data).with_error(DIV0, below.data == 0)
    return share.with_errors(first_error(above.errors(), below.errors()))
