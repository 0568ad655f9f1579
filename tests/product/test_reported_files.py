"""Files that other tools are reported to misread, as the pebble and as its data."""

import re
from zipfile import ZipFile

import pandas as pd
import pytest

from tests.helpers.tables import edited
from tests.helpers.workbooks import save_workbook

ROWS = [["Code", "Amount"], ["01", 1], ["NA", 2], ["x", 3]]
THREAD = (
    "[Threaded comment]\n\nYour version of Excel allows you to read this threaded comment. "
    "Learn more: https://go.microsoft.com/fwlink/?linkid=870924\n\nComment:\n    "
    'pebblestream:hint("pebblestream-workflow","each")'
)


def with_inline_strings(path):
    with ZipFile(path) as archive:
        assert b't="inlineStr"' in archive.read("xl/worksheets/sheet1.xml")
    return path


def pebble(folder):
    """Written by a program, so with no saved values; with a shared formula, and its hint in a threaded comment."""
    out = [["Code", "Double"], *([f"=In!A{row}", f"=In!B{row}*2"] for row in (2, 3, 4))]
    path = save_workbook(folder / "Double.xlsx", {"In": ROWS, "Out": out}, notes={"In!A1": THREAD})
    edited(path, b"<f>In!B2*2</f>", b'<f t="shared" ref="B2:B4" si="0">In!B2*2</f>')
    for row in 3, 4:
        edited(path, b"<f>In!B%d*2</f>" % row, b'<f t="shared" si="0"/>')
    return edited(with_inline_strings(path), b'ref="A1:B4"', b'ref="A1:B1048576"')


@pytest.mark.parametrize("data", ["sample", "xlsx", "csv"])
def test_reported_files(cli, tmp_path, data):
    cli("init")
    assert "nothing to compare" in " ".join(cli("add", pebble(tmp_path)).stdout.split())
    book = with_inline_strings(save_workbook(tmp_path / "In.xlsx", {"In": ROWS}))
    edited(book, b'ref="A1:B4"', b'ref="A1:B1048576"')
    (tmp_path / "In.csv").write_text("Code,Amount\n01,1\nNA,2\nx,3\n", encoding="utf-8")
    inputs = [] if data == "sample" else ["-i", f"In.{data}"]
    assert re.search(r"each +3 +3 +3", cli("run", "Double", *inputs, "-o", "out", "--format", "parquet").stdout)
    assert pd.read_parquet("out/Out.parquet").to_numpy().tolist() == [["01", 2], ["NA", 4], ["x", 6]]
