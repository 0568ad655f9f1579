"""The inputs of a workflow that runs in rounds: read once, replaced by what a round gives, and filtered by key."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pebbleflow.ir.program import Input
from pebbleflow.runner.pipeline.driver import Supplier
from pebbleflow.runner.pipeline.groups import keys_of
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.spill import Scratch, SpilledRows, SpillFile, size_of
from pebbleflow.values import Column, Mask, Table
from pebbleflow.values.compare import factorize
from pebbleflow.workflow.planner.plan import Step


class HeldRows:
    """Parts of a table that can be read many times. Those that do not fit in memory go to disk."""

    def __init__(self, scratch: Scratch, parts: Iterable[Rows] = ()) -> None:
        self._file, self._limit, self._size = SpillFile(scratch), scratch.limit, 0
        self._parts: list[Rows | SpilledRows] = []
        for rows in parts:
            self.append(rows)

    def append(self, rows: Rows) -> None:
        if len(rows):
            self._size += size_of(rows)
            self._parts.append(rows if self._size <= self._limit else self._file.write(rows))

    def __iter__(self) -> Iterator[Rows]:
        return (self._file.read(part) if isinstance(part, SpilledRows) else part for part in self._parts)

    def discard(self) -> None:
        self._parts, self._size = [], 0
        self._file.clear()


class RoundInputs:
    """Supplies the driver of each round."""

    def __init__(self, binding: Supplier, steps: Sequence[Step], scratch: Scratch) -> None:
        self._scratch = scratch
        self.parameters, self.source_of = binding.parameters, binding.source_of
        self.save_output = binding.save_output
        self._held = {
            (s.name, input.name): HeldRows(scratch, binding.rows(s, input)) for s in steps for input in s.open_inputs
        }
        # What the last round's workflow-filter sheets held.
        self.filters: list[Table] = []

    def rows(self, step: Step, input: Input) -> Iterator[Rows]:
        filters = self._filters_of(input)
        for rows in self._held[step.name, input.name]:
            yield _where(rows, _passing(rows.table, filters)) if filters else rows

    def fraction_read(self, input: Input) -> float:
        """All was read before the first round, so there is nothing to estimate from."""
        return 0.0

    def carry(self, step: Step, input: Input, new: Iterable[Rows]) -> None:
        """Replace the input's rows. Those that the filters kept out of the round stay, unless `new` has their key."""
        old = self._held[step.name, input.name]
        held = self._held[step.name, input.name] = HeldRows(self._scratch)
        filters = self._filters_of(input)
        names = list(dict.fromkeys(name for keys in filters for name in keys.names))
        new_keys = [keys_of(Table.empty(input.sample.fields), names)]
        for rows in new:
            rows = rows.with_fields(input.sample.fields)
            held.append(rows)
            new_keys.append(keys_of(rows.table, names))
        if filters:
            replaced = Table.concat(new_keys)
            for rows in old:
                held.append(_where(rows, ~(_passing(rows.table, filters) | _passing(rows.table, [replaced]))))
        old.discard()

    def _filters_of(self, input: Input) -> list[Table]:
        return [keys for keys in self.filters if has_columns(input, keys.names)]


def has_columns(input: Input, names: Iterable[str]) -> bool:
    return all(input.sample.position(name) is not None for name in names)


def _passing(table: Table, filters: Sequence[Table]) -> Mask:
    """The rows that equal some row of each filter, in that filter's columns."""
    passing = np.ones(len(table), bool)
    for keys in filters:
        codes, _ = factorize([Column.concat([keys[name], table[name]]) for name in keys.names])
        # Rows are numbered by first appearance, so the keys have the lowest numbers.
        passing &= codes[len(keys) :] <= codes[: len(keys)].max(initial=-1)
    return passing


def _where(rows: Rows, wanted: Mask) -> Rows:
    return rows.take(np.flatnonzero(wanted))
