"""The XML parts of a supplied .xlsx, respelled as Excel writes them, for calamine and for searches of their text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from pebbleflow.values.addresses import column_letters, column_number
from pebbleflow.workbook.cells import iso_serial

_CHUNK = 1 << 22
_DECLARATION = re.compile(rb"\A<\?xml[^>]*>")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_PREFIX = re.compile(rb"<(\w+:)worksheet")
_MACRO_MODULE = re.compile(rb"""<(\w+:)?sheet\s[^>]*:id=(""|'')[^>]*(/>|>\s*</(\w+:)?sheet>)""")
_UNUSUAL_TAG = re.compile(rb"""<c(?! r="[A-Z0-9]+"(?:[>/]| \w+="))[\s>/]""")
_ROW_OR_CELL = re.compile(rb"<(row|c)(?=[\s>/])([^>]*)>")
_ADDRESS = re.compile(rb'\sr="([A-Za-z]*)([0-9]+)"')
# calamine drops inline text that is kept as a value, and takes a duration or a zoned time for text.
_INLINE_VALUE = re.compile(rb"""inlineStr(["'][^>/]*>\s*(?:<f\b[^<]*(?:</f>\s*)?)?<v\b[^<]*</v>\s*</c>)""")
_ISO_VALUE = re.compile(
    rb""" t=["']d["']([^>/]*>\s*(?:<f\b[^<]*(?:</f>\s*)?)?<v>)"""
    rb"(?!(?:(?:19|[2-9]\d)\d\d-\d\d-\d\d(?:T|(?=<)))?(?:[0-2]\d:\d\d:\d\d(?:\.\d+)?)?<)([^<]+)"
)


def encoding_of(start: bytes) -> str:
    """As the XML standard has it: by the first character, and then by the declaration."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    declared = _DECLARED_ENCODING.match(start)
    return codecs.lookup(declared[1].decode()).name if declared else "utf-8"


def utf8_chunks(part: IO[bytes]) -> Iterator[bytes]:
    chunks: Iterator[bytes] = iter(partial(part.read, _CHUNK), b"")
    if (encoding := encoding_of(part.peek(512))) != "utf-8":  # type: ignore[attr-defined]
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
        yield _DECLARATION.sub(b"", next(chunks, b""))
    yield from chunks


def whole_rows(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A sheet's XML in pieces that split no row, without its namespace prefix."""
    first = next(chunks, b"")
    prefix = found[1] if (found := _PREFIX.search(first, 0, 4096)) else b""
    for xml in _ending_with(b"</%brow>" % prefix, chain([first], chunks)):
        yield xml.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else xml


def _ending_with(tag: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    for chunk in chunks:
        head, end, rest = chunk.rpartition(tag)
        if end:
            yield b"".join([*pending, head, end])
            pending = []
        pending.append(rest)
    yield b"".join(pending)


class Addresses:
    """Follows a sheet's pieces in order. A row or cell with no address comes just after the one before it."""

    def __init__(self) -> None:
        self.row = self._column = 0

    def added_to(self, xml: bytes) -> bytes:
        """With each cell starting `<c r="A1"`, and its attributes in double quotes."""
        if _UNUSUAL_TAG.search(xml) or b" s='" in xml:
            return _ROW_OR_CELL.sub(self._addressed, xml)
        self.skip(xml)
        return xml

    def skip(self, xml: bytes) -> None:
        last = xml.rfind(b"<row", 0, end if (end := xml.find(b"</sheetData>")) >= 0 else None)
        if last >= 0 and (found := _ADDRESS.search(xml[last : xml.find(b">", last)].replace(b"'", b'"'))):
            self.row = int(found[2])
        elif last >= 0:
            self.row += xml.count(b"<row", 0, last + 4)

    def _addressed(self, tag: re.Match[bytes]) -> bytes:
        attributes = tag[2].replace(b"'", b'"')
        if found := _ADDRESS.search(attributes):
            self.row, attributes = int(found[2]), attributes.replace(found[0], b"")
        if tag[1] == b"row":
            self.row, self._column = self.row + (not found), 0
            return tag[0]
        self._column = column_number(found[1].decode().upper()) if found else self._column + 1
        return b'<c r="%b%d"%b>' % (column_letters(self._column).encode(), self.row, attributes)


def has_rare_values(xml: bytes) -> bool:
    return bool(_INLINE_VALUE.search(xml) or _ISO_VALUE.search(xml))


def with_usual_values(xml: bytes, date1904: bool) -> bytes:
    xml = _INLINE_VALUE.sub(rb"str\1", xml)
    return _ISO_VALUE.sub(lambda found: b"%b%r" % (found[1], iso_serial(found[2].decode(), date1904)), xml)


def without_macro_modules(workbook_xml: bytes) -> bytes:
    """Old macro modules are listed as sheets with an empty id."""
    return _MACRO_MODULE.sub(b"", workbook_xml)
