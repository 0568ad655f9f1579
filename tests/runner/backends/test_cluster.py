"""Runs on a real cluster of processes."""

import json
import shutil
import signal
import socket
import sys

import dask.config
import pandas as pd
import pytest
from distributed import Event

from pebbleflow import PebbleflowError, __version__
from pebbleflow.errors import UsageError
from pebbleflow.io.read.parquet_folder import PartRows
from pebbleflow.runner.backends import cluster_backend
from pebbleflow.runner.backends.parcels import unpack
from pebbleflow.runner.options import Progress
from tests.helpers.clusters import WITHOUT_PEBBLEFLOW, ProcessCluster, listening_on, tls_settings, wait_until
from tests.helpers.parts import write_parts
from tests.helpers.shop import ORDER, add_pebble, make_workflow, rows_of, write_csv
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import build_workbook, save_workbook

# Quantities over 10 fail, and the customers are scattered.
ORDERS = [(f"O{i}", f"C{i % 7}", "Nut", 1 + i % 12) for i in range(60)]
SAME = {"seed": 1, "as_of": "2026-03-31", "keep_going": True, "batch_size": 4}


class Midway(Progress):
    """Acts once, when a third of the orders are done."""

    def __init__(self, act):
        self._acts = [act]

    def advance(self, step, executions, fraction):
        if self._acts and step == "Instalments" and executions >= 20:
            self._acts.pop()()


@pytest.fixture
def shop(workspace):
    make_workflow(workspace, "Instalments", "Per Customer", "Grand Total", "Chance", keep=["Lines"])

    def run(**options):
        result = run_sized(workspace, "Shop", {"Orders": pd.DataFrame(ORDERS, columns=ORDER)}, **SAME | options)
        record = result.record
        return {name: rows_of(result[name]) for name in result}, record.steps, record.failures, record.notices

    return run


def test_the_users_client_gives_the_threaded_result_and_is_left_open_and_empty(cluster, shop):
    result = shop(client=cluster.client)

    assert result == shop()
    assert result[0]["Total"][0][0] == sum(n * (n + 1) / 2 for *_, n in ORDERS if n <= 10)
    wait_until(lambda: not cluster.tasks())
    assert cluster.client.submit(abs, -1).result() == 1


def test_whole_inputs_and_a_conditions_rows_stay_on_the_workers(cluster, workspace, tmp_path, monkeypatch):
    make_workflow(workspace, "Price")
    add_pebble(workspace, "Grand Total")
    with workspace.workflows.editing("Shop") as editor:
        editor.add_condition("SUM(Lines[Amount]) > 100000", "Large")
        editor.set(editor.add_pebble("Grand Total"), {"when": "Large"})
    orders = pd.DataFrame([(f"O{i}", "Ann", f"I{i}", 2) for i in range(20_000)], columns=ORDER)
    write_parts(tmp_path / "Orders", [orders[:9_000], orders[9_000:]])
    write_parts(tmp_path / "Prices", [{"Item": orders["Item"], "Price": range(20_000)}])
    received = []
    monkeypatch.setattr(cluster_backend, "unpack", lambda packed: received.append(len(packed)) or unpack(packed))
    monkeypatch.setattr(PartRows, "blocks", None)

    result = workspace.run("Shop", [tmp_path / "Orders", tmp_path / "Prices"], client=cluster.client)

    assert rows_of(result["Total"]) == [[2 * sum(range(20_000))]]
    assert sum(received) < 20_000  # Not a byte for each row.


def test_a_range_that_is_left_out_keeps_its_formulas(cluster, workspace, tmp_path):
    rows = [["Fee", "Price"], ["post", 5], ["box", "=B2*B5"], ["Due", "=SUM(B2:B3)"], ["Boxes", 2]]
    path = save_workbook(tmp_path / "M.xlsx", {"M": rows})
    workspace.add(path, cells_in={"Fees": "M!A1:B3", "Boxes": "M!B5"}, cells_out={"Due": "M!B4"})
    result = workspace.run("M", {"M Inputs": [{"Boxes": 0}, {"Boxes": 10}]}, client=cluster.client)
    assert result["M Results"]["Due"].tolist() == [5, 55]


