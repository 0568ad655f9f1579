"""Checking the keys of a table in a workflow file."""

import re
from typing import Any, NamedTuple

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import suggest

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|s|m|h|d)?", re.IGNORECASE)
_LONGEST = 30 * _UNITS["d"]  # Windows cannot wait for more than 49 days
_TOP_KEYS = ("format", "description", "keep")


class Key(NamedTuple):
    """What a key takes: its type or types, and a line of TOML that shows it."""

    kind: type | tuple[type, ...]
    example: str
    required: bool = False
    # For a list, the kind of its items. One text may stand for a list of texts.
    items: type | None = None


def listed(value: Any) -> list[Any]:
    """The items of a key that takes one or several."""
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def key_place(where: str, name: str) -> str:
    """`where` names the table, as in "step 2, ", and is empty at the top of the file."""
    return f'{where}key "{name}"'


def key_problems(table: dict[str, Any], keys: dict[str, Key], where: str) -> list[PebbleflowError]:
    """The keys that are unknown, of the wrong kind or missing."""
    problems = []
    for name, value in table.items():
        place = key_place(where, name)
        if name not in keys:
            # In TOML, a key typed at the end of the file falls into the last table.
            fix = "Move it to the top of the file, above [[steps]]." if name in _TOP_KEYS else suggest(name, keys)
            problems.append(PebbleflowError("There is no such key here.", place=place, fix=fix))
        elif not _fits(value, keys[name]):
            fix = f"Write it like this: {keys[name].example}"
            problems.append(PebbleflowError("Its value is of the wrong kind.", place=place, fix=fix))
    for name, key in keys.items():
        is_misspelt = any(f'"{name}"?' in problem.fix for problem in problems)
        if key.required and name not in table and not is_misspelt:
            fix = f"Add a line like this: {key.example}"
            problems.append(PebbleflowError("It is missing.", place=key_place(where, name), fix=fix))
    return problems


def _fits(value: Any, key: Key) -> bool:
    if key.items is str:
        return all(type(item) is str for item in listed(value))
    kinds = key.kind if isinstance(key.kind, tuple) else (key.kind,)
    return type(value) in kinds and (not key.items or all(type(item) is key.items for item in listed(value)))


def parse_duration(value: str | float, place: str = "") -> float:
    """The seconds in "500ms", "30s", "5m", "2h", "1d" or a plain number of seconds."""
    if not (match := _DURATION.fullmatch(value.strip() if isinstance(value, str) else f"{value:f}")):
        fix = 'Write seconds, or a number with its unit: "500ms", "30s", "5m" or "2h".'
        raise PebbleflowError(f'"{value}" is not a length of time.', place=place, fix=fix)
    seconds = float(match[1]) * _UNITS[(match[2] or "s").lower()]
    if seconds > _LONGEST:
        raise PebbleflowError(f'"{value}" is more than 30 days.', place=place, fix="Give a shorter time.")
    return seconds


def duration_text(seconds: float) -> str:
    """The shortest spelling that `parse_duration` reads back."""
    unit = next((unit for unit in "hms" if seconds >= _UNITS[unit] and seconds % _UNITS[unit] == 0), "s")
    return f"{seconds * 1000:g}ms" if 0 < seconds < 1 else f"{seconds / _UNITS[unit]:g}{unit}"
