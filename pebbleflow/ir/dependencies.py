"""Which blocks and sheet lengths each block needs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from pebbleflow.formula.shapes import Leaf, Shape, Shaped, is_cell
from pebbleflow.formula.tree import (
    LAST,
    Bound,
    Call,
    Compound,
    Literal,
    Node,
    Op,
    Operation,
    Ref,
    counts_from_last,
    references,
    rewrite,
    walk,
)
from pebbleflow.ir.program import (
    Block,
    Fixed,
    Follows,
    Generated,
    Program,
    RowRule,
    SheetCheck,
    Spills,
    Stops,
    Supplied,
    Transformed,
)
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS
from pebbleflow.workbook.model import FormulaKind, Rectangle

BELOW_ALL = 2 * LAST
_TOP, _BOTTOM = attrgetter("top"), attrgetter("bottom")

# These look at where their first argument is, not at what it holds.
LOCATION_ONLY = {"ROW", "ROWS", "COLUMN", "COLUMNS", "AREAS", "ISREF", "ISFORMULA", "FORMULATEXT", "SHEET", "SHEETS"}
# The starts of the names of functions in which a division by zero can begin.
_DIVIDING = ("POWER", "MOD", "QUOTIENT", "AVERAGE", "STDEV", "VAR", "CORREL", "SLOPE", "SUBTOTAL", "AGGREGATE")
_BRANCHING = {"IF", "IFS", "IFERROR", "IFNA", "CHOOSE", "SWITCH", "LAMBDA"}


class Certainty(IntEnum):
    # Some cell of it, chosen as the formula runs. The engine copes if the order was wrong about these.
    PICKED = 0
    IN_BRANCH = 1
    ALWAYS = 2


class Precedent(NamedTuple):
    ref: Ref
    certainty: Certainty


class Region(NamedTuple):
    sheet: int
    top: int
    left: int
    bottom: int
    right: int

    def cut_to(self, other: Block) -> Region:
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Region(self.sheet, top, left, min(self.bottom, other.bottom), min(self.right, other.right))

    def holds(self, sheet: int, row: int, column: int) -> bool:
        return sheet == self.sheet and self.top <= row <= self.bottom and self.left <= column <= self.right


def overlaps(one: Region | Rectangle | Block, other: Region | Rectangle | Block) -> bool:
    """Whether two areas of one sheet share a cell."""
    return one.top <= other.bottom and other.top <= one.bottom and one.left <= other.right and other.left <= one.right


@dataclass(frozen=True)
class Length:
    """The number of data rows of a sheet."""

    sheet: int


Work: TypeAlias = Block | Length


def precedents_of(node: Node, certainty: Certainty = Certainty.ALWAYS) -> Iterator[Precedent]:
    if isinstance(node, Ref):
        yield Precedent(node, certainty)
    elif isinstance(node, Shaped) and "OFFSET" not in node.heads:
        leaves: tuple[Any, ...] = node.leaves
        for number, sure in _precedents_in(node.shape, certainty):
            yield Precedent(leaves[number], sure)
    elif isinstance(node, Compound):
        for index, argument in enumerate(node.arguments):
            if index == 0 and isinstance(argument, Ref) and node.head in LOCATION_ONLY:
                continue
            if index == 0 and isinstance(argument, Ref) and node.head == "OFFSET":
                yield Precedent(_covered_by_offset(argument, node.arguments[1:]), Certainty.PICKED)
            elif index == 0 and node.head == "INDEX":
                yield from precedents_of(argument, Certainty.PICKED)
            else:
                in_branch = index > 0 and node.head in _BRANCHING
                yield from precedents_of(argument, min(certainty, Certainty.IN_BRANCH) if in_branch else certainty)


@lru_cache(maxsize=4096)
def _precedents_in(shape: Shape, certainty: Certainty) -> list[tuple[int, Certainty]]:
    return [(ref.sheet, sure) for ref, sure in precedents_of(shape.outline, certainty)]


def _typed_moves(moves: tuple[Node, ...]) -> list[int]:
    """Those that are plain numbers, and too small to be taken for a row that counts from the last."""
    values = [node.value for node in moves if isinstance(node, Literal)]
    return [int(value) for value in values if isinstance(value, float) and abs(value) < LAST // 8]


def _covered_by_offset(base: Ref, moves: tuple[Node, ...]) -> Ref:
    def span(first: Bound, last: Bound, steps: tuple[Node, ...], size: int) -> tuple[Bound, Bound]:
        numbers = _typed_moves(steps)
        if not steps or len(numbers) < len(steps) or min(numbers[1:], default=1) < 1:
            return Bound(1), Bound(size)
        first, last = (Bound(bound.number + numbers[0], bound.moves) for bound in (first, last))
        return first, Bound(first.number + numbers[1] - 1, first.moves) if numbers[1:] else last

    top, bottom = span(base.top, base.bottom, moves[0::2], SHEET_ROWS)
    left, right = span(base.left, base.right, moves[1::2], SHEET_COLUMNS)
    return Ref(base.sheet, top, left, bottom, right, ranged=base.ranged or top != bottom or left != right)


def divides(formula: Node) -> bool:
    """Whether a division by zero can begin in it."""
    return any(map(_divides, walk(formula)))


def _divides(node: Node) -> bool:
    if isinstance(node, Operation):
        return node.operator in (Op.DIVIDE, Op.POWER)
    return isinstance(node, Call) and node.name.startswith(_DIVIDING)


def settled(block: Block) -> Block:
    """The block with what is already known worked in: a one-row block's rows, an OFFSET by plain numbers, div/0."""
    one_row, formula = block.top == block.bottom or block.spreads, block.formula
    if isinstance(formula, Shaped) and block.on_div0 is None and "OFFSET" not in formula.heads:
        # Nothing gains from knowing a single cell's row.
        if not (one_row and formula.shape.has_ranges and any(map(_is_moving_range, formula.leaves))):
            return block
        leaves = tuple([_in_row(leaf, block.top) for leaf in formula.leaves])
        return replace(block, formula=formula.shape.formula(leaves))

    def settle(node: Node) -> Node:
        if isinstance(node, Ref) and one_row:
            return _in_row(node, block.top)
        if isinstance(node, Call) and node.name == "OFFSET" and 3 <= len(node.arguments) <= 5:
            base, *moves = node.arguments
            sizes = _typed_moves(tuple(moves))
            if isinstance(base, Ref) and not base.whole_columns and len(sizes) == len(moves):
                moved = _covered_by_offset(base, tuple(moves))
                _, top, left, bottom, right = region_of(moved, block)
                if min(top, left, *sizes[2:]) >= 1 and right <= SHEET_COLUMNS and not SHEET_ROWS < bottom < LAST // 2:
                    return moved
        if block.on_div0 is None or not _divides(node):
            return node
        if isinstance(node, Operation) and node.operator is Op.DIVIDE:
            return Operation(Op.DIVIDE_OR, (*node.arguments, Literal(block.on_div0)))
        return Operation(Op.UNLESS_DIV0, (node, Literal(block.on_div0)))

    return replace(block, formula=rewrite(formula, settle))


