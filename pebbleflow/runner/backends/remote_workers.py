"""`pebbleflow worker`: a Dask worker that offers one module's functions, and runs them by name."""

from __future__ import annotations

import asyncio
import logging
import os
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import distributed
from distributed.comm import connect, normalize_address
from distributed.comm.addressing import get_address_host, parse_address
from distributed.utils import sync

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.messages import option
from pebbleflow.runner.backends.cluster import RESOURCE_PREFIX, quiet, reason_of
from pebbleflow.runner.backends.parcels import Parcel, pack
from pebbleflow.values import Table
from pebbleflow.version import __version__
from pebbleflow.workers.calling import Caller
from pebbleflow.workers.discovery import workers_of
from pebbleflow.workers.spec import NotReady, WorkerFailed, WorkerSpec

_SECONDS_BETWEEN_TRIES = 0.5
# Dask counts a resource down for each task. Calls that hang must not use it up.
_PLENTY = 1_000_000
_log = logging.getLogger("pebbleflow").info


@dataclass
class Request:
    """What all the calls of one step share. No code is sent: only the function's name."""

    name: str
    interface: str
    inputs: dict[str, Table]
    # Filled on the worker, by the hash of the source.
    callers: dict[str, Caller] = field(default_factory=dict)


def offer_workers(
    module: str, scheduler: str, *, root: str | os.PathLike[str] | None = None,
    notify: Callable[[str], None] = _log,
) -> None:  # fmt: skip
    """Offer the module's workers to a scheduler's clients, until KeyboardInterrupt. It waits for the scheduler.

    `module` is a .py file, the name of one in the workers/ folder of the workspace `root`, or an installed module.
    """
    load = partial(workers_of, module, Path(root) if root else None)
    names = [spec.name for spec in load()]
    with quiet(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        asyncio.run(_serve(_checked(scheduler), names, load, scratch, notify))


def _checked(address: str) -> str:
    try:
        address = normalize_address(address.strip())
        if parse_address(address)[0] in ("tcp", "tls") and get_address_host(address):
            return address
    except (ValueError, RuntimeError):
        pass
    raise UsageError(f'"{address}" is no address.', place=option("scheduler"), fix="Write it as tls://HOST:8786.")


async def _serve(
    address: str, names: list[str], load: Callable[[], list[WorkerSpec]], scratch: str, notify: Callable[[str], None]
) -> None:
    while True:
        host = await _reach(address, notify)
        worker = distributed.Worker(
            address,
            # Only the interface that leads to the scheduler, which is loopback for one on loopback.
            host=host,
            protocol=parse_address(address)[0],
            dashboard_address="127.0.0.1:0",
            nthreads=1,
            memory_limit=0,
            local_directory=scratch,
            resources={RESOURCE_PREFIX + name: _PLENTY for name in names},
        )
        worker.load_offered = load
        try:
            await worker
            notify(f"Offering {', '.join(names)} to {address}.")
            await worker.finished()
            notify("The connection to the scheduler was lost.")
        except RuntimeError as error:
            cause = f"The worker could not start ({reason_of(error)})."
            raise PebbleflowError(cause, place=address, fix="See that a Dask scheduler is at this address.") from None
        finally:
            await worker.close(timeout=2, executor_wait=False)


async def _reach(address: str, notify: Callable[[str], None]) -> str:
    """Wait for the scheduler. Gives this machine's host on the way to it."""
    told = set[str]()
    while True:
        try:
            comm = await connect(address, timeout=2, **_connection_settings(address))
            host = get_address_host(comm.local_address)
            await comm.close()
            return f"[{host}]" if ":" in host else host
        except OSError as error:
            if (reason := reason_of(error)) not in told:
                told.add(reason)
                notify(f"Waiting for a scheduler at {address} ({reason}).")
        except (TypeError, RuntimeError) as error:
            raise _unfit_for_tls(address, error) from None
        await asyncio.sleep(_SECONDS_BETWEEN_TRIES)


def _connection_settings(address: str) -> dict[str, Any]:
    try:
        return distributed.Security().get_connection_args("worker")
    except (OSError, ValueError) as error:
        raise _unfit_for_tls(address, error) from None


def _unfit_for_tls(address: str, error: Exception) -> PebbleflowError:
    fix = "tls:// needs the certificates in Dask's distributed.comm.tls settings, and require-encryption needs tls://."
    return PebbleflowError(f"It cannot be connected to ({reason_of(error)}).", place=address, fix=fix)


def answer(version: str, queue: str, request: Parcel, rows: bytes) -> None:
    """One call. Its end is put into the scheduler's queue: a task's result would need a connection inward."""
    worker = distributed.get_worker()
    distributed.secede()  # A call that hangs keeps no other waiting.
    sha256 = ""
    try:
        spec, caller = _caller(version, request, worker.load_offered)
        sha256 = spec.sha256
        end: object = caller(pickle.loads(rows))
    except NotReady as later:
        end = NotReady(later.seconds)
    except PebbleflowError as error:
        # A plain one, since a client that lacks a subclass could not unpickle it.
        kind = WorkerFailed if sha256 else PebbleflowError
        end = kind(error.cause, place=error.place, fix=error.fix)
    sync(worker.loop, worker.scheduler.queue_put, name=queue, data=pack((sha256, end)))


def _caller(version: str, parcel: Parcel, load: Callable[[], list[WorkerSpec]]) -> tuple[WorkerSpec, Caller]:
    if version != __version__:
        fix = f"Install pebbleflow {version} there, and restart it."
        raise PebbleflowError(f"The remote worker has pebbleflow {__version__}, not {version}.", fix=fix)
    request: Request = parcel.unpacked()
    spec = next((spec for spec in load() if spec.name == request.name), None)
    if spec is None:
        raise PebbleflowError(f'The remote worker no longer has "{request.name}".', fix="Put it back, or restart it.")
    if spec.interface != request.interface:
        raise PebbleflowError(
            f'"{spec.name}" is declared otherwise on the remote worker.',
            fix=f"There it {spec.interface}.\n  Here it {request.interface}.\n  Give both machines the same file.",
        )
    return spec, request.callers.setdefault(spec.sha256, Caller(spec, request.inputs))
