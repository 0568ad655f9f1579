"""What each block and each part of a formula varies with, from one execution to the next."""

from collections.abc import Collection, Iterable
from functools import cache

from pebbleflow.engine.storage.store import Store
from pebbleflow.engine.weak_methods import weakly
from pebbleflow.formula.tree import LAST, Call, Compound, Literal, Node, Op, Ref, Variable, counts_from_last, walk
from pebbleflow.functions.registry import function_of
from pebbleflow.ir.dependencies import Length, Region, Work, may_spill, precedents_of, region_of
from pebbleflow.ir.program import Block, Fixed, Follows, Mode, Stops
from pebbleflow.ir.schedule import Stage, work_of
from pebbleflow.ir.validate import Cell

# Executions that agree in these cells agree in the result. With none, all do.
Key = frozenset[Cell]
# In a key, it stands for all that makes an execution what it is.
EVERYTHING: Cell = (-1, 0, 0)
_ANY: Key = frozenset([EVERYTHING])


class Variation:
    """`stages` are those that the base store has left to each batch, in order."""

    def __init__(self, base: Store, stages: Iterable[Stage]) -> None:
        self._base, self._program, self._graph = base, base.program, base.schedule.graph
        self.has_driver = base.program.driver is not None
        self._keys: dict[Work, Key] = {}
        # The varying work that each needs directly.
        self.needs: dict[Work, list[Work]] = {work: [] for stage in stages for work in work_of(stage)}
        # Lone cells that only the driving row and other such cells decide. They are cheap on arrays, and make the keys.
        self.early: set[Work] = set()
        # Work that has "" in its formula, or reads such work.
        self.may_be_empty: set[Work] = set()
        # For tables whose length varies: how many rows native code has room for.
        self.most_rows: dict[int, int] = {}
        self.works_in = cache(weakly(self._works_in))
        for stage in stages:
            self._add(stage)

    def _add(self, stage: Stage) -> None:
        works, keys = work_of(stage), list[Key]()
        for work in works:
            direct = self._graph.needs(work)
            regions = [need for need in direct if isinstance(need, Region)]
            needs = [need for need in direct if not isinstance(need, Region) and need in self.needs]
            self.needs[work] = [*needs, *(need for region in regions for need in self.works_in(region))]
            keys += [
                *map(self._driving_cells, regions),
                *(self._keys.get(need, frozenset()) for need in self.needs[work]),
            ]
            if isinstance(work, Block) and reads_unseen(work.formula):
                keys.append(_ANY)
        if any(_has_empty_text(work) or not self.may_be_empty.isdisjoint(self.needs[work]) for work in works):
            self.may_be_empty.update(works)
        key = frozenset().union(*keys)
        if isinstance(stage, Length) and self.length(stage.sheet) is not None:
            self.early.add(stage)
            key = frozenset()
        elif isinstance(stage, Length) and self._is_driver(stage.sheet):
            key = _ANY
        elif (
            isinstance(stage, Block)
            and self._is_lone(stage)
            and self.early.issuperset(self.needs[stage])
            and self.has_driver
        ):
            self.early.add(stage)
            key = frozenset([(stage.sheet, stage.top, stage.left)])
        self._keys |= dict.fromkeys(works, key)

    def _works_in(self, region: Region) -> list[Work]:
        return [need for need in self._graph.needs(region) if not isinstance(need, Region) and need in self.needs]

    def works_for(self, roots: Iterable[Work | Region]) -> list[Work]:
        """With every length, since settling one may fail an execution."""
        found = [work for root in roots for work in (self.works_in(root) if isinstance(root, Region) else [root])]
        return [work for work in self.needs if isinstance(work, Length)] + [w for w in found if w in self.needs]

    def _is_driver(self, sheet: int) -> bool:
        return self._program.driver is not None and self._program.driver.sheet == sheet

    def _is_lone(self, block: Block) -> bool:
        is_cell = not self.is_uneven(block) and self.bottom(block) == block.top and block.left == block.right
        return is_cell and not may_spill(block, self._program) and not counts_from_last(block.top)

    def _driving_cells(self, region: Region) -> Key:
        driver = self._program.driver
        if not driver or driver.sheet != region.sheet or region.bottom < (top := self._base.first_row(driver.sheet)):
            return frozenset()
        cells = frozenset(
            (driver.sheet, top, column) for column in driver.columns if region.left <= column <= region.right
        )
        return _ANY if cells and driver.mode is Mode.GROUP else cells

    def length(self, sheet: int) -> int | None:
        """A table's number of rows, if it is the same in all executions."""
        rule = self._program.sheets[sheet].rows
        if self._base.has_length(sheet):
            return int(self._base.length(sheet)[0])
        if self._is_driver(sheet):
            return 1 if self._program.mode is Mode.EACH else None
        if isinstance(rule, Follows) and (rows := self.length(rule.sources[0][0])) is not None:
            return max(rows + rule.sources[0][1], 0)
        return None

    def varies(self, sheet: int) -> bool:
        """Whether its table's length differs between executions."""
        return not isinstance(self._program.sheets[sheet].rows, Fixed) and self.length(sheet) is None

    def is_uneven(self, block: Block) -> bool:
        """Whether it has more rows in some executions than in others."""
        return block.in_table and self.varies(block.sheet)

    def may_be_past_the_end(self, ref: Ref, block: Block) -> bool:
        """Whether some copy, in some execution, could read below the end of a table whose length varies."""
        first = self._base.first_row(ref.sheet)
        if not self.varies(ref.sheet) or region_of(ref, block).bottom < first:
            return False
        rank = max(ref.top.at(block.top), ref.bottom.at(block.top)) - first
        is_covered = block.in_table and not ref.whole_columns and self._is_no_longer(block.sheet, ref.sheet)
        return not is_covered or rank > block.top - self._base.first_row(block.sheet)

    def _is_no_longer(self, sheet: int, other: int) -> bool:
        for _ in self._program.sheets:
            rule = self._program.sheets[sheet].rows
            within = rule.within if isinstance(rule, Stops) else rule
            if sheet == other or not isinstance(within, Follows) or within.sources[0][1] > 0:
                break
            sheet = within.sources[0][0]
        return sheet == other

    def row(self, sheet: int, row: int) -> int | None:
        """Where a row is that may count from the last, if that is the same in all executions."""
        if not counts_from_last(row):
            return row
        rows = self.length(sheet)
        return None if rows is None else self._base.first_row(sheet) + rows - 1 + row - LAST

    def bottom(self, block: Block) -> int | None:
        """The last row that native code has a slot for, if it can have any."""
        if not block.in_table:
            return block.bottom
        most = self.most_rows.get(block.sheet)
        last = self._base.first_row(block.sheet) + most - 1 if most else self.row(block.sheet, LAST)
        return None if last is None else min(last, block.bottom)

    def of_work(self, work: Work) -> Key:
        return self._keys[work]

    def of_region(self, region: Region, without: Collection[Work] = ()) -> Key:
        keys = (self._keys[work] for work in self.works_in(region) if work not in without)
        length = Length(region.sheet)
        return self._driving_cells(region).union(*keys, self._keys.get(length, ()))

    def of(self, node: Node, block: Block) -> Key:
        if reads_unseen(node):
            return _ANY
        return frozenset().union(*(self.of_region(region) for region in regions_read(node, block)))

    def needs_of(self, node: Node, block: Block) -> list[Work]:
        return [work for region in regions_read(node, block) for work in self.works_in(region)]


