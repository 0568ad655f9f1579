"""What the server adds to a run's status: its rows, and the addresses of its failures' workbooks."""

from urllib.parse import quote, urlencode

from pebbleflow import Automation, FailureRecord, Job, RunStatus, SavedResult
from pebbleflow.errors import NotFound
from pebbleflow.server.runs.models import FailureView, RunView

MOST_CELLS = 1_000_000


def describe(automation: Automation, run_id: str, job: Job | None = None) -> RunView:
    try:
        run = automation.status(run_id, job=job)
    except NotFound as error:
        raise NotFound(error.cause, fix="The history, GET /api/runs, lists those that are kept.") from None
    return RunView(**vars(run), failures=failure_views(run, run.summary.failures if run.summary else []))


def add_rows(run: RunView, saved: SavedResult) -> None:
    """A sheet is there whole, or not at all."""
    run.rows, room = {}, MOST_CELLS
    for sheet in saved.sheets:
        length = saved.length(sheet)
        if (cells := length * len(saved.fields(sheet))) > room:
            run.too_long.append(sheet)
        else:
            room -= cells
            run.rows[sheet] = saved.rows(sheet, 0, length)


def failure_views(run: RunStatus, failures: list[FailureRecord]) -> list[FailureView]:
    return [FailureView(**vars(failure), explain=_explain_address(run, failure)) for failure in failures]


def _explain_address(run: RunStatus, failure: FailureRecord) -> str | None:
    assert run.summary
    step = next(step for step in run.summary.steps if step.name == failure.step)
    if not run.summary.kept or step.kind != "pebble" or (step.mode != "all" and failure.row is None):
        return None
    which = {} if step.mode == "all" else {"row": failure.row, "source": failure.file}
    return f"/api/runs/{quote(run.id)}/explain?{urlencode({'step': step.name} | which)}"
