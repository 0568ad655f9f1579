"""The XML parts of a workbook, and the small value types that they share."""

import posixpath
import re
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from pebbleflow.limits import XML_BYTES
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, parse_address
from pebbleflow.workbook.model import Position, Rectangle

_CHUNK = 1 << 16
_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")


class Link(NamedTuple):
    # The last word of the relationship's type, which strict and transitional files share.
    kind: str
    part: str


def _refuse_dtd(*declaration: object) -> None:
    raise ValueError("it declares a DTD, which no spreadsheet program writes")


class Package:
    """A workbook's parts by name. Names ignore case."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._entries = {part_key(entry.filename): entry for entry in archive.infolist()}
        # What has been parsed since children were last taken away. As a tree it takes up to 20 times the memory.
        self._bytes_held = 0

    def has(self, part: str) -> bool:
        return part_key(part) in self._entries

    def open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._entries[part_key(part)])

    def growing_tree(self, part: str) -> Iterator[tuple[Element, bool]]:
        """A part's root after each chunk is parsed, and whether that was the last.

        Until then an element's last child may be unfinished. Take the others away to keep memory flat.
        """
        builder = TreeBuilder()
        holder = builder.start("holder", {})
        parser = XMLParser(target=builder)
        # Sees each chunk first until the root begins, so that no entity is ever expanded.
        guard = ParserCreate()
        guard.StartDoctypeDeclHandler = _refuse_dtd
        self._bytes_held = 0
        with self.open(part) as file:
            while chunk := file.read(_CHUNK):
                self._bytes_held += len(chunk)
                XML_BYTES.check(self._bytes_held, part)
                if not len(holder):
                    guard.Parse(chunk)
                parser.feed(chunk)
                if len(holder):
                    yield holder[0], False
        if not len(holder):
            guard.Parse(b"", True)  # After a long token, Expat 2.6 and later hold input back until the end.
        parser.close()
        yield holder[0], True

    def take_finished(self, parent: Element, done: bool) -> list[Element]:
        """Remove and return the children of an element of a growing tree that are complete."""
        finished = slice(None if done else -1)
        if children := parent[finished]:
            self._bytes_held = 0
        del parent[finished]
        return children

    def tree(self, part: str) -> Element:
        XML_BYTES.check(self._entries[part_key(part)].file_size, part)
        return next(root for root, done in self.growing_tree(part) if done)

    def main_part(self) -> str:
        if not (found := parts_of_kind(self.links(), "officeDocument")):
            raise ValueError("its list of sheets is missing")
        return found[0]

    def links(self, part: str = "") -> dict[str, Link]:
        """What a part (or the package) points to inside the file, by relationship id."""
        folder, listing = posixpath.dirname(part), listing_of(part)
        if not self.has(listing):
            return {}
        return {
            link.attrib["Id"]: Link(
                link.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"].replace("\\", "/"))),
            )
            for link in self.tree(listing)
            if link.get("TargetMode") != "External"
        }


def listing_of(part: str) -> str:
    """The part that lists what this one points to."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def part_key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()


def parts_of_kind(links: dict[str, Link], kind: str) -> list[str]:
    return list(dict.fromkeys(link.part for link in links.values() if link.kind == kind))


def link_id_of(sheet: Element) -> str:
    """Empty for an old macro module, which is listed as a sheet."""
    return next((value for key, value in sheet.items() if key.endswith("}id")), "")


def namespace_of(element: Element) -> str:
    return element.tag[: element.tag.find("}") + 1]


def is_on(element: Element, attribute: str, default: str = "0") -> bool:
    return element.get(attribute, default) in ("1", "true")


def unescaped(text: str) -> str:
    """Text with each `_x000D_` as the character that it stands for. Two in a row may be one character."""
    if "_x" not in text:
        return text
    return _ESCAPES.sub(
        lambda run: bytes.fromhex(run[0].replace("_x", "").replace("_", "")).decode("utf-16-be", "replace"), text
    )


def rich_text(element: Element) -> str:
    """The text of a string, whether plain or in formatted runs, without its phonetic guide."""
    pieces = []
    for child in element:
        name = child.tag.rpartition("}")[2]
        if name == "t":
            pieces.append(child.text or "")
        elif name == "r":
            pieces.append(child.findtext(namespace_of(child) + "t", ""))
    return unescaped("".join(pieces))


def position_of(text: str) -> Position:
    if (position := parse_address(text)) is None:
        raise ValueError(f"{text!r} is no cell address")
    return position


def rectangle_of(text: str) -> Rectangle:
    """The cells of `B2:D9`, `B2`, `B:D` or `2:9`."""
    first, _, last = text.replace("$", "").partition(":")
    if first.isalpha() and last:
        first, last = f"{first}1", f"{last}{SHEET_ROWS}"
    elif first.isdigit() and last:
        return Rectangle(int(first), 1, int(last), SHEET_COLUMNS)
    rows, columns = zip(position_of(first), position_of(last or first), strict=True)
    return Rectangle(min(rows), min(columns), max(rows), max(columns))
