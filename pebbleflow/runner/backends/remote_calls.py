"""Has a `pebbleflow worker` make a step's calls."""

from __future__ import annotations

import operator
import pickle
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from uuid import uuid4

import distributed

from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import command
from pebbleflow.runner.backends.cluster import RESOURCE_PREFIX, Cluster, on_worker
from pebbleflow.runner.backends.parcels import Parcel, pack
from pebbleflow.runner.backends.remote_workers import Request, answer
from pebbleflow.secrecy import scrub
from pebbleflow.values import Table
from pebbleflow.version import __version__
from pebbleflow.workers.answers import Answer
from pebbleflow.workers.spec import WorkerFailed, WorkerSpec

_SECONDS_BETWEEN_LOOKS = 0.25


class NoWorker(PebbleflowError):
    """No worker offers the function just now. Nothing was called."""


class RemoteCaller:
    """The `call` of a `WorkerExecutor`. Threads may share it.

    Each call is a task bound to one worker, so Dask never repeats it elsewhere: that is for the step's policy.
    """

    def __init__(self, cluster: Cluster, spec: WorkerSpec, inputs: Mapping[str, Table]) -> None:
        self._cluster, self._name = cluster, spec.name
        self._request = pack(Request(spec.name, spec.interface, dict(inputs)))
        self._parcels: dict[str, distributed.Future] = {}
        self._under_way = Counter[str]()
        self._lock = threading.Lock()
        # Of the source that really ran. More than one if it was edited meanwhile, or differs between workers.
        self.hashes: set[str] = set()

    def __call__(self, rows: Table | None) -> Answer:
        """Raises NotReady, WorkerFailed (also if the worker dies), NoWorker, or another PebbleflowError."""
        worker = self._take_worker()
        try:
            sha256, end = pickle.loads(self._ask(worker, rows))
        except PebbleflowError:
            raise
        except Exception:
            self._cluster.threads()  # This raises the clearer error, if the connection has gone.
            raise
        finally:
            with self._lock:
                self._under_way[worker] -= 1
        self.hashes.update(filter(None, [sha256]))
        if isinstance(end, PebbleflowError):
            end.cause = scrub(end.cause)
        if isinstance(end, Exception):
            raise end
        return end

    def absence(self) -> NoWorker | None:
        """Why no call can be made just now, if that is so."""
        return None if self._cluster.remote_workers(self._name) else self._no_worker()

    def _no_worker(self) -> NoWorker:
        fix = "Start one" + command(f" with `pebbleflow worker MODULE --scheduler {self._cluster.address}`.", ".")
        return NoWorker(f'No worker offers "{self._name}".', fix=fix)

    def _take_worker(self) -> str:
        if not (workers := self._cluster.remote_workers(self._name)):
            raise self._no_worker()
        with self._lock:
            worker = min(workers, key=self._under_way.__getitem__)
            self._under_way[worker] += 1
        return worker

    def _ask(self, worker: str, rows: Table | None) -> bytes:
        with self._lock:
            if worker not in self._parcels:
                self._parcels[worker] = self._send(worker, on_worker(Parcel), self._request)
        queue = distributed.Queue(client=self._cluster.client)
        task = self._send(worker, on_worker(answer), __version__, queue.name, self._parcels[worker], pack(rows))
        try:
            error = self._wait_for(task, worker)
            if queue.qsize():
                return queue.get()
        finally:
            task.release()
            with suppress(Exception):  # The scheduler may have gone.
                queue.close()
        if error and not isinstance(error, distributed.KilledWorker):
            cause = f"The worker at {worker} cannot run pebbleflow ({scrub(str(error))})."
            raise self._cluster.error(cause, f"Install pebbleflow {__version__} there, and restart it.")
        raise WorkerFailed(f"The worker at {worker} died during the call.", fix="See its log, and start it again.")

    def _wait_for(self, task: distributed.Future, worker: str) -> BaseException | None:
        """Until the task has ended, or its worker has gone."""
        while True:
            with suppress(TimeoutError):
                return task.exception(timeout=_SECONDS_BETWEEN_LOOKS)
            if worker not in self._cluster.remote_workers(self._name):
                return None

    def _send(self, worker: str, *call: object) -> distributed.Future:
        key = f"pebbleflow-{self._name}-{uuid4().hex}"
        return self._cluster.submit(
            operator.call, *call, key=key, workers=[worker], resources={RESOURCE_PREFIX + self._name: 1}
        )
