from functools import reduce

import numpy as np
import pytest

from pebbleflow.functions.folding import fold
from pebbleflow.values import DIV0, NA, VALUE, Column, Grids
from tests.helpers.evaluate import evaluate, evaluate_rows

CELLS = {
    "A1": 1, "A2": 2, "A3": 3,
    "B1": "7", "B2": True, "B3": -4,
    "C1": 5, "C2": "=NA()", "C3": "=1/0",
}  # fmt: skip


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=SUM(A1:B3)", 2),
        ('=SUM("3",TRUE,B1,B2)', 4),
        ('=SUM({"3",TRUE,1})', 1),
        ('=SUM("x")', VALUE),
        ("=SUM(C1:C3,1/0)", NA),
        ("=SUM(1/0,C1:C3)", DIV0),
        ("=SUM((A1,A3),A2)", 6),
        ("=SUM(A:A)", 6),
        ("=SUM(E:E)", 0),
        ("=SUM(0.1,0.2,-0.3)", 0),
        ("=SUMSQ(A1:B3,2)", 34),
        ("=PRODUCT(A1:B3)", -24),
        ("=PRODUCT(E1:E3)", 0),
        ("=AVERAGE(A1:B3)", 0.5),
        ("=AVERAGE(1,)", 0.5),
        ("=AVERAGE(E1:E3)", DIV0),
        ("=AVERAGEA(B1:B4)", -1),
        ("=MIN(E1,5)", 5),
        ("=MIN(A2,5)", 2),
        ("=MIN(E1:E3)", 0),
        ("=MAX(B1:B3)", -4),
        ("=MAX(0,C2)", NA),
        ("=MAXA(B1:B3)", 1),
        ("=MINA(A1:A3,B1)", 0),
        ('=COUNT(A1:C3,"2","x",TRUE,1/0)', 7),
        ("=COUNTA(A1:C9,1/0)", 10),
        ("=COUNTA(B:B)", 3),
        ("=SUMPRODUCT(--(A1:A3>1))", 2),
        ("=SUMPRODUCT(A1:A3>1)", 0),
        ("=SUMPRODUCT(A1:A3,B1:B3)", -12),
        ("=SUMPRODUCT(A1:A3,B1:B2)", VALUE),
        ("=SUMPRODUCT(A1:A3,{1,2,3})", VALUE),
        ("=SUMPRODUCT(A1:A3,C1:C3)", NA),
        ("=SUMPRODUCT(A:A,B:B)", -12),
        ('=SUMPRODUCT(--(A:A=""))', 1_048_573),
        ("=SUMPRODUCT(SUM(A:A+1))", 1_048_582),
        ("=SUMX2MY2(A1:A3,B1:B3)", -7),
        ("=SUMX2PY2(A1:A3,{1,1,1})", 17),
        ("=SUMXMY2(A1:A3,B1:B3)", 49),
        ("=SUMXMY2(A1:A3,B1:B2)", NA),
    ],
)
def test_aggregates(formula, expected):
    assert evaluate(formula, CELLS) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=SUM(A2:B2)", [3, 5, NA, 0]),
        ("=MAX(A2,B2)", [2, 5, NA, 0]),
        ("=COUNT(A2:B2)", [2, 1, 1, 0]),
        ("=AVERAGE(A2:B2)", [1.5, 5, NA, DIV0]),
        ("=SUMPRODUCT(A2:B2,{10,1})", [12, 5, NA, 0]),
    ],
)
def test_rows_do_not_affect_each_other(formula, expected):
    assert evaluate_rows(formula, [(1, 2), ("x", 5), (NA, 1), (None, True)]) == expected


ROWS = np.arange(300)
WINDOWS = {
    "apart": (ROWS[::10], ROWS[::10] % 7),
    "common start": (ROWS // 100 * 100, ROWS % 100),
    "common end": (ROWS, 100 - ROWS % 100),
    "sliding": (ROWS[:250], np.full(250, 40)),
    "mixed": (ROWS % 3 * (ROWS % 50), ROWS % 170),
}


@pytest.mark.parametrize("windows", WINDOWS)
@pytest.mark.parametrize("operation", [np.add, np.multiply, np.minimum, np.maximum])
def test_folds_take_cells_in_order_to_the_last_bit(operation, windows):
    values = np.random.default_rng(1).lognormal(0, 3, 300) * (-1) ** ROWS
    starts, sizes = WINDOWS[windows]
    expected = [reduce(operation, values[a : a + n]) if n else -1 for a, n in zip(starts, sizes, strict=True)]
    assert fold(operation, Grids(Column(values), starts, sizes, np.ones_like(sizes)), -1.0).tolist() == expected


def test_growing_and_shrinking_windows_are_not_copied_out():
    rows = np.arange(200_000)
    ones, cells = np.ones_like(rows), Column(np.ones(len(rows)))
    assert np.array_equal(fold(np.add, Grids(cells, rows * 0, rows + 1, ones), 0.0), rows + 1)
    assert np.array_equal(fold(np.add, Grids(cells, rows, len(rows) - rows, ones), 0.0), len(rows) - rows)
