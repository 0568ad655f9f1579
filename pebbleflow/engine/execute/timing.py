"""Where a batch's time goes, by formula."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import thread_time
from typing import NamedTuple, TypeAlias

from pebbleflow.formula.text import as_typed, shifted
from pebbleflow.ir.dependencies import Length
from pebbleflow.ir.program import Block, Program, SheetCheck, Transformed
from pebbleflow.ir.schedule import Stage
from pebbleflow.ir.validate import block_location, stored_row
from pebbleflow.values.addresses import quote_sheet

Subject: TypeAlias = Stage | SheetCheck


class Timed(NamedTuple):
    cells: str
    # The column's header or the row's label, if there is one.
    label: str
    formula: str
    # In a batch with native code: why these cells are not in it.
    not_native: str = ""


class Stopwatch:
    """Thread CPU time. What one subject sets off in another is the other's."""

    def __init__(self) -> None:
        self._seconds: dict[Subject | None, float] = defaultdict(float)
        self._running: Subject | None = None
        self._since = thread_time()
        self.not_native: Callable[[Stage], str] = lambda _: ""

    @contextmanager
    def on(self, subject: Subject) -> Iterator[None]:
        outer = self._switch(subject)
        try:
            yield
        finally:
            self._switch(outer)

    def divide(self, subject: Stage, weights: Mapping[Stage, float]) -> None:
        """Share out the time of a subject that stood for all of these."""
        seconds = self._seconds.pop(subject, 0) / (sum(weights.values()) or 1)
        for stage, weight in weights.items():
            self._seconds[stage] += seconds * weight

    def _switch(self, subject: Subject | None) -> Subject | None:
        now, before = thread_time(), self._running
        self._seconds[before] += now - self._since
        self._running, self._since = subject, now
        return before

    def times(self, program: Program) -> dict[Timed, float]:
        found: dict[Timed, float] = defaultdict(float)
        for subject, spent in self._seconds.items():
            if subject is not None:
                reason = "" if isinstance(subject, SheetCheck) else self.not_native(subject)
                found[_described(program, subject)._replace(not_native=reason)] += spent
        return dict(found)


def _described(program: Program, subject: Subject) -> Timed:
    if isinstance(subject, SheetCheck):
        sheet, headers = next(iter(subject.check.reads.items()))
        return Timed(quote_sheet(sheet), ", ".join(headers), f"the {subject.check.name} check")
    if isinstance(subject, Length):
        plan = program.sheets[subject.sheet]
        return Timed(
            quote_sheet(plan.name), "", "transforms" if isinstance(plan.rows, Transformed) else "its row count"
        )
    if isinstance(subject, Block):
        position = stored_row(program, subject.sheet, subject.top), subject.left
        text = as_typed(shifted(subject.source, position)) if subject.source else "values"
        return Timed(block_location(program, subject), _label(program, subject), text)
    parts = [_described(program, block) for block in subject.blocks]
    if len(parts) == 1:
        return parts[0]
    more = ", ..." if len(parts) > 3 else ""
    cells, labels = (", ".join(filter(None, names)) for names in list(zip(*parts[:3], strict=True))[:2])
    return Timed(cells + more, labels and labels + more, "a recurrence among these cells")


def _label(program: Program, block: Block) -> str:
    plan = program.sheets[block.sheet]
    if plan.table and block.left in plan.table.columns and block.top >= plan.table.first_row:
        return plan.table.fields[plan.table.columns.index(block.left)].name
    beside = (plan.constants.get((block.top, column)) for column in range(min(block.left - 1, 20), 0, -1))
    return next((value for value in beside if isinstance(value, str)), "")
