"""Plain numbers in a column of dates."""

from datetime import date

import pandas as pd
import pytest

from pebbleflow.errors import PebbleflowError
from tests.helpers.tables import DUE, rows_of, sheet_at
from tests.helpers.workbooks import save_workbook


def saved(path, values):
    if path.suffix == ".xlsx":
        return save_workbook(path, {"S": [["Due"], *([value] for value in values)]})
    if path.suffix == ".parquet":
        pd.DataFrame({"Due": values}).to_parquet(path)
    else:
        path.write_text("\n".join(map(str, ["Due", *values])))
    return path


def read(path, values):
    return [row[0] for row in rows_of(sheet_at(saved(path, values)).read([DUE]).table)]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "number, readings",
    [
        (2026, "the year 2026 or .* 1905-07-18"),
        (1900, "the year 1900 or .* 1905-03-14"),
        (2026.03, "the year 2026 or .* 1905-07-18"),
        (202603, "the month 2026-03 or .* 2454-09-14"),
        (3.2026, "the month 2026-03 or .* 1900-01-03"),
        (2461131, "Julian day"),
    ],
)
def test_a_number_with_another_reading_is_refused(tmp_path, ending, number, readings):
    with pytest.raises(PebbleflowError, match=readings):
        read(tmp_path / f"a.{ending}", [46053, number])


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_other_serial_numbers_and_dates_of_1905_are_read(tmp_path, ending):
    serials = [0, 1, 1.5, 1899, 2201, 18264, 46053.5, 202613, 2958465]
    assert read(tmp_path / f"a.{ending}", serials) == serials
    assert read(tmp_path / f"b.{ending}", [date(1905, 7, 18), date(2454, 9, 14)]) == [2026, 202603]


def test_a_run_stops_on_a_year_and_names_its_place(cli, tmp_path):
    sheets = {"In": [["Due"], [date(2026, 1, 1)]], "Out": [["Year"], ["=YEAR(In!A2)"]]}
    cli("init")
    data = saved(tmp_path / "due.csv", ["2026-01-31", 2026])
    said = cli("run", save_workbook(tmp_path / "P.xlsx", sheets), "-i", data, status=1).stderr
    assert all(words in said for words in ("due.csv", "row 3", "the year 2026", "1905-07-18"))


def test_a_real_date_of_1905_is_read_again_from_a_stored_test_and_a_past_run(cli, tmp_path):
    sheets = {"In": [["Due"], [date(2026, 1, 1)]], "Out": [["Next"], ["=In!A2+1"]]}
    cli("init")
    cli("add", save_workbook(tmp_path / "P.xlsx", sheets, formats={"Out!A2": "yyyy-mm-dd"}))
    cli("run", "P", "-i", data := saved(tmp_path / "due.csv", ["1905-07-18"]))
    cli("compare", "last", "P")
    cli("test", "add", "P", "-i", data)
    assert "1 row as expected" in cli("test").stdout
