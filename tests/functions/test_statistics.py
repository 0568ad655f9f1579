import statistics

import numpy as np
import pytest
from scipy import stats

from pebbleflow.values import DIV0, NA, NUM, REF, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows, same

X, Y = [3.0, 1.0, 4.0, 1.0, 5.0, 9.0, 2.5], [2.0, 7.0, 1.0, 8.0, 2.0, 8.5, 1.0]
CELLS = {f"{column}{row}": value for column, values in (("A", X), ("B", Y)) for row, value in enumerate(values, 1)}
CELLS |= {"A8": "7", "A9": True, "B8": 5, "C1": NA, "C2": 1}
LINE = stats.linregress(X, Y)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("MEDIAN(A:A)", 3),
        ("MEDIAN(A1:A9,TRUE)", 2.75),
        ("MEDIAN(D1:D3)", NUM),
        ("MEDIAN(C1:C2)", NA),
        ("MODE(B1:B7)", 2),
        ("MODE(1,2,3)", NA),
        ("MODE(D1:D3)", NA),
        ("LARGE(A1:A9,2)", 5),
        ("LARGE((A1,A3,B2),2)", 4),
        ("LARGE(A1:A9,8)", NUM),
        ("LARGE(D1:D3,1)", NUM),
        ("SMALL(A1:A9,3.9)", 2.5),
        ("SMALL(A1:A9,1E+300)", NUM),
        ("SUM(LARGE(A1:A9,{1,2,3}))", 18),
        ("RANK(1,A1:A9)", 6),
        ("RANK(4,(A1,A3,B2),1)", 2),
        ("RANK.AVG(1,A1:A9,1)", 1.5),
        ("RANK(7,A1:A9)", NA),
        ("PERCENTILE(A1:A9,0.3)", np.percentile(X, 30)),
        ("PERCENTILE.EXC(A1:A9,0.3)", np.percentile(X, 30, method="weibull")),
        ("PERCENTILE.EXC(A1:A9,0.1)", NUM),
        ("QUARTILE(A1:A9,3)", 4.5),
        ("QUARTILE.EXC(A1:A9,3)", 5),
        ("QUARTILE(A1:A9,5)", NUM),
        ("PERCENTRANK(A1:A9,4)", 0.666),
        ("PERCENTRANK({0,100},29,2)", 0.29),
        ("PERCENTRANK.EXC(A1:A9,4.5)", 0.687),
        ("PERCENTRANK(A1:A9,10)", NA),
        ("TRIMMEAN(A1:A9,0.4)", stats.trim_mean(X, 0.2)),
        ("TRIMMEAN(D1:D3,0.4)", NUM),
        ("STDEV(A1:A9)", statistics.stdev(X)),
        ("STDEVP(A1:A9)", statistics.pstdev(X)),
        ("VARA(A1:A9)", statistics.variance([*X, 0, 1])),
        ("VAR(1E+9+1,1E+9+2,1E+9+3)", 1),
        ("VAR(1)", DIV0),
        ('VARP(1,"x")', VALUE),
        ("AVEDEV(1,2,6)", 2),
        ("DEVSQ(1,2,6)", 14),
        ("GEOMEAN(A1:A9)", stats.gmean(X)),
        ("GEOMEAN(1,0)", NUM),
        ("HARMEAN(A1:A9)", stats.hmean(X)),
        ("HARMEAN(1,-2)", NUM),
        ("SKEW(A1:A9)", stats.skew(X, bias=False)),
        ("SKEW.P(A1:A9)", stats.skew(X)),
        ("KURT(A1:A9)", stats.kurtosis(X, bias=False)),
        ("KURT(1,1,1,1)", DIV0),
        ("STANDARDIZE(5,1,0)", NUM),
        ("PERCENTOF(A1:A2,A1:A3)", 0.5),
        ("PERCENTOF(1,D1:D3)", DIV0),
        ("CORREL(A:A,B:B)", LINE.rvalue),
        ("CORREL(A1:A3,B1:B4)", NA),
        ("RSQ(B1:B9,A1:A9)", LINE.rvalue**2),
        ("COVARIANCE.S(A1:A9,B1:B9)", statistics.covariance(X, Y)),
        ("SLOPE(B1:B9,A1:A9)", LINE.slope),
        ("SLOPE(A1:A3,{2,2,2})", DIV0),
        ("FORECAST(10,B1:B9,A1:A9)", LINE.intercept + 10 * LINE.slope),
        ("STEYX(B1:B9,A1:A9)", LINE.stderr * (6 * statistics.variance(X)) ** 0.5),
        ("PROB({1,2,3},{0.2,0.3,0.5},2,3)", 0.8),
        ("PROB({1,2},{0.2,0.3},2)", NUM),
        ("TTEST(A1:A7,B1:B7,2,1)", stats.ttest_rel(X, Y).pvalue),
        ("TTEST(A1:A7,B1:B5,1,2)", stats.ttest_ind(X, Y[:5]).pvalue / 2),
        ("TTEST(A1:A7,B1:B5,2,3)", stats.ttest_ind(X, Y[:5], equal_var=False).pvalue),
        ("TTEST(A1:A7,B1:B5,2,1)", NA),
        ("FTEST(A1:A7,B1:B7)", 2 * stats.f.cdf(np.var(X) / np.var(Y), 6, 6)),
        ("ZTEST(A1:A9,2,3)", stats.norm.sf((np.mean(X) - 2) / 3 * 7**0.5)),
        ("CHITEST({10,20;30,40},{12,18;28,42})", stats.chi2.sf(4 / 12 + 4 / 18 + 4 / 28 + 4 / 42, 1)),
        ("TREND(A1:A7,B1:B6)", REF),
        ("GROWTH({1,-2})", NUM),
    ],
)
def test_values(formula, expected):
    expected = float(expected) if isinstance(expected, int | float) else expected
    assert same(evaluate(f"={formula}", CELLS), expected, 1e-11)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("MODE.MULT(B1:B7)", [[2], [1]]),
        ("FREQUENCY(A1:A9,{4,1,4})", [[3], [2], [0], [2]]),
        ("FREQUENCY(D1:D3,{4,1})", [[0], [0], [0]]),
        ("LINEST({6;9;16;19},{1,1;1,2;3,3;3,4})", [[3, 2, 1]]),
        ("LINEST({3;5;7},{1,2;2,4;3,6})", [[0, 2, 1]]),
        ("LOGEST({6,12,24})", [[2, 3]]),
        ("TREND({6,9,16,19},{1,1,3,3;1,2,3,4},{10,0;1,0})", [[24, 1]]),
        ("GROWTH({6;12;24},,{4,5})", [[48, 96]]),
        ("INDEX(LINEST(B1:B7,A1:A7,TRUE,TRUE),2,0)", [[LINE.stderr, LINE.intercept_stderr]]),
    ],
)
def test_arrays(formula, expected):
    np.testing.assert_allclose(evaluate(f"={formula}", CELLS, spill=True), expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        ("MEDIAN(A2:F2)", statistics.median),
        ("STDEV(A2:F2)", statistics.stdev),
        ("MODE(A2:F2,A2)", lambda v: statistics.mode([*v, v[0]])),
        ("LARGE(A2:F2,2)", lambda v: sorted(v)[-2]),
        ("RANK(A2,A2:F2)", lambda v: 1 + sum(x > v[0] for x in v)),
        ("RANK(A2,Other!$A$1:$A$9,1)", lambda v: 1 + sum(x < v[0] for x in X) if v[0] in X else NA),
        ("PERCENTILE(A2:F2,A2/10)", lambda v: np.percentile(v, v[0] * 10)),
        ("TRIMMEAN(Other!$A$1:$A$9,A2/10)", lambda v: stats.trim_mean(X, v[0] / 20)),
        ("INDEX(FREQUENCY(A2:F2,{3,6}),2)", lambda v: sum(3 < x <= 6 for x in v)),
        ("INDEX(FREQUENCY(Other!$A$1:$A$9,A2),1)", lambda v: sum(x <= v[0] for x in X)),
        ("COVAR(A2:F2,A2:F2)", statistics.pvariance),
        ("PROB({1,2,3},{0.25,0.25,0.5},A2)", lambda v: {1: 0.25, 2: 0.25, 3: 0.5}.get(v[0], 0)),
        ("AGGREGATE(14,6,A2:F2/(A2:F2<=A2),1)", lambda v: v[0]),
        ("SUBTOTAL(IF(A2>4,9,104),A2:F2)", lambda v: sum(v) if v[0] > 4 else max(v)),
    ],
)
def test_ragged_lanes(formula, reference):
    random = np.random.default_rng(3)
    samples = [random.integers(1, 10, random.integers(2, 7)).astype(float).tolist() for _ in range(25)]
    found = evaluate_rows(f"={formula}", [[*v, *["x", None, True, None][: 6 - len(v)]] for v in samples], CELLS)
    for value, expected in zip(found, map(reference, samples), strict=True):
        assert value == (expected if expected is NA else pytest.approx(expected, rel=1e-12))
