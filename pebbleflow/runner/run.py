"""A run from start to end: checks the options, has the driver run the steps, and keeps the record."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import RunRecord, save_run
from pebbleflow.history.wiring import wiring_of
from pebbleflow.history.wording import MOST_SHOWN, failure_report
from pebbleflow.io.database.query import queries_asked_once
from pebbleflow.io.source import Spread, one_by_one
from pebbleflow.io.write.parts import PartsWriter
from pebbleflow.ir.description import statement_notices
from pebbleflow.messages import command, joined, option, say
from pebbleflow.names import find_name
from pebbleflow.runner.backends.backend import Backend
from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.inputs.saving import SavingBinding
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.outputs.collecting import Results, WaitingRows, Writer
from pebbleflow.runner.outputs.destination import Destination, choose_destination
from pebbleflow.runner.outputs.own_sheets import errors_sheet, free_name, run_sheet
from pebbleflow.runner.outputs.result_store import ResultSaver
from pebbleflow.runner.outputs.results import RunResult
from pebbleflow.runner.outputs.sheet_names import result_names
from pebbleflow.runner.pipeline.driver import Driver
from pebbleflow.runner.pipeline.machines import Machines
from pebbleflow.runner.pipeline.preparing import Supplier
from pebbleflow.runner.pipeline.profiling import Profiler
from pebbleflow.runner.pipeline.rounds import Rounds
from pebbleflow.runner.pipeline.stages import has_own_stage
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.pipeline.workload import least_seconds
from pebbleflow.runner.rows.spill import Scratch
from pebbleflow.runner.what_if.sources import with_what_ifs
from pebbleflow.storage.files import write_failure
from pebbleflow.values import Table
from pebbleflow.workflow.planner.plan import Feed, Plan
from pebbleflow.workflow.schema.files import revision_of

_SEEDS = 2**32


class RunFailed(PebbleflowError):
    """Steps or executions failed, and nothing was written. `record` has the counts and the first few."""

    def __init__(self, record: RunRecord) -> None:
        can_set_aside = any(
            step.failed and (step.mode != "all" or record.varied) and not step.error for step in record.steps
        )
        fix = (
            say("Fix the rows, or {pass keep_going} to set them aside.", keep_going=True)
            if can_set_aside
            else "Fix the data, or the formula." * any(step.failed and step.kind != "worker" for step in record.steps)
        )
        super().__init__(failure_report(record), fix=fix)
        self.record = record


def run_plan(plan: Plan, options: RunOptions, control: RunControl, root: Path | None) -> RunResult:
    """Run the plan. However it ends, its record is kept in the workspace `root`, if there is one."""
    if (options.render or options.pdf) and not control.rendering:
        from pebbleflow.runner.rendering.rendering import Rendering

        with Rendering() as rendering:
            return run_plan(plan, options, replace(control, rendering=rendering), root)
    plan = with_what_ifs(plan, options)
    record, budget = new_record(plan, options, control), options.budget
    control = replace(control, spill_bytes=min(control.spill_bytes, budget.waiting))
    destination = None if options.render else choose_destination(plan, options, control, root)
    if control.rendering:
        with budget.applied():
            plan = control.rendering.begin(plan, options, control, record, root)
    profiler, began = Profiler(options.profile), time.perf_counter()
    try:
        with (
            budget.applied(),
            queries_asked_once(control.cancel),
            _backend(plan, options, record) as backend,
            # Only a cluster knows how many workers it has.
            replace(budget, workers=max(backend.workers, 1)).applied(),
        ):
            return _Run(plan, options, control, destination, record, root, profiler).run(backend)
    except KeyboardInterrupt:
        record.status = "interrupted"
        raise
    except Exception as error:
        record.status, record.error = "failed", str(error) or repr(error)
        raise
    finally:
        record.seconds = round(time.perf_counter() - began, 3)
        record.profile = profiler.profile(plan) if record.steps else None
        if root is not None:
            save_or_note(root, record, control.flush)
        control.progress.end(record)


def save_or_note(root: Path, record: RunRecord, flush: bool = True) -> None:
    try:
        save_run(root, record, flush)
    except OSError as error:
        record.note(f"The record of this run could not be saved: {write_failure(error)}")


@contextmanager
def _backend(plan: Plan, options: RunOptions, record: RunRecord) -> Iterator[Backend]:
    """Where to calculate. The run enters it, so that its tasks end before their files are removed."""
    if options.scheduler is None and options.client is None:
        # It may start processes at once, which must end even if the inputs are refused.
        with LocalBackend(options.workers, foreseen_seconds=least_seconds(plan, options.inputs)) as backend:
            yield backend
        return
    from pebbleflow.runner.backends.cluster import cluster_of, connect
    from pebbleflow.runner.backends.cluster_backend import ClusterBackend

    with (
        nullcontext(cluster_of(options.client)) if options.scheduler is None else connect(options.scheduler) as cluster
    ):
        record.scheduler = cluster.address
        for notice in cluster.differences():
            record.note(notice)
        # A scheduler may be there only for remote workers to connect to.
        if not cluster.threads() and (any(step.remote for step in plan.steps) or cluster.remote_workers()):
            yield LocalBackend(None, cluster)
        else:
            yield ClusterBackend(cluster)


def check_seed(seed: int | None) -> None:
    if seed is not None and not 0 <= seed < _SEEDS:
        raise UsageError(f"{seed} is no seed.", place=option("seed"), fix=f"Give a number from 0 to {_SEEDS - 1}.")


def new_record(plan: Plan, options: RunOptions, control: RunControl) -> RunRecord:
    choices = {option("workers"): options.workers, option("scheduler"): options.scheduler, "client": options.client}
    if len(chosen := [name for name, value in choices.items() if value is not None]) > 1:
        fix = "Give only one. A run on a cluster uses all its workers."
        raise UsageError("Each says where to calculate.", place=joined(" and ", chosen), fix=fix)
    remote = next((step.name for step in plan.steps if step.remote), None)
    if remote and options.scheduler is None and options.client is None:
        fix = command(
            say("Give {scheduler:ADDRESS}, the one that its `pebbleflow worker` connects to."),
            "This server cannot reach remote workers. Ask whoever wrote the workflow to run it for you.",
        )
        raise UsageError("It runs on a remote worker, and no scheduler is given.", place=remote, fix=fix)
    if options.workers is not None and options.workers < 1:
        raise UsageError(f"{options.workers} workers can do no work.", place=option("workers"), fix="Give 1 or more.")
    check_seed(options.seed)
    now = datetime.now().replace(microsecond=0)
    return RunRecord(
        id=control.run_id or f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        workflow=plan.name,
        started=now.astimezone().isoformat(),
        seed=secrets.randbelow(_SEEDS) if options.seed is None else options.seed,
        as_of=_parse_as_of(now if options.as_of is None else options.as_of).isoformat(),
        notices=list(plan.notices),
        started_by=control.started_by,
        wiring=wiring_of(plan),
        revision=plan.text and revision_of(plan.text),
    )


def _parse_as_of(as_of: date | str) -> datetime:
    """Excel knows no time zones: the clock time is taken as it is given."""
    try:
        parsed = datetime.fromisoformat(str(as_of).strip()).replace(tzinfo=None)
    except ValueError:
        parsed = None
    if parsed is None or parsed < datetime(1904, 1, 1):
        raise UsageError(
            f'"{as_of}" is no date from 1904 on.',
            place=option("as_of"),
            fix="Write it as 2026-03-31 or 2026-03-31T17:00.",
        )
    return parsed


class _Run:
    def __init__(
        self, plan: Plan, options: RunOptions, control: RunControl, destination: Destination | None,
        record: RunRecord, root: Path | None, profiler: Profiler,
    ) -> None:  # fmt: skip
        self._what_if = what_if = None
        if plan.grid or plan.trials or plan.sensitivity:
            from pebbleflow.runner.what_if.running import WhatIf

            self._what_if = what_if = WhatIf(plan, options, record)
            plan, options = what_if.plan, what_if.options
        self._plan, self._options, self._destination, self._record = plan, options, destination, record
        self._for_excel = bool(destination and destination.format == "xlsx")
        self._names = result_names(plan, options.all_sheets, for_excel=self._for_excel)
        self._control, self._profiler = control, profiler
        with profiler.timing("reading"):
            self._binding = SavingBinding(plan, options, root, record, what_if.cases if what_if else None)
            self._binding.describe(record)
        self._as_written, self._plan = plan, self._binding.plan
        if what_if:
            self._names = what_if.names(self._plan, self._names)
        for feed, name in self._names.items():
            output = self._plan.step(feed.step).output(feed.output)
            for column in [options.carry] if isinstance(options.carry, str) else options.carry:
                if not find_name(column, [field.name for field in output.fields]):
                    record.note(f'"{name}" does not carry "{column}": its rows do not stand for rows that have it.')
        if destination:
            destination.check_spares(self._binding.files, self._binding.folders)
        if what_if or self._binding.scenarios:
            from pebbleflow.runner.pipeline.scenarios import check_passes_fit

            check_passes_fit(self._plan, self._names, len(self._binding.scenarios), self._binding.cases)
        if control.rendering:
            control.rendering.bind(self._plan, record, self._binding.sources)
        statements = [
            notice
            for step in plan.steps
            if not step.rendered
            for notice in statement_notices(step.program, step.name * (len(plan.steps) > 1))
        ]
        for notice in statements:
            record.note(notice)
        if not (self._names or statements or control.rendering):
            has_checks = any(one.checks or one.formula_checks for step in plan.steps for one in step.program.sheets)
            what = "checks" if has_checks else "steps"
            record.note(f"{plan.name} has no output: its {what} run, and there is no sheet to show for it.")

    def run(self, backend: Backend) -> RunResult:
        with self._binding, self._writer() as writer, Scratch(self._control.spill_bytes) as scratch, backend:
            return self._run(writer, backend, scratch)

    def _writer(self) -> AbstractContextManager[Writer | None]:
        if self._destination:
            return self._destination.writer()
        return ResultSaver(self._control.save_to) if self._control.save_to else nullcontext()

    def _run(self, writer: Writer | None, backend: Backend, scratch: Scratch) -> RunResult:
        plan, options, control = self._plan, self._options, self._control
        record, profiler = self._record, self._profiler
        binding = profiler.timed("reading", self._binding)
        statistics = RunStatistics(plan, binding.sources, options.keep_going)
        profiler.include(statistics)
        # Where steps may be left out, or a failure may bring Source row, the sheets and columns are settled last.
        is_open = options.keep_going and not options.source_rows
        is_open |= any(step.gate or has_own_stage(step) for step in plan.steps)
        waiting = WaitingRows(scratch) if is_open else None
        # A ranking is small, and the terminal shows it.
        hold = control.frames or bool(plan.sensitivity)
        results = Results(
            plan, self._names, writer, hold=hold and not isinstance(writer, PartsWriter),
            held=control.held, sources=binding.sources, source_rows=options.source_rows,
            source_files=binding.is_stacked, waiting=waiting, for_excel=self._for_excel,
            copy=self._binding.copy, cases=self._binding.cases,
        )  # fmt: skip
        record.steps = list(statistics.steps.values())
        control.progress.begin(list(statistics.steps))
        record.workers = backend.workers
        self._binding.readers = machines = Machines(backend, control.check_cancel, record.note)
        spread: Spread = one_by_one
        if isinstance(writer, PartsWriter) and machines.can_write(writer.draft):
            results.let_tasks_write(writer.draft, options.keep_going)
            spread = machines.spread

        if self._what_if:
            self._what_if.watch(results, can_draw=self._for_excel or isinstance(writer, ResultSaver))

        def run_once(plan: Plan, inputs: Supplier, record: RunRecord, statistics: RunStatistics) -> None:
            kind = Rounds if plan.leader else Driver
            kind(plan, inputs, options, control, record, statistics, profiler.timed("writing", results)).run(backend)

        if binding.scenarios or self._binding.cases:
            from pebbleflow.runner.pipeline.scenarios import Scenarios

            Scenarios(binding, control, record, statistics, results, run_once).run()
        else:
            run_once(plan, binding, record, statistics)
        record.failures = statistics.failures(MOST_SHOWN)
        for notice in binding.notices() + statistics.warnings():
            record.note(notice)
        if fatal := statistics.fatal_steps:
            record.follow_ups = list(dict.fromkeys(s.policy.fallback for s in fatal if s.policy.on_error == "run"))
            binding.commit(self._names)
            raise RunFailed(record)
        try:
            with profiler.timing("writing"):
                return self._finish(statistics, results, writer, spread)
        finally:
            binding.commit(self._names, results.layouts if record.status != "failed" else None)

    def _finish(self, statistics: RunStatistics, results: Results, writer: Writer | None, spread: Spread) -> RunResult:
        record = self._record
        sets_rows_aside = self._options.keep_going and any(step.failed for step in record.steps)
        results.settle(statistics.left_out, sets_rows_aside, self._control.check_cancel)
        carried = {f.name: f for step in self._plan.steps for fields in step.carried.values() for f in fields}
        failures = statistics.failures()
        if self._what_if:
            self._what_if.finish(results, failures)
        cases = self._binding.cases
        errors = errors_sheet(failures, record.inputs, list(carried.values()), cases) if failures else Table((), ())
        sheets: Mapping[str, list[Table]] = results.finish(errors)
        record.results, record.charts = results.records(statistics.steps), results.charts
        rendering = self._control.rendering
        statements = rendering.finish(record, self._control, errors, writer) if rendering else []
        if isinstance(writer, ResultSaver):
            self._control.check_cancel()
            writer.commit()
            record.served = True
        elif writer and self._destination:
            self._control.progress.saving()
            if self._destination.format == "xlsx":
                writer.report(free_name("Run", results.first_feeds), run_sheet(record))
            self._control.check_cancel()
            if isinstance(writer, PartsWriter):
                writer.commit(spread)
                sheets = writer.published
            else:
                writer.commit()
            record.output = str(self._destination.url or self._destination.path.absolute())
        record.status = "partial" if record.has_failures else "done"
        held = [(feed, self._for_delivery(feed, table)) for feed, table in results.wanted_parts]
        return RunResult(record, sheets, results.first_feeds, held, results.heads, results.layouts, statements)

    def _for_delivery(self, feed: Feed, table: Table) -> Table:
        """A delivery's columns are the workflow's, whatever else one run carries."""
        if self._plan.step(feed.step).pivot:
            return table
        written, given = (plan.step(feed.step).output(feed.output).fields for plan in (self._as_written, self._plan))
        cases = self._binding.cases
        first = int(self._plan.scenarios is not None) + len(cases.in_words(0) if cases else ())
        fields = (*table.fields[:first], *written, *table.fields[first + len(given) :])
        return Table(fields, tuple(table[field.name] for field in fields)) if written != given else table
