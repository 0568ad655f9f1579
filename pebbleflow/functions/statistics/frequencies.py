"""How often values occur."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pebbleflow.functions.calling import with_errors
from pebbleflow.functions.parameters import Anything, Array, Numbers, Value
from pebbleflow.functions.registry import function
from pebbleflow.functions.statistics.ordered import Ordered
from pebbleflow.functions.statistics.samples import Sample, areas_of, paired
from pebbleflow.values import DIV0, NA, NUM, Column, Grids, Ints, segments
from pebbleflow.values.coerce import error_where, first_error
from pebbleflow.values.compare import factorize
from pebbleflow.values.grids import align

# How far from 1 probabilities may add up to.
_PROBABILITY_SLACK = 1e-7


def _modes(sample: Sample) -> tuple[Grids, Ints | None]:
    """The commonest numbers in order of appearance, and each lane's error."""
    numbers, owners = sample.numbers, sample.numbers.owners
    firsts = np.empty(0, np.int64)
    if len(owners):
        codes, firsts = factorize([numbers.packed], within=owners)
        counts, most = np.bincount(codes), np.full(numbers.count, 2)
        np.maximum.at(most, owners[firsts], counts)
        firsts = firsts[counts == most[owners[firsts]]]
    heights = np.bincount(owners[firsts], minlength=numbers.count)
    modes = Grids.from_cells(Column(sample.values[firsts]), heights, numbers.widths, numbers.which)
    return modes, first_error(sample.errors, error_where(sample.per_lane(heights == 0), NA.value))


@function("MODE.SNGL", "MODE")
def mode_sngl(*values: Array) -> Column:
    """The commonest number; the first to appear, if several tie."""
    modes, errors = _modes(Sample.of(values))
    return modes.at(0, 0).with_errors(errors)


@function("MODE.MULT")
def mode_mult(*values: Array) -> Value:
    """A column of all the commonest numbers."""
    return with_errors(*_modes(Sample.of(values)))


@function("FREQUENCY")
def frequency(values: Anything, bins: Anything) -> Value:
    """A column that counts the numbers up to each bin's limit, and then those above them all."""
    ordered, inputs = Ordered.of(areas_of(values), in_full=True), Sample.of(areas_of(bins))
    numbers, limits = align(ordered.numbers, inputs.numbers)
    owners, offsets = limits.owners, limits.offsets
    # The sort is stable, so the first of equal limits gets the count.
    order = np.lexsort((limits.packed.data, owners))
    through = Ordered(replace(numbers, which=owners), None).count_below(limits.packed.data[order], "right")
    before = np.where(segments.spans(0, limits.sizes) == 0, 0, np.roll(through, 1))
    counts = np.zeros(len(owners) + limits.count)
    counts[order + owners] = through - before
    counts[offsets[1:] + np.arange(limits.count)] = numbers.sizes - segments.sums(
        through - before, owners, limits.count
    )
    result = Grids.from_cells(Column(counts), limits.sizes + 1, limits.widths, limits.which)
    return with_errors(result, first_error(ordered.errors, inputs.errors))


@function("PROB")
def prob(values: Array, chances: Array, lower: Numbers, upper: Numbers | None = None) -> Column:
    """The chance of a value between two limits, or equal to one, from a table of chances."""
    x, p = paired(values, chances)
    lanes = max(len(lower), x.numbers.lanes)
    outcomes, weights = x.numbers.one_each(lanes), p.numbers.one_each(lanes)
    low, high = (np.broadcast_to(limit, lanes)[outcomes.owners] for limit in (lower, lower if upper is None else upper))
    inside = (outcomes.packed.data >= low) & (outcomes.packed.data <= high)
    chance = Column(segments.sums(weights.packed.data * inside, outcomes.owners, lanes))
    unsound = np.abs(p.total(p.values) - 1) > _PROBABILITY_SLACK
    return chance.with_error(NUM, p.per_lane(unsound)).with_error(DIV0, p.per_lane(p.count == 0)).with_errors(p.errors)
