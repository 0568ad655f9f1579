"""A starter at work. It has one thread, which waits for its own runs, so it never overlaps itself."""

import logging
import threading
import time
from dataclasses import dataclass

from pebbleflow.automation.jobs import Host
from pebbleflow.automation.starters.launching import Launching, Stopping
from pebbleflow.automation.starters.ledger import Ledger
from pebbleflow.automation.status import StarterStatus, problem_reports
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key
from pebbleflow.secrecy import public_text
from pebbleflow.workflow.planner.inputs import unsupplied_inputs
from pebbleflow.workflow.schema.starters import Starter

log = logging.getLogger("pebbleflow")
_RETRY_SECONDS = 2
# A problem may be mended elsewhere than in workflows/, as by adding a pebble.
_RECHECK_SECONDS = 5


@dataclass(frozen=True)
class Services:
    host: Host
    ledger: Ledger
    launching: Launching


def starter_key(workflow: str, starter: Starter) -> str:
    return f"{name_key(workflow)}/{starter.identity}"


class StarterThread:
    def __init__(self, workflow: str, starter: Starter, services: Services) -> None:
        self.workflow, self.starter, self.key = workflow, starter, starter_key(workflow, starter)
        self._host, self._ledger, self._launching = services.host, services.ledger, services.launching
        self.retired = threading.Event()
        self.thread = threading.Thread(target=self._work, name=f"starter of {workflow}", daemon=True)
        self._is_running = False
        # What is wrong with its workflows, and what went wrong in its own last step.
        self._problems: list[PebbleflowError] = []
        self._faults: list[PebbleflowError] = []
        self._check_at = 0.0

    def recheck(self) -> None:
        self._check_at = 0.0

    def status(self) -> StarterStatus:
        outcomes, problems = self._ledger.outcomes(self.key), self._problems + self._faults
        for outcome in outcomes:
            outcome.reason = public_text(outcome.reason, self._host.root)
        return StarterStatus(
            workflow=self.workflow,
            kind=self.starter.kind,
            description=str(self.starter),
            state="running" if self._is_running else "blocked" if problems else "waiting",
            last_outcome=next((one for one in outcomes if one.status not in ("queued", "running", "skipped")), None),
            outcomes=outcomes,
            missed=self._ledger.missed(self.key),
            problems=problem_reports(problems, self._host.root),
        )

    def _step(self) -> float:
        """Do what is due, and give the seconds until the next look."""
        return 1

    def _problems_of(self, workflow: str) -> list[PebbleflowError]:
        try:
            self._host.workflows.starters(workflow)  # or a pebble of that name would stand in for it
            return unsupplied_inputs(self.starter, self._host.plan(workflow))
        except PebbleflowError as error:
            return [error]

    def _check(self) -> None:
        self._check_at = float("inf")
        names = (self.workflow, *self.starter.order.then)
        self._problems = [problem for name in names for problem in self._problems_of(name)]
        if self._problems:
            self._check_at = min(self._check_at, time.monotonic() + _RECHECK_SECONDS)

    def _work(self) -> None:
        pause = 0.0
        while not self.retired.wait(pause):
            try:
                if time.monotonic() >= self._check_at:
                    self._check()
                pause, self._faults = self._step(), []
            except Stopping:
                return
            except Exception as error:
                pause = _RETRY_SECONDS
                self._report(as_problem(error))
            finally:
                self._is_running = False

    def _report(self, fault: PebbleflowError) -> None:
        if list(map(str, self._faults)) != [str(fault)]:
            log.warning("A starter of %s is held up. %s", self.workflow, fault)
        self._faults = [fault]


def as_problem(error: Exception) -> PebbleflowError:
    """No fault may end a starter's thread, or go unseen."""
    if isinstance(error, PebbleflowError):
        return error
    return PebbleflowError(f"{type(error).__name__}: {error}", fix="It is tried again in a moment.")
