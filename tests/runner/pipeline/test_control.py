"""Conditions, worker steps and error policies, as they run."""

import json
import threading

import pytest
from openpyxl import load_workbook

from pebbleflow.runner import RunFailed
from pebbleflow.runner.options import Progress
from tests.helpers.shop import add_pebble, rows_of, write_csv
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import save_workbook

# The amounts are 2, 10 and 6.
ORDERS = [["A", "Ann", "Nut", 1], ["B", "Bo", "Bolt", 2], ["C", "Ann", "Nut", 3]]
PRICE, TOTAL = 'pebble = "Price"\nversion = 1', 'pebble = "Grand Total"\nversion = 1'
CUSTOMERS, INVERSE = 'pebble = "Per Customer"\nversion = 1', 'pebble = "Inverse"\nversion = 1'
DOUBLE = 'pebble = "Double"\nversion = 1'
WORKER = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import pebbleflow

LOG = Path({log!r})

@pebbleflow.worker(
    takes={{"Orders": {{"Order": str, "Customer": str, "Quantity": float}}}},
    gives={{"Lines": {{"Order": str, "Customer": str, "Amount": float}}}}, each=True)
def bill(row):
    order = row["Order"]
    (LOG / f"{{order}}-{{len(list(LOG.glob(order + '-*')))}}").touch()
    calls = len(list(LOG.glob(order + "-*")))
    {body}
    return {{"Order": order, "Customer": row["Customer"], "Amount": row["Quantity"] * 100}}
"""


@pytest.fixture
def shop(workspace, tmp_path):
    """Writes the workflow Shop from its steps, with `body` in the worker, and gives a count of each order's calls."""
    log = tmp_path / "calls"

    def write(*steps, body="pass", feeds=None):
        for name in ("Price", "Grand Total", "Per Customer", "Inverse", "Double"):
            if any(f'pebble = "{name}"' in step for step in steps):
                add_pebble(workspace, name)
        for folder in (log, tmp_path / "workers"):
            folder.mkdir(exist_ok=True)
        (tmp_path / "workers" / "billing.py").write_text(WORKER.format(log=str(log), body=body), encoding="utf-8")
        text = "format = 1\n" + "".join(f"\n[[steps]]\n{step}\n" for step in steps)
        for step, sources in (feeds or {}).items():
            text += f'\n[[connections]]\nto = "{step}/Lines"\nfrom = {[f"{name}/Lines" for name in sources]}\n'
        (tmp_path / "workflows" / "Shop.toml").write_text(text, encoding="utf-8")
        write_csv(tmp_path / "orders.csv", ORDERS)
        return lambda: [len(list(log.glob(f"{order}-*"))) for order in "ABC"]

    return write


def condition(name, formula, more=""):
    return f"name = \"{name}\"\ncondition = '{formula}'\n{more}"


def remarks(record):
    return {step.name: step.remark for step in record.steps}


@pytest.mark.parametrize(
    ("limit", "sheet", "rows", "skipped"),
    [(17, "Total", [[18]], "Per Customer"), (18, "Customers", [["Ann", 2, 8], ["Bo", 1, 10]], "Grand Total")],
)
def test_only_one_side_runs(cli, shop, workspace, tmp_path, limit, sheet, rows, skipped):
    large = condition("Large", f"SUM(Lines[Amount]) > {limit}")
    shop(PRICE, large, TOTAL + '\nwhen = "Large"', CUSTOMERS + '\nunless = "Large"')

    ran = cli("run", "Shop", "-i", "orders.csv")

    book = load_workbook(tmp_path / "output" / "Shop.xlsx")
    assert book.sheetnames == [sheet, "Run"]
    assert [list(row) for row in book[sheet].values][1:] == rows
    assert [row[8] for row in book["Run"].values if row[0] == skipped] == ["skipped by Large"]
    assert "skipped by Large" in ran.stdout
    assert workspace.run_record("last").status == "done"
    assert "ruled it out" in cli("explain", "last", skipped, "-o", "x.xlsx", status=1).stderr
    assert "is a condition" in cli("explain", "last", "Large", "-o", "x.xlsx", status=1).stderr


@pytest.mark.parametrize(
    ("outer", "inner", "sheets"), [(">", ">", ["Total"]), (">", "<", ["Inverses"]), ("<", "<", []), ("<", ">", [])]
)
def test_nested_conditions(shop, workspace, tmp_path, outer, inner, sheets):
    first = condition("Outer", f"SUM(Lines[Amount]) {outer} 0")
    second = condition("Inner", f"MAX(Lines[Amount]) {inner} 0", 'when = "Outer"')
    shop(PRICE, first, second, TOTAL + '\nwhen = "Inner"', INVERSE + '\nunless = "Inner"')

    result = run_sized(workspace, "Shop", tmp_path / "orders.csv", batch_size=1, spill_bytes=1)

    assert (list(result), result.record.status) == (sheets, "done")


