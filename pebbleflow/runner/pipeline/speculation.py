"""Spares a group step the shuffle, where its groups mostly lie within the partitions of the step that drives it.

Each partition is grouped and calculated by itself, and its results are held. At the end only the keys are shuffled.
The results stand for every partition that shares no key with another. The others' rows are calculated again from their
held sources, which costs less than holding the far longer table that an `each` step often makes.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np
from dask.task_spec import TaskRef

from pebbleflow.runner.pipeline.graph import Held, Partition, RunGraph, Wanted
from pebbleflow.runner.pipeline.groups import key_hashes, keys_are_common, keys_of
from pebbleflow.runner.pipeline.sources import group_partitions, shuffled
from pebbleflow.runner.pipeline.steps import Chain, PartitionKeys, summary
from pebbleflow.runner.pipeline.tasks import TaskResult
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.values import Ints, Table
from pebbleflow.workflow.planner.plan import Feed, Step

# So many of a partition's first keys, and its last, are compared with those of the partition before.
_SAMPLED_KEYS = 1024
_HASH_BYTES = 8


@dataclass
class _Guess:
    """A partition that was calculated as if its groups were whole."""

    # Partitions are numbered as they start, which is not their order if one is cut again.
    number: int
    summaries: dict[str, TaskRef]
    source: Held = field(init=False)
    tables: dict[Feed, Held] = field(default_factory=dict)


class Speculation:
    """`chain` begins with the group step, and `upstream` gives its rows. Of its own tables, `feeds` are needed."""

    def __init__(self, graph: RunGraph, step: Step, upstream: Chain, chain: Chain, feeds: Collection[Feed]) -> None:
        assert step.program.driver
        self._graph, self._upstream, self._chain, self._feeds = graph, upstream, chain, feeds
        self._step, self._key_names = step.name, step.program.driver.keys
        self._fields, (self.feed,) = step.fields_of(step.program.driver), step.feeds[step.program.driver.name]
        # One of each for every partition that was tried; and the rows of those that came after the hope was lost.
        self._guesses: list[_Guess] = []
        self._keys: list[Held] = []
        self._untried: list[Held] = []
        self._numbers = count()
        self._is_hopeful = True
        self._last_sample = np.empty(0, np.int64)
        self._sampled = self._spanning = self._subtotals_size = 0

    def requests(self, source: Partition, rows: TaskRef, advance: Callable[[TaskResult], None]) -> list[Wanted]:
        """`rows` are what the upstream steps make of `source`. `advance` is told of results that may not stand."""
        graph, number = self._graph, next(self._numbers)
        if not number and self._is_hopeful and source.table is not None and source.fraction != 1:
            self._is_hopeful = not keys_are_common(source.table, self._key_names)
        # No untried rows may come before tried ones.
        if not self._is_hopeful and (self._untried or not source.is_recut):
            return [graph.hold(rows, self._untried.append)]
        assert source.rows
        calculated = self._chain.add(rows, self._feeds)
        summaries = {name: graph.keep(graph.add("summary", summary, one)) for name, one in calculated.results.items()}
        guess = _Guess(number, summaries)
        keys = graph.add("keys", _keys, calculated.results[self._step], number)
        return [
            graph.hold(source.rows, partial(self._take_guess, guess)),
            graph.hold(keys, self._keys.append),
            Wanted(graph.add("sample", _sample, keys), self._compare),
            *(Wanted(one, partial(self._take_summary, advance)) for one in guess.summaries.values()),
            *(graph.hold(table, partial(guess.tables.__setitem__, feed)) for feed, table in calculated.tables.items()),
        ]

    def settled(self, size: int | None, warn: Callable[[str], None]) -> Iterator[tuple[PartitionKeys, float | None]]:
        """Once the upstream steps have ended: the results of whole groups, and any progress that they make."""
        graph = self._graph
        if self._is_hopeful:
            yield from ((calculated, None) for calculated in self._mended(warn))
            return
        graph.drop(self._keys)
        parts, size = self._calculated_again(self._guesses) + self._untried, size or self._chain.batch_size
        for groups in group_partitions(graph, parts, self._fields, self._key_names, size, warn):
            yield self._chain.add(groups.rows, self._feeds), groups.fraction

    def _take_guess(self, guess: _Guess, source: Held) -> None:
        guess.source = source
        self._guesses.append(guess)

    def _take_summary(self, advance: Callable[[TaskResult], None], result: TaskResult) -> None:
        """Give up once subtotals pile up. Until they stand they cannot be merged, and only rows can wait on disk."""
        self._subtotals_size += sum(subtotals.size for *_, subtotals in result.subtotals)
        self._is_hopeful &= self._subtotals_size <= self._graph.memory
        advance(result)

    def _compare(self, sample: Ints) -> None:
        """Give up early where most partitions share a key with the one before."""
        self._sampled += 1
        self._spanning += bool(np.isin(sample, self._last_sample).any())
        self._last_sample = sample
        self._is_hopeful &= 2 * self._spanning < self._sampled

    def _mended(self, warn: Callable[[str], None]) -> Iterator[PartitionKeys]:
        """A partition that shares a key gives way to the whole groups that begin in it."""
        graph = self._graph
        begun, sharing = self._survey(warn)
        parts = self._calculated_again([guess for guess in self._guesses if guess.number in sharing])
        groups = _Groups(graph, shuffled(graph, parts, self._fields, self._key_names, lambda _: None))
        for guess in self._guesses:
            if guess.number in sharing:
                yield from (self._chain.add(batch, self._feeds) for batch in groups.take(begun[guess.number]))
            else:
                yield PartitionKeys(
                    guess.summaries, {feed: graph.rows_of([held]) for feed, held in guess.tables.items()}
                )
                self._forget(guess)

    def _survey(self, warn: Callable[[str], None]) -> tuple[Counter[int], set[int]]:
        """The partitions that share a key, and how many groups begin in each of those."""
        graph, begun, sharing = self._graph, Counter[int](), set[int]()
        hashes = (graph.add("hashes", getattr, graph.rows_of([one]), "ids") for one in self._keys)
        fits = _HASH_BYTES * sum(part.rows for part in self._keys) <= graph.memory
        if fits and not graph.fetch(graph.add("survey", _has_repeats, *hashes)):
            graph.drop(self._keys)
            return begun, sharing
        fields = keys_of(Table.empty(self._fields), self._key_names).fields
        for lane in shuffled(graph, self._keys, fields, self._key_names, warn):
            counts, numbers = graph.fetch(graph.add("survey", _surveyed, lane))
            begun.update(counts)
            sharing.update(numbers)
            graph.release([lane])
        return begun, sharing

    def _calculated_again(self, guesses: Sequence[_Guess]) -> list[Held]:
        """The group step's rows in these partitions."""
        graph, parts = self._graph, list[Held]()
        tables = (self._upstream.table(graph.rows_of([guess.source]), self.feed) for guess in guesses)
        graph.compute_now([graph.hold(rows, parts.append)] for rows in tables)
        for guess in guesses:
            self._forget(guess)
        return parts

    def _forget(self, guess: _Guess) -> None:
        self._graph.drop([guess.source, *guess.tables.values()])
        self._graph.release(guess.summaries.values())


