"""Which cells depend on which, in a program whose sheets keep their stored rows."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from pebbleflow.formula.references import fixed_area, split_sheet
from pebbleflow.formula.tree import Bound, Compound, Literal, Node, Op, Ref, references, uses, walk
from pebbleflow.ir.dependencies import BELOW_ALL, Certainty, Region, precedents_of, region_of
from pebbleflow.ir.program import Block, Program
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.ir.validate import Cell
from pebbleflow.values import Mask
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS

# A recurrence that has gone on for this many steps is taken to go on to the end of its block.
_MOST_STEPS = 400
_REACHING = frozenset({"INDIRECT", "OFFSET", Op.RANGE})
_ONE_CELL = np.ones((1, 1), bool)


def area_of(block: Block) -> Region:
    return Region(block.sheet, block.top, block.left, block.bottom, block.right)


def region_at(sheet: int, row: int, column: int) -> Region:
    return Region(sheet, row, column, row, column)


def whole_sheet(sheet: int) -> Region:
    return Region(sheet, 1, 1, BELOW_ALL, SHEET_COLUMNS)


def blocks_in_order(program: Program) -> list[Block]:
    """The blocks as they are calculated."""
    return [work for work in schedule_of(program).stage_of if isinstance(work, Block)]


class CellSet:
    """Formula cells, as a mask for each block."""

    def __init__(self, program: Program) -> None:
        self._index = schedule_of(program).index
        self._masks: dict[Block, Mask] = {}

    def add(self, block: Block, part: Region) -> bool:
        """Add a part of a block. Gives whether any of it is new."""
        if block.top == block.bottom and block.left == block.right:
            is_new, self._masks[block] = block not in self._masks, _ONE_CELL
            return is_new
        if block not in self._masks:
            self._masks[block] = np.zeros((block.bottom - block.top + 1, block.right - block.left + 1), bool)
        cells = self._view(block, part)
        is_new = not cells.all()
        cells[:] = True
        return is_new

    def meets(self, region: Region) -> bool:
        blocks = (block for block in self._index.within(region) if block in self._masks)
        return any(self._view(block, region.cut_to(block)).any() for block in blocks)

    def extent(self, block: Block) -> Region | None:
        """The smallest part of the block that holds all its cells in the set."""
        if block not in self._masks:
            return None
        rows, columns = (np.flatnonzero(self._masks[block].any(axis)).tolist() for axis in (1, 0))
        top, left = block.top, block.left
        return Region(block.sheet, top + rows[0], left + columns[0], top + rows[-1], left + columns[-1])

    def cells(self) -> set[Cell]:
        return {
            (block.sheet, block.top + down, block.left + across)
            for block, mask in self._masks.items()
            for down, across in np.argwhere(mask).tolist()
        }

    def _view(self, block: Block, part: Region) -> Mask:
        rows = slice(part.top - block.top, part.bottom - block.top + 1)
        return self._masks[block][rows, part.left - block.left : part.right - block.left + 1]


class CellGraph:
    """With `guesses`, a calculated OFFSET or INDIRECT reads all that it might. Without, it reads nothing."""

    def __init__(self, program: Program, *, guesses: bool) -> None:
        self._program, self._schedule, self._guesses = program, schedule_of(program), guesses
        self._sheets = {plan.name.casefold(): index for index, plan in enumerate(program.sheets)}
        self._known_refs: dict[Block, list[Ref]] = {}

    def precedents(self, regions: Iterable[Region]) -> CellSet:
        """The formula cells in the regions, and all that they read, however indirectly."""
        found = _Spreading(self._program)
        deque(self._spread(found, regions), maxlen=0)
        return found

    def regions_read(self, regions: Iterable[Region]) -> Iterator[Region]:
        """What the formula cells in the regions read, however indirectly, as it is found."""
        return self._spread(_Spreading(self._program), regions)

    def _spread(self, found: "_Spreading", regions: Iterable[Region]) -> Iterator[Region]:
        stack, seen = list(regions), set[Region]()
        while stack:
            if (region := stack.pop()) not in seen:
                seen.add(region)
                for block in self._schedule.index.within(region):
                    if part := found.take(block, region.cut_to(block)):
                        stack += (read := self.read_by(block, part))
                        yield from read

    def dependents(self, regions: Iterable[Region]) -> CellSet:
        """The formula cells in the regions, and all that read them, however indirectly."""
        found = _Spreading(self._program)
        stack = [(block, r.cut_to(block)) for r in regions for block in self._schedule.index.within(r)]
        while stack:
            block, offered = stack.pop()
            if part := found.take(block, offered):
                readers = (reader for group in self._readers.get(block, ()) for reader in group)
                stack += [(reader, hit) for reader, ref in readers if (hit := _copies_reading(reader, ref, part))]
        return found

    def readers(self, regions: list[Region]) -> list[Region]:
        """The formula cells that read these directly, whether they hold formulas, values or nothing."""
        return [
            hit
            for block in blocks_in_order(self._program)
            for ref in self._refs(block)
            for region in regions
            if ref.sheet == region.sheet and (hit := _copies_reading(block, ref, region))
        ]

    def read_by(self, block: Block, part: Region) -> list[Region]:
        """What a part of a block reads directly."""
        is_whole = block.spreads or part == area_of(block)
        copies = (
            block if is_whole else replace(block, top=part.top, left=part.left, bottom=part.bottom, right=part.right)
        )
        return [region_of(ref, copies) for ref in self._refs(block)]

    @cached_property
    def _readers(self) -> dict[Block, list[list[tuple[Block, Ref]]]]:
        by_region: dict[Region, list[tuple[Block, Ref]]] = defaultdict(list)
        for block in blocks_in_order(self._program):
            for ref in self._refs(block):
                by_region[region_of(ref, block)].append((block, ref))
        readers = defaultdict(list)
        for region, group in by_region.items():
            for source in self._schedule.index.within(region):
                readers[source].append(group)
        return readers

    def _refs(self, block: Block) -> list[Ref]:
        if block not in self._known_refs:
            written = [] if self._guesses else references(block.formula)
            refs = [
                ref
                for ref, certainty in precedents_of(block.formula)
                if self._guesses or certainty is not Certainty.PICKED or ref in written
            ]
            for node in walk(block.formula) if uses(block.formula, _REACHING) else ():
                if isinstance(node, Compound) and node.arguments:
                    refs += self._unwritten(block, node)
            self._known_refs[block] = list(dict.fromkeys(refs))
        return self._known_refs[block]

    def _unwritten(self, block: Block, call: Compound) -> Iterator[Ref]:
        """What a call reads besides the references among its arguments."""
        first = call.arguments[0]
        if call.head == "INDIRECT" and len(call.arguments) == 1 and (ref := self._spelled(block, first)):
            yield ref
        elif self._guesses and call.head == "INDIRECT":
            yield from map(_all_of, range(len(self._program.sheets)))
        elif self._guesses and (call.head is Op.RANGE or (call.head == "OFFSET" and not isinstance(first, Ref))):
            yield from (_all_of(node.sheet) for node in walk(call) if isinstance(node, Ref))

    def _spelled(self, block: Block, text: Node) -> Ref | None:
        if not isinstance(text, Literal) or not isinstance(text.value, str):
            return None
        name, rest = split_sheet(text.value)
        sheet = block.sheet if name is None else self._sheets.get(name.casefold())
        return None if sheet is None else fixed_area(rest, sheet)


class _Spreading(CellSet):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._stage_of = schedule_of(program).stage_of
        self._steps: Counter[Block] = Counter()
        self._latest: dict[Block, Region] = {}

    def take(self, block: Block, part: Region) -> Region | None:
        """Add the part, and give what was added in the end; None if nothing is new."""
        if block.spreads:
            part = area_of(block)
        if not self.add(block, part):
            return None
        self._steps[block] += self._stage_of[block] is not block
        if self._steps[block] > _MOST_STEPS:
            goes_down = part.top > self._latest[block].top
            part = part._replace(bottom=block.bottom) if goes_down else part._replace(top=block.top)
            self.add(block, part)
        self._latest[block] = part
        return part


def _all_of(sheet: int) -> Ref:
    return Ref(sheet, Bound(1), Bound(1), Bound(SHEET_ROWS), Bound(SHEET_COLUMNS), ranged=True)


def _copies_reading(block: Block, ref: Ref, region: Region) -> Region | None:
    """The part of the block whose copies of the reference meet the region."""
    bottom, right = (block.top, block.left) if block.spreads else (block.bottom, block.right)
    rows = _meeting(range(block.top, bottom + 1), (ref.top, ref.bottom), region.top, region.bottom)
    columns = _meeting(range(block.left, right + 1), (ref.left, ref.right), region.left, region.right)
    return Region(block.sheet, rows[0], columns[0], rows[-1], columns[-1]) if rows and columns else None


def _meeting(owns: range, ends: tuple[Bound, Bound], low: int, high: int) -> range:
    start = bisect_left(owns, low, key=lambda own: max(ends[0].at(own), ends[1].at(own)))
    return owns[start : bisect_right(owns, high, key=lambda own: min(ends[0].at(own), ends[1].at(own)))]
