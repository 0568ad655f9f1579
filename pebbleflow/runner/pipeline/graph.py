"""A run's Dask graph. It grows as the input is read, since a file does not tell beforehand how many rows it has."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import count
from operator import getitem
from typing import Any, NamedTuple, Self
from uuid import uuid4

from dask.task_spec import Task, TaskRef

from pebbleflow.errors import PebbleflowError
from pebbleflow.runner.backends.backend import Backend
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.runner.rows.parking import Parked
from pebbleflow.runner.rows.spill import size_of
from pebbleflow.values import Field, Table

# Windows lets no Ctrl-C into a long wait.
_SECONDS_BETWEEN_LOOKS = 0.05

# Work that shares the calling thread with other work. It pauses by yielding the futures that it waits for, if any.
Turns = Iterator[list[Future[Any]]]


class Wanted(NamedTuple):
    """A value that the client wants, and what it does with it."""

    value: TaskRef
    take: Callable[[Any], None]


@dataclass(frozen=True)
class Partition:
    """Some of a step's driving rows: a `Rows`, or a `Batch` of whole groups. A step with none has one of None."""

    rows: TaskRef | None
    # How much of the step's input ends with it, if that is known.
    fraction: float | None = None
    # Its rows, if it is the client that read them.
    table: Table | None = None
    # It is part of one that proved too large, so some that come after it have started already.
    is_recut: bool = False


PiecesOf = Callable[[Iterable[Partition]], Iterable[Sequence[Wanted]]]


