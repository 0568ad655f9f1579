"""Finds the formulas whose time grows with the rows that they are in times the rows that they read."""

from __future__ import annotations

from collections.abc import Iterator

from pebbleflow.formula.tree import (
    AsArray,
    Call,
    Compound,
    Literal,
    Node,
    Op,
    Operation,
    Ref,
    counts_from_last,
    distinct_references,
    references,
)
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.registry import function_of
from pebbleflow.ir.dependencies import LOCATION_ONLY, settled
from pebbleflow.ir.program import Block, Follows, Mode, Program, Supplied, Transformed, reading_order
from pebbleflow.ir.scans.keyed import keyed_scan
from pebbleflow.ir.scans.operands import Reads, goes_cell_by_cell, reads_of
from pebbleflow.ir.validate import block_location
from pebbleflow.workbook.model import FormulaKind

_MANY_ROWS = 1000
_MOST_NODES = 2000
_MOST_NAMED = 5

_BY_CRITERIA = {"COUNTIF", "COUNTIFS", "SUMIF", "SUMIFS", "AVERAGEIF", "AVERAGEIFS", "MAXIFS", "MINIFS"}
_BY_PATTERN = {*_BY_CRITERIA, "MATCH", "XMATCH", "VLOOKUP", "XLOOKUP"}
# These do not go over each of the ranges of `B$2:B9` filled down. The first do if they have further arguments.
_RUNNING_ALONE = {"STDEV", "STDEVA", "STDEVP", "STDEVPA", "VAR", "VARA", "VARP", "VARPA", "DEVSQ", "MEDIAN"}
_RUNNING = {
    *_BY_PATTERN, *LOCATION_ONLY, "LOOKUP", "INDEX", "OFFSET", "SUM", "SUMSQ", "SUMPRODUCT", "PRODUCT", "AVERAGE",
    "AVERAGEA", "COUNT", "COUNTA", "COUNTBLANK", "MAX", "MAXA", "MIN", "MINA", "SUBTOTAL", "AGGREGATE", "SMALL",
    "LARGE", "RANK", "PERCENTILE", "QUARTILE", "PERCENTRANK",
}  # fmt: skip

_ARRAY = (
    "builds an array as long as {sheet} each time",
    "Use SUMIFS, COUNTIFS, MAXIFS or a lookup, which are indexed, or narrow it by an equality such as (A:A=A2).",
)
_GROWING = (
    "goes over a range of {sheet} that changes length from row to row",
    "Use SUMIFS or COUNTIFS, build on the row above, or use a range of fixed length.",
)
_PATTERN = (
    "tries a wildcard pattern on every row of {sheet} each time",
    'Put the part that you look for in a column of its own, or match only the start, as in A2&"*".',
)


def quadratic_notices(program: Program) -> list[str]:
    lengths, notices = _Lengths(program), []
    for block in sorted(program.blocks, key=reading_order) if lengths.has_long_sheets else ():
        if block.source and lengths.is_often_calculated(block) and (found := _Search(lengths, block).first()):
            sheet, (cause, fix) = found
            cause = cause.format(sheet=f'"{program.sheets[sheet].name}"')
            notices.append(f"{block_location(program, block)} {cause}, so it is slow when there are many rows. {fix}")
    if (others := len(notices) - _MOST_NAMED) > 1:
        notices[_MOST_NAMED:] = [f"{others:,} more formulas are slow in these ways."]
    return notices


