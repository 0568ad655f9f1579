"""Excel's operations as LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from sys import float_info
from typing import Any

from pebbleflow.engine.native.instructions import (
    EMPTY,
    ERROR,
    MASK,
    NONE,
    ONE,
    ZERO,
    Instructions,
    Truth,
    V,
    Value,
    constant,
)
from pebbleflow.engine.native.tracing import Traced, TracedTable
from pebbleflow.functions.maths.rounding import LARGEST_MOD_QUOTIENT
from pebbleflow.functions.operators import NEARLY_ZERO

_PREDICATES = {"=": "oeq", "<>": "one", "<": "olt", "<=": "ole", ">": "ogt", ">=": "oge"}
# Up to so many steps, comparing with each is quicker than halving.
_FEW_STEPS = 12
# An operand is calculated when it is called, so that a branch knows which lanes take it.
Operand = Callable[[], Value]


class Operations(Instructions):
    """Each gives what its namesake in `functions` does, to the bit. An error stays one, whatever its code."""

    def choose(self, condition: Operand, then: Operand, otherwise: Operand) -> Value:
        truth = self.truth(condition())
        chosen = self.select(
            truth.holds, self._where(truth.holds, then), self._where(self.unless(truth.holds), otherwise)
        )
        return self.select(truth.is_error, ERROR, chosen)

    def unless_error(self, value: Operand, instead: Operand) -> Value:
        number = self.number(value())
        failed = self.is_error(number).holds
        return self.select(failed, self._where(failed, instead), number)

    def by_position(self, index: Operand, *options: Operand) -> Value:
        position, chosen = self.intrinsic("trunc", self.number(index())), ERROR
        for number, option in enumerate(options, 1):
            is_taken = self.test("oeq", position, constant(number))
            chosen = self.select(is_taken, self._where(is_taken, option), chosen)
        return chosen

    def _where(self, mask: str, operand: Operand) -> str:
        outer, self.active = self.active, self.both(self.active, mask)
        number = self.number(operand())
        self.active = outer
        return number

    def every(self, *operands: Operand) -> Value:
        return self._joined(self.both, operands)

    def any(self, *operands: Operand) -> Value:
        return self._joined(self.either, operands)

    def _joined(self, join: Callable[[str, str], str], operands: tuple[Operand, ...]) -> Truth:
        result, *others = (self.truth(operand()) for operand in operands)
        for other in others:
            result = Truth(join(result.holds, other.holds), self.either(result.is_error, other.is_error))
        return result

    def invert(self, operand: Operand) -> Value:
        truth = self.truth(operand())
        return truth._replace(holds=self.unless(truth.holds))

    # The rest take numbers.

    def empty(self) -> str:
        return EMPTY

    def is_error(self, number: str) -> Truth:
        return Truth(self.both(self.fails(number), self.unless(self.is_empty(number))), NONE)

    def equals_empty(self, number: str) -> Truth:
        return Truth(self.is_empty(number), self.is_error(number).holds)

    def is_number(self, number: str) -> Truth:
        return Truth(self.unless(self.fails(number)), NONE)

    def traced(self, *arguments: Any) -> str:
        """The last is a function of arrays, which gets the others."""
        *numbers, function = arguments
        result = function(*(Traced(self, number) for number in numbers))
        return self.select(reduce(self.either, map(self.fails, numbers)), ERROR, result.name)

    def on_calendar(self, eves: str, *arguments: Any) -> str:
        """The last is a function of `dates`, which gives NaN for what it leaves to arrays."""
        *numbers, size, function = arguments
        result = function(TracedTable(self, eves, size), *(Traced(self, number) for number in numbers)).name
        failed = reduce(self.either, map(self.fails, numbers))
        self.doubt(self.both(self.fails(result), self.unless(failed)))
        return self.select(failed, ERROR, result)

    def step_function(self, starts: str, results: str, key: str, size: int) -> str:
        """The result of the last step that starts at or below the key. The first starts below all."""
        if size <= _FEW_STEPS:
            found = self.repeated(results, "0")
            for index in map(str, range(1, size)):
                is_reached = self.test("ole", self.repeated(starts, index), key)
                found = self.select(is_reached, self.repeated(results, index), found)
        else:
            low, left = ZERO, size
            while left > 1:
                middle, left = self.add(low, constant(left // 2)), left - left // 2
                low = self.select(self.test("ole", self.gather(starts, size, middle), key), middle, low)
            found = self.gather(results, size, low)
        return self.select(self.fails(key), ERROR, found)

    def by_halves(self, results: str, key: str, first: float, size: int) -> str:
        """`results` has one for each whole number, and one for all between it and the next."""
        halves = self.subtract(self.add(self.intrinsic("floor", key), self.intrinsic("ceil", key)), constant(first))
        index = self.select(self.test("olt", halves, constant(size)), halves, constant(size - 1))
        return self.select(self.fails(key), ERROR, self.gather(results, size, index))

    def entry(self, table: str, row: str, column: str, height: int, width: int, is_cut: bool) -> str:
        """As INDEX. With `is_cut`, the range goes on past the rows that the table holds."""
        down, across = (Traced(self, self.intrinsic("trunc", number)) - 1 for number in (row, column))
        is_inside = ((down >= 0) & (down < height) & (across >= 0) & (across < width)).name
        self.doubt(((down < 0) | (across < 0) | (down >= (height if is_cut else float_info.max))).name)
        return self.select(is_inside, self.gather(table, height * width, (down * width + across).name), ERROR)

    def add(self, left: str, right: str) -> str:
        return self.arithmetic("fadd", left, right)

    def subtract(self, left: str, right: str) -> str:
        return self.arithmetic("fsub", left, right)

    def multiply(self, left: str, right: str) -> str:
        return self.arithmetic("fmul", left, right)

    def divide(self, left: str, right: str) -> str:
        return self.select(self.fails(right), ERROR, self.arithmetic("fdiv", left, right))

    def divide_or(self, left: str, right: str, instead: str) -> str:
        is_replaced = self.both(self.test("oeq", right, ZERO), self.unless(self.fails(left)))
        return self.select(is_replaced, instead, self.divide(left, right))

    def add_last(self, left: str, right: str) -> str:
        return self.without_noise(self.add(left, right), left)

    def subtract_last(self, left: str, right: str) -> str:
        return self.without_noise(self.subtract(left, right), left)

    def without_noise(self, total: str, term: str) -> str:
        is_noise = self.test("olt", self.size(total), self.multiply(self.size(term), constant(NEARLY_ZERO)))
        return self.select(is_noise, ZERO, total)

    def negate(self, number: str) -> str:
        return self.subtract(ZERO, number)

    def percent(self, number: str) -> str:
        return self.arithmetic("fdiv", number, constant(100.0))

    def absolute(self, number: str) -> str:
        return self.size(number)

    def square_root(self, number: str) -> str:
        return self.intrinsic("sqrt", number)

    def sign(self, number: str) -> str:
        sign = self.select(self.test("oeq", number, ZERO), ZERO, self.intrinsic("copysign", ONE, number))
        return self.select(self.fails(number), ERROR, sign)

    def from_library(self, number: str, function: str) -> str:
        return self.select(self.fails(number), ERROR, self.by_lane(function, number))

    def power(self, base: str, exponent: str) -> str:
        result, failed = self.by_lane("pow", base, exponent), self.either(self.fails(base), self.fails(exponent))
        # Excel takes odd roots of negative numbers.
        self.doubt(self.both(self.test("uno", result, result), self.unless(failed)))
        is_undefined = self.both(self.test("oeq", base, ZERO), self.test("oeq", exponent, ZERO))
        return self.select(self.either(failed, is_undefined), ERROR, result)

    def modulo(self, number: str, divisor: str) -> str:
        rest = self.by_lane("fmod", number, divisor)
        is_opposed = self.emit(f"xor {MASK} {self.test('olt', rest, ZERO)}, {self.test('olt', divisor, ZERO)}")
        rest = self.select(self.both(is_opposed, self.test("one", rest, ZERO)), self.add(rest, divisor), rest)
        is_too_large = self.test("uge", self.size(self.divide(number, divisor)), constant(LARGEST_MOD_QUOTIENT))
        return self.select(is_too_large, ERROR, self.add(rest, ZERO))

    def extreme(self, found: str, number: str, name: str) -> str:
        """`found` is infinite while there is none, so an error must be NaN."""
        return self.intrinsic(
            "minimum" if name == "MIN" else "maximum", found, self.select(self.fails(number), ERROR, number)
        )

    def zero_for(self, found: str, nothing: float) -> str:
        return self.select(self.test("oeq", found, constant(nothing)), ZERO, found)

    def compare(self, left: str, right: str, sign: str) -> Truth:
        gap = self.size(self.subtract(left, right))
        is_close = self.test("olt", gap, self.multiply(self.size(left), constant(1.2e-14)))
        self.doubt(self.both(is_close, self.test("one", left, right)))
        return Truth(self.test(_PREDICATES[sign], left, right), self.either(self.fails(left), self.fails(right)))

    def compare_with_empty(self, left: str, right: str, sign: str, may_be_blank: bool) -> Truth:
        """Text is above every number. A blank is 0 here, but equals the empty text."""
        empties, largest = (self.is_empty(left), self.is_empty(right)), constant(float_info.max)
        for is_empty, other in zip(empties, (right, left), strict=True):
            self.doubt(self.both(is_empty, self.test("oeq", other, largest)))
            if may_be_blank:
                self.doubt(self.both(is_empty, self.test("oeq", other, ZERO)))
        return self.compare(self.select(empties[0], largest, left), self.select(empties[1], largest, right), sign)

    def whole(self, number: str) -> str:
        size = self.size(number)
        return self.intrinsic(
            "floor", self.intrinsic("copysign", self._as_shown(size, self.intrinsic("rint", size)), number)
        )

    def round(self, number: str, direction: str, digits: int) -> str:
        power, (shift, back) = constant(10.0 ** abs(digits)), ("fmul", "fdiv") if digits >= 0 else ("fdiv", "fmul")
        scaled = self.arithmetic(shift, self.size(number), power)
        self.doubt(self.both(self.test("oge", scaled, constant(1e14)), self.unless(self.fails(number))))
        if direction == "nearest":
            half = self.add(self.intrinsic("floor", scaled), constant(0.5))
            wholes = self.intrinsic("floor", self.add(self._as_shown(scaled, half), constant(0.5)))
        else:
            scaled = self._as_shown(scaled, self.intrinsic("rint", scaled))
            wholes = self.intrinsic("ceil" if direction == "up" else "floor", scaled)
        return self.add(self.intrinsic("copysign", self.arithmetic(back, wholes, power), number), ZERO)

    def _as_shown(self, size: str, step: str) -> str:
        """The step of a rounding in place of a size that its 15 digits do not tell from it."""
        gap, result = self.size(self.subtract(size, step)), self.variable(V, size)
        is_near = self.both(self.test("olt", gap, self.multiply(size, constant(6e-15))), self.test("one", gap, ZERO))
        with self.only_if(self.some(is_near)):
            half_digit = self.emit(f"call {V} @half_digit({V} {size})")
            # The size was itself rounded when it was scaled, so right at the edge only exact arithmetic can tell.
            edge = self.test("olt", self.size(self.subtract(gap, half_digit)), self.multiply(size, constant(2.5e-16)))
            self.doubt(self.both(is_near, self.either(edge, self.test("oge", size, constant(1e13)))))
            shown = self.select(self.both(is_near, self.test("olt", gap, half_digit)), step, size)
            self.lines.append(f"store {V} {shown}, ptr {result}")
        return self.emit(f"load {V}, ptr {result}")


def half_digit_function() -> str:
    """Half a unit in the 15th digit, of sizes from 0.1 up."""
    body, half = Operations(), constant(5e-16)
    for exponent in range(15):
        half = body.select(body.test("oge", "%size", constant(10.0**exponent)), constant(5e-15 * 10.0**exponent), half)
    return "\n".join([f"define internal {V} @half_digit({V} %size) noinline {{", *body.lines, f"ret {V} {half}", "}"])
