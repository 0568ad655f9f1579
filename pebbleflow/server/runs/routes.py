"""The routes that start runs, follow them and cancel them."""

import asyncio
import shutil
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from pebbleflow import faces
from pebbleflow.automation.jobs import Job, new_id
from pebbleflow.automation.queue import RunQueue
from pebbleflow.server.runs import bodies, result_routes, views
from pebbleflow.server.runs.models import LONGEST_WAIT, RunEntry, RunView

router = APIRouter(prefix="/api", tags=["runs"])
router.include_router(result_routes.router)

_KeyHeader = Annotated[str | None, Header(min_length=1, max_length=255, description="Makes a repeat start no new run.")]
_STATUS_CODES = {"queued": 202, "running": 202, "failed": 422, "cancelled": 409, "interrupted": 409}
_STARTING: dict[str, Any] = {
    "response_model": RunView,
    "openapi_extra": bodies.OPENAPI_BODY,
    "responses": {
        200: {"description": "It was waited for, and is done or partial."},
        202: {"model": RunView, "description": "It was accepted."},
        429: {"description": "The queue is full. See Retry-After."},
    },
}
_CANCEL_SECONDS = 2


@router.post("/runs", **_STARTING)
async def start_run(request: Request, idempotency_key: _KeyHeader = None) -> Response:
    """Run a workflow or a pebble on JSON rows or uploaded files."""
    return await _start(request, None, idempotency_key)


@router.post("/workflows/{name}/runs", **_STARTING)
async def start_workflow(request: Request, name: str, idempotency_key: _KeyHeader = None) -> Response:
    """Run this workflow on JSON rows or uploaded files."""
    return await _start(request, name, idempotency_key)


@router.get("/runs")
def list_runs(
    request: Request, workflow: str | None = None, limit: Annotated[int, Query(ge=1, le=1_000)] = 100
) -> list[RunEntry]:
    """The history, newest first, with the runs of the command line too."""
    return views.history(request.app.state.runs, workflow, limit)


@router.get("/runs/{id}")
async def get_run(request: Request, id: str, wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT)] = 0) -> RunView:
    """A run as it stands. `wait` is how many seconds to wait for its end."""
    runs: RunQueue = request.app.state.runs
    await _ending(runs.job(id), wait)
    return await run_in_threadpool(views.describe, runs, id)


@router.post("/runs/{id}/cancel")
async def cancel_run(request: Request, id: str) -> RunView:
    """Stop a run. One that has ended stays as it is."""
    await run_in_threadpool(request.app.state.runs.cancel, id)
    return await get_run(request, id, _CANCEL_SECONDS)


async def _start(request: Request, workflow: str | None, key: str | None) -> Response:
    runs: RunQueue = request.app.state.runs
    # Browsers name the origin of a POST, and the guard lets in only the page's own.
    started_by = faces.BY_PAGE if "origin" in request.headers else faces.BY_API
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form() as form:
            run_id, wait = await run_in_threadpool(_accept, runs, form, workflow, key, started_by)
    else:
        run_id, wait = await run_in_threadpool(_accept, runs, await request.body(), workflow, key, started_by)
    await _ending(job := runs.job(run_id), wait)
    return await run_in_threadpool(_answer, runs, run_id, job, bool(wait))


def _accept(
    runs: RunQueue, body: bytes | FormData, workflow: str | None, key: str | None, started_by: str
) -> tuple[str, float]:
    """Gives the run's id, and how long to wait for it."""
    asked = bodies.request_of_json(body) if isinstance(body, bytes) else bodies.request_of_form(body)
    own_id, run_id = new_id(), None
    try:
        files = [] if isinstance(body, bytes) else bodies.stored_files(body, runs.files.uploads / own_id)
        run_id = runs.accept(
            own_id, bodies.order_of(asked, workflow, files), bodies.lane_of(asked, files), key, started_by
        )
    finally:
        if run_id != own_id:
            shutil.rmtree(runs.files.uploads / own_id, ignore_errors=True)
    return run_id, asked.wait


async def _ending(job: Job | None, seconds: float) -> None:
    """Waiting takes no thread."""
    if job and seconds:
        await asyncio.wait([asyncio.wrap_future(job.ended)], timeout=seconds)


def _answer(runs: RunQueue, run_id: str, job: Job | None, was_waited_for: bool) -> Response:
    run = views.describe(runs, run_id, job)
    status = _STATUS_CODES.get(run.status, 200) if was_waited_for else 202
    if status == 200 and run.has_result:
        views.add_rows(runs, run)
    return Response(run.model_dump_json(), status, {"Location": f"/api/runs/{run_id}"}, "application/json")
