"""Workbooks, Parquet and DataFrames, whose values come with types of their own."""

import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import ReadOptions, sheet_of_frame, to_frame
from pebbleflow.limits import LimitError
from pebbleflow.values import DIV0, NA
from tests.helpers.tables import AMOUNT, DUE, FIELDS, ID, OTHER, PAID, edited, rows_of, serial, sheet_at, table_of
from tests.helpers.workbooks import build_workbook, save_workbook
from tests.helpers.xlsb import save_xlsb

HEADER = ["ID", "Amount", "Due", "Paid"]


def test_a_workbook_as_people_lay_it_out(tmp_path):
    rows = [
        [],
        ["Invoices"],
        [*HEADER, 'pebblestream:hint("pebblestream-workflow","each")'],
        ["01", 1.5, date(2026, 1, 31), True],
        [None, None, None, None, None, "a remark beside the table"],
        [123, "#N/A", datetime(2026, 1, 31, 18), "no"],
        [45, "1,000.5", "31 Jan 2026", 1],
        ["NA", "#DIV/0!", time(6), None],
    ]
    path = save_workbook(tmp_path / "a.xlsx", {"S": [[None, *row] for row in rows]}, formats={"S!B7": "00000"})
    chunk = sheet_at(path).read(FIELDS)
    assert chunk.source_rows.tolist() == [4, 6, 7, 8]
    assert rows_of(chunk.table) == [
        ["01", 1.5, 46053, True],
        ["123", NA, 46053.75, False],
        ["00045", 1000.5, 46053, True],
        ["NA", DIV0, 0.25, None],
    ]


def test_date_cells_keep_their_serials(tmp_path):
    days = [1, 59, 61, 46053.5, 2958465]
    formats = {f"S!A{row}": "yyyy-mm-dd" for row in range(2, 8)}
    path = save_workbook(tmp_path / "a.xlsx", {"S": [["Due"], *([day] for day in days)]}, formats=formats)
    assert sheet_at(path).read([DUE]).table["Due"].to_list() == days


def test_a_negative_number_in_a_date_format_is_not_taken_for_midnight(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"S": [["Amount"], [-3]]}, formats={"S!A2": "yyyy-mm-dd"})
    assert rows_of(sheet_at(path).read([AMOUNT]).table) == [[-3]]


def test_1904_dates(tmp_path):
    book = build_workbook({"S": [["Due"], [date(2026, 1, 31)], [46053 - 1462]]})
    book.epoch = CALENDAR_MAC_1904
    book.save(tmp_path / "a.xlsx")
    assert sheet_at(tmp_path / "a.xlsx").read([DUE]).table["Due"].to_list() == [46053, 46053]


def test_a_false_declared_size(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"S": [["ID"], ["a"], ["b"]]}, formats={"S!XFD1048576": "0.0"})
    assert rows_of(sheet_at(path).read([ID]).table) == [["a"], ["b"]]


def test_a_stray_value_far_away_is_refused_before_it_takes_all_memory(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"S": {"A1": "ID", "XFD1048576": 1}})
    for stray in path, save_xlsb(tmp_path / "a.xlsb", {0: ["ID"], 2**20 - 1: [None] * 16_000 + [1]}):
        with pytest.raises(LimitError):
            sheet_at(stray).read([ID])


@pytest.mark.parametrize("saved", [b"<v />", b"", b"<v>0</v>"])
def test_a_formula_with_no_saved_value_matters_only_where_it_is_read(tmp_path, saved):
    path = edited(save_workbook(tmp_path / "a.xlsx", {"S": [["ID", "Amount"], ["a", "=1+1"]]}), b"<v />", saved)
    assert rows_of(sheet_at(path).read([ID]).table) == [["a"]]
    with pytest.raises(PebbleflowError, match="cell B2: This formula has no saved value"):
        sheet_at(path).read([ID, AMOUNT])


def test_saved_values_are_data(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"S": [["ID", "Amount"], ["a", "=1+1"], ["b", '=""']]})
    edited(edited(path, b"1+1</f><v />", b"1+1</f><v>2</v>"), b'r="B3"', b'r="B3" t="str"')
    assert rows_of(sheet_at(path).read([ID, AMOUNT]).table) == [["a", 2], ["b", None]]


