"""Arithmetic, comparisons and `&`."""

import operator
from collections.abc import Callable
from typing import Any

from pebbleflow.engine.scalar.operands import LARGEST, Kernel, Runner, Site
from pebbleflow.formula.tree import Op
from pebbleflow.functions.operators import NEARLY_ZERO
from pebbleflow.values import DIV0, CellError, Scalar
from pebbleflow.values.coerce import number_to_text
from pebbleflow.values.scalars import LONGEST_TEXT

_LOWEST = -LARGEST
_BLANK_AS: dict[type, Any] = {float: 0.0, str: "", bool: False, type(None): 0.0}
_ORDER_OF_KINDS = {float: 0, str: 1, bool: 2}


def _arithmetic(operation: Callable[[float, float], float], *, snaps: bool = False) -> Kernel:
    divides = operation is operator.truediv

    def kernel(site: Site) -> Runner:
        (left, right), (first, second) = site.runners, (operand.number for operand in site.operands)

        def unusual(a: Any, b: Any) -> Scalar:
            if type(a) is CellError or (type(b) is CellError and type(a) is not str):
                return a if type(a) is CellError else b
            if type(a) is not str and type(b) is not str:
                a, b = float(a or 0), float(b or 0)
                if divides and not b:
                    return DIV0
                if _LOWEST < (c := operation(a, b)) < LARGEST:
                    return 0.0 if snaps and abs(c) < abs(a) * NEARLY_ZERO else c
            return site.by_arrays(a, b)

        def run(row: int) -> Scalar:
            a, b = left(row), right(row)
            if type(a) is float is type(b) and (b or not divides) and _LOWEST < (c := operation(a, b)) < LARGEST:
                return 0.0 if snaps and abs(c) < abs(a) * NEARLY_ZERO else c
            return unusual(a, b)

        if second and not snaps:
            return lambda row: (
                c
                if type(a := left(row)) is float and _LOWEST < (c := operation(a, second)) < LARGEST
                else unusual(a, second)
            )
        if first and not snaps and not divides:
            return lambda row: (
                c
                if type(b := right(row)) is float and _LOWEST < (c := operation(first, b)) < LARGEST
                else unusual(first, b)
            )
        return run

    return kernel


def _comparison(operation: Callable[[Any, Any], bool]) -> Kernel:
    is_ordered = operation not in (operator.eq, operator.ne)

    def kernel(site: Site) -> Runner:
        left, right = site.runners

        def run(row: int) -> Scalar:
            a, b = left(row), right(row)
            if type(a) is not float or type(b) is not float:
                if type(a) is CellError or type(b) is CellError:
                    return a if type(a) is CellError else b
                a, b = _BLANK_AS[type(b)] if a is None else a, _BLANK_AS[type(a)] if b is None else b
                if type(a) is not type(b):
                    return operation(_ORDER_OF_KINDS[type(a)], _ORDER_OF_KINDS[type(b)])
                if type(a) is str:
                    is_plain = not is_ordered and a.isascii() and b.isascii()
                    return operation(a.lower(), b.lower()) if is_plain else site.by_arrays(a, b)
            if a == b or abs(a - b) > abs(a) * 2e-14:
                return operation(a, b)
            return site.by_arrays(a, b)

        return run

    return kernel


def _text(value: Scalar) -> str:
    if isinstance(value, float):
        return number_to_text(value)
    return value if isinstance(value, str) else "" if value is None else str(value).upper()


def _join(site: Site) -> Runner:
    left, right = site.runners

    def run(row: int) -> Scalar:
        a, b = left(row), right(row)
        if type(a) is CellError or type(b) is CellError:
            return a if type(a) is CellError else b
        return joined if len(joined := _text(a) + _text(b)) <= LONGEST_TEXT else site.by_arrays(a, b)

    return run


KERNELS: dict[str, Kernel] = {
    Op.ADD: _arithmetic(operator.add),
    Op.SUBTRACT: _arithmetic(operator.sub),
    Op.LAST_ADD: _arithmetic(operator.add, snaps=True),
    Op.LAST_SUBTRACT: _arithmetic(operator.sub, snaps=True),
    Op.MULTIPLY: _arithmetic(operator.mul),
    Op.DIVIDE: _arithmetic(operator.truediv),
    Op.EQUAL: _comparison(operator.eq),
    Op.UNEQUAL: _comparison(operator.ne),
    Op.LESS: _comparison(operator.lt),
    Op.AT_MOST: _comparison(operator.le),
    Op.GREATER: _comparison(operator.gt),
    Op.AT_LEAST: _comparison(operator.ge),
    Op.JOIN: _join,
}
