"""A sheet of parameters whose columns are the other way round."""

import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.values import ColumnType, Field
from tests.helpers.tables import sheet_at

FIELDS = [Field("Bonus", ColumnType.NUMBER), Field("Region", ColumnType.TEXT)]


def read(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return sheet_at(tmp_path / "a.csv").labelled_values(FIELDS)


@pytest.mark.parametrize(
    "text, bonus",
    [
        ("Value,Parameter\n250,Bonus\nNorth,Region\n", 250),
        ("Value,Parameter,Remark\n250,Bonus,\nNorth,Region,Ask Ann\n", 250),
        ("Name,Value,Name,Choice\nBonus,250,,\nOther,1,Region,North\n", 250),
        ("1,Bonus,\n2,Region,North\n", None),
        ("No,Parameter,Value\n1,Bonus,\n2,Region,North\n", None),
    ],
)
def test_values_are_found_on_either_side(tmp_path, text, bonus):
    assert read(tmp_path, text) == {"Bonus": bonus, "Region": "North"}


@pytest.mark.parametrize("text", ["250,Bonus\nNorth,Region\n", "Amount,Name\n250,Bonus\n"])
def test_with_no_heading_they_are_not_taken_for_blanks(tmp_path, text):
    with pytest.raises(PebbleflowError, match=r'"Bonus" could be blank, or have the value before it'):
        read(tmp_path, text)
