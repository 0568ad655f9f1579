"""What changed between two versions, as plain data and as text."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from pebbleflow.workbook.model import Position, Rectangle

# More changes of one kind than this, in one column or row, become one line.
MOST_LISTED = 12


@dataclass(frozen=True)
class Change:
    """`old` is None for what was added, and `new` for what was removed."""

    # formula, value, directive, format, rows, columns, sheet, role, name, layout or setting.
    kind: str
    # Empty for the workbook as a whole.
    sheet: str
    cells: str = ""
    # The column's header or the row's label, or what else the change is to.
    label: str = ""
    old: str | None = None
    new: str | None = None
    # How many cells, rows or columns it covers. `old` and `new` are those of the first.
    count: int = 1
    note: str = ""

    def __str__(self) -> str:
        if self.old is None or self.new is None:
            what = f"added {self.new or ''}" if self.old is None else f"removed {self.old}"
        else:
            what = f"{self.old}  ->  {self.new}"
        subject = " ".join(filter(None, [self.cells, self.label]))
        line = f"{self.kind:<9} {subject}{': ' if subject else ''}{what.rstrip()}"
        return re.sub(r"\s*[\r\n]\s*", " ", f"{line} ({self.note})" if self.note else line)


@dataclass(frozen=True)
class Changes:
    old: str
    new: str
    changes: list[Change]
    notices: list[str]

    def __str__(self) -> str:
        count = {0: "no changes", 1: "1 change"}.get(len(self.changes), f"{len(self.changes):,} changes")
        lines = [f"{self.old} -> {self.new}: {count}"]
        for sheet, changes in groupby(self.changes, lambda change: change.sheet):
            lines += ["", sheet or "Workbook", *(f"  {change}" for change in changes)]
        return "\n".join(lines)


def span(positions: Collection[Position]) -> str:
    """The smallest range that holds the cells."""
    rows, columns = zip(*positions, strict=True)
    return Rectangle(min(rows), min(columns), max(rows), max(columns)).address


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
