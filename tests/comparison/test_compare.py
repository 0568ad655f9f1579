import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pebbleflow import Workspace
from pebbleflow.comparison.cells import pair_rows
from pebbleflow.errors import PebbleflowError
from tests.helpers.workbooks import filled, save_workbook

ROWS = [("a", 10), ("b", 20), ("c", 30)]
EACH = {"In!A1": "pebblestream:workflow-each"}


def fees(path, formula="=In!B2*2", rows=ROWS, header="Fee", sheet="Out", formats=None):
    sheets = {"In": [("ID", "Amount"), *rows], sheet: [("ID", header), ("=In!A2", formula)]}
    return save_workbook(path, sheets, EACH, formats)


def schedule(path, count):
    sheets = {
        "In": [("ID", "Amount"), ("a", 3)],
        "Out": [("ID", "Period", "Last"), *filled(["=In!$A$2", "=ROW()-1", "=B{r}>=" + count], 2, 4)],
    }
    return save_workbook(path, sheets, EACH | {"Out!C1": "pebblestream:stop(50)"})


@pytest.fixture
def compare(tmp_path):
    def run(old, new, inputs=None, formats=None, **options):
        paths = fees(tmp_path / "a.xlsx", old, formats=formats), fees(tmp_path / "b.xlsx", new, formats=formats)
        return Workspace(tmp_path).compare(*paths, inputs, **options)

    return run


def test_what_moved_and_by_how_much(cli, workspace, tmp_path):
    workspace.add(fees(tmp_path / "Fees.xlsx"))
    workspace.add(fees(tmp_path / "Fees.xlsx", "=In!B2*2-IF(In!B2>15,5,0)"))
    (tmp_path / "In.csv").write_text("ID,Amount\nx,10\ny,20\nz,50\n")
    cli("run", "Fees")
    usual = (tmp_path / "output" / "Fees.xlsx").read_bytes()
    command = "compare", "Fees@1", "Fees@2", "-i", "In.csv"
    assert json.loads(cli(*command, "--json", status=1).stdout)["sheets"][0]["columns"] == [
        {
            "name": "Fee", "moved": 2, "largest_change": -5, "largest_relative_change": -0.125,
            "old_total": 160, "new_total": 150,
            "examples": [
                {"row": "source row 3 (ID y)", "old": 40, "new": 35},
                {"row": "source row 4 (ID z)", "old": 100, "new": 95},
            ],
        }
    ]  # fmt: skip
    assert "2 of 3 rows moved" in cli(*command, "-o", "moved.xlsx", status=1).stdout
    assert list(openpyxl.load_workbook(tmp_path / "moved.xlsx")["Out moved"].values) == [
        ("Source row", "ID", "Fee (old)", "Fee (new)", "Fee (change)"),
        (3, "y", 40, 35, -5),
        (4, "z", 100, 95, -5),
    ]
    assert "2 values within the tolerance" in cli(*command, "--tolerance", 5).stdout
    assert "1 of 3 rows moved" in cli(*command, "--relative-tolerance", 0.1, status=1).stdout
    assert "no tolerance" in cli(*command, "--tolerance", "nan", status=2).stderr
    for place in ("output/Fees.xlsx", "library/Other.xlsx"):
        assert "another place" in cli(*command, "-o", place, status=1).stderr
    assert (tmp_path / "output" / "Fees.xlsx").read_bytes() == usual


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("=In!B2*0.3", "=In!B2*0.1+In!B2*0.2", True),
        ("=In!B2", "=In!B2+0.000001", False),
        ("=In!B2*1E-12", "=In!B2*2E-12", False),
        ("=In!B2*0.3E-12", "=In!B2*0.1E-12+In!B2*0.2E-12", True),
        ("=In!B2+RAND()+NOW()", "=In!B2+RAND()+NOW()", True),
        ("=In!A2", "=UPPER(In!A2)", False),
        ("=In!B2", '=In!B2&""', False),
        ("=In!B2>0", "=(In!B2>0)*1", False),
        ("=In!B2*0", '=IF(In!B2>0,"",0)', False),
    ],
)
def test_what_counts_as_a_difference(compare, old, new, same):
    assert compare(old, new).same is same


def test_a_tolerance_hides_no_days(compare):
    found = compare("=46000+In!B2", "=46001+In!B2", formats={"Out!B2": "yyyy-mm-dd"}, tolerance=5)
    example = found.sheets[0].columns[0].examples[0]
    assert (example.old, example.new) == ("2025-12-19", "2025-12-20")


@pytest.mark.parametrize(
    ("old", "new", "same", "failures"),
    [
        ("=In!B2", "=IF(In!B2=20,NA(),In!B2)", False, [("new", 1)]),
        ("=1/(In!B2-10)", "=1/(In!B2-20)", False, [("old", 1), ("new", 1)]),
        ("=1/(In!B2-10)", "=1/(In!B2-10)", True, [("both", 1)]),
        ("=1/(In!B2-10)", "=IFERROR(1/(In!B2-10),NA())", False, [("old", 1), ("new", 1)]),
        ("=In!B2/0", "=In!B2/0", False, [("both", 3)]),
    ],
)
def test_failed_executions(compare, tmp_path, old, new, same, failures):
    found = compare(old, new, output=tmp_path / "moved.xlsx")
    assert (found.same, [(failed.side, failed.count) for failed in found.failures]) == (same, failures)
    assert openpyxl.load_workbook(found.output)["Failures"].max_row == 1 + sum(count for _, count in failures)


