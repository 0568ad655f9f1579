"""A process that calculates tasks for a client on the same machine.

It is a fresh Python on two pipes. `multiprocessing` would run the user's script again in it, unless that had a
`__main__` guard, and would leave it behind if the client were killed.
"""

from __future__ import annotations

import gc
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from itertools import count
from queue import SimpleQueue
from typing import IO, Any
from weakref import WeakValueDictionary

from dask.task_spec import Task
from dask.typing import Key

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.parser import allow_deep_formulas
from pebbleflow.memory import Budget, keep_freed_memory
from pebbleflow.messages import say

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_READY = b"pebbleflow is ready\n"
_numbers = count()


class CannotBeSent(Exception):
    """The task holds something that exists only in the client, such as an open file."""


class Shared:
    """A value that many tasks read. A process is sent it once, and keeps it for as long as the client does."""

    def __init__(self, value: Any) -> None:
        self.value, self.number = value, next(_numbers)

    @staticmethod
    def opened(value: Any) -> Any:
        return value.value if isinstance(value, Shared) else value


def calculate(task: Task, inputs: Mapping[Key, Any], budget: Budget) -> Any:
    with budget.applied():
        return task({key: Shared.opened(value) for key, value in inputs.items()})


class TaskProcess:
    """Any thread may `kill`. Two may `run` tasks at once, if it `has_all` the shared values of both."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._is_killed = threading.Lock(), False
        self._writing, self._reading = threading.Lock(), threading.Lock()
        self._sent: WeakValueDictionary[int, Shared] = WeakValueDictionary()

    def start(self) -> bool:
        """Whether it became ready. In a program that embeds Python, there may be no Python to start."""
        with self._lock, suppress(OSError):
            if not self._is_killed and os.path.basename(sys.executable or "").lower().startswith("python"):
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    # Ctrl-C is for the client alone.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        with suppress(OSError, ValueError):
            # A site's own start-up code may print first.
            return any(line.endswith(_READY) for line in self._process and self._process.stdout or ())
        return False

    def has_all(self, numbers: Iterable[int]) -> bool:
        return all(number in self._sent for number in numbers)

    def run(self, task: Task, inputs: Mapping[Key, Any], budget: Budget) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        shared = {key: value for key, value in inputs.items() if isinstance(value, Shared)}
        new = {one.number: one for one in shared.values() if one.number not in self._sent}
        own = {key: value for key, value in inputs.items() if key not in shared}
        numbers = {key: one.number for key, one in shared.items()}
        try:
            request = _packed((task, own, numbers, new, list(self._sent), budget))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise CannotBeSent from error
        try:
            with ExitStack() as turn:
                with self._writing:
                    _write(self._process.stdin, request)
                    turn.enter_context(self._reading)  # Answers come in the order of the requests.
                answer = _read(self._process.stdout)
        except (OSError, EOFError, ValueError):
            raise PebbleflowError(
                "A process that was calculating this run died. The system may have ended it for lack of memory.",
                fix=say("Close other programs, or {pass workers} to calculate one batch at a time.", workers=1),
            ) from None
        value, error_raised = _unpacked(answer)
        if not isinstance(error_raised, CannotBeSent):
            self._sent.update(new)
        if error_raised:
            raise error_raised
        return value

    def kill(self) -> None:
        with self._lock:
            self._is_killed = True
        if self._process:
            with suppress(OSError), self._process:  # This closes the pipes, and waits.
                self._process.kill()


def serve() -> None:
    """The process's whole life."""
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    # Nothing else may use the pipes. On Windows, a library that merely looked at one would hang.
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    gc.set_threshold(100_000)
    keep_freed_memory()
    allow_deep_formulas()
    import pebbleflow.engine  # noqa: F401  (while the client's threads still do the work)

    inbox: SimpleQueue[list[bytearray]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    answers.write(_READY)
    answers.flush()
    kept: dict[int, Shared] = {}
    while True:
        _write(answers, _answer(inbox.get(), kept))


def _listen(requests: IO[bytes], inbox: SimpleQueue[list[bytearray]]) -> None:
    """However the client ends, its pipe closes. That ends this process, even in the middle of a task."""
    try:
        while True:
            inbox.put(_read(requests))
    finally:
        os._exit(0)


def _answer(request: list[bytearray], kept: dict[int, Shared]) -> list[memoryview]:
    try:
        task, own, numbers, new, still_used, budget = _unpacked(request)
    except (ImportError, AttributeError):  # Such as a function of the user's script.
        return _packed((None, CannotBeSent()))
    for number in kept.keys() - still_used:
        del kept[number]
    kept.update(new)
    try:
        return _packed((calculate(task, own | {key: kept[number] for key, number in numbers.items()}, budget), None))
    except Exception as error:
        if not isinstance(error, PebbleflowError):
            error.add_note(traceback.format_exc())
        return _packed((None, error))


def _packed(value: Any) -> list[memoryview]:
    """A small pickle, and then each large array's own memory, which is not copied."""
    arrays: list[memoryview] = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < 1 << 16:
            return True
        arrays.append(buffer.raw())
        return False

    allow_deep_formulas()
    return [memoryview(pickle.dumps(value, 5, buffer_callback=is_small)), *arrays]


def _unpacked(parts: list[bytearray]) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])


def _write(pipe: IO[bytes], parts: list[memoryview]) -> None:
    pipe.write(b" ".join(b"%d" % part.nbytes for part in parts) + b"\n")
    pipe.writelines(parts)
    pipe.flush()


def _read(pipe: Any) -> list[bytearray]:
    sizes = pipe.readline()
    parts = [bytearray(int(size)) for size in sizes.split()]
    if not sizes.endswith(b"\n") or any(pipe.readinto(part) < len(part) for part in parts):
        raise EOFError
    return parts
