"""An index gives what going over the whole table gives, and looks at few of its rows."""

import random

import numpy as np
import pytest

from pebbleflow.engine import Executor
from pebbleflow.engine.expr import indexed, row_index, translation
from pebbleflow.engine.storage.column_reads import read_runs
from pebbleflow.formula.parser import Parser
from pebbleflow.formula.tree import LAST, Bound, Ref, rewrite
from pebbleflow.ir.program import Block, Input, Mode, Output, Program, SheetPlan, Supplied, TableLayout
from pebbleflow.values import DIV0, NA, REF, Column, Field, Stack, Table
from pebbleflow.workbook.model import Formula, FormulaKind, Sheet, Workbook
from tests.helpers.evaluate import SETTINGS

# The table's columns are a to d, the headers of its block c:d are h, and a lane's values are x to z.
IDIOMS = [
    "MATCH(1,({a}={x})*({b}={y}),0)",
    "INDEX({c},MATCH(1,INDEX(({a}={x})*({y}={b}),0),0))",
    "MATCH(1,INDEX({a}={x},0)*INDEX({d}>={z},0,0),0)",
    "MATCH(TRUE,INDEX({a}={x},),FALSE)",
    "MATCH(1,--({a}&{b}={x}&{y}),0)",
    "MATCH({y},IF({a}={x},{b}),0)",
    "MATCH(2,1/(({a}={x})*({d}<{z})))",
    "XMATCH(1,({a}={x})*{d},0,-1)",
    "XLOOKUP(1,({a}={x})*({b}={y}),{c})",
    'XLOOKUP({z},({a}={x})*{d},{c},"none",0,-1)',
    "SUM(XLOOKUP(1,({a}={x})*(({b}={y})+({b}={x})),{cd},0))",
    "LOOKUP(2,1/(({a}={x})*({b}<>{y})),{c})",
    "LOOKUP(1,0/(({a}={x})*{d}),{c})",
    "SUMPRODUCT(({a}={x})*({b}={y})*{c})",
    "SUMPRODUCT(--({a}={x}),--({d}>={z}),{c},{d})",
    "SUMPRODUCT({c}*{d}*({a}={x})/{z})",
    "SUMPRODUCT(({a}={x})*{z}/{d})",
    "SUMPRODUCT(N({a}={x})*ISNUMBER(SEARCH({y},{b})),{c})",
    "SUMPRODUCT((LEFT({a})={x})*({h}={y})*{cd})",
    'SUMPRODUCT(({a}={x})*IF({y}="b",1,{b}={y}),{c})',
    "SUM(({a}={x})*{c})",
    "SUM(IF({a}={x},{c},0))",
    "SUM(IF({a}={x},IF({b}={y},SQRT({c}-{z}))))",
    "SUM(IF({d}>{z},IF({a}={x},{c})))",
    "MAX(({a}={x})*{c})",
    "MAX(IF(({a}={x})*({b}={y}),{c}),-3)",
    "MIN(IF({a}={x},IF({b}={y},{c},1),{z}))",
    'AVERAGE(IF({a}={x},{c},""))',
    "COUNT(IF({a}={x},{c}))",
    "MEDIAN(IF({a}={x},{c}))",
    "STDEV(IF({a}={x},{c}))",
    "OR({a}={x})",
    "SMALL(IF({a}={x},{c}),{z})",
    "AGGREGATE(15,6,{c}/({a}={x}),{z})",
    'TEXTJOIN("|",TRUE,IF({a}={x},{b},""))',
    "SUM(FILTER({cd},({a}={x})*({d}>{z})))",
    'COUNTA(FILTER({c},{a}={x},"none"))',
    "LET(k,{x},MAX(IF({a}=k,{c})))",
]
KEYS = ["a", "A", "b", "ab", "1", "c", 1.0, 2.0, 0.3, 0.1 + 0.2, 0.30000000000001, True]
ODD = [None, "", 0.0, False, "7", "x", "TRUE", NA, DIV0, REF, 1e200, 1e-200]


def value(rng, kind, oddity):
    if rng.random() < oddity:
        return rng.choice(ODD)
    if kind == "key":
        return rng.choice(KEYS)
    return rng.choice([1.0, 2.0, 3.0]) if kind == "small" else rng.choice([0.1 + 0.2, -0.3, -rng.random(), 1e17, -1e17])


def rows_of(rng, count, kinds):
    oddities = [rng.choice([0, 0, 0.03, 0.3]) for _ in kinds]
    return [[value(rng, *each) for each in zip(kinds, oddities, strict=True)] for _ in range(count)]


