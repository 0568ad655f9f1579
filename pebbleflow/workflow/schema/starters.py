"""The [[starters]] of a workflow file, and whether they fit its inputs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING, Any, Literal, cast

from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.program import Role
from pebbleflow.names import find_name, name_key, quoted, suggest
from pebbleflow.storage.folder import OWN_FOLDERS
from pebbleflow.workflow.schema.delivery_places import Section
from pebbleflow.workflow.schema.keys import Key, duration_text, key_place, listed, parse_duration
from pebbleflow.workflow.schema.schedules import SCHEDULE_KEYS, Timetable, parse_schedule

if TYPE_CHECKING:
    from pebbleflow.workflow.planner.plan import Plan

Kind = Literal["manual", "api", "schedule", "loop", "file"]

# A watched folder has its files moved away, so it is none of these.
UNWATCHED_FOLDERS = (*OWN_FOLDERS, ".git")

_KIND = {"kind": Key(str, 'kind = "schedule"', required=True)}
_ORDER = {
    "then": Key(list, 'then = ["Another workflow"]', items=str),
    "exclusive": Key(bool, "exclusive = true"),
    "on_failure": Key(str, 'on_failure = "continue"'),
    "on_success": Key(str, 'on_success = "stop"'),
}
_LOOP = {
    "delay": Key((str, int, float), 'delay = "30s"'),
    "pause": Key((str, int, float), 'pause = "5m"', required=True),
    "runs": Key(int, "runs = 10"),
}
_FILE = {
    "folder": Key(str, 'folder = "inbox"', required=True),
    "pattern": Key(list, 'pattern = "*.csv"', items=str),
    "input": Key(str, 'input = "Trades"'),
    "settle": Key((str, int, float), 'settle = "5s"'),
    "wait_for_marker": Key(bool, "wait_for_marker = true"),
    "duplicates": Key(str, 'duplicates = "run"'),
}
_KEYS = {"manual": {}, "api": {}, "schedule": SCHEDULE_KEYS | _ORDER, "loop": _LOOP | _ORDER, "file": _FILE}
_ASKED = {"manual": "By hand, with the Run button", "api": "By a request to the HTTP API"}


@dataclass(frozen=True)
class Loop:
    delay: float
    # From the end of one run to the start of the next.
    pause: float
    # None for no end.
    runs: int | None

    def __str__(self) -> str:
        times = {None: "Again and again", 1: "Once"}.get(self.runs, f"{self.runs} times")
        pause = f", with a pause of {duration_text(self.pause)}" if self.runs != 1 else ""
        return times + pause + (f", beginning after {duration_text(self.delay)}" if self.delay else "")


@dataclass(frozen=True)
class Watch:
    folder: str
    patterns: tuple[str, ...]
    # Empty to match the file as `run -i` does.
    input: str
    settle: float
    runs_duplicates: bool
    # Whether a file waits until its sender has put NAME.done beside it.
    waits_for_marker: bool

    def __str__(self) -> str:
        like = "" if self.patterns == ("*",) else f" like {' or '.join(self.patterns)}"
        marked = " and is marked as done" * self.waits_for_marker
        return f"When a file{like} arrives in {self.folder}{marked}" + (f', as "{self.input}"' if self.input else "")


@dataclass(frozen=True)
class StarterRun:
    """The workflows that follow the starter's own, and what comes after each."""

    then: tuple[str, ...] = ()
    exclusive: bool = False
    # "continue" with the next workflow, "skip" the rest until the next time, or "stop" the starter.
    on_failure: str = "skip"
    on_success: str = "continue"

    def __str__(self) -> str:
        parts = [
            (f"then {', '.join(self.then)}", self.then),
            ("with no other run in between", self.exclusive),
            ("going on after a failure", self.then and self.on_failure == "continue"),
            ("as far as the first that succeeds", self.then and self.on_success == "skip"),
            ("until the first failure", self.on_failure == "stop"),
            ("until the first success", self.on_success == "stop"),
        ]
        return "".join(f", {words}" for words, applies in parts if applies)


@dataclass(frozen=True)
class Starter:
    # How messages name it, as in "starter 1, ".
    where: str
    kind: Kind
    # None for "manual" and "api".
    when: Timetable | Loop | Watch | None
    order: StarterRun

    def __str__(self) -> str:
        return f"{self.when or _ASKED[self.kind]}{self.order}."

    @property
    def identity(self) -> str:
        """What tells it from the workflow's other starters, wherever it stands in the file."""
        if isinstance(self.when, Timetable):
            return f"{self.when.cron} {self.when.time_zone}"
        return repr((self.when.folder, self.when.patterns) if isinstance(self.when, Watch) else self.when or self.kind)


def parse_starters(raw: list[Any]) -> tuple[tuple[Starter, ...], list[PebbleflowError]]:
    problems: list[PebbleflowError] = []
    starters: dict[str, Starter] = {}
    for section in Section({"starters": raw}, "", problems).parts("starters", "starter"):
        before = len(problems)
        starter = _starter(section) if isinstance(section.raw, dict) else None
        if starter and len(problems) == before and (same := starters.setdefault(starter.identity, starter)) != starter:
            section.refuse("kind", f"It repeats {same.where.rstrip(', ')}.", "Remove one of them.")
    return tuple(starters.values()), problems


