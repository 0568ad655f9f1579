"""A program with its inputs, ready to run batches of executions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pebbleflow.engine.checks import Warned, run_check
from pebbleflow.engine.endless import TRIAL_EXECUTIONS, EndlessRows
from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.execute.timing import Stopwatch, Timed
from pebbleflow.engine.expr.tables import transform_warnings
from pebbleflow.engine.results import report_of, shift_dates, table_of
from pebbleflow.engine.shared_base import Base, shared_base
from pebbleflow.engine.snapshot import Snapshot
from pebbleflow.engine.storage.chunks import Chunk, Waiting
from pebbleflow.engine.storage.failures import Failure
from pebbleflow.engine.storage.store import DependsOnBatch, Settings, SharedSettings, Store, Volatile
from pebbleflow.engine.tracing import with_origin
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.program import Generated, Input, Parameter, Program, SheetCheck, Stops
from pebbleflow.ir.schedule import Stage, schedule_of, work_of
from pebbleflow.values import BatchTooLarge, Column, Ints, Mask, Report, Scalar, Stack, Table, segments
from pebbleflow.values.calendar import DAYS_1900_TO_1904

_WIDEST_BATCH = 65_536
_CELLS_IN_A_BATCH = 24_000_000
# A sheet that makes its own rows mostly makes more than its sample has.
_LIKELY_GENERATED_ROWS = 80
# Tracing runs an execution again alone, so a long list of failures has origins for its first ones only.
MOST_TRACED = 100


@dataclass(frozen=True)
class BatchResult:
    # A segment for every execution. Failed ones have no rows.
    tables: dict[str, Stack]
    reports: dict[str, Report]
    # Positions in the batch.
    failed: Ints
    warnings: list[Warned] = field(default_factory=list)
    unread_rows: int = 0
    # Only from a timed machine. What is calculated once for the run is in one batch's.
    seconds: dict[Timed, float] = field(default_factory=dict)


class Executor:
    """`inputs` are those other than the driving one, with their samples' columns; one left out keeps its sample.

    It is cheap to make, can be pickled, and may be used by several threads. What is the same in all
    executions is calculated once, on first use, and serves later runs too if it rests on stored tables alone.
    """

    def __init__(
        self,
        program: Program,
        *,
        inputs: Mapping[str, Table] | None = None,
        parameters: Mapping[Parameter, Scalar] | None = None,
        outputs: Sequence[str] | None = None,
        settings: Settings,
        timed: bool = False,
    ) -> None:
        self.program, self.settings, self._timed = program, settings, timed
        self._inputs, self._parameters = dict(inputs or {}), dict(parameters or {})
        self._outputs = [o for o in program.outputs if (o.is_final if outputs is None else o.name in outputs)]
        self._checks = [(index, planned) for index, plan in enumerate(program.sheets) for planned in plan.checks]
        self._own, self._shared = Base(), self._shared_base()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in self.__dict__.items() if k not in ("_own", "_shared")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _own=Base(), _shared=None)

    def _shared_base(self) -> Base | None:
        samples = {given.name: given.sample for given in self.program.inputs}
        is_stored = all(_is_same(table, samples.get(name)) for name, table in self._inputs.items())
        if self._timed or not self.program.driver or not is_stored:
            return None
        # By their spelling, since Python takes TRUE and 1 to be equal.
        parameters = frozenset((parameter, repr(value)) for parameter, value in self._parameters.items())
        return shared_base(self.program, (parameters, tuple(self._outputs), self.settings.year))

    @cached_property
    def batch_size(self) -> int:
        """A good number of executions for a batch: wide, but not past a modest amount of memory."""
        cells = 1
        for block in self.program.blocks:
            plan, rows = self.program.sheets[block.sheet], block.bottom - block.top + 1
            if plan.table and block.bottom == LAST:
                least = _LIKELY_GENERATED_ROWS if isinstance(plan.rows, Stops | Generated) else 1
                rows = max(plan.table.stored_rows, least)
            cells += rows * (block.right - block.left + 1)
        # A large model may take more, since under about 2,000 executions the cost of each call dominates.
        return max(min(_WIDEST_BATCH, _CELLS_IN_A_BATCH // cells), min(2048, 2 * _CELLS_IN_A_BATCH // cells), 64)

    def run(self, rows: Stack | None = None, ids: Ints | None = None) -> BatchResult:
        """`rows` is the driving sheet, a segment per execution. `ids` key RAND, and must not depend on batching."""
        if rows is not None and not rows.executions:
            empty = {o.name: Stack(Table.empty(o.fields), np.zeros(1, np.int64)) for o in self._outputs if not o.report}
            return BatchResult(empty, {}, np.zeros(0, np.int64))
        if self._shared and not self._shared.is_volatile:
            try:
                return self._run(self._shared, rows, ids)
            except Volatile:
                self._shared.is_volatile = True
        return self._run(self._own, rows, ids)

    def _run(self, base: Base, rows: Stack | None, ids: Ints | None) -> BatchResult:
        sizes, results = zip(*((c.store.count, result) for c, result in self._in_parts(base, rows, ids)), strict=True)
        if len(results) == 1:
            return results[0]
        started = list(zip(np.cumsum([0, *sizes]).tolist(), results, strict=False))
        warnings = [
            warning if warning.execution is None else replace(warning, execution=warning.execution + start)
            for start, result in started
            for warning in result.warnings
        ]
        return BatchResult(
            {name: Stack.concat([result.tables[name] for result in results]) for name in results[0].tables},
            {},
            np.concatenate([result.failed + start for start, result in started]),
            warnings,
            sum(result.unread_rows for result in results),
            dict(sum((Counter(result.seconds) for result in results), Counter())),
        )

    def failure(self, rows: Stack | None, id: int = 0) -> Failure:
        """Why the one execution in `rows` fails, with where its error began."""
        calculation, _ = next(iter(self._in_parts(self._own, rows, np.array([id]))))
        return with_origin(calculation, _reasons(calculation.store)[0])

    def failures(self, rows: Stack | None, ids: Ints | None, positions: Ints) -> list[Failure]:
        """Why each of these executions of a batch fails."""
        if rows is None:
            return [self.failure(None) for _ in positions]
        ids, positions = np.arange(rows.executions) if ids is None else ids, np.asarray(positions, np.int64)
        found = [self.failure(rows.slice(i, i + 1), int(ids[i])) for i in positions[:MOST_TRACED].tolist()]
        if len(rest := positions[MOST_TRACED:]):
            for calculation, _ in self._in_parts(self._own, rows.take(rest), ids[rest]):
                found += _reasons(calculation.store)
        return found

    def snapshot(self, rows: Stack | None, id: int = 0) -> Snapshot:
        """The one execution in `rows`, also with what no output needs, as far as that can be calculated."""
        return Snapshot(self._calculate(self._own, rows, np.array([id])))

    def _in_parts(self, base: Base, rows: Stack | None, ids: Ints | None) -> Iterator[tuple[Evaluator, BatchResult]]:
        """Run the batch, in as few parts as memory allows."""
        count = 1 if rows is None else rows.executions
        ids, done, width = np.arange(count) if ids is None else np.asarray(ids), 0, count
        endless = EndlessRows(self.program, count)
        while done < count:
            is_trial = width < count and endless.needs_trial
            stop = min(count, done + (min(width, TRIAL_EXECUTIONS) if is_trial else width))
            try:
                calculation = self._calculate(base, None if rows is None else rows.slice(done, stop), ids[done:stop])
                result = self._collect(base, calculation)
            except BatchTooLarge as wide:
                if stop - done == 1:
                    raise
                width = -(-(stop - done) // max(wide.parts, 2))
                continue
            endless.count(calculation.store)
            yield calculation, result
            done = stop

    def _needed_stages(self) -> list[Stage]:
        schedule = schedule_of(self.program)
        needed = schedule.needed_for(self._outputs)
        return [stage for stage in schedule.stages if not needed.isdisjoint(work_of(stage))]

    def _calculate(self, base: Base, rows: Stack | None, ids: Ints) -> Evaluator:
        stopwatch = Stopwatch() if self._timed else None
        with base.lock:
            once = base.calculation = base.calculation or self._calculate_base(base, stopwatch)
        calculation = Evaluator(once.schedule, once.store.for_batch(ids, self.settings))
        calculation.done, calculation.settled_sheets = set(once.done), once.settled_sheets
        calculation.expressions, calculation.stopwatch = once.expressions, stopwatch
        if self.program.driver and rows is not None:
            self._supply(calculation.store, self.program.driver, rows)
        calculation.run(base.stages)
        return calculation

    def _calculate_base(self, base: Base, stopwatch: Stopwatch | None) -> Evaluator:
        """Calculate all that does not depend on the driving sheet."""
        program, schedule = self.program, schedule_of(self.program)
        changes: dict[int, dict[tuple[int, int], Scalar]] = defaultdict(dict)
        for parameter, value in self._parameters.items():
            changed = shift_dates(Column.of(value), parameter.field, -DAYS_1900_TO_1904 * program.date1904)
            changes[parameter.sheet][parameter.position] = changed.item()
        settings = self.settings if base is self._own else SharedSettings(self.settings.year)
        store = Store(program, schedule.index, settings, changes)
        for given in program.inputs:
            if given is not program.driver:
                self._supply(store, given, Stack.single(self._inputs.get(given.name, given.sample)))
                continue
            top = store.first_row(given.sheet)
            for column in given.columns:
                store.column(given.sheet, column).put(top, LAST, Waiting(top, LAST, None))
        once = Evaluator(schedule, store)
        once.stopwatch = stopwatch
        base.stages, base.checked = self._needed_stages(), {}
        once.run(base.stages)
        for sheet, planned in self._checks:
            with suppress(DependsOnBatch), np.errstate(all="ignore"):
                base.checked[planned] = _check(once, sheet, planned)
        unsettled = {work.sheet for work, stage in schedule.stage_of.items() if stage not in once.done}
        once.settled_sheets = frozenset(range(len(program.sheets))) - unsettled
        once.expressions.clear()
        return once

    def _supply(self, store: Store, given: Input, rows: Stack) -> None:
        top, sizes = store.first_row(given.sheet), rows.sizes
        store.supplied_rows[given.sheet] = sizes
        for kind, column, values in zip(given.sample.fields, given.columns, rows.table.columns, strict=True):
            values = shift_dates(values, kind, -DAYS_1900_TO_1904 * self.program.date1904)
            store.put(given.sheet, column, Chunk.of(top, sizes, values), LAST)

    @np.errstate(all="ignore")
    def _collect(self, base: Base, calculation: Evaluator) -> BatchResult:
        store, tables, reports = calculation.store, {}, {}
        warnings = [
            base.checked[planned] if planned in base.checked else _check(calculation, sheet, planned)
            for sheet, planned in self._checks
        ]
        for output in self._outputs:
            if output.report:
                reports[output.name] = report_of(store, output.sheet, output.report)
            else:
                tables[output.name] = calculation.resolve_and_retry(partial(table_of, store, output))
        warnings += [Warned.in_words(name, text) for name, text in transform_warnings(store).items()]
        failed = np.zeros(store.count, bool)
        for failing in store.failing:
            failed |= failing.where
        if failed.any():
            tables, reports = {name: _without(stack, failed) for name, stack in tables.items()}, {}
        unread = sum(int(np.broadcast_to(rows, store.count).sum()) for rows in store.unread_rows.values())
        seconds = calculation.stopwatch.times(self.program) if calculation.stopwatch else {}
        return BatchResult(tables, reports, np.flatnonzero(failed), [w for w in warnings if w], unread, seconds)


def _is_same(table: Table, sample: Table | None) -> bool:
    return sample is not None and list(map(id, table.columns)) == list(map(id, sample.columns))


def _check(calculation: Evaluator, sheet: int, planned: SheetCheck) -> Warned | None:
    with calculation.timing(planned):
        return calculation.resolve_and_retry(partial(run_check, calculation.store, sheet, planned))


def _without(stack: Stack, failed: Mask) -> Stack:
    kept = stack.table.take(np.repeat(~failed, stack.sizes))
    return Stack(kept, segments.offsets_of(stack.sizes * ~failed))


def _reasons(store: Store) -> list[Failure]:
    """Why each failed execution fails: the first reason, and every broken check."""
    found: dict[int, Failure] = {}
    for failing in store.failing:
        for execution in np.flatnonzero(np.broadcast_to(failing.where, store.count)).tolist():
            if execution not in found:
                found[execution] = failing.describe(execution)
            elif failing.is_check:
                summary = f"{found[execution].summary}; also, {failing.describe(execution).summary}"
                found[execution] = replace(found[execution], summary=summary)
    return [found[execution] for execution in sorted(found)]
