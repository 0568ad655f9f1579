"""The record of each run, as JSON in the workspace's .pebbleflow folder."""

from __future__ import annotations

import json
import logging
import os
import re
import textwrap
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.wiring import WiredStep
from pebbleflow.messages import command, parts_by_text, with_parts
from pebbleflow.storage import atomic
from pebbleflow.storage.files import check_format
from pebbleflow.storage.folder import Folder
from pebbleflow.values.chart import Chart
from pebbleflow.version import __version__

FORMAT = 1
# The `sheet` under which a file of scenarios is listed among the inputs.
SCENARIOS_INPUT = "(scenarios)"
T = TypeVar("T")

_LONGEST_QUERY = 300


@dataclass
class StepRecord:
    name: str
    pebble: str
    version: int | None
    sha256: str
    mode: str
    rows_in: int = 0
    executions: int = 0
    failed: int = 0
    rows_out: int = 0
    # Rows that `stop` or `generate-rows` left unread.
    unread_rows: int = 0
    # A partial step lacks executions that failed, its own or an earlier step's.
    status: Literal["unfinished", "done", "partial", "failed", "skipped"] = "unfinished"
    kind: Literal["pebble", "condition", "worker", "sum"] = "pebble"
    # A condition's answer.
    outcome: bool | None = None
    # One more than the retries that it used.
    attempts: int = 1
    # Why the step failed as a whole, as when its time was up.
    error: str | None = None
    # The condition that ruled it out. Any other skipped step follows a failure.
    skipped_by: str | None = None

    @property
    def remark(self) -> str:
        """Its status, with a condition's answer, or the condition that ruled it out."""
        if self.skipped_by:
            return f"skipped by {self.skipped_by}"
        if self.outcome is not None:
            return str(self.outcome).upper() + ("" if self.status == "done" else f", {self.status}")
        return self.status

    @property
    def label(self) -> str:
        """Such as "Quote@3", with the step's name in front if it has one of its own."""
        pebble = self.pebble if self.version is None else f"{self.pebble}@{self.version}"
        return pebble if self.name == self.pebble else f"{self.name} ({pebble})"


@dataclass
class InputRecord:
    sheet: str
    # "frame" is a DataFrame or a list of dicts. "stored" is a lookup table or a parameter sheet that was left out.
    kind: Literal["file", "upload", "frame", "sample", "stored", "dataset", "query"]
    path: str = ""
    sha256: str = ""
    # The ids of the datasets, in the order in which they were stacked.
    datasets: list[str] = field(default_factory=list)
    # The text of a query. Its `path` is then the database's address with no login, and `sha256` is of its rows.
    query: str = ""

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return Path(self.path).name

    @property
    def description(self) -> str:
        if self.query:
            return f"{self.path}: {textwrap.shorten(self.query, _LONGEST_QUERY, placeholder=' ...')}"
        if self.kind == "dataset":
            return f"dataset{'s' * (len(self.datasets) != 1)} {', '.join(self.datasets)}"
        return self.path or {"frame": "supplied rows", "sample": "sample rows", "stored": "stored values"}[self.kind]


@dataclass
class ResultRecord:
    sheet: str
    step: str
    # None for a sheet that is no table.
    rows: int | None = 0
    partial: bool = False


@dataclass
class StatementsRecord:
    step: str
    sheets: list[str]
    count: int
    # Empty if they are kept with a saved result.
    folder: str = ""
    # The file in that folder that lists the failed executions, if some did.
    errors_file: str = ""
    # By which that folder's list of statements tells this run's set from any other.
    digest: str = ""


@dataclass
class FailureRecord:
    """A failed execution. `sheet`, `file` and `row` say which row it came from, if it came from one."""

    step: str
    sheet: str
    file: str
    row: int | None
    key: str
    error: str
    origin: str
    fix: str
    # In a workflow that runs in rounds.
    round: int | None = None
    # Its row's values in the columns that its step carries. A date is Excel's serial number.
    carried: dict[str, bool | float | str | None] = field(default_factory=dict)
    scenario: str = ""
    # In a what-if: the labels of its case by header, and that case's number.
    case: dict[str, str] = field(default_factory=dict)
    case_number: int | None = None