class _Lengths:
    """A sheet is long if it has many rows, or is as long as the data that is supplied for a whole run."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._split = program.driver.sheet if program.driver and program.mode is not Mode.ALL else None
        self._used = [max((row for row, _ in plan.constants), default=0) for plan in program.sheets]
        self._supplied = [self._is_supplied(sheet, ()) for sheet in range(len(program.sheets))]
        self.has_long_sheets = any(self._supplied) or max(self._used, default=0) >= _MANY_ROWS

    def _is_supplied(self, sheet: int, seen: tuple[int, ...]) -> bool:
        rule, sources = self._program.sheets[sheet].rows, list[int]()
        if sheet == self._split or sheet in seen:
            return False
        if isinstance(rule, Follows | Transformed):
            sources = [source for source, _ in rule.sources] if isinstance(rule, Follows) else [*rule.sources.values()]
        return isinstance(rule, Supplied) or any(self._is_supplied(source, (*seen, sheet)) for source in sources)

    def is_often_calculated(self, block: Block) -> bool:
        return self._split is not None or self.is_long(block)

    def is_long(self, block: Block) -> bool:
        if counts_from_last(block.bottom):
            return self._supplied[block.sheet] and not counts_from_last(block.top)
        return block.bottom - block.top >= _MANY_ROWS and not block.spreads

    def covers_many(self, ref: Ref) -> bool:
        """For a range that does not move."""
        if ref.top.moves or ref.bottom.moves or counts_from_last(ref.top.number):
            return False
        if self._supplied[ref.sheet] and (ref.whole_columns or counts_from_last(ref.bottom.number)):
            return True
        return min(ref.bottom.number, self._used[ref.sheet]) - ref.top.number >= _MANY_ROWS

    def varies(self, ref: Ref) -> bool:
        """Whether a cell can differ between rows, or between executions."""
        is_typed = (ref.top.number, ref.left.number) in self._program.sheets[ref.sheet].constants
        return ref.top.moves or (self._split is not None and not ref.ranged and not is_typed)


_Found = tuple[int, tuple[str, str]]


class _Search:
    def __init__(self, lengths: _Lengths, block: Block) -> None:
        self._lengths, self._block = lengths, block

    def first(self) -> _Found | None:
        formula = self._block.formula
        if not isinstance(formula, Compound) or formula.size > _MOST_NODES:
            return None
        if not any(ref.ranged for ref in distinct_references(formula)):
            return None
        stack = [(settled(self._block).formula, self._block.kind is not FormulaKind.PLAIN)]
        while stack:
            node, in_array = stack.pop()
            if not isinstance(node, Compound):
                continue
            if scan := keyed_scan(node, in_array):
                stack += [(each.node, each.in_array) for each in scan.operands.values() if each.reads is Reads.LANE]
            elif found := next(self._faults(node, in_array), None):
                return found
            else:
                stack += [(part, in_array or _takes_array(node, index)) for index, part in enumerate(node.arguments)]
        return None

    def _faults(self, node: Compound, in_array: bool) -> Iterator[_Found]:
        own = [part for part in node.arguments if isinstance(part, Ref) and part.ranged]
        growing = [ref for ref in own if ref.top.moves != ref.bottom.moves and self._lengths.is_long(self._block)]
        if goes_cell_by_cell(node):
            # On a single condition, IF only chooses between its ranges.
            if in_array and (node.head != "IF" or reads_of(node.arguments[0], True) & (Reads.ROWS | Reads.OTHER)):
                yield from ((ref.sheet, _GROWING) for ref in growing)
                if Reads.ROWS | Reads.LANE in reads_of(node, True) and self._varies(node):
                    yield from ((ref.sheet, _ARRAY) for ref in references(node) if self._lengths.covers_many(ref))
        elif isinstance(node, Call) and node.name != "LET":
            family = node.name.partition(".")[0]
            if family not in _RUNNING and (family not in _RUNNING_ALONE or len(node.arguments) > 1):
                yield from ((ref.sheet, _GROWING) for ref in growing)
            patterns = node.arguments if node.name in _BY_CRITERIA else node.arguments[:1] * (node.name in _BY_PATTERN)
            if any(_is_more_than_a_prefix(part) and self._varies(part) for part in patterns):
                yield from ((ref.sheet, _PATTERN) for ref in own if ref in growing or self._lengths.covers_many(ref))

    def _varies(self, node: Node) -> bool:
        return any(map(self._lengths.varies, references(node)))


def _takes_array(node: Compound, index: int) -> bool:
    if function := function_of(node):
        return function.parameter(index).takes in (Takes.ARRAY, Takes.ANYTHING)
    return isinstance(node, AsArray) or node.head == "LET"


def _is_more_than_a_prefix(node: Node) -> bool:
    """Whether text is joined with a wildcard, other than one `*` at its end."""
    pieces = []
    while isinstance(node, Operation) and node.operator is Op.JOIN:
        node, last = node.arguments
        pieces.append(last)
    text = "".join(str(piece.value) if isinstance(piece, Literal) else "x" for piece in [node, *reversed(pieces)])
    return not set("*?").isdisjoint(text.removesuffix("*"))
