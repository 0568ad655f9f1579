"""Reads cells out of one column of a store, for many executions at once."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from pebbleflow.engine.storage.chunks import Chunk, SheetColumn, Waiting
from pebbleflow.engine.storage.store import DependsOnBatch, NotYetComputed, Store
from pebbleflow.formula.tree import LAST, counts_from_last
from pebbleflow.values import Column, Ints, segments

_BLANK = Column.blanks(1)
_UNDER_TABLE = LAST + 1, 2 * LAST


def not_ready(waiting: Waiting, column: int, rows: Ints | range) -> NoReturn:
    if waiting.refusal:
        raise waiting.refusal.with_traceback(None)
    if waiting.block is None:
        raise DependsOnBatch
    raise NotYetComputed(waiting.block, column, rows)


def has_footer(source: SheetColumn) -> bool:
    return bool(source.tops) and source.tops[-1] > LAST


def read_row(store: Store, sheet: int, column: int, executions: Ints | None, row: int) -> Column:
    """One row in these executions (None: all). It may count from the sheet's last row."""
    source = store.column(sheet, column)
    if store.reads is not None or (counts_from_last(row) and row <= LAST):
        rows = store.actual_rows(sheet, row, executions) if counts_from_last(row) else np.array([row])
        return read_cells(store, sheet, column, executions, rows)
    piece = source.at(row)
    if piece is None:
        return read_cells(store, sheet, column, executions, np.array([row])) if has_footer(source) else _BLANK
    if isinstance(piece, Waiting):
        not_ready(piece, column, range(row, row + 1))
    if piece.shared or store.count == 1:
        return piece.values if piece.top == piece.bottom else piece.values.slice(row - piece.top, row - piece.top + 1)
    if piece.top == piece.bottom and piece.offsets is None:
        if piece.executions is executions:
            return piece.values
        if piece.executions is None and executions is not None:
            return piece.values.take(executions)
    if has_footer(source) and row < LAST:
        return read_cells(store, sheet, column, executions, np.array([row]))
    return _from_piece(store, piece, executions, np.array([row - piece.top]))


def _from_piece(store: Store, piece: Chunk, executions: Ints | None, ranks: Ints) -> Column:
    starts, sizes = piece.locate(executions, store.count)
    if len(ranks) == 1 and 0 <= ranks[0] < np.min(sizes):
        return piece.values.take(starts + ranks)
    indices, inside = np.broadcast_arrays(starts + ranks, (ranks >= 0) & (ranks < sizes))
    if inside.all():
        return piece.values.take(indices)
    return Column.scatter(len(inside), [(inside, piece.values.take(indices[inside]))])


def read_cells(store: Store, sheet: int, column: int, executions: Ints | None, rows: Ints) -> Column:
    """A row for each lane, or one for all. Lane i is in `executions[i]`; with None, in execution i."""
    source, top, bottom = store.column(sheet, column), int(rows.min()), int(rows.max())
    if store.reads is not None:
        store.reads.append((sheet, top, column, bottom, column))
    pieces = source.overlapping(top, bottom)
    if len(pieces) == 1 and isinstance(pieces[0], Chunk) and not has_footer(source):
        return _from_piece(store, pieces[0], executions, rows - pieces[0].top)
    executions = np.arange(store.count) if executions is None else executions
    rows, executions = (rows, np.broadcast_to(0, len(rows))) if store.count == 1 else (rows, executions)
    rows = np.broadcast_to(rows, len(executions))
    parts = []
    for piece, lanes, ranks in _by_piece(store, sheet, source, pieces, executions, rows):
        if isinstance(piece, Waiting):
            not_ready(piece, column, np.unique(ranks) + piece.top)
        starts, sizes = piece.locate(executions[lanes], store.count)
        inside = ranks < sizes
        parts.append((lanes[inside], piece.values.take((starts + ranks)[inside])))
    return Column.scatter(len(rows), parts)


def _by_piece(
    store: Store, sheet: int, source: SheetColumn, pieces: list[Chunk | Waiting], executions: Ints, rows: Ints
) -> list[tuple[Chunk | Waiting, Ints, Ints]]:
    """Each piece that is read, the lanes that read it, and their rows counted from its top."""
    found = []
    if has_footer(source) and _reaches_footer(store, sheet, source, int(rows.max())):
        below = rows - store.actual_rows(sheet, LAST, executions) + LAST
        for piece in source.overlapping(*_UNDER_TABLE):
            lanes = np.flatnonzero((below >= piece.top) & (below <= piece.bottom))
            found.append((piece, lanes, below[lanes] - piece.top))
    order = np.argsort(rows, kind="stable") if len(pieces) > 8 else None
    ordered = rows if order is None else rows[order]
    for piece in pieces:
        if order is None:
            lanes = np.flatnonzero((rows >= piece.top) & (rows <= piece.bottom))
        else:
            lanes = order[slice(*np.searchsorted(ordered, (piece.top, piece.bottom + 1)))]
        found.append((piece, lanes, rows[lanes] - piece.top))
    return [part for part in found if len(part[1])]


