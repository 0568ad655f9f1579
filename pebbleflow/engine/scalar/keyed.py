"""Lookups, and totals by key. Of a range that grows by a row at each step, each row is visited once."""

from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from pebbleflow.engine.scalar.operands import LARGEST, Kernel, NeedsArrays, Operand, Runner, Site
from pebbleflow.formula.tree import Op
from pebbleflow.functions.matching.criteria import Criteria, Test
from pebbleflow.functions.matching.keys import Keys
from pebbleflow.values import NA, NUMBER, CellError, Column, Scalar, arrow
from pebbleflow.values.compare import fold

_ROWS_READ_AHEAD = 50_000


def _growing(operands: list[Operand]) -> tuple[list[list[Any]], Callable[[int], range]]:
    """The cells of ranges such as `A$1:A8` and `B$1:B8`, and the rows that they have gained when asked again."""
    spans = [span for operand in operands if (span := operand.span) and len(span.columns) == 1 and not span.top.moves]
    if len(spans) < len(operands) or len({(span.top, span.bottom) for span in spans}) > 1:
        raise NeedsArrays
    top, bottom = spans[0].top.number, spans[0].bottom.number
    following = top

    def gained(row: int) -> range:
        nonlocal following
        if row + bottom < top:
            raise NeedsArrays
        return range(following, following := row + bottom + 1)

    return [span.columns[0] for span in spans], gained


def _keys(column: Column) -> list[Hashable]:
    folded = column if column.texts is None else Column(column.data, column.kinds, fold(column.texts))
    return [_key(value) for value in folded.to_list()]


def _key(value: Scalar) -> Hashable:
    # Python holds True equal to 1.0.
    return (value,) if type(value) is bool else value


class _Meanings:
    """The key of each cell in a column, and the key that each criterion asks for. Texts are read many at a time."""

    def __init__(self, cells: list[Any], date1904: bool) -> None:
        self._cells, self._date1904 = cells, date1904
        self._read_until = 0
        self._held: dict[str, Hashable] = {}
        self._wanted: dict[str, Hashable] = {}

    def held(self, row: int) -> Hashable:
        if type(cell := self._cells[row]) is not str:
            return _key(cell)
        if cell not in self._held:
            self._read(cell, row)
        return self._held[cell]

    def wanted(self, criterion: Scalar, row: int) -> Hashable:
        if type(criterion) is not str:
            return 0.0 if criterion is None else _key(criterion)
        if criterion not in self._held:
            self._read(criterion, row)
        if criterion not in self._wanted:
            raise NeedsArrays
        return self._wanted[criterion]

    def _read(self, text: str, row: int) -> None:
        ahead: list[Any] = []
        if row >= self._read_until:
            ahead = self._cells[row : row + _ROWS_READ_AHEAD]
            self._read_until = row + len(ahead)
        texts = [each for each in {text, *ahead} if type(each) is str and each not in self._held]
        column = Column.from_list(texts)
        self._held.update(zip(texts, _keys(Keys(column, self._date1904).loose.cells), strict=True))
        criteria = Criteria.parse(column, self._date1904)
        tests = Column(criteria.tests).broadcast(len(texts)).to_list()
        found = zip(texts, tests, _keys(criteria.operands), strict=True)
        self._wanted.update((each, key) for each, test, key in found if test == Test.EQUAL)


def _total(site: Site, values: Operand | None, pairs: list[Operand]) -> Runner:
    """The sum of the values, or else the count of the rows, whose keys equal the criteria."""
    columns, gained = _growing([*pairs[::2], *([values] if values else [])])
    meanings = [_Meanings(cells, site.context.date1904) for cells in columns[: len(pairs) // 2]]
    criteria = [(meaning.wanted, operand.run) for meaning, operand in zip(meanings, pairs[1::2], strict=True)]
    totals: dict[Hashable, Any] = {}

    def run(row: int) -> Scalar:
        for each in gained(row):
            key, term = tuple([meaning.held(each) for meaning in meanings]), columns[-1][each] if values else 1.0
            if type(total := totals.get(key, 0.0)) is float and type(term) in (float, CellError):
                totals[key] = total + term if type(term) is float else term
        total = totals.get(tuple([wanted(criterion(row), row) for wanted, criterion in criteria]), 0.0)
        if type(total) is float and not -LARGEST < total < LARGEST:
            raise NeedsArrays
        return total

    return run


def _conditional(site: Site) -> Runner:
    name, operands = site.function.name, site.operands
    if not any(operand.span and not operand.is_single for operand in operands):
        return site.without_kernel()
    if name == "SUMIF":
        return _total(site, operands[2 if len(operands) > 2 else 0], operands[:2])
    return _total(site, operands[0], operands[1:]) if name == "SUMIFS" else _total(site, None, operands)


@lru_cache(4096)
def _folded(text: str) -> str:
    return fold(arrow.strings([text]))[0].as_py()


def _latest(site: Site, digits: int = 17) -> Runner:
    """XLOOKUP of an equal key in the rows above, from the last or the first. Numbers are equal to these digits."""
    wanted, cells, results, *options = site.operands
    (keys, values), gained = _growing([cells, results])
    missing = options[0].run if options and not options[0].is_omitted else lambda row: NA
    modes = [0.0 if option.is_omitted else option.number for option in options[1:]]
    if modes not in ([], [0], [0, 1], [0, -1]):
        raise NeedsArrays
    rows: dict[Hashable, int] = {}
    note = rows.__setitem__ if modes == [0, -1] else rows.setdefault

    def key(value: Scalar) -> Hashable:
        if type(value) is str:
            return value.lower() if value.isascii() else _folded(value)
        return float(f"{value:.{digits}g}") if type(value) is float else _key(value)

    def run(row: int) -> Scalar:
        for each in gained(row):
            note(key(keys[each]), each)
        value = wanted.run(row)
        # What a blank equals is for the array version to say.
        if type(value) is CellError or value is None or (not value and None in rows):
            raise NeedsArrays
        return missing(row) if (found := rows.get(key(value))) is None else values[found]

    return run


def _lookup(site: Site) -> Runner:
    """In a fixed table, all numbers between two neighbouring keys find the same row: each gap is looked up once."""
    if site.function.name == "XLOOKUP" and site.operands[1].span:
        return _latest(site)
    if (table := site.operands[1].area) is None or not site.operands[0].is_single:
        return site.without_kernel()
    if site.function.name == "VLOOKUP":
        table = table.window(0, 0, table.shape[0], 1)
    cells = table.grids().cells
    keys = [*np.unique(cells.data[cells.mask(NUMBER)]).tolist(), np.inf]
    (wanted, *others), by_arrays, examples = site.runners, site.by_arrays, dict[int, float]()

    def run(row: int) -> Scalar:
        if type(value := wanted(row)) is float and keys[gap := bisect_left(keys, value)] != value:
            value = examples.setdefault(gap, value)
        return by_arrays(value, *[other(row) for other in others])

    return run


KERNELS: dict[str, Kernel] = {
    **dict.fromkeys(("VLOOKUP", "HLOOKUP", "LOOKUP", "XLOOKUP", "MATCH", "XMATCH"), _lookup),
    Op.LAST_EQUAL: partial(_latest, digits=15),
    **dict.fromkeys(("SUMIF", "SUMIFS", "COUNTIF", "COUNTIFS"), _conditional),
}
