import json
import shutil
import subprocess
from datetime import date

import pandas as pd
import pytest

from tests.helpers.workbooks import save_workbook

CSV = "Code,Day,Amount\n00123,2026-01-02,4\n"


def listed(cli, *options):
    return json.loads(cli("data", "list", "--json", *options).stdout)


def test_add_list_show_and_remove(workspace, cli, write, tmp_path):
    write("Jan Entries.csv", CSV)
    added = json.loads(cli("data", "add", "Jan Entries.csv", "--tag", "month end", "--tag", "jan", "--json").stdout)
    (tmp_path / "Jan Entries.csv").unlink()
    shutil.rmtree(tmp_path / ".pebbleflow")
    assert added["id"].startswith("jan-entries-")
    assert (added["tags"], added["rows"], added["columns"]) == (["month end", "jan"], 1, ["Code", "Day", "Amount"])
    assert listed(cli, "--tag", "Month_End") == [added]
    assert listed(cli, "--tag", "feb") == []
    assert added["id"] in cli("data", "list").stdout
    assert "Code, Day, Amount" in cli("data", "show", added["id"]).stdout
    assert added["id"] in cli("data", "remove", "jan", status=1).stderr
    assert json.loads(cli("data", "remove", added["id"], "--json").stdout) == {"removed": added["id"]}
    assert sorted(path.name for path in (tmp_path / "datasets").iterdir()) == [".gitattributes", ".gitignore"]


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("Entries, March\n\nName;Amount\nSmith, J, Dr;1,5\n\nDoe;2\n", ["Name", "Amount"], 2),
        ("Amount\n1,5\n2,5\n", ["Amount"], 2),
        ("Name\t2025\t2026\r\nA\t1\t2\r\n", ["Name", "2025", "2026"], 1),
        ("Name,Amount\n", ["Name", "Amount"], 0),
    ],
)
def test_files_as_people_save_them(workspace, write, text, columns, rows):
    dataset = workspace.datasets.add(write("x.csv", text))
    assert (dataset.columns, dataset.rows) == (columns, rows)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.csv"], 1, "no such file"),
        (["empty.csv"], 1, "empty.csv: It is empty"),
        (["open.csv"], 1, "open.csv, row 2"),
        (["bad.xlsx"], 1, "bad.xlsx"),
        (["bad.parquet"], 1, "bad.parquet: It is damaged"),
        (["good.csv", "--sheet", "A"], 2, "no workbook"),
        (["good.csv", "--tag", " "], 2, "cannot be a tag"),
        (["book.xlsx", "--sheet", "Janury"], 1, 'Did you mean "January"'),
    ],
)
def test_what_is_refused_leaves_nothing(workspace, cli, write, tmp_path, arguments, status, message):
    files = {"empty.csv": "", "open.csv": 'a,b\n1,"x\n2,y\n', "bad.xlsx": "x", "bad.parquet": "x", "good.csv": CSV}
    for name, text in files.items():
        write(name, text)
    save_workbook(tmp_path / "book.xlsx", {"January": [["a"], [1]]})
    assert message in cli("data", "add", *arguments, status=status).stderr
    assert not [path for path in tmp_path.glob("datasets/*") if path.is_dir()]


def test_a_file_added_again_stays_one_dataset(workspace, write, notices):
    datasets, jan = workspace.datasets, write("jan.csv", CSV)
    first, copy = datasets.add(jan, "entries"), datasets.add(write("copy.csv", CSV), "entries")
    assert "same content" in notices[-1]
    assert datasets.add(jan, "q1").tags == ["entries", "q1"]
    changed = datasets.add(write("jan.csv", CSV + "1,2026-01-03,5\n"), "entries")
    assert [dataset.id for dataset in datasets.list("entries")] == [copy.id, first.id, changed.id]


def test_a_frame_keeps_its_values(workspace, bind):
    bind('Entries = { newest = "entries" }')
    frame = pd.DataFrame({"Code": ["00123", "NA"], "Day": [date(2026, 1, 2), date(2026, 3, 4)], "Amount": [4, 5]})
    assert workspace.datasets.add(frame, "entries").rows == 2
    assert workspace.run("Books")["Shares"].equals(workspace.run("Books", {"Entries": frame})["Shares"])


def test_commands_at_once_all_land(workspace, write, start_cli):
    files = [write(f"{n}.csv", f"n\n{n}\n") for n in (1, 2)]
    processes = [start_cli("data", "add", file, "--tag", f"t{n}") for n, file in enumerate([*files, files[0]])]
    assert [process.wait() for process in processes] == [0, 0, 0]
    found = {one.source: sorted(workspace.datasets.show(one.id).tags) for one in workspace.datasets.list()}
    assert found == {"1.csv": ["t0", "t2"], "2.csv": ["t1"]}


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("data.csv", "00123", "00124", "has changed since it was added"),
        ("manifest.json", '"format": 1', '"format": 2', "Upgrade pebbleflow"),
        ("manifest.json", '"tags"', "tags", "manifest is damaged"),
    ],
)
def test_a_damaged_dataset_is_never_passed_over(workspace, cli, bind, write, tmp_path, name, old, new, message):
    bind('Entries = { newest = "entries" }')
    older, newer = (workspace.datasets.add(write(file, CSV), "entries") for file in ("a.csv", "b.csv"))
    path = tmp_path / "datasets" / newer.id / name
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    assert message in cli("run", "Books", status=1).stderr
    assert message in cli("data", "show", newer.id, status=1).stderr
    assert older.id in cli("data", "list").stdout
    cli("data", "remove", newer.id)
    cli("run", "Books")


@pytest.mark.parametrize("mistake", ["", "[[["])
def test_a_pinned_dataset_is_removed_only_by_force(workspace, cli, bind, write, mistake):
    pinned = workspace.datasets.add(write("a.csv", CSV)).id
    bind(f'Entries = {{ dataset = "{pinned}" }}\n{mistake}')
    assert '"Books"' in cli("data", "remove", pinned, status=1).stderr
    cli("data", "remove", pinned, "--force")
    assert listed(cli) == []


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_takes_no_data_unasked(workspace, write, tmp_path):
    workspace.datasets.add(write("a.csv", CSV))
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    taken = subprocess.check_output(["git", "add", "--dry-run", "datasets"], cwd=tmp_path, text=True)
    assert taken.splitlines() == ["add 'datasets/.gitattributes'", "add 'datasets/.gitignore'"]
