"""Runs with scenarios, with answers by arithmetic."""

import gc
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from openpyxl import load_workbook

from pebbleflow.engine.storage.store import Store
from pebbleflow.errors import PebbleflowError
from pebbleflow.io import DataSheet
from pebbleflow.limits import CELLS_BEFORE_NATIVE
from tests.helpers import scripts
from tests.helpers.pebbles import fee_pebble
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import filled, save_workbook

EACH = "pebblestream:workflow-each"
SCENARIOS = "Scenario,Rate,Bands\nBase,,\nHigh,25%,\nSteep,,tables/steep.csv\n"
# Amount * Rate * the band's factor.
FEES = [
    ["Base", "a", 50], ["Base", "b", 200], ["High", "a", 25], ["High", "b", 100],
    ["Steep", "a", 150], ["Steep", "b", 500],
]  # fmt: skip
RUN = ("run", "Fee", "-i", "orders.csv", "--scenarios", "plan/s.csv")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def fee(cli, workspace, tmp_path, write):
    workspace.add(fee_pebble(tmp_path / "Fee.xlsx"))
    write("orders.csv", "ID,Amount,Band,Desk\na,100,x,N\nb,200,y,S\n")
    write("plan/tables/steep.csv", "Band,Factor\nx,3\ny,5\n")
    write("plan/s.csv", SCENARIOS)


def sheet(path, name):
    return [list(row) for row in load_workbook(path, data_only=True)[name].values]


def rows(frame):
    return frame.to_numpy().tolist()


def test_each_row_is_a_run_and_the_record_says_what_it_changed(cli, fee, workspace):
    assert "totals of 3 scenarios" in cli(*RUN).stdout
    assert sheet("output/Fee.xlsx", "Fees") == [["Scenario", "ID", "Fee"], *FEES]
    assert ["High", "Terms!Rate", "0.25"] in [row[:3] for row in sheet("output/Fee.xlsx", "Run")]
    assert 'Scenario "Base" sets nothing' in cli("runs", "show", "last").stdout
    assert workspace.run_record("last").steps[0].executions == 6


def test_a_blank_keeps_what_the_run_sets_and_totals_are_by_scenario(cli, fee):
    cli(*RUN, "--set", "Rate=1", "--sum", "Fees", "--by", "Desk")
    totals = [["Base", "N", 100], ["Base", "S", 400], ["High", "N", 25], ["High", "S", 100]]
    assert (
        rows(pd.read_excel("output/Fee.xlsx", "Fees Totals", engine="openpyxl")[["Scenario", "Desk", "Fee"]])[:4]
        == totals
    )


STEEP = [{"Band": "x", "Factor": 3}, {"Band": "y", "Factor": 5}]
TABLE = {"Name": ["Base", "High", "Steep"], "Rate": [None, 0.25, None], "bands": [None, None, "plan/tables/steep.csv"]}


@pytest.mark.parametrize(
    "scenarios",
    [
        {"Base": {}, "High": {"Rate": 0.25}, "Steep": {"Bands": pd.DataFrame(STEEP)}},
        [{"Case": "Base"}, {"Case": "High", "Terms!B1": "25%"}, {"Case": "Steep", "Bands": STEEP}],
        {"Base": {"Rate": pd.NA, "Bands": pd.NaT}, "High": {"Rate": 0.25}, "Steep": {"Bands": STEEP}},
        pd.DataFrame(TABLE),
        pd.DataFrame(TABLE).set_index("Name"),
        "Rate,scenario,Bands\n,Base,\n0.25,High,\n,Steep,tables/steep.csv\n",
        "Scenario,Description,Rate,Bands,notes\nBase,As it is,,,\nHigh,Half,0.25,,\nSteep,,,tables/steep.csv,3\n",
        "My cases\n\n;RATE ;Bands\nBase;;\n;;\n High ;0,25;\nSteep;;tables\\steep.csv\n",
    ],
)
def test_every_form_gives_the_same(fee, workspace, write, scenarios):
    scenarios = write("plan/typed.csv", scenarios) if isinstance(scenarios, str) else scenarios
    assert rows(run_sized(workspace, "Fee", "orders.csv", scenarios=scenarios, batch_size=1)["Fees"]) == FEES


