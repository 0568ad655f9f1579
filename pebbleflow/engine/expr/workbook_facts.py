"""What a few functions ask about the workbook itself: names, spills, formulas and hidden rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pebbleflow.engine.storage.store import Store
from pebbleflow.formula.references import fixed_area, parse_area, split_sheet
from pebbleflow.formula.text import as_typed, shifted
from pebbleflow.formula.tree import LAST, Ref, uses
from pebbleflow.ir.program import Block, Program
from pebbleflow.ir.validate import stored_row
from pebbleflow.values import REF, Column, Grids, Ints, Reference, segments
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS
from pebbleflow.values.compare import factorize
from pebbleflow.values.grids import at_lanes

_SUBTOTALS = ("SUBTOTAL", "AGGREGATE")


def spelled_reference(program: Program, text: str, own_sheet: int, a1: bool) -> Ref | None:
    prefix, rest = split_sheet(text.strip())
    names = [plan.name.casefold() for plan in program.sheets]
    if prefix and prefix.casefold() not in names:
        return None
    sheet = names.index(prefix.casefold()) if prefix else own_sheet
    # R1C1 offsets are checked once they are placed.
    if ref := fixed_area(rest, sheet) if a1 else parse_area(rest, sheet, (SHEET_ROWS // 2, SHEET_COLUMNS // 2), a1=a1):
        return ref
    named = program.names.get((sheet, rest.upper())) or program.names.get((None, rest.upper()))
    return named if isinstance(named, Ref) else None


def on_the_sheet(reference: Reference) -> Reference:
    return reference.with_error(REF, (reference.top < 1) | (reference.left < 1) | (reference.right > SHEET_COLUMNS))


def spill_of(store: Store, anchor: Reference) -> Reference:
    anchor.at(0, 0)  # Makes sure that it is calculated.
    sheets, rows, columns = np.broadcast_arrays(anchor.sheet, anchor.top, anchor.left)
    heights = widths = np.zeros(1, np.int64)
    for cell in set(zip(sheets.tolist(), rows.tolist(), columns.tolist(), strict=True)):
        block = store.index.at(*cell)
        sizes = store.spills.get(cell, (np.ones(1, np.int64),) * 2 if block and not block.spreads else None)
        if block and block.spreads and cell not in store.spills and (block.top, block.left) == cell[1:]:
            sizes = np.array([block.bottom - block.top + 1]), np.array([block.right - block.left + 1])
        if sizes is not None:
            here = (sheets == cell[0]) & (rows == cell[1]) & (columns == cell[2])
            own = [size if anchor.executions is None else at_lanes(size, anchor.executions) for size in sizes]
            heights, widths = np.where(here, own[0], heights), np.where(here, own[1], widths)
    return anchor.window(0, 0, np.maximum(heights, 1), np.maximum(widths, 1)).with_error(REF, heights == 0)


def block_at(store: Store, sheet: int, row: int, column: int, execution: int = 0) -> Block | None:
    """The block of a cell, also when it lies under a table whose length varies."""
    block = store.index.at(sheet, row, column)
    if (block and not block.in_table) or not store.has_length(sheet):
        return block
    last = int(store.actual_rows(sheet, LAST, np.array([execution]))[0])
    return block if row <= last else store.index.at(sheet, row - last + LAST, column)


def formula_text(store: Store, sheet: int, row: int, column: int) -> str | None:
    block = block_at(store, sheet, row, column)
    if block is None or block.source is None:
        return None
    if block.spreads:
        return as_typed(block.source.text)
    row = stored_row(store.program, sheet, block.top) if block.top > LAST else row
    return as_typed(shifted(block.source, (row, column)))


def without_subtotals(store: Store, reference: Reference, *, hidden: bool, filtered: bool, nested: bool) -> Grids:
    grids, skipped = reference.grids(), []
    for sheet in np.unique(reference.sheet).tolist():
        plan = store.program.sheets[sheet]
        rows = plan.hidden_rows if hidden else plan.filtered_rows if filtered else frozenset()
        blocks = [b for b in store.program.blocks if nested and b.sheet == sheet and uses(b.formula, _SUBTOTALS)]
        left, right = int(reference.left.min()), int(reference.right.max())
        top, bottom = int(reference.top.min()), int(reference.bottom.max())
        blocks = [b for b in blocks if b.left <= right and b.right >= left and b.bottom >= top]
        if (blocks := [b for b in blocks if b.top <= bottom or b.top > LAST]) or rows:
            skipped.append((sheet, np.array(sorted(rows), np.int64), blocks))
    if not skipped:
        return grids
    executions = np.arange(store.count) if reference.executions is None else reference.executions
    each = grids.one_each(len(executions))
    blocks = [block for _, _, found in skipped for block in found]
    origin, tallest = _tallest_from_each_corner(store, reference, each, executions, blocks)
    grids, reference, executions = each.select(tallest), reference.at_lanes(tallest), executions[tallest]
    owner = grids.owners
    down, across = np.divmod(segments.spans(0, grids.sizes), grids.widths[owner])
    cell_rows, cell_columns = at_lanes(reference.top, owner) + down, at_lanes(reference.left, owner) + across
    blank = np.zeros(len(owner), bool)
    for sheet, hidden_rows, blocks in skipped:
        found = np.isin(cell_rows, hidden_rows)
        for block in blocks:
            first, last = (_actual(store, block, row, executions[owner]) for row in (block.top, block.bottom))
            in_columns = (cell_columns >= block.left) & (cell_columns <= block.right)
            found |= (cell_rows >= first) & (cell_rows <= last) & in_columns
        blank |= found & (at_lanes(reference.sheet, owner) == sheet)
    cells = Column.where(blank, Column.blanks(1), grids.packed)
    which, firsts = factorize([Column(origin), Column(each.heights), Column(each.shape[0])])
    return replace(each.select(firsts), cells=cells, starts=grids.offsets[origin[firsts]], which=which)


def _tallest_from_each_corner(
    store: Store, reference: Reference, grids: Grids, executions: Ints, blocks: list[Block]
) -> tuple[Ints, Ints]:
    """Numbers the lanes whose ranges differ only in height, as those of B$2:B9 do, and gives the tallest of each."""
    moving = [_actual(store, b, row, executions) for b in blocks for row in (b.top, b.bottom) if row >= LAST]
    keys = (grids.starts, grids.widths, reference.sheet, reference.top, reference.left, *moving)
    origin, firsts = factorize([Column(np.broadcast_to(key, len(executions))) for key in keys])
    order = np.lexsort((-grids.heights, origin))
    return origin, order[np.searchsorted(origin[order], np.arange(len(firsts)))]


def _actual(store: Store, block: Block, row: int, executions: Ints) -> Ints | int:
    return store.actual_rows(block.sheet, row, executions) if row >= LAST else row
