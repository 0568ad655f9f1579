import pytest

from pebbleflow.values import DIV0, NA, REF, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows


def column(letter, values):
    return {f"{letter}{row}": value for row, value in enumerate(values, 1) if value is not None}


CELLS = {
    **column("A", [1, 2, 3, 4, 5]),
    **column("B", [10, 20, 30, 40, 50]),
    **column("C", ["Header", 1, 2, 3, 4, 5]),
    **column("D", ["apple", "Pear", "a*b", "1", 1, True, None, "pear"]),
    **column("E", [9, 7, 7, 4, 1]),
    **column("F", [3, None, "x", 8, None, 2, "y"]),
}

CLASSIC = [
    ("VLOOKUP(3,A1:B10,2,TRUE)", 30),
    ("MATCH(6,A1:A10,1)", 5),
    ("MATCH(3,C1:C6,1)", 4),
    ("VLOOKUP(3.5,A:B,2)", 30),
    ("VLOOKUP(3.5,A:B,2,)", NA),
    ("VLOOKUP(0,A:B,2)", NA),
    ("VLOOKUP(3,A:B,3)", REF),
    ("VLOOKUP(3,A:B,0)", VALUE),
    ("VLOOKUP(1/0,A:B,2)", DIV0),
    ('VLOOKUP("b",{"a",1;"b",2},2,FALSE)', 2),
    ('VLOOKUP("b","b",1)', VALUE),
    ('HLOOKUP(2.5,{1,2,3;"a","b","c"},2)', "b"),
    ("HLOOKUP(10,A1:C5,4,FALSE)", 40),
    ('MATCH("PEAR",D:D,0)', 2),
    ('MATCH("1",D:D,0)', 4),
    ("MATCH(1,D:D,0)", 5),
    ("MATCH(TRUE,D:D,0)", 6),
    ("MATCH(G1,D:D,0)", NA),
    ('MATCH("p?a*",D:D,0)', 2),
    ('MATCH("a~*b",D:D,0)', 3),
    ('MATCH("a.*",D:D,0)', NA),
    ("MATCH(5,E1:E5,-1)", 3),
    ("MATCH(10,E1:E5,-1)", NA),
    ("MATCH(2,{1,2,2,2,3})", 4),
    ("MATCH(1,A1:B5,0)", NA),
    ("MATCH(9.9E307,F:F)", 6),
    ('MATCH("zzz",F:F)', 7),
    ('MATCH("b",{"A","a-z","C"})', 2),
    ("LOOKUP(2,1/(E1:E5=7),B1:B5)", 30),
    ('LOOKUP(2,1/(F:F<>""),F:F)', "y"),
    ("LOOKUP(4.5,A1:B5)", 40),
    ('LOOKUP("b",{"a","b","c";1,2,3})', 2),
    ("LOOKUP(3,A1:A5,{7,8,9})", 9),
    ("LOOKUP(4,A1:A5,{7,8,9})", NA),
    ("SUMPRODUCT(LOOKUP({1,3},A1:A5,B1:B5))", 40),
]

MODERN = [
    ("XLOOKUP(7,E1:E5,B1:B5)", 20),
    ("XLOOKUP(7,E1:E5,B1:B5,,0,-1)", 30),
    ("XLOOKUP(6,E1:E5,B1:B5)", NA),
    ('XLOOKUP(6,E1:E5,B1:B5,"none")', "none"),
    ("XLOOKUP(7,E1:E5,B1:B5,1/0)", 20),
    ("XLOOKUP(6,E1:E5,B1:B5,,-1)", 40),
    ("XLOOKUP(6,E1:E5,B1:B5,,1)", 20),
    ("XLOOKUP(6,E1:E5,B1:B5,,1,-2)", 30),
    ("XLOOKUP(2.5,A:A,B:B,,-1,2)", 20),
    ("XLOOKUP(2.5,A:A,B:B,,0,2)", NA),
    ("XLOOKUP(1,A1:A5,B1:B4)", VALUE),
    ("XLOOKUP(1,A1:A5,B1:B5,,5)", VALUE),
    ("SUM(XLOOKUP(2,A1:A5,B1:B5):XLOOKUP(4,A1:A5,B1:B5))", 90),
    ("SUM(XLOOKUP(2,A1:A5,A1:C5))", 23),
    ("SUM(XLOOKUP(10,A1:C1,A2:C3))", 50),
    ('XMATCH("a*",D1:D8)', NA),
    ('XMATCH("a*",D1:D8,2,-1)', 3),
    ('XMATCH("a*",D1:D8,2,2)', VALUE),
    ('XMATCH("^p.+r$",D1:D8,3)', 8),
    ('XMATCH("(",D1:D8,3)', VALUE),
    ("XMATCH(9,F1:F7,1)", 3),
    ("XMATCH(G1,D1:D8)", 7),
    ("XMATCH(G1,D:D,0,-1)", 1_048_576),
]

