"""Errors as HTTP answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

import pebbleflow
from pebbleflow.errors import Conflict, NotFound, PebbleflowError, Problems, UsageError

_STATUSES = {
    UsageError: 400, NotFound: 404, Conflict: 409, pebbleflow.Expired: 410, pebbleflow.LimitError: 413,
    pebbleflow.QueueFull: 429, pebbleflow.QueueStopping: 503,
}  # fmt: skip
_RETRY_SOON = {"Retry-After": "5"}


class Refusal(PebbleflowError):
    """An error with an HTTP status of its own."""

    def __init__(
        self, status: int, cause: str, *, place: str = "", fix: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(cause, place=place, fix=fix)
        self.status, self.headers = status, headers


class ErrorAnswer(BaseModel):
    error: pebbleflow.ErrorReport


ERROR_ANSWERS: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorAnswer, "description": "Refused"}}


def error_response(error: PebbleflowError, root: Path) -> JSONResponse:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
    headers: Mapping[str, str] | None = _RETRY_SOON if isinstance(error, pebbleflow.QueueFull) else None
    if isinstance(error, Refusal):
        status, headers = error.status, error.headers
    return JSONResponse(ErrorAnswer(error=pebbleflow.error_of(error, root)).model_dump(), status, headers)


def answer_errors(app: FastAPI, root: Path) -> None:
    async def answer(request: Request, error: Exception) -> JSONResponse:
        return error_response(_as_ours(error), root)

    for kind in (PebbleflowError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)


def _as_ours(error: Exception) -> PebbleflowError:
    fix = "/api/openapi.json describes the requests."
    if isinstance(error, HTTPException):
        if pebbleflow.is_disk_full(error):  # An upload waits in a temporary file.
            return pebbleflow.disk_full("The server")
        return Refusal(error.status_code, f"{error.detail.rstrip('.')}.", fix=fix, headers=error.headers)
    if isinstance(error, RequestValidationError):
        faults = [(f"{fault['msg']}.", ".".join(map(str, fault["loc"]))) for fault in error.errors()]
        return Problems([PebbleflowError(cause, place=place, fix=fix) for cause, place in faults])
    assert isinstance(error, PebbleflowError)
    return error
