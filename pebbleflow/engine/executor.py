"""A program with its inputs, ready to run batches of executions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pebbleflow.engine.base import Base
from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.results import BatchResult, collect
from pebbleflow.engine.snapshot import Snapshot
from pebbleflow.engine.storage.failures import Failure
from pebbleflow.engine.storage.store import Settings, Store, Volatile
from pebbleflow.engine.tracing import reasons, with_origin
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.links import with_links
from pebbleflow.ir.program import Generated, Parameter, Program, Stops
from pebbleflow.ir.resize.fitting import fit
from pebbleflow.ir.resize.moves import Moves
from pebbleflow.ir.settable import input_cell
from pebbleflow.limits import ENDLESS_ROWS, LimitError
from pebbleflow.values import BatchTooLarge, Ints, Scalar, Stack, Table
from pebbleflow.values.addresses import column_letters, quote_sheet

# So many executions are tried first when a batch proves too large. Fewer endless ones foretell nothing.
_TRIAL_EXECUTIONS = 8
_WIDEST_BATCH = 65_536
_CELLS_IN_A_BATCH = 24_000_000
# A sheet that makes its own rows mostly makes more than its sample has.
_LIKELY_GENERATED_ROWS = 80
# Tracing runs an execution again alone, so a long list of failures has origins for its first ones only.
MOST_TRACED = 100
# Each size of group has a base store of its own, so only so many are kept.
_MOST_FITTED = 64


class _Fitted(NamedTuple):
    own: Base
    # The like of it that runs share, if they can.
    shared: Base | None
    moves: Moves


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
        self.program, self.settings, self._timed = with_links(program, inputs or {}), settings, timed
        self._inputs, self._parameters = dict(inputs or {}), dict(parameters or {})
        self._outputs = [o for o in program.outputs if (o.is_final if outputs is None else o.name in outputs)]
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
            own = Base(program, self._inputs, parameters, outputs, self.settings)
            fitted = _Fitted(own, own.shared() if self._shares else None, moves)
            if len(self._fitted) < _MOST_FITTED:
                fitted = self._fitted.setdefault(size, fitted)
        return fitted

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
            outputs = [output for output in self._outputs if not output.report]
            empty = {o.name: Stack(Table.empty(o.fields), np.zeros(1, np.int64)) for o in outputs}
            return BatchResult(empty, {}, np.zeros(0, np.int64))
        if rows is not None and self._driving_range and len(sizes := np.unique(rows.sizes)) > 1:
            ids = np.arange(rows.executions) if ids is None else np.asarray(ids)
            alike = [np.flatnonzero(rows.sizes == size) for size in sizes]
            results = [self.run(rows.take(positions), ids[positions]) for positions in alike]
            return BatchResult.concat(list(map(len, alike)), results).at_positions(np.concatenate(alike))
        own, shared, _ = self._fit(rows)
        if shared and not shared.is_volatile:
            try:
                return self._run(shared, rows, ids)
            except Volatile:
                shared.is_volatile = True
        return self._run(own, rows, ids)

    def _run(self, base: Base, rows: Stack | None, ids: Ints | None) -> BatchResult:
        parts = [(evaluator.store.count, result) for evaluator, result in self._in_parts(base, rows, ids)]
        return BatchResult.concat(*zip(*parts, strict=True))

    def failure(self, rows: Stack | None, id: int = 0) -> Failure:
        """Why the one execution in `rows` fails, with where its error began."""
        evaluator, _ = next(iter(self._in_parts(self._fit(rows).own, rows, np.array([id]))))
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
        own, _, moves = self._fit(rows)
        return Snapshot(own.run_batch(rows, np.array([id]), self.settings, self._timed), moves)

    def _in_parts(self, base: Base, rows: Stack | None, ids: Ints | None) -> Iterator[tuple[Evaluator, BatchResult]]:
        """Run the batch, in as few parts as memory allows."""
        count = 1 if rows is None else rows.executions
        ids, done, width = np.arange(count) if ids is None else np.asarray(ids), 0, count
        endless = _EndlessRows(self.program, count)
        while done < count:
            is_trial = width < count and endless.needs_trial
            stop = min(count, done + (min(width, _TRIAL_EXECUTIONS) if is_trial else width))
            try:
                part = None if rows is None else rows.slice(done, stop)
                evaluator = base.run_batch(part, ids[done:stop], self.settings, self._timed)
                with np.errstate(all="ignore"):
                    result = collect(evaluator, base.outputs, base.run_checks(evaluator))
            except BatchTooLarge as error:
                if stop - done == 1:
                    raise
                width = -(-(stop - done) // max(error.parts, 2))
                continue
            endless.count(evaluator.store)
            yield evaluator, result
            done = stop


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
                    f"raise the limit with the environment variable {ENDLESS_ROWS.setting}.",
                )
