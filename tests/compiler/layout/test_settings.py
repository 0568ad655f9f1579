"""Labelled values that share a sheet with a table or a report."""

import json

import pytest
from openpyxl import load_workbook

from tests.compiler.layout.rows import DATA, HEADER, lengths, records, with_formula
from tests.helpers.workbooks import filled, save_workbook

ABOVE = {"Data": [["Sales"], ["Rate:", 2], [], [*HEADER, "Net"], *with_formula("=B{r}*$B$2", 5)]}
BESIDE = {"Data": [[*HEADER, "Net", None, "Rate", 2], *with_formula("=B{r}*$F$1", 2)]}
ON_RESULT = {
    "Data": DATA,
    "Out": [["Rate", 2], [*HEADER, "Net"], *filled(["=Data!A{p}", "=Data!B{p}", "=B{r}*$B$1"], 3, 5)],
}


def reading(reference, **others):
    net = filled(["=Data!A{r}", "=Data!B{r}", f"=B{{r}}*{reference}"], 2, 4)
    return {"Data": DATA, "Out": [[*HEADER, "Net"], *net], **others}


LAYOUTS = {
    "above": ABOVE,
    "beside": BESIDE,
    "on the result": ON_RESULT,
    "over a lookup table": reading(
        'Fees!$B$1*VLOOKUP("x",Fees!$A$4:$B$5,2,FALSE)', Fees=[["Rate", 2], [], ["Code", "Fee"], ["x", 1], ["y", 9]]
    ),
    "past a column of units": reading("P!$C$2", P=[["Parameter", "Unit", "Value"], ["Rate", "times", 2]]),
    "past a unit": reading("P!$C$1", P=[["Rate", "EUR/kg", 2]]),
}


@lengths
@pytest.mark.parametrize("layout", LAYOUTS)
def test_set(run_on, layout, n):
    (rows,) = run_on(LAYOUTS[layout], [HEADER, *records(n)], "--set", "rate=5").values()
    assert rows[1:] == [[item, amount, amount * 5] for item, amount in records(n)]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("sheets", "top", "options", "rate"),
    [
        (ABOVE, [["Sales"], ["Rate:", 7], [], HEADER], [], 7),
        (ABOVE, [["Rate", 7], [], HEADER], ["--set", "Rate=3"], 3),
        (ABOVE, [HEADER], [], 2),
        (BESIDE, [[*HEADER, None, "Rate", 7]], [], 7),
    ],
)
def test_a_supplied_sheet_brings_its_setting(run_on, sheets, top, options, rate, kind):
    rows = run_on(sheets, [*top, *records(4)], *options, kind=kind)["Data"]
    assert [row[2] for row in rows[1:]] == [rate, 2 * rate, 3 * rate, 4 * rate]


def test_an_extra_column_is_no_setting(run_on):
    assert run_on(ABOVE, [["Rate", *HEADER], [9, "k", 4]])["Data"][1:] == [["k", 4, 8]]


def test_files_that_disagree_are_refused(run_on, tmp_path):
    other = save_workbook(tmp_path / "other.xlsx", {"Data": [["Rate", 8], [], HEADER, *records(2)]})
    message = run_on(ABOVE, [["Rate", 7], [], HEADER, *records(2)], "-i", other, status=1)
    assert 'different values for "Rate"' in message


def test_a_report_that_starts_with_a_choice(run_on):
    figures = [["Amount", "=SUMIF(Data!A2:A4,B2,Data!B2:B4)"], ["Lines", "=COUNTIF(Data!A2:A4,B2)"]]
    sheets = {"Data": DATA, "Report": [["One item"], ["Item", "a"], *figures]}
    report = run_on(sheets, [HEADER, *records(6)], "--set", "Item=k5")["Report"]
    assert report == [["One item", None], ["Item", "k5"], ["Amount", 5], ["Lines", 1]]


@pytest.mark.parametrize("n", [1, 9])
def test_explain_shows_a_setting_beside_the_table(cli, workspace, tmp_path, n):
    sheet = [[*HEADER, "Net"], *with_formula("=B{r}*$F$6", 2), [], [None] * 4 + ["Rate", 2]]
    cli("add", save_workbook(tmp_path / "Model.xlsx", {"Data": sheet}))
    cli("run", "Model", "-i", save_workbook(tmp_path / "in.xlsx", {"Data": [HEADER, *records(n)]}), "--set", "Rate=5")
    cli("explain", json.loads(cli("runs", "list", "--json").stdout)[0]["id"], "Model", "-o", "explained.xlsx")
    shown = load_workbook(tmp_path / "explained.xlsx")["Data"]
    assert shown[shown["C2"].value.split("*")[1].replace("$", "")].value == 5


@pytest.mark.parametrize(("hint", "expected"), [("each", [5, 10, 15]), ('group("Item")', [15, 15])])
def test_a_setting_on_the_driving_sheet(run_on, hint, expected):
    data = [["Rate", 2], [f"pebblestream:workflow-{hint}"], HEADER, ["a", 100]]
    sheets = {"Data": data, "Out": [["Net"], ["=SUM(Data!B4:B9)*Data!$B$1"]]}
    rows = run_on(sheets, [HEADER, ["x", 1], ["x", 2], ["y", 3]], "--set", "Rate=5")["Out"]
    assert [net for (net,) in rows[1:]] == expected
