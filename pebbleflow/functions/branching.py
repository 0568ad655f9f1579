"""Functions that calculate only the arguments that each lane needs."""

from collections.abc import Callable, Sequence

import numpy as np

from pebbleflow.functions.lifting import lift, merge
from pebbleflow.functions.parameters import Context, Lazy, Unevaluated, Value
from pebbleflow.functions.registry import function
from pebbleflow.values import BOOLEAN, ERROR, NA, Column, Grids, Ints, Mask, coerce
from pebbleflow.values.compare import compare

# From the value that decides: the branch for each lane, and the error numbers of lanes that take none.
Chooser = Callable[[Column], tuple[Ints, Ints | None]]
Branch = Unevaluated | Column


def _lone_and_arrays(decider: Grids, lanes: int) -> list[tuple[Ints, Column | Grids]]:
    """The lanes that hold a lone value, and the others; nothing if all hold arrays.

    A lone value picks one branch whole, where an array is stretched to the shape of them all.
    """
    if decider.direct is None or not (lone := np.broadcast_to(decider.per_lane(decider.direct), lanes)).any():
        return []
    alone, others = np.flatnonzero(lone), np.flatnonzero(~lone)
    parts: list[tuple[Ints, Column | Grids]] = [(alone, decider.at_lanes(alone).at(0, 0))]
    return [*parts, (others, decider.at_lanes(others))] if len(others) else parts


def _branch(decider: Column | Grids, choose: Chooser, branches: Sequence[Branch], context: Context) -> Value:
    if isinstance(decider, Grids):
        if kinds := _lone_and_arrays(decider, context.lanes):
            results = [
                (lanes, _branch(part, choose, [branch.at_lanes(lanes) for branch in branches], context.at_lanes(lanes)))
                for lanes, part in kinds
            ]
            return merge(results, context)
        values = [branch if isinstance(branch, Column) else branch.value() for branch in branches]
        return lift([decider, *values], lambda cells, _: _pick(*choose(cells[0]), cells[1:]))
    choices, errors = choose(decider)
    if errors is not None:
        choices = np.where(errors, -1, choices)
    low, high = int(choices.min()), int(choices.max())
    if low == high and errors is None:
        return _result(branches[low], None)
    if len(branches) == 2 and all(isinstance(branch, Column) or branch.is_cheap for branch in branches):
        values = [branch if isinstance(branch, Column) else branch.value() for branch in branches]
        if len(columns := [value for value in values if isinstance(value, Column)]) == 2:
            return _pick(choices, errors, columns)
    parts: list[tuple[Ints, Value]] = []
    for choice in range(low, high + 1):
        if len(lanes := np.flatnonzero(choices == choice)):
            failed = errors is not None and choice < 0
            parts.append((lanes, Column(errors[lanes], ERROR) if failed else _result(branches[choice], lanes)))  # type: ignore[index]
    return merge(parts, context)


def _result(branch: Branch, lanes: Ints | None) -> Value:
    if isinstance(branch, Column):
        return branch if lanes is None else branch.at_lanes(lanes)
    return branch.result(lanes)


def _pick(choices: Ints, errors: Ints | None, branches: Sequence[Column]) -> Column:
    picked = branches[0]
    for choice, branch in enumerate(branches[1:], 1):
        picked = Column.where(choices == choice, branch, picked)
    return picked.with_errors(errors)


def _or_zero(branch: Unevaluated) -> Branch:
    return Column.of(0.0) if branch.is_omitted else branch


def _by_truth(condition: Column) -> tuple[Ints, Ints | None]:
    truth, errors = coerce.to_booleans(condition)
    return truth.view(np.int8), errors


_FALSE = Column(np.zeros(1), BOOLEAN)


@function("IF")
def if_(condition: Lazy, then: Lazy, otherwise: Lazy | None = None, *, context: Context) -> Value:
    """One value if a condition holds, another if it does not."""
    return _branch(
        condition.value(), _by_truth, [_or_zero(otherwise) if otherwise else _FALSE, _or_zero(then)], context
    )


@function("CHOOSE")
def choose(index: Lazy, first: Lazy, *others: Lazy, context: Context) -> Value:
    """The value at a position in a list."""

    def by_position(column: Column) -> tuple[Ints, Ints | None]:
        numbers, errors = coerce.to_numbers(column, context.date1904)
        outside = (numbers < 1) | (numbers >= len(others) + 2)
        errors = coerce.first_error(errors, coerce.error_where(outside))
        return np.where(outside, 0, numbers - 1).astype(np.int64), errors

    return _branch(index.value(), by_position, [_or_zero(branch) for branch in (first, *others)], context)


def _unless(value: Unevaluated, fallback: Unevaluated, caught: Callable[[Column], Mask], context: Context) -> Value:
    found = Column.of(0.0) if value.is_omitted else value.value()
    if isinstance(found, Grids) and not caught(found.cells).any():
        return found
    if isinstance(found, Grids):
        return _mended(found, fallback.value(), caught, context)
    if not found.has(ERROR):
        return found
    failed = caught(found)
    if failed.all() or not failed.any():
        return fallback.value() if failed.all() else found
    bad, good = np.flatnonzero(failed), np.flatnonzero(~failed)
    return merge([(good, found.take(good)), (bad, fallback.value(bad))], context)


