import shutil

import pytest
from openpyxl import load_workbook

from pebbleflow.errors import PebbleflowError
from pebbleflow.storage import atomic
from tests.helpers.workbooks import save_workbook
from tests.server.conftest import start_server  # noqa: F401


def add(workspace, factor, path="Fees.xlsx"):
    path = save_workbook(workspace.root / path, {"S": [["Price", 2], ["Fee", f"=B1*{factor}"]]})
    workspace.add(path, cells_in={"Price": "S!B1"}, cells_out={"Fee": "S!B2"})
    return path


def names(workspace):
    return [pebble.label for pebble in workspace.pebbles()]


def test_a_renamed_pebble_keeps_its_versions(cli, workspace):
    add(workspace, 3), add(workspace, 4)
    for old, new in [("fees", "Charges"), ("Charges", "CHARGES"), ("charges", "Fees"), ("Fees", "Dues")]:
        cli("pebble", "rename", old, new)
        assert names(workspace) == [f"{new}@2"]
    assert workspace.run("Dues@1")["Dues Results"]["Fee"].tolist() == [2 * 3]
    add(workspace, 5, "dues.xlsx")
    assert names(workspace) == ["Dues@3"]


def test_past_runs_are_explained_though_the_name_is_used_again(cli, workspace):
    runs = {}
    for factor, command in [(3, ["rename", "Fees", "Old"]), (4, ["remove", "Fees"]), (5, ["remove", "Old"])]:
        add(workspace, factor)
        runs[factor] = workspace.run("Fees", {"Fees Inputs": [{"Price": 10}]}).record.id
        cli("pebble", *command)
    for factor, run in runs.items():
        cli("explain", run, "Fees", "--row", 1, "-o", "why.xlsx")
        assert load_workbook("why.xlsx", data_only=True)["S"]["B2"].value == 10 * factor


def test_a_removed_pebble_can_be_put_back(workspace):
    add(workspace, 3)
    removal = workspace.remove_pebble("Fees")
    assert names(workspace) == []
    shutil.move(removal.path, workspace.root / "library/versions")
    assert workspace.run("Fees")["Fees Results"]["Fee"].tolist() == [2 * 3]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["remove", "Used"], 'used by the workflow "Flow"'),
        (["rename", "Used", "New"], 'used by the workflow "Flow"'),
        (["remove", "Hidden"], 'used by the workflow "Broken"'),
        (["remove", "Dropped"], "Move that file out"),
        (["rename", "Dropped", "New"], 'Rename that file to "New.xlsx"'),
        (["rename", "Fees", "used"], 'already has a pebble "Used"'),
        (["rename", "Fees", "../x"], "cannot be the name"),
        (["remove", "Feez"], 'Did you mean "Fees"'),
        (["remove", "Fees@1"], "all its versions"),
    ],
)
def test_a_refusal_changes_nothing(cli, workspace, command, said):
    for path in ("Fees.xlsx", "Used.xlsx", "Hidden.xlsx", "library/Dropped.xlsx"):
        add(workspace, 3, path)
    workspace.workflows.create("Flow", ["Used"])
    (workspace.root / "workflows/Broken.toml").write_text('[[steps]\npebble = "hidden"', encoding="utf-8")
    before = sorted((workspace.root / "library").rglob("*"))
    assert said in cli("pebble", *command, status=2 if "@" in command[1] else 1).stderr
    assert sorted((workspace.root / "library").rglob("*")) == before


def test_a_dropped_workbook_is_renamed_first(workspace):
    path = add(workspace, 3, "library/Fees.xlsx")
    path.rename(path.with_stem("Dues"))
    workspace.rename_pebble("Fees", "Dues")
    assert names(workspace) == ["Dues@1"]


def test_a_rename_that_is_cut_short_leaves_the_pebble_as_it_was(workspace, monkeypatch):
    def only_files(origin, target, rename=atomic.rename):
        if origin.is_dir():
            raise PermissionError
        rename(origin, target)

    add(workspace, 3)
    monkeypatch.setattr(atomic, "rename", only_files)
    with pytest.raises(PebbleflowError):
        workspace.rename_pebble("Fees", "Dues")
    assert names(workspace) == ["Fees@1"]


def test_the_server_renames_and_removes(workspace, start_server):  # noqa: F811
    add(workspace, 3)
    client = start_server(workspace.root).client
    assert client.patch("/api/pebbles/Fees", json={"name": "Dues"}).json() == {"name": "Dues"}
    workspace.workflows.create("Flow", ["Dues"])
    assert client.delete("/api/pebbles/Dues").status_code == 409
    workspace.workflows.delete("Flow")
    assert client.delete("/api/pebbles/Dues").json()["versions"] == 1
    assert client.delete("/api/pebbles/Dues").status_code == 404
