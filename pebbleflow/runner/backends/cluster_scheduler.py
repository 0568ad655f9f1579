"""Computes a run's graphs on a dask.distributed cluster."""

from __future__ import annotations

import operator
import pickle
import threading
import time
from collections import Counter
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

import distributed

from pebbleflow.errors import PebbleflowError
from pebbleflow.limits import limit_settings
from pebbleflow.messages import command
from pebbleflow.runner.backends.cluster import Cluster, on_worker
from pebbleflow.runner.backends.parcels import Parcel, pack, perform
from pebbleflow.version import __version__

# Long enough for a nanny to restart the only worker.
_SECONDS_WITHOUT_WORKERS = 8
_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_TRIES = 4


class ClusterScheduler:
    """A value that tasks share is sent once, as a task: scattered data would die with its worker."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._threads = cluster, cluster.ready_threads()
        self._limits = pack(limit_settings())
        # By the value's id. Holding the value keeps that from being used again.
        self._shared: dict[int, tuple[Any, distributed.Future]] = {}
        # Each worker has its own: Dask drops the spare copies of one, and with them what they have calculated.
        self._parcels: dict[tuple[int, str], distributed.Future] = {}
        # The tasks of each graph under way, with the workers that they were meant for.
        self._pending: dict[Future[Any], list[tuple[distributed.Future, str]]] = {}
        self._trouble: PebbleflowError | None = None
        # All the workers that were seen, and those of them that had gone when no other was left.
        self._known, self._replaced = set(self._threads), set[str]()
        # Beside a `pebbleflow worker`, Dask may not move a task, or that one would take its share.
        self._is_strict = bool(cluster.remote_workers())
        self._lock, self._ended = threading.Lock(), threading.Event()

    @property
    def workers(self) -> int:
        return sum(self._threads.values())

    @property
    def cluster(self) -> Cluster:
        return self._cluster

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        with self._lock:
            self._release_all()

    def submit(self, graph: dict[Any, Any], keys: list[Any]) -> Future[Any]:
        """The future values of these keys. The graph's other entries are values, named by text, that they share."""
        future: Future[Any] = Future()
        self._send_graph(future, graph, keys)
        threading.Thread(target=self._settle, args=(future, graph, keys), daemon=True).start()
        return future

    def _release_all(self) -> None:
        """Dask cancels the tasks that no client wants."""
        tasks = [task for placed in list(self._pending.values()) for task, _ in placed]
        for task in (*tasks, *self._parcels.values(), *(sent for _, sent in self._shared.values())):
            task.release()
        self._shared, self._parcels = {}, {}

    def _send_graph(self, future: Future[Any], graph: dict[Any, Any], keys: list[Any]) -> None:
        with self._lock:
            if self._ended.is_set():
                raise CancelledError
            load = Counter(worker for placed in list(self._pending.values()) for _, worker in placed)
            tasks = self._pending[future] = []
            if self._trouble:
                raise self._trouble
            for key in keys:
                worker = min(self._threads, key=lambda address: load[address] / self._threads[address])
                load[worker] += 1
                tasks.append((self._send_task(graph, graph[key], worker), worker))

    def _send_task(self, graph: dict[Any, Any], call: tuple[Any, ...], worker: str) -> distributed.Future:
        parcels = [self._parcel(graph[a], worker) if isinstance(a, str) and a in graph else None for a in call[1:]]
        arguments = (on_worker(perform), __version__, self._limits, pack(call), *parcels)
        return self._send("batch", worker, operator.call, *arguments)

    def _parcel(self, value: Any, worker: str) -> distributed.Future:
        if id(value) not in self._shared:
            self._shared[id(value)] = value, self._send("steps", worker, bytes, pack(value))
        if (id(value), worker) not in self._parcels:
            sent = self._shared[id(value)][1]
            self._parcels[id(value), worker] = self._send("parcel", worker, operator.call, on_worker(Parcel), sent)
        return self._parcels[id(value), worker]

    def _send(self, kind: str, worker: str, *call: Any) -> distributed.Future:
        key = f"pebbleflow-{kind}-{uuid4().hex}"
        return self._cluster.submit(*call, key=key, workers=[worker], allow_other_workers=not self._is_strict)

    def _settle(self, future: Future[Any], graph: dict[Any, Any], keys: list[Any]) -> None:
        try:
            values = [pickle.loads(packed) for packed in self._gather(future, graph, keys)]
            error: BaseException | None = next((v for v in values if isinstance(v, PebbleflowError)), None)
        except BaseException as raised:
            error = raised if self._ended.is_set() else self._explained(raised)
        for task, _ in self._pending.pop(future):
            task.release()
        with suppress(InvalidStateError):  # The watch was first.
            if error:
                future.set_exception(error)
            else:
                future.set_result(values)

    def _gather(self, future: Future[Any], graph: dict[Any, Any], keys: list[Any]) -> list[bytes]:
        for _ in range(_MOST_TRIES):
            placed = self._pending[future]
            try:
                return self._cluster.client.gather([task for task, _ in placed])
            except Exception:
                with self._lock:
                    if not self._replaced.issuperset(worker for _, worker in placed):
                        raise
            self._send_graph(future, graph, keys)
        raise self._dying()

    def _dying(self) -> PebbleflowError:
        fix = "They may have run out of memory: see their logs" + command(", and their --memory-limit.", ".")
        return self._cluster.error("Each worker that took up one of the batches died.", fix)

    def _follow(self, threads: dict[str, int]) -> None:
        """A task that was meant for one worker, and found none at all, is not given to a new one. Send it again."""
        becomes_strict = not self._is_strict and bool(self._cluster.remote_workers())
        with self._lock:
            is_stranded = self._is_strict and not threads.keys() >= self._threads.keys()
            self._is_strict |= becomes_strict
            if becomes_strict or is_stranded or threads.keys().isdisjoint(self._threads):
                self._replaced |= self._known
                self._release_all()
            self._threads = threads
            self._known |= threads.keys()

    def _explained(self, error: BaseException) -> BaseException:
        try:
            self._cluster.threads()
            self._cluster.check_versions()
        except PebbleflowError as cause:
            return cause
        if isinstance(error, distributed.KilledWorker):
            return self._dying()
        if isinstance(error, ImportError):
            return self._cluster.error(f"A worker cannot run pebbleflow ({error}).", "Install it there again.")
        if isinstance(error, CancelledError):
            return self._cluster.error("The cluster cancelled the work.", "See the scheduler's log, and run again.")
        return self._cluster.lost() if isinstance(error, OSError) else error

    def _watch(self) -> None:
        """Follow the workers as they come and go. Left to itself, Dask waits for ever for one."""
        last_seen = time.monotonic()
        try:
            while not self._ended.wait(_SECONDS_BETWEEN_LOOKS):
                if threads := self._cluster.threads():
                    self._follow(threads)
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                    raise self._cluster.error(
                        "All the workers have gone.", "See their logs, start some, and run again."
                    )
        except PebbleflowError as trouble:
            self._trouble = trouble
            for future in list(self._pending):
                with suppress(InvalidStateError):
                    future.set_exception(trouble)
