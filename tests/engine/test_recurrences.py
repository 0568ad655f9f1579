"""Blocks that read each other. Expected values are worked out by plain loops."""

from itertools import accumulate

import pytest

from pebbleflow import PebbleflowError
from pebbleflow.values.addresses import column_letters
from pebbleflow.workbook.model import Workbook
from tests.helpers.compiling import EACH, Failed, compiled, run
from tests.helpers.evaluate import calculate_workbook, make_sheet
from tests.helpers.workbooks import filled


def calculate(**sheets):
    return calculate_workbook(Workbook([make_sheet(name, cells) for name, cells in sheets.items()]))


def down(letter, formula, first, last):
    return {f"{letter}{r}": formula.format(r=r, p=r - 1, n=r + 1) for r in range(first, last + 1)}


@pytest.mark.parametrize("rows", [5, 300])
@pytest.mark.parametrize(
    ("formula", "step"),
    [
        ("=A{p}*1.01+ROW()", lambda done, row: done[-1] * 1.01 + row),
        ("=SUM(A$1:A{p})/ROW()+1", lambda done, row: sum(done) / row + 1),
        ("=MOD(A{p}*7,11)+MAX(A$1:A{p})", lambda done, row: done[-1] * 7 % 11 + max(done)),
        ("=AVERAGE(A$1:A{p})+1", lambda done, row: sum(done) / len(done) + 1),
        ("=OFFSET(A{r},-1,0)+2", lambda done, row: done[-1] + 2),
        ("=INDEX(A:A,ROW()-1)+2", lambda done, row: done[-1] + 2),
        ('=INDIRECT("A"&ROW()-1)+2', lambda done, row: done[-1] + 2),
        ("=A{p}+ROWS(A$1:A{r})", lambda done, row: done[-1] + row),
    ],
)
def test_down_a_column(formula, step, rows):
    expected = [1.0]
    for row in range(2, rows + 1):
        expected.append(step(expected, row))
    found = calculate(S={"A1": 1, **down("A", formula, 2, rows)})["S"]
    assert list(found.values()) == pytest.approx(expected[1:], rel=1e-12)


@pytest.mark.parametrize("rows", [4, 200])
def test_up_a_column(rows):
    found = calculate(S=down("A", "=A{n}+ROW()", 1, rows))["S"]
    assert list(found.values()) == list(accumulate(range(rows, 0, -1)))[::-1]


@pytest.mark.parametrize("direction", [1, -1])
def test_across_rows_that_read_each_other(direction):
    letters = [column_letters(column) for column in range(1, 8)][::direction]
    cells = {f"{letters[0]}2": 100}
    for before, here in zip(letters, letters[1:], strict=False):
        cells |= {f"{here}1": f"={before}2*0.1", f"{here}2": f"={before}2+{here}1"}
    assert calculate(S=cells)["S"][f"{letters[-1]}2"] == pytest.approx(100 * 1.1**6)


def test_running_totals_across_in_a_batch():
    model = {"A1": "Plan", "B2": "=Data!A2", "C2": "note", "D2": "=Data!A2*2", "E2": "=6/Data!A2"}
    for letter in "BCDE":
        model |= {f"{letter}3": f"=SUM($B2:{letter}2)", f"{letter}4": f"=MIN($B2:{letter}2)"}
    out = [["C", "D", "E", "Least"], ["=Model!C3", "=Model!D3", "=IFERROR(Model!E3,-1)", "=IFERROR(Model!E4,-1)"]]
    program = compiled({"Data": [["N"], [1]], "Model": model, "Out": out}, {"Data!A1": EACH})
    assert run(program, Data=[[3], [0], [-1]])["Out"] == [[3, 9, 11, 2], [0, 0, -1, -1], [-1, -3, -9, -6]]


def test_a_triangle_that_runs_both_down_and_across():
    cells = {f"{column_letters(c)}{r}": 1 for r in range(1, 6) for c in range(1, 6)}
    for r, c in ((r, c) for r in range(2, 6) for c in range(2, 6)):
        cells[f"{column_letters(c)}{r}"] = f"={column_letters(c - 1)}{r}+{column_letters(c)}{r - 1}"
    assert calculate(S=cells)["S"]["E5"] == 70


@pytest.mark.parametrize("rows", [5, 150])
def test_two_sheets_whose_rows_are_out_of_line(rows):
    first = {"A1": 1} | {f"A{r}": f"=Two!A{r + 9}+1" for r in range(2, rows + 1)}
    second = {f"A{r + 10}": f"=One!A{r}+2" for r in range(1, rows + 1)}
    assert calculate(One=first, Two=second)["One"][f"A{rows}"] == 1 + 3 * (rows - 1)


def test_a_cycle_that_no_branch_takes_is_calculated():
    assert calculate(S={"A1": "=IF(C1,1,B1)", "B1": "=IF(C1,A1+1,0)", "C1": True})["S"] == {"A1": 1, "B1": 2}


