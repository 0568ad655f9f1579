"""A sheet's planned transforms, run on a batch."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.batch import Arguments, Fault, Tables
from pebbleflow.directives.syntax import CellReference
from pebbleflow.directives.transforms.batches import TransformBatch, TransformStep
from pebbleflow.values import Field, Stack, Table, segments


@dataclass(frozen=True)
class Pipeline:
    """A sheet's transforms, in their order. It can be pickled."""

    sources: tuple[str, ...]
    arguments: tuple[CellReference, ...]
    # All the columns that it gives, and those that its transforms write, for which the sheet must have headers.
    fields: tuple[Field, ...]
    written: tuple[str, ...]
    # Each sheet of `from`, with the headers that are taken from it.
    stacked: tuple[tuple[str, tuple[str, ...]], ...]
    # These treat each row alone, so a shared sheet goes through them before it is copied for each execution.
    before_stacking: tuple[TransformStep, ...]
    after_stacking: tuple[TransformStep, ...]

    def apply(self, tables: Tables, arguments: Arguments, executions: int) -> tuple[Stack, list[Fault], dict[str, str]]:
        """A segment for each execution. Raises BatchTooLarge where fewer executions at a time would need less memory.

        Last come the warnings: the first of each kind, under a name that is the same in every batch.
        """
        batch = TransformBatch(tables, arguments, executions)
        parts = [_through(self.before_stacking, batch.read(*source), batch) for source in self.stacked]
        stack = batch.for_each(_through(self.after_stacking, _stacked(parts, batch), batch))
        return Stack(Table(self.fields, stack.table.columns), stack.offsets), batch.faults, batch.warnings


def _through(steps: tuple[TransformStep, ...], stack: Stack, batch: TransformBatch) -> Stack:
    for step in steps:
        stack = step.apply(stack, batch)
    return stack


def _stacked(parts: list[Stack], batch: TransformBatch) -> Stack:
    if len(parts) == 1:
        return parts[0]
    if all(part.executions == 1 for part in parts):
        return Stack.single(Table.concat([part.table for part in parts]))
    by_part = Stack.concat([batch.for_each(part) for part in parts])
    by_execution = by_part.take(np.arange(by_part.executions).reshape(len(parts), -1).T.ravel())
    return Stack(by_execution.table, segments.offsets_of(by_part.sizes.reshape(len(parts), -1).sum(axis=0)))
