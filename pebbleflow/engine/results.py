"""Takes a batch's outputs out of its store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pebbleflow.engine.execute.lengths import blank_after_stop
from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.engine.storage.column_reads import read_runs
from pebbleflow.engine.storage.failures import Failure, cell_name
from pebbleflow.engine.storage.store import Store
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.program import Output, ReportLayout
from pebbleflow.values import (
    ERROR,
    NUMBER,
    CellError,
    Column,
    ColumnType,
    Field,
    Report,
    ReportCell,
    Scalar,
    Stack,
    Table,
    segments,
)
from pebbleflow.values.addresses import place
from pebbleflow.values.calendar import DAYS_1900_TO_1904
from pebbleflow.workbook.formats import is_date_format
from pebbleflow.workbook.model import Position


def shift_dates(column: Column, field: Field, days: int) -> Column:
    """Between the 1900 system of tables and a workbook's 1904 system. A time of day has no date to shift."""
    if not days or field.type is not ColumnType.DATE:
        return column
    return Column(column.data + days * (column.mask(NUMBER) & (column.data >= 1)), column.kinds, column.texts)


def table_of(store: Store, output: Output) -> Stack:
    """The output's rows. An execution with an error among a final output's fails."""
    plan = store.program.sheets[output.sheet]
    assert plan.table
    heights, top = np.broadcast_to(store.length(output.sheet), store.count), plan.table.first_row
    offsets, columns = segments.offsets_of(heights), []
    for field, column in zip(output.fields, plan.table.columns, strict=True):
        values = read_runs(store, output.sheet, column, None, np.array([top]), heights)
        values = blank_after_stop(store, output.sheet, column, top, heights, values)
        columns.append(shift_dates(values, field, DAYS_1900_TO_1904 * store.program.date1904))
    stack = Stack(Table(output.fields, tuple(columns)), offsets)
    # A working table may well hold errors that IFERROR catches further on.
    if output.is_final and any(values.has(ERROR) for values in columns):
        fail_on_errors(store, output.sheet, plan.table.columns, stack)
    return stack


def fail_on_errors(store: Store, sheet: int, columns: Sequence[int], stack: Stack) -> None:
    """Fail the executions that have an error value in these columns of the sheet's table."""
    plan, table, offsets = store.program.sheets[sheet], stack.table, stack.offsets
    first = segments.first_true(np.logical_or.reduce([values.mask(ERROR) for values in table.columns]), offsets)

    def describe(execution: int) -> Failure:
        assert plan.table
        row = plan.table.first_row + int(first[execution] - offsets[execution])
        values = zip(columns, (column.item(first[execution]) for column in table.columns), strict=True)
        column, error = next(pair for pair in values if isinstance(pair[1], CellError))
        return Failure(f"{cell_name(plan, row, column)} is {error}", cell=(sheet, row, column))

    store.fail(first >= 0, describe)


def cells_of(store: Store, sheet: int) -> Iterator[tuple[Position, Position, Scalar]]:
    """The first execution's cells that hold something: where each is, where the program has it, and its value."""
    for column in store.used_columns(sheet):
        for piece in store.column(sheet, column).pieces:
            if isinstance(piece, Chunk):
                top = int(store.actual_rows(sheet, piece.top)[0]) if piece.top > LAST else piece.top
                for rank, value in enumerate(piece.values.slice(0, piece.height).to_list()):
                    if value is not None:
                        yield (top + rank, column), (piece.top + rank, column), value


def report_of(store: Store, sheet: int, layout: ReportLayout) -> Report:
    plan, cells = store.program.sheets[sheet], dict[Position, ReportCell]()
    last_stored = plan.table.first_row + plan.table.stored_rows - 1 if plan.table and store.has_length(sheet) else LAST
    for position, (row, column), value in sorted(cells_of(store, sheet), key=lambda cell: cell[0]):
        # New rows look like the last stored one.
        styled = (row if row > LAST else min(row, last_stored), column)
        code = layout.number_formats.get((row, column)) or layout.number_formats.get(styled, "General")
        if store.program.date1904 and isinstance(value, float) and value >= 1 and is_date_format(code):
            value += DAYS_1900_TO_1904
        cells[position] = ReportCell(value, code, styled in layout.bold)
    if broken := next((item for item in cells.items() if isinstance(item[1].value, CellError)), None):
        (row, column), cell = broken
        failure = Failure(f"{place(plan.name, row, column)} is {cell.value}", cell=(sheet, row, column))
        store.fail(np.array([True]), lambda _: failure)
    return Report(cells, layout.column_widths)
