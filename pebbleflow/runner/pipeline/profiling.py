"""Where a run's time goes: reading, each step and its formulas, and writing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, Literal, TypeVar, cast

from pebbleflow.engine import Timed
from pebbleflow.history.records import FormulaTime, PartTime, Profile
from pebbleflow.ir.validate import slow_cells
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.workflow.planner.plan import Plan

# A model may have 100,000 different formulas, and every record is read to list the runs.
_MOST_FORMULAS = 1_000

Chore = Literal["reading", "writing"]
_Subject = TypeVar("_Subject")


class Profiler:
    """Times the run's own chores by the clock. The steps' times come with their batches."""

    def __init__(self, is_on: bool) -> None:
        self._is_on = is_on
        self._chores: dict[Chore, float] = {"reading": 0.0, "writing": 0.0}
        self._statistics: RunStatistics | None = None

    @contextmanager
    def timing(self, chore: Chore) -> Iterator[None]:
        began = perf_counter()
        try:
            yield
        finally:
            self._chores[chore] += perf_counter() - began

    def timed(self, chore: Chore, subject: _Subject) -> _Subject:
        """The subject, with the time in its methods counted to the chore."""
        return cast(_Subject, _TimedCalls(self, chore, subject)) if self._is_on else subject

    def include(self, statistics: RunStatistics) -> None:
        self._statistics = statistics

    def profile(self, plan: Plan) -> Profile | None:
        if not self._is_on or not self._statistics:
            return None
        steps = {step.name: self._statistics.seconds[step.name] for step in plan.steps}
        formulas = self._statistics.formula_seconds
        total = sum(steps.values()) + sum(self._chores.values())
        slow = {step.name: {text.rpartition(" (")[0] for text in slow_cells(step.program)} for step in plan.steps}

        def figures(seconds: float) -> tuple[float, float]:
            return round(seconds, 6), round(seconds / total, 4)

        parts = [PartTime("step", name, *figures(seconds)) for name, seconds in steps.items()]
        parts += [PartTime(chore, chore.title(), *figures(seconds)) for chore, seconds in self._chores.items()]
        slowest = sorted(formulas.items(), key=lambda item: -item[1])[:_MOST_FORMULAS]
        return Profile(
            sorted(parts, key=lambda part: -part.seconds),
            [
                FormulaTime(step, *timed[:3], *figures(seconds), _is_among(timed, slow[step]), timed.not_native)
                for (step, timed), seconds in slowest
            ],
        )


def _is_among(timed: Timed, locations: set[str]) -> bool:
    """A recurrence names several places."""
    return timed.cells in locations or not locations.isdisjoint(timed.cells.split(", "))


class _TimedCalls:
    def __init__(self, profiler: Profiler, chore: Chore, subject: object) -> None:
        self._profiler, self._chore, self._subject = profiler, chore, subject

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._subject, name)

        def call(*args: Any, **kwargs: Any) -> Any:
            with self._profiler.timing(self._chore):
                result = found(*args, **kwargs)
            return self._items(result) if isinstance(result, Iterator) else result

        return call if callable(found) else found

    def _items(self, items: Iterator[Any]) -> Iterator[Any]:
        """An iterator does its work as it is read."""
        while True:
            with self._profiler.timing(self._chore):
                item = next(items, self)
            if item is self:
                return
            yield item
