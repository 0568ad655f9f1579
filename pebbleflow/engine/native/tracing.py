"""Stand-ins for numpy arrays, which write instructions. With them, a function of arrays is its own native form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pebbleflow.engine.native.instructions import ONE, ZERO, Instructions, V, constant

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_TESTS = {
    "equal": "oeq", "not_equal": "une", "less": "olt", "less_equal": "ole", "greater": "ogt", "greater_equal": "oge",
}  # fmt: skip
_INTRINSICS = {"absolute": "fabs", "floor": "floor", "trunc": "trunc", "minimum": "minimum"}
_OF_THE_C_LIBRARY = {"exp": "exp", "expm1": "expm1", "log1p": "log1p", "float_power": "pow"}


class Traced(NDArrayOperatorsMixin):
    def __init__(self, body: Instructions, name: str, *, is_mask: bool = False) -> None:
        self._body, self.name, self._is_mask = body, name, is_mask

    def _number(self, value: Traced | float) -> str:
        if not isinstance(value, Traced):
            return constant(value)
        return self._body.select(value.name, ONE, ZERO) if value._is_mask else value.name

    def any(self) -> bool:
        """What is done only if some lane needs it is always done here."""
        return True

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> Traced:
        body, name = self._body, ufunc.__name__
        if join := {"bitwise_and": body.both, "bitwise_or": body.either}.get(name):
            return Traced(body, join(*(mask.name for mask in inputs)), is_mask=True)
        numbers = list(map(self._number, inputs))
        if name in _TESTS:
            return Traced(body, body.test(_TESTS[name], *numbers), is_mask=True)
        if name in _ARITHMETIC:
            return Traced(body, body.arithmetic(_ARITHMETIC[name], *numbers))
        if name in _INTRINSICS:
            return Traced(body, body.intrinsic(_INTRINSICS[name], *numbers))
        if name == "negative":
            return Traced(body, body.emit(f"fneg {V} {numbers[0]}"))
        return Traced(body, body.by_lane(_OF_THE_C_LIBRARY[name], *numbers))

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, __: Any) -> Traced:
        assert function is np.where
        mask, then, otherwise = arguments
        return Traced(self._body, self._body.select(mask.name, self._number(then), self._number(otherwise)))


@dataclass(frozen=True)
class TracedTable:
    body: Instructions
    pointer: str
    size: int

    def __getitem__(self, index: Traced) -> Traced:
        return Traced(self.body, self.body.gather(self.pointer, self.size, index.name))
