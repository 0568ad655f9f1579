"""One of a workflow file's [[steps]], checked key by key."""

from dataclasses import dataclass
from typing import Any, cast

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import nearest, suggest
from pebbleflow.workflow.planner.plan import Gate, Policy, StepKind
from pebbleflow.workflow.schema.keys import Key, key_place, key_problems, parse_duration

MOST_RETRIES = 100

_TIME = (str, int, float)
_ON_ERROR = 'on_error = "fail", on_error = "continue" or on_error = { run = "Another workflow" }'
_ANY_STEP = {
    "name": Key(str, 'name = "Step"'),
    "when": Key(str, 'when = "Name of a condition"'),
    "unless": Key(str, 'unless = "Name of a condition"'),
    "wait": Key(_TIME, 'wait = "30s"'),
    "timeout": Key(_TIME, 'timeout = "5m"'),
    "retries": Key(int, "retries = 2"),
    "backoff": Key(_TIME, 'backoff = "1s"'),
    "on_error": Key((str, dict), _ON_ERROR),
}
_BY_KIND = {
    "pebble": {"pebble": Key(str, 'pebble = "Name"', required=True), "version": Key(int, "version = 1", required=True)},
    "condition": {
        "condition": Key(str, "condition = 'SUM(Sheet[Column]) > 0'", required=True),
        "name": Key(str, 'name = "Large book"', required=True),
    },
    "worker": {"worker": Key(str, 'worker = "function"', required=True), "remote": Key(bool, "remote = true")},
}
_FALLBACK = {"run": Key(str, 'on_error = { run = "Another workflow" }', required=True)}


@dataclass(frozen=True)
class StepEntry:
    """Of `pebble`, `formula` and `worker`, only the one for its kind is filled."""

    name: str
    kind: StepKind
    pebble: str
    version: int | None
    formula: str
    worker: str
    remote: bool
    gate: Gate | None
    policy: Policy

    @property
    def label(self) -> str:
        """Such as "Quote@3"."""
        return f"{self.pebble}@{self.version}" if self.kind == "pebble" else f"{self.name} ({self.kind})"


def step_entry(table: dict[str, Any]) -> StepEntry:
    """For a table that has no `step_problems`."""
    gates = [Gate(table[key], key == "when") for key in ("when", "unless") if key in table]
    times: dict[str, Any] = {key: parse_duration(table[key]) for key in ("wait", "timeout", "backoff") if key in table}
    on_error = table.get("on_error", "fail")
    ending: dict[str, Any] = (
        {"on_error": "run", "fallback": on_error["run"]}
        if isinstance(on_error, dict)
        else {"on_error": _word(on_error)}
    )
    return StepEntry(
        table.get("name", table.get("pebble", function_name(table.get("worker", "")))).strip(),
        _kind_of(table),
        table.get("pebble", ""),
        table.get("version"),
        table.get("condition", "").strip(),
        table.get("worker", "").strip(),
        table.get("remote", False),
        next(iter(gates), None),
        Policy(retries=table.get("retries", 0), **times, **ending),
    )


def function_name(reference: str) -> str:
    """The last part of "package.module:function"."""
    return reference.rpartition(":")[2].strip()


def step_problems(table: dict[str, Any], where: str) -> list[PebbleflowError]:
    if len(kinds := [key for key in _BY_KIND if key in table]) > 1:
        cause = f"A step cannot be both a {kinds[0]} and a {kinds[1]}."
        return [PebbleflowError(cause, place=key_place(where, kinds[1]), fix="Give each a [[steps]] of its own.")]
    keys = _ANY_STEP | _BY_KIND[_kind_of(table)]
    foreign = {key: kind for kind, own in _BY_KIND.items() for key in own if key in table and key not in keys}
    problems = [
        PebbleflowError(f"Only a {kind} step takes it.", place=key_place(where, key), fix="Remove it.")
        for key, kind in foreign.items()
    ]
    problems += key_problems({key: value for key, value in table.items() if key not in foreign}, keys, where)
    faulty = {problem.place for problem in problems}
    for key in table:
        if (place := key_place(where, key)) not in faulty:
            try:
                _check_value(key, table)
            except PebbleflowError as error:
                problems.append(PebbleflowError(error.cause, place=place, fix=error.fix))
    return problems


def _kind_of(table: dict[str, Any]) -> StepKind:
    """A misspelt key still shows which kind was meant."""
    meant = [*(key for key in table if key in _BY_KIND), *(nearest(key, _BY_KIND) for key in table)]
    return cast(StepKind, next(filter(None, meant), "pebble"))


def _word(text: str) -> str:
    return text.strip().lower()


def _check_value(key: str, table: dict[str, Any]) -> None:
    value = table[key]
    if key in ("wait", "timeout", "backoff") and not parse_duration(value) and key == "timeout":
        raise PebbleflowError("No step can finish in no time.", fix="Give a longer time. For no limit, leave it out.")
    if key == "retries" and not 0 <= value <= MOST_RETRIES:
        raise PebbleflowError(f"It must be from 0 to {MOST_RETRIES}.", fix="Write it like this: retries = 2")
    if key == "unless" and "when" in table:
        fix = 'Keep one. For two conditions, put "when" or "unless" on the second condition itself.'
        raise PebbleflowError('A step cannot have both "when" and "unless".', fix=fix)
    if key == "on_error" and isinstance(value, dict) and key_problems(value, _FALLBACK, ""):
        raise PebbleflowError("It must name just one workflow.", fix=f"Write it like this: {_FALLBACK['run'].example}")
    if key == "on_error" and isinstance(value, str) and _word(value) not in ("fail", "continue"):
        slip = f"{suggest(value, [near])} " if (near := nearest(value, ["fail", "continue"])) else ""
        raise PebbleflowError(f'"{value}" is none of the choices.', fix=f"{slip}Write {_ON_ERROR}")
