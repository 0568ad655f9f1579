"""A pebble written on three sample rows gives the right answer for none, fewer and more."""

import pytest
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from tests.helpers.compiling import DATA, EACH, GROUP, MATCH, Failed, compiled, records, run
from tests.helpers.workbooks import filled

LENGTHS = pytest.mark.parametrize("n", [0, 1, 2, 3, 7])
DOUBLE = [["Double"], *filled(["=Data!B{r}*2"], 2, 4)]


def upto(n):
    return range(1, n + 1)


def total(n):
    return n * (n + 1) // 2


def doubled(n):
    return [[2 * i] for i in upto(n)]


def reading(rows):
    return [["Double"], *([f"=Data!B{row}*2"] for row in rows)]


# The sheets beside Data (or in its place), and the rows of Out for n supplied rows.
LAYOUTS = {
    "follows": ({"Out": DOUBLE}, doubled),
    "filled in advance": (
        {"Out": [["Double"], *filled(['=IF(Data!A{r}="","",Data!B{r}*2)'], 2, 50)]},
        doubled,
    ),
    "titles over the data": ({"Data": [["Sales"], ["in euros"], [], *DATA], "Out": reading([5, 6, 7])}, doubled),
    "title hard against the header": ({"Data": [["Sales"], *DATA], "Out": reading([3, 4, 5])}, doubled),
    "titles over the result": ({"Out": [["Report"], [], *DOUBLE]}, doubled),
    "settings over the data": (
        {
            "Data": [["Currency", "EUR"], ["Rate", 2], [], *DATA],
            "Out": [["X"], *filled(["=Data!B{r}*Data!$B$2"], 5, 7)],
        },
        doubled,
    ),
    "empty row in the sample": ({"Data": [*DATA[:2], [], *DATA[2:]], "Out": reading([2, 3, 4, 5])}, doubled),
    "empty row in both": (
        {"Data": [*DATA[:2], [], *DATA[2:]], "Out": [*reading([2]), [], *reading([4, 5])[1:]]},
        doubled,
    ),
    "empty row before the last": (
        {"Data": [*DATA[:3], [], DATA[3]], "Out": [*reading([2, 3]), [], ["=Data!B5*2"]]},
        doubled,
    ),
    "units under the header": ({"Data": [DATA[0], [None, "EUR"], *DATA[1:]], "Out": reading([3, 4, 5])}, doubled),
    "typed total": ({"Data": [*DATA, ["Total", 600]], "Out": [["All"], ["=Data!B5"]]}, lambda n: [[total(n)]]),
    "note under the data": ({"Data": [*DATA, [], ["From the ledger"]], "Out": DOUBLE}, doubled),
    "note hard under the data": ({"Data": [*DATA, ["Source: ledger"]], "Out": DOUBLE}, doubled),
    "totals under the data": ({"Data": [*DATA, ["Total", "=SUM(B2:B4)"]], "Out": DOUBLE}, doubled),
    "totals under the result": ({"Out": [*DOUBLE, ["=SUM(A2:A4)"]]}, doubled),
    "count under the data": ({"Data": [*DATA, ["Count", "=COUNTA(A2:A4)"]], "Out": DOUBLE}, doubled),
    "total of the source under the result": (
        {"Out": [DATA[0], *filled(["=Data!A{r}", "=Data!B{r}"], 2, 4), ["Total", "=SUM(Data!B2:B4)"]]},
        records,
    ),
    "a record called Total": ({"Data": [*DATA, ["Total", 5], ["z", 1]], "Out": reading(range(2, 7))}, doubled),
    "empty row between header and text": (
        {"Data": [["Key", "Name"], [], ["a", "x"], ["b", "y"]], "Out": reading([3, 4])},
        doubled,
    ),
    "title hard against one column": ({"Out": [["Report"], *DOUBLE]}, doubled),
    "remark beside a formula": ({"Data": DATA[:2], "Out": [["X"], ["=Data!B2*2", "fill down"]]}, doubled),
    "typed copy of a column": (
        {"Out": [DATA[0], *([key, f"=Data!B{r}"] for r, key in enumerate("abc", 2))]},
        records,
    ),
    "closing figure in the totals row": (
        {"Out": [["X", "Y"], *filled(["=Data!B{r}", "=N(B{p})+A{r}"], 2, 4), ["=SUM(A2:A4)", "=B4"]]},
        lambda n: [[i, total(i)] for i in upto(n)],
    ),
    "first row of a backward recurrence": (
        {"Calc": [["X"], *([f"=Data!B{r}+A{r + 1}"] for r in (2, 3, 4))], "Out": [["All"], ["=N(Calc!A2)"]]},
        lambda n: [[total(n)]],
    ),
    "larger lookup table under the data": (
        {
            "Data": [*DATA, [], ["From", "By"], *([start, 2] for start in range(0, 900, 100))],
            "Out": [["All"], ["=SUM(Data!B2:B4)*VLOOKUP(850,Data!A7:B15,2)"]],
        },
        lambda n: [[2 * total(n)]],
    ),
    "one sample row": ({"Data": DATA[:2], "Out": DOUBLE[:2]}, doubled),
    "no sample rows": ({"Data": DATA[:1], "Out": DOUBLE}, doubled),
    "chain": (
        {"Out": [["X"], *filled(["=Calc!A{r}+1"], 2, 9)], "Calc": DOUBLE},
        lambda n: [[2 * i + 1] for i in upto(n)],
    ),
    "differences": (
        {"Out": [["Step"], *([f"=Data!B{r + 1}-Data!B{r}"] for r in (2, 3))]},
        lambda n: [[1]] * max(n - 1, 0),
    ),
    "looking ahead": (
        {"Out": [["Sum"], *([f"=Data!B{r + 1}+Data!B{r}"] for r in (2, 3, 4))]},
        lambda n: [[i + (i + 1) * (i < n)] for i in upto(n)],
    ),
    "opening row": (
        {"Out": [["Balance"], [50], *filled(["=A{p}+Data!B{p}"], 3, 5)]},
        lambda n: [[50 + total(i)] for i in range(n + 1)],
    ),
    "first row differs": (
        {"Out": [["Running"], ["=Data!B2"], *filled(["=A{p}+Data!B{r}"], 3, 4)]},
        lambda n: [[total(i)] for i in upto(n)],
    ),
    "two sample rows, the first differs": (
        {"Data": DATA[:3], "Out": [["Running"], ["=Data!B2"], ["=A2+Data!B3"]]},
        lambda n: [[total(i)] for i in upto(n)],
    ),
    "expanding range": (
        {"Out": [["Running"], *filled(["=SUM(Data!B$2:B{r})"], 2, 4)]},
        lambda n: [[total(i)] for i in upto(n)],
    ),
    "shrinking range": (
        {"Out": [["Left"], *filled(["=SUM(Data!B{r}:B$4)"], 2, 4)]},
        lambda n: [[total(n) - total(i - 1)] for i in upto(n)],
    ),
    "constant repeats": (
        {"Out": [["Unit", "X"], *filled(["EUR", "=Data!B{r}"], 2, 4)]},
        lambda n: [["EUR", i] for i in upto(n)],
    ),
    "share of a totals row": (
        {"Data": [*DATA, [], ["Total", "=SUM(B2:B4)"]], "Out": [["Share"], *filled(["=Data!B{r}/Data!$B$6"], 2, 4)]},
        lambda n: [[i / total(n)] for i in upto(n)],
    ),
    "share of its own totals row": (
        {"Out": [["X", "Share"], *filled(["=Data!B{r}", "=A{r}/A$5"], 2, 4), ["=SUM(A2:A4)"]]},
        lambda n: [[i, i / total(n)] for i in upto(n)],
    ),
    "rate under the data": (
        {"Data": [*DATA, [], ["Rate", 2], ["Other", 9]], "Out": [["X"], *filled(["=Data!B{r}*Data!$B$6"], 2, 4)]},
        doubled,
    ),
    "side cell": (
        {"Data": [*DATA[:3], ["c", 300, None, "Rate", 2]], "Out": [["X"], *filled(["=Data!B{r}*Data!$E$4"], 2, 4)]},
        doubled,
    ),
    "side formula": (
        {
            "Data": [DATA[0], DATA[1], ["b", 200, None, "All", "=SUM(B2:B4)"], DATA[3]],
            "Out": [["X"], *filled(["=Data!$E$3-Data!B{r}"], 2, 4)],
        },
        lambda n: [[total(n) - i] for i in upto(n)],
    ),
    "side cell against the table": (
        {
            "Data": [[*DATA[0], "Rate"], [*DATA[1], 2], *DATA[2:]],
            "Out": [["X"], *filled(["=Data!B{r}*Data!$C$2"], 2, 4)],
        },
        doubled,
    ),
    "lookup table beside the data": (
        {
            "Data": [
                [*row, None, *side] for row, side in zip(DATA, [["From", "By"], [0, 2], [5, 3], [9, 4]], strict=True)
            ],
            "Out": [["X"], *filled(["=Data!B{r}*VLOOKUP(Data!B{r},Data!$D$2:$E$4,2)"], 2, 4)],
        },
        lambda n: [[i * (2 if i < 5 else 3)] for i in upto(n)],
    ),
    "spacer column": (
        {"Out": [["X", None, "Y"], *([f"=Data!B{r}", None, f"=A{r}*2"] for r in (2, 3, 4))]},
        lambda n: [[i, 2 * i] for i in upto(n)],
    ),
    "helper column with no header": (
        {"Out": [["X", "Y"], *filled(["=Data!B{r}", "=C{r}+1", "=A{r}*2"], 2, 4)]},
        lambda n: [[i, 2 * i + 1, 2 * i] for i in upto(n)],
    ),
    "headers that are formulas": (
        {"Out": filled(["=Data!A{r}", "=Data!B{r}"], 1, 4)},
        records,
    ),
    "column cut down to the formula's row": ({"Out": [["X"], *[["=Data!$B$2:$B$4*2"]] * 3]}, doubled),
    "whole column cut down": ({"Out": [["X"], *[["=ROUND(Data!B:B*2,0)"]] * 3]}, doubled),
    "bands that end in a typed limit": (
        {
            "Bands": [["From", "To", "By"], [0, "=A3-1", 2], [50, "=A4-1", 3], [90, "=A5-1", 4], [99, 999, 5]],
            "Out": [["X"], *filled(["=Data!B{r}*VLOOKUP(Data!B{r},Bands!$A$2:$C$5,3)"], 2, 4)],
        },
        doubled,
    ),
    "summary with a line for the rest": (
        {
            "Out": [
                ["Key", "Sum"],
                *([f"k{r}", f"=SUMIF(Data!A:A,A{r},Data!B:B)"] for r in (2, 3)),
                ["Rest", "=SUM(Data!B:B)-B2-B3"],
            ]
        },
        lambda n: [["k2", 2 * (n > 1)], ["k3", 3 * (n > 2)], ["Rest", total(n) - 2 * (n > 1) - 3 * (n > 2)]],
    ),
    "only the total is read": (
        {"Data": [*DATA, ["Total", "=SUM(B2:B4)"]], "Out": [["All"], ["=Data!B5"]]},
        lambda n: [[total(n)]],
    ),
    "sum": ({"Out": [["All"], ["=SUM(Data!B2:B4)"]]}, lambda n: [[total(n)]]),
    "sum of one sample row": ({"Data": DATA[:2], "Out": [["All"], ["=SUM(Data!B2:B2)"]]}, lambda n: [[total(n)]]),
    "range past the sample": ({"Out": [["All"], ["=SUM(Data!$B$2:$B$5)"]]}, lambda n: [[total(n)]]),
    "range inside the sample": (
        {"Out": [["Two", "All"], ["=SUM(Data!B2:B3)", "=SUM(Data!B:B)"]]},
        lambda n: [[total(min(n, 2)), total(n)]],
    ),
    "range over a template's sample": (
        {"Calc": [["X"], *filled(["=Data!B{r}*2"], 2, 30)], "Out": [["All"], ["=SUM(Calc!A2:A4)"]]},
        lambda n: [[2 * total(n)]],
    ),
    "totals rows": (
        {
            "Data": [*DATA, ["Total", "=SUM(B2:B4)"], ["With tax", "=B5*2"]],
            "Out": [["Figure", "Value"], ["Net", "=Data!B5"], ["Gross", "=Data!B6"]],
        },
        lambda n: [["Net", total(n)], ["Gross", 2 * total(n)]],
    ),
    "statement": (
        {"Out": [["Line", "Value"], ["Sales", "=SUM(Data!B2:B4)"], ["Fee", 5], ["Total", "=SUM(B2:B3)"]]},
        lambda n: [["Sales", total(n)], ["Fee", 5], ["Total", total(n) + 5]],
    ),
    "summary by label": (
        {"Out": [["Key", "Sum"], *([f"k{r}", f"=SUMIF(Data!A$2:A$4,A{r},Data!B$2:B$4)"] for r in (2, 3))]},
        lambda n: [[f"k{i}", i * (i <= n)] for i in (2, 3)],
    ),
}


