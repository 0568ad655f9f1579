"""Runs a Program on a batch of executions. It knows nothing of files, Dask or workflows."""

from pebbleflow.engine.checks import Warned
from pebbleflow.engine.execute.timing import Timed
from pebbleflow.engine.executor import Executor, TooManyResults, can_cut, share_done
from pebbleflow.engine.results import BatchResult
from pebbleflow.engine.storage.failures import Failure
from pebbleflow.engine.storage.store import Settings

__all__ = [
    "BatchResult",
    "Failure",
    "Executor",
    "Settings",
    "Timed",
    "TooManyResults",
    "Warned",
    "can_cut",
    "share_done",
]
