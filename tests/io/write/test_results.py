import os
import subprocess
import sys
from datetime import date, datetime
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import ResultWriter
from pebbleflow.io.write import sheet_files
from pebbleflow.io.xlsx import book as xlsx_book
from pebbleflow.storage import atomic
from pebbleflow.values import NA, Column, Report, ReportCell, Table
from tests.helpers.tables import AMOUNT, DUE, FIELDS, ID, OTHER, PAID, rows_of, sheet_at, table_of, write

FORMATS = ["xlsx", "csv", "parquet"]
TABLE = table_of(FIELDS, [["=1+1", -1234567890.125, 46053.0, True], ["007", None, None, False]])
TEXTS = ["=1+1", "'=1", "-", "@a", "'tis", " a ", 'a,"b";c', "a\nb", "a\r\nb", "<&>", "_x0041_", "\x01", "é😀", "NA"]


def sheet_file(path, format):
    return path if format == "xlsx" else path / f"Out.{format}"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("format", FORMATS)
def test_values_come_back_exactly(tmp_path, format):
    random = np.random.default_rng(1)
    numbers = random.normal(size=400) * 10.0 ** random.integers(-30, 30, 400)
    rows = [
        [TEXTS[i % len(TEXTS)], n, 61 + i * 100.25, [True, False, None][i % 3]] for i, n in enumerate(numbers.tolist())
    ]
    path = write(tmp_path / "r.xlsx", format, table_of(FIELDS, rows[:7]), table_of(FIELDS, rows[7:]))
    assert rows_of(sheet_at(sheet_file(path, format)).read(FIELDS).table) == rows


def test_a_workbook_as_another_reader_sees_it(tmp_path):
    sheet = openpyxl.load_workbook(write(tmp_path / "r.xlsx", "xlsx", TABLE, table_of(FIELDS, [[1.0, NA, -5.0, "x"]])))[
        "Out"
    ]
    assert list(sheet.values) == [
        ("ID", "Amount", "Due", "Paid"),
        ("=1+1", -1234567890.125, datetime(2026, 1, 31), True),
        ("007", None, None, False),
        (1, "#N/A", -5, "x"),
    ]
    assert (sheet["A2"].data_type, sheet["B4"].data_type, sheet["B2"].number_format) == ("s", "e", "#,##0.00")
    assert (sheet.freeze_panes, sheet["A1"].font.b) == ("A2", True)
    assert len("-1,234,567,890.13") < sheet.column_dimensions["B"].width < 25


def test_sheets_continue_and_get_legal_names(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_book, "SHEET_ROWS", 4)
    with ResultWriter(tmp_path / "r.xlsx", "xlsx") as writer:
        for name in ["Out", "a/b", "Out", "A?B", "x" * 40, "x" * 41, "Out", "History"]:
            writer.append(name, TABLE)
        writer.commit()
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert book.sheetnames == ["Out", "Out (2)", "a_b", "A_B (2)", "x" * 31, "x" * 27 + " (2)", "History (2)"]
    assert [[row[0] for row in book[name].values] for name in book.sheetnames[:2]] == [
        ["ID", "=1+1", "007", "=1+1"],
        ["ID", "007", "=1+1", "007"],
    ]


def test_reports_are_written_as_laid_out(tmp_path):
    cells = {
        (1, 1): ReportCell("Due", bold=True),
        (1, 2): ReportCell(46053.0, "d mmm yyyy"),
        (3, 2): ReportCell(0.5, "0%"),
    }
    for format in FORMATS:
        with ResultWriter(tmp_path / f"r.{format}", format) as writer:
            writer.report("Out", Report(cells, {1: 30}))
            writer.commit()
    sheet = openpyxl.load_workbook(tmp_path / "r.xlsx")["Out"]
    assert list(sheet.values) == [("Due", datetime(2026, 1, 31)), (None, None), (None, 0.5)]
    assert (sheet["A1"].font.b, sheet["B3"].number_format, sheet.column_dimensions["A"].width) == (True, "0%", 30)
    assert (tmp_path / "r.csv/Out.csv").read_bytes() == b"Due,2026-01-31\n,\n,0.5\n"
    assert pq.read_table(tmp_path / "r.parquet/Out.parquet")["B"].to_pylist() == ["2026-01-31", None, "0.5"]


def test_csv_text(tmp_path):
    text = (write(tmp_path, "csv", TABLE) / "Out.csv").read_bytes()
    assert text == b"ID,Amount,Due,Paid\n'=1+1,-1234567890.125,2026-01-31,TRUE\n007,,,FALSE\n"
    assert (
        write(tmp_path, "csv", table_of([ID], [["é"], [None]])) / "Out.csv"
    ).read_bytes() == '\ufeffID\né\n""\n'.encode()


