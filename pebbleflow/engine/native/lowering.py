"""Turns a block's formula into what native code calculates, and the parts that it leaves to arrays."""

import re
from functools import partial, reduce
from math import inf

from pebbleflow.engine.expr.translation import rooted
from pebbleflow.engine.native.dates import DATE_FUNCTIONS, month_eves
from pebbleflow.engine.native.expressions import (
    CellValue,
    Expr,
    Fold,
    FromArrays,
    NoNumber,
    NotNative,
    Number,
    Operation,
    Want,
)
from pebbleflow.engine.native.forms import (
    CHEAP,
    FOLDS,
    LOANS,
    OF_NUMBERS,
    OF_THE_C_LIBRARY,
    ROUNDINGS,
    is_cell,
    is_empty_text,
    is_logical,
    is_number,
    is_one_value,
    is_text,
    matches_numpy,
)
from pebbleflow.engine.native.lookups import LOOKUPS, Lookups
from pebbleflow.engine.native.reading import AS_IT_IS, Reading, Surroundings
from pebbleflow.engine.native.variation import varies_by_copy
from pebbleflow.formula import tree
from pebbleflow.formula.tree import Brackets, Call, Compound, Literal, Node, Omitted, Op, Ref, walk
from pebbleflow.functions.operators import COMPARISONS
from pebbleflow.ir.dependencies import Region, region_of
from pebbleflow.ir.program import Block

_CRITERION = re.compile(r"([<>]=?)(-?\d{1,15}(?:\.\d{1,9})?)", re.ASCII)
_HIGHEST = 100
_MOST_DIGITS = 12
_FEW_COPIES = 4
# INDEX goes through all of a range that differs between executions, for each copy.
_MOST_PICKED = 20_000
_NOT_AVAILABLE = Call("NA", ())


