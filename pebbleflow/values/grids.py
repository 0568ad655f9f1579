"""A two-dimensional array for each lane. A lane is one cell of one execution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from pebbleflow.values import segments
from pebbleflow.values.column import Column
from pebbleflow.values.room import make_room
from pebbleflow.values.scalars import Ints, Mask, Scalar

PerLane = TypeVar("PerLane", Column, np.ndarray)


def at_lanes(values: Any, lanes: Ints) -> Any:
    """`values[lanes]`, where None and an array of length 1 stand for every lane."""
    return values if values is None or len(values) == 1 else values[lanes]


@lru_cache(maxsize=4)
def _lone_layout(count: int) -> tuple[Ints, Ints, Mask]:
    """Kept, because making these would cost MAX(0,x) more than its own work at each step of a recurrence."""
    layout = np.arange(count), np.ones(count, np.int64), np.ones(count, bool)
    for array in layout:
        array.flags.writeable = False
    return layout


@dataclass(frozen=True, eq=False)
class Grids:
    """Distinct grids, and which one each lane has.

    Grid `g` is `heights[g]` rows of `widths[g]` values, row after row, from `cells[starts[g]]`. Grids may
    overlap, as those of `B$2:B9` filled down do, and may be empty. Lanes that see the same values share a
    grid, so work per grid and finish with `per_lane`: `SUM(C:C)` filled down a million rows is one grid.
    """

    cells: Column
    starts: Ints
    heights: Ints
    widths: Ints
    # None: lane i has grid i, or there is a single grid for all.
    which: Ints | None = None
    # Per grid: it is a lone value typed or calculated in place. SUM("3") is 3, while SUM({"3"}) is 0.
    direct: Mask | None = None
    # Per grid: rows left off the bottom, as a whole column's unused ones are. They are blank, or, after
    # arithmetic on them, copies of the last row.
    tails: Ints | None = None
    tails_repeat: bool = False
    # For indexes over these grids. It lasts for the run when the grids are the same in every execution.
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    @staticmethod
    def from_cells(cells: Column, heights: Ints, widths: Ints, which: Ints | None = None) -> Grids:
        """From grids laid end to end."""
        heights, widths = np.broadcast_arrays(heights, widths)
        return Grids(cells, segments.offsets_of(heights * widths)[:-1], heights, widths, which)

    @staticmethod
    def from_rows(rows: Sequence[Sequence[Scalar]]) -> Grids:
        """One grid for all lanes."""
        cells = Column.from_list(value for row in rows for value in row)
        return Grids.from_cells(cells, np.array([len(rows)]), np.array([len(rows[0]) if rows else 0]))

    @staticmethod
    def from_column(values: Column) -> Grids:
        """Each lane's lone value, as a direct grid of one cell."""
        starts, ones, direct = _lone_layout(len(values))
        return Grids(values, starts, ones, ones, direct=direct, memo={"lone": values})

    @property
    def count(self) -> int:
        return len(self.starts)

    @property
    def lanes(self) -> int:
        """How many lanes there are; 1 when a single grid serves any number."""
        return self.count if self.which is None else len(self.which)

    @cached_property
    def sizes(self) -> Ints:
        return self.heights * self.widths

    @cached_property
    def offsets(self) -> Ints:
        """Where each grid begins and ends in `packed`."""
        return segments.offsets_of(self.sizes)

    @property
    def packed(self) -> Column:
        """All the grids' cells, end to end. Overlapping grids are copied out, which can be quadratic."""
        if "packed" not in self.memo:
            first, total = int(self.starts[0]) if self.count else 0, int(self.offsets[-1])
            if np.array_equal(self.starts, self.offsets[:-1] + first):
                self.memo["packed"] = self.cells.slice(first, first + total)
            else:
                make_room(self.sizes)
                self.memo["packed"] = self.cells.take(segments.spans(self.starts, self.sizes))
        return self.memo["packed"]

    @property
    def owners(self) -> Ints:
        """The grid of each cell of `packed`."""
        if "owners" not in self.memo:
            self.memo["owners"] = segments.owners(self.sizes)
        return self.memo["owners"]

    def per_lane(self, per_grid: PerLane) -> PerLane:
        """A result for each grid, as one for each lane (or one for all)."""
        if self.which is None or self.count == 1:
            return per_grid
        return per_grid.take(self.which)

    def rows_of(self, grid: int) -> list[list[Scalar]]:
        start, width, height = int(self.starts[grid]), int(self.widths[grid]), int(self.heights[grid])
        values = self.cells.slice(start, start + width * height).to_list()
        return [values[row * width : (row + 1) * width] for row in range(height)]

    def select(self, grids: Ints) -> Grids:
        """These grids, one for each lane. No cells are copied."""
        return Grids(
            self.cells,
            self.starts[grids],
            self.heights[grids],
            self.widths[grids],
            direct=None if self.direct is None else self.direct[grids],
            tails=None if self.tails is None else self.tails[grids],
            tails_repeat=self.tails_repeat,
        )

    def one_each(self, lanes: int) -> Grids:
        """The same, with a grid of its own for each lane."""
        if self.which is None and self.count == lanes:
            return self
        return self.select(np.broadcast_to(self.per_lane(np.arange(self.count)), lanes))

    # From here on, the same methods as a Reference has. Their arrays are per lane.

    @property
    def errors(self) -> Ints | None:
        """The error numbers of lanes that hold a lone error in place of an array."""
        if self.direct is None or self.cells.errors() is None:
            return None
        lone = np.flatnonzero(self.direct)
        return self.per_lane(Column.scatter(self.count, [(lone, self.cells.take(self.starts[lone]))])).errors()

    @property
    def shape(self) -> tuple[Ints, Ints]:
        """Heights, with the rows left off, and widths."""
        heights = self.heights if self.tails is None else self.heights + self.tails
        return self.per_lane(heights), self.per_lane(self.widths)

    def grids(self) -> Grids:
        return self

    def at_lanes(self, lanes: Ints) -> Grids:
        if self.count == 1:
            return self if self.which is None else replace(self, which=None)
        return replace(self, which=lanes if self.which is None else self.which[lanes])

    def at(self, rows: Ints | int, columns: Ints | int) -> Column:
        """One value from each lane's grid, counting from 0; blank outside it."""
        starts, heights, widths = (self.per_lane(a) for a in (self.starts, self.heights, self.widths))
        if self.tails_repeat:
            rows = np.minimum(rows, heights - 1)
        inside = (rows >= 0) & (rows < heights) & (columns >= 0) & (columns < widths)
        indices = starts + rows * widths + columns
        if inside.all():
            return self.cells.take(indices)
        return Column.scatter(len(inside), [(inside, self.cells.take(indices[inside]))])

    def window(self, top: Ints | int, left: Ints | int, height: Ints | int, width: Ints | int) -> Grids:
        """A part of each lane's grid, counting from 0. It must lie inside `shape`."""
        bounds = [np.atleast_1d(bound) for bound in (top, left, height, width)]
        if all((bound == bound[0]).all() for bound in bounds):
            key = ("window", *(int(bound[0]) for bound in bounds))
            if key not in self.memo:
                self.memo[key] = self._cut(*(bound[:1] for bound in bounds))
            return replace(self.memo[key], which=self.which)
        return self.one_each(max(map(len, bounds)))._cut(*bounds)

    def _cut(self, top: Ints, left: Ints, height: Ints, width: Ints) -> Grids:
        if self.tails_repeat:
            top = np.minimum(top, self.heights - 1)
        heights = np.clip(self.heights - top, 0, height)
        widths = np.clip(self.widths - left, 0, width)
        starts = self.starts + np.minimum(top, self.heights) * self.widths + left
        if (widths == self.widths).all():
            cut = Grids(self.cells, starts, heights, widths)
        else:
            make_room(heights * widths)
            owner = segments.owners(heights)
            row_starts = starts[owner] + segments.spans(0, heights) * self.widths[owner]
            cut = Grids.from_cells(self.cells.take(segments.spans(row_starts, widths[owner])), heights, widths)
        if self.tails is None:
            return cut
        return replace(cut, tails=height - heights, tails_repeat=self.tails_repeat)

    def padded(self, heights: Ints) -> Grids:
        """With left-off rows put back, up to these heights (per grid)."""
        if self.tails is None:
            return self
        heights = np.clip(heights, self.heights, self.heights + self.tails)
        if np.array_equal(heights, self.heights):
            return self
        sizes = heights * self.widths
        make_room(sizes)
        owner = segments.owners(sizes)
        rows, columns = np.divmod(segments.spans(0, sizes), self.widths[owner])
        cells = replace(self, which=owner).at(rows, columns)
        grown = Grids.from_cells(cells, heights, self.widths, self.which)
        return replace(grown, tails=self.tails + self.heights - heights, tails_repeat=self.tails_repeat)


def align(*all_grids: Grids) -> list[Grids]:
    """The same arrays with one `count` and `which`, so that grid g of each goes with grid g of the others.

    Whole columns of different used lengths are padded to one height.
    """
    varied = [grids for grids in all_grids if grids.count != 1] or all_grids[:1]
    which, count = varied[0].which, varied[0].count
    if all(grids.count == count and _same_lanes(grids.which, which) for grids in varied):
        aligned = [g if g.count == count else replace(g.one_each(count), which=which) for g in all_grids]
    else:
        aligned = [grids.one_each(varied[0].lanes) for grids in all_grids]
    if any(grids.tails is not None for grids in aligned):
        heights = np.maximum.reduce([grids.heights for grids in aligned])
        aligned = [grids.padded(heights) for grids in aligned]
    return aligned


def _same_lanes(a: Ints | None, b: Ints | None) -> bool:
    return a is b or (a is not None and b is not None and np.array_equal(a, b))
