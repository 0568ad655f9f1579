"""Data may go on past Excel's last row, and so must the references that read it."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers.shop import GROUP
from tests.helpers.workbooks import save_workbook

ROWS = 1_048_600
TOTAL = ROWS * (ROWS + 1) / 2
DATA = [["Amount", "Key"], [1, 1], [2, 1]]
FORMULAS = {
    "SUM(Data!A:A)": TOTAL,
    "COUNTA(Data!A:A)": ROWS + 1,
    "SUMIF(Data!B:B,1,Data!A:A)": TOTAL,
    "SUMIF(Data!B2:B1000,1,Data!A2:A1000)": TOTAL,
    "MATCH(9E+99,Data!A:A)": ROWS + 1,
    "SUM(OFFSET(Data!A1,1,0,COUNTA(Data!A:A)+9))": TOTAL,
}


@pytest.fixture(scope="module")
def data():
    return pd.DataFrame({"Amount": np.arange(1.0, ROWS + 1), "Key": 1})


@pytest.mark.parametrize("notes", [{}, {"Data!B1": GROUP}], ids=["all", "group"])
def test_formulas_read_all_the_rows(workspace, tmp_path, data, notes):
    out = [[f"Figure {at}" for at in range(len(FORMULAS))], [f"={formula}" for formula in FORMULAS]]
    result = workspace.run(save_workbook(tmp_path / "Long.xlsx", {"Data": DATA, "Out": out}, notes), data)

    assert dict(zip(FORMULAS, result["Out"].iloc[0], strict=True)) == FORMULAS


def test_a_range_to_the_last_row_covers_an_input_range(workspace, tmp_path, data):
    path = save_workbook(tmp_path / "Long.xlsx", {"M": [["Amount", None, "=SUM(A2:A1048576)"], [1], [2]]})
    workspace.add(path, cells_in={"Amounts": "M!A1:A3"}, cells_out={"Total": "M!C1"})

    assert workspace.run("Long", {"Amounts": data[["Amount"]]})["Long Results"]["Total"].tolist() == [TOTAL]


def test_a_whole_column_has_a_totals_row_that_is_pushed_past_the_last_row(workspace, tmp_path, data):
    rows = 1_048_575
    sheets = {"Data": [*DATA, ["=SUM(A2:A3)"]], "Out": [["Last"], ["=LOOKUP(9E+99,Data!A:A)"]]}
    result = workspace.run(save_workbook(tmp_path / "Long.xlsx", sheets), data[:rows])

    assert result["Out"]["Last"].tolist() == [rows * (rows + 1) / 2]