@pytest.mark.parametrize(
    ("field", "values", "stored"),
    [
        (DUE, [46053.0, None], [date(2026, 1, 31), None]),
        (DUE, [46053.0, 46053.5], [datetime(2026, 1, 31), datetime(2026, 1, 31, 12)]),
        (DUE, [46053.0, "never", -1.0], ["2026-01-31", "never", "-1"]),
        (AMOUNT, [0.1, "", 2.0], [0.1, None, 2]),
        (AMOUNT, [0.1, None, "n/a", True, NA], ["0.1", None, "n/a", "TRUE", "#N/A"]),
        (OTHER, [None, 1.5], [None, 1.5]),
        (ID, ["a", "", None, "a"], ["a", "", None, "a"]),
    ],
)
@pytest.mark.parametrize("batch", [1, 100])
def test_parquet_has_one_schema_however_the_rows_arrive(tmp_path, monkeypatch, field, values, stored, batch):
    monkeypatch.setattr(sheet_files, "BLOCK_ROWS", batch)
    write(tmp_path, "parquet", *(table_of([field], [[value]]) for value in values))
    assert pq.read_table(tmp_path / "Out.parquet")[0].to_pylist() == stored


def test_parquet_text_reads_back_as_plain_strings(tmp_path):
    repeats = Column.concat([Column.from_list(["a", "b"]), Column.from_list(["b", "c", "a"])]).take(
        np.array([4, 2, 1, 3, 0])
    )
    series = pd.read_parquet(write(tmp_path, "parquet", Table((ID,), (repeats,))) / "Out.parquet")["ID"]
    pd.testing.assert_series_equal(series, pd.Series(list("abbca"), name="ID"))


@pytest.mark.parametrize("format", FORMATS)
def test_no_rows_give_the_header(tmp_path, format):
    path = sheet_file(write(tmp_path / "r.xlsx", format, Table.empty(FIELDS)), format)
    frame = {"xlsx": partial(pd.read_excel, engine="openpyxl"), "csv": pd.read_csv, "parquet": pd.read_parquet}[format](
        path
    )
    assert (list(frame.columns), len(frame)) == (["ID", "Amount", "Due", "Paid"], 0)


@pytest.mark.parametrize("format", FORMATS)
def test_without_commit_nothing_changes(tmp_path, format):
    write(tmp_path / "r", format, TABLE)
    before = contents(tmp_path)
    for path in tmp_path / "r", tmp_path / "new/deeper/r":
        with ResultWriter(path, format) as writer:
            writer.append("Other", TABLE)
    assert contents(tmp_path) == before


def test_a_folder_loses_stale_sheets_and_nothing_else(tmp_path):
    (tmp_path / "Mine.csv").write_text("mine")
    write(tmp_path, "csv", TABLE, name="Old")
    write(tmp_path, "parquet", TABLE, name="../con")
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["Mine.csv", "_con.parquet"]
    with pytest.raises(PebbleflowError, match="not from an earlier result"):
        write(tmp_path, "csv", TABLE, name="Mine")
    assert (tmp_path / "Mine.csv").read_text() == "mine"


def test_a_result_that_excel_has_open(tmp_path):
    path = write(tmp_path / "r.xlsx", "xlsx", TABLE)
    (tmp_path / "~$r.xlsx").touch()
    with pytest.raises(PebbleflowError, match="r.xlsx: It is open in Excel"):
        ResultWriter(path, "xlsx")


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_a_refused_rename_leaves_the_previous_result(tmp_path, monkeypatch, format):
    path = write(tmp_path / "r", format, TABLE)
    before, replace = contents(tmp_path), os.replace

    def as_on_windows(origin, target):
        if target.name in ("r", "New.csv"):
            raise PermissionError
        replace(origin, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(atomic, "CAN_EXCHANGE", False)
    monkeypatch.setattr(atomic, "_PAUSES", [0])
    with pytest.raises(PebbleflowError, match="open in Excel"):
        write(path, format, TABLE, name="New")
    assert contents(tmp_path) == before


def test_files_are_read_and_written_without_pandas(tmp_path):
    script = """if True:
        import sys, pathlib
        from tests.helpers.tables import *
        table = table_of(FIELDS, [["a", 1.5, 46053.0, True], [None, None, None, False]])
        for format, file in [("xlsx", ""), ("csv", "Out.csv"), ("parquet", "Out.parquet")]:
            sheet_at(write(pathlib.Path(sys.argv[1], "r." + format), format, table) / file).read(FIELDS)
        sys.exit("pandas" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


def test_a_draft_that_shows_no_owner_is_cleared_once_it_is_old(tmp_path):
    old, recent = tmp_path / ".pebbleflow-result-a.tmp", tmp_path / ".pebbleflow-result-b.tmp"
    old.mkdir()
    recent.mkdir()
    os.utime(old, (0, 0))
    write(tmp_path / "r.xlsx", "xlsx", TABLE)
    assert (old.exists(), recent.exists()) == (False, True)


def test_booleans_have_a_format_that_spells_them_and_numbers_beside_them_do_not(tmp_path):
    path = write(tmp_path / "a.xlsx", "xlsx", table_of([PAID, OTHER], [[True, False], [False, 2.0]]))
    cells = [(cell.value, cell.number_format) for row in openpyxl.load_workbook(path)["Out"]["A2:B3"] for cell in row]
    spelled = '"TRUE";"TRUE";"FALSE"'
    assert cells == [(True, spelled), (False, spelled), (False, spelled), (2, "General")]
