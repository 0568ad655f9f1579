"""Turns a block's formula into what native code calculates, and the parts that it leaves to arrays."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from math import inf

from pebbleflow.engine.expr.translation import rooted
from pebbleflow.engine.native.expressions import CellValue, Expr, Fold, FromArrays, NoNumber, Number, Operation, Want
from pebbleflow.engine.native.library import matches_numpy
from pebbleflow.engine.native.variation import Key, Variation
from pebbleflow.formula.tree import Bound, Brackets, Call, Compound, Literal, Node, Omitted, Op, Ref, walk
from pebbleflow.functions.operators import COMPARISONS
from pebbleflow.ir.dependencies import region_of
from pebbleflow.ir.program import Block

# Operators and functions of numbers alone, with the `Operations` method of each.
_OF_NUMBERS = {
    Op.ADD: "add", Op.SUBTRACT: "subtract", Op.MULTIPLY: "multiply", Op.DIVIDE: "divide", Op.DIVIDE_OR: "divide_or",
    Op.LAST_ADD: "add_last", Op.LAST_SUBTRACT: "subtract_last", Op.NEGATE: "negate", Op.PERCENT: "percent",
    Op.POWER: "power", "POWER": "power", "ABS": "absolute", "SQRT": "square_root", "SIGN": "sign", "MOD": "modulo",
    "INT": "whole",
}  # fmt: skip
_OF_THE_C_LIBRARY = {"EXP": "exp", "LN": "log"}
_ROUNDINGS = {"ROUND": "nearest", "ROUNDUP": "up", "ROUNDDOWN": "down", "TRUNC": "down"}
_FOLDS = frozenset({"SUM", "AVERAGE", "MIN", "MAX", "SUMPRODUCT", "NPV", "COUNTIF"})
_LOGICAL = frozenset({*COMPARISONS, "AND", "OR", "NOT", "ISERROR"})
_NUMERIC = frozenset({*_OF_NUMBERS, *_OF_THE_C_LIBRARY, *_ROUNDINGS, *_FOLDS})
# These cost less in native code than reading their results would.
_CHEAP = (_NUMERIC | _LOGICAL | {"IF", "IFERROR", Brackets}) - {Op.POWER, "POWER", "MOD", *_OF_THE_C_LIBRARY}
_CRITERION = re.compile(r"([<>]=?)(-?\d{1,15}(?:\.\d{1,9})?)", re.ASCII)
_HIGHEST = 100
_MOST_DIGITS = 12
# Filled down, SUM(A$1:A1) reads each cell many times. Arrays keep a running total for that.
_MOST_REREADS = 64


class NotNative(Exception):
    """Its text says why."""


def is_logical(node: Node) -> bool:
    """Whether it gives TRUE or FALSE, by its form alone."""
    match node:
        case Brackets(inner):
            return is_logical(inner)
        case Call("IF", (_, *branches)):
            return all(map(is_logical, branches))
        case Compound(head):
            return head in _LOGICAL or head in ("TRUE", "FALSE")
    return isinstance(node, Literal) and node.kind is bool


def _is_number(node: Node) -> bool:
    match node:
        case Brackets(inner):
            return _is_number(inner)
        case Call("IF", (_, _, _) as arguments):
            return all(map(_is_number, arguments[1:]))
        case Compound(head):
            return head in _NUMERIC
    return isinstance(node, Literal) and node.kind is float


class Lowering:
    """`is_narrow` tells a key of which a batch has few distinct values."""

    def __init__(self, block: Block, variation: Variation, is_narrow: Callable[[Key], bool]) -> None:
        self._block, self._variation, self._is_narrow = block, variation, is_narrow

    def whole(self) -> Expr:
        formula = rooted(self._block.formula)
        if isinstance(formula, Compound) and formula.height > _HIGHEST:
            raise NotNative("it is nested too deeply")
        if self._is_better_on_arrays(formula):
            raise NotNative("arrays calculate it once for each distinct input")
        return self._native(formula, Want.TRUTH if is_logical(formula) else Want.VALUE)

    def _is_better_on_arrays(self, node: Node) -> bool:
        costly = (part for part in walk(node) if isinstance(part, Compound) and part.head not in _CHEAP)
        key_of = partial(self._variation.of, block=self._block)
        return any(map(key_of, costly)) and self._is_narrow(key_of(node))

    def _part(self, node: Node, want: Want) -> Expr:
        key = self._variation.of(node, self._block)
        is_shared = not key and self._variation.has_driver
        if isinstance(node, Literal | Omitted) or not (is_shared or self._is_better_on_arrays(node)):
            try:
                return self._native(node, want)
            except NotNative:
                pass
        return FromArrays(node, want, key)

    def _native(self, node: Node, want: Want) -> Expr:
        if want is Want.VALUE and is_logical(node):
            return NoNumber()
        match node:
            case Literal(float(number)):
                return Number(number)
            case Literal(bool(truth)):
                return Number(float(truth))
            case Literal(str()) if want is Want.VALUE:
                return NoNumber()
            case Omitted():
                return Number(0.0)
            case Brackets(inner):
                return self._part(inner, want)
            case Ref() if not node.ranged and (node.top, node.left) == (node.bottom, node.right):
                return CellValue(self._checked(node, want), want)
            case Call("IF", (condition, then, *otherwise)):
                branches = then, otherwise[0] if otherwise else Literal(False)
                return Operation(
                    "choose", (self._part(condition, Want.TRUTH), *(self._part(b, want) for b in branches))
                )
            case Call("IFERROR", (value, instead)) if not is_logical(value):
                return Operation("unless_error", (self._part(value, Want.VALUE), self._part(instead, want)))
            case Compound(head, arguments) if isinstance(head, str) and Omitted() not in arguments:
                return self._call(head, arguments)
        raise NotNative("it is no plain number")

    def _call(self, name: str, arguments: tuple[Node, ...]) -> Expr:
        if name in _OF_NUMBERS:
            return Operation(_OF_NUMBERS[name], self._all(arguments, Want.NUMBER))
        if name in _OF_THE_C_LIBRARY and matches_numpy(_OF_THE_C_LIBRARY[name]):
            return Operation("from_library", self._all(arguments, Want.NUMBER), (_OF_THE_C_LIBRARY[name],))
        if name in COMPARISONS:
            if any(is_logical(side) or (isinstance(side, Literal) and side.kind is not float) for side in arguments):
                raise NotNative("it compares what is no number")
            return Operation("compare", self._all(arguments, Want.VALUE), (name,))
        if name in _ROUNDINGS:
            return Operation("round", self._all(arguments[:1], Want.NUMBER), (_ROUNDINGS[name], _digits(arguments[1:])))
        if name in ("AND", "OR"):
            return Operation("every" if name == "AND" else "any", tuple(map(self._logical, arguments)))
        if name == "NOT":
            return Operation("invert", self._all(arguments, Want.TRUTH))
        if name == "ISERROR" and not is_logical(arguments[0]):
            return Operation("is_error", self._all(arguments, Want.VALUE))
        if name in _FOLDS:
            return self._fold(name, arguments)
        raise NotNative(f"{name} has no native form")

    def _all(self, nodes: tuple[Node, ...], want: Want) -> tuple[Expr, ...]:
        return tuple(self._part(node, want) for node in nodes)

    def _logical(self, node: Node) -> Expr:
        if isinstance(node, Ref):
            return self._native(node, Want.LOGICAL)
        if not (is_logical(node) or _is_number(node)):
            raise NotNative("AND or OR is given what may be a range")
        return self._part(node, Want.TRUTH)

    def _fold(self, name: str, arguments: tuple[Node, ...]) -> Expr:
        match name, arguments:
            case "SUMPRODUCT", _:
                return Fold("products", tuple(map(self._range, arguments)), ())
            case "NPV", (rate, flows):
                return Fold("present_value", (self._range(flows),), (self._part(rate, Want.NUMBER),))
            case "COUNTIF", (cells, Literal(str(text))) if found := _CRITERION.fullmatch(text):
                return Fold("count_if", (self._range(cells),), (Number(float(found[2])),), (found[1],))
            case "NPV" | "COUNTIF", _:
                raise NotNative(f"this form of {name} has no native form")
        terms = [self._part(node, Want.NUMBER) if _is_number(node) else self._range(node) for node in arguments]
        if name in ("MIN", "MAX"):
            return self._extreme(name, terms)
        sums = [Fold("total", (term,), ()) if isinstance(term, Ref) else term for term in terms]
        last: Expr = Number(0.0)
        for term in terms:
            last = Fold("last", (term,), (last,)) if isinstance(term, Ref) else term
        total = Operation("without_noise", (reduce(lambda a, b: Operation("add", (a, b)), sums), last))
        if name == "SUM":
            return total
        counts: list[Expr] = [Fold("count", (term,), ()) if isinstance(term, Ref) else Number(1.0) for term in terms]
        return Operation("divide", (total, reduce(lambda a, b: Operation("add", (a, b)), counts)))

    def _extreme(self, name: str, terms: list[Ref | Expr]) -> Expr:
        nothing = inf if name == "MIN" else -inf
        found: Expr = Number(nothing)
        for term in terms:
            if isinstance(term, Ref):
                found = Fold("extreme", (term,), (found,), (name,))
            else:
                found = Operation("extreme", (found, term), (name,))
        return Operation("zero_for", (found,), (nothing,)) if all(isinstance(term, Ref) for term in terms) else found

    def _range(self, node: Node) -> Ref:
        if not isinstance(node, Ref) or node.whole_columns:
            raise NotNative("it is given an array, or whole columns")
        block, ref = self._block, self._checked(node, Want.COUNTED)
        if ref.top.moves != ref.bottom.moves or ref.left.moves != ref.right.moves:
            copies = max((self._variation.bottom(block) or 0) - block.top, block.right - block.left)
            if copies > _MOST_REREADS:
                raise NotNative("its range grows with each copy")
        return ref

    def _checked(self, ref: Ref, want: Want) -> Ref:
        """With its rows that count from the last put in their places."""
        rows = [b if b.moves else self._variation.row(ref.sheet, b.number) for b in (ref.top, ref.bottom)]
        if None in rows:
            raise NotNative("it reads to the end of a table whose length varies")
        if want in (Want.VALUE, Want.COUNTED):
            sources = self._variation.works_in(region_of(ref, self._block))
            if any(isinstance(source, Block) and is_logical(source.formula) for source in sources):
                raise NotNative("it reads TRUE or FALSE as it is")
        top, bottom = (row if isinstance(row, Bound) else Bound(row or 0) for row in rows)
        return replace(ref, top=top, bottom=bottom)


def _digits(nodes: tuple[Node, ...]) -> int:
    match nodes:
        case ():
            return 0
        case (Literal(float(digits)),) if abs(digits) <= _MOST_DIGITS:
            return int(digits)
        case (Compound(Op.NEGATE, inner),):
            return -_digits(inner)
    raise NotNative("it rounds to digits that are calculated")
