import re
from datetime import date, time

import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.helpers.rules import save_orders, save_with_rules
from tests.helpers.workbooks import build_workbook, filled

LISTS = [["Red", 5, "=UPPER(A1)", "=SUM(In!A2:A3)"], ["Green", None, "=UPPER(A2)"]]
NAMES = {"Colours": "Lists!$A$1:$A$2", "Warm": "Lists!$A$1:$A$1"}
# The rule, values that keep it, and values that break it.
CASES = {
    "typed list": (("list", None, '"Red, Green"'), ["Red", "Green", None], ["red", "Blue", "Red, Green"]),
    "typed numbers": (("list", None, '"1,2.5,5%"'), [1, 2.5, 0.05], [2, 5]),
    "list in cells": (("list", None, "Lists!$A$1:$A$9"), ["Red", "GREEN"], ["Blue", "R*"]),
    "named list": (("list", None, "Colours"), ["Green", "Red"], ["Pink"]),
    "calculated list": (("list", None, "Lists!$C$1:$C$2"), ["RED", "GREEN"], ["BLUE"]),
    "growing list": (("list", None, "OFFSET(Lists!$A$1,0,0,COUNTA(Lists!$A:$A))"), ["Red", "Green"], ["Tan"]),
    "dependent list": (("list", None, "INDIRECT(B2)"), ["Red", "red"], ["Green"]),
    "whole": (("whole", "between", "1", "10"), [1, 10], [0, 2.5, 11]),
    "outside": (("decimal", "notBetween", "1", "10"), [0.5, 10.5], [1, 10]),
    "limit in a cell": (("decimal", "lessThanOrEqual", "Lists!$B$1"), [5, -1], [5.01]),
    "empty limit": (("decimal", "between", "0", "Lists!$B$2"), [5, 900], [-1]),
    "date": (("date", "greaterThan", "46023"), [date(2026, 1, 2), date(2030, 1, 1)], [date(2026, 1, 1)]),
    "today": (("date", "lessThanOrEqual", "TODAY()"), [date(2026, 3, 1), date(2020, 1, 1)], [date(2026, 3, 2)]),
    "time": (("time", "between", "0.375", "0.75"), [time(9), time(18)], [time(8, 59)]),
    "length": (("textLength", "equal", "3"), ["007", "abc"], ["07", "abcd"]),
    "own row": (("custom", None, "LEN(A2)<LEN(B2)"), ["a", "abc"], ["abcd"]),
    "unique": (("custom", None, "COUNTIF(A:A,A2)=1"), ["a", "b"], ["c", "C"]),
    "first time": (("custom", None, "COUNTIF(A$2:A2,A2)=1"), ["a", "b"], ["a"]),
    "rising": (("custom", None, "A2>N(A1)"), [1, 3], [2]),
    "an error": (("custom", None, "1/A2>0"), [1, 2], [0]),
}


def model(path, sample, rule, epoch=None):
    rows = [["x", "y"], *([value, "Warm"] for value in sample[:2])]
    book = build_workbook({"In": rows, "Lists": LISTS, "Out": [["x", "y"], *filled(["=In!A{r}", "=In!B{r}"], 2, 3)]})
    book.epoch = epoch or book.epoch
    book["Lists"]["D1"] = book["Lists"]["D1"].value if "$D$1" in rule[-1] else None
    return save_with_rules(path, book, ("In!A2:A100", *rule), names=NAMES)


def warnings_of(result):
    return [text for text in result.record.notices if "the rule on" in text]


@pytest.mark.parametrize("name", CASES)
def test_a_run_counts_the_values_that_break_a_rule(workspace, tmp_path, name):
    rule, good, bad = CASES[name]
    build_workbook({"In": [["x", "y"], *([value, "Warm"] for value in good + bad)]}).save(tmp_path / "data.xlsx")
    result = workspace.run(model(tmp_path / "m.xlsx", good, rule), tmp_path / "data.xlsx", as_of="2026-03-01")
    (warning,) = warnings_of(result)
    assert re.match(rf'{len(bad)} values? of "x" breaks? the rule on In!A2 .* in row {len(good) + 2} of "In"', warning)
    assert len(result["Out"]) == len(good + bad)


def test_a_date_rule_counts_days_as_its_workbook_does(workspace, tmp_path):
    path = model(tmp_path / "m.xlsx", [date(2026, 5, 1)] * 2, ("date", "greaterThan", "44561"), CALENDAR_MAC_1904)
    (warning,) = warnings_of(workspace.run(path, [{"x": date(2026, 1, day), "y": "a"} for day in (2, 1)]))
    assert warning.startswith('1 value of "x" breaks the rule on In!A2 (a date after 2026-01-01). It is 2026-01-01')


