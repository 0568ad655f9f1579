"""Pass: plan each sheet's checks."""

from pebbleflow.compiler.parse.directives import argument_cells, source_indexes
from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.directives import checks
from pebbleflow.ir.program import SheetCheck

_ACROSS_ROWS = ("unique", "id", "sorted", "grouped")


def plan_checks(draft: CompileState) -> None:
    for sheet, _ in draft.tables:
        if sheet.is_checked and not any(source.is_ignored for source in sheet.compared):
            _plan(draft, sheet)


def _plan(draft: CompileState, sheet: SheetState) -> None:
    headers = {number: field.name for number, field in sheet.fields.items()}
    found, problems = checks.plan_checks(sheet.name, sheet.directives, headers.get, draft.fields_of, draft.sheet_names)
    draft.problems += problems
    sheet.notices += [
        f"The {check.name} check cannot fail: each execution has one row here. "
        "To check the whole file, put it in an earlier pebble that runs on all rows."
        for check in found
        if sheet.is_single and check.name in _ACROSS_ROWS
    ]
    where = sheet.place(*sheet.marks(checks.CheckDirective)[0][1])
    cells = argument_cells(draft, sheet, checks.cell_arguments(sheet.directives), where, sets_rows=False)
    if cells is not None:
        for check in found:
            arguments = {cell: cells[cell] for cell in check.arguments}
            sheet.checks.append(SheetCheck(check, source_indexes(draft, check.reads), arguments))