class Lowering(Reading):
    def __init__(self, block: Block, around: Surroundings) -> None:
        super().__init__(block, around)
        self._as_it_is = Want.VALUE_OR_EMPTY if block in around.variation.may_be_empty else Want.VALUE

    def whole(self) -> Expr:
        block, formula = self._block, rooted(self._block.formula)
        if isinstance(formula, Compound) and formula.height > _HIGHEST:
            raise NotNative("it is nested too deeply")
        if self._is_better_on_arrays(formula):
            raise NotNative("arrays calculate it once for each distinct input")
        if is_logical(formula):
            return self._native(formula, Want.TRUTH)
        own = Region(block.sheet, block.top, block.left, self._bottom, block.right)
        if is_text(formula) or self._around.holds_text(own, self._as_it_is is Want.VALUE_OR_EMPTY):
            raise NotNative("it gives text, or TRUE and FALSE among numbers")
        return self._native(formula, self._as_it_is)

    def _is_better_on_arrays(self, node: Node) -> bool:
        costly = (part for part in walk(node) if isinstance(part, Compound) and part.head not in CHEAP)
        key_of = partial(self._variation.of, block=self._block)
        return any(map(key_of, costly)) and (self._is_repeated(node) or self._around.is_narrow(key_of(node)))

    def _is_repeated(self, node: Node) -> bool:
        """Whether many copies would each calculate the same from the driving row, as a loan's rows do its PMT."""
        block, variation = self._block, self._variation
        copies = (self._bottom - block.top + 1) * (block.right - block.left + 1)
        if copies <= _FEW_COPIES or varies_by_copy(node) or not varies_by_copy(block.formula):
            return False
        return variation.early.issuperset(variation.needs_of(node, block))

    def _part(self, node: Node, want: Want) -> Expr:
        key, reason = self._variation.of(node, self._block), "a part is calculated once for each distinct input"
        is_shared = not key and self._variation.has_driver
        if isinstance(node, Literal | Omitted) or not (is_shared or self._is_better_on_arrays(node)):
            try:
                return self._native(node, want)
            except NotNative as error:
                reason = str(error)
        return FromArrays(node, want, key, reason)

    def _native(self, node: Node, want: Want) -> Expr:
        if want in AS_IT_IS and is_logical(node):
            return NoNumber()
        match node:
            case Literal(float(number)):
                return Number(number)
            case Literal(bool(truth)):
                return Number(float(truth))
            case Literal("") if want in (Want.VALUE_OR_EMPTY, Want.EMPTINESS):
                return Operation("empty", ())
            case Literal(str()) if want in AS_IT_IS:
                return NoNumber()
            case Omitted():
                return Number(0.0)
            case Brackets(inner):
                return self._part(inner, want)
            case Ref() if is_cell(node):
                return CellValue(self._checked(node, want), want, self._may_be_empty(node))
            case Call("IF", (condition, then, *otherwise)):
                branches = self._all((then, otherwise[0] if otherwise else Literal(False)), want)
                return Operation("choose", (self._part(condition, Want.TRUTH), *branches))
            case Call("IFS", (condition, then, *more)) if len(more) < _HIGHEST:
                rest = Call("IFS", tuple(more)) if more else _NOT_AVAILABLE
                return self._native(Call("IF", (condition, then, rest)), want)
            case Call("SWITCH", (subject, case, then, *more)) if len(more) < _HIGHEST and case != Omitted():
                other = Call("SWITCH", (subject, *more)) if more[1:] else more[0] if more else _NOT_AVAILABLE
                return self._native(Call("IF", (tree.Operation(Op.EQUAL, (subject, case)), then, other)), want)
            case Call("CHOOSE", (index, *options)):
                return Operation("by_position", (self._part(index, Want.NUMBER), *self._all(tuple(options), want)))
            case Call("IFERROR", (value, instead)) if not is_logical(value) and want is not Want.EMPTINESS:
                taken = want if want in AS_IT_IS else Want.VALUE
                return Operation("unless_error", (self._part(value, taken), self._part(instead, want)))
            case Call("INDEX", (Ref() as cells, index)) if self._variation.of(cells, self._block):
                return self._pick(cells, index, want)
            case Call(name, arguments) if name in LOOKUPS:
                return Lookups(self._around.tables, self._part, self._fixed, self._option).lower(name, arguments, want)
            case Call(name, arguments) if name in LOANS and all(map(matches_numpy, LOANS[name][2])):
                function, count, _ = LOANS[name]
                return Operation(
                    "traced", self._all((*arguments, *[Omitted()] * count)[:count], Want.NUMBER), (function,)
                )
            case Compound(head, arguments) if isinstance(head, str) and Omitted() not in arguments:
                return self._call(head, arguments)
        raise NotNative("it is no plain number")

    def _call(self, name: str, arguments: tuple[Node, ...]) -> Expr:
        if name in OF_NUMBERS:
            return Operation(OF_NUMBERS[name], self._all(arguments, Want.NUMBER))
        if name in OF_THE_C_LIBRARY and matches_numpy(OF_THE_C_LIBRARY[name]):
            return Operation("from_library", self._all(arguments, Want.NUMBER), (OF_THE_C_LIBRARY[name],))
        if name in DATE_FUNCTIONS:
            eves = month_eves(self._around.tables.date1904)
            numbers = self._all(arguments, Want.VALUE if name in ("EDATE", "EOMONTH") else Want.NUMBER)
            return Operation("on_calendar", (eves, *numbers), (len(eves.numbers), DATE_FUNCTIONS[name]))
        if name in COMPARISONS:
            return self._comparison(name, arguments)
        if name in ROUNDINGS:
            if abs(digits := int(self._option(arguments[1])) if arguments[1:] else 0) > _MOST_DIGITS:
                raise NotNative("it rounds to very many digits")
            return Operation("round", self._all(arguments[:1], Want.NUMBER), (ROUNDINGS[name], digits))
        if name in ("AND", "OR"):
            return Operation("every" if name == "AND" else "any", tuple(map(self._logical, arguments)))
        if name == "NOT":
            return Operation("invert", self._all(arguments, Want.TRUTH))
        if name == "ISERROR" and not is_logical(arguments[0]):
            return Operation("is_error", self._all(arguments, self._as_it_is))
        if name == "ISNUMBER" and is_cell(arguments[0]):
            return Operation("is_number", (self._native(arguments[0], Want.COUNTED),))
        if name == "ISNUMBER" and is_number(arguments[0]):
            return Operation("is_number", self._all(arguments, Want.NUMBER))
        if name == "N" and is_cell(arguments[0]):
            return self._native(arguments[0], Want.NUMBER_OR_ZERO)
        if name in FOLDS:
            return self._fold(name, arguments)
        raise NotNative(f"{name} has no native form")

    def _comparison(self, sign: str, sides: tuple[Node, ...]) -> Expr:
        if sign in (Op.EQUAL, Op.UNEQUAL) and any(map(is_empty_text, sides)):
            equal = Operation("equals_empty", (self._part(sides[is_empty_text(sides[0])], Want.EMPTINESS),))
            return equal if sign == Op.EQUAL else Operation("invert", (equal,))
        if all(map(self._is_flag, sides)):
            flags = (self._part(side, Want.TRUTH if is_logical(side) else Want.FLAG) for side in sides)
            return Operation("compare", tuple(flags), (sign,))
        if any(is_logical(side) or (isinstance(side, Literal) and side.kind is not float) for side in sides):
            raise NotNative("it compares what is no number")
        for area in (region_of(side, self._block) for side in sides if isinstance(side, Ref) and is_cell(side)):
            if self._around.holds_text(
                area._replace(bottom=min(area.bottom, area.top + self._bottom - self._block.top)), True
            ):
                raise NotNative("it compares text")
        if not any(self._may_be_empty(side) and not is_number(side) for side in sides):
            return Operation("compare", self._all(sides, Want.VALUE), (sign,))
        may_be_blank = not any(map(is_number, sides))
        return Operation("compare_with_empty", self._all(sides, Want.VALUE_OR_EMPTY), (sign, may_be_blank))

    def _pick(self, cells: Ref, index: Node, want: Want) -> Expr:
        block, ref = self._block, self._range(cells, want)
        area = region_of(ref, block)
        size = (area.bottom - area.top + 1) * (area.right - area.left + 1)
        is_line = ref.top == ref.bottom or ref.left == ref.right
        if (
            not is_line
            or want is Want.COUNTED
            or size * (self._bottom - block.top + 1) * (block.right - block.left + 1) > _MOST_PICKED
        ):
            raise NotNative("its table is large, and differs between executions")
        return Fold("pick", (ref,), (self._part(index, Want.NUMBER),), (), want, self._may_be_empty(ref))

    def _all(self, nodes: tuple[Node, ...], want: Want) -> tuple[Expr, ...]:
        return tuple(self._part(node, want) for node in nodes)

    def _logical(self, node: Node) -> Expr:
        if isinstance(node, Ref):
            return self._native(node, Want.LOGICAL)
        if not (is_logical(node) or is_number(node)):
            raise NotNative("AND or OR is given what may be a range")
        return self._part(node, Want.TRUTH)

    def _fold(self, name: str, arguments: tuple[Node, ...]) -> Expr:
        match name, arguments:
            case "SUMPRODUCT", _:
                ranges = tuple(map(self._range, arguments))
                return Fold("products", ranges, (), (), Want.FACTOR, any(map(self._may_be_empty, ranges)))
            case "NPV", (rate, flows):
                return self._over("present_value", self._range(flows), (self._part(rate, Want.NUMBER),))
            case "COUNTIF", (cells, Literal(str(text))) if found := _CRITERION.fullmatch(text):
                return self._over("count_if", self._range(cells), (Number(float(found[2])),), (found[1],))
            case "COUNT", (cells,):
                return self._over("count", self._range(cells))
            case "NPV" | "COUNTIF" | "COUNT", _:
                raise NotNative(f"this form of {name} has no native form")
            case "SUM", (Ref() as ref,) if _grows_at_its_end(ref):
                over = partial(self._over, ref=self._checked(ref, Want.COUNTED), is_running=True)
                return Operation("without_noise", (over("total"), over("last", operands=(Number(0.0),))))
        terms = list(map(self._term, arguments))
        if name in ("MIN", "MAX"):
            return self._extreme(name, terms)
        counts = _joined("add", [self._over("count", t) if isinstance(t, Ref) else Number(1.0) for t in terms])
        if name == "PRODUCT":
            product = _joined("multiply", [self._over("product", t) if isinstance(t, Ref) else t for t in terms])
            return Operation(
                "choose", (Operation("add", (counts, Operation("is_error", (product,)))), product, Number(0.0))
            )
        last: Expr = Number(0.0)
        for term in terms:
            last = self._over("last", term, (last,)) if isinstance(term, Ref) else term
        sums = _joined("add", [Number(0.0), *(self._over("total", t) if isinstance(t, Ref) else t for t in terms)])
        total = Operation("without_noise", (sums, last))
        return total if name == "SUM" else Operation("divide", (total, counts))

    def _term(self, node: Node) -> Ref | Expr:
        if isinstance(node, Call) and node.name == "INDEX":
            # It would give a range for an index of 0, which native code leaves in doubt.
            return self._native(node, Want.ONLY_NUMBER)
        if isinstance(node, Ref) or not is_one_value(node):
            return self._range(node)
        return self._part(node, Want.NUMBER if is_number(node) else Want.ONLY_NUMBER)

    def _over(
        self, operation: str, ref: Ref, operands: tuple[Expr, ...] = (), constants: tuple[object, ...] = (),
        *, is_running: bool = False,
    ) -> Fold:  # fmt: skip
        return Fold(operation, (ref,), operands, constants, Want.COUNTED, self._may_be_empty(ref), is_running)

    def _extreme(self, name: str, terms: list[Ref | Expr]) -> Expr:
        nothing = inf if name == "MIN" else -inf
        found: Expr = Number(nothing)
        for term in terms:
            if isinstance(term, Ref):
                found = self._over("extreme", term, (found,), (name,))
            else:
                found = Operation("extreme", (found, term), (name,))
        return Operation("zero_for", (found,), (nothing,)) if all(isinstance(term, Ref) for term in terms) else found


def _grows_at_its_end(ref: Ref) -> bool:
    down = ref.bottom.moves and not ref.top.moves and ref.left.moves == ref.right.moves
    return down or (ref.top == ref.bottom and ref.right.moves and not ref.left.moves)


def _joined(operation: str, terms: list[Expr]) -> Expr:
    return reduce(lambda left, right: Operation(operation, (left, right)), terms)
