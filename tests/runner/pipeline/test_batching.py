"""A result never depends on how the work is cut up."""

import pickle
import random
import threading
from dataclasses import replace

import pandas as pd
import pytest

from pebbleflow.engine import Executor
from pebbleflow.runner.backends.local import LocalBackend
from tests.helpers.shop import ORDER, add_pebble, make_workflow, rows_of
from tests.helpers.sizes import run_sized

CUTS = [(1, 1), (2, 3), (7, 2), (None, 1)]


def orders(*rows):
    return {"Orders": pd.DataFrame(rows, columns=ORDER)}


def random_orders(seed):
    """Even seeds give each order its own customer; odd ones scatter a few customers. Quantities over 10 fail."""
    rng = random.Random(seed)
    customers = [f"C{rng.randrange(6) if seed % 2 else i}" for i in range(rng.randrange(15, 30))]
    return [
        (f"O{i}", rng.choice([name, name.lower()]), "Nut", rng.randrange(1, 13)) for i, name in enumerate(customers)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_any_cut_gives_what_the_executions_give_one_at_a_time(workspace, seed):
    make_workflow(workspace, "Instalments", "Per Customer", "Grand Total", "Chance", keep=["Lines"])
    rows = random_orders(seed)
    lines = [[order, who, n, n == count, at] for at, (order, who, _, count) in enumerate(rows, 1) if count <= 10
             for n in range(1, count + 1)]  # fmt: skip
    groups = {}
    for line in lines:
        groups.setdefault(line[1].lower(), []).append(line)
    customers = [[group[0][1], len(group), sum(line[2] for line in group), group[0][4]] for group in groups.values()]

    results = [
        run_sized(
            workspace,
            "Shop",
            orders(*rows),
            batch_size=size,
            workers=workers,
            seed=1,
            keep_going=True,
            source_rows=True,
        )
        for size, workers in CUTS
    ]

    for result in results:
        assert rows_of(result["Lines"]) == lines
        assert rows_of(result["Customers"]) == customers
        assert rows_of(result["Total"]) == [[sum(line[2] for line in lines), None]]
        assert result["Draws"]["Draw"].nunique() == len(lines)
        assert result.record.failed == sum(row[3] > 10 for row in rows)
        assert (result.record.steps, result.record.notices) == (results[0].record.steps, results[0].record.notices)
        assert [(name, rows_of(result[name])) for name in result] == [(k, rows_of(v)) for k, v in results[0].items()]


def test_one_key_in_the_first_and_last_batches_is_one_group(workspace):
    make_workflow(workspace, "Price", "Per Customer")
    rows = [(f"O{i}", f"C{i % 40}", "Nut", i) for i in range(41)]

    customers = run_sized(workspace, "Shop", orders(*rows), batch_size=4)["Customers"]

    assert rows_of(customers) == [["C0", 2, 80], *([f"C{i}", 1, 2 * i] for i in range(1, 40))]


def test_an_each_step_and_its_group_step_share_picklable_tasks_that_keep_no_table_between(workspace, monkeypatch):
    make_workflow(workspace, "Instalments", "Per Customer")
    submit, values = LocalBackend._submit, []

    def submit_a_copy(self, piece):
        values.extend(handles := submit(self, replace(piece, tasks=pickle.loads(pickle.dumps(piece.tasks)))))
        return handles

    monkeypatch.setattr(LocalBackend, "_submit", submit_a_copy)
    result = run_sized(workspace, "Shop", orders(*[(f"O{i}", f"C{i}", "Nut", 3) for i in range(6)]), batch_size=2)

    # Only the table between the steps has this column.
    left = pickle.dumps([value.result() for value in values])
    assert b"Total" in left and b"Amount" not in left
    assert list(result["Customers"]["Total"]) == [6] * 6


@pytest.mark.parametrize("batch_size", [1, None])
def test_keys_that_differ_only_by_case_or_spaces_are_warned_of(workspace, batch_size):
    make_workflow(workspace, "Price", "Per Customer")
    rows = [("O", name, "Nut", 1) for name in ["Ann", "Bo", "ANN", "Bo "]]

    result = run_sized(workspace, "Shop", orders(*rows), batch_size=batch_size)

    assert rows_of(result["Customers"]) == [["Ann", 2, 4], ["Bo", 1, 2], ["Bo ", 1, 2]]
    assert result.record.notices == [
        'Per Customer: The Customer keys "Ann" and "ANN" differ only by case, and count as one group.',
        'Per Customer: The Customer keys "Bo" and "Bo " differ only by outer spaces, and count as two groups.',
    ]


def test_independent_steps_run_side_by_side(workspace, monkeypatch):
    make_workflow(workspace, "Price", "Double")
    run, both_running = Executor.run, threading.Barrier(2, timeout=30)

    def run_together(*arguments):
        both_running.wait()
        return run(*arguments)

    monkeypatch.setattr(Executor, "run", run_together)

    assert [len(frame) for frame in workspace.run("Shop", workers=2).values()] == [1, 2]


def test_no_driving_rows_give_headers_only(workspace):
    make_workflow(workspace, "Price", "Per Customer", keep=["Lines"])

    result = workspace.run("Shop", orders())

    assert {name: (list(frame), len(frame)) for name, frame in result.items()} == {
        "Lines": (["Order", "Customer", "Amount"], 0),
        "Customers": (["Customer", "Orders", "Total"], 0),
    }
    assert [step.executions for step in result.record.steps] == [0, 0]


@pytest.mark.parametrize(("batch_size", "workers"), CUTS)
def test_feeds_are_stacked_in_their_order(workspace, batch_size, workers):
    make_workflow(workspace, "Instalments", "Price")
    add_pebble(workspace, "Inverse")
    workspace.workflows.add(
        "Shop", ["Inverse"], connect=[("Price/Lines", "Inverse/Lines"), ("Instalments/Lines", "Inverse/Lines")]
    )

    result = run_sized(
        workspace,
        "Shop",
        orders(("A", "Ann", "Nut", 2), ("B", "Bo", "Bolt", 1)),
        batch_size=batch_size,
        workers=workers,
    )

    assert rows_of(result["Inverses"]) == [["A", 1 / 4], ["B", 1 / 5], ["A", 1], ["A", 1 / 2], ["B", 1]]
