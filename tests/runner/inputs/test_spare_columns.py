"""A supplied column that the sample lacks is refused where Excel would have read it, and ignored elsewhere."""

import pytest
from openpyxl.worksheet.table import Table

import pebbleflow
from tests.helpers.workbooks import build_workbook, filled, save_workbook

SAMPLE = [["ID", "Jan", "Feb"], ["a", 1, 2], ["b", 3, 4]]
MARCH = "ID,Jan,Feb,Mar\nx,10,20,30\ny,40,50,60\n"
NOTES = "ID,Jan,Feb,Notes,Empty\nx,10,20,late,\ny,40,50,,\n"
BETWEEN = "ID,Jan,Mar,Feb\nx,10,30,20\ny,40,60,50\n"
FIRST = "Mar,ID,Jan,Feb\n30,x,10,20\n60,y,40,50\n"
SETTINGS = {"Settings": [["Month", "Feb"], ["Scale", 1]]}
BY_SETTING = "=INDEX(Data!$A:$Z,ROW(),MATCH(Settings!$B$1,Data!$1:$1,0))*Settings!$B$2"


def pebble(formula):
    out = [["ID", "Result"], *filled(["=Data!A{r}", formula], 2, 3)]
    book = build_workbook({"Data": SAMPLE, **(SETTINGS if "Settings" in formula else {}), "Out": out})
    if "Months" in formula:
        book["Data"].add_table(Table(displayName="Months", ref="A1:C3"))
    return book


def results(folder, book, text, name="Data", **options):
    book.save(folder / "Pebble.xlsx")
    (folder / "given.csv").write_text(text)
    workspace = pebbleflow.Workspace(folder, notify=lambda _: None)
    return list(workspace.run(str(folder / "Pebble.xlsx"), {name: folder / "given.csv"}, **options)["Out"]["Result"])


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("=SUM(Data!B{r}:M{r})", MARCH),
        ("=SUM(Data!B{r}:M{r})", FIRST),
        ("=SUM(Data!{r}:{r})", MARCH),
        ("=SUM(Data!B{r}:C{r})", BETWEEN),
        ("=Data!C{r}+Data!D{r}", MARCH),
        ("=COUNTA(Data!$1:$1)", MARCH),
        ("=VLOOKUP(Data!A{r},Data!$A:$Z,4,FALSE)", MARCH),
        ("=VLOOKUP(Data!A{r},Data!$A:$Z,Data!B{r}/10+1,FALSE)", MARCH),
        ('=IFERROR(INDEX(Data!$A:$Z,ROW(),MATCH("mar",Data!$1:$1,0)),0)', MARCH),
        ('=IFERROR(HLOOKUP("Mar",Data!$A$1:$Z$99,ROW(),FALSE),0)', MARCH),
        ("=SUM(OFFSET(Data!B{r},0,0,1,12))", MARCH),
        ("=SUM(Months[])", MARCH),
    ],
)
def test_a_column_that_a_formula_would_read_is_refused(tmp_path, formula, text):
    with pytest.raises(pebbleflow.PebbleflowError, match=r'Out!B2 of Pebble would read the column "Mar"'):
        results(tmp_path, pebble(formula), text)


@pytest.mark.parametrize(
    ("formula", "text", "expected"),
    [
        ("=SUM(Data!B{r}:C{r})", MARCH, [30, 90]),
        ("=SUM(Data!B{r}:C{r})", FIRST, [30, 90]),
        ("=Data!B{r}+Data!C{r}", BETWEEN, [30, 90]),
        ("=SUM(Data!B{r}:M{r})", NOTES, [30, 90]),
        ("=SUM(Data!B{r}:D{r})", "ID,Jan,Feb,Notes,Year\nx,10,20,late,2026\n", [30]),
        ("=VLOOKUP(Data!A{r},Data!$A:$Z,3,FALSE)", MARCH, [20, 50]),
        ("=VLOOKUP(Data!A{r},Data!$A:$Z,COLUMN()+1,FALSE)", BETWEEN, [20, 50]),
        ('=INDEX(Data!$A:$Z,ROW(),MATCH("Feb",Data!$1:$1,0))', MARCH, [20, 50]),
        ('=HLOOKUP("feb",Data!$A$1:$Z$99,ROW(),FALSE)', MARCH, [20, 50]),
        ("=OFFSET(Data!A{r},0,2)", MARCH, [20, 50]),
        ("=VLOOKUP(Data!A{r},Months[],3,FALSE)", MARCH, [20, 50]),
        ("=SUM(Months[[Jan]:[Feb]])", MARCH, [120, 120]),
        (BY_SETTING, MARCH, [20, 50]),
    ],
)
def test_other_spare_columns_are_ignored(tmp_path, formula, text, expected):
    assert results(tmp_path, pebble(formula), text) == expected


def test_a_column_that_a_parameter_asks_for_is_refused(tmp_path):
    with pytest.raises(pebbleflow.PebbleflowError, match='would read the column "Mar"'):
        results(tmp_path, pebble(BY_SETTING), MARCH, set={"Month": "Mar"})


def test_a_lookup_table_with_more_periods_is_refused(tmp_path):
    out = [["ID", "Result"], *filled(["=Data!A{r}", "=IFERROR(HLOOKUP(Data!B{r},Rates!$A$1:$Z$2,2,FALSE),0)"], 2, 3)]
    sheets = {"Data": [["ID", "Month"], ["a", "Jan"], ["b", "Feb"]], "Rates": [["Jan", "Feb"], [1, 2]], "Out": out}
    path, rates = save_workbook(tmp_path / "Pebble.xlsx", sheets), [{"Jan": 1, "Feb": 2, "Mar": 3}]
    with pytest.raises(pebbleflow.PebbleflowError, match='would read the column "Mar"'):
        pebbleflow.Workspace(tmp_path).run(str(path), {"Data": [{"ID": "x", "Month": "Mar"}], "Rates": rates})


def test_a_column_of_an_earlier_step_is_refused(tmp_path):
    made = [["ID", "Jan", "Feb", "Mar"], *filled(["=Sales!A{r}", *["=Sales!B{r}"] * 3], 2, 3)]
    workspace = pebbleflow.Workspace.init(tmp_path)
    workspace.add(save_workbook(tmp_path / "Spread.xlsx", {"Sales": [["ID", "Sum"], ["a", 1], ["b", 2]], "Data": made}))
    pebble("=SUM(Data!B{r}:M{r})").save(tmp_path / "Pebble.xlsx")
    workspace.add(tmp_path / "Pebble.xlsx")
    workspace.workflows.create("Year", ["Spread", "Pebble"])
    with pytest.raises(pebbleflow.PebbleflowError, match='would read the column "Mar"'):
        workspace.run("Year")
