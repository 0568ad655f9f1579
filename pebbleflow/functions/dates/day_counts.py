"""Day-count conventions, over whole serial numbers.

Excel numbers them: 0 is US 30/360, 1 actual/actual, 2 actual/360, 3 actual/365 and 4 European 30/360.
"""

import numpy as np

from pebbleflow.values import Floats, Ints, Mask, calendar


def is_end_of_february(months: Ints, days: Ints) -> Mask:
    """By month index and day of the month."""
    return (months % 12 == 1) & (days == calendar.month_length(months))


def days_360_european(start: Ints, end: Ints, date1904: bool) -> Ints:
    (month1, day1), (month2, day2) = (calendar.to_month_and_day(date, date1904) for date in (start, end))
    return (month2 - month1) * 30 + np.minimum(day2, 30) - np.minimum(day1, 30)


def days_360_us(start: Ints, end: Ints, date1904: bool) -> Ints:
    """As DAYS360 counts."""
    (month1, day1), (month2, day2) = (calendar.to_month_and_day(date, date1904) for date in (start, end))
    day1 = np.where(is_end_of_february(month1, day1), 30, np.minimum(day1, 30))
    return (month2 - month1) * 30 + np.where((day2 == 31) & (day1 == 30), 30, day2) - day1


def days_360_nasd(start: Ints, end: Ints, date1904: bool) -> Ints:
    """As basis 0 counts. It differs from DAYS360 when the start is the end of February."""
    (month1, day1), (month2, day2) = (calendar.to_month_and_day(date, date1904) for date in (start, end))
    february = is_end_of_february(month1, day1)
    day2 = np.where(((day2 == 31) & (day1 >= 30)) | (february & is_end_of_february(month2, day2)), 30, day2)
    return (month2 - month1) * 30 + day2 - np.where(february, 30, np.minimum(day1, 30))


def days_between(start: Ints, end: Ints, basis: Floats, date1904: bool) -> Ints:
    days = end - start
    for number, count in ((0, days_360_nasd), (4, days_360_european)):
        if (where := basis == number).any():
            days = np.where(where, count(start, end, date1904), days)
    return days


def year_length(start: Ints, end: Ints, basis: Floats, date1904: bool) -> Floats:
    """The days in a year, for a period that does not end before it starts."""
    fixed = np.where(basis == 3, 365.0, 360.0)
    return np.where(basis == 1, _actual_year_length(start, end, date1904), fixed) if (basis == 1).any() else fixed


def year_fraction(start: Ints, end: Ints, basis: Floats, date1904: bool) -> Floats:
    return days_between(start, end, basis, date1904) / year_length(start, end, basis, date1904)


def _actual_year_length(start: Ints, end: Ints, date1904: bool) -> Floats:
    """The average of the years touched; but a short period across New Year has 366 only with a leap day in it."""
    (year1, month1, day1), (year2, month2, day2) = (calendar.to_dates(date, date1904) for date in (start, end))
    average = (calendar.to_serials(year2 + 1, 1, 1) - calendar.to_serials(year1, 1, 1)) / (year2 - year1 + 1)
    short = (year2 == year1 + 1) & (month2 * 32 + day2 <= month1 * 32 + day1)
    leap1, leap2 = (calendar.month_length(calendar.month_index(year, 2)) == 29 for year in (year1, year2))
    has_leap_day = (leap1 & (month1 <= 2)) | (leap2 & (month2 * 32 + day2 >= 2 * 32 + 29))
    return np.where(short, 365 + has_leap_day, average)


def days_360_month_ends(start: Ints, end: Ints, date1904: bool) -> Ints:
    """As basis 0 measures a coupon period: the 31st and the end of February are the 30th, at either end."""

    def position(date: Ints) -> Ints:
        month, day = calendar.to_month_and_day(date, date1904)
        return month * 30 + np.where(is_end_of_february(month, day), 30, np.minimum(day, 30))

    return position(end) - position(start)
