"""Runs a workflow, and then all that follows from it."""

import time
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pebbleflow.deliveries.deliver import Deliverer, DeliveryWarnings
from pebbleflow.deliveries.preflight import PlanOf, check_secrets, started_plans
from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import DeliveryRecord, save_run
from pebbleflow.io import to_frame
from pebbleflow.runner import Progress, RunControl, RunOptions, RunRecord, RunResult
from pebbleflow.runner.run import RunFailed, run_plan
from pebbleflow.storage.files import write_failure
from pebbleflow.storage.folder import Folder
from pebbleflow.values import Table
from pebbleflow.workflow.planner.deliveries import circle, delivered_feeds
from pebbleflow.workflow.planner.plan import Plan
from pebbleflow.workflow.schema.deliveries import Start


class DeliveryFailed(RunFailed):
    """The result was calculated and written, but did not reach every place. `record` says which."""

    def __init__(self, record: RunRecord, failures: list[DeliveryRecord]) -> None:
        lines = [f"{entry.place}: {entry.error}".replace("\n", "\n  ") for entry in failures]
        count = "1 delivery" if len(lines) == 1 else f"{len(lines)} deliveries"
        PebbleflowError.__init__(self, "\n  ".join([f"{count} of {record.workflow} failed.", *lines]))
        self.record = record


class _Unended:
    """A `Progress` that passes on all but the end, which comes after the deliveries."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.record: RunRecord | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._progress, name)

    def end(self, record: RunRecord) -> None:
        self.record = record


class Launcher:
    """`chain` are the workflows that led to this run, the first one first. `handed` is of the rows they gave it."""

    def __init__(
        self, folder: Folder, plan_of: PlanOf, chain: tuple[str, ...] = (), handed: DeliveryWarnings | None = None
    ) -> None:
        self._folder, self._plan_of, self._chain, self._handed = folder, plan_of, chain, handed or DeliveryWarnings()

    def run(self, plan: Plan, options: RunOptions, control: RunControl) -> RunResult:
        plans = started_plans(plan, self._plan_of)
        if options.deliver:
            check_secrets(plans)
        progress, began = _Unended(control.progress), time.perf_counter()
        try:
            return self._run(plan, options, control, progress)
        except KeyboardInterrupt:
            if progress.record:
                progress.record.status = "interrupted"
            raise
        finally:
            if record := progress.record:
                record.seconds = round(time.perf_counter() - began, 3)
                self._save(record)
                control.progress.end(record)

    def _run(self, plan: Plan, options: RunOptions, control: RunControl, progress: _Unended) -> RunResult:
        held = [feed for one in plan.deliveries if one.sheet and options.deliver for feed in delivered_feeds(one, plan)]
        try:
            result = run_plan(
                plan, options, replace(control, progress=cast(Progress, progress), held=held), self._folder.root
            )
        except Exception as error:
            if progress.record and not isinstance(error, UsageError):
                courier = self._courier(plan, options, control, progress.record)
                self._follow_up(courier, plan, options, control, progress.record)
                courier.report_failure()
            raise
        record = result.record
        self._save_unended(record)
        courier = self._courier(plan, options, control, record)
        courier.deliver(result)
        self._follow_up(courier, plan, options, control, record)
        if courier.failures:
            failure = DeliveryFailed(record, courier.failures)
            record.status, record.error = "failed", str(failure)
            courier.report_failure()
            raise failure
        return result if control.frames else RunResult(record, {})

    def _courier(self, plan: Plan, options: RunOptions, control: RunControl, record: RunRecord) -> Deliverer:
        start = partial(self._start, plan, options, control, record)
        return Deliverer(
            self._folder, plan, options, control, record, start, self._handed, partial(self._save_unended, record)
        )

    def _follow_up(
        self, courier: Deliverer, plan: Plan, options: RunOptions, control: RunControl, record: RunRecord
    ) -> None:
        options = replace(options, deliver=options.deliver and not self._handed.after(record).samples)
        for start in (Start.model_construct(workflow=name) for name in dict.fromkeys(record.follow_ups)):
            with courier.attempt("", start) as entry:
                self._start(plan, options, control, record, start, None, entry)

    def _start(
        self, plan: Plan, options: RunOptions, control: RunControl, record: RunRecord,
        start: Start, table: Table | None, entry: DeliveryRecord,
    ) -> None:  # fmt: skip
        started, chain = self._plan_of(start.workflow), (*self._chain, plan.name)
        if started.name in chain:
            raise circle([*chain[chain.index(started.name) :], started.name])
        inputs = {start.input: to_frame(table)} if start.input and table is not None else None
        chosen = RunOptions(
            inputs, workers=options.workers, scheduler=options.scheduler, client=options.client, as_of=options.as_of,
            deliver=options.deliver,
        )  # fmt: skip
        control = RunControl(
            _Noting(record, entry), control.cancel, frames=False, started_by=f"{plan.name} (run {record.id})",
            default_output=bool(control.default_output or options.output or control.save_to),
        )  # fmt: skip
        handed = self._handed.after(record) if inputs else None
        Launcher(self._folder, self._plan_of, chain, handed).run(started, chosen, control)
        entry.status = "started"

    def _save_unended(self, record: RunRecord) -> None:
        """If the process is killed, its record must say how far it got, and not that all was done."""
        self._save(record if record.status == "failed" else replace(record, status="interrupted"))

    def _save(self, record: RunRecord) -> None:
        try:
            save_run(self._folder.root, record)
        except OSError as error:
            record.note(f"The record of this run could not be saved: {write_failure(error)}")


class _Noting(Progress):
    """Tells a run about one that it started."""

    def __init__(self, starter: RunRecord, entry: DeliveryRecord) -> None:
        self._starter, self._entry = starter, entry

    def end(self, record: RunRecord) -> None:
        self._entry.place += f" (run {record.id})"
        if DeliveryWarnings().after(record).samples:
            self._starter.note(f"{record.workflow} was started, and ran on sample rows.")
        if record.status == "partial":
            self._starter.note(f"{record.workflow} was started, and its result is partial.")
        for notice in record.notices:
            self._starter.note(f"{record.workflow}: {notice}")
