"""Runs a workflow's plan as Dask graphs of batches, and keeps a record of each run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pebbleflow.runner.options import Progress, RunControl, RunOptions

if TYPE_CHECKING:
    from pebbleflow.runner.outputs.results import RunResult as RunResult
    from pebbleflow.runner.run import RunFailed as RunFailed
    from pebbleflow.runner.run import run_plan as run_plan

# Imported on first use: only a run needs Dask.
_HOMES = {"RunFailed": "run", "RunResult": "outputs.results", "run_plan": "run"}

__all__ = ["Progress", "RunControl", "RunOptions", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
