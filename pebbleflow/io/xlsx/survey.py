"""What calamine does not tell of an .xlsx sheet, found by searching its XML."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from pebbleflow.io.xlsx import normalise
from pebbleflow.io.xlsx.aggregates import AggregateFinder
from pebbleflow.values.addresses import column_letters, column_number
from pebbleflow.workbook.container import open_xlsx, reporting_damage
from pebbleflow.workbook.lookups import read_styles
from pebbleflow.workbook.model import ExcelTable
from pebbleflow.workbook.parts import Package, is_on, link_id_of, part_key, parts_of_kind, rectangle_of, unescaped
from pebbleflow.workbook.sheets import read_table

_ADDRESS = re.compile(rb""" r=["']([A-Z]{1,3})([0-9]+)""")
_FAR_CELL = re.compile(rb""" r=["']([A-Z]{2,3})[0-9]+["'][^>/]*>""")
_NO_VALUE = re.compile(rb"<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(<v\s*/>|<v></v>)?\s*</c>")
_ZERO = re.compile(rb"<f\b[^>]*?(?:/>|>[^<]*</f>)\s*<v>0(?:\.0)?</v>")
_ARRAY_EXTENT = re.compile(rb"""<f(?=[^>]* t=["']array)[^>]* ref=["']([^"']+)""")
_FORMULA = re.compile(rb"<f\b")


@dataclass
class Survey:
    # The rectangle from A1 that calamine would hold in memory, counting at least 26 columns.
    rows: int = 0
    columns: int = 26
    # By column: the rows of formulas that have no saved value, or none that can be trusted.
    unsaved: dict[int, list[int]] = field(default_factory=dict)
    aggregates: AggregateFinder | None = None
    # Whether calamine would misread a value as it is spelled.
    has_rare_values: bool = False


