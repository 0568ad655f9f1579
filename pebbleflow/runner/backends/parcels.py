"""What runs on a cluster's worker. All that it is sent, and gives back, is bytes that the scheduler need not read."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock
from typing import Any, cast

from distributed import Reschedule, get_worker

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.parser import allow_deep_formulas
from pebbleflow.limits import limits_set_by
from pebbleflow.memory import Budget
from pebbleflow.version import __version__


class Parcel:
    """A value that many tasks share. It is unpacked once on each worker, so what it has calculated stays."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._lock = packed, Lock()
        self._value: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._packed,)

    def __sizeof__(self) -> int:
        # Dask weighs this before it moves a task to another worker.
        return len(self._packed)

    def unpacked(self) -> Any:
        with self._lock:
            if self._value is None:
                self._value = pickle.loads(self._packed)
            return self._value


def pack(value: Any) -> bytes:
    allow_deep_formulas()
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def perform_task(version: str, limits: bytes, packed: bytes, *inputs: Parcel | bytes) -> bytes:
    """Calculate a task under the client's limits and budget. An error among its inputs is its own result."""
    _check_worker(version)
    settings, budget = cast(tuple[Mapping[str, str], Budget], pickle.loads(limits))
    with limits_set_by(settings):
        try:
            allow_deep_formulas()
            task, keys = pickle.loads(packed)
            with budget.applied():
                return pack(task(dict(zip(keys, map(unpack, inputs), strict=True))))
        except PebbleflowError as error:
            # Raised, it would go into the worker's log, with the user's data in it.
            return pack(_Raised(error))


def new_parcel(version: str, packed: bytes) -> Parcel:
    _check_worker(version)
    return Parcel(packed)


def unpack(packed: Parcel | bytes) -> Any:
    value = packed.unpacked() if isinstance(packed, Parcel) else pickle.loads(packed)
    if isinstance(value, _Raised):
        raise value.error
    return value


@dataclass(frozen=True)
class _Raised:
    error: PebbleflowError


def _check_worker(version: str) -> None:
    """It may have joined since the client last looked."""
    if hasattr(get_worker(), "load_offered"):  # A `pebbleflow worker` calculates no pebbles.
        raise Reschedule
    if version != __version__:
        raise ImportError(f"This worker has pebbleflow {__version__}, not {version}.")
