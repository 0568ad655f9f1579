"""Which values of two columns differ."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from pebbleflow.errors import UsageError
from pebbleflow.io.plain_values import texts_of, without_empty_text
from pebbleflow.values import NUMBER, TEXT, Column, Field, Floats, Mask, arrow


@dataclass(frozen=True)
class ComparisonTolerance:
    """The defaults pass what another order of the same arithmetic gives."""

    absolute: float = 1e-9
    relative: float = 1e-12

    def __post_init__(self) -> None:
        for option, value in (("--tolerance", self.absolute), ("--relative-tolerance", self.relative)):
            if not 0 <= value < math.inf:
                raise UsageError(f"{value:g} is no tolerance.", place=option, fix="Give 0 or more, such as 0.005.")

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
