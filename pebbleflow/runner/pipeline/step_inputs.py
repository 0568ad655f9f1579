"""Where a step's rows come from: the supplier, or the tables that earlier stages left in the graph."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TypeAlias

from dask.task_spec import TaskRef

from pebbleflow.ir.program import Input, Mode
from pebbleflow.memory import NotEnoughMemory, budget
from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.pipeline.graph import Held, Partition, RunGraph
from pebbleflow.runner.pipeline.preparing import Supplier
from pebbleflow.runner.pipeline.sources import (
    group_partitions,
    held_partitions,
    hold_unread,
    read_partitions,
    unread_partitions,
)
from pebbleflow.runner.pipeline.stages import Stage, driving_feeds, has_own_stage, whole_inputs
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.spill import size_of
from pebbleflow.workflow.planner.plan import Feed, Step

_FEWER_ROWS = "Have the pebble run for each row or group of it, or supply fewer rows."

# An input that a step takes whole: rows that the client has read, or a task that gives them.
Whole: TypeAlias = Rows | TaskRef


class StepInputs:
    def __init__(
        self, graph: RunGraph, stages: list[Stage], binding: Supplier, check_cancel: Callable[[], None]
    ) -> None:
        self._graph, self._binding, self._check_cancel = graph, binding, check_cancel
        self.held: dict[Feed, list[Held]] = defaultdict(list)
        self._wholes: dict[str, list[Rows | list[Held]]] = {}
        # For each table that must be held, the steps that have yet to read it.
        self._readers: dict[Feed, set[str]] = defaultdict(set)
        speculative = [other for stage in stages for other in stage.speculative]
        for stage in stages:
            for step in (step for step in stage.steps if not step.summing):
                driving = driving_feeds(step) if step is stage.steps[0] and stage not in speculative else ()
                for feed in (*driving, *(feed for one in whole_inputs(step) for feed in step.feeds.get(one.name, ()))):
                    self._readers[feed].add(step.name)

    def is_awaited(self, feed: Feed) -> bool:
        return bool(self._readers.get(feed))

    def end(self, steps: Collection[str]) -> None:
        """Drop the tables that only these steps still had to read."""
        for feed, readers in self._readers.items():
            if not readers.isdisjoint(steps):
                readers.difference_update(steps)
                self._graph.drop(() if readers else self.held.pop(feed, ()))

    def wholes(self, step: Step) -> list[list[Whole]]:
        """Its whole inputs, and those of each step that it seeks its goal through. Those are needed again later."""
        steps = (step, *step.sought_through)
        for one in (one for one in steps if one.name not in self._wholes):
            self._wholes[one.name] = [self._whole(one, input) for input in whole_inputs(one)]
        wholes = [self._wholes.pop(step.name), *(self._wholes[one.name] for one in step.sought_through)]
        return [
            [self._joined(one, input, whole) for input, whole in zip(whole_inputs(one), own, strict=True)]
            for one, own in zip(steps, wholes, strict=True)
        ]

    def _joined(self, step: Step, input: Input, whole: Rows | list[Held]) -> Whole:
        if isinstance(whole, Rows):
            return whole
        check_whole(step, input, sum(part.size for part in whole))
        return self._graph.rows_of(whole, step.fields_of(input))

    def _whole(self, step: Step, input: Input) -> Rows | list[Held]:
        if input.name in step.feeds:
            return self._fed(step, input)
        if not self._graph.backend.is_local and (unread := self._binding.unread_rows(step, input)) is not None:
            check_whole(step, input, sum(part.rows * part.row_size for part in unread))
            return hold_unread(self._graph, unread)
        parts, size = [], 0
        for rows in self._read(step, input):
            parts.append(rows)
            size += size_of(rows)
            expected = size / (self._binding.fraction_read(input) or 1)
            # The rest is not waited for, if it would be too much even at half the size that is expected.
            if size > budget().waiting and not budget().holds(max(size, expected / 2)):
                check_whole(step, input, expected)
        try:
            return Rows.concat(parts or [Rows.empty(step.fields_of(input))])
        except NotEnoughMemory as error:
            raise NotEnoughMemory(error.cause, place=f'{step.name}, input "{input.name}"', fix=_FEWER_ROWS) from None

    def partitions(self, step: Step, fitting: Callable[[], int], warn: Callable[[str], None]) -> Iterator[Partition]:
        """Its driving rows, as many executions at a time as are `fitting`."""
        graph, input = self._graph, step.program.driver
        if input is None:
            yield Partition(None)
            return
        if input.name in step.feeds:
            parts = self._fed(step, input)
            for part in parts:
                graph.keep(part.parked)
        elif (unread := self._binding.unread_rows(step, input)) is not None:
            if input.mode is Mode.EACH and not has_own_stage(step):
                yield from unread_partitions(graph, unread, fitting())
                return
            parts = hold_unread(graph, unread)
        elif input.mode is Mode.EACH and not has_own_stage(step):
            yield from read_partitions(
                graph, self._read(step, input), fitting, partial(self._binding.fraction_read, input)
            )
            return
        else:
            # A group may end in the last row. And no worker is called, or clock started, on input that has a fault.
            yield from self._read_first(step, input, fitting(), warn)
            return
        yield from _cut(graph, parts, step, input, fitting(), warn)

    def _read_first(self, step: Step, input: Input, size: int, warn: Callable[[str], None]) -> Iterator[Partition]:
        """The rows wait on this computer. A cluster's scheduler would keep them all in memory, to send them again."""
        with ExitStack() as cleanup:
            here = graph = self._graph
            if not graph.backend.is_local:
                backend = cleanup.enter_context(LocalBackend(None))
                here = cleanup.enter_context(RunGraph(backend, graph.memory, self._check_cancel))
            for one in _cut(here, list(map(here.hold_own, self._read(step, input))), step, input, size, warn):
                yield (
                    Partition(graph.put(here.fetch(one.rows)), one.fraction) if here is not graph and one.rows else one
                )

    def _fed(self, step: Step, input: Input) -> list[Held]:
        return [part for feed in step.feeds[input.name] for part in self.held[feed]]

    def _read(self, step: Step, input: Input) -> Iterator[Rows]:
        for rows in self._binding.rows(step, input):
            self._check_cancel()
            if len(rows):
                yield rows.with_fields(step.fields_of(input))


def _cut(
    graph: RunGraph, parts: list[Held], step: Step, input: Input, size: int, warn: Callable[[str], None]
) -> Iterator[Partition]:
    """It drops `parts`."""
    if input.mode is Mode.GROUP:
        yield from group_partitions(graph, parts, step.fields_of(input), input.keys, size, warn)
    else:
        yield from held_partitions(graph, parts, step.fields_of(input), size)
        graph.drop(parts)


def check_whole(step: Step, input: Input, size: float) -> None:
    budget().check(size, f'The input "{input.name}" must be held whole. It', place=step.name, fix=_FEWER_ROWS)
