"""identical-columns: one header holds the same values on several sheets."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.batch import Arguments, Breaches, Fault, Tables
from pebbleflow.directives.checks.base import Check, values_at
from pebbleflow.values import Ints, Mask, Stack, segments
from pebbleflow.values.coerce import empty_cells
from pebbleflow.values.compare import compare


@dataclass(frozen=True)
class SameValues(Check):
    """`other_header` is the header as the sheet `other` spells it."""

    other: str
    other_header: str

    @property
    def reads(self) -> Mapping[str, tuple[str, ...]]:
        return {self.sheet: self.headers, self.other: (self.other_header,)}

    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        own, other = tables[self.sheet], tables[self.other]
        sizes = np.broadcast_to(other.sizes, own.executions)
        shared = np.minimum(own.sizes, sizes)
        rows, partners = segments.spans(own.offsets[:-1], shared), segments.spans(other.offsets[:-1], shared)
        broken = np.ones(len(own.table), bool)
        broken[rows] = self._differ(own, rows, other, partners)

        def describe(row: int) -> tuple[str, str]:
            value, index = values_at(own.table, self.headers, row), np.searchsorted(rows, row)
            if index == len(rows) or rows[index] != row:
                return self.headers[0], f'{value} is past the last row of "{self.other}"'
            found = values_at(other.table, [self.other_header], int(partners[index]))
            return self.headers[0], f'{value} is here, and {found} is in that row of "{self.other}"'

        def describe_longer(execution: int) -> tuple[str, str]:
            execution = execution if own.executions > 1 else 0
            return (
                f'the check {self.name} fails on column "{self.headers[0]}": "{self.other}" has more rows than '
                f'"{self.sheet}", {sizes[execution]:,} against {own.sizes[execution]:,}',
                "Give both sheets the same rows, in the same order.",
            )

        longer = sizes > own.sizes
        return Breaches(np.flatnonzero(broken), describe, (Fault(longer, describe_longer),) if longer.any() else ())

    def _differ(self, own: Stack, rows: Ints, other: Stack, partners: Ints) -> Mask:
        here, there = own.table[self.headers[0]].take(rows), other.table[self.other_header].take(partners)
        # Excel's = takes a blank for 0, but a missing value is not the same as a zero.
        return (compare(here, there, ordered=False) != 0) | (empty_cells(here) != empty_cells(there))
