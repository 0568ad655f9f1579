"""Steps through a recurrence, across all the executions that are still going."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from pebbleflow.engine.execute import iteration, lengths
from pebbleflow.engine.execute.blocks import BlockEvaluator
from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.formula.tree import references
from pebbleflow.ir.program import Block, Stops
from pebbleflow.ir.recurrences import Recurrence
from pebbleflow.ir.schedule import Schedule
from pebbleflow.ir.validate import circular_length
from pebbleflow.values import Column, Ints, segments

# With so few executions left, and so many steps, Python's scalars beat arrays.
_NARROW_EXECUTIONS = 16
_NARROW_STEPS = 48

SheetColumns = set[tuple[int, int]]


def step_across(evaluator: BlockEvaluator, recurrence: Recurrence) -> None:
    """A column at a time."""
    lagging = list(zip(recurrence.blocks, recurrence.lags, strict=True))
    steps = [recurrence.sign * edge + lag for block, lag in lagging for edge in (block.left, block.right)]
    for step in range(min(steps), max(steps) + 1):
        due = [(b, column) for b, lag in lagging if b.left <= (column := recurrence.sign * (step - lag)) <= b.right]
        if recurrence.circular:
            iteration.iterate(evaluator, [(evaluator.cell_context(b, b.top, c), b.top) for b, c in due])
        else:
            for block, column in due:
                evaluator.fill(block, column)


class RowStepper:
    """A row at a time."""

    def __init__(self, evaluator: BlockEvaluator, recurrence: Recurrence) -> None:
        self.evaluator, self.store, self.recurrence = evaluator, evaluator.store, recurrence
        self.lagging = list(zip(recurrence.blocks, recurrence.lags, strict=True))
        sheets = self.store.program.sheets
        self.stops = {s: rule for s in recurrence.open_sheets if isinstance(rule := sheets[s].rows, Stops)}
        self._stopped = {sheet: np.zeros(self.store.count, bool) for sheet in self.stops}
        # The rows of each sheet with a stop column: the most there can be, until it is TRUE.
        self._rows = {
            sheet: np.full(self.store.count, evaluator.resolve_and_retry(lengths.room_for, self.store, sheet, rule))
            for sheet, rule in self.stops.items()
        }
        self._last: dict[int, tuple[Ints, int, int]] = {}
        # By sheet and row: the last rows as they stood, and the executions that reached it then.
        self._live: dict[tuple[int, int], tuple[Ints, Ints]] = {}
        # What has been calculated: (executions, row, one value each), or (one execution, first row, its values).
        self.parts: dict[tuple[Block, int], list[tuple[Any, int, Column]]] = {
            (block, column): [] for block in recurrence.blocks for column in range(block.left, block.right + 1)
        }
        self._rows_made = 0

    def run(self, finish: Callable[[RowStepper, Ints, int], bool]) -> None:
        """`finish` is offered the last few executions, and says whether it took them to their ends."""
        first = step = min(self.steps(block, lag)[0] for block, lag in self.lagging)
        next_try = first + _NARROW_STEPS * bool(self.stops)
        while step <= (final := max(self.steps(block, lag)[1] for block, lag in self.lagging)):
            if step >= next_try and final - step >= _NARROW_STEPS and (few := self._few_left(step)) is not None:
                if finish(self, few, step):
                    break
                next_try = step + max(step - first, _NARROW_STEPS)
            self._step(step)
            step += 1
        self._gather()

    def length(self, sheet: int, following: tuple[int, ...] = ()) -> Ints:
        if sheet in self._rows:
            return self._rows[sheet]
        if sheet not in self.recurrence.open_sheets:
            return self.evaluator.resolve_and_retry(self.store.length, sheet)
        if sheet in following:
            raise circular_length(self.store.program, following)
        rule = self.store.program.sheets[sheet].rows
        return self.evaluator.resolve_and_retry(
            lengths.rows_by, self.store, sheet, rule, lambda s: self.length(s, (*following, sheet))
        )

    def last_rows(self, sheet: int) -> tuple[Ints, int, int]:
        """The sheet's last row in each execution, and the least and greatest of them."""
        if sheet not in self._last:
            rows = np.broadcast_to(self.length(sheet) + self.store.first_row(sheet) - 1, self.store.count)
            self._last[sheet] = rows, int(rows.min()), int(rows.max())
        return self._last[sheet]

    def steps(self, block: Block, lag: int, execution: int | None = None) -> tuple[int, int]:
        """The block's first and last step, in one execution or in any."""
        bottom = block.bottom
        if block.in_table:
            rows, _, greatest = self.last_rows(block.sheet)
            bottom = min(bottom, greatest if execution is None else int(rows[execution]))
        return (block.top + lag, bottom + lag) if self.recurrence.sign > 0 else (lag - bottom, lag - block.top)

    def _few_left(self, step: int) -> Ints | None:
        going = np.zeros(self.store.count, bool)
        for block, lag in self.lagging:
            if self.recurrence.sign < 0 or not block.in_table:
                going |= self.steps(block, lag)[1] >= step
            elif block.bottom + lag >= step:
                going |= self.last_rows(block.sheet)[0] >= step - lag
            if np.count_nonzero(going) > _NARROW_EXECUTIONS:
                return None
        # Scalar steps neither iterate, nor round each cell as it is displayed.
        return None if self.recurrence.circular or self.store.program.displayed_formats else np.flatnonzero(going)

    def _executions(self, block: Block, row: int) -> Ints | None:
        if not block.in_table or row <= self.last_rows(block.sheet)[1]:
            return None
        last = self.last_rows(block.sheet)[0]
        known = self._live.get((block.sheet, row)) or self._live.get((block.sheet, row - self.recurrence.sign))
        if known and known[0] is last and (block.sheet, row) in self._live:
            return known[1]
        live = np.flatnonzero(last >= row)
        # The very same array lets a read of this row, or of the one before, skip its gathering.
        if known and np.array_equal(live, known[1]):
            live = known[1]
        self._live[block.sheet, row] = last, live
        return live

    def _step(self, step: int) -> None:
        due = []
        for block, lag in self.lagging:
            first, last = self.steps(block, lag)
            if first <= step <= last:
                row = self.recurrence.sign * (step - lag)
                executions = self._executions(block, row)
                columns = range(block.left, block.right + 1)
                due += [(EvaluationContext(self.store, block, column, row, executions), row) for column in columns]
        iterated = iteration.iterate(self.evaluator, due) if self.recurrence.circular else None
        for index, (context, row) in enumerate(due):
            values = iterated[index] if iterated else self._calculate(context, row)
            self.parts[context.block, context.column].append((context.executions, row, values))
            if (rule := self.stops.get(context.sheet)) and rule.column == context.column and context.block.in_table:
                self.note_stops(context.sheet, context.executions, row, values)
                self._rows_made += context.lanes
                lengths.make_room_for_rows(self.store, context.sheet, self._rows_made)

    def _calculate(self, context: EvaluationContext, row: int) -> Column:
        values = self.evaluator.resolve_and_retry(self.evaluator.single_values, context)
        context.keep(row, values)
        return values

    def note_stops(self, sheet: int, executions: Ints | None, row: int, values: Column) -> None:
        if len(ending := np.flatnonzero(lengths.ends_rows(values))):
            ending = ending if executions is None else executions[ending]
            self._rows[sheet][ending] = row - self.store.first_row(sheet) + 1
            self._stopped[sheet][ending] = True
            self._last.clear()

    def _gather(self) -> None:
        """Join the steps into one chunk for each column, and settle the lengths that were open."""
        store, open_lengths = self.store, {sheet: self.length(sheet) for sheet in self.recurrence.open_sheets}
        store.stopped.update(self._stopped)
        for sheet, rows in open_lengths.items():
            store.set_length(sheet, rows)
        read, read_next = _columns_read(store.schedule, self.recurrence)
        for sheet, column in read:
            for chunk in store.column(sheet, column).chunks:
                if isinstance(chunk, Chunk):
                    chunk.steps = None
        room = store.room // 4 if store.count > _NARROW_EXECUTIONS else 0
        # Columns that were stepped through alike are put in order alike.
        alike: dict[Hashable, list[tuple[Block, int]]] = defaultdict(list)
        for (block, column), parts in self.parts.items():
            steps = tuple((who if isinstance(who, int) else (id(who),), row, len(values)) for who, row, values in parts)
            alike[block.sheet, block.in_table, block.top, block.bottom, steps].append((block, column))
        for columns in alike.values():
            first = columns[0][0]
            heights = np.broadcast_to(self.evaluator.heights(first), store.count)
            order = _order(heights, first.top, self.parts[columns[0]])
            for block, column in columns:
                parts = self.parts[block, column]
                joined = Column.concat([values for _, _, values in parts]).take(order)
                self.evaluator.keep(block, column, heights, joined)
                if (block.sheet, column) in read_next and (room := room - joined.size) > 0:
                    self._keep_steps(block, column, joined)
                parts.clear()
        for sheet, rows in open_lengths.items():
            if sheet in self.stops:
                lengths.finish_stopping(store, sheet, self.stops[sheet], rows, self._stopped[sheet])
            else:
                lengths.finish(store, sheet, rows)
        if open_lengths:
            store.memo.clear()

    def _keep_steps(self, block: Block, column: int, joined: Column) -> None:
        """Picking one row out of each execution's run is slow, and the steps already have them side by side."""
        chunk, parts = self.store.column(block.sheet, column).at(block.top), self.parts[block, column]
        # Not if a value was changed as it was kept, or a row was dropped.
        if isinstance(chunk, Chunk) and chunk.values is joined and sum(len(part[2]) for part in parts) == len(joined):
            chunk.steps = {row: (who, values) for who, row, values in parts if not isinstance(who, int)}


