"""Computes a graph on a dask.distributed cluster. Dask places the tasks, and repeats those that a dead worker had."""

from __future__ import annotations

import operator
import threading
import time
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self
from uuid import uuid4
from weakref import WeakSet

import distributed
from dask.task_spec import Task, TaskRef
from dask.typing import Key

from pebbleflow.errors import PebbleflowError
from pebbleflow.limits import limit_settings
from pebbleflow.memory import budget
from pebbleflow.messages import command
from pebbleflow.runner.backends.backend import Backend, Subgraph
from pebbleflow.runner.backends.cluster import Cluster, on_worker
from pebbleflow.runner.backends.parcels import new_parcel, pack, perform_task, unpack
from pebbleflow.version import __version__

# Long enough for a nanny to restart the only worker.
_SECONDS_WITHOUT_WORKERS = 8
_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True, eq=False)
class _Handle:
    """A value of the client's travels inside a task, because scattered data would die with its worker."""

    # Of the client's own values. One that is not shared goes with each task that reads it.
    packed: bytes | None = None
    future: distributed.Future | None = None
    is_shared: bool = False

    @property
    def argument(self) -> TaskRef | bytes | None:
        return TaskRef(self.future.key) if self.future else self.packed


class ClusterBackend(Backend):
    """The scheduler sees the graph's edges, but its tasks and values only as bytes: it may have no pebbleflow."""

    cluster: Cluster

    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self.cluster, self._threads = cluster, cluster.ready_threads()
        self._limits = pack((limit_settings(), replace(budget(), workers=max(self.workers, 1))))
        self._token, self._numbers = uuid4().hex, count()
        self._futures: WeakSet[distributed.Future] = WeakSet()
        self._fetches: set[Future[list[Any]]] = set()
        self._trouble: PebbleflowError | None = None
        # Beside a `pebbleflow worker`, tasks must name the ordinary workers, or that one would take its share.
        self._is_restricted = bool(cluster.remote_workers())
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        # Dask cancels the tasks that no client wants.
        for future in list(self._futures):
            future.release()
        super().__exit__(*exception)

    @property
    def workers(self) -> int:
        return sum(self._threads.values())

    def _hold(self, value: Any) -> _Handle:
        return _Handle(pack(value))

    def _share(self, handle: _Handle) -> _Handle:
        key = self._new_key("steps")
        (future,) = self._send([Task(key, operator.call, on_worker(new_parcel), __version__, handle.argument)], [key])
        return _Handle(handle.packed, future, is_shared=True)

    def _submit(self, piece: Subgraph) -> list[_Handle]:
        names = {key: self._new_key("batch") for key in piece.tasks}
        sources: dict[Key, TaskRef | bytes | None] = {key: TaskRef(name) for key, name in names.items()}
        sources |= {key: one.argument for key, one in piece.inputs.items()}
        anywhere = {key for key, one in piece.inputs.items() if one.packed or one.is_shared}
        tasks = []
        for key, task in piece.tasks.items():
            reads = list(task.dependencies)
            call = on_worker(perform_task), __version__, self._limits, pack((task, reads)), *map(sources.get, reads)
            # Dask spreads these over all workers. It would keep others near what they read, which is only the steps.
            tasks.append(Task(names[key], operator.call, *call, _data_producer=anywhere.issuperset(reads)))
        return [_Handle(future=future) for future in self._send(tasks, [names[key] for key in piece.outputs])]

    def _new_key(self, kind: str) -> str:
        return f"pebbleflow-{kind}-{self._token}{next(self._numbers):08x}"

    def _send(self, tasks: list[Task], keys: list[Any]) -> list[distributed.Future]:
        if self._trouble:
            raise self._trouble
        workers = list(self._threads) if self._is_restricted else None
        futures = self.cluster.submit_graph({task.key: task for task in tasks}, keys, workers)
        self._futures.update(futures)
        return futures

    def _fetch(self, handles: list[_Handle]) -> Future[list[Any]]:
        values: Future[list[Any]] = Future()
        self._fetches.add(values)
        values.add_done_callback(self._fetches.discard)
        threading.Thread(target=self._gather, args=(handles, values), daemon=True).start()
        return values

    def _gather(self, handles: list[_Handle], values: Future[list[Any]]) -> None:
        with suppress(InvalidStateError):  # The watch was first.
            try:
                if self._trouble:
                    raise self._trouble
                gathered = iter(self.cluster.client.gather([one.future for one in handles if not one.packed]))
                values.set_result([unpack(one.packed or next(gathered)) for one in handles])
            except BaseException as error:
                is_clear = self._ended.is_set() or isinstance(error, PebbleflowError)
                values.set_exception(error if is_clear else self._explained(error))

    def _explained(self, error: BaseException) -> BaseException:
        try:
            self.cluster.threads()
            self.cluster.check_versions()
        except PebbleflowError as cause:
            return cause
        if isinstance(error, distributed.KilledWorker):
            fix = "They may have run out of memory: see their logs" + command(", and their --memory-limit.", ".")
            return self.cluster.error("Each worker that took up one of the batches died.", fix)
        if isinstance(error, ImportError):
            return self.cluster.error(f"A worker cannot run pebbleflow ({error}).", "Install it there again.")
        if isinstance(error, CancelledError):
            return self.cluster.error("The cluster cancelled the work.", "See the scheduler's log, and run again.")
        return self.cluster.lost() if isinstance(error, OSError) else error

    def _watch(self) -> None:
        """Follow the workers as they come and go. Left to itself, Dask waits for ever for one."""
        last_seen = time.monotonic()
        try:
            while not self._ended.wait(_SECONDS_BETWEEN_LOOKS):
                if threads := self.cluster.threads():
                    self._threads, last_seen = threads, time.monotonic()
                    self._is_restricted = self._is_restricted or bool(self.cluster.remote_workers())
                    if self._is_restricted:
                        self.cluster.restrict(self._token, list(threads))
                elif time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                    raise self.cluster.error("All the workers have gone.", "See their logs, start some, and run again.")
        except PebbleflowError as trouble:
            self._trouble = trouble
            for values in list(self._fetches):
                with suppress(InvalidStateError):
                    values.set_exception(trouble)
