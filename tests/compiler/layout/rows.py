"""The sample that these tests' workbooks are written on, and rows to put in its place."""

import pytest

HEADER = ["Item", "Amount"]
SAMPLE = [["a", 100], ["b", 200], ["c", 300]]
DATA = [HEADER, *SAMPLE]

lengths = pytest.mark.parametrize("n", [0, 2, 6])


def records(n):
    return [[f"k{number}", number] for number in range(1, n + 1)]


def with_formula(formula, first):
    """The sample rows from row `first` on, with a formula beside them: {r} is the row, and {p} the row above."""
    return [[*row, formula.format(r=r, p=r - 1)] for r, row in enumerate(SAMPLE, first)]
