import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from pebbleflow import CellError, FailsItsTests, Workspace
from pebbleflow.errors import PebbleflowError
from pebbleflow.library.versions import Versions
from tests.helpers.pebbles import edit, fee_pebble, files_of, scaler
from tests.helpers.saved_values import save_calculated
from tests.helpers.workbooks import save_workbook
from tests.product.test_links import LOOKUP, save_linked, save_other

# The fees are 50, 300 and 20. A cap of 100 moves the second.
ORDERS = "ID,Amount,Band,Note\n007,100,x,private\nb,300,y,private\nc,40,x,private\n"
MOVED = "Fees, source row 3 (ID b), Fee: expected 300, got 100"
HOME = "library/versions/fees/tests/march"


@pytest.fixture
def fees(workspace, tmp_path):
    workspace.add(fee_pebble(tmp_path / "Fees.xlsx"))
    (tmp_path / "march.csv").write_text(ORDERS)
    return workspace


@pytest.fixture
def tested(fees, cli):
    cli("test", "add", "Fees", "-i", "march.csv")
    return fees


def capped(tmp_path):
    return fee_pebble(tmp_path / "Fees.xlsx", most=100)


def test_a_test_is_plain_files_and_leaves_no_run(tested, cli, tmp_path):
    assert (tmp_path / HOME / "inputs/Orders.csv").read_text() == "ID,Amount,Band\n'007,100,x\nb,300,y\nc,40,x\n"
    assert (tmp_path / HOME / "expected/Fees.csv").read_text() == "Source row,ID,Fee\n2,'007,50\n3,b,300\n4,c,20\n"
    (tmp_path / "march.csv").unlink()
    first, *_, last = cli("test").stdout.splitlines()
    assert (first, last) == ('Passed Fees@1, "march": 3 rows as expected', "1 test passed.")
    assert json.loads(cli("test", "fees", "--json").stdout)["passed"]
    assert tested.runs() == []


def test_no_test_is_no_success(fees, cli):
    assert "There is no test to run" in cli("test", status=1).stdout
    assert 'Did you mean "Fees"' in cli("test", "Fess", status=1).stderr


def test_a_version_that_fails_is_refused_until_it_is_accepted(tested, cli, tmp_path):
    new, before = capped(tmp_path), files_of(tmp_path / "library")
    for command in ("add", "check"):
        assert MOVED in cli(command, new, status=1).stderr
    assert "It needs a reason" in cli("add", new, "--accept-changes", " ", status=1).stderr
    cli("check", new, "--accept-changes", "New cap")
    assert files_of(tmp_path / "library") == before
    cli("add", new, "--accept-changes", "New cap")
    assert 'Version 2 changed results: New cap\n  Test "march": Fees: 1 of 3' in cli("pebble", "show", "Fees").stdout
    assert "New cap" in cli("test", "list").stdout
    cli("test")
    assert "expected 100, got 300" in cli("test", "Fees@1", status=1).stdout
    assert "It passes 1 stored test." in cli("add", fee_pebble(new, most="10*10")).stdout


def test_a_refused_drop_is_tried_again_only_when_the_tests_change(tested, cli, tmp_path, monkeypatch):
    shutil.copy(capped(tmp_path), tmp_path / "library")
    assert MOVED in cli("pebble", "list").stderr
    with monkeypatch.context() as patch:
        patch.delattr(Versions, "prove_as_next")
        result = cli("test", status=1)
    assert MOVED in result.stderr
    assert "1 test passed, but library/Fees.xlsx was refused." in result.stdout
    cli("test", "remove", "Fees", "MARCH")
    assert "Added Fees@2" in cli("pebble", "list").stderr


def test_a_version_that_cannot_run_a_test_fails_it(workspace, tmp_path, notices):
    workspace.add(scaler(tmp_path / "S.xlsx"))
    workspace.tests.add("S")
    with pytest.raises(FailsItsTests, match='The column "Net" is missing'):
        workspace.add(scaler(tmp_path / "S.xlsx", needs="Net"))
    workspace.add(tmp_path / "S.xlsx", accept_changes="Renamed")
    assert "goes on failing, since it cannot run" in notices[-1]
    with pytest.raises(PebbleflowError, match="nothing to accept"):
        workspace.tests.accept("S", "Renamed")
    assert workspace.tests.add("S", replace=True).passed
    with pytest.raises(FailsItsTests, match="columns removed: Amount"):
        workspace.add(scaler(tmp_path / "S.xlsx", needs="Net", column="Other"))


