"""Checks that compare a row with the others of its execution: unique, id, grouped and sorted."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.batch import Arguments, Breaches, Tables
from pebbleflow.directives.checks.base import Check, values_at
from pebbleflow.directives.transforms.batches import apart
from pebbleflow.directives.transforms.codes import by_first_appearance, codes_of
from pebbleflow.values import BLANK, Column, Floats, Ints, Stack, segments
from pebbleflow.values.coerce import blank_if_empty
from pebbleflow.values.compare import compare_numbers, ranked


@dataclass(frozen=True)
class NoRepeats(Check):
    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        stack = tables[self.sheet]
        first = _first_with_same_key(stack, self.headers)

        def describe(row: int) -> tuple[str, str]:
            times = np.count_nonzero(first == first[row])
            often = "twice" if times == 2 else f"{times:,} times"
            return self.headers[0], f"{values_at(stack.table, self.headers, row)} is there {often}"

        return Breaches(np.flatnonzero(first != np.arange(len(first))), describe)


@dataclass(frozen=True)
class Together(Check):
    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        stack = tables[self.sheet]
        first = _first_with_same_key(stack, self.headers)
        changes = np.flatnonzero(first[1:] != first[:-1]) + 1

        def describe(row: int) -> tuple[str, str]:
            key, before = (values_at(stack.table, self.headers, at) for at in (row, row - 1))
            return self.headers[0], f"{key} comes back after {before}"

        return Breaches(changes[first[changes] != changes], describe)


def _first_with_same_key(stack: Stack, headers: tuple[str, ...]) -> Ints:
    """For each row, the first of its execution that has its key."""
    codes, firsts = by_first_appearance(apart(stack, [codes_of(stack.table[header]) for header in headers]))
    return firsts[codes]


@dataclass(frozen=True)
class InOrder(Check):
    descending: tuple[bool, ...]

    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        stack = tables[self.sheet]
        owner = segments.owners(stack.sizes)
        tied = owner[1:] == owner[:-1]
        at_fault = np.full(len(tied), -1)
        for index, (header, descending) in enumerate(zip(self.headers, self.descending, strict=True)):
            steps = _steps(blank_if_empty(stack.table[header]), descending)
            at_fault[tied & (steps < 0)] = index
            tied &= steps == 0

        def describe(row: int) -> tuple[str, str]:
            index = at_fault[row - 1]
            value, before = (values_at(stack.table, [self.headers[index]], at) for at in (row, row - 1))
            order = "descending" if self.descending[index] else "ascending"
            return self.headers[index], f"{value} comes after {before}, which is not {order} order"

        return Breaches(np.flatnonzero(at_fault >= 0) + 1, describe)


def _steps(column: Column, descending: bool) -> Floats:
    """From each row to the next: positive in order, 0 for a tie. Excel sorts blanks last in both directions."""
    data, by_kind = ranked(column), np.diff(column.kind_array().astype(np.int8))
    steps = np.where(by_kind, by_kind, compare_numbers(data[1:], data[:-1]))
    blank = column.mask(BLANK)
    return np.where(blank[1:] | blank[:-1], steps, -steps) if descending else steps