@pytest.mark.parametrize("formula", ["=SUM(B2:B3)", "=SUBTOTAL(109,B2:B3)"])
def test_a_totals_formula(tmp_path, formula):
    path = save_workbook(tmp_path / "a.xlsx", {"S": [["ID", "Amount"], ["a", 1], ["b", 2], ["All", formula]]})
    sheet = sheet_at(path)
    assert rows_of(sheet.read([ID, AMOUNT]).table) == [["a", 1], ["b", 2]]
    assert "totals row" in sheet.notices[0]


def test_parameters_in_a_workbook_and_a_frame(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"S": {"B2": "Due", "C2": date(2026, 1, 31), "B4": "Amount", "C4": 2}})
    frames = [
        pd.DataFrame({"Due": [date(2026, 1, 31)], "Amount": [2]}),
        pd.DataFrame({"Name": ["Due", "Amount"], "Value": ["2026-01-31", 2]}),
    ]
    for sheet in [sheet_at(path), *(sheet_of_frame(frame, "S", ReadOptions()) for frame in frames)]:
        assert sheet.labelled_values(FIELDS) == {"Due": 46053, "Amount": 2}


SERIES = [
    (AMOUNT, pd.Series([1.5, np.nan]), [1.5, None]),
    (AMOUNT, pd.Series([0.1, None], dtype="float32"), [0.1, None]),
    (AMOUNT, pd.Series([1, None], dtype="Int64"), [1, None]),
    (AMOUNT, pd.Series([1, None], dtype="int64[pyarrow]"), [1, None]),
    (AMOUNT, pd.Series([Decimal("0.07"), None]), [0.07, None]),
    (AMOUNT, pd.Series(pd.to_timedelta(["36h", None])), [1.5, None]),
    (ID, pd.Series(["007", None, "007"], dtype="category"), ["007", None, "007"]),
    (ID, pd.Series([2**62 + 1, 5]), ["4611686018427387905", "5"]),
    (ID, pd.Series([12.0, 0.1 + 0.2, np.nan]), ["12", "0.3", None]),
    (DUE, pd.Series(pd.to_datetime(["2026-01-31 18:00", None])).dt.tz_localize("Asia/Tokyo"), [46053.75, None]),
    (DUE, pd.Series([date(2026, 1, 31), None]), [46053, None]),
    (DUE, pd.Series(pd.PeriodIndex(["2026-03", None], freq="M")), [serial(2026, 3, 1), None]),
    (DUE, pd.Series(pd.PeriodIndex(["2026Q1"], freq="Q-MAR")), [serial(2025, 4, 1)]),
    (DUE, pd.Series([20260131]), [46053]),
    (PAID, pd.Series([True, None], dtype="boolean"), [True, None]),
]


@pytest.mark.parametrize(("field", "series", "values"), SERIES)
def test_frames_and_parquet(tmp_path, field, series, values):
    frame = pd.DataFrame({field.name: series, "Extra": [[1]] * len(series)})
    frame.to_parquet(tmp_path / "a.parquet")
    for sheet in sheet_of_frame(frame, "a", ReadOptions()), sheet_at(tmp_path / "a.parquet"):
        assert sheet.read([field]).table.columns[0].to_list() == values


def test_periods_in_parquet_in_a_process_that_has_not_loaded_pandas(tmp_path):
    pd.DataFrame({"Due": pd.PeriodIndex(["2026-03", None], freq="M")}).to_parquet(tmp_path / "a.parquet")
    code = "import sys; from tests.helpers.tables import *; print(rows_of(sheet_at(sys.argv[1]).read([DUE]).table))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "a.parquet"], cwd=Path(__file__).parents[3]
    )
    assert printed.decode().strip() == str([[serial(2026, 3, 1)], [None]])


