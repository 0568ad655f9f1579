"""A workbook's typed cells as parameters: where each is in the program, and whether it counts."""

from collections.abc import Iterable
from typing import NamedTuple

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import LAST, counts_from_last
from pebbleflow.ir.components import components
from pebbleflow.ir.dependencies import Region, Work, overlaps
from pebbleflow.ir.precedents import CellGraph, area_of
from pebbleflow.ir.program import Block, Fixed, Input, Output, Parameter, Program
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.messages import say
from pebbleflow.values import Column, ColumnType, Field, Scalar, Table
from pebbleflow.values.addresses import address, place
from pebbleflow.values.calendar import DAYS_1900_TO_1904
from pebbleflow.workbook.formats import is_date_format
from pebbleflow.workbook.model import Position


class InputCell(NamedTuple):
    """A place in an input's sample, counting from 0."""

    input: Input
    # None for a named cell, which stands for its whole column.
    row: int | None
    column: int

    def changed(self, table: Table, value: Scalar) -> Table:
        columns, new = list(table.columns), Column.of(value)
        if self.row is None:
            columns[self.column] = new.repeat(len(table))
        else:
            old = columns[self.column]
            columns[self.column] = Column.concat([old.slice(0, self.row), new, old.slice(self.row + 1, len(old))])
        return Table(table.fields, tuple(columns))


def input_cell(program: Program, sheet: int, position: Position) -> InputCell | None:
    """The place in an input that a cell of the program stands for, if it does."""
    row, column = position
    for input in program.inputs:
        table = program.sheets[input.sheet].table
        is_own = input.sheet == sheet and column in input.columns
        if table and is_own and 0 <= row - table.first_row < len(input.sample):
            return InputCell(input, row - table.first_row, input.columns.index(column))
        for region in program.regions:
            if region.table == input.sheet and region.sheet == sheet and region.area.holds(row, column):
                line, rank = (row, column - region.area.left) if region.across else (column, row - region.area.top)
                for own in (own for own, other in region.lines.items() if other == line):
                    return InputCell(input, None if region.is_cell else rank, input.columns.index(own))
    return None


def _last_stored_row(program: Program, sheet: int) -> int:
    table = program.sheets[sheet].table
    return table.first_row + table.stored_rows - 1 if table else 0


def stored_position(program: Program, sheet: int, position: Position) -> Position:
    """Where the workbook has a cell of the program."""
    row, column = position
    return (row - LAST + _last_stored_row(program, sheet), column) if counts_from_last(row) else position


def position_in(program: Program, sheet: int, stored: Position) -> Position:
    """Where the program has a cell of the workbook."""
    (row, column), last = stored, _last_stored_row(program, sheet)
    return (
        (LAST + row - last, column) if column in program.sheets[sheet].typed.moving_columns and row > last else stored
    )


def parameter_at(program: Program, sheet: int, stored: Position) -> Parameter:
    """The workbook's cell as a parameter. It raises an error if no run can set that cell."""
    plan, (row, column), last = program.sheets[sheet], stored, _last_stored_row(program, sheet)
    moves, position = column in plan.typed.moving_columns, position_in(program, sheet, stored)
    if known := next((one for one in program.parameters if (one.sheet, one.position) == (sheet, position)), None):
        return known
    location, name = place(plan.name, row, column), address(row, column)
    cell, block = input_cell(program, sheet, position), schedule_of(program).index.at(sheet, *position)
    if stored in plan.typed.naming:
        cause = "A directive takes the name of a sheet or a column from this cell, so no run can change it."
        raise PebbleflowError(cause, place=location, fix="Change it in the workbook, and add that as a new version.")
    if block and not block.is_value and (block.source or not block.in_table):
        cause = "It holds a formula" + (
            f", {block.source.text}" if block.source and block.source.origin == stored else ""
        )
        fix = say("Set a cell that it reads, or make it an input by adding the workbook with {cells_in}.")
        raise PebbleflowError(f"{cause}, and only a constant can be set.", place=location, fix=fix)
    if cell and (cell.row is None or cell.input.sheet == sheet):
        field, value = cell.input.sample.fields[cell.column], cell.input.sample.columns[cell.column].item(cell.row or 0)
        return Parameter(plan.name, sheet, position, Field(name, field.type, field.number_format), value)
    if moves and plan.table and not isinstance(plan.rows, Fixed) and plan.table.first_row <= row <= last:
        fix = "Move the value to a cell outside the table, and have the table read it from there."
        raise PebbleflowError("It is one row of a table whose length varies.", place=location, fix=fix)
    value = plan.constants.get(position)
    field = typed_field(name, value, plan.typed.formats.get(stored, "General"))
    if program.date1904 and field.type is ColumnType.DATE and isinstance(value, float) and value >= 1:
        value += DAYS_1900_TO_1904
    return Parameter(plan.name, sheet, position, field, value)


def typed_field(name: str, value: Scalar, code: str) -> Field:
    """Other text, such as "n/a", may well give way to a number."""
    if isinstance(value, bool):
        return Field(name, ColumnType.BOOLEAN)
    if isinstance(value, float):
        return Field(name, ColumnType.DATE if is_date_format(code) else ColumnType.NUMBER, code)
    is_code = code == "@" or (isinstance(value, str) and value.strip().isdigit())
    return Field(name, ColumnType.TEXT if is_code else ColumnType.ANY)


def affects(program: Program, parameter: Parameter, outputs: Iterable[Output]) -> bool:
    """Whether these outputs, or the checks, may depend on the cell. A filled formula counts as a whole."""
    if program.repeat is not None and program.repeat.most == (parameter.sheet, parameter.position):
        return True
    return is_read(program, parameter, schedule_of(program).roots_for(outputs))


def is_read(program: Program, parameter: Parameter, roots: list[Work | Region]) -> bool:
    """Whether the cell is among these, or among all that they need."""
    schedule, cells = schedule_of(program), CellGraph(program, guesses=True)
    sheet, (row, column) = parameter.sheet, parameter.position
    # The last row of a table that varies goes by two numbers.
    is_last = column in program.sheets[sheet].typed.moving_columns and row <= _last_stored_row(program, sheet)
    rows = {row, LAST + row - _last_stored_row(program, sheet)} if is_last else {row}

    def needs(node: Work | Region) -> list[Work | Region]:
        read = cells.read_by(node, area_of(node)) if isinstance(node, Block) else []
        # What a PivotTable summarises counts, so that the run says why it cannot be changed.
        pivots = [p for p in program.pivots if any(one.sheet == p.sheet and overlaps(one, p.reach) for one in read)]
        return [*schedule.graph.needs(node), *read, *(Region(at, *area) for p in pivots for at, area in p.sources)]

    nodes = [node for group in components(roots, needs) for node in group]
    read = [need for node in nodes if not isinstance(node, Region) for need in needs(node)]
    # An empty cell that merely lies on a sheet of the result is more likely a slip of the hand.
    shown = roots if parameter.stored is not None or input_cell(program, sheet, parameter.position) else []
    return any(
        isinstance(region, Region) and region.holds(sheet, own, column) for region in (*read, *shown) for own in rows
    )
