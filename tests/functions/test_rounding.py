from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Context, Decimal

import numpy as np
import pytest

from pebbleflow.functions.maths.rounding import round_half_away, rounddown, roundup
from pebbleflow.values import DIV0, NUM, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=ROUND(3.5*161.659,3)", 565.807),
        ("=ROUND(1.005,2)", 1.01),
        ("=ROUND(-2.5,0)", -3),
        ("=ROUND(123456,-2.9)", 123500),
        ("=ROUND(1.5,400)", 1.5),
        ("=ROUND(1.5,-400)", 0),
        ("=ROUND(1E+300,20)", 1e300),
        ("=ROUNDUP(1.1,2)", 1.1),
        ("=ROUNDUP(-1.745,-10)", -1e10),
        ("=ROUNDDOWN(4.35,2)", 4.35),
        ("=TRUNC(-8.9)", -8),
        ("=INT(-8.9)", -9),
        ("=INT(4.35*100)", 435),
        ('=MROUND(" 10 ",3)', 9),
        ("=MROUND(6.05,0.1)", 6),
        ("=MROUND(-7.5,-5)", -10),
        ("=MROUND(5,-2)", NUM),
        ("=MROUND(TRUE,2)", VALUE),
        ("=CEILING(-2.5,2)", -2),
        ("=CEILING(-2.5,-2)", -4),
        ("=CEILING(2.5,-2)", NUM),
        ("=CEILING(2.5,0)", 0),
        ("=FLOOR(7.1,0.1)", 71 * 0.1),
        ("=FLOOR(2.5,0)", DIV0),
        ("=CEILING.MATH(-5.5,2,-1)", -6),
        ("=FLOOR.MATH(-5.5,2,-1)", -4),
        ("=FLOOR.MATH(-5.5)", -6),
        ("=ISO.CEILING(-4.3,-2)", -4),
        ("=FLOOR.PRECISE(3.2,-1)", 3),
        ("=EVEN(-1)", -2),
        ("=EVEN(2)", 2),
        ("=ODD(0)", 1),
        ("=ODD(-2)", -3),
        ("=MOD(-7,3)", 2),
        ("=MOD(7,0)", DIV0),
        ("=QUOTIENT(-10,3)", -3),
    ],
)
def test_rounding(formula, expected):
    assert evaluate(formula) == expected


def test_digits_may_differ_between_rows():
    assert evaluate_rows("=ROUND(A2,B2)", [(1.005, 2), (15, -1), (2.675, 2), (1.5, 400)]) == [1.01, 20, 2.68, 1.5]


@pytest.mark.parametrize("digits", [-3, 0, 2, 3, 6, 11])
@pytest.mark.parametrize(
    ("kernel", "mode"), [(round_half_away, ROUND_HALF_UP), (roundup, ROUND_UP), (rounddown, ROUND_DOWN)]
)
def test_rounding_is_decimal_rounding_of_fifteen_digits(kernel, mode, digits):
    random = np.random.default_rng(digits + 3)
    steps = np.floor(10 ** random.uniform(0, 14.9, 4000)) / 2 / 10.0**digits
    near_steps = steps + random.integers(-40, 41, len(steps)) * np.spacing(steps)
    money = random.integers(1, 10**5, 1000) / 100 * (random.integers(1, 100, 1000) / 20)
    numbers = np.concatenate([steps, near_steps, money]) * random.choice([-1, 1], 9000)
    shown = Context(prec=15, rounding=ROUND_HALF_UP)
    unit = Decimal(1).scaleb(-digits)
    # Outside these sizes the power of ten that shows 15 digits is not exact, so the 16th digit can tip the result.
    numbers = numbers[(np.abs(numbers) > 1e-8) & (np.abs(numbers) * 10.0 ** max(digits, 0) < 1e15)]
    expected = [float(shown.plus(Decimal(number)).quantize(unit, mode)) for number in numbers.tolist()]
    assert kernel(numbers, np.array([float(digits)])).tolist() == expected
    assert kernel(numbers, np.full(len(numbers), float(digits))).tolist() == expected