class XlsxFile:
    def __init__(self, path: Path, place: str) -> None:
        self._path, self._place = path, place
        with open_xlsx(path, place) as archive, reporting_damage(place):
            package = Package(archive)
            self._main = package.main_part()
            book, links = package.tree(self._main), package.links(self._main)
            self._styles = list(filter(package.has, parts_of_kind(links, "styles")))
            ids = {unescaped(sheet.attrib["name"]): link_id_of(sheet) for sheet in book.iterfind("{*}sheets/{*}sheet")}
            self._parts = {name: links[id].part for name, id in ids.items() if id and links[id].kind == "worksheet"}
            # Not customXml, which holds no cells, and which Excel itself saves in UTF-16.
            folders = ("_rels/", posixpath.dirname(part_key(self._main)))
            names = (name for name in archive.namelist() if part_key(name).startswith(folders))
            self._xml_parts = [name for name in names if name.lower().endswith((".xml", ".rels"))]
            encodings = {normalise.encoding_of(archive.open(name).read(512)) for name in self._xml_parts}
        self._is_usual = all(ids.values()) and encodings == {"utf-8"}
        self.sheet_names = list(self._parts)
        self.date1904 = any(is_on(element, "date1904") for element in book.iterfind("{*}workbookPr"))
        self.manual_calculation = any(element.get("calcMode") == "manual" for element in book.iterfind("{*}calcPr"))
        self._asks_to_calculate = any(is_on(element, "fullCalcOnLoad") for element in book.iterfind("{*}calcPr"))

    def survey(self, sheet: str) -> Survey:
        aggregates = AggregateFinder(sheet, self._tables(sheet))
        survey, addresses = Survey(aggregates=aggregates), normalise.Addresses()
        with reporting_damage(self._place):
            for xml in self._xml(sheet):
                if _FORMULA.search(xml):
                    xml = addresses.added_to(xml)
                    self._note_unsaved(xml, survey)
                    aggregates.read(xml)
                else:
                    addresses.skip(xml)
                if (end := max(xml.rfind(b"</v>"), xml.rfind(b"</is>"))) > 0:
                    survey.rows = max(survey.rows, _cell_at(xml, end)[0] or addresses.row)
                far = (column_number(letters.decode()) for letters in set(_FAR_CELL.findall(xml)))
                survey.columns = max(survey.columns, *far, 0)
                survey.has_rare_values = survey.has_rare_values or normalise.has_rare_values(xml)
        return survey

    def _tables(self, sheet: str) -> list[ExcelTable]:
        with open_xlsx(self._path, self._place) as archive, reporting_damage(self._place):
            package = Package(archive)
            parts = filter(package.has, parts_of_kind(package.links(self._parts[sheet]), "table"))
            return [read_table(package.tree(part)) for part in parts]

    def _note_unsaved(self, xml: bytes, survey: Survey) -> None:
        if self.manual_calculation:
            starts = [found.start() for found in _FORMULA.finditer(xml)]
        else:
            # An empty value in a cell of text is a saved "".
            empty = ((found.start(), found[1]) for found in _NO_VALUE.finditer(xml))
            starts = [start for start, value in empty if not (value and b't="str"' in _opening_tag(xml, start))]
            # Some programs save 0 for a formula whose value they are not told, and ask Excel to calculate on opening.
            starts += [found.start() for found in _ZERO.finditer(xml)] if self._asks_to_calculate else []
        for start in sorted(starts):
            row, column = _cell_at(xml, start)
            survey.unsaved.setdefault(column, []).append(row)
            if array := _ARRAY_EXTENT.match(xml, start):
                extent = rectangle_of(array[1].decode())
                for filled in range(extent.left, extent.right + 1):
                    survey.unsaved.setdefault(filled, []).append(extent.bottom)

    def for_calamine(self, sheet: str, survey: Survey) -> Path | BytesIO:
        """The file itself or, if it is spelled in a way that calamine misreads, a copy with this one sheet's cells."""
        if self._is_usual and not survey.has_rare_values:
            return self._path
        copy, sheets = BytesIO(), {part_key(part): name for name, part in self._parts.items()}
        with (
            open_xlsx(self._path, self._place) as archive,
            reporting_damage(self._place),
            ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as respelled,
        ):
            for name in self._xml_parts:
                chunks = normalise.utf8_chunks(archive.open(name))
                if part_key(name) == part_key(self._main):
                    respelled.writestr(name, normalise.without_macro_modules(b"".join(chunks)))
                elif (owner := sheets.get(part_key(name))) in (None, sheet):
                    with respelled.open(name, "w", force_zip64=True) as part:
                        for xml in normalise.whole_rows(chunks) if owner else chunks:
                            part.write(normalise.with_usual_values(xml, self.date1904) if owner else xml)
        copy.seek(0)
        return copy

    def number_formats(self, sheet: str, column: int, is_wanted: Callable[[str], bool]) -> dict[int, str]:
        """By row, the wanted formats in one column."""
        with open_xlsx(self._path, self._place) as archive, reporting_damage(self._place):
            styles = read_styles(Package(archive), self._styles[0]) if self._styles else {}
        codes = {key.encode(): style.number_format for key, style in styles.items() if is_wanted(style.number_format)}
        found = self._in_column(sheet, column, rb'[^>]*?\ss="([0-9]+)"') if codes else ()
        return {row: codes[style] for row, style in found if style in codes}

    def negative_numbers(self, sheet: str, column: int) -> dict[int, float]:
        """By row, in one column."""
        value = rb"[^>]*>\s*(?:<f\b[^<]*(?:</f>\s*)?)?<v>(-[0-9.]+(?:[Ee][-+]?[0-9]+)?)<"
        return {row: float(number) for row, number in self._in_column(sheet, column, value)}

    def _in_column(self, sheet: str, column: int, after_address: bytes) -> Iterator[tuple[int, bytes]]:
        """The row of each cell that matches, with what the pattern's group holds."""
        cells = re.compile(b'<c r="%b([0-9]+)"%b' % (column_letters(column).encode(), after_address))
        for xml in map(normalise.Addresses().added_to, self._xml(sheet)):
            yield from ((int(row), found) for row, found in cells.findall(xml))

    def _xml(self, sheet: str) -> Iterator[bytes]:
        with open_xlsx(self._path, self._place) as archive, reporting_damage(self._place):
            yield from normalise.whole_rows(normalise.utf8_chunks(Package(archive).open(self._parts[sheet])))


def _opening_tag(xml: bytes, offset: int) -> bytes:
    row = max(xml.rfind(b"<row", 0, offset), 0)
    start = max(xml.rfind(b"<c ", row, offset), row)
    return xml[start : xml.find(b">", start)]


def _cell_at(xml: bytes, offset: int) -> tuple[int, int]:
    """The row and column of the cell around this offset; (0, 0) if the file leaves addresses out."""
    found = _ADDRESS.search(_opening_tag(xml, offset))
    return (int(found[2]), column_number(found[1].decode())) if found else (0, 0)
