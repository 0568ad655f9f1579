"""One Parquet file as a source."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.locations import Location
from pebbleflow.io.read.parquet_batches import sized_batches
from pebbleflow.io.source import Header, RowBlock
from pebbleflow.io.to_cells import TableSource, from_arrow
from pebbleflow.memory import out_of_memory_explained
from pebbleflow.values import Column


@contextmanager
def opened_parquet(location: Location, place: str, *, at_once: bool = False) -> Iterator[Any]:
    """With `at_once`, the whole file is fetched first."""
    from pyarrow.parquet import ParquetFile

    # From a store, each column of a row group comes in one request.
    buffer_size = 0 if location.is_remote else 1 << 20
    with location.errors("read", place), pa.BufferReader(location.read()) if at_once else location.open() as file:
        try:
            with out_of_memory_explained():
                # Spark's and Hive's INT96 times would overflow in nanoseconds, which end in 2262.
                yield ParquetFile(file, pre_buffer=False, buffer_size=buffer_size, coerce_int96_timestamp_unit="us")
        except (pa.ArrowException, OSError) as problem:
            if location.is_remote and not isinstance(problem, pa.ArrowException):
                raise
            cause = f"It is damaged, or is not a Parquet file ({str(problem).strip()})."
            raise PebbleflowError(cause, place=place, fix="Export it again.") from None


def cells_of(batch: pa.RecordBatch, name: str) -> Column:
    return from_arrow(batch[name], batch.schema.field(name).metadata)


class ParquetSource(TableSource):
    def __init__(self, location: Location, place: str) -> None:
        self._location = location
        with opened_parquet(location, place) as file:
            super().__init__(file.schema_arrow.names, file.metadata.num_rows, place)

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        with opened_parquet(self._location, self._place) as file:
            names = [self._names[position] for position in header.wanted]
            yield from self._blocks_of(sized_batches(file, names), header)

    def _cells(self, batch: pa.RecordBatch, position: int) -> Column:
        return cells_of(batch, self._names[position])
