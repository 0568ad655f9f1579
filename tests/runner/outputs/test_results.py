"""What a result holds, where it goes, and the record that is kept."""

import hashlib
import io
import json

import pandas as pd
import pytest

from pebbleflow.cli.progress import TerminalProgress
from tests.helpers.shop import PEBBLES, add_pebble, make_workflow, rows_of, write_csv
from tests.helpers.workbooks import save_workbook

ORDERS = [["A", "Ann", "Nut", 1], ["B", "Ann", "Bolt", 2]]


@pytest.mark.parametrize(
    ("pebbles", "keep", "all_sheets", "sheets"),
    [
        (["Price", "Per Customer"], [], False, ["Customers"]),
        (["Price", "Per Customer"], ["Working"], False, ["Working", "Customers"]),
        (["Price", "Per Customer"], [], True, ["Working", "Lines", "Customers"]),
        (["Price", "Double"], [], False, ["Lines (Price)", "Lines (Double)"]),
    ],
)
def test_the_sheets_of_a_result(workspace, pebbles, keep, all_sheets, sheets):
    make_workflow(workspace, *pebbles, keep=keep)

    assert list(workspace.run("Shop", all_sheets=all_sheets)) == sheets


def test_the_summary_and_the_run_sheet_say_what_was_run(cli, workspace, tmp_path):
    make_workflow(workspace, "Price", "Per Customer")
    digest = hashlib.sha256(write_csv(tmp_path / "orders.csv", ORDERS).read_bytes()).hexdigest()

    ran = cli("run", "Shop", "-i", "orders.csv", "--set", "Fee=4", "--seed", "7", "--as-of", "2026-03-31")

    assert ran.stderr == ""
    assert ["Per", "Customer@1", "group", "2", "1", "1"] in [line.split() for line in ran.stdout.splitlines()]
    run = [
        [cell for cell in row if cell is not None]
        for row in rows_of(pd.read_excel("output/Shop.xlsx", "Run", engine="openpyxl"))
    ]
    for line in (
        ["Price", "Price", 1, "each", 2, 2, 0, 2, "done"],
        ["orders.csv", digest],
        ["Prices", "stored values"],
        ["Settings!Fee", "4"],
        ["Seed (RAND)", "7"],
        ["As of (TODAY and NOW)", "2026-03-31 00:00:00"],
    ):
        assert line in run


def test_a_terminal_shows_a_bar_for_each_step_under_its_plain_name(workspace, monkeypatch):
    make_workflow(workspace, "Price")
    add_pebble(workspace, "Per Customer")
    workspace.workflows.add("Shop", ["Per Customer"], step="[bold]Sums")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")

    workspace.run("Shop", progress=TerminalProgress())

    assert all(text in terminal.getvalue() for text in ("Price", "[bold]Sums", "100%", "1 execution"))


def test_a_users_own_sheet_called_run_and_a_sheet_that_is_no_table(cli, tmp_path):
    sheets = {"Sales": [["Amount"], [1], [2]], "Run": {"A1": "Sales report", "B3": "Sum", "C3": "=SUM(Sales!A:A)"}}
    save_workbook(tmp_path / "Model.xlsx", sheets)

    cli("run", "Model.xlsx")

    result = pd.read_excel("output/Model.xlsx", None, header=None, engine="openpyxl")
    assert list(result) == ["Run", "Run (pebbleflow)"]
    assert rows_of(result["Run"])[2] == [None, "Sum", 3]
    assert not (tmp_path / ".pebbleflow").exists()


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("-o new/r.xlsx", "new/r.xlsx"),
        ("-o r", "r.xlsx"),
        ("-o new/", "new/Price.xlsx"),
        ("--format csv", "output/Price/Lines.csv"),
        ("--format parquet -o r", "r/Lines.parquet"),
    ],
)
def test_where_a_result_goes(cli, workspace, tmp_path, arguments, written):
    add_pebble(workspace, "Price")

    cli("run", "Price", *arguments.split())

    assert (tmp_path / written).is_file()


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("Price -i orders.xlsx -o ./orders.xlsx", 1, "would replace an input"),
        ("Price -i Orders=data/Lines.csv -o data --format csv", 1, "would replace an input"),
        ("Price -o library/Price.xlsx", 1, "cannot go into the library"),
        ("Price.xlsx -o Price.xlsx", 1, "would replace the workbook that is being run"),
        ("Price -o r.csv", 2, '-o "r" --format csv'),
        ("Price -o r.xlsx --format csv", 2, "writes a folder"),
    ],
)
def test_a_result_replaces_no_input_or_pebble(cli, workspace, tmp_path, arguments, status, said):
    add_pebble(workspace, "Price")
    save_workbook(tmp_path / "orders.xlsx", {"Orders": PEBBLES["Price"][0]["Orders"]})
    cli("run", "Price", "-o", "data", "--format", "csv")
    write_csv(tmp_path / "data/Lines.csv", ORDERS)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.suffix in (".xlsx", ".csv")}

    assert said in cli("run", *arguments.split(), status=status).stderr
    assert {path: path.read_bytes() for path in before} == before


def test_runs_are_listed_and_shown(cli, workspace, tmp_path):
    add_pebble(workspace, "Price")
    assert "no runs yet" in cli("runs", "list").stderr
    cli("run", "Price")
    cli("run", "Price", "-i", write_csv(tmp_path / "orders.csv", [["[/x]", "Bo", "Gold", 1]]), status=1)

    failed, done = json.loads(cli("runs", "list", "--json").stdout)

    assert (failed["status"], done["status"], done["format"]) == ("failed", "done", 1)
    assert cli("runs", "list").stdout.splitlines()[1].split()[:3] == [failed["id"], "Price", "failed"]
    assert "Orders row 2 (Order [/x])" in cli("runs", "show", "last").stdout
    assert "Lines: 1 row" in cli("runs", "show", done["id"][-6:]).stdout
    assert 'There is no run "zzz"' in cli("runs", "show", "zzz", status=1).stderr


@pytest.mark.parametrize(("text", "said"), [('{"format": 2}', "Upgrade pebbleflow"), ("{", "cannot be read")])
def test_a_record_that_cannot_be_read_blocks_no_other(cli, workspace, tmp_path, text, said):
    add_pebble(workspace, "Price")
    cli("run", "Price")
    (tmp_path / ".pebbleflow/runs/odd.json").write_text(text)

    assert said in cli("runs", "show", "odd", status=1).stderr
    assert len(json.loads(cli("runs", "list", "--json").stdout)) == 1
