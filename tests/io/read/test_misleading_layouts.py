"""Layouts that could be read as other data than they hold."""

import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.values import ColumnType, Field
from tests.helpers.tables import AMOUNT, ID, csv_sheet, rows_of

REGION, TERM = Field("Region", ColumnType.TEXT), Field("Term", ColumnType.NUMBER)


@pytest.mark.parametrize(
    "text",
    [
        "Region,name,North\nTerm,years,5\n",
        "Region,,North\nTerm,years,5\n",
        "Region,North,2024\nTerm,5,years\n",
        "Region,North,as agreed\nTerm,5,\n",
    ],
)
def test_a_unit_column_is_no_value(tmp_path, text):
    assert csv_sheet(tmp_path, text).labelled_values([REGION, TERM]) == {"Region": "North", "Term": 5}


@pytest.mark.parametrize("text", ["Region,(name),North\n", "Region,area,North\nAge,years,5\n"])
def test_a_unit_column_that_nothing_settles_is_an_error(tmp_path, text):
    with pytest.raises(PebbleflowError, match="or a unit"):
        csv_sheet(tmp_path, text).labelled_values([REGION])


def test_a_longer_table_hard_against_the_data_adds_no_rows_unseen(tmp_path):
    with pytest.raises(PebbleflowError, match="another table") as caught:
        csv_sheet(tmp_path, "ID,Amount,Band,Rate\na,1,x,7\n,,y,8\n,,z,9\n").read([ID, AMOUNT])
    assert caught.value.place.endswith("row 3")
    sheet = csv_sheet(tmp_path, "Line,ID,Amount\n1,a,1\n2,,\n")
    assert rows_of(sheet.read([ID, AMOUNT]).table) == [["a", 1], [None, None]]
    assert "From row 3 on" in sheet.notices[0]
