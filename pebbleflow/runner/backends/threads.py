"""Threads that nothing waits for, since Python cannot stop one."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from queue import SimpleQueue
from typing import Any
from weakref import WeakSet

from pebbleflow.errors import PebbleflowError


def in_background(calculate: Callable[[], Any]) -> Future[Any]:
    """On a thread of its own, which nothing waits for."""
    future: Future[Any] = Future()
    threading.Thread(target=_settle, args=(future, calculate), daemon=True).start()
    return future


class _Forgetful(Future[Any]):
    """Drops a callback once it is called. Dask's refers back to the future, which would keep its rows alive."""

    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        once = [fn]
        super().add_done_callback(lambda future: once.pop()(future))


class DaemonPool(Executor):
    """Python waits at exit for a ThreadPoolExecutor's threads, however long their tasks take. Not for these."""

    def __init__(self, workers: int) -> None:
        self._max_workers = workers  # Dask reads this.
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = _Forgetful()
        with self._lock:
            if self._closed:
                raise CancelledError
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
    except (PebbleflowError, CancelledError) as error:
        # Its traceback would keep the task's rows, and so their files, until the next garbage collection.
        future.set_exception(error.with_traceback(None))
    except BaseException as error:
        future.set_exception(error)


# The calls that a run gave up on.
left_behind: WeakSet[Future[Any]] = WeakSet()


def has_stuck_calls() -> bool:
    """Whether code that a run gave up on is still running. Python cannot stop a thread."""
    return any(not future.done() for future in list(left_behind))
