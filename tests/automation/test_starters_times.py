"""Calendar arithmetic, and when a file counts as whole. Neither needs a server."""

import os
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from pebbleflow.automation.starters.inbox import Inbox, put_away
from pebbleflow.automation.starters.timed import times_after, times_passed
from pebbleflow.workflow.schema.sections import Reader
from pebbleflow.workflow.schema.starters import read_starter
from tests.helpers.workbooks import save_workbook


def schedule(**keys):
    starter = read_starter(reader := Reader(), {"kind": "schedule", "time_zone": "UTC", **keys})
    assert not reader.problems
    return starter.when


def moment(text):
    return datetime.fromisoformat(f"2025-{text}").replace(tzinfo=UTC).timestamp()


NEW_YORK = {"time_zone": "America/New_York"}


# All times are UTC. 1 June 2025 was a Sunday. New York's clocks changed on 9 March at 07:00 and 2 November at 06:00.
@pytest.mark.parametrize(
    ("keys", "after", "expected"),
    [
        ({}, "06-01 10:07", ["06-01 10:15", "06-01 10:30"]),
        ({"every": "hour", "time_zone": "Asia/Kolkata"}, "06-01 10:00", ["06-01 10:30", "06-01 11:30"]),
        ({"every": "week"}, "06-01 10:00", ["06-02 00:00", "06-09 00:00"]),
        ({"every": "week", "on": "Sunday", "at": "11:00"}, "06-01 10:00", ["06-01 11:00", "06-08 11:00"]),
        ({"every": "month"}, "06-01 00:00", ["07-01 00:00", "08-01 00:00"]),
        ({"every": "month", "on": "last"}, "01-15 00:00", ["01-31 00:00", "02-28 00:00", "03-31 00:00"]),
        ({"cron": "0 6 * * 0"}, "06-02 00:00", ["06-08 06:00"]),
        ({"cron": "0 6 * * 7"}, "06-02 00:00", ["06-08 06:00"]),
        ({"cron": "0 6 * * 1-5"}, "06-05 12:00", ["06-06 06:00", "06-09 06:00"]),
        ({"cron": "0 6 4 * mon"}, "06-01 00:00", ["06-02 06:00", "06-04 06:00", "06-09 06:00"]),
        ({"cron": "0 6 LW * *"}, "05-01 00:00", ["05-30 06:00"]),
        ({"every": "day", "at": "02:30", **NEW_YORK}, "03-08 00:00", ["03-08 07:30", "03-09 07:00", "03-10 06:30"]),
        ({"every": "day", "at": "01:30", **NEW_YORK}, "11-01 00:00", ["11-01 05:30", "11-02 05:30", "11-03 06:30"]),
        ({"every": "day", "at": "01:30", **NEW_YORK}, "11-02 06:10", ["11-03 06:30"]),
        ({"every": "hour", **NEW_YORK}, "11-02 04:30", ["11-02 05:00", "11-02 06:00", "11-02 07:00"]),
        # Santiago jumped over the midnight of 7 September.
        ({"every": "day", "time_zone": "America/Santiago"}, "09-06 12:00", ["09-07 04:00", "09-08 03:00"]),
    ],
)
def test_the_next_times(keys, after, expected):
    last = moment(after)
    for text in expected:
        last = next(times_after(schedule(**keys), last))
        assert last == moment(text)


def test_the_times_that_passed_are_counted():
    passed = times_passed(schedule(), moment("06-01 10:00"), moment("06-02 10:20"))
    assert passed == (24 * 4 + 2, moment("06-02 10:15"), moment("06-02 10:30"))


def test_only_whole_files_of_the_pattern_arrive(tmp_path):
    whole = save_workbook(tmp_path / "Whole.XLSX", {"In": [["ID"], ["a"]]}).read_bytes()
    names = ["~$Whole.xlsx", ".hidden.xlsx", "a.xlsx.crdownload", "a.xlsx.part", "other.pdf"]
    for name, content in {**dict.fromkeys(names, whole), "half.xlsx": whole[:-30], "empty.csv": b""}.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "folder.csv").mkdir()
    arrivals = Inbox(tmp_path, ("*.xlsx*", "*.csv"), 0).settled()
    assert {one.path.name: one.is_whole for one in arrivals} == {
        "Whole.XLSX": True,
        "half.xlsx": False,
        "empty.csv": False,
    }
    assert Inbox(tmp_path, ("*",), 60).settled() == []


def test_text_that_stops_within_a_line_waits_far_longer(tmp_path, monkeypatch):
    cut, clock = b"ID,Amount\nb,25", [0]
    monkeypatch.setattr("pebbleflow.automation.starters.inbox.time", SimpleNamespace(monotonic=lambda: clock[0]))
    files = {"cut.csv": cut, "marked.csv": cut, "stale.csv": cut, "hollow.csv": cut + bytes(9), "mac.csv": cut + b"\r"}
    files |= {"held.csv": cut, "wide.txt": "ID\r\n".encode("utf-16"), "marked.csv.done": b"", "stale.csv.done": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    os.utime(tmp_path / "stale.csv.done", (1e9, 1e9))
    inbox = Inbox(tmp_path, ("*",), 5)

    def at(seconds):
        clock[0] = seconds
        return {one.path.stem: one.is_whole for one in inbox.settled()}

    assert at(0) == {}
    with open(tmp_path / "mac.csv", "ab"), open(tmp_path / "held.csv", "ab"):
        assert at(5) == {"marked": True, "wide": True}
    assert at(599) == {"marked": True, "wide": True, "mac": True}
    assert at(600) == {"marked": True, "wide": True, "mac": True, "cut": True, "stale": True, "hollow": False}
    assert at(605)["held"]


def test_nothing_is_overwritten(tmp_path):
    for text in ("first", "second"):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        put_away(tmp_path / "a.csv", tmp_path / "failed", f"{text} reason")
    assert {path.name: path.read_text(encoding="utf-8").strip() for path in (tmp_path / "failed").iterdir()} == {
        "a.csv": "first",
        "a.csv.reason.txt": "first reason",
        "a (2).csv": "second",
        "a (2).csv.reason.txt": "second reason",
    }