@dataclass
class ScenarioRecord:
    name: str
    # What it gave in place of the run's own: values by label, and where rows came from by input.
    parameters: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)


@dataclass
class DeliveryRecord:
    sheet: str
    # Where it went. It holds no secret.
    place: str
    # Such as "delivered", "skipped" or "failed". One that is "interrupted" may or may not have arrived.
    status: str
    rows: int | None = None
    error: str | None = None
    statements: int | None = None


@dataclass
class PartTime:
    kind: Literal["reading", "step", "writing"]
    name: str
    seconds: float
    # Of all the parts together, from 0 to 1.
    share: float


@dataclass
class FormulaTime:
    """The copies of one formula. Its time is part of its step's."""

    step: str
    cells: str
    # The column's header or the row's label, if there is one.
    label: str
    formula: str
    seconds: float
    share: float
    # Whether it is calculated one execution at a time.
    slow: bool
    # In a step with native code: why this formula is not in it.
    not_native: str = ""


@dataclass
class Profile:
    """Each list has the slowest first."""

    parts: list[PartTime]
    formulas: list[FormulaTime]


@dataclass
class RunRecord:
    id: str
    workflow: str
    started: str
    seed: int
    as_of: str
    status: Literal["done", "partial", "failed", "interrupted"] = "failed"
    seconds: float = 0.0
    workers: int = 0
    # The cluster's address, if it ran on one.
    scheduler: str | None = None
    # Where the result was written, if it was.
    output: str | None = None
    # Whether the result was saved for a server to hand out.
    served: bool = False
    error: str | None = None
    steps: list[StepRecord] = field(default_factory=list)
    inputs: list[InputRecord] = field(default_factory=list)
    # The values that the run was given, by label.
    parameters: dict[str, str] = field(default_factory=dict)
    scenarios: list[ScenarioRecord] = field(default_factory=list)
    # By name, the values of a grid. A long list is cut short.
    varied: dict[str, str] = field(default_factory=dict)
    # How many trials it ran, and by name how inputs were drawn.
    trials: int | None = None
    drawn: dict[str, str] = field(default_factory=dict)
    # The data's headers, by the columns that were read from them.
    columns: dict[str, str] = field(default_factory=dict)
    # What goal seek was asked, in words.
    goal: dict[str, str] = field(default_factory=dict)
    # A sensitivity's output, and then how it moved each input, in words.
    sensitivity: dict[str, str] = field(default_factory=dict)
    results: list[ResultRecord] = field(default_factory=list)
    # Those that `render` asked for.
    statements: StatementsRecord | None = None
    charts: list[Chart] = field(default_factory=list)
    # The first few of each step. `StepRecord.failed` counts them all.
    failures: list[FailureRecord] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Whether it saved what `explain` needs. That may since have been pruned.
    kept: bool = False
    profile: Profile | None = None
    # How often an iterating workflow ran its steps; with scenarios, in the one with the most rounds.
    rounds: int = 1
    # What started the run, if no person did.
    started_by: str | None = None
    # The workflows that failed steps' policies ask for.
    follow_ups: list[str] = field(default_factory=list)
    deliveries: list[DeliveryRecord] = field(default_factory=list)
    # The workflow as it ran, and the revision of its file. Empty for a pebble, and in the runs of release 0.1.0.
    wiring: list[WiredStep] = field(default_factory=list)
    revision: str = ""
    pebbleflow: str = __version__
    format: int = FORMAT

    @property
    def failed(self) -> int:
        """How many executions failed."""
        return sum(step.failed for step in self.steps)

    @property
    def has_failures(self) -> bool:
        """Whether any execution failed, or any step as a whole."""
        return any(step.failed or step.error for step in self.steps)

    @property
    def partial_warning(self) -> str:
        if steps := [step.name for step in self.steps if step.error]:
            return f"Partial: the result lacks the work of {', '.join(steps)}, which failed. See its Errors sheet."
        executions = "execution" if self.failed == 1 else "executions"
        return f"Partial: the result leaves out {self.failed:,} failed {executions}, listed on its Errors sheet."

    def note(self, notice: str) -> None:
        if notice and notice not in self.notices:
            self.notices.append(notice)


