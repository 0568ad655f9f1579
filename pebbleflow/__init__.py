"""Run Excel workbooks as versioned functions, connected into parallel workflows."""

from importlib import import_module
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.version import __version__

# Imported on first use, so that `pebbleflow --help` loads nothing heavy.
_HOMES = {
    "CellError": "pebbleflow.values",
    "NotReady": "pebbleflow.workers",
    "Workspace": "pebbleflow.workspace",
    "calculate": "pebbleflow.workspace",
    "offer_workers": "pebbleflow.runner.backends.remote_workers",
    "worker": "pebbleflow.workers",
}

__all__ = ["PebbleflowError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pebbleflow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
