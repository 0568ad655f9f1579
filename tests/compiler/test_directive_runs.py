"""Pebbles with transforms and checks, from supplied files to reports and explanations."""

import pytest
from openpyxl import load_workbook

from pebbleflow.values import CellError
from tests.compiler.parse.test_directives import MODES, note
from tests.helpers.compiling import DATA
from tests.helpers.saved_values import save_calculated
from tests.helpers.workbooks import filled, save_workbook


def rows_of(path, sheet, *, values=True):
    return [list(row) for row in load_workbook(path, data_only=values)[sheet].iter_rows(values_only=True)]


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("broken", ["Data", "Rates"])
def test_a_broken_check_names_the_row_of_the_file(cli, tmp_path, mode, broken):
    sheets = {"Data": DATA, "Rates": [["Key", "Rate"], ["a", 1], ["b", 2]], "Out": [["Amount", "Rate"]]}
    notes = {"Data!A1": note(f"workflow-{mode}"), "Out!A1": note("from(Data)", "join(Rates)")}
    book = save_workbook(tmp_path / "P.xlsx", sheets, notes | {f"{broken}!B1": note('allowed-values(">0")')})
    data = written(tmp_path / "Data.csv", "May\n\nKey,Amount\na,1\nb,2\n\na,-3\n")
    rates = written(tmp_path / "Rates.csv", "Key,Rate\n\n\n\n\n\na,1\nb,-1\n")
    said = cli("run", book, "-i", data, "-i", rates, status=1).stderr
    assert {"Data": "Data row 7", "Rates": "Rates row 8"}[broken] in said


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Key,Unit\nID,Name\na,kg\n", [["a", "kg"]]),
        ("Unit;Key\nname;id\nkg;a\n", [["a", "kg"]]),
        ("Key,Unit\na,kg\nID,Name\n", [["a", "kg"], ["ID", "Name"]]),
        ("Key,Unit\nID,kg\n", [["ID", "kg"]]),
        ("Key,Unit\nID,Name\n", []),
    ],
)
def test_further_header_rows_are_skipped_only_when_they_are_the_samples(cli, tmp_path, text, expected):
    sheets = {"Data": [["Key", "Unit"], ["ID", "Name"], ["x", "m"]], "Out": [["Key", "Unit"]]}
    book = save_workbook(
        tmp_path / "P.xlsx", sheets, {"Data!A1": note("header-count(2)"), "Out!A1": note("from(Data)")}
    )
    cli("run", book, "-i", written(tmp_path / "Data.csv", text), "-o", tmp_path / "r.xlsx")
    assert rows_of(tmp_path / "r.xlsx", "Out")[1:] == expected


@pytest.mark.parametrize(
    ("mode", "choice", "expected"),
    [
        ("all", [], [["a", 4, 3], ["b", 2, 6], ["a", 0, 9]]),
        ("each", ["--row", "3"], [["b", 2, 6]]),
        ("group", ["--key", "a"], [["a", 4, 3], ["a", 0, 9]]),
    ],
)
def test_explain_writes_transformed_columns_as_values(cli, tmp_path, mode, choice, expected):
    cli("init")
    sheets = {
        "Data": DATA,
        "Sorted": [["Key", "Amount", "Ratio"], ["old", 1, "=12/B2"], ["older", 2], ["oldest", 3], ["stale", 4]],
        "Out": [["Ratio"], *filled(["=Sorted!C{r}"], 2, 5)],
    }
    notes = {
        "Data!A1": note(f"workflow-{mode}"),
        "Sorted!A1": note("from(Data)", "sort(Amount:desc)", "div/0(worksheet, 9)"),
    }
    data = written(tmp_path / "Data.csv", "Key,Amount\na,0\nb,2\na,4\n")
    cli("run", save_workbook(tmp_path / "P.xlsx", sheets, notes), "-i", data)
    cli("explain", "last", "P", *choice, "-o", tmp_path / "e.xlsx")
    assert rows_of(tmp_path / "e.xlsx", "Sorted")[1:] == expected
    assert rows_of(tmp_path / "e.xlsx", "Sorted", values=False)[1] == [*expected[0][:2], "=12/B2"]
    assert rows_of(tmp_path / "e.xlsx", "Out")[1:] == [row[2:] for row in expected]


@pytest.mark.parametrize(
    ("notes", "status"),
    [({}, 0), ({"Work!B1": note("fail")}, 1), ({"Out!A1": note("from(Work)", "filter(Low)")}, 1)],
)
def test_the_proof_covers_what_checks_and_transforms_read(cli, tmp_path, notes, status):
    work = {
        "A1": "Twice",
        "B1": "Low",
        "A2": ("=In!A2*2", 2),
        "B2": ("=A2<0", True),
        "A3": ("=In!A3*2", 4),
        "B3": ("=A3<0", False),
    }
    sheets = {
        "In": {"A1": "N", "A2": 1, "A3": 2},
        "Work": work,
        "Out": {"A1": "Twice"},
        "Sum": {"A1": "Sum", "A2": ("=SUM(Work!A2:A3)", 6)},
    }
    cli("check", save_calculated(tmp_path / "P.xlsx", sheets, notes), status=status)


def test_errors_that_excel_saved_under_div0_are_no_difference(cli, tmp_path):
    out = {"A1": "Share", "B1": "Safe", "A2": ("=1/In!A2", CellError.DIV0), "B2": ("=IFERROR(A2,5)", 5)}
    book = save_calculated(
        tmp_path / "P.xlsx", {"In": {"A1": "N", "A2": 0}, "Out": out}, {"Out!A1": note("div/0(column, 3)")}
    )
    assert "2 of 2 cells match" in cli("check", book).stdout
    cli("run", book, "-o", tmp_path / "r.xlsx")
    assert rows_of(tmp_path / "r.xlsx", "Out")[1:] == [[3, 3]]
