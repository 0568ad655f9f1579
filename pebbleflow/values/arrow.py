"""Moves between numpy and Arrow, and quick work on the bytes of string arrays that have no nulls.

`pa.array`, `pa.scalar` and `to_numpy` would each import pandas.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pebbleflow.memory import check_text

_arrow_type = cache(pa.from_numpy_dtype)
_numpy_types: dict[int, np.dtype[Any]] = {}
# Up to about this many, Python adds lengths faster than numpy gets started.
_FEW = 32
GLANCE = 1_024


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """An Arrow array of numbers or booleans, with no nulls."""
    if values.dtype == np.bool_:
        bits = np.packbits(values, bitorder="little")
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(bits)])
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(_arrow_type(values.dtype), len(values), [None, data])


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A read-only view of numbers or booleans. What stands in a null's place is undefined."""
    dtype = _numpy_type(array.type)
    if not len(array):
        return np.empty(0, dtype)
    start, stop = array.offset, array.offset + len(array)
    if dtype.kind == "b":
        bits = np.frombuffer(array.buffers()[1], np.uint8)[start // 8 : (stop + 7) // 8]
        return np.unpackbits(bits, bitorder="little")[start % 8 :][: len(array)].view(np.bool_)
    return np.frombuffer(array.buffers()[1], dtype, count=stop)[start:]


def _numpy_type(kind: pa.DataType) -> np.dtype[Any]:
    if kind.id not in _numpy_types:
        code = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
        _numpy_types[kind.id] = np.dtype(np.bool_ if kind == pa.bool_() else f"{code}{kind.bit_width // 8}")
    return _numpy_types[kind.id]


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode("utf-8", "replace") for text in texts]
    if len(encoded) <= _FEW:
        offsets = np.array([0, *accumulate(map(len, encoded))], np.int32)
    else:
        offsets = np.zeros(len(encoded) + 1, np.int32)
        np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    check_text(len(data := b"".join(encoded)))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def scalar(value: str | bool | int | float) -> pa.Scalar:
    """An argument for pyarrow.compute."""
    return strings([value])[0] if isinstance(value, str) else from_numpy(np.array([value]))[0]


def bytes_of(texts: pa.Array) -> pa.Buffer:
    """All the texts, end to end."""
    if not len(texts):
        return pa.py_buffer(b"")
    bounds = bounds_of(texts)
    return texts.buffers()[2][int(bounds[0]) : int(bounds[-1])]


def bounds_of(texts: pa.Array) -> NDArray[np.int32]:
    """The byte at which each text begins, and the one at which the last ends."""
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def text_size(texts: pa.Array) -> int:
    """The bytes of all the texts."""
    return int((bounds := bounds_of(texts))[-1]) - int(bounds[0]) if len(texts) else 0


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    data = bytes_of(texts).to_pybytes()
    return any(character in data for character in characters)


def seem_distinct(texts: pa.Array) -> bool:
    """Whether the texts look like IDs, going by the first few. Coding those takes time and saves nothing."""
    return len(texts) >= GLANCE and len(texts[:GLANCE].unique()) == GLANCE


def joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """The parts of each row as one text."""
    operands = [scalar(part) if isinstance(part, str) else part for part in (*parts, between)]
    return pc.binary_join_element_wise(*operands)
