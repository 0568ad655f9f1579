"""Computes a graph on this machine, with Dask's own scheduler."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

import dask.threaded
from dask.system import CPU_COUNT
from dask.task_spec import DataNode

from pebbleflow.runner.backends.backend import Backend, Piece
from pebbleflow.runner.backends.scheduler import _DaemonPool, in_background

if TYPE_CHECKING:
    from pebbleflow.runner.backends.cluster import Cluster


class LocalBackend(Backend):
    """A handle is a future."""

    def __init__(self, workers: int | None, cluster: Cluster | None = None) -> None:
        super().__init__()
        self.cluster, self._workers = cluster, workers or CPU_COUNT
        self._pool = _DaemonPool(self._workers)

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._pool.shutdown(wait=exception[0] is not KeyboardInterrupt)

    @property
    def workers(self) -> int:
        return self._workers

    def _hold(self, value: Any, is_shared: bool) -> Future[Any]:
        handle: Future[Any] = Future()
        handle.set_result(value)
        return handle

    def _submit(self, piece: Piece) -> list[Future[Any]]:
        handles: list[Future[Any]] = [Future() for _ in piece.outputs]
        in_background(partial(self._compute, piece, handles))
        return handles

    def _compute(self, piece: Piece, handles: list[Future[Any]]) -> None:
        try:
            inputs = {key: DataNode(key, handle.result()) for key, handle in piece.inputs.items()}
            values = dask.threaded.get(inputs | piece.tasks, piece.outputs, pool=self._pool, callbacks=[])
        except BaseException as error:
            for handle in handles:
                handle.set_exception(error)
        else:
            for handle, value in zip(handles, values, strict=True):
                handle.set_result(value)

    def _fetch(self, handles: list[Future[Any]]) -> Future[list[Any]]:
        return in_background(lambda: [handle.result() for handle in handles])