def test_an_upgrade_is_held_to_the_workflows_tests(fees, cli, tmp_path):
    path = fees.workflows.create("Close", "Fees").path
    with path.open("a") as file:
        file.write('\n[[deliveries]]\nsheet = "Fees"\n[[deliveries.to]]\nfile = "sent.csv"\n')
    cli("test", "add", "Close", "-i", "march.csv")
    fees.add(capped(tmp_path))
    assert MOVED in cli("workflow", "upgrade", "Close", status=1).stderr
    assert "version = 1" in path.read_text()
    cli("workflow", "upgrade", "Close", "--accept-changes", "New cap")
    cli("test", "Close")
    ((accepted,),) = (one.accepted for one in fees.tests.list())
    assert (accepted["reason"], accepted["versions"]) == ("New cap", ["Fees@2"])
    assert not list(tmp_path.rglob("sent*"))
    path = path.rename(path.with_stem("Other"))
    assert "belong to no workflow" in cli("test", status=1).stdout
    path.rename(path.with_stem("Close"))
    fees.workflows.delete("Close")
    assert fees.tests.list() == []


@pytest.mark.parametrize(
    ("text", "options", "passes"),
    [
        ("Fee\n50\n300\n20\n", {}, True),
        ("Fees for March\n\nid;FEE;Checked by\nc;20,00;Al\n007;50,00;Al\nb;300,00;Al\n", {}, True),
        ("ID,Fee\n007,50.4\nb,300\nc,20\n", {}, False),
        ("ID,Fee\n007,50.4\nb,300\nc,20\n", {"tolerance": 0.5}, True),
        ("ID,Fee\n007,50\nb,300\n", {}, False),
        ("Fee,ID\n20,c\n300,b\n50,007\n", {"key": "ID"}, True),
    ],
)
def test_expected_results_of_the_users(fees, tmp_path, text, options, passes):
    (own := tmp_path / "audit.csv").write_text(text)
    assert fees.tests.add("Fees", tmp_path / "march.csv", expect=own, **options).passed is passes


def test_expected_text_may_store_its_accents_in_another_way(fees, tmp_path):
    (data := tmp_path / "april.csv").write_text(
        (tmp_path / "march.csv").read_text().replace("007", "Zo\u00eb"), encoding="utf-8"
    )
    (own := tmp_path / "audit.csv").write_text("ID,Fee\nc,20\nZoe\u0308,50\nb,300\n", encoding="utf-8")
    assert fees.tests.add("Fees", data, expect=own).passed


@pytest.mark.parametrize("rows, is_hinted", [("007,50.4\nb,300\nc,20\n", True), ("007,50\nb,300\n", False)])
def test_a_tolerance_is_suggested_only_where_a_number_moved(fees, cli, tmp_path, rows, is_hinted):
    (tmp_path / "audit.csv").write_text("ID,Fee\n" + rows)
    said = cli("test", "add", "Fees", "-i", "march.csv", "--expect", "audit.csv", status=1).stderr
    assert ("--tolerance" in said) is is_hinted


def test_the_users_results_are_not_silently_replaced(fees, cli, tmp_path):
    add = "test", "add", "Fees", "-i", "march.csv", "--expect", "audit.csv"
    (tmp_path / "audit.csv").write_text("ID,Fe\n007,50\nb,300\nc,20\n")
    assert 'Rename it to "Fee"' in cli(*add, status=1).stderr
    (tmp_path / "audit.csv").write_text("ID,Fee\n007,50\nb,300\nc,20\n")
    cli(*add)
    assert "still expects the results of audit.csv" in cli("add", capped(tmp_path), "--accept-changes", "Cap").stderr
    assert "your own results" in cli("test", "accept", "Fees", "--reason", "Cap", status=1).stderr
    assert MOVED in cli("test", status=1).stdout
    cli("test", "accept", "Fees", "--reason", "Cap", "--replace")
    cli("test")


def test_settings_and_supplied_sheets_are_kept(fees, tmp_path):
    sheets = {"Orders": [["ID", "Amount", "Band"], ["a", 10, "z"]], "Bands": [["Band", "Factor"], ["z", 3]]}
    fees.tests.add("Fees", save_workbook(tmp_path / "march.xlsx", sheets | {"Terms": [["Rate", 2]]}))
    assert (tmp_path / HOME / "expected/Fees.csv").read_text().endswith("a,60\n")
    assert fees.tests.add("Fees", tmp_path / "march.csv", set={"Rate": "10%"}, sum="Fees", by="ID").case == "march 2"
    assert "b,60\n" in (tmp_path / f"{HOME} 2/expected/Fees Totals.csv").read_text()
    assert fees.tests.run().passed


