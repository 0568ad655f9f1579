"""A stage of one step that is timed, tried again, or called back later: a worker, or any step with a policy."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from pebbleflow.engine import Executor, Failure
from pebbleflow.errors import PebbleflowError
from pebbleflow.limits import NOT_READY_SECONDS
from pebbleflow.runner.backends.scheduler import Scheduler, ThreadedScheduler, in_background, left_behind
from pebbleflow.runner.pipeline.input_buffers import InputBuffer
from pebbleflow.runner.pipeline.stages import Stage
from pebbleflow.runner.pipeline.tasks import StepTask, TaskResult, run_stage
from pebbleflow.runner.rows.batches import Batch
from pebbleflow.runner.rows.spill import Scratch
from pebbleflow.values import Table
from pebbleflow.workers.executor import WorkerExecutor
from pebbleflow.workers.spec import NotReady
from pebbleflow.workflow.planner.plan import Step

if TYPE_CHECKING:
    from pebbleflow.runner.backends.remote_calls import RemoteCaller

_SECONDS_FOR_A_WORKER = 30


@dataclass(eq=False)
class _Job:
    """A batch, until its outcome is passed on."""

    batch: Batch | None
    future: Future[Any] | None = None
    # The call that an earlier attempt left behind.
    late: Future[Any] | None = None
    outcome: TaskResult | None = None
    # When it may be called: later after NotReady, and in the next attempt after a failure.
    due: float = 0.0


class RetryingStage(Stage):
    """An attempt runs the batches that have no outcome yet, each on a thread that no other step needs.

    `tell` is given what the step is waiting for.
    """

    def __init__(
        self, steps: list[Step], driving: InputBuffer | None, scratch: Scratch, tell: Callable[[str], None]
    ) -> None:
        super().__init__(steps, driving, scratch)
        (self._step,) = steps
        self._policy, self._tell = self._step.policy, tell
        self.attempts = 1
        self.error: PebbleflowError | None = None
        self.was_cut_short = False
        self._remote: RemoteCaller | None = None
        self._jobs: deque[_Job] = deque()
        self._is_halted = False
        # When the attempt may begin, and when its first call was made.
        self._opens = 0.0
        self._began: float | None = None
        self._first_not_ready: float | None = None

    @property
    def can_start(self) -> bool:
        """Only with all its rows: the time of earlier steps is not its own, and one of them may yet fail."""
        return self._driving is None or self._driving.is_complete

    def worker_executor(self, inputs: dict[str, Table], outputs: list[str], scheduler: Scheduler) -> Executor:
        assert self._step.worker
        if self._step.remote:
            from pebbleflow.runner.backends.remote_calls import RemoteCaller

            assert scheduler.cluster
            self._remote = RemoteCaller(scheduler.cluster, self._step.worker, inputs)
        return cast(Executor, WorkerExecutor(self._step.worker, inputs, outputs, self._remote))

    @property
    def sha256(self) -> str:
        """Of the source that ran, which on a remote worker may differ from the one here."""
        return " ".join(sorted(self._remote.hashes if self._remote else ())) or self._step.sha256

    def start(self, step_tasks: list[StepTask], batch_size: int | None, workers: int) -> None:
        if step_tasks and self._driving:
            self._driving.read_ahead(None)
        super().start(step_tasks, batch_size, workers)
        self._opens = time.monotonic()

    @property
    def has_ended(self) -> bool:
        if self._is_halted:
            return self.has_started and not self.awaited and not (self._jobs and self._jobs[0].outcome)
        return self.error is not None or (super().has_ended and not self._jobs)

    @property
    def awaited(self) -> list[Future[Any]]:
        return [job.future for job in self._jobs if job.future]

    @property
    def is_resting(self) -> bool:
        """Whether only time can move it on."""
        return bool(self._jobs) and not self.awaited

    def halt(self) -> None:
        """Make no more calls. Those under way may finish."""
        self._is_halted = True

    def close(self) -> None:
        """Leave behind whatever is still running."""
        self.was_cut_short = self._is_halted and bool(self._step_tasks) and (bool(self._jobs) or not super().has_ended)
        left_behind.update(self.awaited)
        self._jobs.clear()
        if self._worker:
            self._worker.stop()

    def submit(self, scheduler: Scheduler, most: int) -> None:
        if not self._step_tasks or self.error or self._is_halted or time.monotonic() < self._opens:
            return
        for _ in range(most - len(self.awaited)):
            job = next(filter(self._is_due, self._jobs), None) or self._new_job()
            if job is None or not self._may_call():
                return
            job.future = job.late if _has_succeeded(job.late) else self._call(job, scheduler)
            job.late = None

    def collect(self) -> Iterator[TaskResult]:
        """The outcomes that are final, in the order of the input."""
        for job in list(self._jobs):
            if job.future and job.future.done() and not self.error:
                self._settle(job, job.future)
        if self._jobs and not self.error:
            self._watch_the_clock()
        while self._jobs and (outcome := self._jobs[0].outcome) and not self.error:
            self._jobs.popleft()
            self._rows_done += outcome.rows_in
            yield outcome
        unsettled = [job for job in self._jobs if not job.outcome]
        if unsettled and all(job.due == math.inf for job in unsettled) and super().has_ended and self._may_retry:
            self._try_again()

    @property
    def _worker(self) -> WorkerExecutor | None:
        return cast(WorkerExecutor, self._step_tasks[0].executor) if self._step.worker and self._step_tasks else None

    @property
    def _may_retry(self) -> bool:
        return self.attempts <= self._policy.retries and not self._is_halted

    def _is_due(self, job: _Job) -> bool:
        return not job.future and not job.outcome and job.due <= time.monotonic()

    def _new_job(self) -> _Job | None:
        if self._began is None and any(not job.outcome for job in self._jobs):
            return None
        while not self._batches and self._cut_more():
            pass
        if not self._batches:
            return None
        self._submitted += 1
        self._jobs.append(_Job(self._batches.popleft()))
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

    def _call(self, job: _Job, scheduler: Scheduler) -> Future[Any]:
        # A worker is never a Dask task, since Dask may run one twice.
        if self._worker or isinstance(scheduler, ThreadedScheduler):
            calculate = partial(run_stage, self._step_tasks, job.batch)
            return in_background(lambda: [calculate()])
        name = f"{self._step.name}-{id(self)}"
        return scheduler.submit({name: self._step_tasks, (name, 0): (run_stage, name, job.batch)}, [(name, 0)])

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
        if self._began is None or (all(job.outcome for job in self._jobs) and super().has_ended):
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
