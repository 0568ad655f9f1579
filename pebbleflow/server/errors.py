"""Errors as JSON, with no traceback, secret or absolute path."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from pebbleflow.errors import Conflict, NotFound, PebbleflowError, Problems, UsageError
from pebbleflow.faces import for_caller
from pebbleflow.limits import LimitError
from pebbleflow.messages import edit_in
from pebbleflow.secrecy import public_text
from pebbleflow.storage.files import disk_full, is_disk_full
from pebbleflow.verify.proof import DiffersFromExcel
from pebbleflow.workflow.planner.connector import SeveralProducers

_STATUSES = {NotFound: 404, Conflict: 409, LimitError: 413, UsageError: 400}


class Refusal(PebbleflowError):
    """An error with an HTTP status of its own."""

    def __init__(
        self, status: int, cause: str, *, place: str = "", fix: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(cause, place=place, fix=fix)
        self.status, self.headers = status, headers


class Problem(BaseModel):
    cause: str
    place: str = ""
    fix: str = ""
    step: str | None = Field(default=None, description="The workflow's step that it belongs to, if any.")
    input: str | None = Field(default=None, description="The input of that step, if any.")
    choices: list[str] = Field(default=[], description="Where several steps give that input: each, as STEP/SHEET.")
    edit: dict[str, Any] | None = Field(default=None, description="An edit of the workflow that would settle it.")


class Error(BaseModel):
    cause: str
    place: str = ""
    fix: str = ""
    problems: list[Problem] = Field(default=[], description="Where one pass found several, `cause` only counts them.")
    can_accept_differences: bool = Field(default=False, description="The workbook is taken with `accept_differences`.")


class ErrorAnswer(BaseModel):
    error: Error


ERROR_ANSWERS: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorAnswer, "description": "Refused"}}


def problem_of(error: PebbleflowError, root: Path) -> Problem:
    cause, place, fix = (public_text(text, root) for text in for_caller((error.cause, error.place, error.fix)))
    problem = Problem(cause=cause, place=place, fix=fix, edit=edit_in(error.fix))
    if isinstance(error, SeveralProducers):
        problem.step, problem.input = error.target
        problem.choices = list(map(str, error.sources))
        problem.fix = "Pick one, or several to stack them."
    return problem


def error_of(error: PebbleflowError, root: Path) -> Error:
    whole = problem_of(error, root)
    problems = [problem_of(one, root) for one in error.problems[:200]] if isinstance(error, Problems) else []
    if len(problems) == 1:
        whole.cause, whole.fix = problems[0].cause, problems[0].fix
        whole.place = ", ".join(filter(None, [whole.place, problems[0].place]))
    elif problems:
        whole.cause = whole.cause.partition("\n")[0]
    differs = isinstance(error, DiffersFromExcel)
    return Error(cause=whole.cause, place=whole.place, fix=whole.fix, problems=problems, can_accept_differences=differs)


def error_response(error: PebbleflowError, root: Path) -> JSONResponse:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
    status, headers = (error.status, error.headers) if isinstance(error, Refusal) else (status, None)
    return JSONResponse(ErrorAnswer(error=error_of(error, root)).model_dump(), status, headers)


def answer_errors(app: FastAPI, root: Path) -> None:
    async def answer(request: Request, error: Exception) -> JSONResponse:
        return error_response(_as_ours(error), root)

    for kind in (PebbleflowError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)


def _as_ours(error: Exception) -> PebbleflowError:
    fix = "/api/openapi.json describes the requests."
    if isinstance(error, HTTPException):
        if is_disk_full(error):  # An upload waits in a temporary file.
            return disk_full("The server")
        return Refusal(error.status_code, f"{error.detail.rstrip('.')}.", fix=fix, headers=error.headers)
    if isinstance(error, RequestValidationError):
        faults = [(f"{fault['msg']}.", ".".join(map(str, fault["loc"]))) for fault in error.errors()]
        return Problems([PebbleflowError(cause, place=place, fix=fix) for cause, place in faults])
    assert isinstance(error, PebbleflowError)
    return error