def test_only_the_cells_that_a_circle_or_an_unknown_function_reaches_are_left_out():
    cells = {"A1": "=B1", "B1": "=A1", "C1": "=IFERROR(A1,0)", "D1": "=1+1", "E1": "=IFERROR(MACRO(),0)", "F1": "=E1"}
    assert calculate(S=cells)["S"] == {"D1": 2}


def test_a_circular_reference_is_refused_by_its_cells():
    with pytest.raises(PebbleflowError, match=r"Circular reference: Out!A2 -> Out!B2 -> Out!A2"):
        compiled({"Data": [["N"], [1], [2]], "Out": [["A", "B"], *filled(["=B{r}+Data!A{r}", "=A{r}"], 2, 3)]})


def doubling(note="pebblestream:stop(500)"):
    formulas = ["=IF(ROW()=2,Data!$A$2,A{p}*1.05)", "=A{r}>=1000", "=A{r}/Data!$B$2"]
    sheets = {"Data": [["Start", "Unit"], [900, 1]], "Out": [["Value", "Done", "Units"], *filled(formulas, 2, 5)]}
    return compiled(sheets, {"Data!A1": EACH, "Out!B1": note})


def test_a_stop_column_ends_each_execution_on_its_own_row():
    starts = [1000, 0.001, *range(500, 540), 3]
    expected = []
    for value in starts:
        expected.append([value, value >= 1000, value / 2])
        while value < 1000:
            value *= 1.05
            expected.append([value, value >= 1000, value / 2])
    assert run(doubling(), Data=[[start, 2] for start in starts])["Out"] == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, 1], "stop column Out!B has no TRUE in 500 rows"),
        ([900, 0], r"Out!C2 is #DIV/0! It began in Out!C2  =A2/Data!\$B\$2  with Out!A2 = 900, Data!B2 = 0"),
    ],
)
def test_failures(row, message):
    with pytest.raises(Failed, match=message):
        run(doubling(), Data=[[900, 1], row])


def test_an_error_handed_down_a_column_is_traced_to_where_it_began():
    sheets = {
        "Data": [["N"], [1], [2]],
        "Work": [["Running"], *filled(["=IF(ROW()=2,0,A{p})+1/Data!A{r}"], 2, 3)],
        "Out": [["Last"], ["=INDEX(Work!A:A,COUNT(Data!A:A)+1)"]],
    }
    with pytest.raises(Failed, match=r"Out!A2 is #DIV/0! It began in Work!A52 .* Data!A52 = 0"):
        run(compiled(sheets), Data=[[0 if index == 50 else 1] for index in range(5000)])


@pytest.mark.parametrize(
    ("formula", "step"),
    [
        ("=MIN(Data!B{r},50-SUMIF(A$1:A{p},A{r},B$1:B{p}))", lambda own, amount: min(amount, 50 - sum(own))),
        ("=COUNTIFS(A$1:A{p},A{r},B$1:B{p},1)+Data!B{r}", lambda own, amount: own.count(1) + amount),
        ("=IFERROR(LOOKUP(2,1/(A$1:A{p}=A{r}),B$1:B{p}),0)+Data!B{r}", lambda own, amount: sum(own[-1:]) + amount),
        ("=XLOOKUP(A{r},A$1:A{p},B$1:B{p},0,0,-1)+Data!B{r}", lambda own, amount: sum(own[-1:]) + amount),
    ],
)
def test_a_long_ledger_that_looks_back_at_each_account(formula, step):
    rows = [[f"{'aAé'[index % 3]}{index % 101}", index % 7] for index in range(40_000)]
    accounts, expected = {}, []
    for account, amount in rows:
        own = accounts.setdefault(account.lower(), [])
        own.append(step(own, amount))
        expected.append([account, own[-1]])
    out = [["Account", "Running"], *filled(["=Data!A{r}", formula], 2, 4)]
    assert run(compiled({"Data": [["Account", "Amount"], *rows[:3]], "Out": out}), Data=rows)["Out"] == expected


@pytest.mark.parametrize("last", ["=A{r}>=Data!$A$2", "=A{n}>Data!$A$2"])
def test_a_recurrence_reads_the_rows_of_the_one_that_set_their_number(last):
    formulas = ["=ROW()-1", last, "=IF(A{r}=1,0,C{p})+IF(B{r},100,A{r})"]
    out = [["N", "Last", "Total"], *([f.format(r=r, p=r - 1, n=r + 1) for f in formulas] for r in (2, 3, 4))]
    program = compiled({"Data": [["Count"], [3]], "Out": out}, {"Data!A1": EACH, "Out!B1": "pebblestream:stop(500)"})
    counts = [1 + 7 * index % 12 for index in range(40)]
    expected = [
        [n, n == count, n * (n - 1) / 2 + (100 if n == count else n)] for count in counts for n in range(1, count + 1)
    ]
    assert run(program, Data=[[count] for count in counts])["Out"] == expected