@LENGTHS
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, n):
    sheets, expected = LAYOUTS[layout]
    assert run(compiled({"Data": DATA, **sheets}), Data=records(n))["Out"] == expected(n)


@LENGTHS
@pytest.mark.parametrize("last_filled", [4, 20])
def test_formulas_beside_the_values(n, last_filled):
    rows = [[*row, f"=B{r}*2"] for r, row in enumerate([*DATA[1:], *[[None, None]] * (last_filled - 4)], 2)]
    program = compiled({"Data": [["Key", "Amount", "Double"], *rows]})
    assert len(program.inputs[0].sample) == 3
    assert run(program, Data=records(n)) == {"Data": [[f"k{i}", i, 2 * i] for i in upto(n)]}


@LENGTHS
def test_excel_table_and_names_grow(n):
    def add(book):
        book["Data"].add_table(Table(displayName="Sales", ref="A1:B5", totalsRowCount=1))
        book.defined_names["Amounts"] = DefinedName("Amounts", attr_text="Data!$B$2:$B$4")

    formulas = ["=SUM(Sales[Amount])", "=SUM(Amounts)", "=Sales[[#Totals],[Amount]]", '=SUM(INDIRECT("Amounts"))']
    sheets = {"Data": [*DATA, ["All", "=SUM(Sales[Amount])"]], "Out": [list("ABCD"), formulas]}
    assert run(compiled(sheets, edit=add), Data=records(n))["Out"] == [[total(n)] * 4]


