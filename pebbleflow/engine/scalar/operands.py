"""What a scalar kernel is given, and the array version that it falls back on."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.formula.tree import Bound
from pebbleflow.functions.calling import SCALARS, call
from pebbleflow.functions.lifting import corner
from pebbleflow.functions.parameters import Takes, Value
from pebbleflow.functions.registry import Function
from pebbleflow.values import Area, Column, Grids, Reference, Scalar

# Gives the value in a row.
Runner = Callable[[int], Any]

LARGEST = 1.7e308
_REMEMBERED_CALLS = 50_000


class NeedsArrays(Exception):
    """This recurrence cannot be run on scalars."""


def _no_single_value(row: int) -> NoReturn:
    raise NeedsArrays


@dataclass(frozen=True)
class Span:
    """Cells whose last row moves with the formula's. Each column is a list by row number."""

    columns: list[list[Any]]
    top: Bound
    bottom: Bound


@dataclass(frozen=True)
class Operand:
    run: Runner = _no_single_value
    # None if only the array version can tell, as for the result of an IF.
    is_reference: bool | None = False
    is_omitted: bool = False
    # Its value, if that is the same number in every row.
    number: float | None = None
    span: Span | None = None
    # A range or array that is the same in every row.
    area: Area | None = None

    @property
    def is_single(self) -> bool:
        return self.run is not _no_single_value

    @staticmethod
    def of(value: Scalar, is_reference: bool = False) -> "Operand":
        return Operand(lambda row: value, is_reference, number=value if type(value) is float else None)


def is_single(value: Value) -> bool:
    if isinstance(value, Reference):
        return all((size == 1).all() for size in value.shape)
    return isinstance(value, Column)


class Site:
    """One call in a formula. `by_arrays` takes a value for each single operand, and remembers its results."""

    def __init__(self, function: Function, operands: list[Operand], context: EvaluationContext) -> None:
        self.function, self.operands, self.context = function, operands, context
        self.runners = [operand.run for operand in operands if operand.area is None]
        # Its own method would make a cycle, which keeps the batch's cells in memory. Runners may outlive it.
        self.by_arrays: Callable[..., Any] = lru_cache(_REMEMBERED_CALLS, typed=True)(copy(self)._call)

    def without_kernel(self) -> Runner:
        runners, by_arrays = self.runners, self.by_arrays
        if len(runners) == 1:
            only = runners[0]
            return lambda row: by_arrays(only(row))
        return lambda row: by_arrays(*[run(row) for run in runners])

    def _call(self, *values: Scalar) -> Scalar:
        remaining = iter(values)
        arguments = [
            self._argument(index, next(remaining)) if o.area is None else o.area
            for index, o in enumerate(self.operands)
        ]
        if not is_single(result := call(self.function, arguments, self.context)):
            raise NeedsArrays
        return corner(result).item()

    def _argument(self, index: int, value: Scalar) -> Value | None:
        operand, takes = self.operands[index], self.function.parameter(index).takes
        if takes is Takes.LAZY:
            raise NeedsArrays
        if operand.is_omitted:
            return None
        if takes in SCALARS or operand.is_reference is False:
            return Column.of(value)
        if self.function.name == "XLOOKUP" and takes is Takes.ANYTHING:
            return Column.of(value)
        # Only to functions of a list of numbers, such as MEDIAN, is a cell the same as an array of one.
        is_listed = takes is Takes.RANGE and len(self.function.rest) == 1
        if not is_listed or (operand.is_reference is None and type(value) is not float):
            raise NeedsArrays
        return replace(Grids.from_column(Column.of(value)), direct=None)


Kernel = Callable[[Site], Runner]
