"""Gives a step its whole inputs, its parameters and its settings, so that it is ready to run partitions."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

import numpy as np

from pebbleflow.engine import Executor, Settings
from pebbleflow.history.records import RunRecord
from pebbleflow.history.wording import MOST_SHOWN
from pebbleflow.ir.program import Input, Output, Parameter, Program, ReportLayout
from pebbleflow.memory import Budget, budget
from pebbleflow.runner.inputs.folders import UnreadRows
from pebbleflow.runner.inputs.models import Model
from pebbleflow.runner.options import Look, RunOptions
from pebbleflow.runner.pipeline.carrying import carries_of
from pebbleflow.runner.pipeline.stages import driving_feeds, whole_inputs
from pebbleflow.runner.pipeline.tasks import StepTask
from pebbleflow.runner.rows.batches import Batch, Rows
from pebbleflow.values import Scalar, Table
from pebbleflow.values.calendar import serial_of
from pebbleflow.workflow.planner.plan import Feed, Step
from pebbleflow.workflow.planner.summing import Summing

if TYPE_CHECKING:
    from pebbleflow.runner.inputs.binding import Binding
    from pebbleflow.runner.rendering.tasks import Renderer

# Makes a step's executor from its whole inputs and the names of its outputs.
NewExecutor = Callable[[dict[str, Table], list[str]], Executor]


class Supplier(Protocol):
    """Gives a driver its inputs: the user's, or those that a past run saved."""

    parameters: dict[str, dict[Parameter, Scalar]]

    def rows(self, step: Step, input: Input) -> Iterator[Rows]: ...
    def unread_rows(self, step: Step, input: Input) -> list[UnreadRows] | None: ...
    def fraction_read(self, input: Input) -> float: ...
    def source_of(self, feed: Feed) -> int: ...
    def save_output(self, feed: Feed, rows: Rows) -> None: ...


@dataclass(frozen=True, eq=False)
class RunContext:
    """What steps need of their run, besides rows. Unlike a `Supplier`, it can be pickled."""

    parameters: Mapping[str, Mapping[Parameter, Scalar]]
    sources: Mapping[Feed, int]
    seed: int
    round: int
    as_of: str
    keep_going: bool
    timed: bool
    memory: Budget

    @staticmethod
    def of(binding: Supplier | Binding, feeds: Iterable[Feed], record: RunRecord, options: RunOptions) -> RunContext:
        sources = {feed: binding.source_of(feed) for feed in feeds}
        chosen = options.keep_going, options.profile, budget()
        return RunContext(binding.parameters, sources, record.seed, record.rounds, record.as_of, *chosen)

    def settings_of(self, step: Step) -> Settings:
        # Without a seed of its own, RAND in the same cell of two steps, or two rounds, would give the same numbers.
        salt = zlib.crc32(step.name.encode(), self.round - 1)
        return Settings(self.seed ^ salt, serial_of(datetime.fromisoformat(self.as_of)))


@dataclass(frozen=True, eq=False)
class UnreadyStep:
    """A step that lacks only its whole inputs. It can be pickled, to get them where they lie."""

    step: Step
    context: RunContext
    # The outputs whose rows something reads; and by output, the steps that sum it.
    read: Collection[str]
    sums: Mapping[str, Mapping[str, Summing]] = field(default_factory=dict)
    look: Look | None = None
    renderers: Mapping[int, Renderer] = field(default_factory=dict)

    def ready(self, wholes: Sequence[Sequence[Rows]], new_executor: NewExecutor | None = None) -> StepTask:
        """`wholes` has its `whole_inputs`, and then those of each step that it seeks its goal through."""
        step, context = self.step, self.context
        named = [
            {input.name: rows for input, rows in zip(whole_inputs(one), own, strict=True)}
            for one, own in zip((step, *step.sought_through), wholes, strict=True)
        ]
        needed = [output.name for output in step.program.outputs if output.name in {*self.read, *self.sums}]
        with context.memory.applied():
            if new_executor:
                executor = new_executor(_tables(step, named[0]), needed)
            else:
                executor = executor_for(step, named, needed, context)
        program, driver = (step.varying or step).program, step.program.driver
        if step.seek and driver and (own := program.driver):
            # A solver also reads columns that the pebble does not.
            shown = replace(own, sample=Table.empty(own.sample.fields + step.unread.get(driver.name, ())))
            program = replace(program, inputs=tuple(shown if one is own else one for one in program.inputs))
        return StepTask(
            step=step.name,
            program=program,
            executor=executor,
            inputs={name: Batch(rows, np.array([0, len(rows)])) for name, rows in named[0].items()},
            sources={output.name: context.sources[Feed(step.name, output.name)] for output in program.outputs},
            most_traced=None if context.keep_going else MOST_SHOWN,
            driving_fields=step.fields_of(driver) if driver else (),
            carries=carries_of(step, needed),
            sums=self.sums,
            only_summed=frozenset(self.sums.keys() - self.read),
            varying=step.varying,
            look=self.look,
            renderers=self.renderers,
        )


def executor_for(
    step: Step, wholes: Sequence[Mapping[str, Rows]], needed: Sequence[str], context: RunContext
) -> Executor:
    """`wholes` are those of the step, and of each step that it seeks its goal through."""
    models = [_model(one, own, context) for one, own in zip((step, *step.sought_through), wholes, strict=True)]
    if step.rendered:
        program = _showing(models[0].program, step.rendered)
        needed = [*needed, *(output.name for output in program.outputs[len(models[0].program.outputs) :])]
        models[0] = replace(models[0], program=program)
    if not step.seek:
        return models[0].executor(needed, context.timed)
    from pebbleflow.runner.what_if.goal_seek.solving import Solver

    feeds = [driving_feeds(later)[0] for later in step.sought_through]
    return Solver(step, models, [(feed.output, context.sources[feed]) for feed in feeds], needed, context.timed)


def _showing(program: Program, sheets: Sequence[int]) -> Program:
    """It fails an execution in which these sheets would show an error value, or a cell that has two readings."""
    # A report that is a result does so itself.
    reports = {output.sheet for output in program.main_outputs if output.report and not output.is_statement}
    shown = [
        Output(f"[Statement {s}]", s, report=ReportLayout(), is_statement=True) for s in sheets if s not in reports
    ]
    plans = [
        replace(plan, guards=(*plan.guards, *(one for one in plan.statement_guards if one.if_rendered in sheets)))
        for plan in program.sheets
    ]
    return replace(program, sheets=tuple(plans), outputs=(*program.outputs, *shown))


def _model(step: Step, wholes: Mapping[str, Rows], context: RunContext) -> Model:
    model = Model(step.program, _tables(step, wholes), context.parameters[step.name], context.settings_of(step))
    return replace(model, program=step.varying.program, parameters=step.varying.parameters) if step.varying else model


def _tables(step: Step, wholes: Mapping[str, Rows]) -> dict[str, Table]:
    tables = {one.name: wholes[one.name].with_fields(one.sample.fields).table for one in whole_inputs(step)}
    return {name: step.varying.applied_to_whole(name, own) for name, own in tables.items()} if step.varying else tables
