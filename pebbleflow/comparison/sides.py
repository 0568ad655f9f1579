"""The two sides of a comparison: their runs, their sheets with where each row came from, and their failures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pebbleflow.comparison.cells import pair_rows, ranks_within
from pebbleflow.comparison.findings import MOST_EXAMPLES, Failures, Side
from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import FailureRecord, RunRecord
from pebbleflow.io.plain_values import value_text
from pebbleflow.messages import joined
from pebbleflow.names import find_name, name_key
from pebbleflow.runner.inputs.unreadable import UNREADABLE_PREFIX
from pebbleflow.runner.options import QuietProgress, RunControl, RunOptions
from pebbleflow.runner.outputs.own_sheets import ERROR_COLUMNS, errors_sheet, free_name
from pebbleflow.runner.run import run_plan
from pebbleflow.values import BLANK, TEXT, Column, ColumnType, Field, Ints, Table
from pebbleflow.values.compare import factorize
from pebbleflow.values.scalars import ERRORS_BY_CODE
from pebbleflow.workflow.planner.plan import SCENARIO, Plan


@dataclass(frozen=True, eq=False)
class ResultSheet:
    name: str
    table: Table
    # Source row; Source file, if there are several; Round and Scenario, if there are such. A report has none.
    sources: Table
    # The columns that were copied from the input, which come first.
    carried: int = 0
    # In totals, the columns that they are by, which come first.
    keys: int = 0

    @property
    def is_report(self) -> bool:
        return not self.sources.columns

    @property
    def source_columns(self) -> dict[str, Column]:
        """By their usual names, which give way to a sheet's own columns."""
        return {name.partition(" (")[0]: self.sources[name] for name in self.sources.names}

    @cached_property
    def has_sources(self) -> bool:
        return not self.is_report and not self.sources.columns[0].only(BLANK)

    @cached_property
    def label_column(self) -> int | None:
        """The column that tells people which row this is."""
        if not self.is_report:
            return 0 if self.table.columns else None
        return next((index for index, column in enumerate(self.table.columns) if column.has(TEXT)), None)

    @property
    def own_labels(self) -> Column | None:
        """What tells apart the rows of one source row, as a carried column cannot."""
        if self.label_column is None:
            return None
        return self.table.columns[min(self.label_column + self.carried, len(self.table.columns) - 1)]

    @cached_property
    def ranks(self) -> Ints:
        """Each row's place, from 0, among the rows of its source row."""
        if not self.has_sources:
            return ranks_within(scenario_codes([self]))
        return ranks_within(source_codes(self.sources.columns))

    def places(self, rows: Ints) -> Table:
        """Columns that say which rows these are."""
        ranks = Column(self.ranks[rows] + 1)
        if not self.has_sources:
            table = Table((Field("Row", ColumnType.NUMBER),), (ranks,))
            scenarios = self.source_columns.get(SCENARIO)
            return table if scenarios is None else table.with_column(self.sources.fields[-1], scenarios.take(rows))
        sources = self.sources.take(rows)
        if not self.ranks.any():
            return sources
        return sources.with_column(Field("Its row", ColumnType.NUMBER), ranks)

    @property
    def key_columns(self) -> dict[str, Column]:
        """What tells one row of totals from another, by `name_key`."""
        own = zip(self.table.names[: self.keys], self.table.columns, strict=False)
        further = [(name, column) for name, column in self.source_columns.items() if not name.startswith("Source")]
        return {name_key(name): column for name, column in (*own, *further)}

    def describe(self, row: int) -> str:
        """Such as "source row 7 (Bond ID B-6), its row 3"."""
        label = self._label(row)
        source = {name: column.item(row) for name, column in self.source_columns.items()}
        scenario = f' in the scenario "{source[SCENARIO]}"' if SCENARIO in source else ""
        if (number := source.get("Source row")) is None:
            return f"row {self.ranks[row] + 1}{label}{scenario}"
        rank = f", its row {self.ranks[row] + 1}" if self.ranks.any() else ""
        file = f" of {Path(str(source['Source file'])).name}" if "Source file" in source else ""
        when = f" in round {source['Round']:.0f}" if "Round" in source else ""
        return f"source row {number:.0f}{file}{label}{scenario}{when}{rank}"

    def _label(self, row: int) -> str:
        if self.label_column is None:
            return ""
        if self.keys:
            keys = zip(self.table.fields[: self.keys], self.table.columns, strict=False)
            return f" ({', '.join(f'{field.name} {value_text(column.item(row), field)}' for field, column in keys)})"
        field = self.table.fields[self.label_column]
        text = value_text(self.table.columns[self.label_column].item(row), field)
        return "" if not text else f" ({text})" if self.is_report else f" ({field.name} {text})"


