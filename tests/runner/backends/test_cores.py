"""Work that threads cannot share moves to processes."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.runner.backends import cores
from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.backends.processes import TaskProcess
from tests.helpers.clusters import wait_until
from tests.helpers.graph_tasks import count_calls, elsewhere, refuse, spin, with_process
from tests.helpers.shop import add_pebble, write_csv

pytestmark = pytest.mark.skipif(CPU_COUNT < 2, reason="One core needs no processes.")

# With no `__main__` guard.
SCRIPT = """
import os, sys
from dask.task_spec import Task, TaskRef
from pebbleflow.runner.backends.local import LocalBackend
from tests.helpers.graph_tasks import elsewhere, hang

print("Started.", flush=True)
with LocalBackend(2) as backend:
    backend.put("client", os.getpid())
    backend.share("client")
    backend.add(*(Task(key, elsewhere, TaskRef("client"), hang, sys.argv[1]) for key in range(1000)))
    list(backend.values(range(1000)))
"""


def answers(backend, *call):
    """What the call gives, each time that it is made in another process."""
    backend.put("client", os.getpid())
    backend.share("client")
    wanted = (backend.add(Task(key, elsewhere, TaskRef("client"), *call)) or key for key in range(10_000))
    return (answer for answer in backend.values(wanted) if answer is not None)


def spun(backend, tasks, seconds):
    """The processes that calculate so many tasks."""
    backend.put("seconds", seconds)
    backend.share("seconds")
    backend.add(*(Task(key, spin, TaskRef("seconds")) for key in range(tasks)))
    return set(backend.start(range(tasks)).result())


def test_a_small_run_starts_no_process(monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *command, **_: started.append(command))
    with LocalBackend(2) as backend:
        assert spun(backend, 8, 0.01) == {os.getpid()}
    assert not started


def test_a_process_from_its_start_to_its_death():
    with LocalBackend(2) as backend:
        process = psutil.Process(next(answers(backend, os.getpid)))

        # Sent once: what the process has added to it stays.
        backend.put("calls", [])
        backend.share("calls")
        counts = answers(backend, count_calls, TaskRef("calls"))
        assert len({next(counts) for _ in range(3)}) == 3

        doubled = next(answers(backend, np.multiply, np.arange(100_000), 2))
        assert doubled.flags.writeable and doubled.sum() == 99_999 * 100_000

        with pytest.raises(UsageError, match="Here: No"):
            next(answers(backend, refuse))

        backend.put("lock", threading.Lock())
        backend.share("lock")
        backend.add(*(Task(key, elsewhere, os.getpid(), str, TaskRef("lock")) for key in range(6)))
        assert backend.start(range(6)).result() == [None] * 6

        process.kill()
        with pytest.raises(PebbleflowError, match="lack of memory"):
            next(answers(backend, os.getpid))
    assert not process.is_running()


def test_tasks_that_queue_in_a_process_each_get_their_own_answer():
    with LocalBackend(2, foreseen_seconds=60) as backend:
        next(answers(backend, os.getpid))
        backend.add(*(Task(("own", n), with_process, TaskRef("client"), np.full(n * 1000, n)) for n in range(60)))
        processes, arrays = zip(*backend.values(("own", n) for n in range(60)), strict=True)

    assert [array.sum() for array in arrays] == [n * n * 1000 for n in range(60)]
    assert len(set(processes)) == 2


def test_a_large_file_starts_a_process_that_ends_when_the_file_is_refused(workspace, tmp_path, monkeypatch):
    add_pebble(workspace, "Price")
    write_csv(tmp_path / "orders.csv", [["long" * 100, 2]] * 3_000, ["Wrong", "Header"])
    killed, kill = [], TaskProcess.kill
    monkeypatch.setattr(cores, "_SECONDS_WORTH_A_PROCESS", 0.02)
    monkeypatch.setattr(TaskProcess, "kill", lambda process: killed.append(kill(process)))

    with pytest.raises(PebbleflowError, match="orders.csv"):
        workspace.run("Price", tmp_path / "orders.csv", workers=2)

    assert len(killed) == 1


@pytest.mark.parametrize("end", ["SIGTERM", "SIGINT"][: 1 if sys.platform == "win32" else 2])
def test_no_process_outlives_a_script(tmp_path, end):
    (script := tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    file, environment = tmp_path / "id", os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    with subprocess.Popen([sys.executable, script, file], env=environment, stdout=subprocess.PIPE, text=True) as client:
        try:
            wait_until(lambda: file.exists() and file.read_text(encoding="utf-8").endswith("\n"))
            process = psutil.Process(int(file.read_text(encoding="utf-8")))
            client.send_signal(getattr(signal, end))
            assert client.communicate(timeout=30)[0] == "Started.\n"
        finally:
            client.kill()

    def has_ended():
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, 20)


def test_threads_do_the_work_where_no_process_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with LocalBackend(2) as backend:
        assert spun(backend, 2, 0.4) == {os.getpid()}
