"""Asks for memory before it is taken. Work on too many lanes is narrowed, and what cannot be is refused."""

from contextvars import ContextVar

import numpy as np

from pebbleflow.limits import ARRAY_CELLS
from pebbleflow.memory import budget, check_text
from pebbleflow.values.scalars import Ints

CELL_BYTES = 8
# Each cell of an array that is being laid out also has an owner, a row and a column.
LAID_OUT_BYTES = 3 * CELL_BYTES
# Below this, no budget is worth consulting.
_TRIFLE_BYTES = 1 << 16


class BatchTooLarge(Exception):
    """Asks the engine to try again on fewer lanes at a time. Users never see it."""

    def __init__(self, parts: int = 2) -> None:
        super().__init__(parts)
        self.parts = parts


# False while a single cell of a single execution is calculated, which cannot be narrowed any further.
can_narrow = ContextVar("can_narrow", default=True)


def make_room(sizes: Ints) -> None:
    """Call before laying out arrays of these sizes, one for each lane or grid."""
    total = int(sizes.sum(dtype=np.float64))
    if total * CELL_BYTES > _TRIFLE_BYTES:
        least = int(sizes.max()) if can_narrow.get() else total
        ARRAY_CELLS.check(least, "")
        budget().check(least * LAID_OUT_BYTES, f"An array of {least:,} cells")
        if total > 2 * least:
            narrow_to_fit(total * CELL_BYTES)


def make_room_for_text(size: float) -> None:
    """Call before making so many bytes of text, over all lanes."""
    if size > _TRIFLE_BYTES:
        if can_narrow.get():
            narrow_to_fit(size)
        check_text(size)
        budget().check(size, "Its text")


def narrow_to_fit(size: float) -> None:
    """For one array. Past its share of the budget, fewer lanes at a time are both smaller and faster."""
    if size > (room := budget().array):
        raise BatchTooLarge(int(2 * size / room))
