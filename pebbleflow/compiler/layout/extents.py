"""Where a table's data ends, and its totals and notes begin."""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import fsum, isclose
from typing import NamedTuple

from pebbleflow.compiler.layout.outline import SheetOutline
from pebbleflow.compiler.parse.references import references_of
from pebbleflow.formula.tree import Ref
from pebbleflow.workbook.model import Cell

_TOTAL = re.compile(r"\s*(grand |sub ?)?(totals?|sum)\b", re.IGNORECASE)
_NOTE = re.compile(r"\s*([*(†]|(notes?|sources?|nb)\b\s*[:.])|(\S+\s+){4}", re.IGNORECASE)
_MOST_NOTES = 5
_FORMULA = "formula"


class Extent(NamedTuple):
    first_row: int
    last_row: int
    totals_row: int | None = None


def measure(outline: SheetOutline, header_row: int, columns: Sequence[int]) -> Extent:
    rows = [row for row in outline.rows_after(header_row) if outline.filled(row, columns)]
    if not rows:
        return Extent(header_row + 1, header_row)
    if len(rows) > 1 and _is_second_header(outline, rows[0], rows[1], columns):
        del rows[0]
    if len(rows) > 1 and stands_over_data(outline, rows[0], columns):
        del rows[0]
    body = _Body(outline, columns, rows[0])
    for index, row in enumerate(rows[1:], 1):
        if body.is_totalled_by(row):
            if not any(body.resumes_at(later, after_gap=False) for later in rows[index + 1 : index + 2]):
                return Extent(body.first, body.last, row)
            # A subtotal with more data under it ends nothing.
            body.last = row
            continue
        if index >= len(rows) - _MOST_NOTES and body.is_note(row) and body.are_lone_texts(rows[index:]):
            break
        if row > body.last + 1 and not any(map(body.resumes_at, _past_heading(body, rows[index : index + 2]))):
            break
        body.add(row)
    return Extent(body.first, body.last)


def _is_second_header(outline: SheetOutline, row: int, below: int, columns: Sequence[int]) -> bool:
    """Whether the row is text over figures, such as their units, that the formulas step over."""
    sheet, filled = outline.sheet, outline.filled(row, columns)
    if len(columns) < 2 or row in outline.first_rows_read:
        return False
    if not all(sheet.is_typed(row, column) and isinstance(sheet.value(row, column), str) for column in filled):
        return False
    calculated = [column for column in filled if outline.block_at(below, column)]
    numbers = [column for column in filled if type(sheet.value(below, column)) is float]
    return len(calculated) > 1 or (bool(numbers) and below in outline.first_rows_read)


def stands_over_data(outline: SheetOutline, row: int, columns: Sequence[int]) -> bool:
    """Whether the row under a header is no record like the typed ones below, but their totals or an opening balance."""
    sheet, below = outline.sheet, row + 1
    typed = [column for column in columns if sheet.is_typed(below, column)]
    own = [reference for reference in sheet.own_references if reference.block.left in columns]
    if not typed:
        return False
    label = next((sheet.value(row, column) for column in outline.filled(row, columns)), None)
    if isinstance(label, str) and _TOTAL.match(label):
        return any(
            reference.block.bottom == row and reference.area.top == below < reference.area.bottom for reference in own
        )
    # For each cell that the formulas fill down from under the row: the formula's column, and where it reads.
    filled = [(r.block.left, r.area[:2]) for r in own if r.block.top == below and r.is_filled and r.is_cell]
    balances = [column for column, cell in filled if cell == (row, column) and cell in sheet.cells]
    moves = [left for column, (top, left) in filled if top == below and column in balances]
    is_typed = any(sheet.is_typed(at, column) for column in moves for at in (below, below + 1))
    amounts = [column for column in typed if type(sheet.value(below, column)) is float]
    # A row with the first of the movements in it is a record, whatever its balance.
    return bool(moves and amounts) and not outline.filled(row, moves if is_typed else [*moves, *amounts])


def _past_heading(body: "_Body", rows: list[int]) -> list[int]:
    """A lone text, such as a section's heading, says nothing of whether the data goes on: the next row does."""
    return rows if body.is_lone_text(rows[0]) else rows[:1]


def _kind_of(cell: Cell) -> object:
    return _FORMULA if cell.formula or cell.spilled else type(cell.value)


