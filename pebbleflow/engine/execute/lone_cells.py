"""Calculates one execution of a large model's one-cell blocks on Python scalars, with a closure for each shape.

A formula that is in one cell of one execution gains nothing from arrays, and would cost far more on them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from pebbleflow.engine.expr.context import EvaluationContext, NeedsRow
from pebbleflow.engine.scalar.operands import NeedsArrays, Runner
from pebbleflow.engine.scalar.shapes import closure_of
from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.engine.storage.column_reads import read_row
from pebbleflow.engine.storage.store import DependsOnBatch, NotYetComputed, Store
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.shapes import Shaped, is_cell
from pebbleflow.formula.tree import LAST, Literal, Ref, counts_from_last
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.program import Block, Stops
from pebbleflow.ir.schedule import Stage, work_of
from pebbleflow.values import BatchTooLarge, Column, Scalar
from pebbleflow.workbook.model import FormulaKind, Rectangle

# A model with fewer stages takes little time either way, and is proven on the arrays that its large runs use.
FEWEST_STAGES = 1_000
_LARGEST_RANGE = 256
# How many times as long a formula of a few executions takes on arrays as one takes on scalars.
_ARRAY_COST = 12
_VARIES = object()


def after_lone_cells(store: Store, stages: Iterable[Stage], done: set[Stage], varying: set[Stage]) -> Iterable[Stage]:
    """The stages that are left to arrays. A batch of a few executions is split, if they are quicker one by one."""
    if len(store.schedule.stages) < FEWEST_STAGES or store.program.displayed_formats:
        return stages
    if store.count == 1:
        return _LoneCells(store, done, varying).others(stages)
    # A few executions that are left over from a wider batch must not have that batch split.
    if store.base.widest_batch >= _ARRAY_COST:
        return stages
    left = [stage for stage in stages if stage not in done]
    blocks = [work for stage in left for work in work_of(stage) if isinstance(work, Block)]
    lone = len(store.base.left_to_scalars.intersection(blocks))
    others = sum(block.right - block.left + 1 for block in blocks) - lone
    if store.count * (lone + _ARRAY_COST * others) < _ARRAY_COST * (lone + others):
        raise BatchTooLarge(store.count)
    return left


class _LoneCells:
    """It adds to the sets of stages that are `done`, and that are `varying` between executions."""

    def __init__(self, store: Store, done: set[Stage], varying: set[Stage]) -> None:
        self._store, self._done, self._varying = store, done, varying
        self._closures: dict[object, Runner | None] = {}
        self._seen: set[object] = set()
        self._values: dict[tuple[int, int, int], Any] = {}
        self._unstored: dict[tuple[int, int], list[tuple[int, int, Scalar]]] = defaultdict(list)
        self._last_rows: dict[int, int] = {}

    def others(self, stages: Iterable[Stage]) -> Iterator[Stage]:
        """Calculates those that it can. It gives each of the rest once the store has all that came before."""
        for stage in stages:
            if stage in self._done or stage in self._varying or (type(stage) is Block and self._attempt(stage)):
                continue
            self._store_values()
            yield stage
        self._store_values()

    def _attempt(self, block: Block) -> bool:
        if block.left != block.right or block.kind is not FormulaKind.PLAIN or counts_from_last(block.top):
            return False
        try:
            if not (self._has_one_row(block) if block.in_table else block.top == block.bottom):
                return False
            value = self._value_of(block)
        except (NeedsArrays, NeedsRow, BatchTooLarge, PebbleflowError):
            return False
        except (DependsOnBatch, NotYetComputed) as error:
            if isinstance(error, NotYetComputed) and self._store.schedule.stage_of[error.work] not in self._varying:
                return False
            self._varying.add(block)
            self._store.left_to_scalars.add(block)
            self._values[block.sheet, block.top, block.left] = _VARIES
            return True
        value = 0.0 if value is None and not block.is_value else value
        self._values[block.sheet, block.top, block.left] = value
        self._unstored[block.sheet, block.left].append((block.top, block.bottom, value))
        self._done.add(block)
        return True

    def _has_one_row(self, block: Block) -> bool:
        if (last := self._last_rows.get(sheet := block.sheet)) is None:
            stops = isinstance(self._store.program.sheets[sheet].rows, Stops)
            last = self._last_rows[sheet] = 0 if stops else int(self._store.actual_rows(sheet, LAST)[0])
        return min(last, block.bottom) == block.top

    def _value_of(self, block: Block) -> Any:
        formula = block.formula
        if isinstance(formula, Ref) and is_cell(formula):
            return self._cell(formula.sheet, formula.top.at(block.top), formula.left.at(block.left))
        if not isinstance(formula, Shaped):
            raise NeedsArrays
        leaves, ranges = formula.leaves, dict[int, Region]()
        if formula.shape.has_ranges:
            ranges = {i: _area(ref, block) for i, ref in enumerate(leaves) if isinstance(ref, Ref) and not is_cell(ref)}
        closure = self._closure(block, formula, {}) if all(map(_is_small, ranges.values())) else None
        lists = bool(closure)
        if not (closure := closure or self._closure(block, formula, ranges)):
            raise NeedsArrays
        values: Any = []
        for index, leaf in enumerate(leaves):
            if isinstance(leaf, Literal):
                values.append(leaf.value)
            elif index not in ranges:
                values.append(self._cell(leaf.sheet, leaf.top.at(block.top), leaf.left.at(block.left)))
            else:
                cells = Rectangle(*ranges[index][1:]).positions() if lists else ()
                values.append([self._cell(leaf.sheet, row, column) for row, column in cells])
        return closure(values)

    def _closure(self, block: Block, formula: Shaped, ranges: dict[int, Region]) -> Runner | None:
        """For the formulas of its shape that read just these ranges, as those do that look up in one table."""
        if (key := (formula.shape, block.sheet, *ranges.values())) not in self._closures:
            # Ranges that only one formula reads are quicker on arrays.
            if ranges and key not in self._seen:
                self._seen.add(key)
                return None
            refs: tuple[Any, ...] = formula.leaves
            context = EvaluationContext(self._store, block, block.left, block.top, None)
            areas = {index: context.resolve(refs[index]) for index in ranges}
            anywhere = EvaluationContext(self._store, block, block.left, None, None)
            self._closures[key] = closure_of(formula.shape, anywhere, areas)
        return self._closures[key]

    def _cell(self, sheet: int, row: int, column: int) -> Any:
        if (value := self._values.get((sheet, row, column))) is None:
            value = self._values[sheet, row, column] = read_row(self._store, sheet, column, None, row).item()
        if value is _VARIES:
            raise DependsOnBatch
        return value

    def _store_values(self) -> None:
        """A chunk for each run of rows."""
        for (sheet, column), cells in self._unstored.items():
            tops, bottoms, values = zip(*sorted(cells), strict=True)
            gaps = [index for index in range(1, len(tops)) if tops[index] != tops[index - 1] + 1]
            for start, stop in pairwise([0, *gaps, len(tops)]):
                chunk = Chunk(tops[start], tops[stop - 1], Column.from_list(list(values[start:stop])))
                self._store.put(sheet, column, chunk, bottoms[stop - 1])
        self._unstored.clear()


def _area(ref: Ref, block: Block) -> Region:
    """What the block's first cell reads."""
    top, bottom = sorted((ref.top.at(block.top), ref.bottom.at(block.top)))
    left, right = sorted((ref.left.at(block.left), ref.right.at(block.left)))
    if ref.turns or counts_from_last(top):
        raise NeedsArrays
    return Region(ref.sheet, top, left, bottom, right)


def _is_small(area: Region) -> bool:
    return (area.bottom - area.top + 1) * (area.right - area.left + 1) <= _LARGEST_RANGE
