"""Delimited text and its encoding. Arrow reads regular rows; Python's reader takes a block that has others."""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.source import DataSource, Header, RowBlock
from pebbleflow.limits import DATA_CELLS
from pebbleflow.messages import say
from pebbleflow.threads import in_background
from pebbleflow.values import Column, Field, arrow
from pebbleflow.values.arrow import holds_any

# A file of one column has no separator, and its commas belong to its values: so the comma is not first.
_SEPARATORS = ";,\t|"
_SAMPLE_BYTES = 1 << 16
_BLOCK_CHARACTERS = 1 << 21
_LONGEST_FIELD = 1 << 26
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# The apostrophe that keeps a spreadsheet from taking text for a formula.
_GUARD = re.compile(r"^'('*[-=+@\t\r])")
# How an export keeps Excel from dropping the zeros of 007.
_TEXT_FORMULA = re.compile(r'^="([^"]*)"$')
WESTERN = "windows-1252"
SAVE_AS_UTF8 = 'Save it from Excel as "CSV UTF-8".'

# What Excel saves on Windows, by chardet's name and by the name that users see.
_ENCODINGS = (
    {name: name for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp874", "cp932", "cp949")}
    | {f"cp{number}": f"windows-{number}" for number in range(1250, 1259)}
    | {"gb18030": "gb18030", "big5hkscs": "big5hkscs"}
)
_PIECE_BYTES, _PIECES = 1 << 16, 4
_WORD = re.compile(rb"[@-~\x80-\xff]+")
# On a few words chardet's scores lie close together, and one Western file in seven would lose by less than this.
_NEAR_TIE = 0.025
# Western words hardly ever look like "£ódŸ" or "Yýlmaz", so such a reading loses a near tie.
_GARBLED = re.compile(r"£(ó|\w{4})|[¥ª¯³¹º¼¾][^\W\d]{2}|\w[³¹]\w|\w{3}[¿³¹]|[ðýþÐÝÞ]|[^\x00-\x7f]{3}")


def csv_sources(path: Path, place: str, encoding: str) -> list[DataSource]:
    """The file as read with each separator that it could have."""
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    with path.open("rb") as file:
        top = file.read(_SAMPLE_BYTES).decode(encoding, "replace")
    if declared := _SEPARATOR_LINE.fullmatch(re.split(r"[\r\n]", top, maxsplit=1)[0]):
        return [CsvSource(path, place, encoding, declared[1], has_separator_line=True)]
    separators = [separator for separator in _SEPARATORS if separator == ";" or separator in top]
    return [CsvSource(path, place, encoding, separator) for separator in separators]


class CsvSource(DataSource):
    """Rows are numbered as Excel shows them: it hides a `sep=` line, and a quoted line break starts no row."""

    def __init__(self, path: Path, place: str, encoding: str, separator: str, has_separator_line: bool = False) -> None:
        self._path, self._place, self._encoding = path, place, encoding
        self._separator, self._has_separator_line = separator, has_separator_line

    def point_is_usual(self, field: Field) -> bool:
        return self._separator == ","

    def top_rows(self) -> Iterator[tuple[int, list[str]]]:
        with self._opened() as file, suppress(csv.Error):  # Another separator may read it.
            for row, cells in enumerate(csv.reader(file, delimiter=self._separator, skipinitialspace=True), 1):
                yield row, [_GUARD.sub(r"\1", _TEXT_FORMULA.sub(r"\1", cell)) for cell in cells]

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        size = self._path.stat().st_size
        blocks = self._parsed(header, size)
        return one_ahead(blocks) if size > _BLOCK_CHARACTERS else blocks

    def _parsed(self, header: Header, size: int) -> Generator[RowBlock, None, None]:
        width, done = len(header.names), header.row
        with self._opened() as file:
            above = list(islice(csv.reader(file, delimiter=self._separator), done))
            # As typed by hand: "a, b, c".
            spaced = bool(above) and width > 1 and all(name.startswith(" ") for name in above[-1][1:])
            # Old programs end a file with Ctrl-Z.
            while text := (file.read(_BLOCK_CHARACTERS) + file.readline()).removesuffix("\x1a"):
                DATA_CELLS.check(text.count("\n") * width, self._place)  # Short rows are padded.
                columns = None if spaced else self._regular_columns(text, width)
                if columns is None:
                    rows = self._checked(_records(text, file, self._separator, spaced), done, width)
                    columns = [arrow.strings(cells) for cells in zip(*rows, strict=True)]
                yield _block(columns, done, file.buffer.tell() / size)
                done += len(columns[0])

    def _regular_columns(self, text: str, width: int) -> list[pa.Array] | None:
        """None unless every line is one row of the full width."""
        from pyarrow import csv as arrow_csv

        names, data = [str(position) for position in range(width)], text.encode()
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                arrow_csv.ParseOptions(delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except ValueError:
            return None
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        # Arrow lets a quote that is never closed swallow the rows after it.
        return None if '"' in text and any(holds_any(texts, b"\r\n") for texts in columns) else columns

    def _checked(self, records: Iterator[list[str]], row: int, width: int) -> Iterator[list[str]]:
        """The rows after `row`, each made as wide as the header."""
        try:
            for cells in records:
                row += 1
                if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                    raise PebbleflowError(
                        f"This row has {len(cells)} values, but the header has {width}.",
                        place=f"{self._place}, row {row:,}",
                        fix=f"Put double quotes around any value that holds {self._separator!r}.",
                    )
                yield cells if len(cells) == width else (cells + [""] * width)[:width]
        except csv.Error:
            raise PebbleflowError(
                "A value opens with a double quote, and does not end with one.",
                place=f"{self._place}, row {row + 1:,}",
                fix='Close the quote, and write any quote inside the value twice ("").',
            ) from None

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self._encoding, newline="") as file:
                if self._has_separator_line:
                    file.readline()
                yield file
        except UnicodeError:
            cause = f"It was read as {self._encoding} text, but holds bytes that are not."
            raise PebbleflowError(cause, place=self._place, fix=SAVE_AS_UTF8) from None


def _records(text: str, rest: TextIO, separator: str, spaced: bool) -> Iterator[list[str]]:
    """The rows that begin in `text`. The last may run on into the rest of the file."""
    lines, taken = StringIO(text, newline=""), list[str]()

    def taking() -> Iterator[str]:
        for line in chain(lines, rest):
            taken.append(line)
            yield line

    reader = csv.reader(taking(), delimiter=separator, skipinitialspace=spaced)
    while lines.tell() < len(text):
        cells, written = next(reader), "".join(taken)
        taken.clear()
        # Text may follow a closing quote, as in Excel. But over several lines, that is a quote that swallowed rows.
        for cell in cells if '"' in written else ():
            if ("\n" in cell or "\r" in cell) and '"' + cell.replace('"', '""') + '"' not in written:
                raise csv.Error
        yield cells


def _block(columns: list[pa.Array], rows_before: int, fraction_read: float) -> RowBlock:
    cells = {position: Column.from_strings(_unguarded(texts)) for position, texts in enumerate(columns)}
    return RowBlock(cells, np.arange(rows_before + 1, rows_before + 1 + len(columns[0])), fraction_read)


def _unguarded(texts: pa.Array) -> pa.Array:
    if holds_any(texts, b"="):
        texts = pc.replace_substring_regex(texts, _TEXT_FORMULA.pattern, r"\1")
    return pc.replace_substring_regex(texts, _GUARD.pattern, r"\1") if holds_any(texts, b"'") else texts


def one_ahead(blocks: Generator[RowBlock, None, None]) -> Iterator[RowBlock]:
    """The same blocks, and any error in its turn."""
    coming = in_background(next, blocks, None)
    try:
        while (block := coming.result()) is not None:
            coming = in_background(next, blocks, None)
            yield block
    finally:
        coming.add_done_callback(lambda _: blocks.close())


def encoding_of(path: Path, place: str, chosen: str | None) -> tuple[str, str]:
    """The encoding, and a notice if Windows-1252 was assumed. Unicode shows itself, so it wins over `chosen`."""
    import chardet

    sample = _telling_words(path)
    answers = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False)
    scores = {_ENCODINGS.get(answer["encoding"] or "", ""): answer["confidence"] for answer in answers}
    best = next(iter(scores))
    if chosen and (sample.isascii() or not best.startswith("utf")):
        return chosen, ""
    if not best:
        cause = "It is not a text file, or it is full of control characters."
        raise PebbleflowError(cause, place=place, fix=SAVE_AS_UTF8)
    if best.startswith("utf"):
        return best, ""
    if sample.isascii():
        return "utf-8", ""
    rival = next((name for name in scores if name != WESTERN), WESTERN)
    readings = [(word.decode(WESTERN, "replace"), word.decode(rival, "replace")) for word in sample.split()]
    western, other = max(readings, key=lambda pair: pair[0] != pair[1])
    margin = -_NEAR_TIE if any(_GARBLED.search(word) for word, _ in readings) else _NEAR_TIE
    if western == other or scores.get(WESTERN, -1) + margin >= scores[rival]:
        fix = say("If that is misspelled, say how the file is encoded: {pass encoding:NAME}.")
        return WESTERN, f'It was read as Windows-1252, which gives "{western[:40]}". ' + fix
    raise PebbleflowError(
        f'Its encoding is in doubt: a word reads "{other[:40]}" in {rival}, and "{western[:40]}" in {WESTERN}.',
        place=place,
        fix=say("For the first, {pass encoding}. ", encoding=rival)
        + say("For the second, {pass encoding}. ", encoding=WESTERN)
        + 'If neither is right, save it from Excel as "CSV UTF-8".',
    )


def _telling_words(path: Path) -> bytes:
    """The first words that are not ASCII: the rest reads the same in all these encodings, and would drown them."""
    with path.open("rb") as file:
        pieces = iter(lambda: file.read(_PIECE_BYTES) + file.readline(_PIECE_BYTES), b"")
        if b"\0" in (first := next(pieces, b"")):  # UTF-16, or no text.
            return first
        telling = b"".join(islice((piece for piece in chain([first], pieces) if not piece.isascii()), _PIECES))
    return b" ".join(word for word in dict.fromkeys(_WORD.findall(telling)) if not word.isascii()) or first
