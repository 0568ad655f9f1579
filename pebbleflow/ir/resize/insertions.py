"""Where cells go when rows are inserted and deleted.

What lies under a band moves as whole rows do. What stands beside it is never torn or cut: each column there moves only
from the end of its own contents, and rows are emptied in place of deleted if a neighbour needs them.
"""

from collections import defaultdict
from collections.abc import Iterable

from pebbleflow.formula.tree import counts_from_last
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.resize.grid import Band, Grid


class Insertion:
    """Of the bands on one sheet that end on one row, and change alike."""

    def __init__(self, grid: Grid, bands: list[Band], kept_whole: list[Region]) -> None:
        self.band, area = bands[0], bands[0].area
        self.last, self.extra = area.bottom, self.band.extra
        self.tops = {c: band.area.top for band in bands for c in range(band.area.left, band.area.right + 1)}
        self.columns = set(self.tops)
        beside = [column for column in grid.columns(area.sheet) if column not in self.columns]
        # For each column beside the bands, the last row that stays.
        self._cuts = {column: max(grid.end_of_run(area.sheet, self.last, column), self.last) for column in beside}
        self._keep_whole([a for a in kept_whole if not any(a.left <= c <= a.right for c in self.columns)])
        deleted = area._replace(top=self.last + self.extra + 1)
        is_needed = (not grid.is_empty(deleted._replace(left=column, right=column)) for column in beside)
        is_blocked = self.extra < 0 and (any(cut > self.last for cut in self._cuts.values()) or any(is_needed))
        self._shift = 0 if is_blocked else self.extra

    def _keep_whole(self, areas: list[Region]) -> None:
        is_settled = False
        while not is_settled:
            is_settled = True
            for area in areas:
                cuts = {column: cut for column, cut in self._cuts.items() if area.left <= column <= area.right}
                if cuts and area.top <= max(cuts.values()) and min(cuts.values()) < area.bottom:
                    self._cuts |= {column: max(cut, area.bottom) for column, cut in cuts.items()}
                    is_settled = False

    def shift(self, row: int, column: int) -> int:
        return self._shift if row > self._cuts.get(column, self.last) else 0

    def deletes(self, row: int, column: int) -> bool:
        return column in self.columns and self.last + self.extra < row <= self.last

    def shift_of_end(self, row: int, column: int) -> int:
        """A range that ends with the bands still does, and one that ended in deleted rows ends before them."""
        if column in self.columns and (row == self.last or self.deletes(row, column)):
            return self.last + self.extra - row
        return self.shift(row, column)

    def ends_at(self, row: int, column: int) -> bool:
        """Whether it is the last of several rows."""
        return row == self.last > self.tops.get(column, row)


class Insertions:
    """All of them at once. Rows are given as they are stored."""

    def __init__(self, grid: Grid, bands: Iterable[Band], kept_whole: list[Region]) -> None:
        self.grid = grid
        alike: dict[tuple[int, int, int], list[Band]] = defaultdict(list)
        for band in (band for band in bands if band.extra):
            alike[band.area.sheet, band.area.bottom, band.extra].append(band)
        self.on: dict[int, list[Insertion]] = {}
        for (sheet, _, _), group in alike.items():
            whole = [area for area in kept_whole if area.sheet == sheet]
            self.on.setdefault(sheet, []).append(Insertion(grid, group, whole))
        self._columns = {sheet: grid.columns(sheet) for sheet in self.on}

    def row(self, sheet: int, row: int, column: int) -> int:
        if counts_from_last(row):
            return row
        return row + sum(insertion.shift(row, column) for insertion in self.on.get(sheet, ()))

    def deleting(self, sheet: int, row: int, column: int) -> Insertion | None:
        return next((insertion for insertion in self.on.get(sheet, ()) if insertion.deletes(row, column)), None)

    def rows_of(self, area: Region) -> set[tuple[int, int]]:
        """The new top and bottom of a range, by each of its columns. More than one answer means that it is torn."""
        columns = [c for c in self._columns.get(area.sheet, ()) if area.left <= c <= area.right] or [area.left]
        if len(found := {self._rows_in(area, column) for column in columns}) == 1:
            return found
        owned = {column for insertion in self.on[area.sheet] for column in insertion.columns}
        used = [c for c in columns if not self.grid.is_empty(area._replace(left=c, right=c))]
        return {self._rows_in(area, c) for c in used or [c for c in columns if c in owned] or columns[:1]}

    def _rows_in(self, area: Region, column: int) -> tuple[int, int]:
        top = self.row(area.sheet, area.top, column)
        if area.bottom == self.grid.edge or counts_from_last(area.bottom):
            return top, area.bottom
        return top, area.bottom + sum(one.shift_of_end(area.bottom, column) for one in self.on.get(area.sheet, ()))
