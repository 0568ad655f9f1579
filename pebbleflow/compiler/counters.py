"""Recognises the formulas and cells that count 1, 2, 3 down rows or across columns."""

from functools import cached_property

from pebbleflow.compiler.dependencies import BlockIndex
from pebbleflow.compiler.draft import Draft
from pebbleflow.formula.tree import Call, Literal, Node, Ref

# How many cells are followed from a formula to where its count begins.
_MOST_STEPS = 12


class Counters:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    @cached_property
    def _blocks(self) -> BlockIndex:
        return BlockIndex(self._draft.stored.blocks)

    def start(self, node: Node, row: int, column: int, *, across: bool) -> int | None:
        """Its value in this cell, if it is one more in the next cell down, or across."""
        first = self._value(node, row, column, _MOST_STEPS)
        second = self._value(node, row + (not across), column + across, _MOST_STEPS)
        return int(first) if first is not None and second == first + 1 else None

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
            case Call("brackets" | "as array" | "N", (inner,)):
                return self._value(inner, row, column, steps)
            case Call("+" | "-", (left, right)) if node.height <= _MOST_STEPS:
                if (first := self._value(left, row, column, steps)) is None:
                    return None
                second = self._value(right, row, column, steps)
                return None if second is None else first + second if node.name == "+" else first - second
        return None

    def _cell(self, index: int, row: int, column: int, steps: int) -> float | None:
        sheet = self._draft.sheets[index]
        if block := self._blocks.at(index, row, column):
            return self._value(block.formula, row, column, steps) if steps else None
        is_supplied = sheet.is_input and not sheet.is_lookup and sheet.table and sheet.table.holds(row, column)
        return value if type(value := sheet.value(row, column)) is float and not is_supplied else None
