"""Parquet parts on a real S3 server and a real cluster, both on loopback."""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import fsspec
import pandas as pd
import pyarrow as pa
import pytest
import s3fs

from pebbleflow import PebbleflowError
from pebbleflow.io import ReadOptions
from pebbleflow.io.locations import Location
from pebbleflow.io.read.parquet_folder import FolderSheet, PartRows
from pebbleflow.io.write import object_store
from pebbleflow.io.write.parts import PartDraft, PartsWriter
from pebbleflow.runner.options import Progress
from pebbleflow.values import Column, Field, Table
from tests.helpers.clusters import ProcessCluster
from tests.helpers.object_stores import KEY, SECRET, s3_server
from tests.helpers.parts import add_doubler, amounts, twice_in, write_parts
from tests.helpers.pebbles import fee_pebble
from tests.helpers.sizes import run_sized

PARTS = [amounts(range(4 * n, 4 * n + 4)) for n in range(3)]
TWICE = list(range(0, 24, 2))
DIES_WHILE_WRITING = """
import os
from pebbleflow.io.write.sheet_files import ParquetSheetFile
ParquetSheetFile.finish = lambda file: (file._flush(), os._exit(9))
"""
_numbers = count()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    with ProcessCluster(tmp_path_factory.mktemp("cluster"), environment=s3.environment) as started:
        started.add_workers(2)
        yield started


@pytest.fixture
def url(s3):
    return f"s3://data/{next(_numbers)}"


@pytest.fixture
def run(workspace):
    add_doubler(workspace)
    return lambda home, **options: run_sized(
        workspace, "Doubler", f"{home}/in", output=f"{home}/out", partitioned=True, batch_size=4, **options
    )


def test_workers_read_and_write_the_store_themselves(run, s3, url, cluster, workspace, monkeypatch, tmp_path):
    write_parts(f"{url}/in", [*PARTS, amounts([2_000_000])], s3.files)
    with monkeypatch.context() as on_the_client:
        on_the_client.setattr(PartRows, "blocks", None)
        on_the_client.setattr(PartDraft, "_on_disk", None)
        record = run(url, client=cluster.client).record

    assert twice_in(f"{url[5:]}/out", s3.files) == [*map(str, TWICE), "big"]
    assert (record.output, record.notices) == (f"{url}/out", [])
    assert len(s3.files.find(f"{url}/out")) == 4 + 1
    workspace.explain(record.id, "Doubler", tmp_path / "why.xlsx", row=5)
    write_parts(f"{url}/in", [amounts([7, 7, 7, 7])], s3.files)
    with pytest.raises(PebbleflowError, match='"part.0.parquet" differs'):
        workspace.explain(record.id, "Doubler", tmp_path / "why.xlsx", row=5)


@pytest.mark.parametrize("partitioned", [False, True])
def test_scenarios_with_cells_tables_failures_and_totals(workspace, s3, url, cluster, tmp_path, partitioned):
    workspace.add(fee_pebble(tmp_path / "Fee.xlsx"))
    orders = pd.DataFrame({"ID": list("abcd"), "Amount": [10, 20, 30, 40], "Band": list("xyxy"), "Desk": list("NNSS")})
    write_parts(f"{url}/in", [orders[:2], orders[2:]], s3.files)
    scenarios = {"Base": {}, "High": {"Rate": 1}, "Only x": {"Bands": [{"Band": "x", "Factor": 3}]}, "Last": {}}
    options = {"scenarios": scenarios, "client": cluster.client, "keep_going": True, "batch_size": 2}
    # Amount * Rate * the band's factor.
    fees = {"Base": [5, 20, 15, 40], "High": [10, 40, 30, 80], "Only x": [15, 45], "Last": [5, 20, 15, 40]}

    if partitioned:
        result = run_sized(workspace, "Fee", f"{url}/in", output=f"{url}/out", partitioned=True, **options)
        found = pd.read_parquet(f"{url[5:]}/out/Fees.parquet", filesystem=s3.files)
    else:
        result = run_sized(workspace, "Fee", orders, sum="Fees", by="Desk", **options)
        found = result["Fees Totals"]
        fees = {"Base": [25, 55], "High": [50, 110], "Only x": [15, 45], "Last": [25, 55]}

    assert found[["Scenario", "Fee"]].to_numpy().tolist() == [[name, fee] for name in fees for fee in fees[name]]
    assert [(one.scenario, one.row) for one in result.record.failures] == [("Only x", 2), ("Only x", 4)]


def test_a_worker_is_killed_while_it_writes(run, cluster, tmp_path):
    write_parts(tmp_path / "in", PARTS)
    (doomed,) = cluster.add_workers(1, "--preload", DIES_WHILE_WRITING)
    process = cluster.workers.pop(doomed)
    for _ in range(20):  # Dask chooses who writes.
        run(tmp_path, client=cluster.client)
        assert twice_in(tmp_path / "out") == TWICE
        if process.poll():
            break
    assert process.poll() == 9
    assert len(list((tmp_path / "out").rglob("*"))) == len(PARTS) + 2


def test_workers_that_share_no_storage_get_and_give_rows(run, cluster, tmp_path):
    home = f"memory://{tmp_path.name}"  # Each process has its own.
    write_parts(f"/{tmp_path.name}/in", PARTS, memory := fsspec.filesystem("memory"))

    notices = " ".join(run(home, client=cluster.client).record.notices)

    assert twice_in(f"/{tmp_path.name}/out", memory) == TWICE
    assert "not every worker can read it" in notices and "not every worker can write there" in notices


