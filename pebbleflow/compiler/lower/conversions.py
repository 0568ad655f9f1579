"""Pass: convert what formulas and transforms give to the type that its column declares."""

from dataclasses import replace

from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.directives import AsType
from pebbleflow.formula.tree import Literal, Node, Op, compound
from pebbleflow.ir.program import Block
from pebbleflow.values import ColumnType

_EMPTY = Literal("")


def convert_declared_columns(draft: CompileState) -> None:
    for sheet, table in draft.tables:
        for column, wanted in {column: mark.type for mark, (_, column) in sheet.marks(AsType)}.items():
            sheet.blocks = [
                piece
                for block in sheet.blocks
                for piece in (
                    _pieces(sheet, block, column, wanted)
                    if block.left <= column <= block.right and (block.in_table or table.holds(block.top, column))
                    else [block]
                )
            ]


def _pieces(sheet: SheetState, block: Block, column: int, wanted: ColumnType) -> list[Block]:
    if block.spreads and block.left < block.right:
        sheet.notices.append(f"{wanted} does not convert the array formula in {sheet.place(block.top, block.left)}.")
        return [block]
    formula = _converted(block.formula, wanted, keeps_blanks=block.is_value)
    own = replace(block, left=column, right=column, formula=formula)
    pieces = replace(block, right=column - 1), own, replace(block, left=column + 1)
    return [piece for piece in pieces if piece.left <= piece.right]


def _converted(value: Node, wanted: ColumnType, *, keeps_blanks: bool) -> Node:
    """Text that spells no such value gives #VALUE!, and empty text stays as it is."""
    if wanted is ColumnType.TEXT:
        text = _call(Op.JOIN, value, _EMPTY)
        return _call("IF", _call("ISBLANK", value), value, text) if keeps_blanks else text
    is_empty = _call(Op.EQUAL, value, _EMPTY)
    if wanted is ColumnType.BOOLEAN:
        return _call("IF", is_empty, value, _call("IF", value, Literal(True), Literal(False)))
    return _call("IF", is_empty, value, _call(Op.ADD, value, Literal(0.0)))


def _call(name: str, *arguments: Node) -> Node:
    return compound(name, arguments)
