"""What `add` refuses in an interface, and which headers it takes."""

from datetime import date

import pytest
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula

from pebbleflow.errors import PebbleflowError
from tests.helpers.workbooks import build_workbook

BILL = [
    ["Item", "Count", "Amount", None, "Note", "Note", None],
    ["a", 1, "=B2*10", None, "x", "y", 5],
    ["b", 2, "=B3*10", None, "x", "y", 6],
    ["Total", None, "=SUM(C2:C3)"],
    [],
    ["Merged"],
    ["Twice", ArrayFormula("B7:C7", "=B2:C2*2")],
]
SALES = [["ID", "Net"], ["s", "=LEN(A2)"], ["t", "=LEN(A3)"], [], ["From", "Rate"], [0, 1]]
LINES, TOTAL = {"Lines": "Bill!A1:B3"}, {"Total": "Bill!C4"}


@pytest.mark.parametrize(
    ("cells_in", "options", "said"),
    [
        (LINES | {"More": "Bill!B1:C3"}, {}, 'Bill!B1:C3: "More" overlaps "Lines", which is Bill!A1:B3'),
        (LINES | {"One": "Bill!B2"}, {}, '"One" overlaps "Lines"'),
        (LINES, {"cells_out": {"Part": "Bill!B1:C3"}}, '"Part" overlaps "Lines"'),
        (LINES | {"lines": "Bill!E1:E3"}, {}, 'Two ranges are named "lines"'),
        ({"Lines": "Bill!A2:B3"}, {}, '"Lines" lacks headers. Its top row holds figures'),
        ({"Lines": "Bill!A2:C3"}, {}, "Its top row holds figures"),
        ({"Lines": "Bill!B1:C3"}, {"across": ["Lines"]}, "Its left column holds figures"),
        ({"Lines": "Bill!A1:B1"}, {}, "room for its headers, and for nothing else"),
        ({"Lines": "Bill!G1:G3"}, {}, "Its top row is empty"),
        ({"Lines": "Bill!F1:G3"}, {}, "Column G has no header"),
        ({"Lines": "Bill!E1:F3"}, {}, 'The header "Note" is there twice'),
        ({"Lines": "Bill!A1:A6"}, {}, "It cuts the merged cell A6:B6 in two"),
        ({"One": "Bill!B6"}, {}, "Name Bill!A6, which holds its value"),
        ({"One": "Bill!B7"}, {}, "It cuts the array formula in B7:C7 in two"),
        ({"Lines": "Bill!A:B"}, {}, "no range with two corners"),
        ({"Lines": "Columns"}, {}, "stands for whole columns"),
        ({"Lines": "Sum"}, {}, "stands for a formula"),
        ({"Lines": "Local"}, {}, "Several sheets define the name Local"),
        ({"Lines": "Bill!E1:E3"}, {}, 'No output depends on the input "Lines"'),
        (LINES, {"cells_out": {"Total": "Bill!B4"}}, "Bill!B4 is empty"),
        (LINES, {"across": ["Line"]}, 'There is no range "Line"'),
        (LINES, {"each": "Total"}, 'There is no input range "Total"'),
        (LINES, {"each": "Lines", "group": "Lines", "key": ["Item"]}, "cannot have both"),
        (LINES, {"group": "Lines"}, "needs an input range and its key column"),
        (LINES, {"group": "Lines", "key": ["Itme"]}, 'The group key "Itme" is not one of its headers'),
        (LINES, {"each": "Lines", "hinted": True}, '"Sales" is already an each or group sheet'),
        ({"Sales": "Bill!A1:B3"}, {"hinted": True}, 'another input named "Sales"'),
        ({"IDs": "Sales!A1:A3"}, {"hinted": True}, '"IDs" overlaps the table in A1:B3, which has directives'),
        ({"Bands": "Sales!A5:B6"}, {"hinted": True}, '"Bands" lies under a table whose length varies'),
        ({}, {"cells_out": {"Net": "Sales!B3"}, "hinted": True}, "is one row of a table whose length varies"),
        ({}, {"cells_out": {"Net": "Sales!A1:B2"}, "hinted": True}, "lies partly in or under a table"),
    ],
)
def test_a_bad_interface_gets_place_cause_and_fix(workspace, tmp_path, cells_in, options, said):
    options = {"cells_out": TOTAL} | options
    notes = {"Sales!A1": "pebblestream:workflow-each"} if options.pop("hinted", False) else {}
    book = build_workbook({"Bill": BILL, "Sales": SALES}, notes)
    book["Bill"].merge_cells("A6:B6")
    for name, text in {"Columns": "Bill!$A:$B", "Sum": "1+2"}.items():
        book.defined_names[name] = DefinedName(name, attr_text=text)
    for sheet in book:
        sheet.defined_names["Local"] = DefinedName("Local", attr_text="Bill!$A$1:$B$3")
    book.save(tmp_path / "Bill.xlsx")
    with pytest.raises(PebbleflowError) as raised:
        workspace.check(tmp_path / "Bill.xlsx", cells_in=cells_in, **options)
    assert said in str(raised.value)
    assert all(problem.fix for problem in getattr(raised.value, "problems", [raised.value]))


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        (["Line", 2030, 2031, 2032], ["Line", "2030", "2031", "2032"]),
        ([2032, 2031], ["2032", "2031"]),
        (["Line", date(2030, 1, 31), date(2030, 2, 28)], ["Line", "2030-01-31", "2030-02-28"]),
        (["Age", 0, 1, 2, 3, 4, 5, "5+"], ["Age", "0", "1", "2", "3", "4", "5", "5+"]),
        (["Age", 0, "1+"], ["Age", "0", "1+"]),
        ([None, 1, 2], ["Column A", "1", "2"]),
        (["Term", 0.01, 0.025, 0.05], ["Term", "0.01", "0.025", "0.05"]),
        (["Line", 2030], ["Line", "2030"]),
        (["Line", date(2030, 1, 31)], ["Line", "2030-01-31"]),
        ([None, 1], ["Column A", "1"]),
        ([2030], ["2030"]),
        (["Line", 11, 12, 1, 2], ["Line", "11", "12", "1", "2"]),
    ],
)
def test_periods_are_headers(workspace, tmp_path, headers, names):
    rows = [["A title"], headers, [7] * len(headers), [9] * len(headers)]
    build_workbook({"M": rows}).save(tmp_path / "M.xlsx")
    area = f"M!A2:{chr(64 + len(headers))}4"
    workspace.add(tmp_path / "M.xlsx", cells_in={"In": area}, cells_out={"Out": area})
    assert list(workspace.run("M", {"In": [dict.fromkeys(names, 3)]})["Out"].columns) == names
