"""Leaves out the rows that are proved to be totals, and asks about those that may be."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from math import inf, nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.parse.scalars import CURRENCY, MARKS, Readings, read_number
from pebbleflow.io.parse.vectorised import VectorisedParser
from pebbleflow.io.source import DATED, Aggregates, Header, RowBlock
from pebbleflow.messages import say
from pebbleflow.values import NUMBER, TEXT, Column, Floats, Mask, arrow
from pebbleflow.values.arrow import bytes_of
from pebbleflow.values.coerce import empty_cells

# These are read by both Arrow and Python, without regard to case.
_TOTAL = r"((grand |sub-? ?)?tota(ls?|al|le)( général)?|sum|(gesamt|zwischen)?(summe|ergebnis)|gesamt)"
_ONLY_TOTAL = rf"^\s*{_TOTAL}[\s:]*$"
_ENDS_IN_TOTAL = rf"\s{_TOTAL}[\s:]*$"
_SAYS_TOTAL = rf"^\s*{_TOTAL}([\s:]|$)|{_ENDS_IN_TOTAL}"
_MEASURE = r"(average|avg|mean|median|count|st(d|andard)?\.? ?dev\w*|mittelwert|durchschnitt|moyenne)"
_EXTENT = r"(all|overall|(max|min)(imum)?)"
_STATISTIC = rf"^\s*(\w+ )?{_MEASURE}[\s:.]*$"
_SUMMARY = rf"{_STATISTIC}|^\s*{_EXTENT}[\s:.]*$"
_SENTENCE = r"^[^\w]|:\s|\S \S+ \S"
MOST_NOTES = 32
_LISTED = 5
# Python has searched so many before Arrow has compiled the pattern.
_FEW_BYTES = 500
# By position, the readings of each figure in a row.
Figures = Mapping[int, Readings]
# A column's position, and a decimal mark.
_Key = tuple[int, str]

# How many earlier groups a total may span, unless it spans all.
_MOST_GROUPS = 200
_NO_WORD = r"[^\pL:/]*"
_MAY_BE_NUMBER = rf"^{_NO_WORD}(({CURRENCY}|[eE]){_NO_WORD})?$"


@dataclass(frozen=True)
class _Row:
    number: int
    # By position: the cells that are numbers, and the texts and dates. A dash is no value.
    figures: dict[int, Readings]
    words: dict[int, str]

    @classmethod
    def of(cls, block: RowBlock, index: int) -> "_Row":
        row = cls(int(block.rows[index]), {}, {})
        for at, column in sorted(block.columns.items()):
            cell = column.slice(index, index + 1)
            text = str(cell.item()).strip() if cell.has(TEXT) else ""
            if figure := dict.fromkeys(MARKS, float(cell.data[0])) if cell.has(NUMBER) else read_number(text):
                row.figures[at] = figure
            elif text.strip("-–") or cell.has(DATED):
                row.words[at] = text
        return row

    def label(self, pattern: str) -> str:
        return next((word for word in self.words.values() if re.search(pattern, word, re.IGNORECASE)), "")

    def first_label(self, pattern: str) -> str:
        first = self.words.get(min([*self.words, *self.figures], default=0), "")
        return first if re.search(pattern, first, re.IGNORECASE) else ""


class Totals:
    """`blocks` gives the table's filled rows afresh. Most tables have no suspect row, and are read only once."""

    def __init__(
        self, blocks: Callable[[], Iterable[RowBlock]], header: Header, aggregates: Aggregates, choice: str | None,
        place: str, notice: Callable[[str], None], *, is_laid_out: bool, may_combine: bool = False,
    ) -> None:  # fmt: skip
        """With `may_combine`, a row of data may well add up others, as a scenario of all the shocks does."""
        self._is_laid_out, self._may_combine = is_laid_out, may_combine
        self._blocks, self._header, self._aggregates = blocks, header, aggregates
        self._choice, self._place, self._notice = choice, place, notice
        self._sums = RunningSums()

    def data(self) -> Iterator[RowBlock]:
        left_out = None
        for block, suspects in self._with_suspects():
            if suspects:
                left_out = self._rows_left_out() if left_out is None else left_out
                block = block.take(~np.isin(block.rows, left_out))
            yield block

    def _with_suspects(self) -> Iterator[tuple[RowBlock, dict[int, bool]]]:
        """Each block, with the indexes of the rows that need a closer look, and whether each looks like a note."""
        formula_rows = list(self._aggregates)
        for block, following in pairwise(chain(self._blocks(), [None])):
            assert block is not None
            if not self._is_laid_out:
                yield block, dict.fromkeys(labelled_totals(block), False)
                continue
            marked, is_first = np.isin(block.rows, formula_rows), np.ones(len(block), bool)
            for _, column in sorted(block.columns.items()):
                marked |= _matching(column, _SAYS_TOTAL, _TOTAL)
                if is_first.any():
                    marked |= is_first & _matching(column, _SUMMARY, f"{_MEASURE}|{_EXTENT}")
                    is_first &= empty_cells(column)
            notes = [] if following else self._notes(block)
            if not following and (last := len(block) - len(notes) - 1) >= 0:
                marked[last] |= self._is_unlabelled(_Row.of(block, last))
            yield block, dict.fromkeys(np.flatnonzero(marked).tolist(), False) | dict.fromkeys(notes, True)

    def _notes(self, block: RowBlock) -> list[int]:
        """The last rows that hold one text and nothing else, from the first that is a sentence or under a gap."""
        start = len(block)
        for index in reversed(range(1, len(block)) if sum(map(self._header.heads, block.columns)) > 1 else ()):
            row = _Row.of(block, index)
            if row.figures or len(row.words) != 1 or len(block) - index > MOST_NOTES:
                break
            if row.label(_SENTENCE) or row.number > block.rows[index - 1] + 1:
                start = index
        return list(range(start, len(block)))

    def _is_unlabelled(self, row: _Row) -> bool:
        return not row.words and any(map(self._header.heads, range(min(row.figures, default=0))))

    def _rows_left_out(self) -> list[int]:
        proved, suspected = list[int](), list[int]()
        for block, suspects in self._with_suspects():
            self._sums.turn_to(block)
            done = 0
            for index, is_note in sorted(suspects.items()):
                self._sums.add(done, index)
                row, done = _Row.of(block, index), index
                if self._is_proved(row):
                    proved.append(row.number)
                elif not (reason := "It may be a note under the table." if is_note else self._suspicion(row)):
                    continue
                elif self._choice is None:
                    raise self._question(row, reason)
                elif self._choice == "skip":
                    suspected.append(row.number)
                else:
                    self._sums.add(index, index + 1)
                self._sums.start_group()
                done = index + 1
            self._sums.add(done, len(block))
        self._tell(proved, "is a totals row, and was left out", "are totals rows, and were left out")
        self._tell(suspected, "may be no data, and was left out as asked", "may be no data, and were left out as asked")
        return proved + suspected

    def _is_proved(self, row: _Row) -> bool:
        if self._may_combine and (not row.label(_ONLY_TOTAL) or self._sums.has_extreme(row.figures)):
            return False
        if formulas := self._aggregates.get(row.number):
            wanted = self._header.wanted.keys()
            # A sum in a column that is not read may belong to something else. An average may estimate a real row.
            is_sum = any(is_sum and (at in wanted or not wanted & row.figures) for at, is_sum in formulas.items())
            is_bare = not row.words and row.figures.keys() <= formulas.keys()
            if is_sum or is_bare or row.label(_SAYS_TOTAL) or row.label(_SUMMARY):
                return True
        if row.label(_ONLY_TOTAL):
            return self._sums.rows_summed(row.figures) > 0
        if not (label := row.label(_SAYS_TOTAL)) or len(row.words) > 1:
            return False
        # "Total Wine" may be a name, which could well match one row above, or a column of zeros.
        is_zero = not any(any(found.values()) for found in row.figures.values())
        rows = self._sums.rows_summed(row.figures)
        return rows > 1 and not is_zero if re.match(_TOTAL, label, re.IGNORECASE) else rows > 0

    def _suspicion(self, row: _Row) -> str:
        """Why a row that is not proved may still be a summary. Empty if it is data."""
        if row.number in self._aggregates:
            return "It has a formula over its own column."
        if (label := row.label(_SAYS_TOTAL)) and self._sums.rows_summed(row.figures):
            return f'It is labelled "{label}", which may also be a name.'
        # Beside other texts, "Total Wine" is a customer and "All" a category. Max and Min are also people.
        is_alone = len(row.words) == 1
        if label := row.label(_ONLY_TOTAL) or row.first_label(_SAYS_TOTAL if is_alone else _ENDS_IN_TOTAL):
            return f'It is labelled "{label}", but its figures are not the sums of the rows above.'
        label = row.first_label(_SUMMARY if is_alone else _STATISTIC)
        if label and (label.lower() not in ("max", "min") or self._sums.has_extreme(row.figures)):
            return f'It is labelled "{label}".'
        if self._is_unlabelled(row) and self._sums.rows_summed(row.figures) > 1:
            return "It has no label, and its figures are the sums of the rows above."
        return ""

    def _question(self, row: _Row, reason: str) -> PebbleflowError:
        return PebbleflowError(
            f"This row may be a summary rather than data. {reason}",
            place=f"{self._place}, row {row.number:,}",
            fix=say("If such rows are data, {pass totals:keep}. To leave them out, {pass totals:skip}."),
        )

    def _tell(self, rows: list[int], of_one: str, of_several: str) -> None:
        listed = ", ".join(map(str, rows[:_LISTED])) + (f" and {len(rows) - _LISTED:,} more" * (len(rows) > _LISTED))
        if rows:
            self._notice(f"Row {listed} {of_one}." if len(rows) == 1 else f"Rows {listed} {of_several}.")


