"""Runs a batch through its kernels, with arrays before, between and after them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.expr.context import EvaluationContext, RowRuns
from pebbleflow.engine.expr.translation import Translator
from pebbleflow.engine.native.conversion import as_column, as_numbers
from pebbleflow.engine.native.expressions import NotNative, Want
from pebbleflow.engine.native.forms import is_logical
from pebbleflow.engine.native.kernel import Kernel, Load
from pebbleflow.engine.native.lookups import SharedTables
from pebbleflow.engine.native.memory import LoadedPart
from pebbleflow.engine.native.plan import NativePlan
from pebbleflow.engine.native.reading import Surroundings
from pebbleflow.engine.native.variation import EVERYTHING, Key, Variation
from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.engine.storage.column_reads import read_cells, read_row, read_runs
from pebbleflow.ir.dependencies import Region, Work
from pebbleflow.ir.program import Block
from pebbleflow.ir.schedule import Stage, work_of
from pebbleflow.ir.validate import Cell
from pebbleflow.values import TEXT, Column, Floats, Grids, Ints, arrow
from pebbleflow.values.room import CELL_BYTES, BatchTooLarge

# Begins an evaluator for some of the batch's executions, by their positions.
Begin = Callable[[Ints], Evaluator]
# A key is narrow if this many executions share each of its values, on average.
_SHARING = 8
# So many executions cost little to calculate again, even if they are most of their batch.
_FEW_REPEATS = 256
# With more in doubt than one in so many, some are looked at to see which cells hold text.
_RARE, _SAMPLED = 16, 64
# Arrays need so many times the size of a load to make it.
_WORKING_COPIES = 4


class NativeProgram:
    """Planned on its first batch, whose distinct values show what is better calculated once for each.

    `sample` has calculated executions that an earlier plan left in doubt.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        roots: Iterable[Work | Region],
        evaluator: Evaluator,
        begin: Begin,
        sample: Evaluator | None,
    ) -> None:
        if evaluator.store.program.displayed_formats:
            raise NotNative("the workbook has precision as displayed")
        self.variation = Variation(evaluator.store.base, stages)
        batch = _Batch(self, evaluator, begin)
        around = Surroundings(self.variation, batch.is_narrow, partial(_holds_text, sample), SharedTables(evaluator))
        self.plan = NativePlan(evaluator.store.program, stages, self.variation.works_for(roots), around)
        self.is_final = sample is not None
        # Executions in doubt, once there have been enough of them to plan again.
        self.sample: Evaluator | None = None
        kernel_of = partial(
            Kernel, exprs=self.plan.exprs, variation=self.variation, timed=evaluator.stopwatch is not None
        )
        self.levels = [(on_arrays, kernel_of(native) if native else None) for on_arrays, native in self.plan.levels()]
        # What all executions share, for each kernel.
        self.shared: dict[Kernel, tuple[Floats, list[Load]]] = {}

    def run(self, evaluator: Evaluator, begin: Begin) -> None:
        """Raises NotNative if the rest of the batch is better left to arrays."""
        batch = _Batch(self, evaluator, begin)
        for on_arrays, kernel in self.levels:
            evaluator.run(on_arrays)
            if kernel:
                with evaluator.timing(kernel.stages[0]):
                    batch.run(kernel)
                if evaluator.stopwatch:
                    evaluator.stopwatch.divide(kernel.stages[0], kernel.weights(self.shared[kernel][0]))


