"""LET, LAMBDA and the names that they bind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.expr.expressions import Expression, read
from pebbleflow.errors import PebbleflowError
from pebbleflow.functions.calling import SCALARS, call
from pebbleflow.functions.parameters import OMITTED, Lambda, Takes, Value
from pebbleflow.functions.registry import Function
from pebbleflow.limits import LAMBDA_CALLS
from pebbleflow.values import ERROR, NAME, NUM, VALUE, Column, Ints

_DEEPEST_CALL = 1024


class Name(Expression):
    """A bound name, or else a defined name that calls itself, whose formula `defined` gives."""

    in_array = True

    def __init__(self, name: str, defined: Callable[[], Expression | None]) -> None:
        self._name, self._defined = name, defined

    def raw(self, context: EvaluationContext) -> Value:
        if (value := context.variable(self._name)) is not None:
            return value
        return Column.of(NAME) if (expression := self._defined()) is None else expression.raw(context)


class Let(Expression):
    in_array = True

    def __init__(self, bindings: Sequence[tuple[str, Expression]], result: Expression) -> None:
        self._bindings, self._result = bindings, result

    def raw(self, context: EvaluationContext) -> Value:
        for name, expression in self._bindings:
            context = context.with_variables({name: expression.raw(context)})
        return self._result.raw(context)


class Closure(Lambda):
    def __init__(self, names: Sequence[str], body: Expression, context: EvaluationContext) -> None:
        self._names, self._body, self._context = names, body, context
        self.parameters = len(names)
        self._calls = count()

    def call(self, arguments: Sequence[Value], lanes: Ints | None = None) -> Value:
        if len(arguments) > self.parameters:
            return Column.of(VALUE)
        padded = [*arguments, *[OMITTED] * (self.parameters - len(arguments))]
        context = self._context if lanes is None else self._context.at_lanes(lanes)
        context = context.with_variables(dict(zip(self._names, padded, strict=True)))
        # So that RAND differs from call to call.
        context.repetition = context.repetition * 1_000_003 % 2**61 + next(self._calls) + 1
        return self._body.raw(context)

    def at_lanes(self, lanes: Ints) -> Closure:
        return Closure(self._names, self._body, self._context.at_lanes(lanes))


class MakeLambda(Expression):
    """A LAMBDA keeps the context in which it is made."""

    in_array = True

    def __init__(self, make: Callable[[EvaluationContext], Lambda]) -> None:
        self._make = make

    def raw(self, context: EvaluationContext) -> Value:
        return self._make(context)


class BuiltIn(Lambda):
    """A function given where a LAMBDA is wanted, as in `BYROW(A1:C9,SUM)`."""

    def __init__(self, function: Function, context: EvaluationContext) -> None:
        self._function, self._context = function, context
        self.parameters = -1

    def call(self, arguments: Sequence[Value], lanes: Ints | None = None) -> Value:
        context = self._context if lanes is None else self._context.at_lanes(lanes)
        if not self._function.accepts(len(arguments)):
            return Column.of(VALUE)
        takes = [self._function.parameter(index).takes for index in range(len(arguments))]
        if Takes.LAZY in takes:
            return Column.of(VALUE)
        values = [read(a, context, True) if kind in SCALARS else a for a, kind in zip(arguments, takes, strict=True)]
        return call(self._function, values, context)

    def at_lanes(self, lanes: Ints) -> BuiltIn:
        return BuiltIn(self._function, self._context.at_lanes(lanes))


class LambdaCall(Expression):
    in_array = True

    def __init__(self, callee: Expression, arguments: Sequence[Expression | None]) -> None:
        self._callee, self._arguments = callee, arguments

    def raw(self, context: EvaluationContext) -> Value:
        callee, store = self._callee.raw(context), context.store
        if not isinstance(callee, Lambda):
            return callee if isinstance(callee, Column) and callee.only(ERROR) else Column.of(VALUE)
        if store.call_depth >= _DEEPEST_CALL:
            return Column.of(NUM)
        arguments = [OMITTED if argument is None else argument.raw(context) for argument in self._arguments]
        store.calls = store.calls + 1 if store.call_depth else 0
        LAMBDA_CALLS.check(store.calls, "")
        store.call_depth += 1
        try:
            return callee.call(arguments)
        except RecursionError:
            cause = "A LAMBDA with a long formula calls itself too deeply."
            raise PebbleflowError(cause, fix="Split its formula, or repeat it with REDUCE.") from None
        finally:
            store.call_depth -= 1
