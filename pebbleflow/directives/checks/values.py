"""Checks of each value by itself: fail, warn and not-blank."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.batch import Arguments, Breaches, Tables
from pebbleflow.directives.checks.base import Check, values_at
from pebbleflow.values import coerce
from pebbleflow.values.coerce import empty_cells


@dataclass(frozen=True)
class NoneTrue(Check):
    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        table, (header,) = tables[self.sheet].table, self.headers
        rows = np.flatnonzero(coerce.to_booleans(table[header])[0])
        return Breaches(rows, lambda row: (header, f"the value is {values_at(table, self.headers, row)}"))


@dataclass(frozen=True)
class NoneBlank(Check):
    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        table, (header,) = tables[self.sheet].table, self.headers
        return Breaches(np.flatnonzero(empty_cells(table[header])), lambda row: (header, "the cell is blank"))
