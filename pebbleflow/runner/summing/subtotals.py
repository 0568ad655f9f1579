"""What is left of a sheet's rows once they are summed by key. These are pure functions, and their results pickle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.wording import counted
from pebbleflow.io.plain_values import value_text
from pebbleflow.memory import budget
from pebbleflow.runner.summing.bins import Bins, bins_of, key_codes
from pebbleflow.runner.summing.exact import ExactSums
from pebbleflow.values import ERROR, NUMBER, Column, Field, Floats, Ints, Stack, Table
from pebbleflow.values.coerce import empty_cells
from pebbleflow.workflow.planner.summing import STRAYS, Summing

_EXTREMES = {"min": (np.minimum, np.inf), "max": (np.maximum, -np.inf)}
# Subtotals wait to be merged until they have this many keys, or as many as those that are merged already.
_FEW_KEYS = 1 << 16
# An exact sum has about six digits.
_BYTES_OF_A_SUM = 24


@dataclass(frozen=True, eq=False)
class _Measures:
    """Of one column, for each key."""

    sums: ExactSums
    # Rows that hold no number. None if there are none.
    gaps: Ints | None
    extremes: dict[str, Floats]
    # How many of the gaps are not empty, and the first of those.
    strays: Ints | None = None
    first_stray: str = ""


@dataclass(frozen=True, eq=False)
class Subtotals:
    """For each spelling of a key, in order of first appearance: its number of rows, and each column's measures."""

    keys: Table
    counts: Ints
    columns: tuple[_Measures, ...]

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return self.keys.size + len(self) * (8 + _BYTES_OF_A_SUM * len(self.columns))


def subtotals_of(summing: Summing, stack: Stack, of_executions: Table | None = None) -> Subtotals:
    """Of a stack that has rows. The keys that it lacks are in `of_executions`, which has a row for each execution."""
    table, filled = stack.table, np.flatnonzero(stack.sizes)
    own = [key for key in summing.keys if table.position(key.name) is not None]
    shared = [key for key in summing.keys if key not in own]
    bins = bins_of(stack.sizes[filled], _only(table, own), _only(of_executions or table, shared).take(filled))
    columns = tuple(_measured(summing, one, table[one.name], bins) for one in summing.summed)
    subtotals = Subtotals(_only(bins.keys, summing.keys), bins.sizes, columns)
    return merged(summing, [subtotals]) if bins.width else subtotals


def of_no_rows(summing: Summing, keys: Table, count: int) -> Subtotals:
    """So many keys, each with nothing to sum."""
    extremes = {name: np.full(count, start) for name, (_, start) in _EXTREMES.items()}
    nothing = _Measures(ExactSums(count, {}), None, extremes)
    return Subtotals(keys, np.zeros(count, np.int64), (nothing,) * len(summing.summed))


def merged(summing: Summing, parts: Sequence[Subtotals], *, ignore_case: bool = False) -> Subtotals:
    """Of the rows of these parts, one after another."""
    keys, counts = Table.concat([part.keys for part in parts]), np.concatenate([part.counts for part in parts])
    all_codes, firsts = key_codes(keys, len(counts), ignore_case=ignore_case)
    _check_fits(summing, len(firsts))
    codes, length = np.split(all_codes, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64)), len(firsts)

    def folded(operation: np.ufunc, arrays: Sequence[np.ndarray | None], start: float) -> np.ndarray:
        into = np.full(length, start)
        for array, these in zip(arrays, codes, strict=True):
            if array is not None:
                operation.at(into, these, array)
        return into

    def counts_of(arrays: Sequence[Ints | None]) -> Ints | None:
        return None if all(one is None for one in arrays) else folded(np.add, arrays, 0)

    def column(measures: Sequence[_Measures]) -> _Measures:
        return _Measures(
            ExactSums.gathered([one.sums for one in measures], codes, length),
            counts_of([one.gaps for one in measures]),
            {
                name: folded(operation, [one.extremes[name] for one in measures], start)
                for name, (operation, start) in _EXTREMES.items()
                if name in summing.also
            },
            counts_of([one.strays for one in measures]),
            next((one.first_stray for one in measures if one.strays is not None), ""),
        )

    columns = tuple(map(column, zip(*(part.columns for part in parts), strict=True)))
    return Subtotals(_only(keys.take(firsts), summing.keys), folded(np.add, [p.counts for p in parts], 0), columns)