@pytest.mark.parametrize("form", ["xlsx", "csv", "frame"])
def test_a_row_that_adds_up_the_others_is_no_scenario(fee, workspace, tmp_path, write, form):
    cases = [["Scenario", "Rate"], [2026, 1], ["Two", 2], ["Total", 3]]
    given = {
        "xlsx": save_workbook(tmp_path / "s.xlsx", {"Notes": [["By", "Ann"]], "Scenarios": cases}),
        "csv": write("s.csv", "Cases\n\nName,Rate\n2026,1\n\nName,Rate\nTwo,2\nTotal,3\n"),
        "frame": pd.DataFrame(cases[1:], columns=cases[0]),
    }
    result = workspace.run("Fee", "orders.csv", scenarios=given[form])
    assert rows(result["Fees"])[::2] == [["2026", "a", 100], ["Two", "a", 200]]
    assert any("is a totals row, and was left out" in notice for notice in result.record.notices)


@pytest.mark.parametrize(
    "shocks",
    [
        [["Rate up", 1, None], ["Band up", None, 2], ["Total shock", 1, 2]],
        [["Rate up", 1, 0], ["Band up", 0, 2], ["Total", 1, 2]],
        [["Small", 0.25, None], ["Large", 0.75, None], ["Combined total", 1, None]],
        [["Small", 0.25, None], ["Large", 0.75, None], ["Both", "=SUM(B2:B3)", None]],
    ],
)
def test_a_scenario_that_may_combine_the_others_is_never_left_out_unasked(fee, workspace, tmp_path, shocks):
    path = save_workbook(tmp_path / "s.xlsx", {"S": [["Scenario", "Rate", "Bands!B3"], *shocks]})
    with pytest.raises(PebbleflowError, match="row 4: This row may be a summary"):
        workspace.run("Fee", "orders.csv", scenarios=path)
    if shocks[2][1] == 1:
        kept = workspace.run("Fee", "orders.csv", scenarios=path, totals="keep")
        assert rows(kept["Fees"])[-1] == [shocks[2][0], "b", 400]


@pytest.mark.parametrize("last", ["Total,9", "Source: the risk committee"])
def test_a_row_that_may_be_no_scenario_is_asked_about(fee, workspace, write, last):
    path = write("s.csv", f"Scenario,Rate\nOne,1\nBase,\n{last}\n")
    with pytest.raises(PebbleflowError, match="row 4: This row may be a summary"):
        workspace.run("Fee", "orders.csv", scenarios=path)
    for totals, count in (("skip", 2), ("keep", 3)):
        assert workspace.run("Fee", "orders.csv", scenarios=path, totals=totals)["Fees"]["Scenario"].nunique() == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Scenario,Raet\nA,1", 'column "Raet": Fee has no parameter "Raet".\n  Did you mean "Rate"?'),
        ("Scenario,Bnds\nA,tables/steep.csv", 'Did you mean "Bands"?'),
        ("Scenario,Rate\nA,1\na,2", 'row 3: Row 2 is also called "a"'),
        ("Scenario,Rate\nA,1\n,2", "row 3: The scenario has no name"),
        ("Scenario,Rate\nA,1\nB,lots", 'row 3, column "Rate"'),
        ("Scenario,Bands\nA,\nB,gone.csv", 'row 3, column "Bands": There is no file "gone.csv"'),
        ("Scenario,Bands\nA,\nB,../orders.csv", 'The column "Factor" is missing'),
        ("Scenario,Rate,Terms!B1\nA,1,2", 'as the column "Rate" does'),
        ("Rate,Bands\n1,tables/steep.csv", "The first column names the scenarios"),
        ("Scenario,Rate,\nA,1,2", "Column C has values, and no header"),
        ("Scenario,Amount\nA,1", '"Amount" is a column of "Orders"'),
        ("Scenario,Owner,Rate\nA,Ann,1", 'If it sets nothing, call it "Notes"'),
        ("Assumption,Base,High\nRate,0.5,1", "The scenarios run across"),
        ("Scenario,Rate\n", "There is no scenario"),
        ("", "It has no table of scenarios"),
        ("Scenario,Rate\nA,1\nB,1\nC,1\nD,1", "4 scenarios in a run is past the limit of 3"),
    ],
)
def test_a_bad_file_is_refused_before_anything_runs(fee, workspace, write, monkeypatch, text, message):
    monkeypatch.setenv("PEBBLEFLOW_MAX_SCENARIOS", "3")
    with pytest.raises(PebbleflowError) as caught:
        workspace.run("Fee", "orders.csv", scenarios=write("plan/s.csv", text))
    assert message in str(caught.value)
    assert not workspace.run_record("last").steps


