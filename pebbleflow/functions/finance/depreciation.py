"""Depreciation of an asset from its cost to its salvage value."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pebbleflow.functions.maths.rounding import round_half_away
from pebbleflow.functions.operators import raised
from pebbleflow.functions.parameters import Booleans, Numbers, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, NUM, Column, Floats, Mask


@function("SLN")
def sln(cost: Numbers, salvage: Numbers, life: Numbers) -> Column:
    """Straight-line depreciation for one period."""
    return Column((cost - salvage) / life).with_error(DIV0, where=life == 0)


@function("SYD")
def syd(cost: Numbers, salvage: Numbers, life: Numbers, period: Numbers) -> Column:
    """Sum-of-years'-digits depreciation for one period."""
    amount = (cost - salvage) * (life - period + 1) * 2 / (life * (life + 1))
    return Column(amount).with_error(NUM, where=(period <= 0) | (period > life) | (salvage < 0))


@function("DB")
def db(cost: Numbers, salvage: Numbers, life: Numbers, period: Numbers, months: Wholes = default(12.0)) -> Column:
    """Fixed-declining-balance depreciation for one period. The first year may have fewer months."""
    rate = round_half_away(np.where(cost == 0, 0, 1 - raised(salvage / cost, 1 / life)), 3)
    year = np.trunc(period)
    first = cost * rate * months / 12
    later = (cost - first) * raised(1 - rate, year - 2) * rate * np.where(year > life, (12 - months) / 12, 1)
    invalid = (cost < 0) | (salvage < 0) | (life <= 0) | (months < 1) | (months > 12)
    invalid |= (period <= 0) | (period > life + (months < 12))
    return Column(np.where(year <= 1, first, later) + 0.0).with_error(NUM, where=invalid)


def _declined(cost: Floats, salvage: Floats, rate: Floats, periods: Floats) -> Floats:
    """The book value after some periods of declining balance."""
    return np.maximum(cost * raised(1 - rate, periods), salvage)


@function("DDB")
def ddb(cost: Numbers, salvage: Numbers, life: Numbers, period: Numbers, factor: Numbers = default(2.0)) -> Column:
    """Declining-balance depreciation for one period, at twice the straight-line rate or another factor."""
    rate, before = np.minimum(factor / life, 1), np.maximum(period - 1, 0)
    amount = _declined(cost, salvage, rate, before) - _declined(cost, salvage, rate, before + 1)
    invalid = (cost < 0) | (salvage < 0) | (period <= 0) | (period > life) | (factor <= 0)
    return Column(amount).with_error(NUM, where=invalid)


def _periods_before_switch(cost: Floats, salvage: Floats, life: Floats, rate: Floats) -> Floats:
    """The whole periods that pass before a straight line writes off more. Once it does, it always does."""
    low, high = np.zeros(len(life)), np.ceil(np.clip(life, 0, 2.0**52))
    while (open_ := low < high).any():
        middle = np.floor((low + high) / 2)
        value = _declined(cost, salvage, rate, middle)
        straight = (value - salvage) / (life - middle) > np.minimum(value * rate, value - salvage)
        straight |= value <= salvage
        low, high = np.where(open_ & ~straight, middle + 1, low), np.where(open_ & straight, middle, high)
    return low


def _book_values(
    cost: Floats, salvage: Floats, life: Floats, rate: Floats, no_switch: Mask, *times: Floats
) -> Iterator[Floats]:
    switch = np.where(no_switch, np.inf, _periods_before_switch(cost, salvage, life, rate))
    for time in times:
        part, whole = np.modf(time)
        opening, closing = _declined(cost, salvage, rate, whole), _declined(cost, salvage, rate, whole + 1)
        straight = salvage + (_declined(cost, salvage, rate, switch) - salvage) * (life - time) / (life - switch)
        yield np.where(time > switch, straight, opening - part * (opening - closing))


@function("VDB")
def vdb(
    cost: Numbers,
    salvage: Numbers,
    life: Numbers,
    start: Numbers,
    end: Numbers,
    factor: Numbers = default(2.0),
    no_switch: Booleans = default(False),
) -> Column:
    """Declining-balance depreciation between two times, switching to a straight line when that is more."""
    rate = np.minimum(factor / life, 1)
    # A start of 2.5 makes the first period half as long, so the switch can come at 0.5, 1.5 and so on.
    first = np.where(no_switch, 0, start % 1)
    (opening,) = _book_values(cost, salvage, life, rate, no_switch, first) if first.any() else (cost,)
    before, after = _book_values(opening, salvage, life - first, rate, no_switch, start - first, end - first)
    invalid = (cost < 0) | (life <= 0) | (start < 0) | (end < start) | (end > life) | (factor < 0)
    return Column(before - after).with_error(NUM, where=invalid)
