"""Tables as the rows and DataFrames that a worker is given."""

from __future__ import annotations

import dataclasses
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import to_frame
from pebbleflow.names import name_key
from pebbleflow.values import NUMBER, Column, Table, calendar
from pebbleflow.workers.declaration import SheetDeclaration

if TYPE_CHECKING:
    import pandas as pd


class RowMaker:
    """Makes a table of one row a dict by header, or a dataclass."""

    def __init__(self, sheet: SheetDeclaration, row_class: type | None) -> None:
        self._sheet, self._class = sheet, row_class
        positions = {name_key(field.name): at for at, field in enumerate(sheet.fields)}
        names = (
            [f.name for f in dataclasses.fields(row_class) if f.init] if row_class else Table.empty(sheet.fields).names
        )
        self._positions = {name: positions[name_key(name)] for name in names if name_key(name) in positions}

    def row(self, table: Table) -> Any:
        row = {name: self._value(table.columns[at], at) for name, at in self._positions.items()}
        return self._class(**row) if self._class else row

    def _value(self, column: Column, at: int) -> Any:
        value, kind = column.item(), self._sheet.types[at]
        if not isinstance(value, float):
            return None if value == "" and kind not in (str, object) else value
        if kind is int:
            _check_whole(column, self._sheet, at)
            return int(value)
        if kind in (date, datetime) and calendar.on_calendar(column.data)[0]:
            when = calendar.to_datetime(value)
            return when.date() if kind is date else when
        return Decimal(f"{value:.15g}") if kind is Decimal else value


def frame_of(table: Table, sheet: SheetDeclaration) -> pd.DataFrame:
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