@pytest.mark.parametrize(
    ("formula", "why"),
    [("A2<Lists!$D$1", "calculated from the data"), ("MYMACRO(A2)", "cannot be calculated"), ("A2<Gone", "no longer")],
)
def test_a_rule_that_cannot_be_calculated_says_so_and_blames_no_value(workspace, tmp_path, formula, why):
    path = model(tmp_path / "m.xlsx", [1, 2], ("custom", None, formula))
    (warning,) = warnings_of(workspace.run(path, [{"x": 50, "y": "a"}, {"x": 60, "y": "a"}]))
    assert warning.startswith('"x" was not checked') and why in warning


def order(code, item="Pen", quantity=1, channel="Web"):
    return {"Code": code, "Item": item, "Quantity": quantity, "Day": date(2026, 2, 1), "Channel": channel}


def test_a_list_is_that_of_the_lookup_table_that_the_run_has(workspace, tmp_path):
    prices = [{"Item": item, "Price": 1} for item in ("Ink", "Pad", "Cap")]
    inputs = {"Orders": [order("1", "Cap", channel="Phone"), order("2", "ink", channel="Fax")], "Prices": prices}
    (warning,) = warnings_of(workspace.run(save_orders(tmp_path / "m.xlsx"), inputs))
    assert warning.startswith('1 value of "Channel" breaks the rule on Orders!F4 (one of the list Lists!$A$1:$A$3)')


def test_set_values_are_checked_against_each_other(cli, tmp_path):
    save_orders(tmp_path / "m.xlsx")
    assert "rule" not in cli("run", "m.xlsx", "--set", "Tax=90%", "--set", "Fee=8").output
    said = cli("run", "m.xlsx", "--set", "Tax=1.5", "--set", "Fee=15").output
    assert '"Tax" is 1.5, which breaks the rule on Settings!B1 (a number from 0 to 1).' in said
    assert '"Fee" is 15, which breaks the rule on Orders!I1 (a number below Settings!$B$1*10).' in said


@pytest.fixture
def loan(workspace, tmp_path):
    cells = {"A1": "Term", "B1": 10, "A2": "Paid", "B2": 3, "A3": "Left", "B3": "=B1-B2"}
    rules = ("Model!B1", "list", None, '"10,20"'), ("Model!B2", "whole", "between", "0", "B1")
    path = save_with_rules(tmp_path / "Loan.xlsx", build_workbook({"Model": cells}), *rules)
    workspace.add(path, cells_in={"Term": "Model!B1", "Paid": "Model!B2"}, cells_out={"Left": "Model!B3"})
    return workspace


def test_input_cells_are_checked_in_each_row_and_when_set(loan):
    rows = [{"Term": 20, "Paid": 15}, {"Term": 10, "Paid": 15}]
    (warning,) = warnings_of(loan.run("Loan", rows, scenarios=[{"Scenario": "a"}, {"Scenario": "b"}]))
    assert warning.startswith('1 value of "Paid" breaks the rule on Model!B2 (a whole number from 0 to B1). It is 15')
    (warning,) = warnings_of(loan.run("Loan", set={"Term": 15}))
    assert warning == '"Term" is 15, which breaks the rule on Model!B1 (one of 10, 20).'


@pytest.mark.parametrize("workers", [1, 2])
def test_all_parts_of_a_long_input_are_counted(loan, tmp_path, workers):
    (tmp_path / "parts").mkdir()
    for part in range(2):
        frame = pd.DataFrame({"Term": 10, "Paid": [1] * 69_999 + [11]})
        frame.to_parquet(tmp_path / "parts" / f"{part}.parquet")
    (warning,) = warnings_of(loan.run("Loan", tmp_path / "parts", workers=workers, frames=False))
    assert warning.startswith('2 values of "Paid" break') and "row 70,000 of" in warning


@pytest.mark.parametrize("areas", ["A10:A12 B2:B4", "B2:B4 A10:A12"])
def test_a_rule_on_several_areas_counts_from_the_corner_of_the_box_around_them(cli, tmp_path, areas):
    rows = [["x", "y"], [1, 1], [2, 2]]
    book = build_workbook({"In": rows, "Out": [["Sum"], *filled(["=In!A{r}+In!B{r}"], 2, 3)]})
    # That corner is A2, so each cell must itself be above 0.
    save_with_rules(tmp_path / "m.xlsx", book, (f"In!{areas}", "custom", None, "A2>0"))
    (tmp_path / "data.csv").write_text("x,y\n1,5\n1,-5\n1,6\n")
    cli("init")
    assert re.search(r'1 value of "y" breaks the rule .* -5, in row 3', cli("run", "m.xlsx", "-i", "data.csv").stderr)
