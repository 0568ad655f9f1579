"""A past run, put together again from what it kept."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pebbleflow.engine import Executor
from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import RunRecord, StepRecord
from pebbleflow.history.saved_inputs import SavedInputs, Shelf, pass_name
from pebbleflow.history.wording import case_text
from pebbleflow.io.write.parts import WrittenPart
from pebbleflow.ir.program import Input, Mode
from pebbleflow.library.pebbles import Library
from pebbleflow.messages import command, say
from pebbleflow.names import find_name, name_key, suggest
from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.past.kept_grid import axes_of, case_meant, cases_kept, trial_meant
from pebbleflow.runner.past.kept_run import KeptRun
from pebbleflow.runner.pipeline.driver import Driver
from pebbleflow.runner.pipeline.preparing import RunContext, executor_for
from pebbleflow.runner.pipeline.stages import driving_feeds, whole_inputs
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.what_if.varying import with_cases
from pebbleflow.values import Report
from pebbleflow.workflow.planner.plan import Feed, Plan, Step

Sieve = Callable[[Rows], Rows]


class PastRun(KeptRun):
    """One step of the run, with the steps that feed it."""

    def __init__(
        self, root: Path, library: Library, record: RunRecord, step_name: str, scenario: str | None,
        vary: Mapping[str, Any], trial: int | None, case: int | None = None,
    ) -> None:  # fmt: skip
        """A `case` is a number, in place of `vary` and `trial`."""
        check_is_kept(record)
        kept = Shelf(root).load(record.id)
        scenario = _scenario_meant(record, kept, scenario)
        if case is None:
            case = trial_meant(record, case_meant(axes_of(kept.grid), vary, f"run {record.id}"), trial)
        super().__init__(root, library, record, _in_case(record, kept, scenario or "", case), scenario)
        record = self._record
        name = _step_record(record, step_name).name
        needed = {name}
        for step in reversed(record.steps):
            if step.name == name or (step.name in needed and _can_run_again(step)):
                needed |= {feed[0] for feeds in self._kept.steps[step.name].feeds.values() for feed in feeds}
        records = [s for s in record.steps if s.name == name or (s.name in needed and _can_run_again(s))]
        # What these gave is replayed: a worker's kept rows, and none for a step that was skipped or failed.
        self._replayed = needed - {step.name for step in records}
        steps = list(map(self.load, records))
        self.case = ""
        if case is not None:
            cases = cases_kept(record, kept, steps)
            self.case = case_text(cases.in_words(case))
            steps = [with_cases(step, self.parameters[step.name], cases, case) for step in steps]
        *self._earlier, self.step = steps
        self.source = self.workbooks[name]

    def in_words(self, execution: str) -> str:
        """An execution's description, with its scenario and its case."""
        scenario = f', in the scenario "{self.scenario}"' if self.scenario else ""
        return execution + scenario + (f", with {self.case}" if self.case else "")

    def gather(self, sieves: dict[str, Sieve]) -> dict[str, Rows]:
        """The rows of the step's inputs that pass their sieves. Earlier steps are calculated again for them."""
        inputs = [input for input in self.step.program.inputs if input.name in sieves]
        calculated = [Feed(s.name, output) for s in self._earlier for output in self._kept.steps[s.name].calculated]
        catcher = _Catcher(calculated, self.step, inputs, sieves)
        if any(input.name in self.step.feeds for input in inputs):
            self._run_earlier_steps(catcher)
        gathered = {}
        for input in inputs:
            if feeds := self.step.feeds.get(input.name):
                parts = [rows for feed in feeds for rows in catcher.caught.get((input.name, feed), [])]
            else:
                parts = list(map(sieves[input.name], self.rows(self.step, input)))
            fields = (
                self.step.fields_of(input) if self.step.seek and input.mode is not Mode.ALL else input.sample.fields
            )
            parts = [rows.with_fields(fields) for rows in parts]
            gathered[input.name] = Rows.concat(parts) if parts else Rows.empty(fields)
        return gathered

    def executor(self, inputs: dict[str, Rows]) -> Executor:
        step = self.step
        later = [
            {one.name: Rows.concat(list(self.rows(s, one))) for one in whole_inputs(s)} for s in step.sought_through
        ]
        feeds = [feed for one in step.sought_through for feed in driving_feeds(one)]
        context = RunContext.of(self, feeds, self._record, RunOptions())
        return executor_for(step, [inputs, *later], self._kept.steps[step.name].calculated, context)

    def _run_earlier_steps(self, catcher: "_Catcher") -> None:
        plan = Plan(self._record.workflow, tuple(self._earlier))
        statistics = RunStatistics(plan, self.sources, self._kept.keep_going)
        replayed = self.kept_outputs(self._replayed)
        with LocalBackend(None) as backend:
            Driver(plan, self, RunOptions(), RunControl(), self._record, statistics, catcher).run(backend, replayed)


