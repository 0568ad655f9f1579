"""Which sheet drives the pebble: once for each of its rows, or for each key."""

from pebbleflow.compiler.state import CompileState, FoundTable, SheetState
from pebbleflow.directives import WorkflowAll, WorkflowEach, WorkflowGroup
from pebbleflow.ir.program import Mode
from pebbleflow.names import name_key, suggest

WORKFLOW_HINTS = (WorkflowAll, WorkflowEach, WorkflowGroup)


def choose_mode(draft: CompileState, sheet: SheetState) -> None:
    hints = sheet.marks(*WORKFLOW_HINTS)
    if not hints:
        return
    where = sheet.place(*hints[0][1])
    if len({type(hint) for hint, _ in hints}) > 1:
        draft.refuse(where, "The sheet carries more than one of the hints all, each and group.", "Keep one.")
    elif sheet.marks(WorkflowAll):
        return
    elif not sheet.is_input or not sheet.table:
        draft.refuse(
            where,
            "An each or group hint needs a table of typed values, and this sheet has none that can be supplied.",
            "Put it on an input sheet: a row of text headers over sample rows, with no match-rows or generate-rows.",
        )
    elif driver := draft.driver:
        draft.refuse(
            where,
            f'"{driver.name}" is already an each or group sheet, and a pebble can have only one.',
            "Remove one of the hints, or split the workbook into two pebbles.",
        )
    elif sheet.marks(WorkflowEach):
        sheet.mode = Mode.EACH
    else:
        sheet.mode, sheet.keys = Mode.GROUP, _group_keys(draft, sheet, sheet.table)


def _group_keys(draft: CompileState, sheet: SheetState, table: FoundTable) -> tuple[str, ...]:
    headers = {name_key(column.header): column.header for column in table.typed}
    in_cells = {mark.position for mark in sheet.directives if mark.in_cell}
    keys = []
    for group, (row, number) in sheet.marks(WorkflowGroup):
        names = list(group.keys)
        column = table.by_number.get(number)
        if not names and column and (row < table.header_row if (row, number) in in_cells else row == table.header_row):
            names = [column.header]
        if not names:
            draft.refuse(
                sheet.place(row, number),
                "The group hint names no key column.",
                "Put it on the key column's header, or name the key: "
                f'hint("pebblestream-workflow","group","{table.typed[0].header}").',
            )
        for name in names:
            if name_key(name) in headers:
                keys.append(headers[name_key(name)])
            else:
                cause = f'The group key "{name}" is not one of the sheet\'s columns of values.'
                draft.refuse(sheet.place(row, number), cause, suggest(name, headers.values()))
    return tuple(dict.fromkeys(keys))
