"""Columns of the driving data that are copied to the results."""

import csv
from datetime import date

import pandas as pd
import pytest

from pebbleflow.errors import PebbleflowError
from tests.helpers.scripts import write
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import save_workbook

LINES = [["Key", "Qty", "Share", None, "Total"], ["a", 1, "=12/B2", None, "=SUM(C2:C3)"], ["a", 2, "=12/B3"]]
ROWS = [
    {"ID": "00123", "Region": "N", "Key": "a", "Qty": 1},
    {"ID": "1234567890123456789", "Region": "S", "Key": "b", "Qty": 2},
    {"ID": "1.50", "Region": "N", "Key": "a", "Qty": 3},
]
IDS = [row["ID"] for row in ROWS]


def add(workspace, name, sheets=None, **interface):
    save_workbook(workspace.root / f"{name}.xlsx", sheets or {"M": LINES})
    workspace.add(workspace.root / f"{name}.xlsx", **interface)


@pytest.fixture
def each(workspace):
    add(workspace, "Each", cells_in={"Qty": "M!B2"}, cells_out={"Total": "M!E2", "Flows": "M!A1:C3"})
    return workspace


def values(result, sheet):
    return [tuple(row.values()) for row in result.rows(sheet)]


def test_the_command_keeps_values_as_they_are(each, cli):
    pd.DataFrame(ROWS).assign(Born="03/04/1980").to_csv(each.root / "in.csv", index=False)
    arguments = ["-i", each.root / "in.csv", "--carry", "id", "--carry", "Born", "--format", "csv"]
    cli("run", "Each", *arguments, "-o", each.root / "out")
    with (each.root / "out" / "Flows.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["ID", "Born", "Key", "Qty", "Share"]
    assert [row[:2] for row in rows] == [[id, "03/04/1980"] for id in IDS for _ in range(2)]


@pytest.mark.parametrize("kind", ["frame", "parquet", "xlsx"])
def test_stored_numbers_and_dates_stay_so(each, kind):
    long = 1234567890123456789
    data = pd.DataFrame(
        {"Qty": [1], "N": [2.5], "Day": [date(2026, 3, 1)], "Long": [str(long) if kind == "xlsx" else long]}
    )
    if kind != "frame":
        (data.to_excel if kind == "xlsx" else data.to_parquet)(path := each.root / f"in.{kind}", index=False)
    result = each.run("Each", data if kind == "frame" else path, carry=["N", "Day", "Long"])
    assert values(result, "Each Results")[0][:3] == (2.5, "2026-03-01", str(long))


def test_failures_have_their_columns_and_can_be_explained(each):
    rows = [{"ID": "x", "Qty": "many"}, {"ID": "y", "Qty": 0}, {"ID": "z", "Qty": 4}]
    result = each.run("Each", rows, carry=["ID"], keep_going=True)
    assert [row[:2] for row in values(result, "Errors")] == [("x", "Each"), ("y", "Each")]
    assert [row[0] for row in values(result, "Each Results")] == ["z"]
    assert "#DIV/0!" in each.explain(result.record.id, "Each", each.root / "why.xlsx", row=2).error


def test_missing_and_clashing_columns(each):
    for name, words in [
        ("Regoin", 'no column "Regoin".*\n.*"Region"'),
        ("Key", "of that name already"),
        ("Qty", "other values"),
    ]:
        with pytest.raises(PebbleflowError, match=words):
            each.run("Each", ROWS, carry=[name])
    with pytest.raises(PebbleflowError, match="no rows with that column"):
        each.run("Each", carry=["ID"])


def test_all_rows_of_a_table_and_of_a_range(workspace):
    add(workspace, "Table", {"Lines": [row[:3] for row in LINES]})
    add(workspace, "Range", cells_in={"In": "M!A1:B3"}, cells_out={"Lines": "M!A1:C3"})
    for target in ("Table", "Range"):
        result = workspace.run(target, ROWS, carry=["ID", "Qty"])
        assert values(result, "Lines") == [(IDS[0], 1, "a", 12), (IDS[1], 2, "b", 6), (IDS[2], 3, "a", 4)]


def test_a_ranking_is_as_long_as_its_input_and_gets_no_column(workspace):
    copy = [["Twice"], ["=In!B2*2"], ["=In!B3*2"]]
    ranking = [["Best"], *[["=LARGE(In!$B$2:$B$3,ROW()-1)"]] * 2]
    sheets = {"In": [row[:2] for row in LINES], "Copy": copy, "Ranking": ranking}
    save_workbook(workspace.root / "Rank.xlsx", sheets, {"Ranking!A1": 'pebblestream:match-rows("In")'})
    result = workspace.run(workspace.root / "Rank.xlsx", ROWS, carry=["ID"])
    assert values(result, "Copy") == list(zip(IDS, [2, 4, 6], strict=True))
    assert values(result, "Ranking") == [(3,), (2,), (1,)]
    assert any('"Ranking" does not carry "ID"' in notice for notice in result.record.notices)


def test_rounds_keep_the_column_and_a_delivery_keeps_its_own(workspace):
    sheets = {"Now": [["Qty"], [1]], "Next": [["Qty"], ["=Now!A2*2"]]}
    notes = {"Now!A1": "pebblestream:workflow-each", "Next!A1": "pebblestream:workflow-iterate(2)"}
    save_workbook(workspace.root / "Grow.xlsx", sheets, notes)
    workspace.add(workspace.root / "Grow.xlsx")
    (workspace.root / "workflows" / "Loop.toml").write_text(
        'format = 1\n[[steps]]\npebble = "Grow"\nversion = 1\n[[connections]]\nfrom = ["Grow/Next"]\nto = "Grow/Now"\n'
        '[[deliveries]]\nsheet = "Next"\n[[deliveries.to]]\nfile = "sent.csv"\n'
    )
    assert values(workspace.run("Loop", ROWS[:1], carry=["ID"]), "Next") == [("00123", 2, 1), ("00123", 4, 2)]
    assert (workspace.root / "sent.csv").read_text("utf-8-sig").split() == ["Qty,Round", "2,1", "4,2"]


def test_a_step_is_given_its_columns_by_command_and_can_be_compared(each, cli):
    cli("workflow", "create", "Book", "Each")
    cli("workflow", "set", "Book", "Each", "--carry", "ID")
    rows = [{"ID": "x", "Qty": 0}, {"ID": "y", "Qty": 1}]
    assert values(each.run("Book", rows, keep_going=True), "Each Results") == [("y", 18, 2)]  # with its source row
    comparison = each.compare("Book", "Book", rows, set={"M!B3": 4}, output=each.root / "moved.xlsx")
    assert [failures.side for failures in comparison.failures] == ["both"]


def test_groups(workspace):
    regions = {"cells_in": {"In": "M!A1:B3"}, "group": "In", "key": ["Key"]}
    add(workspace, "Rows", cells_out={"Lines": "M!A1:C3"}, **regions)
    add(workspace, "Sums", cells_out={"Total": "M!E2"}, **regions)
    assert [row[0] for row in values(workspace.run("Rows", ROWS, carry=["ID"]), "Lines")] == [IDS[0], IDS[2], IDS[1]]
    assert values(workspace.run("Sums", ROWS, carry=["Region"]), "Sums Results") == [("N", 16), ("S", 6)]
    with pytest.raises(PebbleflowError, match='both "00123" and "1.50" in the group Key a'):
        workspace.run("Sums", ROWS, carry=["ID"])


def test_later_steps_group_by_a_carried_column_and_pass_it_on(each):
    sheet = [["Region", "Share", None, "Sum"], ["N", 1, None, "=SUM(B2:B3)"], ["N", 2]]
    add(
        each,
        "By",
        {"S": sheet},
        cells_in={"Flows": "S!A1:B3"},
        cells_out={"Sum": "S!D2"},
        group="Flows",
        key=["Region"],
    )
    declared = 'takes={"By Results": {"Sum": float}}, each=True, gives={"Twice": {"Double": float}}'
    write(
        each.root,
        f'@pebbleflow.worker({declared})\ndef work(row):\n    return {{"Twice": [{{"Double": 2 * row["Sum"]}}]}}',
    )
    steps = '[[steps]]\npebble = "Each"\nversion = 1\ncarry = ["ID", "Region"]\n[[steps]]\npebble = "By"\nversion = 1\n'
    (each.root / "workflows" / "Book.toml").write_text(f'format = 1\n{steps}[[steps]]\nworker = "work"\n')
    result = run_sized(each, "Book", ROWS, batch_size=2)
    assert values(result, "Twice") == [("N", 56), ("S", 24)]
    assert "Region S" in each.explain(result.record.id, "By", each.root / "why.xlsx", key="S").execution
