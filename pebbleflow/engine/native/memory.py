"""Gives each cell that a kernel reads or writes a slot in its tile, and each formula the tables of its slots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from pebbleflow.engine.native.expressions import CellValue, Expr, Fold, FromArrays, Want, parts_of
from pebbleflow.engine.native.lowering import NotNative
from pebbleflow.engine.native.variation import Key, Variation
from pebbleflow.formula.tree import Call, Node, Ref, walk
from pebbleflow.functions.registry import function_of
from pebbleflow.ir.dependencies import Region, region_of
from pebbleflow.ir.program import Block
from pebbleflow.ir.validate import Cell
from pebbleflow.values import Ints

# A tile larger than this would not stay in any cache, and its tables would take long to make.
MOST_SLOTS = 1_000_000


@dataclass(eq=False)
class Copies:
    """Copies of a block's formula, in the order in which they are calculated."""

    block: Block
    expr: Expr
    rows: Ints
    columns: Ints
    # For each copy: its slot, and what each leaf reads. A fold's leaf has the start and end of its list of slots.
    slots: Ints
    reads: dict[Expr, list[Ints]] = field(default_factory=dict)
    # The leaves that read some value from arrays.
    loaded: set[Expr] = field(default_factory=set)
    # For each copy, its step in its loop.
    steps: Ints = field(default_factory=lambda: np.zeros(1, np.int64))


@dataclass(eq=False)
class LoadedPart:
    """A part of a formula that arrays calculate, for all its block's copies or for the first alone."""

    block: Block
    bottom: int
    leaf: FromArrays
    is_alike: bool
    # Its slots; or, if all executions share it, its places among the shared numbers. Column after column.
    places: Ints


class TileMemory:
    """`is_left_out` tells a cell that all executions share and that SUM would pass over."""

    def __init__(self, blocks: Iterable[Block], variation: Variation, is_left_out: Callable[[Cell], bool]) -> None:
        self._variation, self._is_left_out = variation, is_left_out
        self.count, self.shared_count = 0, 0
        self.lists: list[int] = []
        self.parts: list[LoadedPart] = []
        # The slots of cells that arrays hold.
        self.cells: dict[tuple[Key, Want], dict[Cell, int]] = defaultdict(dict)
        # Each block's slots, a row of them for each of its columns.
        self.slots_of: dict[Block, Ints] = {}
        self._own: dict[Cell, int] = {}
        for block in blocks:
            rows, columns = range(block.top, (variation.bottom(block) or 0) + 1), range(block.left, block.right + 1)
            count = len(rows) * len(columns)
            # Copies that must all give the same share a slot.
            slots = self._allot(count) if _varies_by_copy(block.formula) else self._allot(1).repeat(count)
            self.slots_of[block] = slots.reshape(len(columns), len(rows))
            cells = ((block.sheet, row, column) for column in columns for row in rows)
            self._own |= zip(cells, slots.tolist(), strict=True)

    def _allot(self, count: int) -> Ints:
        self.count += count
        if self.count + len(self.lists) > MOST_SLOTS:
            raise NotNative("an execution has too many cells")
        return np.arange(self.count - count, self.count)

    def formula(self, block: Block, expr: Expr) -> Copies:
        slots = self.slots_of[block]
        copies = slice(None if _varies_by_copy(block.formula) else 1)
        columns, rows = (numbers.ravel()[copies] for numbers in np.indices(slots.shape))
        formula = Copies(block, expr, rows + block.top, columns + block.left, slots.ravel()[copies])
        for leaf in parts_of(expr):
            if isinstance(leaf, FromArrays):
                formula.reads[leaf] = [np.broadcast_to(self._part(block, leaf), len(rows))]
                formula.loaded.add(leaf)
            elif isinstance(leaf, CellValue):
                formula.reads[leaf] = [self._cell(formula, leaf)]
            elif isinstance(leaf, Fold):
                formula.reads[leaf] = self._ranges(formula, leaf)
        return formula

    def _part(self, block: Block, leaf: FromArrays) -> Ints:
        is_alike = not _varies_by_copy(leaf.node)
        count = 1 if is_alike else self.slots_of[block].size
        if leaf.key:
            places = self._allot(count)
        else:
            places, self.shared_count = np.arange(count) + self.shared_count, self.shared_count + count
        self.parts.append(LoadedPart(block, block.top + self.slots_of[block].shape[1] - 1, leaf, is_alike, places))
        return places

    def _slot(self, formula: Copies, leaf: Expr, cell: Cell, key: Key, want: Want) -> int:
        if (slot := self._own.get(cell)) is None:
            formula.loaded.add(leaf)
            if min(cell[1:]) < 1:
                raise NotNative("a reference lies off the sheet")
            if (slot := self.cells[key, want].get(cell)) is None:
                slot = self.cells[key, want][cell] = int(self._allot(1)[0])
        return slot

    def _key(self, ref: Ref, block: Block) -> Key:
        return self._variation.of_region(region_of(ref, block), without=self.slots_of)

    def _cell(self, formula: Copies, leaf: CellValue) -> Ints:
        ref, key = leaf.ref, self._key(leaf.ref, formula.block)
        copies = zip(formula.rows.tolist(), formula.columns.tolist(), strict=True)
        cells = ((ref.sheet, ref.top.at(row), ref.left.at(column)) for row, column in copies)
        return np.array([self._slot(formula, leaf, cell, key, leaf.want) for cell in cells], np.int64)

    def _ranges(self, formula: Copies, leaf: Fold) -> list[Ints]:
        keys, known, ends = [self._key(ref, formula.block) for ref in leaf.ranges], {}, []
        for row, column in zip(formula.rows.tolist(), formula.columns.tolist(), strict=True):
            copy = Block(formula.block.sheet, row, column, row, column, leaf.ranges[0])
            areas = tuple(region_of(ref, copy) for ref in leaf.ranges)
            if areas not in known:
                known[areas] = len(self.lists), self._list(formula, leaf, areas, keys)
            ends.append(known[areas])
        return list(np.array(ends, np.int64).reshape(-1, 2).T)

    def _list(self, formula: Copies, leaf: Fold, areas: tuple[Region, ...], keys: list[Key]) -> int:
        """Add the slots of the ranges, side by side, and give where they end."""
        shapes = {(area.bottom - area.top + 1, area.right - area.left + 1) for area in areas}
        height, width = shapes.pop()
        if shapes or len(self.lists) + height * width > MOST_SLOTS:
            raise NotNative("its ranges differ in shape, or are too large")
        for down, across in np.ndindex(height, width):
            cells = [(area.sheet, area.top + down, area.left + across) for area in areas]
            is_shared = not keys[0] and cells[0] not in self._own
            if leaf.want is Want.FACTOR or not is_shared or not self._is_left_out(cells[0]):
                self.lists += [self._slot(formula, leaf, *each, leaf.want) for each in zip(cells, keys, strict=True)]
        return len(self.lists)


def _varies_by_copy(formula: Node) -> bool:
    return any(map(_differs_by_copy, walk(formula)))


def _differs_by_copy(node: Node) -> bool:
    if isinstance(node, Ref):
        # Where one value is wanted of a range, it is the one in the copy's own row.
        return node.ranged or node.top.moves or node.left.moves or node.bottom.moves or node.right.moves
    return isinstance(node, Call) and (not (function := function_of(node)) or function.positional or function.volatile)