class _Body:
    """The data rows met so far."""

    def __init__(self, outline: SheetOutline, columns: Sequence[int], first: int) -> None:
        self.outline, self.sheet, self.columns = outline, outline.sheet, columns
        self.first = self.last = first
        self.kinds: dict[int, set[object]] = defaultdict(set)
        self.add(first)

    def add(self, row: int) -> None:
        self.last = row
        for column in self.columns:
            if cell := self.sheet.cells.get((row, column)):
                self.kinds[column].add(_kind_of(cell))

    def _kind(self, row: int, column: int) -> object:
        return _kind_of(self.sheet.cells[row, column])

    def is_lone_text(self, row: int) -> bool:
        filled = self.outline.filled(row, self.columns)
        return len(filled) == 1 < len(self.columns) and self._kind(row, filled[0]) is str

    def are_lone_texts(self, rows: list[int]) -> bool:
        return len(self.columns) == 1 or all(map(self.is_lone_text, rows))

    def is_note(self, row: int) -> bool:
        column, *others = self.outline.filled(row, self.columns)
        if others or self._kind(row, column) is not str or (len(self.columns) == 1 and row == self.last + 1):
            return False
        return str not in self.kinds[column] or bool(_NOTE.match(str(self.sheet.value(row, column))))

    def resumes_at(self, row: int, *, after_gap: bool = True) -> bool:
        """Whether the row, after a gap or a subtotal, is more of the same data."""
        filled = self.outline.filled(row, self.columns)
        if self.is_lone_text(row) or self._has_total_label(row) or (after_gap and self.last in self.outline.range_ends):
            return False
        if not after_gap and not all(self._kind(row, column) in self.kinds[column] for column in filled):
            return False
        if not after_gap and not self._continues_formulas(row):
            return False
        if any((row, column) in self.outline.picked for column in filled):
            return False
        if all(self._kind(row, column) is str for column in filled):
            is_header = self.sheet.cells[row, filled[0]].bold or self._heads_formulas(row, filled)
            return not is_header and all(self.kinds[column] <= {str} for column in filled)
        if self.is_totalled_by(row):
            return False
        fitting = sum(not self.kinds[column] or self._kind(row, column) in self.kinds[column] for column in filled)
        return fitting * 2 > len(filled) or (fitting > 0 and len(filled) == len(self.columns))

    def _heads_formulas(self, row: int, filled: list[int]) -> bool:
        return any(self.outline.block_at(row + 1, column) for column in filled)

    def _continues_formulas(self, row: int) -> bool:
        pairs = [(self.outline.block_at(self.last, c), self.outline.block_at(row, c)) for c in self.columns]
        return all(above is not None and above.formula == own.formula for above, own in pairs if own)

    def _has_total_label(self, row: int) -> bool:
        label = next((self.sheet.value(row, c) for c in self.columns if (row, c) in self.sheet.cells), None)
        return isinstance(label, str) and bool(_TOTAL.match(label))

    def _is_typed_total(self, row: int) -> bool:
        is_last = (row + 1, self.columns[0]) not in self.sheet.cells
        if not is_last or not self._has_total_label(row):
            return False
        for column in self.outline.filled(row, self.columns):
            if self.sheet.is_typed(row, column) and type(total := self.sheet.value(row, column)) is float:
                above = (self.sheet.value(other, column) for other in range(self.first, row))
                return self.last > self.first and isclose(total, fsum(x for x in above if type(x) is float))
        return False

    def is_totalled_by(self, row: int) -> bool:
        if self._is_typed_total(row):
            return True
        if row == self.last + 1 and row not in self.outline.block_tops:
            return False
        pairs = [(self.outline.block_at(self.last, c), self.outline.block_at(row, c), c) for c in self.columns]
        new = [(own, column) for above, own, column in pairs if own and not (above and above.formula is own.formula)]
        is_all_new = len(new) == sum(own is not None for _, own, _ in pairs)
        refs = {block: [reference.ref for reference in references_of(block)] for block in {block for block, _ in new}}
        return any(self._aggregates(ref, row, column, is_all_new) for block, column in new for ref in refs[block])

    def _aggregates(self, ref: Ref, row: int, column: int, is_all_new: bool) -> bool:
        if ref.sheet != self.sheet.index:
            # A total may add up what the rows were taken from. Then its label breaks a column of formulas.
            label = self.outline.filled(row, self.columns)[0]
            return ref.ranged and self._has_total_label(row) and self.kinds[label] == {_FORMULA}
        if not self.last <= ref.bottom.at(row) < row:
            return False
        if self._has_total_label(row):
            return True
        if not ref.ranged or ref.top.at(row) > self.first + 1:
            return False
        is_own_column = ref.left.at(column) <= column <= ref.right.at(column)
        if self.last == self.first:
            # Under an opening row, MAX(A$2:A2) starts a recurrence.
            return is_own_column and ref.top.moves == ref.bottom.moves
        return is_own_column or is_all_new
