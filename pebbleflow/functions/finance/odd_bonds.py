"""Bonds whose first or last coupon period is shorter or longer than the others."""

import numpy as np

from pebbleflow.functions.dates.serials import whole
from pebbleflow.functions.finance.payments import Payments
from pebbleflow.functions.finance.schedules import Basis, PaymentSchedule, Period, only_if
from pebbleflow.functions.parameters import Context, StrictNumbers, StrictWholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import Floats, Ints, Mask, calendar, segments
from pebbleflow.values.room import make_room


def _notional_periods(origin: Floats, months: Ints, counts: Ints, date1904: bool) -> tuple[Ints, Ints, Ints, Mask]:
    """Regular periods stepped off from a date: each one's lane, near end, far end, and whether it is the lane's last.

    Excel steps from each date to the next, so a day that a short month has cut back stays cut back.
    """
    make_room(counts)
    owner, steps = segments.owners(counts), segments.spans(1, counts)
    month, day = (part[owner] for part in calendar.to_month_and_day(whole(origin), date1904))
    month = month + steps * months[owner]
    day = segments.running(np.minimum, np.minimum(day, calendar.month_length(month)), segments.offsets_of(counts))
    far = calendar.month_eve(month, date1904) + whole(day)
    return owner, np.where(steps == 1, whole(origin)[owner], np.roll(far, 1)), far, steps == counts[owner]


def _long_first(
    issue: Floats, settlement: Floats, first_coupon: Floats, period: Period, valid: Mask
) -> tuple[Floats, Floats]:
    """The regular periods that a long first coupon pays for, and those accrued at settlement."""
    schedule = period.schedule
    counts = np.where(valid, -schedule.period_of(issue).number, 1)
    owner, end, start, earliest = _notional_periods(first_coupon, -schedule.months, counts, schedule.basis.date1904)
    basis = schedule.basis.at_lanes(owner)
    length = np.where(basis.number == 1, end - start, period.length[owner])
    paid = np.where(earliest, np.maximum(basis.days(issue[owner], end), 0) / length, 1)
    run = np.maximum(basis.days(np.maximum(issue[owner], start), np.minimum(settlement[owner], end)), 0) / length
    return segments.sums(paid, owner, len(counts)), segments.sums(run, owner, len(counts))


def _whole_periods_left(period: Period, first_coupon: Floats) -> Ints:
    """Before a long first coupon. Where coupons end their months, Excel counts the rest of a month as one more."""
    date1904, months = period.schedule.basis.date1904, period.schedule.months
    (month, day), (last_month, last_day) = (
        calendar.to_month_and_day(date, date1904) for date in (period.day, whole(first_coupon))
    )
    mid_month = day < calendar.month_length(month)
    month_ends = last_day == calendar.month_length(last_month)
    return np.where(month_ends, mid_month + np.maximum(last_month - month - 1, 0) // months, -period.number - 1)


def _odd_first(
    settlement: Floats,
    maturity: Floats,
    issue: Floats,
    first_coupon: Floats,
    rate: Floats,
    redemption: Floats,
    frequency: Floats,
    basis: Basis,
) -> tuple[Payments, Mask]:
    regular = PaymentSchedule(maturity, frequency, basis).period_of(first_coupon)
    valid = regular.schedule.valid & basis.accepts(issue, settlement, first_coupon, maturity)
    valid &= (regular.start == regular.day) & (rate >= 0) & (redemption > 0)
    period = PaymentSchedule(first_coupon, frequency, basis).period_of(settlement)
    short = basis.days(issue, first_coupon) < period.length
    paid, run = _long_first(issue, settlement, first_coupon, period, valid)
    paid = np.where(short, basis.days(issue, first_coupon) / period.length, paid)
    run = np.where(short, basis.days(issue, settlement) / period.length, run)
    left = np.where(np.isin(basis.number, (2, 3)), period.end - period.day, period.length - period.days_run)
    wait = np.where(short, basis.days(settlement, first_coupon), left) / period.length
    wait += np.where(short, 0, _whole_periods_left(period, first_coupon))
    coupon = 100 * rate / frequency
    return Payments(wait, coupon * paid, coupon, -regular.number, redemption, coupon * run), valid


def _odd_last(
    settlement: Floats, maturity: Floats, last_interest: Floats, frequency: Floats, basis: Basis
) -> tuple[Floats, Floats, Floats]:
    """The regular periods before settlement, in all, and after it; NaN if the arguments are invalid."""
    schedule = PaymentSchedule(maturity, frequency, basis)
    valid = schedule.valid & basis.accepts(last_interest, settlement, maturity)
    counts = np.where(valid, -schedule.period_of(last_interest).number, 1)
    owner, start, end, final = _notional_periods(last_interest, schedule.months, counts, basis.date1904)
    basis, bought, due = basis.at_lanes(owner), whole(settlement)[owner], whole(maturity)[owner]
    length = basis.period_days(start, end)
    paid = np.where(final, basis.period_days(start, due), length)
    run = np.where(end < bought, paid, basis.days(start, bought))
    left = basis.days(np.maximum(start, bought), np.minimum(end, due))

    def periods(days: Ints) -> Floats:
        return only_if(valid, segments.sums(np.maximum(days, 0) / length, owner, len(counts)))

    return periods(run), periods(paid), periods(left)


@function("ODDFPRICE")
def oddfprice(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    issue: StrictNumbers,
    first_coupon: StrictNumbers,
    rate: StrictNumbers,
    yld: StrictNumbers,
    redemption: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The price, for 100 of face value, of a bond with an odd first period."""
    due, valid = _odd_first(
        settlement, maturity, issue, first_coupon, rate, redemption, frequency, Basis.of(basis, context)
    )
    return only_if(valid & (yld >= 0), due.price(yld / frequency))


@function("ODDFYIELD")
def oddfyield(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    issue: StrictNumbers,
    first_coupon: StrictNumbers,
    rate: StrictNumbers,
    price: StrictNumbers,
    redemption: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The yield of a bond with an odd first period."""
    due, valid = _odd_first(
        settlement, maturity, issue, first_coupon, rate, redemption, frequency, Basis.of(basis, context)
    )
    return frequency * due.rate(price, valid & (price > 0))


@function("ODDLPRICE")
def oddlprice(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    last_interest: StrictNumbers,
    rate: StrictNumbers,
    yld: StrictNumbers,
    redemption: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The price, for 100 of face value, of a bond with an odd last period."""
    accrued, total, left = _odd_last(settlement, maturity, last_interest, frequency, Basis.of(basis, context))
    coupon = 100 * rate / frequency
    price = (redemption + total * coupon) / (1 + left * yld / frequency) - accrued * coupon
    return only_if((rate >= 0) & (yld >= 0) & (redemption > 0), price)


@function("ODDLYIELD")
def oddlyield(
    settlement: StrictNumbers,
    maturity: StrictNumbers,
    last_interest: StrictNumbers,
    rate: StrictNumbers,
    price: StrictNumbers,
    redemption: StrictNumbers,
    frequency: StrictWholes,
    basis: StrictNumbers = default(0.0),
    *,
    context: Context,
) -> Floats:
    """The yield of a bond with an odd last period."""
    accrued, total, left = _odd_last(settlement, maturity, last_interest, frequency, Basis.of(basis, context))
    coupon = 100 * rate / frequency
    gain = (redemption + total * coupon) / (price + accrued * coupon) - 1
    return only_if((rate >= 0) & (price > 0) & (redemption > 0), gain * frequency / left)
