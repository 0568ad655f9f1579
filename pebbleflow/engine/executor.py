"""A program with its inputs, ready to run batches of executions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from pebbleflow.engine.base import Base
from pebbleflow.engine.batch_cells import ExecutionCells, cells_of_each
from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.execute.lengths import rows_by
from pebbleflow.engine.pivot_tables import PivotGuard
from pebbleflow.engine.results import BatchResult, collect
from pebbleflow.engine.sizing import Footprint, sheets_counted_by_formula
from pebbleflow.engine.snapshot import Snapshot
from pebbleflow.engine.storage.failures import Failure
from pebbleflow.engine.storage.store import Settings, Store, Volatile
from pebbleflow.engine.tracing import reasons, with_origin
from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.links import with_links
from pebbleflow.ir.program import Parameter, Program, Stops
from pebbleflow.ir.resize.fitting import fit
from pebbleflow.ir.resize.moves import Moves
from pebbleflow.ir.settable import input_cell
from pebbleflow.limits import CELLS_BEFORE_NATIVE, ENDLESS_ROWS, LimitError
from pebbleflow.memory import budget
from pebbleflow.messages import WHOM_TO_ASK
from pebbleflow.values import BatchTooLarge, Ints, Scalar, Stack, Table
from pebbleflow.values.addresses import column_letters, quote_sheet
from pebbleflow.values.room import CELL_BYTES, can_narrow

# So many executions are tried first when a batch proves too large. Fewer endless ones foretell nothing.
_TRIAL_EXECUTIONS = 8
# So many times the executions that were foreseen are not worth a second batch.
_LEEWAY = 1.25
# One large execution must not keep all the later batches narrow.
_BATCHES_BEFORE_WIDENING = 8
# Tracing runs an execution again alone, so a long list of failures has origins for its first ones only.
MOST_TRACED = 100
# Each size of group has a base store of its own, so only so many are kept.
_MOST_FITTED = 64

# Writing a workbook for each takes far longer than a wider batch would save.
_WIDEST_FOR_CELLS = 256

# Fewer executions do not fill a tile.
_FEWEST_NATIVE = 8
# The limit on cells pays for compiling so many formulas. A model with more waits longer.
_FORMULAS_COMPILED = 100

# True while the caller of `Executor.run` could give it fewer executions instead.
can_cut = ContextVar("can_cut", default=False)
# How much of its input the caller of `Executor.run` will have given after these executions, if it knows.
share_done = ContextVar("share_done", default=1.0)


class TooManyResults(Exception):
    """Asks the caller to cut the executions into so many runs, because their results would pile up."""

    def __init__(self, parts: int) -> None:
        super().__init__(parts)
        self.parts = parts


class _Fitted(NamedTuple):
    own: Base
    # The like of it that runs share, if they can.
    shared: Base | None
    moves: Moves
    pivots: PivotGuard | None


class Executor:
    """`inputs` are those other than the driving one, with their samples' columns; one left out keeps its sample.

    It is cheap to make, can be pickled, and may be used by several threads. What is the same in all
    executions is calculated once, on first use, and serves later runs too if it rests on stored tables alone.
    It keeps to the memory budget under which it was made.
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
        self.program, self.settings, self._timed = with_links(program, inputs or {}), settings, timed
        self._inputs, self._parameters = dict(inputs or {}), dict(parameters or {})
        finals = {output.name for output in program.outputs if output.is_final and not output.is_statement}
        self._outputs = [o for o in program.outputs if o.name in (finals if outputs is None else outputs)]
        ranges = {region.name for region in program.regions if region.is_input and not region.is_cell}
        self._driving_range = program.driver.name if program.driver and program.driver.name in ranges else None
        # A range that is left out stays as it is stored, formulas and all.
        supplied = [
            one for one in program.inputs if one.name in ranges and not one.is_sample(self._inputs.get(one.name))
        ]
        self._lengths = {one.name: len(self._inputs[one.name]) for one in supplied}
        self._set_input_cells()
        self._fitted: dict[int, _Fitted] = {}
        self._shares = not timed
        self.budget = budget()
        # The bytes that an execution of the last batch held, and gave. They steer only the size of later batches.
        self._seen, self._is_native = (0.0, 0.0), False
        self._cells, self._lengths_seen = 0, dict[int, Ints]()
        if not self._driving_range:
            self._fit(None)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_fitted": {}, "_shares": False}

    def _set_input_cells(self) -> None:
        """A parameter may be one of an input's stored rows, which come in as a table and not as constants."""
        for parameter, value in list(self._parameters.items()):
            cell = input_cell(self.program, parameter.sheet, parameter.position)
            if not cell:
                continue
            input = cell.input
            if input is self.program.driver:
                del self._parameters[parameter]  # the caller has it in the rows
            elif input.sheet == parameter.sheet or input.name in self._lengths:
                self._inputs[input.name] = cell.changed(self._inputs.get(input.name, input.sample), value)
                del self._parameters[parameter]

    def _fit(self, rows: Stack | None) -> _Fitted:
        """The program for executions that have as many rows as the first of these."""
        size = int(rows.sizes[0]) if rows and self._driving_range else 0
        if not (fitted := self._fitted.get(size)):
            driving = {self._driving_range: size} if self._driving_range else {}
            program, moves = fit(self.program, self._lengths | driving)
            parameters = {_moved(parameter, moves): value for parameter, value in self._parameters.items()}
            wanted = {output.name for output in self._outputs}
            outputs = tuple(output for output in program.outputs if output.name in wanted)
            pivots = PivotGuard(program, moves, self._inputs, parameters, outputs) if program.pivots else None
            own = Base(program, self._inputs, parameters, pivots.withholding() if pivots else outputs, self.settings)
            fitted = _Fitted(own, own.shared() if self._shares else None, moves, pivots)
            if len(self._fitted) < _MOST_FITTED:
                fitted = self._fitted.setdefault(size, fitted)
        return fitted

    @cached_property
    def _footprint(self) -> Footprint:
        return Footprint(self.program, self._outputs)

    @property
    def batch_size(self) -> int:
        """`executions_fitting`, before any rows are seen."""
        return self.executions_fitting(None)

    def executions_fitting(self, rows: Stack | None) -> int:
        """How many of the first executions of `rows` make a good batch, and so a good partition. At least 1.

        If it is more than there are, that many like them would fit. It goes by the rows' own bytes, by the lengths
        that they give to sheets, and by what this executor's last batch took.
        """
        with self.budget.applied():
            return self._footprint.executions_in_batch(
                self.budget, rows, self._counted(rows), self._seen, is_native=self._is_native
            )

    def _counted(self, rows: Stack | None) -> dict[int, Ints]:
        """The lengths that generate-rows takes from formulas. Only what those read is calculated."""
        sheets = sheets_counted_by_formula(self.program)
        if sheets and rows is not None and rows.executions and not self._driving_range:
            # Whatever goes wrong here does so again in the batch, which deals with it.
            with suppress(PebbleflowError, BatchTooLarge), np.errstate(all="ignore"):
                ids = np.arange(rows.executions)
                evaluator = self._fit(rows).own.begin_batch(rows, ids, self.settings, False, self.budget.batch)
                count = partial(evaluator.resolve_and_retry, rows_by, evaluator.store)
                return {s: count(s, self.program.sheets[s].rows, evaluator.store.length) for s in sheets}
        return {}

    def run(self, rows: Stack | None = None, ids: Ints | None = None) -> BatchResult:
        """`rows` is the driving sheet, a segment per execution. `ids` key RAND, and must not depend on batching."""
        parts, done, size, total = [], 0, 0, 1 if rows is None else rows.executions
        for count, result in self._batches(rows, ids):
            parts.append((count, result))
            done, size = done + count, size + result.size
            if done < total and can_cut.get() and (expected := size * total / done) > self.budget.batch:
                raise TooManyResults(max(min(-(-total // count), int(expected // self.budget.partition)), 2))
            if len(parts) > 1:
                self.budget.check(size, f"The results of {done:,} executions that run together")
        return BatchResult.concat(*zip(*parts, strict=True))

    def _batches(self, rows: Stack | None, ids: Ints | None) -> Iterator[tuple[int, BatchResult]]:
        """Each with its number of executions."""
        if rows is not None and not rows.executions:
            outputs = [output for output in self._outputs if not output.report]
            empty = {o.name: Stack(Table.empty(o.fields), np.zeros(1, np.int64)) for o in outputs}
            yield 0, BatchResult(empty, {}, np.zeros(0, np.int64))
        elif rows is not None and self._driving_range and len(sizes := np.unique(rows.sizes)) > 1:
            ids = np.arange(rows.executions) if ids is None else np.asarray(ids)
            alike = [np.flatnonzero(rows.sizes == size) for size in sizes]
            results = [self.run(rows.take(positions), ids[positions]) for positions in alike]
            yield len(ids), BatchResult.concat(list(map(len, alike)), results).at_positions(np.concatenate(alike))
        else:
            own, shared, _, pivots = self._fit(rows)
            if pivots:
                pivots.check(None if rows is None else rows.table)
            for evaluator, result in self._in_parts(shared or own, rows, ids):
                count = evaluator.store.count
                del evaluator  # Its cells are not to be held while the next batch is calculated.
                yield count, result

    def failure(self, rows: Stack | None, id: int = 0) -> Failure:
        """Why the one execution in `rows` fails, with where its error began."""
        evaluator, _ = next(iter(self._in_parts(self._fit(rows).own, rows, np.array([id]))))
        with self.budget.applied():
            return with_origin(evaluator, reasons(evaluator.store)[0])

    def failures(self, rows: Stack | None, ids: Ints | None, positions: Ints) -> list[Failure]:
        """Why each of these executions of a batch fails."""
        if rows is None:
            return [self.failure(None) for _ in positions]
        ids, positions = np.arange(rows.executions) if ids is None else ids, np.asarray(positions, np.int64)
        traced = len(positions) if self._driving_range and len(np.unique(rows.sizes)) > 1 else MOST_TRACED
        found = [self.failure(rows.slice(i, i + 1), int(ids[i])) for i in positions[:traced].tolist()]
        if len(rest := positions[traced:]):
            for evaluator, _ in self._in_parts(self._fit(rows).own, rows.take(rest), ids[rest]):
                found += reasons(evaluator.store)
        return found

    def snapshot(self, rows: Stack | None, id: int = 0) -> Snapshot:
        """The one execution in `rows`, also with what no output needs, as far as that can be calculated."""
        own, _, moves, _ = self._fit(rows)
        with self.budget.applied():
            return Snapshot(own.run_batch(rows, np.array([id]), self.settings, self._timed, self.budget.batch), moves)

    def evaluators(self, rows: Stack | None, ids: Ints) -> Iterator[Evaluator]:
        """The executions' calculated cells, a batch at a time and in no set order."""
        parts = [(rows, ids)]
        if rows is not None:
            sizes = rows.sizes * bool(self._driving_range)
            parts = [(rows.take(np.flatnonzero(sizes == size)), ids[sizes == size]) for size in np.unique(sizes)]
        for part, own_ids in parts:
            yield from (evaluator for evaluator, _ in self._in_parts(self._fit(part).own, part, own_ids))

    def cells(self, rows: Stack | None, ids: Ints | None, sheets: Collection[int]) -> Iterator[ExecutionCells]:
        """These sheets of each execution in turn, calculated a batch at a time. No check is run."""
        count = 1 if rows is None else rows.executions
        ids, done, widest = np.arange(count) if ids is None else np.asarray(ids), 0, _WIDEST_FOR_CELLS
        while done < count:
            part = rows and rows.slice(done, min(done + widest, count))
            width = min(self.executions_fitting(part), part.executions) if part else 1
            if part and self._driving_range:
                width = int(np.argmin(np.append(part.sizes[:width] == part.sizes[0], False)))
            part = part and part.slice(0, width)
            own, _, moves, _ = self._fit(part)
            try:
                with self.budget.applied():
                    batch = own.begin_batch(part, ids[done : done + width], self.settings, False, self.budget.batch)
                    executions = cells_of_each(batch, moves, sheets)
            except BatchTooLarge:
                if width == 1:
                    raise
                widest = width // 2
                continue
            yield from executions
            done += width

    def _in_parts(self, base: Base, rows: Stack | None, ids: Ints | None) -> Iterator[tuple[Evaluator, BatchResult]]:
        """Run the executions, in as few batches as memory allows."""
        count = 1 if rows is None else rows.executions
        ids, done, widest = np.arange(count) if ids is None else np.asarray(ids), 0, count
        endless, fitted = _EndlessRows(self.program, count), 0
        while done < count:
            width = min(widest, count - done)
            fitting = self.executions_fitting(rows.slice(done, done + width)) if rows and width > 1 else 1
            width = fitting if width > _LEEWAY * fitting else width
            is_trial, seen = width < count and endless.needs_trial, self._seen
            if is_trial:
                width = min(width, _TRIAL_EXECUTIONS)
            try:
                part = self._calculate(base, rows and rows.slice(done, done + width), ids[done : done + width])
            except BatchTooLarge as error:
                if width == 1:
                    raise
                widest, fitted = -(-width // max(error.parts, 2)), 0
                continue
            # So few executions say less about the size of others than the batch before them did.
            self._seen = max(seen, self._seen) if is_trial else self._seen
            endless.count(part[0].store)
            yield part
            del part
            done, fitted = done + width, fitted + 1
            if fitted % _BATCHES_BEFORE_WIDENING == 0:
                widest = min(2 * widest, count)

    def _calculate(self, base: Base, rows: Stack | None, ids: Ints) -> tuple[Evaluator, BatchResult]:
        with self.budget.applied():
            try:
                with suppress(Volatile):
                    if not base.is_volatile:
                        return self._calculate_on(base, rows, ids)
                base.is_volatile = True
                return self._calculate(self._fit(rows).own, rows, ids)
            except BatchTooLarge:
                if len(ids) > 1:
                    raise
            # It came from a part of the engine that cannot work on fewer rows, such as a check.
            whole = copy_context()
            whole.run(can_narrow.set, False)
            return whole.run(self._calculate_on, self._fit(rows).own, rows, ids)

    def _calculate_on(self, base: Base, rows: Stack | None, ids: Ints) -> tuple[Evaluator, BatchResult]:
        # A batch that is past its estimate is let run on for a while, since splitting it loses its work.
        room = self.budget.wide_batch * 5 // 4
        self._cells += self._footprint.cells(rows, self._lengths_seen)
        limit = CELLS_BEFORE_NATIVE.value * max(1, self._footprint.formulas / _FORMULAS_COMPILED)
        native = not limit or (self._cells > limit * share_done.get() and len(ids) >= _FEWEST_NATIVE)
        try:
            evaluator = base.run_batch(rows, ids, self.settings, self._timed, room, native=native)
        finally:
            self._is_native = native and base.is_native
        with np.errstate(all="ignore"):
            result = collect(evaluator, base.outputs, base.run_checks(evaluator))
        if rows is not None:
            # Native code holds few columns, but arrays must have room to read a whole one of an uneven table.
            column = CELL_BYTES * evaluator.store.most_uneven_rows() * _LEEWAY * self.budget.batch / self.budget.array
            self._seen = max(evaluator.store.size(), column) / len(ids), result.size / len(ids)
            self._lengths_seen = evaluator.store.mean_lengths()
        return evaluator, result


def _moved(parameter: Parameter, moves: Moves) -> Parameter:
    if not (position := moves.position(parameter.sheet, parameter.position)):
        raise PebbleflowError(
            "It is set, but its row is deleted, because a supplied range is shorter than the stored one.",
            place=f"{quote_sheet(parameter.sheet_name)}!{parameter.field.name}",
            fix="Do not set it, or move it away from that range in the workbook.",
        )
    return replace(parameter, position=position)


class _EndlessRows:
    """Notices early, over the parts of one batch, that a `stop` column is never TRUE."""

    def __init__(self, program: Program, executions: int) -> None:
        self._stops = {
            sheet: f"{quote_sheet(plan.name)}!{column_letters(plan.rows.column)}"
            for sheet, plan in enumerate(program.sheets)
            if isinstance(plan.rows, Stops) and plan.rows.within is None
        }
        self._executions, self._done, self._endless, self._rows = executions, 0, 0, 0

    @property
    def needs_trial(self) -> bool:
        return bool(self._stops) and not self._done

    def count(self, store: Store) -> None:
        """Refuses to go on if the whole batch, at the rate so far, would be past the limit."""
        self._done += store.count
        for sheet, column in self._stops.items():
            if sheet not in store.stopped or sheet in store.base.stopped or store.stopped[sheet].all():
                continue
            rows = np.broadcast_to(store.length(sheet), store.count)[~store.stopped[sheet]]
            self._endless, self._rows = self._endless + len(rows), self._rows + int(rows.sum())
            expected = self._rows * self._executions // self._done
            if self._endless >= _TRIAL_EXECUTIONS and self._done < self._executions and expected > ENDLESS_ROWS.value:
                raise LimitError(
                    f"The stop column has no TRUE in {self._endless:,} of the first {self._done:,} executions of a "
                    f"batch. At that rate it would make {expected:,} rows, past the limit of {ENDLESS_ROWS.value:,}.",
                    place=column,
                    fix="Check its condition, or allow fewer rows, as in pebblestream:stop(500). To go on regardless, "
                    f"raise the limit with the environment variable {ENDLESS_ROWS.setting}." + WHOM_TO_ASK,
                )
