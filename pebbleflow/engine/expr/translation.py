"""Turns formula trees into expressions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import count

from pebbleflow.engine.expr.distinct import Distinct, scans_a_table
from pebbleflow.engine.expr.expressions import (
    KERNELS,
    Arithmetic,
    CellRead,
    Constant,
    Expression,
    FunctionCall,
    Refused,
    RowFree,
)
from pebbleflow.engine.expr.lambdas import Apply, Let, MakeBuiltIn, MakeClosure, Name
from pebbleflow.engine.expr.running_totals import Running, growing_range
from pebbleflow.engine.expr.tables import TransformedColumn
from pebbleflow.formula.tree import ArrayLiteral, Call, Literal, Node, Omitted, Ref, Unsupported, Variable, references
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.reference_arrays import fused
from pebbleflow.functions.registry import all_functions
from pebbleflow.ir.program import Block, Program
from pebbleflow.ir.validate import fault_of
from pebbleflow.values import Column, Grids
from pebbleflow.workbook.model import FormulaKind

_BY_CELL, _BY_EXECUTION, _BY_RUN = range(3)


def rooted(node: Node) -> Node:
    """A whole formula's tree, in which a last sum or difference is marked as such."""
    if isinstance(node, Call) and node.name in ("+", "-"):
        return Call(f"last {node.name}", node.arguments)
    return node


class Translator:
    """For one block. `is_settled(sheet)` says that all of a sheet is calculated, and the same in every execution."""

    def __init__(self, program: Program, block: Block, is_settled: Callable[[int], bool]) -> None:
        self._program, self._block, self._is_settled = program, block, is_settled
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
                fixed = _BY_RUN if self._is_settled(node.sheet) else _BY_EXECUTION
                return CellRead(node, in_array), _BY_CELL if node.top.moves or node.bottom.moves else fixed
            case Variable(name):
                return Name(name, lambda: self._defined(name)), _BY_CELL
            case Unsupported():
                return Refused(node), _BY_CELL
        if fault := fault_of(node):
            return Refused(fault), _BY_CELL
        if node.name == "transformed" and isinstance(header := node.arguments[0], Literal):
            return TransformedColumn(str(header.value)), _BY_CELL
        if node.name in ("as array", "brackets"):
            return self._translate(node.arguments[0], in_array or node.name == "as array")
        if node.name in ("LET", "LAMBDA", "apply", "function"):
            return self._binding(node), _BY_CELL
        return self._call(node, in_array)

    def _call(self, node: Call, in_array: bool) -> tuple[Expression, int]:
        function, arguments, seldom = all_functions()[node.name], list[Expression | None](), _BY_RUN
        given = node.arguments
        if node.name == "negate":
            return self._call(Call("-", (Literal(0.0), *given)), in_array)
        if in_array:
            function, given = fused(function, given)
        for index, argument in enumerate(given):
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
            expression = Running(node.name, growing, expression)
        if seldom != _BY_RUN and given is node.arguments and scans_a_table(node, function, in_array):
            refs = references(node)
            by_execution = any(ref.ranged and not self._is_settled(ref.sheet) for ref in refs)
            expression = Distinct(expression, [ref for ref in refs if not ref.ranged], by_execution)
        if function.positional or seldom == _BY_CELL:
            return expression, _BY_CELL
        one_row = self._block.top == self._block.bottom
        return expression if one_row and seldom != _BY_RUN else RowFree(expression, seldom == _BY_RUN), seldom

    def _binding(self, node: Call) -> Expression:
        first, *rest = node.arguments
        if node.name == "function":
            named = Call(str(first.value) if isinstance(first, Literal) else "", ())
            function = all_functions().get(named.name)
            return MakeBuiltIn(function) if function else self._translate(named, True)[0]
        parts = [self._translate(argument, True)[0] for argument in node.arguments]
        if node.name == "apply":
            return Apply(
                parts[0], [None if isinstance(a, Omitted) else p for a, p in zip(rest, parts[1:], strict=True)]
            )
        stride = 2 if node.name == "LET" else 1
        names = [name.name for name in node.arguments[:-1:stride] if isinstance(name, Variable)]
        if node.name == "LET":
            return Let(list(zip(names, parts[1::2], strict=True)), parts[-1])
        return MakeClosure(names, parts[-1])

    def _translate_defined(self, name: str) -> Expression | None:
        names = self._program.names
        node = names.get((self._block.sheet, name)) or names.get((None, name))
        # Only a LAMBDA may mention itself: any other name that does is circular.
        return self._translate(node, True)[0] if isinstance(node, Call) and node.name == "LAMBDA" else None


def _is_arithmetic(node: Call, left: Expression, right: Expression) -> bool:
    if node.name in ("MAX", "MIN"):
        return all(operand.is_cheap or isinstance(operand, Arithmetic) for operand in (left, right))
    return node.name in KERNELS or node.name.startswith("last ")
