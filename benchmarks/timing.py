"""Time a command on chosen cores, and watch its memory."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

CAN_PIN = hasattr(psutil.Process, "cpu_affinity")  # macOS cannot
CORES = len(psutil.Process().cpu_affinity()) if CAN_PIN else os.cpu_count() or 1


class Failed(Exception):
    """A command failed, or gave a wrong answer."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    printed: str = ""
    # Of the command and the processes that it started.
    processor_seconds: float = 0.0


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep this process, and those that it starts, to one core or two."""
    if not CAN_PIN:
        yield
        return
    process = psutil.Process()
    allowed = process.cpu_affinity()
    process.cpu_affinity([allowed[-1], allowed[0]][:cores])  # neighbours may be two threads of one core
    try:
        yield
    finally:
        process.cpu_affinity(allowed)


def time_call(call: Callable[[], object]) -> float:
    with pinned(1):
        start = time.perf_counter()
        call()
        return time.perf_counter() - start


def user_environment() -> dict[str, str]:
    """An installed program has its bytecode cached."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return environment | {"PYTHONIOENCODING": "utf-8"}


def time_command(command: list[object], folder: Path, cores: int = 1) -> Timing:
    words = [str(word) for word in command]
    environment = user_environment()
    with pinned(cores):
        start = time.perf_counter()
        child = subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with watched([child.pid]) as usage:
        printed, complaints = child.communicate()
        seconds = time.perf_counter() - start
    if child.returncode:
        raise Failed(f"{' '.join(words)} failed:\n{complaints.decode(errors='replace')}")
    return Timing(seconds, usage.peak_bytes, printed.decode(errors="replace"), usage.processor_seconds)


class Usage:
    """What some processes, and all that they start, use together."""

    def __init__(self, pids: list[int]) -> None:
        self._pids = pids
        self._seconds: dict[int, float] = {}
        self.peak_bytes = 0

    @property
    def processor_seconds(self) -> float:
        """Since each began."""
        return sum(self._seconds.values())

    def watch(self, finished: threading.Event) -> None:
        while not finished.is_set():
            family = self._family()
            # Looking for children reads every process of the machine, so it is done less often.
            for _ in range(20):
                self._sample(family)
                if finished.wait(0.01):
                    break

    def _family(self) -> list[psutil.Process]:
        family = []
        for pid in self._pids:
            with suppress(psutil.Error):
                family += [process := psutil.Process(pid), *process.children(recursive=True)]
        return family

    def _sample(self, family: list[psutil.Process]) -> None:
        size = 0
        for member in family:
            with suppress(psutil.Error):
                self._seconds[member.pid] = sum(member.cpu_times()[:2])
                size += member.memory_info().rss
        self.peak_bytes = max(self.peak_bytes, size)


@contextmanager
def watched(pids: list[int]) -> Iterator[Usage]:
    usage, finished = Usage(pids), threading.Event()
    watcher = threading.Thread(target=usage.watch, args=(finished,), daemon=True)
    watcher.start()
    try:
        yield usage
    finally:
        finished.set()
        watcher.join()


def on_one_core_and_two(run: Callable[[int], Timing], turns: int) -> tuple[Timing, Timing]:
    """The best of each. They are run in turns, so that a busy spell of the machine slows both alike."""
    ones, twos = zip(*((run(1), run(2)) for _ in range(turns)), strict=True)
    return best(list(ones)), best(list(twos))


def best(timings: list[Timing]) -> Timing:
    """The quickest, with the most memory that any took."""
    return replace(min(timings, key=lambda each: each.seconds), peak_bytes=max(each.peak_bytes for each in timings))
