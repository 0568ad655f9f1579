"""What the functions of securities share: a day-count basis, and the dates on which coupons fall."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pebbleflow.functions.dates import day_counts
from pebbleflow.functions.dates.serials import whole
from pebbleflow.functions.parameters import Context
from pebbleflow.values import Floats, Ints, Mask, calendar


@dataclass(frozen=True)
class Basis:
    """Each lane's day-count convention."""

    number: Floats
    date1904: bool

    @staticmethod
    def of(number: Floats, context: Context) -> Basis:
        return Basis(np.floor(number), context.date1904)

    def accepts(self, *dates: Floats) -> Mask:
        """Whether the basis exists, and these are dates, each on a later day than the one before."""
        valid = (self.number >= 0) & (self.number <= 4)
        for date in dates:
            valid = valid & ~calendar.out_of_range(date, self.date1904)
        for earlier, later in zip(dates, dates[1:], strict=False):
            valid = valid & (np.trunc(earlier) < np.trunc(later))
        return valid

    def at_lanes(self, lanes: Ints) -> Basis:
        return Basis(self.number[lanes], self.date1904)

    def days(self, start: Floats | Ints, end: Floats | Ints) -> Ints:
        return day_counts.days_between(whole(start), whole(end), self.number, self.date1904)

    def period_days(self, start: Ints, end: Ints) -> Ints:
        """The days between two coupon dates."""
        month_ends = day_counts.days_360_month_ends(start, end, self.date1904)
        return np.where(self.number == 0, month_ends, self.days(start, end))

    def year(self, start: Floats | Ints, end: Floats | Ints) -> Floats:
        return day_counts.year_length(whole(start), whole(end), self.number, self.date1904)

    def years(self, start: Floats, end: Floats) -> Floats:
        return self.days(start, end) / self.year(start, end)


class PaymentSchedule:
    """Coupon dates, numbered from an anchor, which is 0. If that ends its month, they all do."""

    def __init__(self, anchor: Floats, frequency: Floats, basis: Basis) -> None:
        self.frequency, self.basis = frequency, basis
        self.valid = (frequency == 1) | (frequency == 2) | (frequency == 4)
        self.months = (12 / np.where(self.valid, frequency, 1)).astype(np.int64)
        self._month, day = calendar.to_month_and_day(whole(anchor), basis.date1904)
        self._day = np.where(day == calendar.month_length(self._month), 31, day)

    def date(self, number: Ints | int) -> Ints:
        month = self._month + number * self.months
        # The calendar begins in 1900, and a period may begin in the year before.
        early = month < 0
        month = month + 12 * early
        day = np.minimum(self._day, calendar.month_length(month) - (early & (month == 1)))
        return calendar.month_eve(month, self.basis.date1904) + day - early * (365 + (month > 1))

    def period_of(self, date: Floats | Ints) -> Period:
        day = whole(date)
        number = (calendar.to_month_and_day(day, self.basis.date1904)[0] - self._month) // self.months
        return Period(self, number - (self.date(number) > day), day)


@dataclass(frozen=True)
class Period:
    """The coupon period in which a day falls, by the number of the coupon that opens it."""

    schedule: PaymentSchedule
    number: Ints
    day: Ints

    @cached_property
    def start(self) -> Ints:
        return self.schedule.date(self.number)

    @cached_property
    def end(self) -> Ints:
        return self.schedule.date(self.number + 1)

    @cached_property
    def length(self) -> Floats:
        basis = self.schedule.basis.number
        return np.where(basis == 1, self.end - self.start, np.where(basis == 3, 365, 360) / self.schedule.frequency)

    @cached_property
    def days_run(self) -> Ints:
        return self.schedule.basis.days(self.start, self.day)


def settlement_period(
    settlement: Floats, maturity: Floats, frequency: Floats, basis: Floats, context: Context
) -> tuple[Period, Mask]:
    """The period in which a bond is bought, and whether the arguments are valid."""
    schedule = PaymentSchedule(maturity, frequency, Basis.of(basis, context))
    return schedule.period_of(settlement), schedule.valid & schedule.basis.accepts(settlement, maturity)


def only_if(valid: Mask, result: Floats | Ints) -> Floats:
    """The result, with NaN (and so #NUM!) in the other lanes."""
    return np.where(valid, result, np.nan)
