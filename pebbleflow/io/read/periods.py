"""Headers that are numbers or dates, as a matrix has. They match by value, however a file spells them."""

import re
from collections.abc import Sequence

from pebbleflow.io.parse.scalars import MARKS, ORDERS, Readings, read_date, read_number
from pebbleflow.values import Field

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# The name that a matrix's empty corner is given.
_CORNER = re.compile(r"Column [A-Z]+|Row \d+")
# The second is what pandas calls an empty header.
_UNNAMED = ("", "Unnamed: 0")


class Periods:
    def __init__(self, fields: Sequence[Field]) -> None:
        names = [field.name for field in fields]
        days = {day: name for name in names if _DAY.fullmatch(name) and (day := read_date(name).get("dmy"))}
        numbers = {read_number(name)["."]: name for name in names if "." in read_number(name)}
        self._kinds = [kind for kind in ((days, read_date, ORDERS), (numbers, read_number, MARKS)) if kind[0]]
        self._names = set(names)
        self._corner = names[0] if names and _CORNER.fullmatch(names[0]) else None

    def respelled(self, headers: list[str]) -> list[str]:
        """In the fields' spelling, by the one reading of the whole row that matches most."""
        for known, read, ways in self._kinds:
            readings: list[Readings] = [{} if header in self._names else read(header) for header in headers]
            found = [{at: known[one[way]] for at, one in enumerate(readings) if one.get(way) in known} for way in ways]
            best, other = sorted(found, key=len, reverse=True)
            if len(best) > len(other) or best == other:
                headers = [best.get(at, header) for at, header in enumerate(headers)]
        first = next((at for at, header in enumerate(headers) if header in self._names), 0)
        if self._corner and first and headers[first] != self._corner and headers[first - 1].strip() in _UNNAMED:
            return [*headers[: first - 1], self._corner, *headers[first:]]
        return headers

    def would_take(self, header: str) -> bool:
        """Whether it is a number or a date, like several of the fields."""
        return any(len(known) > 1 and read(header) for known, read, _ in self._kinds)
