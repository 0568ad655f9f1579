"""Codes such as 001-23-4567, which a workbook holds as numbers with a format."""

import numpy as np
import pyarrow.compute as pc

from pebbleflow.functions.maths.rounding import round_half_away
from pebbleflow.functions.number_formats.codes import POINT, BadFormat, FormatSection, Kind, parse_format
from pebbleflow.functions.number_formats.fragments import assemble, literal, only
from pebbleflow.functions.number_formats.numbers import number_fragments
from pebbleflow.values import NUMBER, Column, Floats, Mask


def is_code_format(code: str) -> bool:
    try:
        return any(map(_lays_out_digits, parse_format(code).numbers))
    except BadFormat:
        return False


def as_shown(cells: Column, code: str) -> Column:
    """Numbers as the text that their format shows. One stays a number if that text hides a digit or its sign."""
    parsed, is_number = parse_format(code), cells.mask(NUMBER) & np.isfinite(cells.data)
    numbers = np.where(is_number, cells.data, 0.0)
    parts: list[tuple[Mask | slice, Column]] = [(slice(None), cells)]
    for section, takes, signed in zip(parsed.numbers, parsed.choices(numbers), parsed.signed(), strict=True):
        takes = takes & is_number & (signed | (numbers >= 0)) & _shown_in_full(np.abs(numbers), section)
        if _lays_out_digits(section) and takes.any():
            pieces = [
                only(literal("-"), numbers[takes] < 0),
                *number_fragments(section.tokens, np.abs(numbers[takes]))[0],
            ]
            parts.append((takes, Column.from_strings(pc.utf8_trim_whitespace(assemble(pieces, int(takes.sum()))))))
    return Column.scatter(len(cells), parts)


def _lays_out_digits(section: FormatSection) -> bool:
    """Thousands separators, percentages, fractions and exponents are for amounts, and are no part of a code."""
    is_plain = all(token.kind in (Kind.DIGIT, Kind.LITERAL) or token == POINT for token in section.tokens)
    return is_plain and section.has(Kind.DIGIT)


def _shown_in_full(sizes: Floats, section: FormatSection) -> Mask:
    after_point = section.tokens[section.tokens.index(POINT) :] if POINT in section.tokens else []
    decimals = sum(token.kind is Kind.DIGIT for token in after_point)
    # Excel shows zeros after the fifteenth digit.
    fits = (sizes < 1e15) | ((sizes < 1e16) & (sizes % 10 == 0))
    return fits & (round_half_away(sizes, np.array([float(decimals)])) == sizes)
