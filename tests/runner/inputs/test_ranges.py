"""Input and output ranges, from the files that users bring to the results."""

from datetime import date

import pandas as pd
import pytest
from openpyxl import load_workbook
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from pebbleflow.errors import PebbleflowError
from tests.helpers.workbooks import build_workbook, filled, save_workbook

BILL = [
    ["Item", "Count", "Amount"],
    *([item, count, f"=12/B{count + 1}"] for count, item in enumerate("abc", 1)),
    ["Total", None, "=SUM(C2:C4)"],
    [],
    ["Fee", "Price"],
    ["post", 5],
    ["box", "=B8*Rates!B1"],
    ["Due", "=C5+SUM(B8:B9)"],
]
OPTIONS = ["--in", "Lines=Bill!A1:B4", "--in", "Fees=Bill!A7:B9", "--out", "Due=Bill!B10"]
PLAN = [["Year", 2030, 2031], ["Sales", 10, 20], ["Costs", 1, 2], ["Net", "=SUM(B2:B3)", "=SUM(C2:C3)"]]


def lines(*counts):
    return [{"Item": f"i{n}", "Count": count} for n, count in enumerate(counts)]


@pytest.fixture
def bill(cli, workspace, tmp_path):
    cli("add", save_workbook(tmp_path / "Bill.xlsx", {"Bill": BILL, "Rates": [["Box", 2]]}), *OPTIONS)
    return lambda inputs, **options: workspace.run("Bill", inputs, **options)["Bill Results"]["Due"].item()


@pytest.fixture
def plan(cli, workspace, tmp_path):
    options = ["--in", "Years=Plan!A1:C3", "--out", "Net=Plan!A1:C4", "--across", "Years", "--across", "Net"]
    cli("add", save_workbook(tmp_path / "Plan.xlsx", {"Plan": PLAN}), *options)
    return lambda data: workspace.run("Plan", data)["Net"]["Net"].tolist()


def test_a_range_that_is_left_out_keeps_its_formulas(bill):
    assert bill({"Lines": lines(1, 12)}) == 13 + 5 + 10
    assert bill({"Lines": lines()}) == 15


def test_an_output_range_feeds_an_input_range(cli, bill, tmp_path):
    path = save_workbook(
        tmp_path / "Order.xlsx", {"M": [["Item", "Pairs", "Count"], ["a", 1, "=B2*2"], ["b", 2, "=B3*2"]]}
    )
    cli("add", path, "--in", "Pairs=M!A1:B3", "--out", "Lines=M!A1:C3")
    cli("workflow", "create", "Both", "Order", "Bill")
    (tmp_path / "Pairs.csv").write_text("Item,Pairs\nw,1\nx,2\ny,3\nz,6\n")
    cli("run", "Both", "-i", "Pairs.csv", "-o", "out.xlsx")
    assert load_workbook(tmp_path / "out.xlsx")["Bill Results"]["A2"].value == 6 + 3 + 2 + 1 + 15


def test_a_failure_names_the_supplied_row(bill):
    with pytest.raises(PebbleflowError, match='data row 5 of "Lines"'):
        bill({"Lines": lines(1, 2, 3, 4, 0, 6)})


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "frame"])
@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (["Age", 1, 2], ["Age", 1.0, 2.0]),
        (["Age", 0.025, 0.05], ["Age", "2.5%", "5.0%"]),
        ([None, 2030, 2031], ["", 2030, 2031]),
        (["Age", date(2030, 1, 31), date(2030, 2, 1)], ["Age", pd.Timestamp(2030, 1, 31), pd.Timestamp(2030, 2, 1)]),
        (["Age", date(2030, 1, 31), date(2030, 2, 1)], ["Age", "31/01/2030", "01/02/2030"]),
    ],
)
def test_a_matrix_is_matched_by_the_values_of_its_headers(workspace, tmp_path, kind, stored, given):
    path = save_workbook(
        tmp_path / "M.xlsx", {"M": [stored, [20, 1, 2], [30, 3, 4], ["Sum", "=SUM(B2:B3)-SUM(C2:C3)"]]}
    )
    workspace.add(path, cells_in={"Q": "M!A1:C3"}, cells_out={"Sum": "M!B4"})
    rows = [[20, 10, 1], [30, 20, 2], [40, 30, 3]]
    data, frame = tmp_path / f"q.{kind}", pd.DataFrame(rows, columns=given)
    if kind == "xlsx":
        save_workbook(data, {"Sheet1": [given, *rows]})
    elif kind != "frame":
        getattr(frame.rename(columns=str), f"to_{kind}")(data, index=False)
    assert workspace.run("M", frame if kind == "frame" else data)["M Results"]["Sum"].item() == 54


