"""Numbers, dates and times as Excel reads what is typed into a cell, in the en-US locale."""

import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.values import arrow, calendar
from pebbleflow.values.scalars import Floats

_DIGITS_KEPT = 15
_TOO_LARGE, _TOO_SMALL = 1e308, 2.2250738585072014e-308

_AMOUNT = re.compile(
    r"(?P<before>[-+($€% ]*)"
    r"(?:(?P<units>\d+) +(?P<numerator>\d{1,5})/(?P<denominator>\d{1,5})"
    r"|(?=\.?\d)(?P<whole>\d*(?:(?<=\d),\d{3,})*)(?:\.(?P<decimals>\d*))?(?:[eE](?P<exponent>[-+]?\d{1,4}))?)"
    r"(?P<after>[)€% ]*)",
    re.ASCII,
)
# What may stand around the digits, which are written as n: at most one sign, and at most one unit.
_SIGNS = {"n": 1, "+n": 1, "-n": -1, "(n)": -1}
_UNITS = re.compile("[$€%]")
# Only a month's name starts with a letter, which spares IDs such as P00123 the slow reading.
_POSSIBLE_START = f"^([^a-z]|{'|'.join(name[:3] for name in calendar.MONTH_NAMES)})"
LONGEST_INPUT = 255
# A month may be cut short anywhere after its third letter.
_MONTHS = {
    name[:length].lower(): number
    for number, name in enumerate(calendar.MONTH_NAMES, 1)
    for length in range(3, len(name) + 1)
}
_TIME = re.compile(
    r"(?<![^ ])(?=\d+ ?:|\d+ [ap]m?(?![^ ]))(?P<first>\d{1,4})"
    r"(?: ?: ?(?:(?P<second>\d{1,4})(?: ?:(?: ?(?P<third>\d{1,4}))?)?(?P<fraction>\.\d*)?)?)?"
    r"(?: (?P<half>[ap])m?)?(?![^ ])",
    re.ASCII,
)
_MARK, _GAP = " ?[-/] ?", "(?: ?[-/] ?| ?)"
_DAY, _MONTH, _NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", "(?P<month>[a-z]+)"
_YEAR, _FULL_YEAR = r"(?P<year>\d{4}|\d\d?)", r"(?P<year>\d{4})"
# The first that gives a real date wins: 1/13 is 13 January, and 1/32 is January 1932.
_DATES = [
    re.compile(spelling, re.ASCII)
    for spelling in (
        _MONTH + _MARK + _DAY + _MARK + _YEAR,
        _FULL_YEAR + _MARK + r"(?P<month>\d\d?|[a-z]+)" + _MARK + _DAY,
        _DAY + _GAP + _NAME + f"(?:{_GAP}|, )" + _YEAR,
        _NAME + _GAP + _DAY + " ?, " + _YEAR,
        _NAME + _MARK + _DAY + _MARK + _YEAR,
        _MONTH + _MARK + _DAY,
        _NAME + _GAP + _DAY,
        _DAY + _GAP + _NAME,
        _MONTH + _MARK + _YEAR,
        _NAME + f"(?:{_GAP}|, )" + _YEAR,
        _FULL_YEAR + _MARK + _MONTH,
        _DAY + _MARK + _MONTH,
    )
]


def parse_number(text: str, date1904: bool = False, this_year: int | None = None) -> float | None:
    """The number, percentage, amount, date or time that the text spells; None if it spells none.

    A date with no year is in `this_year`, by default the clock's.
    """
    number = _parse_amount(text.strip(" "))
    return parse_datetime(text, date1904, this_year) if number is None else number