def test_failures_can_be_expected(fees, tmp_path):
    (data := tmp_path / "bad.csv").write_text("ID,Amount,Band\na,1,x\nb,2,z\nc,much,x\n")
    with pytest.raises(PebbleflowError):
        fees.tests.add("Fees", data)
    assert fees.tests.list() == []
    assert fees.tests.add("Fees", data, keep_going=True).passed
    edit(tmp_path / "Fees.xlsx", lambda sheet: sheet.parent["Bands"].append(["z", 1]))
    with pytest.raises(FailsItsTests, match=r"Errors: .*1 row removed"):
        fees.add(tmp_path / "Fees.xlsx")


def test_a_renamed_pebble_keeps_its_tests_its_seed_and_its_date(workspace, tmp_path):
    model = save_workbook(tmp_path / "Dice.xlsx", {"M": [["Sides", 6], ["Throw", "=B1*RAND()+NOW()"]]})
    workspace.add(model, cells_in={"Sides": "M!B1"}, cells_out={"Throw": "M!B2"})
    workspace.tests.add("Dice", set={"Sides": 20}, as_of="2020-01-01")
    workspace.rename_pebble("Dice", "Die")
    assert Workspace(tmp_path).tests.run("Die").passed
    assert (workspace.remove_pebble("Die").path / "tests/sample/test.toml").exists()
    assert workspace.tests.list() == []


def test_a_report_is_checked_cell_by_cell(workspace, tmp_path):
    def model(factor):
        return save_workbook(tmp_path / "M.xlsx", {"M": [["Price", 4], ["Gross", f"=B1*{factor}"], ["Net", "=B1/2"]]})

    workspace.add(model(2))
    workspace.tests.add("M")
    assert workspace.tests.add("M", expect=save_workbook(tmp_path / "own.xlsx", {"M": {"B3": 2}})).passed
    with pytest.raises(FailsItsTests, match=r"1 stored test(.|\n)*Gross \(B2\): expected 8, got 12"):
        workspace.add(model(3))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "It has format 2"),
        ("format = 1", "<<<<<<< ours", "test.toml: It cannot be read"),
        ("inputs/Orders.csv", "../../march.csv", "inputs.Orders"),
        ("expected/Fees.csv", "expected/Gone.csv", "Gone.csv"),
    ],
)
def test_a_damaged_test_fails(tested, cli, tmp_path, old, new, message):
    path = tmp_path / HOME / "test.toml"
    path.write_text(path.read_text().replace(old, new))
    assert message in cli("test", status=1).stdout


def test_a_workflows_files_and_headers_are_not_needed_again(fees, tmp_path):
    path = fees.workflows.create("Close", "Fees").path
    path.write_text(path.read_text() + '\n[inputs]\nOrders = { files = "m*.csv", columns = { Amount = "amt" } }\n')
    (tmp_path / "march.csv").write_text(ORDERS.replace("Amount", "amt"))
    fees.tests.add("Close", file_column="Month")
    (tmp_path / "march.csv").unlink()
    assert "3,march,b,300\n" in (tmp_path / "workflows/Close.tests/march/expected/Fees.csv").read_text()
    assert fees.tests.run().passed


def test_a_linked_workbook_is_kept_whole(workspace, tmp_path):
    workspace.add(save_linked(tmp_path / "P.xlsx", LOOKUP))
    workspace.tests.add("P", other := save_other(tmp_path / "Year End.xlsx"), sample=["Sales"], case="a")
    other.unlink()
    assert "EUR,120\n" in (tmp_path / "library/versions/p/tests/a/expected/Out.csv").read_text()
    assert workspace.tests.run().passed


def test_rows_from_a_database_are_kept_and_its_address_is_not(fees, cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "book.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 'a' AS id, 8 AS amount, 'y' AS band")
    cli("test", "add", "Fees", "-i", "Orders=sqlite:///book.db", "--query", "SELECT * FROM t", "--case", "march")
    assert (tmp_path / HOME / "expected/Fees.csv").read_text().endswith("a,8\n")
    assert "book.db" not in (tmp_path / HOME / "test.toml").read_text()


def test_an_error_that_the_workbook_itself_shows_can_be_expected(workspace, tmp_path):
    sheets = {
        "In": {"A1": "Amount", "A2": 1, "A3": 2},
        "Out": {"A1": "Total", "B1": ("=SUM(In!A:A)", 3), "A2": "Ratio", "B2": ("=B1/0", CellError.DIV0)},
    }
    workspace.add(save_calculated(tmp_path / "M.xlsx", sheets))
    assert workspace.tests.add("M").passed
    assert "Ratio,#DIV/0!" in (tmp_path / "library/versions/m/tests/sample/expected/Out.csv").read_text()
