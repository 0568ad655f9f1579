import random

import numpy as np
import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.functions.registry import function_names
from pebbleflow.values import CALC, DIV0, NA, NUM, REF, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

CELLS = {
    "A1": "pear",
    "A2": "Fig",
    "A3": "fig",
    "A4": "apple",
    "B1": 3,
    "B2": -1,
    "B3": 2,
    "B4": 3,
    "D2": 5,
    "E3": 6,
}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("FILTER(A1:B4,B1:B4=3)", [["pear", 3], ["apple", 3]]),
        ("FILTER(A1:B2,{0,1})", [[3], [-1]]),
        ("FILTER(A1:A4,B1:B4>9)", [[CALC]]),
        ('FILTER(A1:A4,B1:B4>9,{"a","b"})', [["a", "b"]]),
        ("FILTER(A1:A4,B1:B4<0,NA())", [["Fig"]]),
        ("FILTER(A1:A4,B1:B3>0)", [[VALUE]]),
        ("FILTER(A1:A4,1/(B1:B4-2))", [[DIV0]]),
        ("FILTER(A:A,B:B=3)", [["pear"], ["apple"]]),
        ("ROWS(FILTER(A:A,B:B<>3))", [[1048574]]),
        ("COUNTA(FILTER(A:A,B:B<>3))", [[2]]),
        ("ROWS(FILTER(A:B,{0,1}))", [[1048576]]),
        ("SORT(A1:A4)", [["apple"], ["Fig"], ["fig"], ["pear"]]),
        ("SORT(A1:B4,{2,1},{-1,1})", [["apple", 3], ["pear", 3], ["fig", 2], ["Fig", -1]]),
        ('SORT({TRUE,"a",2,1},,,TRUE)', [[1, 2, "a", True]]),
        ("SORT(A1:B4,3)", [[VALUE]]),
        ("SORT(A1:B4,1,0)", [[VALUE]]),
        ("TAKE(SORT(B:B,1,-1),4)", [[3], [3], [2], [-1]]),
        ("TAKE(SORT(B:B*1),2)", [[-1], [0]]),
        ("TAKE(SORT(B:B*1),-4)", [[0], [2], [3], [3]]),
        ("SORTBY(A1:A4,B1:B4,-1,A1:A4)", [["apple"], ["pear"], ["fig"], ["Fig"]]),
        ("SORTBY(A1:A4,B1:B4,,A1:A4,)", [["Fig"], ["fig"], ["apple"], ["pear"]]),
        ("SORTBY({1,2,3},{9,7,8})", [[2, 3, 1]]),
        ("SORTBY(A1:A4,B1:B3)", [[VALUE]]),
        ("UNIQUE(A:A)", [["pear"], ["Fig"], ["apple"], [0]]),
        ("UNIQUE(A:A,,TRUE)", [["pear"], ["apple"]]),
        ("UNIQUE({1,2;1,3;1,2})", [[1, 2], [1, 3]]),
        ('UNIQUE({1,"1",1,TRUE},TRUE)', [[1, "1", True]]),
        ("UNIQUE({1;1},,TRUE)", [[CALC]]),
        ("SEQUENCE(2,3,10,-2)", [[10, 8, 6], [4, 2, 0]]),
        ("SEQUENCE(,2)", [[1, 2]]),
        ("SEQUENCE(0)", [[CALC]]),
        ("SEQUENCE(-1)", [[VALUE]]),
        ("SEQUENCE(1E+300,1E+300)", [[VALUE]]),
        ("SORT(UNIQUE(RANDARRAY(200,1,1,3,TRUE)))", [[1], [2], [3]]),
        ("ROWS(UNIQUE(TOCOL(RANDARRAY(20,3))))", [[60]]),
        ("RANDARRAY(1,1,2,1)", [[VALUE]]),
        ("TRANSPOSE(A1:B2)", [["pear", "Fig"], [3, -1]]),
        ("TAKE({1,2,3;4,5,6},,-2)", [[2, 3], [5, 6]]),
        ("TAKE(B1:B4,0)", [[CALC]]),
        ("ROW(TAKE(B1:B4,-1))", [[4]]),
        ('COUNTIF(DROP(B:B,1),">0")', [[2]]),
        ("DROP({1,2,3;4,5,6},-1,1)", [[2, 3]]),
        ("DROP({1,2},1)", [[CALC]]),
        ("CHOOSECOLS({1,2,3;4,5,6},{-1,1},2)", [[3, 1, 2], [6, 4, 5]]),
        ("CHOOSEROWS(B:B,3,1)", [[2], [3]]),
        ("CHOOSEROWS(B1:B4,5)", [[VALUE]]),
        ("EXPAND({1,2},2)", [[1, 2], [NA, NA]]),
        ('EXPAND(1,,2,"-")', [[1, "-"]]),
        ("EXPAND({1,2},1,1)", [[VALUE]]),
        ("HSTACK({1;2},1/0)", [[1, DIV0], [2, NA]]),
        ("FILTER(HSTACK(B:B,A:A),B:B=2)", [[2, "fig"]]),
        ('VSTACK({1,2},"a")', [[1, 2], ["a", NA]]),
        ("TOCOL(D:E,1)", [[5], [6]]),
        ("ROWS(TOCOL(D1:E3))", [[6]]),
        ("TOROW({1,#N/A;3,4},2,TRUE)", [[1, 3, 4]]),
        ("TOROW(1,4)", [[VALUE]]),
        ("WRAPROWS({1,2,3},2)", [[1, 2], [3, NA]]),
        ("WRAPCOLS({1;2;3},2,0)", [[1, 3], [2, 0]]),
        ("WRAPCOLS({1,2;3,4},2)", [[VALUE]]),
        ("WRAPCOLS({1,2},0)", [[NUM]]),
        ("TRIMRANGE(C:F)", [[5, 0], [0, 6]]),
        ("ROWS(TRIMRANGE(C1:F9,1))", [[8]]),
        ("TRIMRANGE(G1:G9)", [[REF]]),
        ("ROW(_xlfn._TRO_ALL(D:D))", [[2]]),
        ("ROWS(_xlfn._TRO_TRAILING(E:E))", [[3]]),
        ("COLUMNS(_xlfn._TRO_LEADING(C1:F9))", [[3]]),
        ("MMULT({1,2;3,4},{5;6})", [[17], [39]]),
        ("MMULT({1,2,3},{4;5;6})", [[32]]),
        ("MMULT({1,2},{1,2})", [[VALUE]]),
        ("MMULT({1,2},D1:D2)", [[VALUE]]),
        ("MDETERM({3,6;1,1})", [[-3]]),
        ("MDETERM({1,2})", [[VALUE]]),
        ("MINVERSE({4,-1;2,0})", [[0, 0.5], [-1, 2]]),
        ("MINVERSE({1,2;2,4})", [[NUM]]),
        ("MUNIT(2)", [[1, 0], [0, 1]]),
        ("MAP(B1:B2,{10;20},LAMBDA(a,b,a*b+ROW(a)))", [[31], [-18]]),
        ("MAP(B1:B2,LAMBDA(a,b,a))", [[VALUE]]),
        ("MAP(B1:B2,LAMBDA(a,{1,2}))", [[CALC]]),
        ("MAKEARRAY(2,2,LAMBDA(r,c,10*r+c))", [[11, 12], [21, 22]]),
        ("MAKEARRAY(0,2,LAMBDA(r,c,1))", [[VALUE]]),
        ("BYROW({1,2;3,4},_xleta.SUM)", [[3], [7]]),
        ('BYCOL(A1:B4,LAMBDA(c,COUNTIF(c,"fig")))', [[2, 0]]),
        ("BYCOL({1,2;3,4},LAMBDA(c,SUM(c)))", [[4, 6]]),
        ("REDUCE(,B1:B4,LAMBDA(a,b,a*b))", [[-18]]),
        ('REDUCE("x",{1,2},LAMBDA(a,b,VSTACK(a,b)))', [["x"], [1], [2]]),
        ('SCAN("",{"a","b";"c","d"},LAMBDA(a,b,a&b))', [["a", "ab"], ["abc", "abcd"]]),
        ("LAMBDA(a,b,HSTACK(ISOMITTED(a),ISOMITTED(b)))(G1,)", [[False, True]]),
    ],
)
def test_arrays(formula, expected):
    found = evaluate(f"={formula}", CELLS, spill=True)
    assert found == expected
    assert [[type(v) is bool for v in row] for row in found] == [[type(v) is bool for v in row] for row in expected]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(FILTER(Other!B:B,Other!B:B>A2,100))", [8, 8, 6, 100]),
        ("SUM(SEQUENCE(A2))", [CALC, 1, 3, 6]),
        ("SUM(TAKE(Other!B1:B4,A2))", [CALC, 3, 2, 4]),
        ("SUM(MAP(Other!B1:B4,LAMBDA(x,x*A2)))", [0, 7, 14, 21]),
        ("REDUCE(A2,SEQUENCE(A2),LAMBDA(a,b,a+b*A2))", [CALC, 2, 8, 21]),
        ("SUM(SCAN(0,TAKE(Other!B1:B4,A2+1),LAMBDA(a,b,a+b)))", [3, 5, 9, 16]),
        ("MDETERM(2*MUNIT(A2))", [VALUE, 2, 4, 8]),
    ],
)
def test_sizes_that_differ_by_lane(formula, expected):
    assert evaluate_rows(f"={formula}", [(0,), (1,), (2,), (3,)], CELLS, array=True) == expected


