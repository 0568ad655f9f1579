"""A Parquet file's rows, in batches that keep to the memory budget."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from pebbleflow.io.source import BLOCK_ROWS
from pebbleflow.memory import budget

# A file says only how large its texts are while they are coded, so one that is repeated can be far larger when read.
_TEXT_ROWS_AT_A_TIME = 4_096


def sized_batches(file: Any, names: Sequence[str], row_groups: Sequence[int] | None = None) -> Iterator[pa.RecordBatch]:
    """These columns of an open `ParquetFile`."""
    room, metadata = budget().block, file.metadata
    positions = [at for at in range(metadata.num_columns) if metadata.schema.column(at).path in names]
    numbers = row_groups or range(metadata.num_row_groups)
    groups = [group for group in map(metadata.row_group, numbers) if group.num_rows]
    row_sizes = (sum(max(g.column(at).total_uncompressed_size / g.num_rows, 8) for at in positions) for g in groups)
    has_text = any(metadata.schema.column(at).physical_type == "BYTE_ARRAY" for at in positions)
    rows = min(int(room / max([8, *row_sizes])) or 1, _TEXT_ROWS_AT_A_TIME if has_text else BLOCK_ROWS)
    held: list[pa.RecordBatch] = []
    held_size = held_rows = 0
    for batch in file.iter_batches(rows, row_groups, names, use_threads=False):
        size = batch.get_total_buffer_size()
        if held and (held_size + size > room or held_rows + len(batch) > BLOCK_ROWS):
            yield _joined(held)
            held, held_size, held_rows = [], 0, 0
        held.append(batch)
        held_size, held_rows = held_size + size, held_rows + len(batch)
    if held:
        yield _joined(held)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)
