"""Computes a graph on this machine, with Dask's own scheduler."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from dask.local import get_async
from dask.system import CPU_COUNT
from dask.task_spec import DataNode, Task, TaskRef
from dask.typing import Key

from pebbleflow.memory import budget
from pebbleflow.runner.backends.backend import Backend, Subgraph
from pebbleflow.runner.backends.cores import Cores
from pebbleflow.runner.backends.processes import Shared
from pebbleflow.threads import in_background

if TYPE_CHECKING:
    from pebbleflow.runner.backends.cluster import Cluster


class LocalBackend(Backend):
    """Each task gets a thread, which calculates it or has a process do so. A handle is a future."""

    is_local = True

    def __init__(self, workers: int | None, cluster: Cluster | None = None, foreseen_seconds: float = 0.0) -> None:
        super().__init__()
        self.cluster, self._workers = cluster, workers or CPU_COUNT
        self._cores = Cores(self._workers, budget())
        self._cores.foresee(foreseen_seconds)

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        self._cores.close(wait=exception[0] is not KeyboardInterrupt)

    @property
    def workers(self) -> int:
        return self._workers

    def _hold(self, value: Any) -> Future[Any]:
        handle: Future[Any] = Future()
        handle.set_result(value)
        return handle

    def _share(self, handle: Future[Any]) -> Future[Any]:
        return self._hold(Shared(handle.result()))

    def _submit(self, piece: Subgraph) -> list[Future[Any]]:
        if len(piece.tasks) == 1 and all(map(_has_value, piece.inputs.values())):
            # One task needs no ordering. It still gets a thread, so that the caller can give up on it.
            inputs = {key: handle.result() for key, handle in piece.inputs.items()}
            return [self._cores.start(task, inputs) for task in piece.tasks.values()]
        handles: list[Future[Any]] = [Future() for _ in piece.outputs]
        in_background(self._compute, piece).add_done_callback(partial(_hand_out, handles))
        return handles

    def _compute(self, piece: Subgraph) -> Any:
        graph: dict[Key, Any] = {key: DataNode(key, handle.result()) for key, handle in piece.inputs.items()}
        for key, task in piece.tasks.items():
            reads = list(task.dependencies)
            graph[key] = Task(key, partial(self._run, task, reads), *map(TaskRef, reads))
        return get_async(in_background, self._workers, graph, piece.outputs, callbacks=[])

    def _run(self, task: Task, reads: list[Key], *values: Any) -> Any:
        return self._cores.run(task, dict(zip(reads, values, strict=True)))

    def _fetch(self, handles: list[Future[Any]]) -> Future[list[Any]]:
        return in_background(lambda: [Shared.opened(handle.result()) for handle in handles])


def _hand_out(handles: list[Future[Any]], values: Future[Any]) -> None:
    for at, handle in enumerate(handles):
        if error := values.exception():
            handle.set_exception(error)
        else:
            handle.set_result(values.result()[at])


def _has_value(handle: Future[Any]) -> bool:
    return handle.done() and not handle.exception()
