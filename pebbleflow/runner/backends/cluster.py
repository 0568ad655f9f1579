"""A connection to a dask.distributed cluster, whose every trouble becomes a clear error within seconds."""

from __future__ import annotations

import logging
import pkgutil
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from typing import Any

import dask.config
from dask.task_spec import Task
from dask.typing import Key
from distributed import Client, Future
from distributed.versions import VersionMismatchWarning

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.messages import option
from pebbleflow.version import __version__

_SECONDS_TO_CONNECT = 5
_SECONDS_TO_ANSWER = 15
_SECONDS_FOR_A_FIRST_WORKER = 3
# With a function's name, the Dask resource of a `pebbleflow worker` that offers it.
RESOURCE_PREFIX = "pebbleflow:"
_NOISY_LOGGERS = ("distributed", "distributed.client", "distributed.worker", "tornado.application", "asyncio")
_INSTALL = f"Install pebbleflow {__version__} on every worker, and restart them."


class ClusterError(PebbleflowError):
    """The cluster cannot do the work."""


class Cluster:
    """A client, and what can be asked of its cluster. It may be used by several threads."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.address: str = client.scheduler.address

    def threads(self) -> dict[str, int]:
        """Of each ordinary worker that is there now, by address."""
        return {
            address: about["nthreads"] for address, about in self._workers().items() if not _remote_functions(about)
        }

    def remote_workers(self, function: str | None = None) -> list[str]:
        """The address of each `pebbleflow worker` that offers this function, or any."""
        functions = {address: _remote_functions(about) for address, about in self._workers().items()}
        return [address for address, names in functions.items() if (function in names if function else names)]

    def submit(self, *call: Any, **options: Any) -> Future:
        with self._sending():
            return self.client.submit(*call, **options)

    def submit_graph(self, graph: dict[Key, Task], keys: list[Key], workers: list[str] | None) -> list[Future]:
        with self._sending():
            return self.client.get(graph, keys, workers=workers, sync=False)

    def restrict(self, token: str, workers: list[str]) -> None:
        """From now on, the tasks with this in their keys may run on just these workers."""

        # Nested, so that it is sent whole.
        def on_scheduler(dask_scheduler: Any) -> None:
            dask_scheduler.set_restrictions({key: workers for key in dask_scheduler.tasks if token in key})
            # Dask looks again at a task that had nowhere to run only when a worker joins, which was before this.
            for address in dask_scheduler.workers.keys() & workers:
                runnable = dask_scheduler.bulk_schedule_unrunnable_after_adding_worker(dask_scheduler.workers[address])
                dask_scheduler.transitions(runnable, token)

        with suppress(Exception):  # The next look at the workers finds out if the connection has gone.
            self.client.run_on_scheduler(on_scheduler, callback_timeout=_SECONDS_TO_ANSWER)

    @contextmanager
    def _sending(self) -> Iterator[None]:
        try:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
                yield
        except Exception:
            self.threads()  # This raises the clearer error, if the connection has gone.
            raise

    def _workers(self) -> dict[str, dict[str, Any]]:
        if self.client.status == "running":
            with suppress(Exception):  # Dask has many ways to say that a connection has gone.
                identity = self.client.scheduler.identity
                return self.client.sync(identity, n_workers=-1, callback_timeout=_SECONDS_TO_ANSWER)["workers"]
        raise self.lost()

    def ready_threads(self) -> dict[str, int]:
        """The same, having checked that there are workers, and that all have this pebbleflow."""
        deadline = time.monotonic() + _SECONDS_FOR_A_FIRST_WORKER
        while not (threads := self.threads()):
            if time.monotonic() > deadline:
                raise self.error("The cluster has no workers.", f"Start some with `dask worker {self.address}`.")
            time.sleep(0.1)
        self.check_versions()
        return threads

    def check_versions(self) -> None:
        # Asked with the standard library alone, which a worker without pebbleflow can answer too.
        for worker, answer in self._ask_workers(pkgutil.resolve_name, "pebbleflow.version:__version__"):
            if isinstance(answer, ImportError):
                raise self.error(f"The worker at {worker} has no pebbleflow.", _INSTALL)
            # Any other exception is from a worker that is just leaving.
            if isinstance(answer, str) and answer != __version__:
                raise self.error(f"The worker at {worker} has pebbleflow {answer}, not {__version__}.", _INSTALL)

    def differences(self) -> Iterator[str]:
        """A notice for each package that does our arithmetic, and that a worker has in another version."""
        for package in ("numpy", "pyarrow", "scipy"):
            own = metadata.version(package)
            for worker, answer in self._ask_workers(metadata.version, package):
                if isinstance(answer, str) and answer != own:
                    yield f"The worker at {worker} has {package} {answer}, not {own}, so last digits may differ."
                    break

    def _ask_workers(self, function: Callable[[str], Any], argument: str) -> list[tuple[str, Any]]:
        """Each ordinary worker's address, with its answer or exception. The others may let no connection in."""
        if not (workers := list(self.threads())):
            return []
        try:
            answers = self.client.run(
                function, argument, workers=workers, on_error="return", callback_timeout=_SECONDS_TO_ANSWER
            )
        except Exception:
            self.threads()  # This raises the clearer error, if the connection has gone.
            raise self.error("A worker does not answer.", "Restart it: the scheduler's log may name it.") from None
        return sorted(answers.items())

    def lost(self) -> ClusterError:
        return self.error("The connection to the scheduler was lost.", "See that it is running, and run again.")

    def error(self, cause: str, fix: str) -> ClusterError:
        return ClusterError(cause, place=self.address, fix=fix)


