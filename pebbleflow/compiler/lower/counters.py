"""Recognises the formulas and cells that count 1, 2, 3 down rows or across columns."""

import operator
from functools import cached_property

from pebbleflow.compiler.infer.result import SizedTables
from pebbleflow.compiler.parse.result import ParsedWorkbook
from pebbleflow.formula.tree import AsArray, Brackets, Call, Literal, Node, Op, Operation, Ref
from pebbleflow.ir.dependencies import BlockIndex
from pebbleflow.ir.program import Block
from pebbleflow.values.addresses import SHEET_ROWS

# How many cells are followed from a formula to where its count begins.
_MOST_STEPS = 12
_OPERATORS = {Op.ADD: operator.add, Op.SUBTRACT: operator.sub, Op.MULTIPLY: operator.mul}


class Counters:
    def __init__(self, parsed: ParsedWorkbook, tables: SizedTables) -> None:
        self._parsed, self._tables = parsed, tables

    @cached_property
    def _blocks(self) -> BlockIndex:
        return BlockIndex(self._parsed.stored.blocks)

    def series(self, node: Node, block: Block, *, across: bool = False) -> range:
        """Its values in the block's copies down, or across. Empty unless they rise."""
        copies = 1 + (block.right - block.left if across else block.bottom - block.top)
        if copies == 1 or block.spreads:
            return range(0)
        first = self._value(node, block.top, block.left, _MOST_STEPS)
        second = self._value(node, block.top + (not across), block.left + across, _MOST_STEPS)
        if first is None or second is None or not 1 <= second - first <= SHEET_ROWS:
            return range(0)
        step = int(second - first)
        return range(int(first), int(first) + step * copies, step)

    def _value(self, node: Node, row: int, column: int, steps: int) -> float | None:
        match node:
            case Literal(float(number)):
                return number
            case Ref() if not node.ranged:
                return self._cell(node.sheet, node.top.at(row), node.left.at(column), steps - 1)
            case Call("ROW" | "COLUMN", ()):
                return row if node.name == "ROW" else column
            case Call("ROW" | "COLUMN", (Ref() as ref,)):
                return ref.top.at(row) if node.name == "ROW" else ref.left.at(column)
            case Call("ROWS", (Ref() as ref,)):
                return abs(ref.bottom.at(row) - ref.top.at(row)) + 1
            case Call("COLUMNS", (Ref() as ref,)):
                return abs(ref.right.at(column) - ref.left.at(column)) + 1
            case Brackets(inner) | AsArray(inner) | Call("N", (inner,)):
                return self._value(inner, row, column, steps)
            case Operation(sign, (left, right)) if sign in _OPERATORS and node.height <= _MOST_STEPS:
                if (first := self._value(left, row, column, steps)) is None:
                    return None
                second = self._value(right, row, column, steps)
                return None if second is None else _OPERATORS[sign](first, second)
        return None

    def _cell(self, index: int, row: int, column: int, steps: int) -> float | None:
        sheet, table = self._parsed.sheets[index], self._tables.get(index)
        if block := self._blocks.at(index, row, column):
            return self._value(block.formula, row, column, steps) if steps else None
        is_supplied = table and table.input and not table.input.is_lookup and table.holds(row, column)
        return value if type(value := sheet.value(row, column)) is float and not is_supplied else None
