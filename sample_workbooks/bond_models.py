"""The three pebbles of the workflow Bond Analysis."""

from collections.abc import Sequence
from datetime import date

from openpyxl import Workbook
from styling import COUNT, DATE, MONEY, PERCENT, TEXT, WHOLE, Column, add_about, add_formulas, add_inputs

Rows = Sequence[Sequence[object]]

RUN_ALL_THREE = 'pebbleflow run "Bond Analysis" -i Bonds.csv'
BONDS = [
    ("B0000001", 100_000, 0.05, 0.06, 5, 2, date(2024, 1, 15)),
    ("B0000002", 50_000, 0.0625, 0.045, 3, 2, date(2023, 6, 30)),
    ("B0000003", 25_000, 0.04, 0.04, 7, 1, date(2022, 3, 1)),
    ("B0000004", 150_000, 0.0275, 0.0412, 10, 2, date(2021, 8, 31)),
    ("B0000005", 10_000, 0.08, 0.0735, 2, 4, date(2025, 2, 14)),
    ("B0000006", 75_000, 0.03125, 0.0388, 15, 2, date(2020, 11, 2)),
    ("B0000007", 200_000, 0.045, 0.0521, 30, 2, date(2024, 5, 15)),
    ("B0000008", 40_000, 0.0575, 0.049, 4, 1, date(2024, 2, 29)),
    ("B0000009", 120_000, 0.015, 0.0305, 6, 2, date(2021, 4, 19)),
    ("B0000010", 60_000, 0.07, 0.0815, 12, 2, date(2023, 10, 9)),
    ("B0000011", 35_000, 0.03875, 0.036, 8, 1, date(2022, 12, 1)),
    ("B0000012", 90_000, 0.0525, 0.0475, 20, 2, date(2025, 3, 31)),
]


def present_value(book: Workbook) -> None:
    sections = {
        "Sheets": {
            "Bonds": "Input. One row for each bond.",
            "Present Value": "Output. Each bond's terms per period, and its price at the market rate.",
        },
        "What it shows": {
            "One bond at a time": "The note on Bonds!A1 says each. Every bond is priced by itself, so with "
            "--keep-going a bad bond is set aside and the others are still priced.",
            "Rows follow the data": "The note on 'Present Value'!A1 says match-rows, so there is one price for each "
            "bond, however many you supply.",
            "Sheet names connect": "Bond Amortization has an input sheet that is also named Present Value. In a "
            "workflow, this output feeds it.",
        },
        "Try it": {"This pebble": 'pebbleflow run "Bond Present Value"', "The whole workflow": RUN_ALL_THREE},
    }
    add_about(book, "Bond Present Value", "Prices bonds by discounting their coupons and face value.", sections)
    bonds = [
        Column("Bond ID", note="pebblestream:workflow-each\n\nThe pebble runs once for each row of this sheet."),
        Column("Face", WHOLE, note="Your own data needs these headers, in any order. Other columns are dropped."),
        Column("Coupon Rate", PERCENT),
        Column("Market Rate", PERCENT),
        Column("Years", COUNT),
        Column("Frequency", COUNT, note="Coupons a year: 1, 2, 4 or 12."),
        Column("Issued", DATE),
    ]
    add_inputs(book, "Bonds", bonds, BONDS)
    match = 'pebblestream:match-rows("Bonds")\n\nThis sheet gets as many rows as Bonds. New ones are filled down.'
    priced = [
        Column("Bond ID", TEXT, "=Bonds!A{r}", match),
        Column("Face", WHOLE, "=Bonds!B{r}"),
        Column("Coupon", MONEY, "=Bonds!B{r}*Bonds!C{r}/Bonds!F{r}"),
        Column("Period Yield", PERCENT, "=Bonds!D{r}/Bonds!F{r}"),
        Column("Periods", COUNT, "=Bonds!E{r}*Bonds!F{r}"),
        Column("Months", COUNT, "=12/Bonds!F{r}", "Months from one coupon to the next."),
        Column("Issued", DATE, "=Bonds!G{r}"),
        Column("Price", MONEY, "=ROUND(-PV(D{r},E{r},C{r},B{r}),2)", "Below face when the market pays more."),
    ]
    add_formulas(book, "Present Value", priced, len(BONDS))


