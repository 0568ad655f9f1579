"""Medians, ranks and percentiles."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pebbleflow.functions.folding import fold
from pebbleflow.functions.gathering import with_scalars
from pebbleflow.functions.parameters import Anything, Numbers, Range, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.statistics.ordered import Ordered
from pebbleflow.functions.statistics.samples import areas_of
from pebbleflow.values import NA, NUM, Column, Floats


def _snapped(numbers: Floats) -> Floats:
    """Whole where only rounding keeps them from it, so that cutting 0.29 * 100 gives 29."""
    whole = np.rint(numbers)
    return np.where(np.abs(numbers - whole) <= 1e-15 * np.abs(whole), whole, numbers)


@function("MEDIAN")
def median(*values: Range) -> Column:
    """The middle number, or the mean of the middle two."""
    ordered = Ordered.of(values)
    n = ordered.count
    return ordered.result((ordered.at((n - 1) // 2) + ordered.at(n // 2)) / 2, NUM, n == 0)


@function("SMALL")
def small(values: Anything, k: Numbers) -> Column:
    """The k-th smallest number."""
    ordered, position = Ordered.of(areas_of(values)), np.floor(_snapped(k))
    return ordered.result(ordered.at(position - 1), NUM, (position < 1) | (position > ordered.count))


@function("LARGE")
def large(values: Anything, k: Numbers) -> Column:
    """The k-th largest number."""
    # Excel counts from the small end here too, so a fraction rounds up.
    ordered, k = Ordered.of(areas_of(values)), _snapped(k)
    return ordered.result(ordered.at(ordered.count - np.ceil(k)), NUM, (k < 1) | (k > ordered.count))


@function(
    "RANK.EQ",
    "RANK",
    summary="A number's place among others, largest first by default. Ties all get the best place.",
    share_ties=False,
)
@function("RANK.AVG", summary="A number's place among others. Ties get the mean of their places.", share_ties=True)
def _rank(number: Numbers, values: Anything, ascending: Numbers = default(0.0), *, share_ties: bool) -> Column:
    ordered = Ordered.of(areas_of(values))
    below, through = ordered.count_below(number), ordered.count_below(number, "right")
    rank = np.where(ascending != 0, below, ordered.count - through) + 1.0
    return ordered.result(rank + (through - below - 1) / 2 if share_ties else rank, NA, below == through)


@function("PERCENTILE.INC", "PERCENTILE")
def percentile_inc(values: Anything, share: Numbers) -> Column:
    """The value that a share of the numbers lie below, where 0 is the smallest and 1 the largest."""
    ordered = Ordered.of(areas_of(values))
    found = ordered.between(share * (ordered.count - 1))
    return ordered.result(found, NUM, (share < 0) | (share > 1) | (ordered.count == 0))


@function("PERCENTILE.EXC")
def percentile_exc(values: Anything, share: Numbers) -> Column:
    """The value that a share of the numbers lie below, where 0 and 1 lie beyond the sample."""
    ordered = Ordered.of(areas_of(values))
    position = share * (ordered.count + 1)
    rounded = _snapped(position)
    return ordered.result(ordered.between(position - 1), NUM, (rounded < 1) | (rounded > ordered.count))


@function("QUARTILE.INC", "QUARTILE")
def quartile_inc(values: Anything, quarter: Numbers) -> Column:
    """A quartile, from 0 for the smallest number to 4 for the largest."""
    return percentile_inc(values, np.floor(quarter) / 4)


@function("QUARTILE.EXC")
def quartile_exc(values: Anything, quarter: Wholes) -> Column:
    """Quartile 1, 2 or 3, as PERCENTILE.EXC finds it."""
    return percentile_exc(values, quarter / 4)


@function(
    "PERCENTRANK.INC",
    "PERCENTRANK",
    summary="Where a number stands in a sample, from 0 to 1, cut to three digits by default.",
    margin=0,
)
@function("PERCENTRANK.EXC", summary="Where a number stands in a sample, strictly between 0 and 1.", margin=1)
def _percent_rank(values: Anything, x: Numbers, digits: Wholes = default(3.0), *, margin: int) -> Column:
    """`margin` is how many places are imagined beyond each end of the sample."""
    ordered = Ordered.of(areas_of(values))
    below, n = ordered.count_below(x), ordered.count
    low, high = ordered.at(below - 1), ordered.at(below)
    position = np.where(high == x, below, below - 1 + (x - low) / (high - low))
    share = np.where(n == 1, 1.0, (position + margin) / (n - 1 + 2 * margin))
    scale = 10.0 ** np.clip(digits, 0, 17)
    cut = Column(np.floor(_snapped(share * scale)) / scale)
    outside = (n == 0) | (x < ordered.at(np.zeros(1))) | (below == n)
    return cut.with_error(NA, outside).with_error(NUM, digits < 1).with_errors(ordered.errors)


@function("TRIMMEAN")
def trimmean(values: Anything, share: Numbers) -> Column:
    """The mean of what is left when a share of the numbers is dropped, half from each end."""
    ordered = Ordered.of(areas_of(values), in_full=True)
    numbers, (shares,) = with_scalars(ordered.numbers, np.clip(share, 0, 1))
    dropped = np.minimum(np.floor(_snapped(numbers.sizes * shares / 2)).astype(np.int64), numbers.sizes // 2)
    kept = replace(numbers, starts=numbers.starts + dropped, heights=numbers.sizes - 2 * dropped, memo={})
    return ordered.result(kept.per_lane(fold(np.add, kept, 0.0) / kept.sizes), NUM, (share < 0) | (share >= 1))
