"""One worksheet: its cells, and the tables, notes and layout around them."""

import re
from xml.etree.ElementTree import Element

from pebbleflow.limits import WORKBOOK_CELLS
from pebbleflow.values.addresses import SHEET_COLUMNS
from pebbleflow.workbook.cells import CellReader
from pebbleflow.workbook.lookups import Lookups, Style
from pebbleflow.workbook.model import ExcelTable, Position, Rectangle, Sheet
from pebbleflow.workbook.parts import Link, Package, parts_of_kind, position_of, rectangle_of, rich_text, unescaped
from pebbleflow.workbook.pivot_tables import read_pivot_table
from pebbleflow.workbook.validations import read_validations

# For older readers Excel copies a threaded comment into a note, under this notice in the user's language.
_THREAD_NOTICE = re.compile(r"\A\[.*?linkid=870924\s+[^\n]*\n {4}", re.DOTALL)
_REPLY_LABEL = re.compile(r"^[^\n]*:\n {4}", re.MULTILINE)


class SheetReader:
    """Reads a workbook's sheets in turn, counting their cells against the limit."""

    def __init__(self, package: Package, lookups: Lookups, date1904: bool, place: str) -> None:
        self._package, self._lookups, self._date1904, self._place = package, lookups, date1904, place
        self._cells_so_far = 0

    def fill(self, sheet: Sheet, part: str) -> None:
        root = self._read_cells(sheet, part)
        sheet.merged = [rectangle_of(merge.attrib["ref"]) for merge in root.iterfind("{*}mergeCells/*")]
        sheet.filtered, sheet.validations = _filtered(root), read_validations(root)
        sheet.column_widths = {column: float(width) for column, width in by_column(root, "width").items()}
        if sheet.displayed_formats is not None:
            for column, style in by_column(root, "style").items():
                sheet.displayed_formats[0, column] = self._lookups.styles.get(style, Style()).number_format
        links = self._package.links(part)
        for table in map(self._package.tree, parts_of_kind(links, "table")):
            sheet.tables.append(read_table(table))
            sheet.filtered += _filtered(table)
        sheet.notes = _notes(self._package, links)
        sheet.pivot_tables = [read_pivot_table(self._package, one) for one in parts_of_kind(links, "pivotTable")]

    def _read_cells(self, sheet: Sheet, part: str) -> Element:
        """Returns the rest of the sheet's XML. The size that it declares is never used: writers get it wrong."""
        reader = CellReader(sheet, self._lookups, self._date1904)
        rows = None
        for root, done in self._package.growing_tree(part):
            if rows is None and (rows := root.find("{*}sheetData")) is None:
                continue
            for row in self._package.take_finished(rows, done):
                reader.read_row(row)
            count = self._cells_so_far + max(len(sheet.displayed_formats or sheet.cells), reader.array_cells)
            WORKBOOK_CELLS.check(count, self._place)
        if rows is None:
            raise ValueError(f"sheet {sheet.name} has no list of rows")
        reader.finish()
        self._cells_so_far = count
        return root


def by_column(root: Element, attribute: str) -> dict[int, str]:
    found: dict[int, str] = {}
    last = 0
    for columns in root.iterfind(f"{{*}}cols/*[@{attribute}]"):
        first, end = int(columns.attrib["min"]), min(int(columns.attrib["max"]), SHEET_COLUMNS)
        found.update(dict.fromkeys(range(max(first, last + 1), end + 1), columns.attrib[attribute]))
        last = max(last, end)
    return found


def _filtered(owner: Element) -> list[Rectangle]:
    areas = [
        rectangle_of(each.attrib["ref"])
        for each in owner.iterfind("{*}autoFilter[@ref]")
        if each.find("{*}filterColumn/*") is not None
    ]
    return [area._replace(top=area.top + 1) for area in areas]


def read_table(root: Element) -> ExcelTable:
    return ExcelTable(
        root.get("displayName") or root.attrib["name"],
        rectangle_of(root.attrib["ref"]),
        tuple(unescaped(column.attrib["name"]) for column in root.iterfind("{*}tableColumns/*")),
        has_header=int(root.get("headerRowCount", 1)) > 0,
        has_totals=int(root.get("totalsRowCount", 0)) > 0,
    )


def _notes(package: Package, links: dict[str, Link]) -> dict[Position, str]:
    notes = {}
    for part in parts_of_kind(links, "comments"):
        root = package.tree(part)
        authors = {str(index): author.text or "" for index, author in enumerate(root.iterfind("{*}authors/*"))}
        for note in root.iterfind("{*}commentList/{*}comment"):
            text = _unix_lines("".join(map(rich_text, note.iterfind("{*}text"))))
            notes[position_of(note.attrib["ref"])] = _unwrapped(text, authors.get(note.get("authorId", ""), ""))
    threads: dict[Position, list[str]] = {}
    for part in parts_of_kind(links, "threadedComment"):
        for comment in package.tree(part).iterfind("{*}threadedComment[@ref]"):
            threads.setdefault(position_of(comment.attrib["ref"]), []).append(comment.findtext("{*}text", ""))
    return notes | {position: _unix_lines(unescaped("\n".join(texts))) for position, texts in threads.items()}


def _unwrapped(note: str, author: str) -> str:
    """A note without the author's name that Excel puts before it, or the notice around a threaded comment."""
    thread, wrapped = _THREAD_NOTICE.subn("", note)
    if wrapped:
        return _REPLY_LABEL.sub("", thread)
    # An author named like the directives' prefix must not cost a directive its start.
    if note.startswith(f"{author}:") and author.lower() != "pebblestream":
        return note[len(author) + 1 :].lstrip()
    return note


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
