"""Rows that wait on disk give the results that rows in memory give."""

import errno
import io
import random
import tempfile
import tracemalloc
import weakref

import numpy as np
import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.options import Progress
from pebbleflow.runner.pipeline.graph import RunGraph
from pebbleflow.runner.pipeline.sources import group_partitions
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.codec import packed, unpacked
from pebbleflow.runner.rows.parking import Parked
from pebbleflow.values import BOOLEAN, NUMBER, CellError, Column, Field, Table
from tests.helpers.clusters import wait_until
from tests.helpers.shop import add_pebble, make_workflow, rows_of
from tests.helpers.sizes import run_sized
from tests.runner.pipeline.test_batching import orders, random_orders

ODD_KEYS = ["Ann", "ANN", "Ann ", "É", "é", "", "1", 1.0, 0.0, -0.0, True, None, CellError(7)]


@pytest.fixture
def files(monkeypatch):
    """The temporary files that have been opened."""
    opened, real = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: opened.append(real(**options)) or opened[-1])
    return opened


@pytest.mark.parametrize(
    "values",
    [
        ODD_KEYS,
        [0.0, -0.0],
        [128.0, -128.0],
        [-129.0],
        [32_768.0],
        [2.0**31 - 1],
        [2.0**31],
        [1.0] * 70 + [0.5],
        [None],
    ],
)
def test_rows_come_back_exactly(values):
    fields, ids = (Field("Key"),), np.arange(len(values)) * 128 + 2**61

    rows = unpacked(packed(Rows(Table(fields, (Column.from_list(values),)), -ids, ids)), fields)

    assert repr(rows.table["Key"].to_list()) == repr(values)
    assert (rows.origins.tolist(), rows.ids.tolist()) == ((-ids).tolist(), ids.tolist())


