import json
from datetime import datetime

import pytest
from openpyxl import load_workbook

from pebbleflow.errors import PebbleflowError
from tests.helpers.workbooks import save_workbook

HEADER = "Code,Day,Amount\n"
ALL = 'Entries = { all = "entries", column = "File" }'


@pytest.fixture
def months(workspace, write):
    """Added in an order that is not that of their names."""
    rows = {"jan": "00123,2026-01-02,4\nNA,2026-01-03,6\n", "feb": "9,2026-02-02,20\n", "other": "1,2026-03-02,1\n"}
    return [
        workspace.datasets.add(write(f"{name}.csv", HEADER + text), "other" if name == "other" else "entries").id
        for name, text in rows.items()
    ]


@pytest.mark.parametrize(
    ("binding", "used", "rows"),
    [
        ('dataset = "{0}"', [0], [["00123", 15], ["NA", 10]]),
        ('newest = "Entries"', [1], [["9", 3]]),
        ('all = "entries"', [0, 1], [["00123", 15], ["NA", 10], ["9", 3]]),
    ],
)
def test_each_binding(workspace, cli, bind, months, binding, used, rows):
    bind(f"Entries = {{ {binding.format(*months)} }}")
    assert workspace.run("Books")["Shares"][["Code", "Share"]].values.tolist() == rows
    output = cli("run", "Books").output
    assert "sample" not in output.lower()
    assert months[used[0]] in output
    (given,) = json.loads(cli("runs", "show", "last", "--json").stdout)["inputs"]
    assert (given["kind"], given["datasets"]) == ("dataset", [months[at] for at in used])


def test_a_group_runs_once_for_each_dataset_or_file(workspace, bind, months, write):
    bind(ALL, "Group", "Each")
    assert workspace.run("Books")["Totals"].values.tolist() == [[months[0], 10], [months[1], 20]]
    files = [write("a/x.csv", HEADER + "1,2026-01-02,1\n"), write("b/x.csv", HEADER + "1,2026-01-02,2\n")]
    assert workspace.run("Books", files)["Totals"].values.tolist() == [["x.csv (1)", 1], ["x.csv (2)", 2]]


def test_a_column_of_the_same_name_is_never_overwritten(workspace, bind, write):
    bind(ALL, "Group")
    own = write("own.csv", "Code,File,Amount\n1,p,2\n1,q,3\n")
    assert workspace.run("Books", own)["Totals"].values.tolist() == [["p", 2], ["q", 3]]
    workspace.datasets.add(own, "entries")
    with pytest.raises(PebbleflowError, match='column "File" of its own'):
        workspace.run("Books")


def test_it_reads_as_the_file_would(workspace, cli, bind, write, tmp_path):
    bind('Entries = { all = "entries" }')
    write("de.csv", "Entries\n\namount;CODE;Day\n1,200;00123;03/04/2026\n")
    cli("data", "add", "de.csv", "--tag", "entries", "--dates", "dmy", "--decimal", ",")
    sheets = {name: [["Code", "Day", "Amount"], ["01", datetime(2026, 5, 6), n]] for name, n in (("A", 2), ("B", 3))}
    cli("data", "add", save_workbook(tmp_path / "two.xlsx", sheets), "--tag", "entries", "--sheet", "b")
    expected = [["00123", datetime(2026, 4, 3), 50], ["01", datetime(2026, 5, 6), 20]]
    assert workspace.run("Books", dates="mdy", decimal=".")["Shares"].values.tolist() == expected
    cli("data", "add", "two.xlsx", "--tag", "entries")
    assert "--sheet" in cli("run", "Books", status=1).stderr


def test_no_dataset_never_means_the_sample(workspace, cli, bind, months, tmp_path):
    bind('Entries = { newest = "entrys" }')
    error = cli("run", "Books", status=1).stderr
    assert 'No dataset has the tag "entrys"' in error
    assert 'Did you mean "entries"' in error
    assert not (tmp_path / "output").exists()
    assert workspace.run("Books", tmp_path / "other.csv")["Shares"]["Share"].tolist() == [60]
    assert workspace.run("Books", sample=["Entries"])["Shares"]["Share"].tolist() == [12]


def test_an_unbound_input_beside_a_bound_one_must_be_given(workspace, cli, bind, months, write):
    bind('Entries = { newest = "entries" }', "Each", "Other")
    assert 'Nothing was supplied for "Fees"' in cli("run", "Books", status=1).stderr
    result = workspace.run("Books", write("Fees.csv", "Fee\n4\n"))
    assert (result["Shares"]["Share"].tolist(), result["Doubled"]["Twice"].tolist()) == ([3], [8])


def test_a_failure_names_its_dataset_and_outlives_it(workspace, cli, bind, months, write, tmp_path):
    bind('Entries = { all = "entries" }')
    bad = workspace.datasets.add(write("bad.csv", HEADER + "1,2026-01-02,1\n0042,2026-01-02,0\n"), "entries").id
    report = cli("run", "Books", status=1).stderr
    assert f"row 3 of dataset {bad}" in report
    assert f'--row 3 --from "dataset {bad}"' in report
    cli("data", "remove", bad)
    cli("explain", "last", "Each", "--row", 3, "--from", bad, "-o", "why.xlsx")
    assert load_workbook(tmp_path / "why.xlsx")["Entries"]["A2"].value == "0042"
    misfit = workspace.datasets.add(write("misfit.csv", HEADER + "1,2026-01-02,many\n"), "entries").id
    assert f"dataset {misfit}, row 2" in cli("run", "Books", status=1).stderr


def test_lookup_tables_can_be_bound(workspace, bind, write, tmp_path):
    sheets = {
        "Fees": [["Kind"], ["a"], ["b"]],
        "Rates": [["Kind", "Rate"], ["a", 1], ["b", 2]],
        "Due": [["Due"], *([f"=VLOOKUP(Fees!A{r},Rates!A:B,2,FALSE)"] for r in (2, 3))],
    }
    save_workbook(tmp_path / "library/Rated.xlsx", sheets)
    for tag, text in {"Fees": "Kind\nb\n", "Rates": "Kind,Rate\nb,7\n"}.items():
        workspace.datasets.add(write("x.csv", text), tag)
    bind("\n".join(f'{name} = {{ newest = "{name}" }}' for name in ("Fees", "Rates")), "Rated")
    assert workspace.run("Books")["Due"]["Due"].tolist() == [7]


def test_a_result_never_overwrites_a_dataset(workspace, cli, bind, months, tmp_path):
    bind('Entries = { newest = "entries" }')
    other = workspace.datasets.add(save_workbook(tmp_path / "b.xlsx", {"A": [["x"], [1]]}))
    cli("run", "Books", "-o", workspace.datasets.path(other), status=1)
    assert workspace.datasets.show(other.id) == other
