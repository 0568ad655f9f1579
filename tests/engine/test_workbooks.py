"""The formula language through real files: names, tables, arrays, spills, 1904 dates and iteration."""

from datetime import date

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

import pebbleflow
from pebbleflow.values import NA, REF, SPILL
from pebbleflow.workbook.model import Workbook
from tests.helpers.compiling import DATA, EACH, Failed, compiled, records, run
from tests.helpers.evaluate import calculate_workbook, make_sheet
from tests.helpers.workbooks import build_workbook, filled

SALES = [["Item", "Unit Price", "Qty #", "Total"], ["a", 2, 10], ["b", 3, 20], ["c", 5, 30], ["All", None, 60]]
NAMES = {
    "Rate": "Jan!$A$1",
    "Months": "Jan:Mar!$A$1",
    "Doubled": "Sales!$B$2:$B$4*2",
    "Left": "Out!XFD1",
    "Fixed": "0.25",
    "Factorial": "_xlfn.LAMBDA(_xlpm.n,IF(_xlpm.n<2,1,_xlpm.n*Factorial(_xlpm.n-1)))",
    "Endless": "_xlfn.LAMBDA(_xlpm.n,Endless(_xlpm.n+1))",
    "Growing": "OFFSET(Sales!$B$2,0,0,COUNT(Sales!$B:$B))",
}
CASES = [
    ("=Rate*10", 10),
    ("=RATE(1,0,-100,110)*Rate", 0.1),
    ("=Feb!Rate", 2),
    ("=SUM(Months)+SUM(Jan:Feb!A1:A2)", 9),
    ("=SUM(Doubled)", 20),
    ("=Left", 7),
    ('=ERROR.TYPE(TEXTJOIN(",",TRUE,{1,#DIV/0!},NA()))&ERROR.TYPE(MEDIAN({1,#NUM!},NA()))', "26"),
    ("=Fixed*4", 1),
    ("=Factorial(10)", 3628800),
    ("=IFERROR(Endless(1),-1)", -1),
    ("=SUM(Growing)", 10),
    ('=SUM(INDIRECT("Growing2"))', REF),
    ('=INDIRECT("Rate")+ROWS(INDIRECT("Orders"))', 4),
    ('=SUM(INDIRECT("Orders[Unit Price]"))', 10),
    ("=SUM(Orders[Unit Price])", 10),
    ("=SUM(Orders[[Unit Price]:[Qty '#]])", 70),
    ("=Orders[[#Totals],[Qty '#]]", 60),
    ("=Orders[[#Headers],[Item]]", "Item"),
    ("=ROWS(Orders[#All])*10+COLUMNS(Orders)", 54),
    ("=SUM(Orders[Total])", 230),
    ("=SUM(Orders[[#Data],Total])", 230),
    ("=Orders[[#Headers], Item]", "Item"),
    ("=SUM(Sales!3:3)", 83),
    ('=SUMPRODUCT(SUMIF(INDIRECT({"Jan","Feb","Mar"}&"!A:A"),">1"))', 5),
    ('=SUMPRODUCT(SUMIFS(INDIRECT("Sales!"&{"B","C"}&"2:"&{"B","C"}&"4"),Sales!A2:A4,"<>b")*{1,10})', 407),
    ('=SUMPRODUCT(COUNTIF(OFFSET(Sales!B2,{0,1},0,2),">2"))', 3),
    ('=SHEET(Feb!A1)*100+SHEET("mar")*10+SHEETS(Jan:Mar!A1)', 343),
    ("=_xlfn.FORMULATEXT(Sales!D2)", "=Orders[[#This Row],[Unit Price]]*Orders[[#This Row],[Qty '#]]"),
    ("=_xlfn.ISFORMULA(Sales!D3)+_xlfn.ISFORMULA(Sales!C3)", 1),
    ('=CELL("address",C9)&CELL("type",Sales!A2)', "$C$9l"),
]


@pytest.fixture(scope="module")
def calculated(tmp_path_factory):
    sheets = {"Sales": SALES, "Jan": [[1]], "Feb": [[2]], "Mar": [[3]], "Out": [[7, text] for text, _ in CASES]}
    book = build_workbook(sheets)
    book["Sales"].add_table(Table(displayName="Orders", ref="A1:D5", totalsRowCount=1))
    for row in (2, 3, 4):
        book["Sales"][f"D{row}"] = "=Orders[[#This Row],[Unit Price]]*Orders[[#This Row],[Qty '#]]"
    for name, text in NAMES.items():
        book.defined_names[name] = DefinedName(name, attr_text=text)
    book["Feb"].defined_names["Rate"] = DefinedName("Rate", attr_text="Feb!$A$1")
    book["Jan"]["C1"] = ArrayFormula("C1:D4", "=Sales!B2:B4*10")
    book["Jan"]["F1"] = ArrayFormula("F1", '=SUM(IF(Sales!A2:A4<>"b",Sales!C2:C4))')
    book.save(path := tmp_path_factory.mktemp("language") / "language.xlsx")
    return pebbleflow.calculate(path)


@pytest.mark.parametrize(("row", "case"), list(enumerate(CASES, 1)), ids=[text for text, _ in CASES])
def test_names_tables_and_sheets(calculated, row, case):
    found, expected = calculated["Out"][f"B{row}"], case[1]
    assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)


