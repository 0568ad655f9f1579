"""Chooses, by the work foreseen or measured, whether a task is calculated on its thread or in another process.

Python runs one thread at a time, except inside a long array operation. So threads share out wide batches for nothing,
and get in each other's way on narrow ones. Processes never do, but each takes about half a second to start.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import Any

from dask.system import CPU_COUNT
from dask.task_spec import Task
from dask.typing import Key

from pebbleflow.memory import Budget
from pebbleflow.runner.backends.processes import CannotBeSent, Shared, TaskProcess, calculate
from pebbleflow.threads import in_background

# In processor time. A longer task is not tried beside another, because it could not be moved if they got in the way.
_SECONDS_OF_A_SHORT_TASK = 0.25
# Threads are judged each time that they have used this much side by side, by how busy they kept their cores.
_SECONDS_OF_A_TRIAL = 0.5
_BUSY_ENOUGH = 0.93
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_WORTH_A_PROCESS = 2
# Python and its libraries take about 100 MB in each process, and the batches need the rest.
_BYTES_FOR_A_PROCESS = 250_000_000

# The numbers of the shared steps that a task runs. One that runs none only moves rows about.
_Kind = frozenset[int]


@dataclass(frozen=True, eq=False)
class _Turn:
    kind: _Kind


class Cores:
    """Any number of threads may call `run`. They take their turns in order, and at most `workers` calculate."""

    def __init__(self, workers: int, budget: Budget) -> None:
        self._workers, self._budget = workers, Budget(budget.chosen, workers)
        # The client calculates too. More processes than cores would only cost memory.
        self._most_processes = min(workers, CPU_COUNT) - 1
        self._changed = threading.Condition()
        self._queue: deque[_Turn] = deque()
        self._processes: list[TaskProcess] = []
        # The tasks that each ready process has, and those that threads have.
        self._in_process: dict[TaskProcess, list[_Kind]] = {}
        self._on_threads: list[_Kind] = []
        self._starting = 0
        self._short_kinds: set[_Kind] = set()
        self._wants_processes = self._is_closed = False
        # Of the trial under way: the processor time that threads have used, and could have used.
        self._used = self._offered = 0.0
        self._clocks = time.process_time(), time.perf_counter()

    def run(self, task: Task, inputs: Mapping[Key, Any]) -> Any:
        return self._run(task, inputs, self._join_queue(inputs))

    def start(self, task: Task, inputs: Mapping[Key, Any]) -> Future[Any]:
        """On a thread of its own. It joins the queue now, since threads start in any order."""
        return in_background(self._run, task, inputs, self._join_queue(inputs))

    def _run(self, task: Task, inputs: Mapping[Key, Any], turn: _Turn) -> Any:
        kind = turn.kind
        if process := self._take_place(turn):
            try:
                return process.run(task, inputs, self._budget)
            except CannotBeSent:
                self._change_threads(self._on_threads.append, kind)
            finally:
                with self._changed:
                    self._in_process[process].remove(kind)
                    self._changed.notify_all()
        began = time.thread_time()
        try:
            return calculate(task, inputs, self._budget)
        finally:
            is_short = time.thread_time() - began < _SECONDS_OF_A_SHORT_TASK
            (self._short_kinds.add if is_short else self._short_kinds.discard)(kind)
            self._change_threads(self._on_threads.remove, kind)

    def foresee(self, seconds: float) -> None:
        """If so much work is sure to need processes, they start now, while the client is still getting ready."""
        with self._changed:
            if count := int(seconds // _SECONDS_WORTH_A_PROCESS):
                self._wants_processes = True
                self._start_processes(count)

    def close(self, wait: bool) -> None:
        """A thread's task cannot be stopped, only waited for or left behind."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for process in self._processes:
            process.kill()
        with self._changed:
            # In short waits, because Windows lets no Ctrl-C into a long one.
            while wait and self._on_threads:
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)

    def _join_queue(self, inputs: Mapping[Key, Any]) -> _Turn:
        """A task that runs no step does not queue. It is brief, and results may be waiting for it."""
        turn = _Turn(frozenset(value.number for value in inputs.values() if isinstance(value, Shared)))
        if turn.kind:
            with self._changed:
                self._queue.append(turn)
        return turn

    def _take_place(self, turn: _Turn) -> TaskProcess | None:
        """Wait for a process, or for leave to use this thread."""
        with self._changed:
            if not turn.kind:
                return self._place_for(turn.kind)
            try:
                self._changed.wait_for(lambda: self._queue[0] is turn or self._is_closed)
                return self._place_for(turn.kind)
            finally:
                self._queue.remove(turn)
                self._changed.notify_all()

    def _place_for(self, kind: _Kind) -> TaskProcess | None:
        began, is_idle = time.process_time(), False
        while not self._is_closed:
            has_room, process = len(self._on_threads) < self._workers, self._process_for(kind)
            if has_room and (is_idle or self._may_use_thread(kind)) and (not process or self._in_process[process]):
                self._change_threads(self._on_threads.append, kind)
                return None
            if process:
                self._in_process[process].append(kind)
                return process
            now = time.process_time()
            began = began if has_room else now
            self._wants_processes |= now - began > _SECONDS_OF_A_SHORT_TASK
            if self._wants_processes:
                self._start_processes(len(self._queue))
            # A task that only waits, as for a network, is in no other's way.
            is_idle = not self._changed.wait(_SECONDS_BETWEEN_LOOKS) and time.process_time() - now < 0.001
        raise CancelledError

    def _process_for(self, kind: _Kind) -> TaskProcess | None:
        """A free one. Or else a short task may follow its like, so that the process need not wait for the client."""
        may_follow = kind in self._short_kinds
        fitting = (
            process
            for process, kinds in self._in_process.items()
            if kind and (not kinds or (may_follow and kinds == [kind] and process.has_all(kind)))
        )
        return min(fitting, key=lambda process: len(self._in_process[process]), default=None)

    def _may_use_thread(self, kind: _Kind) -> bool:
        is_on_trial = kind in self._short_kinds and not self._wants_processes
        return not (kind and any(self._on_threads)) or is_on_trial or not self._most_processes

    def _change_threads(self, change: Callable[[_Kind], None], kind: _Kind) -> None:
        with self._changed:
            before, self._clocks = self._clocks, (time.process_time(), time.perf_counter())
            if (calculating := sum(map(bool, self._on_threads))) > 1:
                self._used += self._clocks[0] - before[0]
                self._offered += (self._clocks[1] - before[1]) * min(calculating, CPU_COUNT)
            if self._used > _SECONDS_OF_A_TRIAL:
                self._wants_processes |= self._used < _BUSY_ENOUGH * self._offered
                self._used = self._offered = 0.0
            change(kind)
            self._changed.notify_all()

    def _start_processes(self, count: int) -> None:
        """Until so many are starting."""
        self._most_processes = min(self._most_processes, max(self._budget.total // _BYTES_FOR_A_PROCESS - 1, 0))
        while self._starting < count and len(self._processes) < self._most_processes:
            self._starting += 1
            self._processes.append(process := TaskProcess())
            in_background(self._take_on, process)

    def _take_on(self, process: TaskProcess) -> None:
        has_started = process.start()
        with self._changed:
            self._starting -= 1
            if has_started:
                self._in_process[process] = []
            else:
                self._most_processes = 0  # Threads are slower, but give the same result.
            self._changed.notify_all()