class _Batch:
    def __init__(self, program: NativeProgram, evaluator: Evaluator, begin: Begin) -> None:
        self._program, self._evaluator, self._begin, self._count = program, evaluator, begin, evaluator.store.count
        self._distinct: dict[Key, tuple[Ints, Ints] | None] = {}
        self._aside: dict[Key, Evaluator] = {}

    def is_narrow(self, key: Key) -> bool:
        return self._distinct_of(key) is not None

    def _distinct_of(self, key: Key) -> tuple[Ints, Ints] | None:
        """Each execution's number among the key's distinct values, and an execution that has each; if they are few."""
        if key not in self._distinct:
            found = np.zeros(self._count, np.int64), np.zeros(1, np.int64)
            for cell in sorted(key):
                if cell == EVERYTHING or len(found[1]) * _SHARING > self._count:
                    found = found[0], np.arange(self._count)
                    break
                values = self._evaluator.resolve_and_retry(
                    read_row, self._evaluator.store, cell[0], cell[2], None, cell[1]
                )
                found = exact_codes(values.broadcast(self._count), found[0])
            self._distinct[key] = found if not key or len(found[1]) * _SHARING <= self._count else None
        return self._distinct[key]

    def _source(self, key: Key, needs: Iterable[Work]) -> tuple[Evaluator, Ints | None]:
        """Where arrays calculate what has this key, with each execution's place there."""
        if (distinct := self._distinct_of(key)) is None:
            evaluator, rows = self._evaluator, np.arange(self._count)
        else:
            if key not in self._aside:
                self._aside[key] = self._begin(distinct[1])
            evaluator, rows = self._aside[key], distinct[0]
            _run_aside(evaluator, self._program.plan.stages_before(needs, evaluator.done))
        return evaluator, rows if key else None

    def run(self, kernel: Kernel) -> None:
        if kernel not in self._program.shared:
            self._program.shared[kernel] = self._shared_numbers(kernel), self._loads(kernel, shared=True)
        numbers, loads = self._program.shared[kernel]
        kept = [block for block in kernel.memory.slots_of if block in self._program.plan.kept]
        self._make_room(kernel, kept)
        values, again = kernel.run(self._count, numbers, [*loads, *self._loads(kernel, shared=False)], kept)
        if len(again) > max(self._count // _RARE, _FEW_REPEATS) and not self._program.is_final:
            sample = self._begin(again[:: len(again) // _SAMPLED])
            _run_aside(sample, self._program.plan.stages_before(kernel.memory.slots_of, sample.done))
            self._program.sample = sample
        if len(again) > max(self._count // 2, _FEW_REPEATS):
            raise NotNative("most executions have text or errors where numbers are calculated")
        repeated = None
        if len(again):
            self._split_unless_room(len(again) * kernel.memory.count)
            repeated = self._begin(again)
            _run_aside(repeated, self._program.plan.stages_before(kept, repeated.done))
        for block, columns in values.items():
            for column, numbers in enumerate(columns, block.left):
                self._keep(block, column, numbers, again, repeated)
        self._evaluator.done.update(stage for stage in kernel.stages if all(work in values for work in work_of(stage)))

    def _make_room(self, kernel: Kernel, kept: list[Block]) -> None:
        """A native batch is wide, on the assumption that few of its cells go in or out."""
        memory = kernel.memory
        loads = [(key, len(slots)) for (key, _), slots in memory.cells.items()]
        loads += [(part.leaf.key, len(part.places)) for part in memory.parts]
        cells = self._count * sum(memory.slots_of[block].size for block in kept)
        for key, slots in loads:
            distinct = self._distinct_of(key)
            cells += _WORKING_COPIES * slots * (len(distinct[1]) if distinct else self._count)
        self._split_unless_room(cells)

    def _split_unless_room(self, cells: int) -> None:
        store = self._evaluator.store
        if (size := store.size() + CELL_BYTES * cells) > store.room and self._count > _FEW_REPEATS:
            raise BatchTooLarge(1 + size // store.room)

    def _keep(self, block: Block, column: int, numbers: Floats, again: Ints, repeated: Evaluator | None) -> None:
        height = numbers.shape[1]
        numbers[again] = 0
        values = as_column(
            numbers.reshape(-1), is_logical(block.formula), block in self._program.variation.may_be_empty
        )
        if repeated and height:
            heights = np.full(len(again), height)
            exact = read_runs(repeated.store, block.sheet, column, None, np.array([block.top]), heights)
            places = (again[:, None] * height + np.arange(height)).ravel()
            values = Column.scatter(len(values), [(slice(None), values), (places, exact)])
        self._evaluator.store.put(block.sheet, column, Chunk.of(block.top, np.array([height]), values), block.bottom)

    def _shared_numbers(self, kernel: Kernel) -> Floats:
        numbers = np.zeros(kernel.memory.shared_count)
        for table, start in kernel.memory.tables.items():
            numbers[start : start + len(table.numbers)] = table.numbers
        for part in (part for part in kernel.memory.parts if not part.leaf.key):
            numbers[part.places] = self._part(part)[1][0]
        return numbers

    def _loads(self, kernel: Kernel, *, shared: bool) -> list[Load]:
        cells = [(key, want, slots) for (key, want), slots in kernel.memory.cells.items() if bool(key) is not shared]
        parts = [part for part in kernel.memory.parts if part.leaf.key and not shared]
        return [*(load for each in cells for load in self._cells(*each)), *map(self._part, parts)]

    def _cells(self, key: Key, want: Want, slots: dict[Cell, int]) -> Iterable[Load]:
        by_column: dict[tuple[int, int], list[int]] = defaultdict(list)
        for sheet, row, column in slots:
            by_column[sheet, column].append(row)
        variation, plan = self._program.variation, self._program.plan
        areas = [Region(sheet, min(rows), column, max(rows), column) for (sheet, column), rows in by_column.items()]
        needs = [work for area in areas for work in variation.works_in(area) if work not in plan.exprs]
        evaluator, places = self._source(key, needs)
        count = evaluator.store.count
        for (sheet, column), rows in by_column.items():
            lanes = np.repeat(np.arange(count), len(rows)), np.tile(rows, count)
            values = evaluator.resolve_and_retry(read_cells, evaluator.store, sheet, column, *lanes)
            matrix = as_numbers(values.broadcast(len(lanes[0])), want, evaluator.store).reshape(count, len(rows))
            yield np.array([slots[sheet, row, column] for row in rows]), matrix, places

    def _part(self, part: LoadedPart) -> Load:
        block, leaf = part.block, part.leaf
        evaluator, places = self._source(leaf.key, self._program.variation.needs_of(leaf.node, block))
        store, height = evaluator.store, 1 if part.is_alike else part.bottom - block.top + 1
        expression, columns = Translator(store, block).part(leaf.node), []
        for column in range(block.left, (block.left if part.is_alike else block.right) + 1):
            if height == 1:
                context = EvaluationContext(store, block, column, block.top, None)
            else:
                context = RowRuns(store, block, column, block.top, np.array([height]))
            if isinstance(values := evaluator.resolve_and_retry(expression.value, context), Grids):
                raise NotNative("a part of it gives an array")
            columns.append(as_numbers(values.broadcast(context.lanes), leaf.want, store).reshape(store.count, height))
        return part.places, np.hstack(columns), places


def _holds_text(sample: Evaluator | None, area: Region, may_be_empty: bool) -> bool:
    """Or TRUE or FALSE, in any execution of the sample."""
    if sample is None or min(area.top, area.left) < 1:
        return False
    count, rows = sample.store.count, np.arange(area.top, area.bottom + 1)
    lanes = np.repeat(np.arange(count), len(rows)), np.tile(rows, count)
    for column in range(area.left, area.right + 1):
        values = sample.resolve_and_retry(read_cells, sample.store, area.sheet, column, *lanes)
        if np.isinf(as_numbers(values, Want.VALUE_OR_EMPTY if may_be_empty else Want.VALUE, sample.store)).any():
            return True
    return False


def _run_aside(evaluator: Evaluator, stages: list[Stage]) -> None:
    failing = len(evaluator.store.failing)
    evaluator.run(stages)
    if len(evaluator.store.failing) > failing:
        raise NotNative("some executions fail")


def exact_codes(values: Column, within: Ints) -> tuple[Ints, Ints]:
    """Numbers the distinct pairs of a value and a code, and gives a position of each. Case counts, and so does -0."""
    data = values.data
    if values.texts is not None:
        texts = arrow.to_numpy(values.texts.dictionary_encode().indices)
        data = np.where(values.mask(TEXT), texts[values.text_codes()], data)
    distinct, codes = np.unique(np.ascontiguousarray(data).view(np.int64), return_inverse=True)
    _, firsts, codes = np.unique(
        (within * len(distinct) + codes) * 8 + values.kinds, return_index=True, return_inverse=True
    )
    return codes, firsts