def test_the_test_cluster_listens_on_loopback_alone(cluster):
    for process in (cluster.scheduler, *cluster.workers.values()):
        assert listening_on(process) == {"127.0.0.1"}


def test_steps_are_sent_once_and_batches_are_released_on_the_way(cluster, workspace):
    add_pebble(workspace, "Price")
    seen = []

    class Watch(Progress):
        def advance(self, step, executions, fraction):
            seen.append(cluster.tasks())

    run_sized(
        workspace, "Price", pd.DataFrame(ORDERS, columns=ORDER), client=cluster.client, batch_size=2, progress=Watch()
    )

    kinds = [key.split("-")[1] for key in set().union(*seen)]
    assert kinds.count("steps") == 1
    assert max(sum("batch" in key for key in keys) for keys in seen) < 15


def test_the_command_runs_and_profiles_on_a_cluster(cluster, cli, start_cli, workspace, tmp_path):
    add_pebble(workspace, "Price")
    write_csv(tmp_path / "orders.csv", ORDERS)
    run = ["run", "Price", "-i", "orders.csv", "--format", "csv"]
    cli(*run, "-o", "here")

    printed, said = start_cli(*run, "-o", "there", "--scheduler", cluster.address, "--profile", "--json").communicate()

    record = json.loads(printed)
    assert (said, record["scheduler"], record["workers"]) == ("", cluster.address, 2)
    assert "Working!A2" in " ".join(formula["cells"] for formula in record["profile"]["formulas"])
    assert (tmp_path / "there" / "Lines.csv").read_bytes() == (tmp_path / "here" / "Lines.csv").read_bytes()


def test_a_very_long_formula_reaches_the_workers(cluster, tmp_path, workspace):
    sheets = {"In": [["N"], [2]], "Out": [["Sum"], ["=In!A2" + "+1" * 4000]]}
    book = save_workbook(tmp_path / "Long.xlsx", sheets, {"In!A1": "pebblestream:workflow-each"})
    result = run_sized(workspace, book, pd.DataFrame({"N": range(4)}), client=cluster.client, batch_size=1)
    assert result["Out"]["Sum"].tolist() == [4000, 4001, 4002, 4003]


