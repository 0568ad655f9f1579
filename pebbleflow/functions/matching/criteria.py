"""Excel's criteria, such as ">5", "<>done" and "a*": how they are read, and which cells meet them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.matching.keys import Beginnings, DistinctKeys, Keys, text_lengths
from pebbleflow.values import BLANK, TEXT, Column, Floats, Ints, Mask, Scalar, arrow
from pebbleflow.values.grids import at_lanes
from pebbleflow.values.scalars import ERRORS_BY_CODE
from pebbleflow.values.typed_text import parse_numbers

_MEANINGS = {"*": ".*?", "?": ".", "~": ""}


class Test(IntEnum):
    # Text that spells a number equals it, and empty text equals a blank.
    EQUAL = 0
    # Of one kind and one value.
    SAME = 1
    DIFFERENT = 2
    # Only cells of the operand's kind are below or above it.
    BELOW = 3
    AT_MOST = 4
    ABOVE = 5
    AT_LEAST = 6
    # The operand is a regular expression.
    LIKE = 7
    UNLIKE = 8
    # The cell is text that starts with the operand, as "ab*" asks.
    STARTS = 9


ORDERINGS = {Test.BELOW: np.less, Test.AT_MOST: np.less_equal, Test.ABOVE: np.greater, Test.AT_LEAST: np.greater_equal}

# A later one wins over one that it starts with.
_OPERATORS = {
    "=": Test.EQUAL,
    "<": Test.BELOW,
    ">": Test.ABOVE,
    "<=": Test.AT_MOST,
    ">=": Test.AT_LEAST,
    "<>": Test.DIFFERENT,
}
_WORDS: dict[str, Scalar] = {"TRUE": True, "FALSE": False, **ERRORS_BY_CODE}


@dataclass(frozen=True, eq=False)
class Criteria:
    """A criterion for each lane, or one for all. `tests` may have length 1 on its own."""

    tests: Ints
    operands: Column

    @staticmethod
    def of(test: Test, operands: Column) -> Criteria:
        return Criteria(np.array([test]), operands)

    @staticmethod
    def parse(values: Column, date1904: bool = False) -> Criteria:
        """As COUNTIF reads them. A blank cell stands for 0."""
        values = collapsed(values).trimmed()
        values = Column.where(values.mask(BLANK), Column.of(0.0), values)
        if not values.has(TEXT):
            return Criteria.of(Test.EQUAL, values)
        texts = DistinctKeys(values.texts)
        read = _parse_texts(texts.values, date1904)
        is_text, entries = values.mask(TEXT), texts.codes[values.text_codes()]
        if values.only(TEXT):
            return Criteria(uniform(read.tests), read.operands).at_lanes(entries)
        tests = np.where(is_text, read.tests[entries], Test.EQUAL)
        return Criteria(uniform(tests), Column.where(is_text, read.operands.take(entries), values))

    def __len__(self) -> int:
        return len(self.operands)

    def at_lanes(self, lanes: Ints) -> Criteria:
        return Criteria(uniform(at_lanes(self.tests, lanes)), self.operands.at_lanes(lanes))

    def with_wildcards(self) -> Criteria:
        """With each test of equality to text that holds *, ? or ~ made a test of that pattern."""
        operands = self.operands.trimmed()
        if not operands.has(TEXT) or (len(operands) == 1 and set(str(operands.item())).isdisjoint("*?~")):
            return self
        wild = arrow.to_numpy(pc.match_substring_regex(operands.texts, "[*?~]"))
        if not wild.any():
            return self
        wild = wild[operands.text_codes()] & operands.mask(TEXT) & (self.tests <= Test.DIFFERENT)
        starts = operands.texts_where(lambda texts: pc.match_substring_regex(texts, r"^[^*?~]*\*$"))
        starts &= wild & (self.tests != Test.DIFFERENT)
        wild &= ~starts
        prefixes = Column(operands.data[starts], TEXT, pc.utf8_rtrim(operands.texts, "*"))
        patterns = DistinctKeys(operands.texts.take(arrow.from_numpy(operands.text_codes()[wild])))
        expressions = arrow.strings([f"(?i)^{wildcard_expression(text)}$" for text in patterns.values.to_pylist()])
        plain = ~wild & ~starts
        parts = [(plain, operands.take(plain)), (starts, prefixes), (wild, Column(patterns.codes, TEXT, expressions))]
        tests = np.where(wild, np.where(self.tests == Test.DIFFERENT, Test.UNLIKE, Test.LIKE), self.tests)
        return Criteria(np.where(starts, Test.STARTS, tests), Column.scatter(len(operands), parts))

    def met_by(self, keys: Keys, cells: Ints | slice = slice(None), lanes: Ints | None = None) -> Mask:
        """Whether each of these cells meets the criterion of its lane, which a lone criterion does not need."""
        if len(self.tests) == 1:
            return _met(Test(self.tests[0]), self.operands, keys, cells, lanes)
        assert lanes is not None and not isinstance(cells, slice)
        met, tests = np.empty(len(lanes), bool), self.tests[lanes]
        for test in np.unique(self.tests):
            where = tests == test
            met[where] = _met(Test(test), self.operands, keys, cells[where], lanes[where])
        return met

    def met_by_blank(self) -> Mask:
        equal = (self.tests <= Test.SAME) & self.operands.mask(BLANK)
        return equal | (self.tests == Test.UNLIKE) | ((self.tests == Test.DIFFERENT) & ~self.operands.mask(BLANK))


def uniform(values: Floats) -> Floats:
    """Cut to length 1 if all are equal."""
    return values[:1] if len(values) < 2 or not values.strides[0] or (values == values[0]).all() else values


def collapsed(values: Column) -> Column:
    """Cut to length 1 if all are equal."""
    return values.slice(0, 1) if isinstance(values.kinds, int) and len(uniform(values.data)) == 1 else values


def as_seen_by(test: int, operands: Column, keys: Keys) -> Keys:
    """An operand that is still text spells no number, so the cells' text need not be read for it."""
    return keys.loose if test == Test.EQUAL and not operands.only(TEXT) else keys


