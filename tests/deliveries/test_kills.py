"""A real process is killed just before a place commits, or just after, and the workflow is run again."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.deliveries.steps import RUN, delivery, entries, statuses

# The command, which kills itself as soon as the note is written, or as soon as the place has committed.
DOOMED = """
import os, signal, sys
from pebbleflow.cli import main
from pebbleflow.deliveries.last_delivery import LastDelivery
from pebbleflow.deliveries.deliver import Deliverer

owner, name = {"before": (LastDelivery, "announce"), "after": (Deliverer, "_send")}[sys.argv.pop(1)]
real = getattr(owner, name)

def then_die(*arguments):
    real(*arguments)
    if owner is Deliverer and not arguments[-1]:
        return  # a place without only_changed
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

setattr(owner, name, then_die)
main()
"""
ONLY_CHANGED = 'only_changed = true\nenrich = { run = "{run_id}" }'


def run_and_kill(moment):
    killed = subprocess.run([sys.executable, "-c", DOOMED, moment, *RUN], capture_output=True, text=True)
    assert killed.returncode not in (0, 1), killed.stderr


@pytest.mark.parametrize("moment, then", [("before", "delivered"), ("after", "skipped")])
def test_a_database_gets_the_rows_once(cli, flow, workspace, database, moment, then):
    database.run("create table ledger (account text, day date, share float, large boolean)")
    flow(delivery(database.place, stages="only_changed = true"))
    run_and_kill(moment)
    assert (workspace.run_record("last").status, statuses(workspace)) == ("interrupted", ["interrupted"])
    cli(*RUN)
    assert statuses(workspace) == [then]
    assert database.run("select share from ledger") == [(2.5,), (2,)]


@pytest.mark.parametrize(
    "place, moment, then",
    [
        ('dataset = "posted"', "before", "delivered"),
        ('dataset = "posted"', "after", "skipped"),
        ('file = "sent/{run_id}.csv"', "after", "skipped"),
    ],
)
def test_a_dataset_or_a_file_is_made_once(cli, flow, workspace, place, moment, then):
    flow(delivery(place, stages=ONLY_CHANGED))
    run_and_kill(moment)
    cli(*RUN)
    assert statuses(workspace) == [then]
    assert len([*workspace.datasets.list(), *Path("sent").glob("*.csv")]) == 1


@pytest.mark.parametrize("moment, deleted", [("before", "json"), ("after", "unconfirmed")])
def test_a_webhook_cannot_tell_so_the_user_is_asked(cli, flow, workspace, listener, moment, deleted):
    flow(delivery('file = "{run_id}.csv"') + delivery(f'webhook = "{listener.url}"', stages=ONLY_CHANGED))
    run_and_kill(moment)
    assert statuses(workspace) == ["delivered", "interrupted"]
    cli(*RUN, status=1)
    [note] = Path(".pebbleflow/deliveries").glob(f"*.{deleted}")
    assert f"delete {note.as_posix()}" in workspace.run_record("last").deliveries[1].error
    note.unlink()
    cli(*RUN)
    assert len(listener.calls) == 1


def test_the_rows_from_before_a_kill_count_as_changed(cli, flow):
    flow(delivery('file = "now.csv"\noverwrite = true', stages="only_changed = true"))
    entries(1)
    cli(*RUN)
    first = Path("now.csv").read_bytes()
    entries(2)
    run_and_kill("after")
    entries(1)
    cli(*RUN)
    assert Path("now.csv").read_bytes() == first


def test_a_call_that_got_no_answer_is_not_repeated_unasked(cli, flow, listener):
    flow(delivery(f'webhook = "{listener.url}/slow"\ntimeout = "1s"', stages=ONLY_CHANGED))
    cli(*RUN, status=1)
    assert "not sent again" in " ".join(cli(*RUN, status=1).output.split())
    assert len(listener.calls) == 1


def test_a_refused_call_leaves_the_last_delivery_as_it_was(cli, flow, workspace, listener):
    flow(delivery(f'webhook = "{listener.url}"', stages=ONLY_CHANGED))
    for amount, answer, expected in [(1, 200, "delivered"), (2, 500, "failed"), (1, 200, "skipped")]:
        entries(amount)
        listener.status = answer
        cli(*RUN, status=int(expected == "failed"))
        assert statuses(workspace) == [expected]
