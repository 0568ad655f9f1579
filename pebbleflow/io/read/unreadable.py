"""A supplied value that cannot be read, with where it stands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from pebbleflow.errors import PebbleflowError


@dataclass(frozen=True)
class UnreadableValue:
    # The file, and its sheet if it has several.
    sheet_place: str
    row: int
    # The column's header as the file spells it.
    header: str
    cause: str
    fix: str

    @property
    def place(self) -> str:
        return f'{self.sheet_place}, row {self.row:,}, column "{self.header}"'


# Is given each such value in the order of the rows, with the name of its field.
OnUnreadable = Callable[[UnreadableValue, str], None]


def refuse(value: UnreadableValue, field_name: str = "") -> NoReturn:
    raise PebbleflowError(value.cause, place=value.place, fix=value.fix)
