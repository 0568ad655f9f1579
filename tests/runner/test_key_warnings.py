"""Transforms warn of keys that differ only by case or outer spaces, alike for any batching."""

import pytest

from tests.compiler.parse.test_directives import note
from tests.helpers.sizes import run_sized
from tests.helpers.workbooks import save_workbook

CASE, SPACES = "case, and count as one", "outer spaces, and count as two"
ROWS = [(1, "ann"), (2, "Bo"), (2, "Cy"), (3, "Cy"), (3, "CY"), (3, "Bo "), (3, "Bo"), (4, "BO"), (4, "bo")]


@pytest.mark.parametrize("batch_size", [1, 2, 100])
@pytest.mark.parametrize(
    ("lines", "rows", "twins"),
    [
        (["from(Data)", "group(Key)"], ROWS, [("Cy", "CY", CASE), ("Bo ", "Bo", SPACES)]),
        (["from(Data)", "group(Key)"], [(1, "Bo"), (1, "BO")] * 20, [("Bo", "BO", CASE)]),
        (["from(Data)", "group(Key)"], [(1, "Bo"), (1, "Bo"), (2, "BO"), (3, "Bo ")], []),
        (["from(Data)", "join(Rates)"], ROWS, [("ann", "Ann", CASE), ("Bo ", "Bo", SPACES)]),
        (["from(Rates)", "join(Data)"], ROWS[1:], [("Bo", "BO", CASE), ("Bo", "Bo ", SPACES)]),
        (["from(Data)", "join(Rates)"], [(1, "Bo"), (2, "Ann"), (2, "Di ")], []),
    ],
)
def test_the_first_twins_of_each_kind_are_named(workspace, tmp_path, lines, rows, twins, batch_size):
    sheets = {"Data": [["Id", "Key"], [1, "Bo"]], "Rates": [["Key", "Rate"], ["Bo", 1], ["Ann", 2]], "Out": [["Key"]]}
    book = save_workbook(tmp_path / "P.xlsx", sheets, {"Data!A1": note("workflow-group"), "Out!A1": note(*lines)})
    data = {"Data": [{"Id": id, "Key": key} for id, key in rows]}
    if "Rates" in "".join(lines):
        data["Rates"] = [{"Key": "Bo", "Rate": 1}, {"Key": "Ann", "Rate": 2}]

    notices = run_sized(workspace, book, data, batch_size=batch_size).record.notices

    directive = lines[1].partition("(")[0]
    assert [notice for notice in notices if "differ only" in notice] == [
        f'P: The Key keys "{one}" and "{other}" differ only by {how} in {directive} on Out.'
        for one, other, how in twins
    ]
