"""One table of policies, saved in many ways, gives one result through the real command, or a message."""

import csv
import shutil
from datetime import date
from pathlib import Path

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from pebbleflow import samples
from pebbleflow.io.read import csv as csv_source
from tests.helpers.tables import edited
from tests.helpers.workbooks import build_workbook
from tests.helpers.xlsb import save_xlsb

QUOTE = Path(samples.__file__).with_name("Quote.xlsx")
# The rows below under a title, saved by LibreOffice in the 1904 date system. One date has no date format.
SAVED = Path(__file__).parents[1] / "helpers" / "saved"
HEADER = ["Policy ID", "Born", "Starts", "Region", "Cover", "Insured Value", "Claims", "Garage"]
ROWS = [
    ["Zoë-00001", date(1950, 3, 28), date(2026, 2, 1), "R24", "Basic", 77300, 1, True],
    ["P00002", date(1964, 12, 5), date(2026, 11, 7), "R38", "Premier", 18200.5, 2, False],
    ["P00003", date(2001, 8, 9), date(2026, 3, 31), "R07", "Standard", 9000, 0, True],
    ["P00004", date(1980, 1, 1), date(2026, 1, 1), "R01", "Basic", "#DIV/0!", 0, False],
]
# Policy, premium and expiry, calculated in plain Python.
QUOTES = [
    ["Zoë-00001", "3461.58", "2027-01-31"],
    ["P00002", "2137.95", "2027-11-06"],
    ["P00003", "381.06", "2027-03-30"],
]

# Born, Starts, Insured Value and Garage, as each country's spreadsheet shows them.
GERMAN = [
    "28. März 1950|01.02.2026|77.300 €|WAHR",
    "05. Dez 64|07.11.2026|18.200,50 €|FALSCH",
    "9. August 2001|31.03.2026|9.000 €|WAHR",
    "1. Januar 1980|01.01.2026|#DIV/0!|FALSCH",
]
FRENCH = [
    "28 mars 1950|01/02/2026|77\u202f300\xa0€|VRAI",
    "05-déc.-64|07/11/2026|18\xa0200,50\xa0€|FAUX",
    "9 août 2001|31/03/2026|9\xa0000\xa0€|VRAI",
    "01-janv.-80|01/01/2026|#DIV/0!|FAUX",
]
SWISS = [
    "28.03.50|01.02.26|CHF 77'300|WAHR",
    "05.12.64|07.11.26|CHF 18’200.50|FALSCH",
    "09.08.01|31.03.26|Fr. 9'000|WAHR",
    "01.01.80|01.01.26|#DIV/0!|FALSCH",
]
SPANISH = [
    "28 de marzo de 1950|1/2/2026|77.300|VERDADERO",
    "05-dic-64|7/11/2026|18.200,5|FALSO",
    "09-ago-01|31/3/2026|9.000|VERDADERO",
    "01-ene-80|1/1/2026|#¡DIV/0!|FALSO",
]
BRITISH = [
    "28 March 1950|01/02/2026|£77,300 |TRUE",
    "05-Dec-64|07/11/2026|£18,200.50 |FALSE",
    "9 August 2001|31/03/2026|£9,000 |TRUE",
    "01-Jan-80|01/01/2026|#DIV/0!|FALSE",
]
AMERICAN = [
    "March 28, 1950|2/1/26 12:00 AM|$77,300|Yes",
    "Dec 5, 1964|11/7/26 0:00|$18,200.50|No",
    "8/9/2001|3/31/26|$9,000|Yes",
    "1/25/1980|1/1/26|#DIV/0!|No",
]


def spelled(lines):
    shown = [line.split("|") for line in lines]
    return [[r[0], s[0], s[1], r[3], r[4], s[2], r[6], s[3]] for r, s in zip(ROWS, shown, strict=True)]


def with_column(name, values, rows=ROWS):
    at = HEADER.index(name)
    return [[*row[:at], value, *row[at + 1 :]] for row, value in zip(rows, values, strict=True)]


