"""Builds a run's graph stage by stage, and takes in what it gives. It runs on the calling thread."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa
from dask.task_spec import List, TaskRef

from pebbleflow.history.records import RunRecord
from pebbleflow.io.write.parts import WrittenPart
from pebbleflow.memory import NotEnoughMemory
from pebbleflow.runner.backends.backend import Backend
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.outputs.collecting import PartWriter
from pebbleflow.runner.pipeline.graph import Partition, RunGraph, Turns, Wanted
from pebbleflow.runner.pipeline.preparing import NewExecutor, RunContext, Supplier, UnreadyStep
from pebbleflow.runner.pipeline.speculation import Speculation
from pebbleflow.runner.pipeline.stages import Stage, cut_into_stages, driving_feeds, has_own_stage
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.pipeline.step_inputs import StepInputs, Whole
from pebbleflow.runner.pipeline.steps import Chain, PartitionKeys, SharedStep, summary
from pebbleflow.runner.pipeline.sums import Sums
from pebbleflow.runner.pipeline.tasks import StepTask, TaskResult
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.spill import HeldRows, Scratch
from pebbleflow.values import Report
from pebbleflow.workflow.planner.plan import CONDITION_SHEET, Feed, Plan, Step

if TYPE_CHECKING:
    from pebbleflow.runner.pipeline.retry import Attempts


class Receiver(Protocol):
    """Takes the sheets in `names` from a driver, as `Results` does."""

    names: dict[Feed, str]

    def part_writer(self, feed: Feed) -> PartWriter | None: ...
    def add_rows(self, feed: Feed, rows: Rows | WrittenPart) -> None: ...
    def add_report(self, feed: Feed, report: Report) -> None: ...
    def give_up(self) -> None: ...


class Driver:
    """Runs each step of a plan once."""

    def __init__(
        self, plan: Plan, binding: Supplier, options: RunOptions, control: RunControl, record: RunRecord,
        statistics: RunStatistics, results: Receiver,
    ) -> None:  # fmt: skip
        self._plan, self._binding, self._options, self._control, self._record = plan, binding, options, control, record
        self._statistics, self._results = statistics, results
        readers = [step for step in plan.steps if not step.summing]
        self._consumed = {feed for step in readers for feeds in step.feeds.values() for feed in feeds}
        self._sums = Sums(plan)
        self._speculations: dict[Stage, Speculation] = {}
        self._guessed = Counter[str]()

    def run(self, backend: Backend, replayed: Mapping[Feed, Iterable[Rows]] | None = None) -> None:
        """`replayed` has the rows of feeds whose steps are not in the plan."""
        stages, control = cut_into_stages(self._plan), self._control
        with RunGraph(backend, control.spill_bytes, control.check_cancel) as self._graph:
            self._inputs = StepInputs(self._graph, stages, self._binding, control.check_cancel)
            for feed, parts in (replayed or {}).items():
                for rows in parts:
                    self._pass_on(feed, rows)
            self._take_turns(stages)

    def _take_turns(self, waiting: list[Stage]) -> None:
        """Stages run side by side, each as soon as the steps that it awaits have ended."""
        unfinished, running = {step.name for step in self._plan.steps}, dict[Stage, Turns]()
        with ExitStack() as cleanup:
            while waiting or running:
                self._control.check_cancel()
                for stage in [stage for stage in waiting if unfinished.isdisjoint(stage.awaited)]:
                    waiting.remove(stage)
                    turns: Any = self._run_alone(*stage.steps) if has_own_stage(stage.steps[0]) else self._run(stage)
                    running[stage] = cleanup.enter_context(closing(turns))
                awaited = {stage: _next_turn(stage, turns) for stage, turns in running.items()}
                if ended := [stage for stage, futures in awaited.items() if futures is None]:
                    for stage in ended:
                        del running[stage]
                        unfinished -= (names := {step.name for step in stage.steps})
                        self._inputs.end(names)
                    pa.default_memory_pool().release_unused()
                else:
                    self._graph.wait([future for futures in awaited.values() for future in futures or ()])

    def _run(self, stage: Stage) -> Turns:
        warn = partial(self._statistics.warn, stage.steps[0].name)
        if speculation := self._speculations.pop(stage, None):
            settled = speculation.settled(self._control.batch_size, warn)
            yield from self._graph.compute(self._requests(calculated, fraction) for calculated, fraction in settled)
        elif stage.steps[0].summing:
            self._give_totals(*stage.steps)
        elif chain := self._chain(stage):
            chains = [chain, *self._speculate(stage, chain)]
            partitions = self._inputs.partitions(stage.steps[0], partial(self._batch_size, *chains), warn)
            pieces_of = partial(self._pieces, stage, chain)
            yield from self._graph.compute(pieces_of(partitions), pieces_of)
        for step in stage.steps:
            self._statistics.finish(step)
            self._announce(step)

    def _batch_size(self, *steps: Chain | StepTask) -> int:
        return self._control.batch_size or min(one.batch_size for one in steps)

    def _give_totals(self, step: Step) -> None:
        if not self._statistics.is_skipped(step):
            feed = Feed(step.name, step.program.outputs[0].name)
            self._pass_on(feed, self._sums.finish(step, self._statistics, self._binding.source_of(feed)))

    def _chain(self, stage: Stage) -> Chain | None:
        """Of the steps that are not skipped."""
        ready: dict[str, StepTask | SharedStep] = {}
        for step in stage.steps:
            has_rows = step is stage.steps[0] or stage.drivers[step.name].step in ready
            if has_rows and not self._statistics.is_skipped(step):
                ready[step.name] = self._prepare(step)
        return Chain(self._graph, list(ready.values()), stage.drivers) if ready else None

    def _speculate(self, stage: Stage, upstream: Chain) -> Iterator[Chain]:
        for later in stage.speculative:
            first = later.steps[0]
            if any(one.step == driving_feeds(first)[0].step for one in upstream.steps) and (
                chain := self._chain(later)
            ):
                self._speculations[later] = Speculation(self._graph, first, upstream, chain, self._exported(later))
                yield chain

    def _pieces(self, stage: Stage, chain: Chain, partitions: Iterable[Partition]) -> Iterator[list[Wanted]]:
        speculations = [self._speculations[later] for later in stage.speculative if later in self._speculations]
        feeds = [*self._exported(stage), *(speculation.feed for speculation in speculations)]
        for partition in partitions:
            calculated = chain.add(partition.rows, feeds, may_recut=True, fraction=partition.fraction)
            requests = self._requests(calculated, partition.fraction)
            for one in speculations:
                advance = partial(self._advance_by_guess, partition.fraction)
                requests += one.requests(partition, calculated.tables[one.feed], advance)
            yield requests

    def _requests(self, calculated: PartitionKeys, fraction: float | None) -> list[Wanted]:
        """The sinks of one partition. A table comes to the client only for a result that tasks cannot write."""
        graph, take_in = self._graph, partial(self._take_in, fraction=fraction)
        requests = [Wanted(graph.add("summary", summary, result), take_in) for result in calculated.results.values()]
        for feed, rows in calculated.tables.items():
            if write := self._results.part_writer(feed):
                requests.append(Wanted(graph.add("write", write, rows), partial(self._receive_part, feed)))
            elif self._is_wanted(feed):
                requests.append(Wanted(rows, partial(self._receive, feed)))
            if self._inputs.is_awaited(feed):
                requests.append(graph.hold(rows, self._inputs.held[feed].append))
        return requests

    def _run_alone(self, step: Step) -> Turns:
        """The client makes each call, so that it can time it and knows how often it was made."""
        from pebbleflow.runner.pipeline.retry import Attempts

        statistics, record = self._statistics, self._statistics.steps[step.name]
        attempts = Attempts(self._graph, step, partial(self._control.progress.tell, step.name))
        with Scratch(self._control.spill_bytes) as scratch:
            # The rows of a step that the run may yet go on without.
            provisional = {output.name: HeldRows(scratch) for output in step.program.outputs}

            def take(outcome: TaskResult, fraction: float | None) -> None:
                self._take_in(outcome, fraction)
                for name, rows in outcome.tables.items():
                    if step.policy.on_error == "continue" and name != CONDITION_SHEET:
                        provisional[name].append(rows)
                    else:
                        self._pass_on(Feed(step.name, name), rows)

            def must_halt() -> bool:
                """A run that has failed goes on to count its failures, but calls no more workers."""
                return bool(step.worker) and any(other is not step for other in statistics.fatal_steps)

            if not statistics.is_skipped(step):
                new_executor = attempts.worker_executor if step.worker else None
                task = self._prepare_here(step, self._inputs.wholes(step), new_executor)
                partitions = self._inputs.partitions(
                    step, partial(self._batch_size, task), partial(statistics.warn, step.name)
                )
                with closing(attempts.run(task, partitions, take, must_halt)) as turns:
                    yield from self._counting_calls(step, attempts, turns)
            record.attempts, record.sha256 = attempts.attempts, attempts.sha256
            if attempts.error:
                statistics.fail(step.name, attempts.error)
            statistics.finish(step)
            if attempts.was_cut_short:
                statistics.abandon(step)
            for name, parts in provisional.items():
                for rows in () if step.name in statistics.left_out else parts:
                    self._pass_on(Feed(step.name, name), rows)
        self._announce(step)

    def _counting_calls(self, step: Step, attempts: Attempts, turns: Turns) -> Turns:
        """A worker's calls show in the progress before their batch ends, and in the record if it never does."""
        record = self._statistics.steps[step.name]
        try:
            for futures in turns:
                done = attempts.answered.calls + record.failed
                if done > max(self._guessed[step.name], record.executions):
                    self._guessed[step.name] = done
                    self._control.progress.advance(step.name, done, attempts.fraction(done))
                yield futures
        except (GeneratorExit, KeyboardInterrupt):
            if (answered := attempts.answered).calls + record.failed > record.executions:
                record.executions = answered.calls + record.failed
                record.rows_in, record.rows_out = max(record.rows_in, answered.rows_in), answered.rows_out
            raise

    def _prepare(self, step: Step) -> StepTask | SharedStep:
        """On a cluster, whole inputs that workers have stay with them: a task makes the step ready."""
        graph, wholes = self._graph, self._inputs.wholes(step)
        if graph.backend.is_local or not any(isinstance(one, TaskRef) for own in wholes for one in own):
            return self._prepare_here(step, wholes)
        ready = graph.add("step", self._unready(step).ready, List(*(List(*own) for own in wholes)))
        return SharedStep(graph, step.name, ready)

    def _prepare_here(self, step: Step, wholes: list[list[Whole]], new_executor: NewExecutor | None = None) -> StepTask:
        rows = [[self._graph.fetch(one) if isinstance(one, TaskRef) else one for one in own] for own in wholes]
        return self._unready(step).ready(rows, new_executor)

    def _unready(self, step: Step) -> UnreadyStep:
        steps = (step, *step.sought_through)
        feeds = [Feed(one.name, output.name) for one in steps for output in one.program.outputs]
        context = RunContext.of(self._binding, feeds, self._record, self._options)
        wanted = (feed for feed in feeds if feed in self._consumed or self._is_wanted(feed))
        read = {feed.output for feed in wanted if feed.step == step.name}
        look = self._control.observer.looks.get(step.name) if self._control.observer else None
        renderers = self._control.rendering.renderers(step) if self._control.rendering else {}
        return UnreadyStep(step, context, read, self._sums.by_output(step), look, renderers)

    def _exported(self, stage: Stage) -> list[Feed]:
        """The tables that are needed outside the stage."""
        feeds = (Feed(step.name, one.name) for step in stage.steps for one in step.program.outputs if not one.report)
        return [feed for feed in feeds if self._is_wanted(feed) or self._inputs.is_awaited(feed)]

    def _is_wanted(self, feed: Feed) -> bool:
        return feed in self._results.names or feed.output == CONDITION_SHEET

    def _take_in(self, outcome: TaskResult, fraction: float | None) -> None:
        may_be_left_out = self._plan.step(outcome.step).policy.on_error == "continue"
        if outcome.failed and not self._options.keep_going and not may_be_left_out:
            self._results.give_up()
        self._statistics.add(outcome)
        if self._control.observer and outcome.seen is not None:
            self._control.observer.receive(outcome.step, outcome.seen)
        for name, step, subtotals in outcome.subtotals:
            self._sums.add(Feed(outcome.step, name), step, subtotals)
        for number, statements in outcome.statements.items():
            assert self._control.rendering
            is_fed = bool(driving_feeds(self._plan.step(outcome.step)))
            self._control.rendering.sets[number].add(statements, None if is_fed else fraction)
        for name, report in outcome.reports.items():
            self._results.add_report(Feed(outcome.step, name), report)
        if (executions := self._statistics.steps[outcome.step].executions) > self._guessed[outcome.step]:
            self._control.progress.advance(outcome.step, executions, fraction)

    def _advance_by_guess(self, fraction: float | None, outcome: TaskResult) -> None:
        self._guessed[outcome.step] += outcome.executions
        self._control.progress.advance(outcome.step, self._guessed[outcome.step], fraction)

    def _announce(self, step: Step) -> None:
        record = self._statistics.steps[step.name]
        self._control.progress.advance(step.name, record.executions, 1.0)
        if record.remark not in ("done", "partial"):
            self._control.progress.tell(step.name, record.remark)

    def _receive(self, feed: Feed, rows: Rows) -> None:
        if feed.output == CONDITION_SHEET and len(rows):
            self._statistics.answer(feed.step, rows.table)
        elif len(rows):
            self._results.add_rows(feed, rows)

    def _receive_part(self, feed: Feed, part: WrittenPart | None) -> None:
        if part:
            self._results.add_rows(feed, part)

    def _pass_on(self, feed: Feed, rows: Rows) -> None:
        """Rows that were not calculated in the graph."""
        self._receive(feed, rows)
        if self._inputs.is_awaited(feed) and len(rows):
            self._inputs.held[feed].append(self._graph.hold_own(rows))
            self._binding.save_output(feed, rows)


def _next_turn(stage: Stage, turns: Turns) -> list[Future[Any]] | None:
    """Tasks that only move rows about do not know which step they work for."""
    try:
        return next(turns, None)
    except NotEnoughMemory as error:
        error.place = error.place or stage.steps[0].name
        raise
