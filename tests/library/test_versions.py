import json

import pytest

from pebbleflow import PebbleflowError, Workspace
from tests.helpers.pebbles import files_of, resave, scaler
from tests.helpers.workbooks import save_workbook


def test_a_change_makes_a_version_and_saving_again_does_not(workspace, tmp_path):
    def add(path):
        added = workspace.add(path)
        return added.version, added.is_new

    path = scaler(tmp_path / "Fees.xlsx")
    first = path.read_bytes()
    assert add(path) == (1, True)
    resave(path)
    assert add(path) == (1, False)
    assert add(scaler(path, factor=3)) == (2, True)
    assert add(scaler(path, factor=2)) == (3, True)
    assert workspace.pebble("Fees@1").path.read_bytes() == first


@pytest.mark.parametrize("spelling", ["café fees", " CAFÉ_FEES ", "Café-Fees", "Cafe\u0301 Fees"])
def test_names_that_match_are_one_pebble(workspace, tmp_path, spelling):
    workspace.add(scaler(tmp_path / "a.xlsx"), name="Café Fees")
    workspace.add(scaler(tmp_path / "a.xlsx", factor=3), name=spelling)
    assert [pebble.label for pebble in workspace.pebbles()] == ["Café Fees@2"]
    assert workspace.pebble(f"{spelling}@1").version == 1


@pytest.mark.parametrize("name", ["", "--", "P/L", "a\\b", "..", "Q1: plan", "CON", "nul_", "end.", "Fees@2", "x" * 81])
def test_a_name_that_is_unsafe_somewhere_is_refused(workspace, tmp_path, name):
    path = scaler(tmp_path / "a.xlsx")
    before = files_of(tmp_path)
    with pytest.raises(PebbleflowError, match="cannot be the name of a pebble"):
        workspace.add(path, name=name)
    with pytest.raises(PebbleflowError, match="cannot be the name of a workflow"):
        workspace.workflows.create(name)
    assert files_of(tmp_path) == before


def test_an_edited_version_is_refused_and_can_be_added_anew(workspace, tmp_path):
    path = scaler(tmp_path / "Fees.xlsx")
    workspace.add(path)
    scaler(workspace.pebble("Fees").path, factor=9)
    with pytest.raises(PebbleflowError, match="v1.xlsx: The workbook of Fees@1 has changed"):
        workspace.plan("Fees")
    assert workspace.add(path).version == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: json.dumps(stored | {"format": 99}), "has format 99"),
        (lambda stored: json.dumps(stored | {"file": "../other.xlsx"}), "damaged"),
        (lambda stored: "<<<<<<< HEAD\n" + json.dumps(stored), "damaged"),
    ],
)
def test_a_bad_manifest_blocks_only_its_pebble(workspace, tmp_path, notices, change, message):
    for name in ("Fees", "Tax"):
        workspace.add(scaler(tmp_path / f"{name}.xlsx"))
    manifest = workspace.pebble("Fees").path.with_name("manifest.json")
    manifest.write_text(change(json.loads(manifest.read_bytes())), encoding="utf-8")
    with pytest.raises(PebbleflowError, match=message):
        workspace.pebble("Fees")
    assert [pebble.name for pebble in workspace.pebbles()] == ["Tax"]
    assert message in notices[0]


@pytest.mark.parametrize(
    ("reference", "message"),
    [("Feez", 'Did you mean "Fees"'), ("Fees@2", "newest is version 1"), ("Fees@0", "no version 0")],
)
def test_an_unknown_pebble(workspace, tmp_path, reference, message):
    workspace.add(scaler(tmp_path / "Fees.xlsx"))
    with pytest.raises(PebbleflowError, match=message):
        workspace.pebble(reference)


def test_check_stores_nothing_and_needs_no_workspace(workspace, tmp_path, tmp_path_factory):
    workspace.add(scaler(tmp_path / "Fees.xlsx"))
    changed = scaler(tmp_path / "library" / "Fees.xlsx", factor=3)
    before = files_of(tmp_path)
    assert workspace.check(changed).version == 2
    assert Workspace(tmp_path_factory.mktemp("bare")).check(changed).version == 1
    assert files_of(tmp_path) == before


def test_a_pebble_has_at_most_one_each_or_group_sheet(workspace, tmp_path):
    sheets = {"A": [["X"], [1]], "B": [["Y"], [2]], "Out": [["Z"], ["=A!A2+B!A2"]]}
    notes = {"A!A1": "pebblestream:workflow-each", "B!A1": "pebblestream:workflow-group"}
    with pytest.raises(PebbleflowError, match="(?s)Two.xlsx.*each.*group"):
        workspace.add(save_workbook(tmp_path / "Two.xlsx", sheets, notes))
    assert workspace.pebbles() == []


def test_commands_at_once_lose_nothing(workspace, tmp_path, start_cli):
    scaler(tmp_path / "library" / "Dropped.xlsx")
    workspace.add(scaler(tmp_path / "Base.xlsx"))
    (tmp_path / "workflows" / "Flow.toml").write_text("format = 1\n", encoding="utf-8")
    files = [scaler(tmp_path / f"{factor}.xlsx", factor=factor) for factor in (2, 3, 4)]
    processes = [start_cli("add", file, "--name", "Fees") for file in files]
    processes += [start_cli("workflow", "add", "Flow", "Base", "--as", step) for step in "AB"]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 5, errors
    assert [pebble.label for pebble in workspace.pebbles()] == ["Base@1", "Dropped@1", "Fees@3"]
    stored = {workspace.pebble(f"Fees@{version}").path.read_bytes() for version in (1, 2, 3)}
    assert stored == {file.read_bytes() for file in files}
    assert {step.name for step in workspace.workflows.show("Flow").steps} == {"A", "B"}
