"""The cells of every sheet, for a batch of executions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from pebbleflow.engine.storage.chunks import Chunk, SheetColumn, Waiting
from pebbleflow.engine.storage.failures import Failing, Failure
from pebbleflow.engine.storage.precision import DisplayedPrecision
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.dependencies import Length
from pebbleflow.ir.program import Block, Fixed, Program
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.ir.validate import Cell
from pebbleflow.memory import budget
from pebbleflow.values import BatchTooLarge, Column, Ints, Mask, Scalar, Stack, calendar
from pebbleflow.values.addresses import SHEET_ROWS, quote_sheet
from pebbleflow.values.room import CELL_BYTES
from pebbleflow.workbook.model import Position


@dataclass(frozen=True)
class Settings:
    """What is fixed for a run. `now` is a serial number in the 1900 system."""

    seed: int
    now: float

    @cached_property
    def year(self) -> int:
        return calendar.to_datetime(self.now).year

    @staticmethod
    def current() -> Settings:
        return Settings(0, calendar.serial_of(datetime.now()))


class Volatile(Exception):
    """What runs were to share turns out to need one run's seed or date."""


@dataclass(frozen=True)
class SharedSettings:
    """For a base store that serves several runs. It holds no seed and no date, so none can pass between them."""

    year: int

    @property
    def seed(self) -> NoReturn:
        raise Volatile

    @property
    def now(self) -> NoReturn:
        raise Volatile


class NotYetComputed(Exception):
    """A formula needs rows of a block, or a sheet's length, that are not calculated yet."""

    def __init__(self, work: Block | Length, column: int = 0, rows: Ints | range = range(0)) -> None:
        self.work, self.column, self.rows = work, column, rows


class DependsOnBatch(Exception):
    """What was being calculated once for the whole run turns out to differ between executions."""


