import pytest

from pebbleflow.values import DIV0, NUM, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows, same

ROWS = [("Town", "Units"), ("York", 2), ("Yorkton", 4), ("Leeds", 8), ("york", 12), ("Hull", "n/a")]
CELLS = {f"{column}{row}": value for row, pair in enumerate(ROWS, 1) for column, value in zip("AB", pair, strict=True)}
CELLS |= {"D1": "TOWN", "D2": "York"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('DSUM(A:B,"units",D1:D2)', 18.0),
        ("DSUM(A1:B6,2,D1:D3)", 26.0),
        ("DAVERAGE(A1:B6,B1,D1:D2)", 6.0),
        ("DMIN(A1:B6,2,D1:D2)", 2.0),
        ("DMAX(A1:B6,2,D1:D2)", 12.0),
        ("DPRODUCT(A1:B6,2,D1:D2)", 96.0),
        ("DCOUNT(A1:B6,2,D1:D3)", 4.0),
        ("DCOUNT(A1:B6,,D1:D3)", 5.0),
        ("DCOUNTA(A1:B6,2,D1:D3)", 5.0),
        ("DVAR(A1:B6,2,D1:D2)", 28.0),
        ("DVARP(A1:B6,2,D1:D2)", 56 / 3),
        ("DSTDEV(A1:B6,2,D1:D2)", 28**0.5),
        ("DSTDEVP(A1:B6,2,D1:D2)", (56 / 3) ** 0.5),
        ('DSUM(A1:B6,2,{"Town";"=york"})', 14.0),
        ('DSUM(A1:B6,2,{"Town","Units";"Y",">2";"Leeds",">0"})', 24.0),
        ('DAVERAGE(A1:B6,2,{"Town";"Bath"})', DIV0),
        ('DSUM(A1:B6,"Price",D1:D2)', VALUE),
        ('DGET(A1:B6,1,{"Units";8})', "Leeds"),
        ('DGET(A1:B6,1,{"Units";9})', VALUE),
        ("DGET(A1:B6,2,D1:D2)", NUM),
    ],
)
def test_values(formula, expected):
    assert same(evaluate(f"={formula}", CELLS), expected)


def test_lanes_with_their_own_field_and_criteria():
    rows = [(2, "L"), (3, "L"), ("Units", "Y"), (2, "L"), (2, "Z")]
    assert evaluate_rows('=DSUM(Other!$A$1:$B$6,A2,IF({1;0},"Town",B2))', rows, CELLS) == [8, VALUE, 18, 8, 0]
