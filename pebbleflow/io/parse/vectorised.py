"""The common ways to write amounts and dates, read for a whole array at once.

A text's shape is the text with each digit made 1, except a leading 0. A column has few shapes, so each is parsed
once, and says what the digits of all its texts mean. What is not read here is NaN, and is left to `scalars`.
"""

import re
from math import log10, nan

import numpy as np
import pyarrow as pa

from pebbleflow.io.parse import scalars
from pebbleflow.io.parse.scalars import MONTHS
from pebbleflow.values import Floats, Ints, arrow, calendar
from pebbleflow.values.arrow import bytes_of

# So many digits are exact as a float64, and dividing them by a power of ten then rounds only once.
_MOST_DIGITS = 15
_ZERO, _ONE = b"01"
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_TIME = r"(?: (?P<hour>[01]{1,2}):(?P<minute>11)(?::(?P<second>11))?(?: ?(?P<half>[ap])m)?)?"
_DAY, _MONTH, _YEAR = r"(?P<day>[01]1?)", r"(?P<month>[01]1?)", r"(?P<year>1111|11)"
_NAME = rf"(?P<name>{scalars.MONTH_WORD})"
_EITHER_ORDER = [
    rf"(?P<year>1111)(?P<gap>[-/.]){_MONTH}(?P=gap){_DAY}",
    rf"{_DAY}[-/. ]+{_NAME}[-/., ]+{_YEAR}",
    rf"{_NAME}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
]
_ONE_ORDER = {
    None: [],
    "dmy": [rf"{_DAY}(?P<gap>[-/.]){_MONTH}(?P=gap){_YEAR}"],
    "mdy": [rf"{_MONTH}(?P<gap>[-/.]){_DAY}(?P=gap){_YEAR}"],
}
_DATES = {order: [re.compile(day + _TIME) for day in own + _EITHER_ORDER] for order, own in _ONE_ORDER.items()}


class VectorisedParser:
    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts
        data = np.frombuffer(bytes_of(texts), np.uint8)
        bounds = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
        bounds = bounds - bounds[0]
        is_digit = data - np.uint8(_ZERO) < 10
        positions = np.flatnonzero(is_digit)
        self._digits = data[positions]
        self._bounds = np.concatenate([np.zeros(1, np.int32), np.cumsum(is_digit, dtype=np.int32)])[bounds]
        shaped = data.copy()
        shaped[positions] = _ONE
        firsts = positions[self._bounds[:-1][np.diff(self._bounds) > 0]]
        shaped[firsts[data[firsts] == _ZERO]] = _ZERO
        coded = _strings(bounds, shaped).dictionary_encode()
        self._shapes: list[str] = coded.dictionary.to_pylist()
        self._codes = arrow.to_numpy(coded.indices)

    def examples(self) -> list[str]:
        """The first text of each shape."""
        return self._texts.take(arrow.from_numpy(np.unique(self._codes, return_index=True)[1])).to_pylist()

    def numbers(self, mark: str | None) -> Floats:
        """With no `mark`, only those that read the same with either."""
        divisors = np.array([_divisor(shape, mark) for shape in self._shapes])
        return self._whole_numbers() / divisors[self._codes] + 0.0

    def dates(self, order: str | None) -> Floats:
        """With no `order`, only those that show their own."""
        layouts = np.array([_date_layout(shape, order) for shape in self._shapes])
        digits = self._whole_numbers()
        year, month, day, hour, minute, second = (
            digits // layouts[self._codes, at] % layouts[self._codes, at + 1] if layouts[:, at + 1].max() > 1 else 0
            for at in range(0, 2 * len(_PARTS), 2)
        )
        named_month, half = layouts[self._codes, -2], layouts[self._codes, -1]
        year = np.where(layouts[self._codes, 1] == 100, year + np.where(year < 30, 2000, 1900), year)
        is_time = (hour <= np.where(half < 0, 24, 12)) & (minute < 60) & (second < 60)
        hour = np.where(half < 0, hour, hour % 12 + half)
        days = _serials(year, month + named_month, np.asarray(day))
        return np.where(is_time, days + (hour * 3600 + minute * 60 + second) / 86_400, nan)

    def _whole_numbers(self) -> Ints:
        """The digits of each text run together; 0 where there are none or too many."""
        counts = np.diff(self._bounds)
        fits = (counts > 0) & (counts <= _MOST_DIGITS)
        numbers = _strings(self._bounds, self._digits, arrow.from_numpy(fits).buffers()[1]).cast(pa.int64())
        return np.where(fits, arrow.to_numpy(numbers), 0)


def _strings(bounds: np.ndarray, data: np.ndarray, filled: pa.Buffer | None = None) -> pa.Array:
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, [filled, pa.py_buffer(bounds), pa.py_buffer(data)])


def _divisor(shape: str, mark: str | None) -> float:
    """The signed power of ten that turns the digits of this shape into its value."""
    digits, readings = re.sub("[^01]", "", shape), scalars.read_number(shape)
    values = {readings.get(either) for either in (mark or scalars.MARKS)}
    if len(values) > 1 or not (value := values.pop()) or not 0 < len(digits) <= _MOST_DIGITS or not int(digits):
        return nan
    places = round(log10(int(digits)) - log10(abs(value)))
    is_scaled = 0 <= places <= _MOST_DIGITS and int(digits) / 10**places == abs(value)  # Not so with an exponent.
    return (10.0**places if value > 0 else -(10.0**places)) if is_scaled else nan


def _date_layout(shape: str, order: str | None) -> list[int]:
    """A divisor and a modulus for each part, the month if it is named, and the hours that am or pm adds (or -1)."""
    shape = " ".join(shape.lower().split())
    found = next((found for pattern in _DATES[order] if (found := pattern.fullmatch(shape))), None)
    if not found:
        return [1, 1] * len(_PARTS) + [0, -1]
    parts, layout = found.groupdict(), []
    for part in _PARTS:
        after = shape.count("1", found.end(part)) if parts.get(part) else 0
        layout += [10**after, 10 ** len(parts.get(part) or "")]
    return [*layout, MONTHS.get(parts.get("name", ""), 0), {"a": 0, "p": 12}.get(parts["half"], -1)]


def _serials(year: Ints, month: Ints, day: Ints) -> Floats:
    length = calendar.month_length(calendar.month_index(year, month))
    found = calendar.to_serials(year, month, day)
    is_real = (year >= 1900) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= length)
    return np.where(is_real & calendar.on_calendar(found), found, nan)