_reads: WeakKeyDictionary[Schedule, dict[Recurrence, tuple[SheetColumns, SheetColumns]]] = WeakKeyDictionary()


def _columns_read(schedule: Schedule, recurrence: Recurrence) -> tuple[SheetColumns, SheetColumns]:
    """Those of which it reads a cell at each step, and those of which the next such recurrence does."""
    if schedule not in _reads:
        stepped = [stage for stage in schedule.stages if isinstance(stage, Recurrence) and stage.by_rows]
        read = [
            {
                (ref.sheet, ref.left.at(column))
                for block in stage.blocks
                for ref in references(block.formula)
                if ref.top.moves and not ref.ranged
                for column in range(block.left, block.right + 1)
            }
            for stage in stepped
        ]
        _reads[schedule] = dict(zip(stepped, pairwise([*read, set()]), strict=True))
    return _reads[schedule].get(recurrence, (set(), set()))


def _order(heights: Ints, top: int, parts: list[tuple[Any, int, Column]]) -> Ints:
    """Where each execution's rows are among the parts' values. Rows calculated ahead of a stop are dropped."""
    offsets = segments.offsets_of(heights)
    order, done = np.full(offsets[-1], -1), 0
    has_extra = sum(len(values) for *_, values in parts) > len(order)
    for who, row, values in parts:
        rank, positions = row - top, np.arange(done, done := done + len(values))
        if isinstance(who, int):
            kept = positions[: max(int(heights[who]) - rank, 0)]
            order[offsets[who] + rank :][: len(kept)] = kept
            continue
        starts = offsets[:-1] if who is None else offsets.take(who)
        if has_extra:
            inside = (heights if who is None else heights.take(who)) > rank
            starts, positions = starts[inside], positions[inside]
        order[rank:][starts] = positions
    assert order.min(initial=0) >= 0
    return order