def test_a_condition_that_fails_runs_neither_side(shop, workspace):
    shop(PRICE, condition("Odd", "SUM(Lines[Amount]) / 0 > 1"), TOTAL + '\nwhen = "Odd"', INVERSE + '\nunless = "Odd"')

    with pytest.raises(RunFailed, match="#DIV/0!") as failed:
        workspace.run("Shop")

    assert list(remarks(failed.value.record).values()) == ["done", "failed", "skipped", "skipped"]


@pytest.mark.parametrize(
    ("policy", "body", "calls", "attempts"),
    [
        ('retries = 2\nbackoff = "0.01s"', "if order == 'B' and calls < 3: raise OSError('busy')", [1, 3, 1], 3),
        ("", "if order == 'B' and calls < 3: raise pebbleflow.NotReady(0.01)", [1, 3, 1], 1),
        (
            'timeout = "0.5s"\nretries = 1\nbackoff = "0.01s"',
            "if order == 'B' and calls < 2: threading.Event().wait()",
            [1, 2, 1],
            2,
        ),
    ],
    ids=["fails twice", "reschedules twice", "hangs once"],
)
@pytest.mark.parametrize("batch_size", [1, None])
def test_a_worker_that_works_in_the_end(shop, workspace, tmp_path, policy, body, calls, attempts, batch_size):
    called = shop(f'worker = "bill"\n{policy}', CUSTOMERS, body=body)

    result = run_sized(workspace, "Shop", tmp_path / "orders.csv", workers=1, batch_size=batch_size)

    assert rows_of(result["Customers"]) == [["Ann", 2, 400], ["Bo", 1, 200]]
    assert (called(), result.record.steps[0].attempts, result.record.status) == (calls, attempts, "done")


@pytest.mark.parametrize(
    ("policy", "body", "message"),
    [
        ("", "sys.exit(0)", "SystemExit"),
        ("", "raise KeyboardInterrupt", "KeyboardInterrupt"),
        ('retries = 1\nbackoff = "0.01s"', "raise OSError('busy')", "after 2 attempts"),
        ('timeout = "0.2s"', "raise pebbleflow.NotReady(60)", "still not ready after 0.2 s"),
        ("", "raise pebbleflow.NotReady(60)", "still not ready after 0 s"),
    ],
)
def test_a_worker_that_never_works(cli, shop, tmp_path, monkeypatch, policy, body, message):
    monkeypatch.setenv("PEBBLEFLOW_MAX_NOT_READY_SECONDS", "0")
    shop(f'worker = "bill"\n{policy}', TOTAL, body=body)

    assert message in cli("run", "Shop", "-i", "orders.csv", status=1).stderr
    assert not (tmp_path / "output" / "Shop.xlsx").exists()


@pytest.mark.parametrize(("on_error", "status"), [("fail", 1), ("continue", 3)])
def test_the_command_exits_while_a_worker_hangs(shop, start_cli, on_error, status):
    body = "ThreadPoolExecutor().submit(time.sleep, 600).result()"
    shop(f'worker = "bill"\ntimeout = "0.3s"\non_error = "{on_error}"', body=body)

    process = start_cli("run", "Shop", "-i", "orders.csv", "--workers", 1)

    assert "did not finish within 0.3 s" in process.communicate(timeout=60)[1]
    assert process.returncode == status


def test_continue_skips_what_depends_on_the_step_alone(cli, shop, workspace, tmp_path):
    shop(
        'worker = "bill"\non_error = "continue"',
        PRICE,
        TOTAL,
        INVERSE,
        feeds={"Grand Total": ["bill", "Price"], "Inverse": ["bill"]},
        body="if order == 'C': raise OSError('down')",
    )

    result = run_sized(workspace, "Shop", tmp_path / "orders.csv", batch_size=1)

    assert remarks(result.record) == {"bill": "failed", "Price": "done", "Grand Total": "partial", "Inverse": "skipped"}
    assert (list(result), rows_of(result["Total"])) == (["Total", "Errors"], [[18]])
    assert "OSError: down" in cli("run", "Shop", "-i", "orders.csv", status=3).stderr


@pytest.mark.parametrize(("limit", "total"), [(0, 600), (99, 6)])
def test_a_stack_takes_the_side_that_ran(shop, workspace, tmp_path, limit, total):
    shop(
        PRICE,
        condition("Large", f"SUM(Lines[Amount]) > {limit}"),
        'worker = "bill"\nwhen = "Large"',
        DOUBLE + '\nunless = "Large"',
        TOTAL,
        feeds={"Large": ["Price"], "Grand Total": ["bill", "Double"]},
    )

    result = workspace.run("Shop", tmp_path / "orders.csv")

    # Double gives 2 * quantity - 2 for each order.
    assert (rows_of(result["Total"]), result.partial) == ([[total]], False)