REFERENCES = [
    ("INDEX(A1:B5,2,2)", 20),
    ("INDEX(A1:C1,2)", 10),
    ("INDEX(A1:B5,2)", REF),
    ("INDEX(A1:B5,6,1)", REF),
    ("INDEX(A1:B5,-1,1)", VALUE),
    ("SUM(INDEX(A1:B5,0,2))", 150),
    ("SUM(INDEX(A1:B5,2,))", 22),
    ("SUM(INDEX({1,2;3,4},2))", 7),
    ("SUM(B1:INDEX(B:B,3))", 60),
    ("INDEX((A1:A5,B1:B5),3,1,2)", 30),
    ("INDEX((A1:A5,B1:B5),3,1,3)", REF),
    ("MATCH(TRUE,INDEX(B1:B5>25,0),0)", 3),
    ("OFFSET(A1,2,1)", 30),
    ("OFFSET(A1,-1,0)", REF),
    ("SUM(OFFSET(A1:A2,1,1))", 50),
    ("SUM(OFFSET(B4,0,0,-2))", 70),
    ("SUM(OFFSET(B4,0,0,0.5))", 40),
    ("SUM(OFFSET(B4,0,0,0))", REF),
    ("ROW(C7)+COLUMN(C7)", 10),
    ("SUMPRODUCT(ROW(A2:B4))", 9),
    ("SUMPRODUCT(COLUMN(B2:D4))", 9),
    ("ROWS(A:A)", 1_048_576),
    ("COLUMNS({1,2,3})", 3),
    ("ROWS(1/0)", DIV0),
    ("AREAS((A1,B2:B3,C1))", 3),
    ("ADDRESS(2,28)", "$AB$2"),
    ("ADDRESS(2,3,2)", "C$2"),
    ("ADDRESS(2,3,3,FALSE)", "R[2]C3"),
    ('ADDRESS(2,3,4,TRUE,"My Sheet")', "'My Sheet'!C2"),
    ("ADDRESS(0,3)", VALUE),
    ('HYPERLINK("report.xlsx","Open")', "Open"),
]


IN_NOTHING = [
    (formula.format(value=value), NA)
    for value in ("1", '"a*"')
    for formula in (
        "VLOOKUP({value},Y:Z,2)",
        "VLOOKUP({value},Y:Z,2,0)",
        "MATCH({value},Y:Y,-1)",
        "MATCH({value},20:20,0)",
        "LOOKUP({value},Y:Y,Z:Z)",
        "XLOOKUP({value},Y:Y,Z:Z,,1)",
        "XMATCH({value},Y:Y,-1,2)",
        "XMATCH({value},Y:Y,3)",
    )
]


@pytest.mark.parametrize(("formula", "expected"), CLASSIC + MODERN + REFERENCES + IN_NOTHING)
def test_formula(formula, expected):
    assert evaluate(f"={formula}", CELLS) == expected


@pytest.mark.parametrize(
    ("formula", "rows", "expected"),
    [
        ("=MATCH(A2,{1,3,5},B2)", [[4, 1], [4, 0], [5, 0], ["x", 1]], [2, NA, 3, NA]),
        ('=MATCH(A2,{"ab","cd",3},0)', [["c*"], ["AB"], [3], ["?b"], [DIV0]], [2, 1, 3, 1, DIV0]),
        ("=XMATCH(A2,{1,3,5},B2)", [[4, 1], [4, -1], [4, 0], [4, 9]], [3, 2, NA, VALUE]),
        ("=SUM(XLOOKUP(A2,{1;2},{1,2;3,4},B2))", [[2, 0], [3, 50], [3, NA]], [7, 50, NA]),
        ("=SUM(INDEX({1,2;3,4},A2,B2))", [[0, 1], [2, 2], [3, 0], [0, 0]], [4, 4, REF, 10]),
        ("=MATCH(A2,B2:D2,0)", [[1, 0, 1, 1], ["b", "a", "c", "B"], [7, 1, 2, 3]], [2, 3, NA]),
        ("=MATCH(1,OFFSET(B2,A2,0,1,2),0)", [[0, 5, 1], [-9, 1, 1], [0, 1, 1]], [2, REF, 1]),
        ("=VLOOKUP(A2,OFFSET(B2,0,0,1,D2),2,0)", [[1, 1, 7, 2], [1, 1, 8, 0], [1, 1, 9, 1]], [7, REF, REF]),
        ("=XLOOKUP(A2,B:B,C:C,0,1)", [[1, 2, 7], [3, 2, 8], [1, None, 9]], [7, 0, 0]),
        ("=SUM(INDEX((B2,C2:D2),0,0,A2))", [[1, 1, 2, 3], [2, 1, 2, 3], [3, 1, 2, 3]], [1, 5, REF]),
        ("=SUMPRODUCT(ROW(OFFSET(A2,0,0,A2)))", [[1], [3], [0]], [2, 9, REF]),
        ("=ADDRESS(A2,B2,C2)", [[1, 1, 1], [5, 27, 4], [5, 0, 4]], ["$A$1", "AA5", VALUE]),
    ],
)
def test_lanes_that_differ(formula, rows, expected):
    assert evaluate_rows(formula, rows) == expected
