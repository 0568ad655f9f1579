"""Prices, yields and durations of bonds with regular coupons."""

import numpy as np

from pebbleflow.functions.finance.payments import Payments
from pebbleflow.functions.finance.schedules import Period, only_if, settlement_period
from pebbleflow.functions.parameters import Context, StrictNumbers, StrictWholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import Floats


def _payments(period: Period, rate: Floats, redemption: Floats) -> Payments:
    coupon, run = 100 * rate / period.schedule.frequency, period.days_run / period.length
    return Payments(1 - run, coupon, coupon, -period.number - 1, redemption, coupon * run)


@function("PRICE")
def price(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    rate: StrictNumbers,
    yld: StrictNumbers,
    redemption: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The price, for 100 of face value, of a bond with a given yield."""
    period, valid = settlement_period(settlement, maturity, frequency, basis, context)
    due = _payments(period, rate, redemption)
    # The last period earns simple interest.
    simple = (redemption + due.coupon) / (1 + due.wait * yld / frequency) - due.accrued
    valid &= (rate >= 0) & (yld >= 0) & (redemption > 0)
    return only_if(valid, np.where(due.later == 0, simple, due.price(yld / frequency)))


@function("YIELD")
def yield_(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    rate: StrictNumbers,
    price: StrictNumbers,
    redemption: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The yield of a bond with a given price."""
    period, valid = settlement_period(settlement, maturity, frequency, basis, context)
    due = _payments(period, rate, redemption)
    # In the last period YIELD, unlike PRICE, measures the period in actual days on actual/360 and actual/365.
    is_actual = np.isin(period.schedule.basis.number, (2, 3))
    run = period.days_run / np.where(is_actual, period.end - period.start, period.length)
    simple = ((redemption + due.coupon) / (price + due.coupon * run) - 1) / (1 - run)
    valid &= (rate >= 0) & (price > 0) & (redemption > 0)
    return only_if(valid, frequency * np.where(due.later == 0, simple, due.rate(price, valid & (due.later > 0))))


@function("DURATION", summary="A bond's Macaulay duration, in years.", modified=False)
@function("MDURATION", summary="A bond's modified duration.", modified=True)
def _duration(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    coupon: StrictNumbers,
    yld: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
    modified: bool,
) -> Floats:
    period, valid = settlement_period(settlement, maturity, frequency, basis, context)
    periods = _payments(period, coupon, np.full(1, 100.0)).duration(yld / frequency)
    years = only_if(valid & (coupon >= 0) & (yld >= 0), periods / frequency)
    return years / (1 + yld / frequency) if modified else years
