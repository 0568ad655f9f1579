"""Runs as the API shows them: the server's own, and those of the command line."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote, urlencode

from pebbleflow.automation.jobs import Job
from pebbleflow.automation.queue import RunQueue
from pebbleflow.errors import PebbleflowError
from pebbleflow.faces import for_caller
from pebbleflow.history.records import FailureRecord
from pebbleflow.io import to_dicts
from pebbleflow.messages import command_line, parts_by_text, with_parts, worded
from pebbleflow.names import name_key
from pebbleflow.runner import RunRecord
from pebbleflow.runner.outputs.own_sheets import ERROR_COLUMNS
from pebbleflow.runner.outputs.result_store import SavedResult
from pebbleflow.secrecy import public_text
from pebbleflow.server.errors import Error, Refusal
from pebbleflow.server.runs.models import FailurePage, FailureView, RunEntry, RunView, StepProgress

MOST_CELLS = 1_000_000


def describe(runs: RunQueue, run_id: str, job: Job | None = None) -> RunView:
    job = job or runs.job(run_id)
    stored = runs.store.get(run_id)
    if stored and stored.status in ("queued", "running"):
        return _with_progress(stored, job) if job else stored
    if record := (job.record if job else None) or _record(runs, run_id):
        record = _public(for_caller(record), runs.workspace.root)
    if stored:
        return _with_record(stored, record) if record else stored
    if record:
        error = Error(cause=record.error) if record.error else None
        return _with_record(RunView(**vars(_entry(record)), error=error), record)
    raise Refusal(404, f'There is no run "{run_id}".', fix="The history, GET /api/runs, lists those that are kept.")


def history(runs: RunQueue, workflow: str | None, limit: int) -> list[RunEntry]:
    records: Iterator[RunRecord] = runs.workspace.each_run(but=runs.store.ids())
    if workflow is not None:
        records = (record for record in records if name_key(record.workflow) == name_key(workflow))
    entries = [*runs.store.newest(workflow, limit), *map(_entry, islice(records, limit))]
    return sorted(entries, key=lambda entry: datetime.fromisoformat(entry.started), reverse=True)[:limit]


def saved_result(runs: RunQueue, run: RunView) -> SavedResult:
    if run.has_result and run.summary:
        return SavedResult(runs.files.result(run.id))
    place = f"run {run.id}"
    if run.status in ("queued", "running"):
        raise Refusal(409, f"It is still {run.status}.", place=place, fix=f"Wait with GET /api/runs/{run.id}?wait=60.")
    if run.status not in ("done", "partial"):
        raise Refusal(409, f"It has no result: its status is {run.status}.", place=place, fix="Run it again.")
    if runs.store.get(run.id):
        raise Refusal(410, "Its result was removed to make room for newer ones.", place=place, fix="Run it again.")
    fix = "Look where that run wrote its result, or run it here."
    raise Refusal(404, "The server holds only the results of the runs that it was asked for.", place=place, fix=fix)


def add_rows(runs: RunQueue, run: RunView) -> None:
    """A sheet is there whole, or not at all."""
    saved, room = saved_result(runs, run), MOST_CELLS
    run.rows = {}
    for sheet in saved.sheets:
        length = saved.length(sheet)
        if (cells := length * len(saved.fields(sheet))) > room:
            run.too_long.append(sheet)
        else:
            room -= cells
            run.rows[sheet] = to_dicts(saved.page(sheet, 0, length))


def failure_page(runs: RunQueue, run: RunView, offset: int, limit: int) -> FailurePage:
    if not (run.summary and run.summary.has_failures and run.has_result):
        listed = run.failures[offset : offset + limit]
        return FailurePage(failures=listed, offset=offset, total=len(run.failures), failed=run.failed)
    saved = saved_result(runs, run)
    sheet = saved.sheets[-1]  # Errors comes last, whatever it had to be called.
    failures, known = [], parts_by_text(worded(run.summary, command_line))
    for row in to_dicts(saved.page(sheet, offset, limit)):
        parts: dict[str, Any] = {part: row[name] or "" for name, part in ERROR_COLUMNS.items()}
        parts["row"], parts["round"] = row["Source row"], row.get("Round")
        failure = for_caller(with_parts(FailureRecord(**parts), known))
        failures.append(_failure(_public_failure(failure, runs.workspace.root), run.summary))
    return FailurePage(failures=failures, offset=offset, total=saved.length(sheet), failed=run.failed)


def _record(runs: RunQueue, run_id: str) -> RunRecord | None:
    with suppress(PebbleflowError):
        if (record := runs.workspace.run_record(run_id)).id == run_id:
            return record
    return None


def _public(record: RunRecord, root: Path) -> RunRecord:
    """Without this machine's paths."""
    public = partial(public_text, root=root)
    return replace(
        record,
        error=record.error and public(record.error),
        output=record.output and PurePath(record.output).name,
        notices=list(map(public, record.notices)),
        inputs=[replace(given, path=given.name) for given in record.inputs],
        failures=[_public_failure(failure, root) for failure in record.failures],
        deliveries=[
            replace(one, place=public(one.place), error=one.error and public(one.error)) for one in record.deliveries
        ],
    )


def _public_failure(failure: FailureRecord, root: Path) -> FailureRecord:
    file = PurePath(failure.file).name if PurePath(failure.file).is_absolute() else failure.file
    return replace(failure, file=file, origin=public_text(failure.origin, root))


def _entry(record: RunRecord) -> RunEntry:
    return RunEntry(
        id=record.id, workflow=record.workflow, status=record.status, started=record.started,
        started_by=record.started_by, seconds=record.seconds, failed=record.failed,
        executions=sum(step.executions for step in record.steps),
    )  # fmt: skip


def _with_progress(run: RunView, job: Job) -> RunView:
    run.steps, run.round, run.saving = list(job.steps.values()), job.round_number, job.is_saving
    # Steps come in the order in which they feed each other, so the first that has not ended waits for nothing.
    first = next((at for at, step in enumerate(run.steps) if step.status in ("waiting", "running")), None)
    if run.status == "running" and first is not None:
        run.steps[first] = run.steps[first].model_copy(update={"status": "running"})
    run.executions = sum(step.executions for step in run.steps)
    run.seconds = round(time.monotonic() - job.began, 3) if job.began else 0
    return run


def _with_record(run: RunView, record: RunRecord) -> RunView:
    run.summary, run.results = record, record.results
    run.failures = [_failure(failure, record) for failure in record.failures]
    run.steps = [
        StepProgress(
            name=step.name, status=step.status, executions=step.executions, failed=step.failed,
            fraction=None if step.status == "unfinished" else 1,
            remark="" if step.remark == step.status else step.remark,
        )
        for step in record.steps
    ]  # fmt: skip
    return run


def _failure(failure: FailureRecord, record: RunRecord) -> FailureView:
    step = next(step for step in record.steps if step.name == failure.step)
    if not record.kept or step.kind != "pebble" or (step.mode != "all" and failure.row is None):
        return FailureView.of(failure, None)
    which = {} if step.mode == "all" else {"row": failure.row, "source": failure.file}
    return FailureView.of(failure, f"/api/runs/{quote(record.id)}/explain?{urlencode({'step': step.name} | which)}")
