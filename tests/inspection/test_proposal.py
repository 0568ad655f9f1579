"""What `check` proposes for models in several styles, and that `add` takes it."""

import json
import shlex
from pathlib import Path

import pytest
from openpyxl.workbook.defined_name import DefinedName

from tests.helpers.workbooks import build_workbook, save_workbook

RETIREMENT = Path(__file__).parents[3] / "shared" / "real-models" / "Retirement.xlsx"
LOAN = [["Amount", 1000], ["Rate", 0.1], ["Unused", 7], [], ["Interest", "=B1*B2"], ["Owed", "=B1+B5"]]
SCHEDULE = [["Year", "Balance"], [1, "=Terms!B1"], *([n, f"=B{n}*(1+Terms!$B$2)"] for n in range(2, 11))]

STYLES = {
    "labels to the left": ({"Loan": LOAN}, {"Amount": "Loan!B1", "Rate": "Loan!B2"}, {"Owed": "Loan!B6"}),
    "labels above": (
        {"S": [["Width", "Height"], [3, 4], [], ["Area"], ["=A2*B2"]]},
        {"Width": "S!A2", "Height": "S!B2"},
        {"Area": "S!A5"},
    ),
    "units between": (
        {"S": [["Price:", "EUR/kg", 3], ["Term", "years", 2], ["Margin", "%", 0.1], ["Gain", "$000", "=C1*C2*C3"]]},
        {"Price": "S!C1", "Term": "S!C2", "Margin": "S!C3"},
        {"Gain": "S!C4"},
    ),
    "a result that a check and a sentence read": (
        {"Loan": [*LOAN, ["Check", "=B6>0"], ["Memo", '="You owe "&B6']]},
        {"Amount": "Loan!B1", "Rate": "Loan!B2"},
        {"Owed": "Loan!B6"},
    ),
    "a sheet of results that are links": (
        {"Loan": LOAN, "Results": [["Cost", "=Loan!B5"], ["To repay", "=Loan!B6"]]},
        {"Amount": "Loan!B1", "Rate": "Loan!B2"},
        {"Cost": "Results!B1", "To repay": "Results!B2"},
    ),
    "a schedule of periods": (
        {"Terms": [["Deposit", 100], ["Growth", 0.1], [], ["Final", "=Plan!B11"]], "Plan": SCHEDULE},
        {"Deposit": "Terms!B1", "Growth": "Terms!B2"},
        {"Final": "Terms!B4"},
    ),
    "labels that a shell would read, twice": (
        {"P&L (Bob's)": [['"Fee" $x `y`=!', 1], ["Fee x y", 2], ["Sum\x85%", "=B1+B2"]]},
        {"Fee x y": "P&L (Bob's)!B1", "Fee x y 2": "P&L (Bob's)!B2"},
        {"Sum percent": "P&L (Bob's)!B3"},
    ),
}


@pytest.mark.parametrize(("sheets", "cells_in", "cells_out"), STYLES.values(), ids=STYLES)
def test_the_proposed_command_adds_the_model(cli, workspace, sheets, cells_in, cells_out):
    save_workbook(workspace.root / "My model.xlsx", sheets)
    proposal = workspace.check("My model.xlsx").proposal
    assert (proposal.cells_in, proposal.cells_out) == (cells_in, cells_out)
    assert proposal.command in cli("check", "My model.xlsx").stdout.splitlines()
    assert not set(proposal.command.replace("! ", "")) & set("!$`%\\")
    cli(*shlex.split(proposal.command)[1:])
    (result,) = workspace.run("My model").values()
    assert [result[one.name][0] for one in proposal.outputs] == [one.value for one in proposal.outputs]
    assert workspace.check("My model.xlsx").proposal is None


def test_defined_names_are_preferred_and_the_data_has_labels_and_values(cli, tmp_path):
    book = build_workbook({"Loan": LOAN})
    book.defined_names["Principal"] = DefinedName("Principal", attr_text="Loan!$B$1")
    book.save(tmp_path / "Loan.xlsx")
    proposal = json.loads(cli("check", "Loan.xlsx", "--name", "Debt", "--json").stdout)[0]["proposal"]
    first = {"name": "Principal", "reference": "Principal", "cell": "Loan!B1", "label": "Amount", "value": 1000}
    assert (proposal["inputs"][0], proposal["outputs"][0]["value"]) == (first, 1100)
    assert proposal["command"].startswith('pebbleflow add "Loan.xlsx" --name "Debt" --in "Principal=Principal"')


def test_a_wide_model_gets_eight_inputs_and_four_outputs(workspace, tmp_path):
    rows = [[f"Part {n}", n, None, f"Share {n}", f"=SUM($B$1:$B$12)/{n}"] for n in range(1, 13)]
    save_workbook(tmp_path / "Wide.xlsx", {"S": [["Title"], *rows]})
    proposal = workspace.check(tmp_path / "Wide.xlsx").proposal
    assert (len(proposal.inputs), len(proposal.outputs)) == (8, 4)


def test_pebbles_of_tables_get_no_proposal(samples_in, tmp_path):
    workspace = samples_in(tmp_path)
    sales = [["Item", "Amount", "Tax"], ["a", 5, "=B2*Settings!$B$1"], ["b", 9, "=B3*Settings!$B$1"]]
    sheets = {"Sales": sales, "Settings": [["Rate", 0.2]], "Summary": [["Total tax", "=SUM(Sales!C:C)"]]}
    save_workbook(tmp_path / "Tax.xlsx", sheets)
    for file in (tmp_path / "Tax.xlsx", tmp_path / "library" / "Quote.xlsx"):
        assert workspace.check(file).proposal is None


@pytest.mark.skipif(not RETIREMENT.exists(), reason="the shared models are absent")
def test_a_real_model(workspace):
    proposal = workspace.check(RETIREMENT).proposal
    assert {"Starting Salary", "Savings Rate"} <= proposal.cells_in.keys()
    assert [(one.name, one.value) for one in proposal.outputs] == [("Years Until Retirement", 28)]