def _remote_functions(worker: dict[str, Any]) -> list[str]:
    return [
        name.removeprefix(RESOURCE_PREFIX) for name in worker["resources"] or () if name.startswith(RESOURCE_PREFIX)
    ]


def on_worker(function: Callable[..., Any]) -> Task:
    """Looked up by the worker, because the scheduler unpickles every task and may have no pebbleflow."""
    return Task(None, pkgutil.resolve_name, f"{function.__module__}:{function.__name__}")


def reason_of(error: BaseException) -> str:
    return str(error.__cause__ or error).rpartition(">: ")[2] or "no answer"


def cluster_of(client: object) -> Cluster:
    """The cluster of the user's own client, which stays theirs to close."""
    if not isinstance(client, Client) or client.asynchronous:
        fix = "Pass a distributed.Client that is not asynchronous, or an address as scheduler=."
        raise UsageError(f"This {type(client).__name__} cannot be used.", place="client", fix=fix)
    if client.status != "running":
        raise ClusterError("It is not connected to a scheduler.", place="client", fix="Make a new Client.")
    return Cluster(client)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster whose scheduler is at this address. TLS follows Dask's own settings."""
    with quiet():
        client = _client_of(address)
        try:
            yield Cluster(client)
        finally:
            with suppress(Exception):  # The scheduler may have gone.
                client.close(timeout=2)


def _client_of(address: str) -> Client:
    if not isinstance(address, str) or not address.strip():
        raise UsageError("It gives no address.", place=option("scheduler"), fix="Write it as tls://HOST:8786.")
    try:
        return Client(address.strip(), timeout=_SECONDS_TO_CONNECT, set_as_default=False, name="pebbleflow")
    except Exception as error:
        raise ClusterError(
            f"No scheduler can be reached there ({reason_of(error)}).",
            place=address,
            fix="Give the address that `dask scheduler` prints, such as tls://HOST:8786. "
            "tls:// needs the certificates in Dask's distributed.comm.tls settings.",
        ) from None


@contextmanager
def quiet() -> Iterator[None]:
    """Dask logs, with tracebacks, the troubles that are raised here as errors."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _NOISY_LOGGERS)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            # A table of every package. `Cluster.differences` names those that bear on a result.
            warnings.simplefilter("ignore", VersionMismatchWarning)
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
