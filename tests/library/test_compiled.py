"""Compiled pebbles kept between runs."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from unittest.mock import patch

import pytest

import pebbleflow
from pebbleflow import Workspace
from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.serialize import decode, encode
from pebbleflow.library import program_cache as compiled
from pebbleflow.library.source import PebbleSource
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.run import run_plan
from pebbleflow.values import Column
from pebbleflow.workflow.planner.plan import plan_pebble
from tests.helpers.pebbles import scaler
from tests.helpers.reference_workbooks import each_workbook
from tests.helpers.workbooks import save_workbook

SAMPLES = sorted((Path(pebbleflow.__file__).parent / "samples").glob("*.xlsx"))
REFUSED = ("Regex example", "Split example", "Group multi-directive example")
EXAMPLES = each_workbook("pebble-examples", but=REFUSED)


def spelled_out(value):
    if isinstance(value, Column):
        return spelled_out(value.to_list())
    if is_dataclass(value) and not isinstance(value, type):
        return type(value), [spelled_out(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, tuple | list | dict):
        return type(value), [spelled_out(part) for part in (value.items() if isinstance(value, dict) else value)]
    return type(value), value


def outcome(source, folder):
    try:
        run_plan(plan_pebble(source), RunOptions(None, output=folder, format="csv"), RunControl(), None)
    except PebbleflowError as error:
        return str(error)
    return {path.name: path.read_bytes() for path in folder.glob("*.csv") if "run" not in path.stem.lower()}


@pytest.mark.parametrize("path", [*SAMPLES, *EXAMPLES], ids=lambda path: path.stem)
def test_a_kept_program_is_the_same_and_gives_the_same(path, tmp_path):
    source, programs = PebbleSource.read(path, "P", "P"), compiled.CompiledPebbles(tmp_path / "kept")
    fresh = compiled.load_or_compile(source, programs)
    # With no bytes left to parse, it can only come from the cache.
    program, kept = fresh.program, compiled.load_or_compile(replace(source, content=b""), programs)
    assert spelled_out(kept.program) == spelled_out(program)
    assert len({id(b.formula) for b in kept.program.blocks}) == len({id(b.formula) for b in program.blocks})
    expected = outcome(fresh, tmp_path / "a")
    assert expected or not any(output.is_final for output in program.outputs)
    assert outcome(kept, tmp_path / "b") == expected


def test_a_long_chain_is_kept(tmp_path):
    path = save_workbook(tmp_path / "P.xlsx", {"S": [["a", "b"], [1, "=A2" + "+A2" * 2500]]})
    program = compiled.load_or_compile(PebbleSource.read(path, "P", "P"), None).program
    assert [b.formula for b in decode(encode(program)).blocks] == [b.formula for b in program.blocks]


@pytest.mark.parametrize("kind", ["pathlib:Path", "pebbleflow.formula.tree:walk", "pebbleflow.values.table:Column"])
def test_only_listed_classes_are_made(kind):
    with pytest.raises(TypeError, match="not kept"):
        decode(json.dumps([[kind, "x"]]).encode())


@pytest.fixture
def root(tmp_path):
    Workspace.init(tmp_path / "ws").add(scaler(tmp_path / "Scale.xlsx"))
    return tmp_path / "ws"


def entries(root):
    return list((root / ".pebbleflow" / "compiled").iterdir())


def is_compiled_anew(root):
    library = Workspace(root)._library
    programs = library.versions.compiled
    with patch.object(programs, "save", wraps=programs.save) as save:
        program = library.open(library.find("Scale")).program
    assert "*2" in "".join(block.source.text for block in program.blocks if block.source)
    return save.called


def test_a_workbook_that_is_run_by_its_path_is_proved_once(root, tmp_path):
    with patch.object(compiled, "compile_and_prove", wraps=compiled.compile_and_prove) as prove:
        for _ in range(2):
            Workspace(root).plan(tmp_path / "Scale.xlsx")
    assert prove.call_count == 1


def test_an_added_pebble_is_not_compiled_again(root):
    assert not is_compiled_anew(root)
    workspace = Workspace(root)
    assert workspace.plan("Scale").steps[0].program is workspace.plan("Scale").steps[0].program


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b.replace(b"*2", b"*3")])
def test_a_damaged_entry_is_replaced(root, damage):
    (entry,) = entries(root)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [is_compiled_anew(root), is_compiled_anew(root)] == [True, False]


def test_the_entry_of_another_workbook_is_not_used(root, tmp_path):
    other = Workspace.init(tmp_path / "other")
    other.add(scaler(tmp_path / "Scale.xlsx", factor=3))
    shutil.copy(*entries(other.root), *entries(root))
    assert is_compiled_anew(root)


def test_other_code_or_limits_compile_again(root, monkeypatch):
    monkeypatch.setattr(compiled, "_code_fingerprint", lambda: "another")
    assert is_compiled_anew(root)
    monkeypatch.setenv("PEBBLEFLOW_MAX_WORKBOOK_CELLS", "3")
    with pytest.raises(PebbleflowError, match="past the limit"):
        Workspace(root).plan("Scale")
    assert len(entries(root)) == 1


def test_an_unwritable_cache_is_done_without(root):
    shutil.rmtree(folder := root / ".pebbleflow" / "compiled")
    folder.touch()
    assert is_compiled_anew(root)


def test_an_edited_version_is_refused_though_its_program_is_kept(root):
    scaler(next(root.rglob("v1.xlsx")), factor=3)
    with pytest.raises(PebbleflowError, match="has changed"):
        Workspace(root).plan("Scale")


def test_writers_at_once_leave_one_sound_entry(root):
    entries(root)[0].unlink()
    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(is_compiled_anew, [root] * 8)))
    assert len(entries(root)) == 1
    assert not is_compiled_anew(root)


def test_entries_do_not_pile_up(root):
    program = Workspace(root).plan("Scale").steps[0].program
    kept = compiled.CompiledPebbles(root / ".pebbleflow" / "compiled")
    for number in range(210):
        kept.save(str(number), program)
    assert len(entries(root)) == 200
    assert kept.load("209")
