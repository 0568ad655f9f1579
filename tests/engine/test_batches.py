"""The fast ways give what the plain way gives, on random formulas over values of every kind."""

import os
import random
import re

import numpy as np
import pytest

from pebbleflow.engine import Executor
from pebbleflow.engine.execute import narrow, recurrences
from pebbleflow.engine.storage.column_reads import read_runs
from pebbleflow.formula.parser import Parser
from pebbleflow.formula.tree import LAST, Bound, Ref, rewrite
from pebbleflow.ir.program import Block, Follows, Input, Mode, Output, Program, SheetPlan, Supplied, TableLayout
from pebbleflow.values import Column, Field, Stack, Table, segments
from pebbleflow.workbook.model import Formula, Sheet, Workbook
from tests.engine.random_formulas import GENERAL, RECURRING, SCALAR, random_formula, random_value
from tests.helpers.evaluate import SETTINGS, same

SEEDS = range(int(os.environ.get("PEBBLEFLOW_TEST_SEEDS", 12)))
FIELDS = Field("A"), Field("B"), Field("C")
CELLS = ["Data!A2", "Data!B2", "Data!C2", "Data!$A$2", "Data!B3", "Rates!$A$1"]
# Row 999 stands for the last row.
RANGES = [
    ["Data!A:A", "Data!B:B"],
    ["Data!A$2:A$999", "Data!C$2:C$999"],
    ["Data!A$2:A2", "Data!B$2:B2"],
    ["Data!B2:B$999", "Data!C2:C$999"],
    ["Data!A2:A4", "Data!C1:C3"],
    ["Data!A2:C2"],
    ["Rates!$A$1:$A$6", "Rates!$B$1:$B$6"],
]


def program_of(formulas, rng):
    """A pebble that runs on each group, with these formulas filled down beside its rows."""
    parser = Parser(Workbook([Sheet("Data"), Sheet("Out"), Sheet("Rates")]))

    def grown(node):
        ends_last = isinstance(node, Ref) and node.bottom == Bound(999)
        return Ref(node.sheet, node.top, node.left, Bound(LAST), node.right, True) if ends_last else node

    columns = tuple(range(1, len(formulas) + 1))
    blocks = [
        Block(1, 2, column, LAST, column, rewrite(parser.parse(1, Formula(text, (2, column))), grown), in_table=True)
        for column, text in zip(columns, formulas, strict=True)
    ]
    fields = tuple(Field(text) for text in formulas)
    rates = {(row, column): random_value(rng) for row in range(1, 7) for column in (1, 2)}
    sheets = (
        SheetPlan(
            "Data", constants={(1, 1): "A", (1, 2): "B"}, table=TableLayout(2, 1, FIELDS, (1, 2, 3)), rows=Supplied()
        ),
        SheetPlan("Out", table=TableLayout(2, 1, fields, columns), rows=Follows(((0, 0),))),
        SheetPlan("Rates", constants={position: value for position, value in rates.items() if value is not None}),
    )
    given = Input("Data", 0, Table.empty(FIELDS), (1, 2, 3), Mode.GROUP)
    return Program("Random", sheets, tuple(blocks), (given,), outputs=(Output("Out", 1, fields),))


def random_groups(rng, sizes, numbers):
    columns = tuple(Column.from_list([random_value(rng, share) for _ in range(sum(sizes))]) for share in numbers)
    return Stack(Table(FIELDS, columns), segments.offsets_of(np.array(sizes)))


def columns_of(machine, stack):
    """Every calculated value, errors too, which a result would leave out."""
    found = [[] for _ in machine.program.blocks]
    for calculation, _ in machine._in_parts(machine._fit(None).own, stack, None):
        heights = np.broadcast_to(calculation.store.length(1), calculation.store.count)
        for column, values in enumerate(found, 1):
            values += read_runs(calculation.store, 1, column, None, np.array([2]), heights).to_list()
    return found


def assert_same(formulas, fast, plain):
    for formula, *columns in zip(formulas, fast, plain, strict=True):
        for row, (a, b) in enumerate(zip(*columns, strict=True)):
            assert same(a, b), f"{formula}, row {row}: {a!r} against {b!r}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_gives_what_its_executions_give_alone(seed):
    rng = random.Random(seed)
    formulas = ["=" + random_formula(rng, SCALAR + GENERAL, CELLS, RANGES, rng.choice([1, 2, 3])) for _ in range(25)]
    machine = Executor(program_of(formulas, rng), settings=SETTINGS)
    stack = random_groups(rng, [rng.choice([1, 1, 2, 3, 7]) for _ in range(8)], (0.9, 0.6, 0.3))
    alone = [columns_of(machine, stack.slice(index, index + 1)) for index in range(stack.executions)]
    assert_same(formulas, columns_of(machine, stack), [sum(parts, []) for parts in zip(*alone, strict=True)])


