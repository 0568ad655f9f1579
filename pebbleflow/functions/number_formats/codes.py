"""A format code, such as `#,##0.00;(#,##0.00)`, read into sections of tokens."""

import operator
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pebbleflow.functions.number_formats.locales import Locale, locale_of
from pebbleflow.values import Floats, Mask

_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq, "<>": operator.ne, ">=": operator.ge, ">": operator.gt,
}  # fmt: skip
_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|_(?P<space>.)|\*(?P<fill>.)|\[(?P<bracket>[^\]]*)\]'
    r"|(?P<general>general)|(?P<exponent>e[-+])|(?P<date>am/pm|a/p|y+|m+|d+|h+|s+|e+|b+|g+)|(?P<digit>[0#?])"
    r"|(?P<mark>[.,%/@;])|(?P<refused>[n\[\\_*])|(?P<plain>.)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_CONDITION = re.compile(r"(<[=>]?|>=?|=) *([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *")
_COLOUR = re.compile(r"black|blue|cyan|green|magenta|red|white|yellow|color ?\d+")
_CURRENCY_AND_LOCALE = re.compile(r"\$([^-]*)(?:-(.*))?")


class BadFormat(ValueError):
    """Excel would not accept this format code."""


class Kind(Enum):
    LITERAL = auto()
    DIGIT = auto()
    # One of . , % / whose meaning depends on where it stands.
    MARK = auto()
    EXPONENT = auto()
    DATE = auto()
    ELAPSED = auto()
    GENERAL = auto()
    TEXT = auto()


class Token(NamedTuple):
    kind: Kind
    text: str


POINT, COMMA, PERCENT, SLASH = (Token(Kind.MARK, mark) for mark in ".,%/")


@dataclass
class FormatSection:
    tokens: list[Token]
    condition: tuple[str, float] | None = None
    locale: Locale = Locale()

    def has(self, *kinds: Kind) -> bool:
        return any(token.kind in kinds for token in self.tokens)


@dataclass(frozen=True)
class Format:
    numbers: list[FormatSection]
    text: FormatSection | None

    def choices(self, numbers: Floats) -> list[Mask]:
        """For each section for numbers, the numbers that it takes."""
        left, chosen = np.ones(len(numbers), bool), []
        for section in self.numbers:
            takes = left
            if section.condition:
                takes = left & _COMPARISONS[section.condition[0]](numbers, section.condition[1])
            chosen.append(takes)
            left = left & ~takes
        return chosen

    def signed(self) -> list[bool]:
        """For each section, whether it writes a minus. One that can take no positive number does not."""
        bounds = np.array([0.0, *(section.condition[1] for section in self.numbers if section.condition)])
        probes = np.concatenate([bounds, np.nextafter(bounds, np.inf)])
        return [bool(takes.any()) for takes in self.choices(probes[probes > 0])]


@lru_cache(maxsize=1024)
def parse_format(code: str) -> Format:
    sections = _sections(code)
    text = sections.pop() if len(sections) == 4 or sections[-1].has(Kind.TEXT) else None
    if len(sections) > 3 or (text and text.has(Kind.DIGIT, Kind.DATE, Kind.ELAPSED)):
        raise BadFormat(code)
    if len(sections) > 1:
        takes_zero = len(sections) == 2 and not sections[1].condition
        sections[0].condition = sections[0].condition or (">=" if takes_zero else ">", 0.0)
        if len(sections) == 3:
            sections[1].condition = sections[1].condition or ("<", 0.0)
    if not sections or (len(sections) == 1 and sections[0].condition):
        sections.append(FormatSection([Token(Kind.GENERAL, "")]))
    return Format(sections, text)


def _sections(code: str) -> list[FormatSection]:
    sections = [FormatSection([])]
    for found in _TOKEN.finditer(code):
        group = found.lastgroup or ""
        text, tokens = found[group], sections[-1].tokens
        match group:
            case "refused":
                raise BadFormat(code)
            case "bracket":
                _read_bracket(text, sections[-1])
            case "mark" if text == ";":
                sections.append(FormatSection([]))
            case "mark" if text == "@":
                tokens.append(Token(Kind.TEXT, text))
            case "quoted" | "escaped" | "plain":
                tokens.append(Token(Kind.LITERAL, text))
            case "space":
                tokens.append(Token(Kind.LITERAL, " "))
            case "fill":
                pass  # It fills a cell's width, and a text has none.
            case _:
                tokens.append(Token(Kind[group.upper()], text))
    return sections


def _read_bracket(text: str, section: FormatSection) -> None:
    lower = text.lower()
    if re.fullmatch("h+|m+|s+", lower):
        section.tokens.append(Token(Kind.ELAPSED, lower))
    elif found := _CONDITION.fullmatch(lower):
        section.condition = found[1], float(found[2])
    elif found := _CURRENCY_AND_LOCALE.fullmatch(text):
        section.tokens.append(Token(Kind.LITERAL, found[1]))
        section.locale = locale_of(found[2] or "")
    elif not _COLOUR.fullmatch(lower):
        raise BadFormat(text)
