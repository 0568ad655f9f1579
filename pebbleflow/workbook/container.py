"""The zip file around a workbook, and what to say when a file is not one."""

import lzma
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from pebbleflow.errors import PebbleflowError
from pebbleflow.limits import UNPACKED_BYTES

SAVE_AS_XLSX = "Open it in Excel and use Save As, with the type Excel Workbook (*.xlsx)."

OLD_OFFICE = b"\xd0\xcf\x11\xe0"
# What programs export under a workbook's name, by a mark near its start.
_DISGUISED = {
    b"urn:schemas-microsoft-com:office:spreadsheet": "an XML Spreadsheet 2003 file",
    b"<html": "a web page",
    b"<table": "a web page",
    b"mime-version:": "a web page",
    b"<?xml": "an XML file",
}
# What zipfile, its decompressors, the XML parser and our reading of attributes raise on bad bytes.
_DAMAGE = (
    BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError,
    SyntaxError, ExpatError, ValueError, LookupError, OverflowError,
)  # fmt: skip


@contextmanager
def reporting_damage(place: str) -> Iterator[None]:
    """Turn whatever goes wrong while a workbook is unpacked into an error that names it."""
    try:
        yield
    except _DAMAGE as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error) or "it ends early"
        raise PebbleflowError(
            f"The workbook is damaged or incomplete ({detail[:200]}).",
            place=place,
            fix="Copy or download it again, or open it in Excel with Open and Repair and save it.",
        ) from None


def open_xlsx(source: Path | bytes, name: str = "") -> ZipFile:
    """The zip file of an .xlsx or .xlsm workbook, which the caller closes. `name` is for messages."""
    place = place_of(source, name)
    if _read(source, place, 2) != b"PK":
        raise not_a_workbook(source, place)
    with reporting_damage(place):
        archive = ZipFile(BytesIO(source) if isinstance(source, bytes) else source)
    try:
        _check_contents(archive, place)
    except PebbleflowError:
        archive.close()
        raise
    return archive


def place_of(source: Path | bytes, name: str) -> str:
    return name or ("The workbook" if isinstance(source, bytes) else str(source))


def _read(source: Path | bytes, place: str, size: int) -> bytes:
    if isinstance(source, bytes):
        return source[:size]
    if Path(source).is_dir():
        raise PebbleflowError("This is a folder, not a workbook.", place=place, fix="Give the path of an .xlsx file.")
    try:
        with open(source, "rb") as file:
            return file.read(size)
    except FileNotFoundError:
        raise PebbleflowError("There is no such file.", place=place, fix="Check the path and its spelling.") from None
    except OSError as error:
        raise PebbleflowError(
            f"The file cannot be read ({error.strerror}).",
            place=place,
            fix="Close any program that holds it open, and check its permissions.",
        ) from None


def _disguised_kind(start: bytes) -> str | None:
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    is_markup = text.startswith((b"<", b"mime-version:"))
    return next((kind for mark, kind in _DISGUISED.items() if is_markup and mark in text), None)


def is_plain_text(path: Path) -> bool:
    """Whether a file that is named as a workbook holds delimited text, as many programs' exports do."""
    start = _read(path, str(path), 4096)
    is_text = start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or not re.search(rb"[\x00-\x08]", start)
    return is_text and b"\n" in start.replace(b"\r", b"\n") and not _disguised_kind(start)


def not_a_workbook(source: Path | bytes, place: str) -> PebbleflowError:
    """For a file that is no zip."""
    if not (start := _read(source, place, 4096)):
        return PebbleflowError("The file is empty.", place=place, fix="Save, copy or download the workbook again.")
    if not start.startswith(OLD_OFFICE):
        kind = _disguised_kind(start)
        cause = f"This is {kind}, not an Excel workbook." if kind else "This file is not an Excel workbook."
        return PebbleflowError(cause, place=place, fix=SAVE_AS_XLSX)
    # Excel keeps an encrypted .xlsx inside the container that .xls files use, under these stream names.
    content = _read(source, place, 50_000_000)
    if any(stream.encode("utf-16-le") in content for stream in ("EncryptedPackage", "EncryptionInfo")):
        return PebbleflowError(
            "The workbook is password-protected.",
            place=place,
            fix="In Excel, clear the password under File > Info > Protect Workbook > Encrypt with Password, and save.",
        )
    return PebbleflowError(
        "This is an old .xls workbook, or a password-protected one.",
        place=place,
        fix=f"{SAVE_AS_XLSX} Leave the password empty.",
    )


def _check_contents(archive: ZipFile, place: str) -> None:
    # zipfile never unpacks more than an entry declares, so the declared sizes are a true bound.
    UNPACKED_BYTES.check(sum(entry.file_size for entry in archive.infolist()), place)
    if any(entry.flag_bits & 1 for entry in archive.infolist()):
        raise PebbleflowError("The file is a password-protected zip.", place=place, fix="Unpack the workbook from it.")
    names = {name.replace("\\", "/").lstrip("/").lower() for name in archive.namelist()}
    if "xl/workbook.bin" in names:
        raise PebbleflowError("This is a binary .xlsb workbook.", place=place, fix=SAVE_AS_XLSX)
    if "content.xml" in names:
        raise PebbleflowError("This is an OpenDocument file, not an Excel workbook.", place=place, fix=SAVE_AS_XLSX)
    if "_rels/.rels" not in names or names & {"word/document.xml", "ppt/presentation.xml"}:
        raise PebbleflowError("This file is not an Excel workbook.", place=place, fix="Give an .xlsx or .xlsm file.")
