"""Moves batches from the inputs, through the stages, to the results. It runs on the calling thread."""

from __future__ import annotations

import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pyarrow as pa

from pebbleflow.engine import Executor, Settings
from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import RunRecord
from pebbleflow.history.wording import MOST_SHOWN
from pebbleflow.ir.program import Input, Mode, Parameter
from pebbleflow.runner.backends.scheduler import Scheduler
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.pipeline.carrying import carries_of
from pebbleflow.runner.pipeline.groups import KeysSpanBatches
from pebbleflow.runner.pipeline.input_buffers import InputBuffer
from pebbleflow.runner.pipeline.partitions import SeenKeys
from pebbleflow.runner.pipeline.stages import Stage, cut_into_stages, has_own_stage, whole_inputs
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.pipeline.tasks import StepTask, TaskResult
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.runner.rows.spill import Scratch, Spool
from pebbleflow.values import Report, Scalar, Table
from pebbleflow.values.calendar import serial_of
from pebbleflow.workflow.planner.plan import CONDITION_SHEET, Feed, Plan, Step

if TYPE_CHECKING:
    from pebbleflow.runner.pipeline.retry import RetryingStage

# Windows lets no Ctrl-C into a long wait.
_SECONDS_BETWEEN_LOOKS = 0.05


@dataclass(frozen=True)
class RestartHints:
    """Two things that a run must settle before it has seen the data. If one proves wrong, it starts again."""

    # Group steps that collect all their rows, because their keys span batches.
    apart: frozenset[str] = frozenset()
    source_rows: bool = False


class Supplier(Protocol):
    """Gives a driver its inputs: the user's, or those that a past run saved."""

    parameters: dict[str, dict[Parameter, Scalar]]

    def rows(self, step: Step, input: Input) -> Iterator[Rows]: ...
    def fraction_read(self, input: Input) -> float: ...
    def source_of(self, feed: Feed) -> int: ...
    def save_output(self, feed: Feed, rows: Rows) -> None: ...


class Receiver(Protocol):
    """Takes the sheets in `names` from a driver, as `Results` does."""

    names: dict[Feed, str]

    def add_rows(self, feed: Feed, rows: Rows) -> None: ...
    def add_report(self, feed: Feed, report: Report) -> None: ...
    def add_source_rows(self) -> bool: ...
    def give_up(self) -> None: ...


def settings_of(record: RunRecord, step: Step) -> Settings:
    # Without a seed of its own, RAND in the same cell of two steps, or two rounds, would give the same numbers.
    salt = zlib.crc32(step.name.encode(), record.rounds - 1)
    return Settings(record.seed ^ salt, serial_of(datetime.fromisoformat(record.as_of)))


