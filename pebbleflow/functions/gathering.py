"""The numbers in a function's arguments, picked as SUM, NPV and the statistics functions pick them.

A value given directly is converted: SUM("3",TRUE) is 4. In a reference or an array only numbers count.
The numbers come as Grids one cell wide, so lanes that share a grid still share it, and overlaps stay overlaps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pebbleflow.values import (
    BLANK,
    BOOLEAN,
    ERROR,
    NUMBER,
    TEXT,
    VALUE,
    Area,
    Column,
    Floats,
    Grids,
    Ints,
    Mask,
    Reference,
    segments,
)
from pebbleflow.values.coerce import first_error, to_numbers
from pebbleflow.values.grids import align
from pebbleflow.values.room import make_room

_FEW_DROPPED = 8


def lone_numbers(areas: Sequence[Area]) -> list[Floats] | None:
    """Each argument's number in each lane, if every argument is one plain number. This is the cheap, common case."""
    found = []
    for area in areas:
        if isinstance(area, Reference):
            if area.errors is not None or not (_same(area.top, area.bottom) and _same(area.left, area.right)):
                return None
            values = area.source.read_corner(area)
        elif area.memo.get("lone") is area.cells:
            values = area.per_lane(area.cells)
        else:
            return None
        if not values.only(NUMBER):
            return None
        found.append(values.data)
    return found


def _same(a: Ints, b: Ints) -> bool:
    return a is b or (a[0] == b[0] and (len(a) == len(b) == 1 or bool((a == b).all())))


def compact(grids: Grids) -> Grids:
    """The same grids, over no more cells than they hold between them."""
    if grids.offsets[-1] >= len(grids.cells):
        return grids
    return replace(grids, cells=grids.packed, starts=grids.offsets[:-1])


def keep_cells(grids: Grids, values: Floats, kept: Mask | None) -> Grids:
    """Grids one cell wide of the kept `values`, which run beside `grids.cells`. None keeps all."""
    starts, sizes = grids.starts, grids.sizes
    if kept is not None and _FEW_DROPPED * (len(kept) - np.count_nonzero(kept) + len(starts)) < len(kept):
        # Such as a header in each grid. It is quicker to count those than the rest.
        dropped = np.flatnonzero(~kept)
        starts, ends = (edges - np.searchsorted(dropped, edges) for edges in (starts, starts + sizes))
        values, sizes = values[kept], ends - starts
    elif kept is not None:
        before = segments.offsets_of(kept)
        values, starts, sizes = values[kept], before[starts], before[starts + sizes] - before[starts]
    return Grids(Column(values), starts, sizes, np.ones_like(sizes), grids.which)


def first_errors(grids: Grids) -> Ints | None:
    """The number of the first error in each grid, 0 for none; None if there is none at all."""
    if not grids.cells.has(ERROR):
        return None
    positions = np.flatnonzero(grids.cells.mask(ERROR))
    first = positions.take(np.searchsorted(positions, grids.starts), mode="clip")
    inside = (first >= grids.starts) & (first < grids.starts + grids.sizes)
    return np.where(inside, grids.cells.data[first], 0).astype(np.uint8) if inside.any() else None


def numbers_of(grids: Grids, *, all_values: bool = False) -> tuple[Grids, Ints | None]:
    """The numbers of one argument, without the rows left off its bottom, and each lane's first error.

    With `all_values`, booleans count too, and text counts as 0, as in AVERAGEA.
    """
    if grids.cells.only(NUMBER):
        return keep_cells(grids, grids.cells.data, None), None
    grids = _convert_direct(compact(grids))
    cells = grids.cells
    values, kept = cells.data, cells.mask(NUMBER)
    if all_values:
        values, kept = np.where(cells.mask(TEXT), 0, values), kept | cells.mask(TEXT) | cells.mask(BOOLEAN)
    errors = first_errors(grids)
    return keep_cells(grids, values, kept), None if errors is None else grids.per_lane(errors)


def _convert_direct(grids: Grids) -> Grids:
    if grids.direct is None:
        return grids
    positions = grids.starts[grids.direct]
    numbers, errors = to_numbers(grids.cells.take(positions))
    parts = [(slice(None), grids.cells), (positions, Column(numbers).with_errors(errors))]
    return replace(grids, cells=Column.scatter(len(grids.cells), parts), memo={})


def strictly_numeric(grids: Grids) -> Grids:
    """As GCD and others from the Analysis ToolPak read a range: text is converted, and a boolean is #VALUE!."""
    if grids.cells.only(NUMBER):
        return grids
    grids = compact(grids)
    numbers, errors = to_numbers(grids.cells)
    cells = Column(numbers).with_errors(errors).with_error(VALUE, where=grids.cells.mask(BOOLEAN))
    return replace(grids, cells=Column.where(grids.cells.mask(BLANK), grids.cells, cells), memo={})


def repeated_row(grids: Grids) -> tuple[Grids, Ints] | None:
    """The row that stands for the rows left off each grid, and how many they are; None if they are blank."""
    if grids.tails is None or not grids.tails_repeat:
        return None
    heights = np.minimum(grids.heights, grids.tails > 0)
    starts = grids.starts + (grids.heights - heights) * grids.widths
    return Grids(grids.cells, starts, heights, grids.widths, grids.which), grids.tails


def numbers_in(areas: Sequence[Area], *, all_values: bool = False) -> tuple[Grids, Ints | None]:
    """All the arguments' numbers, in order, in one grid for each lane (or shared), and each lane's first error."""
    parts, errors = [], None
    for area in areas:
        grids = area.grids()
        if (tail := repeated_row(grids)) and (counted := numbers_of(tail[0], all_values=all_values)[0].sizes).any():
            grids = grids.padded(grids.heights + tail[1] * (counted > 0))
        numbers, found = numbers_of(grids, all_values=all_values)
        parts.append(numbers)
        errors = first_error(errors, area.errors, found)
    return parts[0] if len(parts) == 1 else _joined(align(*parts)), errors


def _joined(parts: Sequence[Grids]) -> Grids:
    sizes = np.sum([part.sizes for part in parts], axis=0)
    make_room(sizes)
    offsets = segments.offsets_of(sizes)
    values, positions = np.empty(offsets[-1]), offsets[:-1]
    for part in parts:
        values[segments.spans(positions, part.sizes)] = part.packed.data
        positions = positions + part.sizes
    return Grids(Column(values), offsets[:-1], sizes, np.ones_like(sizes), parts[0].which)


def with_scalars(grids: Grids, *scalars: Floats) -> tuple[Grids, list[Floats]]:
    """The grids, and the scalar arguments as one value for each grid. Grids stay shared if no scalar differs."""
    if all((values == values[0]).all() for values in scalars):
        return grids, [np.broadcast_to(values[:1], grids.count) for values in scalars]
    lanes = max(map(len, scalars))
    return grids.one_each(lanes), [np.broadcast_to(values, lanes) for values in scalars]
