"""Which supplied rows are left out, which are asked about, and which are data."""

import csv
from datetime import date

import pandas as pd
import pytest
import xlsxwriter

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import ReadOptions, sheet_of_frame
from pebbleflow.io.read import csv as csv_source
from tests.helpers.tables import AMOUNT, DUE, ID, csv_sheet, edited, rows_of, serial, sheet_at
from tests.helpers.workbooks import save_workbook

TABLE = [["ID", "Amount", "Remark"], ["a", 10], ["b", 20], ["c", 60]]
MORE = [[f"k{n}", n] for n in range(150)]


def amounts(path, **options):
    return sheet_at(path, **options).read([ID, AMOUNT]).table["Amount"].to_list()


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, tmp_path):
    def save(rows):
        path = tmp_path / f"data.{request.param}"
        if request.param == "xlsx":
            return save_workbook(path, {"Data": rows})
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    return save


@pytest.mark.parametrize("choice", [None, "keep", "skip"])
@pytest.mark.parametrize(
    ("under", "data"),
    [
        ([["Total", 90]], []),
        ([[], ["GRAND TOTAL:", "$90.00", "-"]], []),
        ([["Summe", "90,00", "EUR"]], []),
        ([["Total 2026", 90]], []),
        ([["Subtotal", 90], ["d", 0.1], ["e", 0.2], ["Subtotal", 0.3], ["Total", 90.3]], [0.1, 0.2]),
        ([["North Total", 90], ["South", 5], ["South Total", 5], ["Grand Total", 95]], [5]),
        ([["Total", 90], *MORE], list(range(150))),
    ],
)
def test_a_total_that_adds_up_is_left_out(saved, under, data, choice):
    sheet = sheet_at(saved(TABLE + under), totals=choice)
    assert sheet.read([ID, AMOUNT]).table["Amount"].to_list() == [10, 20, 60, *data]
    assert "left out" in sheet.notices[0]


@pytest.mark.parametrize("after", [[], MORE], ids=["last", "far from the end"])
@pytest.mark.parametrize(
    "row",
    [
        *(["Total", 55], ["Total", 90, 7], ["Total revenue", 55], ["North Total", 55, "EUR"]),
        *(["Average", 30], ["Average", 30, "n/a"], ["Mean:", 7], ["Max", 60], ["All", 90]),
    ],
)
def test_a_row_that_may_be_a_summary_is_asked_about(saved, row, after):
    path, rest = saved([*TABLE, row, *after]), [figure for _, figure in after]
    with pytest.raises(PebbleflowError, match=r"(?s)row 5.*--totals keep.*--totals skip"):
        amounts(path)
    assert amounts(path, totals="keep") == [10, 20, 60, row[1], *rest]
    assert amounts(path, totals="skip") == [10, 20, 60, *rest]


@pytest.mark.parametrize("under", [[[None, 90]], [["Source: the ledger"]], [["Total", 90], [], ["Confidential"]]])
def test_closing_rows_without_proof_are_asked_about(saved, under):
    with pytest.raises(PebbleflowError, match="--totals skip"):
        amounts(saved(TABLE + under))
    assert amounts(saved(TABLE + under), totals="skip") == [10, 20, 60]


@pytest.mark.parametrize(
    "row",
    [
        ["d", 90],
        ["Max", 7],
        ["Rate", 0.3],
        ["d", 5, "Average"],
        ["d", 5, "Total loss"],
        ["Total Wine", 5, "Ohio"],
        [None, 5],
    ],
)
@pytest.mark.parametrize("gap", [[], [[]]])
def test_everything_else_is_data(saved, row, gap):
    assert amounts(saved([*TABLE, *gap, row]), totals="skip") == [10, 20, 60, row[1]]


def test_a_rating_is_not_dropped_for_being_the_mean(saved):
    path = saved([["ID", "Amount"], ["Good", 30], ["Poor", 10], ["Average", 20]])
    with pytest.raises(PebbleflowError, match='labelled "Average"'):
        amounts(path)
    assert amounts(path, totals="keep") == [30, 10, 20]


def test_a_day_whose_figure_happens_to_be_the_sum_is_data(saved):
    path = saved([["Due", "Amount"], *([date(2026, 1, day), day] for day in (1, 2, 3))])
    assert sheet_at(path).read([DUE, AMOUNT]).table["Amount"].to_list() == [1, 2, 3]