@LENGTHS
def test_report_on_the_input_sheet(n):
    program = compiled({"Data": [*DATA, ["Total", "=SUM(B2:B4)"]]})
    cells = run(program, Data=records(n))["Data"]
    assert (cells[n + 2, 1], cells[n + 2, 2]) == ("Total", total(n))


@LENGTHS
def test_match_rows_fills_one_row_down(n):
    program = compiled({"Data": DATA, "Out": [["Row", "X"], ["=ROW()-1", "=Data!B2*2"]]}, {"Out!A1": MATCH})
    assert run(program, Data=records(n))["Out"] == [[i, 2 * i] for i in upto(n)]


@pytest.mark.parametrize("n", [1, 2, 7])
@pytest.mark.parametrize(
    ("sheets", "notes", "expected"),
    [
        ({"Out": DOUBLE}, {}, doubled),
        ({"Out": DOUBLE[:2]}, {}, doubled),
        ({"Out": [["X"], ["=Data!$B$2*2"]]}, {}, doubled),
        ({"Out": [["X"], ["=Data!B2*Rates!A2"]], "Rates": [["Rate"], [2]]}, {}, doubled),
        (
            {"Out": [["Extra", "X"], *([5 if r == 3 else None, f"=Data!$B$2+A{r}"] for r in (2, 3, 4))]},
            {},
            lambda n: [[extra, i + (extra or 0)] for i in upto(n) for extra in (None, 5, None)],
        ),
        (
            {"Out": [["X"], ["=Data!B2"], ["=A2*2"], ["=A3*2"]]},
            {},
            lambda n: [[i * factor] for i in upto(n) for factor in (1, 2, 4)],
        ),
        (
            {"Out": [["Period"], [1], ["=A2+1"]]},
            {"Out!A1": "pebblestream:generate-rows(Data!B2)"},
            lambda n: [[period] for i in upto(n) for period in upto(i)],
        ),
        (
            {
                "Calc": [["Period", "Done"], *filled(["=ROW()-1", "=A{r}>=Data!$B$2"], 2, 4)],
                "Out": [["All"], ["=SUM(Calc!A2:A4)"]],
            },
            {"Calc!B1": "pebblestream:stop"},
            lambda n: [[total(i)] for i in upto(n)],
        ),
        (
            {"Out": [["Year", "X"], *([r - 1, f"=A{r}*Data!$B$2"] for r in (2, 3, 4))]},
            {},
            lambda n: [[year, year * i] for i in upto(n) for year in (1, 2, 3)],
        ),
    ],
)
def test_each(sheets, notes, expected, n):
    program = compiled({"Data": DATA, **sheets}, {"Data!A1": EACH, **notes})
    assert run(program, Data=records(n))["Out"] == expected(n)


