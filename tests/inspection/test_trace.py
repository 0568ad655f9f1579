"""`pebbleflow trace`."""

import json

import pytest

from pebbleflow import PebbleflowError
from tests.helpers.workbooks import build_workbook, save_workbook

LOAN = [["Amount", 1000], ["Rate", 0.1], ["Interest", "=B1*B2"], ["Owed", "=B1+B3"], ["Both", "=B3+B4+SUM(Fees!A2:A6)"]]


@pytest.fixture
def loan(tmp_path):
    save_workbook(tmp_path / "Loan.xlsx", {"Loan": LOAN, "Fees": [["Fee"], [1], [2], [3], [4], [5]]})


def test_a_tree_summarises_ranges_and_lists_precedents_once(cli, loan):
    assert cli("trace", "Loan.xlsx", "Loan!B5").stdout.splitlines() == [
        "Loan!B5 Both: 1215  =B3+B4+SUM(Fees!A2:A6)",
        "|- B3 Interest: 100  =B1*B2",
        "|  |- B1 Amount: 1000",
        "|  `- B2 Rate: 0.1",
        "|- B4 Owed: 1100  =B1+B3",
        "|  |- B1 Amount: 1000",
        "|  `- B3 Interest: 100  (traced elsewhere)",
        "`- Fees!A2:A6 Fee: 5 cells: 1, 2, 3, ..., 5",
    ]


def test_a_pebble_is_traced_by_the_name_of_its_output_to_a_depth(cli, workspace, loan):
    workspace.add("Loan.xlsx", cells_out={"To repay": "Loan!B4"})
    found = json.loads(cli("trace", "Loan@1", "to repay", "--depth", "1", "--json").stdout)
    assert (found["cell"], found["value"]) == ("Loan!B4", 1100)
    assert [(one["value"], one["omitted"]) for one in found["precedents"]] == [(1000, ""), (100, "depth")]


def test_a_recurrence_is_not_unrolled(cli, tmp_path):
    rows = [["Balance", "Interest", "Rate"], [1, None, 0], *([f"=A{n}+B{n + 1}", f"=A{n}*$C$2"] for n in range(2, 702))]
    save_workbook(tmp_path / "Long.xlsx", {"S": rows})
    lines = cli("trace", "Long.xlsx", "A702", "--depth", "100").stdout.splitlines()
    assert len(lines) < 20
    assert any(line.endswith("- A2 Balance: 1") for line in lines)


def test_a_circle_is_shown_once_and_text_stays_text(cli, tmp_path):
    book = build_workbook({"S": [["[red]One\x9b2J\nline", "=B2/2+1"], ["Two", "=B1*1"]]})
    book.calculation.iterate = True
    book.save(tmp_path / "Circle.xlsx")
    first, _, last = cli("trace", "Circle.xlsx", "B1").stdout.splitlines()
    assert first.startswith(r"S!B1 [red]One\x9b2J line: ")
    assert last.endswith("(circular reference)")


@pytest.mark.parametrize(
    ("pebble", "cell", "depth", "message"),
    [
        ("Loan.xlsx", "B5", None, "Write it like Loan!B5"),
        ("Loan.xlsx", "Laon!B5", None, 'Did you mean "Loan"?'),
        ("Loan.xlsx", "Nothing", None, "neither a cell nor a defined name"),
        ("Loan.xlsx", "Loan!B5", -1, "from 0 to 100"),
        ("Gone.xlsx", "A1", None, "no such file"),
        ("Gone", "A1", None, 'no pebble "Gone"'),
    ],
)
def test_bad_input(workspace, loan, monkeypatch, pebble, cell, depth, message):
    monkeypatch.chdir(workspace.root)
    with pytest.raises(PebbleflowError) as caught:
        workspace.trace(pebble, cell, depth=depth)
    assert message in str(caught.value)
