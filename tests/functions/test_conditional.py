import pytest

from pebbleflow.values import DIV0, NA, REF, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

ROWS = [
    ["Kind", "Mixed", "Amount", "Risky"],
    ["x", 1, 10, 1],
    ["X", 2, 20, "=1/0"],
    ["pear", 3, 30, 3],
    ["a*b", "1", "40", "=NA()"],
    ['=""', True, 50, 5],
    [None, None, 60, 45292],
]
CELLS = {f"{c}{r}": v for r, row in enumerate(ROWS, 1) for c, v in zip("ABCD", row, strict=True) if v is not None}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('COUNTIF(B2:B7,"")', 1),
        ('COUNTIF(B2:B7,">0")', 3),
        ('SUMIFS(C:C,A:A,"x")', 30),
        ("COUNTIF(B2:B7,1)", 2),
        ('COUNTIF(B2:B7,"=1.0")', 2),
        ('COUNTIF(B2:B7,"<>1")', 5),
        ('COUNTIF(B2:B7,"true")', 1),
        ("COUNTIF(B2:B7,F1)", 0),
        ('COUNTIF(A2:A7,"")', 2),
        ('COUNTIF(A2:A7,"=")', 1),
        ('COUNTIF(A2:A7,"<>")', 5),
        ('COUNTIF(A2:A7,">=")', 0),
        ('COUNTIF(A2:A7,"*")', 5),
        ('COUNTIF(A2:A7,"?*")', 4),
        ('COUNTIF(A2:A7,"*~**")', 1),
        ('COUNTIF(A2:A7,"<>*A*")', 4),
        ('COUNTIF(A2:A7,">p")', 3),
        ('COUNTIF(A:A,"<>x")', 1_048_574),
        ("COUNTBLANK(A:B)", 2 * 1_048_576 - 11),
        ("COUNTIF(D:D,NA())", 1),
        ('COUNTIF(D:D,"#DIV/0!")', 1),
        ('COUNTIF(D:D,">=1/1/2024")', 1),
        ('COUNTIFS(A:A,"x",C:C,">10")', 1),
        ('COUNTIFS(A2:A7,"x",C2:C6,">10")', VALUE),
        ('SUMIF(C2:C7,">25")', 140),
        ('SUMIF(A2:A7,"x",C2)', 30),
        ('SUMIF(A:A,"x",C2)', 50),
        ('SUMIF(A2:A7,"pear",D2:D7)', 3),
        ('SUMIF(A2:A7,"<>pear",D2:D7)', DIV0),
        ('SUMIF(A2:A7,"a*",D2:D7)', NA),
        ('SUM(SUMIF(A2:A7,{"x","pear"},C2:C7))', 60),
        ('SUMIFS(C2:C7,B2:B7,">=2",B2:B7,"<=3")', 50),
        ("AVERAGEIF(B2:B7,1,C2:C7)", 10),
        ('AVERAGEIFS(C:C,A:A,"none")', DIV0),
        ('MAXIFS(C:C,A:A,"x")', 20),
        ('MINIFS(C:C,A:A,"")', 50),
        ('MAXIFS(C:C,A:A,"none")', 0),
        ('SUMIFS(Y:Y,Z:Z,"a*")', 0),
        ('SUMIFS(C:C,Z:Z,"")', 170),
        ('SUM(COUNTIFS(Z:Z,{1,"a",">b"},Y:Y,{"<>",2,3}))', 0),
        ("SUMPRODUCT(1/COUNTIF(A2:A4,A2:A4))", 2),
    ],
)
def test_formula(formula, expected):
    assert evaluate(f"={formula}", CELLS) == expected


def test_each_lane_has_its_own_cells_and_criterion():
    rows = [[">1", 1, 2, 3], ["a*", "ab", "b", "A"], [2, 2, "2", 3], ["<>", None, 1, None], [NA, NA, 1, DIV0]]
    assert evaluate_rows("=COUNTIF(B2:D2,A2)", rows) == [2, 2, 2, 1, 1]


def test_a_range_that_is_an_error_or_of_another_shape_spoils_only_its_lane():
    rows = [[2, 1, 2], [0, 1, 2], [1, 1, 2], [2, 3, 4]]
    assert evaluate_rows('=SUMIFS(B2:C2,OFFSET(B2,0,0,1,A2),">1")', rows) == [2, REF, VALUE, 7]


def test_a_huge_value_does_not_reach_the_next_lane():
    assert evaluate_rows('=SUMIF(A2:B2,">0")', [[1e17, 1], [0.1, 0.2]]) == [1e17, 0.1 + 0.2]