@pytest.mark.parametrize("n", [1, 2, 7])
@pytest.mark.parametrize(("sample", "notes"), [(4, {}), (2, {"Out!A1": "pebblestream:generate-rows(1)"})])
def test_summary_of_a_group(n, sample, notes):
    out = [["Key", "All"], ["=Data!A2", "=SUM(Data!B:B)"]]
    program = compiled({"Data": DATA[:sample], "Out": out}, {"Data!A1": GROUP, **notes})
    assert run(program, Data=records(n))["Out"] == [["k1", total(n)]]


@pytest.mark.parametrize("n", [1, 2, 7])
@pytest.mark.parametrize(
    ("sheets", "expected"),
    [
        ({"Out": [["X"], [ArrayFormula("A2:A4", "=Data!B2:B4*2")]]}, doubled),
        ({"Out": [["X"], [ArrayFormula("A2", "=Data!B2:B4*2")]]}, doubled),
        (
            {"Out": [["X", "Y"], [ArrayFormula("A2:A4", "=Data!B2:B4"), "=A2*2"], *filled(["", "=A{r}*2"], 3, 9)]},
            lambda n: [[i, 2 * i] for i in upto(n)],
        ),
        ({"Out": [["Key", "Amount"], [ArrayFormula("A2:B4", "=Data!A2:B4")]]}, records),
        (
            {"Calc": [["X"], [ArrayFormula("A2:A4", "=Data!B2:B4*2")]], "Out": [["All"], ["=SUM(Calc!A2:A4)"]]},
            lambda n: [[2 * total(n)]],
        ),
        (
            {"Calc": [["X"], [ArrayFormula("A2:A4", "=Data!B2:B4")]], "Out": [["X"], *filled(["=Calc!A{r}*2"], 2, 4)]},
            doubled,
        ),
    ],
)
def test_dynamic_arrays(sheets, expected, n):
    assert run(compiled({"Data": DATA, **sheets}, dynamic=True), Data=records(n))["Out"] == expected(n)