def parse_numbers(texts: pa.Array, date1904: bool = False, this_year: int | None = None) -> Floats:
    """`parse_number` of each text, with NaN for None."""
    numbers = np.full(len(texts), np.nan)
    is_short = arrow.to_numpy(pc.binary_length(texts)) <= _DIGITS_KEPT
    plain = is_short & arrow.to_numpy(pc.match_substring_regex(texts, r"^-?[0-9]+(\.[0-9]+)?$"))
    numbers[plain] = arrow.to_numpy(texts.filter(arrow.from_numpy(plain)).cast(pa.float64())) + 0.0
    if not plain.all():
        others = ~plain & arrow.to_numpy(pc.match_substring_regex(texts, "[0-9]"))
        others &= arrow.to_numpy(pc.match_substring_regex(texts, _POSSIBLE_START, ignore_case=True))
        coded = pc.dictionary_encode(texts.filter(arrow.from_numpy(others)))
        parsed = [parse_number(text, date1904, this_year) for text in coded.dictionary.to_pylist()]
        numbers[others] = np.array(parsed, np.float64)[arrow.to_numpy(coded.indices)]
    return numbers


def _parse_amount(text: str) -> float | None:
    if len(text) > LONGEST_INPUT or not (found := _AMOUNT.fullmatch(text)):
        return None
    marks = f"{found['before']}n{found['after']}".replace(" ", "")
    sign = _SIGNS.get(_UNITS.sub("", marks, count=1))
    if sign is None:
        return None
    places = 2 if "%" in marks else 0
    if found["units"]:
        if not int(found["denominator"]):
            return None
        return sign * (int(found["units"]) + int(found["numerator"]) / int(found["denominator"])) / 10**places + 0.0
    decimals = found["decimals"] or ""
    digits = (found["whole"].replace(",", "") + decimals).lstrip("0")
    # Excel drops the digits past the fifteenth, without rounding.
    exponent = int(found["exponent"] or 0) - len(decimals) - places + len(digits[_DIGITS_KEPT:])
    size = float(f"0{digits[:_DIGITS_KEPT]}e{exponent}")
    return None if size >= _TOO_LARGE else sign * size if size >= _TOO_SMALL else 0.0


def parse_datetime(text: str, date1904: bool = False, this_year: int | None = None) -> float | None:
    """The serial number of a date, a time, or both; None if the text is none of these."""
    # A space in front spoils a date, though not a number or a time.
    text = re.sub(" +", " ", text.rstrip(" ").lower())
    if len(text) > LONGEST_INPUT:
        return None
    if not (found := _TIME.search(text)):
        return _parse_date(text, date1904, this_year)
    before, after = text[: found.start()].rstrip(" "), text[found.end() :].strip(" ")
    day = _parse_date(before or after, date1904, this_year) if before or after else 0.0
    seconds = _seconds(found)
    if day is None or seconds is None or (before and after):
        return None
    return day + seconds / calendar.SECONDS_A_DAY


def _seconds(time: re.Match[str]) -> float | None:
    hours, minutes, seconds = (int(time[part] or 0) for part in ("first", "second", "third"))
    if time["fraction"] and not time["third"]:
        hours, minutes, seconds = 0, hours, minutes
    # One part may run past its usual end, as in 25:00 or 0:90, but not with AM or PM.
    overflows = (hours > 23) + (minutes > 59) + (seconds > 59)
    if overflows > 1 or (time["half"] and (overflows or hours > 12)):
        return None
    if time["half"]:
        hours = hours % 12 + 12 * (time["half"] == "p")
    return hours * 3600 + minutes * 60 + seconds + round(float(f"0{time['fraction'] or ''}"), 3)


def _parse_date(text: str, date1904: bool, this_year: int | None) -> float | None:
    for spelling in _DATES:
        if not (found := spelling.fullmatch(text)):
            continue
        parts = found.groupdict()
        year = _full_year(parts["year"]) if "year" in parts else this_year or datetime.date.today().year
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.get(parts["month"], 0)
        day, index = int(parts.get("day", 1)), calendar.month_index(year, month)
        if year >= (1904 if date1904 else 1900) and 1 <= month <= 12 and 1 <= day <= calendar.month_length(index):
            return float(calendar.month_eve(index, date1904) + day)
    return None


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 30 else 1900)
