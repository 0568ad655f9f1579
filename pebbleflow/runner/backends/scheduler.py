"""Computes Dask graphs in the background, while the calling thread reads input and writes results."""

from __future__ import annotations

from concurrent.futures import Future
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, Self

import dask.threaded
from dask.system import CPU_COUNT

from pebbleflow.runner.backends.threads import DaemonPool, has_stuck_calls, in_background, left_behind

__all__ = ["Scheduler", "ThreadedScheduler", "has_stuck_calls", "in_background", "left_behind"]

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
        self._pool = DaemonPool(self.workers)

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
