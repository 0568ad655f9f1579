"""What the text functions share: work on all the texts of a batch at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.values import TEXT, VALUE, Column, Floats, Ints, Mask, Scalar, arrow
from pebbleflow.values.coerce import to_text_column
from pebbleflow.values.room import make_room_for_text
from pebbleflow.values.scalars import LONGEST_TEXT


def too_long(lengths: Floats | Ints) -> Mask:
    """Which results will not fit in a cell. Call it before making them: it also makes room for the others."""
    refused = lengths > LONGEST_TEXT
    make_room_for_text(float(lengths[~refused].sum()))
    return refused


def texts_unless(texts: pa.Array, invalid: Mask) -> Column:
    return Column.from_strings(texts).with_error(VALUE, invalid)


def each_entry(values: Column, change: Callable[[pa.Array], pa.Array]) -> Column:
    """The values as text, changed once for each entry in their dictionary."""
    coded = to_text_column(values)[0].trimmed()
    return Column(coded.data, TEXT, change(coded.texts)) if len(coded) else coded


def is_constant(values: Floats | pa.Array) -> bool:
    if not len(values):
        return False
    if isinstance(values, np.ndarray):
        return bool((values == values[0]).all())
    return pc.all(pc.equal(values, values[0])).as_py()


def each_distinct(calculate: Callable[..., Scalar], *arguments: Any) -> Column:
    """A Python function of each distinct row of the arguments: for what Arrow cannot do."""
    rows = list(zip(*(a.tolist() for a in arguments), strict=True))
    locations = {row: location for location, row in enumerate(dict.fromkeys(rows))}
    results = Column.from_list(calculate(*row) for row in locations)
    return results.take(np.fromiter(map(locations.__getitem__, rows), np.int64, len(rows)))


def lanes_of_each(values: Column) -> Iterator[tuple[str, Ints]]:
    """Each distinct text among the values, and the lanes that hold it."""
    if not len(values):
        return
    coded = to_text_column(values)[0].trimmed()
    distinct = pc.dictionary_encode(coded.texts)
    codes = arrow.to_numpy(distinct.indices)[coded.text_codes()]
    order = np.argsort(codes, kind="stable")
    for lanes in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield distinct.dictionary[int(codes[lanes[0]])].as_py(), lanes


def joined(parts: Sequence[pa.Array | pa.Scalar]) -> pa.Array:
    return pc.binary_join_element_wise(*parts, arrow.scalar(""))


def emptied(texts: pa.Array, where: Mask) -> pa.Array:
    return pc.if_else(arrow.from_numpy(where), arrow.scalar(""), texts) if where.any() else texts


def length_of(text: str) -> int:
    """As LEN counts: a character past U+FFFF, such as an emoji, is two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


class Characters:
    """Texts addressed by position, from 0.

    LEN, MID, FIND and REPLACE count a character past U+FFFF as two, and LEFT and RIGHT as one (`pairs=False`).
    Half of one cannot be stored, so a cut through it leaves it whole on the left.
    """

    def __init__(self, texts: pa.Array, *, pairs: bool = True) -> None:
        bounds, data = arrow.bounds_of(texts), texts.buffers()[2]
        self._bytes = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
        self._byte_starts = self._starts = (bounds - bounds[0]).astype(np.int64)
        # The byte at which each character begins; None when each is one byte.
        self._locations: Ints | None = None
        if self._bytes.max(initial=0) >= 0x80:
            self._locations = np.flatnonzero(np.append((self._bytes & 0xC0) != 0x80, True))
            if pairs and (wide := np.flatnonzero(self._bytes >= 0xF0)).size:
                self._locations = np.sort(np.concatenate([self._locations, wide + 4]))
            self._starts = self._character_at(self._byte_starts)
        self.lengths: Ints = np.diff(self._starts)

    def cut(self, start: Floats | float, stop: Floats | float) -> pa.Array:
        """Each text from `start` up to `stop`, which may lie outside it."""
        bounds = np.zeros(2 * len(self.lengths) + 1, np.int64)
        first = np.clip(start, 0, self.lengths)
        bounds[1::2], bounds[2::2] = self._starts[:-1] + first, self._starts[:-1] + np.clip(stop, first, self.lengths)
        offsets = (bounds if self._locations is None else self._locations[bounds]).astype(np.int32)
        # The same bytes, read as unwanted and wanted fragments in turn.
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._bytes)]
        fragments = pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
        return fragments.take(arrow.from_numpy(np.arange(1, len(fragments), 2)))

    def positions(self, byte_offsets: Ints) -> Ints:
        """For a byte of each text, the position of the character that begins there."""
        return self._character_at(self._byte_starts[:-1] + byte_offsets) - self._starts[:-1]

    def _character_at(self, locations: Ints) -> Ints:
        return locations if self._locations is None else np.searchsorted(self._locations, locations, "right") - 1
