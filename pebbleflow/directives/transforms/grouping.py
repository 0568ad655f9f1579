"""Groups, and what is calculated within them."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.transforms.batches import TransformBatch, apart, with_columns
from pebbleflow.directives.transforms.codes import Codes, by_first_appearance, codes_of, stable_order
from pebbleflow.directives.transforms.conditions import DIFFERENT, related
from pebbleflow.directives.transforms.spellings import compare_spellings
from pebbleflow.functions.maths.rounding import round_half_away
from pebbleflow.values import DIV0, ERROR, NUM, NUMBER, Column, Field, Floats, Ints, Stack, segments

_REDUCTIONS = {"min": (np.minimum, np.inf), "max": (np.maximum, -np.inf), "mult": (np.multiply, 1.0)}
BY_ROW = ("ratio", "balance")


@dataclass(frozen=True)
class Measure:
    # The directive's name.
    operation: str
    reads: int
    writes: tuple[int, ...]


@dataclass(frozen=True)
class KeyGroups:
    name: str
    keys: tuple[int, ...]
    measures: tuple[Measure, ...]
    keeps_rows: bool
    fields: tuple[Field, ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        keys = [codes_of(batch.key(stack, at, self.name)) for at in self.keys]
        for at, codes in zip(self.keys, keys, strict=True):
            compare_spellings(batch, self.name, (stack, at), (stack, at), stack.table.columns[at], codes)
        groups, firsts = by_first_appearance(apart(stack, keys))
        rows = stable_order(Codes(groups, len(firsts))) if self.keeps_rows else firsts
        written: dict[int, Column] = {}
        for measure in self.measures:
            with np.errstate(all="ignore"):
                results = _measured(measure, stack, groups, firsts, batch)
            picked = rows if measure.operation in BY_ROW else groups[rows]
            written |= {at: result.take(picked) for at, result in zip(measure.writes, results, strict=True)}
        offsets = stack.offsets if self.keeps_rows else np.searchsorted(firsts, stack.offsets)
        return Stack(with_columns(stack.table.take(rows), self.fields, written), offsets)


def _measured(measure: Measure, stack: Stack, groups: Ints, firsts: Ints, batch: TransformBatch) -> list[Column]:
    """A value for each group, or for each row. A group's first error value is its result, as in Excel."""
    operation, count = measure.operation, len(firsts)
    if operation == "equal":
        cells = stack.table.columns[measure.reads]
        differs = related(cells, np.array([DIFFERENT]), cells.take(firsts[groups]))
        results = [Column.from_booleans(segments.sums(differs, groups, count) == 0)]
    else:
        cells = batch.numbers(stack, measure.reads, operation)
        if operation in BY_ROW:
            results = [
                finite(part) for part in (_shares if operation == "ratio" else _balanced)(cells.data, groups, count)
            ]
        else:
            results = [_summary(operation, cells, groups, count)]
    if not cells.has(ERROR):
        return results
    rows = np.flatnonzero(cells.mask(ERROR))
    failed, first = np.unique(groups[rows], return_index=True)
    errors = np.zeros(count, np.uint8)
    errors[failed] = cells.data[rows[first]]
    return [result.with_errors(errors[groups] if operation in BY_ROW else errors) for result in results]


def finite(numbers: Floats) -> Column:
    overflowed = ~np.isfinite(numbers)
    return Column(numbers).with_error(NUM, overflowed) if overflowed.any() else Column(numbers)


def _totals(numbers: Floats, groups: Ints, count: int) -> Floats:
    totals = segments.sums(numbers, groups, count)
    if numbers.min(initial=0) < 0:
        # 0.1 + 0.2 - 0.3 is 0: what rounding leaves of it would be a huge ratio, or a total above zero.
        totals[np.abs(totals) < segments.sums(np.abs(numbers) * 2.0**-52, groups, count)] = 0
    return totals


def _summary(operation: str, cells: Column, groups: Ints, count: int) -> Column:
    if operation == "sum":
        return finite(_totals(cells.data, groups, count))
    present = cells.mask(NUMBER)
    numbers, groups = cells.data[present], groups[present]
    sizes = np.bincount(groups, minlength=count)
    if operation == "average":
        return finite(_totals(numbers, groups, count) / sizes).with_error(DIV0, sizes == 0)
    reduction, start = _REDUCTIONS[operation]
    results = np.full(count, start)
    reduction.at(results, groups, numbers)
    return finite(np.where(sizes > 0, results, 0))


def _shares(numbers: Floats, groups: Ints, count: int) -> list[Floats]:
    totals = _totals(numbers, groups, count)[groups]
    return [np.where(totals == 0, 0, np.where(np.isfinite(totals), numbers / totals, np.nan))]


def _balanced(numbers: Floats, groups: Ints, count: int) -> list[Floats]:
    """Whole numbers by largest remainder, and how each differs from plain rounding."""
    wholes = np.floor(numbers)
    missing = round_half_away(_totals(numbers, groups, count), 0) - segments.sums(wholes, groups, count)
    # Rounded, so that 1.1 and 2.1 tie and the earlier row wins.
    order = np.lexsort((-np.round(numbers - wholes, 9), groups))
    wholes[order] += segments.spans(0, np.bincount(groups, minlength=count)) < missing[groups[order]]
    return [wholes, wholes - round_half_away(numbers, 0)]
