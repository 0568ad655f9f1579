"""What shows only in a process of its own."""

import signal
import subprocess
import sys
import time

import pytest

from tests.helpers.shop import add_pebble, write_csv
from tests.helpers.workbooks import save_workbook


@pytest.fixture
def run_script(workspace, tmp_path):
    """Beside the pebble Price and four orders for it."""
    add_pebble(workspace, "Price")
    write_csv(tmp_path / "orders.csv", [["A", "Ann", "Nut", 1]] * 4)

    def run(text):
        (tmp_path / "script.py").write_text(text)
        return subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60)

    return run


def test_a_script_with_no_main_guard_runs_once_and_a_file_run_needs_no_pandas(run_script):
    ran = run_script(
        "import sys, pebbleflow\n"
        "print('started')\n"
        "options = dict(workers=2, output='out', format='parquet')\n"
        "result = pebbleflow.Workspace('.').run('Price', 'orders.csv', **options)\n"
        "print({'pandas', 'distributed'} & set(sys.modules), result['Lines']['Amount'].sum() == 8)\n"
    )

    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "started\nset() True\n", "")


def test_a_run_on_a_thread_that_outlasts_its_script(run_script):
    ran = run_script(
        "import threading, pebbleflow\n"
        "def run():\n"
        "    pebbleflow.Workspace('.').run('Price', 'orders.csv', output='out', format='parquet')\n"
        "run()\n"
        "threading.Thread(target=lambda: (threading.main_thread().join(), run(), print('ran'))).start()\n"
    )

    assert (ran.stdout, ran.stderr) == ("ran\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_stops_a_long_task_and_leaves_the_last_result(cli, start_cli, workspace, tmp_path):
    sheets = {
        "Lengths": [["Rows"], [2]],
        "Walk": [["Value", "Last"], *([f"=SIN(N(A{r - 1})+1)", "=ROW()>Lengths!$A$2"] for r in (2, 3))],
        "Ends": [["Sum"], ["=SUM(Walk!A:A)"]],
    }
    notes = {"Lengths!A1": "pebblestream:workflow-each", "Walk!B1": "pebblestream:stop(1000000)"}
    workspace.add(save_workbook(tmp_path / "Long.xlsx", sheets, notes))
    cli("run", "Long", "--format", "csv")
    before = {path: path.is_file() and path.read_bytes() for path in (tmp_path / "output").rglob("*")}
    write_csv(tmp_path / "lengths.csv", [[900_000]] * 20, ["Rows"])

    process = start_cli("run", "Long", "-i", "lengths.csv", "--format", "csv")
    while process.poll() is None and set((tmp_path / "output").rglob("*")) == set(before):
        time.sleep(0.02)  # The draft of the result shows that the run has begun.
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=10)

    assert (process.returncode, said) == (130, "Interrupted. Nothing was written.\n")
    assert {path: path.is_file() and path.read_bytes() for path in (tmp_path / "output").rglob("*")} == before
    assert workspace.run_record("last").status == "interrupted"
