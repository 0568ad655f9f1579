"""Pass: plan each sheet's transforms, and find which of its columns they fill."""

from dataclasses import replace

from pebbleflow.compiler.layout.columns import spells_a_value
from pebbleflow.compiler.parse.directives import argument_cells, in_source_order, source_indexes
from pebbleflow.compiler.state import CellRun, CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.directives import AsType, transforms
from pebbleflow.directives.batch import Pipeline
from pebbleflow.ir.program import Stops, Transformed
from pebbleflow.names import name_key, nearest, suggest
from pebbleflow.values import ColumnType, Field
from pebbleflow.values.addresses import column_letters


def plan_pipelines(draft: CompileState) -> None:
    for sheet in in_source_order(draft):
        if sheet.is_transformed and sheet.table and not sheet.is_faulty:
            _plan(draft, sheet, sheet.table)


def _plan(draft: CompileState, sheet: SheetState, table: FoundTable) -> None:
    pipeline, problems = transforms.plan_transforms(sheet.name, sheet.directives, draft.fields_of, draft.sheet_names)
    draft.problems += problems
    where = sheet.place(*sheet.marks(transforms.Transform)[0][1])
    arguments = argument_cells(draft, sheet, transforms.cell_arguments(sheet.directives), where, sets_rows=True)
    if not pipeline or arguments is None:
        return
    _match_headers(draft, sheet, table, pipeline, where)
    rule = Transformed(pipeline, source_indexes(draft, pipeline.sources), arguments)
    sheet.rows = replace(sheet.rows, within=rule) if isinstance(sheet.rows, Stops) else rule


def _match_headers(draft: CompileState, sheet: SheetState, table: FoundTable, pipeline: Pipeline, where: str) -> None:
    exact = {field.name: field for field in pipeline.fields}
    alike = {name_key(field.name): field for field in reversed(pipeline.fields)}
    unfilled = []
    for column in table.columns:
        field = exact.get(column.header) or alike.get(name_key(column.header))
        # Pebble Stream matches headers exactly, so there a formula may stand under "amount" beside "Amount".
        if field and (field.name in (column.header, *pipeline.written) or not _first_formula(column)):
            _take_column(draft, sheet, column, field)
        else:
            column.is_calculated = any(run.block for run in column.runs)
            unfilled += [] if column.is_calculated else [column]
    spare = [name for name in exact if name not in sheet.transformed_columns.values()]
    # An empty column is allowed, unless it looks like a slip.
    if sheet.transformed_columns:
        blank = [column for column in unfilled if not column.cells and not nearest(column.header, spare)]
        sheet.notices += [f'Nothing fills the column "{column.header}", so it stays blank.' for column in blank]
        unfilled = [column for column in unfilled if column not in blank]
    fixes = [_refuse_unfilled(draft, sheet, table, column, spare or list(exact)) for column in unfilled]
    for name in pipeline.written:
        # A misspelt header is one slip, and has been reported with this name as its suggestion.
        if name in spare and not any(fix.startswith(f'Did you mean "{name}"') for fix in fixes):
            cause = f'The directives write the column "{name}", and the sheet has no header for it.'
            draft.refuse(where, cause, f'Type "{name}" in row {table.header_row}, beside the other headers.')


def _first_formula(column: TableColumn) -> CellRun | None:
    return next((run for run in column.runs if run.block and not spells_a_value(run.formula)), None)


def _take_column(draft: CompileState, sheet: SheetState, column: TableColumn, field: Field) -> None:
    if formula := _first_formula(column):
        draft.refuse(
            sheet.place(formula.top, column.number),
            f'This is a formula, but the directives fill the column "{column.header}".',
            "Clear it, or give the column a header that the source sheets do not have.",
        )
    column.is_calculated = False
    sheet.transformed_columns[column.number] = field.name
    own = sheet.fields[column.number]
    is_declared = any(number == column.number for _, (_, number) in sheet.marks(AsType))
    if own.type is ColumnType.ANY and not column.cells and not is_declared:
        sheet.fields[column.number] = replace(field, name=own.name)


def _refuse_unfilled(
    draft: CompileState, sheet: SheetState, table: FoundTable, column: TableColumn, names: list[str]
) -> str:
    if column.header:
        cause = f'Nothing fills the column "{column.header}": the directives do not give it, and it has no formula.'
        fix = f"{suggest(column.header, names)} Otherwise give it a formula, or delete it."
    else:
        cause = f"Column {column_letters(column.number)} holds sample values, and has no header to fill it by."
        fix = "Type a header over it, or clear it."
    draft.refuse(sheet.place(table.header_row, column.number), cause, fix)
    return fix
