"""Formulas on which other spreadsheet tools were reported wrong. The values are Excel's, or arithmetic."""

import pytest
from openpyxl.workbook.defined_name import DefinedName

import pebbleflow
from pebbleflow.values import REF
from tests.helpers.evaluate import evaluate, evaluate_rows
from tests.helpers.workbooks import build_workbook


def column(letter, values):
    return {f"{letter}{row}": value for row, value in enumerate(values, 1)}


PAIRS = column("A", range(1, 6)) | column("B", range(10, 60, 10))
MIXED = column("A", [1, 2, 3, "1", True, None])


@pytest.mark.parametrize(
    ("formula", "cells", "expected"),
    [
        ("=VLOOKUP(3,A1:B10,2,TRUE)", PAIRS, 30),
        ("=MATCH(6,A1:A10,1)", PAIRS, 5),
        ("=MATCH(3,C1:C6,1)", column("C", ["Header", 1, 2, 3, 4, 5]), 4),
        ('=COUNTIF(A1:A6,"")', MIXED, 1),
        ('=COUNTIF(A1:A6,">0")', MIXED, 3),
        ("=-2^2", {}, 4),
        ("=ROUND(YIELD(DATE(2014,9,19),DATE(2014,10,20),0.0525,100.171,100,2,2),6)", {}, 0.031569),
        ("=ROUND(YIELD(DATE(2014,9,9),DATE(2014,10,20),0.0525,100.305,100,2,2),6)", {}, 0.024695),
        ("=ROUND(YIELD(DATE(2015,9,21),DATE(2015,10,15),0.04625,105.124,100,2,0),5)", {}, -0.67429),
        ("=ROUND(VDB(1,0,14,2.5,3.5,1.25,FALSE),12)", {}, 0.070747651939),
        ("=ROUND(VDB(1,0,14,3.5,4.5,1.25,FALSE),12)", {}, 0.068726290455),
        ('=TEXT(DATE(2024,6,3),"[$-407]mmmm")', {}, "Juni"),
        ("=IFERROR(#REF!A1,0)", {}, 0),
        ("=ERROR.TYPE(SUM(#REF!A:A,#REF!1:2,#REF!Rate,#REF!A1:#REF!B2))", {}, 4),
        ("=ROUND(3.5*161.659,3)", {}, 565.807),
        ("=ROUNDUP(1.1,2)", {}, 1.1),
        ("=ROUNDDOWN(4.35,2)", {}, 4.35),
        ("=SUMPRODUCT(--(A1:A3>1))", PAIRS, 2),
        ('=MROUND(" 10 ",3)', {}, 9),
        ('=SUMIFS(D:D,A:A,"x")', column("A", ["Key", "x", "y", "x"]) | column("D", ["Amount", 1, 2, 4]), 5),
        (
            "=IRR(A1:A481)",
            column("A", [-172545.848122807, *[787.735232517999] * 480]),
            pytest.approx(0.003840104813, abs=1e-12),
        ),
        (
            "=XIRR(A1:A2,B1:B2)",
            {"A1": -4000, "A2": 2050.2, "B1": "=DATE(2014,2,27)", "B2": "=DATE(2015,3,6)"},
            pytest.approx(-0.48096315, abs=1e-8),
        ),
    ],
)
def test_reported_formula(formula, cells, expected):
    assert evaluate(formula, cells) == expected


@pytest.mark.parametrize(
    ("life", "factor", "percents"),
    [
        (5, 2, [20, 32, 19.2, 11.52, 11.52, 5.76]),
        (7, 2, [14.29, 24.49, 17.49, 12.49, 8.93, 8.92, 8.93, 4.46]),
        (15, 1.5, [5, 9.5, 8.55, 7.7, 6.93, 6.23, 5.9, 5.9, 5.91, 5.9, 5.91, 5.9, 5.91, 5.9, 5.91, 2.95]),
    ],
)
def test_vdb_by_half_years_gives_the_macrs_tables(life, factor, percents):
    rows = [[max(year - 0.5, 0), min(year + 0.5, life)] for year in range(life + 1)]
    assert evaluate_rows(f"=VDB(100,0,{life},A2,B2,{factor})", rows) == pytest.approx(percents, abs=0.01)


def test_a_name_on_a_deleted_sheet_is_an_error_value(tmp_path):
    book = build_workbook({"Model": [["=SUM(Gone)"]]})
    book.defined_names["Gone"] = DefinedName("Gone", attr_text="#REF!$A$1:$B$2")
    book.save(tmp_path / "named.xlsx")
    assert pebbleflow.calculate(tmp_path / "named.xlsx") == {"Model": {"A1": REF}}


def test_cell_gives_the_file_and_sheet_but_no_folder(workspace, tmp_path):
    formulas = ['=In!A2&CELL("filename",In!A1)', '=MID(CELL("filename",A1),FIND("]",CELL("filename",A1))+1,99)']
    build_workbook({"In": [["Key"], ["a"]], "My tab": [["File", "Sheet"], formulas]}).save(tmp_path / "Book.xlsx")
    assert pebbleflow.calculate(tmp_path / "Book.xlsx")["My tab"] == {"A2": "a[Book.xlsx]In", "B2": "My tab"}
    result = workspace.run(tmp_path / "Book.xlsx", {"In": [{"Key": "b"}]})["My tab"]
    assert [result["File"][0], result["Sheet"][0]] == ["b[Book.xlsx]In", "My tab"]


def test_a_name_for_one_cell_in_arithmetic(tmp_path):
    book = build_workbook({"Model": [[4, "=Width*2+1"]]})
    book.defined_names["Width"] = DefinedName("Width", attr_text="Model!$A$1")
    book.save(tmp_path / "named.xlsx")
    assert pebbleflow.calculate(tmp_path / "named.xlsx") == {"Model": {"B1": 9}}
