"""The stated limits on input. Each is raised by an environment variable."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.messages import WHOM_TO_ASK

_SETTINGS: ContextVar[Mapping[str, str]] = ContextVar("settings")


class LimitError(PebbleflowError):
    """Input is past a stated limit."""


@dataclass(frozen=True)
class Limit:
    setting: str
    default: int
    counts: str

    @property
    def value(self) -> int:
        text = _SETTINGS.get(os.environ).get(self.setting, str(self.default))
        try:
            return int(text.replace(",", ""))
        except ValueError:
            raise UsageError(
                f"{text!r} is not a whole number.", place=self.setting, fix="Set it to one, or unset it."
            ) from None

    def check(self, amount: int, place: str) -> None:
        if amount > self.value:
            raise LimitError(
                f"{amount:,} {self.counts} is past the limit of {self.value:,}.",
                place=place,
                fix=f"If that is intended, raise the limit with the environment variable {self.setting}." + WHOM_TO_ASK,
            )


def limit_settings() -> dict[str, str]:
    """The environment variables that set limits."""
    return {name: text for name, text in os.environ.items() if name.startswith("PEBBLEFLOW_MAX_")}


@contextmanager
def limits_set_by(settings: Mapping[str, str]) -> Iterator[None]:
    """In this thread, another process's `limit_settings()` count, and not the environment."""
    token = _SETTINGS.set(settings)
    try:
        yield
    finally:
        _SETTINGS.reset(token)


UNPACKED_BYTES = Limit("PEBBLEFLOW_MAX_UNPACKED_BYTES", 2_000_000_000, "bytes unpacked")
XML_BYTES = Limit("PEBBLEFLOW_MAX_XML_BYTES", 100_000_000, "bytes of XML in one row, text or list of styles or notes")
WORKBOOK_CELLS = Limit("PEBBLEFLOW_MAX_WORKBOOK_CELLS", 5_000_000, "cells in a pebble")
DATA_CELLS = Limit("PEBBLEFLOW_MAX_DATA_CELLS", 100_000_000, "cells in a sheet of data")
PARAMETER_CELLS = Limit("PEBBLEFLOW_MAX_PARAMETER_CELLS", 100_000, "cells in a sheet of parameters")
FORMULA_NESTING = Limit("PEBBLEFLOW_MAX_FORMULA_NESTING", 128, "levels of nesting in a formula")
FORMULA_STEPS = Limit("PEBBLEFLOW_MAX_FORMULA_STEPS", 5_000, "operations in one chain of a formula and its names")
FORMULA_PARTS = Limit("PEBBLEFLOW_MAX_FORMULA_PARTS", 100_000, "parts in a formula with its names spelled out")
LAMBDA_CALLS = Limit("PEBBLEFLOW_MAX_LAMBDA_CALLS", 50_000, "calls set off by one call of a LAMBDA")
GENERATED_ROWS = Limit("PEBBLEFLOW_MAX_GENERATED_ROWS", 10_000_000, "generated rows in one execution")
ENDLESS_ROWS = Limit("PEBBLEFLOW_MAX_ENDLESS_ROWS", 100_000_000, "rows expected in a batch where stop is never TRUE")
ARRAY_CELLS = Limit("PEBBLEFLOW_MAX_ARRAY_CELLS", 100_000_000, "cells in one array")
PATTERN_SECONDS = Limit("PEBBLEFLOW_MAX_PATTERN_SECONDS", 2, "seconds to match a regular expression to one text")
PATTERN_SIZE = Limit("PEBBLEFLOW_MAX_PATTERN_SIZE", 200_000, "parts in a regular expression, counting repeats")
# Past about so many, loading the compiler has paid for itself. With 0, all that can be native is.
CELLS_BEFORE_NATIVE = Limit("PEBBLEFLOW_MAX_CELLS_BEFORE_NATIVE", 30_000_000, "cells calculated without native code")
ROUNDS = Limit("PEBBLEFLOW_MAX_ROUNDS", 10_000, "rounds of a workflow")
SCENARIOS = Limit("PEBBLEFLOW_MAX_SCENARIOS", 10_000, "scenarios in a run")
GRID_CASES = Limit("PEBBLEFLOW_MAX_GRID_CASES", 1_000_000, "cases in a grid")
TRIALS = Limit("PEBBLEFLOW_MAX_TRIALS", 10_000_000, "trials")
PIVOT_COLUMNS = Limit("PEBBLEFLOW_MAX_PIVOT_COLUMNS", 5_000, "columns from a pivot")
MOVED_INPUTS = Limit("PEBBLEFLOW_MAX_MOVED_INPUTS", 1_000, "inputs in a sensitivity")
TEST_CELLS = Limit("PEBBLEFLOW_MAX_TEST_CELLS", 5_000_000, "cells in an input or the results of a stored test")
SCENARIO_REPORTS = Limit("PEBBLEFLOW_MAX_SCENARIO_REPORTS", 1_000, "report sheets for the scenarios of a run")
STATEMENTS = Limit("PEBBLEFLOW_MAX_STATEMENTS", 100_000, "statements in one set")
PDF_SECONDS = Limit("PEBBLEFLOW_MAX_PDF_SECONDS", 600, "seconds for LibreOffice to convert 100 statements")
NOT_READY_SECONDS = Limit("PEBBLEFLOW_MAX_NOT_READY_SECONDS", 3_600, "seconds of NotReady in a step with no timeout")
RUNS_AT_ONCE = Limit("PEBBLEFLOW_MAX_RUNS_AT_ONCE", 3, "runs going at once in each lane of a server")
QUEUED_RUNS = Limit("PEBBLEFLOW_MAX_QUEUED_RUNS", 200, "runs waiting in each lane of a server")
KEPT_RUNS = Limit("PEBBLEFLOW_MAX_KEPT_RUNS", 2_000, "past runs that a server keeps for each lane")
KEPT_BYTES = Limit("PEBBLEFLOW_MAX_KEPT_BYTES", 5_000_000_000, "bytes of results and inputs that a server keeps")
BROWSED_ROWS = Limit("PEBBLEFLOW_MAX_BROWSED_ROWS", 20_000_000, "rows to sort, filter, total or chart on the page")
COMPARED_ROWS = Limit("PEBBLEFLOW_MAX_COMPARED_ROWS", 2_000_000, "rows in a result that a server compares")
UPLOAD_BYTES = Limit("PEBBLEFLOW_MAX_UPLOAD_BYTES", 1_000_000_000, "bytes in a request with files")
REQUEST_BYTES = Limit("PEBBLEFLOW_MAX_REQUEST_BYTES", 50_000_000, "bytes in a request without files")
TRANSFORM_ROWS = Limit("PEBBLEFLOW_MAX_TRANSFORM_ROWS", 50_000_000, "rows from one join, product or set of paths")