def calculate(idiom, table, groups, layout, kind=FormulaKind.ARRAY):
    """The formula beside each row of the groups. With the layout "own", a group's own rows are its table."""
    sheet, (top, bottom) = (
        "" if layout == "own" else "Table!",
        ("", "") if layout == "whole" else ("$2", f"${len(table) + 1}"),
    )
    ranges = {name: f"{sheet}${name[0].upper()}{top}:${name[-1].upper()}{bottom}" for name in [*"abcd", "cd"]}
    text = idiom.format(**ranges, h="Table!$G$1:$H$1", x="E2", y="F2", z="G2")
    node = Parser(Workbook([Sheet("Rows"), Sheet("Table")])).parse(0, Formula(f"={text}", (2, 9)))

    def to_the_last_row(ref):
        is_own = isinstance(ref, Ref) and ref.ranged and ref.sheet == 0
        return Ref(0, ref.top, ref.left, Bound(LAST), ref.right, True) if is_own else ref

    rows = [row for group in groups for row in group]
    fields = tuple(Field(letter) for letter in "abcdxyz")
    given = Table(fields, tuple(map(Column.from_list, zip(*rows, strict=True))))
    cells = {(r, c): v for r, row in enumerate(table, 2) for c, v in enumerate(row, 1) if v is not None}
    program = Program(
        "Test",
        (
            SheetPlan("Rows", table=TableLayout(2, 1, (Field("Result"),), (9,)), rows=Supplied()),
            SheetPlan("Table", constants=cells | {(1, 7): "a", (1, 8): "b"}),
        ),
        (Block(0, 2, 9, LAST, 9, rewrite(node, to_the_last_row), kind=kind, in_table=True),),
        (Input("Rows", 0, given, tuple(range(1, 8)), Mode.GROUP),),
        outputs=(Output("Rows", 0, (Field("Result"),)),),
    )
    sizes = np.array([len(group) for group in groups])
    executor, stack = Executor(program, settings=SETTINGS), Stack(given, np.append(0, np.cumsum(sizes)))
    ((calculation, _),) = executor._in_parts(executor._fit(None).own, stack, np.arange(len(groups)))
    found = read_runs(calculation.store, 0, 9, None, np.array([2]), sizes).to_list()
    return [(type(each), each) for each in found]


@pytest.fixture
def looked_at(monkeypatch):
    """How many rows the index gave each lane."""
    sizes, narrowed = [], row_index.RowIndex.narrowed

    def counted(self, *arguments):
        tables, positions = narrowed(self, *arguments)
        sizes.extend(positions.sizes.tolist())
        return tables, positions

    monkeypatch.setattr(row_index.RowIndex, "narrowed", counted)
    return sizes


def compare(idiom, seed, monkeypatch):
    rng, kinds = random.Random(f"{idiom} {seed}"), ["key", "key", "amount", "small"]
    layout, kind = ("fixed", "whole", "own")[seed % 3], FormulaKind.PLAIN if seed % 4 == 3 else FormulaKind.ARRAY
    table = rows_of(rng, rng.randint(16, 40), kinds)
    groups = [rows_of(rng, rng.randint(16, 30), [*kinds, "key", "key", "small"]) for _ in range(rng.randint(1, 3))]
    monkeypatch.setattr(indexed, "_CELLS_AT_ONCE", rng.choice([150, 10_000]))
    found = calculate(idiom, table, groups, layout, kind)
    with monkeypatch.context() as patch:
        patch.setattr(translation, "keyed_scan", lambda *_: None)
        assert found == calculate(idiom, table, groups, layout, kind), (seed, layout)


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_index_changes_no_answer(idiom, monkeypatch, looked_at):
    for seed in range(4):
        compare(idiom, seed, monkeypatch)
    assert looked_at


@pytest.mark.parametrize("layout", ["fixed", "whole", "own"])
def test_a_lane_looks_at_its_own_rows_however_many_hold_errors(layout, looked_at):
    table = [[f"k{row // 2}", 1.0, NA if row % 4 == 3 else float(row), 1.0] for row in range(400)]
    group = [[*row, row[0].upper(), 1.0, 1.0] for row in table]
    sums = [(type(NA), NA) if row % 4 > 1 else (float, row // 2 * 4 + 1) for row in range(400)]
    assert calculate("SUM(IF(({a}={x})*({b}={y}),{c}))", table, [group], layout) == sums
    assert calculate("SUMPRODUCT(({a}={x})*{c})", table, [group], layout) == [(type(NA), NA)] * 400
    assert calculate("SUMPRODUCT(N({a}={x}),{d})", table, [group], layout) == [(float, 2)] * 400
    assert 0 < max(looked_at) <= 6
