"""Executions that fail, with and without --keep-going."""

import json
from datetime import date

import pandas as pd
import pytest

from pebbleflow.runner import RunFailed
from tests.helpers.shop import GROUP, make_workflow, rows_of, write_csv
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import filled, save_workbook

GOOD = ["A", "Ann", "Nut", 1]


def test_the_report_names_the_row_the_cell_and_the_origin(cli, workspace, tmp_path):
    make_workflow(workspace, "Price")
    cli("run", "Shop")
    before = (tmp_path / "output/Shop.xlsx").read_bytes()
    write_csv(tmp_path / "orders.csv", [GOOD, [], ["[b]B[/i]", "Bo", "Gold", 1]])

    report = cli("run", "Shop", "-i", "orders.csv", status=1).stderr.splitlines()

    assert report[:2] == [
        "Error: 1 of 2 executions of Price@1 failed.",
        "  Orders row 4 (Order [b]B[/i]): Lines!C2 is #N/A",
    ]
    assert report[2].startswith("    It began in Working!A2  =VLOOKUP(") and '"Gold"' in report[2]
    assert report[-1] == "  Fix the rows, or pass --keep-going to set them aside."
    assert [(path.name, path.read_bytes()) for path in (tmp_path / "output").iterdir()] == [("Shop.xlsx", before)]


def test_all_failures_are_counted_and_the_first_few_shown(workspace, tmp_path):
    make_workflow(workspace, "Price", "Grand Total")
    orders = write_csv(tmp_path / "orders.csv", [[f"O{i}", "Ann", "Gold" if i % 2 else "Nut", 1] for i in range(40)])

    with pytest.raises(RunFailed, match=r"(?s)20 of 40 executions.*and 15 more") as raised:
        run_sized(workspace, "Shop", orders, batch_size=6, workers=2)

    assert [failure.row for failure in raised.value.record.failures] == [3, 5, 7, 9, 11]
    assert [step.status for step in raised.value.record.steps] == ["partial", "skipped"]


@pytest.mark.parametrize(
    ("pebbles", "quantity", "said"),
    [
        (["Price", "Inverse"], 0, "Orders row 3 of feb.csv (Order B): Inverses!B2 is #DIV/0!"),
        (["Double", "Inverse"], 1, "Orders row 3 of feb.csv (Order B): Inverses!B2 is #DIV/0!"),
        (["Double", "Inverse"], 0, "Orders row 3 of feb.csv (Order B): Lines!C5 is #DIV/0!"),
    ],
)
def test_a_failure_is_traced_to_the_users_own_file(cli, workspace, tmp_path, pebbles, quantity, said):
    make_workflow(workspace, *pebbles)
    write_csv(tmp_path / "jan.csv", [["A", "Ann", "Nut", 2]] * 2)
    write_csv(tmp_path / "feb.csv", [["A", "Ann", "Nut", 2], ["B", "Bo", "Nut", quantity]])

    assert said in cli("run", "Shop", "-i", "jan.csv", "-i", "feb.csv", status=1).stderr


def test_a_failed_group_is_named_by_its_key(cli, tmp_path):
    sheets = {
        "Sales": [["Amount", "Day"], [1, date(2026, 1, 1)], [2, date(2026, 1, 1)]],
        "Shares": [["Share"], ["=1/SUM(Sales!A:A)"]],
    }
    save_workbook(tmp_path / "Days.xlsx", sheets, {"Sales!B1": "pebblestream:workflow-group"})
    write_csv(tmp_path / "sales.csv", [[1, "2026-03-01"], [2, "2026-03-02"], [-2, "2026-03-02"]], ["Amount", "Day"])

    report = cli("run", "Days.xlsx", "-i", "sales.csv", status=1).stderr

    assert "Day 2026-03-02 (from Sales row 3): Shares!A2 is #DIV/0!" in report


def test_keep_going_sets_failures_aside_and_marks_all_that_lacks_them(cli, workspace, tmp_path):
    make_workflow(workspace, "Price", "Grand Total", keep=["Lines"])
    write_csv(tmp_path / "orders.csv", [GOOD, ["=1+1", "Bo", "Gold", 1], ["C", "Cy", "Bolt", 1]])

    output = cli("run", "Shop", "-i", "orders.csv", "--keep-going", status=3).output

    sheets = pd.read_excel("output/Shop.xlsx", None, engine="openpyxl")
    assert list(sheets) == ["Lines", "Total", "Errors", "Run"]
    assert rows_of(sheets["Lines"][["Order", "Amount", "Source row"]]) == [["A", 2, 2], ["C", 5, 4]]
    assert rows_of(sheets["Errors"][["Source row", "Key", "Error"]]) == [[3, "Order =1+1", "Lines!C2 is #N/A"]]
    run = [row[:4] for row in rows_of(sheets["Run"])]
    assert run[0][1].startswith("Partial") and ["Total", "Grand Total", 1, "partial"] in run
    assert "Total: 1 row (partial)" in output


