"""Tasks for the backends' tests. Other processes import them."""

import os
import time
from pathlib import Path

from pebbleflow.errors import UsageError


def refuse(*_):
    raise UsageError("No.", place="Here")


def spin(seconds=0.01):
    """Calculate in Python alone, which threads cannot share. Gives the process's id."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
    return os.getpid()


def elsewhere(client, function, *arguments):
    """The call's result in another process than `client`, and None in that one."""
    return None if spin() == client else function(*arguments)


def with_process(_, value):
    return spin(), value


def count_calls(calls):
    calls.append(os.getpid())
    return len(calls)


def hang(file):
    Path(file).write_text(f"{os.getpid()}\n", encoding="utf-8")
    spin(60)
