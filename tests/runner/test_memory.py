"""The memory budget. Small budgets stand in for large data."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pebbleflow
from pebbleflow import PebbleflowError
from pebbleflow.functions.text import joining
from pebbleflow.io.read.parquet_batches import sized_batches
from pebbleflow.memory import MEMORY_SETTING, Budget, as_memory_error, control_group_limits
from pebbleflow.runner.outputs.collecting import Results
from tests.helpers.workbooks import build_workbook

EACH = {"In!A1": "pebblestream:workflow-each"}
COUNTED = [["n", "y"], ["=ROW()-1", "=A2*In!$A$2"]]
STOPPING = [["n", "y", "done"], [1, "=A2*In!$A$2", "=A2>=In!$A$2"], ["=A2+1", "=A3*In!$A$2", "=A3>=In!$A$2"]]
# The first rows foretell nothing of the later ones.
SKEWED = [2] * 100 + [60] * 1500


def book(folder, out, notes=EACH, sample=2):
    build_workbook({"In": [["x"], [sample]], "Out": out}, notes).save(path := folder / "Model.xlsx")
    return path


@pytest.fixture
def arrivals(monkeypatch):
    """The bytes of each partition that reaches the result."""
    sizes, add_rows = [], Results.add_rows

    def measured(self, feed, rows):
        sizes.append(int(rows.table.row_sizes().sum()))
        add_rows(self, feed, rows)

    monkeypatch.setattr(Results, "add_rows", measured)
    return sizes


def result_of(workspace, path, data, memory):
    workspace.run(path, data, output=path.parent / "out", format="parquet", memory=memory, workers=1, frames=False)
    return pd.read_parquet(path.parent / "out" / "Out.parquet")


@pytest.mark.parametrize(
    ("out", "note", "counts"),
    [
        (COUNTED, {"Out!A1": "pebblestream:generate-rows(60)"}, [60] * len(SKEWED)),
        (COUNTED, {"Out!A1": "pebblestream:generate-rows(In!A2)"}, SKEWED),
        (STOPPING, {"Out!C1": "pebblestream:stop"}, SKEWED),
    ],
    ids=["constant", "from the data", "stop"],
)
def test_generated_rows_come_in_partitions_that_fit(workspace, tmp_path, arrivals, out, note, counts):
    result = result_of(workspace, book(tmp_path, out, EACH | note), pd.DataFrame({"x": SKEWED}), "6MB")
    ranks = np.concatenate([np.arange(count) + 1 for count in counts])
    assert result["y"].tolist() == (ranks * np.repeat(SKEWED, counts)).tolist()
    assert max(arrivals) < 1_000_000 < sum(arrivals)


def test_groups_that_span_recut_partitions_stay_whole(workspace, tmp_path):
    each = book(
        tmp_path, [["key", "y"], ["=In!$A$2", "=ROW()-1"]], EACH | {"Out!A1": "pebblestream:generate-rows(In!A2)"}
    )
    sheets = {"Out": [["key", "y"], [1, 1], [1, 2]], "Sums": [["key", "total"], ["=Out!A2", "=SUM(Out!B:B)"]]}
    notes = {"Out!A1": 'pebblestream:workflow-group("key")', "Sums!A1": "pebblestream:generate-rows(1)"}
    build_workbook(sheets, notes).save(group := tmp_path / "Sum.xlsx")
    workspace.add(each), workspace.add(group)
    workspace.workflows.create("Both", ["Model", "Sum"])
    counts = pd.Series(np.repeat(np.arange(1, 301), 3))
    sums = workspace.run("Both", pd.DataFrame({"x": counts}), memory="6MB", workers=2)["Sums"]
    assert sums["total"].tolist() == [3 * n * (n + 1) / 2 for n in range(1, 301)]


def test_texts_that_formulas_make_come_in_partitions_that_fit(workspace, tmp_path, arrivals):
    counts = [1] * 50 + [20_000] * 300
    result = result_of(
        workspace, book(tmp_path, [["t"], ['=REPT("é",In!A2)&In!A2']]), pd.DataFrame({"x": counts}), "6MB"
    )
    assert result["t"].tolist() == [f"{'é' * count}{count}" for count in counts]
    assert max(arrivals) < 3_000_000 < sum(arrivals)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_texts_are_read_in_partitions_that_fit(workspace, tmp_path, arrivals, suffix):
    texts = pd.DataFrame({"x": [f"t{n}" + "x" * 20_000 for n in range(300)]})
    getattr(texts, f"to_{suffix}")(data := tmp_path / f"In.{suffix}", index=False)
    result = result_of(workspace, book(tmp_path, [["n"], ["=LEN(In!A2)"]], sample="a"), data, "6MB")
    assert result["n"].tolist() == texts["x"].str.len().tolist()
    assert max(arrivals) // 8 * 20_000 < 1_000_000


def test_a_text_that_parquet_stores_once_is_not_spelled_out_all_at_once(tmp_path):
    pq.write_table(pa.table({"x": ["x" * 1_000] * 20_000}), path := tmp_path / "In.parquet")
    with Budget.of("6MB").applied(), pq.ParquetFile(path) as file:
        sizes = [batch.nbytes for batch in sized_batches(file, ["x"])]
    assert max(sizes) < 5_000_000 and sum(sizes) > 20_000_000


def test_a_wide_model_keeps_to_its_budget(workspace, tmp_path):
    columns = range(1, 31)
    path = book(tmp_path, [[f"c{n}" for n in columns], [f"=In!A2*{n}" for n in columns]])
    data, peaks = pd.DataFrame({"x": np.arange(40_000.0)}), {}
    for memory in ("1GB", "8MB"):
        tracemalloc.start()
        workspace.run(path, data, output=tmp_path / "out", format="parquet", memory=memory, workers=1, frames=False)
        peaks[memory] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peaks["8MB"] < 8_000_000 < peaks["1GB"]
    assert pd.read_parquet(tmp_path / "out" / "Out.parquet")["c30"].tolist() == (data["x"] * 30).tolist()


def test_results_do_not_depend_on_the_budget(workspace, tmp_path):
    out = [["r", "s"], ["=RAND()", "=SUM(A$2:A2)+SUM(SEQUENCE(In!$A$2*10)/7)"]]
    path = book(tmp_path, out, EACH | {"Out!A1": "pebblestream:generate-rows(In!A2)"})
    data = pd.DataFrame({"x": np.random.default_rng(1).integers(0, 40, 300)})
    small, large = (workspace.run(path, data, seed=1, memory=memory)["Out"] for memory in ("2MB", None))
    pd.testing.assert_frame_equal(small, large, check_exact=True)


@pytest.mark.parametrize(
    ("formula", "notes", "memory", "words"),
    [
        ('SUMPRODUCT(LEN(REPT("x",32000)&SEQUENCE(300000)))', EACH, "100GB", ["Out!A2", "9.6 GB", "2.1 GB"]),
        ('SUMPRODUCT(LEN(REPT("x",32000)&SEQUENCE(1000)))', EACH, "20MB", ["Out!A2", "32 MB", "--memory 65MB"]),
        ("SUM(SEQUENCE(1000000))", EACH, "20MB", ["Out!A2", "1,000,000 cells", "budget is 20 MB"]),
        ("ROW()", {"Out!A1": "pebblestream:generate-rows(100000)"}, "1MB", ["Out", "100,000 rows", "0.8 MB"]),
        ('REPT("x",30000)&ROW()', {"Out!A1": "pebblestream:generate-rows(900)"}, "5MB", ["Out!A2", "900 rows"]),
    ],
)
def test_what_cannot_fit_is_refused_with_its_size(cli, formula, notes, memory, words):
    book(Path(), [["y"], ["=" + formula + "&In!$A$2"]], notes)
    message = cli("run", "Model.xlsx", "-o", "out.xlsx", "--memory", memory, status=1).stderr
    assert [word for word in words if word not in message] == []
    assert not Path("out.xlsx").exists()


def test_a_large_all_input_is_refused_and_the_fix_works(cli):
    book(Path(), [["n"], ["=LEN(In!A2)"]], {}, sample="a")
    Path("In.csv").write_text("x\n" + "".join(f"{n:t>10000}\n" for n in range(800)), encoding="utf-8")
    run = ("run", "Model.xlsx", "-i", "In.csv", "-o", "out", "--format", "csv", "--memory")
    message = cli(*run, "3MB", status=1).stderr
    assert '"In"' in message and "8.0 MB" in message
    cli(*run, message.split("--memory ")[1].split(".")[0])
    assert Path("out/Out.csv").read_text(encoding="utf-8").split() == ["n", *["10000"] * 800]


def test_a_huge_group_is_refused_by_its_key_and_the_fix_works(cli):
    sheets = {"In": [["Fund", "Note"], ["a", "b"], ["a", "c"]], "Out": [["n"], ["=COUNTA(In!B:B)-1"]]}
    build_workbook(sheets, {"In!A1": "pebblestream:workflow-group"}).save("Model.xlsx")
    lines = (f"{'Main' if n % 10 else 'Side'},{n:t>5000}\n" for n in range(800))
    Path("In.csv").write_text("Fund,Note\n" + "".join(lines), encoding="utf-8")
    run = ("run", "Model.xlsx", "-i", "In.csv", "-o", "out", "--format", "csv", "--memory")
    message = cli(*run, "6MB", status=1).stderr
    assert "Model: The group with Fund Main must be held whole. It would take about 3.6 MB" in message
    cli(*run, message.split("--memory ")[1].split(".")[0])
    assert Path("out/Out.csv").read_text(encoding="utf-8").split() == ["n", "80", "720"]


def test_a_result_too_large_for_dataframes_is_refused(workspace, tmp_path):
    path = book(tmp_path, COUNTED, EACH | {"Out!A1": "pebblestream:generate-rows(1000)"})
    with pytest.raises(PebbleflowError, match="frames=False"):
        workspace.run(path, pd.DataFrame({"x": range(500)}), memory="6MB")


def test_running_out_of_memory_is_no_traceback(cli, monkeypatch):
    monkeypatch.setattr(joining, "texts_unless", lambda *_: np.empty(1 << 59))
    book(Path(), [["y"], ['=REPT("a",In!A2)']])
    assert "Out!A2: The machine ran out of memory" in cli("run", "Model.xlsx", "-o", "out.xlsx", status=1).stderr


def test_arrows_own_limit_on_text_is_recognised():
    # Nothing is allocated: Arrow adds up the lengths first.
    with pytest.raises(pa.ArrowException) as raised:
        pa.concat_arrays([pa.array(["x" * 1_000_000])] * 2_200)
    assert "2.1 GB" in str(as_memory_error(raised.value))
    assert as_memory_error(pa.ArrowInvalid("something else")) is None


@pytest.mark.parametrize(
    ("text", "size"), [("2GB", 2 * 10**9), ("1.5 gb", 15 * 10**8), ("512MiB", 2**29), ("4G", 4 * 10**9), (10**7, 10**7)]
)
def test_sizes_as_people_write_them(text, size):
    assert Budget.of(text).total == size


@pytest.mark.parametrize("text", ["2", "GB", "lots", "-1GB", "1,5GB", "", "50%", "1e999"])
def test_what_is_no_size_is_a_usage_error(cli, text):
    book(Path(), [["y"], ["=In!A2"]])
    assert "as in 500MB" in cli("run", "Model.xlsx", "--memory", text, status=2).stderr


def test_a_run_overrides_its_workspace_which_overrides_the_environment(tmp_path, monkeypatch):
    path = book(tmp_path, [["y"], ["=SUM(SEQUENCE(In!A2))"]])
    data = pd.DataFrame({"x": [100_000]})
    monkeypatch.setenv(MEMORY_SETTING, "2MB")
    for keywords, budget in [({}, "2.0 MB"), ({"memory": "3MB"}, "3.0 MB")]:
        with pytest.raises(PebbleflowError, match=f"budget is {budget}"):
            pebbleflow.Workspace(tmp_path, **keywords).run(path, data)
    assert pebbleflow.Workspace(tmp_path, memory="3MB").run(path, data, memory="9MB")["Out"]["y"][0] == 5_000_050_000


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/pod/app", {"pod/app/memory.max": "max", "pod/memory.max": "500"}, [500]),
        ("0::/seen/only/outside", {"memory.max": "700"}, [700]),
        ("3:cpu:/a\n2:memory:/a", {"memory/a/memory.limit_in_bytes": "900"}, [900]),
    ],
)
def test_a_containers_limit_is_found(tmp_path, groups, files, limits):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n", encoding="utf-8")
    assert list(control_group_limits(tmp_path)) == limits
