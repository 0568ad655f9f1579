"""Turns formula trees into expressions."""

from __future__ import annotations

from copy import copy
from functools import cache, partial
from itertools import count
from typing import cast

from pebbleflow.engine.expr.distinct import Distinct, scans_a_table
from pebbleflow.engine.expr.expressions import (
    FAST_PATHS,
    Arithmetic,
    CellRead,
    Constant,
    Expression,
    FunctionCall,
    Refused,
    RowFree,
)
from pebbleflow.engine.expr.indexed import Indexed
from pebbleflow.engine.expr.lambdas import BuiltIn, Closure, LambdaCall, Let, MakeLambda, Name
from pebbleflow.engine.expr.running_totals import Running, growing_range
from pebbleflow.engine.expr.tables import TransformedRead
from pebbleflow.engine.storage.store import Store
from pebbleflow.formula.tree import (
    Apply,
    ArrayLiteral,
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
    Unsupported,
    Variable,
    references,
)
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.reference_arrays import fused
from pebbleflow.functions.registry import Function, all_functions, function_of
from pebbleflow.ir.program import Block
from pebbleflow.ir.scans.keyed import keyed_scan
from pebbleflow.ir.validate import fault_of
from pebbleflow.values import Column, Grids
from pebbleflow.workbook.model import FormulaKind

_BY_CELL, _BY_EXECUTION, _BY_RUN = range(3)
_LAST = {Op.ADD: Op.LAST_ADD, Op.SUBTRACT: Op.LAST_SUBTRACT}


def rooted(node: Node) -> Node:
    """A whole formula's tree, in which a last sum or difference is marked as such."""
    if isinstance(node, Operation) and node.operator in _LAST:
        return Operation(_LAST[node.operator], node.arguments)
    return node


class Translator:
    """For one block. Unless it is `fresh`, a part that reads only settled sheets is calculated once for the run."""

    def __init__(self, store: Store, block: Block, *, fresh: bool = False) -> None:
        self._program, self._block, self._settled = store.program, block, () if fresh else store.settled_sheets
        self._numbers = count()
        self._defined = cache(self._translate_defined)

    def whole(self) -> Expression:
        return self.part(rooted(self._block.formula))

    def part(self, node: Node) -> Expression:
        return self._translate(node, self._block.kind is not FormulaKind.PLAIN)[0]

    def _translate(self, node: Node, in_array: bool) -> tuple[Expression, int]:
        """The expression, and how seldom its result changes."""
        match node:
            case Literal(value):
                return Constant(Column.of(value)), _BY_RUN
            case Omitted():
                return Constant(Column.blanks(1)), _BY_RUN
            case ArrayLiteral(rows):
                return Constant(Grids.from_rows([[item.value for item in row] for row in rows])), _BY_RUN
            case Ref():
                fixed = _BY_RUN if node.sheet in self._settled else _BY_EXECUTION
                return CellRead(node, in_array), _BY_CELL if node.top.moves or node.bottom.moves else fixed
            case Variable(name):
                return Name(name, lambda: self._defined(name)), _BY_CELL
            case TransformedColumn(name):
                return TransformedRead(name), _BY_CELL
            case AsArray(inner) | Brackets(inner):
                return self._translate(inner, in_array or isinstance(node, AsArray))
            case Operation(Op.NEGATE, (operand,)):
                return self._translate(Operation(Op.SUBTRACT, (Literal(0.0), operand)), in_array)
            case FunctionName(name):
                named = all_functions().get(name)
                return MakeLambda(partial(BuiltIn, named)) if named else self._array(Call(name, ())), _BY_CELL
            case Apply(callee, operands):
                called = self._array(callee)
                return LambdaCall(called, [None if o == Omitted() else self._array(o) for o in operands]), _BY_CELL
            case Call("LET", (*bindings, result)):
                pairs = zip(_names(bindings[::2]), map(self._array, bindings[1::2]), strict=True)
                return Let(list(pairs), self._array(result)), _BY_CELL
            case Call("LAMBDA", (*parameters, body)):
                return MakeLambda(partial(Closure, _names(parameters), self._array(body))), _BY_CELL
            case Compound() if function := function_of(node):
                return self._call(node, function, in_array)
        return Refused(cast(Unsupported, fault_of(node))), _BY_CELL

    def _translate_aside(self, node: Node, in_array: bool) -> Expression:
        """Takes none of the calls' numbers, on which RAND depends."""
        aside = copy(self)
        aside._numbers = count()
        return aside._translate(node, in_array)[0]

    def _array(self, node: Node) -> Expression:
        return self._translate(node, True)[0]

    def _call(self, node: Compound, function: Function, in_array: bool) -> tuple[Expression, int]:
        nodes, arguments, seldom = node.arguments, list[Expression | None](), _BY_RUN
        if in_array:
            function, nodes = fused(function, nodes)
        for index, argument in enumerate(nodes):
            as_array = in_array or function.parameter(index).takes in (Takes.ARRAY, Takes.ANYTHING)
            translated, changes = self._translate(argument, as_array)
            arguments.append(None if isinstance(argument, Omitted) else translated)
            seldom = min(seldom, changes)
        expression: Expression
        match arguments:
            case [Expression() as left, Expression() as right] if _is_arithmetic(node, left, right):
                expression = Arithmetic(function, left, right)
            case _:
                expression = FunctionCall(function, arguments, in_array, next(self._numbers))
        if (growing := growing_range(node)) and seldom != _BY_RUN:
            expression = Running(function.name, growing, expression)
        if seldom != _BY_RUN and nodes is node.arguments and scans_a_table(node, function, in_array):
            refs = references(node)
            by_execution = any(ref.ranged and ref.sheet not in self._settled for ref in refs)
            expression = Distinct(expression, [ref for ref in refs if not ref.ranged], by_execution)
        if seldom != _BY_RUN and (scan := keyed_scan(node, in_array)):
            expression = Indexed(scan, expression, self._translate_aside)
        if function.positional or seldom == _BY_CELL:
            return expression, _BY_CELL
        one_row = self._block.top == self._block.bottom
        return expression if one_row and seldom != _BY_RUN else RowFree(expression, seldom == _BY_RUN), seldom

    def _translate_defined(self, name: str) -> Expression | None:
        names = self._program.names
        node = names.get((self._block.sheet, name)) or names.get((None, name))
        # Only a LAMBDA may mention itself: any other name that does is circular.
        return self._array(node) if isinstance(node, Call) and node.name == "LAMBDA" else None


def _names(nodes: list[Node]) -> list[str]:
    return [node.name for node in nodes if isinstance(node, Variable)]


def _is_arithmetic(node: Compound, left: Expression, right: Expression) -> bool:
    if node.head in ("MAX", "MIN"):
        return all(operand.is_cheap or isinstance(operand, Arithmetic) for operand in (left, right))
    return node.head in FAST_PATHS or node.head in _LAST.values()
