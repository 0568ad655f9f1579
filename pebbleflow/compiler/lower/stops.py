"""Pass: where several columns carry `stop`, join them with OR in a column that no result shows."""

from dataclasses import replace

from pebbleflow.compiler.state import CompileState
from pebbleflow.formula.tree import LAST, Bound, Call, Ref
from pebbleflow.ir.program import Block, Stops
from pebbleflow.values.addresses import column_letters


def join_stops(draft: CompileState) -> None:
    for sheet, table in draft.tables:
        if not isinstance(rule := sheet.rows, Stops) or len(rule.marked) < 2:
            continue
        read = (read.area.right for read in sheet.readers if read.is_cell)
        spare = max(*(column for _, column in sheet.stored.cells), *read, table.columns[-1].number) + 2
        own = Bound(0, True)
        cells = [Ref(sheet.index, own, Bound(column), own, Bound(column)) for column in rule.marked]
        # The FALSE is for a row whose stop columns all hold text.
        either = Call("OR", (Call("FALSE", ()), *cells))
        sheet.blocks.append(Block(sheet.index, table.first_row, spare, LAST, spare, either, in_table=True))
        sheet.rows = replace(rule, column=spare)
        sheet.notices.append(f"In messages, column {column_letters(spare)} stands for its stop columns together.")
