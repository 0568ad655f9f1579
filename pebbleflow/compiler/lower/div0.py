"""Pass: give the formulas under a div/0 directive their value for a division by zero. The narrowest scope wins."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from pebbleflow.compiler.state import CompileState
from pebbleflow.directives import DivZero
from pebbleflow.ir.program import Block

# A sheet and a column, either of which may be None for all.
_Scope = tuple[int | None, int | None]


def apply_div0(draft: CompileState) -> None:
    if values := _values(draft):
        for sheet in draft.sheets:
            sheet.blocks = [piece for block in sheet.blocks for piece in _pieces(block, values)]


def _values(draft: CompileState) -> dict[_Scope, float]:
    values: dict[_Scope, float] = {}
    for sheet in draft.sheets:
        for mark, (row, column) in sheet.marks(DivZero):
            scope = None if mark.scope == "spreadsheet" else sheet.index, column if mark.scope == "column" else None
            if values.setdefault(scope, mark.value) != mark.value:
                cause = f"Another div/0 gives this {mark.scope} the value {values[scope]:g}."
                draft.refuse(sheet.place(row, column), cause, "Keep one of the two.")
    return values


def _pieces(block: Block, values: dict[_Scope, float]) -> Iterator[Block]:
    wider = values.get((block.sheet, None), values.get((None, None)))

    def value_in(column: int) -> float | None:
        return values.get((block.sheet, column), wider)

    if block.is_value:
        yield block
    elif block.spreads:
        yield replace(block, on_div0=value_in(block.left))
    else:
        for value, numbers in groupby(range(block.left, block.right + 1), key=value_in):
            columns = list(numbers)
            yield replace(block, left=columns[0], right=columns[-1], on_div0=value)
