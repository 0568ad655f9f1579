"""The shuffle gives what `group_rows` gives on all the rows at once."""

import os
import pickle
import random
import subprocess
import sys

import dask
import numpy as np
import pytest
from dask.task_spec import DataNode

from pebbleflow.memory import Budget
from pebbleflow.runner.pipeline import exchange
from pebbleflow.runner.pipeline.groups import group_rows, key_hashes, spaces_warning
from pebbleflow.runner.pipeline.shuffle import shuffle
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.parking import Parked
from pebbleflow.values import CellError, Column, Field, Table

FIELDS = (Field("Key"), Field("Other"), Field("Note"))
ODD_KEYS = ["Ann", "ANN", "Ann ", " ann", "É", "é", "", "1", 1.0, 0.0, -0.0, True, None, CellError(7)]
KEYS = {
    "odd": lambda rng, row: rng.choice(ODD_KEYS),
    "contiguous": lambda rng, row: f"k{row // 7}",
    "all at the start": lambda rng, row: float(row % 30),
    "one": lambda rng, row: "same",
    "mixed": lambda rng, row: rng.choice(["huge", rng.choice(ODD_KEYS), f"k{rng.randrange(99)}", float(row // 3)]),
    "rare twins": lambda rng, row: rng.choice([*"k" * 60, "K", " k"]) + str(rng.randrange(40)),
}


def rows_with(keys, others=None):
    numbers = np.arange(len(keys))
    columns = [keys, others or keys, [f"row {number}" for number in numbers]]
    # A negative id marks an unreadable row.
    return Rows(Table(FIELDS, tuple(map(Column.from_list, columns))), numbers + 2, np.where(numbers % 9, numbers, -1))


def shuffled(rows, edges, key_names=("Key",), memory=1 << 30):
    graph = {("in", at): DataNode(None, rows.take(slice(*edges[at : at + 2]))) for at in range(len(edges) - 1)}
    result = shuffle("test", list(graph), FIELDS, key_names, memory, Budget())
    return dask.get(graph | result.graph, [result.partitions, result.warnings])


def groups_of(*batches):
    groups = [batch.slice(at, at + 1).rows for batch in batches for at in range(batch.executions)]
    return [
        [rows.origins.tolist(), rows.ids.tolist(), *(column.to_list() for column in rows.table.columns)]
        for rows in groups
    ]


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("partitions", [1, 2, 4, 11])
def test_the_outcome_is_that_of_grouping_all_the_rows(kind, partitions, monkeypatch):
    monkeypatch.setattr(exchange, "_MOST_PIECES", 3)  # So that few partitions take several rounds.
    rng = random.Random(f"{kind} {partitions}")
    rows = rows_with([KEYS[kind](rng, row) for row in range(150)], rng.choices(["a", "b", "A", "a "], k=150))
    edges = [0, *sorted(rng.choices(range(151), k=partitions - 1)), 150]
    key_names = rng.choice([["Key"], ["Key", "Other"]])

    batches, warnings = shuffled(rows, edges, key_names, rng.choice([0, 3_000, 1 << 30]))

    expected = group_rows(rows, key_names)
    assert groups_of(*batches) == groups_of(expected.batch)
    assert warnings == list(filter(None, [expected.warning, spaces_warning(expected.keys)]))


@pytest.mark.parametrize("edges", [[0, 0], [0, 0, 0, 0]])
def test_no_rows_give_no_groups(edges):
    batches, warnings = shuffled(rows_with([]), edges)

    assert ({batch.executions for batch in batches}, list(warnings)) == ({0}, [])


def test_groups_that_all_begin_in_the_first_partition_are_shared_out():
    batches, _ = shuffled(rows_with([float(row % 500) for row in range(4_000)]), range(0, 4_001, 500))

    assert max(len(batch.rows) for batch in batches) < 750


def test_contiguous_groups_stay_in_the_partition_where_they_begin():
    batches, _ = shuffled(rows_with([float(row // 7) for row in range(300)]), range(0, 301, 100))

    assert [len(batch.rows) for batch in batches] == [105, 98, 97]


def test_the_number_of_tasks_is_far_from_the_square_of_the_partitions():
    few, many = (len(shuffle("test", range(count), FIELDS, ["Key"], 0, Budget()).graph) for count in (30, 300))

    assert many < 20 * few


@pytest.mark.parametrize("memory", [0, 1 << 30])
def test_parked_rows_travel_with_their_pickle(memory):
    data = pickle.dumps(Parked(rows_with(ODD_KEYS), memory))

    assert repr(pickle.loads(data).rows.table["Key"].to_list()) == repr(ODD_KEYS)


def test_another_process_hashes_texts_alike():
    code = "from tests.runner.pipeline.test_shuffle import *; print(key_hashes(rows_with(ODD_KEYS).table))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}

    printed = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout

    assert printed.strip() == str(key_hashes(rows_with(ODD_KEYS).table))