def labelled_totals(block: RowBlock) -> list[int]:
    """A program's table has no notes or statistics, but may have been read from a sheet with its total."""
    marked = np.logical_or.reduce([_matching(column, _ONLY_TOTAL, _TOTAL) for column in block.columns.values()])
    return [index for index in np.flatnonzero(marked).tolist() if block.rows[index] > 1]


def _matching(column: Column, pattern: str, word: str) -> Mask:
    """`word` is a part of every match."""
    if not column.has(TEXT) or not _holds_word(bytes_of(column.trimmed().texts), word):
        return np.zeros(len(column), bool)
    return column.texts_where(lambda texts: pc.match_substring_regex(texts, pattern, ignore_case=True))


def _holds_word(texts: pa.Buffer, word: str) -> bool:
    """One search of all the texts, end to end, is much quicker than one of each."""
    if texts.size < _FEW_BYTES:
        return bool(re.search(word, str(texts, "utf-8", "replace"), re.IGNORECASE))
    # Most columns of a CSV file hold no letter.
    if np.frombuffer(texts, np.uint8).max(initial=0) < ord("A"):
        return False
    whole = pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, texts.size], np.int32)), texts)
    return bool(pc.match_substring_regex(whole, word, ignore_case=True)[0].as_py())


class RunningSums:
    """What the rows come to so far. Counts under both decimal marks, since the column's own is not settled yet."""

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
