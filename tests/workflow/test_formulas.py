import numpy as np
import pytest

from pebbleflow.engine import Executor, Settings
from pebbleflow.errors import PebbleflowError
from pebbleflow.values import Column, Field, Table
from pebbleflow.workflow.planner.conditions import compile_formula
from pebbleflow.workflow.planner.plan import CONDITION_SHEET

DATA = {
    "Quotes": {"ID": ["a", "b", "c"], "Premium": [10.0, 20.0, 40.0], "Owner's #": [1.0, 2.0, None]},
    "Large Claims": {"Net Amount": [5.0, 7.0], "Open": [True, False]},
    "Year-End": {"Limit": [25.0]},
    "Nothing": {"Amount": []},
}
TABLES = {name: tuple(map(Field, columns)) for name, columns in DATA.items()}


def answer(text, per_row_of=None):
    program = compile_formula(text, TABLES, "here", per_row_of=per_row_of)
    inputs = {
        given.name: Table(given.sample.fields, tuple(Column.from_list(DATA[given.name][n]) for n in given.sample.names))
        for given in program.inputs
    }
    machine = Executor(program, inputs=inputs, settings=Settings(1, 45366.5))
    if len((result := machine.run(None, np.array([0]))).failed):
        return machine.failure(None).summary
    return result.tables[CONDITION_SHEET].table.columns[0].to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SUM(Quotes[Premium])", 70),
        ("sum(quotes[ premium ])", 70),
        ("SUM(Large Claims[Net Amount])", 12),
        ("SUM('Large Claims'[net_amount])", 12),
        ("SUM(Large_Claims[[Net Amount]:[Open]])", 12),
        ("'Large Claims'!A3 + Large Claims!$A$2", 12),
        ("1+Year-End!A2-Year-End[Limit]", 1),
        ("SUM(Quotes!B:B)", 70),
        ("COUNTA(Quotes!A:A)", 4),
        ("SUM(Quotes!B2:C3)", 33),
        ("SUM(Quotes[Owner's #]) + SUM(Quotes[Owner''s '#])", 6),
        ("ROWS(Quotes) * COLUMNS(Quotes)", 9),
        ("ROWS(Quotes[#All])", 4),
        ("SUM((Quotes[Premium] > 15) * Quotes[Premium])", 60),
        ('MAX(IF(Quotes[ID] <> "c", Quotes[Premium]))', 20),
        ('COUNTIF(Quotes[Premium], "<" & Year-End!A2)', 2),
        ('XLOOKUP("b", Quotes[ID], Quotes[Premium])', 20),
        ("ROWS(FILTER(Quotes[ID], Quotes[Premium] > 15))", 2),
        ("OFFSET(Quotes!A2, 1, 1)", 20),
        ("LET(quotes, SUM(Quotes[Premium]),\n quotes * 2)", 140),
        ('LEN("Other[Column]")', 13),
        ("SUM(Nothing[Amount]) + COUNTA(Nothing[Amount])", 0),
        ("ROWS(Nothing)", 0),
        ("YEAR(TODAY())", 2024),
    ],
)
def test_a_condition_reads_all_rows(text, expected):
    assert answer(f"={text} = {expected}") == [True]
    assert answer(f"{text} = {expected + 1}") == [False]


@pytest.mark.parametrize(
    ("text", "sheet", "expected"),
    [
        ("[@Premium] > 15", "Quotes", [False, True, True]),
        ("Quotes[@Premium] > Year-End!A2", "Quotes", [False, False, True]),
        ("[@Premium] = Quotes!B2", "Quotes", [True, False, False]),
        ("[@Premium] < AVERAGE([Premium])", "Quotes", [True, True, False]),
        ("SUM((Quotes[Premium] > [@Premium]) * 1) = 1", "Quotes", [False, True, False]),
        ("AND([@Open], [@[Net Amount]] = [@Net Amount])", "Large Claims", [True, False]),
        ("[@Open]", "Large Claims", [True, False]),
        ("TRUE", "Quotes", [True, True, True]),
        ("[@Amount] > 0", "Nothing", []),
    ],
)
def test_a_formula_for_each_row(text, sheet, expected):
    assert answer(text, sheet) == expected


@pytest.mark.parametrize(
    ("text", "sheet", "words"),
    [
        ("SUM(Quotes[Premium])", None, "TRUE or FALSE"),
        ('"TRUE"', None, "TRUE or FALSE"),
        ("Quotes!C4", None, "TRUE or FALSE"),
        ("Quotes[Premium] > 5", None, "several values"),
        ("AVERAGE(Nothing[Amount]) > 1", None, "the condition is #DIV/0!"),
        ("[@Premium]", "Quotes", "TRUE or FALSE"),
        ("[Premium] > 5", "Quotes", "several values"),
        ("1 / ([@Premium] - 20) > 0", "Quotes", "the condition for row 3 is #DIV/0!"),
    ],
)
def test_any_other_answer_fails(text, sheet, words):
    assert words in answer(text, sheet)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SUM(Quotse[Premium]) > 1", 'Did you mean "Quotes"?'),
        ("Large Clams!A2 > 1", 'Did you mean "Large Claims"?'),
        ("SUM(Quotes[Premum]) > 1", 'Did you mean "Premium"?'),
        ("SUMM(Quotes[Premium]) > 1", 'Did you mean "SUM"?'),
        ("SUM(Premium) > 1", "Did you mean Quotes[Premium]?"),
        ("Quotes!A2 = yes", "double quotes"),
        ("B2 > 1", "without naming its sheet"),
        ("[@Premium] > 1", "does not name its sheet"),
        ("Quotes[@Premium] > 1", "current row"),
        ("Quotes!F2 > 1", "has no column F"),
        ("Quotes[#Totals] > 1", "does not have"),
        ('INDIRECT("Quotes!A2") > 1', "INDIRECT"),
        ("NOT(1, 2)", "2 arguments"),
        ("SUM(Quotes[Premium] > 1", "cannot be read"),
        ("AND(TRUE; FALSE)", "commas between arguments"),
        ("ROWS(Quotes) > 1,000", "no comma"),
        ("=", "empty"),
    ],
)
def test_mistakes_are_found_before_anything_runs(text, words):
    with pytest.raises(PebbleflowError) as caught:
        compile_formula(text, TABLES, "here")
    assert words in str(caught.value)