def test_source_rows_come_with_the_first_failure_however_late(workspace, tmp_path, caplog):
    make_workflow(workspace, "Price")
    good = write_csv(tmp_path / "good.csv", [GOOD] * 9)
    late = write_csv(tmp_path / "late.csv", [GOOD] * 9 + [["B", "Bo", "Gold", 1]])

    whole, partial = (run_sized(workspace, "Shop", file, keep_going=True, batch_size=2) for file in (good, late))

    assert (whole.partial, list(whole), list(whole["Lines"])) == (False, ["Lines"], ["Order", "Customer", "Amount"])
    assert (partial.partial, list(partial["Lines"]["Source row"])) == (True, list(range(2, 11)))
    assert "leaves out 1 failed execution" in caplog.text


def test_a_long_list_of_errors_is_the_same_for_any_batch_size(workspace, tmp_path):
    make_workflow(workspace, "Price")
    orders = write_csv(tmp_path / "orders.csv", [["B", "Bo", "Gold", 1]] * 110)

    first, second = (
        run_sized(workspace, "Shop", orders, keep_going=True, batch_size=size)["Errors"] for size in (60, None)
    )

    assert rows_of(first) == rows_of(second)
    assert list(first["Source row"]) == list(range(2, 112))


def test_no_figure_is_made_from_a_step_that_failed_as_a_whole(workspace, tmp_path):
    make_workflow(workspace, "Double", "Grand Total")

    result = workspace.run("Shop", write_csv(tmp_path / "orders.csv", [GOOD, ["B", "Bo", "Nut", 0]]), keep_going=True)

    assert result.partial and result["Total"].empty
    assert [step.status for step in result.record.steps] == ["failed", "skipped"]


def test_json_reports_a_failed_run_too(cli, workspace, tmp_path):
    make_workflow(workspace, "Price")
    write_csv(tmp_path / "orders.csv", [["B", "Bo", "Gold", 1]])

    record = json.loads(cli("run", "Shop", "-i", "orders.csv", "--json", status=1).stdout)

    assert (record["status"], record["output"], record["failures"][0]["row"]) == ("failed", None, 2)


SHARES = {
    "In": [["Name", "Cost", "Units"], ["S1", 6, 2], ["S2", 8, 4], ["S3", 9, 3]],
    "Each": [["Unit Cost"], *filled(["=In!B{r}/In!C{r}"], 2, 4)],
    "Out": [["Name", "Share"], *filled(["=In!A{r}", "=Each!A{r}/SUM(Each!A:A)"], 2, 4)],
}


@pytest.mark.parametrize(
    ("rows", "blamed", "value"),
    [
        ([["A", 1, 1], [], ["B", 1, 1], ["C", 5, 0], ["D", 1, 1]], "In row 5 (Name C): Out!B2", "In!C4 = 0"),
        ([["A", 1, 1], ["B", "#N/A", 1]], "In row 3 (Name B): Out!B2", "In!B3, which holds #N/A"),
    ],
)
def test_a_step_on_all_rows_blames_the_row_where_the_error_began(cli, tmp_path, rows, blamed, value):
    save_workbook(tmp_path / "Shares.xlsx", SHARES)
    write_csv(tmp_path / "in.csv", rows, SHARES["In"][0])

    report = cli("run", "Shares.xlsx", "-i", "in.csv", status=1).stderr.splitlines()

    assert report[1].startswith(f"  {blamed} is #")
    assert value in report[2]


def test_an_error_that_began_in_no_row_blames_none(cli, tmp_path):
    sheets = {
        "In": SHARES["In"],
        "Mean": [["Unit Cost", "=SUM(In!B:B)/SUM(In!C:C)"]],
        "Out": [["Name", "Cost"], *filled(["=In!A{r}", "=In!C{r}*Mean!$B$1"], 2, 4)],
    }
    save_workbook(tmp_path / "Mean.xlsx", sheets)
    write_csv(tmp_path / "in.csv", [["A", 1, 1], ["B", 1, -1]], SHARES["In"][0])

    report = cli("run", "Mean.xlsx", "-i", "in.csv", status=1).stderr.splitlines()

    assert report[1] == "  Out!B2 is #DIV/0!"
    assert report[2].startswith("    It began in Mean!B1")


def test_a_failed_group_names_the_row_where_its_error_began(cli, tmp_path):
    sheets = SHARES | {"In": [["Name", "Cost", "Units"], ["S", 6, 2], ["S", 8, 4], ["S", 9, 3]]}
    save_workbook(tmp_path / "Shares.xlsx", sheets, {"In!A1": GROUP})
    write_csv(tmp_path / "in.csv", [["A", 1, 1], ["B", 1, 1], ["B", 1, 1], ["A", 5, 0]], SHARES["In"][0])

    report = cli("run", "Shares.xlsx", "-i", "in.csv", status=1).stderr.splitlines()

    assert report[2].endswith("In!C3 = 0 (In row 5 of in.csv)")
