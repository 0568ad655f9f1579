"""Forms that Pebble Stream's reference allows, and array formulas sized for the sample."""

import pytest
from openpyxl.worksheet.formula import ArrayFormula

from pebbleflow.errors import Problems
from tests.compiler.parse.test_directives import note, sheet_of
from tests.helpers.compiling import DATA, EACH, Failed, compiled, records, run
from tests.helpers.workbooks import filled, save_workbook

STEPS = {
    "In": [["Count", "Cap"], [3, 100]],
    "Out": [
        ["N", "Counted", "Sum", "Capped"],
        [1, "=A2>=In!$A$2", "=A2", "=C2>=In!$B$2"],
        *filled(["=A{p}+1", "=A{r}>=In!$A$2", "=C{p}+A{r}", "=C{r}>=In!$B$2"], 3, 4),
    ],
}
STOPS = {"In!A1": EACH, "Out!B1": note("stop(500)"), "Out!D1": note("stop(200)")}


def test_the_first_of_several_stop_columns_ends_the_rows():
    program = compiled(STEPS, STOPS)
    rows = run(program, In=[[2, 100], [9, 10], [150, 5050], [1, 1]])["Out"]
    assert [row for row in rows if row[1] or row[3]] == [
        [2, True, 3, False], [4, False, 10, True], [100, False, 5050, True], [1, True, 1, True],
    ]  # fmt: skip
    assert len(rows) == 107
    assert '"Counted" or "Capped"' in str(sheet_of(program, "Out"))
    with pytest.raises(Failed, match="no TRUE in 200 rows"):
        run(program, In=[[300, 1e9]])


def test_a_header_that_nothing_fills_is_blank_unless_it_looks_like_a_slip():
    def with_headers(*rows):
        return compiled({"Data": DATA, "Out": rows}, {"Out!A1": note("from(Data)")})

    assert run(with_headers(["Key", "Notes"]), Data=records(2))["Out"] == [["k1", None], ["k2", None]]
    for rows in [["Key", "Amuont"]], [["Key", "Notes"], ["a", "typed"]], [["Notes"]]:
        with pytest.raises(Problems, match="Nothing fills"):
            with_headers(*rows)


def test_a_formula_may_have_a_source_header_in_another_case():
    program = compiled({"Data": DATA, "Out": [["Key", "amount"], [None, "=LEN(A2)"]]}, {"Out!A1": note("from(Data)")})
    assert run(program, Data=records(1))["Out"] == [["k1", 2]]


@pytest.mark.parametrize("header", [2024, "2024"])
@pytest.mark.parametrize("values", [(1, 2), ("x", "y")])
def test_a_number_may_head_a_column(header, values):
    rows = [["a", values[0]], ["b", values[1]]]
    sheets = {"Data": [["Key", 2024], *rows], "Out": [["Key", header]]}
    assert run(compiled(sheets, {"Out!A1": note("from(Data)", 'sort("2024":desc)')}))["Out"] == rows[::-1]


@pytest.mark.parametrize("rows", ["from(Data)", "match-rows(Data)"])
@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("number", ["12", "1.5", 3], [12, 1.5, 3]),
        ("text", [7, "a", 0.5], ["7", "a", "0.5"]),
        ("boolean", ["true", "FALSE", 1], [True, False, True]),
        ("date", ["2024-1-2", "2024/01/02", "1/2/2024", "01-02-2024", 45293], [45293] * 5),
    ],
)
def test_a_type_converts_what_is_calculated_or_transformed(rows, kind, given, expected):
    out = [["Value"]] if rows.startswith("from") else [["Value"], ["=Data!B2"]]
    data = [["Key", "Value"], *(["k", value] for value in given)]
    got = [value for (value,) in run(compiled({"Data": data, "Out": out}, {"Out!A1": note(rows, kind)}))["Out"]]
    assert [(value, isinstance(value, bool)) for value in got] == [(v, isinstance(v, bool)) for v in expected]


def test_a_type_keeps_blanks_and_fails_on_what_does_not_fit():
    sheets = {"Data": [["Key", "Value"], ["a", "1"]], "Out": [["Key", "Value"]]}
    program = compiled(sheets, {"Out!A1": note("from(Data)"), "Out!B1": note("number")})
    assert run(program, Data=[["a", None], ["b", "2"]])["Out"] == [["a", None], ["b", 2]]
    with pytest.raises(Failed, match="Out!B2"):
        run(program, Data=[["a", "many"]])


@pytest.mark.parametrize("count", [1, 2, 7])
def test_an_array_formula_over_the_sample_rows_grows(count):
    amounts = range(1, count + 1)
    beside = [[*DATA[0], "Big"], [*DATA[1], ArrayFormula("C2:C4", "=IF(B2:B4>1,B2:B4+MAX(B2:B4),0)")], *DATA[2:]]
    rows = run(compiled({"Data": beside}), Data=records(count))["Data"]
    assert [row[2] for row in rows] == [n + count if n > 1 else 0 for n in amounts]
    apart = {"Data": DATA, "Out": [["X"], [ArrayFormula("A2:A4", "=Data!B2:B4*2")]]}
    assert run(compiled(apart), Data=records(count))["Out"] == [[2 * n] for n in amounts]


@pytest.mark.parametrize("formula", ["=SUM(B2:B4)", "=LARGE(B2:B4,{1;2;3})", "=B2:B4*ROW(1:3)"])
def test_an_array_formula_of_a_fixed_height_is_refused(formula):
    with pytest.raises(Problems, match="array formula"):
        compiled({"Data": [[*DATA[0], "X"], [*DATA[1], ArrayFormula("C2:C4", formula)], *DATA[2:]]})


def test_several_stops_and_a_type_can_be_explained(cli, tmp_path):
    book = save_workbook(tmp_path / "P.xlsx", STEPS, STOPS | {"Out!C1": note("number")})
    cli("init")
    cli("add", book)
    cli("run", "P")
    cli("explain", "last", "P", "--row", "2", "-o", tmp_path / "why.xlsx")


def test_a_cell_may_name_a_sheet_or_a_column():
    sheets = {"Data": DATA, "Setup": [["Sheet", "Data"], ["By", "Amount"], ["Test", ">1"]], "Out": [["Key"]]}
    notes = {"Out!A1": note("from(Setup!B1)", "filter(Setup!B2, Setup!B3)", "sort(Setup!$B$2:desc)")}
    assert run(compiled(sheets, notes), Data=records(3))["Out"] == [["k3"], ["k2"]]
    with pytest.raises(Problems, match="a run could change"):
        compiled(sheets | {"Out": [["Key", "By"], [None, "=Setup!$B$2"]]}, notes)
