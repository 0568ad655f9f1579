"""Dates and times put together and taken apart."""

import numpy as np

from pebbleflow.functions.dates.serials import nearest_day, unless_invalid, whole
from pebbleflow.functions.parameters import Context, Numbers, StrictNumbers, StrictWholes, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import Floats, Ints, calendar

_LARGEST_PART = 32_767
_ISO_WEEKS = 21


@function("DATE")
def date(year: Numbers, month: Numbers, day: Numbers, *, context: Context) -> Floats:
    """The date with this year, month and day."""
    years, months, days = (whole(np.floor(part)) for part in (year, month, day))
    index = np.asarray(calendar.month_index(np.where(years < 1900, years + 1900, years), months))
    # Excel holds the day in 16 bits, and takes any that does not fit as the largest.
    days = np.where((days > _LARGEST_PART) | (days < -_LARGEST_PART - 1), _LARGEST_PART, days)
    serials = calendar.month_eve(index, context.date1904) + days
    invalid = (years < 0) | (years > 9999) | (index < 0) | (index > calendar.MONTH_COUNT)
    return unless_invalid(serials, serials, date1904=context.date1904, also=invalid)


@function("TIME")
def time(hour: Wholes, minute: Wholes, second: Wholes) -> Floats:
    """The time of day with this hour, minute and second."""
    seconds = hour * 3600 + minute * 60 + second
    invalid = (seconds < 0) | (np.maximum(np.maximum(hour, minute), second) > _LARGEST_PART)
    return np.where(invalid, np.nan, seconds / calendar.SECONDS_A_DAY % 1)


@function("YEAR", summary="The year of a date.", part=0)
@function("MONTH", summary="The month of a date, from 1 to 12.", part=1)
@function("DAY", summary="The day of the month of a date.", part=2)
def _date_part(serial: Numbers, *, context: Context, part: int) -> Floats:
    days = nearest_day(serial)
    found = calendar.to_dates(days, context.date1904)[part]
    return unless_invalid(found, days, date1904=context.date1904, also=serial < 0)


@function("HOUR", summary="The hour of a time, from 0 to 23.", seconds_each=3600, count=24)
@function("MINUTE", summary="The minute of a time.", seconds_each=60, count=60)
@function("SECOND", summary="The second of a time.", seconds_each=1, count=60)
def _time_part(serial: Numbers, *, context: Context, seconds_each: int, count: int) -> Floats:
    seconds = calendar.days_and_seconds(serial)[1]
    return unless_invalid(seconds // seconds_each % count, serial, date1904=context.date1904)


def _first_weekday(numbering: Floats) -> Floats:
    """The day on which weeks begin, with 0 for Monday; NaN for an unknown numbering."""
    choices = [numbering == 1, numbering == 2, (numbering >= 11) & (numbering <= 17)]
    return np.select(choices, [6, 0, numbering - 11], np.nan)


@function("WEEKDAY")
def weekday(serial: Numbers, numbering: Wholes = default(1.0, empty=0.0), *, context: Context) -> Floats:
    """The day of the week of a date; by default from 1 for Sunday to 7."""
    from_zero = numbering == 3
    first = _first_weekday(numbering - from_zero)
    found = (calendar.weekdays(nearest_day(serial), context.date1904) - whole(first)) % 7 + 1 - from_zero
    return unless_invalid(found, serial, date1904=context.date1904, also=np.isnan(first))


def _day_of_year(days: Ints, date1904: bool) -> Ints:
    """From 0."""
    return days - calendar.to_serials(calendar.to_dates(days, date1904)[0], 1, 1, date1904)


def _iso_week(days: Ints, date1904: bool) -> Ints:
    thursday = days - calendar.weekdays(days, date1904) + 3 + calendar.DAYS_1900_TO_1904 * date1904
    return np.where(thursday < 1, 52, _day_of_year(thursday, False) // 7 + 1)


@function("WEEKNUM")
def weeknum(serial: StrictNumbers, numbering: StrictWholes = default(1.0), *, context: Context) -> Floats:
    """The week of the year of a date, where week 1 holds 1 January."""
    days, first, iso = whole(serial), _first_weekday(numbering), numbering == _ISO_WEEKS
    elapsed = _day_of_year(days, context.date1904)
    weeks = (elapsed + (calendar.weekdays(days - elapsed, context.date1904) - whole(first)) % 7) // 7 + 1
    if iso.any():
        weeks = np.where(iso, _iso_week(days, context.date1904), weeks)
    return unless_invalid(weeks, serial, date1904=context.date1904, also=np.isnan(first) & ~iso)


@function("ISOWEEKNUM")
def isoweeknum(serial: Numbers, *, context: Context) -> Floats:
    """The ISO 8601 week of the year of a date."""
    return unless_invalid(_iso_week(nearest_day(serial), context.date1904), serial, date1904=context.date1904)


@function("NOW", volatile=True)
def now(*, context: Context) -> Floats:
    """The date and time of the run."""
    return np.array([context.now])


@function("TODAY", volatile=True)
def today(*, context: Context) -> Floats:
    """The date of the run."""
    return np.floor([context.now])
