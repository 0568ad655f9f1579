"""Real `pebbleflow worker` processes, on a real scheduler."""

import hashlib
import shutil
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dask.config
import pytest
from dask.task_spec import Task

from pebbleflow import PebbleflowError
from pebbleflow.runner.backends.cluster import Cluster
from pebbleflow.runner.backends.cluster_backend import ClusterBackend
from tests.helpers.clusters import ProcessCluster, listening_on, tls_settings, wait_until
from tests.helpers.pebbles import scaler
from tests.helpers.scripts import calls, doubler, workflow, write


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with ProcessCluster(tmp_path_factory.mktemp("bare")) as started:
        yield started


def offer(cluster, file):
    return cluster.start("pebbleflow", "worker", str(file), "--scheduler", cluster.address)


@pytest.fixture(scope="module")
def far(bare, tmp_path_factory):
    """The folder of a remote worker that stays up, and picks up each test's edit."""
    root = tmp_path_factory.mktemp("far")
    offer(bare, write(root, doubler()))
    wait_until(lambda: Cluster(bare.client).remote_workers("work"))
    return root


@pytest.fixture
def run(workspace, bare, far):
    def run(line="pass", keys="", name="work", source=None, **options):
        (far / "workers/calls.txt").unlink(missing_ok=True)
        write(far, source or doubler(line))
        write(workspace.root, doubler("raise AssertionError('It ran on the client.')", name))
        workflow(workspace.root, f"remote = true\n{keys}", name)
        return workspace.run("Flow", workspace.root / "items.csv", client=bare.client, **options)

    return run


def test_the_remote_source_runs_and_is_recorded(run, far, bare):
    result = run()
    assert result["Out"]["Twice"].tolist() == [2, 4, 6]
    assert result.record.steps[0].sha256 == hashlib.sha256((far / "workers/own.py").read_bytes()).hexdigest()
    wait_until(lambda: not bare.tasks())


def test_another_declaration_is_refused(run, far):
    with pytest.raises(PebbleflowError, match="(?s)declared otherwise.*N: text.*N: number"):
        run(source=doubler("count(row)").replace('"N": float', '"N": str'))
    assert not calls(far)


def test_a_failure_is_that_of_one_row(run):
    result = run('1 / (row["N"] - 2)', keep_going=True)
    assert result["Out"]["Name"].tolist() == ["a", "c"]
    assert "own.py, line 4" in result.record.failures[0].origin


def test_one_that_reschedules_twice(run, far):
    result = run('if count(row) < 3 and row["Name"] == "b": raise pebbleflow.NotReady(0.05)', 'timeout = "60s"')
    assert result["Out"]["Twice"].tolist() == [2, 4, 6]
    assert calls(far) == "abcbb"


def test_one_that_hangs_fails_the_step_and_serves_the_next(run):
    with pytest.raises(PebbleflowError, match="did not finish within 0.5 s"):
        run("time.sleep(600)", 'timeout = "0.5s"')
    assert len(run()["Out"]) == 3


def test_one_that_is_absent(run):
    with pytest.raises(PebbleflowError, match='No worker offers "other"'):
        run(name="other", keys='wait = "0.2s"')


def test_one_that_arrives_late_and_dies_is_replaced(run, bare, tmp_path):
    file = write(tmp_path / "late", doubler('if count(row) == 1 and row["Name"] == "b": os._exit(1)', "late"))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, name="late", keys='wait = "60s"\nretries = 1\nbackoff = "0.01s"')
        assert offer(bare, file).wait(60) == 1
        offer(bare, file)
        assert running.result()["Out"]["Twice"].tolist() == [2, 4, 6]
    assert sorted(calls(tmp_path / "late")) == list("abbc")


def test_pebbles_never_run_there(workspace, bare, far, tmp_path):
    def batches_run():
        def count(dask_worker):
            return sum("pebbleflow-batch" in str(entry) for entry in dask_worker.state.log)

        return bare.client.run(count)

    book = scaler(tmp_path / "Scaler.xlsx")
    assert workspace.run(book, client=bare.client).record.status == "done"
    (doomed,) = bare.add_workers(1)
    with ClusterBackend(Cluster(bare.client)) as backend:
        backend.add(*(Task(key, time.sleep, 0.2) for key in range(6)))
        future = backend.start(range(6))
        # Every worker that the tasks name dies, and another comes.
        bare.kill_worker(doomed)
        (ordinary,) = bare.add_workers(1)
        assert future.result(60) == [None] * 6
    assert [address for address, count in batches_run().items() if count] == [ordinary]


@pytest.mark.skipif(not shutil.which("openssl"), reason="It needs openssl.")
def test_over_tls(workspace, tmp_path_factory):
    settings, environment = tls_settings(folder := tmp_path_factory.mktemp("tls"))
    workflow(workspace.root, 'remote = true\nwait = "60s"')
    with dask.config.set(settings), ProcessCluster(folder, "tls", environment) as secure:
        offer(secure, write(workspace.root, doubler()))
        result = workspace.run("Flow", workspace.root / "items.csv", scheduler=secure.address)
    assert result["Out"]["Twice"].tolist() == [2, 4, 6]


def test_a_remote_step_needs_a_scheduler(workspace, cli):
    write(workspace.root, doubler("count(row)"))
    workflow(workspace.root, "remote = true")
    with pytest.raises(PebbleflowError, match="--scheduler ADDRESS"):
        workspace.run("Flow", "items.csv")
    assert not calls(workspace.root)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends no SIGINT to one process.")
def test_it_waits_for_the_scheduler_listens_on_loopback_and_stops_on_ctrl_c(workspace, start_cli, bare):
    write(workspace.root, doubler("count(row); time.sleep(600)"))
    workflow(workspace.root, 'remote = true\nwait = "60s"')
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        worker = start_cli("worker", "own", "--scheduler", address := f"tcp://127.0.0.1:{port}")
        assert "Waiting for a scheduler" in worker.stderr.readline()
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    bare.start("dask", "scheduler", "--port", str(port), *loopback)
    assert any("Offering work" in line for line in worker.stderr)
    assert listening_on(worker) == {"127.0.0.1"}

    client = start_cli("run", "Flow", "-i", "items.csv", "--scheduler", address)
    wait_until(lambda: calls(workspace.root))
    worker.send_signal(signal.SIGINT)
    assert (worker.communicate(timeout=30)[1], worker.returncode) == ("Stopped.\n", 0)
    assert (client.wait(30), "Traceback" in client.stderr.read()) == (1, False)


@pytest.mark.parametrize(
    ("module", "address", "status", "words"),
    [("missing.py", "tcp://127.0.0.1:1", 1, "no such file"), ("json", "tcp://127.0.0.1:1", 1, "has no workers"),
     ("own", "tls://127.0.0.1:1", 1, "needs the certificates"),
     ("own", "http://", 2, "is no address"), ("own", "127.0.0.1:x", 2, "is no address")],
)  # fmt: skip
def test_bad_arguments(workspace, cli, module, address, status, words):
    write(workspace.root, doubler())
    assert words in cli("worker", module, "--scheduler", address, status=status).output
