"""Depreciation as French accounts reckon it, with a first period in proportion to its days."""

import numpy as np

from pebbleflow.functions.dates.serials import whole
from pebbleflow.functions.finance.schedules import Basis, only_if
from pebbleflow.functions.maths.rounding import round_half_away
from pebbleflow.functions.operators import raised
from pebbleflow.functions.parameters import Context, StrictNumbers, default
from pebbleflow.functions.registry import function
from pebbleflow.values import Floats, Ints, Mask, calendar


def _first_share(purchased: Floats, first_period: Floats, basis: Basis) -> Floats:
    """The part of a year that period 0 covers; NaN if the arguments are invalid."""

    def without_leap_day(date: Floats) -> Ints:
        month, day = calendar.to_month_and_day(whole(date), basis.date1904)
        return whole(date) - ((month % 12 == 1) & (day == 29) & np.isin(basis.number, (1, 3)))

    valid = basis.accepts(purchased) & basis.accepts(first_period) & (basis.number != 2)
    days = basis.days(without_leap_day(purchased), without_leap_day(first_period))
    return only_if(valid & (whole(purchased) <= whole(first_period)), days / basis.year(purchased, purchased))


def _is_asset(cost: Floats, salvage: Floats, period: Floats, rate: Floats) -> Mask:
    return (salvage >= 0) & (salvage <= cost) & (period >= 0) & (rate > 0)


@function("AMORLINC")
def amorlinc(
    cost: StrictNumbers,
    purchased: StrictNumbers,
    first_period: StrictNumbers,
    salvage: StrictNumbers,
    period: StrictNumbers,
    rate: StrictNumbers,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """Straight-line depreciation for one French accounting period."""
    share = _first_share(purchased, first_period, Basis.of(basis, context))
    yearly = cost * rate
    first = np.minimum(yearly * np.where(share == 0, 1, share), cost - salvage)
    later = np.clip(cost - salvage - first - yearly * np.maximum(np.trunc(period) - 1, 0), 0, yearly)
    return only_if(_is_asset(cost, salvage, period, rate), np.where(period == 0, first, later))


@function("AMORDEGRC")
def amordegrc(
    cost: StrictNumbers,
    purchased: StrictNumbers,
    first_period: StrictNumbers,
    salvage: StrictNumbers,
    period: StrictNumbers,
    rate: StrictNumbers,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """Declining-balance depreciation for one French accounting period."""
    share = _first_share(purchased, first_period, Basis.of(basis, context))
    life, number = np.ceil(1 / rate), np.trunc(period)
    pace = rate * np.select([life <= 4, life <= 6], [1.5, 2], 2.5)
    first = round_half_away(np.minimum(cost * pace * np.where(share == 0, 1, share), cost - salvage), 0)
    # The last two periods each take half of what is left.
    halving = life - 2 - (share == 0)
    declining = np.where(halving >= 1, np.minimum(number, halving), number) - 1
    left = (cost - first) * raised(1 - pace, declining)
    halves = (halving >= 1) & (number >= halving)
    amount = left * np.where(halves, 0.5, pace)
    opening = np.where(halves & (number > halving), left / 2, left)
    later = np.where((opening < salvage) | (number > halving + 1) | (number < 1), 0, round_half_away(amount, 0))
    valid = _is_asset(cost, salvage, period, rate) & (life >= 3) & ~np.isnan(share)
    return only_if(valid, np.where(period == 0, first, later))
