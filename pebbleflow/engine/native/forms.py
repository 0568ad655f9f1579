"""The functions that have a native form, and what a formula's form alone tells of its result."""

import math
from functools import cache
from typing import Any

import numpy as np

from pebbleflow.engine.native.dates import DATE_FUNCTIONS
from pebbleflow.formula.tree import Brackets, Call, Compound, Literal, Node, Op, Ref
from pebbleflow.functions.finance import loans
from pebbleflow.functions.operators import COMPARISONS, raised

# Operators and functions of numbers alone, with the `Operations` method of each.
OF_NUMBERS = {
    Op.ADD: "add", Op.SUBTRACT: "subtract", Op.MULTIPLY: "multiply", Op.DIVIDE: "divide", Op.DIVIDE_OR: "divide_or",
    Op.LAST_ADD: "add_last", Op.LAST_SUBTRACT: "subtract_last", Op.NEGATE: "negate", Op.PERCENT: "percent",
    Op.POWER: "power", "POWER": "power", "ABS": "absolute", "SQRT": "square_root", "SIGN": "sign", "MOD": "modulo",
    "INT": "whole",
}  # fmt: skip
OF_THE_C_LIBRARY = {"EXP": "exp", "LN": "log"}
ROUNDINGS = {"ROUND": "nearest", "ROUNDUP": "up", "ROUNDDOWN": "down", "TRUNC": "down"}
FOLDS = frozenset({"SUM", "AVERAGE", "MIN", "MAX", "PRODUCT", "SUMPRODUCT", "NPV", "COUNT", "COUNTIF"})


def _with_growth(value: Any) -> Any:
    return lambda rate, periods, *others: value(rate, periods, *others, raised(1 + rate, periods))


# Each with its function of arrays, its number of arguments, and what it needs of the C library besides pow.
LOANS = {
    "PV": (_with_growth(loans.present_value), 5, ()),
    "FV": (_with_growth(loans.future_value), 5, ()),
    "PMT": (loans.pmt, 5, ("expm1", "log1p")),
    "IPMT": (loans.ipmt, 6, ("exp", "expm1", "log1p")),
    "PPMT": (loans.ppmt, 6, ("exp", "expm1", "log1p")),
}
_LOGICAL = frozenset({*COMPARISONS, "AND", "OR", "NOT", "ISERROR", "ISNUMBER", "TRUE", "FALSE"})
_PLAIN = frozenset({*OF_NUMBERS, *ROUNDINGS, *FOLDS, "N"})
_NUMERIC = _PLAIN | {*OF_THE_C_LIBRARY, *LOANS, *DATE_FUNCTIONS, "MATCH", "XMATCH"}
# These cost less in native code than reading their results would.
CHEAP = (_PLAIN | _LOGICAL | {"IF", "IFERROR", "IFS", "CHOOSE", "SWITCH", Brackets}) - {Op.POWER, "POWER", "MOD"}


def is_logical(node: Node) -> bool:
    """Whether it gives TRUE or FALSE."""
    match node:
        case Brackets(inner):
            return is_logical(inner)
        case Call("IF", (_, *branches)):
            return all(map(is_logical, branches))
        case Compound(head):
            return head in _LOGICAL
    return isinstance(node, Literal) and node.kind is bool


def is_number(node: Node) -> bool:
    match node:
        case Brackets(inner):
            return is_number(inner)
        case Call("IF", (_, _, _) as arguments):
            return all(map(is_number, arguments[1:]))
        case Compound(head):
            return head in _NUMERIC
    return isinstance(node, Literal) and node.kind is float


def is_text(node: Node) -> bool:
    if isinstance(node, Call) and node.name in ("IF", "CHOOSE"):
        return all(map(is_text, node.arguments[1:]))
    return isinstance(node, Literal) and node.kind is str


def is_one_value(node: Node) -> bool:
    """Whether it is one value even where a range would be taken whole."""
    match node:
        case Call("IF" | "CHOOSE", (_, *branches)):
            return all(map(is_one_value, branches))
        case Call("VLOOKUP" | "HLOOKUP" | "LOOKUP"):
            return True
    return is_cell(node) or is_number(node)


def is_cell(node: Node) -> bool:
    return isinstance(node, Ref) and not node.ranged and (node.top, node.left) == (node.bottom, node.right)


def is_empty_text(node: Node) -> bool:
    return isinstance(node, Literal) and node.value == ""


@cache
def matches_numpy(name: str) -> bool:
    """Native code calls the C library. On some processors numpy has its own code, with other last digits."""
    numbers = np.geomspace(1e-3, 500, 4096)
    return getattr(np, name)(numbers).tolist() == list(map(getattr(math, name), numbers.tolist()))