def test_the_clients_limits_hold_on_the_workers_for_that_run_alone(cluster, shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PEBBLEFLOW_MAX_GENERATED_ROWS", "3")
        with pytest.raises(PebbleflowError, match="limit of 3") as here:
            shop()
        with pytest.raises(PebbleflowError) as there:
            shop(client=cluster.client)

    assert str(there.value) == str(here.value)
    assert shop(client=cluster.client) == shop()


def test_killing_the_worker_that_was_sent_the_steps_changes_nothing(cluster, shop):
    cluster.add_workers(1)

    def kill():
        held = cluster.client.has_what()
        cluster.kill_worker(next(worker for worker, keys in held.items() if any("steps" in key for key in keys)))

    assert shop(client=cluster.client, progress=Midway(kill)) == shop()
    assert len(cluster.workers) == 2


def test_a_worker_on_another_version_is_refused(cluster, shop):
    worker = next(iter(cluster.workers))

    def set_version(version):
        code = f"import pebbleflow.version; pebbleflow.version.__version__ = {version!r}"
        cluster.client.run(exec, code, {}, workers=[worker])

    set_version("0.0.1")
    try:
        with pytest.raises(PebbleflowError, match=f"{worker} has pebbleflow 0.0.1, not {__version__}"):
            shop(client=cluster.client)
    finally:
        set_version(__version__)


def test_a_worker_with_another_numpy_is_noted(cluster, shop, tmp_path):
    worker = next(iter(cluster.workers))
    (tmp_path / "numpy-1.0.dist-info").mkdir()
    (tmp_path / "numpy-1.0.dist-info" / "METADATA").write_text("Name: numpy\nVersion: 1.0\n", encoding="utf-8")
    cluster.client.run(exec, f"import sys; sys.path.insert(0, {str(tmp_path)!r})", {}, workers=[worker])
    try:
        *_, notices = shop(client=cluster.client)
    finally:
        cluster.client.run(exec, "import sys; del sys.path[0]", {}, workers=[worker])

    assert f"{worker} has numpy 1.0" in notices[0]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_cancels_the_tasks(cluster, start_cli, workspace):
    add_pebble(workspace, "Price")
    # The workers are kept busy, so that the run is still waiting for them.
    free = Event("free", cluster.client)
    blockers = [cluster.client.submit(Event.wait, free, 60, workers=[w], pure=False) for w in cluster.workers]
    process = start_cli("run", "Price", "--scheduler", cluster.address)
    wait_until(lambda: any("pebbleflow" in key for key in cluster.tasks()))

    process.send_signal(signal.SIGINT)

    assert (process.communicate(timeout=30)[1], process.returncode) == ("Interrupted. Nothing was written.\n", 130)
    wait_until(lambda: not any("pebbleflow" in key for key in cluster.tasks()))
    free.set()
    cluster.client.gather(blockers)


def test_an_unreachable_scheduler(start_cli, workspace):
    add_pebble(workspace, "Price")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        process = start_cli("run", "Price", "--scheduler", address)
        said = process.communicate(timeout=60)[1]

    assert said.startswith(f"Error: {address}: No scheduler can be reached")
    assert (process.returncode, said.count("\n")) == (1, 2)


@pytest.mark.parametrize(
    "options", [{"scheduler": " "}, {"client": "an address"}, {"scheduler": "tcp://127.0.0.1:0", "workers": 2}]
)
def test_options_that_cannot_work(workspace, options):
    add_pebble(workspace, "Price")
    with pytest.raises(UsageError):
        workspace.run("Price", **options)


def test_a_cluster_that_falls_apart(shop, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("pebbleflow.runner.backends.cluster._SECONDS_FOR_A_FIRST_WORKER", 0.2)
    with ProcessCluster(tmp_path_factory.mktemp("frail")) as frail:
        with pytest.raises(PebbleflowError, match="has no workers"):
            shop(client=frail.client)

        (bare,) = frail.add_workers(1, *WITHOUT_PEBBLEFLOW)
        with pytest.raises(PebbleflowError, match=f"{bare} has no pebbleflow"):
            shop(client=frail.client)

        frail.client.run(exec, "import sys; del sys.modules['pebbleflow']", {})

        def kill():
            frail.kill_worker(*frail.workers)

        assert shop(client=frail.client, progress=Midway(lambda: (kill(), frail.add_workers(1)))) == shop()

        with monkeypatch.context() as patch, pytest.raises(PebbleflowError, match="All the workers have gone"):
            patch.setattr("pebbleflow.runner.backends.cluster_backend._SECONDS_WITHOUT_WORKERS", 0.5)
            shop(client=frail.client, progress=Midway(kill))

        frail.add_workers(1)
        frail.client.close()
        with pytest.raises(PebbleflowError, match="connection to the scheduler was lost"):
            shop(scheduler=frail.address, progress=Midway(frail.scheduler.kill))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_over_tls(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    settings, environment = tls_settings(folder)

    with dask.config.set(settings), ProcessCluster(folder, "tls", environment) as secure:
        secure.add_workers(1)
        assert secure.address.startswith("tls://127.0.0.1:")
        assert shop(scheduler=secure.address) == shop()
        with dask.config.set(dict.fromkeys(settings)), pytest.raises(PebbleflowError, match="needs the certificates"):
            shop(scheduler=secure.address)


def test_a_partition_whose_results_would_pile_up_is_handed_back(workspace, cluster, tmp_path):
    notes = {"In!A1": "pebblestream:workflow-each", "Out!A1": "pebblestream:generate-rows(In!A2)"}
    build_workbook({"In": [["x"], [2]], "Out": [["n"], ["=ROW()-1"]]}, notes).save(book := tmp_path / "Counted.xlsx")
    counts = [2] * 10 + [300] * 200
    # In one piece, its results would be refused.
    result = workspace.run(book, pd.DataFrame({"x": counts}), memory="2.5MB", client=cluster.client)
    assert result["Out"]["n"].tolist() == [n + 1 for count in counts for n in range(count)]
