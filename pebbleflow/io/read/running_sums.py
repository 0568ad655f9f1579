"""What the rows of a table come to so far, before its columns have their types."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from math import inf, nan

import numpy as np
import pyarrow.compute as pc

from pebbleflow.io.parse.scalars import CURRENCY, MARKS, Readings, read_number
from pebbleflow.io.parse.vectorised import VectorisedParser
from pebbleflow.io.source import RowBlock
from pebbleflow.values import NUMBER, TEXT, Column, Floats, arrow

# By position, the readings of each figure in a row.
Figures = Mapping[int, Readings]
# A column's position, and a decimal mark.
_Key = tuple[int, str]

# How many earlier groups a total may span, unless it spans all.
_MOST_GROUPS = 200
_NO_WORD = r"[^\pL:/]*"
_MAY_BE_NUMBER = rf"^{_NO_WORD}(({CURRENCY}|[eE]){_NO_WORD})?$"


class RunningSums:
    """Counts under both decimal marks, since the column's own is not settled yet."""

    def __init__(self) -> None:
        self._numbers: dict[_Key, Floats] = {}
        self._rows = 0
        self._sums: dict[_Key, float] = defaultdict(float)
        self._least: dict[_Key, float] = defaultdict(lambda: inf)
        self._most: dict[_Key, float] = defaultdict(lambda: -inf)
        # The rows and sums at each place where a group may have begun.
        self._starts: list[tuple[int, dict[_Key, float]]] = [(0, self._sums.copy())]

    def turn_to(self, block: RowBlock) -> None:
        self._numbers = {(at, mark): found for at, column in block.columns.items() for mark, found in _numbers(column)}

    def add(self, start: int, stop: int) -> None:
        """Count these rows of the block."""
        self._rows += stop - start
        for key, numbers in self._numbers.items():
            if len(found := (part := numbers[start:stop])[~np.isnan(part)]):
                self._sums[key] += float(found.sum())
                self._least[key] = min(self._least[key], float(found.min()))
                self._most[key] = max(self._most[key], float(found.max()))

    def start_group(self) -> None:
        self._starts.append((self._rows, self._sums.copy()))

    def rows_summed(self, figures: Figures) -> int:
        """How many rows above add up to all these figures: those of the last few groups, or all. 0 if none do."""
        for rows, before in [*islice(reversed(self._starts), _MOST_GROUPS), self._starts[0]] if figures else ():
            count = self._rows - rows
            for mark in MARKS if count else ():
                spans = ((before[at, mark], self._sums[at, mark], found.get(mark)) for at, found in figures.items())
                if all(figure is not None and _is_sum(figure, start, end, count) for start, end, figure in spans):
                    return count
        return 0

    def has_extreme(self, figures: Figures) -> bool:
        """Whether one of them is the least or the most of its column."""
        readings = (((at, mark), figure) for at, found in figures.items() for mark, figure in found.items())
        return any(figure in (self._least[key], self._most[key]) for key, figure in readings)


def _is_sum(figure: float, start: float, end: float, rows: int) -> bool:
    # Each value may have been rounded to cents when it was saved.
    rounding = min(0.005 * rows, abs(figure) / 1e4)
    return abs(figure - (end - start)) <= max(rounding, 1e-9 + 1e-12 * abs(end))


def _numbers(column: Column) -> Iterator[tuple[str, Floats]]:
    """By decimal mark, with NaN where a cell holds none. Nothing for a column of words."""
    numbers = np.where(column.mask(NUMBER), column.data, nan)
    is_likely = pc.match_substring_regex(column.texts, _MAY_BE_NUMBER) if column.has(TEXT) else None
    if is_likely is None or not pc.any(is_likely).as_py():
        yield from ((mark, numbers) for mark in MARKS if column.has(NUMBER))
        return
    coded = column.texts.filter(is_likely).dictionary_encode()
    parser, read = VectorisedParser(coded.dictionary), np.full(len(column.texts), nan)
    for mark in MARKS:
        found = parser.numbers(mark)
        rest = np.flatnonzero(np.isnan(found))
        texts = coded.dictionary.take(arrow.from_numpy(rest)).to_pylist()
        found[rest] = [read_number(text).get(mark, nan) for text in texts]
        read[arrow.to_numpy(is_likely)] = found[arrow.to_numpy(coded.indices)]
        yield mark, np.where(column.mask(TEXT), read[column.text_codes()], numbers)
