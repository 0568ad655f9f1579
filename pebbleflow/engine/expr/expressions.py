"""The parts of a formula, made ready to calculate in an evaluation context."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pebbleflow.engine.expr.context import EvaluationContext, NeedsRow
from pebbleflow.engine.storage.ranges import StoreCells
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import Op, Ref, Unsupported
from pebbleflow.functions.calling import SCALARS, call
from pebbleflow.functions.operators import COMPARISONS
from pebbleflow.functions.parameters import Lambda, Takes, Union, Value
from pebbleflow.functions.reference_operators import crossing
from pebbleflow.functions.registry import Function
from pebbleflow.values import BOOLEAN, CALC, NUMBER, VALUE, Column, Grids, Ints, Reference
from pebbleflow.values.compare import compare_numbers


class Expression:
    # It costs no more than some arithmetic, and never gives a reference to several cells.
    is_cheap = False
    # Ranges are read whole here, and not cut down to the formula's own row or column.
    in_array = False

    def raw(self, context: EvaluationContext) -> Value:
        """The result, with references left as they are."""
        raise NotImplementedError

    def value(self, context: EvaluationContext) -> Column | Grids:
        return read(self.raw(context), context, self.in_array)


def read(value: Value, context: EvaluationContext, in_array: bool) -> Column | Grids:
    if isinstance(value, Column | Grids):
        return value
    if isinstance(value, Union | Lambda):
        return Column.of(VALUE if isinstance(value, Union) else CALC)
    if not in_array:
        return value.source.read_corner(crossing(value, context))
    heights, widths = value.shape
    if ((heights == 1) & (widths == 1)).all():
        return value.source.read_corner(value)
    grids = value.grids()
    lone = (grids.sizes == 1) & (True if grids.tails is None else grids.tails == 0)
    return replace(grids, direct=lone) if lone.any() else grids


class Constant(Expression):
    def __init__(self, value: Column | Grids) -> None:
        self._value, self.is_cheap = value, isinstance(value, Column)

    def raw(self, context: EvaluationContext) -> Column | Grids:
        return self._value

    value = raw


class Refused(Expression):
    def __init__(self, fault: Unsupported) -> None:
        self._fault = fault

    def raw(self, context: EvaluationContext) -> Value:
        raise PebbleflowError(self._fault.cause, fix=self._fault.fix)


class CellRead(Expression):
    def __init__(self, ref: Ref, in_array: bool) -> None:
        self.ref, self.in_array = ref, in_array
        self.is_cheap = not ref.ranged and (ref.top, ref.left) == (ref.bottom, ref.right)

    def raw(self, context: EvaluationContext) -> Reference:
        return context.resolve(self.ref)

    def value(self, context: EvaluationContext) -> Column | Grids:
        if not self.is_cheap:
            return self.raw(context).grids() if self.in_array else super().value(context)
        sheet, (row, moves), column = self.ref.sheet, self.ref.top, self.ref.left.at(context.column)
        return context.read_moving(sheet, row, column) if moves else context.read_fixed(sheet, row, column)


@dataclass(frozen=True, slots=True)
class Deferred:
    """An argument as a branching function sees it: `functions.parameters.Unevaluated`."""

    expression: Expression
    context: EvaluationContext
    keeps_references: bool
    is_omitted: bool

    @property
    def is_cheap(self) -> bool:
        return self.expression.is_cheap and not (self.keeps_references and isinstance(self.expression, CellRead))

    def value(self, lanes: Ints | None = None) -> Column | Grids:
        return self.expression.value(self.context if lanes is None else self.context.at_lanes(lanes))

    def result(self, lanes: Ints | None = None) -> Value:
        if not self.keeps_references:
            return self.value(lanes)
        return self.expression.raw(self.context if lanes is None else self.context.at_lanes(lanes))

    def at_lanes(self, lanes: Ints) -> Deferred:
        return replace(self, context=self.context.at_lanes(lanes))


_BLANK = Constant(Column.blanks(1))


class FunctionCall(Expression):
    def __init__(self, function: Function, arguments: Sequence[Expression | None], in_array: bool, number: int) -> None:
        self.function, self.in_array, self._number = function, in_array, number
        self._arguments = [(argument, function.parameter(index).takes) for index, argument in enumerate(arguments)]

    def raw(self, context: EvaluationContext, keeps_references: bool = True) -> Value:
        values: list[Any] = []
        for argument, takes in self._arguments:
            if takes is Takes.LAZY:
                values.append(Deferred(argument or _BLANK, context, keeps_references, argument is None))
            elif argument is None:
                values.append(None)
            else:
                values.append(argument.value(context) if takes in SCALARS else argument.raw(context))
        context.in_array, context.call_number = self.in_array, self._number
        return call(self.function, values, context)

    def value(self, context: EvaluationContext) -> Column | Grids:
        return read(self.raw(context, keeps_references=False), context, self.in_array)


def _comparing(sign: str) -> Any:
    return lambda left, right: Column(COMPARISONS[sign](compare_numbers(left, right), 0), BOOLEAN)


# What these do when all their arguments are plain numbers and nothing overflows.
FAST_PATHS: dict[str, Any] = {
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.DIVIDE: np.divide,
    "MAX": np.maximum,
    "MIN": np.minimum,
    **{sign: _comparing(sign) for sign in COMPARISONS},
}


class Arithmetic(Expression):
    """A call of two operands that skips all conversions when both are plain numbers, as they mostly are."""

    def __init__(self, function: Function, left: Expression, right: Expression) -> None:
        self._function, self._left, self._right = function, left, right
        self._kernel = FAST_PATHS.get(function.name, function.body)
        self.is_cheap = left.is_cheap and right.is_cheap

    def raw(self, context: EvaluationContext) -> Any:
        left, right = self._left.value(context), self._right.value(context)
        if type(left) is Column is type(right) and left.only(NUMBER) and right.only(NUMBER):
            try:
                with np.errstate(over="raise", divide="raise", invalid="raise"):
                    result = self._kernel(left.data, right.data)
            except FloatingPointError:
                pass
            else:
                return result if type(result) is Column else Column(result)
        return call(self._function, [self._operand(self._left, left), self._operand(self._right, right)], context)

    value = raw

    def _operand(self, expression: Expression, value: Column | Grids) -> Column | Grids:
        """MAX skips text in a cell, but not text that is given to it directly."""
        if isinstance(expression, CellRead) and isinstance(value, Column) and self._function.name in ("MAX", "MIN"):
            return replace(Grids.from_column(value), direct=None)
        return value


class RowFree(Expression):
    """A part with no moving row in it. It is calculated once for each execution, and not for each row.

    If it reads only what is the same in all executions, it is calculated once for the whole run.
    """

    def __init__(self, inner: Expression, same_in_all: bool) -> None:
        self._inner, self._same_in_all, self._needs_row = inner, same_in_all, False
        self._kept: dict[tuple[int, str], Value] = {}
        self.is_cheap, self.in_array = inner.is_cheap, inner.in_array

    def raw(self, context: EvaluationContext) -> Value:
        return self._calculate(context, "raw")

    def value(self, context: EvaluationContext) -> Column | Grids:
        return self._calculate(context, "value")

    def _calculate(self, context: EvaluationContext, way: str) -> Any:
        if self._needs_row or (context.one_per_execution and not self._same_in_all):
            return getattr(self._inner, way)(context)
        store = context.store.base if self._same_in_all else context.store
        if (value := self._kept.get((context.column, way))) is None:
            try:
                value = getattr(self._inner, way)(EvaluationContext(store, context.block, context.column, None, None))
            except NeedsRow:
                self._needs_row = True
                return getattr(self._inner, way)(context)
            if self._same_in_all:
                self._kept[context.column, way] = value
        return _for_lanes(value, context, store is not context.store)


def _for_lanes(value: Value, context: EvaluationContext, from_base: bool) -> Value:
    if from_base and isinstance(value, Reference):
        return replace(value, source=StoreCells(context.store), executions=context.executions)
    if from_base and isinstance(value, Union):
        return Union(tuple(_for_lanes(area, context, True) for area in value.areas))  # type: ignore[misc]
    if from_base or (isinstance(value, Column) and len(value) == 1) or context.executions is None:
        return value
    return value.at_lanes(context.executions)
