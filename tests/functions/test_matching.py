"""The fast ways of matching, on every kind of window, against plain loops."""

import operator
import random
from fnmatch import fnmatchcase
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import pytest

from pebbleflow.functions.aggregation import conditional
from pebbleflow.functions.lookup.halving import find_approximate, find_sorted
from pebbleflow.functions.lookup.scanning import find_equal, find_nearest
from pebbleflow.functions.matching import selection
from pebbleflow.values import DIV0, NA, CellError, Column, Grids, Reference
from tests.helpers.evaluate import same

ROWS = 90
CONTEXT = SimpleNamespace(date1904=False)
VALUES = [-1.0, 0.0, 1.0, 2.0, 2.5, 3.0, 7.0, "a", "A", "ab", "b", "2", "", True, False, None, NA]
ORDERINGS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}

# The rows that lane i sees. In "groups", three executions have 30 rows each.
WINDOWS = {
    "shared": lambda i: (0, ROWS),
    "expanding": lambda i: (0, i + 1),
    "shrinking": lambda i: (i, ROWS),
    "sliding": lambda i: (max(i - 25, 0), i + 1),
    "own": lambda i: (i, i + 1),
    "backward": lambda i: (ROWS - 1 - i, min(ROWS + 4 - i, ROWS)),
    "groups": lambda i: (i // 30 * 30, i // 30 * 30 + 30),
    "expanding in groups": lambda i: (i // 30 * 30, i + 1),
}
FORMS = {
    "constant": lambda rng, fixed: fixed,
    "equal": lambda rng, fixed: rng.choice(VALUES),
    "lower bound": lambda rng, fixed: f">={rng.randint(-1, 3)}",
    "upper bound": lambda rng, fixed: "<" + rng.choice(["1", "3", "9", "b"]),
    "unequal": lambda rng, fixed: "<>" + rng.choice(["1", "2", "a", "", "5"]),
    "anything": lambda rng, fixed: rng.choice(["a*", "?", "<>*b", "=", "=b", ">0", "<=2", ">a", "", 2.0]),
}


def grids_of(values, bounds, margin=0):
    distinct, which = np.unique(bounds, axis=0, return_inverse=True)
    starts, heights = distinct[:, 0] + margin, distinct[:, 1] - distinct[:, 0]
    cells = Column.from_list([99.0] * margin + values)
    return Grids(cells, starts, heights, np.ones_like(starts), which.ravel() if len(distinct) > 1 else None)


def reference_to(values, bounds, margin=0):
    grids, one = grids_of(values, bounds, margin), np.array([1])
    tops, bottoms = np.array(bounds).T
    return Reference(SimpleNamespace(read_grids=lambda _: grids), None, one, tops + 1, one, bottoms, one)


def key(value):
    kind = [float, str, bool, CellError, type(None)].index(type(value))
    return kind, value.lower() if kind == 1 else value if kind < 3 else 0


@lru_cache(maxsize=None, typed=True)
def meets(cell, criterion):
    sign, operand = "", 0.0 if criterion is None else criterion
    if isinstance(criterion, str):
        sign = next(sign for sign in ("<>", *ORDERINGS, "=", "") if criterion.startswith(sign))
        operand = criterion[len(sign) :]
        operand = float(operand) if operand.lstrip("-").isdigit() else operand
    if sign in ORDERINGS:
        return type(cell) is type(operand) and ORDERINGS[sign](key(cell), key(operand))
    if operand == "":
        return cell in (None, "") if sign == "" else (cell is None) == (sign == "=")
    if isinstance(operand, str):
        return (isinstance(cell, str) and fnmatchcase(cell.lower(), operand.lower())) != (sign == "<>")
    return key(cell) != key(operand) if sign == "<>" else key(2.0 if cell == "2" else cell) == key(operand)


def plainly(total, cells):
    errors = [cell for cell in cells if isinstance(cell, CellError)]
    return errors[0] if errors else total([cell for cell in cells if type(cell) is float])


TOTALS = {
    conditional.sumifs: lambda numbers: sum(numbers, 0.0),
    conditional.averageifs: lambda numbers: sum(numbers) / len(numbers) if numbers else DIV0,
    conditional.maxifs: lambda numbers: max(numbers, default=0.0),
    conditional.minifs: lambda numbers: min(numbers, default=0.0),
}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("thresholds", [(4, 100), (0, 0)])
def test_conditional_aggregates(window, thresholds, monkeypatch):
    monkeypatch.setattr(selection, "_CHEAP_TRIES", thresholds[0])
    monkeypatch.setattr(selection, "_COSTLY_TRIES", thresholds[1])
    monkeypatch.setattr(selection, "_PAIRS_AT_ONCE", 2000)
    rng, bounds = random.Random(window), [WINDOWS[window](i) for i in range(ROWS)]
    for forms in [[form] for form in FORMS] + [rng.choices(list(FORMS), k=rng.choice([2, 2, 3])) for _ in range(8)]:
        columns = [rng.choices(rng.choice([VALUES, VALUES[:7]]), k=ROWS) for _ in range(2)]
        amounts = [rng.choice(["n", None, NA, DIV0]) if rng.random() < 0.04 else rng.random() for _ in range(ROWS)]
        fixed = rng.choice([">0", "<>a", "*"])
        tests = [(rng.choice(columns), [FORMS[form](rng, fixed) for _ in bounds]) for form in forms]
        matched = [
            [amounts[row] for row in range(*span) if all(meets(cells[row], asked[lane]) for cells, asked in tests)]
            for lane, span in enumerate(bounds)
        ]
        pairs = [part for cells, asked in tests for part in (reference_to(cells, bounds), Column.from_list(asked))]
        assert conditional.countifs(*pairs, context=CONTEXT).broadcast(ROWS).to_list() == list(map(len, matched))
        for aggregate, total in TOTALS.items():
            result = aggregate(reference_to(amounts, bounds, 3), *pairs, context=CONTEXT).broadcast(ROWS).to_list()
            assert all(map(same, result, [plainly(total, cells) for cells in matched])), forms


def scanned(value, cells, nearest, last):
    usable = [key(cell) for cell in cells if key(cell)[0] < 3]
    wanted = key(value)
    if nearest:
        side = [k for k in usable if (k >= wanted if nearest > 0 else k <= wanted)]
        wanted = (min if nearest > 0 else max)(side, default=None)
    found = [row for row, cell in enumerate(cells) if key(cell) == wanted] or [-1]
    return found[-1 if last else 0]


def halved(value, cells):
    low, high, best = 0, len(cells) - 1, -1
    while low <= high:
        middle = (low + high) // 2
        rows = [row for row in range(middle, high + 1) if type(cells[row]) is type(value)]
        if not rows or key(cells[rows[0]]) > key(value):
            high = middle - 1
        elif key(cells[rows[0]]) < key(value):
            best, low = rows[0], rows[0] + 1
        else:
            while len(rows) > 1 and key(cells[rows[1]]) == key(value):
                del rows[0]
            return rows[0]
    return best


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("is_sorted", [False, True])
def test_searches(window, is_sorted):
    rng, bounds = random.Random(window), [WINDOWS[window](i) for i in range(ROWS)]
    cells = rng.choices(VALUES, k=ROWS)
    cells = sorted(cells, key=key) if is_sorted else cells
    asked = rng.choices([*VALUES[:-2], -5.0, 1.5, "aa", "z"], k=ROWS)
    values, vectors = Column.from_list(asked), grids_of(cells, bounds, 2)
    lanes = [(value, cells[start:stop]) for value, (start, stop) in zip(asked, bounds, strict=True)]
    assert find_approximate(values, vectors).tolist() == [halved(*lane) for lane in lanes]
    for last in (False, True):
        assert find_equal(values, vectors, last=last).tolist() == [scanned(*lane, 0, last) for lane in lanes]
        for side in (-1, 1):
            found = find_nearest(values, vectors, larger=side > 0, last=last)
            assert found.tolist() == [scanned(*lane, side, last) for lane in lanes]
    if is_sorted:
        found = find_sorted(values, vectors, nearest=0, descending=False)
        assert found.tolist() == [scanned(*lane, 0, False) for lane in lanes]


def test_a_few_lookups_in_a_long_table():
    cells = [f"k{number}" for number in range(2000)] + [float(number) for number in range(2000)]
    vectors = grids_of(cells, [(0, 4000)])
    assert find_equal(Column.from_list(["K1500", 7.0, "k", 0.5]), vectors).tolist() == [1500, 2007, -1, -1]
