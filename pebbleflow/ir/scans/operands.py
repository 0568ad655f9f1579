"""Splits an array expression into what it takes from a table, what it takes from its lane, and the work between."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Flag, auto

from pebbleflow.formula.tree import (
    ArrayLiteral,
    AsArray,
    Brackets,
    Call,
    Compound,
    Literal,
    Node,
    Omitted,
    Operation,
    Ref,
    Variable,
    compound,
    counts_from_last,
)
from pebbleflow.functions.calling import SCALARS
from pebbleflow.functions.registry import function_of

_ALL = (Literal(0.0), Omitted())


class Reads(Flag):
    NOTHING = 0
    # A fixed range of many rows, and one of a single row, such as the table's headers.
    ROWS = auto()
    HEADERS = auto()
    # A value that can differ between lanes.
    LANE = auto()
    # An array that is not known to line up with the table.
    OTHER = auto()
    TABLE = ROWS | HEADERS


@dataclass(frozen=True)
class Operand:
    """A part that reads only the table, or nothing of it."""

    node: Node
    in_array: bool
    reads: Reads


class Operands(dict[Variable, Operand]):
    """By the variable that stands for each. No formula can spell those."""

    def name(self, node: Node, in_array: bool, reads: Reads = Reads.LANE) -> Variable:
        operand = Operand(node, in_array, reads)
        known = next((variable for variable, other in self.items() if other == operand), None)
        self[variable := known or Variable(f"operand {len(self)}")] = operand
        return variable

    def split(self, node: Node, in_array: bool) -> Node:
        """The tree with a variable for each operand. What is left works cell by cell."""
        node, in_array = _unwrapped(node, in_array)
        reads = reads_of(node, in_array)
        if isinstance(node, Compound) and reads & Reads.TABLE and Reads.LANE in reads:
            return compound(node.head, tuple(self.split(part, in_array) for part in node.arguments))
        return node if isinstance(node, Omitted) else self.name(node, in_array, reads)

    def written(self, node: Node) -> Node:
        """What a variable stands for; any other node as it is."""
        return self[node].node if isinstance(node, Variable) and node in self else node

    def reads(self, node: Node) -> Reads:
        """Of a tree that `split` gave."""
        if isinstance(node, Variable):
            return self[node].reads
        return _joined([self.reads(part) for part in node.arguments]) if isinstance(node, Compound) else Reads.NOTHING


def reads_of(node: Node, in_array: bool) -> Reads:
    node, in_array = _unwrapped(node, in_array)
    match node:
        case Literal() | Omitted():
            return Reads.NOTHING
        case Ref(_, top, _, bottom, _, ranged=True) | Call("ROW", (Ref(_, top, _, bottom, _, ranged=True),)):
            if top.moves or bottom.moves or not in_array:
                return Reads.OTHER
            return Reads.HEADERS if top == bottom and not counts_from_last(top.number) else Reads.ROWS
        case ArrayLiteral():
            return Reads.OTHER
        case Compound() if goes_cell_by_cell(node):
            return _joined([reads_of(part, in_array) for part in node.arguments])
    return Reads.LANE


def goes_cell_by_cell(node: Compound) -> bool:
    if not (function := function_of(node)) or function.positional or function.volatile:
        return False
    if node.head == "N":
        # Of a reference, N takes only the first cell.
        return isinstance(node.arguments[0], Operation)
    is_plain = all(function.parameter(index).takes in SCALARS for index in range(len(node.arguments)))
    return is_plain or node.head in ("IF", "IFERROR", "IFNA")


def _joined(parts: list[Reads]) -> Reads:
    found = Reads.NOTHING
    for part in parts:
        found |= part
    return found


def _unwrapped(node: Node, in_array: bool) -> tuple[Node, bool]:
    """Without what only asks for an array, as `INDEX(...,0)` does."""
    match node:
        case AsArray(inner) | Brackets(inner):
            return _unwrapped(inner, in_array or isinstance(node, AsArray))
        case Call("INDEX", (Operation() as inner, row, *column)) if row in _ALL and len(column) < 2:
            if all(each in _ALL for each in column) and Reads.ROWS in reads_of(inner, True):
                return inner, True
    return node, in_array
