"""What the lookup functions share in handling their arguments, and in giving parts of ranges as results."""

from collections.abc import Callable

import numpy as np

from pebbleflow.functions.calling import with_errors
from pebbleflow.functions.lifting import merge
from pebbleflow.functions.matching.criteria import uniform
from pebbleflow.functions.parameters import Context, Value
from pebbleflow.values import Area, Column, Floats, Grids, Ints, Mask

_PAST_ANY_SHEET = 2**40

Search = Callable[[int, Column, Grids], Ints]


def integers(wholes: Floats) -> Ints:
    """Cut to length 1 if all are equal."""
    return np.clip(uniform(wholes), -_PAST_ANY_SHEET, _PAST_ANY_SHEET).astype(np.int64)


def search_by_mode(search: Search, modes: Ints, values: Column, vectors: Grids) -> Ints:
    """The position that `search` finds for each lane, given each distinct mode along with its lanes."""
    if len(modes := uniform(modes)) == 1:
        return search(int(modes[0]), values, vectors)
    found = np.empty(len(modes), np.int64)
    for mode in np.unique(modes).tolist():
        lanes = np.flatnonzero(modes == mode)
        found[lanes] = search(int(mode), values.at_lanes(lanes), vectors.at_lanes(lanes))
    return found


def through_tails(found: Ints, vectors: Grids) -> Ints:
    """For a search that wants the last of equal cells: a calculated whole column's last row has copies below."""
    if vectors.tails is None or not vectors.tails_repeat:
        return found
    is_last = (found >= 0) & (found == vectors.per_lane(vectors.sizes) - 1)
    return found + is_last * vectors.per_lane(vectors.tails)


def part_of(cells: Area, rows: Ints, columns: Ints, errors: Ints | None) -> Value:
    """The cell at each row and column, counting from 1, with 0 for all of them; or the lane's error."""
    if errors is not None:
        rows, columns = np.where(errors, 1, rows), np.where(errors, 1, columns)
    if rows.all() and columns.all():
        top, left, height, width = rows - 1, columns - 1, np.array([1]), np.array([1])
    else:
        top, left = np.maximum(rows - 1, 0), np.maximum(columns - 1, 0)
        height, width = np.where(rows, 1, cells.shape[0]), np.where(columns, 1, cells.shape[1])
    if isinstance(cells, Grids) and (height * width == 1).all():
        return cells.at(top, left).with_errors(errors)
    return with_errors(cells.window(top, left, height, width), errors)


def either(condition: Mask, yes: Value, no: Value, context: Context) -> Value:
    """For each lane, one or the other."""
    if condition.all() or not condition.any():
        return yes if condition.all() else no
    parts = [(np.flatnonzero(condition), yes), (np.flatnonzero(~condition), no)]
    return merge([(lanes, value.at_lanes(lanes)) for lanes, value in parts], context)
