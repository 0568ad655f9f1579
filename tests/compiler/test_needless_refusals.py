"""Workbooks that only look as if they had another input, a lookup table or a spilling result."""

import pytest
from openpyxl.worksheet.formula import ArrayFormula

from tests.helpers.compiling import DATA, EACH, compiled, records, run


@pytest.mark.parametrize(("formula", "expected"), [("SUM(M!3:3)", 30), ("SUM(M!A3:D3)", 30), ("SUM(M!3:4)", 75)])
def test_whole_rows_of_a_model_do_not_make_its_labels_an_input(formula, expected):
    lines = [[label, *(f"=Data!$B$2*{c}$1*{n}" for c in "BCD")] for n, label in enumerate(["Sales", "Cost"], 1)]
    model = [["Month", 0, 1, 2], *lines, ["Tax", *(f"={c}2+{c}3" for c in "BCD")]]
    sheets = {"Data": DATA[:2], "M": model, "Out": [["Key", "Sum"], ["=Data!A2", f"={formula}"]]}
    program = compiled(sheets, {"Data!A1": EACH})

    assert [given.name for given in program.inputs] == ["Data"]
    assert run(program, Data=[["k", 5]])["Out"] == [["k", expected]]


@pytest.mark.parametrize("above", [[], [["Rate", 0.1]], [["Name", "Value"]]])
def test_settings_are_offered_beside_a_calculated_indirect(above):
    row = len(above) + 1
    sheets = {
        "Data": DATA[:2],
        "P": [*above, ["Sheet", "North"], ["N", 2]],
        "North": [["K", "V"], ["x", 1], ["y", 2]],
        "Out": [["Key", "V"], ["=Data!A2", f'=INDIRECT(P!$B${row}&"!B"&P!$B${row + 1})']],
    }
    program = compiled(sheets, {"Data!A1": EACH})

    assert [parameter.field.name for parameter in program.parameters] == ["Sheet", "N"]


@pytest.mark.parametrize(
    ("formula", "beside", "expected"),
    [
        ("SUM({0})", "=W!D1", [[6, 7]]),
        ("ROUND(-SUM({0})/ROWS({0}),1)", "=W!D1", [[-2, 7]]),
        ('COUNTIF({0},">1")', "=W!D1", [[2, 7]]),
        ('COUNTIF({0},">"&{0})', "=W!$D$1", [[2, 7], [1, 7], [0, 7]]),
        ("{0}/MAX({0})*3", "=W!$D$1", [[1, 7], [2, 7], [3, 7]]),
    ],
)
def test_a_dynamic_formula_makes_rows_only_if_it_can_give_several_values(formula, beside, expected):
    sheets = {
        "Data": DATA,
        "W": {"A1": "Sorted", "A2": ArrayFormula("A2:A4", "=_xlfn._xlws.SORT(Data!B2:B4)"), "D1": "=3+4"},
        "Out": [["A", "B"], [ArrayFormula("A2", "=" + formula.format("_xlfn.ANCHORARRAY(W!$A$2)")), beside]],
    }

    assert run(compiled(sheets, dynamic=True), Data=records(3))["Out"] == expected
