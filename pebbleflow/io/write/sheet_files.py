"""Results as a CSV or Parquet file for each sheet, written a batch at a time."""

import codecs
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow import names
from pebbleflow.io.locations import Location
from pebbleflow.io.plain_values import Form, as_text, form_of, report_table, to_arrow, without_empty_text
from pebbleflow.io.source import BLOCK_ROWS, without_date_marks
from pebbleflow.io.to_cells import from_arrow
from pebbleflow.memory import budget
from pebbleflow.storage import atomic
from pebbleflow.threads import in_background
from pebbleflow.values import TEXT, Column, Field, Report, Table, arrow
from pebbleflow.values.arrow import bytes_of, holds_any, joined, seem_distinct
from pebbleflow.values.coerce import texts_of

_ROW_GROUP_ROWS = 1 << 19


class _CsvFile:
    """UTF-8. It begins with a byte-order mark only if it needs one for Excel to show it rightly."""

    def __init__(self, path: Path, fields: Sequence[Field], has_header: bool) -> None:
        self.path, self._file, self._is_ascii = path, path.open("wb"), True
        if has_header:
            self._write([_csv_escaped(arrow.strings([field.name])) for field in fields])

    def append(self, table: Table) -> None:
        for chunk in table.chunks(BLOCK_ROWS, budget().block):
            columns = zip(chunk.columns, table.fields, strict=True)
            self._write([texts_of(as_text(column, field, _csv_escaped)) for column, field in columns])

    def _write(self, columns: list[pa.Array]) -> None:
        if len(columns) == 1:  # Readers skip an empty line.
            columns = [pc.replace_substring_regex(columns[0], "^$", '""')]
        data = bytes_of(joined(*columns[:-1], joined(columns[-1], "\n"), between=",")).to_pybytes()
        self._is_ascii &= data.isascii()
        self._file.write(data)

    def close(self) -> None:
        self._file.close()

    def finish(self) -> None:
        self.close()
        if not self._is_ascii:
            atomic.rename(self.path, unmarked := self.path.with_suffix(".unmarked"))
            with unmarked.open("rb") as text, self.path.open("wb") as file:
                file.write(codecs.BOM_UTF8)
                shutil.copyfileobj(text, file)
            unmarked.unlink()


def _csv_escaped(texts: pa.Array) -> pa.Array:
    if holds_any(texts, b"-=+@\t\r"):
        texts = pc.replace_substring_regex(texts, r"^('*[-=+@\t\r])", r"'\1")
    # Semicolons and tabs too: where Excel splits on those, they could start a cell with a formula.
    if holds_any(texts, b',;\t"\r\n'):
        quoted = joined('"', pc.replace_substring(texts, '"', '""'), '"')
        texts = pc.if_else(pc.match_substring_regex(texts, r'[,;\t"\r\n]'), quoted, texts)
    return texts


class ParquetSheetFile:
    """Each column has the narrowest type that holds it. If a batch needs a wider one, the file is written again."""

    def __init__(self, path: Path, fields: Sequence[Field], has_header: bool = True) -> None:
        self.path, self._fields = path, tuple(fields)
        # What the values so far need.
        self.seen = [Form.EMPTY] * len(fields)
        self._forms: list[Form] = []
        self._writer: Any = None
        self._writing = Future[None]()
        self._writing.set_result(None)
        self._waiting: list[Table] = []
        self._waiting_rows = self._waiting_size = 0

    def append(self, table: Table) -> None:
        self._waiting.append(table)
        self._waiting_rows += len(table)
        self._waiting_size += table.size
        if self._waiting_rows >= BLOCK_ROWS or self._waiting_size >= budget().block:
            self._flush()

    def _flush(self) -> None:
        table = Table.concat(self._waiting) if self._waiting else Table.empty(self._fields)
        self._waiting, self._waiting_rows, self._waiting_size = [], 0, 0
        table = Table(self._fields, tuple(map(without_empty_text, table.columns, self._fields)))
        self.seen = list(map(Form.widened, self.seen, map(form_of, table.columns, self._fields)))
        if (forms := list(map(Form.or_usual_for, self.seen, self._fields))) != self._forms:
            self._begin(forms, table)
        for chunk in table.chunks(_ROW_GROUP_ROWS, budget().partition):
            self._write(chunk)

    def _begin(self, forms: list[Form], sample: Table) -> None:
        from pyarrow.parquet import ParquetWriter

        self.close()
        if earlier := self.path.with_suffix(".narrow") if self._forms else None:
            atomic.rename(self.path, earlier)
        self._forms, taken = forms, set[str]()
        headers = [names.column_name(field.name, taken) for field in self._fields]
        self._schema = pa.schema([(header, form.value) for header, form in zip(headers, forms, strict=True)])
        self._sink = pa.OSFile(str(self.path), "wb")
        self._writer = ParquetWriter(
            self._sink,
            self._schema,
            use_dictionary=[
                header
                for header, form, column in zip(headers, forms, sample.columns, strict=True)
                if form is Form.TEXT and not _holds_ids(column)
            ],
            # Compressing float64 would double the time, and save a quarter of the space.
            compression={h: "none" if f is Form.NUMBER else "snappy" for h, f in zip(headers, forms, strict=True)},
            write_statistics=False,
            store_schema=False,  # Without Arrow's own schema, coded text reads back as plain strings.
            write_batch_size=16_384,
        )
        if earlier:
            for table in written_tables(Location.of(earlier), self._fields):
                self._write(table)
            earlier.unlink()

    def _write(self, table: Table) -> None:
        """Arrow encodes it on another thread, while the next rows are got ready."""
        arrays = list(map(to_arrow, table.columns, self._fields, self._forms))
        batch = pa.RecordBatch.from_arrays(arrays, schema=self._schema)
        self._writing.result()
        self._writing = in_background(self._writer.write_batch, batch)

    def close(self) -> None:
        if self._writer is not None:
            wait([self._writing])  # If Ctrl-C ends this, the next call closes the file.
            writer, self._writer = self._writer, None
            with self._sink, writer:
                self._writing.result()

    def finish(self) -> None:
        self._flush()
        self.close()


def written_tables(location: Location, fields: tuple[Field, ...]) -> Iterator[Table]:
    """The rows of a `ParquetSheetFile` again, less any columns after `fields`."""
    from pyarrow.parquet import ParquetFile

    with location.open() as file:
        written = ParquetFile(file, pre_buffer=False)
        for group in range(written.num_row_groups):
            for batch in written.read_row_group(group, use_threads=False).to_batches():
                arrays = batch.columns[: len(fields)]
                yield Table(fields, tuple(without_date_marks(from_arrow(array)) for array in arrays))


def _holds_ids(column: Column) -> bool:
    return column.only(TEXT) and seem_distinct(texts_of(column.slice(0, arrow.GLANCE)))


FILE_KINDS: dict[str, type[_CsvFile] | type[ParquetSheetFile]] = {"csv": _CsvFile, "parquet": ParquetSheetFile}


class SheetFiles:
    """`check_name` raises if the result may not have a file of that name."""

    def __init__(self, folder: Path, format: str, cleanup: ExitStack, check_name: Callable[[str], None]) -> None:
        self._folder, self._format, self._cleanup, self._check_name = folder, format, cleanup, check_name
        self._files: dict[str, _CsvFile | ParquetSheetFile] = {}
        self._taken: set[str] = set()

    def append(self, sheet: str, table: Table, has_header: bool = True) -> None:
        if sheet not in self._files:
            path = self._folder / f"{names.file_name(sheet, self._taken)}.{self._format}"
            self._check_name(path.name)
            self._files[sheet] = FILE_KINDS[self._format](path, table.fields, has_header)
            self._cleanup.callback(self._files[sheet].close)
        self._files[sheet].append(table)

    def report(self, sheet: str, report: Report) -> None:
        self.append(sheet, report_table(report), has_header=False)

    def finish(self) -> list[Path]:
        for file in self._files.values():
            file.finish()
        return [file.path for file in self._files.values()]