def source_codes(columns: Sequence[Column]) -> Ints:
    """A number for each row, equal where the source row and file are."""
    return factorize(columns)[0] if len(columns) > 1 else columns[0].data.astype(np.int64)


def scenario_codes(sheets: Sequence[ResultSheet]) -> Ints:
    """A number for each row of these sheets, equal where the scenario is."""
    if all(SCENARIO in sheet.source_columns for sheet in sheets):
        return factorize([Column.concat([sheet.source_columns[SCENARIO] for sheet in sheets])])[0]
    return np.zeros(sum(len(sheet.table) for sheet in sheets), np.int64)


@dataclass(frozen=True)
class SideResult:
    record: RunRecord
    sheets: list[ResultSheet]
    # The Errors sheet.
    failures: Table


def label_of(plan: Plan) -> str:
    """Such as "Quote@3" for a pebble, the file for a workbook, and the name for a workflow."""
    if len(plan.steps) != 1 or plan.name != plan.steps[0].pebble:
        return plan.name
    step = plan.steps[0]
    return str(step.path) if step.version is None and step.path else step.label


def run_side(plan: Plan, options: RunOptions, root: Path | None) -> SideResult:
    try:
        summed = options.summed(plan)
        # The comparison gives the notices of both runs, once.
        result = run_plan(summed, options, RunControl(QuietProgress()), root)
    except PebbleflowError as error:
        error.place = joined(": ", dict.fromkeys(filter(None, [label_of(plan), error.place])))
        raise
    held, sheets = result.parts, []
    for name, feed in result.feeds.items():
        whole, step = Table.concat(held[name]), summed.step(feed.step)
        output, asked = step.output(feed.output), [options.carry] if isinstance(options.carry, str) else options.carry
        if result.record.scenarios and not output.report:
            whole = Table((*whole.fields[1:], whole.fields[0]), (*whole.columns[1:], whole.columns[0]))
        copied = [*asked, *(field.name for field in step.carried.get(feed.output, ()))]
        carried = [] if output.report else [column for column in whole.names if find_name(column, copied)]
        own = len(whole.fields if output.report else {*carried, *(field.name for field in output.fields)})
        values, sources = (Table(whole.fields[part], whole.columns[part]) for part in (slice(own), slice(own, None)))
        sheets.append(ResultSheet(name, values, sources, len(carried), len(step.summing.keys) if step.summing else 0))
    errors = Table.concat(held.get(free_name("Errors", result.feeds), [errors_sheet([])]))
    # Without the carried columns, in which the two sides may differ.
    first = errors.names.index("Step")
    failures = Table(errors.fields[first:], errors.columns[first:])
    if result.record.scenarios:
        failures = failures.with_column(Field(SCENARIO, ColumnType.TEXT), errors.columns[0])
    return SideResult(result.record, sheets, failures)


def split_failures(old: Table, new: Table) -> dict[Side, Table]:
    """Rows of the two Errors sheets. Steps may be named differently, so failures pair by source and error code."""
    if not len(old) and not len(new):
        return {}
    names = [name for name in ("Source sheet", "Source file", "Source row", SCENARIO) if name in old.names]
    sources = [Column.concat([old[name], new[name]]) for name in names]
    errors = Column.from_list(map(_error_code, old["Error"].to_list() + new["Error"].to_list()))
    rows = pair_rows(factorize([*sources, errors])[0], len(old))
    split: dict[Side, Table] = {"old": old.take(rows.removed), "new": new.take(rows.added), "both": new.take(rows.new)}
    return {side: table for side, table in split.items() if len(table)}


def summarise_failures(failed: dict[Side, Table]) -> list[Failures]:
    return [
        Failures(side, len(table), [_failure_record(table, row) for row in range(min(len(table), MOST_EXAMPLES))])
        for side, table in failed.items()
    ]


def _error_code(message: str) -> str:
    """An unreadable value has no code, and is the same failure only if its column and its value are."""
    if message.startswith(UNREADABLE_PREFIX):
        return message
    return next((code for code in ERRORS_BY_CODE if code in message), "")


def _failure_record(table: Table, row: int) -> FailureRecord:
    parts: dict[str, Any] = {part: table[name].item(row) or "" for name, part in ERROR_COLUMNS.items()}
    parts["row"] = int(parts["row"]) if parts["row"] else None
    parts["scenario"] = table[SCENARIO].item(row) if SCENARIO in table.names else ""
    return FailureRecord(**parts)
