"""The formulas that native code calculates: numbers and truth values, with all else left to arrays."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from pebbleflow.engine.native.variation import Key
from pebbleflow.formula.tree import Node, Ref


class Want(Enum):
    """How a value is taken, which decides what text, TRUE and blanks come to."""

    # As arithmetic converts it, or as IF does.
    NUMBER = auto()
    TRUTH = auto()
    # As it is. A blank is 0, and text or TRUE sends the execution back to arrays.
    VALUE = auto()
    # As SUM reads a range, and as AND reads a cell: what is not counted is left out, or goes back to arrays.
    COUNTED = auto()
    LOGICAL = auto()
    # As SUMPRODUCT reads a range: all but numbers and errors is 0.
    FACTOR = auto()


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class NoNumber:
    """Text, say. An execution that gets here goes back to arrays."""


@dataclass(frozen=True, eq=False)
class CellValue:
    ref: Ref
    want: Want


@dataclass(frozen=True, eq=False)
class FromArrays:
    """A part that arrays calculate beforehand, once for each distinct `key`."""

    node: Node
    want: Want
    key: Key


@dataclass(frozen=True, eq=False)
class Operation:
    """A method of `Operations`, on its operands' values and on whole numbers that are known already."""

    operation: str
    operands: tuple[Expr, ...]
    constants: tuple[object, ...] = ()


@dataclass(frozen=True, eq=False)
class Fold:
    """Goes through the numbers of ranges side by side, in order, with a method of the loop's function."""

    operation: str
    ranges: tuple[Ref, ...]
    operands: tuple[Expr, ...]
    constants: tuple[object, ...] = ()

    @property
    def want(self) -> Want:
        return Want.FACTOR if self.operation == "products" else Want.COUNTED


Expr: TypeAlias = Number | NoNumber | CellValue | FromArrays | Operation | Fold


def parts_of(expr: Expr) -> list[Expr]:
    """It and all under it, each once."""
    found, stack = dict[int, Expr](), [expr]
    while stack:
        if id(part := stack.pop()) not in found:
            found[id(part)] = part
            stack += part.operands if isinstance(part, Operation | Fold) else ()
    return list(found.values())
