"""Plain numbers in a column of dates that may be something other than Excel's serial numbers."""

import re

import numpy as np

from pebbleflow.io.plain_values import date_texts, holds_dates
from pebbleflow.values import ColumnType, Field, Floats, Mask

_FIRST_YEAR, _PAST_YEARS = 1900, 2201
# Of those years, as SQLite may store dates.
_FIRST_JULIAN, _PAST_JULIAN = 2_415_020, 2_524_959
# As in 202603 and 03.2026.
_MONTHS = (r"(?P<year>[0-9]{4})(?P<month>[0-9]{2})", r"(?P<month>[0-9]{1,2})[.,](?P<year>[0-9]{4})")


def may_be_in_doubt(numbers: Floats, field: Field) -> Mask:
    """A quick look, which passes every ordinary date."""
    spans: list[tuple[float, float]] = [(_FIRST_JULIAN, _PAST_JULIAN)] if field.type is ColumnType.DATE else []
    if holds_dates(field):
        spans += [(_FIRST_YEAR, _PAST_YEARS), (_FIRST_YEAR * 100, _PAST_YEARS * 100), (1.19, 12.23)]
    found = np.zeros(len(numbers), bool)
    for first, past in spans:
        found |= (numbers >= first) & (numbers < past)
    return found


def doubt_about(word: str, number: float) -> tuple[str, str] | None:
    """The cause and the fix, if a number that `may_be_in_doubt`, spelled so, has another reading."""
    if number >= _FIRST_JULIAN:
        cause = f"{word} looks like a Julian day. To Excel it is a date after the year 8500."
        return cause, "Give it as a date. In a query to SQLite, put date() round the column."
    if _FIRST_YEAR <= number < _PAST_YEARS:
        period, start = f"the year {int(number)}", f"{int(number)}-01-01"
    elif month := _month_in(word):
        period, start = f"the month {month}", f"{month}-01"
    else:
        return None
    day = date_texts(np.floor([number]))[0].as_py()
    cause = f'"{word}" can be read as {period} or as Excel\'s serial number for {day}.'
    return cause, f"Write the whole date, as in {start} or {day}."


def _month_in(word: str) -> str:
    for found in filter(None, (re.fullmatch(pattern, word) for pattern in _MONTHS)):
        if _FIRST_YEAR <= int(found["year"]) < _PAST_YEARS and 1 <= int(found["month"]) <= 12:
            return f"{found['year']}-{found['month']:0>2}"
    return ""
