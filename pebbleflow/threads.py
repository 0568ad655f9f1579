"""Threads that nothing waits for, since Python cannot stop one."""

import _thread
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any
from weakref import WeakSet

from pebbleflow.errors import PebbleflowError


def in_background(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """On a thread of its own. A ThreadPoolExecutor holds up Python's exit, and fails once the main thread has ended."""
    future = _Forgetful()
    # Thread.start would wait for the thread to run, which beside a busy one takes many milliseconds.
    _thread.start_new_thread(partial(_settle, future, function), arguments)
    return future


def users_call_in_background(function: Callable[[], Any]) -> Future[Any]:
    """The same, on a thread that `threading` knows, as debuggers and `multiprocessing` need."""
    future = _Forgetful()
    threading.Thread(target=_settle, args=(future, function), daemon=True).start()
    return future


class _Forgetful(Future[Any]):
    """Drops a callback once it is called. Dask's refers back to the future, which would keep its rows alive."""

    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        once = [fn]
        super().add_done_callback(lambda future: once.pop()(future))


def _settle(future: Future[Any], function: Callable[..., Any], *arguments: Any) -> None:
    try:
        future.set_result(function(*arguments))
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
