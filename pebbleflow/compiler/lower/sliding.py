"""Pass: refuse the references that lack a `$`, in formulas that were never filled down in Excel."""

from pebbleflow.compiler.parse.references import Read, Use, reads_of
from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.values.addresses import column_letters, quote_sheet
from pebbleflow.workbook.model import FormulaKind


def refuse_sliding_references(draft: CompileState) -> None:
    for sheet in draft.sheets:
        _refuse_missing_dollars(draft, sheet)


def _refuse_missing_dollars(draft: CompileState, sheet: SheetState) -> None:
    table = sheet.varying_table
    if not table or sheet.is_single:
        return
    for column in table.calculated:
        block = column.runs[-1].block
        if not block or column.usual_cells > 1 or block.spreads or block.kind is FormulaKind.SPILL:
            continue
        if block.bottom < table.last_row and not sheet.is_transformed:
            continue
        for read in reads_of(block):
            if not read.in_opening_branch and _slides_off(draft.sheets[read.ref.sheet], sheet, read):
                area, name = read.area, quote_sheet(draft.sheets[read.ref.sheet].name)
                corners = dict.fromkeys([(area.top, area.left), (area.bottom, area.right)])
                fixed = ":".join(f"${column_letters(left)}${top}" for top, left in corners)
                cause = f"Filled down, its reference to {name}!{fixed.replace('$', '')} would slide off those cells."
                draft.refuse(sheet.place(block.top, column.number), cause, f"Write {name}!{fixed}.")
                break


def _slides_off(source: SheetState, reader: SheetState, read: Read) -> bool:
    area, table = read.area, source.table
    if not (read.ref.top.moves and read.ref.bottom.moves) or read.use is Use.POSITION:
        return False
    if not table or not table.spans(area.left, area.right):
        has_next = (area.bottom + 1, area.left) in source.cells and not source.parameters and not table
        return (area.top, area.left) in source.cells and not (has_next and read.is_one_row)
    if source.is_single or area.top > table.last_row >= table.first_row:
        return area.top >= table.first_row
    if read.is_one_row:
        return table.stored_rows == 1 and not source.varies
    covers_sample = area.top <= table.first_row and area.bottom >= table.sample_end
    return covers_sample and (source is not reader or area.top == table.first_row)
