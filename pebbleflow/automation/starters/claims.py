"""A received file's way from its folder, through running/, to done/ or failed/."""

import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pebbleflow.automation.starters.inbox import DONE, FAILED, RUNNING, put_away
from pebbleflow.automation.starters.ledger import Claim
from pebbleflow.automation.starters.starter_thread import Services
from pebbleflow.storage import atomic
from pebbleflow.storage.files import file_errors, sha256_of

MAY_BE_DELIVERED = "Its results may have been delivered, in whole or in part. Check that before you send it again."
CHANGED = "The file changed after it was taken, so the run may have read only part of it."


def claimed_path(claim: Claim) -> Path:
    """It keeps its name, which may say what input it is for."""
    return Path(claim.folder, RUNNING, claim.run_id, claim.name)


def take(claim: Claim, services: Services) -> None:
    """On Windows the rename is refused while another program holds the file open."""
    services.ledger.save_claim(claim)
    try:
        claimed_path(claim).parent.mkdir(parents=True)
        atomic.rename(Path(claim.folder, claim.name), claimed_path(claim))
    except OSError:
        conclude(claim, services)
        raise


def conclude(claim: Claim, services: Services) -> Path | None:
    """Finish with a claim, however far it got, and say where the file went. It can be repeated after a kill."""
    ledger, path, target = services.ledger, claimed_path(claim), None
    with file_errors(str(path), "moved"):
        # This fails on a share that is away, where the file would only seem to be gone.
        is_there = RUNNING in map(str.lower, os.listdir(claim.folder)) and _exists(path)
        if not claim.status and (is_there or claim.sha256):
            _judge(claim, is_there, services)
        if claim.status:
            ledger.add_outcome(claim.starter, claim.run_id, claim.workflow, claim.name)
            ledger.set_outcome(claim.run_id, claim.status, claim.reason)
        if is_there:
            target = put_away(path, Path(claim.folder, DONE if claim.status == "done" else FAILED), note_of(claim))
    with suppress(OSError):
        path.parent.rmdir()
    claim.is_open = False
    (ledger.save_claim if claim.status else ledger.forget_claim)(claim)
    return target


def note_of(claim: Claim) -> str:
    """What is written beside the file."""
    run = f", run {claim.run_id}" if claim.status != "refused" else ""
    return claim.reason and f"{claim.name}, {received(claim)}\n{claim.workflow}{run}: {claim.status}\n\n{claim.reason}"


def received(claim: Claim) -> str:
    return f"received {datetime.fromtimestamp(claim.time).astimezone():%Y-%m-%d %H:%M:%S %z}"


def _judge(claim: Claim, is_there: bool, services: Services) -> None:
    if not claim.sha256:
        status, reason = "refused", "It was interrupted before its run began. Move it back to have it run."
    else:
        status, reason = services.launching.ending(claim.run_id)
        path = claimed_path(claim)
        reason = re.sub(rf"\S*{RUNNING}[\\/]{claim.run_id}[\\/]", "", reason)  # it will no longer be there
        if not is_there or sha256_of(path) != claim.sha256:
            status, reason = "failed", f"{CHANGED}\n{MAY_BE_DELIVERED}"
        elif status in ("interrupted", "cancelled", "partial"):
            reason = f"{reason}\n{MAY_BE_DELIVERED}"
    claim.status, claim.reason = status, "\n".join(filter(None, [reason, claim.reason]))
    services.ledger.save_claim(claim)


def _exists(path: Path) -> bool:
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True