def test_a_further_period_of_a_matrix_is_refused(workspace, tmp_path):
    path = save_workbook(tmp_path / "M.xlsx", {"M": [["Age", 1, 2], [20, 1, 2], ["Q", "=HLOOKUP(9,B1:C2,2)"]]})
    workspace.add(path, cells_in={"Q": "M!A1:C2"}, cells_out={"Sum": "M!B3"})
    with pytest.raises(PebbleflowError, match='the column "3", which the matrix "Q" does not have'):
        workspace.run("M", pd.DataFrame([[20, 1, 2, 3]], columns=["Age", 1, 2, 3]))
    with pytest.raises(PebbleflowError, match='the column "3"'):
        workspace.run("M", save_workbook(tmp_path / "Data.xlsx", {"M": [["Age", 1, 2, 3], [20, 1, 2, 3]]}))


def test_a_further_column_is_refused_only_if_a_formula_would_cover_it(workspace, tmp_path, plan):
    rows = [["Rep", "North", "South", "All"], ["a", 1, 2, "=SUM(B2:C2)"], ["b", 1, 2, "=SUM(B3:C3)"]]
    workspace.add(
        save_workbook(tmp_path / "M.xlsx", {"M": rows}), cells_in={"In": "M!A1:C3"}, cells_out={"Out": "M!D1:D3"}
    )
    assert workspace.run("M", {"In": [{"ID": 9, "Rep": "a", "North": 1, "South": 4}]})["Out"]["All"].item() == 5
    with pytest.raises(PebbleflowError, match='M!D2 of M would read the column "East"'):
        workspace.run("M", {"In": [{"Rep": "a", "North": 1, "East": 2, "South": 4}]})
    with pytest.raises(PebbleflowError, match='would read the column "Tax"'):
        plan(pd.DataFrame({"Year": [1], "Sales": [1], "Tax": [1], "Costs": [1]}))


@pytest.mark.parametrize("kind", ["csv", "xlsx", "frame"])
@pytest.mark.parametrize("is_across", [True, False])
def test_a_range_across_is_supplied_either_way(plan, tmp_path, kind, is_across):
    rows = [["Year", 2040, 2041, 2042], ["Sales", 1.5, 2, 3], ["Costs", 10, 20, 30]]
    rows = rows if is_across else list(zip(*rows, strict=True))
    data = pd.DataFrame(rows[1:], columns=rows[0])
    if kind == "csv":
        (data := tmp_path / "data.csv").write_text("A title\n\n" + "\n".join(";".join(map(str, row)) for row in rows))
    elif kind == "xlsx":
        data = save_workbook(
            tmp_path / "data.xlsx", {"Sheet1": [[None, "A title"], [], *([None, *row] for row in rows)]}
        )
    assert plan(data) == [11.5, 22, 33]


def edited_bill(tmp_path, edits, more=()):
    """With values in place of the formulas under the counts, since nothing here saves a formula's value."""
    book = build_workbook({"Bill": [*BILL[:4], *more, *BILL[4:8], ["box", 10], ["Due", 37]], "Rates": [["Box", 2]]})
    for address, value in edits.items():
        book["Bill"][address] = value
    book.save(path := tmp_path / "Edited.xlsx")
    return path


def test_an_edited_copy_of_the_workbook_gives_its_ranges(bill, plan, tmp_path):
    path = edited_bill(tmp_path, {"B2": 12, "B8": 100})
    assert bill(path) == 1 + 6 + 4 + 110
    assert bill({"Lines": path}) == 1 + 6 + 4 + 15
    longer = [[*row, value] for row, value in zip(PLAN, [2032, 30, 3, "=SUM(D2:D3)"], strict=True)]
    assert plan(save_workbook(tmp_path / "Longer.xlsx", {"Plan": longer})) == [11, 22, 33]