class PartitionTooLarge(PebbleflowError):
    """A task hands its partition back, to be calculated in so many parts. Users never see it."""

    def __init__(self, partition: Rows | Batch, parts: int) -> None:
        super().__init__("A partition's results are too large.")
        self._partition, self._parts = partition, parts

    def partitions(self, graph: RunGraph) -> Iterator[Partition]:
        whole = self._partition
        count = whole.executions if isinstance(whole, Batch) else len(whole)
        for start in range(0, count, step := -(-count // self._parts)):
            part = (
                whole.slice(start, start + step) if isinstance(whole, Batch) else whole.take(slice(start, start + step))
            )
            yield Partition(graph.put(part), is_recut=True)


@dataclass(frozen=True)
class Held:
    """Rows that wait where they were calculated, in memory or on disk, until they are released."""

    parked: TaskRef
    rows: int
    size: int


class RunGraph:
    """Only what a requested value needs is calculated, so add no task that nothing will read.

    Each process keeps up to `memory` bytes of held rows in memory. The end of its `with` releases all that is left.
    """

    def __init__(self, backend: Backend, memory: int, check_cancel: Callable[[], None]) -> None:
        self.backend, self.memory, self._check_cancel = backend, memory, check_cancel
        self._token, self._numbers = uuid4().hex, count()
        self._kept = Counter[Any]()
        self._unsent: list[Task] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.backend.release(*self._kept.elements())

    def new_name(self) -> str:
        return f"pebbleflow-{self._token}{next(self._numbers)}"

    def add(self, what: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        """A task, with an edge from each argument that is a `TaskRef`. Dask's dashboard calls it `what`."""
        key = self._new_key(what)
        self._unsent.append(Task(key, function, *arguments))
        return TaskRef(key)

    def put(self, value: Any) -> TaskRef:
        self.backend.put(key := self._new_key("input"), value)
        return TaskRef(key)

    def share(self, value: TaskRef) -> TaskRef:
        """It is sent to each process once."""
        self.send()
        self.backend.share(value.key)
        self._kept[value.key] += 1
        return value

    def keep(self, value: TaskRef) -> TaskRef:
        """For tasks that are added after it has run."""
        self.backend.keep(value.key)
        self._kept[value.key] += 1
        return value

    def release(self, values: Iterable[TaskRef]) -> None:
        self.send()
        for value in values:
            self.backend.release(value.key)
            if left := self._kept.pop(value.key) - 1:
                self._kept[value.key] = left

    def hold(self, rows: TaskRef, take: Callable[[Held], None]) -> Wanted:
        """Only their number and size come to the client."""
        parked = self.keep(self.add("hold", _parked, rows, self.memory))
        return Wanted(self.add("measure", getitem, parked, 1), lambda extent: take(Held(parked, *extent)))

    def hold_own(self, rows: Rows) -> Held:
        """Rows that the client has."""
        parked = _parked(rows, self.memory)
        return Held(self.keep(self.put(parked)), *parked[1])

    def rows_of(self, parts: Sequence[Held], fields: tuple[Field, ...] | None = None) -> TaskRef:
        """As one `Rows`, with only these columns."""
        return self.add("rows", _joined, fields, *(part.parked for part in parts))

    def drop(self, parts: Iterable[Held]) -> None:
        self.release(part.parked for part in parts)

    def start(self, values: Sequence[TaskRef]) -> Future[list[list[Any]]]:
        """The one item of the future's list is the list of the values.

        The tasks that were just added are fused, so that the tables on their edges never leave the process.
        """
        tasks, self._unsent = self._unsent, []
        kept = [task.key for task in tasks if task.key in self._kept]
        wanted = Task(self._new_key("batch"), _listed, *values)
        if kept:
            whole = Task(self._new_key("batch"), _listed, wanted.ref(), *map(TaskRef, kept))
            parts = [Task(key, getitem, TaskRef(whole.key), at) for at, key in enumerate([wanted.key, *kept])]
            self.backend.add(Task.fuse(*tasks, wanted, whole), *parts)
            # Reading the kept values has them taken out at once.
            self.backend.add(wanted := Task(self._new_key("batch"), first, *(part.ref() for part in parts)))
        else:
            self.backend.add(Task.fuse(*tasks, wanted))
        return self.backend.start([wanted.key])

    def fetch(self, value: TaskRef) -> Any:
        """The calling thread waits for it."""
        self.send()
        return next(self.backend.values([value.key], self._check_cancel))

    def compute(self, pieces: Iterable[Sequence[Wanted]], pieces_of: PiecesOf | None = None) -> Turns:
        """Meet the requests in order. Pieces are asked for only as fast as their values are taken.

        A piece whose partition proves too large gives way to the `pieces_of` its parts.
        """
        started: deque[tuple[Sequence[Wanted], Future[list[Any]]]] = deque()
        for piece in pieces:
            started.append((piece, self.start([request.value for request in piece])))
            while started and (len(started) >= 3 * self.backend.workers or started[0][1].done()):
                yield from self._met(*started.popleft(), pieces_of)
        while started:
            yield from self._met(*started.popleft(), pieces_of)

    def compute_now(self, pieces: Iterable[Sequence[Wanted]]) -> None:
        """The same, while the calling thread waits."""
        for futures in self.compute(pieces):
            self.wait(futures)

    def wait(self, futures: list[Future[Any]]) -> None:
        """Until one is done, or for a moment."""
        if futures:
            wait(futures, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
        else:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        self._check_cancel()

    def _met(self, requests: Sequence[Wanted], values: Future[list[Any]], pieces_of: PiecesOf | None) -> Turns:
        yield [values]
        while not values.done():
            yield [values]
        if pieces_of and isinstance(error := values.exception(), PartitionTooLarge):
            yield from self.compute(pieces_of(error.partitions(self)), pieces_of)
            return
        for request, value in zip(requests, values.result()[0], strict=True):
            request.take(value)

    def send(self) -> None:
        """The tasks so far are not fused with those that follow."""
        self.backend.add(*self._unsent)
        self._unsent = []

    def _new_key(self, what: str) -> tuple[str, int]:
        return f"pebbleflow-{what}-{self._token}", next(self._numbers)


def _listed(*values: Any) -> list[Any]:
    return list(values)


def first(*values: Any) -> Any:
    """As a task, it has the others calculated too."""
    return values[0]


_Parked = tuple[Parked, tuple[int, int]]


def _parked(partition: Rows | Batch, memory: int) -> _Parked:
    rows = partition.rows if isinstance(partition, Batch) else partition
    return Parked(rows, memory), (len(rows), size_of(rows))


def _joined(fields: tuple[Field, ...] | None, *parts: _Parked) -> Rows:
    filled = [parked.rows for parked, (length, _) in parts if length]
    return Rows.concat([rows.with_fields(fields) if fields else rows for rows in filled] or [Rows.empty(fields or ())])
