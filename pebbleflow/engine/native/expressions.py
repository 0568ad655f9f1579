"""The formulas that native code calculates: numbers and truth values, with all else left to arrays."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import TypeAlias

from pebbleflow.engine.native.variation import Key
from pebbleflow.formula.tree import Node, Ref
from pebbleflow.values import Floats

# In a value from arrays, it stands for what is neither a number nor an error.
NO_NUMBER = inf
# The NaN that stands for "". Arithmetic would pass it on, so it is dealt with where a cell is read.
EMPTY_BITS = 0x7FF8_0000_0000_0E00


class NotNative(Exception):
    """Its text says why."""


class Want(Enum):
    """How a value is taken, which decides what text, TRUE and blanks come to."""

    # As arithmetic converts it, or as IF does.
    NUMBER = auto()
    TRUTH = auto()
    # As it is. A blank is 0, and text or TRUE sends the execution back to arrays.
    VALUE = auto()
    # Likewise, but it may be "" too.
    VALUE_OR_EMPTY = auto()
    # Only a number will do; only TRUE or FALSE; or either, as when AND reads a cell.
    ONLY_NUMBER = auto()
    FLAG = auto()
    LOGICAL = auto()
    # As ="" sees it: a blank is empty too, and other text is 0.
    EMPTINESS = auto()
    # As SUM reads a range: all but numbers and errors is empty, and is passed over.
    COUNTED = auto()
    # As SUMPRODUCT reads a range: all but numbers and errors is 0.
    FACTOR = auto()
    # As N reads a cell: likewise, but TRUE is 1.
    NUMBER_OR_ZERO = auto()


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
    may_be_empty: bool


@dataclass(frozen=True, eq=False)
class SharedTable:
    """Numbers that all executions share, to be read at calculated places."""

    numbers: Floats


@dataclass(frozen=True, eq=False)
class Checked:
    """Its operand gives an entry of a table that was converted as `want` says."""

    operands: tuple[Expr]
    want: Want


@dataclass(frozen=True, eq=False)
class FromArrays:
    """A part that arrays calculate beforehand, once for each distinct `key`."""

    node: Node
    want: Want
    key: Key
    reason: str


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
    want: Want = Want.COUNTED
    may_be_empty: bool = False
    # Its range grows with each copy, so each goes on from the result of the one before.
    is_running: bool = False


Expr: TypeAlias = Number | NoNumber | CellValue | SharedTable | Checked | FromArrays | Operation | Fold


def parts_of(expr: Expr) -> list[Expr]:
    """It and all under it, each once."""
    found, stack = dict[int, Expr](), [expr]
    while stack:
        if id(part := stack.pop()) not in found:
            found[id(part)] = part
            stack += part.operands if isinstance(part, Operation | Fold | Checked) else ()
    return list(found.values())