def save_run(root: Path, record: RunRecord, flush: bool = True) -> None:
    folder = Folder(root).runs
    folder.mkdir(parents=True, exist_ok=True)
    stored = vars(record) | ({"message_parts": parts} if (parts := parts_by_text(record)) else {})
    content = json.dumps(stored, default=vars).encode()
    atomic.write_file(record_path(root, record.id), content, folder.parent, flush=flush)


def each_run(root: Path, but: Container[str] = ()) -> Iterator[RunRecord]:
    """The runs other than these, newest first. A record that cannot be read is logged, and left out."""
    for run_id in _ids_by_age(root, but):
        try:
            yield _read(record_path(root, run_id))
        except PebbleflowError as error:
            logging.getLogger("pebbleflow").warning(str(error))


def exact_run(root: Path, run_id: str) -> RunRecord | None:
    is_there = re.fullmatch(r"[\w-]{1,100}", run_id) and record_path(root, run_id).is_file()
    return _read(record_path(root, run_id)) if is_there else None


def load_run(root: Path, run_id: str) -> RunRecord:
    """The run with this id, or with an id that starts or ends so; "last" is the newest."""
    if record := exact_run(root, run_id):
        return record
    if (wanted := run_id.strip().lower()) == "last":
        found = _ids_by_age(root)[:1]
    else:
        found = [one for one in _entries(root) if one.startswith(wanted) or one.endswith(wanted)]
    if len(found) != 1:
        cause = f'"{run_id}" fits {len(found):,} runs.' if found else f'There is no run "{run_id}".'
        raise PebbleflowError(
            cause, fix=command("`pebbleflow runs list` shows the ids.", "The list of runs shows the ids.")
        )
    return _read(record_path(root, found[0]))


def record_path(root: Path, run_id: str) -> Path:
    return Folder(root).runs / f"{run_id}.json"


def record_stamps(root: Path) -> dict[str, int]:
    """By run, when its record was last written, in nanoseconds."""
    stamps = {}
    for run_id, entry in _entries(root).items():
        with suppress(FileNotFoundError):  # A server removes its old runs.
            stamps[run_id] = entry.stat().st_mtime_ns
    return stamps


def _entries(root: Path) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(Folder(root).runs) as entries:
            return {entry.name.removesuffix(".json"): entry for entry in entries if entry.name.endswith(".json")}
    except OSError:
        return {}


def _ids_by_age(root: Path, but: Container[str] = ()) -> list[str]:
    found = [(stamp, run_id) for run_id, stamp in record_stamps(root).items() if run_id not in but]
    return [run_id for _, run_id in sorted(found, reverse=True)]


def _read(path: Path) -> RunRecord:
    return read_stored(RunRecord, path, FORMAT, "This run record")


def read_stored(kind: Callable[..., T], path: Path, newest_format: int, subject: str) -> T:
    """A JSON file as one of these dataclasses, checked by pydantic against its annotations."""
    from pydantic import ValidationError

    try:
        stored = json.loads(path.read_bytes())
        check_format(stored["format"], newest_format, str(path))
        return with_parts(_adapter(kind).validate_python(stored), stored.get("message_parts", {}))
    except ValidationError as error:
        reason = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:3])
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = str(error)
    raise PebbleflowError(f"{subject} cannot be read ({reason}).", place=str(path), fix="Delete the file.")


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter  # a run only writes records, and need not wait for this

    return TypeAdapter(kind)
