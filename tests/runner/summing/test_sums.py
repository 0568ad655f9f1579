"""Totals as users ask for them: in one run, and as a workflow's step."""

import csv
import math
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pebbleflow.errors import PebbleflowError
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import save_workbook

MONTHS = 20
LOANS = pd.DataFrame({"ID": [1, 2, 3], "Region": ["South", "north", "south"], "Amount": [12, 6, 3]})


def add_model(workspace, name="Loan", months=range(1, MONTHS + 1), share="12"):
    """Each month pays share / Amount * Month."""
    rows = [
        [month, f"={share}/$G$1*A{row}", date(2026, 1, month), f"=B{row}>9", "x"] for row, month in enumerate(months, 2)
    ]
    path = workspace.root / f"{name}.xlsx"
    formats = {f"M!B{row + 2}": "0.00" for row in range(len(rows))}
    save_workbook(path, {"M": [["Month", "Paid", "Day", "Large", "Note", None, 4], *rows]}, formats=formats)
    workspace.add(path, cells_in={"Amount": "M!G1"}, cells_out={"Flows": f"M!A1:E{len(rows) + 1}"})


@pytest.fixture
def loan(workspace):
    add_model(workspace)
    return workspace


def values(result, sheet="Flows Totals"):
    return [tuple(row.values()) for row in result.rows(sheet)]


def write_workflow(workspace, text):
    (workspace.root / "workflows/Book.toml").write_text(f'format = 1\n[[steps]]\npebble = "Loan"\nversion = 1\n{text}')


def test_the_command_gives_totals_in_place_of_the_sheet(loan, cli):
    LOANS.to_csv(loan.root / "loans.csv", index=False)
    cli("run", "Loan", "-i", "loans.csv", "--sum", "flows", "--by", "region", "--by", "Month", "--also", "count,Max")
    book = openpyxl.load_workbook(loan.root / "output/Loan.xlsx")
    assert book.sheetnames == ["Flows Totals", "Run"]
    header, *rows = book["Flows Totals"].values
    assert header == ("Region", "Month", "Count", "Paid", "Paid Max")
    months = range(1, MONTHS + 1)
    assert rows == [("South", m, 2, 5 * m, 4 * m) for m in months] + [("north", m, 1, 2 * m, 2 * m) for m in months]
    assert [cell.number_format for cell in book["Flows Totals"][2][3:]] == ["0.00", "0.00"]


def test_totals_are_the_same_to_the_bit_however_they_are_run(loan, cluster):
    rng = np.random.default_rng(3)
    data = pd.DataFrame(
        {"Amount": rng.normal(size=300) * 10.0 ** rng.integers(-9, 9, 300), "K": rng.integers(0, 3, 300)}
    )
    flows = loan.run("Loan", data, carry="K")["Flows"]
    expected = [(*key, math.fsum(rows["Paid"])) for key, rows in flows.groupby(["Month", "K"], sort=False)]
    for how in [
        {"workers": 1, "memory": "1MB"},
        {"workers": 3, "batch_size": 7},
        {"scheduler": cluster.address, "batch_size": 64},
    ]:
        assert values(run_sized(loan, "Loan", data, sum="Flows", by=["Month", "K"], **how)) == expected


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_keys_that_differ_only_by_case_are_one_and_the_first_are_named(loan, batch_size):
    data = pd.DataFrame({"Region": ["South", "north", "South", "North", "south"], "Amount": 12})
    result = run_sized(loan, "Loan", data, sum="Flows", by="Region", batch_size=batch_size)
    assert [row[:2] for row in values(result)] == [("South", 3 * 210), ("north", 2 * 210)]
    (warning,) = [notice for notice in result.record.notices if "differ only" in notice]
    assert 'The Region keys "north" and "North" differ only by case' in warning
    assert not run_sized(loan, "Loan", data[:3], sum="Flows", by="Region", batch_size=batch_size).record.notices


@pytest.mark.parametrize("block", [20, 10_000])
@pytest.mark.parametrize(
    ("keys", "last_row", "expected"),
    [
        (["1.1", "1.2", "1.10"], "", ["1.1", "1.2", "1.10"]),
        (["1.50", "2", "2.0"], "", [1.5, 2]),
        (["1000", "1E3", "5%"], "", ["1000", "1E3", "5%"]),
        (["31/01/2026", "unknown"], "", ["31/01/2026", "unknown"]),
        (["", "2026-01-31", "31/01/2026"], "", [None, "2026-01-31"]),
        (["31/01/2026", "2026-01-31"], "Total,132", ["2026-01-31"]),
        (["1", "2"], "K,Amount", [1, 2]),
    ],
)
def test_all_of_a_keys_values_say_how_it_is_read(loan, monkeypatch, block, keys, last_row, expected):
    monkeypatch.setattr("pebbleflow.io.read.csv._BLOCK_CHARACTERS", block)
    lines = ["K,Amount", *(f"{key},12" for key in [keys[0]] * 9 + keys), last_row]
    (loan.root / "loans.csv").write_text("\n".join(lines))
    totals = values(loan.run("Loan", loan.root / "loans.csv", sum="Flows", by="K"))
    assert [row[0] for row in totals] == expected
    assert sum(row[2] for row in totals) == (9 + len(keys)) * 210


