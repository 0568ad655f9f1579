"""Which differences between numbers are only noise. docs/reference/proof.md gives the rules."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pebbleflow.formula.tree import AsArray, Brackets, Compound, Head, Literal, Node, Op, Operation, Ref, uses
from pebbleflow.ir.dependencies import Region, region_of
from pebbleflow.ir.precedents import CellGraph, area_of, blocks_in_order, region_at
from pebbleflow.ir.program import Block, Program
from pebbleflow.ir.recurrences import Recurrence
from pebbleflow.ir.schedule import CyclicComponent, schedule_of, work_of
from pebbleflow.ir.validate import Cell
from pebbleflow.values import Floats
from pebbleflow.workbook.model import Workbook

_UNDER_HALF_A_CENT = 0.004
_SOLVERS = frozenset({"IRR", "XIRR", "RATE", "YIELD", "ODDFYIELD"})
# The arguments that are in the same units as the result.
_SAME_UNITS: dict[Head, slice] = {
    **dict.fromkeys((Op.ADD, Op.SUBTRACT, Op.NEGATE, Brackets, AsArray, Op.UNION, "SINGLE"), slice(None)),
    **dict.fromkeys(("SUM", "AVERAGE", "MIN", "MAX", "IFERROR", "IFNA", "SUMPRODUCT", "LET"), slice(None)),
    **dict.fromkeys(("ABS", "ROUND", "MOD", "INDEX", "SUMIFS", "AVERAGEIFS"), slice(1)),
    **dict.fromkeys(("IF", "CHOOSE", "NPV", "SUBTOTAL"), slice(1, None)),
    **dict.fromkeys(("VLOOKUP", "HLOOKUP", "XNPV"), slice(1, 2)),
    "FV": slice(2, 4), "PV": slice(2, 4), "IPMT": slice(3, 5), "XLOOKUP": slice(2, 3), "SUMIF": slice(-1, None),
}  # fmt: skip

# Excel's number, and ours.
Numbers = dict[Cell, tuple[float, float]]


def is_last_digits(excel: float, ours: float) -> bool:
    size, gap = abs(excel), abs(excel - ours)
    # From 1e13 up, Excel's 15 digits hold no cents.
    return gap <= max(min(1e-9 * size, _UNDER_HALF_A_CENT), size * (6e-15 if size < 1e13 else 1e-12))


class Tolerance:
    def __init__(self, workbook: Workbook, stored: Program) -> None:
        self._workbook, self._stored, self._schedule = workbook, stored, schedule_of(stored)
        self._sizes: dict[Region, float] = {}

    def beyond(self, unequal: Numbers) -> set[Cell]:
        """The cells whose numbers differ by more than noise."""
        far = {cell for cell, pair in unequal.items() if not is_last_digits(*pair)}
        far = {cell for cell in far if _gap(unequal[cell]) > min(1e-12 * self._scale(cell), _UNDER_HALF_A_CENT)}
        early = {cell: unequal[cell] for cell in self._stopped_early(unequal)} if far else {}
        if not early:
            return far
        # An amount passes its gap on as an amount. A rate passes it on as a share of whatever it is applied to.
        amount = max(_gap(pair) for pair in early.values()) * 100
        share = max((_gap(pair) / max(abs(pair[0]), 1e-3) for pair in early.values() if abs(pair[0]) < 1), default=0)
        later = CellGraph(self._stored, guesses=True).dependents(region_at(*cell) for cell in early).cells()
        return {
            cell
            for cell in far
            if cell not in later
            or _gap(unequal[cell]) > max(amount, min(50 * share, 1e-3) * max(abs(unequal[cell][0]), self._scale(cell)))
        }

    def _stopped_early(self, unequal: Numbers) -> Iterator[Cell]:
        """The cells that are as near as a solver or an iteration of Excel's gets before it stops."""
        iteration = self._stored.iteration
        solving = {block for block in blocks_in_order(self._stored) if uses(block.formula, _SOLVERS)}
        for cell, pair in unequal.items() if solving or iteration else ():
            if block := self._schedule.index.at(*cell):
                stage = self._schedule.stage_of[block]
                circles = isinstance(stage, CyclicComponent) or (isinstance(stage, Recurrence) and stage.circular)
                by_solver = max(2e-7, 2e-6 * abs(pair[0])) if block in solving else 0.0
                if _gap(pair) <= max(by_solver, 9 * iteration.change if iteration and circles else 0.0):
                    yield cell

    def _scale(self, cell: Cell) -> float:
        block = self._schedule.index.at(*cell)
        return self._scales[block] if block else 0.0

    @cached_property
    def _scales(self) -> dict[Block, float]:
        """For each block, the size of the amounts that were added or subtracted on the way to it."""
        scales: dict[Block, float] = {}
        for stage in self._schedule.stages:
            blocks = [work for work in work_of(stage) if isinstance(work, Block)]
            scales |= {b: max(self._largest(area_of(b)), self._size(b.formula, b, scales)) for b in blocks}
        return scales

    def _size(self, node: Node, block: Block, scales: dict[Block, float]) -> float:
        match node:
            case Literal(float(number)):
                return abs(number)
            case Ref():
                if (region := region_of(node, block)) not in self._sizes:
                    earlier = (scales.get(source, 0.0) for source in self._schedule.index.within(region))
                    self._sizes[region] = max([self._largest(region), *earlier])
                return self._sizes[region]
            case Operation(Op.MULTIPLY, (left, right)):
                return self._size(left, block, scales) * self._size(right, block, scales)
            case Operation(Op.DIVIDE, (left, right)):
                divisor = self._size(right, block, scales)
                return self._size(left, block, scales) / divisor if divisor else 0.0
            case Compound(head, arguments) if head in _SAME_UNITS:
                return max((self._size(one, block, scales) for one in arguments[_SAME_UNITS[head]]), default=0.0)
        return 1.0

    def _largest(self, region: Region) -> float:
        columns, largest = self._saved_numbers[region.sheet], 0.0
        for column in [region.left] if region.left == region.right else columns:
            if region.left <= column <= region.right and column in columns:
                rows, sizes = columns[column]
                start, stop = rows.searchsorted([region.top, region.bottom + 1])
                largest = float(sizes[start:stop].max(initial=largest))
        return largest

    @cached_property
    def _saved_numbers(self) -> list[dict[int, Floats]]:
        """For each sheet's columns, the rows that hold numbers, over the sizes of those numbers."""
        sheets = []
        for sheet in self._workbook.readable_sheets:
            columns = defaultdict(list)
            for (row, column), cell in sheet.cells.items():
                if isinstance(cell.value, float):
                    columns[column].append((row, abs(cell.value)))
            sheets.append({column: np.array(sorted(found)).T.copy() for column, found in columns.items()})
        return sheets


def _gap(pair: tuple[float, float]) -> float:
    return abs(pair[0] - pair[1])