def _is_moving_range(leaf: Leaf) -> bool:
    return isinstance(leaf, Ref) and (leaf.top.moves or leaf.bottom.moves) and not is_cell(leaf)


def _in_row(leaf: Leaf, row: int) -> Leaf:
    if not isinstance(leaf, Ref) or not (leaf.top.moves or leaf.bottom.moves):
        return leaf
    top, bottom = sorted((leaf.top.at(row), leaf.bottom.at(row)))
    return Ref(leaf.sheet, Bound(top), leaf.left, Bound(bottom), leaf.right, leaf.ranged)


def region_of(ref: Ref, block: Block) -> Region:
    """All that the block's copies of the reference cover."""
    if block.top == block.bottom and block.left == block.right and is_cell(ref):
        row, column = ref.top.at(block.top), ref.left.at(block.left)
        return Region(ref.sheet, row, column, row, column)
    own_rows, own_columns = (block.top, block.bottom), (block.left, block.right)
    if block.spreads:
        own_rows, own_columns = (block.top, block.top), (block.left, block.left)
    rows, columns = _reached(ref.top, ref.bottom, *own_rows), _reached(ref.left, ref.right, *own_columns)
    return Region(ref.sheet, min(rows), min(columns), BELOW_ALL if ref.whole_columns else max(rows), max(columns))


