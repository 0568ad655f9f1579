"""What a column of scenarios stands for: a cell that `--set` takes, or an input that takes a file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import header_key, name_key, nearest
from pebbleflow.runner.inputs.matching import Slots
from pebbleflow.runner.inputs.settings import Setting, UnknownName, find_settings, place_of
from pebbleflow.workflow.planner.plan import SCENARIO, Plan

_FILE_ENDING = re.compile(r"\.(csv|tsv|tab|txt|parquet|pq|xls[xmb]?|ods)\s*$", re.IGNORECASE)
_REMARKS = re.compile(r"(note|description|comment|remark)s?", re.IGNORECASE)


@dataclass(frozen=True)
class ScenarioColumn:
    header: str
    settings: Sequence[Setting] = ()
    # The input's name, if its cells name files. A column of remarks has neither.
    input: str = ""


class ColumnFinder:
    def __init__(self, plan: Plan, slots: Slots, all_sheets: bool) -> None:
        self._plan, self._slots, self._all_sheets = plan, slots, all_sheets

    def knows(self, header: str) -> bool:
        return bool(header.strip() and (self._slots.get(header) or self._settings(header)))

    def names_position(self, headers: Sequence[str]) -> int:
        """The first column, unless that is the model's and a later one, which is not, is called "Scenario"."""
        called = (at for at, one in enumerate(headers) if name_key(one) == name_key(SCENARIO) and not self.knows(one))
        return next(called, 0) if self.knows(headers[0]) else 0

    def check_names_column(self, header: str, place: str) -> None:
        """Values that were meant for the model must not pass for names. A model may label a cell "Scenario" too."""
        if name_key(header) not in (name_key(SCENARIO), "name") and self.knows(header):
            raise PebbleflowError(
                f'The first column names the scenarios, but "{header}" is an input of {self._plan.name}.',
                place=place,
                fix=f'Put a column "{SCENARIO}" before it, with a name for each row.',
            )

    def check_runs_down(self, headers: Sequence[str], names: Sequence[str], place: str) -> None:
        if not any(map(self.knows, headers[1:])) and self.knows(names[0]):
            raise PebbleflowError(
                f'The scenarios run across: "{names[0]}" is an input of {self._plan.name}, and begins a row.',
                place=place,
                fix="Give each scenario a row. In Excel, copy the table, and paste it with Transpose.",
            )

    def columns(self, values: Sequence[tuple[str, Sequence[Any]]], place: str) -> list[ScenarioColumn]:
        """For each header, with the values under it. No two may stand for the same."""
        columns, taken = [], dict[Setting | str, str]()
        for header, cells in values:
            where = f'{place}, column "{header}"'
            columns.append(column := self._column(header, cells, where))
            targets: list[Setting | str] = [column.input] if column.input else [*column.settings]
            for target in targets:
                if target in taken:
                    what = f'"{target}"' if isinstance(target, str) else place_of(target)
                    cause = f'It stands for {what}, as the column "{taken[target]}" does.'
                    raise PebbleflowError(cause, place=where, fix="Remove one of them.")
                taken[target] = header
        return columns

    def _column(self, header: str, cells: Sequence[Any], place: str) -> ScenarioColumn:
        slot, has_data = self._slots.get(header), any(map(_is_data, cells))
        if slot and (has_data or not self._settings(header)):
            return ScenarioColumn(header, input=slot.name)
        if settings := self._settings(header):
            return ScenarioColumn(header, settings)
        is_remark = _REMARKS.fullmatch(header)
        try:
            if has_data and not is_remark:
                return ScenarioColumn(header, input=self._slots[header].name)
            return ScenarioColumn(header, find_settings(self._plan, header, all_sheets=self._all_sheets))
        except PebbleflowError as error:
            if is_remark and isinstance(error, UnknownName):
                return ScenarioColumn(header)
            if not has_data and (near := nearest(header, [slot.name for slot in self._slots])):
                error.fix += f' For files, the input is called "{near}".'
            elif isinstance(error, UnknownName):
                error.fix += ' If it sets nothing, call it "Notes", or remove it.'
            raise PebbleflowError(
                error.cause, place=": ".join(filter(None, [place, error.place])), fix=error.fix
            ) from None

    def _settings(self, header: str) -> list[Setting]:
        for spelling in dict.fromkeys([header, header_key(header)]):
            with suppress(PebbleflowError):
                return find_settings(self._plan, spelling, all_sheets=self._all_sheets)
        return []


def is_table(value: Any) -> bool:
    """Whether a Python value is rows or a path, and nothing that a cell could hold."""
    return hasattr(value, "__fspath__") or (hasattr(value, "__len__") and not isinstance(value, str | Real))


def _is_data(value: Any) -> bool:
    return bool(_FILE_ENDING.search(value)) if isinstance(value, str) else is_table(value)
