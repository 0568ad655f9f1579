"""SUM, AVERAGE, COUNT, MAX and MIN, of values and of ranges."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pebbleflow.engine.scalar.operands import LARGEST, Kernel, NeedsArrays, Operand, Runner, Site, Span
from pebbleflow.functions.operators import NEARLY_ZERO
from pebbleflow.values import DIV0, CellError, Scalar

Fold = Callable[[float, float], float]

_FOLDS: dict[str, Fold] = {"SUM": operator.add, "AVERAGE": operator.add, "COUNT": max, "MAX": max, "MIN": min}


@dataclass(slots=True)
class _Summary:
    """A range's numbers as one, and its first error."""

    total: float = 0.0
    count: int = 0
    last: float = 0.0
    error: CellError | None = None

    def add(self, fold: Fold, cells: Iterable[Scalar]) -> "_Summary":
        for cell in cells:
            if type(cell) is float:
                self.total, self.last = fold(self.total, cell) if self.count else cell, cell
                self.count += 1
            elif type(cell) is CellError and self.error is None:
                self.error = cell
        return self


def _moving(fold: Fold, span: Span) -> Runner:
    """A range with a fixed top is only extended."""
    columns, (top, slides), bottom = span.columns, span.top, span.bottom.number
    summary, done = _Summary(), top - 1

    def run(row: int) -> _Summary:
        nonlocal summary, done
        if slides:
            summary, done = _Summary(), row + top - 1
        elif row + bottom < top:
            raise NeedsArrays
        first, done = done + 1, row + bottom
        if len(columns) == 1:
            return summary.add(fold, columns[0][first : done + 1])
        return summary.add(fold, [cells[each] for each in range(first, done + 1) for cells in columns])

    return run


def summarising(name: str, cells: Runner) -> Runner:
    """For a range whose values are given as a list."""
    fold = _FOLDS[name]
    return lambda row: _Summary().add(fold, cells(row))


def _runner(fold: Fold, operand: Operand) -> Runner:
    if operand.area is not None:
        grids = operand.area.grids()
        if operand.area.errors is not None or grids.tails_repeat or grids.direct is not None:
            raise NeedsArrays
        summary = _Summary().add(fold, grids.packed.to_list())
        return lambda row: summary
    return _moving(fold, operand.span) if operand.span and not operand.is_single else operand.run


def _aggregate(name: str, site: Site) -> Runner:
    fold, counts, adds = _FOLDS[name], name == "COUNT", name in ("SUM", "AVERAGE")
    runners = [_runner(fold, operand) for operand in site.operands]

    def of(*values: Any) -> Scalar:
        total = last = 0.0
        count = 0
        for index, value in enumerate(values):
            if type(value) is float:
                total, last, count = fold(total, value) if count else value, value, count + 1
            elif type(value) is _Summary:
                if value.error and not counts:
                    return value.error
                if value.count:
                    total, last = fold(total, value.total) if count else value.total, value.last
                    count += value.count
            elif type(value) is CellError:
                if not counts:
                    return value
            elif not site.operands[index].is_reference:
                return by_arrays(values)
        if counts:
            return float(count)
        if not -LARGEST < total < LARGEST:
            return by_arrays(values)
        if adds and abs(total) < abs(last) * NEARLY_ZERO:
            total = 0.0
        return total if name != "AVERAGE" else total / count if count else DIV0

    def by_arrays(values: tuple[Any, ...]) -> Scalar:
        if len(singles := [value for value in values if type(value) is not _Summary]) < len(site.runners):
            raise NeedsArrays
        return site.by_arrays(*singles)

    if name in ("MAX", "MIN") and len(runners) == 2:
        return _extreme_of_two(name == "MAX", site.operands, runners, of)
    return lambda row: of(*[runner(row) for runner in runners])


def _extreme_of_two(larger: bool, operands: list[Operand], runners: list[Runner], of: Callable[..., Scalar]) -> Runner:
    (left, right), (first, second) = runners, (operand.number for operand in operands)
    if first is not None:
        return _limited(larger, first, right, partial(of, first))
    if second is not None:
        return _limited(larger, second, left, lambda value: of(value, second))

    def run(row: int) -> Scalar:
        a, b = left(row), right(row)
        return (a if (a > b) is larger else b) if type(a) is float is type(b) else of(a, b)

    return run


def _limited(larger: bool, limit: float, value: Runner, unusual: Callable[[Any], Scalar]) -> Runner:
    if larger:
        return lambda row: (a if a > limit else limit) if type(a := value(row)) is float else unusual(a)
    return lambda row: (a if a < limit else limit) if type(a := value(row)) is float else unusual(a)


KERNELS: dict[str, Kernel] = {name: partial(_aggregate, name) for name in _FOLDS}