@pytest.mark.parametrize("name", [None, "Lines"])
def test_a_copy_with_inserted_rows_is_refused(bill, tmp_path, name):
    with pytest.raises(PebbleflowError, match='What follows "Lines" has moved'):
        bill([(name, edited_bill(tmp_path, {}, [["d", 4]]))])


def test_plain_data_may_have_the_name_of_the_models_sheet(bill, workspace, tmp_path):
    rows = [["Item", "Count"], *([f"i{n}", 12] for n in range(12))]
    assert bill(save_workbook(tmp_path / "Data.xlsx", {"Bill": rows})) == 12 + 15
    beside = [["Item", "Count", None, "Rate", 2], ["a", 1, None, "Due", "=SUM(B2:B3)*E1"], ["b", 1]]
    path = save_workbook(tmp_path / "M.xlsx", {"Bill": beside})
    workspace.add(path, cells_in={"Lines": "Bill!A1:B3"}, cells_out={"Due": "Bill!E2"})
    assert workspace.run("M", tmp_path / "Data.xlsx")["M Results"]["Due"].item() == 288


@pytest.mark.parametrize("cells_in", [None, {"Stock": "Stock"}])
def test_an_excel_table_keeps_its_calculated_column(workspace, tmp_path, cells_in):
    rows = [[item, 1, "=Stock[[#This Row],[Count]]*2"] for item in "abc"]
    under = [["Total", None, "=SUBTOTAL(109,Stock[Twice])"], [], ["All", "=SUM(Stock[Count])+Stock[[#Totals],[Twice]]"]]
    book = build_workbook({"M": [["Item", "Count", "Twice"], *rows, *under]})
    book["M"].add_table(Table(displayName="Stock", ref="A1:C5", totalsRowCount=1))
    book.save(tmp_path / "M.xlsx")
    workspace.add(tmp_path / "M.xlsx", cells_in=cells_in, cells_out={"All": "M!B7", "Rows": "Stock"})
    result = workspace.run("M", {"Stock": lines(1, 2, 3, 4, 5)})
    assert (result["M Results"]["All"].item(), result["Rows"]["Twice"].tolist()) == (45, [2, 4, 6, 8, 10])


def test_defined_names_declare_ranges(workspace, tmp_path):
    book = build_workbook({"Bill": BILL[:5]})
    for name, text in {"in_Lines": "Bill!$A$1:$B$4", "out_Amounts": "Bill!$C$1:$C$4"}.items():
        book.defined_names[name] = DefinedName(name, attr_text=text)
    book.save(tmp_path / "M.xlsx")
    assert workspace.run(tmp_path / "M.xlsx", {"Lines": lines(1, 2, 3, 4)})["Amounts"]["Amount"].tolist() == [
        12,
        6,
        4,
        3,
    ]


@pytest.mark.parametrize(("hint", "net"), [("all", [217]), ("each", [12, 57, 132, 12])])
def test_a_range_beside_a_hinted_table(workspace, tmp_path, hint, net):
    sales = [["ID", "Units", "Net"], *([f"s{r}", r, f"=B{r}*$F$4"] for r in (2, 3, 4))]
    beside = [[None, "Item", "Count"], [None, "a", 1], [None, "b", 2], [None, "All", "=SUM(F2:F3)"]]
    under = [["Total", None, "=SUM(C2:C4)"], [], ["Fee", 8], ["Due", "=C5-B7"]]
    rows = [*([*own, *other] for own, other in zip(sales, beside, strict=True)), *under]
    path = save_workbook(tmp_path / "M.xlsx", {"Sales": rows}, {"Sales!A1": f"pebblestream:workflow-{hint}"})
    workspace.add(path, cells_in={"Lines": "Sales!E1:F3", "Fee": "Sales!B7"}, cells_out={"Due": "Sales!B8"})
    inputs = {"Lines": lines(1, 2, 3, 4, 5), "Sales": pd.DataFrame({"ID": list("wxyz"), "Units": [1, 4, 9, 1]})}
    options = {"set": {"Fee": 3}} if hint == "each" else {"sample": ["M Inputs"]}
    assert workspace.run("M", inputs, **options)["M Results"]["Due"].tolist() == net


