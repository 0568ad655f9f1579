import pytest

from pebbleflow.values import DIV0, NA, NAME, NULL, NUM, REF, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows, same

CELLS = {"A1": 1, "A2": 2, "A3": 3, "B1": "x", "B2": True, "B3": " 10 ", "C1": "=1/0"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=-2^2", 4.0),
        ("=2^3^2", 64.0),
        ("=(-8)^(1/3)", -2.0),
        ("=0^0", NUM),
        ("=0^-1", DIV0),
        ("=1E308*10", NUM),
        ("=50%%", 0.005),
        ("=B2+B3", 11.0),
        ("=B1+1", VALUE),
        ("=C1+B1", DIV0),
        ("=Z9", 0.0),
        ('=Z9&"a"&1.50&TRUE', "a1.5TRUE"),
        ('=1/3&""', "0.333333333333333"),
        ('=1E+21&""', "1E+21"),
        ('="#N/A"', "#N/A"),
        ("=#N/A", NA),
        ("=nothing", NAME),
        ("=0.1+0.2=0.3", True),
        ("=0.5-0.4-0.1", 0.0),
        ("=(0.5-0.4-0.1)", 0.5 - 0.4 - 0.1),
        ('="a"="A"', True),
        ('="1"=1', False),
        ('=9999<"a"', True),
        ('="z"<FALSE', True),
        ('=AND(Z9=0,Z9="",Z9=FALSE)', True),
        ('="a_b"<"a1"', True),
        ("=IF(A1,,2)", 0.0),
        ("=IF(0,1)", False),
        ('=IF("true",1,C1)', 1.0),
        ("=IF(B1,1,2)", VALUE),
        ("=IF(FALSE,NO.SUCH.THING(),2)", 2.0),
        ("=IFERROR(C1,Z9)", 0.0),
        ("=IFNA(C1,1)", DIV0),
        ("=IFS(FALSE,1,A1,2,C1,3)", 2.0),
        ("=IFS(FALSE,1)", NA),
        ('=SWITCH("X",1,"a",B1,"b","c")', "b"),
        ('=SWITCH(9,1,"a","c")', "c"),
        ("=CHOOSE(2.9,C1,5)", 5.0),
        ("=CHOOSE(3,1,2)", VALUE),
        ("=SUM(CHOOSE(2,B1,A1:A3))", 6.0),
        ("=AND(A1:B3)", True),
        ("=OR(B1)", VALUE),
        ("=XOR(1,1,1)", True),
        ("=MAX(B1,-1)", -1.0),
        ("=MAX(B2,A1-2)", -1.0),
        ("=SUM(A1:INDEX(A:A,2))", 3.0),
        ("=SUM((A1,A3))", 4.0),
        ("=SUM(A1:A3 A2:C2)", 2.0),
        ("=A1 B2", NULL),
        ("=A1:A3", VALUE),
        ("=SUMPRODUCT(--(A1:A3>1))", 2.0),
        ('=SUMPRODUCT(--(A:A=""))', 1_048_573.0),
        ("=SUM({1,2;3,4}*{10;100})", 730.0),
        ('=INDIRECT("A"&A2)', 2.0),
        ('=SUM(INDIRECT("Sheet1!R1C1:R3C1",FALSE))', 6.0),
        ('=INDIRECT("Nowhere!A1")', REF),
        ("=LET(x,A2,y,x*3,x+y)", 8.0),
        ("=LET(f,LAMBDA(x,x+A3),f(1)*f(2))", 20.0),
        ("=LAMBDA(x,x)(1,2)", VALUE),
        ("=N(B1)+N(B2)+TYPE(B1)+TYPE(A1:A3)+ERROR.TYPE(C1)", 69.0),
    ],
)
def test_formula(formula, expected):
    found = evaluate(formula, CELLS)
    assert same(found, expected, 1e-15), found


def test_a_range_in_a_plain_cell_is_cut_down_to_the_cells_own_row():
    assert evaluate("=B2", {"A1": 1, "A2": 2, "B2": "=A1:A3*10"}) == 20


def test_an_untaken_branch_adds_no_error_and_no_type():
    rows = [(0, "a"), (2, "b"), (4, None), ("x", 1)]
    assert evaluate_rows("=IF(A2=0,B2,IF(A2>3,B2&1,8/A2))", rows) == ["a", 4.0, "1", "11"]


def test_lanes_can_choose_different_ranges():
    cells = {"A1": 1, "A2": 2, "B1": 10, "B2": "x"}
    formula = "=SUM(CHOOSE(A2,Other!A1:A2,Other!B:B,5,NA()))"
    assert evaluate_rows(formula, [(1,), (2,), (3,), (4,), (9,)], cells) == [3, 10, 5, NA, VALUE]
