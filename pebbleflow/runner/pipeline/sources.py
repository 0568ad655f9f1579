"""Cuts a step's driving rows into partitions: rows that the client reads, rows that are held, and groups.

A partition has fewer rows than its `size` where they would be past the memory budget.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from dask.task_spec import TaskRef

from pebbleflow.memory import budget
from pebbleflow.runner.inputs.folders import UnreadRows
from pebbleflow.runner.pipeline.graph import Held, Partition, RunGraph, first
from pebbleflow.runner.pipeline.shuffle import shuffle
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.runner.rows.spill import size_of
from pebbleflow.values import Field

# Threads gain nothing on narrower batches: their array operations are too short to overlap.
_NARROWEST_SHARE = 16_000
# For each further worker, the rows that are left make at least so many more partitions.
_SHARES_LEFT = 8
# A shuffle's task holds its rows several times over.
_LANES_IN_MEMORY = 4


def read_partitions(
    graph: RunGraph, parts: Iterator[Rows], fitting: Callable[[], int], fraction_read: Callable[[], float]
) -> Iterator[Partition]:
    """Of as many rows as are `fitting`, which grows once a step is native. `parts` is read only a little ahead."""
    waiting: deque[Rows] = deque()
    read = given = waiting_size = 0
    total: float | None = None
    usual = size = fitting()
    while True:
        if total and waiting and (now := fitting()) > usual:
            # They narrow again towards the end, so that no worker is left waiting for another's last.
            size = max(usual, min(now, int(total - given) // (_SHARES_LEFT * (graph.backend.workers - 1) + 1) + 1))
        ahead = 1 if given else graph.backend.workers
        while total != read and read - given <= size * ahead and waiting_size <= budget().partition:
            if (rows := next(parts, None)) is None:
                total, size = read, size if given else _evened_out(size, read, graph.backend.workers)
            elif len(rows):
                waiting.append(rows)
                read, waiting_size = read + len(rows), waiting_size + size_of(rows)
                # Never exact, since only the end of the reading tells that there is no more.
                total = max(read / fraction, read + 1) if (fraction := fraction_read()) else None
        if not waiting:
            return
        rows = _first_rows(waiting, min(size, _rows_fitting(waiting_size / (read - given))))
        given, waiting_size = given + len(rows), sum(map(size_of, waiting))
        yield Partition(graph.put(rows), given / total if total else None, rows.table)


def unread_partitions(graph: RunGraph, parts: Sequence[UnreadRows], size: int) -> Iterator[Partition]:
    """Of up to `size` rows, which the tasks read for themselves."""
    total, given = sum(part.rows for part in parts), 0
    size = _evened_out(size, total, graph.backend.workers)
    size = min([size, *(_rows_fitting(part.row_size) for part in parts)])
    for piece in (piece for part in parts for piece in part.cut(size) if piece.rows):
        whole = graph.add("read", UnreadRows.read, piece)
        if piece.rows <= size:
            yield Partition(whole, (given := given + piece.rows) / total)
            continue
        # A long row group is read once for all its partitions, in a task that is not fused with the first.
        graph.keep(whole)
        graph.send()
        for start in range(0, piece.rows, size):
            given += min(size, piece.rows - start)
            yield Partition(graph.add("cut", Rows.take, whole, slice(start, start + size)), given / total)
        graph.release([whole])


def hold_unread(graph: RunGraph, parts: Sequence[UnreadRows]) -> list[Held]:
    """Tasks read them all, and they wait where they were read."""
    held: list[Held] = []
    pieces = (piece for part in parts for piece in part.cut(_rows_fitting(part.row_size)))
    graph.compute_now([graph.hold(graph.add("read", UnreadRows.read, piece), held.append)] for piece in pieces)
    return held


def held_partitions(
    graph: RunGraph, parts: Sequence[Held], fields: tuple[Field, ...], size: int
) -> Iterator[Partition]:
    """Of up to `size` rows."""
    total, given = sum(part.rows for part in parts), 0
    most = _evened_out(size, total, graph.backend.workers)
    for bundle in _bundles(parts, lambda part: max(part.rows, most * part.size // budget().partition), most):
        whole, length = graph.rows_of(bundle, fields), sum(part.rows for part in bundle)
        size = min(most, _rows_fitting(sum(part.size for part in bundle) / length))
        if length <= size:
            yield Partition(whole, (given := given + length) / total)
            continue
        # It is taken out once for all its partitions.
        graph.fetch(graph.add("measure", len, graph.keep(whole)))
        for start in range(0, length, size):
            given += min(size, length - start)
            yield Partition(graph.add("cut", Rows.take, whole, slice(start, start + size)), given / total)
        graph.release([whole])


def group_partitions(
    graph: RunGraph, parts: Sequence[Held], fields: tuple[Field, ...], keys: Sequence[str], size: int,
    warn: Callable[[str], None],
) -> Iterator[Partition]:  # fmt: skip
    """Of up to `size` whole groups, in order of first appearance. It drops `parts`."""
    total, given = sum(part.rows for part in parts), 0
    lanes = shuffled(graph, parts, fields, keys, warn)
    for lane in lanes:
        workers = graph.backend.workers if len(lanes) == 1 else 1
        edges = graph.fetch(graph.add("edges", _edges, lane, size, workers, budget().partition))
        for (start, first_row), (stop, end_row) in pairwise(edges):
            given += end_row - first_row
            yield Partition(graph.add("cut", Batch.slice, lane, start, stop), given / total)
        graph.release([lane])


def shuffled(
    graph: RunGraph, parts: Sequence[Held], fields: tuple[Field, ...], keys: Sequence[str], warn: Callable[[str], None]
) -> list[TaskRef]:
    """Batches of whole groups, which are kept. It drops `parts`, and tells `warn` of keys that look alike."""
    fits = sum(part.size for part in parts) <= graph.memory
    bundles = _bundles(parts, lambda part: part.size, graph.memory // (1 if fits else _LANES_IN_MEMORY))
    lanes = [graph.rows_of(bundle, fields).key for bundle in bundles]
    graph.drop(parts)
    if not lanes:
        return []
    # Rows that fit in memory stay there while they are copied.
    fragment = shuffle(
        graph.new_name(), lanes, fields, keys, graph.memory * (_LANES_IN_MEMORY if fits else 1), budget()
    )
    graph.backend.add(*fragment.graph.values())
    batches = [graph.keep(TaskRef(key)) for key in fragment.partitions]
    # The first batch needs every lane's rows to be routed. Stopped short of that, the shuffle would hold all its keys.
    for warning in graph.fetch(graph.add("key-warnings", first, TaskRef(fragment.warnings), batches[0])):
        warn(warning)
    return batches


def _rows_fitting(row_size: float) -> int:
    return int(budget().partition / max(row_size, 1)) + 1


def _evened_out(size: int, executions: int, workers: int) -> int:
    """Narrow the batches, so that every worker gets as much to do."""
    batches = max(math.ceil(executions / size / workers), 1) * workers
    return min(size, max(math.ceil(executions / batches), _NARROWEST_SHARE))


def _first_rows(waiting: deque[Rows], count: int) -> Rows:
    taken = []
    while count and waiting:
        if len(rows := waiting.popleft()) > count:
            waiting.appendleft(rows.take(slice(count, None)))
            rows = rows.take(slice(count))
        taken.append(rows)
        count -= len(rows)
    return Rows.concat(taken)


def _bundles(parts: Iterable[Held], weight: Callable[[Held], int], most: int) -> list[list[Held]]:
    """Neighbours that weigh no more than `most` together, and heavier parts alone."""
    bundles: list[list[Held]] = []
    room = -1
    for part in parts:
        if part.rows:
            if weight(part) > room:
                bundles.append([])
                room = most
            bundles[-1].append(part)
            room -= weight(part)
    return bundles


def _edges(groups: Batch, size: int, workers: int, room: int) -> list[tuple[int, int]]:
    """The group and the row at which each batch starts, and then the end.

    A batch ends with the group that fills its `room`, so that large groups spread over workers.
    """
    most_rows = room * len(groups.rows) // max(size_of(groups.rows), 1) + 1
    size, starts = _evened_out(size, groups.executions, workers), [0]
    while (start := starts[-1]) < groups.executions:
        full = int(np.searchsorted(groups.offsets, groups.offsets[start] + most_rows))
        starts.append(min(full, start + size, groups.executions))
    return [(start, int(groups.offsets[start])) for start in starts]
