"""What the array functions share: lining arguments up grid by grid, and laying out results of differing sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pebbleflow.functions.gathering import first_errors
from pebbleflow.functions.matching.criteria import uniform
from pebbleflow.values import CALC, ERROR, Area, CellError, Column, Grids, Ints, Mask, segments
from pebbleflow.values.addresses import SHEET_ROWS
from pebbleflow.values.room import make_room

# Gives the cells of a result from each one's grid, row and column.
CellsAt = Callable[[Ints, Ints, Ints], Column]

_EXCELS_LARGEST_ARRAY = 53_687_091


@dataclass
class Cases:
    """The distinct sets of arguments in a batch. Lanes that have the same arguments share one case."""

    count: int
    which: Ints | None
    # The error number of each case that has failed. Such a case has no cells.
    errors: Ints

    @staticmethod
    def separate(count: int, which: Ints | None = None) -> Cases:
        return Cases(count, which, np.zeros(count, np.uint8))

    @property
    def sound(self) -> Mask:
        return self.errors == 0

    def fail(self, error: CellError, where: Mask) -> None:
        """The first error of a case is the one that stays."""
        self.fail_with(where * np.uint8(error.value))

    def fail_with(self, errors: Ints | None) -> None:
        if errors is not None:
            self.errors = np.where(self.errors, self.errors, errors).astype(np.uint8)

    def fail_with_first(self, errors: Ints | None, sizes: Ints) -> None:
        """From the error numbers of cells, `sizes` of them for each case."""
        if errors is not None:
            cells = Column.blanks(len(errors)).with_errors(errors)
            self.fail_with(first_errors(Grids.from_cells(cells, sizes, np.ones_like(sizes))))

    def spread(self, sizes: Ints) -> tuple[Ints, Ints]:
        """The case of each element and its rank there, for this many elements in each sound case."""
        sizes = sizes * self.sound
        make_room(sizes)
        return segments.owners(sizes), segments.spans(0, sizes)

    def tally(self, owner: Ints) -> Ints:
        return np.bincount(owner, minlength=self.count)

    def slots(self, heights: Ints, widths: Ints) -> tuple[Ints, Ints, Ints]:
        """The case, row and column of each cell of arrays of these shapes."""
        owner, ranks = self.spread(heights * widths)
        if (widths == 1).all():
            return owner, ranks, np.zeros_like(ranks)
        return owner, *np.divmod(ranks, widths[owner])

    def build(self, heights: Ints, widths: Ints, cells_at: CellsAt, tails: Ints | None = None) -> Column | Grids:
        """An array for each case, whose last row stands for `tails` more. An empty one is #CALC!."""
        self.fail(CALC, (heights == 0) | (widths == 0))
        owner, rows, columns = self.slots(heights, widths)
        cells = cells_at(owner, rows, columns).broadcast(len(owner)) if len(owner) else Column.blanks(0)
        if not self.sound.all():
            # `cells_at` may have failed some cases.
            cells = cells.take(self.sound[owner])
        return self.result(cells, heights, widths, tails)

    def result(self, cells: Column, heights: Ints, widths: Ints, tails: Ints | None = None) -> Column | Grids:
        """From the cells of the sound cases, end to end."""
        failed = ~self.sound
        which = None if self.count == 1 else self.which
        if failed.all():
            return Column(self.errors if which is None else self.errors[which], ERROR)
        starts = segments.offsets_of(heights * widths * ~failed)[:-1]
        starts[failed] = len(cells) + np.arange(np.count_nonzero(failed))
        tails = tails * ~failed if tails is not None and tails[~failed].any() else None
        return Grids(
            Column.concat([cells, Column(self.errors[failed], ERROR)]),
            starts,
            np.where(failed, 1, heights),
            np.where(failed, 1, widths),
            which,
            direct=failed if failed.any() else None,
            tails=tails,
            tails_repeat=tails is not None,
        )


def line_up(areas: Sequence[Area], *scalars: NDArray[Any]) -> tuple[Cases, list[Grids], list[NDArray[Any]]]:
    """The cases, and each argument with one grid or value for each case. No cells are copied."""
    arrays = [area.grids() for area in areas]
    values = [uniform(scalar) for scalar in scalars]
    varied = [grids for grids in arrays if grids.count != 1]
    lanes = max([1, *(grids.lanes for grids in varied), *map(len, values)])
    if varied and all(len(value) == 1 for value in values) and all(_share(varied[0], grids) for grids in varied):
        cases = Cases.separate(varied[0].count, varied[0].which)
        arrays = [replace(grids, which=None) for grids in arrays]
    else:
        cases = Cases.separate(lanes)
    count = cases.count
    return cases, [grids.one_each(count) for grids in arrays], [np.broadcast_to(value, count) for value in values]


def _share(a: Grids, b: Grids) -> bool:
    if a.which is None or b.which is None:
        return False
    return a.count == b.count <= len(a.which) and np.array_equal(a.which, b.which)


def too_large(heights: Ints, widths: Ints) -> Mask:
    """Whether Excel refuses to make an array of a size that a formula asks for."""
    return (np.maximum(heights, widths) > SHEET_ROWS) | (heights.astype(float) * widths > _EXCELS_LARGEST_ARRAY)


def cells_of(grids: Grids, owner: Ints, rows: Ints, columns: Ints) -> Column:
    return replace(grids, which=owner).at(rows, columns) if len(owner) else Column.blanks(0)


def telling_rows(*arrays: Grids) -> Ints:
    """How many rows to look at in arrays of one height: all later rows are the same as the last of these."""
    return np.minimum(arrays[0].shape[0], np.maximum.reduce([grids.heights for grids in arrays]) + 1)


def along(grids: Grids, across: Mask, owner: Ints, lines: Ints, slots: Ints) -> Column:
    """Cells by line and place in the line. A line is a row, or a column in the cases that go `across`."""
    if not across.any():
        return cells_of(grids, owner, lines, slots)
    turned = across[owner]
    return cells_of(grids, owner, np.where(turned, slots, lines), np.where(turned, lines, slots))


def pick_lines(
    cases: Cases, grids: Grids, across: Mask, owner: Ints, lines: Ints, tails: Ints | None = None
) -> Column | Grids:
    """The arrays made of these lines. The last row picked stands for `tails` more."""
    counts, (height, width), rows = cases.tally(owner), grids.shape, telling_rows(grids)
    firsts = segments.offsets_of(counts)

    def cells_at(case: Ints, row: Ints, column: Ints) -> Column:
        if across.any():
            row, column = np.where(across[case], column, row), np.where(across[case], row, column)
        return along(grids, across, case, lines[firsts[case] + row], column)

    left_off = np.where(across, height - rows, 0 if tails is None else tails)
    return cases.build(np.where(across, rows, counts), np.where(across, counts, width), cells_at, left_off)