@pytest.mark.parametrize(("seed", "limit"), [(0, 200), (1, 3_000), (2, 20_000), (3, 10**9)])
def test_groups_come_whole_and_in_order_of_first_appearance(seed, limit):
    rng = random.Random(seed)
    keys = [rng.choice(["huge", rng.choice(ODD_KEYS), f"k{rng.randrange(150)}", float(i // 3)]) for i in range(600)]
    expected = {}
    for row, key in enumerate(keys):
        expected.setdefault((type(key), key.lower() if isinstance(key, str) else key), []).append((row, key))

    def grouped(limit):
        fields, parts, groups, warnings = (Field("Key"),), [], [], []
        with LocalBackend(2) as backend, RunGraph(backend, limit, lambda: None) as graph:
            for start in range(0, len(keys), 50):
                ids = np.arange(start, start + 50)
                parts.append(
                    graph.hold_own(Rows(Table(fields, (Column.from_list(keys[start : start + 50]),)), ids, ids))
                )
            for partition in group_partitions(graph, parts, fields, ["Key"], 100, warnings.append):
                batch = graph.fetch(partition.rows)
                wholes = [batch.slice(at, at + 1).rows for at in range(batch.executions)]
                groups += [list(zip(rows.ids, rows.table["Key"].to_list(), strict=True)) for rows in wholes]
        return groups, warnings

    groups, warnings = grouped(limit)

    assert groups == list(expected.values())
    assert warnings == grouped(10**9)[1]


def test_a_few_parked_rows_do_not_keep_the_table_that_they_were_cut_from():
    arrays = [np.arange(100.0), np.resize(np.uint8([NUMBER, BOOLEAN]), 100).copy(), np.arange(100), np.arange(100)]
    rows, alive = Rows(Table((Field("Key"),), (Column(*arrays[:2]),)), *arrays[2:]), list(map(weakref.ref, arrays))

    parked = Parked(rows.take(slice(2)), 10**9)
    del arrays, rows

    assert not any(array() is not None for array in alive)
    assert repr(parked.rows.table["Key"].to_list()) == "[0.0, True]"


def test_a_shuffle_holds_only_a_small_part_of_its_rows_in_memory():
    fields, count, rng = (Field("Key"),), 1_000_000, np.random.default_rng(0)
    with LocalBackend(1) as backend, RunGraph(backend, 4_000_000, lambda: None) as graph:
        parts = [
            graph.hold_own(Rows(Table(fields, (Column(rng.integers(count // 10, size=len(ids))),)), ids, ids))
            for ids in np.split(np.arange(count), 25)
        ]
        tracemalloc.start()
        try:
            partitions = group_partitions(graph, parts, fields, ["Key"], count, print)
            assert sum(len(graph.fetch(one.rows).rows) for one in partitions) == count
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 24 * count  # What the rows themselves take.


@pytest.mark.parametrize("seed", range(2))
def test_a_run_is_the_same_on_disk(workspace, files, seed):
    make_workflow(workspace, "Instalments", "Per Customer", "Grand Total", "Chance", keep=["Lines"])
    rows = [*random_orders(seed), ("Last", "c1 ", "Nut", 2)]
    options = {"batch_size": 4, "seed": 1, "keep_going": True, "source_rows": True}

    in_memory = run_sized(workspace, "Shop", orders(*rows), **options)
    assert not files
    on_disk = run_sized(workspace, "Shop", orders(*rows), spill_bytes=300, **options)

    assert files and all(file.closed for file in files)
    assert {name: rows_of(on_disk[name]) for name in on_disk} == {name: rows_of(in_memory[name]) for name in in_memory}
    assert (on_disk.record.steps, on_disk.record.notices) == (in_memory.record.steps, in_memory.record.notices)


def test_a_key_that_repeats_among_keys_on_disk_is_one_group(workspace):
    make_workflow(workspace, "Price", "Per Customer")
    rows = [(f"O{i}", f"C{i % 40}", "Nut", i) for i in range(41)]

    customers = run_sized(workspace, "Shop", orders(*rows), batch_size=4, spill_bytes=300)["Customers"]

    assert rows_of(customers) == [["C0", 2, 80], *([f"C{i}", 1, 2 * i] for i in range(1, 40))]


def test_on_a_cluster_rows_that_the_client_reads_wait_on_its_disk(workspace, files, cluster):
    make_workflow(workspace, "Per Customer")
    lines = {"Lines": [{"Customer": f"C{i % 3}", "Amount": i} for i in range(9)]}

    result = run_sized(workspace, "Shop", lines, batch_size=2, spill_bytes=1, client=cluster.client)

    assert rows_of(result["Customers"]) == [["C0", 3, 9], ["C1", 3, 12], ["C2", 3, 15]]
    assert files
    wait_until(lambda: not cluster.tasks())


def test_a_stacked_feed_waits_on_disk(workspace, files):
    make_workflow(workspace, "Instalments", "Price")
    add_pebble(workspace, "Inverse")
    feeds = [("Price/Lines", "Inverse/Lines"), ("Instalments/Lines", "Inverse/Lines")]
    workspace.workflows.add("Shop", ["Inverse"], connect=feeds)

    result = run_sized(
        workspace, "Shop", orders(*[(f"O{i}", "Ann", "Nut", 2) for i in range(9)]), batch_size=1, spill_bytes=1
    )

    assert files
    assert rows_of(result["Inverses"]) == [
        *([f"O{i}", 1 / 4] for i in range(9)),
        *([f"O{i}", 1 / n] for i in range(9) for n in (1, 2)),
    ]


def test_ctrl_c_leaves_no_file(workspace, files):
    class Interrupting(Progress):
        def advance(self, *_):
            if files:
                raise KeyboardInterrupt

    make_workflow(workspace, "Price", "Per Customer")

    with pytest.raises(KeyboardInterrupt):
        run_sized(workspace, "Shop", orders(*random_orders(1)), batch_size=2, spill_bytes=1, progress=Interrupting())

    # Ctrl-C does not wait for the tasks under way, which may be using them.
    wait_until(lambda: all(file.closed for file in files), 10)


def test_a_full_disk_is_named(workspace, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    make_workflow(workspace, "Per Customer")
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())

    with pytest.raises(PebbleflowError, match=r"temporary folder \(its disk is full\)"):
        run_sized(workspace, "Shop", spill_bytes=1)
