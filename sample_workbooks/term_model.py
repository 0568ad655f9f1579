"""Term Policy, a model of one life policy with no hints in it, and the book of policies that Term Portfolio runs."""

import csv
import math
import random
import re
from pathlib import Path

from openpyxl import Workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.worksheet import Worksheet
from styling import AMBER, COUNT, GREEN, MONEY, NAVY, TEXT, WHOLE, Column, as_data, as_header, as_typed, font, new_sheet

_RATE, _SHARE = "0.0%", "0.000000"
_AGES, _YEARS = range(18, 101), 30

_SUMMARY = {
    (4, "Policy"): [
        ("Age at entry", 40, COUNT),
        ("Smoker", "No", TEXT),
        ("Term", 20, COUNT),
        ("Sum assured", 250_000, WHOLE),
    ],
    (10, "Assumptions"): [
        ("Discount rate", 0.04, _RATE),
        ("Premium loading", 0.35, _RATE),
        ("Lapse rate", 0.05, _RATE),
        ("Initial expense", 150, MONEY),
        ("Yearly expense", 25, MONEY),
        ("Expense inflation", 0.02, _RATE),
    ],
    (18, "Results"): [
        ("Yearly premium", "=ROUND((1+B12)*SUMPRODUCT(@F,@K)/SUMPRODUCT(@H,@J)+B15,2)", MONEY),
        ("Value of premiums", "=SUMPRODUCT(@C,@J)", MONEY),
        ("Value of expenses", "=SUMPRODUCT(@D,@J)", MONEY),
        ("Value of claims", "=SUMPRODUCT(@F,@K)", MONEY),
        ("Present value", "=B20-B21-B22", MONEY),
    ],
    (25, "Tie-out"): [
        ("Deaths, lapses and expiries", "=SUM(@I)+SUM(@M)+SUM(@N)", _SHARE),
        ("Difference from one policy", "=ROUND(B26-1,9)", _SHARE),
    ],
}

_FLOWS = [
    Column("Year", COUNT, "=A{p}+1"),
    Column("Age", COUNT, "=Summary!$B$5+A{r}-1"),
    Column("Premiums", MONEY, "=H{r}*Summary!$B$19"),
    Column("Expenses", MONEY, "=H{r}*(Summary!$B$15*(1+Summary!$B$16)^(A{r}-1)+IF(A{r}=1,Summary!$B$14,0))"),
    Column("Before claims", MONEY, "=C{r}-D{r}"),
    Column("Claims", MONEY, "=I{r}*Summary!$B$8"),
    Column("Net cash flow", MONEY, "=E{r}-F{r}"),
    Column("In force", _SHARE, "=IF(A{r}>Summary!$B$7,0,H{p}-I{p}-M{p})"),
    Column("Deaths", _SHARE, "=H{r}*L{r}"),
    Column("Discount at start", _SHARE, "=(1+Summary!$B$11)^(1-A{r})"),
    Column("Discount at end", _SHARE, "=J{r}/(1+Summary!$B$11)"),
    Column(
        "Mortality",
        _SHARE,
        '=IF(A{r}>Summary!$B$7,0,VLOOKUP(B{r},Mortality!$A$5:$C$87,IF(Summary!$B$6="Yes",3,2),FALSE))',
    ),
    Column("Lapses", _SHARE, "=(H{r}-I{r})*Summary!$B$13"),
    Column("Expiries", _SHARE, "=IF(A{r}=Summary!$B$7,H{r}-I{r}-M{r},0)"),
]


def term_policy(book: Workbook) -> None:
    summary = _titled(book, "Summary", NAVY, "Term Policy", "Prices one level term policy, and values its cash flows.")
    _fill_summary(summary)
    flows = _titled(
        book,
        "Projection",
        GREEN,
        "Expected cash flows",
        "Claims are paid at the end of the year, and all else at its start.",
    )
    rows: list[list[object]] = [[c.formula.format(r=r, p=r - 1) for c in _FLOWS] for r in range(5, 5 + _YEARS)]
    rows[0][0] = rows[0][7] = 1
    _fill_table(flows, _FLOWS, rows)
    mortality = _titled(
        book,
        "Mortality",
        AMBER,
        "Yearly chance of death",
        "Made up: 0.0004 + 0.00002 x exp(0.095 x age), and 1.8 times that for smokers.",
    )
    rates = {age: 0.0004 + 0.00002 * math.exp(0.095 * age) for age in _AGES}
    columns = [Column("Age", COUNT), Column("Non-smoker", _SHARE), Column("Smoker", _SHARE)]
    _fill_table(mortality, columns, [[age, round(rate, 6), round(1.8 * rate, 6)] for age, rate in rates.items()])
    chart = BarChart()
    chart.add_data(Reference(flows, 7, 4, 7, 4 + _YEARS), titles_from_data=True)
    chart.set_categories(Reference(flows, 1, 5, 1, 4 + _YEARS))
    chart.title, chart.legend, chart.width, chart.height = "Net cash flow by year", None, 17, 9
    chart.series[0].graphicalProperties.solidFill = NAVY
    chart.x_axis.delete = chart.y_axis.delete = False
    chart.x_axis.tickLblPos = "low"
    summary.add_chart(chart, "D4")


def write_policies(path: Path, count: int = 50) -> None:
    rng = random.Random(1)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Policy ID", "Age at entry", "Smoker", "Term", "Sum assured"])
        for number in range(1, count + 1):
            age, smoker = rng.randrange(22, 61), rng.choice(["No", "No", "No", "Yes"])
            writer.writerow([f"T{number:04}", age, smoker, rng.randrange(10, 31, 5), rng.randrange(4, 31) * 25_000])


def _titled(book: Workbook, name: str, tab: str, title: str, purpose: str) -> Worksheet:
    sheet = new_sheet(book, name, tab)
    sheet["A1"], sheet["A2"] = title, purpose
    sheet["A1"].font, sheet["A2"].font = font(20, NAVY, bold=True), font(12, "595959")
    return sheet


def _fill_summary(sheet: Worksheet) -> None:
    """In a formula, @C stands for the projection's column C."""
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 31, 16
    for (top, heading), lines in _SUMMARY.items():
        as_header(sheet.cell(top, 1, heading), "left")
        as_header(sheet.cell(top, 2), "right")
        for row, (label, value, number_format) in enumerate(lines, top + 1):
            as_data(sheet.cell(row, 1, label), TEXT, "left")
            as_data(cell := sheet.cell(row, 2, value), number_format, "right")
            if cell.data_type == "f":
                cell.value = re.sub(r"@(\w)", rf"Projection!\g<1>5:\g<1>{4 + _YEARS}", str(value))
            else:
                as_typed(cell)
    sheet["A23"].font = sheet["B23"].font = font(bold=True)


def _fill_table(sheet: Worksheet, columns: list[Column], rows: list[list[object]]) -> None:
    sheet.freeze_panes = "A5"
    for index, column in enumerate(columns, 1):
        as_header(header := sheet.cell(4, index, column.header), "right")
        sheet.column_dimensions[header.column_letter].width = max(13, len(column.header) + 5)
        for number, row in enumerate(rows, 5):
            as_data(cell := sheet.cell(number, index, row[index - 1]), column.number_format, "right")
            if not column.formula:
                as_typed(cell)
