"""The date functions on a tile. `eves` has the day before each month's first, and NaN leaves a date to arrays."""

from functools import cache
from typing import Any

import numpy as np

from pebbleflow.engine.native.expressions import SharedTable
from pebbleflow.values import calendar

_MEAN_MONTH = 365.2425 / 12
# It is a date in both systems.
_LAST_DAY = calendar.LAST_SERIAL - calendar.DAYS_1900_TO_1904
_MOST_DAYS = 32_767


@cache
def month_eves(date1904: bool) -> SharedTable:
    return SharedTable(calendar.month_eve(np.arange(calendar.MONTH_COUNT + 1), date1904).astype(np.float64))


def _if_day(days: Any, result: Any) -> Any:
    return np.where((days >= 1) & (days <= _LAST_DAY), result, np.nan)


def _if_month(index: Any, days: Any) -> Any:
    return np.where((index >= 0) & (index < calendar.MONTH_COUNT), _if_day(days, days), np.nan)


def _month_index(eves: Any, days: Any) -> Any:
    # No month begins more than a few days from where months of equal length would.
    guess = np.floor((days - eves[days * 0]) / _MEAN_MONTH)
    return _if_day(days, guess - (days <= eves[guess]) + (days > eves[guess + 1]))


def _shown_day(serial: Any) -> Any:
    return np.trunc(serial + 0.5 / calendar.SECONDS_A_DAY)


def _year(eves: Any, serial: Any) -> Any:
    return np.floor(_month_index(eves, _shown_day(serial)) / 12) + 1900


def _month(eves: Any, serial: Any) -> Any:
    index = _month_index(eves, _shown_day(serial))
    return index - np.floor(index / 12) * 12 + 1


def _day(eves: Any, serial: Any) -> Any:
    days = _shown_day(serial)
    return _if_day(days, days - eves[_month_index(eves, days)])


def _date(eves: Any, year: Any, month: Any, day: Any) -> Any:
    year, day = np.floor(year), np.floor(day)
    index = np.where(year < 1900, year, year - 1900) * 12 + np.floor(month) - 1
    is_plain = (year >= 0) & (year <= 9999) & (np.abs(day) <= _MOST_DAYS)
    return np.where(is_plain, _if_month(index, eves[index] + day), np.nan)


def _edate(eves: Any, start: Any, months: Any) -> Any:
    days = np.trunc(start)
    index = _month_index(eves, days)
    moved = index + np.trunc(months)
    return _if_month(moved, np.minimum(eves[moved] + days - eves[index], eves[moved + 1]))


def _eomonth(eves: Any, start: Any, months: Any) -> Any:
    moved = _month_index(eves, np.trunc(start)) + np.trunc(months)
    return _if_month(moved, eves[moved + 1])


DATE_FUNCTIONS = {"YEAR": _year, "MONTH": _month, "DAY": _day, "DATE": _date, "EDATE": _edate, "EOMONTH": _eomonth}
