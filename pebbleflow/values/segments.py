"""Work on flat arrays cut into consecutive segments. Segment `i` is `offsets[i]:offsets[i + 1]`.

A segment's result never depends on its neighbours, to the last bit: that keeps a batch equal to its
executions one at a time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebbleflow.values.scalars import Floats, Ints, Mask


def offsets_of(sizes: Ints) -> Ints:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners(sizes: Ints) -> Ints:
    """The segment of each element: sizes 2, 0, 1 give 0, 0, 2."""
    return np.repeat(np.arange(len(sizes)), sizes)


def spans(starts: Ints | int, sizes: Ints) -> Ints:
    """`start, start + 1, ...` for each size in turn. With a start of 0, each element's rank in its segment."""
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def sums(values: Floats | Mask, owner: Ints, count: int) -> Floats:
    """Totals by owner, added one at a time in order, as Excel adds."""
    return np.bincount(owner, values, count).astype(np.float64, copy=False)


def reduce(operation: np.ufunc, values: NDArray[Any], offsets: Ints, empty: float) -> NDArray[Any]:
    """`operation` over each segment. Use `sums` to add floats: numpy would add them in pairs."""
    filled = offsets[1:] > offsets[:-1]
    result = np.full(len(filled), empty, values.dtype)
    if filled.any():
        result[filled] = operation.reduceat(values[: offsets[-1]], offsets[:-1][filled])
    return result


def first_true(mask: Mask, offsets: Ints) -> Ints:
    """The flat index of each segment's first set element, or -1."""
    hits = np.append(np.flatnonzero(mask), len(mask))
    first = hits[np.searchsorted(hits, offsets[:-1])]
    return np.where(first < offsets[1:], first, -1)


def running(operation: np.ufunc, values: NDArray[Any], offsets: Ints) -> NDArray[Any]:
    """`operation.accumulate`, started again for each segment."""
    sizes = np.diff(offsets)
    order = np.argsort(-sizes, kind="stable")
    starts, sizes = offsets[:-1][order], sizes[order]
    # The longest segments take a call each, the rest a call per position: split where calls are fewest.
    alone = int(np.argmin(np.arange(len(sizes) + 1) + np.append(sizes, 0)))
    result = values.copy()
    for start, size in zip(starts[:alone].tolist(), sizes[:alone].tolist(), strict=True):
        operation.accumulate(values[start : start + size], out=result[start : start + size])
    starts, shortfall = starts[alone:], -sizes[alone:]
    for position in range(1, -int(shortfall[0]) if len(starts) else 0):
        here = starts[: np.searchsorted(shortfall, -position)] + position
        result[here] = operation(result[here - 1], values[here])
    return result


def cut(sizes: Ints, most: int) -> Iterator[slice]:
    """Runs of items whose sizes add up to `most` at most. An item that is larger has a run of its own."""
    offsets, start = offsets_of(sizes), 0
    while start < len(sizes):
        stop = max(int(np.searchsorted(offsets, offsets[start] + most, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop
