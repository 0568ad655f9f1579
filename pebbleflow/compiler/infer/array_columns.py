"""The Ctrl+Shift+Enter formulas that give a row for each row of data, and so can grow as a dynamic array does."""

from pebbleflow.compiler.parse.references import takes_one_value
from pebbleflow.compiler.state import CompileState, FoundTable
from pebbleflow.formula.tree import ArrayLiteral, AsArray, Brackets, Compound, Node, Ref
from pebbleflow.ir.program import Block
from pebbleflow.workbook.model import FormulaKind

_PASS_ROWS_ON = ("ROW", Brackets, AsArray)


def grows_with_data(draft: CompileState, table: FoundTable, block: Block) -> bool:
    covers_table = block.top == table.first_row < block.bottom >= table.last_row
    if not (block.kind is FormulaKind.ARRAY and block.spreads and covers_table):
        return False
    tall = _tall_operands(block)
    return bool(tall) and all(isinstance(node, Ref) and _is_sample(draft, node, block) for node in tall)


def _tall_operands(block: Block) -> list[Node]:
    """The ranges and constants of several rows that it works through value by value. They set its height."""
    found, waiting = list[Node](), [block.formula]
    while waiting:
        match node := waiting.pop():
            case Ref() if node.top.at(block.top) != node.bottom.at(block.top):
                found.append(node)
            case ArrayLiteral(rows) if len(rows) > 1:
                found.append(node)
            case Compound(head, arguments):
                waiting += [
                    each
                    for index, each in enumerate(arguments)
                    if head in _PASS_ROWS_ON or takes_one_value(node, index)
                ]
    return found


def _is_sample(draft: CompileState, ref: Ref, block: Block) -> bool:
    """Whether it is all the rows of a table whose length varies, and as many as the block's."""
    sheet, top, bottom = draft.sheets[ref.sheet], ref.top.at(block.top), ref.bottom.at(block.top)
    if not (table := sheet.varying_table) or bottom - top != block.bottom - block.top:
        return False
    is_inside = table.spans(ref.left.at(block.left), ref.right.at(block.left))
    return is_inside and top == table.first_row and bottom in (table.sample_end, table.last_row)