def test_a_part_goes_missing_during_the_run(run, s3, url, cluster):
    class Removing(Progress):
        def advance(self, *_):
            if s3.files.exists(last := f"{url}/in/part.11.parquet"):
                s3.files.rm_file(last)

    write_parts(f"{url}/in", PARTS, s3.files)
    run(url)
    write_parts(f"{url}/in", PARTS * 4, s3.files)
    before = s3.files.find(f"{url}/out")

    with pytest.raises(PebbleflowError, match="part.11.parquet: This part has gone missing since the run began"):
        run(url, client=cluster.client, progress=Removing())
    assert [name for name in s3.files.find(f"{url}/out") if "drafts" not in name] == before
    assert twice_in(f"{url[5:]}/out", s3.files) == TWICE


def test_a_refused_credential(run, cli, s3, url, tmp_path):
    write_parts(f"{url}/in", PARTS, s3.files)
    assert (
        f"Wrote {url}/out" in cli("run", "Doubler", "-i", f"In={url}/in/", "-o", f"{url}/out", "--partitioned").stdout
    )

    with s3.refusing():
        reading = cli("run", "Doubler", "-i", f"{url}/in", status=1)
        writing = cli("run", "Doubler", "-o", f"{url}/out", "--partitioned", status=1)

    said = [reading.output, writing.output]
    assert all("access was refused" in text for text in said)
    assert twice_in(f"{url[5:]}/out", s3.files) == TWICE
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(word.encode() in stored + "".join(said).encode() for word in (KEY, SECRET))


def test_a_small_part_comes_in_one_request(s3, url, monkeypatch):
    write_parts(f"{url}/in", PARTS, s3.files)
    stretch, *_ = FolderSheet(Location(f"{url}/in"), "in", ReadOptions()).source.stretches
    requests, fetch = [], s3fs.S3File._fetch_range
    monkeypatch.setattr(s3fs.S3File, "_fetch_range", lambda *call: requests.append(call) or fetch(*call))

    (block,) = stretch.blocks(dict(enumerate(["ID", "Amount", "Due"])))

    assert (block.columns[1].to_list(), len(requests)) == ([0, 1, 2, 3], 1)


def test_what_is_not_there(run, s3, url, workspace, monkeypatch):
    with pytest.raises(PebbleflowError, match="in: There is no such file or folder"):
        run(url)
    with pytest.raises(PebbleflowError, match=f"A URL cannot have a pattern.*\n.*{url}/in\\.$"):
        workspace.run("Doubler", f"{url}/in/*.parquet")
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3")
    with pytest.raises(PebbleflowError, match=r'pip install "pebbleflow\[s3\]"'):
        run(url)


def write(url, sheets, value):
    table = Table((Field("N"),), (Column.of(value),))
    with PartsWriter(Location.of(url), url) as writer:
        for sheet in sheets:
            writer.append(sheet, table)
            writer.add_part(sheet, writer.draft.write([table], table.fields))
        writer.commit()


def read(url, sheet):
    return (
        FolderSheet(Location.of(f"{url}/{sheet}.parquet"), sheet, ReadOptions()).read([Field("N")]).table["N"].to_list()
    )


def read_by_pandas(files, url, sheet):
    """None if it refuses."""
    try:
        return pd.read_parquet(f"{Location.of(url).opened()[1]}/{sheet}.parquet", filesystem=files)["N"].tolist()
    except pa.ArrowInvalid:
        return None


def test_a_reader_never_sees_a_mixture_and_the_next_run_mends_a_kill(tmp_path, monkeypatch):
    url, files = f"memory://{tmp_path.name}", fsspec.filesystem("memory")  # It is quick enough to try every moment.
    write(url, "AB", 1.0)
    moments = []

    def for_each(items, request):
        """Copies what is there after each request, which is what a kill at that moment would leave."""
        for item in items:
            request(item)
            moments.append(files.cat(files.find(url)))

    with monkeypatch.context() as watching:
        watching.setattr(object_store, "_for_each", for_each)
        write(url, "A", 2.0)
    assert files.find(f"{url}/B.parquet") == []

    monkeypatch.setattr(object_store, "_TURN_SECONDS", -1)
    monkeypatch.setattr(object_store, "_DRAFT_SECONDS", -1)
    seen = []
    for number, moment in enumerate(moments):
        left = f"{url}-{number}"
        files.pipe({name.replace(url[9:], left[9:], 1): content for name, content in moment.items()})
        seen.append(whole := read(left, "A"))
        assert read_by_pandas(files, left, "A") in (whole, None)
        with PartsWriter(Location.of(left), left):
            pass
        assert read_by_pandas(files, left, "A") == whole
        assert len([name for name in files.find(left) if "drafts" not in name]) == (5 if whole == [1, 1] else 3)
    assert seen == sorted(seen) and set(map(tuple, seen)) == {(1, 1), (2, 2)}


def test_runs_that_end_together_leave_the_result_of_one(s3, url):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda value: write(url, "AB", value), [1.0, 2.0]))

    assert read_by_pandas(s3.files, url, "A") + read_by_pandas(s3.files, url, "B") in ([1] * 4, [2] * 4)
