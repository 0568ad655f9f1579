"""Excel's serial numbers (1900 system) to and from the calendar."""

from datetime import date, datetime, time, timedelta

import numpy as np

from pebbleflow.values import Floats, Ints, Mask
from pebbleflow.values.calendar import out_of_range

DAY_MILLISECONDS = 86_400_000
_UNIX_EPOCH = 25_569
# Excel counts a 29 February 1900 that never was, so earlier days are one off.
_FALSE_LEAP_DAY = 60
_DAY_ZERO = date(1899, 12, 30).toordinal()


def serial_of(moment: date | time | timedelta) -> float:
    """By the clock on the wall: Excel has no time zones. Negative before Excel's first day."""
    if isinstance(moment, timedelta):
        return moment.total_seconds() / 86_400
    if isinstance(moment, time):
        return (moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6) / 86_400
    days = moment.toordinal() - _DAY_ZERO
    return days - (days <= _FALSE_LEAP_DAY) + (serial_of(moment.time()) if isinstance(moment, datetime) else 0.0)


def from_unix(ticks: Ints, ticks_a_day: int) -> Floats:
    days, rest = np.divmod(ticks.astype(np.int64), ticks_a_day)
    days += _UNIX_EPOCH
    return days - (days <= _FALSE_LEAP_DAY) + rest / ticks_a_day


def unix_days(serials: Floats) -> Floats:
    return serials + (serials < _FALSE_LEAP_DAY) - _UNIX_EPOCH


def unix_milliseconds(serials: Floats) -> Ints:
    return np.rint(unix_days(serials) * DAY_MILLISECONDS).astype(np.int64)


def on_calendar(serials: Floats) -> Mask:
    return ~out_of_range(serials) & (np.floor(serials) != _FALSE_LEAP_DAY)