def text(rows, separator=",", encoding="utf-8", suffix="csv"):
    def save():
        with open(f"Policies.{suffix}", "w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows([HEADER, *rows])
        return file.name

    return save


def xlsx(rows, epoch=None, size=None):
    def save():
        book = build_workbook({"Policies": [HEADER, *rows]})
        book.epoch = epoch or book.epoch
        book.save("Policies.xlsx")
        return edited("Policies.xlsx", b'ref="A1:H5"', b'ref="%b"' % size) if size else "Policies.xlsx"

    return save


def xlsb(day_zero):
    rows = [[(value - day_zero).days if isinstance(value, date) else value for value in row] for row in ROWS]
    return lambda: save_xlsb(Path("Policies.xlsb"), dict(enumerate([HEADER, *rows])), day_zero.year == 1904)


SAME = {
    "clean": text(ROWS),
    "German": text(spelled(GERMAN), ";", "cp1252"),
    "German with commas": text(spelled(GERMAN)),
    "French": text(spelled(FRENCH), ";", "utf-8-sig"),
    "Swiss": text(spelled(SWISS), ";", "cp1252"),
    "Spanish": text(spelled(SPANISH), ";", "cp1252"),
    "British": text(spelled(BRITISH), ",", "cp1252"),
    "American": text(spelled(AMERICAN)),
    "tabs": text(spelled(BRITISH), "\t", suffix="tsv"),
    "Unicode text": text(spelled(FRENCH), "\t", "utf-16", "txt"),
    "decided by another column": text(
        with_column(
            "Claims",
            ["1,0", "2,0", "0,0", "0,0"],
            with_column("Insured Value", ["77.300", "182005e-1", "9.000", "#DIV/0!"]),
        )
    ),
    "xlsx": xlsx(ROWS),
    "xlsx, 1904": xlsx(ROWS, CALENDAR_MAC_1904),
    "xlsx, all text": xlsx(spelled(GERMAN)),
    "xlsx, some text": xlsx(ROWS[:1] + spelled(SPANISH)[1:]),
    "xlsx, declared too large": xlsx(ROWS, size=b"A1:XFD1048576"),
    "xlsx, declared too small": xlsx(ROWS, size=b"A1"),
    "xlsb": xlsb(date(1899, 12, 30)),
    "xlsb, 1904": xlsb(date(1904, 1, 1)),
    "xls, 1904": lambda: shutil.copy(SAVED / "Policies.xls", "."),
    "ods, 1904": lambda: shutil.copy(SAVED / "Policies.ods", "."),
}
DAYS_IN_DOUBT = with_column("Starts", ["01/02/2026", "07/11/2026", "2026-03-31", "01/01/2026"])
POINTS_IN_DOUBT = with_column("Insured Value", ["77.300", 18200.5, "9.000", "#DIV/0!"])
COMMAS_IN_DOUBT = with_column("Insured Value", ["77,300", "182005e-1", "9,000", "#DIV/0!"])
IN_DOUBT = {
    "days": (text(DAYS_IN_DOUBT), "Starts", "--dates", "dmy"),
    "days in xlsx": (xlsx(DAYS_IN_DOUBT), "Starts", "--dates", "dmy"),
    "commas": (text(COMMAS_IN_DOUBT), "Insured Value", "--decimal", "."),
    "points in xlsx": (xlsx(POINTS_IN_DOUBT), "Insured Value", "--decimal", ","),
}


def written(sheet):
    with open(f"out/{sheet}.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def quotes(cli, path, *options):
    cli("run", QUOTE, "-i", path, "-o", "out", "--format", "csv", "--keep-going", *options, status=3)
    (failure,) = written("Errors")
    assert "P00004" in failure["Key"] and "#DIV/0!" in failure["Error"]
    return [[row["Policy ID"], row["Premium"], row["Expires"]] for row in written("Quotes")]


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_result(cli, form):
    assert quotes(cli, SAME[form]()) == QUOTES


@pytest.mark.parametrize("form", IN_DOUBT)
def test_a_form_with_two_meanings_names_the_option_that_settles_it(cli, form):
    save, column, option, value = IN_DOUBT[form]
    message = cli("run", QUOTE, "-i", save(), "-o", "out.xlsx", status=1).stderr
    assert f'row 2, column "{column}"' in message and option in message
    assert quotes(cli, save(), option, value) == QUOTES


@pytest.mark.parametrize("lines", [GERMAN, BRITISH, AMERICAN], ids=["German", "British", "American"])
def test_a_row_many_blocks_down_decides_for_the_first(cli, monkeypatch, lines):
    monkeypatch.setattr(csv_source, "_BLOCK_CHARACTERS", 8192)
    first, *others = spelled(lines)
    assert quotes(cli, text([first] * 600 + others)()) == QUOTES[:1] * 600 + QUOTES[1:]
