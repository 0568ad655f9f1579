"""Rows as bytes, exactly: for the inputs that a run saves, and for rows that wait on disk.

Each part is an Arrow stream with one row of lists: the origins, the ids, and each column's data, kinds and texts.
Numbers take the narrowest type that holds them, which saves about what compression would in a fraction of the time.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pebbleflow.runner.rows.batches import Rows
from pebbleflow.values import TEXT, Column, Field, Floats, Ints, Table, arrow

_GLANCE = 64
# The origins and the ids take two lists each.
_FIRST_COLUMN = 4


def packed(rows: Rows) -> pa.Buffer:
    """There must be rows."""
    lists = list(map(_as_list, [*_from_lowest(rows.origins), *_from_lowest(rows.ids)]))
    for column in rows.table.columns:
        data, texts = _with_own_texts(column)
        kinds = _one_kind(column.kinds) if isinstance(column.kinds, int) else _as_list(arrow.from_numpy(column.kinds))
        lists += [_as_list(arrow.from_numpy(_narrowed(data))), kinds, _no_texts() if texts is None else _as_list(texts)]
    batch, sink = pa.RecordBatch.from_arrays(lists, [""] * len(lists)), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink.getvalue()


def unpacked(source: pa.Buffer | pa.NativeFile, fields: tuple[Field, ...]) -> Rows:
    """The next part in `source`."""
    (batch,) = pa.ipc.open_stream(source)
    arrays = [column.values for column in batch.columns]
    origins, ids = (arrow.to_numpy(arrays[at]) + arrow.to_numpy(arrays[at + 1]) for at in (0, 2))
    columns = tuple(_column(*arrays[at : at + 3]) for at in range(_FIRST_COLUMN, len(arrays), 3))
    return Rows(Table(fields, columns), origins, ids)


def unpacked_cells(source: pa.NativeFile, columns: Sequence[int], rows: Ints | slice) -> list[Column]:
    """Some cells of the next part. Of a file that is mapped into memory, no others are read."""
    (batch,) = pa.ipc.open_stream(source)
    arrays = ([batch.column(_FIRST_COLUMN + 3 * at + which).values for which in range(3)] for at in columns)
    return [_column(data, kinds, texts, rows).trimmed() for data, kinds, texts in arrays]


def _column(data: pa.Array, kinds: pa.Array, texts: pa.Array, rows: Ints | slice = slice(None)) -> Column:
    own_kinds = arrow.to_numpy(kinds)[rows if len(kinds) > 1 else slice(None)]
    return Column(arrow.to_numpy(data)[rows], own_kinds, texts if len(texts) else None)


def read_rows(path: Path, fields: tuple[Field, ...]) -> Iterator[Rows]:
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            yield unpacked(file, fields)


def _as_list(array: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(_span(len(array)), array)


@cache
def _one_kind(kind: int) -> pa.Array:
    return _as_list(arrow.from_numpy(np.array([kind], np.uint8)))


@cache
def _no_texts() -> pa.Array:
    return _as_list(arrow.strings([]))


@lru_cache(64)
def _span(length: int) -> pa.Array:
    return arrow.from_numpy(np.array([0, length]))


def _from_lowest(numbers: Ints) -> list[pa.Array]:
    lowest = numbers.min(keepdims=True).astype(np.int64)
    rest = numbers - lowest
    return [arrow.from_numpy(lowest), arrow.from_numpy(rest.astype(np.min_scalar_type(-1 - int(rest.max()))))]


def _narrowed(numbers: Floats) -> NDArray[Any]:
    if len(numbers) <= _GLANCE:
        return numbers
    first = numbers[:_GLANCE]
    if (first != np.trunc(first)).any() or not (largest := np.maximum(numbers.max(), -numbers.min())) < 2**31:
        return numbers
    narrow = numbers.astype(np.min_scalar_type(-1 - int(largest)))
    # Bit for bit, for the sake of -0.0.
    return narrow if np.array_equal(narrow.astype(np.float64).view(np.int64), numbers.view(np.int64)) else numbers


def _with_own_texts(column: Column) -> tuple[Floats, pa.Array | None]:
    """The column's data, and no more texts than it has rows. Rows that share a text still do."""
    if not column.has(TEXT):
        return column.data, None
    if len(column.texts) <= len(column):
        return column.data, column.texts
    used = arrow.from_numpy(column.text_codes()).dictionary_encode()
    return np.where(column.mask(TEXT), arrow.to_numpy(used.indices), column.data), column.texts.take(used.dictionary)
