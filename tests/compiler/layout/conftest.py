import csv

import pytest
from openpyxl import load_workbook

from tests.helpers.workbooks import save_workbook


@pytest.fixture
def run_on(cli, tmp_path):
    """Runs the workbook `sheets` on `data` for its sheet Data. Gives each result's rows, or the error's text."""

    def run(sheets, data, *options, kind="csv", status=0, formats=None):
        save_workbook(tmp_path / "Model.xlsx", sheets, formats=formats)
        path = tmp_path / f"Data.{kind}"
        if kind == "xlsx":
            save_workbook(path, {"Data": data})
        else:
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(data)
        result = cli("run", "Model.xlsx", "-i", path, "-o", "result.xlsx", *options, status=status)
        if status:
            return result.output
        book = load_workbook(tmp_path / "result.xlsx")
        return {sheet.title: [list(row) for row in sheet.values] for sheet in book if sheet.title != "Run"}

    return run
