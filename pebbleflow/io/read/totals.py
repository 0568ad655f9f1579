"""Leaves out the rows that are proved to be totals, and asks about those that may be."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow.compute as pc

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.parse.scalars import MARKS, Readings, read_number
from pebbleflow.io.read.running_sums import RunningSums
from pebbleflow.io.source import DATED, Aggregates, Header, RowBlock
from pebbleflow.messages import say
from pebbleflow.values import NUMBER, TEXT, Column, Mask
from pebbleflow.values.arrow import bytes_of
from pebbleflow.values.coerce import empty_cells

# These are read by both Arrow and Python, without regard to case.
_TOTAL = r"((grand |sub-? ?)?tota(ls?|al|le)( général)?|sum|(gesamt|zwischen)?(summe|ergebnis)|gesamt)"
_ONLY_TOTAL = rf"^\s*{_TOTAL}[\s:]*$"
_ENDS_IN_TOTAL = rf"\s{_TOTAL}[\s:]*$"
_SAYS_TOTAL = rf"^\s*{_TOTAL}([\s:]|$)|{_ENDS_IN_TOTAL}"
_STATISTIC = (
    r"^\s*(\w+ )?(average|avg|mean|median|count|st(d|andard)?\.? ?dev\w*|mittelwert|durchschnitt|moyenne)[\s:.]*$"
)
_SUMMARY = rf"{_STATISTIC}|^\s*(all|overall|(max|min)(imum)?)[\s:.]*$"
_SENTENCE = r"^[^\w]|:\s|\S \S+ \S"
MOST_NOTES = 32
_LISTED = 5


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
        place: str, notice: Callable[[str], None], *, is_laid_out: bool,
    ) -> None:  # fmt: skip
        self._is_laid_out = is_laid_out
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
                # A program's table has no notes or statistics, but may have been read from a sheet with its total.
                marked = np.logical_or.reduce([_matching(column, _ONLY_TOTAL) for column in block.columns.values()])
                yield block, {index: False for index in np.flatnonzero(marked).tolist() if block.rows[index] > 1}
                continue
            marked, is_first = np.isin(block.rows, formula_rows), np.ones(len(block), bool)
            for _, column in sorted(block.columns.items()):
                marked |= _matching(column, _SAYS_TOTAL)
                if is_first.any():
                    marked |= is_first & _matching(column, _SUMMARY)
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


def _matching(column: Column, pattern: str) -> Mask:
    # Most columns of a CSV file hold no letter.
    if not column.has(TEXT) or np.frombuffer(bytes_of(column.texts), np.uint8).max(initial=0) < ord("A"):
        return np.zeros(len(column), bool)
    return column.texts_where(lambda texts: pc.match_substring_regex(texts, pattern, ignore_case=True))
