"""Calculates a store's stages, in order, and fetches out of order whatever a formula turns out to need."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import numpy as np

from pebbleflow.engine.execute import arrays, iteration, lengths
from pebbleflow.engine.execute import recurrences as sweeps
from pebbleflow.engine.execute.timing import Stopwatch, Subject
from pebbleflow.engine.expr.context import EvaluationContext, RowRuns
from pebbleflow.engine.expr.expressions import Expression
from pebbleflow.engine.expr.translation import Translator
from pebbleflow.engine.storage.chunks import Chunk, Waiting
from pebbleflow.engine.storage.store import DependsOnBatch, NotYetComputed, Store
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.dependencies import Length, may_spill
from pebbleflow.ir.program import Block
from pebbleflow.ir.recurrences import Recurrence
from pebbleflow.ir.schedule import CyclicComponent, Schedule, Stage
from pebbleflow.ir.validate import circular_length, circular_reference, stored_row
from pebbleflow.limits import LimitError
from pebbleflow.values import BLANK, SPILL, BatchTooLarge, Column, Grids, Ints
from pebbleflow.values.addresses import place
from pebbleflow.values.grids import can_narrow
from pebbleflow.workbook.model import FormulaKind

Result = TypeVar("Result")
Cell = tuple[Block, int, int]

_ZERO = Column.of(0.0)
_UNTIMED = nullcontext()


class Evaluator:
    def __init__(self, schedule: Schedule, store: Store, *, skips_refusals: bool = False) -> None:
        self.schedule, self.store, self._skips_refusals = schedule, store, skips_refusals
        self.done: set[Stage] = set()
        # Stages that the base store must leave to each batch.
        self.varying: set[Stage] = set()
        self.settled_sheets: frozenset[int] = frozenset()
        self.expressions: dict[Block, Expression] = {}
        self.stopwatch: Stopwatch | None = None
        self._active: set[Stage] = set()
        # Reaching a limit can take seconds, so the other copies of a formula that did are not tried.
        self._past_limit: dict[Block, LimitError] = {}

    def translator(self, block: Block) -> Translator:
        return Translator(self.store.program, block, self.settled_sheets.__contains__)

    def timing(self, subject: Subject) -> AbstractContextManager[None]:
        return self.stopwatch.on(subject) if self.stopwatch else _UNTIMED

    def run(self, stages: Iterable[Stage]) -> None:
        with np.errstate(all="ignore"):
            for stage in stages:
                try:
                    self._run(stage)
                except DependsOnBatch:
                    continue

    def _run(self, stage: Stage) -> None:
        if stage in self.done:
            return
        if stage in self.varying:
            raise DependsOnBatch
        self._active.add(stage)
        try:
            with self.timing(stage):
                self._calculate(stage)
        except DependsOnBatch:
            self.varying.add(stage)
            raise
        except PebbleflowError:
            if not self._skips_refusals or isinstance(stage, Length):
                raise
            self._cell_by_cell([stage] if isinstance(stage, Block) else stage.blocks)
        finally:
            self._active.discard(stage)
        self.done.add(stage)

    def _calculate(self, stage: Stage) -> None:
        match stage:
            case Length(sheet):
                self.resolve_and_retry(lambda: lengths.settle(self, sheet))
            case Recurrence():
                sweeps.run(self, stage)
            case CyclicComponent(open_sheets=sheets) if sheets:
                raise circular_length(self.store.program, sheets)
            case CyclicComponent(blocks) if self.store.program.iteration:
                iteration.iterate(self, [cell for block in blocks for cell in self.cells_of(block)])
            case CyclicComponent(blocks):
                self._cell_by_cell(blocks)
            case Block() if stage.spreads or may_spill(stage, self.store.program):
                self.resolve_and_retry(lambda: arrays.fill(self, stage))
            case Block():
                for column in range(stage.left, stage.right + 1):
                    self.fill(stage, column)

    def resolve_and_retry(self, attempt: Callable[[], Result]) -> Result:
        """Try until nothing that it reads is missing. INDIRECT and its kin can read what the order did not foresee."""
        while True:
            try:
                return attempt()
            except NotYetComputed as pending:
                needed = pending
            if (stage := self.schedule.stage_of[needed.work]) not in self._active:
                self._run(stage)
            else:
                self._demand(list(self._cells_for(needed)))

    def heights(self, block: Block) -> Ints:
        """How many of the block's rows each execution has, or all alike."""
        if not block.in_table:
            return np.array([block.bottom - block.top + 1])
        last = self.store.actual_rows(block.sheet, LAST)
        return np.maximum(np.minimum(last, block.bottom) - block.top + 1, 0)

    def fill(self, block: Block, column: int) -> None:
        """Calculate and keep one column of a block."""
        heights = self.resolve_and_retry(lambda: self.heights(block))
        values = self._rows(block, column, block.top, heights)
        self.keep(block, column, heights, values)

    def keep(self, block: Block, column: int, heights: Ints, values: Column) -> None:
        if block.in_table:
            values = lengths.blank_after_stop(self.store, block.sheet, column, block.top, heights, values)
        self.store.put(block.sheet, column, Chunk.of(block.top, heights, values), block.bottom)

    def _rows(self, block: Block, column: int, top: int, heights: Ints) -> Column:
        if not (longest := int(heights.max())):
            return Column(np.empty(0))
        if longest == 1 == len(heights):
            frame = EvaluationContext(self.store, block, column, top, None)
        else:
            frame = RowRuns(self.store, block, column, top, heights)
        try:
            return self.resolve_and_retry(lambda: self.single_values(frame))
        except BatchTooLarge as wide:
            if self.store.count > 1:
                raise
            size = -(-longest // wide.parts)
        starts = range(0, longest, size)
        return Column.concat([self._rows(block, column, top + i, np.array([min(size, longest - i)])) for i in starts])

    def result(self, frame: EvaluationContext) -> Column | Grids:
        """The value of the frame's formula."""
        block = frame.block
        if (expression := self.expressions.get(block)) is None:
            expression = self.expressions[block] = self.translator(block).whole()
        lone = frame.lanes == 1 == self.store.count
        token = can_narrow.set(False) if lone else None
        try:
            with self.timing(block):
                return expression.value(frame)
        except BatchTooLarge:
            if not lone:
                raise
            cause = "It chooses among LAMBDAs or multiple areas inside an array."
            raise PebbleflowError(cause, place=self._place(frame), fix="Make the choice outside the array.") from None
        except PebbleflowError as error:
            error.place = error.place or self._place(frame)
            raise
        finally:
            if token:
                can_narrow.reset(token)

    def _place(self, frame: EvaluationContext) -> str:
        program, block = self.store.program, frame.block
        return place(program.sheets[block.sheet].name, stored_row(program, block.sheet, block.top), frame.column)

    def single_values(self, frame: EvaluationContext) -> Column:
        """A value for each lane, as its cell shows it."""
        value = self.result(frame)
        if isinstance(value, Grids):
            heights, widths = value.shape
            blocked = (heights * widths > 1) & (frame.block.kind is FormulaKind.SPILL)
            if (across := blocked & (heights == 1)).any():
                arrays.fail_spills_across(frame, across)
            value = arrays.first_values(value).with_error(SPILL, blocked)
        if value.has(BLANK) and not frame.block.is_value:
            value = Column.where(value.mask(BLANK), _ZERO, value)
        return value.broadcast(frame.lanes)

    def cell_frame(self, block: Block, row: int, column: int) -> EvaluationContext:
        """One cell, in the executions that have its row."""
        executions = None
        if block.in_table and not (reached := self.store.actual_rows(block.sheet, LAST) >= row).all():
            executions = np.flatnonzero(np.broadcast_to(reached, self.store.count))
        return EvaluationContext(self.store, block, column, row, executions)

    def cells_of(self, block: Block) -> list[Cell]:
        if block.spreads or may_spill(block, self.store.program):
            return [(block, block.top, block.left)]
        height = int(self.resolve_and_retry(lambda: self.heights(block)).max())
        columns = range(block.left, block.right + 1)
        for column in columns if block.top + height <= block.bottom else ():
            self.store.column(block.sheet, column).put(block.top + height, block.bottom, None)
        return [(block, row, column) for row in range(block.top, block.top + height) for column in columns]

    def _cell_by_cell(self, blocks: Iterable[Block]) -> None:
        cells = [cell for block in blocks for cell in self.cells_of(block)]
        self._demand(sorted(cells, key=lambda cell: (cell[0].sheet, cell[1], cell[2])))

    def _cells_for(self, pending: NotYetComputed) -> Iterator[Cell]:
        work, store = pending.work, self.store
        if self.schedule.stage_of[work] in self.varying:
            raise DependsOnBatch
        if isinstance(work, Length) or (work.in_table and not store.has_length(work.sheet)):
            if self.schedule.stage_of[Length(work.sheet)] in self._active:
                raise circular_length(store.program, (work.sheet,))
            self._run(self.schedule.stage_of[Length(work.sheet)])
        elif work.spreads or may_spill(work, store.program):
            yield work, work.top, work.left
        else:
            end = work.top + int(self.heights(work).max())
            if end <= work.bottom:
                store.column(work.sheet, pending.column).put(end, work.bottom, None)
            for row in pending.rows:
                if row >= end:
                    break
                yield work, int(row), pending.column

    def _demand(self, cells: list[Cell]) -> None:
        """Calculate cells one at a time, each after those that it turns out to read."""
        stack, begun = cells[::-1], dict[Cell, None]()
        while stack:
            block, row, column = cell = stack[-1]
            target = self.store.column(block.sheet, column)
            if isinstance(waiting := target.at(row), Waiting) and not waiting.refusal:
                begun[cell] = None
                try:
                    if needed := self._attempt(cell, begun):
                        stack += reversed(needed)
                        continue
                except PebbleflowError as error:
                    if not self._skips_refusals:
                        raise
                    self._refuse(cell, error)
            begun.pop(stack.pop(), None)

    def _attempt(self, cell: Cell, begun: dict[Cell, None]) -> list[Cell]:
        """Calculate the cell; or else say which cells must come first."""
        block, row, column = cell
        if block in self._past_limit:
            raise self._past_limit[block].with_traceback(None)
        try:
            if block.spreads or may_spill(block, self.store.program):
                arrays.fill(self, block)
            else:
                frame = self.cell_frame(block, row, column)
                self.store.put(block.sheet, column, Chunk(row, row, self.single_values(frame), None, frame.executions))
            return []
        except LimitError as error:
            self._past_limit[block] = error
            raise
        except NotYetComputed as pending:
            needed = list(self._cells_for(pending))
        if (again := next((other for other in needed if other in begun), None)) is None:
            return needed or self._attempt(cell, begun)
        # Executions that read each other's cells in opposite orders only look circular together.
        if self.store.count > 1:
            raise BatchTooLarge(self.store.count if self.store.count < 64 else 8)
        circle = list(begun)[list(begun).index(again) :]
        raise circular_reference(self.store.program, [(b.sheet, r, c) for b, r, c in circle])

    def _refuse(self, cell: Cell, error: PebbleflowError) -> None:
        block, row, column = cell
        bottom, right = (block.bottom, block.right) if block.spreads else (row, column)
        for each in range(column, right + 1):
            self.store.column(block.sheet, each).put(row, bottom, Waiting(row, bottom, block, error))