def _starter(section: Section) -> Starter | None:
    if not isinstance(section.raw.get("kind"), str):
        section.refuse(
            "kind", "A starter needs a kind.", f"Add a line like {_KIND['kind'].example}. {suggest('', _KEYS)}"
        )
        return None
    kind = section.choice("kind", tuple(_KEYS))
    if kind not in _KEYS or not section.fits(_KIND | _KEYS[kind]):
        return None
    return Starter(section.where, cast(Kind, kind), _when(kind, section), _order(section))


def _when(kind: str, section: Section) -> Timetable | Loop | Watch | None:
    if kind == "schedule":
        return parse_schedule(section)
    return _loop(section) if kind == "loop" else _watch(section) if kind == "file" else None


def _order(section: Section) -> StarterRun:
    on_success = section.choice("on_success", ("continue", "skip", "stop"))
    # Whoever waits for a success expects failures on the way.
    after_failure = ("skip", "continue", "stop") if on_success == "continue" else ("continue", "skip", "stop")
    then = tuple(name.strip() for name in listed(section.raw.get("then")))
    return StarterRun(
        then, section.raw.get("exclusive", False), section.choice("on_failure", after_failure), on_success
    )


def _loop(section: Section) -> Loop:
    if (runs := section.raw.get("runs")) is not None and runs < 1:
        section.refuse("runs", "It must be 1 or more.", "For a loop with no end, remove it.")
    pause = _seconds(section, "pause", 1)
    if not pause and runs is None:
        section.refuse("pause", "A loop with no end needs a pause.", f"Write it like this: {_LOOP['pause'].example}")
    return Loop(_seconds(section, "delay", 0), pause, runs)


def _watch(section: Section) -> Watch:
    folder = section.raw["folder"].strip()
    if not (PureWindowsPath(folder).is_absolute() or PurePosixPath(folder).is_absolute()):
        path = PureWindowsPath(folder)  # it takes both kinds of slash
        if path.anchor or ".." in path.parts or folder.startswith("~"):
            section.refuse("folder", "It leads out of the workspace.", "For a folder elsewhere, give its full path.")
        elif not path.parts or path.parts[0].lower() in UNWATCHED_FOLDERS:
            fix = f"Give it a folder of its own: {_FILE['folder'].example}"
            section.refuse("folder", "The workspace's own files would be moved away.", fix)
        folder = path.as_posix()
    patterns = tuple(pattern.strip() for pattern in listed(section.raw.get("pattern"))) or ("*",)
    if any("/" in pattern or "\\" in pattern or pattern.startswith(".") for pattern in patterns):
        section.refuse(
            "pattern", "It must match a file's whole name.", f"Write it like this: {_FILE['pattern'].example}"
        )
    if not (settle := _seconds(section, "settle", 5)):
        section.refuse("settle", "A file would be run while it is copied.", "Give a time above 0, or remove it.")
    runs_duplicates = section.choice("duplicates", ("refuse", "run")) == "run"
    waits_for_marker = section.raw.get("wait_for_marker", False)
    return Watch(folder, patterns, section.raw.get("input", "").strip(), settle, runs_duplicates, waits_for_marker)


def _seconds(section: Section, key: str, default: float) -> float:
    try:
        return parse_duration(section.raw.get(key, default), key_place(section.where, key))
    except PebbleflowError as error:
        section.problems.append(error)
        return default


def check_starters(starters: tuple[Starter, ...], plan: Plan) -> list[PebbleflowError]:
    """The inputs that they name, and the plan lacks."""
    names = [given.name for step in plan.steps for given in step.open_inputs]
    names += [sheet.name for step in plan.steps for sheet in step.program.sheets if sheet.role is Role.PARAMETERS]
    return [
        PebbleflowError(
            f'The workflow has no input "{starter.when.input}".',
            place=key_place(starter.where, "input"),
            fix=suggest(starter.when.input, dict.fromkeys(names)) or "Remove it.",
        )
        for starter in starters
        if isinstance(starter.when, Watch) and starter.when.input and not find_name(starter.when.input, names)
    ]


def unsupplied_inputs(starter: Starter, plan: Plan) -> list[PebbleflowError]:
    """A problem for each input that would have only its sample rows when the starter runs this plan."""
    when = starter.when
    if when is None or (isinstance(when, Watch) and not when.input):
        return []  # the request or the file decides, and the run refuses what is left out
    supplied = [*plan.bindings, *([when.input] if isinstance(when, Watch) else [])]
    missing = {
        name_key(given.name): given.name
        for step in plan.steps
        for given in step.open_inputs
        if (not given.is_lookup or given is step.program.driver) and not find_name(given.name, supplied)
    }
    return [
        PebbleflowError(
            f'Nothing supplies the input "{name}", and a starter never runs on sample rows.',
            place=plan.name,
            fix=f"Have it read a dataset: pebbleflow workflow bind {quoted(plan.name, name)} --newest TAG",
        )
        for name in missing.values()
    ]