def test_a_failure_asks_for_another_workflow(cli, shop, workspace):
    add_pebble(workspace, "Inverse")
    workspace.workflows.create("Rescue", ["Inverse"])
    shop('worker = "bill"\non_error = { run = "Rescue" }', body="raise OSError('down')")

    record = json.loads(cli("run", "Shop", "-i", "orders.csv", "--json", status=1).stdout)

    assert (record["workflow"], record["status"], record["follow_ups"]) == ("Shop", "failed", ["Rescue"])


def test_nothing_calls_a_worker_again(cli, shop, workspace, tmp_path):
    """Not a late failure that adds Source row, nor a key that spans batches, nor explain."""
    called = shop('worker = "bill"', INVERSE, CUSTOMERS, body="if order == 'C': row['Quantity'] = 0")

    result = run_sized(workspace, "Shop", tmp_path / "orders.csv", keep_going=True, batch_size=1, workers=1)
    cli("explain", "last", "Per Customer", "--key", "Bo", "-o", "bo.xlsx")

    assert rows_of(result["Inverses"]) == [["A", 0.01, 2], ["B", 0.005, 3]]
    assert list(load_workbook(tmp_path / "bo.xlsx", data_only=True)["Customers"].values)[1] == ("Bo", 1, 200)
    assert "is a Python worker" in cli("explain", "last", "bill", "--row", 2, "-o", "x.xlsx", status=1).stderr
    assert called() == [1, 1, 1]


def test_cancel_ends_a_run_that_waits(shop, workspace, tmp_path):
    shop('worker = "bill"', body="raise pebbleflow.NotReady(600)")
    cancel = threading.Event()

    class Impatient(Progress):
        def tell(self, step, state):
            cancel.set()

    with pytest.raises(KeyboardInterrupt):
        workspace.run("Shop", tmp_path / "orders.csv", cancel=cancel, progress=Impatient())

    assert workspace.run_record("last").status == "interrupted"


def test_a_pebble_that_is_late_does_not_hold_up_the_others(shop, start_cli, workspace, tmp_path):
    sheets = {
        "Lengths": [["Rows"], [2]],
        "Walk": [["Value", "Last"], *([f"=SIN(N(A{r - 1})+1)", "=ROW()>Lengths!$A$2"] for r in (2, 3))],
        "Ends": [["Sum"], ["=SUM(Walk!A:A)"]],
    }
    notes = {"Lengths!A1": "pebblestream:workflow-each", "Walk!B1": "pebblestream:stop(1000000)"}
    workspace.add(save_workbook(tmp_path / "Long.xlsx", sheets, notes))
    shop('pebble = "Long"\nversion = 1\ntimeout = "0.1s"\non_error = "continue"', PRICE, TOTAL)
    write_csv(tmp_path / "lengths.csv", [[900_000]] * 16, ["Rows"])

    process = start_cli("run", "Shop", "-i", "orders.csv", "-i", "lengths.csv", "--workers", 1)

    assert "did not finish within 0.1 s" in process.communicate(timeout=60)[1]
    book = load_workbook(tmp_path / "output" / "Shop.xlsx")
    assert (process.returncode, book.sheetnames, book["Total"]["A2"].value) == (3, ["Total", "Errors", "Run"], 18)


def test_a_failed_run_calls_no_worker(shop, workspace, tmp_path):
    called = shop(
        PRICE, condition("Any", "SUM(Lines[Amount]) > 0"), 'worker = "bill"\nwhen = "Any"', feeds={"Any": ["Price"]}
    )
    write_csv(tmp_path / "orders.csv", [*ORDERS, ["D", "Di", "Unknown", 1]])

    with pytest.raises(RunFailed, match="#N/A"):
        workspace.run("Shop", tmp_path / "orders.csv")

    assert called() == [0, 0, 0]


def test_on_a_cluster(shop, workspace, tmp_path, cluster):
    called = shop(
        PRICE + '\ntimeout = "60s"',
        condition("Any", "SUM(Lines[Amount]) > 0"),
        'worker = "bill"\nwhen = "Any"',
        TOTAL,
        feeds={"Any": ["Price"], "Grand Total": ["Price", "bill"]},
    )

    result = run_sized(workspace, "Shop", tmp_path / "orders.csv", scheduler=cluster.address, batch_size=1)

    assert (rows_of(result["Total"]), called()) == ([[618]], [1, 1, 1])
