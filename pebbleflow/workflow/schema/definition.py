"""What a workflow file says, checked key by key."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from pebbleflow.errors import PebbleflowError, raise_all
from pebbleflow.names import checked_name, name_key
from pebbleflow.storage.files import check_format
from pebbleflow.workflow.schema.keys import Key, key_place, key_problems, listed
from pebbleflow.workflow.schema.steps import StepEntry, step_entry, step_problems

if TYPE_CHECKING:
    from pebbleflow.workflow.schema.deliveries import Delivery
    from pebbleflow.workflow.schema.starters import Starter

FORMAT = 1


class Address(NamedTuple):
    """A step's sheet, written STEP/SHEET. Neither name can hold a slash."""

    step: str
    sheet: str

    @staticmethod
    def parse(text: str) -> Address:
        """With no slash, `step` is empty."""
        step, _, sheet = text.rpartition("/")
        return Address(step.strip(), sheet)

    def __str__(self) -> str:
        return f"{self.step}/{self.sheet}" if self.step else self.sheet


@dataclass(frozen=True)
class Connection:
    """Several sources are stacked. With none, the target is an input of the workflow."""

    sources: tuple[Address, ...]
    target: Address


@dataclass(frozen=True)
class Definition:
    name: str
    # The file, for messages.
    place: str
    description: str
    steps: tuple[StepEntry, ...]
    connections: tuple[Connection, ...]
    keep: tuple[Address, ...]
    # The entries of [inputs], as they are written.
    inputs: dict[str, dict[str, str]]
    deliveries: tuple[Delivery, ...]
    starters: tuple[Starter, ...]
    # The entries of [reading].
    reading: dict[str, Any]


_TOP = {
    "format": Key(int, f"format = {FORMAT}", required=True),
    "description": Key(str, 'description = "What it does"'),
    "keep": Key(list, 'keep = ["Sheet"]', items=str),
    "steps": Key(list, "[[steps]]", items=dict),
    "connections": Key(list, "[[connections]]", items=dict),
    "inputs": Key(dict, "[inputs]"),
    "deliveries": Key(list, "[[deliveries]]", items=dict),
    "starters": Key(list, "[[starters]]", items=dict),
    "reading": Key(dict, "[reading]"),
}
_READING = {
    "dates": Key(str, 'dates = "dmy"'),
    "decimal": Key(str, 'decimal = ","'),
    "totals": Key(str, 'totals = "skip"'),
    "encoding": Key(str, 'encoding = "windows-1250"'),
}
_CONNECTION = {
    "from": Key(list, 'from = ["Step/Sheet"]', required=True, items=str),
    "to": Key(str, 'to = "Step/Sheet"', required=True),
}


def parse_definition(text: str, name: str, place: str) -> Definition:
    try:
        top = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fix = 'Correct that line. Text goes in straight quotes, as in pebble = "Quote".'
        raise PebbleflowError(f"This is not valid TOML: {error}.", place=place, fix=fix) from None
    if isinstance(top.get("format"), int):
        check_format(top["format"], FORMAT, place)
    problems = key_problems(top, _TOP, "")
    for number, entry in _tables(top, "steps"):
        problems += step_problems(entry, f"step {number}, ")
    for number, entry in _tables(top, "connections"):
        problems += key_problems(entry, _CONNECTION, f"connection {number}, ")
    if isinstance(top.get("inputs"), dict):
        from pebbleflow.workflow.schema.bindings import binding_problems

        problems += binding_problems(top["inputs"])
    if isinstance(top.get("reading"), dict):
        problems += _reading_problems(top["reading"])
    deliveries: tuple[Delivery, ...] = ()
    if isinstance(top.get("deliveries"), list):
        from pebbleflow.workflow.schema.deliveries import parse_deliveries

        deliveries, faults = parse_deliveries(top["deliveries"])
        problems += faults
    starters: tuple[Starter, ...] = ()
    if isinstance(top.get("starters"), list):
        from pebbleflow.workflow.schema.starters import parse_starters

        starters, faults = parse_starters(top["starters"])
        problems += faults
    raise_all(problems, place=place)
    definition = Definition(
        name,
        place,
        top.get("description", ""),
        tuple(map(step_entry, top.get("steps", []))),
        tuple(map(_connection, top.get("connections", []))),
        tuple(map(Address.parse, listed(top.get("keep")))),
        top.get("inputs", {}),
        deliveries,
        starters,
        top.get("reading", {}),
    )
    raise_all(_name_problems(definition.steps), place=place)
    return definition


def salvage_definition(text: str, name: str, place: str) -> tuple[Definition, dict[int, StepEntry]]:
    """The sound parts of a file that `parse_definition` refuses, and those steps by their number in the file."""
    try:
        top = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        top = {}
    if isinstance(top.get("format"), int) and top["format"] > FORMAT:
        top = {}
    steps: dict[int, StepEntry] = {}
    for number, table in _tables(top, "steps"):
        sound = _sound_keys(table, step_problems(table, ""))
        if not _name_problems((*steps.values(), entry := step_entry(sound))):
            steps[number] = entry
    connections = [entry for _, entry in _tables(top, "connections") if not key_problems(entry, _CONNECTION, "")]
    top = _sound_keys(top, key_problems(top, _TOP, ""))
    empty = parse_definition(f"format = {FORMAT}", name, place)
    return replace(
        empty,
        description=top.get("description", ""),
        steps=tuple(steps.values()),
        connections=tuple(map(_connection, connections)),
        keep=tuple(map(Address.parse, listed(top.get("keep")))),
    ), steps


def _reading_problems(table: dict[str, Any]) -> list[PebbleflowError]:
    from pebbleflow.io import ReadOptions

    if problems := key_problems(table, _READING, "reading, "):
        return problems
    try:
        ReadOptions(**table)
    except PebbleflowError as error:
        return [PebbleflowError(error.cause, place=key_place("reading, ", error.place), fix=error.fix)]
    return []


def _sound_keys(table: dict[str, Any], problems: list[PebbleflowError]) -> dict[str, Any]:
    faulty = {problem.place for problem in problems}
    return {key: value for key, value in table.items() if key_place("", key) not in faulty}


def _connection(entry: dict[str, Any]) -> Connection:
    return Connection(tuple(map(Address.parse, listed(entry["from"]))), Address.parse(entry["to"]))


def _tables(top: dict[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    return [(number, entry) for number, entry in enumerate(listed(top.get(key)), 1) if isinstance(entry, dict)]


def _name_problems(steps: tuple[StepEntry, ...]) -> list[PebbleflowError]:
    problems = []
    first: dict[str, int] = {}
    for number, step in enumerate(steps, 1):
        place = f"step {number}"
        try:
            example = 'pebble = "Name" and version = 1' if step.name == step.pebble else 'name = "Step"'
            checked_name(step.name, "step", place=place, fix=f"Write it like this: {example}")
        except PebbleflowError as error:
            problems.append(error)
        if (other := first.setdefault(name_key(step.name), number)) != number:
            fix = f'Give one of them a name of its own, such as name = "{step.name} 2".'
            problems.append(PebbleflowError(f'Step {other} is also called "{step.name}".', place=place, fix=fix))
    return problems
