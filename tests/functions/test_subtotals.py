import statistics
from dataclasses import replace

import pytest

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.engine.stored import recalculate
from pebbleflow.values import DIV0, NUM, REF, VALUE
from pebbleflow.workbook.model import Cell, Formula, Workbook
from tests.helpers.evaluate import SETTINGS, evaluate, make_sheet, same

CELLS = {"A1": 1, "A2": 2, "A3": "=SUBTOTAL(9,A1:A2)", "A4": 4, "A5": "x", "A6": 4, "A7": DIV0}
NUMBERS = [1, 2, 4, 4]
TOTALS = [2.75, 4, 5, 4, 1, 32, statistics.stdev(NUMBERS), statistics.pstdev(NUMBERS), 11, 2.25, 1.6875]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        *((f"SUBTOTAL({base + n},A1:A6)", total) for n, total in enumerate(TOTALS, 1) for base in (0, 100)),
        *((f"AGGREGATE({n},2,A1:A7)", total) for n, total in enumerate([*TOTALS, 3, 4], 1)),
        ("SUBTOTAL(9,A1:A3,A6)", 7),
        ("SUBTOTAL(9,A:A)", DIV0),
        ("SUBTOTAL(3,A:A)", 6),
        ("SUBTOTAL(12,A1:A6)", VALUE),
        ("SUBTOTAL(209,A1:A6)", VALUE),
        ("SUM(SUBTOTAL({4,5},A1:A6))", 5),
        ("SUMPRODUCT(SUBTOTAL(9,OFFSET(A1,0,0,ROW(A1:A4)))*{1;10;100;1000})", 7331),
        ("SUBTOTAL(9,OFFSET(A1,-1,0))", REF),
        ("AGGREGATE(9,6,A1:A7)", 14),
        ("AGGREGATE(9,4,A1:A7)", DIV0),
        ("AGGREGATE(9,8,A1:A7)", VALUE),
        ("AGGREGATE(14,6,A1:A7,3)", 3),
        ("AGGREGATE(14,2,A1:A7,3)", 2),
        ("AGGREGATE(14,6,A1:A7)", VALUE),
        ("AGGREGATE(15,6,ROW(A1:A7)/(A1:A7=4),A2)", 6),
        ("AGGREGATE(15,6,ROW(A1:A7)/(A1:A7=4),3)", NUM),
        ("SUMPRODUCT(AGGREGATE(15,6,A1:A7,{1,2}))", 3),
        ("AGGREGATE(16,6,A1:A7,0.5)", 3),
        ("AGGREGATE(17,6,A1:A7,1)", 2),
        ("AGGREGATE(18,6,A1:A7,0.25)", 1.5),
        ("AGGREGATE(19,6,A1:A7,1)", 1.5),
    ],
)
def test_values(formula, expected):
    assert same(evaluate(f"={formula}", CELLS), float(expected) if type(expected) is int else expected)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=SUBTOTAL(9,A$1:A1)", [1, 3, 3, 11, 11, 43]),
        ("=SUBTOTAL(109,A$1:A1)", [1, 1, 1, 9, 9, 41]),
        ("=SUBTOTAL(109,A1:A2)", [1, 0, 8, 8, 32, 32]),
        ("=SUMPRODUCT(SUBTOTAL(103,OFFSET(A$1,ROW(A$1:A$6)-1,0))*(A$1:A$6>=A1))", [3, 2, 2, 2, 2, 1]),
        ("=AGGREGATE(9,5,A$1:A$6)", [44] * 6),
        ("=AGGREGATE(9,0,A$1:A$6)", [47] * 6),
    ],
)
def test_filled_down_past_hidden_and_filtered_rows(formula, expected):
    sheet = make_sheet("Sheet1", {"A1": 1, "A2": 2, "A3": 4, "A4": 8, "A5": "=SUBTOTAL(9,C1:C2)", "A6": 32, "C1": 3})
    filled = Formula(formula, (1, 2))
    sheet.cells.update({(row, 2): Cell(None, filled) for row in range(1, 7)})
    program = compile_as_stored(Workbook([sheet]))
    plan = replace(program.sheets[0], hidden_rows=frozenset({2, 3}), filtered_rows=frozenset({3}))
    found = recalculate(replace(program, sheets=(plan,)), SETTINGS)[0]
    assert [found[row, 2] for row in range(1, 7)] == expected