def _reached(one: Bound, other: Bound, first: int, last: int) -> tuple[int, ...]:
    return one.at(first), one.at(last), other.at(first), other.at(last)


def may_spill(block: Block, program: Program) -> bool:
    """Whether its result takes as many cells as it needs."""
    if block.kind is not FormulaKind.SPILL or counts_from_last(block.bottom):
        return False
    plan = program.sheets[block.sheet]
    sets_rows = isinstance(plan.rows, Spills) and plan.table is not None and block.top == plan.table.first_row
    alone = (block.top, block.left) == (block.bottom, block.right)
    return (block.spreads or alone) and (sets_rows or not block.in_table)


class BlockIndex:
    """Finds the blocks in a region."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._columns: dict[int, dict[int, list[Block]]] = defaultdict(lambda: defaultdict(list))
        # The blocks of one cell, by sheet, row and column.
        self.lone: dict[tuple[int, int, int], Block] = {}
        for block in sorted(blocks, key=_TOP):
            if block.top == block.bottom and block.left == block.right:
                self.lone[block.sheet, block.top, block.left] = block
            for column in range(block.left, block.right + 1):
                self._columns[block.sheet][column].append(block)
        self._used = {sheet: sorted(columns) for sheet, columns in self._columns.items()}
        # Under wide blocks, many columns hold the same, and one search does for them all.
        for sheet, used in self._used.items():
            columns = self._columns[sheet]
            for left, right in pairwise(used):
                if columns[left] == columns[right]:
                    columns[right] = columns[left]

    def columns_of(self, sheet: int) -> list[int]:
        return self._used.get(sheet, [])

    def in_column(self, sheet: int, column: int) -> list[Block]:
        return self._columns[sheet].get(column, []) if sheet in self._used else []

    def within(self, region: Region) -> list[Block]:
        if region[1:3] == region[3:] and (lone := self.lone.get(region[:3])):
            return [lone]
        used, found = self.columns_of(region.sheet), dict[Block, None]()
        blocks = None
        for column in used[bisect_left(used, region.left) : bisect_right(used, region.right)]:
            if blocks is self._columns[region.sheet][column]:
                continue
            blocks = self._columns[region.sheet][column]
            first = bisect_left(blocks, region.top, key=_BOTTOM)
            found.update(dict.fromkeys(blocks[first : bisect_right(blocks, region.bottom, key=_TOP)]))
        return list(found)

    def at(self, sheet: int, row: int, column: int) -> Block | None:
        return next(iter(self.within(Region(sheet, row, column, row, column))), None)


class Graph:
    """What needs what. Regions are nodes too, so that a thousand readers of a column share its edges."""

    def __init__(self, program: Program, blocks: list[Block], least: Certainty = Certainty.PICKED) -> None:
        self._program, self._least = program, least
        self.index = BlockIndex(blocks)
        self._spills: dict[int, list[Block]] = defaultdict(list)
        self._needs: dict[Block, list[Work | Region]] = {}
        for block in blocks:
            if block.kind is FormulaKind.SPILL and least is Certainty.PICKED and may_spill(block, program):
                self._spills[block.sheet].append(block)

    def needs(self, node: Work | Region) -> list[Work | Region]:
        if isinstance(node, Region):
            blocks: list[Any] = self.index.within(node)
            return [*blocks, *self._spills_into(node)] if self._spills else blocks
        if isinstance(node, Length):
            return self._for_rows(node.sheet, self._program.sheets[node.sheet].rows)
        if (needs := self._needs.get(node)) is None:
            needs = self._for_formula(node)
            if (node.in_table and not may_spill(node, self._program)) or counts_from_last(node.top):
                needs.insert(0, Length(node.sheet))
            self._needs[node] = needs
        return needs

    def _for_formula(self, block: Block) -> list[Work | Region]:
        needs: list[Work | Region]
        needs = [Length(ref.sheet) for ref in references(block.formula) if counts_from_last(ref.bottom.number)]
        is_lone, lone = block.top == block.bottom and block.left == block.right, self.index.lone
        for ref, certainty in precedents_of(block.formula):
            if certainty >= self._least:
                # From one cell to another, a region between them would only be more to walk through.
                cell = (
                    is_lone and is_cell(ref) and lone.get((ref.sheet, ref.top.at(block.top), ref.left.at(block.left)))
                )
                needs.append(cell if cell and cell is not block else region_of(ref, block))
        return needs

    def _for_rows(self, sheet: int, rule: RowRule | None) -> list[Work | Region]:
        table = self._program.sheets[sheet].table
        first = table.first_row if table else 1
        match rule:
            case Follows(sources) | Supplied(sources):
                return [Length(source) for source, _ in sources]
            case Generated(count):
                return self._for_formula(Block(sheet, 1, 1, 1, 1, count))
            case Stops(column=column, most=most, within=within):
                counted = None if isinstance(most, int) else Generated(most)
                own = Region(sheet, first, column, LAST, column)
                return [own, *self._for_rows(sheet, within), *self._for_rows(sheet, counted)]
            case Transformed(sources=sources, arguments=arguments):
                tables = [need for source in sources.values() for need in self.for_table(source)]
                return [*tables, *self._for_arguments(sheet, arguments.values())]
            case Spills():
                row = self.index.within(Region(sheet, first, 1, first, SHEET_COLUMNS))
                return [block for block in row if may_spill(block, self._program)]
        return []

    def for_table(self, sheet: int, headers: Iterable[str] | None = None) -> list[Work | Region]:
        """All that reading a sheet's table, or some of its columns, needs."""
        plan = self._program.sheets[sheet]
        assert plan.table
        top = plan.table.first_row
        bottom = top + plan.table.stored_rows - 1 if isinstance(plan.rows, Fixed) else LAST
        columns = plan.table.columns if headers is None else plan.columns_of(headers)
        return [Length(sheet), *(Region(sheet, top, column, bottom, column) for column in columns)]

    def for_check(self, sheet: int, planned: SheetCheck) -> list[Work | Region]:
        reads = planned.check.reads.items()
        tables = [need for name, headers in reads for need in self.for_table(planned.sources[name], headers)]
        return [*tables, *self._for_arguments(sheet, planned.arguments.values())]

    def _for_arguments(self, sheet: int, cells: Iterable[Ref]) -> list[Work | Region]:
        return [need for cell in cells for need in self._for_formula(Block(sheet, 1, 1, 1, 1, cell))]

    def _spills_into(self, region: Region) -> Iterator[Block]:
        """The dynamic arrays that could reach the region by growing past what they covered when saved."""
        constants = self._program.sheets[region.sheet].constants
        for spill in self._spills.get(region.sheet, ()):
            if region.bottom < spill.top or region.right < spill.left:
                continue
            row, column = max(region.top, spill.top), max(region.left, spill.left)
            if (row, column) in constants or (row > spill.bottom and column > spill.right + 256):
                continue
            if self.index.within(Region(region.sheet, spill.top, spill.left, row, column)) == [spill]:
                yield spill
