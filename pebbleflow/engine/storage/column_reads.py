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
    chunk = source.at(row)
    if chunk is None:
        return read_cells(store, sheet, column, executions, np.array([row])) if has_footer(source) else _BLANK
    if isinstance(chunk, Waiting):
        not_ready(chunk, column, range(row, row + 1))
    if chunk.shared or store.count == 1:
        return chunk.values if chunk.top == chunk.bottom else chunk.values.slice(row - chunk.top, row - chunk.top + 1)
    if chunk.top == chunk.bottom and chunk.offsets is None:
        if chunk.executions is executions:
            return chunk.values
        if chunk.executions is None and executions is not None:
            return chunk.values.take(executions)
        if chunk.executions is not None and executions is not None and len(executions):
            positions = np.full(store.count, -1)
            positions[chunk.executions] = np.arange(len(chunk.executions))
            if (positions := positions.take(executions)).min() >= 0:
                return chunk.values.take(positions)
    if has_footer(source) and row < LAST:
        return read_cells(store, sheet, column, executions, np.array([row]))
    if chunk.steps and (step := chunk.steps.get(row)) and _are_same(step[0], executions):
        return step[1]
    return _from_chunk(store, chunk, executions, np.array([row - chunk.top]))


def _are_same(these: Ints | None, those: Ints | None) -> bool:
    return these is those or (these is not None and those is not None and np.array_equal(these, those))


def _from_chunk(store: Store, chunk: Chunk, executions: Ints | None, ranks: Ints) -> Column:
    starts, sizes = chunk.locate(executions, store.count)
    if len(ranks) == 1 and 0 <= ranks[0] < np.min(sizes):
        return chunk.values.take(starts + ranks)
    indices, inside = np.broadcast_arrays(starts + ranks, (ranks >= 0) & (ranks < sizes))
    if inside.all():
        return chunk.values.take(indices)
    return Column.scatter(len(inside), [(inside, chunk.values.take(indices[inside]))])


def read_cells(store: Store, sheet: int, column: int, executions: Ints | None, rows: Ints) -> Column:
    """A row for each lane, or one for all. Lane i is in `executions[i]`; with None, in execution i."""
    source, top, bottom = store.column(sheet, column), int(rows.min()), int(rows.max())
    if store.reads is not None:
        store.reads.append((sheet, top, column, bottom, column))
    chunks = source.overlapping(top, bottom)
    if len(chunks) == 1 and isinstance(chunks[0], Chunk) and not has_footer(source):
        return _from_chunk(store, chunks[0], executions, rows - chunks[0].top)
    executions = np.arange(store.count) if executions is None else executions
    rows, executions = (rows, np.broadcast_to(0, len(rows))) if store.count == 1 else (rows, executions)
    rows = np.broadcast_to(rows, len(executions))
    parts = []
    for chunk, lanes, ranks in _by_chunk(store, sheet, source, chunks, executions, rows):
        if isinstance(chunk, Waiting):
            not_ready(chunk, column, np.unique(ranks) + chunk.top)
        starts, sizes = chunk.locate(executions[lanes], store.count)
        inside = ranks < sizes
        parts.append((lanes[inside], chunk.values.take((starts + ranks)[inside])))
    return Column.scatter(len(rows), parts)


