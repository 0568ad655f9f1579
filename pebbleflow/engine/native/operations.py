"""Excel's operations as LLVM instructions on a tile. Nothing here may be reordered or fused, so no flag is set."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from math import inf, nan
from typing import NamedTuple

from pebbleflow.functions.maths.rounding import LARGEST_MOD_QUOTIENT
from pebbleflow.functions.operators import NEARLY_ZERO

# Executions in a tile: enough to keep a processor's vector units busy through a recurrence's latency.
LANES = 8
V, MASK = f"<{LANES} x double>", f"<{LANES} x i1>"
_PREDICATES = {"=": "oeq", "<>": "one", "<": "olt", "<=": "ole", ">": "ogt", ">=": "oge"}
_UNARY, _BINARY = ("fabs", "sqrt", "floor", "ceil", "rint"), ("copysign", "minimum", "maximum")
DECLARATIONS = "\n".join(
    [f"declare {V} @llvm.{name}.v{LANES}f64({V})" for name in _UNARY]
    + [f"declare {V} @llvm.{name}.v{LANES}f64({V}, {V})" for name in _BINARY]
    + [f"declare double @{name}(double) nobuiltin" for name in ("exp", "log")]
    + [f"declare double @{name}(double, double) nobuiltin" for name in ("pow", "fmod")]
    + [f"declare i1 @llvm.vector.reduce.or.v{LANES}i1({MASK})"]
)
NONE, ALL = "zeroinitializer", "splat (i1 true)"


class Truth(NamedTuple):
    holds: str
    is_error: str


Value = str | Truth
# An operand is calculated when it is called, so that a branch knows which lanes take it.
Operand = Callable[[], Value]


def constant(number: float) -> str:
    return f"splat (double 0x{struct.pack('>d', number).hex()})"


ZERO, ONE, ERROR = constant(0.0), constant(1.0), constant(nan)


class Instructions:
    """The body of one function. `%doubts` points to the tile's flags."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = count()
        self.label = "entry"
        # The lanes whose result depends on what is being calculated.
        self.active = ALL

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def emit(self, instruction: str) -> str:
        self.lines.append(f"{(name := '%' + self.name())} = {instruction}")
        return name

    def begin(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    @contextmanager
    def only_if(self, condition: str) -> Iterator[None]:
        then, after = self.name(), self.name()
        self.lines.append(f"br i1 {condition}, label %{then}, label %{after}")
        self.begin(then)
        yield
        self.lines.append(f"br label %{after}")
        self.begin(after)

    def variable(self, kind: str, value: str) -> str:
        """LLVM turns it into registers."""
        self.lines.insert(0, f"{(name := '%' + self.name())} = alloca {kind}")
        self.lines.append(f"store {kind} {value}, ptr {name}")
        return name

    @contextmanager
    def counting(self, start: str, stop: str, step: int = 1) -> Iterator[str]:
        counter, test, body, after = self.variable("i64", start), self.name(), self.name(), self.name()
        self.lines.append(f"br label %{test}")
        self.begin(test)
        index = self.emit(f"load i64, ptr {counter}")
        self.lines.append(f"br i1 {self.emit(f'icmp slt i64 {index}, {stop}')}, label %{body}, label %{after}")
        self.begin(body)
        yield index
        self.lines.append(f"store i64 {self.emit(f'add i64 {index}, {step}')}, ptr {counter}")
        self.lines.append(f"br label %{test}")
        self.begin(after)

    def arithmetic(self, instruction: str, left: str, right: str) -> str:
        return self.emit(f"{instruction} {V} {left}, {right}")

    def intrinsic(self, name: str, *operands: str) -> str:
        return self.emit(f"call {V} @llvm.{name}.v{LANES}f64({', '.join(f'{V} {one}' for one in operands)})")

    def test(self, predicate: str, left: str, right: str) -> str:
        return self.emit(f"fcmp {predicate} {V} {left}, {right}")

    def both(self, left: str, right: str) -> str:
        return self.emit(f"and {MASK} {left}, {right}")

    def either(self, left: str, right: str) -> str:
        return self.emit(f"or {MASK} {left}, {right}")

    def unless(self, mask: str) -> str:
        return self.emit(f"xor {MASK} {mask}, {ALL}")

    def select(self, mask: str, then: str, otherwise: str) -> str:
        return self.emit(f"select {MASK} {mask}, {V} {then}, {V} {otherwise}")

    def some(self, mask: str) -> str:
        return self.emit(f"call i1 @llvm.vector.reduce.or.v{LANES}i1({MASK} {mask})")

    def size(self, number: str) -> str:
        return self.intrinsic("fabs", number)

    def fails(self, number: str) -> str:
        return self.test("uge", self.size(number), constant(inf))

    def doubt(self, mask: str) -> None:
        """Send these lanes back to arrays, if they get here."""
        flags = self.either(self.emit(f"load {MASK}, ptr %doubts"), self.both(mask, self.active))
        self.lines.append(f"store {MASK} {flags}, ptr %doubts")

    def number(self, value: Value) -> str:
        return (
            value if isinstance(value, str) else self.select(value.is_error, ERROR, self.select(value.holds, ONE, ZERO))
        )

    def truth(self, value: Value) -> Truth:
        return value if isinstance(value, Truth) else Truth(self.test("one", value, ZERO), self.fails(value))

    def by_lane(self, function: str, *operands: str) -> str:
        result = ZERO
        for lane in range(LANES):
            arguments = ", ".join("double " + self.emit(f"extractelement {V} {one}, i32 {lane}") for one in operands)
            value = self.emit(f"call double @{function}({arguments})")
            result = self.emit(f"insertelement {V} {result}, double {value}, i32 {lane}")
        return result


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
        failed = self.fails(number)
        return self.select(failed, self._where(failed, instead), number)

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

    def is_error(self, number: str) -> Value:
        return Truth(self.fails(number), NONE)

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