@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Sydney", "America/New_York", "UTC"])
def test_a_time_keeps_its_clock_reading_in_any_year(tmp_path, zone):
    # Britain's clocks go forward at 01:00 on 25 March 2040.
    clocks = [(2026, 7, 1, 0), (2040, 7, 1, 0), (2040, 1, 1, 0), (2040, 3, 25, 0), (2040, 3, 25, 3), (9999, 12, 31, 0)]
    times = pa.array([datetime(*clock, tzinfo=ZoneInfo(zone)) for clock in clocks], pa.timestamp("us", zone))
    pq.write_table(table := pa.table({"Due": times}), tmp_path / "a.parquet")
    expected = [serial(*day) + hour / 24 for *day, hour in clocks]
    frames = table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype)
    for sheet in sheet_at(tmp_path / "a.parquet"), *(sheet_of_frame(frame, "a", ReadOptions()) for frame in frames):
        assert sheet.read([DUE]).table["Due"].to_list() == expected


@pytest.mark.parametrize("dtype", [object, "category"])
def test_periods_among_objects_and_categories(dtype):
    frame = pd.DataFrame({"Due": pd.Series([pd.Period("2026-03")], dtype=dtype)})
    assert sheet_of_frame(frame, "a", ReadOptions()).read([DUE]).table["Due"].to_list() == [serial(2026, 3, 1)]


@pytest.mark.parametrize(
    ("field", "texts", "values"),
    [
        (AMOUNT, ["１２３４．５", "－７"], [1234.5, -7]),
        (AMOUNT, ["１，２３４", "０．５"], [1234, 0.5]),
        (DUE, ["２０２６／０１／３１"], [46053]),
        (DUE, ["０１／０２／２０２６", "３１／０１／２０２６"], [46054, 46053]),
        (OTHER, ["１．５", "００７"], [1.5, "００７"]),
        (ID, ["１２"], ["１２"]),
    ],
)
def test_full_width_digits(tmp_path, field, texts, values):
    path = save_workbook(tmp_path / "a.xlsx", {"S": [[field.name, "Note"], *([text, "x"] for text in texts)]})
    assert sheet_at(path).read([field]).table.columns[0].to_list() == values


def test_a_full_width_comma_is_as_doubtful_as_any():
    with pytest.raises(PebbleflowError, match="decimal point or with a decimal comma"):
        sheet_of_frame(pd.DataFrame({"Amount": ["１，２３４"]}), "a", ReadOptions()).read([AMOUNT])


def test_int96_dates_past_2262(tmp_path):
    days = [(2026, 1, 31), (2500, 12, 31), (9999, 12, 31)]
    table = pa.table({"Due": [datetime(*day) for day in days]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert sheet_at(tmp_path / "a.parquet").read([DUE]).table["Due"].to_list() == [serial(*day) for day in days]


def test_mixed_objects_and_a_named_index():
    values = [True, 1, "x", pd.NaT, pd.NA, pd.Timestamp("2026-01-31"), np.float32(0.1), NA]
    frame = pd.DataFrame({"Other": values}, index=pd.Index(list("abcdefgh"), name="id"))
    table = sheet_of_frame(frame, "a", ReadOptions()).read([ID, OTHER]).table
    assert repr(table["Other"].to_list()) == "[True, 1.0, 'x', None, None, 46053.0, 0.1, #N/A]"
    assert table["ID"].to_list() == list("abcdefgh")


@pytest.mark.parametrize(
    ("value", "message"),
    [(2**62 + 1, "row 2.*more digits"), (np.inf, "infinite"), (True, "not a number"), ([1], "list")],
)
def test_frame_values_that_do_not_fit(value, message):
    with pytest.raises(PebbleflowError, match=message):
        sheet_of_frame(pd.DataFrame({"Amount": [1, value]}), "a", ReadOptions()).read([AMOUNT])


def test_to_frame_gives_natural_dtypes():
    frame = to_frame(table_of([*FIELDS, OTHER], [["a", 1.5, 46053.0, True, "x"], [None, "", None, False, 2.0]]))
    assert [dtype.kind for dtype in frame.dtypes] == ["O", "f", "M", "b", "O"]
    assert frame.iloc[0].tolist() == ["a", 1.5, pd.Timestamp("2026-01-31"), True, "x"]
    assert frame.iloc[1].isna().tolist() == [True, True, True, False, False]
    frame.loc[0, "Amount"] = 3
    assert [dtype.kind for dtype in to_frame(table_of(FIELDS, [])).dtypes] == ["O", "f", "M", "b"]
