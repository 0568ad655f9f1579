"""A real Dask cluster on loopback: `dask scheduler` and `dask worker` processes, each in a folder of its own."""

import json
import os
import subprocess
import sys
import time

import psutil

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WITHOUT_PEBBLEFLOW = ["--preload", "import sys; sys.modules['pebbleflow'] = None"]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return found


def listening_on(process):
    """The addresses that it listens on. In a Windows venv, python.exe starts the real Python as its child."""
    started = psutil.Process(process.pid)
    family = [started, *started.children(recursive=True)]
    return {one.laddr.ip for member in family for one in member.net_connections() if one.status == "LISTEN"}


class ProcessCluster:
    """It starts with no workers. `environment` is added to that of all its processes."""

    def __init__(self, folder, protocol="tcp", environment=None):
        self._folder, self._protocol, self._environment = folder, protocol, environment or {}
        self._processes = []
        self.client = None
        # The processes, by address.
        self.workers = {}

    def __enter__(self):
        from distributed import Client

        file = self._folder / "scheduler.json"
        options = ["--port", "0", "--protocol", self._protocol, "--scheduler-file", str(file), *WITHOUT_PEBBLEFLOW]
        try:
            self.scheduler = self.start("dask", "scheduler", *_LOOPBACK, *options)
            wait_until(lambda: file.exists() and file.read_text(encoding="utf-8").endswith("}"))
            self.address = json.loads(file.read_text(encoding="utf-8"))["address"]
            self.client = Client(self.address, set_as_default=False)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        try:
            if self.client:
                self.client.close()
        finally:
            for process in self._processes:
                process.kill()
                process.wait()

    def start(self, module, *arguments):
        """Starts `python -m module` in a new folder. It is ended with the cluster."""
        folder = self._folder / f"process-{len(self._processes)}"
        folder.mkdir()
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)} | self._environment
        with open(folder / "log.txt", "wb") as log:
            command = [sys.executable, "-m", module, *arguments]
            self._processes.append(subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log))
        return self._processes[-1]

    def add_workers(self, count, *options):
        """Gives their addresses, once they have joined. With no nanny, a killed one stays dead."""
        named = {}
        for _ in range(count):
            name = f"worker-{len(self._processes)}"
            own = ["--name", name, "--nthreads", "1", "--no-nanny", "--protocol", self._protocol, *options]
            named[name] = self.start("dask", "worker", self.address, *_LOOPBACK, *own)

        def joined():
            workers = self.client.scheduler_info(n_workers=-1)["workers"]
            return {address: named[about["name"]] for address, about in workers.items() if about["name"] in named}

        wait_until(lambda: len(joined()) == count)
        self.workers |= (new := joined())
        return list(new)

    def kill_worker(self, address):
        process = self.workers.pop(address)
        process.kill()
        process.wait()

    def tasks(self):
        """The keys of the tasks that the scheduler knows."""
        return self.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


def tls_settings(folder):
    """Makes a certificate. Gives Dask's settings for it, and the same as environment variables."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    files = {f"{role}.{part}": f"{part}.pem" for role in ("scheduler", "worker", "client") for part in ("key", "cert")}
    settings = {f"distributed.comm.tls.{k}": str(folder / v) for k, v in (files | {"ca-file": "cert.pem"}).items()}
    environment = {f"DASK_{k.upper().replace('.', '__').replace('-', '_')}": v for k, v in settings.items()}
    return settings, environment
