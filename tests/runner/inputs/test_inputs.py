"""Which data goes to which input."""

from datetime import date

import pandas as pd
import pytest

from pebbleflow import PebbleflowError
from tests.helpers.shop import LINE, ORDER, add_pebble, make_workflow, rows_of, write_csv
from tests.helpers.workbooks import save_workbook

ONE_ORDER = [["A", "Ann", "Bolt", 2]]


@pytest.fixture(autouse=True)
def files(workspace, tmp_path):
    add_pebble(workspace, "Price")
    for name in ("orders.csv", "export.csv", "a=b.csv"):
        write_csv(tmp_path / name, ONE_ORDER)
    write_csv(tmp_path / "more.csv", [[1, "x", "Nut", "Bo", "B"]], ["quantity", "Extra", "Item", "Customer", "Order"])
    write_csv(tmp_path / "prices.csv", [["Bolt", 7], ["Nut", 1]], ["Item", "Price"])
    write_csv(tmp_path / "settings.csv", [], ["Markup", 3])
    write_csv(tmp_path / "both.csv", [[*ONE_ORDER[0], 1]], [*ORDER, "Price"])
    write_csv(tmp_path / "other.csv", [[1]], ["Colour"])
    write_csv(tmp_path / "typo.csv", ONE_ORDER, [*ORDER[:3], "Quantty"])
    write_csv(tmp_path / "bad.csv", [*ONE_ORDER, ["B", "Bo", "Nut", "many"]])
    orders = [ORDER, *ONE_ORDER]
    save_workbook(tmp_path / "book.xlsx", {"Orders": orders, "Prices": [["Item", "Price"], ["Bolt", 9]], "Memo": [[1]]})
    save_workbook(tmp_path / "unnamed.xlsx", {"Memo": [["Hello"]], "Sheet1": orders})
    save_workbook(tmp_path / "months.xlsx", {"Jan": orders, "Feb": orders})


@pytest.mark.parametrize(
    ("arguments", "amounts", "said"),
    [
        ("", [6], "No input was given, so the sample rows are used."),
        ("-i orders.csv", [10], "Stored values used: Prices, Settings"),
        ("-i export.csv", [10], ""),
        ("-i a=b.csv", [10], ""),
        ("-i orders=both.csv", [10], ""),
        ("-i more.csv -i orders.csv", [2, 10], ""),
        ("-i orders.csv -i prices.csv", [14], "Stored values used: Settings"),
        ("-i prices.csv --sample Orders", [3], "Sample rows used: Orders"),
        ("-i book.xlsx", [18], 'the sheet "Memo" is no input'),
        ("-i Orders=book.xlsx", [10], ""),
        ("-i unnamed.xlsx", [10], ""),
        ("-i orders.csv -i settings.csv", [30], "Settings!Fee is not in the supplied sheet"),
        ("-i orders.csv -i settings.csv --set markup=2 --set Settings!Fee=0.5", [20.5], ""),
    ],
)
def test_inputs_are_bound(cli, arguments, amounts, said):
    output = cli("run", "Price", *arguments.split()).output

    assert list(pd.read_excel("output/Price.xlsx", "Lines", engine="openpyxl")["Amount"]) == amounts
    assert said in output


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("-i other.csv", 1, "other.csv: It matches no input of Price"),
        ("-i typo.csv", 1, '"Quantty"'),
        ("-i both.csv", 1, 'more than one input: "Orders", "Prices"'),
        ("-i months.xlsx", 1, '"Jan", "Feb" have the columns of the same input'),
        ("-i Orders=months.xlsx", 1, 'not clear which sheet is "Orders"'),
        ("-i prices.csv", 1, 'Nothing was supplied for "Orders"'),
        ("-i Ordrs=orders.csv", 1, 'Did you mean "Orders"?'),
        ("-i Orders=other.csv", 1, "Quantity"),
        ("-i missing.csv", 1, "missing.csv"),
        ("-i bad.csv", 1, 'row 3, column "Quantity"'),
        ("-i orders.csv -i ./orders.csv", 2, "given twice"),
        ("-i orders.csv --sample Orders", 2, "also named by --sample"),
        ("-i Orders=", 2, "names no file"),
        ("--set Markupp=2", 1, 'Did you mean "Markup"?'),
        ("--set Markup=lots", 1, "lots"),
        ("--set Markup", 2, "gives no value"),
        ("--workers 0", 2, "--workers"),
        ("--seed -1", 2, "--seed"),
        ("--as-of 31/03/2026", 2, "2026-03-31"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, tmp_path, arguments, status, said):
    assert said in cli("run", "Price", *arguments.split(), status=status).stderr
    assert not list(tmp_path.glob("output/*"))


def test_an_input_that_a_step_calculates_cannot_be_supplied(cli, workspace, tmp_path):
    make_workflow(workspace, "Price", "Inverse")
    write_csv(tmp_path / "lines.csv", [["A", "Ann", 1]], LINE)

    assert '"lines" is calculated by the step Price' in cli("run", "Shop", "-i", "lines.csv", status=1).stderr


def test_the_api_takes_frames_and_python_values_and_writes_no_file(workspace, tmp_path):
    frame = pd.DataFrame(ONE_ORDER, columns=ORDER)

    result = workspace.run("Price", {"orders": [frame, tmp_path / "more.csv"]}, set={"Markup": 1.5}, decimal=",")

    assert rows_of(result["lines"]) == [["A", "Ann", 15], ["B", "Bo", 3]]
    assert not (tmp_path / "output").exists()
    with pytest.raises(KeyError, match='Did you mean "Lines"'):
        result["Line"]


@pytest.mark.parametrize(("inputs", "said"), [([], "Nothing was supplied"), ({"Orders": 3}, "this is a int")])
def test_the_api_never_falls_back_on_samples_by_accident(workspace, inputs, said):
    with pytest.raises(PebbleflowError, match=said):
        workspace.run("Price", inputs)


def test_the_recorded_seed_and_date_make_a_run_again(workspace):
    add_pebble(workspace, "Chance")

    first, second = (workspace.run("Chance", as_of=date(2026, 3, 31)) for _ in range(2))
    again = workspace.run("Chance", seed=first.record.seed, as_of=first.record.as_of)

    assert rows_of(again["Draws"]) == rows_of(first["Draws"]) != rows_of(second["Draws"])
    assert first["Draws"]["Today"][0] in (46112, pd.Timestamp(2026, 3, 31))
