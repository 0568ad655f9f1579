"""A stage is the steps that run in one task, so that the tables between them are never collected."""

import math
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from pebbleflow.ir.program import Input, Mode
from pebbleflow.runner.backends.scheduler import Scheduler
from pebbleflow.runner.pipeline.groups import KeysSpanBatches, keys_are_common
from pebbleflow.runner.pipeline.input_buffers import InputBuffer
from pebbleflow.runner.pipeline.partitions import Grouper
from pebbleflow.runner.pipeline.tasks import StepTask, TaskResult, run_stage
from pebbleflow.runner.rows.batches import Batch
from pebbleflow.runner.rows.spill import Scratch
from pebbleflow.workflow.planner.plan import Feed, Plan, Step

# A batch of groups ends with the group that reaches this many rows, so that large groups spread over workers.
_ROWS_IN_A_BATCH = 1 << 20
# Threads gain nothing on narrower batches: their array operations are too short to overlap.
_NARROWEST_SHARE = 16_384


def cut_into_stages(plan: Plan, apart: Collection[str] = ()) -> list[list[Step]]:
    """Lists of steps, in an order that can run. All but the first of a list are driven from within it.

    A group step joins in the hope that no key spans two batches. `apart` names those for which that failed.
    """
    stages: list[list[Step]] = []
    stage_of: dict[str, int] = {}
    if any(step.kind == "worker" for step in plan.steps):
        # Starting again would repeat what the workers have done.
        apart = [step.name for step in plan.steps if step.program.mode is Mode.GROUP]
    for step in plan.steps:
        joined = None if step.name in apart or has_own_stage(step) else _stage_to_join(plan, step, stage_of)
        if joined is None:
            joined = len(stages)
            stages.append([])
        stages[joined].append(step)
        stage_of[step.name] = joined
    return stages


def has_own_stage(step: Step) -> bool:
    """Whether the step runs in a stage of its own, where it can be timed, tried again and done without."""
    policy = step.policy
    return step.kind == "worker" or policy.timeout is not None or policy.retries > 0 or policy.on_error != "fail"


def whole_inputs(step: Step) -> list[Input]:
    """The inputs that reach every execution whole."""
    return [input for input in step.program.inputs if input.mode is Mode.ALL]


def _stage_to_join(plan: Plan, step: Step, stage_of: dict[str, int]) -> int | None:
    driver = step.program.driver
    feeds = step.feeds.get(driver.name, ()) if driver else ()
    if len(feeds) != 1 or feeds[0].step not in stage_of:
        return None
    if (feeder := plan.step(feeds[0].step)).program.mode is Mode.ALL or has_own_stage(feeder):
        return None
    stage = stage_of[feeds[0].step]
    # A stage starts when its whole inputs are complete and its conditions known, so they must come from earlier ones.
    awaited = [feed.step for input in whole_inputs(step) for feed in step.feeds.get(input.name, ())]
    awaited += [step.gate.condition] if step.gate else []
    return stage if all(stage_of.get(other, -1) < stage for other in awaited) else None


@dataclass(frozen=True)
class TaskGroup:
    """One Dask graph: a task for each of a stage's next few batches."""

    future: Future[list[list[TaskResult]]]
    tasks: int


