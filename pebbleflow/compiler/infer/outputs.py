"""Pass: decide which sheets are results, and give every sheet its role."""

from pebbleflow.compiler.infer.row_reads import is_filled
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState
from pebbleflow.directives import Out, WorkflowFilter, WorkflowTerminate
from pebbleflow.ir.program import Output, ReportLayout, Role


def choose_outputs(draft: CompileState) -> None:
    for sheet in draft.sheets:
        table = sheet.table
        if table and not sheet.varies and not sheet.is_taken_whole:
            _keep_statement_total(sheet, table)
        is_both = sheet.is_input and table is not None and bool(table.calculated)
        is_read = bool(sheet.outside_readers or sheet.named_by)
        is_calculated = is_both or _has_formulas(sheet) or (sheet.varies and not sheet.is_input)
        steers = bool(sheet.marks(WorkflowFilter, WorkflowTerminate))
        is_final = steers or bool(sheet.marks(Out)) or (is_calculated and not is_read and not sheet.parameters)
        is_final |= is_both and not (sheet.is_lookup and is_read)
        if is_final and (table is None or not (steers or _is_all_in_table(draft, sheet, table))):
            _make_report(draft, sheet)
        elif table and (
            is_final or is_both or (is_calculated and not sheet.is_input and (sheet.is_transformed or _is_tidy(table)))
        ):
            sheet.output = Output(sheet.name, sheet.index, is_final=is_final)
            _note_left_out(sheet, table)
        sheet.role = _role(sheet, is_both, is_final, is_read or bool(sheet.arguments) or sheet.is_matched)


def _role(sheet: SheetState, is_both: bool, is_final: bool, is_read: bool) -> Role:
    if sheet.is_input:
        return Role.BOTH if is_both or is_final else Role.INPUT
    if sheet.parameters:
        return Role.PARAMETERS
    return Role.OUTPUT if is_final else Role.WORKING if is_read else Role.ISOLATED


def _has_formulas(sheet: SheetState) -> bool:
    table = sheet.table if sheet.is_input else None
    return any(not (table and table.holds(block.top, block.left)) for block in sheet.blocks)


def _keep_statement_total(sheet: SheetState, table: FoundTable) -> None:
    """In a statement, whose every line is a different figure, the total is one more line."""
    is_statement = not any(is_filled(column, table) and column.usual_cells > 1 for column in table.calculated)
    if table.totals_row and is_statement:
        end = table.totals_row
        while end + 1 in table.rows_under:
            end += 1
        table.rows_under = [row for row in table.rows_under if row > end]
        table.last_row = table.sample_end = end
        table.totals_row = None


def _is_tidy(table: FoundTable) -> bool:
    return table.stored_rows > 0 and all(column.header for column in table.typed)


def _is_all_in_table(draft: CompileState, sheet: SheetState, table: FoundTable) -> bool:
    """Whether the table is what the sheet is for. If not, the sheet is written as it is laid out."""
    if sheet.varies:
        return bool(table.calculated) or not sheet.is_input or not _has_formulas(sheet) or draft.driver is not None
    if not _is_tidy(table):
        return False
    outside = sheet.formulas_outside(table)
    if draft.driver:
        return len(outside) * 2 <= len(sheet.blocks)
    return all(row < table.header_row and isinstance(sheet.value(row, column), str) for row, column in outside)


def _note_left_out(sheet: SheetState, table: FoundTable) -> None:
    if sheet.output and sheet.output.is_final and (outside := sheet.formulas_outside(table)):
        cells = ", ".join(sheet.place(*position) for position in outside[:5])
        more = ", ..." if len(outside) > 5 else ""
        sheet.notices.append(f"The result holds the table alone, without the formulas in {cells}{more}.")


def _make_report(draft: CompileState, sheet: SheetState) -> None:
    if driver := draft.driver:
        draft.refuse(
            sheet.name,
            f'This result is not a table, so the results for the rows of "{driver.name}" cannot be stacked.',
            "Add a sheet that reads its figures into one row under a row of text headers; "
            "or, if it is no result, mark it pebblestream:ignore.",
        )
    formats = {at: cell.number_format for at, cell in sheet.cells.items() if cell.number_format != "General"}
    bold = frozenset(position for position, cell in sheet.cells.items() if cell.bold)
    layout = ReportLayout(formats, bold, dict(sheet.stored.column_widths))
    sheet.output = Output(sheet.name, sheet.index, report=layout)
    if not sheet.varies and not sheet.is_taken_whole:
        sheet.table = None