def test_amounts_are_summed_even_if_the_stored_case_has_none(workspace):
    formulas = ['=IF(G1>5,"-",G1*2)', "=IF(G1<5,G1+1)", '=IFERROR(SQRT(5-G1),"n/a")', '=IF(G1>5,"a","b")', "=G1>5"]
    sheets = {"M": [["Dash", "No else", "Root", "Label", "Flag", None, 10], formulas]}
    path = save_workbook(workspace.root / "M.xlsx", sheets)
    workspace.add(path, cells_in={"Age": "M!G1"}, cells_out={"Flows": "M!A1:E2"})
    result = workspace.run("M", [{"Age": 1}, {"Age": 4}, {"Age": 9}], sum="Flows")
    assert result.rows("Flows Totals") == [{"Dash": 10, "No else": 7, "Root": 3}]


def test_failed_executions_are_left_out_only_with_keep_going(loan):
    data = pd.DataFrame({"Amount": [12, 0, 6]})
    with pytest.raises(PebbleflowError, match="DIV/0"):
        loan.run("Loan", data, sum="Flows", by="Month")
    result = loan.run("Loan", data, sum="Flows", by="Month", also="count", keep_going=True)
    assert values(result)[1][:3] == (2, 2, 6)
    assert [(one.sheet, one.partial) for one in result.record.results] == [("Flows Totals", True)]


@pytest.mark.parametrize("amounts", [(0, 12, 6), (12, 0, 6), (12, 6, 0)])
def test_totals_that_lack_a_whole_scenario_are_partial(loan, amounts):
    scenarios = {f"S{amount}": {"Amount": amount} for amount in amounts}
    result = loan.run("Loan", scenarios=scenarios, sum="Flows", keep_going=True)
    assert [(row[0], row[2]) for row in values(result)] == [("S12", 210), ("S6", 420)]
    assert [(one.sheet, one.partial) for one in result.record.results] == [("Flows Totals", True)]


def test_an_empty_sheet_has_a_grand_total_of_nothing(loan):
    empty = LOANS[:0]
    assert values(loan.run("Loan", empty, sum="Flows", by="Month")) == []
    assert values(loan.run("Loan", empty, sum="Flows", also=["count", "min"])) == [(0, 0, None, 0, None)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sum": "Flow"}, 'no calculated sheet "Flow".*\n.*Did you mean "Flows"'),
        ({"sum": "Flows", "by": "Mnth"}, 'no column "Mnth" to sum by.*\n.*Did you mean "Month"'),
        ({"sum": "Flows", "by": "Regon"}, 'no column "Regon" to sum by.*\n.*Did you mean "Region"'),
        ({"sum": "Flows", "by": "Region", "inputs": None}, 'no column "Region" to sum by'),
        ({"sum": "Flows", "by": ["Month", "Paid"]}, "no number column to sum"),
        ({"sum": "Flows", "also": "median"}, 'Totals have no "median"'),
        ({"by": "Month"}, "--sum SHEET"),
    ],
)
def test_mistakes_are_named(loan, options, message):
    with pytest.raises(PebbleflowError, match=message):
        loan.run("Loan", **{"inputs": LOANS} | options)


def test_more_keys_than_the_budget_holds_are_refused(loan):
    data = pd.DataFrame({"Amount": np.arange(1, 2001)})
    assert len(loan.run("Loan", data, sum="Flows", by="Amount", memory="4MB")["Flows Totals"]) == 2000
    with pytest.raises(PebbleflowError, match="The totals of 40,000 keys would take"):
        loan.run("Loan", data, sum="Flows", by=["Amount", "Month"], memory="4MB")


