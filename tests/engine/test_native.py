"""Native code gives what arrays give, to the bit and the error code."""

import os
import random
import re
import struct
from functools import partial

import numpy as np
import pytest

from pebbleflow.engine import Executor
from pebbleflow.engine.storage.column_reads import read_runs
from pebbleflow.formula.parser import Parser
from pebbleflow.ir.program import Block, Follows, Input, Mode, Output, Program, SheetPlan, Supplied, TableLayout
from pebbleflow.limits import CELLS_BEFORE_NATIVE
from pebbleflow.values import Column, Field, Stack, Table
from pebbleflow.workbook.model import Formula, Sheet, Workbook
from tests.engine.random_formulas import GENERAL, SCALAR, random_formula, random_value
from tests.helpers.evaluate import SETTINGS

SEEDS = range(int(os.environ.get("PEBBLEFLOW_TEST_SEEDS", 12)))
FIELDS = Field("A"), Field("B"), Field("C")
NUMERIC = re.split(
    r"\s+",
    """(x+x) (x-x) (x*x) (x/x) (x^x) (x^2) (x^0.5) (x^-1) (x=x) (x<x) (x>=x) (x<>x) -x (x)% IF(x,x,x) IF(x>x,x,x)
    IF(x<=x,x) IFERROR(x,x) IFERROR(x/x,0) ABS(x) SQRT(x) SIGN(x) MOD(x,x) INT(x) EXP(x) LN(x) ROUND(x,2) ROUND(x,-1)
    ROUND(x,0) ROUNDUP(x,1) ROUNDDOWN(x,2) TRUNC(x) AND(x>x,c) OR(x=x,x<x) NOT(x) ISERROR(x) MAX(0,x) MIN(c,x) SUM(c,x)
    SUM(R) SUM(R,-x) AVERAGE(R) MIN(R) MAX(R,x) SUMPRODUCT(W,W) SUMPRODUCT(R) NPV(x,R) COUNTIF(R,">1") (x+x-x)
    IF(x>x,x,"none") IF(x>x,NA(),x)""",
)
TOP, BOTTOM, COLUMNS = 2, 6, "ABCDEFGH"


def tricky_number(rng):
    """Among them are those that rounding and comparing must tell by their 15th digit."""
    plain = rng.choice([round(rng.uniform(-50, 50), rng.choice([0, 1, 3])), rng.uniform(0, 3), rng.randrange(4)])
    return float(plain) * (1 + rng.choice([0, 0, 0, 0, 1, -1, 3, -20]) * 2.0**-52)


def random_model(rng, templates):
    """Columns of formulas that read the data, rates, the columns to their left, and the row above."""
    parser, blocks, texts = Parser(Workbook([Sheet("Data"), Sheet("Out"), Sheet("Rates"), Sheet("Work")])), [], []
    for index in range(len(COLUMNS)):
        left = COLUMNS[:index][-3:]
        cells = ["Data!$A$2", "Data!$B$2", "Data!$C$2", "Rates!A2", "Rates!$B$1", *(f"{other}2" for other in left)]
        cells += [f"{other}1" for other in COLUMNS[index : index + rng.choice([0, 0, 1, 1 + (index > 0)])]]
        # The first column is read whole, so it reads no other.
        ranges = [["Data!$A$2:$C$2", "Rates!A2:C2"], ["Rates!$A$2:$A$6", *["$A$2:$A$6"] * (index > 0)]]
        ranges += [[f"{left[-1]}$1:{left[-1]}2"], [f"{left[0]}2:{left[-1]}2"]] if left else []
        texts.append("=" + random_formula(rng, templates, cells, ranges, rng.choice([1, 2, 2, 3])))
        blocks.append(
            Block(3, TOP, index + 1, BOTTOM, index + 1, parser.parse(3, Formula(texts[-1], (TOP, index + 1))))
        )
    # A recurrence or a whole range may be all that reads a column, so only some are asked for.
    asked = [rng.choice(COLUMNS), COLUMNS[-1]]
    formula = parser.parse(1, Formula("=" + "&".join(f"ISERROR(Work!{c}$2)" for c in asked), (2, 1)))
    blocks.append(Block(1, 2, 1, 2, 1, formula, in_table=True))
    rates = {(row, column): random_value(rng, 0.97) for row in range(1, 7) for column in (1, 2, 3)}
    sheets = (
        SheetPlan("Data", table=TableLayout(2, 1, FIELDS, (1, 2, 3)), rows=Supplied()),
        SheetPlan("Out", table=TableLayout(2, 1, FIELDS[:1], (1,)), rows=Follows(((0, 0),))),
        SheetPlan("Rates", constants={position: value for position, value in rates.items() if value is not None}),
        SheetPlan("Work", constants={(1, column): 1.5 for column in range(1, len(COLUMNS) + 1)}),
    )
    given = Input("Data", 0, Table.empty(FIELDS), (1, 2, 3), Mode.EACH)
    return Program("Random", sheets, tuple(blocks), (given,), outputs=(Output("Out", 1, FIELDS[:1]),)), texts


def random_rows(rng, count):
    """The last column has few distinct values, so that what depends on it alone is calculated once for each."""
    few = [tricky_number(rng), tricky_number(rng), random_value(rng, 0.9)]
    columns = [[tricky_number(rng) if rng.random() < 0.9 else random_value(rng) for _ in range(count)] for _ in "AB"]
    columns.append([rng.choice(few) for _ in range(count)])
    return Stack(Table(FIELDS, tuple(map(Column.from_list, columns))), np.arange(count + 1))


def cells_of(program, rows, limit, monkeypatch):
    """Each working column's values, and how many columns came from native code."""
    monkeypatch.setenv(CELLS_BEFORE_NATIVE.setting, str(limit))
    executor = Executor(program, settings=SETTINGS)
    base, heights = executor._fit(None).own, np.full(rows.executions, BOTTOM - TOP + 1)
    ((evaluator, _),) = executor._in_parts(base, rows, None)
    read = partial(evaluator.resolve_and_retry, read_runs, evaluator.store, 3)
    with np.errstate(all="ignore"):
        values = [read(column, None, np.array([TOP]), heights).to_list() for column in range(1, len(COLUMNS) + 1)]
    return values, len(base.native._program.plan.kept) if base.native.is_in_use else 0


def bits(value):
    return struct.pack("d", value) if isinstance(value, float) else (type(value), value)


@pytest.mark.parametrize("seed", SEEDS)
def test_native_code_equals_arrays(seed, monkeypatch):
    rng, native_columns = random.Random(seed), 0
    for templates in (NUMERIC, NUMERIC, NUMERIC, NUMERIC * 3 + SCALAR + GENERAL):
        (program, texts), rows = random_model(rng, templates), random_rows(rng, 43)
        native, count = cells_of(program, rows, 0, monkeypatch)
        on_arrays, _ = cells_of(program, rows, 10**12, monkeypatch)
        native_columns += count
        for text, *columns in zip(texts, native, on_arrays, strict=True):
            for lane, (a, b) in enumerate(zip(*columns, strict=True)):
                given = [column.item(lane // (BOTTOM - TOP + 1)) for column in rows.table.columns]
                assert bits(a) == bits(b), f"{text} on {given}: {a!r} against {b!r}, in {texts}"
    assert native_columns
