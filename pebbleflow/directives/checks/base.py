"""What the checks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.batch import Arguments, Breaches, Tables
from pebbleflow.directives.syntax import CellReference
from pebbleflow.values import ColumnType, Table, calendar
from pebbleflow.values.coerce import shown


@dataclass(frozen=True)
class Check(ABC):
    """A check of some columns of one sheet, with all the lines that belong to it. It can be pickled."""

    # As it is written: "unique".
    name: str
    sheet: str
    headers: tuple[str, ...]

    @property
    def is_warning(self) -> bool:
        return self.name == "warn"

    @property
    def reads(self) -> Mapping[str, tuple[str, ...]]:
        """The headers that it reads on each sheet, its own sheet first. It is given no others."""
        return {self.sheet: self.headers}

    @property
    def arguments(self) -> tuple[CellReference, ...]:
        return ()

    @abstractmethod
    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        """The engine itself fails executions that have an error value in a column that is read."""


def values_at(table: Table, headers: Sequence[str], row: int) -> str:
    """One value, or several in brackets with their headers."""
    values = [_value_at(table, header, row) for header in headers]
    if len(values) == 1:
        return values[0]
    return f"({', '.join(f'{header} {value}' for header, value in zip(headers, values, strict=True))})"


def _value_at(table: Table, header: str, row: int) -> str:
    value = table[header].item(row)
    is_date = table.fields[table.position(header) or 0].type is ColumnType.DATE
    if is_date and isinstance(value, float) and value.is_integer() and 0 < value <= calendar.LAST_SERIAL:
        return "{:04}-{:02}-{:02}".format(*(part.item() for part in calendar.to_dates(np.array([int(value)]))))
    return "a blank" if value is None else shown(value)
