"""Finds calls such as `SUMPRODUCT((a=x)*(b=y)*c)`, whose result a few of the table's rows decide.

A **key** is an equality between a column and a lane's value. If the array has one and the same value in all rows that
miss a key, and the function around it has no use for more than one of those, the other such rows can be left out. They
may also hold errors, so a scan says which operands can put one there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from pebbleflow.formula.tree import Call, Compound, Literal, Node, Omitted, Op, Operation, Variable, references, walk
from pebbleflow.functions.operators import COMPARISONS
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.registry import function_of
from pebbleflow.ir.scans.operands import Operands, Reads, reads_of
from pebbleflow.values import DIV0

# The position that a search found in its array, and an array of all the positions.
POSITION, POSITIONS = Variable("found position"), Variable("all positions")

_ZERO, _FALSE, _EMPTY, _TRUE, _BACKWARD = Literal(0.0), Literal(False), Literal(""), Literal(True), Literal(-1.0)
# Stands for any error.
_ERROR = Literal(DIV0)
_EXACT = (_ZERO, _FALSE, Omitted())
_MOST_NODES = 200

_OF_NUMBERS = {
    "AVERAGE", "COUNT", "PRODUCT", "MEDIAN", "SMALL", "LARGE", "PERCENTILE", "PERCENTILE.INC", "PERCENTILE.EXC",
    "QUARTILE", "QUARTILE.INC", "QUARTILE.EXC", "STDEV", "STDEV.S", "STDEVP", "STDEV.P", "VAR", "VAR.S", "VARP",
    "VAR.P",
}  # fmt: skip
_SEARCHES = {"MATCH", "XMATCH", "XLOOKUP", "LOOKUP"}
_OTHERS = {"SUM", "SUMPRODUCT", "OR", "MAX", "MIN", "AGGREGATE", "TEXTJOIN", "FILTER"}
_HEADS = _OF_NUMBERS | _SEARCHES | _OTHERS
_NEVER_ERRORS = {"ISNUMBER", "ISTEXT", "ISBLANK", "ISERROR", "ISERR", "ISNA"}
_ARITHMETIC = {Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.NEGATE}


class Use(IntEnum):
    """What makes an error of a value: only being one, also being text or huge, or also being 0 or tiny."""

    PASSED = 0
    CONVERTED = 1
    DIVISOR = 2


class Exposure(NamedTuple):
    """An operand that can make an error of a row that misses a key. In a branch of IF, it does not always."""

    operand: Variable
    use: Use
    in_branch: bool


class Key(NamedTuple):
    column: Variable
    value: Variable


@dataclass(frozen=True, eq=False)
class KeyedScan:
    operands: Operands
    # The call on its operands.
    call: Call
    keys: list[Key]
    exposures: list[Exposure]
    # For a search, `call` is a MATCH of this value. `finish` then makes the result of POSITION and POSITIONS.
    sought: Variable | None = None
    finish: Call | None = None


class _NotKeyed(Exception):
    pass


def keyed_scan(node: Compound, in_array: bool) -> KeyedScan | None:
    if not isinstance(node, Call) or node.name not in _HEADS or node.size > _MOST_NODES:
        return None
    if not any(isinstance(part, Operation) and part.operator is Op.EQUAL for part in walk(node)):
        return None
    # RAND gives each cell of an array its own number, by its place.
    if not function_of(node) or any((f := function_of(part)) and f.volatile and f.positional for part in walk(node)):
        return None
    try:
        scanner = _Scanner(node, in_array)
        return scanner.search() if node.name in _SEARCHES else scanner.summary()
    except _NotKeyed:
        return None


class _Scanner:
    def __init__(self, call: Call, in_array: bool) -> None:
        self._call, self._in_array, self._operands = call, in_array, Operands()

    def summary(self) -> KeyedScan:
        name, nodes, skips_errors = self._call.name, self._call.arguments, False
        # The values of which the function needs one at most. None is for any but an error.
        idle: tuple[Node, ...] | None = (_FALSE, _EMPTY)
        arrays = [index for index, node in enumerate(nodes) if Reads.ROWS in reads_of(node, self._as_array(index))]
        match name, nodes, arrays:
            case ("SUMPRODUCT", _, _) if len(arrays) == len(nodes):
                idle = (_ZERO, _FALSE, _EMPTY)
            case ("SUM" | "OR", _, [_]):
                idle = (_ZERO, _FALSE, _EMPTY)
            case ("MAX" | "MIN", _, [_]):
                idle = None
            case ("FILTER", _, [0, 1]):
                idle = (_ZERO, _FALSE)
            case ("TEXTJOIN", (_, Literal(True), _), [2]):
                idle = (_EMPTY,)
            case ("AGGREGATE", (Literal(14 | 15 | 16 | 17 | 18 | 19), Literal(2 | 3 | 6 | 7), _, _), [2]):
                idle, skips_errors = (_FALSE, _EMPTY, _ERROR), True
            case (_, _, [0]) if name in _OF_NUMBERS:
                pass
            case _:
                raise _NotKeyed
        parts = [self._array(i) if i in arrays else self._other(i) for i in range(len(nodes))]
        keys = self._keys([parts[index] for index in (arrays[1:] if name == "FILTER" else arrays)], idle)
        use = Use.CONVERTED if len(arrays) > 1 else Use.PASSED
        exposed = [] if skips_errors else arrays[1:] if name == "FILTER" else arrays
        exposures = [found for index in exposed for found in self._exposures(parts[index], list(keys), use, False)]
        return KeyedScan(self._operands, Call(name, tuple(parts)), list(keys.values()), exposures)

    def search(self) -> KeyedScan:
        name, nodes = self._call.name, self._call.arguments
        array, value, direction = self._array(1), nodes[0], nodes[5:] if name == "XLOOKUP" else nodes[3:]
        mode = nodes[4:5] if name == "XLOOKUP" else nodes[2:3]
        is_exact = name != "LOOKUP" and (mode[0] in _EXACT if mode else name != "MATCH")
        if not is_exact and (len(nodes), name) in ((3, "LOOKUP"), (2, "MATCH")) and self._is_past_all(value, array):
            keys = self._keys([array], (_ERROR,))
            value, array, direction = _TRUE, Call("ISNUMBER", (array,)), (_BACKWARD,)
        elif is_exact and value not in _EXACT and direction in ((), (Literal(1.0),), (_BACKWARD,)):
            keys = self._keys([array], (_ZERO, _FALSE, _ERROR))
        else:
            raise _NotKeyed
        sought = self._operands.name(value, self._in_array)
        call = Call("MATCH" if name == "MATCH" and is_exact else "XMATCH", (sought, array, _ZERO, *direction))
        finish = Call(name, (POSITION, POSITIONS, *nodes[2:4])) if name.endswith("LOOKUP") else None
        return KeyedScan(self._operands, call, list(keys.values()), [], sought, finish)

    def _as_array(self, index: int) -> bool:
        return self._in_array or self._takes(index) in (Takes.ARRAY, Takes.ANYTHING)

    def _takes(self, index: int) -> Takes:
        assert (function := function_of(self._call))
        return function.parameter(index).takes

    def _array(self, index: int) -> Node:
        node, as_array = self._call.arguments[index], self._as_array(index)
        if Reads.OTHER in reads_of(node, as_array):
            raise _NotKeyed
        return self._operands.split(node, as_array)

    def _other(self, index: int) -> Node:
        """An argument that is not one of the arrays."""
        node = self._call.arguments[index]
        if not references(node) and not any(isinstance(part, Variable) for part in walk(node)):
            return node
        # Elsewhere, text in a cell does not count as the same text given directly does.
        if self._takes(index) is Takes.NUMBER or self._takes(index) is Takes.WHOLE or self._call.name == "AGGREGATE":
            return self._operands.name(node, self._as_array(index))
        raise _NotKeyed

    def _keys(self, arrays: Sequence[Node], idle: tuple[Node, ...] | None) -> dict[Node, Key]:
        """The equalities whose misses all give one idle value."""
        by_outcome: dict[Node, dict[Node, Key]] = {}
        for array in arrays:
            for node in walk(array):
                if not (key := self._key(node)) or not (outcome := self._missed(array, node)):
                    continue
                if outcome in idle if idle else outcome != _ERROR:
                    # Only SUMPRODUCT has several arrays, and an idle value of any sort adds nothing to it.
                    by_outcome.setdefault(outcome if len(arrays) == 1 else _ZERO, {})[node] = key
        if not by_outcome:
            raise _NotKeyed
        return max(by_outcome.values(), key=len)

    def _key(self, node: Node) -> Key | None:
        match node:
            case Operation(Op.EQUAL, (Variable() as left, Variable() as right)):
                for column, value in ((left, right), (right, left)):
                    if self._operands.reads(column) == Reads.ROWS and self._operands.reads(value) == Reads.LANE:
                        return Key(column, value)
        return None

    def _missed(self, node: Node, equality: Node) -> Node | None:
        """What the node is, unless an error, wherever the equality does not hold; None if that varies."""
        if node == equality:
            return _FALSE
        if not isinstance(node, Compound):
            written = self._operands.written(node)
            is_typed = isinstance(written, Literal) and written != _ERROR
            return written if is_typed else _ZERO if node == Omitted() else None if self._is_table(node) else node
        parts = [self._missed(part, equality) for part in node.arguments]
        zeros = [part in (_ZERO, _FALSE) for part in parts]
        match node.head:
            case Op.DIVIDE if zeros[1]:
                return _ERROR
            case Op.MULTIPLY | Op.DIVIDE | Op.NEGATE | "N" if any(zeros):
                return _ZERO
            case Op.ADD | Op.SUBTRACT if all(zeros):
                return _ZERO
            case "IF" if self._is_table(node.arguments[0]):
                then, otherwise = [*parts[1:], _FALSE][:2]
                return otherwise if zeros[0] or then == otherwise else None
        return None

    def _is_table(self, node: Node) -> bool:
        return bool(self._operands.reads(node) & Reads.TABLE)

    def _exposures(self, node: Node, missable: list[Node], use: Use, in_branch: bool) -> Iterator[Exposure]:
        """`missable` are the keys that a row may have missed, and still show this node."""
        if isinstance(node, Variable) and missable:
            yield Exposure(node, use, in_branch)
        if not isinstance(node, Compound) or not missable or node.head in _NEVER_ERRORS:
            return
        first, *rest = node.arguments
        if node.head == "IF":
            yield from self._exposures(first, missable, Use.CONVERTED, in_branch)
            unguarded = [key for key in missable if self._missed(first, key) not in (_ZERO, _FALSE)]
            for branch, keys in zip(rest, (unguarded, missable), strict=False):
                yield from self._exposures(branch, keys, use, True)
            return
        if node.head in COMPARISONS or node.head == "EXACT":
            uses = [Use.PASSED] * 2
        elif node.head in _ARITHMETIC or node.head in ("N", "NOT", "ABS"):
            uses = [Use.CONVERTED] * 2
        elif node.head is Op.DIVIDE and isinstance(rest[0], Variable):
            uses = [Use.CONVERTED, Use.DIVISOR]
        else:
            # Whether it fails may depend on the row and the lane together.
            raise _NotKeyed
        for part, own in zip(node.arguments, uses, strict=False):
            yield from self._exposures(part, missable, own, in_branch)

    def _is_past_all(self, value: Node, array: Node) -> bool:
        """Whether an approximate match must find the array's last number, as in `LOOKUP(2,1/(a=x),b)`."""
        if not isinstance(array, Operation) or array.operator is not Op.DIVIDE:
            return False
        match value, self._operands.written(array.arguments[0]):
            case Literal(float(sought)), Literal(float(top)) if sought >= top >= 0:
                heads = _ARITHMETIC if sought > top else {Op.MULTIPLY}
                return top == 0 or self._is_made_of_tests(array.arguments[1], heads)
        return False

    def _is_made_of_tests(self, node: Node, heads: set[Op]) -> bool:
        if not isinstance(node := self._operands.written(node), Compound):
            return False
        is_test = node.head in COMPARISONS or node.head in _NEVER_ERRORS or node.head in ("EXACT", "NOT")
        return is_test or (node.head in heads and all(self._is_made_of_tests(part, heads) for part in node.arguments))
