"""Arrays in place of single values: cell-by-cell application, and joining values that differ by lane."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pebbleflow.functions.parameters import Context, Lambda, Union, Value
from pebbleflow.values import ERROR, NA, VALUE, BatchTooLarge, Column, Grids, Ints, Reference, segments
from pebbleflow.values.grids import align
from pebbleflow.values.room import make_room


def as_grids(value: Value) -> Grids:
    if isinstance(value, Union | Lambda):
        value = Column.of(VALUE)
    return Grids.from_column(value) if isinstance(value, Column) else value.grids()


def corner(value: Value) -> Column:
    """Each lane's top left value."""
    if isinstance(value, Union | Lambda):
        return Column.of(VALUE)
    return value if isinstance(value, Column) else value.at(0, 0)


def lift(
    operands: Sequence[Column | Grids], apply: Callable[[list[Column], Ints], Value], lanes: int | None = None
) -> Grids:
    """Apply a function of single values to arrays, stretched to one shape as Excel stretches them.

    `apply` gets the operands cell by cell, and the lane of each cell. Unless the number of `lanes` is
    given, lanes that have the same arrays share the work, and `apply` must not depend on the lane.
    """
    varied = [index for index, value in enumerate(operands) if isinstance(value, Grids) or len(value) != 1]
    arrays = align(*(as_grids(operands[index]) for index in varied))
    if lanes is not None:
        arrays = [grids.one_each(lanes) for grids in arrays]
    full_heights = [grids.heights if grids.tails is None else grids.heights + grids.tails for grids in arrays]
    heights = full_height = _stretched(full_heights)
    widths = _stretched([grids.widths for grids in arrays])
    has_tails = any(grids.tails is not None for grids in arrays)
    if has_tails:
        # One of the rows left off is calculated, and stands for them all.
        heights = np.minimum(full_height, np.maximum.reduce([grids.heights for grids in arrays]) + 1)
        arrays = [grids.padded(heights) for grids in arrays]
    sizes = heights * widths
    make_room(sizes)
    owner = segments.owners(sizes)
    cells = list(operands)
    for index, grids in zip(varied, arrays, strict=True):
        cells[index] = stretch(grids, heights, widths, owner)
    result = corner(apply(cells, owner)).broadcast(len(owner)) if len(owner) else Column(np.empty(0))  # type: ignore[arg-type]
    direct = [grids.direct for grids in arrays if grids.direct is not None]
    return replace(
        Grids.from_cells(result, heights, widths, arrays[0].which),
        direct=np.logical_and.reduce(direct) if len(direct) == len(arrays) else None,
        tails=full_height - heights if has_tails else None,
        tails_repeat=has_tails,
    )


def _stretched(lengths: list[Ints]) -> Ints:
    return np.where(np.minimum.reduce(lengths) == 0, 0, np.maximum.reduce(lengths))


def stretch(grids: Grids, heights: Ints, widths: Ints, owner: Ints) -> Column:
    """The cells of each grid at another shape: a single row or column repeats, and the rest is #N/A."""
    if np.array_equal(grids.heights, heights) and np.array_equal(grids.widths, widths):
        return grids.packed
    if (grids.sizes == 1).all():
        return grids.cells.take(grids.starts).take(owner)
    rows, columns = np.divmod(segments.spans(0, heights * widths), widths[owner])
    own_heights = (grids.heights if grids.tails is None else grids.heights + grids.tails)[owner]
    own_widths = grids.widths[owner]
    rows, columns = rows * (own_heights != 1), columns * (own_widths != 1)
    cells = replace(grids, which=owner).at(rows, columns)
    return cells.with_error(NA, (rows >= own_heights) | (columns >= own_widths))


def merge(parts: Sequence[tuple[Ints, Value]], context: Context) -> Value:
    """One value for all lanes, from parts (lanes, their value) that cover them."""
    if len(parts) == 1:
        return parts[0][1]
    if columns := [(lanes, value) for lanes, value in parts if isinstance(value, Column)]:  # noqa: SIM102
        if len(columns) == len(parts):
            return Column.scatter(context.lanes, columns)
    if any(isinstance(value, Union | Lambda) for _, value in parts):
        raise BatchTooLarge
    references = [(lanes, value) for lanes, value in parts if isinstance(value, Reference)]
    if len(references) + len(columns) == len(parts) and all(column.only(ERROR) for _, column in columns):
        return _merged_references(references, columns, context)
    return merge_grids([(lanes, as_grids(value)) for lanes, value in parts], context.lanes)


def _merged_references(
    references: list[tuple[Ints, Reference]], failures: list[tuple[Ints, Column]], context: Context
) -> Reference:
    bounds = {name: np.ones(context.lanes, np.int64) for name in ("top", "left", "bottom", "right")}
    bounds["sheet"] = np.full(context.lanes, context.sheet)
    errors = np.zeros(context.lanes, np.uint8)
    for lanes, reference in references:
        errors[lanes] = 0 if reference.errors is None else reference.errors
        for name, merged in bounds.items():
            merged[lanes] = getattr(reference, name)
    for lanes, column in failures:
        errors[lanes] = column.data
    here = context.caller()
    return Reference(here.source, here.executions, errors=errors if errors.any() else None, **bounds)


def merge_grids(parts: Sequence[tuple[Ints, Grids]], lanes: int) -> Grids:
    repeat = any(grids.tails_repeat for _, grids in parts)
    # Where some tails repeat their last row, blank tails need a blank last row to repeat.
    fragments = [g.padded(g.heights + 1) if repeat and not g.tails_repeat else g for _, g in parts]
    which, first_grid, first_cell, starts = np.zeros(lanes, np.int64), 0, 0, []
    for (where, _), grids in zip(parts, fragments, strict=True):
        which[where] = grids.per_lane(np.arange(grids.count)) + first_grid
        starts.append(grids.starts + first_cell)
        first_grid, first_cell = first_grid + grids.count, first_cell + len(grids.cells)

    def joined(name: str, dtype: type) -> Ints | None:
        arrays = [getattr(grids, name) for grids in fragments]
        filled: list[Ints] = [
            np.zeros(g.count, dtype) if a is None else a for g, a in zip(fragments, arrays, strict=True)
        ]
        return None if all(array is None for array in arrays) else np.concatenate(filled)

    return Grids(
        Column.concat([grids.cells for grids in fragments]),
        np.concatenate(starts),
        np.concatenate([grids.heights for grids in fragments]),
        np.concatenate([grids.widths for grids in fragments]),
        which,
        joined("direct", bool),
        joined("tails", np.int64),
        repeat,
    )