@pytest.mark.parametrize("n", [1, 2, 7])
def test_dynamic_array_beside_the_values(n):
    data = [[*DATA[0], "Double"], [*DATA[1], ArrayFormula("C2:C4", "=B2:B4*2")], *DATA[2:]]
    assert run(compiled({"Data": data}, dynamic=True), Data=records(n))["Data"] == [
        [f"k{i}", i, 2 * i] for i in upto(n)
    ]


def array_formula(book):
    book["Out"]["A2"] = ArrayFormula("A2:A4", "=Data!B2:B4*ROW(1:3)")


# What is right for the sample's three rows, and cannot be for seven.
GUARDED = {
    "the last row, or row 4": ({"Out": [["Last", "All"], ["=Data!B4", "=SUM(Data!B:B)"]]}, None, r"INDEX\(Data!B2:B4"),
    "range short of the sample": ({"Out": [["Two"], ["=SUM(Data!B2:B3)"]]}, None, "past row 3"),
    "formulas with no header": ({"Calc": DOUBLE[1:], "Out": [["All"], ["=SUM(Calc!A1:A3)"]]}, None, "match-rows"),
    "first row skipped": ({"Out": [["X"], ["=Data!B3"], ["=Data!B4"]]}, None, "skip the first row"),
    "rows by number": ({"Out": [["X"], *[["=INDEX(Data!B:B,ROW())"]] * 3]}, None, "match-rows"),
    "range in text": ({"Out": [["All"], ['=SUM(INDIRECT("Data!B2:B4"))']]}, None, "cannot grow"),
    "array formula": ({"Out": [["X"]]}, array_formula, "fill it down"),
}


