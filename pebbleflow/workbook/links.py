"""What a workbook remembers of the other workbooks that it is linked to. None of them is ever opened."""

import re
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from pebbleflow.limits import LimitError
from pebbleflow.workbook.cells import value_of
from pebbleflow.workbook.lookups import Lookups
from pebbleflow.workbook.model import DefinedName, LinkedWorkbook
from pebbleflow.workbook.parts import Link, Package, link_id_of, listing_of, position_of, unescaped

# A cached value is written out in its own cell.
_NO_LOOKUPS = Lookups([], {}, set(), {})


def link_parts(package: Package, root: Element, links: dict[str, Link]) -> list[str | None]:
    """In the order in which formulas number them, from [1]. None for one that is missing."""
    found = (links.get(link_id_of(entry)) for entry in root.iterfind("{*}externalReferences/*"))
    return [link.part if link and package.has(link.part) else None for link in found]


def read_links(package: Package, root: Element, links: dict[str, Link], date1904: bool) -> list[LinkedWorkbook]:
    books: list[LinkedWorkbook] = []
    for number, part in enumerate(link_parts(package, root, links), 1):
        book = LinkedWorkbook(f"Link {number}")
        try:
            # A DDE or OLE link has a number too, and no book.
            for element in package.tree(part).iterfind("{*}externalBook") if part else ():
                book.name = file_name(target_of(package, part or "", link_id_of(element))) or book.name
                _fill(book, element, date1904)
        except (ValueError, LookupError, ParseError, LimitError):
            # Most links are leftovers. One that a result needs is refused, as having no stored values.
            book = LinkedWorkbook(book.name)
        if any(other.name.casefold() == book.name.casefold() for other in books):
            book.name += f" ({number})"
        books.append(book)
    return books


def file_name(target: str) -> str:
    """Without the folders or the web address, which may be private."""
    path = re.sub(r"[?#].*", "", target) if re.match(r"(?i)https?:", target) else target
    return re.split(r"[/\\:]", unquote(path))[-1].strip()


def target_of(package: Package, part: str, link_id: str) -> str:
    listing = listing_of(part)
    entries = package.tree(listing) if package.has(listing) else ()
    return next((entry.get("Target", "") for entry in entries if entry.get("Id") == link_id), "")


def _fill(book: LinkedWorkbook, element: Element, date1904: bool) -> None:
    names = [unescaped(entry.get("val", "")) for entry in element.iterfind("{*}sheetNames/*")]
    book.sheets = {name: {} for name in names}
    for entry in element.iterfind("{*}definedNames/*"):
        text, sheet = unescaped(entry.get("refersTo", "")).removeprefix("="), entry.get("sheetId")
        book.names.append(DefinedName(unescaped(entry.attrib["name"]), f"={text}", int(sheet) if sheet else None))
    for data in element.iterfind("{*}sheetDataSet/*"):
        # The standard's prose counts the sheets from 1. Its examples, and Excel, count from 0.
        index = int(data.attrib["sheetId"])
        for row in data if 0 <= index < len(names) else ():
            at = int(row.attrib["r"]), 0
            for cell in row:
                at = position_of(cell.attrib["r"]) if "r" in cell.attrib else (at[0], at[1] + 1)
                book.sheets[names[index]][at] = value_of(cell, cell.findtext("{*}v"), _NO_LOOKUPS, date1904)
