"""CSV files that give back exactly the cells that were written, whatever git does to their line endings.

A cell's spelling says its kind. Text that could pass for anything else follows an apostrophe, as in Excel, and has
the backslash escapes of JSON.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import DataSheet, ReadOptions, TypedRows
from pebbleflow.io.plain_values import holds_dates
from pebbleflow.io.source import DATED, DataSource, Header, OnUnreadable, RowBlock, refuse
from pebbleflow.names import find_name
from pebbleflow.storage.files import file_errors
from pebbleflow.values import NUMBER, TEXT, Column, ColumnType, Field, Scalar, Table
from pebbleflow.values.calendar import SECONDS_A_DAY, epoch, serial_of
from pebbleflow.values.scalars import ERRORS_BY_CODE

RESTORE = "Correct it, or restore it from git."
_WORDS: dict[str, Scalar] = {"": None, "TRUE": True, "FALSE": False, **ERRORS_BY_CODE}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9]{2}:[0-9]{2}:[0-9]{2})?")
# The first day past Excel's false 29 February 1900.
_FIRST_SERIAL = 61
_FIRST_ROW = 2


def to_csv(table: Table) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_spelled, table.names))
    columns = zip(table.columns, map(holds_dates, table.fields), strict=True)
    writer.writerows(zip(*([_spelled(one, dated) for one in cells.to_list()] for cells, dated in columns), strict=True))
    return text.getvalue().encode()


def read_csv(path: Path, place: str) -> Table:
    """A column that has a date is a column of dates."""
    try:
        with file_errors(place, "read"), path.open(encoding="utf-8-sig", newline="") as file:
            headers, *rows = [row for row in csv.reader(file, strict=True) if row] or [[]]
        for number, row in enumerate(rows, _FIRST_ROW):
            if len(row) != len(headers):
                raise ValueError(f"row {number:,} has {len(row)} cells, and the header has {len(headers)}")
        texts = list(zip(*rows, strict=True)) or [()] * len(headers)
        kinds = [ColumnType.DATE if any(map(_DATE.fullmatch, column)) else ColumnType.ANY for column in texts]
        names = [str(_value(header)) if header.startswith("'") else header for header in headers]
        return Table(tuple(map(Field, names, kinds)), tuple(Column.from_list(map(_value, one)) for one in texts))
    except (ValueError, csv.Error) as error:
        raise PebbleflowError(f"It cannot be read ({error}).", place=place, fix=RESTORE) from None


def _spelled(value: Scalar, is_date: bool = False) -> str:
    if isinstance(value, float):
        return (is_date and _date_text(value)) or repr(value).removesuffix(".0")
    if not isinstance(value, str):
        return "" if value is None else str(value).upper()
    # A spreadsheet that opens the file must not take text for a formula.
    is_plain = value.isprintable() and value == value.strip() and not value.startswith(("'", "=", "+", "-", "@"))
    if is_plain and value not in _WORDS and not _NUMBER.fullmatch(value) and not _DATE.fullmatch(value):
        return value
    return "'" + json.dumps(value, ensure_ascii=False)[1:-1]


def _date_text(serial: float) -> str:
    """Empty unless it reads back as this very number."""
    with suppress(OverflowError):
        text = str(epoch() + timedelta(seconds=round(serial * SECONDS_A_DAY))).removesuffix(" 00:00:00")
        return text if serial >= _FIRST_SERIAL and _value(text) == serial else ""
    return ""


def _value(text: str) -> Scalar:
    if text.startswith("'"):
        return str(json.loads(f'"{text[1:]}"'))
    if _NUMBER.fullmatch(text):
        if math.isinf(number := float(text)):
            raise ValueError(f"{text} is too large a number")
        return number
    if _DATE.fullmatch(text):
        return serial_of(datetime.fromisoformat(text))
    return _WORDS.get(text, text)


class ExactSheet(DataSheet):
    """Such a table as an input. Its text stays text wherever the column may hold text."""

    def __init__(self, name: str, place: str, table: Table) -> None:
        super().__init__(name, place, [_Cells(table)], ReadOptions(totals="keep"))
        self.table = table

    def chunks(
        self, fields: Sequence[Field], further_headers: Sequence[Sequence[Scalar]] = (), sample: Table | None = None,
        on_unreadable: OnUnreadable = refuse,
    ) -> Iterator[TypedRows]:  # fmt: skip
        chunks = super().chunks(fields, (), sample, on_unreadable)
        return (replace(chunk, table=self._with_texts(chunk)) for chunk in chunks)

    def _with_texts(self, chunk: TypedRows) -> Table:
        columns = list(chunk.table.columns)
        for at, field in enumerate(chunk.table.fields):
            if name := _text_column(self.table, field):
                stored = self.table[name].take(chunk.source_rows - _FIRST_ROW)
                columns[at] = Column.where(stored.mask(TEXT), stored, columns[at])
        return Table(chunk.table.fields, tuple(columns))


def _text_column(table: Table, field: Field) -> str | None:
    return find_name(field.name, table.names) if field.type in (ColumnType.ANY, ColumnType.TEXT) else None


class _Cells(DataSource):
    """Without the text that `ExactSheet` puts back, since a reader would make numbers and dates of some."""

    is_laid_out = False

    def __init__(self, table: Table) -> None:
        self._table = table

    def top_rows(self) -> Iterator[tuple[int, list[str]]]:
        yield _FIRST_ROW - 1, list(self._table.names)

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        columns = {}
        for at, field in header.wanted.items():
            column = self._table.columns[at]
            if _text_column(self._table, field):
                column = Column.where(column.mask(TEXT), Column.blanks(len(column)), column)
            if self._table.fields[at].type is ColumnType.DATE and field.type in (ColumnType.TEXT, ColumnType.DATE):
                kinds = np.where(column.mask(NUMBER), np.uint8(DATED), column.kind_array())
                column = Column(column.data, kinds, column.texts)
            columns[at] = column
        yield RowBlock(columns, np.arange(len(self._table)) + _FIRST_ROW, 1.0)