def _reaches_footer(store: Store, sheet: int, source: SheetColumn, row: int) -> bool:
    # While a stop column is still being stepped through, its own rows are not under the table.
    return row >= store.first_row(sheet) and (store.has_length(sheet) or source.at(row) is None)


def read_runs(store: Store, sheet: int, column: int, executions: Ints | None, tops: Ints, heights: Ints) -> Column:
    """Runs of rows, end to end: `heights[i]` rows from `tops[i]` in `executions[i]` (None: in execution i)."""
    source, ends, total = store.column(sheet, column), tops + heights, int(heights.sum())
    if not total:
        return Column(np.empty(0))
    top, bottom = int(tops.min()), int(ends.max()) - 1
    placed: list[tuple[Chunk | Waiting, Any]] = [(piece, piece.top) for piece in source.overlapping(top, bottom)]
    if has_footer(source) and _reaches_footer(store, sheet, source, bottom):
        under = source.overlapping(*_UNDER_TABLE)
        placed = [(piece, store.actual_rows(sheet, piece.top, executions)) for piece in under] + placed
    if len(heights) == 1:
        return _read_run(store, column, placed, executions, top, bottom)
    parts, offsets = [], segments.offsets_of(heights)[:-1]
    for piece, first_row in placed:
        starts, sizes = _extent(store, piece, executions)
        first = np.maximum(tops, first_row)
        counts = np.maximum(np.minimum(ends, first_row + sizes) - first, 0)
        if not (found := int(counts.sum())):
            continue
        if isinstance(piece, Waiting):
            ranks = np.broadcast_to(first - first_row, len(counts))[counts > 0]
            rows = range(int(ranks.min()), int((ranks + counts[counts > 0]).max()))
            not_ready(piece, column, range(piece.top + rows.start, piece.top + rows.stop))
        whole = executions is None and not piece.shared and found == len(piece.values) and store.count > 1
        values = piece.values if whole else piece.values.take(segments.spans(starts + (first - first_row), counts))
        if found == total:
            return values
        parts.append((segments.spans(offsets + (first - tops), counts), values))
    return Column.scatter(total, parts)


def _extent(store: Store, piece: Chunk | Waiting, executions: Ints | None) -> tuple[Any, Any]:
    return (0, piece.bottom - piece.top + 1) if isinstance(piece, Waiting) else piece.locate(executions, store.count)


def _read_run(
    store: Store, column: int, placed: list[tuple[Chunk | Waiting, Any]], executions: Ints | None, top: int, bottom: int
) -> Column:
    """One run, by slices."""
    parts = []
    for piece, first_row in placed:
        start, size, first_row = (_only(number) for number in (*_extent(store, piece, executions), first_row))
        first, stop = max(top, first_row), min(bottom + 1, first_row + size)
        if first >= stop:
            continue
        if isinstance(piece, Waiting):
            not_ready(piece, column, range(piece.top + first - first_row, piece.top + stop - first_row))
        values = piece.values.slice(start + first - first_row, start + stop - first_row)
        if len(values) == bottom - top + 1:
            return values
        parts.append((slice(first - top, stop - top), values))
    return Column.scatter(bottom - top + 1, parts)


def _only(number: Any) -> int:
    return number if isinstance(number, int) else int(number[0])


def used_rows(store: Store, sheet: int, column: int, executions: Ints | None) -> Any:
    """The last row that holds anything, in each of these executions or in all alike."""
    used: Any = 0
    for piece in reversed(store.column(sheet, column).pieces):
        if isinstance(piece, Waiting) and piece.bottom == LAST:
            not_ready(piece, column, range(piece.top, LAST + 1))
        sizes = _extent(store, piece, executions)[1]
        first_row = store.actual_rows(sheet, piece.top, executions) if piece.top > LAST else piece.top
        used = np.maximum(used, (first_row + sizes - 1) * (sizes > 0))
        if piece.top < LAST and np.all(sizes > 0):
            break
    return used
