"""A run's result as it is now, wherever the run put it. Values are read as they stand, and no type is inferred."""

import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile
from python_calamine import CalamineError, CalamineWorkbook, CellError

from pebbleflow import names
from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import ResultRecord, RunRecord, each_run
from pebbleflow.io.locations import Location, is_url
from pebbleflow.io.read.part_listing import list_parts
from pebbleflow.io.source import BLOCK_ROWS, without_date_marks
from pebbleflow.io.to_cells import NoCellValue, from_arrow, from_objects
from pebbleflow.memory import budget
from pebbleflow.runner.outputs.result_store import SavedResult
from pebbleflow.storage.folder import Folder
from pebbleflow.values import Column, Field, Table
from pebbleflow.values.addresses import SHEET_ROWS, column_letters

_DAMAGE = (OSError, ValueError, csv.Error, CalamineError, pa.ArrowException, NoCellValue)


class UnreadableResult(PebbleflowError):
    """A sheet of the result is missing or damaged."""


def find_result(root: Path, record: RunRecord) -> "ResultFile | str | None":
    """Or else why it cannot be read. None if the run wrote none."""
    if not record.output:
        served = Folder(root).served / "results" / record.id
        if served.is_file():
            return ResultFile(served, record, is_served=True)
        return "The server no longer has the result." if record.served else None
    if is_url(record.output):
        return f"The result is at {record.output}, and verify uses no network."
    for later in takewhile(lambda other: other.id != record.id, each_run(root)):
        if later.output and os.path.realpath(later.output) == os.path.realpath(record.output):
            return f"Run {later.id} has since replaced the result file {record.output}. Verify that run."
    if not os.path.exists(record.output):
        return f"The result file {record.output} is no longer there. Put it back, or run again."
    return ResultFile(Path(record.output), record)


class ResultFile:
    def __init__(self, path: Path, record: RunRecord, is_served: bool = False) -> None:
        self.path, self._is_served = path, is_served
        taken: set[str] = set()
        stored_name = names.file_name if path.is_dir() else names.sheet_name
        self._names = {result.sheet: [stored_name(result.sheet, taken)] for result in record.results}
        for result in () if path.is_dir() else record.results:
            # A long table goes on in further sheets.
            for _ in range(((result.rows or 1) - 1) // (SHEET_ROWS - 1)):
                self._names[result.sheet].append(stored_name(result.sheet, taken))

    def sheet(self, result: ResultRecord) -> Table:
        """A sheet that is no table has its columns' letters for headers."""
        parts, size = [], 0
        try:
            for part in self._parts(result.sheet, has_header=result.rows is not None):
                parts.append(part)
                size += part.size
                budget().check(size, "To be compared, it must be held whole. Its rows so far", place=result.sheet)
            return Table.concat(parts) if parts else Table((), ())
        except _DAMAGE as error:
            raise UnreadableResult(f"It is missing or cannot be read ({str(error) or type(error).__name__}).") from None

    def _parts(self, sheet: str, has_header: bool) -> Iterator[Table]:
        name = self._names[sheet][0]
        if self._is_served:
            saved = SavedResult(self.path)
            yield saved.page(saved.find(sheet), 0, saved.length(sheet))
        elif not self.path.is_dir():
            with CalamineWorkbook.from_path(self.path) as book:
                for name in self._names[sheet]:
                    yield from _tables(_sheet_rows(book.get_sheet_by_name(name, load_merged_cells=False)), has_header)
        elif (path := self.path / f"{name}.parquet").exists():
            parts = list_parts(Location.of(path), str(path), lambda _: None) if path.is_dir() else [""]
            for part in parts:
                yield _parquet_table(path / part)
        else:
            with (self.path / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
                for table in _tables(csv.reader(file), has_header):
                    fields = tuple(Field(name) for name in _unescaped(Column.from_list(table.names)).to_list())
                    yield Table(fields if has_header else table.fields, tuple(map(_unescaped, table.columns)))


def _sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    for row in sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else ():
        yield [None] * sheet.start[1] + [str(value) if isinstance(value, CellError) else value for value in row]


def _tables(rows: Iterator[Sequence[Any]], has_header: bool) -> Iterator[Table]:
    blocks: Iterable[Sequence[Sequence[Any]]]
    if has_header:
        headers = [str(header or "") for header in next(rows, ())]
        blocks = chain([[]], iter(lambda: list(islice(rows, BLOCK_ROWS)), []))
    else:
        blocks = [whole := list(rows)]
        headers = [column_letters(n + 1) for n in range(max(map(len, whole), default=0))]
    for block in blocks:
        columns = islice(zip_longest(headers, *block), len(headers))
        yield Table(tuple(map(Field, headers)), tuple(_column(values[1:]) for values in columns))


def _column(values: Sequence[Any]) -> Column:
    return without_date_marks(from_objects(values))


def _parquet_table(path: Path) -> Table:
    with ParquetFile(path) as file:
        table = file.read()
    columns = (without_date_marks(from_arrow(column.combine_chunks())) for column in table.columns)
    return Table(tuple(map(Field, table.column_names)), tuple(columns))


def _unescaped(column: Column) -> Column:
    """Without the apostrophe that keeps Excel from taking a text for a formula."""
    if column.texts is None:
        return column
    return Column(column.data, column.kinds, pc.replace_substring_regex(column.texts, r"^'('*[-=+@\t\r])", r"\1"))
