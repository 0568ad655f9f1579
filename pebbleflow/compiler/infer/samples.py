"""An input's stored rows, as the table that a run would otherwise be given."""

from datetime import date
from types import SimpleNamespace
from typing import cast

import numpy as np

from pebbleflow.compiler.parse.references import Read
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState
from pebbleflow.directives import AsType
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import Compound, Literal, Node, Op, walk
from pebbleflow.functions.calling import call
from pebbleflow.functions.parameters import Context
from pebbleflow.functions.registry import function_of
from pebbleflow.io import ReadOptions
from pebbleflow.io.parse.cast import parse_value
from pebbleflow.ir.program import Mode
from pebbleflow.values import Column, ColumnType, Field, Scalar, Table
from pebbleflow.values.calendar import DAYS_1900_TO_1904
from pebbleflow.values.coerce import number_to_text
from pebbleflow.workbook.model import Workbook

_ARITHMETIC = frozenset(
    {Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.PERCENT, Op.NEGATE, "SUM", "ROUND", "DATE", "TIME", "NA"}
)


def sample_of(draft: CompileState, sheet: SheetState, table: FoundTable, columns: tuple[int, ...]) -> Table:
    rows = list(range(table.first_row, table.sample_end + 1))
    # Empty rows are no data, but where formulas pick out rows, closing the gaps would move those.
    if sheet.mode is not Mode.ALL or not any(_picks_row(draft, table, read) for read in sheet.readers):
        rows = [row for row in rows if any((row, column) in sheet.cells for column in columns)]
    fields = tuple(sheet.fields[column] for column in columns)
    data = []
    for column, field in zip(columns, fields, strict=True):
        unsaved = _unsaved_values(draft, sheet, table, column)
        values = [unsaved.get(row, sheet.value(row, column)) for row in rows]
        values = [in_1900_system(draft.workbook, field, value) for value in values]
        if any(number == column for _, (_, number) in sheet.marks(AsType)):
            values = _as_declared(draft, field, values, [sheet.place(row, column) for row in rows])
        data.append(Column.from_list(values))
    return Table(fields, tuple(data))


def _as_declared(draft: CompileState, field: Field, values: list[Scalar], places: list[str]) -> list[Scalar]:
    """The sample under a type directive, read as supplied values are. Pebble Stream puts the month first."""
    if field.type is ColumnType.TEXT:
        return [number_to_text(value) if isinstance(value, float) else value for value in values]
    options = ReadOptions(dates="mdy", decimal=".")
    try:
        pairs = zip(values, places, strict=True)
        return [parse_value(value, field, options, at) if isinstance(value, str) else value for value, at in pairs]
    except PebbleflowError as error:
        draft.refuse(error.place, error.cause, f"Correct it, or take pebblestream:{field.type} off the column.")
        return values


def _picks_row(draft: CompileState, table: FoundTable, read: Read) -> bool:
    moves = read.ref.top.moves and draft.sheets[read.block.sheet].varies
    return read.is_one_row and not moves and table.first_row < read.area.bottom <= table.sample_end


def in_1900_system(workbook: Workbook, field: Field, value: Scalar) -> Scalar:
    """Dates outside a workbook are all in one system. A time of day has no date to shift."""
    if workbook.date1904 and field.type is ColumnType.DATE and isinstance(value, float) and value >= 1:
        return value + DAYS_1900_TO_1904
    return value


def _unsaved_values(draft: CompileState, sheet: SheetState, table: FoundTable, column: int) -> dict[int, Scalar]:
    """The sample values that were entered as formulas, in a workbook that Excel has not calculated."""
    values: dict[int, Scalar] = {}
    for run in table.by_number[column].runs:
        if not run.block or sheet.value(run.top, column) is not None:
            continue
        if (value := _plain_value(run.formula, draft.workbook.date1904)) is None:
            cause = "This sample value is a formula, and the workbook holds no result for it."
            draft.refuse(sheet.place(run.top, column), cause, "Type the value, or open and save the file in Excel.")
            break
        values |= dict.fromkeys(range(run.top, run.bottom + 1), value)
    return values


def _plain_value(formula: Node, date1904: bool) -> Scalar:
    """The value of a constant, or of arithmetic on constants. Anything more is the engine's work, and gives None."""
    done: list[Column] = []
    context = cast(Context, SimpleNamespace(date1904=date1904, this_year=date.today().year, lanes=1))
    for node in reversed(list(walk(formula))):
        if isinstance(node, Literal):
            done.append(Column.of(node.value))
        elif isinstance(node, Compound) and node.head in _ARITHMETIC and (function := function_of(node)):
            arguments = [done.pop() for _ in node.arguments]
            with np.errstate(all="ignore"):
                done.append(cast(Column, call(function, arguments, context)))
        else:
            return None
    return done[0].item()