class Store:
    """The base store is one execution wide, and holds what is the same in all; a batch's store adds to it."""

    def __init__(self, program: Program, settings: Settings | SharedSettings, changes: dict[int, Any]) -> None:
        self.program, self.settings, self.schedule = program, settings, schedule_of(program)
        self.index = self.schedule.index
        # The sheets that are all calculated, and the same in every execution.
        self.settled_sheets: frozenset[int] = frozenset()
        self._changes: dict[int, dict[Position, Scalar]] = changes
        self._base: Store | None = None
        self.ids: Ints = np.zeros(1, np.int64)
        self.count = 1
        self._columns: dict[tuple[int, int], SheetColumn] = {}
        self._lengths: dict[int, Ints] = {}
        self.supplied: dict[int, Stack] = {}
        # What it holds stands for several executions, so it can draw no random number.
        self.serves_all_executions = program.driver is not None
        # In a base store: what each data table keeps between batches.
        self.table_models: dict[Block, Any] = {}
        # In a base store: the first cells of the data tables whose cases it serves, with their input cells.
        self.inside_tables: dict[Cell, list[Cell]] = {}
        # In a batch of such cases: the values of those input cells.
        self.input_cells: dict[Cell, Column] = {}
        self.transformed: dict[int, Stack] = {}
        # A whole column reaches further than Excel's when the data does.
        self.sheet_rows = SHEET_ROWS
        # The height and width of each dynamic array, by its first cell; 0 where it could not spill.
        self.spills: dict[tuple[int, int, int], tuple[Ints, Ints]] = {}
        # For each sheet with a stop column, the executions in which it came to be TRUE.
        self.stopped: dict[int, Mask] = {}
        self.failing: list[Failing] = []
        self.unread_rows: dict[int, Ints] = {}
        # How deep LAMBDAs are calling each other, and how many calls the outermost has set off.
        self.call_depth = self.calls = 0
        # In the base store: the one-cell blocks that differ between executions, and need no arrays.
        self.left_to_scalars: set[Block] = set()
        self.widest_batch = 1
        self.running: dict[Any, Any] = {}
        self.memo: dict[Any, Any] = {}
        # When a list, it collects the (sheet, top, left, bottom, right) of what is read.
        self.reads: list[tuple[int, int, int, int, int]] | None = None
        # Past so many bytes, a batch is split. They are counted again each time that an eighth as many have been put.
        self.room, self._uncounted = budget().batch, 0

    @property
    def base(self) -> Store:
        """A base store is its own, but does not refer to itself, so that it is freed as soon as its run ends."""
        return self._base or self

    def for_batch(self, ids: Ints, settings: Settings | SharedSettings) -> Store:
        batch = Store(self.program, settings, self._changes)
        batch.settled_sheets, self.widest_batch = self.settled_sheets, max(self.widest_batch, len(ids))
        batch._base, batch.ids, batch.count, batch.sheet_rows = self, ids, len(ids), self.sheet_rows
        batch._lengths, batch.spills, batch.stopped = dict(self._lengths), dict(self.spills), dict(self.stopped)
        batch.failing, batch.unread_rows = list(self.failing), dict(self.unread_rows)
        batch.supplied, batch.transformed = dict(self.supplied), dict(self.transformed)
        batch.serves_all_executions = False
        return batch

    def for_table(self, program: Program, first_cell: Cell, inputs: list[Cell]) -> Store:
        """An empty base store with the same parameters, for the cases of a data table."""
        inner = Store(program, self.settings, self._changes)
        inner.serves_all_executions, inner.inside_tables = True, self.inside_tables | {first_cell: inputs}
        return inner

    def column(self, sheet: int, column: int) -> SheetColumn:
        if (found := self._columns.get((sheet, column))) is None:
            chunks = self._stored(sheet, column) if self.base is self else list(self.base.column(sheet, column).chunks)
            found = self._columns.setdefault((sheet, column), SheetColumn(chunks))
        return found

    def used_columns(self, sheet: int) -> list[int]:
        made = {column for store in (self, self.base) for s, column in list(store._columns) if s == sheet}
        return sorted({*made, *self.base._constants[sheet], *self.index.columns_of(sheet)})

    @cached_property
    def _constants(self) -> list[dict[int, dict[int, Scalar]]]:
        sheets = []
        for index, plan in enumerate(self.program.sheets):
            columns: dict[int, dict[int, Scalar]] = defaultdict(dict)
            for (row, column), value in (plan.constants | self._changes.get(index, {})).items():
                columns[column][row] = value
            sheets.append(dict(columns))
        return sheets

    def _stored(self, sheet: int, column: int) -> list[Chunk | Waiting]:
        chunks: list[Chunk | Waiting] = [Waiting(b.top, b.bottom, b) for b in self.index.in_column(sheet, column)]
        if constants := self._constants[sheet].get(column):
            rows = np.array(sorted(constants))
            values = Column.from_list([constants[row] for row in rows.tolist()])
            cuts = [0, *(np.flatnonzero(np.diff(rows) > 1) + 1).tolist(), len(rows)]
            for start, stop in zip(cuts, cuts[1:], strict=False):
                chunk = Chunk(int(rows[start]), int(rows[stop - 1]), values.slice(start, stop), shared=True)
                chunks.append(self._as_held(sheet, column, chunk))
        return sorted(chunks, key=lambda chunk: chunk.top)

    @cached_property
    def _precision(self) -> DisplayedPrecision:
        return DisplayedPrecision(self.program)

    def _as_held(self, sheet: int, column: int, chunk: Chunk) -> Chunk:
        return self.base._precision.rounded(sheet, column, chunk) if self.program.displayed_formats else chunk

    def put(self, sheet: int, column: int, chunk: Chunk, bottom: int | None = None) -> None:
        """Keep calculated rows. `bottom` is how far the rows that were waiting for them reach."""
        chunk.shared = self.base is self
        target = self.column(sheet, column)
        target.put(chunk.top, chunk.bottom if bottom is None else bottom, self._as_held(sheet, column, chunk))
        if self.count == 1:
            target.merge_upward(chunk.top)
        values = chunk.values
        self._uncounted += values.data.nbytes if values.texts is None else values.size
        if self._uncounted > self.room // 8:
            self._uncounted = 0
            self.make_room(sheet, self.size(), "The cells of one execution")

    def size(self) -> int:
        """The bytes of its own cells. What several chunks share counts once."""
        chunks = (chunk for column in list(self._columns.values()) for chunk in column.chunks)
        own = [c.values for c in chunks if isinstance(c, Chunk) and (self.base is self or not c.shared)]
        numbers = {id(values.data): len(values.data) for values in own if values.data.strides != (0,)}
        texts = {id(values.texts): values for values in own if values.texts is not None}
        text_size = sum(values.size - CELL_BYTES * len(values) for values in texts.values())
        return CELL_BYTES * sum(numbers.values()) + text_size

    def make_room(self, sheet: int, size: int, what: str) -> None:
        """For so many bytes of cells. A batch is split, and a single execution may take all of the budget."""
        if size > self.room:
            if self.count > 1:
                raise BatchTooLarge(2 * size // self.room)
            budget().check(size, what, place=quote_sheet(self.program.sheets[sheet].name))
            # A large execution is counted less often.
            self.room = max(self.room, min(size, budget().total // 2))

    def length(self, sheet: int) -> Ints:
        """The number of data rows in each execution, or in all alike."""
        if sheet in self._lengths:
            return self._lengths[sheet]
        plan = self.program.sheets[sheet]
        if isinstance(plan.rows, Fixed):
            return np.array([plan.table.stored_rows if plan.table else 0])
        raise NotYetComputed(Length(sheet))

    def has_length(self, sheet: int) -> bool:
        return sheet in self._lengths

    def mean_lengths(self) -> dict[int, Ints]:
        return {sheet: rows.sum(keepdims=True) // len(rows) for sheet, rows in self._lengths.items()}

    def most_uneven_rows(self) -> int:
        """In all executions together, of the tables whose length differs between them."""
        return max((int(rows.sum()) for rows in self._lengths.values() if len(rows) > 1), default=0)

    def set_length(self, sheet: int, rows: Ints) -> None:
        longest = int(rows.max())
        self._lengths[sheet] = rows[:1] if int(rows.min()) == longest else rows
        self.reach_past(sheet, longest)

    def reach_past(self, sheet: int, rows: int) -> None:
        """If a table of so many rows outgrows Excel's sheet, there is as much room again under it."""
        last = self.first_row(sheet) + rows - 1
        if last > SHEET_ROWS // 2 and last + self._rows_under_table(sheet) > SHEET_ROWS:
            self.sheet_rows = max(self.sheet_rows, last + SHEET_ROWS)

    def _rows_under_table(self, sheet: int) -> int:
        formulas = (block.bottom for block in self.program.blocks if block.sheet == sheet)
        return max([LAST, *formulas, *(row for row, _ in self.program.sheets[sheet].constants)]) - LAST

    def first_row(self, sheet: int) -> int:
        table = self.program.sheets[sheet].table
        return table.first_row if table else 1

    def actual_rows(self, sheet: int, row: int, executions: Ints | None = None) -> Ints:
        """Where a row that counts from the sheet's last one is in these executions."""
        length = self.length(sheet)
        length = length if executions is None or len(length) == 1 else length[executions]
        return length + (self.first_row(sheet) - 1 + row - LAST)

    def fail(self, where: Mask, describe: Callable[[int], Failure], *, is_check: bool = False) -> None:
        if where.any():
            # A failure of the base store is every execution's.
            self.failing.append(Failing(where, describe if len(where) > 1 else lambda _: describe(0), is_check))
