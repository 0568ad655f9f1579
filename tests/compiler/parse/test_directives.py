"""Transforms, checks and the other directives, as parts of whole pebbles."""

import pytest

from pebbleflow.compiler import describe
from pebbleflow.errors import Problems
from tests.helpers.compiling import DATA, Failed, compiled, records, run
from tests.helpers.workbooks import filled

LENGTHS = (0, 1, 2, 3, 7)
MODES = ("all", "each", "group")


def note(*lines):
    return "\n".join(f"pebblestream:{line}" for line in lines)


def executions(mode, rows):
    """How `run` divides the rows. A group is never empty, but `run` takes an empty one too."""
    return [[row] for row in rows] if mode == "each" else [rows]


def sheet_of(program, name):
    return next(sheet for sheet in describe(program).sheets if sheet.name == name)


SAMPLES = {
    "one formula and no sample": [[None, None, "=A2*2"]],
    "a whole sample": [[n, "old", f"=A{n}*2"] for n in (2, 3, 4)],
    "formulas short of the sample": [[9, "old", "=A2*2"], [8, "stale"], [7, "past"]],
    "formulas beyond the sample": [[9, "old", "=A2*2"], *([None, None, f"=A{n}*2"] for n in range(3, 12))],
    "a formula only beyond the sample": [[9, "old"], [8, "stale"], [None, None, "=A4*2"]],
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sample", SAMPLES)
def test_headers_pick_the_columns_and_formulas_fill_down_to_the_rows(sample, mode):
    program = compiled(
        {"Data": DATA, "Big": [["amount", "Key", "Twice"], *SAMPLES[sample]]},
        {
            "Data!A1": note(f"workflow-{mode}"),
            "Big!A1": note("from(Data)", 'filter(Amount, ">1")', "sort(Amount:desc)"),
        },
    )
    for count in LENGTHS:
        kept = [row for rows in executions(mode, records(count)) for row in reversed(rows) if row[1] > 1]
        assert run(program, Data=records(count)) == {"Big": [[amount, key, amount * 2] for key, amount in kept]}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sample", [[], [["x", 1], ["y", 2], ["z", 3]]])
def test_sheets_follow_a_transformed_one_and_ranges_on_it_grow(sample, mode):
    sheets = {
        "Shares": [["Share"], *filled(["=Second!B{r}/SUM(Second!B$2:B$4)"], 2, 4)],
        "Second": [["Key", "Value"], *sample],
        "First": [["Key", "Amount"]],
        "Data": DATA,
    }
    notes = {"First!A1": note("from(Data)"), "Second!B1": note("from(First)", "header-map(Amount, Value)")}
    program = compiled(sheets, notes | {"Data!A1": note(f"workflow-{mode}")})
    assert [sheet.role for sheet in describe(program).sheets] == ["output", "working", "working", "input"]
    for count in LENGTHS:
        shares = [[n / sum(m for _, m in rows)] for rows in executions(mode, records(count)) for _, n in rows]
        assert run(program, Data=records(count)) == {"Shares": shares}


@pytest.mark.parametrize(("count", "rows"), [(0, 0), (2, 2), (3, 3), (7, 3)])
def test_stop_follows_the_transforms(count, rows):
    sheets = {"Data": DATA, "Until": [["Amount", "Done"], [None, "=SUM(A$2:A2)>=6"]]}
    program = compiled(sheets, {"Until!A1": note("from(Data)"), "Until!B1": note("stop")})
    assert run(program, Data=records(count))["Until"] == [[n, n == 3] for n in range(1, rows + 1)]


def test_cells_are_arguments_and_change_no_role():
    sheets = {
        "Data": DATA,
        "Inputs": [["Least", ">=2"], ["Most rows", 4]],
        "Top": [["Largest"], ["=MAX(Data!B:B)"]],
        "Kept": [["Key"]],
        "Count": [["N", "Done"], ["=ROW()-1", "=A2>=Top!$A$2"]],
        "Best": [["Key"]],
    }
    notes = {
        "Kept!A1": note("from(Data)", "filter(Amount, Inputs!B1)"),
        "Best!A1": note("from(Data)", "filter(Amount, Top!A2)"),
        "Count!B1": note("stop(Inputs!B2)"),
    }
    program = compiled(sheets, notes)
    assert [parameter.field.name for parameter in program.parameters] == ["Least", "Most rows"]
    result = run(program, Data=records(3))
    assert (result["Kept"], result["Best"], len(result["Count"])) == ([["k2"], ["k3"]], [["k3"]], 3)
    with pytest.raises(Failed, match="no TRUE in 4 rows"):
        run(program, Data=records(5))
    del sheets["Count"], notes["Count!B1"]
    assert sheet_of(compiled(sheets, notes), "Top").role == "output"


@pytest.mark.parametrize(
    ("left", "right", "directive", "is_lookup"),
    [
        ("aab", "ab", "join(Other)", True),
        ("aab", "ab", "outer-join(Other, Key, Key)", True),
        ("ab", "ab", "join(Other)", False),
        ("ab", "aab", "join(Other)", False),
        ("aab", "aAb", "join(Other)", False),
        ("aab", "ab", "cartesian-product(Other)", False),
    ],
)
def test_a_joined_table_keeps_its_stored_rows_only_if_many_rows_look_up_one(left, right, directive, is_lookup):
    sheets = {
        "Data": [["Key", "Amount"], *([key, 1] for key in left)],
        "Other": [["Key", "Rate"], *([key, 2] for key in right)],
        "Both": [["Amount", "Rate"]],
    }
    program = compiled(sheets, {"Both!A1": note("from(Data)", directive)})
    assert [given.is_lookup for given in program.inputs] == [False, is_lookup]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("place", ["Data!B1", "Work!A1", "Idle!A1", "Out!A1"])
def test_checks_run_on_every_kind_of_sheet(place, mode):
    sheets = {
        "Data": DATA,
        "Work": [["Amount"]],
        "Out": [["Amount"], *filled(["=Work!A{r}"], 2, 4)],
        "Idle": [["Amount"]],
    }
    notes = {"Data!A1": note(f"workflow-{mode}"), "Work!A1": note("from(Data)"), "Idle!A1": note("from(Data)")}
    notes[place] = notes.get(place, "") + "\n" + note('allowed-values("<5")')
    program = compiled(sheets, notes)
    for count in (0, 1, 4):
        assert run(program, Data=records(count))["Out"] == [[n] for n in range(1, count + 1)]
    with pytest.raises(Failed, match=f"allowed-values .*{place[:-1]}"):
        run(program, Data=records(7))


def test_a_pebble_may_only_check():
    program = compiled({"Data": DATA, "Copy": DATA}, {"Data!A1": note("unique", "identical-columns(Copy)")})
    assert [(given.name, given.is_lookup) for given in program.inputs] == [("Data", False), ("Copy", False)]
    assert "only runs its checks" in describe(program).notices[0]
    assert sheet_of(program, "Data").checks == ("Key: unique", "Key: identical-columns(Copy)")
    assert run(program, Data=records(5), Copy=records(5)) == {}
    with pytest.raises(Failed, match="identical-columns"):
        run(program, Data=records(5), Copy=records(4))


def test_types_come_from_a_directive_then_the_sample_then_the_source():
    sheets = {
        "Data": [["Code", "Day", "Price", "Cost"], [1, 45000, 2.5, 3]],
        "Out": [["Code", "Day", "Price", "Cost"], [None, None, None, 1]],
    }
    notes = {"Data!A1": note("text"), "Data!B1": note("date"), "Out!A1": note("from(Data)")}
    program = compiled(sheets, notes, {"Data!C2": "0.00", "Data!D2": "0.0", "Out!D2": "0%"})
    assert [(field.type, field.number_format) for field in program.outputs[0].fields] == [
        ("text", "General"), ("date", "yyyy-mm-dd"), ("number", "0.00"), ("number", "0%"),
    ]  # fmt: skip
    assert sheet_of(program, "Out").transforms == ("from(Data)",)


@pytest.mark.parametrize(
    ("stored", "first_row"),
    [([], 3), ([["ID", "EUR"], ["x", 1]], 3), ([["x", 1]], 2), ([["x"]], 2)],
)
def test_from_inherits_header_count(stored, first_row):
    sheets = {"Data": [DATA[0], ["ID", "EUR"], *DATA[1:]], "Out": [DATA[0], *stored]}
    program = compiled(sheets, {"Data!A1": note("header-count(2)"), "Out!A1": note("from(Data)")})
    assert program.sheets[1].table.first_row == first_row
    assert run(program) == {"Out": DATA[1:]}
    assert run(program, Data=records(5)) == {"Out": records(5)}


@pytest.mark.parametrize(
    ("notes", "one", "two"),
    [
        ({"Data!A1": "div/0(spreadsheet)"}, [1, 1], [1]),
        ({"Data!A1": "div/0(spreadsheet, 5)", "One!A1": "div/0(worksheet, 7)"}, [8, 8], [6]),
        ({"Two!A1": "div/0(worksheet)", "One!A1": "div/0(worksheet, 7)", "One!B1": "div/0(column, 2)"}, [8, 3], [1]),
    ],
)
def test_the_narrowest_div0_applies(notes, one, two):
    formula = "=1+6/Data!$B{r}"
    sheets = {"Data": DATA, "One": [["A", "B"], *filled([formula] * 2, 2, 4)], "Two": [["A"], *filled([formula], 2, 4)]}
    program = compiled(sheets, {place: note(line) for place, line in notes.items()})
    assert run(program, Data=[["a", 0], ["b", 2]]) == {"One": [one, [4, 4]], "Two": [two, [4]]}


@pytest.mark.parametrize(
    ("out", "lines", "expected"),
    [
        ([["Key", "Amount"], ["a", "=1+Data!B2"]], ["from(Data)"], ["Out!B2: This is a formula"]),
        ([["Key", "Amuont"]], ["from(Data)"], ['Did you mean "Amount"?']),
        ([["Key"]], ["from(Data)", "group(Key)", "sum(Amount, Total)"], ['write the column "Total"']),
        ([["Key", "Totl"]], ["from(Data)", "group(Key)", "sum(Amount, Total)"], ['Did you mean "Total"?']),
        ([["Key"]], ["from(Dta)", "sort(Key)"], ['Did you mean "Data"?']),
        ([["Key"]], ["frm(Data)", "sort(Key)"], ['Did you mean "from"?']),
        ([["Key"]], ["from(Out)"], ["takes its rows from itself"]),
        ([["Key"]], ["from(Next)"], ['in a circle with "Next"']),
        ([["Key"]], ["from(Notes)"], ["marked ignore"]),
        ([["Key"]], ["from(Data)", "match-rows(Data)"], ["cannot also be matched"]),
        ([["Key"]], ["from(Data)", "filter(Key, Inptus!A1)"], ['no sheet "Inptus"']),
        ([["Key"]], ["from(Data)", "text", "date"], ["both text and date"]),
        ([["Key"]], ["from(Data)", "div/0(column)", "div/0(column, 1)"], ["Another div/0"]),
        ([["Key"], ["a"]], ["header-count(9)"], ["before its 9 header rows"]),
        ([["Key", "Amt"]], ["from(Data)", "identical-columns(Dat)"], ['fills the column "Amt"', 'no sheet "Dat"']),
    ],
)
def test_each_slip_is_one_problem(out, lines, expected):
    sheets = {"Data": DATA, "Out": out, "Next": [["Key"]], "Last": [["N"], ["=COUNTA(Next!A:A)"]], "Notes": DATA}
    with pytest.raises(Problems) as caught:
        compiled(sheets, {"Out!A1": note(*lines), "Next!A1": note("from(Out)"), "Notes!A1": note("ignore")})
    problems = list(map(str, caught.value.problems))
    assert len(problems) == len(expected) and all(map(str.__contains__, problems, expected)), problems


@pytest.mark.parametrize(
    ("kind", "stored", "expected"),
    [("text", 12, "12"), ("number", "12.5", 12.5), ("boolean", "true", True), ("date", "01/02/2026", 46024)],
)
def test_a_type_directive_converts_the_sample(kind, stored, expected):
    sheets = {"Data": [["Id", "Value"], [1, stored]], "Out": [["Value"]]}
    notes = {"Data!B1": note(kind), "Out!A1": note("from(Data)")}
    assert run(compiled(sheets, notes)) == {"Out": [[expected]]}
    if kind != "text":
        with pytest.raises(Problems, match="Data!B2"):
            compiled(sheets | {"Data": [["Id", "Value"], [1, "soon"]]}, notes)


@pytest.mark.parametrize(
    ("rows", "at", "expected"),
    [
        ([["Report"], ["Amount"]], "A2", [[1], [2]]),
        ([["Report"], [], ["Key", "Amount"], ["x", 5]], "A1", records(2)),
        ([["Amount", "So far"], [7, "=SUM(A$2:A2)"], [8], [9]], "A1", [[1, 1], [2, 3]]),
        ([["Amount", "All"], [7, "=SUM(Data!B:B)"], [8], [9]], "A1", [[1, 3], [2, 3]]),
        ([["Key", None, "Amount"]], "A1", records(2)),
        ([["Key", "Amount"], ["x", 5], ["y", 6], ["Total", "=SUM(B2:B3)"]], "B1", records(2)),
    ],
)
def test_the_table_of_a_transformed_sheet_is_found(rows, at, expected):
    assert (
        run(compiled({"Data": DATA, "Out": rows}, {f"Out!{at}": note("from(Data)")}), Data=records(2))["Out"]
        == expected
    )


def test_a_sample_row_that_looks_like_a_note_is_replaced_too():
    sample = [["Amount", "Key"], [1, "x"], [2, "y"], [None, "a key of very many words"]]
    sheets = {"Data": DATA, "Work": sample, "Out": [["Cells"], ["=COUNTA(Work!B:B)"]]}
    assert run(compiled(sheets, {"Work!A1": note("from(Data)")}), Data=records(4)) == {"Out": [[5]]}


def test_a_check_that_cannot_fail_is_pointed_out():
    sheets = {"Data": DATA, "Out": [["Double"], ["=Data!B2*2"]]}
    program = compiled(sheets, {"Data!A1": "pebblestream:workflow-each\npebblestream:unique"})
    assert "The unique check cannot fail" in program.sheets[0].notes.notices[0]
