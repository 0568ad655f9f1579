"""Excel's operators on values. They are registered as functions, each under its `Op`."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from pebbleflow.formula.tree import Op
from pebbleflow.functions.parameters import Numbers, Texts, Values
from pebbleflow.functions.registry import function
from pebbleflow.values import DIV0, ERROR, NUM, VALUE, Column, Floats, Mask, arrow
from pebbleflow.values.compare import compare
from pebbleflow.values.room import make_room_for_text
from pebbleflow.values.scalars import LONGEST_TEXT

# A last sum or difference smaller than this, relative to its first operand, is only rounding, and shows as 0.
NEARLY_ZERO = 1e-15

# `**` takes short cuts, with other last digits, when all exponents are the same; a result would depend on its batch.
raised = np.float_power

COMPARISONS: dict[str, np.ufunc] = {
    Op.EQUAL: np.equal,
    Op.UNEQUAL: np.not_equal,
    Op.LESS: np.less,
    Op.AT_MOST: np.less_equal,
    Op.GREATER: np.greater,
    Op.AT_LEAST: np.greater_equal,
}


@function(Op.ADD)
def add(left: Numbers, right: Numbers) -> Floats:
    return left + right


@function(Op.SUBTRACT)
def subtract(left: Numbers, right: Numbers) -> Floats:
    return left - right


@function(Op.LAST_ADD)
def add_last(left: Numbers, right: Numbers) -> Floats:
    return _snapped(left + right, left)


@function(Op.LAST_SUBTRACT)
def subtract_last(left: Numbers, right: Numbers) -> Floats:
    return _snapped(left - right, left)


def _snapped(result: Floats, left: Floats) -> Floats:
    tiny = np.abs(result) < np.abs(left) * NEARLY_ZERO
    if tiny.any():
        result[tiny] = 0
    return result


@function(Op.MULTIPLY)
def multiply(left: Numbers, right: Numbers) -> Floats:
    return left * right


@function(Op.DIVIDE)
def divide(left: Numbers, right: Numbers) -> Column:
    return Column(left / right).with_error(DIV0, where=right == 0)


@function(Op.DIVIDE_OR)
def divide_or(left: Numbers, right: Numbers, instead: Numbers) -> Floats:
    """Division under the div/0 directive."""
    return np.where(right == 0, instead, left / right)


@function(Op.UNLESS_DIV0, sees_errors=True)
def unless_div0(value: Values, instead: Values) -> Column:
    return Column.where(value.mask(ERROR) & (value.data == DIV0.value), instead, value)


@function(Op.POWER)
def power(base: Numbers, exponent: Numbers) -> Column:
    result = raised(base, exponent)
    if (base > 0).all():
        return Column(result)
    root = np.round(1 / exponent)
    odd_root = (base < 0) & np.isnan(result) & (np.abs(1 / exponent - root) < 1e-9) & (root % 2 == 1)
    result = np.where(odd_root, -raised(-base, exponent), result)
    zero = base == 0
    return Column(result).with_error(NUM, zero & (exponent == 0)).with_error(DIV0, zero & (exponent < 0))


@function(Op.NEGATE)
def negate(number: Numbers) -> Floats:
    return 0.0 - number


@function(Op.PERCENT)
def percent(number: Numbers) -> Floats:
    return number / 100


@function(Op.JOIN)
def join(left: Texts, right: Texts) -> Column:
    make_room_for_text(arrow.text_size(left) + arrow.text_size(right))
    joined = arrow.joined(left, right)
    result = Column.from_strings(joined)
    if arrow.to_numpy(pc.binary_length(joined)).max(initial=0) <= LONGEST_TEXT:
        return result
    return result.with_error(VALUE, arrow.to_numpy(pc.utf8_length(joined)) > LONGEST_TEXT)


def _comparison(sign: str) -> Callable[[Column, Column], Mask]:
    def body(left: Values, right: Values) -> Mask:
        return COMPARISONS[sign](compare(left, right, ordered=sign not in (Op.EQUAL, Op.UNEQUAL)), 0)

    return body


for _sign in COMPARISONS:
    function(_sign)(_comparison(_sign))
