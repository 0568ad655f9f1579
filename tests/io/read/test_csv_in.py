import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import ReadOptions, parse_value, sheets_in
from pebbleflow.io.read import csv as csv_source
from pebbleflow.values import NA
from tests.helpers.tables import AMOUNT, DUE, FIELDS, ID, OTHER, PAID, csv_sheet, rows_of, serial

CLEAN = "ID,Amount,Due,Paid\n00123,1234.5,2026-01-31,TRUE\nNA,-20,2026-02-01,FALSE\nZoë €,0.25,,\n"
ROWS = [
    ["00123", 1234.5, serial(2026, 1, 31), True],
    ["NA", -20, serial(2026, 2, 1), False],
    ["Zoë €", 0.25, None, None],
]
GERMAN = "ID;Amount;Due;Paid\n00123;1.234,50 €;31.01.2026;WAHR\nNA;-20;01.02.2026;FALSCH\nZoë €;0,25;;\n"
SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "spaces": CLEAN.replace(",", ", "),
    "german": GERMAN,
    "headers": CLEAN.replace("ID,Amount,Due,Paid", " id ,AMOUNT,due\xa0,Paid"),
    "titles": 'Invoices; 2026\n"Two\nlines",,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n,,,\n  \nNA") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "short rows": CLEAN.replace("0.25,,", "0.25"),
    "order": 'Paid,X,Due,Amount,ID\nyes,,1/31/26,"$1,234.50",00123\nN,,2/1/26,(20.00),NA\n,x,,25%,Zoë €\n',
    "totals": CLEAN + "Total,1214.75,,\n",
    "ctrl-z": CLEAN + "\x1a",
    "zeros kept by a formula": CLEAN.replace("00123", '="00123"').replace("NA,", '"=""NA""",'),
    "repeated header": CLEAN.replace("\nNA", "\nID,Amount,Due,Paid\nNA"),
}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(csv_source, "_BLOCK_CHARACTERS", 1024)


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_files_as_people_save_them(tmp_path, text):
    assert rows_of(csv_sheet(tmp_path, text).read(FIELDS).table) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert rows_of(csv_sheet(tmp_path, GERMAN, encoding).read(FIELDS).table) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("word", ["é", "Müller", "€", "£5", "1\xa0234", "Straße", "Žatec", "it’s", "ÖBB"])
def test_a_lone_accent_is_not_taken_for_another_code_page(tmp_path, word, encoding):
    assert rows_of(csv_sheet(tmp_path, f"ID\r\na\r\n{word}", encoding).read([ID]).table) == [["a"], [word]]


def test_an_accent_far_down_a_windows_file(tmp_path):
    sheet = csv_sheet(tmp_path, "ID,Amount\n" + f"{'a' * 100},1\n" * 50_000 + "Müller,2\n", "cp1252")
    assert sheet.read([ID]).table["ID"].item(50_000) == "Müller"


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        *((AMOUNT, text, -1234.5) for text in ["-$1,234.50", "$(1,234.50)", "($1,234.50)", "1234.5-", "−1 234,5"]),
        *((AMOUNT, text, 1234567) for text in ["1,234,567", "1.234.567", "1'234'567", "12,34,567", "1.234567E+06"]),
        *((AMOUNT, text, 1250) for text in ["₦1,250.00", "GH₵ 1,250.00", "1.250,00 ₫", "฿1250", "1 250 Kč"]),
        (AMOUNT, "4.35%", 0.0435),
        (AMOUNT, "1.234", 1.234),
        (AMOUNT, " $-   ", 0),
        (AMOUNT, "#N/A", NA),
        (AMOUNT, "9007199254740992", 2**53),
        *((DUE, text, 46053) for text in ["31-Jan-26", "January 31, 2026", "Sat, 31 Jan 2026", "20260131", "46053"]),
        *((DUE, text, 46053.75) for text in ["2026-01-31T18:00:00", "1/31/2026 6:00 PM", "2026-01-31T18:00+02:00"]),
        (DUE, "1900-02-28", 59),
        (DUE, "1900-03-01", 61),
        (PAID, " Yes", True),
        (ID, " 1.50 ", " 1.50 "),
        (ID, "#N/A", NA),
        (OTHER, "007", "007"),
        (OTHER, "12345678901234567890", "12345678901234567890"),
        (OTHER, "7.5", 7.5),
        (OTHER, "1,2", "1,2"),
        (OTHER, "true", True),
        (OTHER, "2026-01-31", 46053),
        (OTHER, "nan", "nan"),
    ],
)
def test_spellings(field, text, value):
    assert parse_value(text, field, ReadOptions(), "--set") == value


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("a,12x,,", ['row 3, column "Amount"', '"12x" is not a number']),
        *((f"a,{text},,", ["is not a number"]) for text in ["nan", "inf", "1e999", "0x10", "(5", "1_0", "1 2"]),
        ("a,9007199254740993,,", ["more digits"]),
        ('a,"1,234",,', ["--decimal"]),
        ("a,1,01/02/2026,", ["row 3", "--dates dmy"]),
        ("a,1,2026-02-30,", ["is not a date"]),
        ("a,1,1850-01-01,", ["is not a date"]),
        ("a,1,13/01/2026,\nb,1,01/13/2026,", ["row 4", "month first", "13/01/2026"]),
        ("a,1,,maybe", ["TRUE or FALSE"]),
        ("a,1,,TRUE,5", ["row 3", "5 values"]),
        ('a,1,,"TRUE\nb,2,,TRUE', ["row 3", "quote"]),
        ('"a,1,,\nb,2,,\n"c",3,,', ["row 3", "quote"]),
        ("a,50¢,,", ["is not a number"]),
        ("a,$1.234,,", ["--decimal"]),
        ("a,1,1 jui 2026,", ["is not a date"]),
        ("Total,77,,", ["row 3", "--totals"]),
    ],
)
def test_misfits(tmp_path, row, words):
    with pytest.raises(PebbleflowError) as caught:
        csv_sheet(tmp_path, f"ID,Amount,Due,Paid\nz,1,2026-01-01,TRUE\n{row}\n").read(FIELDS)
    assert all(word in str(caught.value) for word in ["data.csv", *words])


