"""A shell starts a background job with SIGINT ignored, and the tests that send Ctrl-C must work there too."""

import signal
import subprocess
import sys

from tests.conftest import pytest_configure


def test_the_tests_and_their_processes_hear_ctrl_c_though_it_was_ignored():
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        pytest_configure()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        child = "import signal; assert signal.getsignal(signal.SIGINT) is signal.default_int_handler"
        subprocess.run([sys.executable, "-S", "-c", child], check=True, timeout=30)
    finally:
        signal.signal(signal.SIGINT, before)
