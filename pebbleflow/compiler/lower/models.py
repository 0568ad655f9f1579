"""Compiles a model that has no tables: its named cells are joined to an input sheet and a result sheet."""

from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.compiler.infer.column_types import field_of, keeping_numbers
from pebbleflow.compiler.infer.number_uses import NumberUses
from pebbleflow.compiler.infer.samples import in_1900_system
from pebbleflow.compiler.parse.named_cells import location_of
from pebbleflow.compiler.parse.sheets import as_value
from pebbleflow.directives import Ignore, find_directives
from pebbleflow.errors import PebbleflowError, raise_all
from pebbleflow.formula.tree import LAST, Bound, Literal, Ref
from pebbleflow.ir.overwriting import with_values
from pebbleflow.ir.precedents import CellGraph, region_at
from pebbleflow.ir.program import (
    Block,
    Follows,
    Input,
    Mode,
    NamedCell,
    Output,
    Program,
    Role,
    RowRule,
    SheetPlan,
    Supplied,
    TableLayout,
)
from pebbleflow.ir.validate import problems_of
from pebbleflow.messages import say
from pebbleflow.values import Column, Field, Table
from pebbleflow.values.addresses import place
from pebbleflow.workbook.model import Cell, Rectangle, Workbook

_FIRST_ROW = 2


def compile_model(workbook: Workbook, stored: Program, name: str, cells: tuple[NamedCell, ...]) -> Program:
    inputs, outputs = [cell for cell in cells if cell.is_input], [cell for cell in cells if not cell.is_input]
    raise_all([*_missing_side(workbook, inputs, outputs), *_directives(workbook)], place=name)
    input_sheet, results = len(stored.sheets), len(stored.sheets) + 1
    model = with_values(stored, {(cell.sheet, *cell.position): None for cell in inputs})
    feeds = [_feed(cell, _ref(input_sheet, _FIRST_ROW, column)) for column, cell in enumerate(inputs, 1)]
    picks = [
        Block(results, _FIRST_ROW, column, LAST, column, _ref(cell.sheet, *cell.position), in_table=True)
        for column, cell in enumerate(outputs, 1)
    ]
    uses = NumberUses(workbook, stored)
    sample, fields = _sample(workbook, uses, inputs), tuple(_field(workbook, uses, cell) for cell in outputs)
    taken = _table_sheet(f"{name} Inputs", Role.INPUT, sample.fields, Supplied())
    made = _table_sheet(f"{name} Results", Role.OUTPUT, fields, Follows(((input_sheet, 0),)))
    program = replace(
        model,
        name=name,
        sheets=(*model.sheets, taken, made),
        blocks=(*model.blocks, *feeds, *picks),
        inputs=(Input(taken.name, input_sheet, sample, tuple(range(1, len(inputs) + 1)), Mode.EACH),),
        outputs=(Output(made.name, results, fields),),
        named_cells=cells,
    )
    raise_all([*_unread(workbook, model, inputs, outputs), *problems_of(program)], place=name)
    return program


def _ref(sheet: int, row: int, column: int) -> Ref:
    return Ref(sheet, Bound(row), Bound(column), Bound(row), Bound(column))


def _feed(cell: NamedCell, value: Ref | Literal) -> Block:
    return Block(cell.sheet, *cell.position, *cell.position, value, is_value=True)


def _table_sheet(name: str, role: Role, fields: tuple[Field, ...], rows: RowRule) -> SheetPlan:
    headers = {(1, column): field.name for column, field in enumerate(fields, 1)}
    layout = TableLayout(_FIRST_ROW, 1, fields, tuple(column for _, column in headers))
    return SheetPlan(name, role, dict(headers), layout, rows)


def _stored_cell(workbook: Workbook, cell: NamedCell) -> Cell:
    return as_value(workbook.sheets[cell.sheet].cells.get(cell.position) or Cell(None))


def _field(workbook: Workbook, uses: NumberUses, cell: NamedCell) -> Field:
    stored, area = [_stored_cell(workbook, cell)], Rectangle(*cell.position, *cell.position)
    return keeping_numbers(field_of(cell.name, stored), stored, uses, cell.sheet, area)


def _sample(workbook: Workbook, uses: NumberUses, inputs: list[NamedCell]) -> Table:
    fields = tuple(_field(workbook, uses, cell) for cell in inputs)
    pairs = zip(fields, inputs, strict=True)
    values = (in_1900_system(workbook, field, _stored_cell(workbook, cell).value) for field, cell in pairs)
    return Table(fields, tuple(Column.from_list([value]) for value in values))


def _missing_side(workbook: Workbook, inputs: list[NamedCell], outputs: list[NamedCell]) -> Iterator[PebbleflowError]:
    if not inputs or not outputs:
        first, (has, lacks) = [*inputs, *outputs][0], ("in", "out") if inputs else ("out", "in")
        yield PebbleflowError(
            f'"{first.name}" is named as an {has}put cell, but no cell is named as an {lacks}put.',
            place=location_of(workbook, first),
            fix=f"Give --{lacks} NAME=CELL, or define a name that starts with {lacks}_. "
            f"In a pebble of tables, no defined name may start with {has}_.",
        )


def _directives(workbook: Workbook) -> Iterator[PebbleflowError]:
    for sheet in workbook.sheets:
        directives, problems = find_directives(sheet)
        if not any(isinstance(placed.directive, Ignore) for placed in directives):
            yield from problems
            for placed in directives:
                yield PebbleflowError(
                    "A model with named input and output cells keeps its stored layout, and takes no directives.",
                    place=place(sheet.name, *placed.position),
                    fix=say("Remove the directive, or do without {cells_in}, {cells_out} and names that start with ")
                    + "in_ or out_.",
                )


def _unread(
    workbook: Workbook, model: Program, inputs: list[NamedCell], outputs: list[NamedCell]
) -> Iterator[PebbleflowError]:
    filled = replace(model, blocks=(*model.blocks, *(_feed(cell, Literal(0.0)) for cell in inputs)))
    needed = CellGraph(filled, guesses=True).precedents(region_at(cell.sheet, *cell.position) for cell in outputs)
    for cell in inputs:
        if not needed.meets(region_at(cell.sheet, *cell.position)):
            yield PebbleflowError(
                f'No output depends on the input "{cell.name}", so its values would change nothing.',
                place=location_of(workbook, cell),
                fix="Check that this is the cell that the formulas read, and not its label; or leave the input out.",
            )
