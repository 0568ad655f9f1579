"""Numbers in other bases, and Roman numerals."""

import string
from functools import cache
from itertools import permutations

import numpy as np

from pebbleflow.functions.slow import Fails, slow_function
from pebbleflow.values import NUM, VALUE, Scalar
from pebbleflow.values.coerce import number_to_text
from pebbleflow.values.typed_text import parse_number

_DIGITS = string.digits + string.ascii_uppercase
_SYSTEMS = {"BIN": (2, "binary"), "OCT": (8, "octal"), "HEX": (16, "hexadecimal")}
# Binary, octal and hexadecimal numbers have up to this many digits, and negative ones are two's complements.
_WIDTH = 10
_LONGEST_TEXT = 255
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def numeral_text(value: Scalar) -> str:
    """An argument that may be typed as a number or as text. A boolean is neither."""
    if isinstance(value, bool):
        raise Fails(VALUE)
    return number_to_text(value) if isinstance(value, float) else str(value or "")


def _read(text: str, radix: int) -> int:
    if not text.isascii() or not set(text.upper()) <= set(_DIGITS[:radix]):
        raise Fails(NUM)
    return int(text or "0", radix)


def _read_signed(value: Scalar, radix: int) -> int:
    text = numeral_text(value)
    if len(text) > _WIDTH:
        raise Fails(NUM)
    number, span = _read(text, radix), int(radix**_WIDTH)
    return number - span if number >= span // 2 else number


def _write_signed(number: int, radix: int, places: int | None) -> str:
    span = radix**_WIDTH
    if not -span // 2 <= number < span // 2 or not (places is None or 1 <= places <= _WIDTH):
        raise Fails(NUM)
    text = np.base_repr(number % span, radix)
    if places is None or number < 0:
        return text
    if len(text) > places:
        raise Fails(NUM)
    return text.zfill(places)


def _register_decimal(system: str) -> None:
    radix, word = _SYSTEMS[system]

    def to_decimal(number: Scalar) -> float:
        return float(_read_signed(number, radix))

    def from_decimal(number: int, places: int | None = None) -> str:
        return _write_signed(number, radix, places)

    to_decimal.__doc__ = f"The number that {word} digits stand for."
    from_decimal.__doc__ = f"A number in {word} digits."
    slow_function(f"{system}2DEC")(to_decimal)
    slow_function(f"DEC2{system}", strict=True)(from_decimal)


def _register_pair(source: str, target: str) -> None:
    def convert(number: Scalar, places: int | None = None) -> str:
        return _write_signed(_read_signed(number, _SYSTEMS[source][0]), _SYSTEMS[target][0], places)

    convert.__doc__ = f"{_SYSTEMS[source][1].capitalize()} digits as {_SYSTEMS[target][1]} ones."
    slow_function(f"{source}2{target}", strict=True)(convert)


for _system in _SYSTEMS:
    _register_decimal(_system)
for _source, _target in permutations(_SYSTEMS, 2):
    _register_pair(_source, _target)


@slow_function("BASE")
def base(number: float, radix: int, length: int = 0) -> str:
    """A number written in a base from 2 to 36."""
    if not (0 <= number <= 2**53 and 2 <= radix <= len(_DIGITS) and 0 <= length <= _LONGEST_TEXT):
        raise Fails(NUM)
    return np.base_repr(int(number), radix).zfill(length)


@slow_function("DECIMAL")
def decimal(text: str, radix: int) -> float:
    """The number that digits in a base from 2 to 36 stand for."""
    if len(text) > _LONGEST_TEXT:
        raise Fails(VALUE)
    if not 2 <= radix <= len(_DIGITS):
        raise Fails(NUM)
    return float(_read(text.lstrip(" "), radix))


@cache
def _roman_fragments(form: int) -> list[tuple[int, str]]:
    """Largest first. Each form lets a letter be preceded by one that is a step smaller than the form before did."""
    letters = list(_ROMAN)
    fragments = {value: letter for letter, value in _ROMAN.items()}
    for index, letter in enumerate(letters[1:]):
        classic = index - index % 2
        for smaller in letters[max(classic - form, 0) : classic + 1]:
            fragments[_ROMAN[letter] - _ROMAN[smaller]] = smaller + letter
    return sorted(fragments.items(), reverse=True)


@slow_function("ROMAN")
def roman(number: float, form: Scalar = 0.0) -> str:
    """A number in Roman numerals, from classic (form 0) to shortest (form 4)."""
    if not 0 <= number < 4000:
        raise Fails(VALUE)
    left, text = int(number), ""
    for value, fragment in _roman_fragments(_roman_form(form)):
        times, left = divmod(left, value)
        text += fragment * times
    return text


def _roman_form(form: Scalar) -> int:
    if isinstance(form, bool):
        return 0 if form else 4
    level = parse_number(form) if isinstance(form, str) else form or 0.0
    if not isinstance(level, float) or not 0 <= level < 5:
        raise Fails(VALUE)
    return int(level)


@slow_function("ARABIC")
def arabic(text: str) -> float:
    """The number that Roman numerals stand for."""
    signed = text.strip(" ")
    letters = signed.removeprefix("-").upper()
    if len(text) > _LONGEST_TEXT or not text.isascii() or not set(letters) <= set(_ROMAN):
        raise Fails(VALUE)
    total = largest = 0
    for value in map(_ROMAN.__getitem__, reversed(letters)):
        total += value if value >= largest else -value
        largest = max(largest, value)
    return float(-total if signed.startswith("-") else total)
