import math

import pytest

from pebbleflow.values import DIV0, NUM, VALUE, CellError
from tests.helpers.evaluate import evaluate, evaluate_rows


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=ABS(-2)", 2),
        ("=SIGN(-0.1)", -1),
        ("=SQRT(-1)", NUM),
        ("=SQRTPI(2)", math.sqrt(2 * math.pi)),
        ("=POWER(2,10)", 1024),
        ("=POWER(0,0)", NUM),
        ("=POWER(0,-1)", DIV0),
        ("=EXP(1000)", NUM),
        ("=LN(EXP(3))", 3),
        ("=LN(0)", NUM),
        ("=LOG(1000)", 3),
        ("=LOG(8,2)", 3),
        ("=LOG(8,1)", DIV0),
        ("=LOG(8,0)", NUM),
        ("=LOG10(0.01)", -2),
        ("=SIN(RADIANS(30))", 0.5),
        ("=SEC(PI()/3)", 2),
        ("=COT(0)", DIV0),
        ("=SIN(PI())*1E16", 1.22514845490862),
        ("=COS(2^27)", NUM),
        ("=DEGREES(ACOT(-1))", 135),
        ("=DEGREES(ATAN2(-1,0))", 180),
        ("=ATAN2(0,0)", DIV0),
        ("=ACOTH(COTH(0.5))", 0.5),
        ("=ATANH(1)", NUM),
        ("=SECH(1000)", 0),
        ("=FACT(5.9)", 120),
        ("=FACT(171)", NUM),
        ("=FACT(-1)", NUM),
        ("=FACTDOUBLE(7)", 105),
        ("=COMBIN(1000,200)", float(math.comb(1000, 200))),
        ("=COMBIN(3,4)", NUM),
        ("=COMBIN(1E+9,5E+8)", NUM),
        ("=COMBINA(4,3)", 20),
        ("=COMBINA(0,0)", 1),
        ("=COMBINA(0,5)", NUM),
        ("=PERMUT(100,3)", 970200),
        ("=PERMUTATIONA(3,2)", 9),
        ("=GCD({24,36.9},60)", 12),
        ("=GCD(-1,2)", NUM),
        ("=GCD(TRUE,2)", VALUE),
        ("=LCM(24,36)", 72),
        ("=LCM(0,5)", 0),
        ("=LCM(1E+15+1,1E+15+3)", NUM),
        ("=MULTINOMIAL(2,3,4)", 1260),
        ("=SERIESSUM(2,0,1,{1,2,3})", 17),
        ("=SERIESSUM(0,0,1,{1,2})", NUM),
        ("=RANDBETWEEN(2.5,3.5)", 3),
        ("=RANDBETWEEN(2,1)", NUM),
    ],
)
def test_maths(formula, expected):
    assert evaluate(formula) == (expected if isinstance(expected, CellError) else pytest.approx(expected, rel=1e-13))


def test_combinations_are_exact_for_each_row():
    pairs = [(50, 25), (5, 0), (49, 6), (52, 47)]
    assert evaluate_rows("=COMBIN(A2,B2)", pairs) == [math.comb(*pair) for pair in pairs]


def test_random_numbers_cover_their_range():
    assert set(evaluate_rows("=RANDBETWEEN(A2,B2)", [(-1, 1)] * 40)) == {-1, 0, 1}
    assert 0 <= evaluate("=RAND()") < 1