def test_a_schedule_that_gains_a_row_shifts_no_other(tmp_path):
    old, new = schedule(tmp_path / "a.xlsx", "In!$B$2"), schedule(tmp_path / "b.xlsx", 'In!$B$2+(In!$A$2="x")')
    frame = pd.DataFrame({"ID": ["x", "y", "z"], "Amount": [2, 3, 4]})
    (sheet,) = Workspace(tmp_path).compare(old, new, frame).sheets
    assert (sheet.moved_rows, sheet.removed_rows.count) == (1, 0)  # its second row is no longer the last
    assert sheet.added_rows.examples == ["source row 1 (ID x), its row 3"]


def test_other_columns_and_sheets_differ(tmp_path):
    old, workspace = fees(tmp_path / "a.xlsx"), Workspace(tmp_path)
    (sheet,) = workspace.compare(old, fees(tmp_path / "b.xlsx", header="Charge")).sheets
    assert (sheet.status, sheet.added_columns, sheet.removed_columns) == ("changed", ["Charge"], ["Fee"])
    found = workspace.compare(old, fees(tmp_path / "b.xlsx", sheet="Other"))
    assert [(sheet.name, sheet.status) for sheet in found.sheets] == [("Other", "added"), ("Out", "removed")]


def test_a_report_is_lined_up_by_its_labels(tmp_path):
    def report(name, *lines):
        sheets = {"In": [("ID", "Amount"), *ROWS], "Report": [("Summary",), (), *lines]}
        return save_workbook(tmp_path / name, sheets)

    old = report("a.xlsx", ("Total", "=SUM(In!B:B)"), ("Most", "=MAX(In!B:B)"))
    new = report("b.xlsx", ("Count", "=COUNT(In!B:B)"), ("Total", "=SUM(In!B:B)"), ("Most", "=MIN(In!B:B)"))
    (sheet,) = Workspace(tmp_path).compare(old, new).sheets
    assert sheet.added_rows.examples == ["row 3 (Count)"]
    assert [(e.row, e.old, e.new) for e in sheet.columns[0].examples] == [("row 5 (Most)", 30, 10)]


def test_with_no_input_both_sides_get_one_sample(tmp_path):
    old, new = fees(tmp_path / "a.xlsx"), fees(tmp_path / "b.xlsx", rows=[("q", 7)])
    found = Workspace(tmp_path).compare(old, new)
    assert (found.same, found.sheets[0].new_rows) == (True, 3)
    assert "samples" in found.notices[0]


@pytest.mark.parametrize("name", ["a.xlsx", "b.xlsx", "In.xlsx"])
def test_the_workbook_replaces_nothing_that_was_read(compare, tmp_path, name):
    data = save_workbook(tmp_path / "In.xlsx", {"In": [("ID", "Amount"), *ROWS]})
    with pytest.raises(PebbleflowError, match="would replace"):
        compare("=In!B2", "=In!B2*2", data, output=tmp_path / name)
    assert "In" in openpyxl.load_workbook(tmp_path / name).sheetnames


@pytest.mark.parametrize("seed", range(20))
def test_rows_of_one_code_pair_in_order(seed):
    draw = random.Random(seed)
    old, new = ([draw.randrange(5) for _ in range(draw.randrange(12))] for _ in range(2))
    before, after = ({(code, side[:i].count(code)): i for i, code in enumerate(side)} for side in (old, new))
    rows = pair_rows(np.array(old + new, np.int64), len(old))
    assert list(zip(rows.old, rows.new, strict=True)) == [(before[key], i) for key, i in after.items() if key in before]
    assert rows.added.tolist() == [i for key, i in after.items() if key not in before]
    assert rows.removed.tolist() == [i for key, i in before.items() if key not in after]


@pytest.mark.parametrize("sides", [("Bound", "Fees"), ("Fees", "Bound")])
def test_a_bound_input_is_read_by_both_sides(cli, workspace, tmp_path, sides):
    workspace.add(fees(tmp_path / "Fees.xlsx"))
    workspace.datasets.add(pd.DataFrame({"ID": ["x"], "Amount": [7]}), ["deals"])
    text = 'format = 1\nsteps = [{ pebble = "Fees", version = 1 }]\ninputs = { In = { newest = "deals" } }'
    (tmp_path / "workflows" / "Bound.toml").write_text(text, encoding="utf-8")
    shown = cli("compare", *sides).output
    assert "no result moved in 1 row" in shown and "Bound is bound to" in shown


@pytest.mark.parametrize(("carry", "label"), [((), "Year 3"), (("ID",), "ID a")])
def test_the_rows_of_a_stacked_range_line_up_by_their_period(workspace, tmp_path, carry, label):
    for first, last_fee in ((1, 1), (0, 5)):
        years = [[year, f"=$B$1*{year}+{last_fee if year == 3 else 1}"] for year in range(first, 4)]
        book = save_workbook(tmp_path / "Flows.xlsx", {"M": [["Size", 1], [], ["Year", "Flow"], *years]})
        workspace.add(book, cells_in={"Size": "M!B1"}, cells_out={"Flows": f"M!A3:B{3 + len(years)}"})
    sizes = pd.DataFrame({"ID": ["a", "b"], "Size": [10, 20]})
    (sheet,) = workspace.compare("Flows@1", "Flows@2", {"Flows Inputs": sizes}, carry=carry).sheets
    assert label in str(sheet.columns[0].examples[0]) and not sheet.added_columns
    assert (sheet.added_rows.count, sheet.removed_rows.count, sheet.moved_rows) == (2, 0, 2)
    assert [(example.old, example.new) for example in sheet.columns[0].examples] == [(31, 35), (61, 65)]
