"""Runs in one process share what they can, and none sees another's seed, date, parameters or tables."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from pebbleflow.engine.base import Base
from pebbleflow.workspace import Workspace
from tests.helpers.shop import EACH, add_pebble
from tests.helpers.workbooks import save_workbook

ORDER = {"Order": "A", "Customer": "Ann", "Item": "Bolt", "Quantity": 3}


def model(path, formula, once="=1"):
    sheets = {
        "In": [["N"], [1]],
        "Settings": [["Choice", 1]],
        "Once": [["Value"], [once]],
        "Out": [["N", "Value"], ["=In!A2", formula]],
    }
    return save_workbook(path, sheets, {"In!A1": EACH})


def value(workspace, n=1, **options):
    return workspace.run("Model", {"In": [{"N": n}]}, **options).rows("Out")[0]["Value"]


def test_stored_tables_are_not_calculated_for_each_run(workspace, monkeypatch):
    add_pebble(workspace, "Price")
    calls, calculate = [], Base._calculate
    monkeypatch.setattr(Base, "_calculate", lambda *given: calls.append(1) or calculate(*given))

    amounts = [workspace.run("Price", [ORDER | {"Quantity": n}]).rows("Lines")[0]["Amount"] for n in range(8)]

    assert amounts == [5 * n for n in range(8)]
    assert len(calls) <= 2


@pytest.mark.parametrize("threads", [1, 6])
def test_each_run_has_its_own_parameters_and_tables(workspace, threads):
    add_pebble(workspace, "Price")

    def amount(n):
        tables = {"Prices": [{"Item": "Bolt", "Price": n}]} if n % 4 == 0 else {}
        settings = {"Fee": n % 3} if n % 3 else {}
        result = workspace.run("Price", {"Orders": [ORDER | {"Quantity": n}], **tables}, set=settings)
        assert result.record.kept
        return result.rows("Lines")[0]["Amount"]

    with ThreadPoolExecutor(threads) as pool:
        assert list(pool.map(amount, range(48))) == [n * (5 if n % 4 else n) + n % 3 for n in range(48)]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    ("formula", "once"),
    [
        ('=IF(In!A2>5,DAY(TODAY()),"early")', "=1"),
        ('=IF(In!A2>5,DAY(Once!$A$2),"early")', "=NOW()"),
        ('=IF(In!A2>5,YEAR(Once!$A$2)-2000,"early")', '=DATEVALUE("Mar 5")'),
    ],
)
def test_each_run_has_its_own_date(workspace, tmp_path, formula, once, threads):
    workspace.add(model(tmp_path / "Model.xlsx", formula, once), accept_differences=True)
    year = (lambda n: 2000 + n) if "YEAR" in formula else (lambda n: 2026)

    with ThreadPoolExecutor(threads) as pool:
        found = list(pool.map(lambda n: value(workspace, n, as_of=date(year(n), 1, n)), range(1, 13)))

    assert found == ["early"] * 5 + list(range(6, 13))


@pytest.mark.parametrize(("formula", "once"), [("=RAND()", "=1"), ("=Once!$A$2", "=RAND()")])
def test_each_run_has_its_own_seed(workspace, tmp_path, formula, once):
    workspace.add(model(tmp_path / "Model.xlsx", formula, once), accept_differences=True)
    first_runs = [value(Workspace(workspace.root), seed=seed) for seed in range(5)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: value(workspace, seed=seed % 5), range(20))) == first_runs * 4
    assert len(set(first_runs)) == 5


def test_a_dropped_workbook_is_read_again_once_it_or_its_versions_change(workspace):
    def settled_values():
        return [time.sleep(0.12) or value(workspace) for _ in range(3)]

    path = model(workspace.root / "library" / "Model.xlsx", "=In!A2+1")
    assert settled_values() == [2] * 3

    model(path, "=In!A2+200")
    assert settled_values() == [201] * 3

    shutil.rmtree(workspace.root / "library" / "versions")
    assert settled_values() == [201] * 3

    shutil.copy(path, path.with_stem("Other"))
    assert [pebble.name for pebble in workspace.pebbles()] == ["Model", "Other"]
