"""The starters' side of the run queue."""

import threading
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import AbstractContextManager

from pebbleflow import faces
from pebbleflow.automation.jobs import DataFile, RunOrder
from pebbleflow.automation.queue import RunQueue
from pebbleflow.error_reports import ErrorReport, ProblemReport
from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import load_run
from pebbleflow.history.wording import failure_report
from pebbleflow.messages import worded
from pebbleflow.secrecy import public_text

_LOOK_SECONDS = 0.2


class Stopping(Exception):
    """The server is stopping. Its next start finds out how the run ended."""


class Launching:
    def __init__(self, runs: RunQueue, stopping: threading.Event) -> None:
        self._runs, self._stopping = runs, stopping

    def exclusive(self) -> AbstractContextManager[None]:
        return self._runs.exclusive()

    def run(self, workflow: str, run_id: str, started_by: str, files: Sequence[DataFile] = ()) -> tuple[str, str]:
        """How it ended, and why."""
        if self._stopping.is_set():
            raise Stopping
        try:
            # With rows, even none, the run refuses to fall back on samples.
            job = self._runs.submit_order(RunOrder(workflow, rows={}, files=files), run_id, started_by)
        except PebbleflowError as error:
            return "refused", str(error)
        while not wait([job.ended], _LOOK_SECONDS).done:
            if self._stopping.is_set():
                raise Stopping
        return self.ending(run_id)

    def ending(self, run_id: str) -> tuple[str, str]:
        """Of a run that is not going."""
        run = self._runs.store.get(run_id)
        if not run or run.status in ("queued", "running"):
            return "interrupted", "The server stopped before this run ended."
        parts: list[ErrorReport | ProblemReport] = [run.error, *run.error.problems] if run.error else []
        reason = "\n".join(str(PebbleflowError(one.cause, place=one.place, fix=one.fix)) for one in parts)
        if run.status == "partial":
            reason = self._what_failed(run_id)
        return run.status, reason or "The run was cancelled." * (run.status == "cancelled")

    def _what_failed(self, run_id: str) -> str:
        root = self._runs.host.root
        try:
            return public_text(worded(failure_report(load_run(root, run_id)), faces.workflow_file), root)
        except PebbleflowError:
            return "Some of its executions or steps failed."
