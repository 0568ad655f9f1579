"""When a step runs, and what happens if it is late or fails. The runner imports this, so it needs no pydantic."""

import re
from dataclasses import dataclass
from typing import Literal

from pebbleflow.errors import PebbleflowError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|s|m|h|d)?", re.IGNORECASE)
_LONGEST = 30 * _UNITS["d"]  # Windows cannot wait for more than 49 days

StepKind = Literal["pebble", "condition", "worker", "sum"]
# What totals can have besides their sums.
STATISTICS = ("count", "mean", "min", "max")
OnError = Literal["fail", "continue", "run"]


@dataclass(frozen=True)
class Policy:
    """What happens when a step is late or fails. Times are in seconds."""

    # For a remote worker to be there. None leaves it to the runner's default.
    wait: float | None = None
    # None is no limit.
    timeout: float | None = None
    retries: int = 0
    # Before the first retry, and doubled for each one after it.
    backoff: float = 1.0
    on_error: OnError = "fail"
    # The workflow that "run" starts.
    fallback: str = ""


@dataclass(frozen=True)
class Gate:
    """The step runs only if the step named `condition` ran and gave `side`."""

    condition: str
    side: bool


def parse_duration(value: str | float) -> float:
    """The seconds in "500ms", "30s", "5m", "2h", "1d" or a plain number of seconds."""
    if not (match := _DURATION.fullmatch(value.strip() if isinstance(value, str) else f"{value:f}")):
        fix = 'Write seconds, or a number with its unit: "500ms", "30s", "5m" or "2h".'
        raise PebbleflowError(f'"{value}" is not a length of time.', fix=fix)
    seconds = float(match[1]) * _UNITS[(match[2] or "s").lower()]
    if seconds > _LONGEST:
        raise PebbleflowError(f'"{value}" is more than 30 days.', fix="Give a shorter time.")
    return seconds


def duration_text(seconds: float) -> str:
    """The shortest spelling that `parse_duration` reads back."""
    unit = next((unit for unit in "hms" if seconds >= _UNITS[unit] and seconds % _UNITS[unit] == 0), "s")
    return f"{seconds * 1000:g}ms" if 0 < seconds < 1 else f"{seconds / _UNITS[unit]:g}{unit}"


def totals_name(sheet: str) -> str:
    """For SHEET or STEP/SHEET."""
    return f"{sheet.rpartition('/')[2].strip()} Totals"
