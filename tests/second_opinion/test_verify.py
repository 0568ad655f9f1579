"""Each `verify` starts a process that imports formulas, which takes a second. So these are few, and ask much."""

import json
from importlib import metadata

import pandas as pd
import psutil
import pytest
import xlsxwriter
from openpyxl import load_workbook

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.explain import sample_executions
from pebbleflow.functions.registry import all_functions
from pebbleflow.second_opinion.other_engine import OtherEngine
from pebbleflow.second_opinion.recalculation import Recalculation
from pebbleflow.workbook.model import Cell, Formula, FormulaKind, LinkedWorkbook, Rectangle, Sheet, Workbook
from tests.helpers.workbooks import filled, save_workbook

PRICES = [5, 3, 90, 4, 1, 6, 7, 8, 9, 10, 11, 12]
ORDERS = pd.DataFrame({"Item": [f"i{n}" for n in range(12)], "Price": PRICES})


def pebble(path, columns, **statement):
    """An each pebble whose sample has the price 2. `columns` is {header: (formula, the value that Excel saves)}."""
    with xlsxwriter.Workbook(path) as book:
        orders, out = book.add_worksheet("Orders"), book.add_worksheet("Out")
        orders.write_row(0, 0, ["Item", "Price"])
        orders.write_row(1, 0, ["a", 2])
        orders.write_comment("A1", "pebblestream:workflow-each")
        for column, (header, (formula, value)) in enumerate(columns.items()):
            out.write(0, column, header)
            out.write_formula(1, column, formula, None, value)
        for address, (formula, value) in statement.items():
            (book.get_worksheet_by_name("Note") or book.add_worksheet("Note")).write_formula(
                address, formula, None, value
            )
    return path


# A function that formulas lacks.
UNKNOWN = {"Whole": ("=QUOTIENT(Orders!B2,1)", 2)}


def test_the_quick_samples_agree(samples_in, tmp_path):
    workspace = samples_in(tmp_path)
    workspace.run("Bond Analysis", output=tmp_path / "bonds.xlsx")
    found = workspace.verify("last", executions=2)
    assert found.agrees and all(sheet.same for sheet in found.sheets)
    assert [(len(step.sample), step.left_out, step.compared > 0) for step in found.steps] == [(2, 0, True)] * 3
    assert [step.sheets_in_file for step in found.steps] == [[], ["Amortization Schedule"], ["Bond Summary"]]
    workspace.run("Fund Allocation", output=tmp_path / "fund", format="csv")
    found = workspace.verify("last")
    # Allocations has 24 rows of 10 columns. A transform makes all but one of the columns.
    assert found.agrees and (found.steps[1].compared, found.steps[1].values) == (24, 216)


def test_it_catches_tampering_and_counts_only_what_formulas_calculated(cli, tmp_path):
    cli("init")
    columns = {"Double": ("=Orders!B2*2", 4), **UNKNOWN, "After": ("=B2+1", 3), "Day": ("=TODAY()", 46000)}
    ORDERS.to_csv("orders.csv", index=False)
    cli("run", pebble(tmp_path / "P.xlsx", columns | {"Luck": ("=RAND()", 0.5)}), "-i", "orders.csv", "-o", "out.xlsx")
    book = load_workbook("out.xlsx")
    book["Out"]["A2"], book["Out"]["A7"] = 10.01, 13
    book.save("out.xlsx")
    found = json.loads(cli("verify", "last", "--executions", 2, "--json", status=1).stdout)
    (step,) = found["steps"]
    assert [step[count] for count in ("compared", "differing", "left_out", "values")] == [2, 1, 4, 4]
    assert (step["not_reproduced"], step["first_not_reproduced"][0]["place"]) == (2, "Out!B2")
    assert [(one["place"], one["what"]) for one in found["disagreements"]] == [
        ("Out!A2 in the result file", "Double is 10.01, and the run gave 10."),
        ("Out!A7 in the result file", "Double is 13, and the run gave 12."),
        ("P, Item i0, from Orders row 2, Out!A2", "The result file does not have the value that this execution gives."),
    ]


def test_it_catches_a_fault_of_the_engine_that_the_stored_workbook_does_not_show(workspace, tmp_path, monkeypatch):
    functions = dict(all_functions())
    monkeypatch.setitem(all_functions()._found, "MIN", functions["MAX"])
    path = pebble(tmp_path / "P.xlsx", {"Capped": ("=MIN(Orders!B2,2)", 2)}, C5=("=Orders!B2*3", 6))
    workspace.run(path, ORDERS, output=tmp_path / "o.xlsx")
    found = workspace.verify("last", executions=1)
    assert found.status == "differs" and found.sheets[0].same
    assert (found.steps[0].compared, found.steps[0].differing, found.steps[0].sheets_calculated_again) == (
        2,
        1,
        ["Note"],
    )
    assert found.disagreements[0].what == "=MIN(Orders!B2,2)  the run has 5, formulas gets 2"