class Driver:
    """One pass over the data."""

    def __init__(
        self, plan: Plan, binding: Supplier, options: RunOptions, control: RunControl, record: RunRecord,
        hints: RestartHints, statistics: RunStatistics, results: Receiver,
    ) -> None:  # fmt: skip
        self._plan, self._binding, self._options, self._control, self._record = plan, binding, options, control, record
        self._hints, self._statistics, self._results = hints, statistics, results
        self._buffers: dict[tuple[str, str], InputBuffer] = {}
        self._scratch = Scratch(control.spill_bytes)
        self._keys: dict[str, SeenKeys] = {}
        self._retrying: dict[str, RetryingStage] = {}
        # The rows of steps that the run may yet go on without.
        self._provisional: dict[Feed, Spool] = defaultdict(partial(Spool, self._scratch))
        self._stages = [self._stage(steps) for steps in cut_into_stages(plan, hints.apart)]

    def replay(self, feed: Feed, parts: Iterable[Rows]) -> None:
        """Before `run`, give the rows of a feed whose step is not in the plan."""
        for rows in parts:
            self._pass_on(feed, rows)

    def run(self, scheduler: Scheduler) -> RestartHints | None:
        """Run to the end; or stop, and give the hints with which to start again."""
        outside = {feed.step for step in self._plan.steps for feeds in step.feeds.values() for feed in feeds}
        try:
            for name in outside - self._statistics.steps.keys():
                self._end_feeds(name)
            while self._stages:
                self._control.check_cancel()
                self._halt_if_failed()
                self._start_stages(scheduler)
                self._submit(scheduler)
                if not self._end_stages():
                    self._collect()
        except KeysSpanBatches as spanning:
            return replace(self._hints, apart=self._hints.apart | {spanning.step})
        except _TooLateForSourceRows:
            return replace(self._hints, source_rows=True)
        finally:
            for stage in self._retrying.values():
                stage.close()
            self._scratch.close()
        return None

    def _halt_if_failed(self) -> None:
        """A run that has failed goes on to count its failures, but calls no more workers."""
        for stage in self._retrying.values():
            (step,) = stage.steps
            if step.worker and any(other is not step for other in self._statistics.fatal_steps):
                stage.halt()

    def _stage(self, steps: list[Step]) -> Stage:
        for step in steps:
            for input in step.program.inputs if step is steps[0] else whole_inputs(step):
                feeds = step.feeds.get(input.name, ())
                supply = None if feeds else self._supply(step, input)
                fraction_read = partial(self._binding.fraction_read, input)
                scratch = None if input.mode is Mode.ALL else self._scratch
                self._buffers[step.name, input.name] = InputBuffer(
                    step.fields_of(input), feeds, supply, fraction_read, scratch
                )
            if step is not steps[0] and step.program.driver and step.program.mode is Mode.GROUP:
                self._keys[step.name] = SeenKeys(step.program.driver.keys, self._scratch)
        driver = steps[0].program.driver
        driving = self._buffers[steps[0].name, driver.name] if driver else None
        if not has_own_stage(steps[0]):
            return Stage(steps, driving, self._scratch)
        from pebbleflow.runner.pipeline.retry import RetryingStage

        tell = partial(self._control.progress.tell, steps[0].name)
        self._retrying[steps[0].name] = RetryingStage(steps, driving, self._scratch, tell)
        return self._retrying[steps[0].name]

    def _supply(self, step: Step, input: Input) -> Iterator[Rows]:
        for rows in self._binding.rows(step, input):
            self._control.check_cancel()
            yield rows

    def _start_stages(self, scheduler: Scheduler) -> None:
        for stage in self._stages:
            awaited = [self._buffers[step.name, input.name] for step in stage.steps for input in whole_inputs(step)]
            conditions = [self._statistics.steps[step.gate.condition] for step in stage.steps if step.gate]
            is_known = all(condition.status != "unfinished" for condition in conditions)
            if not stage.has_started and is_known and stage.can_start and all(buffer.is_complete for buffer in awaited):
                steps = [step for step in stage.steps if not self._statistics.is_skipped(step)]
                steps = steps if stage.steps[0] in steps else []
                step_tasks = [self._step_task(step, step is steps[0], scheduler) for step in steps]
                stage.start(step_tasks, self._control.batch_size, scheduler.workers)

    def _step_task(self, step: Step, is_first: bool, scheduler: Scheduler) -> StepTask:
        program, driver = step.program, step.program.driver
        wholes = {input.name: self._whole(step, input) for input in whole_inputs(step)}
        outputs = [Feed(step.name, output.name) for output in program.outputs]
        tables = {one.name: wholes[one.name].rows.with_fields(one.sample.fields).table for one in whole_inputs(step)}
        needed = [feed.output for feed in outputs if self._is_needed(feed)]
        executor = self._executor(step, tables, needed, scheduler)
        return StepTask(
            step=step.name,
            program=program,
            executor=executor,
            driven_by=step.feeds[driver.name][0] if driver and not is_first else None,
            inputs=wholes,
            sources={feed.output: self._binding.source_of(feed) for feed in outputs},
            exported=frozenset(feed.output for feed in outputs if self._is_awaited(feed)),
            most_traced=None if self._options.keep_going else MOST_SHOWN,
            driving_fields=step.fields_of(driver) if driver else (),
            carries=carries_of(step, needed),
        )

    def _executor(self, step: Step, inputs: dict[str, Table], outputs: list[str], scheduler: Scheduler) -> Executor:
        if step.worker:
            return self._retrying[step.name].worker_executor(inputs, outputs, scheduler)
        return Executor(
            step.program,
            inputs=inputs,
            parameters=self._binding.parameters[step.name],
            outputs=outputs,
            settings=settings_of(self._record, step),
            timed=self._options.profile,
        )

    def _whole(self, step: Step, input: Input) -> Batch:
        rows = self._buffers[step.name, input.name].take_all()
        return Batch(rows, np.array([0, len(rows)]))

    def _is_awaited(self, feed: Feed) -> bool:
        """Whether anything outside its own task wants this table."""
        return self._is_wanted(feed) or any(buffer.awaits(feed) for buffer in self._buffers.values())

    def _is_needed(self, feed: Feed) -> bool:
        consumed = any(feed in feeds for step in self._plan.steps for feeds in step.feeds.values())
        return consumed or self._is_wanted(feed)

    def _is_wanted(self, feed: Feed) -> bool:
        return feed in self._results.names or feed.output == CONDITION_SHEET

    def _submit(self, scheduler: Scheduler) -> None:
        """Keep as many tasks waiting as running. Later stages go first, because they free memory."""
        for retrying in self._retrying.values():
            retrying.submit(scheduler, scheduler.workers)
        pooled = [stage for stage in self._stages if stage.steps[0].name not in self._retrying]
        for depth in (0, 1):
            for stage in reversed(pooled):
                room = 2 * scheduler.workers - sum(other.tasks_under_way for other in pooled)
                is_ahead = any(later.lags_behind(stage) for later in self._stages)
                if stage.has_started and len(stage.task_groups) == depth and room > 0 and not is_ahead:
                    stage.submit(scheduler, min(room, scheduler.workers))

    def _end_stages(self) -> bool:
        ended = [stage for stage in self._stages if stage.has_ended]
        for stage in ended:
            for step in stage.steps:
                if step.name in self._keys and self._keys[step.name].repeat():
                    raise KeysSpanBatches(step.name)
            for warning in stage.warnings:
                self._statistics.warn(stage.steps[0].name, warning)
            for step in stage.steps:
                for warning in self._keys.pop(step.name).spellings.warnings() if step.name in self._keys else ():
                    self._statistics.warn(step.name, warning)
                self._finish(step)
            self._stages.remove(stage)
            pa.default_memory_pool().release_unused()
        return bool(ended)

    def _finish(self, step: Step) -> None:
        record, retrying = self._statistics.steps[step.name], self._retrying.pop(step.name, None)
        if retrying:
            retrying.close()
            record.attempts, record.sha256 = retrying.attempts, retrying.sha256
            if retrying.error:
                self._statistics.fail(step.name, retrying.error)
        self._statistics.finish(step)
        if retrying and retrying.was_cut_short:
            self._statistics.abandon(step)
        for feed in [feed for feed in self._provisional if feed.step == step.name]:
            spool = self._provisional.pop(feed)
            while spool and step.name not in self._statistics.left_out:
                self._pass_on(feed, spool.pop())
        self._control.progress.advance(step.name, record.executions, 1.0)
        if record.remark not in ("done", "partial"):
            self._control.progress.tell(step.name, record.remark)
        self._end_feeds(step.name)

    def _end_feeds(self, step: str) -> None:
        for buffer in self._buffers.values():
            buffer.end(step)

    def _collect(self) -> None:
        """Take in the task groups that are done, each stage's in the order of its input."""
        if awaited := [future for stage in self._stages for future in stage.awaited]:
            wait(awaited, timeout=_SECONDS_BETWEEN_LOOKS, return_when=FIRST_COMPLETED)
        elif any(stage.is_resting for stage in self._retrying.values()):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        for stage in self._stages:
            for outcome in stage.collect():
                self._take_in(outcome)
                executions = self._statistics.steps[outcome.step].executions
                self._control.progress.advance(outcome.step, executions, stage.fraction_done)

    def _take_in(self, outcome: TaskResult) -> None:
        if outcome.keys is not None:
            self._keys[outcome.step].add(outcome.keys)
            if self._keys[outcome.step].repeat_so_far():
                raise KeysSpanBatches(outcome.step)
        may_be_left_out = self._plan.step(outcome.step).policy.on_error == "continue"
        if outcome.failed and self._options.keep_going:
            if not self._results.add_source_rows():
                raise _TooLateForSourceRows
        elif outcome.failed and not may_be_left_out:
            self._results.give_up()
        self._statistics.add(outcome)
        for name, rows in outcome.tables.items():
            if name == CONDITION_SHEET:
                self._take_answer(outcome.step, rows)
            elif not may_be_left_out:
                self._pass_on(Feed(outcome.step, name), rows)
            elif len(rows):
                self._provisional[Feed(outcome.step, name)].append(rows)
        for name, report in outcome.reports.items():
            self._results.add_report(Feed(outcome.step, name), report)

    def _take_answer(self, step: str, rows: Rows) -> None:
        """As for IF, a number is TRUE unless it is 0. A failed execution has no row."""
        for answer in rows.table.columns[0].to_list():
            if isinstance(answer, str):
                fix = "Compare it with something, so that the formula gives TRUE or FALSE."
                self._statistics.fail(step, PebbleflowError(f'The condition gave the text "{answer}".', fix=fix))
            else:
                self._statistics.steps[step].outcome = bool(answer)

    def _pass_on(self, feed: Feed, rows: Rows) -> None:
        self._results.add_rows(feed, rows)
        takers = [buffer for buffer in self._buffers.values() if buffer.awaits(feed)]
        for buffer in takers:
            buffer.offer(feed, rows)
        if takers and len(rows):
            self._binding.save_output(feed, rows)


class _TooLateForSourceRows(Exception):
    pass