def test_scenarios_can_bring_all_the_driving_rows(cli, fee, workspace, write):
    write("more.csv", "ID,Amount,Band,Desk\nz,8,x,W\n")
    scenarios = {"Old": {"Orders": "orders.csv"}, "New": {"Orders": "more.csv"}}
    result = workspace.run("Fee", scenarios=scenarios, carry=["Desk"])
    assert rows(result["Fees"]) == [["Old", "N", "a", 50], ["Old", "S", "b", 200], ["New", "W", "z", 4]]
    assert "sample" not in [input.kind for input in result.record.inputs]
    assert "ID z" in workspace.explain("last", "Fee", "e.xlsx", row=2, scenario="New").execution
    with pytest.raises(PebbleflowError, match='Nothing was supplied for "Orders" in the scenario "None"'):
        workspace.run("Fee", scenarios=scenarios | {"None": {}})


def test_each_file_is_parsed_once_even_if_its_rows_wait_on_disk(fee, workspace, write, monkeypatch):
    read, chunks = [], DataSheet.chunks
    monkeypatch.setattr(DataSheet, "chunks", lambda self, *rest: read.append(self.name) or chunks(self, *rest))
    path = write("plan/s.csv", SCENARIOS + "Last,,\nAgain,,tables/steep.csv\n")
    result = run_sized(workspace, "Fee", "orders.csv", scenarios=path, spill_bytes=1)
    assert result["Fees"]["Fee"].tolist()[6:] == [50, 200, 150, 500]
    assert sorted(read) == ["orders", "steep"]


