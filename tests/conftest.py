import gc
import os
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from pebbleflow import Workspace
from pebbleflow.cli import main
from tests.helpers.clusters import ProcessCluster
from tests.helpers.postgres import Database, postgres_server


def pytest_configure():
    # Container images often forbid it, and then each process that a test starts compiles the package anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # As the command does. Otherwise a tenth of the time goes on searching pytest's own objects for cycles.
    gc.set_threshold(100_000)
    # A shell's background job ignores SIGINT, and so would each process that it starts. Some tests send Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the real command in `tmp_path`, in this process, and checks its exit status: `cli("init").stdout`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def start_cli(tmp_path):
    """Starts the real command in `tmp_path` as a process of its own. Keywords are environment variables."""
    started = []

    def start(*arguments, **environment):
        command = [sys.executable, "-m", "pebbleflow", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real Dask cluster with two workers, shared by a file's tests. Leave it as it was found."""
    with ProcessCluster(tmp_path_factory.mktemp("cluster")) as started:
        started.add_workers(2)
        yield started


@pytest.fixture
def notices():
    return []


@pytest.fixture
def workspace(tmp_path, notices):
    """An empty workspace in `tmp_path`, which tells `notices` what it does on the way."""
    return Workspace.init(tmp_path, notify=notices.append)


@pytest.fixture(scope="session")
def samples_in(tmp_path_factory):
    """`samples_in(folder)` gives a workspace with the samples. It is a copy, so they are compiled and proved once."""
    original = Workspace.init(tmp_path_factory.mktemp("original"), samples=True).root
    return lambda folder: Workspace(shutil.copytree(original, folder, dirs_exist_ok=True))


@pytest.fixture(scope="session")
def postgres_url():
    with postgres_server() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return Database(f"sqlite:///{tmp_path / 'books.db'}")
    database = Database(request.getfixturevalue("postgres_url"))
    database.run("drop schema public cascade; create schema public")
    return database
