"""A run's memory budget. Every size of batch, partition and block is a share of it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pebbleflow.errors import UsageError
from pebbleflow.limits import LimitError
from pebbleflow.messages import WHOM_TO_ASK, command, option, say

MEMORY_SETTING = "PEBBLEFLOW_MAX_MEMORY"
_MB = 1_000_000
_CORES = os.cpu_count() or 1
# A worker also holds a formula's working arrays and its task's rows, and has rows waiting on either side.
_BATCHES_TO_A_WORKER = 6
# Larger batches are no faster.
_LARGEST_BATCH = 192 * _MB
# What the batches of a default run take together, and the least that each gets if there are many.
_MODEST_BATCHES, _MODEST_BATCH = 256 * _MB, 64 * _MB
# Whatever is held whole is copied at least once: as it is put together, read by a formula, or written.
_COPIES = 2
# Arrow addresses a column's text with 32 bits.
_MOST_TEXT = 2**31 - 1
# M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. A thread's own arena would be given back regardless.
_ALLOCATOR_SETTINGS = {-1: 400 << 20, -3: 32 << 20, -8: 1}
_TEXT_LIMIT = "one column or array holds at most 2.1 GB"
_SMALLER = "Calculate less at a time: run the pebble for each row or group, or make its arrays and texts smaller."


class NotEnoughMemory(LimitError):
    """Something that must be held whole does not fit."""


@dataclass(frozen=True)
class Budget:
    """Sizes are in bytes. Unless one is `chosen`, they follow the machine on which they are asked for."""

    chosen: int | None = None
    # How many batches are calculated at once.
    workers: int = 1

    @staticmethod
    def of(memory: str | int | None, workers: int = 1) -> Budget:
        """From what a user gave, or else from the environment."""
        if memory is not None:
            return Budget(_parse_size(memory, option("memory")), workers)
        setting = os.environ.get(MEMORY_SETTING)
        return Budget(_parse_size(setting, MEMORY_SETTING) if setting else None, workers)

    def __reduce__(self) -> tuple[type[Budget], tuple[int | None, int]]:
        return Budget, (self.chosen, self.workers)

    @cached_property
    def total(self) -> int:
        return self.chosen or machine_memory() * 4 // 5

    @cached_property
    def _share(self) -> int:
        # The other workers of a cluster have memory of their own.
        return self.total // (self.workers if self.chosen else min(self.workers, _CORES))

    @cached_property
    def batch(self) -> int:
        """For the cells of the executions that are calculated together."""
        modest = _LARGEST_BATCH if self.chosen else max(_MODEST_BATCHES // self.workers, _MODEST_BATCH)
        return min(self._share // _BATCHES_TO_A_WORKER, modest, _LARGEST_BATCH)

    @cached_property
    def wide_batch(self) -> int:
        """For those of a model whose time would otherwise go on numpy's calls, and not on its work."""
        return min(self._share // 3, 3 * self.batch, 2 * _LARGEST_BATCH)

    @cached_property
    def array(self) -> int:
        """For one of the arrays that a formula makes on its way."""
        return self.batch // 4

    @property
    def partition(self) -> int:
        """For the rows that a task takes, and for those that it gives."""
        return self.batch // 4

    @property
    def block(self) -> int:
        """For the rows that are read or written at a time."""
        return self.batch // 8

    @property
    def waiting(self) -> int:
        """For the rows that wait in one place. Any more go to a temporary file."""
        return min(self.total // 10, 96 * _MB)

    def holds(self, size: float) -> bool:
        return _COPIES * size <= self.total

    def check(self, size: float, what: str, *, place: str = "", fix: str = _SMALLER) -> None:
        """Refuse what must be held whole, if it is too large. `what` is the subject of a sentence."""
        if not self.holds(size):
            needed = _COPIES * size
            source = "" if self.chosen else ", which is four fifths of this machine's memory"
            enough = _enough_for(needed)
            more = command(option("memory", enough, "pass"), f"raise the memory budget to {enough}")
            raise NotEnoughMemory(
                f"{what} would take about {shown_size(size)}, and {shown_size(needed)} to work with. "
                f"The memory budget is {shown_size(self.total)}{source}.",
                place=place,
                fix=fix + say(" Or, on a machine that has the memory, {}.", more) + WHOM_TO_ASK,
            )

    @contextmanager
    def applied(self) -> Iterator[None]:
        """In this thread, it is what `budget()` gives, and running out of memory is an error for users."""
        token = _BUDGET.set(self)
        try:
            with out_of_memory_explained():
                yield
        finally:
            _BUDGET.reset(token)


_BUDGET: ContextVar[Budget] = ContextVar("budget")


def keep_freed_memory() -> None:
    """For a process of our own. Linux's allocator gives each batch's memory back, and the next pays to get it again."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # Only the GNU C library is sure to have it.
            for setting, value in _ALLOCATOR_SETTINGS.items():
                ctypes.CDLL(None).mallopt(setting, value)
            # Then numpy and Arrow use what the other has freed. Arrow reads this when it is imported.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def budget() -> Budget:
    """That of the run which this thread is working for."""
    return _BUDGET.get(None) or Budget.of(None)


def check_text(size: float, place: str = "") -> None:
    """Refuse more text than one array can hold, whatever the budget."""
    if size > _MOST_TEXT:
        cause = f"Its text would take {shown_size(size)} or more, and {_TEXT_LIMIT}."
        raise NotEnoughMemory(cause, place=place, fix=_SMALLER)


def as_memory_error(error: Exception) -> NotEnoughMemory | None:
    """The error for users, if this is how Python, numpy or Arrow says that something does not fit."""
    if isinstance(error, MemoryError):
        less = command(say("{pass memory:SIZE} with"), "lower the memory budget to")
        fix = say("Close other programs, or {} less than is free, for smaller batches.{} ", less, WHOM_TO_ASK)
        detail = f" ({error})" if str(error) else ""
        return NotEnoughMemory(f"The machine ran out of memory{detail}.", fix=fix + _SMALLER)
    kind = type(error).__name__
    if kind == "ArrowCapacityError" or (kind == "ArrowInvalid" and "offset overflow" in str(error).lower()):
        return NotEnoughMemory(f"There is too much text: {_TEXT_LIMIT}.", fix=_SMALLER)
    return None


@contextmanager
def out_of_memory_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if explained := as_memory_error(error):
            raise explained from None
        raise


@cache
def machine_memory() -> int:
    """The least of the machine's memory and the limits on this process, such as a container's."""
    import psutil

    limits = [psutil.virtual_memory().total, *control_group_limits(Path("/"))]
    if hasattr(psutil, "RLIMIT_AS") and (address_space := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(address_space // 2)  # Libraries and threads reserve much that they never use.
    return min(limits)


def control_group_limits(root: Path) -> Iterator[int]:
    """Those of this process's cgroup and its parents. Dask's own function would import all of `distributed`."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers not in ("", "memory"):
                continue
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):  # With no limit, there is no file, or it says "max".
                    yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text(encoding="utf-8"))


def shown_size(size: float) -> str:
    unit, name = (1e9, "GB") if size >= 999.5e6 else (1e6, "MB")
    return f"{size / unit:,.{1 if size < 10 * unit else 0}f} {name}"


def _enough_for(size: float) -> str:
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB")
    return f"{int(size / unit) + 1}{name}"


@cache
def _parse_size(memory: str | int, place: str) -> int:
    from dask.utils import parse_bytes

    with suppress(ValueError, OverflowError):
        if any(map(str.isdigit, text := str(memory))) and (size := parse_bytes(text)) >= _MB:
            return size
    cause = f'"{memory}" is no size of 1 MB or more.'
    raise UsageError(cause, place=place, fix="Write it with its unit, as in 500MB or 1.5GB.")
