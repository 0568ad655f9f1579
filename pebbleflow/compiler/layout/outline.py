"""A sheet's cells row by row, for finding the tables on it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pebbleflow.compiler.parse.result import ParsedSheet
from pebbleflow.ir.program import Block
from pebbleflow.workbook.model import Position


class SheetOutline:
    def __init__(self, sheet: ParsedSheet) -> None:
        self.sheet = sheet
        self.columns_in: dict[int, list[int]] = defaultdict(list)
        for row, column in sorted(sheet.cells):
            self.columns_in[row].append(column)
        self.rows = list(self.columns_in)
        self._blocks_in: dict[int, list[Block]] = defaultdict(list)
        for block in sorted(sheet.blocks, key=lambda block: block.top):
            for column in range(block.left, block.right + 1):
                self._blocks_in[column].append(block)
        self.block_tops = {block.top for block in sheet.blocks}
        # A row that a formula picks out, or under the end of a range, is unlikely to be more data.
        blocks = {reference.block for reference in sheet.dependents}
        copies = Counter((block.sheet, block.left, id(block.formula)) for block in blocks)
        self.picked: set[Position] = set()
        self.range_ends: set[int] = set()
        self.first_rows_read: set[int] = set()
        # Those from which other sheets start to take single cells.
        self.first_rows_taken: set[int] = set()
        self._spans_read: set[tuple[int, int]] = set()
        for reference in sheet.dependents:
            area, block = reference.area, reference.block
            self._spans_read.add((area.left, area.right))
            self.first_rows_read.add(area.top)
            if block.sheet != sheet.index and reference.is_cell:
                self.first_rows_taken.add(area.top)
            is_copy = reference.ref.bottom.moves and copies[block.sheet, block.left, id(block.formula)] > 1
            if reference.is_filled or is_copy:
                continue
            if reference.is_cell:
                self.picked.add((area.top, area.left))
            elif area.top < area.bottom:
                self.range_ends.add(area.bottom)

    def is_column_read(self, column: int) -> bool:
        return any(left <= column <= right for left, right in self._spans_read)

    def rows_after(self, row: int) -> Iterator[int]:
        return (self.rows[index] for index in range(bisect_right(self.rows, row), len(self.rows)))

    def filled(self, row: int, columns: Sequence[int]) -> list[int]:
        return [column for column in columns if (row, column) in self.sheet.cells]

    def block_at(self, row: int, column: int) -> Block | None:
        blocks = self._blocks_in.get(column, [])
        index = bisect_right(blocks, row, key=lambda block: block.top) - 1
        return blocks[index] if index >= 0 and blocks[index].bottom >= row else None

    def stretches(self, row: int) -> list[range]:
        """The row's cells, split where one is empty."""
        found: list[range] = []
        for column in self.columns_in[row]:
            if found and found[-1].stop == column:
                found[-1] = range(found[-1].start, column + 1)
            else:
                found.append(range(column, column + 1))
        return found