@dataclass(eq=False)
class RunningTotals:
    """Takes subtotals in the order of their rows. Its time and memory grow with the keys, and not with the rows."""

    summing: Summing
    parts: list[Subtotals] = field(default_factory=list)
    _waiting: int = 0

    def add(self, subtotals: Subtotals) -> None:
        # A part costs as much as some hundred keys, however few it has.
        self._waiting += len(subtotals) + 256 if self.parts else 0
        self.parts.append(subtotals)
        if self._waiting > max(_FEW_KEYS, len(self.parts[0])):
            self.parts, self._waiting = [merged(self.summing, self.parts)], 0


def totals_of(summing: Summing, parts: Sequence[Subtotals]) -> tuple[Table, list[str]]:
    """The finished sheet, and what to warn of. With no keys it has one row, even if there was nothing to sum."""
    if not parts:
        if summing.keys:
            return Table.empty(summing.fields), []
        parts = [of_no_rows(summing, Table.empty(()), 1)]
    whole, warnings = merged(summing, parts, ignore_case=True), []
    columns = [*whole.keys.columns, *[Column(whole.counts)] * ("count" in summing.also)]
    for one, measures in zip(summing.summed, whole.columns, strict=True):
        if not np.isfinite(sums := measures.sums.rounded()).all():
            raise _too_large(summing, one)
        numbers = whole.counts if measures.gaps is None else whole.counts - measures.gaps
        strays = np.zeros_like(numbers) if measures.strays is None else measures.strays
        figures = {"mean": sums / np.maximum(numbers, 1), STRAYS: strays, **measures.extremes}
        # Adding 0.0 makes -0.0 into 0.0. Which of them is the least would depend on their order.
        further, blanks = [Column(figures[name] + 0.0) for name in summing.for_each_column], Column.blanks(len(sums))
        # A column whose sample did not show its type may prove to be one of labels.
        columns.append(blanks if strays.any() and not numbers.any() else Column(sums))
        columns += [Column.where(numbers > 0, figure, blanks) for figure in further]
        if strays.any():
            warnings.append(
                f'"{one.name}" has text, TRUE or FALSE in {counted(int(strays.sum()), "row")}, which its totals leave '
                f'out, as SUM does. The first is "{measures.first_stray}".'
            )
    return Table(summing.fields, tuple(columns)), warnings


def _check_fits(summing: Summing, keys: int) -> None:
    # For each key: its place in a hash table, its values in the sheet, and its sums.
    size = keys * (64 + 8 * len(summing.fields) + _BYTES_OF_A_SUM * len(summing.summed))
    fix = "Sum by fewer columns, or by columns with fewer values."
    budget().check(size, f"The totals of {keys:,} keys", place=summing.output, fix=fix)


def _only(table: Table, fields: Sequence[Field]) -> Table:
    return Table(tuple(fields), tuple(table[one.name].trimmed() for one in fields))


def _measured(summing: Summing, one: Field, column: Column, bins: Bins) -> _Measures:
    is_number, gaps, strays = None, None, None
    first_stray = ""
    if not column.only(NUMBER):
        if column.has(ERROR):
            raise PebbleflowError(
                f'"{one.name}" holds {column.item(int(column.mask(ERROR).argmax()))}, so it has no total.',
                place=summing.sheet,
                fix="Mend the formula, or catch the error with IFERROR.",
            )
        is_number = column.mask(NUMBER)
        gaps = bins.folded(np.add, (~is_number).astype(np.int64), 0)
        if (is_stray := ~(is_number | empty_cells(column))).any():
            strays = bins.folded(np.add, is_stray.astype(np.int64), 0)
            first_stray = value_text(column.item(int(is_stray.argmax())), one)

    def numbers(otherwise: float) -> Floats:
        return column.data if is_number is None else np.where(is_number, column.data, otherwise)

    try:
        sums = ExactSums.of(numbers(0), bins)
    except OverflowError:
        raise _too_large(summing, one) from None
    extremes = {
        name: bins.folded(operation, numbers(start), start)
        for name, (operation, start) in _EXTREMES.items()
        if name in summing.also
    }
    return _Measures(sums, gaps, extremes, strays, first_stray)


def _too_large(summing: Summing, one: Field) -> PebbleflowError:
    cause = f'A total of "{one.name}" is past the largest number that Excel can hold.'
    return PebbleflowError(cause, place=summing.sheet, fix="Check the column's formula and its data.")
