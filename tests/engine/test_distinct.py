"""Array formulas over a table, for many lanes that repeat their inputs."""

import random

import pytest

from pebbleflow.values import NA
from tests.helpers.evaluate import evaluate_rows

RATES = [("North", 1, 10), ("north", 2, 20), ("South", 1, 30), ("1", 1, 40), (1, 1, 50)]
CELLS = {
    f"{letter}{row}": value for row, rate in enumerate(RATES, 1) for letter, value in zip("ABC", rate, strict=True)
}


def equal(a, b):
    return str(a).lower() == str(b).lower() and type(a) is type(b)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (
            "=SUMPRODUCT((Other!A1:A5=A2)*(Other!B1:B5>=B2)*Other!C1:C5)",
            lambda key, band: sum(c for a, b, c in RATES if equal(a, key) and b >= band),
        ),
        (
            "=SUMPRODUCT(EXACT(Other!A1:A5,A2)*Other!C1:C5)",
            lambda key, _: sum(c for a, _, c in RATES if str(a) == str(key)),
        ),
        (
            "=INDEX(Other!C1:C5,MATCH(1,(Other!A1:A5=A2)*(Other!B1:B5=B2),0))",
            lambda key, band: next((c for a, b, c in RATES if equal(a, key) and b == band), NA),
        ),
    ],
)
def test_repeated_inputs_give_each_lane_its_own_answer(formula, expected):
    rng = random.Random(1)
    rows = [(rng.choice(["North", "north", "South", "1", 1, 0, True]), rng.choice([1, 2])) for _ in range(200)]
    assert evaluate_rows(formula, rows, CELLS, array=True) == [expected(*row) for row in rows]