@pytest.mark.parametrize(
    "template",
    [
        "FILTER({0},TAKE({0},,1)<>B2,C2)",
        "FILTER({0},TAKE({0},1)<>B2)",
        "SORT({0},B2,-1,C2)",
        "SORTBY({0},TAKE({0},,1),B2)",
        "UNIQUE({0},B2,C2)",
        "TRANSPOSE({0})",
        "DROP({0},B2,C2)",
        "TRIMRANGE({0},B2,C2)",
        "CHOOSEROWS({0},B2,-1)",
        "CHOOSECOLS({0},B2)",
        "EXPAND({0},B2+2,,C2)",
        "HSTACK({0},B2:C2)",
        "VSTACK(B2:C2,{0})",
        "TOROW({0},B2,C2)",
        "WRAPCOLS(TOCOL({0}),B2,C2)",
        "MINVERSE(MMULT({0},TRANSPOSE({0})))",
        "MAP({0},B2:C2,LAMBDA(a,b,a&b))",
        "BYROW({0},LAMBDA(r,IF(B2=1,r,COUNT(r))))",
        "BYCOL({0},LAMBDA(c,COUNT(c)+B2))",
        "MAKEARRAY(B2,2,LAMBDA(r,c,INDEX({0},r,c)))",
        "REDUCE(B2,{0},LAMBDA(a,b,HSTACK(b,a)))",
        "SCAN(,{0},LAMBDA(a,b,a&b&C2))",
    ],
)
@pytest.mark.parametrize("array", ["A2:C2", "Other!A1:B4", "OFFSET(Other!B1,0,0,A2,2)", "SEQUENCE(A2,2,C2)"])
def test_a_batch_equals_its_lanes(template, array):
    """`evaluate_rows` compares each lane with the same row alone."""
    pick = random.Random(template).choice
    values = [-1, 0, 1, 1, 1, 2, 2, 3, None, "a", True, NA]
    rows = [(2, 1, 1), *((pick(values), pick(values), pick(values)) for _ in range(11))]
    formula = f'=LET(x,{template.format(array)},TEXTJOIN("|",FALSE,IFERROR(ROWS(x),0),IFERROR(x,ERROR.TYPE(x)&"!")))'
    assert all(isinstance(text, str) for text in evaluate_rows(formula, rows, CELLS, array=True))


def test_matrices_agree_with_lapack():
    matrix = np.random.default_rng(1).normal(size=(6, 6))
    cells = {f"{'ABCDEF'[column]}{row + 1}": float(value) for (row, column), value in np.ndenumerate(matrix)}
    assert evaluate("=MDETERM(A1:F6)", cells) == pytest.approx(np.linalg.det(matrix))
    assert np.allclose(evaluate("=MINVERSE(A1:F6)", cells, spill=True), np.linalg.inv(matrix))
    assert np.allclose(evaluate("=MMULT(A1:F6,A1:C6)", cells, spill=True), matrix @ matrix[:, :3])


def test_an_array_of_lambdas_is_refused_and_not_made_an_error_value():
    with pytest.raises(PebbleflowError, match="array of LAMBDAs"):
        evaluate_rows("=IFERROR(ROWS(MAP(A2:B2,LAMBDA(x,LAMBDA(x)))),0)", [(1, 2)], array=True)


def test_the_stored_names_of_the_trim_operator_are_not_offered():
    assert {"TRIMRANGE", "_TRO_ALL", "_TRO_LEADING", "_TRO_TRAILING"}.intersection(function_names()) == {"TRIMRANGE"}