class _Groups:
    """Hands out a shuffle's groups by number."""

    def __init__(self, graph: RunGraph, lanes: Sequence[TaskRef]) -> None:
        self._graph, self._lanes = graph, iter(lanes)
        self._start = self._stop = 0

    def take(self, wanted: int) -> Iterator[TaskRef]:
        graph = self._graph
        while wanted:
            if self._start == self._stop:
                self._lane = next(self._lanes)
                self._start, self._stop = 0, graph.fetch(graph.add("measure", getattr, self._lane, "executions"))
            if taken := min(wanted, self._stop - self._start):
                yield graph.add("cut", Batch.slice, self._lane, self._start, self._start + taken)
            self._start, wanted = self._start + taken, wanted - taken
            graph.release([self._lane] if self._start == self._stop else [])


def _keys(result: TaskResult, number: int) -> Rows:
    """With the partition's number as their origin, and their hashes as ids."""
    if result.keys is None:
        return Rows.empty(())
    return Rows(result.keys, np.full(len(result.keys), number), key_hashes(result.keys))


def _sample(keys: Rows) -> Ints:
    return np.append(keys.ids[:_SAMPLED_KEYS], keys.ids[-1:])


def _has_repeats(*hashes: Ints) -> bool:
    """If no two hashes are alike, neither are two keys. That is far quicker to find out than which keys are."""
    (ordered := np.concatenate([np.empty(0, np.int64), *hashes])).sort()
    return bool((ordered[1:] == ordered[:-1]).any())


def _surveyed(keys: Batch) -> tuple[dict[int, int], list[int]]:
    numbers = keys.rows.origins
    firsts, lasts = numbers[keys.first_rows], numbers[keys.offsets[1:] - 1]
    begun_in, counts = np.unique(firsts, return_counts=True)
    sharing = np.unique(numbers[np.repeat(firsts != lasts, np.diff(keys.offsets))])
    return dict(zip(begun_in.tolist(), counts.tolist(), strict=True)), sharing.tolist()