def _mended(found: Grids, fallback: Column | Grids, caught: Callable[[Column], Mask], context: Context) -> Value:
    mended = lift([found, fallback], lambda cells, _: Column.where(caught(cells[0]), cells[1], cells[0]))
    if isinstance(fallback, Column):
        return mended
    # A lane with nothing to mend keeps its own shape, as it does when it is calculated alone.
    counts = np.bincount(found.owners[caught(found.packed)], minlength=found.count)
    failed = np.broadcast_to(found.per_lane(counts > 0), context.lanes)
    parts = [(np.flatnonzero(~failed), found), (np.flatnonzero(failed), mended)]
    return merge([(lanes, value.at_lanes(lanes)) for lanes, value in parts if len(lanes)], context)


@function("IFERROR")
def iferror(value: Lazy, fallback: Lazy, *, context: Context) -> Value:
    """A value, or another in its place if it is an error."""
    return _unless(value, fallback, lambda column: column.mask(ERROR), context)


@function("IFNA")
def ifna(value: Lazy, fallback: Lazy, *, context: Context) -> Value:
    """A value, or another in its place if it is #N/A."""
    return _unless(value, fallback, lambda column: column.mask(ERROR) & (column.data == NA.value), context)


Test = Callable[[Ints | None], Column | Grids]


def _first_that_holds(
    tests: Sequence[Test], results: Sequence[Unevaluated], otherwise: Branch, context: Context
) -> Value:
    """Each test is calculated only for the lanes that no earlier one has decided."""
    parts: list[tuple[Ints, Value]] = []
    lanes = np.arange(context.lanes)
    for index, (test, result) in enumerate(zip(tests, results, strict=True)):
        chosen = None if len(lanes) == context.lanes else lanes
        if isinstance(condition := test(chosen), Grids):
            for some, part in _lone_and_arrays(condition, len(lanes)) or [(np.arange(len(lanes)), condition)]:
                rest = tests[index + 1 :], results[index:], otherwise
                parts.append((lanes[some], _first_from(part, lanes[some], *rest, context)))
            return merge(parts, context)
        truth, errors = coerce.to_booleans(condition.broadcast(len(lanes)))
        if truth.any():
            parts.append((lanes[truth], _result(_or_zero(result), lanes[truth])))
        if errors is not None:
            parts.append((lanes[errors != 0], Column(errors[errors != 0], ERROR)))
        if not len(lanes := lanes[~truth if errors is None else ~truth & (errors == 0)]):
            return merge(parts, context)
    return merge([*parts, (lanes, _result(otherwise, lanes))], context)


def _first_from(
    condition: Column | Grids,
    lanes: Ints,
    later: Sequence[Test],
    results: Sequence[Unevaluated],
    otherwise: Branch,
    context: Context,
) -> Value:
    """The result in some lanes, whose first condition is known."""
    if isinstance(condition, Grids):
        values = [b if isinstance(b, Column) else b.value(lanes) for b in (*results, otherwise)]
        return lift([condition, *(test(lanes) for test in later), *values], _first_cells)

    def narrowed(test: Test) -> Test:
        return lambda some: test(lanes if some is None else lanes[some])

    tests = [lambda _: condition, *map(narrowed, later)]
    here = context.at_lanes(lanes)
    return _first_that_holds(tests, [result.at_lanes(lanes) for result in results], otherwise.at_lanes(lanes), here)


def _first_cells(cells: list[Column], _: Ints) -> Column:
    count, picked = len(cells) // 2, cells[-1]
    for condition, value in zip(reversed(cells[:count]), reversed(cells[count:-1]), strict=True):
        picked = _pick(*_by_truth(condition), [picked, value])
    return picked


@function("IFS", repeats=(Lazy, Lazy))
def ifs(condition: Lazy, value: Lazy, *more: Lazy, context: Context) -> Value:
    """The value that goes with the first condition that holds."""
    pairs = (condition, value, *more)
    return _first_that_holds([test.value for test in pairs[::2]], pairs[1::2], Column.of(NA), context)


@function("SWITCH")
def switch(expression: Lazy, case: Lazy, value: Lazy, *more: Lazy, context: Context) -> Value:
    """The value that goes with the first case equal to an expression."""
    subject, rest = expression.value(), (case, value, *more)

    def equal(cells: Sequence[Column], _: Ints | None = None) -> Column:
        same = Column.from_booleans(compare(*cells, ordered=False) == 0)
        return same.with_errors(coerce.first_error(*(column.errors() for column in cells)))

    def test_of(candidate: Unevaluated) -> Test:
        def test(lanes: Ints | None) -> Column | Grids:
            left, right = subject if lanes is None else subject.at_lanes(lanes), candidate.value(lanes)
            if isinstance(left, Column) and isinstance(right, Column):
                return equal([left, right])
            return lift([left, right], equal)

        return test

    otherwise = _or_zero(rest[-1]) if len(rest) % 2 else Column.of(NA)
    return _first_that_holds([test_of(candidate) for candidate in rest[:-1:2]], rest[1::2], otherwise, context)
