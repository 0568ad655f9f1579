"""Expected values are Microsoft's documented examples, exact arithmetic, or scipy.stats."""

import itertools
import math
from fractions import Fraction

import pytest
from scipy import stats

from pebbleflow.values import DIV0, NA, NUM, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

DOCUMENTED = {
    "NORMDIST(42,40,1.5,TRUE)": 0.9087888, "NORMINV(0.908789,40,1.5)": 42.000002, "NORMSDIST(1.333333)": 0.908788726,
    "NORM.S.DIST(1.333333,FALSE)": 0.164010148, "NORMSINV(0.9088)": 1.3334, "GAUSS(2)": 0.47725,
    "PHI(0.75)": 0.301137432, "LOGNORMDIST(4,3.5,1.2)": 0.0390836, "LOGINV(0.039084,3.5,1.2)": 4.0000252,
    "CONFIDENCE(0.05,2.5,50)": 0.692951912, "CONFIDENCE.T(0.05,1,50)": 0.284196855, "FISHER(0.75)": 0.9729551,
    "FISHERINV(0.972955)": 0.75, "GAMMA(2.5)": 0.75 * math.sqrt(math.pi), "GAMMALN(4)": math.log(6),
    "TDIST(1.959999998,60,2)": 0.05464493, "TDIST(1.959999998,60,1)": 0.027322465, "TINV(0.05464,60)": 1.96004,
    "CHIDIST(18.307,10)": 0.0500006, "CHIINV(0.050001,10)": 18.306973, "FDIST(15.20686486,6,4)": 0.01,
    "FINV(0.01,6,4)": 15.206865, "BETADIST(2,8,10,1,3)": 0.6854706, "BETAINV(0.685470581,8,10,1,3)": 2,
    "GAMMADIST(10.00001131,9,2,FALSE)": 0.032639, "GAMMAINV(0.068094,9,2)": 10.0000112,
    "BINOMDIST(6,10,0.5,FALSE)": 0.2050781, "BINOM.DIST.RANGE(60,0.75,48)": 0.0839750,
    "BINOM.DIST.RANGE(60,0.75,45,50)": 0.52363, "CRITBINOM(6,0.5,0.75)": 4, "NEGBINOMDIST(10,5,0.25)": 0.05504866,
    "POISSON(2,5,TRUE)": 0.124652, "HYPGEOMDIST(1,4,8,20)": 0.363261, "EXPONDIST(0.2,10,FALSE)": 1.35335283,
    "WEIBULL(105,20,100,TRUE)": 0.929581,
}  # fmt: skip


@pytest.mark.parametrize(("formula", "expected"), DOCUMENTED.items())
def test_documented_examples(formula, expected):
    assert evaluate(f"={formula}") == pytest.approx(expected, rel=1e-5)


EDGES = {
    "NORM.DIST(1,0,0,TRUE)": NUM, "NORM.S.INV(0)": NUM, "NORM.S.INV(1)": NUM, 'NORMSDIST("x")': VALUE,
    "NORMSDIST(NA())": NA, "LOGNORM.INV(0,0,1)": NUM, "LOGNORM.DIST(0,0,1,TRUE)": NUM, "FISHER(1)": NUM,
    "GAMMA(0)": NUM, "GAMMA(-2)": NUM, "GAMMALN(-0.5)": NUM, "CONFIDENCE.T(0.05,1,1)": DIV0,
    "CONFIDENCE(0.05,1,0.5)": NUM, "T.DIST.2T(-1,5)": NUM, "TDIST(1,5,3)": NUM, "T.INV(0.5,3)": 0,
    "T.DIST(1,0.5,TRUE)": NUM, "CHISQ.INV(0,3)": 0, "CHISQ.INV(1,3)": NUM, "CHISQ.DIST(0,2,FALSE)": 0.5,
    "F.INV(0,2,3)": 0, "F.INV.RT(1,2,3)": 0, "F.INV.RT(0,2,3)": NUM, "F.DIST(-1,2,3,TRUE)": NUM,
    "BETA.DIST(2,1,1,FALSE)": NUM, "BETA.INV(1,2,3)": NUM, "BINOM.DIST(3,2,0.5,TRUE)": NUM,
    "BINOM.DIST(0,0,0,FALSE)": 1, "BINOM.DIST(2,2,2,TRUE)": NUM, "BINOM.INV(3,0.5,0.5)": 1, "BINOM.INV(9,1,0.5)": NUM,
    "POISSON(0,0,FALSE)": 1, "POISSON(-0.5,1,TRUE)": NUM, "HYPGEOMDIST(5,4,8,20)": NUM, "EXPONDIST(1,0,TRUE)": NUM,
}  # fmt: skip


