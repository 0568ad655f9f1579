"""Brings the rows of each group together, with the outcome that `group_rows` would have on all of them at once.

Each partition is a lane. The lanes first exchange only their keys, by hash, and learn in reply where each of their
groups began. Then each row goes to the lane that is due to hold its group, so that lanes follow each other in order of
first appearance. Where keys are contiguous, hardly any row changes lanes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from pebbleflow.memory import Budget
from pebbleflow.runner.pipeline.exchange import Exchange, Graph, Key, joined, with_column, without_column
from pebbleflow.runner.pipeline.failures import keys_in_words
from pebbleflow.runner.pipeline.groups import Groups, group_rows, key_hashes, keys_of, spaced_twins, spaces_warning
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.runner.rows.parking import Parked
from pebbleflow.runner.rows.spill import size_of
from pebbleflow.values import Field, Floats, Ints, Table, segments
from pebbleflow.values.compare import factorize

# A row's number is its lane's number, and below that its place in the lane.
_ROW_BITS = 32
# How finely the groups' sizes are summed up, for each lane, to share them out evenly.
_BINS_FOR_A_LANE = 4
# So many of a lane's first rows show whether its keys repeat.
_GLANCE = 16_384


@dataclass(frozen=True)
class Shuffled:
    """A part of a Dask graph."""

    graph: Graph
    # Each gives a `Batch` of whole groups, which may have none. There are as many as went in.
    partitions: list[Key]
    # Gives a list of the warnings about keys that differ only by case or spaces.
    warnings: Key


def shuffle(
    name: str,
    partitions: Sequence[Key],
    fields: tuple[Field, ...],
    key_names: Sequence[str],
    memory: int,
    budget: Budget,
) -> Shuffled:
    """Group the `Rows` that `partitions` give, keeping `fields` of them. There must be a partition.

    `name` must be new to the graph. Each process keeps up to `memory` bytes of waiting rows, and the rest on its disk.
    A group that is past the `budget` is refused before its rows are gathered.
    """
    lanes, graph = _Lanes(fields, tuple(key_names), len(partitions), memory, budget), Graph()

    def add(what: str, index: int, function: Any, *arguments: Any) -> TaskRef:
        key = (f"{what}-{name}", index)
        graph[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def each(what: str, function: Any, arguments: Sequence[Sequence[Any]]) -> list[TaskRef]:
        return [add(what, lane, function, *these) for lane, these in enumerate(arguments)]

    def items(what: str, tasks: list[TaskRef], index: int) -> list[TaskRef]:
        return each(what, getitem, [(task, index) for task in tasks])

    if lanes.count == 1:
        whole = add("group", 0, lanes.group_all, TaskRef(partitions[0]))
        return Shuffled(graph, [add("groups", 0, getitem, whole, 0).key], add("key-warnings", 0, getitem, whole, 1).key)
    exchange = partial(Exchange(lanes.count, memory).add_to, graph)
    surveys = each("survey", lanes.survey, list(enumerate(map(TaskRef, partitions))))
    matches = each("match", lanes.match, exchange(f"keys-{name}", items("keys", surveys, 1)))
    summaries = items("summary", matches, 1)
    starts, warnings = add("share", 0, lanes.share, *summaries), add("key-warnings", 0, lanes.warn, *summaries)
    replies = exchange(f"replies-{name}", items("reply", matches, 0))
    held = enumerate(items("held", surveys, 0))
    routed = each("route", lanes.route, [(lane, starts, rows, *replies[lane]) for lane, rows in held])
    grouped = each("groups", lanes.gather, exchange(f"rows-{name}", routed))
    return Shuffled(graph, [batch.key for batch in grouped], warnings.key)


@dataclass(frozen=True)
class _Summary:
    """What one share of all the keys shows."""

    # The groups in bins: the number of each bin's first row, and the bin's bytes.
    numbers: Ints
    sizes: Floats
    # The few keys that differ only by case or spaces.
    twins: Rows


@dataclass(frozen=True)
class _Lanes:
    """The tasks of a shuffle. A key travels as a row whose origin is its row's number, and whose id is its bytes."""

    fields: tuple[Field, ...]
    key_names: tuple[str, ...]
    count: int
    memory: int
    budget: Budget

    def group_all(self, rows: Rows) -> tuple[Batch, list[str]]:
        if not len(rows):
            return Batch.of_each(Rows.empty(self.fields)), []
        groups = group_rows(rows.with_fields(self.fields), self.key_names)
        return groups.batch, _warnings(groups)

    def survey(self, lane: int, rows: Rows) -> tuple[Parked | None, Rows | None]:
        """The rows, each with the place of the row whose key is sent for it; and those keys."""
        if not len(rows):
            return None, None
        rows = rows.with_fields(self.fields)
        keys, places = keys_of(rows.table, self.key_names), np.arange(len(rows))
        heads, firsts, sizes = places, places.copy(), np.full_like(places, size_of(rows) // len(rows))
        # Grouping them here only spares the exchange some keys, so it must spare many.
        if 2 * len(factorize(keys.take(slice(_GLANCE)).columns)[1]) <= min(len(rows), _GLANCE):
            groups = group_rows(Rows(keys, places, places), self.key_names)
            order, counts = groups.batch.rows.origins, np.diff(groups.batch.offsets)
            heads = order[groups.batch.first_rows]
            firsts[order] = np.repeat(heads, counts)
            sizes *= np.bincount(firsts, minlength=len(rows))
            heads = np.union1d(heads, groups.cased_twins) if len(groups.cased_twins) else heads
        sent = Rows(keys, places + (lane << _ROW_BITS), sizes).take(heads)
        sent = with_column(sent, key_hashes(sent.table) % self.count)
        return Parked(with_column(rows, firsts), self.memory), sent

    def match(self, *parts: Parked | None) -> tuple[Rows | None, _Summary | None]:
        """For each key that is not its group's first, a reply whose id is the number of the first."""
        if (keys := joined(parts)) is None:
            return None, None
        groups = group_rows(keys, self.key_names)
        batch, numbers = groups.batch, groups.batch.rows.origins
        heads = numbers[batch.first_rows]
        firsts = np.repeat(heads, np.diff(batch.offsets))
        later = np.flatnonzero(firsts != numbers)
        replies = with_column(Rows(Table((), ()), numbers[later], firsts[later]), numbers[later] >> _ROW_BITS)
        sizes = np.add.reduceat(batch.rows.ids, batch.first_rows).astype(np.float64)
        self._check_size(groups.keys.take(sizes.argmax(0, keepdims=True)), sizes.max())
        bins = np.union1d(_even_starts(sizes, _BINS_FOR_A_LANE * self.count), np.searchsorted(heads, self._own_starts))
        bins = bins[bins < len(heads)]
        twins = [keys.take(groups.cased_twins), batch.rows.take(batch.first_rows[spaced_twins(groups.keys)])]
        summary = _Summary(heads[bins], np.add.reduceat(sizes, bins), Rows.concat(twins).trimmed())
        return replies if len(later) else None, summary

    def share(self, *summaries: _Summary | None) -> Ints:
        """The lowest number of a first row that each lane is to hold. Groups stay where they begin, if that is fair."""
        if not (known := [summary for summary in summaries if summary]):
            return self._own_starts
        numbers, sizes = np.concatenate([one.numbers for one in known]), np.concatenate([one.sizes for one in known])
        if np.bincount(numbers >> _ROW_BITS, sizes).max() <= 2 * sizes.sum() / self.count:
            return self._own_starts
        order = np.argsort(numbers)
        return np.append(numbers[order], self.count << _ROW_BITS)[_even_starts(sizes[order], self.count)]

    def warn(self, *summaries: _Summary | None) -> list[str]:
        if not (twins := [summary.twins for summary in summaries if summary and len(summary.twins)]):
            return []
        keys = Rows.concat(twins)
        return _warnings(group_rows(keys.take(np.argsort(keys.origins)), self.key_names))

    def route(self, lane: int, starts: Ints, held: Parked | None, *replies: Parked | None) -> Rows | None:
        """The rows, each with the number of its group's very first row, and addressed by it."""
        if held is None:
            return None
        rows, places = without_column(held.rows)
        numbers = np.arange(len(rows)) + (lane << _ROW_BITS)
        if (earlier := joined(replies)) is not None:
            numbers[earlier.origins - (lane << _ROW_BITS)] = earlier.ids
        lanes = np.searchsorted(starts, numbers[places], side="right") - 1
        return with_column(with_column(rows, numbers[places]), lanes)

    def gather(self, *parts: Parked | None) -> Batch:
        if (numbered := joined(parts)) is None:
            return Batch.of_each(Rows.empty(self.fields))
        rows, numbers = without_column(numbered)
        if (np.diff(numbers) < 0).any():
            order = np.argsort(numbers, kind="stable")
            rows, numbers = rows.take(order), numbers[order]
        return Batch(rows, np.append(np.flatnonzero(np.diff(numbers, prepend=-1)), len(rows)))

    def _check_size(self, key: Table, size: float) -> None:
        what = f"The group with {keys_in_words(key, key.names)[0]} must be held whole. It"
        self.budget.check(size, what, fix="Group by more columns, or run the pebble for each row and sum its results.")

    @property
    def _own_starts(self) -> Ints:
        return np.arange(self.count) << _ROW_BITS


def _warnings(groups: Groups) -> list[str]:
    return list(filter(None, [groups.warning, spaces_warning(groups.keys)]))


def _even_starts(sizes: Floats | Ints, shares: int) -> Ints:
    """Where each share starts, for all to be about as large. A share may be empty, and start at the very end."""
    offsets = segments.offsets_of(sizes.astype(np.int64))
    return np.searchsorted(offsets, np.arange(shares) * (offsets[-1] / shares))
