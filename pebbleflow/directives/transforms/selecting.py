"""Filters, sorting and renaming."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.syntax import CellReference
from pebbleflow.directives.transforms.batches import TransformBatch, apart, kept, make_room
from pebbleflow.directives.transforms.codes import Codes, Index, codes_of, combined, stable_order
from pebbleflow.directives.transforms.conditions import EQUAL, Tests, related
from pebbleflow.values import BLANK, ERROR, NUMBER, Column, Field, Ints, Mask, Stack, Table, coerce, segments
from pebbleflow.values.coerce import blank_if_empty, shown


@dataclass(frozen=True)
class Condition:
    column: int
    # A test as it is written, a cell that holds one, another column's position, or None for "is TRUE".
    operand: str | CellReference | int | None
    # Where it is written apart from the operand.
    operator: int | None = None

    def varies(self, batch: TransformBatch) -> bool:
        return isinstance(self.operand, CellReference) and len(batch.arguments[self.operand]) > 1

    def tests(self, batch: TransformBatch) -> Tests:
        written = batch.arguments[self.operand] if isinstance(self.operand, CellReference) else Column.of(self.operand)
        return Tests.parse(written) if self.operator is None else Tests.of(np.array([self.operator]), written)

    def judge(self, table: Table, rows: Ints | slice, owners: Ints, batch: TransformBatch) -> tuple[Mask, Mask]:
        """Which of these rows pass, and which hold a value that cannot be tested."""
        cells = table.columns[self.column].take(rows)
        if self.operand is None:
            truth, unread = coerce.to_booleans(blank_if_empty(cells))
            return truth, np.zeros(len(cells), bool) if unread is None else unread != 0
        if isinstance(self.operand, int):
            other = table.columns[self.operand].take(rows)
            return related(cells, np.array([self.operator]), other), cells.mask(ERROR) | other.mask(ERROR)
        return self.tests(batch).met_by(cells, owners), cells.mask(ERROR)


@dataclass(frozen=True)
class Selection:
    """The rows that meet all the conditions of any one alternative."""

    name: str
    alternatives: tuple[tuple[Condition, ...], ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        conditions = [condition for alternative in self.alternatives for condition in alternative]
        for cell in dict.fromkeys(c.operand for c in conditions if isinstance(c.operand, CellReference)):
            self._check_cell(batch.arguments[cell], batch)
        if stack.executions == 1 and any(condition.varies(batch) for condition in conditions):
            stack = self._candidates(stack.table, batch)
        owners = segments.owners(stack.sizes)
        passed, possible = np.zeros((2, len(owners)), bool)
        for alternative in self.alternatives:
            surely, perhaps = _judge(alternative, stack.table, slice(None), owners, batch)
            passed |= surely
            possible |= perhaps
        batch.refuse(stack.offsets, possible & ~passed, lambda row: self._doubt(stack.table, row, owners, batch))
        return kept(stack, np.flatnonzero(passed))

    def _check_cell(self, values: Column, batch: TransformBatch) -> None:
        batch.refuse(
            np.arange(len(values) + 1),
            values.mask(ERROR),
            lambda row: (f"The cell that {self.name} compares with holds {values.item(row)}.", "Mend that cell."),
        )

    def _doubt(self, table: Table, row: int, owners: Ints, batch: TransformBatch) -> tuple[str, str]:
        rows = np.array([row])
        conditions = (condition for alternative in self.alternatives for condition in alternative)
        failed = next(c for c in conditions if c.judge(table, rows, owners[rows], batch)[1][0])
        at = failed.column
        if isinstance(failed.operand, int) and not table.columns[at].take(rows).has(ERROR):
            at = failed.operand
        cause = f'{self.name} cannot test the {shown(table.columns[at].item(row))} in "{table.names[at]}".'
        if table.columns[at].take(rows).has(ERROR):
            return cause, "Mend the value where it comes from, or catch it there with IFERROR."
        return (
            cause,
            f'A column alone must hold TRUE or FALSE. Give a test, as in {self.name}("{table.names[at]}", "Yes").',
        )

    def _candidates(self, table: Table, batch: TransformBatch) -> Stack:
        """For each execution, the rows of a shared table that may pass: all that do, and few others."""
        found = [_narrowed(alternative, table, batch) for alternative in self.alternatives]
        pairs = np.unique(np.concatenate([owners * len(table) + rows for owners, rows in found]))
        owners, rows = np.divmod(pairs, max(len(table), 1))
        return Stack(table.take(rows), np.searchsorted(owners, np.arange(batch.executions + 1)))


def _judge(
    conditions: tuple[Condition, ...], table: Table, rows: Ints | slice, owners: Ints, batch: TransformBatch
) -> tuple[Mask, Mask]:
    """The rows that meet all the conditions, and those that fail none."""
    surely, perhaps = np.ones((2, len(owners)), bool)
    for condition in conditions:
        met, unknown = condition.judge(table, rows, owners, batch)
        surely &= met & ~unknown
        perhaps &= met | unknown
    return surely, perhaps


def _narrowed(conditions: tuple[Condition, ...], table: Table, batch: TransformBatch) -> tuple[Ints, Ints]:
    """Pairs of an execution and a row, found by key where a cell asks for equality."""
    fixed = tuple(condition for condition in conditions if not condition.varies(batch))
    rows = np.flatnonzero(_judge(fixed, table, slice(None), np.zeros(len(table), np.int64), batch)[1])
    for condition in (condition for condition in conditions if condition.varies(batch)):
        tests, cells = condition.tests(batch), table.columns[condition.column].take(rows)
        both = Column.concat([cells, tests.values, tests.texts])
        # Numbers with a fraction can be equal to 15 digits without being the same key.
        exact = not (both.mask(NUMBER) & ((both.data % 1 != 0) | (np.abs(both.data) >= 1e15))).any()
        if exact and (tests.operators == EQUAL).all() and not cells.has(ERROR):
            index = Index(codes_of(both), len(cells))
            make_room(index.counts.reshape(2, -1).max(axis=0))
            wanted, known = index.pairs()
            return wanted % batch.executions, rows[known]
    sizes = np.full(batch.executions, len(rows))
    make_room(sizes)
    return segments.owners(sizes), np.tile(rows, batch.executions)


@dataclass(frozen=True)
class Sorting:
    # Each column's position, and whether it descends.
    keys: tuple[tuple[int, bool], ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        keys = [_sort_codes(batch.key(stack, at, "sort"), descends) for at, descends in self.keys]
        return Stack(stack.table.take(stable_order(combined(apart(stack, keys)))), stack.offsets)


def _sort_codes(column: Column, descends: bool) -> Codes:
    """Blanks come last in both directions, as in Excel."""
    codes, span = codes_of(column, ordered=True)
    if descends:
        return Codes(np.where(blank_if_empty(column).mask(BLANK), span, span - 1 - codes), span + 1)
    return Codes(codes, span)


@dataclass(frozen=True)
class Renaming:
    columns: tuple[int, ...]
    fields: tuple[Field, ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        return Stack(Table(self.fields, tuple(stack.table.columns[at] for at in self.columns)), stack.offsets)