def _parse_texts(texts: pa.Array, date1904: bool) -> Criteria:
    tests = np.full(len(texts), Test.EQUAL.value)
    rest = texts
    for operator, test in _OPERATORS.items():
        starts = pc.starts_with(texts, operator)
        if (where := arrow.to_numpy(starts)).any():
            tests[where] = test
            rest = pc.if_else(starts, pc.utf8_replace_slice(texts, 0, len(operator), ""), rest)
    numbers = parse_numbers(rest, date1904)
    operands = Column.where(np.isnan(numbers), Column.from_strings(rest), Column(numbers))
    words = DistinctKeys(arrow.strings(list(_WORDS))).find(pc.ascii_upper(rest))
    operands = Column.where(words >= 0, Column.from_list(_WORDS.values()).take(words), operands)
    empty = arrow.to_numpy(pc.binary_length(rest)) == 0
    # "" is met by blanks and empty text, "=" by blanks alone, and "<" or ">=" by nothing.
    tests[empty & (tests == Test.EQUAL) & (arrow.to_numpy(pc.binary_length(texts)) > 0)] = Test.SAME
    tests[empty & (tests > Test.DIFFERENT)] = Test.BELOW
    read = Criteria(tests, Column.where(empty, Column.blanks(1), operands))
    return read.with_wildcards()


def _met(test: Test, operands: Column, keys: Keys, cells: Ints | slice, lanes: Ints | None) -> Mask:
    if test in (Test.LIKE, Test.UNLIKE):
        return _like(operands, keys.cells.take(cells), lanes) ^ (test == Test.UNLIKE)
    if test == Test.STARTS:
        return _starts(operands, keys, cells, lanes)
    keys = as_seen_by(test, operands, keys)
    if test in ORDERINGS:
        met = ORDERINGS[test](keys.ranks_for(operands)[cells], _spread(keys.ranks_of(operands), lanes))
    else:
        met = keys.data[cells] == _spread(keys.data_of(operands), lanes)
    kinds = keys.cells.kinds if isinstance(keys.cells.kinds, int) else keys.cells.kinds[cells]
    met &= kinds == (operands.kinds if isinstance(operands.kinds, int) else operands.kinds[lanes])
    return ~met if test == Test.DIFFERENT else met


def _spread(per_lane: Floats, lanes: Ints | None) -> Floats:
    return per_lane if lanes is None else at_lanes(per_lane, lanes)


def _starts(prefixes: Column, keys: Keys, cells: Ints | slice, lanes: Ints | None) -> Mask:
    tried = keys.cells.take(cells).trimmed()
    met, lengths = np.zeros(len(tried), bool), text_lengths(prefixes)
    for length in np.unique(_spread(lengths, lanes)).tolist():
        where = np.flatnonzero(tried.mask(TEXT) & (_spread(lengths, lanes) == length))
        beginnings = Beginnings(tried.take(where), length)
        wanted = _spread(beginnings.codes_of(prefixes), None if lanes is None else lanes[where])
        met[where] = beginnings.codes == wanted
    return met


def _like(expressions: Column, cells: Column, lanes: Ints | None) -> Mask:
    met = np.zeros(len(cells), bool)
    texts = np.flatnonzero(cells.mask(TEXT))
    if not len(texts):
        return met
    codes = uniform(_spread(expressions.text_codes(), None if lanes is None else lanes[texts]))
    if len(codes) > 1:
        order = np.argsort(codes, kind="stable")
        texts, codes = texts[order], codes[order]
    firsts = np.flatnonzero(np.diff(codes, prepend=-1))
    for code, part in zip(codes[firsts].tolist(), np.split(texts, firsts[1:]), strict=True):
        tried = cells.take(part).trimmed()
        found = pc.match_substring_regex(tried.texts, expressions.texts[code].as_py())
        met[part] = arrow.to_numpy(found)[tried.text_codes()]
    return met


def wildcard_expression(pattern: str) -> str:
    """Excel's `*`, `?` and `~` for Arrow's regular expressions, which take linear time. It is not anchored."""
    fragments = re.findall("~.?|.", pattern, re.DOTALL)
    return "(?s)" + "".join(_MEANINGS.get(fragment, f"\\x{{{ord(fragment[-1]):x}}}") for fragment in fragments)
