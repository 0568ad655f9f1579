"""Excel's "Set precision as displayed": a cell holds its number rounded as its format shows it."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.formula.tree import LAST
from pebbleflow.functions.number_formats.formatting import as_displayed
from pebbleflow.ir.program import Fixed, Program
from pebbleflow.values import NUMBER, Column, Ints, segments


class DisplayedPrecision:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._stored: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
        for sheet, formats in program.displayed_formats.items():
            for (row, column), code in formats.items():
                self._stored[sheet, column][row] = code
        self._runs = cache(self._find_runs)

    def rounded(self, sheet: int, column: int, chunk: Chunk) -> Chunk:
        values = chunk.values
        if (sheet, column) not in self._stored or not values.has(NUMBER):
            return chunk
        tops, numbers, codes = self._runs(sheet, column)
        ranks = np.arange(len(values)) % chunk.height if chunk.offsets is None else segments.spans(0, chunk.sizes)
        formats = np.where(values.mask(NUMBER), numbers[np.searchsorted(tops, chunk.top + ranks, "right") - 1], -1)
        data = values.data.copy()
        for number in np.unique(formats[formats >= 0]).tolist():
            data[formats == number] = as_displayed(data[formats == number], codes[number])
        return replace(chunk, values=Column(data, values.kinds, values.texts))

    def _find_runs(self, sheet: int, column: int) -> tuple[Ints, Ints, list[str]]:
        """The row at which each run of one format begins, the number of its format, and the formats."""
        stored, data_rows = self._stored[sheet, column], self._varying_rows(sheet, column)
        default = stored.get(0, "General")
        starts = {0: default, LAST + 1: default}
        for row in sorted(stored):
            top = LAST + 1 + row - data_rows.stop if data_rows and row >= data_rows.stop else row
            starts[top] = stored[row]
            # In a table, a format holds until the next one, so that new rows get the last.
            if row not in data_rows:
                starts[top + 1] = default
        tops = sorted(starts)
        codes, numbers = np.unique([starts[top] for top in tops], return_inverse=True)
        return np.array(tops), numbers, codes.tolist()

    def _varying_rows(self, sheet: int, column: int) -> range:
        """The stored rows of the column that stand for any number of rows."""
        plan = self._program.sheets[sheet]
        if not plan.table or isinstance(plan.rows, Fixed):
            return range(0)
        blocks = (block for block in self._program.blocks if block.sheet == sheet and block.in_table)
        if column not in plan.table.columns and not any(block.left <= column <= block.right for block in blocks):
            return range(0)
        return range(plan.table.first_row, plan.table.first_row + max(plan.table.stored_rows, 1))
