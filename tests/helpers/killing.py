"""Runs a function in a process of its own, which is killed just before it changes the disk for the nth time."""

import multiprocessing
import sys
from itertools import count

import psutil

from pebbleflow.storage import atomic

RENAMES = ("os.rename", "exchange")
_PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
if sys.platform != "win32":
    _PROCESSES.set_forkserver_preload(
        ["pytest", "tests.test_storage", "tests.io.write.test_killed_results", "pebbleflow.deliveries.after_run"]
    )


def is_killed(point, function, *arguments, events=RENAMES):
    """False if the function came to its end before that point."""
    process = _PROCESSES.Process(target=_run, args=(point, events, function, arguments))
    process.start()
    process.join(60)
    assert process.exitcode not in (None, 1)
    return process.exitcode != 0


def _run(point, events, function, arguments):
    counter, exchange = count(), atomic.exchange

    def watch(event, _):
        if event in events and next(counter) == point:
            psutil.Process().kill()

    atomic.exchange = lambda *folders: (sys.audit("exchange"), exchange(*folders))
    sys.addaudithook(watch)
    function(*arguments)
