"""Sections that show a date, a time or an elapsed time."""

import numpy as np

from pebbleflow.functions.number_formats.codes import POINT, BadFormat, FormatSection, Kind, Token
from pebbleflow.functions.number_formats.fragments import Fragment, literal, literals, whole_number
from pebbleflow.functions.number_formats.locales import Locale
from pebbleflow.values import Floats, Ints, calendar

_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_MOST_DECIMALS = 3
_BUDDHIST_ERA = 543


def datetime_fragments(section: FormatSection, serials: Floats, date1904: bool) -> list[Fragment]:
    """The fragments for serial numbers that are in range."""
    tokens = section.tokens
    _check_locale(section)
    decimals = _second_decimals(tokens)
    precision = max(decimals.values(), default=0)
    ticks = (serials * calendar.SECONDS_A_DAY * 10**precision + 0.5).astype(np.int64)
    seconds = ticks // 10**precision
    days = seconds // calendar.SECONDS_A_DAY
    dates = (*calendar.to_dates(days, date1904), calendar.weekdays(days, date1904))
    minutes = _minute_tokens(tokens)
    twelve_hours = any(token.kind is Kind.DATE and "/" in token.text for token in tokens)
    fragments: list[Fragment] = []
    for index, (kind, text) in enumerate(tokens):
        if index in decimals:
            fragments += whole_number(ticks // 10 ** (precision - decimals[index]) % 10, 1)
        elif kind is Kind.ELAPSED:
            fragments += whole_number(seconds // _SECONDS_IN[text[0]], len(text))
        elif kind is Kind.DATE and (index in minutes or text[0] in "hHsSaA"):
            fragments += _time_part(text, seconds, twelve_hours)
        elif kind is Kind.DATE:
            fragments += _date_part(text.lower(), dates, section.locale)
        elif kind in (Kind.LITERAL, Kind.MARK):
            fragments.append(literal(text))
        else:
            raise BadFormat
    return fragments


def _check_locale(section: FormatSection) -> None:
    locale = section.locale
    if locale.calendar > 2:
        raise locale.refusal("dates in another calendar")
    for part in (token.text.lower() for token in section.tokens if token.kind is Kind.DATE):
        # Some languages have eras, and their own words for the halves of the day.
        if (part[0] in "eg" or part == "am/pm") and not locale.language.months:
            raise locale.refusal(f'"{part}"')


def _second_decimals(tokens: list[Token]) -> dict[int, int]:
    """The tokens that are the zeros of `ss.00`, and each one's decimal place."""
    positions: dict[int, int] = {}
    for index, token in enumerate(tokens[1:], 1):
        if token == Token(Kind.DIGIT, "0") and (tokens[index - 1] == POINT or index - 1 in positions):
            positions[index] = positions.get(index - 1, 0) + 1
    if max(positions.values(), default=0) > _MOST_DECIMALS:
        raise BadFormat
    return positions


def _minute_tokens(tokens: list[Token]) -> set[int]:
    """`m` and `mm` are minutes after hours, and next to seconds that have no minutes yet. Otherwise, months."""
    parts = [(index, t.text.lower()) for index, t in enumerate(tokens) if t.kind in (Kind.DATE, Kind.ELAPSED)]
    letters = [" ", *(text[0] for _, text in parts), " "]
    found: set[int] = set()
    for position, (index, text) in enumerate(parts):
        before, after = letters[position], letters[position + 2]
        if text in ("m", "mm") and (before == "h" or after == "s" or (before == "s" and not found)):
            found.add(index)
    return found


def _time_part(code: str, seconds: Ints, twelve_hours: bool) -> list[Fragment]:
    letter = code[0].lower()
    if letter == "a":
        halves = ["AM", "PM"] if len(code) > len("A/P") else code.split("/")
        return [literals(halves)[seconds // (calendar.SECONDS_A_DAY // 2) % 2]]
    counts = seconds // _SECONDS_IN[letter] % (24 if letter == "h" else 60)
    return whole_number((counts + 11) % 12 + 1 if letter == "h" and twelve_hours else counts, min(len(code), 2))


def _date_part(code: str, dates: tuple[Ints, ...], locale: Locale) -> list[Fragment]:
    years, months, days, weekdays = dates
    letter, length = code[0], len(code)
    if letter == "g":
        return []  # The era, which this calendar leaves out.
    if letter in "yeb":
        years = years + _BUDDHIST_ERA * (letter == "b")
        return whole_number(years, 4) if length > 2 or letter == "e" else whole_number(years % 100, 2)
    if length <= 2:
        return whole_number(months if letter == "m" else days, length)
    return [literals(locale.names(code))[months - 1 if letter == "m" else weekdays]]
