"""What the run form asks of the server: lists to choose from, a look at a file, and a past run's files."""

import json
from datetime import date

import pytest

from pebbleflow import Workspace
from tests.helpers.pebbles import fee_pebble
from tests.helpers.workbooks import save_workbook

JANUARY, FEBRUARY = "ID,Amount,Band\na,100,x\n", "ID,Amount,Band\nb,10,y\nc,1,z\n"


@pytest.fixture(scope="module")
def served(start_module_server, tmp_path_factory):
    workspace = Workspace.init(home := tmp_path_factory.mktemp("again"))
    workspace.add(fee_pebble(home / "Fee.xlsx"))
    rows = [
        ["Amount", 1000],
        ["Rate", 0.04],
        ["Starts", date(2026, 1, 1)],
        ["Interest", "=B1*B2*B7"],
        ["Due", "=B3+30"],
    ]
    formats = {"M!B2": "0%", "M!B3": "yyyy-mm-dd", "M!B5": "yyyy-mm-dd"}
    workspace.add(save_workbook(home / "Loan.xlsx", {"M": [*rows, [], ["Rate", 2]]}, formats=formats))
    return start_module_server(home)


def run(served, files=(), **request):
    text = json.dumps({"target": "Fee", "wait": True} | request)
    return served.client.post("/api/runs", files=[("request", (None, text)), *files])


def test_each_listed_name_means_its_own_cell(served):
    fee, loan = (served.client.get(f"/api/targets/{name}").json() for name in ("Fee", "Loan@1"))
    assert [(one["name"], one["is_optional"]) for one in fee["inputs"]] == [
        ("Orders", False),
        ("Bands", True),
        ("Terms", True),
    ]
    assert fee["tables"] == [{"name": "Fees", "columns": ["ID", "Fee"]}]
    assert loan["pebbles_without_inputs"] == [["Loan", 1]]
    assert {one["name"]: one["type"] for one in loan["figures"]} == {"Interest": "any", "Due": "date"}
    stored = {one["name"]: one["stored"] for one in loan["variables"]}
    assert list(stored.values()) == [1000, 0.04, "2026-01-01", 2]
    first, second = (one["name"] for one in loan["variables"] if one["label"].startswith("Rate"))
    answer = run(served, target="Loan", set={first: 0.5, second: 3}, show=["Interest"]).json()
    assert answer["rows"]["Figures"] == [{"Interest": 1500}]
    assert served.client.get("/api/targets/Loan.xlsx").status_code == 422


@pytest.mark.parametrize(
    ("name", "content", "inputs", "missing"),
    [
        ("march.csv", JANUARY, ["Orders"], []),
        ("Orders (2).csv", "ID,Sum,Band\na,1,x\n", ["Orders"], ["Amount"]),
        ("cases.csv", "Scenario,Rate\nHigh,2\n", [], ["ID", "Amount", "Band"]),
        ("broken.xlsx", "PK\3\4", None, None),
    ],
)
def test_a_file_is_looked_at_before_the_run(served, name, content, inputs, missing):
    match = served.client.post("/api/targets/Fee/matches", files={"file": (name, content)}).json()
    assert (match["inputs"], match["fits"].get("Orders", {}).get("missing")) == (inputs, missing)


def test_numbers_do_not_follow_the_files_decimal_mark_and_a_year_is_no_date(served):
    grid = {"Amount": {"from": 1.125, "to": 3.375, "step": 1.125}}
    rows = run(served, target="Loan", vary=grid, show=["Interest"], decimal=",").json()["rows"]["Figures"]
    assert [row["Amount"] for row in rows] == [1.125, 2.25, 3.375]
    moved = {"output": "Interest", "move": {"Amount": {"by": 1.125}}, "only": True}
    (line,) = run(served, target="Loan", sensitivity=moved, decimal=",").json()["rows"]["Sensitivity"]
    assert line["Swing"] == pytest.approx(2 * 1.125 * 0.04 * 2)
    for asked in (
        {"set": {"Starts": "2026"}},
        {"set": {"Starts": 2026}},
        {"vary": {"Starts": {"from": 2026, "to": 2030, "step": 1}}},
        {"sensitivity": {"output": "Due", "move": {"Starts": [2025, 2026]}}},
        {"solve": "Starts", "goal": {"Due": "2026-06-01"}, "between": [2026, 2027]},
        {"solve": "Starts", "goal": {"Due": 2026}},
    ):
        assert "can be read as the year 202" in run(served, target="Loan", **asked).text, asked


def test_files_of_one_name_are_told_apart_kept_and_pruned(served):
    files = [("files", ("Orders.csv", JANUARY)), ("files", ("Orders.csv", FEBRUARY))]
    files += [("scenarios", ("s.csv", "Scenario,Bands\nSteep,tables/steep.csv\n"))]
    files += [("scenario_files", ("steep.csv", "Band,Factor\nx,3\ny,4\n"))]
    options = {"keep_going": True, "source_rows": True, "set": {"Rate": 2}}
    first = run(served, files, **options).json()
    assert [(row["Fee"], row["Source file"]) for row in first["rows"]["Fees"]] == [
        (600, "Orders.csv"),
        (80, "Orders (2).csv"),
    ]
    assert [failure["file"] for failure in first["failures"]] == ["Orders (2).csv"]
    two = ("scenarios", ("s.csv", "Scenario,Bands\nA,a/steep.csv\nB,b/steep.csv\n"))
    assert "have one name" in run(served, [files[0], two, files[3]]).text

    past = served.client.get(f"/api/runs/{first['id']}/request").json()
    assert past["options"] == options and past["files"][1]["size"] == len(FEBRUARY)
    kept = [
        {"run": first["id"], "number": one["number"], "name": one["name"], "part": part}
        for one, (part, _) in zip(past["files"], files, strict=True)
    ]
    assert run(served, kept_files=kept, **options).json()["rows"]["Fees"] == first["rows"]["Fees"]
    assert run(served, kept_files=[kept[0] | {"number": -1}]).status_code == 404

    Workspace(served.root).prune_runs(all=True)
    pruned = served.client.get(f"/api/runs/{first['id']}/request").json()
    assert pruned["options"] == options and {one["size"] for one in pruned["files"]} == {None}
    assert run(served, kept_files=kept).status_code == 410
    assert not list((served.root / ".pebbleflow").rglob("*.csv"))


def test_a_run_that_brought_no_upload_says_what_is_not_kept(served, tmp_path):
    rows = run(served, inputs={"Orders": [{"ID": "a", "Amount": 1, "Band": "x"}]}, scenarios={"Base": {}}).json()
    (file := tmp_path / "may.csv").write_text(JANUARY, encoding="utf-8")
    own = Workspace(served.root).run("Fee", file, sum=["Fees"], set={"Rate": 2}).record
    by_rows, by_path = (served.client.get(f"/api/runs/{id}/request").json() for id in (rows["id"], own.id))
    assert by_rows["not_kept"] == ['the rows of "Orders"', "the scenarios"] and by_rows["options"] == {}
    assert by_path["options"] == {"set": {"Terms!Rate": "2"}, "sum": ["Fees"]}
    assert by_path["files"] == [{"number": 0, "name": "may.csv", "sheet": "Orders", "size": None}]
