from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from pebbleflow.runner.past.result import kept_by
from pebbleflow.second_opinion.findings import Verification
from pebbleflow.second_opinion.result_check import ResultCheck
from tests.helpers.workbooks import filled, save_workbook

ORDERS = pd.DataFrame(
    {
        "Item": ["=1+1", "007", 'é,"\n', "'-x", None],
        "Price": [1 / 3, 1e20, -2.5, 700, 0],
        "When": [datetime(2026, 3, day, 9, 30, 15) for day in range(1, 6)],
    }
)


@pytest.fixture
def pebble(tmp_path):
    formulas = ['=Orders!A{r}&""', "=Orders!B{r}*2", "=Orders!C{r}+1/7", '=IF(Orders!B{r}>0,TRUE,"")', "=1/7"]
    sheets = {
        "Orders": [["Item", "Price", "When"], *[["a", 1, datetime(2026, 1, 1, 1)]] * 2],
        "Out": [["Item", "Double", "Due", "Sold", "Time"], *filled(formulas, 2, 3)],
        "Report": {"B3": "Total", "C3": "=SUM(Orders!B:B)", "B5": "Last", "C5": "=INT(MAX(Orders!C:C))"},
    }
    formats = {"Out!C2": "yyyy-mm-dd hh:mm", "Out!C3": "yyyy-mm-dd hh:mm", "Report!C5": "d mmm yyyy"}
    return save_workbook(tmp_path / "P.xlsx", sheets, formats=formats | {"Out!E2": "hh:mm", "Out!E3": "hh:mm"})


def checked(workspace, run="last"):
    record, findings = workspace.run_record(run), Verification("", "", 0)
    ResultCheck(workspace.root, workspace._library, record, kept_by(workspace.root, record), findings)
    return findings


def differences(workspace):
    return [f"{one.place}: {one.what}".replace(" in the result file", "") for one in checked(workspace).disagreements]


def edit_workbook(path, sheet="Out", cell="B5"):
    book = load_workbook(path)
    book[sheet][cell] = 1401
    book.save(path)


def edit_csv(folder):
    (folder / "Out.csv").write_bytes((folder / "Out.csv").read_bytes().replace(b",1400,", b",1401,"))


def edit_parquet(folder):
    path = next(path for path in [folder / "Out.parquet", *folder.glob("Out.parquet/*.parquet")] if path.is_file())
    table = pq.read_table(path)
    values = [value + (value == 1400) for value in table["Double"].to_pylist()]
    pq.write_table(table.set_column(1, "Double", pa.array(values)), path)


@pytest.mark.parametrize(
    "name, options, edit",
    [
        ("out.xlsx", {}, edit_workbook),
        ("out", {"format": "csv"}, edit_csv),
        ("out", {"format": "parquet", "source_rows": True}, edit_parquet),
        ("out", {"partitioned": True}, edit_parquet),
    ],
)
def test_a_result_is_as_it_was_given_until_a_cell_is_changed(workspace, pebble, tmp_path, name, options, edit):
    workspace.run(pebble, ORDERS, output=tmp_path / name, **options)
    assert differences(workspace) == []
    assert {sheet.sheet: sheet.cells > 0 for sheet in checked(workspace).sheets} == {"Out": True, "Report": True}
    edit(tmp_path / name)
    assert differences(workspace) == ["Out!B5: Double is 1401, and the run gave 1400."]


def test_totals_and_reports_are_compared(workspace, pebble, tmp_path):
    workspace.run(pebble, ORDERS[2:], output=(path := tmp_path / "out.xlsx"), sum=["Out"], by=["Item"])
    assert differences(workspace) == []
    edit_workbook(path, "Out Totals", "B2")
    edit_workbook(path, "Report", "E1")
    assert sorted(differences(workspace)) == [
        "'Out Totals'!B2: Double is 1401, and the run gave -5.",
        "Report!E1: It is 1401, and the run gave empty.",
    ]


def test_missing_rows_columns_and_sheets_differ(workspace, pebble, tmp_path):
    workspace.run(pebble, ORDERS, output=(path := tmp_path / "out.xlsx"))
    book = load_workbook(path)
    book["Out"].delete_rows(6)
    book["Out"].delete_cols(1)
    del book["Report"]
    book.save(path)
    found = differences(workspace)
    assert found[:2] == ["Out: It has 4 rows, and the run gave 5.", 'Out: It has no column "Item".']
    assert found[-1].startswith("Report: It is missing")
    path.write_bytes(b"no workbook")
    assert [one.split(" (")[0] for one in differences(workspace)] == [
        f"{sheet}: It is missing or cannot be read" for sheet in ("Out", "Report")
    ]


def test_a_file_that_a_later_run_replaced_is_not_taken_for_tampering(workspace, pebble, tmp_path):
    first = workspace.run(pebble, ORDERS, output=tmp_path / "out.xlsx").record
    second = workspace.run(pebble, ORDERS[:2], output=tmp_path / "out.xlsx").record
    found = checked(workspace, first.id)
    assert not (found.file or found.disagreements) and f"Run {second.id} has since replaced" in found.unfinished[0]
    (tmp_path / "out.xlsx").unlink()
    assert "no longer there" in checked(workspace).unfinished[0]


def test_a_result_that_was_never_written_is_not_missed_and_one_at_a_url_is(workspace, pebble):
    workspace.run(pebble, ORDERS)
    assert not checked(workspace).unfinished and "no result file" in checked(workspace).notices[0]
    workspace.run(pebble, ORDERS, output="memory://verified/out", partitioned=True)
    assert "uses no network" in checked(workspace).unfinished[0]


def test_statements_that_were_changed_deleted_or_replaced_are_found(workspace, tmp_path):
    sheets = {"In": [["Rep", "Sales"], ["Ann", 1]], "Note": {"B2": "Due", "C4": "=In!B2*2"}}
    pebble = save_workbook(tmp_path / "P.xlsx", sheets, {"In!A1": "pebblestream:workflow-each"})

    def run(sales):
        rows = pd.DataFrame({"Rep": ["Ann", "Bob"], "Sales": [sales, 2]})
        return workspace.run(pebble, rows, render=["Note"], output=tmp_path / "to/{Rep}.xlsx").record.id

    first, _ = run(1), run(5)
    found = checked(workspace)
    assert (found.unfinished, found.disagreements, found.statements) == ([], [], 2)
    assert "replaced" in checked(workspace, first).unfinished[0]
    edit_workbook(tmp_path / "to/Ann.xlsx", "Note", "C4")
    (tmp_path / "to/Bob.xlsx").unlink()
    found = checked(workspace)
    assert [Path(one.place).name for one in found.disagreements] == ["Ann.xlsx"] and "Bob.xlsx" in found.unfinished[0]


def test_the_servers_stored_result_is_read(workspace, pebble):
    from pebbleflow.automation.retention import RunFiles
    from pebbleflow.runner.options import RunControl, RunOptions

    (files := RunFiles(workspace.root)).results.mkdir(parents=True)
    for id, orders in (("other", ORDERS.assign(Price=700)), ("served", ORDERS)):
        control = RunControl(frames=False, save_to=files.result(id), run_id=id)
        workspace._run(workspace.plan(pebble), RunOptions(inputs=orders), control)
    assert differences(workspace) == [] and checked(workspace).file == str(files.result("served"))
    files.result("other").replace(files.result("served"))
    assert "Out!B4: Double is 1400, and the run gave -5." in differences(workspace)
    files.result("served").unlink()
    assert "no longer has" in checked(workspace).unfinished[0]
