"""The finished Draft as a Program."""

from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.compiler.as_stored import stored_plan
from pebbleflow.compiler.infer.row_rules import has_directed_rows
from pebbleflow.compiler.infer.samples import sample_of
from pebbleflow.compiler.lower.fill_down import moved_row
from pebbleflow.compiler.lower.rounds import plan_repeat
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState
from pebbleflow.directives import AsType, Hint
from pebbleflow.directives.checks import CheckDirective
from pebbleflow.directives.transforms import Transform
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.program import Input, Output, Program, SheetNotes, SheetPlan, TableLayout
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS
from pebbleflow.workbook.model import Rectangle


def assemble(draft: CompileState, name: str) -> Program:
    return Program(
        name,
        sheets=tuple(_plan(draft, sheet) for sheet in draft.sheets),
        blocks=tuple(block for sheet in draft.sheets for block in sheet.blocks),
        inputs=tuple(_input(draft, sheet, table) for sheet, table in draft.tables if sheet.is_input),
        parameters=tuple(parameter for sheet in draft.sheets for parameter in sheet.parameters),
        outputs=tuple(_output(sheet, sheet.output) for sheet in draft.sheets if sheet.output),
        names=draft.names,
        date1904=draft.workbook.date1904,
        iteration=draft.workbook.iteration,
        displayed_formats=draft.stored.displayed_formats,
        repeat=plan_repeat(draft),
    )


def _plan(draft: CompileState, sheet: SheetState) -> SheetPlan:
    table, layout = sheet.table, None
    if table:
        fields, is_directed = tuple(sheet.fields.values()), has_directed_rows(draft, sheet)
        layout = TableLayout(
            table.first_row, table.stored_rows, fields, tuple(sheet.fields), table.sample_rows, is_directed
        )
    # Which sample rows were hidden says nothing of the rows that come in their place.
    first_replaced = table.first_row if table and sheet.varies else LAST
    stored = stored_plan(sheet.stored)
    hidden = frozenset(row for row in stored.hidden_rows if row < first_replaced)
    filtered = stored.filtered_rows & hidden
    notes = SheetNotes(
        hints=tuple(" ".join([hint.key, *map(str, hint.values)]) for hint, _ in sheet.marks(Hint)),
        transforms=tuple(mark.text for mark in sheet.directives if isinstance(mark.directive, Transform)),
        checks=tuple(_check_lines(sheet)),
        growing=tuple(dict.fromkeys(sheet.growing)),
        totals_row=table.totals_row if table else None,
        notices=tuple(sheet.notices),
    )
    distinct = {(g.least, g.most, g.stops_adding and g.place): g for g in reversed(sheet.guards)}
    guards = tuple(distinct.values())
    return SheetPlan(
        sheet.name,
        sheet.role,
        sheet.constants,
        layout,
        sheet.rows,
        guards,
        tuple(sheet.checks),
        hidden,
        filtered,
        notes,
        tuple(_overridden(sheet)),
    )


def _overridden(sheet: SheetState) -> Iterator[Rectangle]:
    for mark in sheet.directives:
        row, column = mark.position
        if isinstance(mark.directive, Transform):
            yield Rectangle(1, 1, SHEET_ROWS, SHEET_COLUMNS)
        if isinstance(mark.directive, AsType):
            yield Rectangle(1, column, SHEET_ROWS, column)
        if mark.in_cell:
            yield Rectangle(row, column, row, column)
    if table := sheet.varying_table:
        # An empty row among the sample's is no record, and the pebble fills its formulas through it.
        for row in range(table.first_row, table.sample_end + 1):
            if not any((row, column) in sheet.cells for column in table.by_number):
                yield Rectangle(row, table.columns[0].number, row, table.columns[-1].number)


def _check_lines(sheet: SheetState) -> Iterator[str]:
    for mark in sheet.directives:
        if isinstance(mark.directive, CheckDirective) and (field := sheet.fields.get(mark.position[1])):
            yield f"{field.name}: {mark.text}"


def _input(draft: CompileState, sheet: SheetState, table: FoundTable) -> Input:
    columns = tuple(column.number for column in table.typed if column.number in sheet.fields)
    sample = sample_of(draft, sheet, table, columns)
    return Input(
        sheet.name,
        sheet.index,
        sample,
        columns,
        sheet.mode,
        sheet.keys,
        sheet.is_lookup,
        sheet.further_headers(columns),
    )


def _output(sheet: SheetState, output: Output) -> Output:
    report, table = output.report, sheet.varying_table
    if not report:
        return replace(output, fields=tuple(sheet.fields.values()))
    if not table:
        return output
    formats = {(moved_row(table, *at), at[1]): code for at, code in report.number_formats.items()}
    bold = frozenset((moved_row(table, *at), at[1]) for at in report.bold)
    return replace(output, report=replace(report, number_formats=formats, bold=bold))