def _in_case(record: RunRecord, kept: SavedInputs, scenario: str, case: int | None) -> SavedInputs:
    """With what this case kept in place of what its scenario did, if it had a pass of its own."""
    if case is None or pass_name(scenario, 0) not in kept.scenarios:
        return kept
    if not (own := kept.scenarios.get(pass_name(scenario, case))):
        cause = "That case was not run, because one before it failed."
        raise PebbleflowError(cause, place=f"run {record.id}", fix="Explain the one that failed.")
    return replace(kept, scenarios={scenario: own})


def _can_run_again(step: StepRecord) -> bool:
    return step.kind == "pebble" and step.status in ("done", "partial")


def check_is_kept(record: RunRecord) -> None:
    place = f"run {record.id}"
    if record.sensitivity:
        cause = "It is a sensitivity, which keeps only its ranking."
        raise PebbleflowError(
            cause, place=place, fix="Run the target with the value of one case, and explain that run."
        )
    if record.rounds > 1:
        cause = f"It ran in {record.rounds:,} rounds, and only a run of one round can be explained."
        fix = "Run the step's pebble alone on the rows that it had in that round, and explain that run."
        raise PebbleflowError(cause, place=place, fix=fix)
    if not record.kept:
        cause = "It did not get to the end of its input, or could not keep it, so there is nothing to explain."
        raise PebbleflowError(
            cause,
            place=place,
            fix=command(f"`pebbleflow runs show {record.id}` says why.", "The run's own error says why."),
        )


def _scenario_meant(record: RunRecord, kept: SavedInputs, asked: str | None) -> str | None:
    names, place = [scenario.name for scenario in record.scenarios], f"run {record.id}"
    if asked is None and len(names) < 2:
        return next(iter(names), None)
    if asked is None:
        fix = say("Say which with {scenario}. {}", suggest("", names), scenario=names[0])
        raise UsageError(f"It ran {len(names):,} scenarios.", place=place, fix=fix)
    if not (name := find_name(asked, names)):
        fix = suggest(asked, names) or say("Leave out {scenario}.")
        raise PebbleflowError(f'It has no scenario "{asked}".', place=place, fix=fix)
    if name not in kept.scenarios:
        cause = f'The scenario "{name}" was not run, because one before it failed.'
        raise PebbleflowError(cause, place=place, fix="Explain the one that failed.")
    return name


def _step_record(record: RunRecord, name: str) -> StepRecord:
    place = f"run {record.id}"
    step = next((s for s in record.steps if name_key(name) in (name_key(s.name), name_key(s.label))), None)
    if step is None:
        raise PebbleflowError(
            f'It has no step "{name}".', place=place, fix=suggest(name, [s.name for s in record.steps])
        )
    if step.kind != "pebble":
        what = {"worker": "a Python worker", "sum": "a sum"}.get(
            step.kind, "a condition, a formula in the workflow's file"
        )
        cause = f"{step.name} is {what}, so it has no workbook to lay an execution into."
        raise PebbleflowError(cause, place=place, fix="Explain a pebble before it or after it.")
    if step.skipped_by:
        cause = f'{step.name} did not run, because the condition "{step.skipped_by}" ruled it out.'
        raise PebbleflowError(cause, place=place, fix="Explain a step on the side that ran.")
    if step.status == "skipped":
        cause = f"{step.name} did not run, because a step before it failed."
        raise PebbleflowError(cause, place=place, fix="Explain the step that failed.")
    return step


class _Catcher:
    """Takes from the driver what the earlier steps give to the inputs of `step`."""

    def __init__(self, calculated: list[Feed], step: Step, inputs: list[Input], sieves: dict[str, Sieve]) -> None:
        # All that the run calculated, since any of it can fail an execution.
        self.names = {feed: feed.output for feed in calculated}
        self._step, self._inputs, self._sieves = step, inputs, sieves
        self.caught: dict[tuple[str, Feed], list[Rows]] = {}

    def part_writer(self, feed: Feed) -> None:
        """Nothing is written."""

    def add_rows(self, feed: Feed, rows: Rows | WrittenPart) -> None:
        assert isinstance(rows, Rows)
        for input in self._inputs:
            if feed in self._step.feeds.get(input.name, ()) and len(rows):
                passed = self._sieves[input.name](rows.with_fields(self._step.fields_of(input)))
                self.caught.setdefault((input.name, feed), []).append(passed)

    def add_report(self, feed: Feed, report: Report) -> None:
        """A report feeds nothing."""

    def give_up(self) -> None:
        """Failed executions are what is being looked for."""