class Stage:
    """Cuts its first step's driving rows into batches, and submits them in task groups."""

    def __init__(self, steps: list[Step], driving: InputBuffer | None, scratch: Scratch) -> None:
        self.steps = steps
        self.task_groups: deque[TaskGroup] = deque()
        self.has_started = False
        driver = steps[0].program.driver
        self._grouper = Grouper(driver.keys, scratch) if driver and driver.mode is Mode.GROUP else None
        self._driving = driving
        self._step_tasks: list[StepTask] = []
        self._batch_size = self._workers = 1
        self._batches: deque[Batch | None] = deque()
        self._submitted = self._rows_done = 0

    @property
    def can_start(self) -> bool:
        """As far as its driving rows go."""
        return True

    def start(self, step_tasks: list[StepTask], batch_size: int | None, workers: int) -> None:
        """With no tasks, the stage is skipped."""
        self.has_started, self._step_tasks, self._workers = True, step_tasks, workers
        if step_tasks:
            self._batch_size = batch_size or min(task.executor.batch_size for task in step_tasks)
            if self._driving is None:
                self._batches.append(None)
        elif self._driving is not None:
            self._driving.shut()

    @property
    def has_ended(self) -> bool:
        return self.has_started and self._is_all_cut and not self._batches and not self.task_groups

    @property
    def warnings(self) -> list[str]:
        """About the keys of the first step."""
        return self._grouper.spellings.warnings() if self._grouper else []

    @property
    def _is_all_cut(self) -> bool:
        is_drained = self._driving is None or self._driving.is_drained
        return is_drained and not (self._grouper and self._grouper.rows_waiting)

    def lags_behind(self, other: "Stage") -> bool:
        """Whether `other` feeds this stage, which has rows enough to be getting on with."""
        if self._driving is None or self._grouper or not self.has_started:
            return False
        feeds = (Feed(step.name, output.name) for step in other.steps for output in step.program.outputs)
        return self._driving.waiting > 2 * self._workers * self._batch_size and any(map(self._driving.awaits, feeds))

    @property
    def tasks_under_way(self) -> int:
        return sum(group.tasks for group in self.task_groups)

    @property
    def awaited(self) -> list[Future[Any]]:
        """When one of these is done, there is something to collect."""
        return [self.task_groups[0].future] if self.task_groups else []

    @property
    def fraction_done(self) -> float | None:
        total = self._driving.likely_total if self._driving else None
        return self._rows_done / total if total else None

    def submit(self, scheduler: Scheduler, most: int) -> None:
        """Submit up to this many batches, if their rows are there."""
        while len(self._batches) < most and self._cut_more():
            pass
        if not self._submitted:
            self._foresee_spanning_keys()
        name = f"{self.steps[0].name}-{id(self)}"
        tasks = {
            (name, self._submitted + index): (run_stage, name, self._batches.popleft())
            for index in range(min(most, len(self._batches)))
        }
        if tasks:
            self._submitted += len(tasks)
            self.task_groups.append(
                TaskGroup(scheduler.submit({name: self._step_tasks, **tasks}, list(tasks)), len(tasks))
            )

    def collect(self) -> Iterator[TaskResult]:
        """The outcomes of the oldest task group, if it is done."""
        if self.task_groups and self.task_groups[0].future.done():
            for outcomes in self.task_groups.popleft().future.result():
                self._rows_done += outcomes[0].rows_in
                yield from outcomes

    def _foresee_spanning_keys(self) -> None:
        """Spare the work that a fresh start would lose: the first batch often shows the later steps' keys."""
        first = self._batches[0] if self._batches else None
        if first is None or (len(self._batches) == 1 and self._is_all_cut):
            return
        executions = first.rows.table.take(first.first_rows)
        for step in self.steps[1:]:
            driver = step.program.driver
            if driver and driver.mode is Mode.GROUP and keys_are_common(executions, driver.keys):
                raise KeysSpanBatches(step.name)

    def _cut_more(self) -> bool:
        buffer = self._driving
        if buffer is None or self._is_all_cut:
            return False
        if self._grouper is None:
            if not self._submitted and not self._batches:
                buffer.read_ahead(self._batch_size * self._workers)
                self._even_out(buffer.total)
            if rows := buffer.take(self._batch_size):
                self._batches.append(Batch.of_each(rows))
            return bool(rows)
        for rows in buffer.parts():
            self._grouper.add(rows)
        if not buffer.is_complete or not self._grouper.rows_waiting:
            return False
        groups = self._grouper.take()
        if len(groups.rows) == buffer.total:
            self._even_out(groups.executions)
        self._batches += self._in_batches(groups)
        return True

    def _even_out(self, executions: int | None) -> None:
        """Narrow the batches, so that every worker gets as much to do."""
        if executions:
            batches = math.ceil(executions / self._batch_size / self._workers) * self._workers
            self._batch_size = min(self._batch_size, max(math.ceil(executions / batches), _NARROWEST_SHARE))

    def _in_batches(self, groups: Batch) -> Iterator[Batch]:
        start = 0
        while start < groups.executions:
            full = int(np.searchsorted(groups.offsets, groups.offsets[start] + _ROWS_IN_A_BATCH))
            stop = min(full, start + self._batch_size, groups.executions)
            yield groups.slice(start, stop)
            start = stop