def _by_chunk(
    store: Store, sheet: int, source: SheetColumn, chunks: list[Chunk | Waiting], executions: Ints, rows: Ints
) -> list[tuple[Chunk | Waiting, Ints, Ints]]:
    """Each chunk that is read, the lanes that read it, and their rows counted from its top."""
    found = []
    if has_footer(source) and _reaches_footer(store, sheet, source, int(rows.max())):
        below = rows - store.actual_rows(sheet, LAST, executions) + LAST
        for chunk in source.overlapping(*_UNDER_TABLE):
            lanes = np.flatnonzero((below >= chunk.top) & (below <= chunk.bottom))
            found.append((chunk, lanes, below[lanes] - chunk.top))
    order = np.argsort(rows, kind="stable") if len(chunks) > 8 else None
    ordered = rows if order is None else rows[order]
    for chunk in chunks:
        if order is None:
            lanes = np.flatnonzero((rows >= chunk.top) & (rows <= chunk.bottom))
        else:
            lanes = order[slice(*np.searchsorted(ordered, (chunk.top, chunk.bottom + 1)))]
        found.append((chunk, lanes, rows[lanes] - chunk.top))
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
    placed: list[tuple[Chunk | Waiting, Any]] = [(chunk, chunk.top) for chunk in source.overlapping(top, bottom)]
    if has_footer(source) and _reaches_footer(store, sheet, source, bottom):
        under = source.overlapping(*_UNDER_TABLE)
        placed = [(chunk, store.actual_rows(sheet, chunk.top, executions)) for chunk in under] + placed
    if len(heights) == 1:
        return _read_run(store, column, placed, executions, top, bottom)
    parts, offsets = [], segments.offsets_of(heights)[:-1]
    for chunk, first_row in placed:
        starts, sizes = _extent(store, chunk, executions)
        first = np.maximum(tops, first_row)
        counts = np.maximum(np.minimum(ends, first_row + sizes) - first, 0)
        if not (found := int(counts.sum())):
            continue
        if isinstance(chunk, Waiting):
            ranks = np.broadcast_to(first - first_row, len(counts))[counts > 0]
            rows = range(int(ranks.min()), int((ranks + counts[counts > 0]).max()))
            not_ready(chunk, column, range(chunk.top + rows.start, chunk.top + rows.stop))
        whole = executions is None and not chunk.shared and found == len(chunk.values) and store.count > 1
        values = chunk.values if whole else chunk.values.take(segments.spans(starts + (first - first_row), counts))
        if found == total:
            return values
        parts.append((offsets + (first - tops), counts, values))
    return _joined_runs(total, parts)


def _joined_runs(total: int, parts: list[tuple[Ints, Ints, Column]]) -> Column:
    """Each part has its runs' starts and sizes, and their values."""
    if len(parts) < 2 or sum(len(values) for _, _, values in parts) != total:
        return Column.scatter(total, [(segments.spans(starts, sizes), values) for starts, sizes, values in parts])
    # Mostly a table's rows and its header. The rows go wherever nothing else does, which needs no index for each.
    *small, (_, _, most) = sorted(parts, key=lambda part: len(part[2]))
    placed = [(segments.spans(starts, sizes), values) for starts, sizes, values in small]
    rest = np.ones(total, bool)
    for indices, _ in placed:
        rest[indices] = False
    return Column.scatter(total, [*placed, (rest, most)])


def _extent(store: Store, chunk: Chunk | Waiting, executions: Ints | None) -> tuple[Any, Any]:
    return (0, chunk.bottom - chunk.top + 1) if isinstance(chunk, Waiting) else chunk.locate(executions, store.count)


def _read_run(
    store: Store, column: int, placed: list[tuple[Chunk | Waiting, Any]], executions: Ints | None, top: int, bottom: int
) -> Column:
    """One run, by slices."""
    parts = []
    for chunk, first_row in placed:
        start, size, first_row = (_only(number) for number in (*_extent(store, chunk, executions), first_row))
        first, stop = max(top, first_row), min(bottom + 1, first_row + size)
        if first >= stop:
            continue
        if isinstance(chunk, Waiting):
            not_ready(chunk, column, range(chunk.top + first - first_row, chunk.top + stop - first_row))
        values = chunk.values.slice(start + first - first_row, start + stop - first_row)
        if len(values) == bottom - top + 1:
            return values
        parts.append((slice(first - top, stop - top), values))
    return Column.scatter(bottom - top + 1, parts)


def _only(number: Any) -> int:
    return number if isinstance(number, int) else int(number[0])


def used_rows(store: Store, sheet: int, column: int, executions: Ints | None) -> Any:
    """The last row that holds anything, in each of these executions or in all alike."""
    used: Any = 0
    for chunk in reversed(store.column(sheet, column).chunks):
        if isinstance(chunk, Waiting) and chunk.bottom == LAST:
            not_ready(chunk, column, range(chunk.top, LAST + 1))
        sizes = _extent(store, chunk, executions)[1]
        first_row = store.actual_rows(sheet, chunk.top, executions) if chunk.top > LAST else chunk.top
        used = np.maximum(used, (first_row + sizes - 1) * (sizes > 0))
        if chunk.top < LAST and np.all(sizes > 0):
            break
    return used
