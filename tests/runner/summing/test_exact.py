"""Totals against math.fsum, however the rows are cut into batches."""

import math
import pickle
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.runner.summing.subtotals import RunningTotals, subtotals_of, totals_of
from pebbleflow.values import CellError, Column, ColumnType, Field, Stack, Table, segments
from pebbleflow.workflow.planner.summing import Summing

X, T, REGION = Field("x", ColumnType.NUMBER), Field("t", ColumnType.NUMBER), Field("Region", ColumnType.TEXT)
LARGEST = np.finfo(float).max

NASTY = {
    "money": lambda rng, n: rng.normal(0, 1e6, n).round(2),
    "all exponents": lambda rng, n: np.ldexp(rng.uniform(-1, 1, n), rng.integers(-1074, 1010, n)),
    "subnormal": lambda rng, n: rng.integers(-(2**45), 2**45, n) * 5e-324,
    "cancelling": lambda rng, n: rng.choice([1e100, -1e100, 1.0, 1e-100, -1.0], n),
    "ties": lambda rng, n: rng.choice([2.0**53, 1.0, 1.0, -1.0, 0, 0, 0, 2.0**-200], n),
    "full mantissas": lambda rng, n: np.full(n, -(2.0**31) * (1 - 2.0**-53)),
    "zeros": lambda rng, n: rng.choice([0.0, -0.0], n),
}


def totals(summing, stack, of_executions=None, batch=10**9):
    running = RunningTotals(summing)
    for start in range(0, stack.executions, batch):
        stop = min(start + batch, stack.executions)
        shared = of_executions and of_executions.take(slice(start, stop))
        running.add(pickle.loads(pickle.dumps(subtotals_of(summing, stack.slice(start, stop), shared))))
    table, warnings = totals_of(summing, running.parts)
    return list(zip(*(column.to_list() for column in table.columns), strict=True)), warnings


def one_total(values, also=()):
    return totals(Summing("S", (), also).fitted([X]), Stack.single(Table((X,), (Column.from_list(values),))))


@pytest.mark.parametrize("kind", NASTY)
@pytest.mark.parametrize("ragged", [False, True])
def test_totals_equal_fsum_in_any_batches(kind, ragged):
    rng = np.random.default_rng(len(kind))
    sizes = rng.integers(1, 30, 120) if ragged else np.full(120, 20)
    t, regions = segments.spans(np.zeros(120, int), sizes), rng.choice(["north", "South"], 120).tolist()
    x = NASTY[kind](rng, len(t))
    stack = Stack(Table((T, X), (Column(t), Column(x))), segments.offsets_of(sizes))
    for by in [("Region", "t"), ("t",), ()]:
        groups = defaultdict(list)
        for region, period, value in zip(np.repeat(regions, sizes).tolist(), t.tolist(), x.tolist(), strict=True):
            groups[(region, period)[2 - len(by) :]].append(value)
        expected = [(*k, len(v), math.fsum(v), math.fsum(v) / len(v), min(v), max(v)) for k, v in groups.items()]
        summing = Summing("S", by, ("max", "count", "min", "mean")).fitted([X], [REGION, T])
        for batch in (37, 120):
            assert totals(summing, stack, Table((REGION,), (Column.from_list(regions),)), batch) == (expected, [])


def test_small_sums_are_rounded_once():
    rng = np.random.default_rng(1)
    x = np.ldexp(rng.integers(-3, 4, 60_000), rng.choice([-70, -54, -53, -52, -1, 0, 11, 32, 43], 60_000))
    stack = Stack.single(Table((T, X), (Column(np.arange(60_000) // 4), Column(x))))
    rows, _ = totals(Summing("S", ("t",)).fitted([T, X]), stack)
    assert [total for _, total in rows] == list(map(math.fsum, x.reshape(-1, 4).tolist()))


def test_many_keys_are_merged_in_order_of_first_appearance():
    keys = np.random.default_rng(2).permutation(50_000)
    stack = Stack(Table((T, X), (Column(np.tile(keys, 3)), Column(np.full(150_000, 0.1)))), np.arange(151) * 1000)
    rows, _ = totals(Summing("S", ("t",)).fitted([T, X]), stack, batch=10)
    assert rows == [(key, float(3 * Fraction(0.1))) for key in keys.tolist()]


def test_only_the_final_total_can_overflow():
    assert one_total([LARGEST, LARGEST, 5e-324, -LARGEST, -LARGEST])[0] == [(5e-324,)]
    with pytest.raises(PebbleflowError, match='A total of "x" is past the largest number'):
        one_total([LARGEST, LARGEST])


def test_what_is_no_number_is_left_out_as_in_excel():
    rows, warnings = one_total([2.0, None, "", "12", True, 4.0], ("count", "mean", "min"))
    assert rows == [(6, 6, 3, 2)]
    assert "in 2 rows" in warnings[0] and 'The first is "12"' in warnings[0]
    assert one_total([None, ""], ("mean", "max")) == ([(0, None, None)], [])
    assert one_total(["a", "b"])[0] == [(None,)]
    with pytest.raises(PebbleflowError, match='"x" holds #DIV/0!'):
        one_total([1.0, CellError(2)])


def test_keys_compare_as_groups_do():
    keys = Column.from_list(["b", "B", 1.0, "1", True, None, 0.0, -0.0, "b "])
    stack = Stack.single(Table((REGION, X), (keys, Column(np.ones(9)))))
    rows, _ = totals(Summing("S", ("region",)).fitted([REGION, X]), stack)
    assert rows == [("b", 2), (1, 1), ("1", 1), (True, 1), (None, 1), (0, 2), ("b ", 1)]
