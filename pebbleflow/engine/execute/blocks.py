"""Calculates the cells of one block, for a whole batch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import numpy as np

from pebbleflow.engine.execute import arrays, lengths
from pebbleflow.engine.execute.timing import Stopwatch, Subject
from pebbleflow.engine.expr.context import EvaluationContext, RowRuns
from pebbleflow.engine.expr.expressions import Expression
from pebbleflow.engine.expr.translation import Translator
from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.engine.storage.store import NotYetComputed, Store
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.program import Block
from pebbleflow.ir.validate import stored_row
from pebbleflow.memory import as_memory_error, budget, check_text
from pebbleflow.values import BLANK, SPILL, BatchTooLarge, Column, Grids, Ints
from pebbleflow.values.addresses import place
from pebbleflow.values.room import CELL_BYTES, can_narrow
from pebbleflow.workbook.model import FormulaKind

Result = TypeVar("Result")

_ZERO = Column.of(0.0)
_UNTIMED = nullcontext()


class BlockEvaluator(ABC):
    def __init__(self, store: Store, stopwatch: Stopwatch | None) -> None:
        self.store, self.stopwatch = store, stopwatch
        self.expressions: dict[Block, Expression] = {}

    def timing(self, subject: Subject) -> AbstractContextManager[None]:
        return self.stopwatch.on(subject) if self.stopwatch else _UNTIMED

    def resolve_and_retry(self, attempt: Callable[..., Result], *arguments: object) -> Result:
        """Try until nothing that it reads is missing. INDIRECT and its kin can read what the order did not foresee."""
        while True:
            try:
                return attempt(*arguments)
            except NotYetComputed as error:
                # Its traceback leads back to this frame, and that cycle would keep the whole batch in memory.
                missing = error.with_traceback(None)
            self._resolve(missing)

    @abstractmethod
    def _resolve(self, missing: NotYetComputed) -> None: ...

    def heights(self, block: Block) -> Ints:
        """How many of the block's rows each execution has, or all alike."""
        if not block.in_table:
            return np.array([block.bottom - block.top + 1])
        last = self.store.actual_rows(block.sheet, LAST)
        return np.maximum(np.minimum(last, block.bottom) - block.top + 1, 0)

    def fill(self, block: Block, column: int) -> None:
        """Calculate and keep one column of a block."""
        heights = self.resolve_and_retry(self.heights, block)
        values = self._rows(block, column, block.top, heights)
        self.keep(block, column, heights, values)

    def fill_array(self, block: Block) -> None:
        arrays.fill(self.store, block, self._result(EvaluationContext(self.store, block, block.left, block.top, None)))

    def keep(self, block: Block, column: int, heights: Ints, values: Column) -> None:
        if block.in_table:
            values = lengths.blank_after_stop(self.store, block.sheet, column, block.top, heights, values)
        self.store.put(block.sheet, column, Chunk.of(block.top, heights, values), block.bottom)

    def _rows(self, block: Block, column: int, top: int, heights: Ints) -> Column:
        if not (longest := int(heights.max())):
            return Column(np.empty(0))
        if longest == 1 == len(heights):
            context = EvaluationContext(self.store, block, column, top, None)
        else:
            context = RowRuns(self.store, block, column, top, heights)
        try:
            return self.resolve_and_retry(self.single_values, context)
        except BatchTooLarge as error:
            if self.store.count > 1:
                raise
            step = -(-longest // error.parts)
        parts, size = [], 0
        for start in range(0, longest, step):
            parts.append(self._rows(block, column, top + start, np.array([min(step, longest - start)])))
            size += parts[-1].size
            done, where = min(start + step, longest), self._location(context)
            check_text(size - CELL_BYTES * done, where)
            budget().check(size, f"The first {done:,} of its {longest:,} rows", place=where)
        return Column.concat(parts)

    def _result(self, context: EvaluationContext) -> Column | Grids:
        """The value of the context's formula."""
        block = context.block
        if (expression := self.expressions.get(block)) is None:
            expression = self.expressions[block] = Translator(self.store, block).whole()
        lone = context.lanes == 1 == self.store.count
        token = can_narrow.set(False) if lone else None
        try:
            with self.timing(block):
                return expression.value(context)
        except BatchTooLarge:
            if not lone:
                raise
            cause = "It chooses among LAMBDAs or multiple areas inside an array."
            fix = "Make the choice outside the array."
            raise PebbleflowError(cause, place=self._location(context), fix=fix) from None
        except PebbleflowError as error:
            error.place = error.place or self._location(context)
            raise
        except Exception as error:
            if explained := as_memory_error(error):
                explained.place = self._location(context)
                raise explained from None
            raise
        finally:
            if token:
                can_narrow.reset(token)

    def _location(self, context: EvaluationContext) -> str:
        program, block = self.store.program, context.block
        return place(program.sheets[block.sheet].name, stored_row(program, block.sheet, block.top), context.column)

    def single_values(self, context: EvaluationContext) -> Column:
        """A value for each lane, as its cell shows it."""
        value = self._result(context)
        if isinstance(value, Grids):
            heights, widths = value.shape
            blocked = (heights * widths > 1) & (context.block.kind is FormulaKind.SPILL)
            if (across := blocked & (heights == 1)).any():
                arrays.fail_spills_across(context, across)
            value = arrays.first_values(value).with_error(SPILL, blocked)
        if value.has(BLANK) and not context.block.is_value:
            value = Column.where(value.mask(BLANK), _ZERO, value)
        return value.broadcast(context.lanes)

    def cell_context(self, block: Block, row: int, column: int) -> EvaluationContext:
        """One cell, in the executions that have its row."""
        executions = None
        if block.in_table and not (reached := self.store.actual_rows(block.sheet, LAST) >= row).all():
            executions = np.flatnonzero(np.broadcast_to(reached, self.store.count))
        return EvaluationContext(self.store, block, column, row, executions)
