"""`--totals` and `--encoding`, wherever files are read."""

import json
from pathlib import Path

import pytest

from pebbleflow import PebbleflowError, Workspace
from tests.helpers.workbooks import filled, save_workbook

FLAGS = ["--totals", "skip", "--encoding", "windows-1250"]
RIGHT = [["Łódź", 20], ["Gdańsk", 60]]


@pytest.fixture
def workflow(cli):
    cli("init")
    out = [["City", "Twice"], *filled(["=In!A{r}", "=In!B{r}*2"], 2, 3)]
    save_workbook("Twice.xlsx", {"In": [["City", "Amount"], ["a", 1], ["b", 2]], "Out": out})
    cli("add", "Twice.xlsx")
    Path("in.csv").write_text("City,Amount\nŁódź,10\nGdańsk,30\nAverage,20\n", "cp1250")

    def write(more=""):
        Path("workflows/Flow.toml").write_text(f'format = 1\n[[steps]]\npebble = "Twice"\nversion = 1\n{more}')

    write()
    return write


def rows(*inputs, **options):
    return Workspace(".").run("Flow", *inputs, **options)["Out"].to_numpy().tolist()


def test_commands_and_python(cli, workflow):
    assert "--encoding windows-1250" in cli("run", "Flow", "-i", "in.csv", status=1).output
    assert "--totals skip" in cli("run", "Flow", "-i", "in.csv", *FLAGS[2:], status=1).output
    cli("run", "Flow", "-i", "in.csv", *FLAGS, "-o", "out", "--format", "csv")
    assert Path("out/Out.csv").read_text("utf-8-sig").split() == ["City,Twice", "Łódź,20", "Gdańsk,60"]
    cli("compare", "Flow", "Twice", "-i", "in.csv", *FLAGS)
    assert rows("in.csv", totals="keep", encoding="cp1250") == [*RIGHT, ["Average", 40]]


def test_a_dataset_remembers_them(cli, workflow):
    added = json.loads(cli("data", "add", "in.csv", *FLAGS, "--json").stdout)
    workflow(f'[inputs]\nIn = {{ dataset = "{added["id"]}" }}')
    assert rows() == RIGHT


def test_a_workflow_file_sets_them_unless_the_run_does(workflow):
    workflow('[reading]\ntotals = "skip"\nencoding = "windows-1250"')
    assert rows("in.csv") == RIGHT
    assert len(rows("in.csv", totals="keep")) == 3


@pytest.mark.parametrize("line", ['totals = "drop"', 'encoding = "klingon"', "totals = true", 'total = "skip"'])
def test_a_mistake_in_the_workflow_file(workflow, line):
    workflow(f"[reading]\n{line}")
    with pytest.raises(PebbleflowError, match=f'reading, key "{line.split()[0]}"'):
        rows("in.csv")
