"""A step that is timed, tried again, or called back later: a Python worker, or any step with a policy."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from pebbleflow.engine import Executor, Failure
from pebbleflow.errors import PebbleflowError
from pebbleflow.limits import NOT_READY_SECONDS
from pebbleflow.runner.pipeline.graph import Partition, RunGraph
from pebbleflow.runner.pipeline.steps import Chain
from pebbleflow.runner.pipeline.tasks import StepTask, TaskResult
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.threads import left_behind, users_call_in_background
from pebbleflow.values import Table
from pebbleflow.workers.executor import Answered, WorkerExecutor
from pebbleflow.workers.spec import NotReady
from pebbleflow.workflow.planner.plan import Step

if TYPE_CHECKING:
    from pebbleflow.runner.backends.remote_calls import RemoteCaller

_SECONDS_FOR_A_WORKER = 30

_Call = Callable[[Batch | None], Future[list[list[TaskResult]]]]


@dataclass(eq=False)
class _Job:
    """A batch, until its outcome is passed on."""

    batch: Batch | None
    fraction: float | None
    future: Future[Any] | None = None
    # The call that an earlier attempt left behind.
    late: Future[Any] | None = None
    outcome: TaskResult | None = None
    # When it may be called: later after NotReady, and in the next attempt after a failure.
    due: float = 0.0


class Attempts:
    """An attempt runs the batches that have no outcome yet, each on a thread that no other step needs.

    `tell` is given what the step is waiting for.
    """

    def __init__(self, graph: RunGraph, step: Step, tell: Callable[[str], None]) -> None:
        self._graph, self._step, self._policy, self._tell = graph, step, step.policy, tell
        self._worker: WorkerExecutor | None = None
        self.attempts = 1
        self.error: PebbleflowError | None = None
        self.was_cut_short = False
        self._remote: RemoteCaller | None = None
        self._jobs: deque[_Job] = deque()
        self._is_halted = False
        # The next batch, which is cut before its turn so that the end is known.
        self._upcoming: _Job | None = None
        # When the attempt may begin, and when its first call was made.
        self._opens = 0.0
        self._began: float | None = None
        self._first_not_ready: float | None = None
        # The executions of the batches that have been begun.
        self._begun = 0

    def worker_executor(self, inputs: dict[str, Table], outputs: list[str]) -> Executor:
        assert self._step.worker
        if self._step.remote:
            from pebbleflow.runner.backends.remote_calls import RemoteCaller

            assert self._graph.backend.cluster
            self._remote = RemoteCaller(self._graph.backend.cluster, self._step.worker, inputs)
        self._worker = WorkerExecutor(self._step.worker, inputs, outputs, self._remote)
        return cast(Executor, self._worker)

    @property
    def sha256(self) -> str:
        """Of the source that ran, which on a remote worker may differ from the one here."""
        return " ".join(sorted(self._remote.hashes if self._remote else ())) or self._step.sha256

    @property
    def answered(self) -> Answered:
        """A worker's calls count as they end, since a batch of them may take long."""
        return self._worker.answered if self._worker else Answered()

    def fraction(self, executions: int) -> float | None:
        """What part of the step so many executions are. It is not all until the step has ended."""
        read = self._jobs[-1].fraction if self._jobs else None
        return read and min(read * executions / self._begun, 0.99)

    def run(
        self, task: StepTask, partitions: Iterator[Partition], take: Callable[[TaskResult, float | None], None],
        must_halt: Callable[[], bool],
    ) -> Generator[list[Future[Any]], None, None]:  # fmt: skip
        """`take` gets the outcomes that are final, in input order. After `must_halt`, no more calls are made."""
        jobs, call = map(self._job, partitions), self._caller(task)
        self._upcoming, self._opens = next(jobs, None), time.monotonic()
        try:
            while not self.error and (self._jobs or self._upcoming):
                self._is_halted = self._is_halted or must_halt()
                if self._is_halted and not self._running:
                    self.was_cut_short = True
                    return
                self._make_calls(jobs, call)
                yield self._running
                self._collect(take)
        finally:
            left_behind.update(self._running)
            if self._worker:
                self._worker.stop()

    def _job(self, partition: Partition) -> _Job:
        rows = self._graph.fetch(partition.rows) if partition.rows else None
        return _Job(Batch.of_each(rows) if isinstance(rows, Rows) else rows, partition.fraction)

    def _caller(self, task: StepTask) -> _Call:
        """A worker is never a Dask task, since Dask may run one twice. A late pebble must not hold up other steps."""
        graph = self._graph
        if self._worker or graph.backend.is_local:
            return lambda batch: users_call_in_background(lambda: [[task.run(batch)]])
        chain = Chain(graph, [task], {})
        return lambda batch: graph.start([chain.add(graph.put(batch), ()).results[task.step]])

    @property
    def _running(self) -> list[Future[Any]]:
        return [job.future for job in self._jobs if job.future]

    def _make_calls(self, jobs: Iterator[_Job], call: _Call) -> None:
        if self._is_halted or time.monotonic() < self._opens:
            return
        for _ in range(self._graph.backend.workers - len(self._running)):
            job = next(filter(self._is_due, self._jobs), None) or self._new_job(jobs)
            if job is None or not self._may_call():
                return
            job.future = job.late if _has_succeeded(job.late) else call(job.batch)
            job.late = None

    def _collect(self, take: Callable[[TaskResult, float | None], None]) -> None:
        for job in list(self._jobs):
            if job.future and job.future.done() and not self.error:
                self._settle(job, job.future)
        if self._jobs and not self.error:
            self._watch_the_clock()
        while self._jobs and (outcome := self._jobs[0].outcome) and not self.error:
            take(outcome, self._jobs.popleft().fraction)
        unsettled = [job for job in self._jobs if not job.outcome]
        if unsettled and all(job.due == math.inf for job in unsettled) and not self._upcoming and self._may_retry:
            self._try_again()

    @property
    def _may_retry(self) -> bool:
        return self.attempts <= self._policy.retries and not self._is_halted

    def _is_due(self, job: _Job) -> bool:
        return not job.future and not job.outcome and job.due <= time.monotonic()

    def _new_job(self, jobs: Iterator[_Job]) -> _Job | None:
        if not self._upcoming or (self._began is None and any(not job.outcome for job in self._jobs)):
            return None
        self._jobs.append(self._upcoming)
        self._begun += self._upcoming.batch.executions if self._upcoming.batch else 1
        self._upcoming = next(jobs, None)
        return self._jobs[-1]

    def _may_call(self) -> bool:
        """The attempt's time starts once there is a worker to call."""
        if self._began is None:
            if self._remote and (error := self._remote.absence()):
                self._tell("waiting for a worker")
                wait = _SECONDS_FOR_A_WORKER if self._policy.wait is None else self._policy.wait
                if time.monotonic() - self._opens >= wait:
                    self._fail_attempt(PebbleflowError(f"{error.cause} None came in {wait:g} s.", fix=error.fix))
                return False
            self._began = time.monotonic()
        return True

    def _settle(self, job: _Job, future: Future[Any]) -> None:
        job.future, error = None, future.exception()
        if error is None:
            ((outcome,),) = future.result()
            # A formula, or an unreadable value, would only give the same error again.
            if outcome.failed > outcome.unreadable and self._worker and self._may_retry:
                job.due = math.inf
            else:
                job.outcome = outcome
        elif isinstance(error, NotReady):
            job.due = time.monotonic() + error.seconds
            self._first_not_ready = self._first_not_ready or time.monotonic()
            self._tell(f"not ready; asking again in {error.seconds:g} s")
        elif isinstance(error, PebbleflowError) and self._remote and (absence := self._remote.absence()):
            self._fail_attempt(PebbleflowError("The worker died or was stopped during the step.", fix=absence.fix))
        elif isinstance(error, PebbleflowError):
            location = error.place.removeprefix(self._step.name).removeprefix(", ")
            self._fail_attempt(PebbleflowError(error.cause, place=location, fix=error.fix))
        elif self._worker:
            self._fail_attempt(PebbleflowError(f"It raised {error!r}."))
        else:
            raise error

    def _watch_the_clock(self) -> None:
        now, timeout = time.monotonic(), self._policy.timeout
        if self._began is None or (all(job.outcome for job in self._jobs) and not self._upcoming):
            return
        is_waiting = any(not job.future and not job.outcome and now < job.due < math.inf for job in self._jobs)
        if timeout is None and is_waiting and self._first_not_ready is not None:
            timeout, began = NOT_READY_SECONDS.value, self._first_not_ready
        else:
            began = self._began
        if timeout is not None and now - began >= timeout:
            what = "was still not ready after" if is_waiting else "did not finish within"
            fix = "Find what holds it up, or give the step a longer timeout."
            self._fail_attempt(PebbleflowError(f"It {what} {timeout:g} s.", fix=fix))

    def _fail_attempt(self, error: PebbleflowError) -> None:
        for job in self._jobs:
            if job.future:
                left_behind.add(job.future)
                job.late, job.future = job.future, None
            if self._worker and not job.outcome:
                batch = job.batch.readable() if job.batch else None
                rows, ids = (batch.stack, batch.rows.ids[batch.first_rows]) if batch else (None, None)
                self._worker.give_up(rows, ids, Failure(error.cause))
        if self._may_retry:
            self._try_again()
        else:
            self.error = error
            self._jobs.clear()

    def _try_again(self) -> None:
        pause = self._policy.backoff * 2.0 ** min(self.attempts - 1, 60)
        self.attempts += 1
        self._opens, self._began, self._first_not_ready = time.monotonic() + pause, None, None
        for job in self._jobs:
            job.due = 0.0
        self._tell(f"failed; attempt {self.attempts:,} in {pause:g} s")


def _has_succeeded(future: Future[Any] | None) -> bool:
    """A call that ended late, but well, is not made again."""
    if not future or not future.done() or future.exception():
        return False
    ((outcome,),) = future.result()
    return bool(outcome.failed == outcome.unreadable)