def test_a_row_under_an_empty_one_is_data(tmp_path):
    sheet = csv_sheet(tmp_path, "Due;Amount\n03.04.2021;1234,5\n\n25.12.2021;0,25\n")
    assert rows_of(sheet.read([DUE, AMOUNT]).table) == [[serial(2021, 4, 3), 1234.5], [serial(2021, 12, 25), 0.25]]


@pytest.mark.parametrize("label", ["{} Total", "Total {}", "{} Ergebnis"])
def test_groups_add_up_across_blocks(tmp_path, monkeypatch, label):
    monkeypatch.setattr(csv_source, "_BLOCK_CHARACTERS", 1024)
    groups = "".join(f"g{n},{n}\ng{n},2\n{label.format(f'g{n}')},{n + 2}\n" for n in range(400))
    sheet = csv_sheet(tmp_path, f"ID,Amount\n{groups}Grand Total,{sum(range(400)) + 800}\n")
    assert sheet.read([ID, AMOUNT]).table["Amount"].to_list() == [x for n in range(400) for x in (n, 2)]


def with_formulas(folder, rows, table=None):
    """Each formula is saved with the value 99."""
    with xlsxwriter.Workbook(path := folder / "data.xlsx") as book:
        sheet = book.add_worksheet("Data")
        if table:
            columns = [{"header": "ID"}, {"header": "Amount"}]
            sheet.add_table(table[0], {"name": "Sales", "columns": columns, "total_row": table[1]})
        for row, cells in enumerate([["ID", "Amount"], ["a", 1], ["b", 2], ["c", 7], *rows]):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell, *((None, 99) if str(cell).startswith("=") else ()))
    return path


@pytest.mark.parametrize(
    "row",
    [
        *(["Portfolio", f] for f in ["=+SUM(B2:B4)", "=sum($B$2:$B$4)", "=ROUND(SUM(Data!B2:B4),2)", "=SUM(B2,B3,B4)"]),
        ["Portfolio", "=SUBTOTAL(109,Sales[Amount])"],
        ["Average", "=AVERAGE(B2:B4)"],
        [None, "=ROUND(MEDIAN(B2:B4),0)"],
        ["Total", "=B2+B3+B4"],
    ],
)
def test_a_formula_over_its_own_column(tmp_path, row):
    assert amounts(with_formulas(tmp_path, [row, ["d", 5]], ("A1:B4", False))) == [1, 2, 7, 5]


def test_the_totals_row_of_an_excel_table(tmp_path):
    assert amounts(with_formulas(tmp_path, [["Portfolio", 3]], ("A1:B5", True))) == [1, 2, 7]


def test_a_shared_formulas_copy(tmp_path):
    path = with_formulas(tmp_path, [["East", "=SUM(B2:B4)"], ["d", 3], ["e", 4], ["f", 5], ["West", "=SUM(B6:B8)"]])
    edited(path, b"<f>SUM(B2:B4)", b'<f t="shared" ref="B5:B9" si="0">SUM(B2:B4)')
    assert amounts(edited(path, b"<f>SUM(B6:B8)</f>", b'<f t="shared" si="0"/>')) == [1, 2, 7, 3, 4, 5]


@pytest.mark.parametrize(
    "formulas", [["=B4*1.1"], ["=SUM(C2:C4)"], ["=AVERAGE(B2:B4)", "=AVERAGE(B3:B5)"], ["=SUM(B$2:B4)", "=SUM(B$2:B5)"]]
)
def test_other_formulas_are_data(tmp_path, formulas):
    assert amounts(with_formulas(tmp_path, [["d", f] for f in formulas])) == [1, 2, 7] + [99] * len(formulas)


@pytest.mark.parametrize("formula", ["=AVERAGE(B2:B4)", "=SUM(B2:B4)*0.1", "=B3+B4"])
def test_a_formula_that_may_estimate_a_real_row_is_asked_about(tmp_path, formula):
    with pytest.raises(PebbleflowError, match="formula over its own column"):
        amounts(with_formulas(tmp_path, [["April", formula]]))


def test_a_dataframe_that_was_read_with_its_total():
    def amounts(label, last):
        frame = pd.DataFrame({"ID": ["a", "b", label], "Amount": [1, 2, last]})
        return sheet_of_frame(frame, "Data", ReadOptions()).read([ID, AMOUNT]).table["Amount"].to_list()

    assert amounts("Total", 3) == [1, 2]
    assert amounts("Average", 1.5) == [1, 2, 1.5]
    with pytest.raises(PebbleflowError, match="--totals"):
        amounts("Total", 4)
