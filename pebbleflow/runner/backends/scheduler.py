"""Computes Dask graphs in the background, while the calling thread reads input and writes results."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import SimpleQueue
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, Self
from weakref import WeakSet

import dask.threaded
from dask.system import CPU_COUNT

if TYPE_CHECKING:
    from pebbleflow.runner.backends.cluster import Cluster


class Scheduler(Protocol):
    """Threads, or a cluster."""

    @property
    def workers(self) -> int:
        """How many tasks can run at once."""

    @property
    def cluster(self) -> Cluster | None:
        """Where remote workers are to be found."""

    def submit(self, graph: dict[Any, Any], keys: list[Any]) -> Future[Any]:
        """The future values of these keys."""


class ThreadedScheduler:
    """Dask's threaded scheduler. Graphs that are submitted together share `workers` threads."""

    def __init__(self, workers: int | None, cluster: Cluster | None = None) -> None:
        self.cluster = cluster
        self.workers: int = workers or CPU_COUNT
        self._pool = _DaemonPool(self.workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        # A running task cannot be stopped, but it has no side effects: Ctrl-C leaves it behind.
        self._pool.shutdown(wait=kind is not KeyboardInterrupt)

    def submit(self, graph: dict[Any, Any], keys: list[Any]) -> Future[Any]:
        """The future values of these keys."""
        if len(keys) == 1:
            # One task needs no ordering. It still gets a thread, so that the caller can give up on it.
            function, *arguments = graph[keys[0]]
            arguments = [
                graph.get(argument, argument) if isinstance(argument, str) else argument for argument in arguments
            ]
            return self._pool.submit(lambda: [function(*arguments)])
        return in_background(lambda: dask.threaded.get(graph, keys, pool=self._pool, callbacks=[]))


def in_background(calculate: Callable[[], Any]) -> Future[Any]:
    """On a thread of its own, which nothing waits for."""
    future: Future[Any] = Future()
    threading.Thread(target=_settle, args=(future, calculate), daemon=True).start()
    return future


class _DaemonPool(Executor):
    """Python waits at exit for a ThreadPoolExecutor's threads, however long their tasks take. Not for these."""

    def __init__(self, workers: int) -> None:
        self._max_workers = workers  # Dask reads this.
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with self._lock:
            if self._closed:
                raise RuntimeError("The run has ended.")
            self._queue.put((future, lambda: fn(*args, **kwargs)))
            if len(self._threads) < self._max_workers:
                self._threads.append(threading.Thread(target=self._work, name="pebbleflow-worker", daemon=True))
                self._threads[-1].start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock:
            self._closed = True
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads if wait else ():
            # In short waits, because Windows lets no Ctrl-C into a long one.
            while thread.is_alive():
                thread.join(0.1)

    def _work(self) -> None:
        while work := self._queue.get():
            if self._closed:
                work[0].cancel()
            else:
                _settle(*work)
            del work


def _settle(future: Future[Any], calculate: Callable[[], Any]) -> None:
    try:
        future.set_result(calculate())
    except BaseException as error:
        future.set_exception(error)


# The calls that a run gave up on.
left_behind: WeakSet[Future[Any]] = WeakSet()


def has_stuck_calls() -> bool:
    """Whether code that a run gave up on is still running. Python cannot stop a thread."""
    return any(not future.done() for future in list(left_behind))