def test_no_rows_empty_only_their_own_results(workspace, tmp_path):
    rows = [["Item", "Count", "Plus", None, "Fee"], ["a", 1, "=B2+5", None, 1], ["b", 2, "=B3+5", None, 2]]
    path = save_workbook(tmp_path / "M.xlsx", {"M": [*rows, ["Total", None, "=SUM(C2:C3)"]]})
    cells_out = {"Total": "M!C4", "Rows": "M!A1:C3", "Charged": "M!E1:E3"}
    workspace.add(path, cells_in={"Lines": "M!A1:B3", "Fees": "M!E1:E3"}, cells_out=cells_out)
    result = workspace.run("M", {"Lines": [], "Fees": [{"Fee": 7}]})
    assert (result["M Results"]["Total"].item(), len(result["Rows"]), len(result["Charged"])) == (0, 0, 1)


@pytest.mark.parametrize("count", [1, 2])
def test_a_short_sample_shows_filling_by_its_output(workspace, tmp_path, count):
    sums = [["Sum"], ["=M!B2"], *filled(["=A{p}+M!B{r}"], 3, count + 1)]
    path = save_workbook(tmp_path / "M.xlsx", {"M": [row[:2] for row in BILL[: count + 1]], "Sums": sums})
    workspace.add(path, cells_in={"Lines": f"M!A1:B{count + 1}"}, cells_out={"Out": f"Sums!A1:A{count + 1}"})
    assert workspace.run("M", {"Lines": lines(1, 2, 3)})["Out"]["Sum"].tolist() == [[1, 2, 3], [1, 3, 6]][count - 1]


@pytest.mark.parametrize(
    ("cells", "count", "out", "said"),
    [
        ({"H1": "=B6"}, 7, "H1", "It reads the last stored row"),
        ({"H1": "=SUM(B5:B6)"}, 7, "H1", "It reads the last stored rows"),
        ({"H1": "=SUM(B2:B5)"}, 7, "H1", "all the stored rows but the last"),
        ({"H1": "=B5"}, 2, "H1", "a row that is past the end"),
        ({"H1": "=SUM(B4:B5)"}, 1, "H1", "All the rows that it reads are past the end"),
        ({"H1": "=SUM(B2:E6)"}, 7, "H1", "only partly in the columns"),
        ({"H1": '=SUMIF(B2:B6,">0",E2:E6)'}, 7, "H1", "whose lengths would differ"),
        ({"H1": '=SUM(INDIRECT("B2:B6"))+B2'}, 7, "H1", "has an address as text"),
        ({f"C{r}": f"=B{r}*E{r}" for r in range(2, 7)}, 7, "C1:C6", "would run out"),
        ({f"C{r}": f"=B{r}" for r in range(2, 9)}, 9, "C1:C8", "It is not filled that far"),
        ({f"C{r}": f"=B{r}" for r in range(2, 9)} | {"B8": 1}, 7, "C1:C8", "through what lies after the range"),
        ({f"C{r}": f"=B{r}" for r in range(2, 6)} | {"C6": "=B6+100"}, 7, "C1:C6", "It reads the last stored row"),
        ({"C2": ArrayFormula("C2:C6", "=B2:B6*2"), "H1": "=C2"}, 7, "H1", "cannot change its size"),
        ({}, 7, "B6", "is one of the rows that change"),
        ({}, 7, "A1:E6", "do not change length with the others"),
    ],
)
def test_a_length_with_two_readings_fails(workspace, tmp_path, cells, count, out, said):
    typed = {f"{column}{row}": row for column in "ABE" for row in range(2, 7)}
    headers = {"A1": "Item", "B1": "Count", "C1": "Result", "E1": "Weight"}
    path = save_workbook(tmp_path / "M.xlsx", {"M": typed | headers | cells})
    workspace.add(path, cells_in={"Lines": "M!A1:B6"}, cells_out={"Out": f"M!{out}"})
    with pytest.raises(PebbleflowError, match=f'"Lines" has {count} rows in place of the stored 5. .*{said}'):
        workspace.run("M", {"Lines": [{"Item": 1, "Count": 1}] * count})
