"""The rows of a table that each lane of a keyed scan has to look at. `ir/scans/keyed.py` says why no others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.formula.tree import Variable
from pebbleflow.functions.matching.keys import DistinctKeys, Keys
from pebbleflow.ir.scans.keyed import Exposure, KeyedScan, Use
from pebbleflow.ir.scans.operands import Reads
from pebbleflow.values import ERROR, NUMBER, TEXT, Column, Grids, Ints, Mask, arrow, coerce, segments
from pebbleflow.values.compare import factorize, fifteen_digits
from pebbleflow.values.room import make_room

# Any two rows keep a table from being taken for a single row, which Excel would repeat.
_FIRST_ROWS = 2


def is_nothing(values: Column) -> Mask:
    """Blanks, and what `=` holds equal to a blank: 0, FALSE and empty text."""
    empty = values.texts_where(lambda texts: pc.equal(texts, arrow.scalar("")))
    return empty | ((values.data == 0) & ~values.mask(TEXT))


def _as_keys(values: Column) -> Column:
    """Values that `=` holds equal become the same, but for their case. So do a few that it does not."""
    if (long := values.mask(NUMBER) & ((values.data != np.trunc(values.data)) | (np.abs(values.data) >= 1e15))).any():
        data = values.data.copy()
        data[long] = fifteen_digits(data[long])
        values = Column(data, values.kinds, values.texts)
    return Column.where(is_nothing(values), Column.of(0.0), values)


@dataclass(frozen=True, eq=False)
class _Faults:
    """For each value: a number for the way in which it makes errors, or 0; and whether it may do so unforeseeably."""

    sorts: Ints
    unforeseeable: Mask

    @staticmethod
    def of(values: Column, exposure: Exposure, factors: int, context: EvaluationContext) -> _Faults:
        sorts, extreme = (values.data * values.mask(ERROR)).astype(np.int64), np.zeros(len(values), bool)
        if exposure.use >= Use.CONVERTED:
            numbers, no_number = coerce.to_numbers(values, context.date1904, context.this_year)
            for bit, errors in enumerate((no_number, coerce.to_booleans(values)[1]), 8):
                sorts |= 0 if errors is None else (errors != 0) << bit
            # No product or quotient of the factors overflows while all are within this.
            largest, sizes = 10.0 ** (290 / factors), np.abs(numbers)
            extreme = sizes > largest
            if exposure.use is Use.DIVISOR:
                sorts |= (sizes == 0) << 10
                extreme |= (sizes > 0) & (sizes < 1 / largest)
        return _Faults(sorts, extreme | (sorts != 0) if exposure.in_branch else extreme)


class RowIndex:
    """Each execution has its own table, or all share one. Their rows are numbered together, one table after another.

    The unused rows of whole columns are all alike, and one of them stands for the rest.
    """

    def __init__(self, scan: KeyedScan, tables: Mapping[Variable, Grids], context: EvaluationContext) -> None:
        self._scan = scan
        self.count = 1 if all(grids.count == 1 for grids in tables.values()) else context.store.count
        self._tables = {
            name: grids.select(np.broadcast_to(grids.per_lane(np.arange(grids.count)), self.count))
            for name, grids in tables.items()
        }
        self._tall = {name: grids for name, grids in self._tables.items() if Reads.ROWS in scan.operands[name].reads}
        full = [grids.shape[0] for grids in self._tall.values()]
        self._heights = np.minimum(full[0], np.maximum.reduce([grids.heights for grids in self._tall.values()]) + 1)
        self._unused = full[0] - self._heights
        self._offsets = segments.offsets_of(self._heights)
        self._owners = segments.owners(self._heights)
        columns = self._tables if scan.sought else [key.column for key in scan.keys]
        self.is_usable = (
            all(np.array_equal(heights, full[0]) for heights in full)
            and all((self._tables[name].widths == 1).all() for name in columns)
            and all((grids.widths == grids.widths[0]).all() for grids in self._tables.values())
            and self._heights.min() >= _FIRST_ROWS
        )
        if self.is_usable:
            self._group()
            self._find_faults(context)
            # What a search goes through, in place of its array, to make its result of a position.
            numbers, ones = Column(np.arange(1.0, self._heights.max() + 1)), np.ones(self.count, np.int64)
            self.positions = Grids(numbers, ones - 1, self._heights, ones, tails=self._unused)

    def _cells(self, name: Variable, rows: Ints) -> Column:
        """The cells of some rows, row after row."""
        grids, owners = self._tall[name], self._owners[rows]
        rows, width = rows - self._offsets[owners], int(grids.widths[0])
        make_room(np.array([len(rows) * width]))
        across = np.tile(np.arange(width), len(rows))
        return replace(grids, which=owners.repeat(width)).at(rows.repeat(width), across)

    def _group(self) -> None:
        """Sort the rows by their table and their keys."""
        rows, groups = np.arange(len(self._owners)), self._owners
        self._levels: list[tuple[Keys, DistinctKeys]] = []
        for key in self._scan.keys:
            keys = Keys(_as_keys(self._cells(key.column, rows)))
            distinct = DistinctKeys(arrow.from_numpy(groups * keys.code_count + keys.codes))
            self._levels.append((keys, distinct))
            groups = distinct.codes
        # A last group, with no rows, is for the lanes that find none.
        self._sizes = np.bincount(groups, minlength=len(distinct) + 1)
        self._starts, self._rows = segments.offsets_of(self._sizes), np.argsort(groups, kind="stable")
        groups = groups[self._rows]
        at_the_end = self._offsets[self._owners[self._rows] + 1] - self._rows == self._starts[groups + 1] - rows
        # How many of a table's last rows are all in the group.
        self._closing = np.bincount(groups[at_the_end], minlength=len(self._sizes))

    def _find_faults(self, context: EvaluationContext) -> None:
        """Of rows that make errors in the same way, only the first can give a result its error."""
        rows, sorts = np.arange(len(self._owners)), [Column(self._owners)]
        needed = rows - self._offsets[self._owners] < _FIRST_ROWS
        for exposure in dict.fromkeys(self._scan.exposures):
            if exposure.operand in self._tall:
                faults = self._faults(self._cells(exposure.operand, rows), exposure, context)
                sorts += [Column(column) for column in faults.sorts.reshape(len(rows), -1).T if column.any()]
                needed |= faults.unforeseeable.reshape(len(rows), -1).any(axis=1)
            elif exposure.operand in self._tables:
                headers = self._tables[exposure.operand].packed
                self.is_usable &= not self._faults(headers, exposure, context).unforeseeable.any()
        needed[factorize(sorts)[1]] = True
        self._common = np.flatnonzero(needed)
        self._common_starts = np.searchsorted(self._common, self._offsets)

    def _faults(self, values: Column, exposure: Exposure, context: EvaluationContext) -> _Faults:
        return _Faults.of(values, exposure, len(self._scan.exposures), context)

    def groups(self, values: Mapping[Variable, Column], owners: Ints, context: EvaluationContext) -> Ints:
        """The group of rows that meet each lane's keys; -1 where the lane is to look at all rows."""
        groups = owners
        for key, (keys, distinct) in zip(self._scan.keys, self._levels, strict=True):
            codes = keys.codes_of(_as_keys(values[key.value]))
            wanted = np.where((groups < 0) | (codes < 0), -1, groups * keys.code_count + codes)
            groups = distinct.find(arrow.from_numpy(wanted))
        groups = np.where(groups < 0, len(self._sizes) - 1, groups)
        # Picking out half the rows costs as much as going over them all. Nor are a whole column's unused rows picked.
        unfit = 2 * self._sizes[groups] > self._heights[owners]
        unfit |= (self._unused[owners] > 0) & (self._closing[groups] > 0)
        for exposure in self._scan.exposures:
            if exposure.operand in values:
                unfit |= self._faults(values[exposure.operand], exposure, context).unforeseeable
        if self._scan.sought:
            unfit |= is_nothing(values[self._scan.sought])
        return np.where(unfit, -1, groups)

    def most_cells(self, groups: Ints, owners: Ints) -> Ints:
        widest = max(int(grids.widths[0]) for grids in self._tables.values())
        return (self._sizes[groups] + np.diff(self._common_starts)[owners] + 1) * widest

    def narrowed(self, groups: Ints, owners: Ints) -> tuple[dict[Variable, Grids], Grids]:
        """Each lane's rows of each table, in order; and their positions in the whole table.

        They include the last row that misses a key: a 0 there can be the MAX, and is the last term of a SUM.
        """
        lanes, span = np.arange(len(groups)), len(self._owners)
        common_starts = self._common_starts[owners]
        sizes, common_sizes = self._sizes[groups], self._common_starts[owners + 1] - common_starts
        last_missed = np.maximum(self._offsets[owners + 1] - 1 - self._closing[groups], self._offsets[owners])
        pairs = np.concatenate([
            lanes.repeat(sizes) * span + self._rows[segments.spans(self._starts[groups], sizes)],
            lanes.repeat(common_sizes) * span + self._common[segments.spans(common_starts, common_sizes)],
            lanes * span + last_missed,
        ])  # fmt: skip
        pairs.sort(kind="stable")
        lanes, rows = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], span)
        heights = np.bincount(lanes)
        tables = {
            name: Grids.from_cells(self._cells(name, rows), heights, grids.widths[:1])
            if name in self._tall
            else grids.at_lanes(owners)
            for name, grids in self._tables.items()
        }
        positions = Column(rows - self._offsets[self._owners[rows]] + 1)
        return tables, Grids.from_cells(positions, heights, np.array([1]))
