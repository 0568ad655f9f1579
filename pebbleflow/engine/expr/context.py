"""The lanes for which a formula is being calculated. A lane is one cell of one execution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pebbleflow.engine.expr import workbook_facts
from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.engine.storage.column_reads import read_cells, read_row, read_runs
from pebbleflow.engine.storage.ranges import StoreCells
from pebbleflow.engine.storage.store import DependsOnBatch, Store
from pebbleflow.formula.tree import Bound, Ref, counts_from_last
from pebbleflow.functions.parameters import Value
from pebbleflow.ir.program import Block
from pebbleflow.values import Column, Floats, Grids, Ints, Reference, segments
from pebbleflow.values.addresses import SHEET_ROWS
from pebbleflow.values.calendar import DAYS_1900_TO_1904
from pebbleflow.workbook.model import FormulaKind

_SHEET_END = Bound(SHEET_ROWS)


class NeedsRow(Exception):
    """What was being calculated once for each execution turns out to depend on the row."""


class EvaluationContext:
    """Lanes in one column of a block. This base kind is a single row, in some executions (None: all)."""

    # Set just before a function is called, for its context.
    in_array = False
    call_number = 0

    def __init__(self, store: Store, block: Block, column: int, row: int | None, executions: Ints | None) -> None:
        self.store, self.block, self.column, self.row, self._executions = store, block, column, row, executions
        self.lanes = store.count if executions is None else len(executions)
        self.variables: dict[str, Value] = {}
        self.repetition = 0

    @property
    def one_per_execution(self) -> bool:
        return type(self) is EvaluationContext

    @property
    def executions(self) -> Ints | None:
        """The execution of each lane; None when lane i is execution i."""
        return self._executions

    @property
    def rows(self) -> Ints:
        if self.row is None:
            raise NeedsRow
        if counts_from_last(self.row):
            return self.store.actual_rows(self.block.sheet, self.row, self._executions)
        return np.array([self.row])

    def read_moving(self, sheet: int, offset: int, column: int) -> Column:
        if self.row is None:
            raise NeedsRow
        return read_row(self.store, sheet, column, self._executions, self.row + offset)

    def read_fixed(self, sheet: int, row: int, column: int) -> Column:
        return read_row(self.store, sheet, column, self.executions, row)

    def keep(self, row: int, values: Column) -> None:
        """Store the values of a single row."""
        self.store.put(self.sheet, self.column, Chunk(row, row, values, None, self.executions))

    def resolve(self, ref: Ref) -> Reference:
        left, right = sorted((ref.left.at(self.column), ref.right.at(self.column)))
        top, bottom = self._bound(ref.sheet, ref.top), self._bound(ref.sheet, ref.bottom)
        if ref.ranged and ref.bottom == _SHEET_END:
            bottom = np.array([self.store.sheet_rows])
        elif counts_from_last(ref.bottom.number) and ref.ranged and not ref.turns:
            bottom = np.maximum(bottom, top - 1)
        elif ref.top.moves != ref.bottom.moves:
            top, bottom = _ordered(top, bottom)
        sheets, lefts, rights = np.array([[ref.sheet], [left], [right]])
        return Reference(StoreCells(self.store), self.executions, sheets, top, lefts, bottom, rights)

    def _bound(self, sheet: int, bound: Bound) -> Ints:
        if bound.moves:
            return self.rows + bound.number
        if counts_from_last(bound.number):
            return self.store.actual_rows(sheet, bound.number, self.executions)
        return np.array([bound.number])

    def variable(self, name: str) -> Value | None:
        return self.variables.get(name)

    def with_variables(self, variables: dict[str, Value]) -> EvaluationContext:
        context = object.__new__(type(self))
        context.__dict__.update(self.__dict__)
        context.variables = self.variables | variables
        return context

    def salt(self) -> Ints:
        """Tells apart lanes that are the same cell of the same execution, as an array's cells are."""
        return np.zeros(1, np.uint64)

    # The rest is what functions see: `functions.parameters.Context`.

    def at_lanes(self, lanes: Ints) -> EvaluationContext:
        return SomeLanes(self, lanes)

    @property
    def sheet(self) -> int:
        return self.block.sheet

    @property
    def workbook_name(self) -> str:
        return self.store.program.name

    @property
    def sheet_names(self) -> Sequence[str]:
        program = self.store.program
        tables = {region.table for region in program.regions}
        return [plan.name for index, plan in enumerate(program.sheets) if not plan.is_internal and index not in tables]

    @property
    def date1904(self) -> bool:
        return self.store.program.date1904

    @property
    def now(self) -> float:
        return self.store.settings.now - DAYS_1900_TO_1904 * self.date1904

    @property
    def this_year(self) -> int:
        return self.store.settings.year

    def caller(self) -> Reference:
        here, block = Bound(0, True), self.block
        own = self.resolve(Ref(block.sheet, here, here, here, here))
        if block.spreads and block.kind is FormulaKind.ARRAY:
            return own.window(0, 0, block.bottom - block.top + 1, block.right - block.left + 1)
        return own

    def random(self) -> Floats:
        store = self.store
        if store.serves_all_executions:
            raise DependsOnBatch
        state = np.zeros(self.lanes, np.uint64)
        ids = store.ids if self.executions is None else store.ids[self.executions]
        for part in (store.settings.seed % 2**63, ids, self.sheet, self.rows, self.column, self.call_number):
            state = mixed(state + np.asarray(part).astype(np.uint64))
        return (mixed(state + self.salt() + np.uint64(self.repetition)) >> np.uint64(11)) / 2.0**53

    def reference(self, text: str, a1: bool) -> Reference | None:
        ref = workbook_facts.spelled_reference(self.store.program, text, self.sheet, a1)
        return None if ref is None else workbook_facts.on_the_sheet(self.resolve(ref))

    def spill_of(self, anchor: Reference) -> Reference:
        return workbook_facts.spill_of(self.store, replace(anchor, executions=self.executions))

    def formula_text(self, sheet: int, row: int, column: int) -> str | None:
        return workbook_facts.formula_text(self.store, sheet, row, column)

    def without_subtotals(self, reference: Reference, *, hidden: bool, filtered: bool, nested: bool) -> Grids:
        return workbook_facts.without_subtotals(self.store, reference, hidden=hidden, filtered=filtered, nested=nested)


