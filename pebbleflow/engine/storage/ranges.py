"""Reads references: single cells, and rectangles as Grids."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pebbleflow.engine.storage.chunks import Chunk
from pebbleflow.engine.storage.column_reads import has_footer, read_cells, read_row, read_runs, used_rows
from pebbleflow.engine.storage.store import Store
from pebbleflow.functions.lifting import merge_grids
from pebbleflow.values import ERROR, REF, Column, Grids, Ints, Reference, segments
from pebbleflow.values.addresses import SHEET_COLUMNS
from pebbleflow.values.grids import at_lanes
from pebbleflow.values.room import make_room

# A taller range is read only as far as it is used.
_TALLEST_READ_IN_FULL = 20_000
# A recurrence over a growing range reads a new one at each step.
_MOST_RANGES_HELD = 64


@dataclass(frozen=True)
class StoreCells:
    """A store, as the source of references."""

    store: Store

    @property
    def sheet_rows(self) -> int:
        return self.store.sheet_rows

    def read_corner(self, reference: Reference) -> Column:
        outside = (reference.top < 1) | (reference.left < 1) | (reference.left > SHEET_COLUMNS)
        reference = reference.with_error(REF, outside).with_errors(reference.errors)
        parts = []
        for lanes, part in self._alike(reference, (reference.sheet, reference.left)):
            sheet, column = int(part.sheet[0]), int(part.left[0])
            if part.errors is not None:
                values = Column(part.errors, ERROR)
            elif len(part.top) == 1:
                values = read_row(self.store, sheet, column, part.executions, int(part.top[0]))
            else:
                values = read_cells(self.store, sheet, column, part.executions, part.top)
            if lanes is None:
                return values
            parts.append((lanes, values))
        return Column.scatter(sum(len(lanes) for lanes, _ in parts), parts)

    def read_grids(self, reference: Reference) -> Grids:
        parts = []
        for lanes, part in self._alike(reference, (reference.sheet, reference.left, reference.right)):
            grids = self._rectangles(part) if part.errors is None else Grids.from_column(Column(part.errors, ERROR))
            if lanes is None:
                return grids
            parts.append((lanes, grids))
        return merge_grids(parts, sum(len(lanes) for lanes, _ in parts))

    def _alike(self, reference: Reference, keys: tuple[Ints, ...]) -> Iterator[tuple[Ints | None, Reference]]:
        """Groups of lanes (None for all) that agree in the keys, and either all hold errors or none."""
        errors = reference.errors
        if errors is not None and errors.all():
            yield None, reference
            return
        if (errors is None or not errors.any()) and all(len(key) == 1 or (key == key[0]).all() for key in keys):
            yield None, reference if errors is None else replace(reference, errors=None)
            return
        code = np.zeros(1, np.int64)
        for key in keys:
            code = code * (SHEET_COLUMNS + 1) + key
        code = code if errors is None else np.where(errors, -1, code)
        order = np.argsort(code, kind="stable")
        for lanes in np.split(order, np.flatnonzero(np.diff(code[order])) + 1):
            part = reference.at_lanes(lanes)
            yield lanes, part if code[lanes[0]] == -1 else replace(part, errors=None)

    def _rectangles(self, reference: Reference) -> Grids:
        """For lanes that all have one sheet and the same columns."""
        store, sheet = self.store, int(reference.sheet[0])
        columns = range(int(reference.left[0]), int(reference.right[0]) + 1)
        tops, bottoms = (b[:1] if len(b) > 1 and (b == b[0]).all() else b for b in (reference.top, reference.bottom))
        top, bottom = int(tops.min()), int(bottoms.max())
        if store.reads is not None:
            store.reads.append((sheet, top, columns.start, bottom, columns.stop - 1))
        shared = all(is_shared(store, sheet, column, top, bottom) for column in columns)
        fixed = len(tops) == len(bottoms) == 1
        if fixed and (shared or store.count == 1 or reference.executions is None):
            memo, key = (store.base if shared else store).memo, (sheet, columns, top, bottom)
            if (grids := memo.get(key)) is None:
                grids = _read(store.base if shared else store, sheet, columns, None, tops, bottoms)
                # Iteration changes cells that were read before, and a short range is not worth holding.
                if store.program.iteration or (bottom - top < 3 and not shared):
                    return grids
                if memo is store.memo and len(memo) > _MOST_RANGES_HELD:
                    memo.clear()
                memo[key] = grids
            return grids
        if reference.executions is None and not shared and store.count > 1:
            return _read(store, sheet, columns, None, tops, bottoms)
        executions = np.arange(store.count) if reference.executions is None else reference.executions
        if shared or store.count == 1:
            executions = np.zeros(max(len(tops), len(bottoms)), np.int64)
        # Neighbouring lanes often want the very same cells.
        fresh = np.ones(len(executions), bool)
        fresh[1:] = np.logical_or.reduce(
            [a[1:] != a[:-1] for a in (executions, tops, bottoms) if len(a) > 1] or [False]
        )
        firsts = np.flatnonzero(fresh)
        grids = _read(store, sheet, columns, executions[firsts], at_lanes(tops, firsts), at_lanes(bottoms, firsts))
        return grids if len(firsts) == len(fresh) else replace(grids, which=np.cumsum(fresh) - 1)


def is_shared(store: Store, sheet: int, column: int, top: int, bottom: int) -> bool:
    source = store.column(sheet, column)
    if has_footer(source) and not store.base.has_length(sheet):
        return False
    chunks = source.chunks if has_footer(source) else source.overlapping(top, bottom)
    in_base = store.base.column(sheet, column).overlapping(top, bottom)
    return all(isinstance(chunk, Chunk) and chunk.shared for chunk in (*in_base, *chunks))


def _read(store: Store, sheet: int, columns: range, executions: Ints | None, tops: Ints, bottoms: Ints) -> Grids:
    count = store.count if executions is None else len(executions)
    heights = full_heights = np.broadcast_to(np.maximum(bottoms - tops + 1, 0), count)
    if (tall := full_heights > _TALLEST_READ_IN_FULL).any():
        used = np.zeros(1, np.int64)
        for column in columns if len(columns) < 64 else [c for c in store.used_columns(sheet) if c in columns]:
            used = np.maximum(used, used_rows(store, sheet, column, executions))
        heights = np.where(tall, np.clip(used - tops + 1, 0, full_heights), full_heights)
    tails = None if heights is full_heights or np.array_equal(heights, full_heights) else full_heights - heights
    run_tops, run_heights, starts = tops, heights, segments.offsets_of(heights)[:-1]
    if executions is not None and count > 1:
        executions, run_tops, run_heights, starts = _share_rows(executions, np.broadcast_to(tops, count), heights)
    make_room(run_heights * len(columns))
    if len(run_tops) == 1 and (run_heights == 1).all():
        read = [read_row(store, sheet, c, executions, int(run_tops[0])).broadcast(len(run_heights)) for c in columns]
    else:
        read = [read_runs(store, sheet, column, executions, run_tops, run_heights) for column in columns]
    return Grids(_side_by_side(read), starts * len(columns), heights, np.full(count, len(columns)), tails=tails)


def _share_rows(executions: Ints, tops: Ints, heights: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Runs to read (execution, top, height), and where each range starts in them. Overlaps are read once."""
    firsts = np.flatnonzero(np.diff(executions, prepend=-1))
    run_tops = np.minimum.reduceat(tops, firsts)
    run_heights = np.maximum.reduceat(tops + heights, firsts) - run_tops
    if run_heights.sum() > heights.sum():
        return executions, tops, heights, segments.offsets_of(heights)[:-1]
    lanes = np.diff(firsts, append=len(executions))
    starts = np.repeat(segments.offsets_of(run_heights)[:-1] - run_tops, lanes) + tops
    return executions[firsts], run_tops, run_heights, starts


def _side_by_side(columns: list[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    joined, shape = Column.concat(columns), (len(columns), len(columns[0]))
    kinds = joined.kinds if isinstance(joined.kinds, int) else joined.kinds.reshape(shape).T.ravel()
    return Column(joined.data.reshape(shape).T.ravel(), kinds, joined.texts)
