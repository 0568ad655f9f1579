"""A result as folders of Parquet parts, on a disk."""

from itertools import count

import pandas as pd
import pyarrow.parquet as pq
import pytest

from pebbleflow import PebbleflowError
from pebbleflow.io.locations import Location
from pebbleflow.io.write import swapping
from pebbleflow.io.write.parts import PartsWriter
from pebbleflow.storage import atomic
from pebbleflow.values import Column, Field, Table
from tests.helpers.killing import is_killed
from tests.helpers.parts import add_doubler, amounts, twice_in, write_parts
from tests.helpers.pebbles import scaler
from tests.helpers.sizes import run_sized


@pytest.fixture
def run(workspace, tmp_path):
    add_doubler(workspace)

    def run(numbers, **options):
        folder = write_parts(tmp_path / "in", [amounts(numbers)], row_group_size=2)
        return run_sized(
            workspace, "Doubler", folder, output=tmp_path / "out", partitioned=True, batch_size=2, **options
        )

    return run


def test_parts_have_one_schema_and_the_order_of_the_input(run, tmp_path):
    result = run([1, 2, 3, 4, 2_000_000, 6])

    parts = list((tmp_path / "out/Out.parquet").iterdir())
    assert len(parts) == 3 and len({pq.read_schema(part) for part in parts}) == 1
    assert twice_in(tmp_path / "out") == result["Out"]["Twice"].tolist() == ["2", "4", "6", "8", "big", "12"]
    assert result.record.results[0].rows == 6


def test_each_run_replaces_all_of_the_last(run, workspace, tmp_path):
    out = tmp_path / "out"
    workspace.run("Doubler", output=out, format="parquet")

    run([1, 2, -1, 4], keep_going=True)
    assert pd.read_parquet(out / "Out.parquet")["Source row"].tolist() == [1, 2, 4]
    assert pd.read_parquet(out / "Errors.parquet")["Source row"].tolist() == [3]

    run([5, 6, 7], keep_going=True)
    with pytest.raises(PebbleflowError, match="#DIV/0!"):
        run([1, 2, -1])
    assert pd.read_parquet(out / "Out.parquet").values.tolist() == [["r5", 10, 3], ["r6", 12, 3], ["r7", 14, 3]]
    assert sorted(path.name for path in out.iterdir()) == [".pebbleflow-result.json", "Out.parquet"]

    workspace.run("Doubler", output=out, format="parquet")
    assert (out / "Out.parquet").is_file()


def test_scenarios_and_totals(run, tmp_path):
    run(
        [1, 2, 3],
        scenarios={"Own": {}, "Ten": {"In": [{"ID": "x", "Amount": 10, "Due": 1}]}},
        sum="Out",
        all_sheets=True,
    )

    assert twice_in(tmp_path / "out") == [2, 4, 6, 20]
    assert pd.read_parquet(tmp_path / "out/Out Totals.parquet")["Twice"].tolist() == [12, 20]


def test_a_sheet_with_no_rows_has_its_columns(run, tmp_path):
    run([-1], keep_going=True)

    assert pq.read_table(tmp_path / "out/Out.parquet").to_pydict() == {
        "ID": [],
        "Twice": [],
        "Month": [],
        "Source row": [],
    }


def test_it_is_read_back_unless_a_part_is_missing(run, workspace, tmp_path):
    run(range(5))
    sheet = tmp_path / "out/Out.parquet"

    again = scaler(tmp_path / "Again.xlsx", needs="Twice")
    assert workspace.run(again, sheet)["Out"]["Amount"].tolist() == [0, 4, 8, 12, 16]
    with pytest.raises(PebbleflowError, match="would replace an input of this run"):
        workspace.run(again, sheet, output=tmp_path / "out", partitioned=True)
    max(sheet.iterdir()).unlink()
    with pytest.raises(PebbleflowError, match='"part-00003-of-00003-.*" is missing'):
        workspace.run(again, sheet)


def test_files_of_others_are_never_deleted(run, tmp_path):
    run([1])
    (mine := tmp_path / "out/Out.parquet/mine.parquet").touch()

    with pytest.raises(PebbleflowError, match="mine.parquet: This file is not from an earlier result"):
        run([2])
    assert mine.exists()


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--partitioned", "--format=csv"], "--partitioned writes Parquet"),
        (["-o", "s3://data/out"], "pass --partitioned"),
        (["--partitioned", "-o", "nosuch://data/out"], "no known kind of storage"),
        (["--partitioned", "-o", "s3://me:hunter2@data/out"], "holds a password"),
        (["-i", "s3://data/in?X-Amz-Signature=hunter2"], "holds a password or a query"),
    ],
)
def test_options_that_cannot_work(run, cli, tmp_path, arguments, message):
    refusal = cli("run", "Doubler", *arguments, status=2).stderr

    assert message in refusal
    assert "hunter2" not in refusal + "".join(path.read_text() for path in tmp_path.glob(".pebbleflow/runs/*.json"))


def write(folder, value, can_exchange=atomic.CAN_EXCHANGE):
    atomic.CAN_EXCHANGE = can_exchange
    table = Table((Field("N"),), (Column.of(value),))
    with PartsWriter(Location.of(folder), "out") as writer:
        for sheet in "AB":
            writer.append(sheet, table)
            writer.draft.write([table], table.fields)  # As a task that ran twice would.
            writer.add_part(sheet, writer.draft.write([table], table.fields))
        writer.commit()


def read(folder):
    return [pd.read_parquet(sheet)["N"].tolist() for sheet in sorted(folder.glob("*.parquet"))]


@pytest.mark.parametrize("can_exchange", {atomic.CAN_EXCHANGE, False})
def test_a_kill_at_any_moment_leaves_whole_sheets_of_one_run(tmp_path, can_exchange):
    write(folder := tmp_path / "out", 1.0)
    for point in count(4):  # The first renames name the parts, within the draft.
        if not is_killed(point, write, folder, 2.0, can_exchange):
            break
        assert read(folder) in [[[value] * 2] * sheets for value in (1, 2) for sheets in range(2 * can_exchange, 3)]
        swapping.recover(folder)
        assert read(folder) in ([[1, 1]] * 2, [[2, 2]] * 2)
        write(folder, 1.0)
    assert point > 6 and read(folder) == [[2, 2]] * 2