def test_totals_feed_later_steps_and_deliveries_and_all_can_be_explained(loan, cli):
    totals = [["Month", "Paid"], [1, 1], [2, 2]]
    sheets = {"Flows Totals": totals, "Tax": [["Tax"], ["='Flows Totals'!B2/2"], ["='Flows Totals'!B3/2"]]}
    save_workbook(loan.root / "Tax.xlsx", sheets, notes={"Flows Totals!A1": "pebblestream:workflow-each"})
    loan.add(loan.root / "Tax.xlsx")
    cli("workflow", "create", "Book", "Loan")
    cli("workflow", "add", "Book", "--sum", "Flows", "--by", "Month", "--also", "mean")
    cli("workflow", "add", "Book", "Tax")
    cli("workflow", "keep", "Book", "Flows Totals")
    shown = cli("workflow", "show", "Book").stdout
    assert all(line in shown for line in ("Flows Totals (sum)", "by   Month", "also mean", "from Flows Totals"))
    with (loan.root / "workflows/Book.toml").open("a") as file:
        file.write('\n[[deliveries]]\nsheet = "Flows Totals"\nto = [{ file = "sent.csv" }]\n')
    result = loan.run("Book", LOANS)
    assert list(result["Tax"]["Tax"]) == [3.5 * month for month in range(1, MONTHS + 1)]
    with (loan.root / "sent.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[3] == ["3", "21", "7"]
    for step, row, sheet, expected in [("Loan", 2, "M", 2), ("Tax", 3, "Flows Totals", 14)]:
        loan.explain(result.record.id, step, loan.root / "why.xlsx", row=row)
        assert openpyxl.load_workbook(loan.root / "why.xlsx", data_only=True)[sheet]["B2"].value == expected
    with pytest.raises(PebbleflowError, match="Flows Totals is a sum"):
        loan.explain(result.record.id, "Flows Totals", loan.root / "why.xlsx", row=2)


def test_stacked_sheets_are_summed_in_their_order_and_totals_again(loan):
    add_model(loan, "Late", months=[30, 1])
    steps = '[[steps]]\npebble = "Late"\nversion = 1\n[[steps]]\nsum = "Flows"\nby = ["Month", "Amount"]\n'
    again = '[[steps]]\nsum = "Flows Totals"\nby = "Month"\n'
    write_workflow(
        loan, f'{steps}{again}[[connections]]\nfrom = ["Late/Flows", "Loan/Flows"]\nto = "Flows Totals/Flows"'
    )
    result = loan.run("Book", {"Loan Inputs": LOANS, "Late Inputs": LOANS[:1]})
    assert values(result, "Flows Totals Totals")[:3] == [(30, 30), (1, 8), (2, 14)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [("retries = 1", "Put it on that step"), ('carry = "ID"', 'under "by"'), ('also = "avg"', "not one of its values")],
)
def test_a_sum_step_refuses_what_it_cannot_do(loan, keys, message):
    write_workflow(loan, f'[[steps]]\nsum = "Flows"\n{keys}')
    with pytest.raises(PebbleflowError, match=message):
        loan.workflows.show("Book")


def test_a_step_that_the_run_goes_on_without_adds_nothing(loan):
    write_workflow(loan, 'on_error = "continue"\n[[steps]]\nsum = "Flows"')
    assert values(loan.run("Book", LOANS)) == [(3 * 210, 7 * 210)]
    assert "Flows Totals" not in run_sized(loan, "Book", pd.DataFrame({"Amount": [1, 0]}), batch_size=1)


def test_each_round_has_its_own_totals(workspace):
    sheets = {"In": [["X"], [1], [2]], "Out": [["Y"], ["=In!A2*2"], ["=In!A3*2"]]}
    save_workbook(
        workspace.root / "R.xlsx",
        sheets,
        notes={"In!A1": "pebblestream:workflow-each\npebblestream:workflow-iterate(2)"},
    )
    assert values(workspace.run(workspace.root / "R.xlsx", sum="Out", by="Round"), "Out Totals") == [(6, 1), (6, 2)]


def test_each_scenario_has_its_own_totals(loan):
    write_workflow(loan, '[[steps]]\nsum = "Flows"\nby = ["Scenario", "Month"]')
    scenarios = [{"Scenario": "Low", "Amount": 12}, {"Scenario": "High", "Amount": 6}]
    expected = [(name, month, paid * month) for name, paid in [("Low", 1), ("High", 2)] for month in range(1, 21)]
    assert values(loan.run("Book", scenarios=scenarios)) == expected
    assert values(loan.run("Loan", scenarios=scenarios, sum="Flows", by="Month")) == expected


def test_compare_pairs_totals_by_their_keys(workspace):
    add_model(workspace, months=[1, 2, 3])
    add_model(workspace, months=[3, 2, 1], share="IF(ROW()=2,24,12)")
    (sheet,) = workspace.compare("Loan@1", "Loan@2", LOANS, sum="Flows", by=["Region", "Month"]).sheets
    assert (sheet.name, sheet.moved_rows, [column.name for column in sheet.columns]) == ("Flows Totals", 2, ["Paid"])
    example = sheet.columns[0].examples[0]
    assert (example.row, example.old, example.new) == ("row 1 (Region South, Month 3)", 15, 30)
