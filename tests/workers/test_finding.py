import hashlib
import sys

import pytest

from pebbleflow import PebbleflowError
from pebbleflow.workers.discovery import find_worker, list_workers
from tests.helpers.scripts import doubler, write

USES_SIBLING = "import rates\n@pebbleflow.worker\ndef work():\n    return rates.RATE\n"


def called(reference, root):
    return find_worker(reference, root).declaration.function()


def test_workspaces_do_not_clash_and_edits_are_picked_up(tmp_path):
    for rate in (1, 2):
        write(tmp_path / str(rate), USES_SIBLING)
        write(tmp_path / str(rate), f"RATE = {rate}", "rates")
    assert [called("work", tmp_path / name) for name in "121"] == [1, 2, 1]
    assert "rates" not in sys.modules
    before = find_worker("work", tmp_path / "1").sha256
    write(tmp_path / "1", "RATE = 3", "rates")
    assert called("work", tmp_path / "1") == 3
    assert find_worker("work", tmp_path / "1").sha256 != before


def test_a_file_hides_neither_the_standard_library_nor_its_own_namesake(tmp_path):
    write(tmp_path, "raise ValueError", "json")
    write(tmp_path, "import json, numpy\n@pebbleflow.worker\ndef work():\n    return json.dumps(numpy.e > 2)", "numpy")
    assert called("work", tmp_path) == "true"


def test_a_broken_file_blocks_only_its_own_workers(tmp_path):
    good = write(tmp_path, doubler())
    write(tmp_path, "@pebbleflow.worker\ndef broken(:\n    pass", "bad")
    assert find_worker("work", tmp_path).sha256 == hashlib.sha256(good.read_bytes()).hexdigest()
    with pytest.raises(PebbleflowError, match=r"bad\.py, line 3: SyntaxError"):
        find_worker("broken", tmp_path)
    notices = []
    assert [spec.name for spec in list_workers(tmp_path, notices.append)] == ["work"]
    assert len(notices) == 1


def test_a_name_in_two_files_is_told_apart_by_the_file(tmp_path):
    write(tmp_path, doubler(), "one")
    two = write(tmp_path, doubler(), "two")
    with pytest.raises(PebbleflowError, match="both one.py and two.py"):
        find_worker("work", tmp_path)
    assert find_worker("two:work", tmp_path).source == two


def test_installed_workers(tmp_path, monkeypatch):
    file = write(tmp_path, doubler(), "installed_prices")
    (about := file.parent / "prices-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: prices\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[pebbleflow.workers]\ntwice = installed_prices:work\n")
    monkeypatch.syspath_prepend(file.parent)
    for reference in ("installed_prices:work", "twice"):
        assert find_worker(reference, None).source == file


@pytest.mark.parametrize(
    ("reference", "words"),
    [("wrok", 'Did you mean "work"'), ("count", "not declared as a worker"), ("os:getcwd", "not declared as a worker"),
     ("no_such.module:work", "There is no module"), ("own:wrok", 'Did you mean "work"'), ("", "There is no worker")],
)  # fmt: skip
def test_bad_references(tmp_path, reference, words):
    write(tmp_path, doubler())
    with pytest.raises(PebbleflowError, match=words):
        find_worker(reference, tmp_path)


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ('takes="A"', "does not give sheets with their columns"),
        ('takes={"A": ["x"]}', "no columns with types"),
        ('takes={"A": {"x": list}}', "no cell can hold"),
        ('takes={"A": {"x y": str, "X_Y": str}}', "different names"),
        ('takes={"A": {"Key": str}}, group="Kye"', 'Did you mean "Key"'),
        ('takes={"A": {"x": str}}, group="x", each=True', "not clear how it runs"),
        ('takes={"A": {"x": str}, "B": {"x": str}}', "does not fit its arguments"),
        ('take={"A": {"x": str}}', "unexpected keyword"),
    ],
)
def test_bad_declarations(tmp_path, declaration, words):
    write(tmp_path, f"@pebbleflow.worker({declaration})\ndef work(rows):\n    pass")
    with pytest.raises(PebbleflowError, match=rf"(?s)own\.py, line 2.*{words}"):
        find_worker("work", tmp_path)