def random_step(rng, template, letter):
    """A formula that reads the cell above, with this template outermost."""
    cells = [f"{letter}1", f"{letter}1", "Data!A2", "Data!B2"]
    inner = re.sub(r"\bx\b", lambda _: random_formula(rng, SCALAR, cells, depth=rng.choice([0, 0, 1])), template)
    ranges = {"T": ["Rates!$A$1:$A$6", "Rates!$B$1:$B$6"], "G": [f"{letter}$1:{letter}1"], "K": ["Data!B$1:B1"]}
    return re.sub(r"\b[cTGK]\b", lambda found: rng.choice(ranges.get(found[0], cells)), inner)


def assert_scalars_equal_arrays(program, stack, formulas, monkeypatch):
    monkeypatch.setattr(narrow, "_STEPS_LISTED", 7)
    monkeypatch.setattr(recurrences, "_NARROW_STEPS", 4)
    on_scalars = columns_of(Executor(program, settings=SETTINGS), stack)
    monkeypatch.setattr(recurrences, "_NARROW_EXECUTIONS", -1)
    for formula, *columns in zip(
        formulas, on_scalars, columns_of(Executor(program, settings=SETTINGS), stack), strict=True
    ):
        for row, (a, b) in enumerate(zip(*columns, strict=True)):
            assert (type(a), a) == (type(b), b), f"{formula}, row {row}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_recurrence_on_scalars_gives_what_it_gives_on_arrays(seed, monkeypatch):
    rng = random.Random(seed)
    formulas = [
        f"=IF(ISERROR({letter}1),Data!B2,{random_step(rng, template, letter)})"
        for letter, template in zip("ABCDEFGHIJKLMNOP", (SCALAR + RECURRING)[seed % 6 :: 6], strict=False)
    ]
    program, stack = program_of(formulas, rng), random_groups(rng, [3, 30, 20], (1, 0.8, 0.3))
    assert_scalars_equal_arrays(program, stack, formulas, monkeypatch)


@pytest.mark.parametrize(
    "step",
    [
        "ROUND(x,2)",
        "ROUND(x,1+1*(x>0))",
        "ROUNDUP(x,2)",
        "ROUNDDOWN(x,3)",
        "INT(x*1000)",
        "CEILING(x,0.005)",
        "FLOOR(x,0.001)",
        "MROUND(x,0.01)",
        "MOD(x,-0.3)",
        "EXP(x/99)",
        "LN(x)",
        "x^1.1",
        "PMT(x/9999,60,x)",
        "IPMT(x/9999,7,60,x)",
        "PPMT(x/9999,7,60,x)",
        'LEN(x&"")',
        "VLOOKUP(x,{-50,1;0,2;50,3},2)",
    ],
)
def test_scalar_kernels_agree_to_the_last_bit_next_to_the_steps_of_a_rounding(step, monkeypatch):
    rng = random.Random(step)
    numbers = [
        rng.randint(-20_000, 20_000) / 200 * (1 + rng.choice([0, 0, 1, -1, 3, -9, 40]) * 2e-16) for _ in range(150)
    ]
    formulas = ["=" + step.replace("x", "(N(ISNA(A1))+Data!A2)")]
    stack = Stack(Table(FIELDS, (Column.from_list(numbers),) * 3), np.array([0, len(numbers)]))
    assert_scalars_equal_arrays(program_of(formulas, rng), stack, formulas, monkeypatch)


@pytest.mark.parametrize("template", [template for template in RECURRING if re.search(r"\bK\b", template)])
def test_scalar_kernels_by_key_agree_on_keys_and_amounts_of_every_kind(template, monkeypatch):
    rng, finished, finish = random.Random(template), [], narrow.finish
    monkeypatch.setattr(narrow, "finish", lambda *given: finished.append(finish(*given)) or finished[-1])
    keys = ["a", "A", "É", "é", "3", " 3", 3, 0.3, 0.1 + 0.2, 1, True, "true", "1/2/2020", 43832]
    columns = [[random_value(rng, 0.9) for _ in range(80)], rng.choices(keys, k=80), [0] * 80]
    names = {"K": "Data!B$1:B1", "G": "A$1:A1", "c": "Data!B2", "x": "7"}
    formulas = ["=IF(ISNA(B1),1,Data!A2)", "=" + re.sub(r"\b[KGcx]\b", lambda found: names[found[0]], template)]
    stack = Stack(Table(FIELDS, tuple(map(Column.from_list, columns))), np.array([0, 80]))
    assert_scalars_equal_arrays(program_of(formulas, rng), stack, formulas, monkeypatch)
    assert finished == [True]
