"""Parquet, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.source import BLOCK_ROWS, Header, RowBlock
from pebbleflow.io.to_cells import TableSource, from_arrow
from pebbleflow.values import Column


class ParquetSource(TableSource):
    def __init__(self, path: Path, place: str) -> None:
        self._path, self._place = path, place
        with self._opened() as file:
            super().__init__(file.schema_arrow.names, file.metadata.num_rows, place)

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        with self._opened() as file:
            names = [self._names[position] for position in header.wanted]
            yield from self._blocks_of(file.iter_batches(BLOCK_ROWS, columns=names, use_threads=False), header)

    def _cells(self, batch: pa.RecordBatch, position: int) -> Column:
        name = self._names[position]
        return from_arrow(batch[name], batch.schema.field(name).metadata)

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
