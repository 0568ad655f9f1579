"""What the directives that repeat a workflow ask for."""

from pebbleflow.compiler.parse.directives import sheet_of
from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.directives import CellReference, WorkflowFilter, WorkflowIterate, WorkflowTerminate
from pebbleflow.ir.program import Repeat
from pebbleflow.workbook.model import Position


def plan_repeat(draft: CompileState) -> Repeat | None:
    """None for a pebble that does not repeat its workflow, or is refused."""
    counts = [(sheet, *mark) for sheet in draft.sheets for mark in sheet.marks(WorkflowIterate, WorkflowTerminate)]
    filters = [(sheet, sheet.marks(WorkflowFilter)[0][1]) for sheet in draft.sheets if sheet.marks(WorkflowFilter)]
    if not counts:
        for sheet, position in filters:
            cause = "workflow-filter gives the keys for the next round, and this pebble asks for no rounds."
            draft.refuse(sheet.place(*position), cause, "Add workflow-iterate or workflow-terminate to this pebble.")
        return None
    (sheet, directive, position), *others = counts
    for other, _, at in others:
        cause = f"{sheet.place(*position)} already says how often the workflow runs."
        draft.refuse(other.place(*at), cause, "Keep one workflow-iterate or workflow-terminate.")
    keys = tuple(source.name for source, at in filters if _is_table(draft, source, at, "workflow-filter"))
    until = _until(draft, sheet, position) if isinstance(directive, WorkflowTerminate) else None
    assert isinstance(directive, WorkflowIterate | WorkflowTerminate)
    count = directive.most if isinstance(directive, WorkflowTerminate) else directive.rounds
    most = _typed_cell(draft, sheet, position, count) if isinstance(count, CellReference) else count
    return Repeat(most, until, keys) if most else None


def _is_table(draft: CompileState, sheet: SheetState, position: Position, name: str) -> bool:
    if sheet.output and not sheet.output.report:
        return True
    if not sheet.is_faulty:
        fix = "Lay the sheet out as a row of text headers with rows under it."
        draft.refuse(sheet.place(*position), f"{name} needs a table, and this sheet has none.", fix)
    return False


def _until(draft: CompileState, sheet: SheetState, position: Position) -> tuple[str, str] | None:
    if not _is_table(draft, sheet, position, "workflow-terminate"):
        return None
    if field := sheet.fields.get(position[1]):
        return sheet.name, field.name
    fix = "Put it on the header of the column that is TRUE when the work is done."
    draft.refuse(sheet.place(*position), "workflow-terminate is not on a column of the table.", fix)
    return None


def _typed_cell(
    draft: CompileState, sheet: SheetState, position: Position, cell: CellReference
) -> tuple[int, Position] | None:
    if (source := sheet_of(draft, sheet, cell)) is None:
        draft.refuse_sheet_name(sheet.place(*position), cell.sheet or "")
    elif (cell.row, cell.column) not in source.constants:
        draft.refuse(
            sheet.place(*position),
            f"The number of rounds is needed before the first one, and {source.place(cell.row, cell.column)} "
            "is no parameter or other fixed value.",
            "Give a number, or a cell with a typed one. To end on a formula, use workflow-terminate.",
        )
    else:
        return source.index, (cell.row, cell.column)
    return None
