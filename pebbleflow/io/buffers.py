"""Quick work on the bytes of Arrow string arrays that have no nulls."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.values import arrow

_GLANCE = 1_024


def bytes_of(texts: pa.Array) -> pa.Buffer:
    """All the texts, end to end."""
    if not len(texts):
        return pa.py_buffer(b"")
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1)
    return data[int(bounds[texts.offset]) : int(bounds[-1])]


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    data = bytes_of(texts).to_pybytes()
    return any(character in data for character in characters)


def seem_distinct(texts: pa.Array) -> bool:
    """Whether the texts look like IDs, going by the first few. Coding those takes time and saves nothing."""
    return len(texts) >= _GLANCE and len(texts[:_GLANCE].unique()) == _GLANCE


def joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """The parts of each row as one text."""
    operands = [arrow.scalar(part) if isinstance(part, str) else part for part in (*parts, between)]
    return pc.binary_join_element_wise(*operands)