@pytest.mark.parametrize(("formula", "expected"), EDGES.items())
def test_edges_of_the_domain(formula, expected):
    assert evaluate(f"={formula}") == expected


@pytest.mark.parametrize(
    ("name", "peer", "points", "parameters"),
    [
        ("NORM", stats.norm, [-3, 0.5, 4], [(0, 1), (2, 3)]),
        ("LOGNORM", lambda m, s: stats.lognorm(s, scale=math.exp(m)), [0.1, 2, 30], [(0, 1), (2, 3)]),
        ("T", stats.t, [-4, 0.1, 2], [(1,), (7,), (5000,)]),
        ("CHISQ", stats.chi2, [0.1, 3, 12], [(1,), (2,), (40,)]),
        ("F", stats.f, [0.2, 1, 2.5], [(1, 1), (3, 8), (60, 200)]),
        ("GAMMA", lambda a, b: stats.gamma(a, scale=b), [0.1, 3, 12], [(0.5, 2), (30, 0.5)]),
        ("BETA", stats.beta, [0.01, 0.4, 0.6], [(0.5, 0.5), (2, 3), (40, 30)]),
        ("EXPON", lambda rate: stats.expon(scale=1 / rate), [0, 1e-9, 3], [(0.5,), (4,)]),
        ("WEIBULL", lambda a, b: stats.weibull_min(a, scale=b), [0.1, 3], [(0.5, 2), (3, 4)]),
        ("BINOM", stats.binom, [0, 3, 20], [(20, 0.3), (10**7, 1e-6), (500, 0.1)]),
        ("NEGBINOM", stats.nbinom, [0, 3, 200], [(1, 0.3), (50, 0.2)]),
        ("POISSON", stats.poisson, [0, 3, 400], [(0.5,), (380,)]),
        ("HYPGEOM", lambda n, k, size: stats.hypergeom(size, k, n), [0, 90, 130], [(400, 500, 2000), (130, 130, 300)]),
    ],
)
def test_a_batch_agrees_with_scipy(name, peer, points, parameters):
    rows = [(x, *given, total) for x, given, total in itertools.product(points, parameters, [True, False])]
    cells = [f"{letter}2" for letter in "ABCDE"[: len(rows[0])]]
    expected = []
    for x, *given, total in rows:
        frozen = peer(*given)
        expected.append(frozen.cdf(x) if total else frozen.pmf(x) if hasattr(frozen.dist, "pmf") else frozen.pdf(x))
    assert evaluate_rows(f"={name}.DIST({','.join(cells)})", rows) == pytest.approx(expected, rel=1e-9, abs=0)
    if name in ("NORM", "LOGNORM", "T", "CHISQ", "F", "GAMMA", "BETA"):
        rows = [(p, *given) for p in (1e-6, 0.3, 0.99) for given in parameters]
        expected = [peer(*given).ppf(p) for p, *given in rows]
        assert evaluate_rows(f"={name}.INV({','.join(cells[:-1])})", rows) == pytest.approx(expected, rel=1e-8, abs=0)


def test_binomial_ranges_keep_their_digits_in_both_tails():
    rows = [(0, 2), (45, 55), (97, 99)]
    exact = [float(Fraction(sum(math.comb(100, k) for k in range(a, b + 1)), 2**100)) for a, b in rows]
    assert evaluate_rows("=BINOM.DIST.RANGE(100,0.5,A2,B2)", rows) == pytest.approx(exact, rel=1e-12, abs=0)


def test_binomial_inverse_searches_each_lane_by_itself():
    rows = [(0, 0.7, 0.8), (10, 0.7, 1e-6), (100000, 0.7, 0.8), (10**9, 0.01, 0.05)]
    assert evaluate_rows("=BINOM.INV(A2,B2,C2)", rows) == [stats.binom.ppf(alpha, n, p) for n, p, alpha in rows]
