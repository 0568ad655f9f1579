"""Tells a formula that was edited from one whose references only followed their cells."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from pebbleflow.formula.text import QUOTED_OR_BRACKETED, STRING, as_typed
from pebbleflow.values.addresses import column_number

if TYPE_CHECKING:
    from pebbleflow.diff.alignment import SheetMatch

_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]{1,7}"
_REFERENCE = re.compile(
    rf"(?<![\w.$\\])(?:(?P<sheet>'(?:[^']|'')*'|[\w.]+)!)?"
    rf"(?P<area>{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?![\w.(!\[])"
    rf"|{STRING}|{QUOTED_OR_BRACKETED}"
)
_LINE = re.compile(r"[A-Za-z]+|\d+")


@lru_cache(maxsize=4096)
def skeleton(text: str) -> str:
    """The formula with each reference reduced to its form, such as `$#:$#`."""
    return _REFERENCE.sub(lambda found: _LINE.sub("#", found["area"]) if found["area"] else found[0], as_typed(text))


class Moves:
    """Where the cells of the old workbook went. `matches` is keyed by the old sheet's name, case folded."""

    def __init__(self, matches: Mapping[str, SheetMatch]) -> None:
        self._matches = matches

    def explain(self, old: str, new: str, home: SheetMatch | None, filled_by: int | None = None) -> bool:
        """Whether moved cells alone turn `old` into `new`, on the sheet `home`.

        A formula that is filled down has moved `filled_by` rows, and its relative rows may have moved with it.
        """
        if skeleton(old) != skeleton(new):
            return False
        old_home, new_home = (home.old.name, home.new.name) if home else ("", "")
        pairs = zip(_references(old, old_home), _references(new, new_home), strict=True)
        return all(self._follows(*before, *after, filled_by) for before, after in pairs)

    def _follows(self, old_sheet: str, old: str, new_sheet: str, new: str, filled_by: int | None) -> bool:
        if not (match := self._matches.get(old_sheet)):
            return (old_sheet, old) == (new_sheet, new)
        for before, after in zip(_LINE.finditer(old), _LINE.finditer(new), strict=True):
            if before[0].isdigit() and after[0].isdigit():
                a, b = int(before[0]), int(after[0])
                follows = match.rows.agrees(a, b) or (b - a == filled_by and not old[: before.start()].endswith("$"))
            else:
                is_column = before[0].isalpha() and after[0].isalpha()
                follows = is_column and match.columns.agrees(column_number(before[0]), column_number(after[0]))
            if not follows:
                return False
        return match.new.name.casefold() == new_sheet


def _references(text: str, home: str) -> Iterator[tuple[str, str]]:
    for found in _REFERENCE.finditer(text):
        if found["area"]:
            sheet = found["sheet"] or ""
            yield (sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet or home).casefold(), found["area"]
