"""Pebble Stream's example workbooks give what they show, judged by the script that comes with them."""

import runpy
import subprocess
from contextlib import chdir

import pytest
from click.testing import CliRunner

from pebbleflow.cli import main
from tests.helpers.reference_workbooks import SHARED, each_workbook

EXAMPLES = SHARED / "pebble-examples"


def run_in_process(command, cwd, **_):
    """Starting the command anew for each workbook would take most of a minute."""
    with chdir(cwd):
        result = CliRunner().invoke(main, command[1:], catch_exceptions=False)
    return subprocess.CompletedProcess(command, result.exit_code, result.stdout, result.stderr)


@pytest.mark.filterwarnings("ignore:::openpyxl")
@pytest.mark.parametrize("path", each_workbook("pebble-examples"))
def test_an_example_behaves_as_it_shows(path, tmp_path, monkeypatch):
    problem = runpy.run_path(str(EXAMPLES / "check.py"))["problem"]
    monkeypatch.setattr(subprocess, "run", run_in_process)
    assert problem(path, tmp_path) is None
