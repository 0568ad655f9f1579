"""Builds the whole graph of a lazy run beforehand. Unlike a file, a Dask DataFrame tells how many partitions it has."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from operator import getitem
from typing import Any
from uuid import uuid4

from dask.optimization import cull
from dask.task_spec import DataNode, List, Task, TaskRef

from pebbleflow.ir.program import Input, Mode
from pebbleflow.runner.inputs.slots import Supply
from pebbleflow.runner.lazy.reading import Findings, FrameBinding, FrameReader, Place
from pebbleflow.runner.lazy.tasks import Account, LazyRun, Worked
from pebbleflow.runner.pipeline.graph import first
from pebbleflow.runner.pipeline.shuffle import shuffle
from pebbleflow.runner.pipeline.stages import cut_into_stages, driving_feeds, whole_inputs
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.workflow.planner.plan import CONDITION_SHEET, Feed, Step, waiting_for


class LazyGraph:
    """`frames` has the Dask DataFrame that each of these supplies stands for."""

    def __init__(self, frames: Mapping[Supply, Any]) -> None:
        self.tasks: dict[Any, Any] = {}
        self.frames, self._token, self._numbers = frames, uuid4().hex, count()
        self._partitions: dict[Supply, list[TaskRef]] = {}
        # The tasks that make steps ready, and the one that the reading of all driving rows waits for.
        self.steps: list[TaskRef] = []
        self.opening = self.add("place", Place)

    def put_steps_first(self) -> None:
        """Once all are added. Dask would make a step ready last, with every partition read and waiting for it."""
        key = self.opening.key
        independent = [step for step in self.steps if key not in cull(self.tasks, [step.key])[0]]
        self.tasks[key] = Task(key, first, Place(), *independent)

    def new_name(self) -> str:
        return f"pebbleflow-{self._token}{next(self._numbers)}"

    def add(self, what: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = f"pebbleflow-{what}-{self._token}", next(self._numbers)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def put(self, value: Any) -> TaskRef:
        key = f"pebbleflow-input-{self._token}", next(self._numbers)
        self.tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def partitions_of(self, supply: Supply) -> list[TaskRef]:
        """As pandas DataFrames."""
        if supply not in self._partitions and supply in self.frames:
            frame = self.frames[supply].optimize()
            self.tasks.update(frame.__dask_graph__())
            self._partitions[supply] = [TaskRef(key) for key in frame.__dask_keys__()]
        elif supply not in self._partitions:
            self._partitions[supply] = [self.put(supply.data)]
        return self._partitions[supply]


class LazyPass:
    """Adds every step to the graph once, for the scenario that the binding has entered."""

    def __init__(self, graph: LazyGraph, run: LazyRun, binding: FrameBinding, results: Collection[Feed]) -> None:
        self._graph, self._run, self._binding, self._results = graph, run, binding, results
        self.add, self.run, self.scenario = graph.add, graph.put(run), run.scenario
        # By step: what its stage made of each partition, and the first step of that stage.
        self.worked: dict[str, list[TaskRef]] = {}
        self._stage_of: dict[str, str] = {}
        # By stage.
        self._accounts: dict[str, list[TaskRef]] = defaultdict(list)
        for stage in cut_into_stages(run.plan):
            self._add_stage(stage.steps, stage.drivers)
        self.accounts = List(*self._accounts_of(self._stage_of))

    def table(self, feed: Feed) -> list[TaskRef]:
        return [self.add("table", Worked.table, worked, feed) for worked in self.worked[feed.step]]

    def _add_stage(self, steps: Sequence[Step], drivers: Mapping[str, Feed]) -> None:
        leading, names = steps[0], [step.name for step in steps]
        self._stage_of |= dict.fromkeys(names, leading.name)
        if leading.summing:
            feeders = dict.fromkeys(self._stage_of[feed.step] for feed in leading.feeds[leading.summing.sheet])
            parts = [self.add("subtotals", getattr, one, "subtotals") for name in feeders for one in self.worked[name]]
            worked = [self.add("totals", LazyRun.add_up, self.run, leading.name, List(*parts), *self._awaited(leading))]
        else:
            exported = {*self._results} | {
                feed
                for step in self._run.plan.steps
                for feeds in step.feeds.values()
                for feed in feeds
                if not step.summing and not (step.name in drivers and feeds is driving_feeds(step))
            }
            self._graph.steps += (ready := list(map(self._prepared, steps)))
            worked = [
                self.add("batches", LazyRun.work, self.run, List(*ready), drivers, exported, partition)
                for partition in self._driving(leading, ready)
            ]
        self.worked |= dict.fromkeys(names, worked)
        self._accounts[leading.name] += [self.add("account", getattr, one, "account") for one in worked]

    def _prepared(self, step: Step) -> TaskRef:
        readers = [other for other in self._run.plan.steps if not other.summing]
        wanted = {feed for other in readers for feeds in other.feeds.values() for feed in feeds}
        wanted |= {*self._results, Feed(step.name, CONDITION_SHEET)}
        read = {feed.output for feed in wanted if feed.step == step.name}
        wholes = [
            self.add("whole", LazyRun.whole, self.run, step.name, one.name, *self._rows(step, one))
            for one in whole_inputs(step)
        ]
        return self.add(
            "step", LazyRun.prepare, self.run, step.name, frozenset(read), List(*wholes), *self._awaited(step)
        )

    def _awaited(self, step: Step) -> tuple[Any, ...]:
        """The steps whose end decides whether this one is skipped, and then their accounts."""
        steps = self._run.plan.steps
        last = {feed.step for feeds in step.feeds.values() if feeds is not driving_feeds(step) for feed in feeds}
        last |= {step.gate.condition} if step.gate else set()
        earlier = [other.name for other in steps if last & waiting_for(other.name, steps)]
        return earlier, *self._accounts_of(earlier)

    def _accounts_of(self, steps: Collection[str]) -> list[TaskRef]:
        return [one for stage in dict.fromkeys(map(self._stage_of.__getitem__, steps)) for one in self._accounts[stage]]

    def _driving(self, step: Step, ready: Sequence[TaskRef]) -> Sequence[TaskRef | None]:
        if (input := step.program.driver) is None:
            return [None]
        partitions = self._rows(step, input, [self._graph.opening, *ready])
        if input.mode is not Mode.GROUP:
            return partitions
        name, memory = self._graph.new_name(), self._run.context.memory
        grouped = shuffle(
            name, [rows.key for rows in partitions], step.fields_of(input), input.keys, memory.waiting, memory
        )
        self._graph.tasks |= grouped.graph
        self._accounts[step.name].append(self.add("account", _warned, step.name, TaskRef(grouped.warnings)))
        return [TaskRef(key) for key in grouped.partitions]

    def _rows(self, step: Step, input: Input, awaited: Sequence[TaskRef] = ()) -> list[TaskRef]:
        """At least one partition. What is not a Dask DataFrame is read now."""
        if input.name in step.feeds:
            return [rows for feed in step.feeds[input.name] for rows in self.table(feed)]
        slot = self._binding.slots[input.name]
        if not any(supply in self._graph.frames for supply in slot.supplies):
            return list(map(self._graph.put, self._binding.read_now(step, input)))
        partitions, place = [], self.add("place", first, Place(), *awaited)
        for supply in slot.supplies:
            reader = self._graph.put(self._binding.reader(step, input, supply))
            for frame in self._graph.partitions_of(supply):
                after = self.add("place", FrameReader.after, reader, place, frame)
                read, place = self.add("read", FrameReader.read, reader, place, after, frame), after
                partitions.append(self.add("rows", getitem, read, 0))
                self._accounts[self._stage_of[step.name]].append(self.add("account", _found, read))
            place = self.add("place", Place.of_next_frame, place)
        return partitions


def _warned(step: str, warnings: list[str]) -> Account:
    return Account(warnings={step: warnings})


def _found(read: tuple[Rows, Findings]) -> Account:
    return Account(findings=[read[1]])
