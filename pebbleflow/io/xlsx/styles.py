"""The styles part of a result workbook."""

from enum import IntEnum
from typing import NamedTuple

from pebbleflow.io.xlsx.cells import escaped_text
from pebbleflow.values import BOOLEAN, Column
from pebbleflow.workbook.formats import BUILT_IN_FORMATS

_BUILT_IN = {code: number for number, code in BUILT_IN_FORMATS.items() if number not in (*range(5, 9), *range(41, 45))}
_FIRST_OWN_FORMAT = 164
_BOOLEAN_FORMAT = '"TRUE";"TRUE";"FALSE"'
_FONT = '<font>{}<sz val="11"/><color rgb="{}"/><name val="Calibri"/><family val="2"/></font>'
_FONTS = _FONT.format("", "FF000000") + _FONT.format("<b/>", "FF000000") + _FONT.format("<b/>", "FFFFFFFF")
_FILLS = (
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>'
    '<fill><patternFill patternType="solid"><fgColor rgb="FF1F3864"/><bgColor indexed="64"/></patternFill></fill>'
)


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