@pytest.mark.parametrize("cells_before_native", ["0", "1000000"])
def test_a_scenarios_cells_are_freed_without_the_collector(workspace, tmp_path, monkeypatch, cells_before_native):
    """It runs so rarely that the cells of forty scenarios would pile up."""
    monkeypatch.setenv(CELLS_BEFORE_NATIVE.setting, cells_before_native)
    sheets = {
        "Model": [["Size", 1], ["Price", 10], ["Worth", "=Years!A30*VLOOKUP(B1,Bands!A1:B2,2)"]],
        "Years": [["=Model!B1*Model!B2"], *filled(["=MAX(A{p}*0.9,Model!$B$1)"], 2, 30)],
        "Bands": [[1, 5], [3, 7]],
    }
    cells = {"cells_in": {"Size": "Model!B1"}, "cells_out": {"Worth": "Model!B3"}}
    workspace.add(save_workbook(tmp_path / "M.xlsx", sheets), **cells)

    def stores():
        return sum(type(one) is Store for one in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        # More than the engine keeps for later runs.
        workspace.run("M", [{"Size": 2}, {"Size": 3}], scenarios={f"S{n}": {"Price": n} for n in range(20)})
        held = stores()
        gc.collect()
        assert stores() == held
    finally:
        gc.enable()


def test_a_failure_names_its_scenario_and_can_be_explained(cli, fee, write):
    write("plan/tables/steep.csv", "Band,Factor\nx,3\n")
    write("plan/s.csv", SCENARIOS + "Last,,\n")
    told = cli(*RUN, status=1).stderr
    assert 'Scenario "Steep", Orders row 3' in told and '--scenario "Steep"' in told
    assert (
        "was not run"
        in cli("explain", "last", "Fee", "--row", 3, "--scenario", "Last", "-o", "e.xlsx", status=1).stderr
    )
    cli(*RUN, "--keep-going", "--carry", "Desk", status=3)
    assert [row[:3] for row in sheet("output/Fee.xlsx", "Errors")] == [
        ["Scenario", "Desk", "Step"],
        ["Steep", "S", "Fee"],
    ]
    assert [row[0] for row in sheet("output/Fee.xlsx", "Fees")][4:] == ["High", "Steep", "Last", "Last"]
    assert "#N/A" in cli("explain", "last", "Fee", "--row", 3, "--scenario", "steep", "-o", "e.xlsx").stdout


def test_explain_shows_the_scenario_that_is_asked_for(cli, fee):
    cli(*RUN)
    for name, _, amount in FEES[1::2]:
        cli("explain", "last", "Fee", "--row", 3, "--scenario", name, "-o", "e.xlsx")
        assert sheet("e.xlsx", "Fees")[1] == ["b", amount]
    assert "--scenario Base" in cli("explain", "last", "Fee", "--row", 3, "-o", "e.xlsx", status=2).stderr.replace(
        '"', ""
    )
    assert '"High"?' in cli("explain", "last", "Fee", "--row", 3, "--scenario", "Hihg", "-o", "e.xlsx", status=1).stderr


def test_an_input_cell_can_be_set_and_all_scenarios_draw_alike(cli, workspace, tmp_path):
    model = {"Model": [["Size", 1], ["Price", 10], ["Worth", "=B1*B2"], ["Draw", "=RAND()"]]}
    cells = {"cells_in": {"Size": "B1", "Price": "B2"}, "cells_out": {"Worth": "B3", "Draw": "B4"}}
    workspace.add(save_workbook(tmp_path / "M.xlsx", model), **cells)
    result = workspace.run("M", [{"Size": 2}, {"Size": 3}], scenarios={"Dear": {"Price": 20}, "Base": {}})["M Results"]
    assert result["Worth"].tolist() == [40, 60, 20, 30]
    assert result["Draw"].tolist()[:2] == result["Draw"].tolist()[2:] and result["Draw"].nunique() == 2
    workspace.explain("last", "M", "e.xlsx", row=2, scenario="Dear")
    assert [row[1] for row in sheet("e.xlsx", "Model")] == [3, 20, 60, pytest.approx(result["Draw"][1])]


def test_parts_in_and_out_have_each_scenarios_cells(cli, workspace, tmp_path):
    model = {"Model": [["Size", 1], ["Price", 10], ["Worth", "=B1*B2"]]}
    workspace.add(
        save_workbook(tmp_path / "M.xlsx", model), cells_in={"Size": "B1", "Price": "B2"}, cells_out={"Worth": "B3"}
    )
    (tmp_path / "sizes").mkdir()
    for size in (2, 3):
        pd.DataFrame({"Size": [size]}).to_parquet(tmp_path / "sizes" / f"{size}.parquet")
    workspace.run(
        "M", "sizes", scenarios={"Dear": {"Price": 20}, "Base": {}}, output="o", format="parquet", partitioned=True
    )
    result = pd.read_parquet(tmp_path / "o" / "M Results.parquet")[["Scenario", "Worth"]]
    assert rows(result) == [["Dear", 40], ["Dear", 60], ["Base", 20], ["Base", 30]]
    workspace.explain("last", "M", "e.xlsx", key=3, scenario="Dear")
    assert [row[1] for row in sheet("e.xlsx", "Model")] == [3, 20, 60]


def test_a_report_gets_a_sheet_for_each_scenario(cli, workspace, tmp_path, write, monkeypatch):
    cli("add", save_workbook(tmp_path / "R.xlsx", {"Summary": [["Price", 10], [], ["With tax", "=B1*1.5"]]}))
    write("s.csv", "Scenario,Price\nBase,\nDear,20\n")
    cli("run", "R", "--scenarios", "s.csv")
    assert [sheet("output/R.xlsx", f"Summary ({name})")[2][1] for name in ("Base", "Dear")] == [15, 30]
    assert "Same" in cli("compare", "R", "R", "--scenarios", "s.csv").stdout
    monkeypatch.setenv("PEBBLEFLOW_MAX_SCENARIO_REPORTS", "1")
    assert '"Summary" is no table' in cli("run", "R", "--scenarios", "s.csv", status=1).stderr


def test_each_scenario_has_its_own_rounds(cli, workspace, tmp_path):
    sheets = {
        "Balances": [["Account", "Balance"], ["A", 100]],
        "Grown": [["Account", "Balance"], *filled(["=Balances!A{r}", "=Balances!B{r}*Terms!$B$2"], 2, 2)],
        "Terms": [["Years", 1], ["Growth", 2]],
    }
    notes = {"Balances!A1": f"{EACH}\npebblestream:workflow-iterate(Terms!B1)"}
    workspace.add(save_workbook(tmp_path / "Grow.xlsx", sheets, notes))
    cli("workflow", "create", "Growth", "Grow", "--connect", "Grow/Grown", "Grow/Balances")
    result = workspace.run("Growth", scenarios={"Long": {"Years": 2}, "Fast": {"Growth": 3}})
    assert rows(result["Grown"]) == [["Long", "A", 200, 1], ["Long", "A", 400, 2], ["Fast", "A", 300, 1]]


def test_a_workflow_has_scenarios_conditions_and_one_delivery(cli, fee, workspace, tmp_path, write):
    write("big.csv", "ID,Amount\nq,1\n")
    flow = f"""format = 1
scenarios = "plan/s.csv"
keep = ["Fees"]
[[steps]]
pebble = "Fee"
version = 1
[[steps]]
name = "Large"
condition = "SUM(Fees[Fee])>200"
[[steps]]
sum = "Fees"
when = "Large"
[[deliveries]]
sheet = "Fees"
to = [{{ sql = "sqlite:///{(tmp_path / "d.db").as_posix()}", table = "fees" }}]
"""
    write("workflows/Flow.toml", flow)
    result = workspace.run("Flow", "orders.csv", carry=["Desk"])
    assert rows(result["Fees Totals"][["Scenario", "Fee"]]) == [["Base", 250], ["Steep", 650]]
    with closing(sqlite3.connect(tmp_path / "d.db")) as database:
        assert list(map(list, database.execute("select Scenario, ID, Fee from fees"))) == FEES
    write("workflows/Flow.toml", flow.replace('sheet = "Fees"', 'sheet = "Fees"\nconvert = { Fee = "Fee" }'))
    assert "could not be told apart" in cli("run", "Flow", "-i", "orders.csv", status=1).stderr


def test_a_worker_is_called_in_each_scenario(cli, workspace, tmp_path, write):
    scripts.write(tmp_path, scripts.doubler("count(row)"))
    scripts.workflow(tmp_path)
    result = workspace.run("Flow", "items.csv", scenarios={"All": {}, "One": {"Items": [{"Name": "z", "N": 4}]}})
    assert rows(result["Out"])[2:] == [["All", "c", 6], ["One", "z", 8]] and scripts.calls(tmp_path) == "abcz"


def test_compare_pairs_rows_within_each_scenario(fee, workspace, tmp_path):
    workspace.add(fee_pebble(tmp_path / "Fee.xlsx", most=400))
    for options in ({}, {"sum": ["Fees"], "by": ["ID"]}):
        (difference,) = workspace.compare(
            "Fee@1", "Fee@2", "orders.csv", scenarios="plan/s.csv", output="d.xlsx", **options
        ).sheets
        (example,) = difference.columns[0].examples
        assert (difference.moved_rows, example.old, example.new) == (1, 500, 400) and '"Steep"' in example.row
