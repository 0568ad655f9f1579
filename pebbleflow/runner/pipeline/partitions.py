"""Groups more rows than memory holds, with the outcome that `group_rows` would have on all of them at once.

Rows are numbered, and partitioned on disk by a hash of their key. Each partition is grouped, and stored again with
every row bearing the number of its group's first row. Merging on that number restores the order of first appearance.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pebbleflow.runner.pipeline.groups import group_rows, key_hashes, keys_of, spaced_twins, spaces_warning
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.runner.rows.spill import Scratch, SpilledRows, SpillFile, size_of
from pebbleflow.values import Column, Field, Floats, Ints, Table, segments
from pebbleflow.values.compare import factorize

_PARTITIONS = 128
# The last column of rows that are being partitioned.
_NUMBER = Field("\0")


class Partitions:
    """Numbers rows, and gives them back in shares that fit in memory. All rows of a key are in one share, in order."""

    def __init__(self, key_names: Sequence[str], scratch: Scratch, limit: int, depth: int = 0) -> None:
        self._key_names, self._scratch, self._limit, self._depth = key_names, scratch, limit, depth
        self._file = SpillFile(scratch)
        self._stored: list[list[SpilledRows]] = [[] for _ in range(_PARTITIONS)]
        self._sizes = np.zeros(_PARTITIONS)
        # The lowest and highest hash in each partition: where they are the same, it cannot be split.
        self._lowest, self._highest = np.full(_PARTITIONS, np.iinfo(np.int64).max), np.full(_PARTITIONS, -1)
        self._waiting: list[Rows] = []
        self._waiting_size = self.count = 0

    @property
    def is_on_disk(self) -> bool:
        return bool(self._sizes.any())

    @property
    def size(self) -> float:
        return self._waiting_size + float(self._sizes.sum())

    def add(self, rows: Rows) -> None:
        numbers = np.arange(self.count, self.count + len(rows), dtype=np.float64)
        self.count += len(rows)
        self._add(_numbered(rows, numbers))

    def in_memory(self) -> Rows:
        """The rows that are not on disk. There must be some."""
        self._waiting = [Rows.concat(self._waiting)]
        return self._waiting[0]

    def shares(self) -> Iterator[Rows]:
        """Takes all the rows out."""
        if not self.is_on_disk:
            if self._waiting:
                self.in_memory()
                yield self._waiting.pop()
            return
        self._spill()
        limit, share, size = self._limit, list[SpilledRows](), 0.0
        for index in np.flatnonzero(self._sizes).tolist():
            if self._sizes[index] > limit and self._lowest[index] < self._highest[index]:
                yield from self._split(index)
                continue
            if share and size + self._sizes[index] > limit / 2:
                yield self._read(share)
                share, size = [], 0.0
            share += self._stored[index]
            size += self._sizes[index]
        if share:
            yield self._read(share)
        self._file.clear()

    def _read(self, share: list[SpilledRows]) -> Rows:
        return Rows.concat([self._file.read(stored) for stored in share])

    def _split(self, index: int) -> Iterator[Rows]:
        finer = Partitions(self._key_names, self._scratch, self._limit, self._depth + 1)
        for stored in self._stored[index]:
            finer._add(self._file.read(stored))
        return finer.shares()

    def _add(self, rows: Rows) -> None:
        self._waiting.append(rows)
        self._waiting_size += size_of(rows)
        if self._waiting_size > self._limit:
            self._spill()

    def _spill(self) -> None:
        if not self._waiting:
            return
        rows, row_size = self.in_memory(), self._waiting_size / len(self._waiting[0])
        self._waiting, self._waiting_size = [], 0
        hashes = key_hashes(keys_of(rows.table, self._key_names))
        partition_of = (hashes // _PARTITIONS**self._depth % _PARTITIONS).astype(np.uint8)
        order, counts = np.argsort(partition_of, kind="stable"), np.bincount(partition_of, minlength=_PARTITIONS)
        offsets = segments.offsets_of(counts)
        for index in np.flatnonzero(counts).tolist():
            chosen = order[offsets[index] : offsets[index + 1]]
            self._stored[index].append(self._file.write(rows.take(chosen)))
            self._lowest[index] = min(self._lowest[index], hashes[chosen].min())
            self._highest[index] = max(self._highest[index], hashes[chosen].max())
        self._sizes += counts * row_size


class Spellings:
    """Keeps the few rows of each share that show keys to differ only by case or spaces, to name the first of all."""

    def __init__(self, key_names: Sequence[str]) -> None:
        self._key_names = key_names
        self._witnesses: list[Rows] = []

    def add(self, rows: Rows, chosen: Ints) -> None:
        if len(chosen):
            rows = rows.take(chosen)
            columns = tuple(column.trimmed() for column in rows.table.columns)
            self._witnesses.append(replace(rows, table=Table(rows.table.fields, columns)))

    def warnings(self) -> list[str]:
        if not self._witnesses:
            return []
        groups = group_rows(_in_order(Rows.concat(self._witnesses)), self._key_names)
        return [groups.warning, spaces_warning(groups.keys)]


class Grouper:
    """Takes all the rows of a group step, and then gives whole groups, in order of first appearance."""

    def __init__(self, key_names: Sequence[str], scratch: Scratch) -> None:
        self._key_names, self._scratch = key_names, scratch
        self._partitions, self.spellings = Partitions(key_names, scratch, scratch.limit), Spellings(key_names)
        self._batches = self._in_order_of_appearance()
        self.rows_waiting = 0

    def add(self, rows: Rows) -> None:
        self._partitions.add(rows)
        self.rows_waiting += len(rows)

    def take(self) -> Batch:
        """The next groups. There must be rows waiting, and no more to add."""
        batch = next(self._batches)
        self.rows_waiting -= len(batch.rows)
        return Batch(_unnumbered(batch.rows), batch.offsets)

    def _in_order_of_appearance(self) -> Iterator[Batch]:
        partitions = self._partitions
        if not partitions.is_on_disk:
            yield self._grouped(next(partitions.shares()))
            return
        file, runs = SpillFile(self._scratch), []
        for rows in partitions.shares():
            # Each run has as large a part of the memory for merging as it has of the rows.
            step = max(int(len(rows) * self._scratch.limit / 4 / partitions.size), 1)
            batch = self._grouped(_in_order(rows))
            firsts = np.repeat(_numbers(batch.rows)[batch.first_rows], np.diff(batch.offsets))
            rows = _numbered(_unnumbered(batch.rows), firsts)
            chunks = deque(file.write(rows.take(slice(start, start + step))) for start in range(0, len(rows), step))
            runs.append(_Run(file, chunks, step))
            del rows, batch, firsts
        yield from _whole_groups(_merged(runs))

    def _grouped(self, rows: Rows) -> Batch:
        groups = group_rows(rows, self._key_names)
        self.spellings.add(rows, groups.cased_twins)
        self.spellings.add(groups.batch.rows, groups.batch.first_rows[spaced_twins(groups.keys)])
        return groups.batch


class SeenKeys:
    """The keys of the groups that a step formed inside its tasks, from all its batches."""

    def __init__(self, key_names: Sequence[str], scratch: Scratch) -> None:
        # Looking for repeats takes several times the keys' own memory.
        self._partitions, self.spellings = Partitions(key_names, scratch, scratch.limit // 4), Spellings(key_names)
        self._batches = self._checked = 0

    def add(self, keys: Table) -> None:
        nothing = np.zeros(len(keys), np.int64)
        self._partitions.add(Rows(keys, nothing, nothing))
        self._batches += 1

    def repeat_so_far(self) -> bool:
        """Whether a key is seen to have come in two batches. It looks only when the keys in memory have doubled."""
        if self._batches < 2 or self._partitions.is_on_disk or self._partitions.count < 2 * self._checked:
            return False
        self._checked = self._partitions.count
        return _has_repeats(_unnumbered(self._partitions.in_memory()).table)

    def repeat(self) -> bool:
        """Whether any key came in two batches, once all have come."""
        for rows in self._partitions.shares():
            rows = _in_order(rows) if self._partitions.is_on_disk else rows
            keys = _unnumbered(rows).table
            if self._batches > 1 and _has_repeats(keys):
                return True
            self.spellings.add(rows, spaced_twins(keys))
        return False


class _Run:
    """Rows in the order of their numbers, read a chunk at a time."""

    def __init__(self, file: SpillFile, chunks: deque[SpilledRows], step: int) -> None:
        self._file, self.chunks, self._step = file, chunks, step
        self.head = Rows.empty(chunks[0].fields)

    def fill(self) -> None:
        if self.chunks and len(self.head) < self._step:
            self.head = Rows.concat([self.head, self._file.read(self.chunks.popleft())])

    def take_up_to(self, number: float) -> Rows:
        stop = int(np.searchsorted(_numbers(self.head), number, side="right"))
        taken, self.head = self.head.take(slice(stop)), self.head.take(slice(stop, None))
        return taken


def _merged(runs: list[_Run]) -> Iterator[Rows]:
    while runs := [run for run in runs if run.chunks or len(run.head)]:
        for run in runs:
            run.fill()
        safe = min((_numbers(run.head)[-1] for run in runs if run.chunks), default=np.inf)
        yield _in_order(Rows.concat([run.take_up_to(safe) for run in runs if _numbers(run.head)[0] <= safe]))


def _whole_groups(parts: Iterator[Rows]) -> Iterator[Batch]:
    """The last group of a part may run on into the next."""
    begun: list[Rows] = []
    for rows in parts:
        numbers = _numbers(rows)
        last = int(np.searchsorted(numbers, numbers[-1]))
        if last or (begun and _numbers(begun[-1])[-1] != numbers[-1]):
            batch, begun = _by_number(Rows.concat([*begun, rows.take(slice(last))])), []
            yield batch
        begun.append(rows.take(slice(last, None)))
    yield _by_number(Rows.concat(begun))


def _by_number(rows: Rows) -> Batch:
    return Batch(rows, np.append(np.flatnonzero(np.diff(_numbers(rows), prepend=-1)), len(rows)))


def _has_repeats(keys: Table) -> bool:
    return len(factorize(keys.columns)[1]) < len(keys)


def _numbers(rows: Rows) -> Floats:
    return rows.table.columns[-1].data


def _numbered(rows: Rows, numbers: Floats) -> Rows:
    return replace(rows, table=Table((*rows.table.fields, _NUMBER), (*rows.table.columns, Column(numbers))))


def _unnumbered(rows: Rows) -> Rows:
    return replace(rows, table=Table(rows.table.fields[:-1], rows.table.columns[:-1]))


def _in_order(rows: Rows) -> Rows:
    return rows.take(np.argsort(_numbers(rows), kind="stable"))