def test_it_is_no_success_if_nothing_is_left_or_time_is_up(cli, tmp_path):
    cli("init")
    cli("run", pebble(tmp_path / "P.xlsx", UNKNOWN))
    assert "Not verified (nothing compared)" in cli("verify", "last", status=3).stdout
    before = psutil.Process().children()
    assert "reached the time limit of 0.01 s" in cli("verify", "last", "--time-limit", 0.01, status=3).stdout
    assert set(psutil.Process().children()) <= set(before)


def test_formulas_sees_no_saved_value_and_takes_links_from_their_cache():
    def formula(text, at, saved, *array):
        return {at: Cell(saved, Formula(text, at, *array))}

    cells = {(1, 1): Cell(2.0), (2, 1): Cell("=1+1"), (2, 3): Cell(99.0, spilled=True)}
    cells |= formula("=SUM(A:A)", (1, 2), 99.0) | formula("=LEN(A2)", (2, 2), 4.0)
    cells |= formula("={1;2}*A1", (1, 3), 2.0, FormulaKind.SPILL, Rectangle(1, 3, 2, 3))
    cells |= formula("=[1]Rates!A1*A1", (1, 4), 14.0) | formula("=NOSUCH(A1)", (1, 5), 1.0)
    cells |= formula("=1+*", (2, 5), 1.0) | formula("=C2", (1, 6), 99.0)
    workbook = Workbook([Sheet("My sheet", cells)], links=[LinkedWorkbook("rates.xlsx", {"Rates": {(1, 1): 7.0}})])
    with OtherEngine(60) as engine:
        values = engine.calculate(workbook)
        cells.pop((2, 5))
        again = Recalculation(workbook, engine)
    assert [values[0, *at] for at in [(1, 2), (2, 2), (1, 3), (2, 3), (1, 4), (1, 6)]] == [2, 4, 2, 4, 14, 4]
    assert again.uncalculated == {(0, 1, 5)}
    assert again.differing == {(0, 1, 2), (0, 2, 3), (0, 1, 5), (0, 1, 6)}


def sample(workspace, count, seed=1):
    found = sample_executions(workspace.root, workspace._library, workspace.run_record("last"), "P", count, seed)
    return [(one.chosen_as, one.description) for one in found]


def test_the_sample_is_seeded_has_the_ends_and_extremes_and_no_failure(workspace, tmp_path):
    workspace.run(pebble(tmp_path / "P.xlsx", {"Share": ("=1/(Orders!B2-7)", -0.2)}), ORDERS, keep_going=True)
    reasons = dict(sample(workspace, 6))
    assert [reasons[why].split()[1] for why in ("first", "last", "largest Price", "smallest Price")] == [
        "i0,", "i11,", "i2,", "i4,",
    ]  # fmt: skip
    assert sample(workspace, 6) == sample(workspace, 6) != sample(workspace, 6, seed=2)
    assert sorted(one.split()[1] for _, one in sample(workspace, 99)) == sorted(f"i{n}," for n in range(12) if n != 6)


def test_the_sample_has_whole_groups_and_is_spread_over_cases(workspace, tmp_path):
    sheets = {
        "Orders": [["Item", "Price"], ["a", 1], ["a", 2]],
        "Out": [["Total"], *filled(["=SUM(Orders!B:B)*Rates!B1"], 2, 2)],
        "Rates": [["Rate", 1]],
    }
    path = save_workbook(tmp_path / "P.xlsx", sheets, {"Orders!A1": "pebblestream:workflow-group"})
    workspace.run(path, ORDERS.assign(Item=["x", "y", "z"] * 4), vary={"Rates!B1": [1, 10]})
    found = sample_executions(workspace.root, workspace._library, workspace.run_record("last"), "P", 2, 1)
    assert [one.result.tables["Out"].table["Total"].item() for one in found] == [5 + 4 + 7 + 10, (90 + 6 + 9 + 12) * 10]


@pytest.mark.parametrize("options", [{"executions": 0}, {"time_limit": 0}, {"time_limit": float("nan")}, {"seed": -1}])
def test_bad_options(workspace, options):
    with pytest.raises(UsageError):
        workspace.verify("last", **options)


def test_a_missing_package_is_named(workspace, monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda name: metadata.distribution(f"no-{name}-here"))
    with pytest.raises(PebbleflowError, match=r"pebbleflow\[verify\]"):
        workspace.verify("last")


def test_it_is_no_success_if_the_result_is_gone(cli, tmp_path):
    cli("init")
    cli("run", pebble(tmp_path / "P.xlsx", {"Double": ("=Orders!B2*2", 4)}), "-o", "out.xlsx")
    (tmp_path / "out.xlsx").unlink()
    said = cli("verify", "last", status=3).stdout
    assert "is no longer there" in said and "Not verified (unfinished). formulas" in said and "agrees on 1 of 1" in said
