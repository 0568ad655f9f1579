"""Calculates formulas for tests, with no file in between."""

import math

import numpy as np

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.engine import Executor, Settings
from pebbleflow.engine.storage.column_reads import read_row
from pebbleflow.engine.stored import recalculate, values_by_address
from pebbleflow.formula.parser import Parser
from pebbleflow.ir.program import Block, Input, Mode, Output, Program, SheetPlan, Supplied, TableLayout
from pebbleflow.values import Column, Field, Stack, Table
from pebbleflow.values.addresses import parse_address
from pebbleflow.workbook.model import Cell, Formula, FormulaKind, Rectangle, Sheet, Workbook

# Noon on 15 March 2024.
SETTINGS = Settings(seed=1, now=45366.5)

_RESULT = (100, 100)


def make_cell(value, position):
    """Text that starts with `=` is a formula, and with `{=` a dynamic array formula."""
    if isinstance(value, str) and value.startswith("{="):
        return Cell(None, Formula(value[1:-1], position, FormulaKind.SPILL, Rectangle(*position, *position)))
    if isinstance(value, str) and value.startswith("=") and len(value) > 1:
        return Cell(None, Formula(value, position))
    return Cell(float(value) if type(value) is int else value)


def make_sheet(name, cells):
    placed = {parse_address(address): value for address, value in cells.items() if value is not None}
    return Sheet(name, {position: make_cell(value, position) for position, value in placed.items()})


def evaluate(formula, cells=None, *, spill=False, date1904=False):
    """The formula's value, beside `cells` such as {"A1": 1}. With `spill`, its rows of values."""
    sheet = make_sheet("Sheet1", cells or {})
    sheet.cells[_RESULT] = make_cell(f"{{{formula}}}" if spill else formula, _RESULT)
    found = recalculate(compile_as_stored(Workbook([sheet], date1904=date1904)), SETTINGS)[0]
    assert _RESULT in found, f"{formula} was refused"
    if not spill:
        return found[_RESULT]
    bottom, right = max(position for position in found if position[1] >= _RESULT[1])
    return [[found[row, column] for column in range(_RESULT[1], right + 1)] for row in range(_RESULT[0], bottom + 1)]


def evaluate_rows(formula, rows, cells=None, *, array=False):
    """The formula's value for each row of inputs, put in A2, B2... in one batch. One at a time must agree.

    `cells` fill a second sheet, called Other.
    """
    width = len(rows[0])
    other = make_sheet("Other", cells or {})
    node = Parser(Workbook([Sheet("Sheet1"), other])).parse(0, Formula(formula, (2, 50)))
    fields = tuple(Field(f"Input {index}") for index in range(width))
    columns = tuple(range(1, width + 1))
    table = Table(fields, tuple(Column.from_list(values) for values in zip(*rows, strict=True)))
    program = Program(
        "Test",
        (
            SheetPlan("Sheet1", table=TableLayout(2, 1, (Field("Result"),), (50,)), rows=Supplied()),
            SheetPlan("Other", constants={position: cell.value for position, cell in other.cells.items()}),
        ),
        (Block(0, 2, 50, 2, 50, node, kind=FormulaKind.ARRAY if array else FormulaKind.PLAIN),),
        (Input("Sheet1", 0, table, columns, Mode.EACH),),
        outputs=(Output("Sheet1", 0, (Field("Result"),)),),
    )
    machine, stack = Executor(program, settings=SETTINGS), Stack(table, np.arange(len(rows) + 1))

    def results(start, stop):
        found = []
        for calculation, _ in machine._in_parts(
            machine._fit(None).own, stack.slice(start, stop), np.arange(start, stop)
        ):
            found += read_row(calculation.store, 0, 50, None, 2).broadcast(calculation.store.count).to_list()
        return found

    together = results(0, len(rows))
    for index, value in list(enumerate(together))[:: max(1, len(rows) // 50)]:
        (alone,) = results(index, index + 1)
        assert same(value, alone), f"{formula} on {rows[index]}: {value!r} in a batch, {alone!r} alone"
    return together


def same(a, b, tolerance=1e-13):
    if type(a) is float is type(b):
        return math.isclose(a, b, rel_tol=tolerance)
    return type(a) is type(b) and a == b


def calculate_workbook(workbook):
    return values_by_address(compile_as_stored(workbook))
