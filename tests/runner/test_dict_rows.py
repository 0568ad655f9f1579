"""Rows as dicts, in and out."""

import json
import subprocess
import sys

import pytest

from pebbleflow import PebbleflowError
from tests.helpers.shop import EACH
from tests.helpers.workbooks import save_workbook

ROW = {"Name": "a", "Amount": 2, "Paid": True}


@pytest.fixture
def echo(workspace, tmp_path):
    sheets = {
        "In": [list(ROW), list(ROW.values())],
        "Out": [["Name", "Half", "Paid"], ["=In!A2", "=In!B2/2", "=In!C2"]],
    }
    workspace.add(save_workbook(tmp_path / "Echo.xlsx", sheets, {"In!A1": EACH}))
    return lambda rows: workspace.run("Echo", {"In": rows}).rows("out")


def test_rows_are_typed_by_the_sample_and_come_back_ready_for_json(echo):
    rows = echo([ROW | {"Other": [1]}, {"paid": "false", "amount ": "3", "NAME": 7}])

    assert json.dumps(rows) == '[{"Name": "a", "Half": 1, "Paid": true}, {"Name": "7", "Half": 1.5, "Paid": false}]'
    assert echo([]) == []


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (ROW | {"Amount": "much"}, 'row 2, column "Amount": "much" is not a number'),
        (ROW | {"Amount": [1]}, 'row 2, column "Amount": It holds values of type list'),
        ({"Name": "b", "Amuont": 1, "Paid": True}, 'row 2, column "Amount": The row lacks this column'),
        ("text", "row 2: It is a str"),
    ],
)
def test_a_bad_row_is_named(echo, second, said):
    with pytest.raises(PebbleflowError, match=said):
        echo([ROW, second])


def test_dates_are_iso_text_and_pandas_is_not_imported(tmp_path):
    script = """
import sys, pebbleflow
row = {"Policy ID": "P1", "Born": "1980-02-03", "Starts": "2026-03-01", "Region": "R01", "Cover": "Basic",
       "Insured Value": 20000, "Claims": 1, "Garage": True}
result = pebbleflow.Workspace.init(".", samples=True).run("Quote", {"Policies": [row]})
print(result.rows("Quotes")[0]["Expires"], "pandas" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
    assert printed.split() == ["2027-02-28", "False"]
