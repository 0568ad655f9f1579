"""One execution of a worker in this process, with its tables as the rows and DataFrames that it wants."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import to_frame
from pebbleflow.ir.program import Mode
from pebbleflow.secrecy import scrub
from pebbleflow.values import NUMBER, Column, Table, calendar
from pebbleflow.workers.answers import Answer, answer_of
from pebbleflow.workers.declaration import SheetDeclaration
from pebbleflow.workers.spec import NotReady, WorkerFailed, WorkerSpec, failure_of

if TYPE_CHECKING:
    import pandas as pd


class Caller:
    """`inputs` are the sheets that reach every execution whole."""

    def __init__(self, spec: WorkerSpec, inputs: Mapping[str, Table]) -> None:
        self._spec, self._inputs, self._declared = spec, inputs, spec.declaration

    def __call__(self, rows: Table | None) -> Answer:
        """Call it with one execution's driving rows. It raises NotReady or WorkerFailed, and nothing else."""
        spec = self._spec
        try:
            returned = self._declared.function(*self._driving(rows), *self._wholes())
            return answer_of(list(returned) if isinstance(returned, Iterator) else returned, self._declared.gives)
        except (NotReady, KeyboardInterrupt):
            raise
        except BaseException as error:
            failure = failure_of(error, spec.source.parent, spec.place)
            if isinstance(error, PebbleflowError) and not error.place:
                failure = WorkerFailed(scrub(error.cause), place=failure.place, fix=scrub(error.fix))
        raise failure

    def _driving(self, rows: Table | None) -> list[Any]:
        if rows is None:
            return []
        sheet, row_class = self._declared.takes[0], self._declared.row_class
        if self._declared.mode is not Mode.EACH:
            return [_frame_of(rows, sheet)]
        row = {name: _row_value(rows.columns[at], sheet, at) for name, at in self._positions.items()}
        return [row_class(**row) if row_class else row]

    @cached_property
    def _positions(self) -> dict[str, int]:
        """The column of each key of a row, or of each field of its dataclass."""
        sheet, row_class = Table.empty(self._declared.takes[0].fields), self._declared.row_class
        names = [field.name for field in dataclasses.fields(row_class) if field.init] if row_class else sheet.names
        return {name: at for name in names if (at := sheet.position(name)) is not None}

    def _wholes(self) -> list[Any]:
        """Copies, so that no call sees what another changed. From pandas 3 on, a shallow one is enough."""
        if not self._frames:
            return []
        import pandas as pd

        return [frame.copy(deep=pd.__version__.startswith("2.")) for frame in self._frames]

    @cached_property
    def _frames(self) -> list[Any]:
        sheets = self._declared.takes[self._declared.mode is not Mode.ALL :]
        return [_frame_of(self._inputs.get(sheet.name, Table.empty(sheet.fields)), sheet) for sheet in sheets]


def _row_value(column: Column, sheet: SheetDeclaration, at: int) -> Any:
    value, kind = column.item(), sheet.types[at]
    if not isinstance(value, float):
        return None if value == "" and kind not in (str, object) else value
    if kind is int:
        _check_whole(column, sheet, at)
        return int(value)
    if kind in (date, datetime) and calendar.on_calendar(column.data)[0]:
        return calendar.to_datetime(value).date() if kind is date else calendar.to_datetime(value)
    return Decimal(f"{value:.15g}") if kind is Decimal else value


def _frame_of(table: Table, sheet: SheetDeclaration) -> pd.DataFrame:
    frame = to_frame(Table(sheet.fields, table.columns))
    for at, field in enumerate(sheet.fields):
        if sheet.types[at] is int and (series := frame[field.name]).dtype == np.float64:
            _check_whole(table.columns[at], sheet, at)
            frame[field.name] = series.astype("Int64" if series.hasnans else "int64")
    return frame


def _check_whole(column: Column, sheet: SheetDeclaration, at: int) -> None:
    numbers = column.data[column.mask(NUMBER)]
    if len(broken := numbers[(numbers != np.floor(numbers)) | (np.abs(numbers) >= 2.0**63)]):
        raise PebbleflowError(
            f'The column "{sheet.fields[at].name}" of "{sheet.name}" is declared as int, and holds {broken[0]}.',
            fix="Correct it, or declare the column as float.",
        )
