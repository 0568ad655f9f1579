"""Workbooks that are set to "precision as displayed". The expected values are arithmetic."""

import pandas as pd
import pytest
from openpyxl.worksheet.formula import ArrayFormula

import pebbleflow
from tests.helpers.workbooks import build_workbook, filled


def saved(path, sheets, formats, notes=None):
    book = build_workbook(sheets, notes, formats)
    book.calculation.fullPrecision = False
    book.save(path)
    return path


ROUNDED = [
    ("=1/3", "0.00", 0.33),
    ("=-2.675", "#,##0.00_);(#,##0.00)", -2.68),
    ("=-2/3", "0.00;(0.0)", -0.7),
    ("=1/3", "0.0%", 0.333),
    ("=1234567", '#,##0,"k"', 1_235_000),
    ("=1234567", "0.00E+00", 1_230_000),
    ("=1.3", "# ?/4", 1.25),
    ("=0.34", "# ?/?", 1 / 3),
    ("=1/3", "General", 1 / 3),
    ("=45000.75", "yyyy-mm-dd", 45000.75),
    ("=1/3", ";;;", 1 / 3),
    (0.125, "0.00", 0.13),
]


def test_a_cell_holds_what_its_format_shows(tmp_path):
    rows = [[typed, f"=A{row}*3"] for row, (typed, _, _) in enumerate(ROUNDED, 1)]
    formats = {f"S!A{row}": code for row, (_, code, _) in enumerate(ROUNDED, 1)}
    cells = pebbleflow.calculate(saved(tmp_path / "Shown.xlsx", {"S": rows}, formats))["S"]
    assert [cells[f"B{row + 1}"] for row in range(len(rows))] == [3 * shown for _, _, shown in ROUNDED]


def test_an_array_is_rounded_by_each_of_its_cells(tmp_path):
    sheets = {"S": {"A1": ArrayFormula("A1:A3", "={1;1;1}/3")}}
    cells = pebbleflow.calculate(saved(tmp_path / "Shown.xlsx", sheets, {"S!A1": "0.0", "S!A2": "0.000"}))["S"]
    assert cells == {"A1": 0.3, "A2": 0.333, "A3": 1 / 3}


def test_supplied_rows_running_totals_and_the_row_under_them(workspace, tmp_path):
    lines = filled(["=In!A{r}/3", "=N(B{p})+A{r}+0.004"], 2, 4)
    sheets = {
        "In": [["Amount"], [1], [2], [3]],
        "Out": [["Third", "So far"], *lines, ["=SUM(A2:A4)"]],
        "Sums": [["Total"], ["=Out!A5"]],
    }
    formats = {f"{place}{row}": "0.00" for place in ("Out!A", "Out!B") for row in (2, 3, 4)}
    formats |= {"Out!A5": "0"} | {f"In!A{row}": "0.0" for row in (2, 3, 4)}
    book = saved(tmp_path / "Thirds.xlsx", sheets, formats)
    result = workspace.run(book, {"In": pd.DataFrame({"Amount": [1.04] * 305})}, all_sheets=True)
    assert list(result["Out"]["Third"])[:305] == [0.33] * 305
    assert list(result["Out"]["So far"])[:305] == [33 * row / 100 for row in range(1, 306)]
    assert list(result["Sums"]["Total"]) == [101]
    assert workspace.explain("last", "Thirds", tmp_path / "x.xlsx").notices == []


@pytest.mark.parametrize("mode", ["each", "group"])
def test_a_batch_of_executions(workspace, tmp_path, mode):
    sheets = {"In": [["Key", "Amount"], ["a", 1], ["a", 2]], "Out": [["Third"], *filled(["=In!B{r}/3"], 2, 3)]}
    notes = {"In!A1": f"pebblestream:workflow-{mode}"}
    book = saved(tmp_path / "Thirds.xlsx", sheets, {"Out!A2": "0.0", "Out!A3": "0.0"}, notes)
    given = pd.DataFrame({"Key": list("abbbc"), "Amount": [1, 2, 4, 5, 7]})
    assert list(workspace.run(book, {"In": given})["Out"]["Third"]) == [0.3, 0.7, 1.3, 1.7, 2.3]


def test_parameters_and_named_cells_are_rounded_like_typed_values(workspace, tmp_path):
    sheets = {"In": [["Amount"], [1]], "Terms": [["Rate", 0.1], ["Cap", 9]], "Out": [["Fee"], ["=In!A2*Terms!$B$1"]]}
    workspace.add(saved(tmp_path / "Fees.xlsx", sheets, {"Terms!B1": "0%"}))
    assert list(workspace.run("Fees", {"In": [{"Amount": 100}]}, set={"Rate": 0.254})["Out"]["Fee"]) == [25]
    model = saved(tmp_path / "Model.xlsx", {"S": [["Price", 2], ["Third", "=B1/3"]]}, {"S!B1": "0", "S!B2": "0.00"})
    workspace.add(model, cells_in={"Price": "S!B1"}, cells_out={"Third": "S!B2"})
    assert list(workspace.run("Model", [{"Price": 1.2}, {"Price": 4.6}])["Model Results"]["Third"]) == [0.33, 1.67]
