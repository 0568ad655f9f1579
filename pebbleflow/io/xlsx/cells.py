"""The XML of cells, a column at a time, and how wide they show."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.io.plain_values import number_texts, spelled_by_kind, texts_of
from pebbleflow.values import BLANK, BOOLEAN, ERROR, NUMBER, TEXT, CellError, Column, Floats, arrow
from pebbleflow.values.arrow import holds_any, joined
from pebbleflow.values.calendar import out_of_range
from pebbleflow.workbook.formats import is_date_format

_CONTROLS = [code for code in range(32) if chr(code) not in "\t\n"]
_ESCAPES = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;"), ("\r", "&#13;")]
_ESCAPES += [(chr(code), f"_x{code:04X}_") for code in (*_CONTROLS, 0xFFFE, 0xFFFF)]
_FIRST_BYTES = bytes(character.encode()[0] for character, _ in _ESCAPES)
# A file holds the seven classic errors as they are. Excel itself saves the newer ones as #VALUE!.
SAVED_ERRORS = ["", *(str(error if error.value <= CellError.NA.value else CellError.VALUE) for error in CellError)]
_BRACKETS = re.compile(r"\[\$([^\]-]*)[^\]]*\]|\[(?![hms]+\])[^\]]*\]")
_GENERAL_WIDTH = 15


def escaped(texts: pa.Array) -> pa.Array:
    if holds_any(texts, b"_"):
        texts = pc.replace_substring_regex(texts, "_(x[0-9A-Fa-f]{4})", r"_x005F_\1")
    if holds_any(texts, _FIRST_BYTES):
        for character, escape in _ESCAPES:
            if holds_any(texts, character.encode()[:1]):
                texts = pc.replace_substring(texts, character, escape)
    return texts


def escaped_text(text: str) -> str:
    return escaped(arrow.strings([text]))[0].as_py()


def cell_endings(column: Column, style: int, boolean_style: int, is_date: bool = False) -> pa.Array:
    """What follows `<c r="A1` for each value."""
    styled = f'" s="{style}"' if style else '"'

    def spell(part: Column, kind: int) -> Column:
        if kind == NUMBER:
            digits = number_texts(part.data)
            cells = joined(f"{styled}><v>", digits, "</v></c>")
            if is_date and (odd := out_of_range(part.data)).any():
                cells = pc.if_else(arrow.from_numpy(odd), joined('"><v>', digits, "</v></c>"), cells)  # Not ####.
            return Column.from_strings(cells)
        if kind == TEXT:
            opening = f'{styled} t="inlineStr"><is><t xml:space="preserve">'
            return Column(part.data, TEXT, joined(opening, escaped(part.texts), "</t></is></c>"))
        endings = {
            BOOLEAN: [f'" s="{boolean_style}" t="b"><v>{truth}</v></c>' for truth in (0, 1)],
            ERROR: [f'{styled} t="e"><v>{code}</v></c>' for code in SAVED_ERRORS],
            BLANK: [f"{styled}/>"],
        }
        return Column(part.data, TEXT, arrow.strings(endings[kind]))

    if (unreal := ~np.isfinite(column.data)).any():
        column = column.with_error(CellError.NUM, unreal)
    return texts_of(spelled_by_kind(column, spell))


def text_lengths(column: Column) -> Floats:
    """Each value's characters as Excel counts them, where an emoji is two. 0 for what is not text."""
    if not column.has(TEXT):
        return np.zeros(len(column))
    column = column.trimmed()
    lengths = arrow.to_numpy(pc.utf8_length(column.texts))
    if holds_any(column.texts, bytes(range(0xF0, 0xF5))):
        lengths = lengths + arrow.to_numpy(pc.count_substring_regex(column.texts, r"[\x{10000}-\x{10FFFF}]"))
    return lengths[column.text_codes()] * column.mask(TEXT)


def number_width(column: Column, code: str) -> float:
    """About how many characters the widest value that is not text takes: never too few."""
    width = 7 if column.has(ERROR) else 6 if column.has(BOOLEAN) else 0
    if not column.has(NUMBER):
        return width
    numbers = column.data[column.mask(NUMBER) & np.isfinite(column.data)]
    largest, sign = float(np.abs(numbers).max(initial=0)), bool((numbers < 0).any())
    if code.lower() in ("general", "@"):
        decimals = 0 if (numbers == np.trunc(numbers)).all() else 3 if _are_cents(numbers) else 15
        return max(width, sign + min(len(f"{largest:.0f}") + decimals, _GENERAL_WIDTH))
    sections = _BRACKETS.sub(r"\1", code).split(";")[:3]
    if is_date_format(code):
        spelled = re.sub("mmmm+|dddd+", "Wednesday", sections[0].lower())
        return max(width, len(re.sub(r"\b[dmhs]\b", "00", re.sub(r'["\\]', "", spelled))) + 2)
    return max(width, *(sign + _section_width(section, largest) for section in sections))


def _are_cents(numbers: Floats) -> bool:
    cents = numbers % 1 * 100
    return bool((np.abs(cents - np.rint(cents)) < 1e-6).all())


def _section_width(section: str, largest: float) -> int:
    shown = re.sub(r'["\\_]|\*.', "", section)
    placeholders = re.search(r"[#0?][#0?,]*", shown)
    digits = len(f"{min(largest, 1e300) * 100 ** min(shown.count('%'), 2):.0f}")
    if not placeholders or re.search("[eE][-+]", shown):
        return len(shown) + (0 if placeholders else digits)
    digits += (digits - 1) // 3 if "," in placeholders[0] else 0
    return len(shown) + max(digits - len(placeholders[0]), 0)
