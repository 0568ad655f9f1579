"""Runs a workflow's plan as Dask graphs of batches, and keeps a record of each run."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Users catch `pebbleflow.runner.RunFailed`. It is imported on first use, since only a run needs Dask."""
    if name != "RunFailed":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("pebbleflow.runner.run").RunFailed
