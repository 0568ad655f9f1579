import shutil

import pytest

from pebbleflow import PebbleflowError, Workspace
from tests.helpers.pebbles import edit, files_of, resave, scaler
from tests.helpers.workbooks import save_workbook


@pytest.fixture
def dropped(workspace):
    return scaler(workspace.root / "library" / "Fees.xlsx")


def labels(workspace):
    return [pebble.label for pebble in workspace.pebbles()]


def clone(workspace, target):
    """As git would: new file times, and no .pebbleflow."""
    ignore = shutil.ignore_patterns(".pebbleflow")
    shutil.copytree(workspace.root, target, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True)
    return Workspace(target)


def test_each_change_of_a_dropped_workbook_is_a_version(workspace, dropped, notices):
    assert labels(workspace) == ["Fees@1"]
    resave(dropped)
    assert labels(workspace) == ["Fees@1"]
    scaler(dropped, factor=3)
    assert labels(workspace) == ["Fees@2"]
    scaler(dropped, factor=2)
    assert labels(workspace) == ["Fees@3"]
    assert [notice.split(". ")[0] for notice in notices] == [
        f"Added Fees@{v} from library/Fees.xlsx" for v in (1, 2, 3)
    ]


@pytest.mark.parametrize("saved_again", [False, True])
def test_an_older_dropped_workbook_does_not_come_back(workspace, dropped, tmp_path, tmp_path_factory, saved_again):
    workspace.add(scaler(tmp_path / "Fees.xlsx", factor=3))
    if saved_again:
        resave(dropped)
    assert labels(workspace) == ["Fees@2"]
    workspace.add(scaler(tmp_path / "Fees.xlsx", factor=4))
    assert labels(workspace) == ["Fees@3"]
    copy = clone(workspace, tmp_path_factory.mktemp("clone"))
    before = files_of(copy.root)
    assert labels(copy) == ["Fees@3"]
    assert files_of(copy.root) == before
    scaler(dropped, factor=5)
    assert labels(workspace) == ["Fees@4"]


@pytest.mark.parametrize(("by_first_release", "newest"), [(True, "Fees@2"), (False, "Fees@3")])
def test_what_was_no_edit_in_the_first_release_does_not_bring_a_workbook_back(
    workspace, dropped, tmp_path, tmp_path_factory, by_first_release, newest
):
    workspace.add(scaler(tmp_path / "Fees.xlsx", factor=3))
    if by_first_release:
        manifest = workspace.root / "library/versions/fees/2/manifest.json"
        manifest.write_text(manifest.read_text().replace('"left_unedited": true,', ""))
    edit(dropped, lambda sheet: setattr(sheet, "freeze_panes", "A2"))
    copy = clone(workspace, tmp_path_factory.mktemp("clone"))
    assert labels(copy) == [newest]
    edit(copy.root / "library" / "Fees.xlsx", lambda sheet: setattr(sheet, "freeze_panes", "B2"))
    assert labels(copy) != [newest]


def test_a_version_from_another_clone_is_not_undone(workspace, dropped, tmp_path_factory):
    workspace.pick_up()
    other = clone(workspace, tmp_path_factory.mktemp("clone"))
    (other.root / "library" / "Fees.xlsx").unlink()
    other.add(scaler(other.root / "Fees.xlsx", factor=3))
    clone(other, workspace.root)
    assert labels(workspace) == ["Fees@2"]


def test_adding_a_dropped_workbook_keeps_the_message(workspace, dropped):
    assert workspace.add(dropped, message="First").is_new
    assert [(pebble.version, pebble.message) for pebble in workspace.pebbles()] == [(1, "First")]


def test_a_broken_workbook_is_named_and_blocks_nothing_else(workspace, dropped, notices):
    (dropped.parent / "~$Fees.xlsx").write_bytes(b"lock")
    (dropped.parent / "Cut.xlsx").write_bytes(dropped.read_bytes()[:900])
    save_workbook(dropped.parent / "Loop.xlsx", {"S": [["A", "B"], ["=B2", "=A2"]]})
    assert labels(workspace) == ["Fees@1"]
    first = [notice for notice in notices if "not added" in notice]
    assert [notice.split()[0] for notice in first] == ["library/Cut.xlsx", "library/Loop.xlsx"]
    notices.clear()
    with pytest.raises(PebbleflowError, match="(?si)library/Loop.xlsx.*circular"):
        workspace.plan("Loop")
    assert notices == first
    scaler(dropped.parent / "Loop.xlsx")
    assert labels(workspace) == ["Fees@1", "Loop@1"]


def test_two_files_for_one_pebble_are_not_guessed_between(workspace, dropped, notices):
    scaler(dropped.with_name("Fees_.xlsx"), factor=3)
    assert labels(workspace) == []
    assert "names the same pebble as library/Fees_.xlsx" in notices[0]


def test_nothing_is_parsed_when_nothing_has_changed(workspace, dropped, start_cli):
    (dropped.parent / "Broken.xlsx").write_bytes(b"no workbook")
    workspace.pick_up()
    resave(dropped)
    workspace.pick_up()
    listing, imports = start_cli("pebble", "list", PYTHONPROFILEIMPORTTIME="1").communicate()
    assert "Fees" in listing
    assert "pebbleflow.library.drop_in" in imports
    assert "pebbleflow.workbook" not in imports
    assert "numpy" not in imports
