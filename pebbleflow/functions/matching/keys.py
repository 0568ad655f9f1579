"""A range's cells as numbers that can be compared, hashed and sorted."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.values import BLANK, NUMBER, TEXT, CellError, Column, Floats, Ints, arrow, segments
from pebbleflow.values.compare import collation_key, fold
from pebbleflow.values.typed_text import parse_numbers

# Booleans, errors and the blank have the first codes. Text follows, and then numbers.
_FIXED_CODES = len(CellError) + 3
# By kind, what is added to the data of those first ones.
_CODE_SHIFTS = np.array([0, 0, 0, 1, _FIXED_CODES - 1])
# The beginnings of each length take about as much memory as the cells.
_LENGTHS_KEPT = 8


class DistinctKeys:
    """The distinct values of an Arrow array, and the number of each of its values among them."""

    def __init__(self, values: pa.Array) -> None:
        encoded = pc.dictionary_encode(values)
        self.values = encoded.dictionary
        self.codes: Ints = arrow.to_numpy(encoded.indices).astype(np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def find(self, wanted: pa.Array) -> Ints:
        """The number of each wanted value, or -1."""
        # Arrow hashes all our values anew on each call, which a few wanted ones must not pay for.
        if len(wanted) == 1 or len(self) > 8 * len(wanted) + 256:
            known = self._numbers
            return np.array([known.get(value, -1) for value in wanted.to_pylist()], np.int64)
        found = pc.index_in(wanted, self.values).cast(pa.int64())
        return arrow.to_numpy(pc.coalesce(found, arrow.scalar(-1)))

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {value: number for number, value in enumerate(self.values.to_pylist())}


class Keys:
    """Each form is worked out on first use. `x_of(values)` puts other values on the scale of `x`.

    Text ignores case. Numbers are equal only to the last bit: Excel's lookups and criteria, unlike its `=`,
    do not round to 15 digits.
    """

    def __init__(self, cells: Column, date1904: bool = False) -> None:
        self.cells = cells.trimmed()
        self.date1904 = date1904
        self._beginnings: dict[int, Beginnings] = {}

    @cached_property
    def _texts(self) -> DistinctKeys:
        return DistinctKeys(arrow.strings([]) if self.cells.texts is None else fold(self.cells.texts))

    @cached_property
    def data(self) -> Floats:
        """Equal for equal cells of one kind."""
        return self.cells.data if self.cells.texts is None else _per_text(self.cells, self._texts.codes)

    def data_of(self, values: Column) -> Floats:
        if values.texts is None:
            return values.data
        values = values.trimmed()
        return _per_text(values, self._texts.find(fold(values.texts)))

    @cached_property
    def _numbers(self) -> DistinctKeys:
        return DistinctKeys(_numbers_in(self.cells))

    @property
    def code_count(self) -> int:
        return _FIXED_CODES + len(self._texts) + len(self._numbers)

    @cached_property
    def codes(self) -> Ints:
        """From 0 to below `code_count`, and equal only for equal cells."""
        return self._coded(self.cells, self._texts.codes, self._numbers.codes)

    def codes_of(self, values: Column) -> Ints:
        """-1 for a number or text that no cell has."""
        values, none = values.trimmed(), np.empty(0, np.int64)
        texts = none if values.texts is None else self._texts.find(fold(values.texts))
        return self._coded(values, texts, self._numbers.find(_numbers_in(values)) if values.has(NUMBER) else none)

    def _coded(self, values: Column, per_entry: Ints, per_number: Ints) -> Ints:
        per_entry = np.where(per_entry < 0, -1, per_entry + _FIXED_CODES)
        if values.only(TEXT):
            return per_entry[values.text_codes()]
        per_number = np.where(per_number < 0, -1, per_number + (_FIXED_CODES + len(self._texts)))
        if values.only(NUMBER):
            return per_number
        codes = _per_text(values, per_entry) + _CODE_SHIFTS[values.kinds]
        codes[values.mask(NUMBER)] = per_number
        return codes.astype(np.int64)

    @cached_property
    def _collated(self) -> list[str]:
        return sorted(map(collation_key, self._texts.values.to_pylist()))

    @cached_property
    def ranks(self) -> Floats:
        """Rising with the cells of one kind."""
        return self.ranks_of(self.cells)

    def ranks_of(self, values: Column) -> Floats:
        if values.texts is None:
            return values.data
        values, known = values.trimmed(), self._collated
        texts = DistinctKeys(fold(values.texts))
        keys = map(collation_key, texts.values.to_pylist())
        ranks = np.array([bisect_left(known, key) + bisect_right(known, key) for key in keys])
        return _per_text(values, ranks[texts.codes])

    def ranks_for(self, values: Column) -> Floats:
        """As `ranks`, to compare with these values: text is not sorted unless they hold some."""
        return self.cells.data if values.texts is None else self.ranks

    @cached_property
    def _sorted(self) -> tuple[list[Floats], Ints, Ints]:
        levels: list[Floats] = []
        ordinals = np.empty(len(self.cells), np.int64)
        for kind in range(BLANK + 1):
            where = self.cells.mask(kind)
            distinct, codes = np.unique(self.ranks[where], return_inverse=True)
            ordinals[where] = codes + sum(map(len, levels))
            levels.append(distinct)
        return levels, segments.offsets_of(np.array([len(level) for level in levels])), ordinals

    @property
    def ordinals(self) -> Ints:
        """Each cell's place among the distinct cells of all kinds, in Excel's sort order."""
        return self._sorted[2]

    @property
    def kind_ordinals(self) -> Ints:
        """The place at which each kind begins, and then the number of places."""
        return self._sorted[1]

    def ordinals_of(self, values: Column) -> tuple[Ints, Ints]:
        """How many places are below each value, and how many are not above it."""
        ranks = self.ranks_of(values)
        below, through = np.empty((2, len(values)), np.int64)
        for kind, level in enumerate(self._sorted[0]):
            if values.has(kind):
                where = values.mask(kind)
                found = search(level, ranks[where])
                below[where] = found + self.kind_ordinals[kind]
                through[where] = below[where] + (level.take(found, mode="clip") == ranks[where] if len(level) else 0)
        return below, through

    def beginnings(self, length: int) -> Beginnings:
        if (found := self._beginnings.get(length)) is None:
            found = Beginnings(self.cells, length)
            if len(self._beginnings) < _LENGTHS_KEPT:
                self._beginnings[length] = found
        return found

    @cached_property
    def loose(self) -> Keys:
        """The cells as a criterion of equality sees them: "12" is 12, and empty text is a blank."""
        if self.cells.texts is None:
            return self
        numbers = parse_numbers(self._texts.values, self.date1904)
        empty = arrow.to_numpy(pc.binary_length(self._texts.values)) == 0
        if np.isnan(numbers).all() and not empty.any():
            return self
        meanings = Column.where(np.isnan(numbers), Column.from_strings(self._texts.values), Column(numbers))
        meanings = Column.where(empty, Column.blanks(1), meanings)
        texts = self.cells.mask(TEXT)
        return Keys(Column.where(texts, meanings.take(np.where(texts, self.data, 0).astype(np.int64)), self.cells))


class Beginnings:
    """Cells by their first so many characters, in any case. The code 0 is for those that are not text."""

    def __init__(self, cells: Column, length: int) -> None:
        cells = cells.trimmed()
        texts = arrow.strings([]) if cells.texts is None else cells.texts
        self._texts = DistinctKeys(_caseless(pc.utf8_slice_codeunits(texts, 0, length)))
        self.codes = (_per_text(cells, self._texts.codes + 1) * cells.mask(TEXT)).astype(np.int64)
        self.code_count = len(self._texts) + 1

    def codes_of(self, prefixes: Column) -> Ints:
        """-1 for one that no cell begins with."""
        prefixes = prefixes.trimmed()
        found = self._texts.find(_caseless(prefixes.texts))
        return np.where(found < 0, -1, found + 1)[prefixes.text_codes()]


def _caseless(texts: pa.Array) -> pa.Array:
    """As other wildcards see case: a final sigma is a sigma, and the Turkish İ and ı are not an i."""  # noqa: RUF002
    for letter, stand_in in (("\u0130", "\ufdd0"), ("\u0131", "\ufdd1")):
        texts = pc.replace_substring(texts, letter, stand_in)
    return fold(pc.utf8_upper(texts))


def text_lengths(values: Column) -> Ints:
    """In characters; 0 for what is not text."""
    if not values.has(TEXT):
        return np.zeros(len(values), np.int64)
    values = values.trimmed()
    return arrow.to_numpy(pc.utf8_length(values.texts))[values.text_codes()] * values.mask(TEXT)


def search(ascending: Floats | Ints, wanted: Floats | Ints, side: Literal["left", "right"] = "left") -> Ints:
    """`np.searchsorted`, which in a long array is several times as fast for values that come in order."""
    if min(len(ascending), len(wanted)) < 50_000:
        return np.searchsorted(ascending, wanted, side)
    order = np.argsort(wanted)
    found = np.empty(len(wanted), np.int64)
    found[order] = np.searchsorted(ascending, wanted[order], side)
    return found


def _per_text(values: Column, per_entry: Ints) -> Floats:
    """The column's data, with each text replaced by what is given for its entry of `texts`."""
    if not len(per_entry):
        return values.data
    replaced = per_entry.astype(np.float64)[values.text_codes()]
    return replaced if values.only(TEXT) else np.where(values.mask(TEXT), replaced, values.data)


def _numbers_in(values: Column) -> pa.Array:
    numbers = values.data if values.only(NUMBER) else values.data[values.mask(NUMBER)]
    return arrow.from_numpy(numbers + 0.0)  # Adding 0.0 makes -0.0 the same key as 0.0.
