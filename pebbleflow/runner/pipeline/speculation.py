"""Spares a group step the shuffle, where its groups mostly lie within the partitions of the step that drives it.

Each partition is grouped and calculated by itself, and its results are held. At the end only the keys are shuffled.
The results stand for every partition that no group runs into, out of or across. The others' rows are calculated again
from their held sources, which costs less than holding the far longer table that an `each` step often makes.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, pairwise

import numpy as np
from dask.task_spec import TaskRef

from pebbleflow.runner.pipeline.graph import Graph, Held, Partition, Request
from pebbleflow.runner.pipeline.groups import key_hashes, keys_are_common, keys_of
from pebbleflow.runner.pipeline.sources import group_partitions, shuffled
from pebbleflow.runner.pipeline.steps import Calculated, Chain, summary
from pebbleflow.runner.pipeline.tasks import TaskResult
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.values import Ints, Table
from pebbleflow.workflow.planner.plan import Feed, Step

# So many of a partition's first keys, and its last, are compared with those of the partition before.
_SAMPLED_KEYS = 1024


@dataclass
class _Guess:
    """A partition that was calculated as if its groups were whole."""

    summaries: dict[str, TaskRef]
    tables: dict[Feed, Held] = field(default_factory=dict)


class Speculation:
    """`chain` begins with the group step, and `upstream` gives its rows. Of its own tables, `feeds` are needed."""

    def __init__(self, graph: Graph, step: Step, upstream: Chain, chain: Chain, feeds: Collection[Feed]) -> None:
        assert step.program.driver
        self._graph, self._upstream, self._chain, self._feeds = graph, upstream, chain, feeds
        self._step, self._key_names = step.name, step.program.driver.keys
        self._fields, (self.feed,) = step.fields_of(step.program.driver), step.feeds[step.program.driver.name]
        # One of each for every partition that was tried; and the rows of those that came after the hope was lost.
        self._guesses: list[_Guess] = []
        self._sources: list[Held] = []
        self._keys: list[Held] = []
        self._untried: list[Held] = []
        # Partitions are numbered as they start, which is not their order if one is cut again.
        self._numbers, self._places = count(), dict[int, int]()
        self._is_hopeful = True
        self._last_sample = np.empty(0, np.int64)
        self._sampled = self._spanning = 0

    def requests(self, source: Partition, rows: TaskRef, advance: Callable[[TaskResult], None]) -> list[Request]:
        """`rows` are what the upstream steps make of `source`. `advance` is told of results that may not stand."""
        graph, number = self._graph, next(self._numbers)
        if not number and self._is_hopeful and source.table is not None and source.fraction != 1:
            self._is_hopeful = not keys_are_common(source.table, self._key_names)
        # No untried rows may come before tried ones.
        if not self._is_hopeful and (self._untried or not source.is_recut):
            return [graph.hold(rows, self._untried.append)]
        assert source.rows
        calculated = self._chain.add(rows, self._feeds)
        guess = _Guess(
            {name: graph.keep(graph.add("summary", summary, one)) for name, one in calculated.results.items()}
        )
        keys = graph.add("keys", _keys, calculated.results[self._step], number)
        return [
            graph.hold(source.rows, partial(self._take_guess, number, guess)),
            graph.hold(keys, self._keys.append),
            Request(graph.add("sample", _sample, keys), self._compare),
            *(Request(one, advance) for one in guess.summaries.values()),
            *(graph.hold(table, partial(guess.tables.__setitem__, feed)) for feed, table in calculated.tables.items()),
        ]

    def settled(self, size: int | None, warn: Callable[[str], None]) -> Iterator[tuple[Calculated, float | None]]:
        """Once the upstream steps have ended: the results of whole groups, and any progress that they make."""
        size = size or self._chain.batch_size
        if not self._is_hopeful:
            self._graph.drop(self._keys)
            yield from self._regrouped(range(len(self._guesses)), size, warn)
            return
        for run in self._runs(warn):
            if len(run) > 1:
                yield from ((calculated, None) for calculated, _ in self._regrouped(run, size, lambda _: None))
            else:
                guess = self._guesses[run.start]
                tables = {feed: self._graph.rows_of([held]) for feed, held in guess.tables.items()}
                yield Calculated(guess.summaries, tables), None
                self._forget(run)

    def _take_guess(self, number: int, guess: _Guess, source: Held) -> None:
        self._places[number] = len(self._guesses)
        self._guesses.append(guess)
        self._sources.append(source)

    def _compare(self, sample: Ints) -> None:
        """Give up early where most partitions share a key with the one before."""
        self._sampled += 1
        self._spanning += bool(np.isin(sample, self._last_sample).any())
        self._last_sample = sample
        self._is_hopeful &= 2 * self._spanning < self._sampled

    def _runs(self, warn: Callable[[str], None]) -> list[range]:
        """The shortest runs of partitions that hold whole groups."""
        graph, places = self._graph, np.arange(len(self._guesses))
        fields = keys_of(Table.empty(self._fields), self._key_names).fields
        lanes, reach = shuffled(graph, self._keys, fields, self._key_names, warn), places.copy()
        for lane in lanes:
            for first, last in graph.fetch(graph.add("spans", _spans, lane)).T.tolist():
                reach[self._places[first]] = max(reach[self._places[first]], self._places[last])
            graph.release([lane])
        ends = np.flatnonzero(np.maximum.accumulate(reach) == places) + 1
        return [range(start, stop) for start, stop in pairwise([0, *ends.tolist()])]

    def _regrouped(
        self, run: range, size: int, warn: Callable[[str], None]
    ) -> Iterator[tuple[Calculated, float | None]]:
        graph, parts = self._graph, list[Held]()
        tables = (self._upstream.table(graph.rows_of([self._sources[number]]), self.feed) for number in run)
        graph.compute_now([graph.hold(rows, parts.append)] for rows in tables)
        self._forget(run)
        for groups in group_partitions(graph, parts + self._untried, self._fields, self._key_names, size, warn):
            yield self._chain.add(groups.rows, self._feeds), groups.fraction

    def _forget(self, run: range) -> None:
        for number in run:
            self._graph.drop([self._sources[number], *self._guesses[number].tables.values()])
            self._graph.release(self._guesses[number].summaries.values())


def _keys(result: TaskResult, number: int) -> Rows:
    """With the partition's number as their origin."""
    keys = Table((), ()) if result.keys is None else result.keys
    numbers = np.full(len(keys), number)
    return Rows(keys, numbers, numbers)


def _sample(keys: Rows) -> Ints:
    if not len(keys):
        return np.empty(0, np.int64)
    return key_hashes(keys.table.take(np.append(np.arange(min(len(keys), _SAMPLED_KEYS)), len(keys) - 1)))


def _spans(keys: Batch) -> Ints:
    """The first partitions of the groups that lie in several, and under them their last."""
    ends = keys.rows.origins[np.stack([keys.first_rows, keys.offsets[1:] - 1])]
    return np.unique(ends[:, ends[0] != ends[1]], axis=1)
