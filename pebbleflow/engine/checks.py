"""Runs a program's checks on a batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pebbleflow.engine.expr.tables import arguments_of, record_faults, stack_of
from pebbleflow.engine.storage.failures import Failure, cell_name
from pebbleflow.engine.storage.store import Store
from pebbleflow.ir.program import SheetCheck
from pebbleflow.values import ERROR, CellError, Stack, segments
from pebbleflow.values.addresses import place


@dataclass(frozen=True)
class Warned:
    """The rows of a batch for which a `warn` column is TRUE, or else a warning in its own words."""

    # The same for this check in every batch.
    check: str
    rows: int
    first: Failure
    # The first one's position in the batch; None if the rows are the same in every execution, and counted once.
    execution: int | None
    # If given, it is the whole warning, and a run shows the first for each `check`.
    text: str = ""

    @staticmethod
    def in_words(check: str, text: str) -> Warned:
        return Warned(check, 0, Failure(text), None, text)


def run_check(store: Store, sheet: int, planned: SheetCheck) -> Warned | None:
    """Fail the executions that break the check; or, for a warning, say which rows do."""
    check, plan = planned.check, store.program.sheets[sheet]
    tables = {name: stack_of(store, planned.sources[name], headers) for name, headers in check.reads.items()}
    arguments = arguments_of(store, planned.arguments)
    for name, stack in tables.items():
        if any(column.has(ERROR) for column in stack.table.columns):
            source = planned.sources[name]
            fail_on_errors(store, source, store.program.sheets[source].columns_of(check.reads[name]), stack)
    own_name = next(iter(tables))
    if tables[own_name].executions == 1 and any(
        [*(stack.executions > 1 for stack in tables.values()), *(len(value) > 1 for value in arguments.values())]
    ):
        tables[own_name] = tables[own_name].take(np.zeros(store.count, np.int64))
    offsets, breaches = tables[own_name].offsets, check.run(tables, arguments)
    broken = np.zeros(offsets[-1], bool)
    broken[breaches.rows] = True
    first, counts = segments.first_true(broken, offsets), np.diff(np.searchsorted(breaches.rows, offsets))

    def describe(execution: int) -> Failure:
        assert plan.table
        header, phrase = breaches.describe(int(first[execution]))
        (column,) = plan.columns_of([header])
        row, others = plan.table.first_row + int(first[execution] - offsets[execution]), int(counts[execution]) - 1
        where = f'{place(plan.name, row, column)} (sheet "{plan.name}", column "{header}")'
        if check.is_warning:
            return Failure(place(plan.name, row, column), cell=(sheet, row, column))
        also = f", and {others:,} more {'row breaks' if others == 1 else 'rows break'} it" if others else ""
        return Failure(f"the {check.name} check is broken at {where}: {phrase}{also}", cell=(sheet, row, column))

    if check.is_warning:
        return _warned(store, f'the warn column "{check.reads[own_name][0]}" of {plan.name}', counts, describe)
    store.fail(first >= 0, describe, is_check=True)
    record_faults(store, sheet, breaches.faults)
    return None


def _warned(store: Store, check: str, counts: np.ndarray, describe: Callable[[int], Failure]) -> Warned | None:
    if not counts.any():
        return None
    first = int(np.argmax(counts > 0))
    if store.base is store:
        return Warned(check, int(counts[0]), describe(0), None)
    return Warned(check, int(np.broadcast_to(counts, store.count).sum()), describe(first), first)


def fail_on_errors(store: Store, sheet: int, columns: Sequence[int], stack: Stack) -> None:
    """Fail the executions that have an error value in these columns of the sheet's table."""
    plan, table, offsets = store.program.sheets[sheet], stack.table, stack.offsets
    first = segments.first_true(np.logical_or.reduce([values.mask(ERROR) for values in table.columns]), offsets)

    def describe(execution: int) -> Failure:
        assert plan.table
        row = plan.table.first_row + int(first[execution] - offsets[execution])
        values = zip(columns, (column.item(first[execution]) for column in table.columns), strict=True)
        column, error = next(pair for pair in values if isinstance(pair[1], CellError))
        return Failure(f"{cell_name(plan, row, column)} is {error}", cell=(sheet, row, column))

    store.fail(first >= 0, describe)