class RowRuns(EvaluationContext):
    """Consecutive rows from `top`: `heights[i]` of them in `executions[i]` (None: in execution i)."""

    def __init__(
        self, store: Store, block: Block, column: int, top: int, heights: Ints, executions: Ints | None = None
    ) -> None:
        super().__init__(store, block, column, None, executions)
        self._top, self._heights = top, np.broadcast_to(heights, self.lanes)
        self.lanes = int(self._heights.sum())

    @cached_property
    def executions(self) -> Ints:
        if len(self._heights) == 1:
            return np.broadcast_to(0 if self._executions is None else self._executions[0], self.lanes)
        owners = segments.owners(self._heights)
        return owners if self._executions is None else self._executions[owners]

    @cached_property
    def rows(self) -> Ints:
        return segments.spans(self._top, self._heights)

    def read_moving(self, sheet: int, offset: int, column: int) -> Column:
        return read_runs(self.store, sheet, column, self._executions, np.array([self._top + offset]), self._heights)

    def read_fixed(self, sheet: int, row: int, column: int) -> Column:
        values = read_row(self.store, sheet, column, self._executions, row)
        return values if len(values) == 1 else values.repeat(self._heights)


class SomeLanes(EvaluationContext):
    """Lanes picked from another context, perhaps more than once each."""

    def __init__(self, parent: EvaluationContext, lanes: Ints) -> None:
        super().__init__(parent.store, parent.block, parent.column, parent.row, None)
        self._parent, self._picked, self.lanes = parent, lanes, len(lanes)
        self.in_array, self.call_number, self.repetition = parent.in_array, parent.call_number, parent.repetition

    @cached_property
    def executions(self) -> Ints:
        executions = self._parent.executions
        return self._picked if executions is None else executions[self._picked]

    @cached_property
    def rows(self) -> Ints:
        rows = self._parent.rows
        return rows if len(rows) == 1 else rows[self._picked]

    def read_moving(self, sheet: int, offset: int, column: int) -> Column:
        if self.row is not None:
            return read_row(self.store, sheet, column, self.executions, self.row + offset)
        return read_cells(self.store, sheet, column, self.executions, self.rows + offset)

    def variable(self, name: str) -> Value | None:
        if name not in self.variables and (value := self._parent.variable(name)) is not None:
            self.variables[name] = value.at_lanes(self._picked)
        return self.variables.get(name)

    def salt(self) -> Ints:
        inherited = np.broadcast_to(self._parent.salt(), self._parent.lanes)[self._picked]
        repeats = (np.arange(self.lanes) - np.searchsorted(self._picked, self._picked)).astype(np.uint64)
        return np.where(repeats, mixed(mixed(inherited) + repeats), inherited)


def _ordered(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    return (first, second) if (first <= second).all() else (np.minimum(first, second), np.maximum(first, second))


def mixed(state: Ints) -> Ints:
    """One round of the SplitMix64 hash."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
