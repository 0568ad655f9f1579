"""A reference as a value: a rectangle of a sheet for each lane."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np

from pebbleflow.values.column import Column
from pebbleflow.values.grids import Grids, at_lanes
from pebbleflow.values.scalars import CellError, Ints, Mask


class Cells(Protocol):
    """Where references are read: the sheets of a batch of executions."""

    @property
    def sheet_rows(self) -> int:
        """Where a sheet ends: at Excel's last row, unless the data goes further."""

    def read_corner(self, reference: Reference) -> Column: ...

    def read_grids(self, reference: Reference) -> Grids: ...


@dataclass(frozen=True, eq=False)
class Reference:
    """Bounds count from 1 and include both ends. Each array has a value per lane, or one for all.

    Nothing is read until `at` or `grids` is called, so narrow a reference with `window` first.
    """

    source: Cells
    # The execution of each lane; None when lane i is execution i.
    executions: Ints | None
    sheet: Ints
    top: Ints
    left: Ints
    bottom: Ints
    right: Ints
    # The error numbers of lanes that hold an error in place of a reference, 0 for the others.
    errors: Ints | None = None

    @property
    def shape(self) -> tuple[Ints, Ints]:
        return self.bottom - self.top + 1, self.right - self.left + 1

    def grids(self) -> Grids:
        return self.source.read_grids(self)

    def at_lanes(self, lanes: Ints) -> Reference:
        executions = lanes if self.executions is None else self.executions[lanes]
        arrays = (self.sheet, self.top, self.left, self.bottom, self.right, self.errors)
        return Reference(self.source, executions, *(at_lanes(array, lanes) for array in arrays))

    def at(self, rows: Ints | int, columns: Ints | int) -> Column:
        """One value from each lane's rectangle, counting from 0."""
        return self.source.read_corner(self.window(rows, columns, 1, 1))

    def window(self, top: Ints | int, left: Ints | int, height: Ints | int, width: Ints | int) -> Reference:
        """Another rectangle, placed from this one's corner, counting from 0."""
        top, left = self.top + top, self.left + left
        return replace(self, top=top, left=left, bottom=top + (height - 1), right=left + (width - 1))

    def with_error(self, error: CellError, where: Mask) -> Reference:
        return self.with_errors(np.where(where, error.value, 0)) if where.any() else self

    def with_errors(self, errors: Ints | None) -> Reference:
        """These error numbers where they are not 0. Such lanes read nothing, whatever their bounds."""
        if errors is None:
            return self
        return replace(self, errors=errors if self.errors is None else np.where(errors, errors, self.errors))


# What a function gets for a range: `shape`, `errors`, `at`, `window`, `at_lanes` and `grids` work on both.
Area: TypeAlias = Reference | Grids
