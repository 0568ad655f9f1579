"""A Dask graph that may grow while it is computed, and whose values reach the calling thread in order.

    backend.put("steps", step_tasks)
    backend.share("steps")                                  # sent to each process once

    def wanted():                                           # asked only as fast as the values are taken
        for number, rows in enumerate(read_csv()):
            backend.put(("rows", number), rows)
            backend.add(Task(("result", number), run_stage, TaskRef("steps"), TaskRef(("rows", number))))
            yield ("result", number)

    for result in backend.values(wanted(), check_cancel):
        write(result)

A task may run twice, and in another process. Work that must be done once, on the client, is no task: it takes its
inputs from `values`, and gives its outputs to `put`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from dask.task_spec import Task
from dask.typing import Key

if TYPE_CHECKING:
    from pebbleflow.runner.backends.cluster import Cluster

# Windows lets no Ctrl-C into a long wait.
_SECONDS_BETWEEN_LOOKS = 0.05


@dataclass(frozen=True)
class Subgraph:
    """The part of the graph that is started at one time."""

    # Each comes after those that it reads.
    tasks: dict[Key, Task]
    # The handles of what they read from outside the piece.
    inputs: dict[Key, Any]
    # The tasks whose values outlast the piece.
    outputs: list[Key]


class Backend(ABC):
    """Threads, processes or a cluster. Use it in a `with`, whose end cancels what is left, and from one thread.

    Nothing runs until a wanted key needs it. A key is forgotten, and may be used again, once it has been started and so
    have all the tasks that read it. To read it or ask for it after that, `keep` it.
    """

    # Where remote workers are to be found.
    cluster: Cluster | None = None
    # Whether its values lie on the client's own machine.
    is_local = False

    def __init__(self) -> None:
        self._waiting: dict[Key, Task] = {}
        # A handle is whatever keeps a value, or its promise, alive where it is.
        self._handles: dict[Key, Any] = {}
        # One for each waiting task that reads the key, and one for each `keep`.
        self._uses = Counter[Key]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._waiting.clear()
        self._handles.clear()

    @property
    @abstractmethod
    def workers(self) -> int:
        """How many tasks can run at once."""

    def add(self, *tasks: Task) -> None:
        """Each names what it reads with `TaskRef(key)`, or a `List` of those. Its function must be importable."""
        for task in tasks:
            self._waiting[task.key] = task
            self._uses.update(task.dependencies)

    def put(self, key: Key, value: Any) -> None:
        """A value that the client has."""
        self._handles[key] = self._hold(value)

    def share(self, key: Key) -> None:
        """Many tasks will read it, as they do a program. Each process unpacks it once. It is kept until `release`."""
        self.keep(key)
        self._start([key])
        self._handles[key] = self._share(self._handles[key])

    def keep(self, *keys: Key) -> None:
        """Until `release`, these stay where they are calculated, for tasks that are added later."""
        self._uses.update(keys)

    def release(self, *keys: Key) -> None:
        """Undo one `keep` or `share`. What nothing else uses is forgotten, even if it has not run."""
        released = list(keys)
        while released:
            key = released.pop()
            self._uses[key] -= 1
            if self._uses[key] <= 0:
                del self._uses[key]
                self._handles.pop(key, None)
                released += self._waiting.pop(key).dependencies if key in self._waiting else ()

    def start(self, keys: Sequence[Key]) -> Future[list[Any]]:
        """The future values of these keys, or the exception of a task that they need."""
        self.keep(*keys)
        self._start(keys)
        values = self._fetch([self._handles[key] for key in keys])
        self.release(*keys)
        return values

    def values(self, wanted: Iterable[Key], check_cancel: Callable[[], None] = lambda: None) -> Iterator[Any]:
        """The values, in this order. At most two for each worker are started and not yet taken.

        `wanted` may be a generator that adds to the graph as it goes, and that takes other `values` itself.
        """
        started: deque[Future[list[Any]]] = deque()
        for key in wanted:
            started.append(self.start([key]))
            while len(started) >= 2 * self.workers:
                yield _awaited(started.popleft(), check_cancel)
        while started:
            yield _awaited(started.popleft(), check_cancel)

    def _start(self, keys: Sequence[Key]) -> None:
        tasks: dict[Key, Task] = {}
        path = list(keys)
        while path:
            if path[-1] in self._handles or path[-1] in tasks:
                path.pop()
            elif unseen := [k for k in self._waiting[path[-1]].dependencies if not (k in self._handles or k in tasks)]:
                path += unseen
            else:
                key = path.pop()
                tasks[key] = self._waiting.pop(key)
        if tasks:
            reads = Counter(key for task in tasks.values() for key in task.dependencies)
            inputs = {key: self._handles[key] for key in reads if key not in tasks}
            outputs = [key for key in tasks if self._uses[key] > reads[key]]
            self._handles.update(
                zip(outputs, self._submit(Subgraph(_fused(tasks, outputs), inputs, outputs)), strict=True)
            )
            self.release(*reads.elements())

    @abstractmethod
    def _hold(self, value: Any) -> Any:
        """A handle for a value of the client's."""

    @abstractmethod
    def _share(self, handle: Any) -> Any:
        """A handle for the same value, which each process unpacks once."""

    @abstractmethod
    def _submit(self, piece: Subgraph) -> list[Any]:
        """A handle for each of its outputs."""

    @abstractmethod
    def _fetch(self, handles: list[Any]) -> Future[list[Any]]:
        """Their values, on the client."""


def _fused(tasks: dict[Key, Task], outputs: list[Key]) -> dict[Key, Task]:
    """A chain becomes one task, so that what is passed along it is never pickled."""
    readers = Counter([*outputs, *(key for task in tasks.values() for key in task.dependencies)])
    chains: dict[Key, list[Task]] = {}
    for key, task in tasks.items():
        before = [read for read in task.dependencies if read in tasks]
        chains[key] = chains.pop(before[0]) if len(before) == 1 and readers[before[0]] == 1 else []
        chains[key].append(task)
    return {key: Task.fuse(*chain, key=key) if chain[1:] else chain[0] for key, chain in chains.items()}


def _awaited(future: Future[list[Any]], check_cancel: Callable[[], None]) -> Any:
    check_cancel()
    while not wait([future], _SECONDS_BETWEEN_LOOKS).done:
        check_cancel()
    return future.result()[0]
