"""Sorts the failed executions by the side on which they fail."""

from typing import Any

from pebbleflow.comparison.cells import pair_rows
from pebbleflow.comparison.findings import MOST_EXAMPLES, Failures, Side
from pebbleflow.history.records import FailureRecord
from pebbleflow.runner.inputs.unreadable import UNREADABLE_PREFIX
from pebbleflow.runner.outputs.own_sheets import ERROR_COLUMNS
from pebbleflow.values import Column, Table
from pebbleflow.values.compare import factorize
from pebbleflow.values.scalars import ERRORS_BY_CODE


def split_failures(old: Table, new: Table) -> dict[Side, Table]:
    """Rows of the two Errors sheets. Steps may be named differently, so failures pair by source and error code."""
    if not len(old) and not len(new):
        return {}
    sources = [Column.concat([old[name], new[name]]) for name in ("Source sheet", "Source file", "Source row")]
    errors = Column.from_list(map(_error_code, old["Error"].to_list() + new["Error"].to_list()))
    rows = pair_rows(factorize([*sources, errors])[0], len(old))
    split: dict[Side, Table] = {"old": old.take(rows.removed), "new": new.take(rows.added), "both": new.take(rows.new)}
    return {side: table for side, table in split.items() if len(table)}


def summarise_failures(failed: dict[Side, Table]) -> list[Failures]:
    return [
        Failures(side, len(table), [_record(table, row) for row in range(min(len(table), MOST_EXAMPLES))])
        for side, table in failed.items()
    ]


def _error_code(message: str) -> str:
    """An unreadable value has no code, and is the same failure only if its column and its value are."""
    if message.startswith(UNREADABLE_PREFIX):
        return message
    return next((code for code in ERRORS_BY_CODE if code in message), "")


def _record(table: Table, row: int) -> FailureRecord:
    parts: dict[str, Any] = {part: table[name].item(row) or "" for name, part in ERROR_COLUMNS.items()}
    parts["row"] = int(parts["row"]) if parts["row"] else None
    return FailureRecord(**parts)
