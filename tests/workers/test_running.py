import hashlib
import re
from pathlib import Path

import pandas as pd
import pytest

from pebbleflow import PebbleflowError
from tests.helpers.scripts import EACH, calls, doubler, workflow, write

EXAMPLES = re.findall(
    r"(?s)```python\n(.*?)```", (Path(__file__).parents[2] / "docs/guides/workers.md").read_text("utf-8")
)
ITEMS = pd.DataFrame({"Name": list("abc"), "N": [1, 2, 3]})


def run(workspace, source, inputs=None, name="work", **options):
    write(workspace.root, source)
    workflow(workspace.root, name=name)
    return workspace.run("Flow", {"Items": ITEMS} if inputs is None else inputs or None, **options)


def test_the_example_of_rows(workspace):
    result = run(workspace, EXAMPLES[0], {"Bonds": pd.DataFrame({"Bond ID": ["007"], "Face": [100]})}, "price")
    assert result["Prices"].to_dict("list") == {"Bond ID": ["007"], "Price": [98]}
    assert result.record.steps[0].sha256 == hashlib.sha256((workspace.root / "workers/own.py").read_bytes()).hexdigest()


def test_the_example_of_groups(workspace):
    entries = pd.DataFrame({"Account": list("bab"), "Amount": [1, 2, 4]})
    result = run(workspace, EXAMPLES[1], {"Entries": entries, "Rates": pd.DataFrame({"Rate": [10]})}, "balances")
    assert result["Balances"].to_dict("list") == {"Account": ["b", "a"], "Balance": [50, 20]}


def test_all_rows_to_several_sheets(workspace):
    source = """
        @pebbleflow.worker(takes={"Items": {"N": int}}, gives={"Big": {"N": int}, "Kind": {"Type": str}})
        def work(items):
            return {"Big": items[items.N > 1].assign(extra=1), "kind": {"type": str(items.N.dtype)}}
    """
    result = run(workspace, source)
    assert result["Big"].to_dict("list") == {"N": [2, 3]}
    assert result["Kind"].to_dict("list") == {"Type": ["int64"]}


def test_a_row_gives_none_one_or_several(workspace):
    result = run(workspace, doubler('return [{"name": row["Name"], "twice": 0}] * int(row["N"] - 1) or None'))
    assert result["Out"]["Name"].tolist() == list("bcc")


def test_values_keep_their_types(workspace):
    source = """
        @dataclass
        class Row:
            day: date
            at: "datetime | None"
            count: int
            flag: bool

        @pebbleflow.worker(takes="Items", gives="Out", each=True)
        def work(row: "Row") -> list[Row]:
            assert (type(row.day), type(row.count), type(row.flag)) == (date, int, bool)
            yield row
    """
    items = pd.DataFrame({"Day": pd.to_datetime(["2026-01-31"] * 2), "At": pd.to_datetime(["2026-01-31 17:30", None])})
    items = items.astype("datetime64[ms]").assign(Count=[1, 2], Flag=[True, False])
    pd.testing.assert_frame_equal(run(workspace, source, {"Items": items})["Out"], items, check_dtype=False)


def test_a_worker_with_no_sheets(workspace):
    run(workspace, doubler(name="other") + '@pebbleflow.worker\ndef work():\n    count({"Name": "x"})', {})
    assert calls(workspace.root) == "x"


@pytest.mark.parametrize(
    ("line", "words", "number"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero", 4),
        ("raise SystemExit(3)", "SystemExit: 3", 4),
        ('import json; json.loads("{")', "JSONDecodeError", 4),
        ('raise pebbleflow.NotReady(float("nan"))', "number of seconds", 4),
        ('return {"Name": "b", "Twise": 1}', 'lacks the declared column "Twice"', 2),
        ('import pandas; return pandas.DataFrame({"Name": ["b"]})', 'lacks the declared column "Twice"', 2),
        ('return {"Name": "b", "Twice": "many"}', 'column "Twice"', 2),
        ('return {"Name": "b", "Twice": [1]}', "No cell can hold a list", 2),
        ("return 5", "as a row", 2),
        ('raise OSError(os.environ["DB_URL"] + os.environ["API_TOKEN"])', "OSError: postgresql://me:", 4),
    ],
)
def test_a_failure_names_the_line_and_the_row(workspace, cli, monkeypatch, line, words, number):
    monkeypatch.setenv("DB_URL", "postgresql://me:hunter22@localhost/db ")
    monkeypatch.setenv("API_TOKEN", "hunter33")
    write(workspace.root, doubler(f'if row["Name"] == "b": {line}'))
    workflow(workspace.root)
    shown = cli("run", "Flow", "-i", "items.csv", status=1).output
    for part in (words, f" workers/own.py, line {number}", "row 3", "Name b"):
        assert part in shown
    result = workspace.run("Flow", "items.csv", keep_going=True)
    assert result["Out"]["Twice"].tolist() == [2, 6]
    assert "hunter" not in shown + repr(result.record)


def test_no_input_is_not_taken_for_an_empty_sheet(workspace):
    with pytest.raises(PebbleflowError, match='Nothing was supplied for "Items"'):
        run(workspace, doubler(), {})


def test_a_fraction_is_no_int(workspace):
    source = doubler().replace(EACH, EACH.replace('"N": float', '"N": int'))
    with pytest.raises(PebbleflowError, match="declared as int, and holds 1.5"):
        run(workspace, source, {"Items": ITEMS.assign(N=[1, 1.5, 2])})


@pytest.mark.parametrize(
    ("line", "keys", "expected"),
    [
        ("raise OSError", 'retries = 2\nbackoff = "0.01s"', "abcbb"),
        ("raise pebbleflow.NotReady(0.01)", "", "abcbb"),
    ],
)
def test_only_the_executions_that_need_it_are_repeated(workspace, line, keys, expected):
    write(workspace.root, doubler(f'if count(row) < 3 and row["Name"] == "b": {line}'))
    workflow(workspace.root, keys)
    assert workspace.run("Flow", {"Items": ITEMS})["Out"]["Twice"].tolist() == [2, 4, 6]
    assert calls(workspace.root) == expected


def test_a_worker_runs_on_an_ordinary_thread(workspace):
    """Debuggers miss any other, and a process that is forked from one ends with an error."""
    body = "import threading; assert type(threading.current_thread()) is threading.Thread"
    assert run(workspace, doubler(body))["Out"]["Twice"].tolist() == [2, 4, 6]