def _has_empty_text(work: Work) -> bool:
    return isinstance(work, Block) and any(isinstance(n, Literal) and n.value == "" for n in walk(work.formula))


def regions_read(node: Node, block: Block) -> list[Region]:
    """With those of which it only asks where they are, since a table's length may move them."""
    refs = [
        *(ref for ref, _ in precedents_of(node)),
        *(ref for ref in walk(node) if isinstance(ref, Ref) and counts_from_last(ref.bottom.number)),
    ]
    return [region_of(ref, block) for ref in refs]


def reads_unseen(formula: Node) -> bool:
    """Whether it can differ between executions that agree in all the cells that it names."""
    for node in walk(formula):
        if isinstance(node, Variable) or (isinstance(node, Compound) and node.head in _UNSEEN):
            return True
        if isinstance(node, Call) and node.name == "OFFSET" and not isinstance(node.arguments[0], Ref):
            return True
        if isinstance(node, Call) and (function := function_of(node)) and function.volatile:
            return True
    return False


_UNSEEN = frozenset({"INDIRECT", "ANCHORARRAY", "SUMIF", "AVERAGEIF", Op.RANGE})


def varies_by_copy(formula: Node) -> bool:
    stack = [(formula, False)]
    while stack:
        node, is_searched = stack.pop()
        if isinstance(node, Ref):
            # Where one value is wanted of a range, it is the one in the copy's own row.
            if (node.ranged and not is_searched) or any(
                b.moves for b in (node.top, node.left, node.bottom, node.right)
            ):
                return True
        elif isinstance(node, Call) and (not (f := function_of(node)) or f.positional or f.volatile):
            return True
        elif isinstance(node, Compound):
            stack += [(part, index == 1 and node.head in _SEARCHES) for index, part in enumerate(node.arguments)]
    return False


_SEARCHES = frozenset({"MATCH", "XMATCH", "VLOOKUP", "HLOOKUP"})
