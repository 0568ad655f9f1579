"""The protocol that every kind of step follows, and the tasks and edges that steps add for a partition."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from dask.task_spec import TaskRef

from pebbleflow.engine import TooManyResults, can_cut, share_done
from pebbleflow.runner.pipeline.graph import PartitionTooLarge, RunGraph
from pebbleflow.runner.pipeline.tasks import TaskResult
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.workflow.planner.plan import Feed


class ReadyStep(Protocol):
    """A step that has its whole inputs. As a Dask task, it is pickled, and it may run twice."""

    @property
    def step(self) -> str:
        """Its name."""

    @property
    def batch_size(self) -> int:
        """How many executions it would like in a partition."""

    def run(self, partition: Rows | Batch | None) -> TaskResult:
        """`partition` may have no rows, and columns that the step does not read. It is None if nothing drives it."""


class SharedStep:
    """A `ReadyStep` that a task gives, and that the client never has."""

    def __init__(self, graph: RunGraph, step: str, ready: TaskRef) -> None:
        self.step, self.ready, self._graph = step, graph.share(ready), graph

    @cached_property
    def batch_size(self) -> int:
        return self._graph.fetch(self._graph.add("measure", getattr, self.ready, "batch_size"))


@dataclass(frozen=True)
class PartitionKeys:
    """What steps make of one partition, as keys of the graph."""

    # Each step's `TaskResult`, whole. The client asks for no more than its `summary`.
    results: dict[str, TaskRef]
    tables: dict[Feed, TaskRef]


class Chain:
    """Steps that take a partition each from the one that drives it, with no wait. `drivers` has all but the first."""

    def __init__(self, graph: RunGraph, steps: Sequence[ReadyStep | SharedStep], drivers: dict[str, Feed]) -> None:
        self.steps, self._graph, self._drivers = steps, graph, drivers
        self._shared = {
            one.step: one.ready if isinstance(one, SharedStep) else graph.share(graph.put(one)) for one in steps
        }

    @property
    def batch_size(self) -> int:
        return min(step.batch_size for step in self.steps)

    def add(
        self, partition: TaskRef | None, feeds: Collection[Feed], may_recut: bool = False, fraction: float | None = None
    ) -> PartitionKeys:
        """A task for each step, and one for each table that drives a step or is among `feeds`.

        If it `may_recut`, a step whose results would pile up raises `PartitionTooLarge`. `fraction` is how much of
        the input is done after this partition.
        """
        return self._add(self._shared, partition, feeds, partition if may_recut else None, fraction)

    def table(self, partition: TaskRef, feed: Feed) -> TaskRef:
        """With only the steps that lead to it."""
        names = [feed.step]
        while names[0] in self._drivers:
            names.insert(0, self._drivers[names[0]].step)
        return self._add(names, partition, [feed]).tables[feed]

    def _add(
        self,
        names: Collection[str],
        partition: TaskRef | None,
        feeds: Collection[Feed],
        source: TaskRef | None = None,
        fraction: float | None = None,
    ) -> PartitionKeys:
        results: dict[str, TaskRef] = {}
        tables: dict[Feed, TaskRef] = {}
        needed = dict.fromkeys([*feeds, *(self._drivers[name] for name in names if name in self._drivers)])
        for name in names:
            driving = tables[self._drivers[name]] if name in self._drivers else partition
            results[name] = self._graph.add("batch", _run, self._shared[name], driving, source, fraction)
            for feed in needed:
                if feed.step == name:
                    tables[feed] = self._graph.add("table", _table, results[name], feed.output)
        return PartitionKeys(results, {feed: rows for feed, rows in tables.items() if feed in feeds})


def summary(result: TaskResult) -> TaskResult:
    """The counts, failures and reports."""
    return replace(result, tables={}, keys=None)


def _run(
    step: ReadyStep, partition: Rows | Batch | None, source: Rows | Batch | None, fraction: float | None
) -> TaskResult:
    """`source` is what the first step of the chain was given, if that may be handed back."""
    token = can_cut.set((source.executions if isinstance(source, Batch) else len(source or ())) > 1)
    share = share_done.set(fraction or 1.0)
    try:
        return step.run(partition)
    except TooManyResults as error:
        parts = error.parts
    finally:
        can_cut.reset(token)
        share_done.reset(share)
    # Not in the handler, where its traceback would keep the results alive.
    assert source is not None
    raise PartitionTooLarge(source, parts)


def _table(result: TaskResult, output: str) -> Rows:
    return result.tables.get(output) or Rows.empty(())
