"""Python functions as the steps of a workflow."""

from pebbleflow.workers.declaration import worker
from pebbleflow.workers.discovery import find_worker, list_workers
from pebbleflow.workers.executor import WorkerExecutor
from pebbleflow.workers.spec import NotReady, WorkerFailed, WorkerSpec

__all__ = ["NotReady", "WorkerFailed", "WorkerExecutor", "WorkerSpec", "find_worker", "list_workers", "worker"]
