"""Dask's task-based shuffle, for `Rows`: tasks that take each row from any lane to the lane that it is addressed to.

Every lane sending to every other would take the square of their number in tasks. So rows move in rounds, and each
round settles one digit of their address. Dask places the tasks, moves the pieces and makes lost ones again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.parking import Parked
from pebbleflow.values import Column, Field, Ints, Table, segments

Key = Any
Graph = dict[Key, Any]

# The most pieces that a task cuts its rows into.
_MOST_PIECES = 32
_EXTRA = Field("\0")


@dataclass(frozen=True)
class Exchange:
    lanes: int
    memory: int

    def add_to(self, graph: Graph, name: str, sent: Sequence[TaskRef]) -> list[list[TaskRef]]:
        """`sent` give each lane's rows, with addresses as a last column, or None. Each lane gets pieces to join."""
        rounds = 1
        while _MOST_PIECES**rounds < self.lanes:
            rounds += 1
        base = math.ceil(self.lanes ** (1 / rounds))
        # By the digits of the sender that are not yet merged, and the digits of the address that are settled.
        arrived = {(lane, 0): [task] for lane, task in enumerate(sent)}
        for unit in (base**round for round in range(rounds)):
            waiting, arrived = arrived, {}
            for (sender, settled), pieces in sorted(waiting.items()):
                split = (f"split-{name}", unit, sender, settled)
                graph[split] = Task(split, self._split, unit, base, *pieces)
                for digit, address in enumerate(range(settled, min(self.lanes, unit * base), unit)):
                    key = (f"piece-{name}", unit, sender, address)
                    graph[key] = Task(key, getitem, TaskRef(split), digit)
                    arrived.setdefault((sender // base, address), []).append(TaskRef(key))
        return [arrived[0, lane] for lane in range(self.lanes)]

    def _split(self, unit: int, base: int, *pieces: Parked | Rows | None) -> list[Parked | None]:
        if (rows := _concat(pieces)) is None:
            return [None] * base
        digits = (without_column(rows)[1] // unit % base).astype(np.uint8)
        edges = segments.offsets_of(np.bincount(digits, minlength=base)).tolist()
        order = np.argsort(digits, kind="stable") if (digits[1:] < digits[:-1]).any() else None
        return [
            Parked(rows.take(slice(start, stop) if order is None else order[start:stop]), self.memory)
            if stop > start
            else None
            for start, stop in zip(edges, edges[1:], strict=False)
        ]


def joined(pieces: Sequence[Parked | None]) -> Rows | None:
    """The rows that came to a lane, in the order in which all the lanes had them; or None."""
    rows = _concat(pieces)
    return None if rows is None else without_column(rows)[0]


def with_column(rows: Rows, numbers: Ints) -> Rows:
    return replace(rows, table=rows.table.with_column(_EXTRA, Column(numbers.astype(np.float64))))


def without_column(rows: Rows) -> tuple[Rows, Ints]:
    table = rows.table
    return replace(rows, table=Table(table.fields[:-1], table.columns[:-1])), table.columns[-1].data.astype(np.int64)


def _concat(pieces: Sequence[Parked | Rows | None]) -> Rows | None:
    parts = [piece.rows if isinstance(piece, Parked) else piece for piece in pieces if piece is not None]
    return Rows.concat(parts) if parts else None
