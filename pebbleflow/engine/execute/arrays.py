"""Lays the result of an array formula over cells."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.storage.chunks import Chunk, Waiting
from pebbleflow.engine.storage.failures import Failure
from pebbleflow.engine.storage.store import Store
from pebbleflow.formula.tree import LAST
from pebbleflow.functions.lifting import as_grids, stretch
from pebbleflow.ir.dependencies import may_spill
from pebbleflow.ir.program import Block
from pebbleflow.values import BLANK, CALC, SPILL, BatchTooLarge, Column, Grids, Ints, Mask, segments
from pebbleflow.values.addresses import SHEET_COLUMNS, place
from pebbleflow.values.room import make_room


def first_values(grids: Grids) -> Column:
    heights, widths = grids.shape
    return grids.at(0, 0).with_error(CALC, heights * widths == 0)


def fail_spills_across(context: EvaluationContext, across: Mask) -> None:
    """Copies of a formula hold one value each. Where Excel would spill one sideways, #SPILL! would be wrong."""
    store, block = context.store, context.block
    rows, beside = np.broadcast_to(context.rows, context.lanes), store.column(block.sheet, context.column + 1)
    lanes = [lane for lane in np.flatnonzero(np.broadcast_to(across, context.lanes)) if not beside.at(int(rows[lane]))]
    owners = lanes if context.executions is None else np.broadcast_to(context.executions, context.lanes)[lanes]
    row_of = dict(zip(np.asarray(owners).tolist()[::-1], rows[lanes].tolist()[::-1], strict=True))

    def describe(execution: int) -> Failure:
        where = place(store.program.sheets[block.sheet].name, row_of[execution], context.column)
        fix = "Give each cell a formula of its own, as in INDEX(..., 1, 2), and fill it down and across."
        return Failure(f"{where} would spill across, which a formula that is filled down cannot do here", fix=fix)

    store.fail(np.isin(np.arange(store.count), owners), describe)


def fill(store: Store, block: Block, result: Column | Grids) -> None:
    grids = as_grids(result).one_each(store.count)
    heights, widths = grids.shape
    if may_spill(block, store.program):
        blocked = _is_blocked(store, block, heights, widths)
        lone = blocked | (heights * widths == 0)
        store.spills[block.sheet, block.top, block.left] = np.where(blocked, 0, np.maximum(heights, 1)), widths
        heights, widths = np.where(lone, 1, heights), np.where(lone, 1, widths)
        make_room(heights * widths)
        owner = segments.owners(heights * widths)
        rows, columns = np.divmod(segments.spans(0, heights * widths), widths[owner])
        cells = replace(grids, which=owner).at(rows, columns)
        cells = cells.with_error(CALC, lone[owner]).with_error(SPILL, blocked[owner])
    else:
        heights = np.full(store.count, block.bottom - block.top + 1)
        widths = np.full(store.count, block.right - block.left + 1)
        cells = stretch(grids, heights, widths, segments.owners(heights * widths))
    _lay(store, block, Column.where(cells.mask(BLANK), Column.of(0.0), cells), heights, widths)


def _is_blocked(store: Store, block: Block, heights: Ints, widths: Ints) -> Mask:
    blocked = (block.top + heights - 1 > store.sheet_rows + LAST * block.in_table) & (heights > 1)
    blocked |= block.left + widths - 1 > SHEET_COLUMNS
    for across in range(min(int(widths.max()), SHEET_COLUMNS)):
        chunks = store.column(block.sheet, block.left + across).overlapping(block.top, block.top + int(heights.max()))
        for chunk in chunks:
            if not (isinstance(chunk, Waiting) and chunk.block is block):
                meets = (across < widths) & (max(chunk.top, block.top) < block.top + heights)
                # Rows that only some executions have are in the way of only those.
                if store.count > 1 and isinstance(chunk, Chunk) and chunk.offsets is not None and meets.any():
                    raise BatchTooLarge(min(store.count, 8))
                blocked |= meets
                break
    return blocked


def _lay(store: Store, block: Block, cells: Column, heights: Ints, widths: Ints) -> None:
    starts = segments.offsets_of(heights * widths)[:-1]
    for across in range(max(int(widths.max()), block.right - block.left + 1)):
        sizes = heights * (across < widths)
        owner = segments.owners(sizes)
        values = cells.take(starts[owner] + segments.spans(0, sizes) * widths[owner] + across)
        chunk = Chunk.of(block.top, sizes, values)
        reserved = block.bottom if block.left + across <= block.right else 0
        store.put(block.sheet, block.left + across, chunk, max(chunk.bottom, reserved))
    if int(heights.max()) > block.bottom - block.top + 1 or int(widths.max()) > block.right - block.left + 1:
        store.memo.clear()
