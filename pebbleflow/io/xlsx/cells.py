"""The XML of cells, a column at a time, their styles, and how wide they show."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.io.plain_values import number_texts, spelled_by_kind
from pebbleflow.values import BLANK, BOOLEAN, ERROR, NUMBER, TEXT, CellError, Column, Floats, arrow
from pebbleflow.values.arrow import holds_any, joined
from pebbleflow.values.calendar import out_of_range
from pebbleflow.values.coerce import texts_of
from pebbleflow.workbook.formats import BUILT_IN_FORMATS, is_date_format

_CONTROLS = [code for code in range(32) if chr(code) not in "\t\n"]
_ESCAPES = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;"), ("\r", "&#13;")]
_ESCAPES += [(chr(code), f"_x{code:04X}_") for code in (*_CONTROLS, 0xFFFE, 0xFFFF)]
_FIRST_BYTES = bytes(character.encode()[0] for character, _ in _ESCAPES)
# A file holds the seven classic errors as they are. Excel itself saves the newer ones as #VALUE!.
SAVED_ERRORS = ["", *(str(error if error.value <= CellError.NA.value else CellError.VALUE) for error in CellError)]
_BRACKETS = re.compile(r"\[\$([^\]-]*)[^\]]*\]|\[(?![hms]+\])[^\]]*\]")
_GENERAL_WIDTH = 15
_BUILT_IN = {code: number for number, code in BUILT_IN_FORMATS.items() if number not in (*range(5, 9), *range(41, 45))}
_FIRST_OWN_FORMAT = 164
_BOOLEAN_FORMAT = '"TRUE";"TRUE";"FALSE"'
_FONT = '<font>{}<sz val="11"/><color rgb="{}"/><name val="Calibri"/><family val="2"/></font>'
_FONTS = _FONT.format("", "FF000000") + _FONT.format("<b/>", "FF000000") + _FONT.format("<b/>", "FFFFFFFF")
_FILLS = (
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
    '<fill><patternFill patternType="solid"><fgColor rgb="FF1F3864"/><bgColor indexed="64"/></patternFill></fill>'
)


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


class Look(IntEnum):
    """Numbered as the fonts are."""

    PLAIN = 0
    BOLD = 1
    HEADER = 2


class ResultStyle(NamedTuple):
    number_format: str = "General"
    look: Look = Look.PLAIN
    # Attributes of the alignment element.
    alignment: str = ""


class Styles:
    def __init__(self) -> None:
        self._numbers = {ResultStyle(): 0}

    def number_of(self, style: ResultStyle) -> int:
        return self._numbers.setdefault(style, len(self._numbers))

    def numbers_for(self, style: ResultStyle, values: Column) -> tuple[int, int]:
        """Its number, and that for booleans. With no format of their own, LibreOffice may show those as 1 and 0."""
        for_booleans = style._replace(number_format=_BOOLEAN_FORMAT) if values.has(BOOLEAN) else style
        return self.number_of(style), self.number_of(for_booleans)

    def xml(self) -> str:
        codes = dict.fromkeys(style.number_format for style in self._numbers if style.number_format not in _BUILT_IN)
        own = {code: number for number, code in enumerate(codes, _FIRST_OWN_FORMAT)}
        formats = "".join(f'<numFmt numFmtId="{n}" formatCode="{escaped_text(code)}"/>' for code, n in own.items())
        numbers = _BUILT_IN | own
        return (
            (f'<numFmts count="{len(own)}">{formats}</numFmts>' if own else "")
            + f'<fonts count="3">{_FONTS}</fonts><fills count="3">{_FILLS}</fills>'
            '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
            '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
            f'<cellXfs count="{len(self._numbers)}">'
            + "".join(_cell_format(style, numbers[style.number_format]) for style in self._numbers)
            + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
        )


def _cell_format(style: ResultStyle, format_number: int) -> str:
    fill = 2 if style.look is Look.HEADER else 0
    return (
        f'<xf numFmtId="{format_number}" fontId="{style.look.value}" fillId="{fill}" borderId="0" xfId="0" '
        'applyNumberFormat="1" applyFont="1" applyFill="1"'
        + (f' applyAlignment="1"><alignment {style.alignment}/></xf>' if style.alignment else "/>")
    )
