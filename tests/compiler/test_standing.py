"""A workbook that does not read as tables is taken as it stands, and no result is left out in silence."""

import json

import pytest
from openpyxl import load_workbook

from pebbleflow import PebbleflowError, Workspace
from tests.helpers.reference_workbooks import SHARED, needs
from tests.helpers.workbooks import filled, save_workbook

GAP = "#NOT CALCULATED"
DATA = [["Key", "Amount"], ["a", 1], ["b", 2], ["c", 3]]
DOUBLED = [["Key", "Double"], *filled(["=Data!A{r}", "=Data!B{r}*2"], 2, 4)]
FIVE_ROWS = {"Data": [{"Key": f"k{number}", "Amount": number} for number in range(1, 6)]}
TWICE = {
    "Data": [["Amount", "Amount"], [1, 10], [2, 20], [3, 30]],
    "Out": {"A1": "Parts", "B1": 4, "A2": "Each", "B2": "=SUM(Data!A2:B4)/B1", "A3": "Broken", "B3": "=1/0"},
}


@pytest.fixture
def run(tmp_path):
    """Adds and runs a workbook. Gives the result's cells, and all that `add` and `run` had to say."""
    workspace = Workspace.init(tmp_path)

    def add_and_run(sheets, inputs=None, notes=None, **options):
        path = save_workbook(tmp_path / "Model.xlsx", sheets, notes) if isinstance(sheets, dict) else sheets
        workspace.add(path, name="Model")
        described = workspace.pebble("Model").description
        record = workspace.run("Model", inputs, output=tmp_path / "result.xlsx", **options).record
        book = load_workbook(tmp_path / "result.xlsx")
        cells = {s.title: {c.coordinate: c.value for row in s for c in row if c.value is not None} for s in book}
        del cells["Run"]
        said = [*described.notices, *(text for sheet in described.sheets for text in sheet.notices), *record.notices]
        return cells, "\n".join(said)

    return add_and_run


def test_it_says_why_and_gives_every_sheet_with_its_own_errors(run):
    cells, said = run(TWICE, set={"Parts": 2})
    assert list(cells) == ["Data", "Out"]
    assert (cells["Out"]["B2"], cells["Out"]["B3"]) == (33, "#DIV/0!")
    assert 'Data!B1: The header "Amount" is there twice' in said
    assert "error value in Out!B3" in said


WINDOWS = ["=SUM(Data!B2:B4)", "=SUM(Data!B3:B4)"]
MACRO = {"A1": "=2*3", "A2": "=A1+1", "A3": "=A2+1", "C1": "=MYMACRO(A1)", "C2": "=IFERROR(C1,0)"}


@pytest.mark.parametrize(
    ("sheets", "options", "message"),
    [
        (TWICE, {"inputs": FIVE_ROWS}, "(?s)has no input.*did not read as tables.*is there twice"),
        (TWICE, {"inputs": FIVE_ROWS["Data"]}, "(?s)matches no input.*did not read as tables.*is there twice"),
        (TWICE, {"set": {"Parts": 0}}, "Out!B2 is #DIV/0!"),
        (TWICE, {"notes": {"Out!A1": "pebblestream:out"}}, "is there twice"),
        (TWICE, {"notes": {"Out!A1": "workflow-each"}}, "workflow-each"),
        ({"Data": DATA, "Out": [["All", "Some"], WINDOWS]}, {}, "may mean rows"),
        ({"Data": DATA, "Out": [["X"], *filled(["=MYMACRO(Data!B{r})"], 2, 4)]}, {}, "MYMACRO is not supported"),
        ({"Out": MACRO | {"A1": "=MYMACRO(2)"}}, {}, "MYMACRO is not supported"),
    ],
)
def test_what_is_still_an_error(run, sheets, options, message):
    with pytest.raises(PebbleflowError, match=message):
        run(sheets, **options)


def test_two_readings_in_a_report_make_it_stand(run):
    cells, said = run({"Data": DATA, "Out": {"B2": WINDOWS[0], "D5": WINDOWS[1]}})
    assert cells["Out"] == {"B2": 6, "D5": 5}
    assert "may mean rows" in said


def test_a_version_that_was_stored_as_tables_stays_so(run, tmp_path):
    run({"Data": DATA, "Out": {"B2": WINDOWS[0], "D5": WINDOWS[1]}})
    (path,) = tmp_path.glob("library/versions/*/1/manifest.json")
    path.write_text(json.dumps({k: v for k, v in json.loads(path.read_bytes()).items() if k != "may_stand"}))
    assert Workspace(tmp_path).run("Model", {"Data": FIVE_ROWS["Data"][:3]}).record.status == "done"


def test_a_macro_in_a_corner_is_left_out_visibly_with_what_reads_it(run):
    cells, said = run({"Out": MACRO})
    assert cells["Out"] == {"A1": 6, "A2": 7, "A3": 8, "C1": GAP, "C2": GAP}
    assert "Out!C1 and 1 more cannot be calculated" in said


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("=MAX(B2:B4)", 10), ("=1/(SUM(B2:B4)-30)", "#DIV/0!"), ("=MYMACRO(B2)", GAP), ("=B4+1", GAP)],
)
def test_a_formula_beside_a_table_is_added_and_never_fails_the_run(run, formula, expected):
    out = [[*DOUBLED[0]], [*DOUBLED[1], None, "Figure", formula], *DOUBLED[2:], ["Total", "=SUM(B2:B4)"]]
    cells, _ = run({"Data": DATA, "Out": out}, FIVE_ROWS)
    assert [cells["Out"][f"B{row}"] for row in range(1, 7)] == ["Double", 2, 4, 6, 8, 10]
    assert len(cells["Out"]) == 12
    others = {"A1": "Key", "B1": "Double", "D2": "Figure", "E2": expected, "A5": "Total", "B5": 30}
    assert cells["Out (other cells)"] == others


SETTINGS = {
    "Data": DATA,
    "Settings": [["Rate", 3], ["Cap", 9], ["Total", "=SUM(Data!B2:B4)*B1"]],
    "Out": [["X"], *filled(["=MIN(Data!B{r}*Settings!$B$1,Settings!$B$2)"], 2, 4)],
}


def test_a_formula_among_parameters_is_a_result(run):
    assert run(SETTINGS, FIVE_ROWS)[0]["Settings"]["B3"] == 45


def test_a_pebble_that_runs_on_each_row_names_what_it_leaves_out(run):
    cells, said = run(SETTINGS, FIVE_ROWS, {"Data!A1": "pebblestream:workflow-each"})
    assert list(cells) == ["Out"]
    assert "without the formulas in Settings!B3" in said


@needs("real-models")
def test_retirement_gives_its_years_beside_its_salaries(run):
    path = SHARED / "real-models" / "Retirement.xlsx"
    cells, _ = run(path)
    assert cells["Inputs and Outputs"]["B18"] == load_workbook(path, data_only=True)["Inputs and Outputs"]["B18"].value
    assert "Salary" in cells


@needs("real-models")
@pytest.mark.parametrize("name", ["Inventory", "Ranges"])
def test_a_model_that_was_refused_gives_what_excel_saved(run, name):
    cells, _ = run(path := SHARED / "real-models" / f"{name}.xlsx")
    for sheet in load_workbook(path, data_only=True):
        saved = {cell.coordinate: cell.value for row in sheet for cell in row if isinstance(cell.value, int | float)}
        assert {at: cells[sheet.title][at] for at in saved} == pytest.approx(saved)