def test_a_legacy_array_formula_fills_exactly_its_cells(calculated):
    stretched = {f"{column}{row}": value for column in "CD" for row, value in enumerate([20, 30, 50, NA], 1)}
    assert calculated["Jan"] == stretched | {"F1": 40}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"A1": "=SUM(B:B)", "B1": "{={1;2;3}*2}"}, {"A1": 12, "B1": 2, "B2": 4, "B3": 6}),
        ({"A1": "{=B1#+1}", "B1": "{={1;2}}"}, {"A1": 2, "A2": 3, "B1": 1, "B2": 2}),
        ({"A2": "=C1", "B1": "{={1,2}}"}, {"A2": 2, "B1": 1, "C1": 2}),
        ({"A1": "{={1;2;3}}", "A3": "in the way", "B1": "=SUM(A1#)"}, {"A1": SPILL, "B1": REF}),
        ({"A1": '=INDIRECT("B"&2)', "B1": "{={1;2}}"}, {"A1": 2, "B1": 1, "B2": 2}),
    ],
)
def test_spills(cells, expected):
    assert calculate_workbook(Workbook([make_sheet("S", cells)]))["S"] == expected


def test_a_spill_is_blocked_only_by_its_own_execution():
    work = {"B3": ArrayFormula("B3", "=SEQUENCE(Data!$A$2)"), "A5": ArrayFormula("A5", "=SEQUENCE(1,Data!$B$2)*10")}
    sheets = {"Data": [["Down", "Across"], [1, 1]], "Work": work, "Out": [["Sum"], ["=SUM(Work!$A$3:$C$9)"]]}
    found = run(compiled(sheets, {"Data!A1": EACH}, dynamic=True), Data=[[5, 1], [2, 3], [4, 1], [1, 2]])
    assert found["Out"] == [[25], [63], [20], [31]]


def test_a_filled_formula_that_would_spill_across_is_not_hidden_by_iferror():
    parts = [[ArrayFormula(f"A{row}", f'=TEXTSPLIT(Data!A{row},"-")')] for row in (2, 3, 4)]
    out = [["First"], *filled(['=IFERROR(Parts!A{r},"none")'], 2, 4)]
    program = compiled({"Data": DATA, "Parts": [["Part"], *parts], "Out": out}, dynamic=True)
    assert run(program, Data=[["x", 1], ["y", 1]])["Out"] == [["x"], ["y"]]
    with pytest.raises(Failed, match="Parts!A3 would spill across"):
        run(program, Data=[["x", 1], ["y-z", 1]])


@pytest.mark.parametrize(("end", "last"), [(4, 4), (5, 0), (200, 0)])
def test_a_range_whose_top_passes_its_typed_end_turns_round(end, last):
    rows = [[f"=Data!A{row}", f"=SUM(Data!B{row + 1}:B${end})"] for row in (2, 3, 4)]
    found = run(compiled({"Data": DATA, "Out": [["Key", "Rest"], *rows]}), Data=records(4))
    assert [row[1] for row in found["Out"]] == [9, 7, 4, last]


def test_the_1904_date_system_is_kept_inside_the_pebble():
    def from_1904(book):
        book.epoch = CALENDAR_MAC_1904

    formulas = ["=YEAR(Data!A{r})", "=EDATE(Data!A{r},1)", '=Data!A{r}-"2024-01-01"', "=Data!A{r}*1"]
    sheets = {"Data": [["Day"], [date(2020, 1, 1)]], "Out": [["Year", "Next", "Age", "N"], *filled(formulas, 2, 2)]}
    formats = {"Out!B2": "yyyy-mm-dd", "Out!C2": "0", "Out!D2": "0"}
    # 45322 is 31 January 2024.
    assert run(compiled(sheets, {"Data!A1": EACH}, formats, from_1904), Data=[[45322]]) == {
        "Out": [[2024, 45351, 30, 45322 - 1462]]
    }


def iterating(book):
    book.calculation.iterate = True


def test_iteration_settles_in_each_execution():
    sheets = {"Data": [["Profit"], [100]], "Out": [["Bonus", "Net"], ["=0.1*B2", "=Data!A2-A2"]]}
    found = run(compiled(sheets, {"Data!A1": EACH}, edit=iterating), Data=[[110], [0], [2200]])["Out"]
    assert sum(found, []) == pytest.approx([10, 100, 0, 0, 200, 2000])


def test_iteration_within_each_row_of_a_recurrence():
    """Interest on the average balance: closing = opening * 1.05 / 0.95."""
    formulas = ["=IF(ROW()=2,100,C{p})+Data!A{r}", "=(A{r}+C{r})/2*0.1", "=A{r}+B{r}"]
    sheets = {"Data": [["Paid"], [0], [0], [0]], "Out": [["Opening", "Interest", "Closing"], *filled(formulas, 2, 4)]}
    found = run(compiled(sheets, edit=iterating), Data=[[0]] * 150)["Out"]
    assert [row[2] for row in found] == pytest.approx([100 * (1.05 / 0.95) ** n for n in range(1, 151)], rel=1e-10)
