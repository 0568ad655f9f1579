"""Starters as the HTTP API gives them."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pebbleflow.errors import PebbleflowError, Problems
from pebbleflow.server.errors import Problem, problem_of
from pebbleflow.workflow.schema.starters import Kind


class StarterOutcome(BaseModel):
    """One run, or one that was due and could not start."""

    time: datetime
    workflow: str
    # A run's status, or with no run, "refused" or "skipped".
    status: str
    run_id: str | None = None
    # The name of the received file.
    file: str = ""
    reason: str = ""


class Missed(BaseModel):
    """Times in a row that passed with no run. One run made up for them."""

    first: datetime
    last: datetime
    count: int
    reason: str


class StarterStatus(BaseModel):
    workflow: str
    # "unknown" stands for the starters of a file that cannot be read.
    kind: Kind | Literal["unknown"]
    description: str
    state: Literal["waiting", "running", "finished", "blocked"]
    next_time: datetime | None = None
    last_outcome: StarterOutcome | None = None
    # Both newest first.
    outcomes: list[StarterOutcome] = []
    missed: list[Missed] = []
    # Files that are not yet whole.
    waiting_files: list[str] = []
    problems: list[Problem] = []


def shown(errors: list[PebbleflowError], root: Path) -> list[Problem]:
    problems = []
    for error in errors:
        file, parts = (error.place, error.problems) if isinstance(error, Problems) else ("", [error])
        for one in parts:
            place = ", ".join(filter(None, [file, one.place]))
            problems.append(problem_of(PebbleflowError(one.cause, place=place, fix=one.fix), root))
    return problems
