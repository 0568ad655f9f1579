"""Supplied sheets that hold more than their table, through the real command."""

import csv
import re
from itertools import zip_longest
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from tests.helpers.tables import edited
from tests.helpers.workbooks import filled, save_workbook

TABLE = [["Code", "Amount"], ["a", 10], ["b", 20], ["c", 60]]
CLEAN = [["a", 20], ["b", 40], ["c", 120]]


@pytest.fixture
def run(cli):
    sample = [["Code", "Amount"], ["00123", 1], ["00045", 2]]
    out = [["Code", "Scaled"], *filled(["=In!A{r}", "=In!B{r}*Settings!$B$1"], 2, 3)]
    save_workbook("Scale.xlsx", {"In": sample, "Settings": [["Factor", 2]], "Out": out})

    def run(*files, status=0):
        inputs = [part for file in files for part in ("-i", file)]
        said = " ".join(
            cli("run", "Scale.xlsx", *inputs, "-o", "out", "--format", "parquet", status=status).output.split()
        )
        return said if status else (pd.read_parquet("out/Out.parquet").to_numpy().tolist(), said)

    return run


@pytest.fixture(params=["csv", "xlsx"])
def supplied(request):
    def save(rows, name="In"):
        path = Path(f"{name}.{request.param}")
        if request.param == "xlsx":
            return save_workbook(path, {name: rows})
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    return save


def test_a_longer_side_table_that_repeats_a_header(run, supplied):
    side = [["Code", "Name"], *([f"k{n}", "x"] for n in range(7))]
    rows = [[*(left or [None, None]), None, *right] for left, right in zip_longest([*TABLE, ["Total", 90]], side)]
    assert run(supplied(rows))[0] == CLEAN


@pytest.mark.parametrize(
    ("formula", "cells"),
    [
        ("ROUND(AVERAGE(B2:B4),0)", {"B5": 1}),
        ("MEDIAN(B2:B4)", {"A5": "Median", "B5": 1}),
        ("SUM(D2:D3)", {"D1": "Side", "D2": 20, "D3": 10, "D4": 1}),
        ("SUBTOTAL(9,D2:D3)", {"D1": "Side", "D2": 20, "D3": 10, "D4": 1}),
    ],
)
def test_formulas_count_only_in_the_table(run, formula, cells):
    table = {f"{letter}{n}": value for n, row in enumerate(TABLE, 1) for letter, value in zip("AB", row, strict=True)}
    path = save_workbook("In.xlsx", {"In": table | cells})
    assert run(edited(path, b"<v>1</v>", b"<f>%b</f><v>30</v>" % formula.encode()))[0] == CLEAN


@pytest.mark.parametrize("unit", ["x", 1000, None])
@pytest.mark.parametrize("heading", ["Value", "Amount"])
def test_a_unit_is_not_the_value(run, supplied, unit, heading):
    settings = supplied([["Label", "Unit", heading], ["Factor", unit, 3]], "Settings")
    assert run(supplied(TABLE), settings)[0] == [["a", 30], ["b", 60], ["c", 180]]


def test_zeros_that_cannot_be_seen(run):
    def ods(code):
        text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
        number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
        rows = (text("Code") + text("Amount"), number(code) + number(1))
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        with ZipFile("In.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="In">{body}</table:table>')
        return "In.ods"

    assert re.search("row 2.*123 may have lost leading zeros", run(ods(123), status=1))
    assert run(ods(12345))[0] == [["12345", 2]]
