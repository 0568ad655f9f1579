"""A past run, put together again from what it kept."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pebbleflow.engine import Executor
from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import RunRecord, StepRecord
from pebbleflow.history.saved_inputs import SavedInputs, Shelf, value_of
from pebbleflow.io.write.parts import WrittenPart
from pebbleflow.ir.program import Input, Parameter, Program
from pebbleflow.ir.settable import parameter_at
from pebbleflow.library.pebbles import Library
from pebbleflow.library.program_cache import load_or_compile
from pebbleflow.library.source import CompiledPebble, PebbleSource
from pebbleflow.messages import say
from pebbleflow.names import find_name, name_key, suggest
from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.inputs.folders import with_folders
from pebbleflow.runner.inputs.parameters import with_cells_set
from pebbleflow.runner.inputs.settings import Setting, full_label
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.pipeline.driver import Driver
from pebbleflow.runner.pipeline.preparing import settings_of
from pebbleflow.runner.pipeline.stages import whole_inputs
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.rows import batches as origins
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.codec import read_rows
from pebbleflow.storage.files import sha256_of
from pebbleflow.values import ColumnType, Field, Report, Scalar
from pebbleflow.values.addresses import parse_address
from pebbleflow.workflow.planner.plan import Feed, Plan, Step

Sieve = Callable[[Rows], Rows]


class PastRun:
    """One step of the run, with the steps that feed it. It supplies their rows to the driver."""

    def __init__(self, root: Path, library: Library, record: RunRecord, step_name: str, scenario: str | None) -> None:
        _check_is_kept(record)
        self._shelf = Shelf(root)
        self._kept = self._shelf.load(record.id)
        self.scenario = _scenario_meant(record, self._kept, scenario)
        if self.scenario:
            record, self._kept = _in_scenario(record, self._kept, self.scenario)
        self._record, name = record, _step_record(record, step_name).name
        self.sources = [origins.RowSource(*parts) for parts in self._kept.sources]
        self._left_out = {name_key(input.sheet) for input in record.inputs if input.kind in ("sample", "stored")}
        needed = {name}
        for step in reversed(record.steps):
            if step.name == name or (step.name in needed and _can_run_again(step)):
                needed |= {feed[0] for feeds in self._kept.steps[step.name].feeds.values() for feed in feeds}
        records = [s for s in record.steps if s.name == name or (s.name in needed and _can_run_again(s))]
        # What these gave is replayed: a worker's kept rows, and none for a step that was skipped or failed.
        self._replayed = needed - {step.name for step in records}
        pebbles = [self._pebble(step, library) for step in records]
        *self._earlier, self.step = steps = list(map(self._step, records, pebbles))
        self.source = pebbles[-1].source
        self.parameters = {step.name: self._parameters(step) for step in steps}

    def rows(self, step: Step, input: Input) -> Iterator[Rows]:
        # An input has no rows kept if its step was skipped.
        digest = self._kept.steps[step.name].rows.get(input.name)
        kept = read_rows(self._content(digest), step.fields_of(input)) if digest else iter(())
        if folders := self._kept.steps[step.name].folders.get(input.name):
            kept = with_folders(kept, folders, step.fields_of(input))
        is_left_out = name_key(input.name) in self._left_out and not step.unread.get(input.name)
        # Driving rows are always taken as they were kept, with any cell that was set among them.
        if is_left_out and input is not step.program.driver and (parts := list(kept)):
            # The engine knows a range that was left out by its very sample, and leaves its formulas live.
            return iter([replace(Rows.concat(parts), table=input.sample)])
        # What scenarios share is kept once, without the cells that each sets in it.
        settings = {Setting(step, parameter): value for parameter, value in self.parameters[step.name].items()}
        return with_cells_set(kept, step, input, settings) if self.scenario else kept

    def unread_rows(self, step: Step, input: Input) -> None:
        """It reads folders in sequence, once it has checked their fingerprints."""

    def fraction_read(self, input: Input) -> float:
        """Only a run shows its progress."""
        return 0.0

    def source_of(self, feed: Feed) -> int:
        return self._kept.steps[feed.step].sources[feed.output]

    def save_output(self, feed: Feed, rows: Rows) -> None:
        """It is kept already."""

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
            parts = [rows.with_fields(input.sample.fields) for rows in parts]
            gathered[input.name] = Rows.concat(parts) if parts else Rows.empty(input.sample.fields)
        return gathered

    def executor(self, inputs: dict[str, Rows]) -> Executor:
        step = self.step
        return Executor(
            step.program,
            inputs={input.name: inputs[input.name].table for input in whole_inputs(step)},
            parameters=self.parameters[step.name],
            outputs=self._kept.steps[step.name].calculated,
            settings=settings_of(self._record, step),
        )

    def _run_earlier_steps(self, catcher: "_Catcher") -> None:
        plan = Plan(self._record.workflow, tuple(self._earlier))
        statistics = RunStatistics(plan, self.sources, self._kept.keep_going)
        # Each reader puts its own fields on the columns.
        replayed = {
            Feed(step, output): read_rows(self._content(digest), tuple(Field(one, ColumnType.TEXT) for one in headers))
            for step in self._replayed
            for output, (digest, headers) in self._kept.steps[step].outputs.items()
        }
        with LocalBackend(None) as backend:
            Driver(plan, self, RunOptions(), RunControl(), self._record, statistics, catcher).run(backend, replayed)

    def _pebble(self, step: StepRecord, library: Library) -> CompiledPebble:
        if step.version is None:
            path = self._content(self._kept.steps[step.name].workbook)
            source = PebbleSource.read(path, step.pebble, step.pebble)
        else:
            started = datetime.fromisoformat(self._record.started).astimezone()
            source = library.versions.open_as_run(step.pebble, step.version, step.sha256, started)
        if source.sha256 != step.sha256:
            raise PebbleflowError("It is not the workbook that the run used.", place=step.label, fix="Run it again.")
        return load_or_compile(source, library.versions.compiled if step.version else None)

    def _step(self, step: StepRecord, pebble: CompiledPebble) -> Step:
        feeds = {name: tuple(Feed(*f) for f in feeds) for name, feeds in self._kept.steps[step.name].feeds.items()}
        kept, program = self._kept.steps[step.name], pebble.program
        carried, unread = ({k: tuple(map(Field, v)) for k, v in names.items()} for names in (kept.carried, kept.unread))
        if cells := sorted(kept.parameters.keys() - map(full_label, program.parameters)):
            program = replace(program, parameters=(*program.parameters, *_set_cells(program, cells)))
        return Step(step.name, step.pebble, step.version, program, feeds, step.sha256, carried=carried, unread=unread)

    def _parameters(self, step: Step) -> dict[Parameter, Scalar]:
        kept = self._kept.steps[step.name].parameters
        values = {p: kept[full_label(p)] for p in step.program.parameters if full_label(p) in kept}
        return {p: value_of(value) for p, value in values.items()}

    def _content(self, digest: str) -> Path:
        path = self._shelf.contents / digest
        if not path.is_file() or sha256_of(path) != digest:
            raise PebbleflowError(
                "What this run kept is missing or damaged.",
                place=str(path),
                fix="Delete the file if it is there, and run again.",
            )
        return path


def _set_cells(program: Program, labels: list[str]) -> Iterator[Parameter]:
    sheets = [plan.name for plan in program.sheets]
    for sheet, _, cell in (label.rpartition("!") for label in labels):
        if sheet in sheets and (position := parse_address(cell)):
            yield parameter_at(program, sheets.index(sheet), position)


def _can_run_again(step: StepRecord) -> bool:
    return step.kind == "pebble" and step.status in ("done", "partial")


def _check_is_kept(record: RunRecord) -> None:
    place = f"run {record.id}"
    if record.rounds > 1:
        cause = f"It ran in {record.rounds:,} rounds, and only a run of one round can be explained."
        fix = "Run the step's pebble alone on the rows that it had in that round, and explain that run."
        raise PebbleflowError(cause, place=place, fix=fix)
    if not record.kept:
        cause = "It did not get to the end of its input, or could not keep it, so there is nothing to explain."
        raise PebbleflowError(cause, place=place, fix=f"`pebbleflow runs show {record.id}` says why.")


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


def _in_scenario(record: RunRecord, kept: SavedInputs, name: str) -> tuple[RunRecord, SavedInputs]:
    """As if the run had been of this scenario alone."""
    own, replaced = kept.scenarios[name], next(one.inputs for one in record.scenarios if one.name == name)
    inputs = [input for input in record.inputs if input.sheet not in replaced]
    return replace(record, steps=own.records, inputs=inputs), replace(kept, steps=own.steps)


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