@pytest.mark.parametrize(
    ("text", "message"),
    [("ID,Amuont\n", 'Rename "Amuont" to "Amount"'), ("ID,Amount,amount\n", "Columns B and C"), ("", "empty")],
)
def test_bad_headers(tmp_path, text, message):
    with pytest.raises(PebbleflowError, match=message):
        csv_sheet(tmp_path, text).read([ID, AMOUNT])


@pytest.mark.parametrize(
    ("field", "value"),
    [('"Big" Joe', "Big Joe"), ('"' + "line\n" * 40_000 + '"', "line\n" * 40_000), ('\'="007"', '="007"')],
    ids=["text after a quote", "200,000 characters", "guarded formula"],
)
def test_odd_fields_beside_a_quoted_line_break(tmp_path, field, value):
    sheet = csv_sheet(tmp_path, f'ID,Other\n{field},"two ""\nlines"\nz,x\n')
    assert rows_of(sheet.read([ID, OTHER]).table) == [[value, 'two "\nlines'], ["z", "x"]]


def test_a_header_alone_has_no_rows(tmp_path):
    sheet = csv_sheet(tmp_path, "ID,Amount,X,X")
    assert (len(sheet.read([ID, AMOUNT]).table), sheet.has_columns([ID]), sheet.has_columns([DUE])) == (0, True, False)


def test_options_settle_what_the_column_cannot(tmp_path):
    text = "Amount;Due\n1.234;01/02/2026\n"
    with pytest.raises(PebbleflowError, match="--decimal"):
        csv_sheet(tmp_path, text).read([AMOUNT])
    table = csv_sheet(tmp_path, text, dates="dmy", decimal=",").read([AMOUNT, DUE]).table
    assert rows_of(table) == [[1234, serial(2026, 2, 1)]]


def test_the_last_row_can_decide_for_the_whole_column(tmp_path, small_blocks):
    chunks = list(
        csv_sheet(tmp_path, "Amount,Due\n" + "1.234,01/02/2026\n" * 500 + '"0,5",13/02/2026\n').chunks([AMOUNT, DUE])
    )
    assert len(chunks) > 1
    assert rows_of(chunks[0].table)[0] == [1234, serial(2026, 2, 1)]


def test_reading_tells_how_far_it_has_come(tmp_path, small_blocks):
    sheet = csv_sheet(tmp_path, "ID\n" + f"{'a' * 99}\n" * 2000)
    for chunk in sheet.chunks([ID]):
        assert sheet.fraction_read == pytest.approx(chunk.source_rows[-1] / 2000, abs=0.05)
    assert sheet.fraction_read == 1


@pytest.mark.parametrize("odd", ["short", '"two\nlines",0', "\nafter a gap,0"])
def test_no_row_is_lost_or_repeated_around_an_irregular_one(tmp_path, small_blocks, odd):
    lines = [odd if n == 300 else f"a,{n}" for n in range(600)]
    chunk = csv_sheet(tmp_path, "\n".join(["Title", "ID,Amount", *lines])).read([ID, AMOUNT])
    assert [n or 0 for n in chunk.table["Amount"].to_list()] == [0 if n == 300 else n for n in range(600)]
    assert chunk.source_rows[[0, -1]].tolist() == [3, 602 + odd.startswith("\n")]


@pytest.mark.parametrize(
    "text",
    [
        "Amount,5%\nID,007\n",
        "Settings\n\nName;Value\namount:;0,05\nID;007\n",
        "ID,Amount\n007,0.05\n",
        ",Amount,,.05\n,ID,,007",
    ],
)
def test_parameters(tmp_path, text):
    assert csv_sheet(tmp_path, text).labelled_values([ID, AMOUNT, DUE]) == {"ID": "007", "Amount": 0.05}


@pytest.mark.parametrize(
    ("text", "message"),
    [("ID,a\nAmuont,5\n", 'Did you mean "Amount"'), ("Amount,1\nAmount,2\n", "twice"), ("x,y\n", "none of")],
)
def test_bad_parameters(tmp_path, text, message):
    with pytest.raises(PebbleflowError, match=message):
        csv_sheet(tmp_path, text).labelled_values([ID, AMOUNT])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.xls", "a.ods", "a.pdf"])
def test_files_that_hold_no_data(tmp_path, name):
    with pytest.raises(PebbleflowError, match="no such file"):
        sheets_in(tmp_path / name, ReadOptions())
    (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4)
    with pytest.raises(PebbleflowError, match=name):
        sheets_in(tmp_path / name, ReadOptions())[0].read(FIELDS)


def test_a_sheet_read_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("PEBBLEFLOW_MAX_DATA_CELLS", "11")
    with pytest.raises(PebbleflowError, match="PEBBLEFLOW_MAX_DATA_CELLS"):
        csv_sheet(tmp_path, CLEAN).read(FIELDS)