def amortization(book: Workbook, priced: Rows) -> None:
    """`priced` is what Bond Present Value gives. Its first bond is the sample."""
    sections = {
        "Sheets": {
            "Present Value": "Input. One priced bond. In Bond Analysis, the pebble Bond Present Value feeds it.",
            "Amortization Schedule": "Output. One row for each coupon, until the book value reaches the face value.",
        },
        "What it shows": {
            "Write it for one": "The note on 'Present Value'!A1 says each. Every bond takes its turn in row 2, and "
            "the schedules are stacked into one table.",
            "Stop when done": "The note on the column Last says stop. Rows are filled down until it is TRUE, so a "
            "30-year bond gets a longer schedule than this sample.",
        },
        "Try it": {"This pebble": 'pebbleflow run "Bond Amortization"', "The whole workflow": RUN_ALL_THREE},
    }
    add_about(book, "Bond Amortization", "Builds one bond's schedule by the effective interest method.", sections)
    each = 'pebblestream:hint("pebblestream-workflow","each")\n\nThe pebble runs once for each row of this sheet.'
    columns = [
        Column("Bond ID", note=each),
        Column("Face", WHOLE),
        Column("Coupon", MONEY),
        Column("Period Yield", PERCENT),
        Column("Periods", COUNT),
        Column("Months", COUNT),
        Column("Issued", DATE),
        Column("Price", MONEY),
    ]
    add_inputs(book, "Present Value", columns, priced[:1])
    bond = "'Present Value'!${}$2".format
    stop = "pebblestream:stop(1000)\n\nThe schedule ends at the first TRUE. With none in 1,000 rows, the bond fails."
    opening, rest = "The price at first, then the row above's closing value.", "The last row takes up the rounding."
    schedule = [
        Column("Bond ID", TEXT, f"={bond('A')}"),
        Column("Period", COUNT, "=ROW()-1"),
        Column("Date", DATE, f"=EDATE({bond('G')},B{{r}}*{bond('F')})"),
        Column("Opening", MONEY, f"=IF(B{{r}}=1,{bond('H')},H{{p}})", opening),
        Column("Interest", MONEY, f"=ROUND(D{{r}}*{bond('D')},2)"),
        Column("Payment", MONEY, f"={bond('C')}"),
        Column("Amortization", MONEY, f"=IF(I{{r}},{bond('B')}-D{{r}},E{{r}}-F{{r}})", rest),
        Column("Closing", MONEY, "=ROUND(D{r}+G{r},2)"),
        Column("Last", TEXT, f"=B{{r}}>={bond('E')}", stop),
    ]
    add_formulas(book, "Amortization Schedule", schedule, BONDS[0][4] * BONDS[0][5])


def summary(book: Workbook, schedule: Rows) -> None:
    """`schedule` is what Bond Amortization gives."""
    last = len(schedule) + 1
    sections = {
        "Sheets": {
            "Amortization Schedule": "Input. One bond's schedule. In Bond Analysis, Bond Amortization feeds it.",
            "Bond Summary": "Output. One row for the bond.",
        },
        "What it shows": {
            "Write it for one group": "The note on the header Bond ID says group. The pebble runs once for each "
            "Bond ID and sees only that bond's rows, so a plain SUM is the bond's total.",
            "Ranges grow": f"Total Interest sums E2:E{last}, down to the sample's last row. For a bond with 60 "
            "coupons it sums 60 rows. Whole columns such as B:B work too.",
        },
        "Try it": {"This pebble": 'pebbleflow run "Bond Amortization Summary"', "The whole workflow": RUN_ALL_THREE},
    }
    add_about(book, "Bond Amortization Summary", "Sums up one bond's schedule in one row.", sections)
    group = 'pebblestream:hint("pebblestream-workflow","group")\n\nThe pebble runs once for each value of this column.'
    amounts = [Column(name, MONEY) for name in ("Opening", "Interest", "Payment", "Amortization", "Closing")]
    columns = [Column("Bond ID", note=group), Column("Period", COUNT), Column("Date", DATE), *amounts, Column("Last")]
    add_inputs(book, "Amortization Schedule", columns, schedule)
    s = "'Amortization Schedule'!"
    totals = [
        Column("Bond ID", TEXT, f"={s}A2"),
        Column("Periods", COUNT, f"=COUNT({s}B:B)"),
        Column("Maturity", DATE, f"=MAX({s}C:C)"),
        Column("Total Interest", MONEY, f"=SUM({s}E2:E{last})", "This range grows with the data."),
        Column("Early Interest", MONEY, f'=SUMIFS({s}E:E,{s}B:B,"<=4")', "Interest in the first four periods."),
        Column("Mean Period", "0.00", f"=SUMPRODUCT({s}B2:B{last},{s}E2:E{last})/D2", "Weighted by interest."),
        Column("Final Value", MONEY, f"=INDEX({s}H:H,B2+1)", "INDEX finds the last row, however many there are."),
    ]
    add_formulas(book, "Bond Summary", totals, 1)
