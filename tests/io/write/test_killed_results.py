"""Whenever a command is killed, the last result is whole, and the next command clears what it left."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pyarrow.parquet as pq
import pytest

from pebbleflow.io import ResultWriter
from pebbleflow.storage import atomic
from tests.helpers.killing import RENAMES, is_killed
from tests.helpers.tables import ID, table_of

OLD, NEW = {"A": "old", "B": "old", "Gone": "old"}, {"A": "néw", "B": "néw", "Added": "néw"}
CHANGES = (*RENAMES, "os.link")
needs_exchange = pytest.mark.skipif(not atomic.CAN_EXCHANGE, reason="this system cannot exchange two folders")


def write(folder, format, sheets, can_exchange=True):
    atomic.CAN_EXCHANGE &= can_exchange
    with ResultWriter(folder, format) as writer:
        for name, text in sheets.items():
            writer.append(name, table_of([ID], [[text]]))
        writer.commit()


def read(folder):
    sheets = {path.stem: path.read_text("utf-8-sig").split()[1] for path in folder.glob("*.csv")}
    return sheets | {path.stem: pq.read_table(path)[0][0].as_py() for path in folder.glob("*.parquet")}


def begin_and_give_up(folder):
    with ResultWriter(folder, "csv"):
        pass


def after_each_kill(tmp_path, format, old, new, can_exchange, events=RENAMES):
    """Gives the sheets that a reader finds at once, and those after the next command."""
    folder, mine = tmp_path / "out" / "r", [tmp_path / "out/r/notes.txt", tmp_path / "out/r/archive/May.csv"]
    for point in count():
        shutil.rmtree(folder.parent, ignore_errors=True)
        if old:
            write(folder, format, old)
            mine[1].parent.mkdir()
            for path in mine:
                path.write_text("mine")
        if not is_killed(point, write, folder, format, new, can_exchange, events=events):
            assert point and read(folder) == new
            return
        at_once = read(folder)
        assert not old or [path.read_text() for path in mine] == ["mine"] * 2
        begin_and_give_up(folder)
        yield at_once, read(folder)
        assert not list(tmp_path.rglob("*.tmp/work"))
        write(folder, format, old or new)


@pytest.mark.parametrize(
    ("format", "old", "new", "can_exchange", "events"),
    [
        pytest.param("csv", OLD, NEW, True, CHANGES, marks=needs_exchange),
        pytest.param("parquet", OLD, NEW, True, RENAMES, marks=needs_exchange),
        ("csv", {}, NEW, False, RENAMES),
        ("parquet", {"A": "old"}, {"A": "new"}, False, RENAMES),
    ],
    ids=["csv", "parquet", "the first result", "one sheet"],
)
def test_a_reader_finds_one_whole_result(tmp_path, format, old, new, can_exchange, events):
    for at_once, later in after_each_kill(tmp_path, format, old, new, can_exchange, events):
        assert at_once in (old, new) and later == at_once


def test_with_no_exchange_nothing_is_mixed_and_the_next_command_puts_the_last_result_back(tmp_path):
    for at_once, later in after_each_kill(tmp_path, "csv", OLD, NEW, can_exchange=False):
        assert at_once.items() <= OLD.items() or at_once.items() <= NEW.items()
        assert later == OLD


def test_a_kill_while_the_last_result_is_put_back(tmp_path):
    for point in count():
        write(tmp_path, "csv", OLD)
        assert is_killed(7, write, tmp_path, "csv", {"A": "new", "B": "new"}, False)
        assert read(tmp_path) == {"A": "new"}
        if not is_killed(point, begin_and_give_up, tmp_path, events=(*RENAMES, "os.remove")):
            break
        assert len(set(read(tmp_path).values())) <= 1
        begin_and_give_up(tmp_path)
        assert read(tmp_path) == OLD
    assert point > len(OLD)


@needs_exchange
def test_the_folder_stays_the_same_one_and_keeps_what_is_saved_into_it_meanwhile(tmp_path, monkeypatch):
    write(folder := tmp_path / "r", "csv", OLD)
    identity, exchange, saved = folder.stat().st_ino, atomic.exchange, count()

    def save_and_exchange(*folders):
        (folder / f"{next(saved)}.txt").write_text("mine")
        exchange(*folders)

    monkeypatch.setattr(atomic, "exchange", save_and_exchange)
    write(folder, "csv", NEW)
    assert (folder.stat().st_ino, read(folder)) == (identity, NEW)
    assert sorted(path.name for path in folder.glob("*.txt")) == ["0.txt", "1.txt"]


def test_runs_that_end_together_leave_the_result_of_one(tmp_path):
    write(folder := tmp_path / "r", "csv", OLD)
    results = [{"A": f"run{number}", f"Own{number}": f"run{number}"} for number in range(4)]
    writers = [ResultWriter(folder, "csv") for _ in results]

    def finish(writer, sheets):
        with writer:
            for name, text in sheets.items():
                writer.append(name, table_of([ID], [[text]]))
            writer.commit()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(finish, writers, results))
    assert read(folder) in results
