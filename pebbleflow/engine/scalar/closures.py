"""Turns the formulas of a recurrence into closures that give the value in a row, for one execution."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pebbleflow.engine.expr.context import EvaluationContext, NeedsRow, RowRuns
from pebbleflow.engine.expr.expressions import Expression
from pebbleflow.engine.expr.translation import Translator, rooted
from pebbleflow.engine.scalar import KERNELS
from pebbleflow.engine.scalar.operands import NeedsArrays, Operand, Site, Span, is_single
from pebbleflow.formula.tree import (
    Apply,
    AsArray,
    Brackets,
    Call,
    Compound,
    FunctionName,
    Literal,
    Node,
    Omitted,
    Op,
    Operation,
    Ref,
    TransformedColumn,
    Variable,
    counts_from_last,
    rewrite,
    walk,
)
from pebbleflow.functions.calling import SCALARS
from pebbleflow.functions.lifting import corner
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.registry import all_functions, function_of
from pebbleflow.ir.dependencies import BlockIndex, precedents_of, region_of
from pebbleflow.values import Column, Grids, Reference

GIVE_REFERENCES = {"IF", "IFS", "CHOOSE", "INDEX", "XLOOKUP"}
# Both LET and SWITCH repeat a part wherever it is used.
_MOST_NODES = 2000


class Lists:
    """Each column that the recurrence reads or writes, as a list by row number."""

    def __init__(self) -> None:
        self.columns: dict[tuple[int, int], list[Any]] = {}
        # How far below and above its own row a formula reads, and the columns that ranges with a fixed top read.
        self.below = self.above = 0
        self.read_from_top: set[tuple[int, int]] = set()

    def column(self, sheet: int, column: int) -> list[Any]:
        return self.columns.setdefault((sheet, column), [None])

    def span(self, ref: Ref, own_column: int) -> Span:
        left, right = sorted((ref.left.at(own_column), ref.right.at(own_column)))
        locations = [(ref.sheet, column) for column in range(left, right + 1)]
        self.below = max(self.below, ref.bottom.number)
        if ref.top.moves:
            self.above = max(self.above, -ref.top.number)
        else:
            self.read_from_top.update(locations)
        return Span([self.column(*location) for location in locations], ref.top, ref.bottom)


class Prefetch:
    """A part that does not depend on the recurrence. It is calculated as an array, and listed a little at a time."""

    def __init__(self, expression: Expression, is_scalar: bool) -> None:
        self._expression, self._is_scalar = expression, is_scalar
        self._found, self._top, self._listed = Column.blanks(0), 0, slice(0, 0)
        self.values: list[Any] = []

    def calculate(self, context: RowRuns, top: int) -> None:
        found = self._expression.value(context) if self._is_scalar else self._expression.raw(context)
        if not is_single(found):
            raise NeedsArrays
        self._found, self._top = corner(found).broadcast(context.lanes), top

    def list_rows(self, top: int, bottom: int) -> None:
        self.values[self._listed] = [None] * (self._listed.stop - self._listed.start)
        self.values += [None] * (top - len(self.values))
        self._listed = slice(top, bottom + 1)
        self.values[self._listed] = self._found.slice(top - self._top, bottom + 1 - self._top).to_list()


class RowFunction:
    """One column of a block. `run(row)` gives its value, once `prefetches` have listed that row."""

    def __init__(self, context: EvaluationContext, sign: int, members: BlockIndex, lists: Lists) -> None:
        self._context, self._sign, self._members, self._lists = context, sign, members, lists
        self._block, self._column = context.block, context.column
        self._recurring: dict[Node, bool] = {}
        self.prefetches: list[Prefetch] = []
        self.run = self._operand(rooted(self._block.formula), Takes.VALUE, False).run

    def _recurs(self, node: Node) -> bool:
        if isinstance(node, Compound) and not isinstance(node, Call):
            # Kept for operators, or each link of a long chain would search all the others again.
            if node not in self._recurring:
                found = False
                for argument in node.arguments:
                    found = found or self._recurs(argument)
                self._recurring[node] = found
            return self._recurring[node]
        return any((ref.top.moves or ref.bottom.moves) and self._reads_members(ref) for ref, _ in precedents_of(node))

    def _reads_members(self, ref: Ref) -> bool:
        return bool(self._members.within(region_of(ref, self._block)))

    def _operand(self, node: Node, takes: Takes, in_array: bool) -> Operand:
        in_array = in_array or takes in (Takes.ARRAY, Takes.ANYTHING)
        if isinstance(node, Literal):
            return Operand.of(node.value)
        if isinstance(node, Omitted):
            return replace(Operand.of(None), is_omitted=True)
        if isinstance(node, AsArray | Brackets):
            return self._operand(node.inner, takes, in_array or isinstance(node, AsArray))
        if isinstance(node, Ref) and node.ranged and node.bottom.moves and takes not in (*SCALARS, Takes.LAZY):
            if self._sign < 0 or counts_from_last(node.top.number):
                raise NeedsArrays
            return Operand(is_reference=True, span=self._lists.span(node, self._column))
        if not self._recurs(node):
            return self._independent(node, takes in SCALARS, in_array)
        if isinstance(node, Ref) and not node.ranged:
            span = self._lists.span(node, self._column)
            cells, offset = span.columns[0], node.top.number
            return Operand((lambda row: cells[row + offset]) if offset else cells.__getitem__, True, span=span)
        if not isinstance(node, Compound):
            raise NeedsArrays
        if (simpler := _lowered(node)) is not node:
            return self._operand(simpler, takes, in_array)
        function = all_functions()["XLOOKUP"] if node.head is Op.LAST_EQUAL else function_of(node)
        if not function or function.positional:
            raise NeedsArrays
        operands = []
        for index, argument in enumerate(node.arguments):
            operands.append(self._operand(argument, function.parameter(index).takes, in_array))
        run = KERNELS.get(node.head, Site.without_kernel)(Site(function, operands, self._context))
        return Operand(run, None if node.head in GIVE_REFERENCES else False)

    def _independent(self, node: Node, is_scalar: bool, in_array: bool) -> Operand:
        expression = Translator(self._context.store, self._block).part(AsArray(node) if in_array else node)
        if all(self._is_fixed(part) for part in walk(node)):
            try:
                value = expression.raw(self._context)
            except NeedsRow:
                pass
            else:
                if is_single(value):
                    operand = Operand.of(corner(value).item(), isinstance(value, Reference))
                    is_range = isinstance(node, Ref) and node.ranged and not is_scalar
                    return Operand(area=value) if is_range and isinstance(value, Reference) else operand
                if isinstance(value, Reference | Grids) and not is_scalar:
                    return Operand(area=value)
        self.prefetches.append(prefetch := Prefetch(expression, is_scalar))
        is_computed = isinstance(node, Compound) and node.head in KERNELS and node.head not in GIVE_REFERENCES
        return Operand(prefetch.values.__getitem__, True if isinstance(node, Ref) else False if is_computed else None)

    def _is_fixed(self, node: Node) -> bool:
        if isinstance(node, Ref):
            return not (node.top.moves or node.bottom.moves or self._reads_members(node))
        if isinstance(node, Call):
            return (function := all_functions().get(node.name)) is not None and not function.positional
        return not isinstance(node, Apply | FunctionName | TransformedColumn)


def _lowered(node: Compound) -> Node:
    """LET, SWITCH and `LOOKUP(2,1/(keys=key),values)` in terms that have scalar kernels."""
    match node:
        case Call("LET"):
            return _repeating(node, rewrite(node, _without_let))
        case Call("SWITCH", (subject, *rest)) if len(rest) > 1:
            cases = zip(rest[::2], rest[1::2], strict=False)
            pairs = [part for case, value in cases for part in (Operation(Op.EQUAL, (subject, case)), value)]
            return _repeating(node, Call("IFS", (*pairs, *([Literal(True), rest[-1]] if len(rest) % 2 else []))))
        case Call("LOOKUP", (Literal(2.0), Operation(Op.DIVIDE, (Literal(1.0), test)), Ref(ranged=True) as values)):
            match test:
                case Operation(Op.EQUAL, (Ref(ranged=True) as keys, key) | (key, Ref(ranged=True) as keys)):
                    backward = Omitted(), Literal(0.0), Literal(-1.0)
                    if keys.bottom.moves:
                        return Operation(Op.LAST_EQUAL, (AsArray(key), keys, values, *backward))
    return node


def _repeating(original: Call, result: Node) -> Node:
    if isinstance(result, Compound) and result.size > _MOST_NODES:
        raise NeedsArrays
    for name in {part.name for part in walk(original) if isinstance(part, Call)}:
        if name == "LAMBDA" or ((function := all_functions().get(name)) and function.volatile):
            raise NeedsArrays
    return result


def _without_let(node: Node) -> Node:
    if not isinstance(node, Call) or node.name != "LET":
        return node
    *bindings, result = node.arguments
    if not bindings or len(bindings) % 2 or not all(isinstance(name, Variable) for name in bindings[::2]):
        raise NeedsArrays
    for name, value in reversed(list(zip(bindings[::2], bindings[1::2], strict=True))):
        result = _replaced(result, name, value)
    return AsArray(result)


def _replaced(node: Node, name: Node, value: Node) -> Node:
    return rewrite(node, lambda part: value if part == name else part)
