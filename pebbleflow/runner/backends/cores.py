"""Chooses, by measuring, whether a task is calculated on its thread or in another process.

Python runs one thread at a time, except inside a long array operation. So threads share out wide batches for nothing,
and get in each other's way on narrow ones. Processes never do, but each takes about half a second to start.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from dask.system import CPU_COUNT
from dask.task_spec import Task
from dask.typing import Key

from pebbleflow.memory import Budget
from pebbleflow.runner.backends.processes import CannotBeSent, Shared, TaskProcess, calculate
from pebbleflow.runner.backends.threads import in_background

# In processor time. A longer task is not tried beside another, because it could not be moved if they got in the way.
_SECONDS_OF_A_SHORT_TASK = 0.25
# Threads are judged each time that they have used this much side by side, by how busy they kept their cores.
_SECONDS_OF_A_TRIAL = 0.5
_BUSY_ENOUGH = 0.93
_SECONDS_BETWEEN_LOOKS = 0.05
# Python and its libraries take about 100 MB in each process, and the batches need the rest.
_BYTES_FOR_A_PROCESS = 250_000_000


class Cores:
    """`workers` threads may call `run` at once."""

    def __init__(self, workers: int, budget: Budget) -> None:
        self._budget = budget
        # The client calculates too. More processes than cores would only cost memory.
        self._most_processes = min(workers, CPU_COUNT) - 1
        self._changed = threading.Condition()
        self._processes: list[TaskProcess] = []
        self._free: list[TaskProcess] = []
        self._starting = self._waiting = self._on_threads = 0
        self._short_kinds: set[frozenset[Key]] = set()
        self._wants_processes = self._is_closed = False
        # Of the trial under way: the processor time that threads have used, and could have used.
        self._used = self._offered = 0.0
        self._clocks = time.process_time(), time.perf_counter()

    def run(self, task: Task, inputs: Mapping[Key, Any]) -> Any:
        # Tasks are alike if they run the same steps. One that runs none only moves rows about, which is quickest here.
        if not (kind := frozenset(key for key, value in inputs.items() if isinstance(value, Shared))):
            return task(inputs)
        if process := self._take_place(kind):
            try:
                return process.run(task, inputs)
            except CannotBeSent:
                self._count_threads(+1)
            finally:
                with self._changed:
                    self._free.append(process)
                    self._changed.notify_all()
        began = time.thread_time()
        try:
            return calculate(task, inputs)
        finally:
            is_short = time.thread_time() - began < _SECONDS_OF_A_SHORT_TASK
            (self._short_kinds.add if is_short else self._short_kinds.discard)(kind)
            self._count_threads(-1)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for process in self._processes:
            process.kill()

    def _take_place(self, kind: frozenset[Key]) -> TaskProcess | None:
        """Wait for a free process, or for leave to use this thread."""
        with self._changed:
            began, is_idle = time.process_time(), False
            self._waiting += 1
            try:
                while not self._is_closed:
                    if self._free:
                        return self._free.pop()
                    if is_idle or self._may_use_thread(kind):
                        self._count_threads(+1)
                        return None
                    self._wants_processes |= (now := time.process_time()) - began > _SECONDS_OF_A_SHORT_TASK
                    if self._wants_processes:
                        self._start_processes()
                    # A task that only waits, as for a network, is in no other's way.
                    is_idle = not self._changed.wait(_SECONDS_BETWEEN_LOOKS) and time.process_time() - now < 0.001
            finally:
                self._waiting -= 1
        raise CancelledError

    def _may_use_thread(self, kind: frozenset[Key]) -> bool:
        is_on_trial = kind in self._short_kinds and not self._wants_processes
        return not self._on_threads or is_on_trial or not self._most_processes

    def _count_threads(self, change: int) -> None:
        with self._changed:
            before, self._clocks = self._clocks, (time.process_time(), time.perf_counter())
            if self._on_threads > 1:
                self._used += self._clocks[0] - before[0]
                self._offered += (self._clocks[1] - before[1]) * min(self._on_threads, CPU_COUNT)
            if self._used > _SECONDS_OF_A_TRIAL:
                self._wants_processes |= self._used < _BUSY_ENOUGH * self._offered
                self._used = self._offered = 0.0
            self._on_threads += change
            self._changed.notify_all()

    def _start_processes(self) -> None:
        """One for each task that waits."""
        self._most_processes = min(self._most_processes, max(self._budget.total // _BYTES_FOR_A_PROCESS - 1, 0))
        while self._starting < self._waiting and len(self._processes) < self._most_processes:
            self._starting += 1
            self._processes.append(process := TaskProcess())
            in_background(partial(self._take_on, process))

    def _take_on(self, process: TaskProcess) -> None:
        has_started = process.start()
        with self._changed:
            self._starting -= 1
            if has_started:
                self._free.append(process)
            else:
                self._most_processes = 0  # Threads are slower, but give the same result.
            self._changed.notify_all()
