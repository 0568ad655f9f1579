"""What calamine does not tell of .xls, .xlsb and .ods files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from pebbleflow.limits import DATA_CELLS, UNPACKED_BYTES
from pebbleflow.workbook.container import OLD_OFFICE, not_a_workbook, reporting_damage

# A Date1904 record that is on, and the start of the CalcPrecision record that always follows it.
_XLS_1904 = re.compile(rb"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00")
# A CalcMode record that says manual, and the start of the CalcCount record that always follows it.
_XLS_MANUAL = re.compile(rb"\x0d\x00\x02\x00\x00\x00\x0c\x00\x02\x00")
# A Formula record, whose length is that of its expression and 22 more.
_XLS_FORMULA = re.compile(rb"\x06\x00(?=(..)...\x00.{16}([^\x00].))", re.DOTALL)
_ENCRYPTED = re.compile("EncryptedPackage".encode("utf-16-le"))
_ODS_1904 = re.compile(rb"""<table:null-date [^>]{0,100}date-value=["']1904-01-01""")
_CHUNK, _OVERLAP = 1 << 20, 200
# Kinds of .xlsb record.
_ROW, _VALUES, _FORMULAS = 0, range(2, 12), range(8, 12)
_DIMENSION, _BOOK_PROPERTIES, _CALCULATION = 148, 153, 157


def true_suffix(path: Path, place: str) -> str:
    """The kind of workbook, by its content: programs that export data often give it the wrong name."""
    with reporting_damage(place), path.open("rb") as file:
        start = file.read(4)
        if start == OLD_OFFICE and (path.suffix.lower() == ".xls" or not any(_matches(file, _ENCRYPTED))):
            return ".xls"
        if not start.startswith(b"PK"):
            raise not_a_workbook(path, place)
        names = {name.lower() for name in ZipFile(file).namelist()}
    return ".xlsb" if "xl/workbook.bin" in names else ".ods" if "content.xml" in names else ".xlsx"


def check_size(path: Path, place: str) -> None:
    """Of an .xlsb or .ods file. calamine holds every cell up to the furthest value."""
    with reporting_damage(place), ZipFile(path) as archive:
        UNPACKED_BYTES.check(sum(entry.file_size for entry in archive.infolist()), place)
        for sheet in _binary_sheets(archive):
            DATA_CELLS.check(_cells_in_use(sheet), place)


def counts_from_1904(path: Path, place: str) -> bool:
    with reporting_damage(place), path.open("rb") as file:
        if file.peek(2)[:2] != b"PK":
            return any(_matches(file, _XLS_1904))
        with ZipFile(file) as archive:
            if "content.xml" in archive.namelist():
                return any(_matches(archive.open("content.xml"), _ODS_1904))
            records = _records(archive.open("xl/workbook.bin"))
            return any(kind == _BOOK_PROPERTIES and body[0] & 1 for kind, body in records)


def has_manual_formulas(path: Path, place: str) -> bool:
    """Whether the workbook is set to manual calculation, and has a formula anywhere. An .ods file does not say."""
    suffix = true_suffix(path, place)
    with reporting_damage(place), path.open("rb") as file:
        if suffix == ".xls" and any(_matches(file, _XLS_MANUAL)):
            file.seek(0)
            return any(_count(found[1]) == _count(found[2]) + 22 for found in _matches(file, _XLS_FORMULA))
        if suffix != ".xlsb":
            return False
        with ZipFile(file) as archive:
            records = _records(archive.open("xl/workbook.bin"))
            is_manual = any(kind == _CALCULATION and not any(body[4:8]) for kind, body in records)
            kinds = (kind for sheet in _binary_sheets(archive) for kind, _ in _records(sheet))
            return is_manual and any(kind in _FORMULAS for kind in kinds)


def _binary_sheets(archive: ZipFile) -> Iterator[IO[bytes]]:
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.bin", name):
            with archive.open(name) as file:
                yield file


def _matches(file: IO[bytes], pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
    data = b""
    while chunk := file.read(_CHUNK):
        yield from pattern.finditer(data := data[-_OVERLAP:] + chunk)


def _cells_in_use(sheet: IO[bytes]) -> int:
    """The declared size, or the true one where that is past the limit."""
    row = rows = columns = 0
    for kind, body in _records(sheet):
        if kind == _DIMENSION and (declared := _count(body[4:]) * _count(body[12:])) <= DATA_CELLS.value:
            return declared
        if kind == _ROW:
            row = _count(body)
        elif kind in _VALUES:
            rows, columns = max(rows, row), max(columns, _count(body))
    return rows * columns


def _count(index: bytes) -> int:
    return int.from_bytes(index[:4], "little") + 1


def _records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    while (kind := _short_number(file)) is not None:
        yield kind, file.read(_short_number(file) or 0)


def _short_number(file: IO[bytes]) -> int | None:
    """Seven bits a byte, in up to four bytes. None at the end of the file."""
    number = 0
    for shift in range(0, 28, 7):
        if not (byte := file.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number
