"""Formulas that must be TRUE, from `add --check` and from notes."""

import csv

import pytest

from tests.helpers.saved_values import save_calculated
from tests.helpers.workbooks import save_workbook

MODEL = {"M": {"A1": "Amount", "B1": 10, "A2": "Double", "B2": "=B1*2", "A3": "Ties", "B3": "=B2<100", "B4": 5}}
CELLS = ("--in", "Amount=M!B1", "--out", "Double=M!B2")
SALES = {
    "Sales": [["Item", "Amount"], ["a", 1], ["b", 2], ["c", 3]],
    "Out": [["Item", "Double"], *([f"=Sales!A{r}", f"=Sales!B{r}*2"] for r in (2, 3, 4))],
}


@pytest.fixture
def added(cli, tmp_path):
    def add(sheets, *options, notes=None, status=0):
        cli("init")
        return " ".join(
            cli("add", save_workbook(tmp_path / "P.xlsx", sheets, notes), *options, status=status).output.split()
        )

    return add


def run(cli, tmp_path, name, rows, *options, status=0):
    (tmp_path / "in.csv").write_text("\n".join(rows))
    return " ".join(cli("run", "P", "-i", f"{name}=in.csv", *options, status=status).output.split())


@pytest.mark.parametrize(
    ("options", "notes", "said"),
    [
        (("--check", "=M!B2<100"), None, "the check M!B2<100 is FALSE, with M!B2 = 120"),
        ((), {"M!B3": "pebblestream:check"}, "the check B3 in M!B3 (note) is FALSE, with M!B3 = FALSE"),
        ((), {"M!A1": "pebblestream:check(AND(B1>0, B2<100))"}, "is FALSE, with M!B1 = 60, M!B2 = 120"),
        (("--check", "1/(M!B1-60)<1"), None, "is #DIV/0!"),
        (("--check", 'IF(M!B1>50,"ERROR",TRUE)'), None, 'is "ERROR"'),
        (("--check", "IF(M!B1>50,1,TRUE)"), None, "is 1,"),
        (("--check", "IF(M!B1>50,M!Z9,TRUE)"), None, "M!Z9 = blank"),
        (("--check", "M!B1:B2<100"), None, "is FALSE for its value number 2, with M!B1:B2 = {60, 120}"),
    ],
)
def test_an_execution_fails_or_is_set_aside(cli, added, tmp_path, options, notes, said):
    assert "On the stored values" not in added(MODEL, *CELLS, *options, notes=notes)
    rows = ["Amount", "1", "60", "3"]
    assert said in run(cli, tmp_path, "P Inputs", rows, status=1)
    run(cli, tmp_path, "P Inputs", rows, "--keep-going", "-o", "out", "--format", "csv", status=3)
    results = csv.DictReader((tmp_path / "out/P Results.csv").read_text("utf-8-sig").splitlines())
    assert [row["Double"] for row in results] == ["2", "6"]


@pytest.mark.parametrize(
    ("sheets", "options", "name"),
    [(SALES, (), "Sales"), (SALES, ("--in", "Rows=Sales!A1:B4", "--out", "Doubles=Out!A1:B4"), "Rows")],
)
def test_ranges_follow_longer_data(cli, added, tmp_path, sheets, options, name):
    added(sheets, *options, "--check", "Out!B2:B4>0")
    rows = ["Item,Amount", "a,1", "b,1", "c,1", "d,1"]
    run(cli, tmp_path, name, rows)
    run(cli, tmp_path, name, rows[:2])
    assert "Out!B2:B6 = {2, 2, 2, 2, -2}" in run(cli, tmp_path, name, [*rows, "e,-1"], status=1)


def test_add_says_what_fails_on_the_stored_values_and_an_input_may_serve_only_a_check(cli, added):
    said = added(MODEL, *CELLS, "--in", "Limit=M!B4", "--check", "M!B2<M!B4")
    assert "On the stored values, the check M!B2<M!B4 is FALSE, with M!B2 = 20, M!B4 = 5" in said
    assert "Checks:\n  M!B2<M!B4" in cli("pebble", "show", "P").output


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("ABS(Out!B2<1", "cannot be read"),
        ("B2>0", "on which sheet"),
        ("Owt!B2>0", 'no sheet "Owt"'),
        ("ABZ(Out!B2)>0", "Nearest: ABS"),
        ("Out!A2=OK", "neither a cell nor a defined name"),
        ("1=1", "reads no cell"),
    ],
)
def test_bad_formulas(added, check, said):
    message = added(SALES, "--check", check, status=1)
    assert said in message
    assert f"--check {check}" in message


def test_a_note_on_one_row_of_many_is_asked_about(added):
    assert "that row or every row" in added(SALES, notes={"Out!B2": "pebblestream:check(B2>0)"}, status=1)


def test_a_cell_that_only_a_check_reads_is_proved(cli, tmp_path):
    cli("init")
    path = save_calculated(tmp_path / "P.xlsx", {"M": {"B1": 10, "B2": ("=B1*2", 20), "B3": ("=B1*3", 31)}})
    assert "1 can reach an output" in cli("add", path, *CELLS, "--check", "M!B3>0", status=1).output
    cli("add", path, *CELLS)


def test_a_page_of_tie_outs_is_no_result_of_an_each_pebble(cli, tmp_path, added):
    added(
        {**SALES, "Ties": {"C9": "=Out!B2-2"}}, "--check", "Ties!C9<5", notes={"Sales!A1": "pebblestream:workflow-each"}
    )
    assert "Ties!C9 = 6" in run(cli, tmp_path, "Sales", ["Item,Amount", "a,1", "b,4"], status=1)
