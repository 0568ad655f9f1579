"""Pairs the rows of two tables, and finds which of their values differ."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from pebbleflow.errors import UsageError
from pebbleflow.io.plain_values import without_empty_text
from pebbleflow.messages import option
from pebbleflow.values import NUMBER, TEXT, Column, Field, Floats, Ints, Mask, arrow
from pebbleflow.values.coerce import texts_of


@dataclass(frozen=True)
class ComparisonTolerance:
    """The defaults pass what another order of the same arithmetic gives."""

    absolute: float = 1e-9
    relative: float = 1e-12

    def __post_init__(self) -> None:
        for name, value in (("tolerance", self.absolute), ("relative_tolerance", self.relative)):
            if not 0 <= value < math.inf:
                raise UsageError(
                    f"{value:g} is no tolerance.", place=option(name), fix="Give 0 or more, such as 0.005."
                )

    @property
    def for_dates(self) -> "ComparisonTolerance":
        """A tolerance that is meant for amounts must not hide days."""
        return ComparisonTolerance(
            min(self.absolute, ComparisonTolerance.absolute), min(self.relative, ComparisonTolerance.relative)
        )

    def for_numbers(self, *columns: Column) -> "ComparisonTolerance":
        """The default is noise only beside numbers of 1 or more, so it shrinks for a column of smaller ones."""
        if self.absolute != ComparisonTolerance.absolute:
            return self
        largest = max(float(np.abs(column.data[column.mask(NUMBER)]).max(initial=0)) for column in columns)
        return ComparisonTolerance(self.absolute * min(largest, 1), self.relative)


def differing(old: Column, new: Column, tolerance: ComparisonTolerance) -> tuple[Mask, int]:
    """Which values moved, and how many more differ within the tolerance. Letter case counts; "" is a blank."""
    old, new = without_empty_text(old, Field("")), without_empty_text(new, Field(""))
    moved = (old.data != new.data) | (old.kinds != new.kinds)
    if old.has(TEXT) and new.has(TEXT) and (texts := old.mask(TEXT) & new.mask(TEXT)).any():
        moved[texts] = arrow.to_numpy(pc.not_equal(texts_of(old.take(texts)), texts_of(new.take(texts))))
    rows = np.flatnonzero(moved & old.mask(NUMBER) & new.mask(NUMBER))
    before, after = old.data[rows], new.data[rows]
    with np.errstate(over="ignore"):
        close = np.abs(after - before) <= tolerance.absolute + tolerance.relative * np.abs(before)
    moved[rows[close]] = False
    return moved, int(np.count_nonzero(close))


def changes(old: Column, new: Column) -> tuple[Column, Column]:
    """New less old, and that as a part of old. They are blank where there is no such number."""
    with np.errstate(all="ignore"):
        change = np.where(old.mask(NUMBER) & new.mask(NUMBER), _subtract(new.data, old.data), np.nan)
        parts = change, change / np.abs(old.data)
    absolute, relative = (Column.where(np.isfinite(part), Column(part), Column.blanks(len(part))) for part in parts)
    return absolute, relative


def _subtract(new: Floats, old: Floats) -> Floats:
    """Without the digits that neither number has, so that 100.05 less 100 is 0.05."""
    change = new - old
    scale = 10.0 ** (13 - np.floor(np.log10(np.maximum(np.abs(old), np.abs(new)))))
    rounded = np.round(change * scale) / scale
    return np.where(np.isfinite(rounded) & (rounded != 0), rounded, change)


@dataclass(frozen=True, eq=False)
class RowPairs:
    """Row `old[i]` stands against row `new[i]`, in the new table's order."""

    old: Ints
    new: Ints
    removed: Ints
    added: Ints


def pair_rows(codes: Ints, old_rows: int) -> RowPairs:
    """`codes` are those of the old rows and then of the new. Rows of one code are paired in their order."""
    old, new = codes[:old_rows], codes[old_rows:]
    if np.array_equal(old, new):
        rows = np.arange(old_rows)
        return RowPairs(rows, rows, rows[:0], rows[:0])
    # Sorted, the rows of one code lie together, so the n-th is n places after the first.
    order = np.argsort(old, kind="stable")
    by_code = old[order]
    positions = np.searchsorted(by_code, new) + ranks_within(new)
    found = positions < np.searchsorted(by_code, new, side="right")
    partners = order[positions[found]]
    is_removed = np.ones(old_rows, bool)
    is_removed[partners] = False
    return RowPairs(partners, np.flatnonzero(found), np.flatnonzero(is_removed), np.flatnonzero(~found))


def ranks_within(codes: Ints) -> Ints:
    """How many earlier rows have the same code."""
    order = np.argsort(codes, kind="stable")
    by_code = codes[order]
    ranks = np.empty(len(codes), np.int64)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(by_code, by_code)
    return ranks
