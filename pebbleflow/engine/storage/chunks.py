"""How one column of a sheet is held for a batch: as chunks, each a run of rows in every execution."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.program import Block
from pebbleflow.values import Column, Ints, segments

_LONGEST_MERGED = 1024


@dataclass(slots=True, eq=False)
class Chunk:
    """Rows `top` to `bottom`, execution after execution. Rows that an execution lacks are blank."""

    top: int
    bottom: int
    values: Column
    # Where each execution's rows begin and end; None when each has them all.
    offsets: Ints | None = None
    # The executions that it holds, in order; None for all.
    executions: Ints | None = None
    # One set of rows serves every execution of every batch.
    shared: bool = False
    _sizes: Ints | None = None
    # Some of the same rows as a recurrence made them, with their executions, while the next one is to read them.
    steps: dict[int, tuple[Ints | None, Column]] | None = field(default=None, init=False)

    @staticmethod
    def of(top: int, sizes: Ints, values: Column) -> Chunk:
        """From the number of rows in each execution, or in all alike."""
        longest = int(sizes[0] if len(sizes) == 1 else sizes.max())
        offsets = None if len(sizes) == 1 or int(sizes.min()) == longest else segments.offsets_of(sizes)
        return Chunk(top, top + longest - 1, values, offsets, _sizes=sizes)

    @property
    def height(self) -> int:
        return self.bottom - self.top + 1

    @property
    def sizes(self) -> Ints:
        """Of a chunk with offsets."""
        if self._sizes is None:
            assert self.offsets is not None
            self._sizes = np.diff(self.offsets)
        return self._sizes

    def locate(self, executions: Ints | None, count: int) -> tuple[Any, Any]:
        """Where the rows of these executions (None: all `count`) start in `values`, and how many there are."""
        if self.shared or count == 1:
            return 0, self.height
        if executions is None and self.executions is None and self.offsets is not None:
            return self.offsets[:-1], self.sizes
        members = np.arange(count) if executions is None else executions
        present: Any = True
        if self.executions is not None:
            positions = np.full(count, -1)
            positions[self.executions] = np.arange(len(self.executions))
            members = positions[members]
            present, members = members >= 0, np.maximum(members, 0)
        if self.offsets is None:
            return members * self.height, self.height * present
        sizes = self.sizes.take(members)
        return self.offsets.take(members), sizes if present is True else sizes * present

    def part(self, top: int, bottom: int) -> Chunk:
        offsets = np.arange(0, len(self.values) + 1, self.height) if self.offsets is None else self.offsets
        sizes = np.clip(np.diff(offsets) - (top - self.top), 0, bottom - top + 1)
        values = self.values.take(segments.spans(offsets[:-1] + (top - self.top), sizes))
        kept = None if self.offsets is None else segments.offsets_of(sizes)
        return Chunk(top, bottom, values, kept, self.executions, self.shared)


@dataclass(slots=True, eq=False)
class Waiting:
    """Rows that are not calculated yet, or cannot be. With no block, they are the driving sheet's."""

    top: int
    bottom: int
    block: Block | None
    refusal: PebbleflowError | None = None

    def part(self, top: int, bottom: int) -> Waiting:
        return replace(self, top=top, bottom=bottom)


class SheetColumn:
    """Chunks that do not overlap, from the top down."""

    __slots__ = ("chunks", "tops")

    def __init__(self, chunks: list[Chunk | Waiting]) -> None:
        self.chunks = chunks
        self.tops = [chunk.top for chunk in chunks]

    def at(self, row: int) -> Chunk | Waiting | None:
        index = bisect_right(self.tops, row) - 1
        return self.chunks[index] if index >= 0 and self.chunks[index].bottom >= row else None

    def overlapping(self, top: int, bottom: int) -> list[Chunk | Waiting]:
        return self.chunks[slice(*self._span(top, bottom))]

    def _span(self, top: int, bottom: int) -> tuple[int, int]:
        first = bisect_left(self.tops, top)
        if first and self.chunks[first - 1].bottom >= top:
            first -= 1
        return first, bisect_right(self.tops, bottom)

    def put(self, top: int, bottom: int, chunk: Chunk | Waiting | None) -> None:
        """Replace rows `top` to `bottom` with a chunk that lies within them, or with nothing."""
        first, stop = self._span(top, bottom)
        chunks = [] if chunk is None or chunk.bottom < chunk.top else [chunk]
        if first < stop:
            if (above := self.chunks[first]).top < top:
                chunks.insert(0, above.part(above.top, top - 1))
            if (below := self.chunks[stop - 1]).bottom > bottom:
                chunks.append(below.part(bottom + 1, below.bottom))
        self.chunks[first:stop] = chunks
        self.tops[first:stop] = [chunk.top for chunk in chunks]

    def merge_upward(self, row: int) -> None:
        """In a lone execution, join short chunks pairwise, so that a range over n of them costs log n."""
        index = bisect_right(self.tops, row) - 1
        while index > 0:
            above, below = self.chunks[index - 1 : index + 1]
            if isinstance(above, Waiting) or isinstance(below, Waiting) or above.shared != below.shared:
                return
            if above.bottom + 1 != below.top or not above.height <= below.height <= _LONGEST_MERGED:
                return
            values = Column.concat([above.values, below.values])
            self.chunks[index - 1 : index + 1] = [Chunk(above.top, below.bottom, values, shared=below.shared)]
            del self.tops[index]
            index -= 1
