"""Parquet, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.source import BLOCK_ROWS, DataSource, Header, RowBlock
from pebbleflow.io.to_cells import NoCellValue, from_arrow


class ParquetSource(DataSource):
    """Rows count from 1."""

    is_laid_out = False

    def __init__(self, path: Path, place: str) -> None:
        self._path, self._place = path, place
        with self._opened() as file:
            self._names: list[str] = file.schema_arrow.names

    def top_rows(self) -> Iterator[tuple[int, list[str]]]:
        yield 0, self._names

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        names, done = {position: self._names[position] for position in header.wanted}, 0
        with self._opened() as file:
            for batch in file.iter_batches(BLOCK_ROWS, columns=list(names.values()), use_threads=False):
                columns = {}
                for position, name in names.items():
                    try:
                        columns[position] = from_arrow(batch[name], batch.schema.field(name).metadata)
                    except NoCellValue as problem:
                        raise problem.at(self._place, name) from None
                yield RowBlock(
                    columns, np.arange(done + 1, done + 1 + len(batch)), (done + len(batch)) / file.metadata.num_rows
                )
                done += len(batch)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        try:
            with pa.OSFile(str(self._path)) as file:
                # Spark's and Hive's INT96 times would overflow in nanoseconds, which end in 2262.
                yield ParquetFile(file, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us")
        except (pa.ArrowException, OSError) as problem:
            cause = f"It is damaged, or is not a Parquet file ({str(problem).strip()})."
            raise PebbleflowError(cause, place=self._place, fix="Export it again.") from None
