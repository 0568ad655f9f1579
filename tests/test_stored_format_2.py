"""A workspace whose pebble has a manifest of format 2 opens in every later release.

format_2_workspace.zip was made by the real commands; only the paths in its run records were made relative. Never make
it again. Its pebble prices each order (a group of Lines) from Prices, which run across, less a discount of 0.5. A
quarter is due first, and the total must be under 1000. Version 2 has a row inserted at the top. The pebble was run as
"Invoice", and then renamed "Bill". "Billing" runs version 1, and carries the order.
"""

import json
import re
import zipfile
from pathlib import Path

import pytest
from openpyxl import load_workbook

from pebbleflow import Workspace

INVOICE_RUN, BILLING_RUN = "20261231-100301-47ec50", "20261231-100306-8c7d98"
TOTALS = {"x": 2 * 10 + 1 * 40, "y": 4 * 20}


@pytest.fixture(autouse=True)
def unpacked(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format_2_workspace.zip")) as archive:
        archive.extractall(tmp_path)


@pytest.mark.parametrize(("target", "check"), [("Bill@1", "M!B11<1000"), ("Bill", "M!B12<1000")])
def test_each_version_runs_with_its_whole_interface(tmp_path, target, check):
    inputs = {"Lines": tmp_path / "lines.csv", "Prices": tmp_path / "prices.csv"}
    result = Workspace(tmp_path).run(target, inputs, keep_going=True)
    due = [total * 0.5 * share for total in TOTALS.values() for share in (0.25, 0.75)]
    assert result["Payments"]["Due"].tolist() == due
    assert result.record.failed == 1
    assert check in str(result.record)


def test_the_workflow_carries_its_column(tmp_path):
    result = Workspace(tmp_path).run("Billing", sample=["Lines"])
    assert result["Bill Results"].values.tolist() == [["s", (1 * 10 + 2 * 20 + 3 * 10) * 0.5]]


def test_the_runs_are_listed_and_shown(cli):
    statuses = {run["id"]: run["status"] for run in json.loads(cli("runs", "list", "--json").stdout)}
    assert statuses == {INVOICE_RUN: "partial", BILLING_RUN: "done"}
    assert "M!B12<1000" in cli("runs", "show", INVOICE_RUN).output


@pytest.mark.parametrize(
    ("run", "step", "key", "total"),
    [
        (INVOICE_RUN, "Invoice", "x", TOTALS["x"] * 0.75),  # with --set M!B2=0.25
        (INVOICE_RUN, "Invoice", "z", 900 * 40 * 0.75),  # which failed the check
        (BILLING_RUN, "Bill", "s", 80 * 0.5),
    ],
)
def test_a_past_execution_is_explained(cli, run, step, key, total):
    cli("explain", run, step, "--key", key, "-o", "explained.xlsx")
    rows = load_workbook("explained.xlsx", data_only=True)["M"].values
    assert [row[1] for row in rows if row[0] == "Total"] == [total]


@pytest.mark.parametrize("file", ["2/manifest.json", "names.json"])
def test_a_newer_format_is_refused(cli, tmp_path, file):
    path = tmp_path / "library/versions/bill" / file
    path.write_bytes(re.sub(rb'"format": \d', b'"format": 99', path.read_bytes()))
    assert "Upgrade pebbleflow" in cli("run", "Bill", status=1).output