@pytest.mark.parametrize("case", GUARDED)
def test_other_lengths_are_refused(case):
    sheets, edit, message = GUARDED[case]
    program = compiled({"Data": DATA, **sheets}, edit=edit)
    assert run(program, Data=records(3))["Out"]
    with pytest.raises(Failed, match=message):
        run(program, Data=records(7))


@pytest.mark.parametrize(
    "sheets",
    [
        {"Out": DOUBLE[:3]},
        {"Data": [*DATA, ["Total", "=SUM(B2:B4)"]], "Out": DOUBLE[:3]},
        {"Calc": DOUBLE, "Out": [["X"], ["=Calc!A2"], ["=Calc!A3"]]},
    ],
)
def test_rows_that_nothing_reads_are_refused(sheets):
    program = compiled({"Data": DATA, **sheets})
    assert run(program, Data=records(2))["Out"] == doubled(2)
    with pytest.raises(Failed, match="match-rows"):
        run(program, Data=records(3))


@pytest.mark.parametrize(
    ("out", "notes"),
    [
        ([["X"], ["=Data!B2+More!B2"]], {"Out!A1": MATCH}),
        ([["X"], *filled(["=Data!B{r}+More!B{r}"], 2, 4)], {}),
        ([["Own", "X"], *([r, f"=A{r}*0+Data!B{r}+More!B{r}"] for r in (2, 3, 4))], {}),
    ],
)
def test_sheets_read_row_for_row_must_be_equally_long(out, notes):
    program = compiled({"Data": DATA, "More": DATA, "Out": out}, notes)
    result = run(program, Data=records(5), More=records(5), Out=[[0]] * 5)
    assert [row[-1] for row in result["Out"]] == [2, 4, 6, 8, 10]
    with pytest.raises(Failed, match="More"):
        run(program, Data=records(5), More=records(6), Out=[[0]] * 5)


def test_typed_periods_do_not_run_out_silently():
    out = [["Period", "X"], *([r - 1, f"=A{r}*2"] for r in (2, 3, 4))]
    program = compiled({"Data": DATA, "Out": out}, {"Data!A1": EACH, "Out!A1": "pebblestream:generate-rows(Data!B2)"})
    assert run(program, Data=[["a", 2]])["Out"] == [[1, 2], [2, 4]]
    with pytest.raises(Failed, match="ROW"):
        run(program, Data=[["a", 4]])


def test_a_lookup_along_its_own_row_fills_down():
    program = compiled({"Data": [["A", "B", "Pick", "Picked"], [1, 2, 2, "=INDEX(A2:B2,C2)"]]})
    assert run(program, Data=[[1, 2, 1], [4, 5, 2]])["Data"] == [[1, 2, 1, 1], [4, 5, 2, 5]]
