"""Coupon dates and accrued interest."""

from collections.abc import Callable

import numpy as np

from pebbleflow.functions.dates.serials import whole
from pebbleflow.functions.finance.schedules import Basis, PaymentSchedule, Period, only_if, settlement_period
from pebbleflow.functions.parameters import Booleans, Context, StrictNumbers, StrictWholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import Floats, Ints


def _days_left(period: Period) -> Ints:
    return period.schedule.basis.period_days(period.start, period.end) - period.days_run


def _last_coupon(period: Period) -> Ints:
    return np.maximum(period.start, 0)


@function(
    "COUPDAYBS", summary="The days from the start of the coupon period to settlement.", measure=lambda p: p.days_run
)
@function("COUPDAYS", summary="The days in the coupon period in which settlement falls.", measure=lambda p: p.length)
@function("COUPDAYSNC", summary="The days from settlement to the next coupon.", measure=_days_left)
@function("COUPNCD", summary="The first coupon date after settlement.", measure=lambda p: p.end)
@function("COUPPCD", summary="The last coupon date on or before settlement.", measure=_last_coupon)
@function("COUPNUM", summary="The number of coupons from settlement to maturity.", measure=lambda p: -p.number)
def _of_period(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
    measure: Callable[[Period], Floats | Ints],
) -> Floats:
    """Each tells one thing of the period of settlement."""
    period, valid = settlement_period(settlement, maturity, frequency, basis, context)
    return only_if(valid, measure(period))


def _share_left(period: Period) -> Floats:
    """The part of the period of issue that earns interest. On actual/360, Excel measures the whole by 30/360."""
    basis = period.schedule.basis
    thirties = Basis(np.zeros(1), basis.date1904).days(period.start, period.end)
    length = np.select(
        [basis.number == 2, basis.number == 3], [thirties, period.length], basis.period_days(period.start, period.end)
    )
    return basis.days(period.day, period.end) / length


@function("ACCRINT")
def accrint(
    issue: StrictNumbers,
    first_interest: StrictNumbers,
    settlement: StrictNumbers,
    rate: StrictNumbers,
    par: StrictNumbers = default(1000.0),
    frequency: StrictWholes = default(0.0),
    basis: StrictNumbers = default(0.0),
    from_issue: Booleans = default(True),
    *,
    context: Context,
) -> Floats:
    """The interest accrued on a security that pays coupons."""
    count = Basis.of(basis, context)
    schedule = PaymentSchedule(first_interest, frequency, count)
    # Excel counts from one coupon date, forward or back to settlement, and adds the periods before that date.
    pivot = np.where(from_issue, np.maximum(schedule.period_of(settlement - 1).number, -1), -1)
    regular = schedule.period_of(first_interest - 1).length
    periods = count.days(np.maximum(schedule.date(pivot), issue), settlement) / regular
    first = schedule.period_of(issue)
    earlier = np.where(first.start == first.day, from_issue, _share_left(first)) + from_issue * (
        pivot - first.number - 1
    )
    periods += np.where(first.number < pivot, earlier, 0)
    valid = schedule.valid & count.accepts(issue, settlement) & count.accepts(first_interest) & (rate > 0) & (par > 0)
    return only_if(valid, par * rate / frequency * periods)


@function("ACCRINTM")
def accrintm(
    issue: StrictNumbers,
    settlement: StrictNumbers,
    rate: StrictNumbers,
    par: StrictNumbers = default(1000.0),
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The interest accrued on a security that pays it at maturity."""
    count = Basis.of(basis, context)
    valid = count.accepts(issue) & count.accepts(settlement) & (whole(issue) <= whole(settlement))
    return only_if(valid & (rate > 0) & (par > 0), par * rate * count.years(issue, settlement))
