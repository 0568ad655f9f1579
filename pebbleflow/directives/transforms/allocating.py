"""Filling targets from sources. Each row pairs a source with a target that it may fill."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.transforms.batches import TransformBatch, apart, kept, with_columns
from pebbleflow.directives.transforms.codes import Codes, by_first_appearance, codes_of, stable_order
from pebbleflow.values import Column, Field, Floats, Ints, Mask, Stack, segments
from pebbleflow.values.coerce import shown

ADDED = ("source-ratio", "source-amount", "target-ratio", "target-amount")
# What is left of an amount is rounding error when it is below this share of it.
_DUST = 1e-14


@dataclass(frozen=True, eq=False)
class _Side:
    # For each row, the number of its source or target, and that one's whole amount.
    ids: Ints
    amounts: Floats
    firsts: Ints


@dataclass(frozen=True)
class Allocating:
    name: str
    # The positions of an id and its amount.
    source: tuple[int, int]
    target: tuple[int, int]
    writes: tuple[int, ...]
    fields: tuple[Field, ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        source, target = self._side(stack, *self.source, batch), self._side(stack, *self.target, batch)
        rows, moved, is_rest = _relieved(source, target) if self.name == "relieve" else _apportioned(source, target)
        of_source, of_target = (
            Column(np.divide(moved, whole, out=np.zeros(len(moved)), where=whole != 0))
            for whole in (source.amounts[rows], target.amounts[rows])
        )
        filled = [Column.where(is_rest, Column.blanks(len(rows)), column) for column in (of_target, Column(moved))]
        written = dict(zip(self.writes, [of_source, Column(moved), *filled], strict=True))
        stack = kept(stack, rows)
        return Stack(with_columns(stack.table, self.fields, written), stack.offsets)

    def _side(self, stack: Stack, id_at: int, amount_at: int, batch: TransformBatch) -> _Side:
        names, headers = batch.key(stack, id_at, self.name), stack.table.names
        ids, firsts = by_first_appearance(apart(stack, [codes_of(names)]))
        batch.key(stack, amount_at, self.name)
        amounts = batch.numbers(stack, amount_at, self.name)
        batch.refuse(
            stack.offsets,
            amounts.data < 0,
            lambda row: (
                f'{self.name} cannot allocate the {shown(amounts.item(row))} in "{headers[amount_at]}".',
                "Give the amounts as numbers of zero or more.",
            ),
        )
        batch.refuse(
            stack.offsets,
            amounts.data != amounts.data[firsts][ids],
            lambda row: (
                f'{shown(names.item(row))} in "{headers[id_at]}" has more than one "{headers[amount_at]}".',
                "Give each source and each target an id of its own.",
            ),
        )
        return _Side(ids, amounts.data, firsts)


def _relieved(source: _Side, target: _Side) -> tuple[Ints, Floats, Mask]:
    """The rows that come out, the amount of each, and which hold what a source has left."""
    has, needs = source.amounts[source.firsts].tolist(), target.amounts[target.firsts].tolist()
    has_dust, needs_dust = [amount * _DUST for amount in has], [amount * _DUST for amount in needs]
    moved = np.zeros(len(source.ids))
    # A filter may have left any pairs, so each row depends on all those before it.
    for row, (giver, taker) in enumerate(zip(source.ids.data, target.ids.data, strict=True)):
        if has[giver] > has_dust[giver] and needs[taker] > needs_dust[taker]:
            moved[row] = amount = min(has[giver], needs[taker])
            has[giver] -= amount
            needs[taker] -= amount
    lasts = np.zeros(len(has), np.int64)
    np.maximum.at(lasts, source.ids, np.arange(len(moved)))
    used, left = np.flatnonzero(moved), np.greater(has, has_dust)
    rows = np.concatenate([used, lasts[left]])
    order = np.argsort(rows, kind="stable")
    return rows[order], np.concatenate([moved[used], np.array(has)[left]])[order], order >= len(used)


def _apportioned(source: _Side, target: _Side) -> tuple[Ints, Floats, Mask]:
    count = len(source.ids)
    order = stable_order(Codes(source.ids, len(source.firsts)))
    offsets = segments.offsets_of(np.bincount(source.ids))
    asked_before = np.roll(segments.running(np.add, target.amounts[order], offsets), 1)
    asked_before[offsets[:-1]] = 0
    left = source.amounts.copy()
    left[order] -= asked_before
    moved = np.where(left > source.amounts * _DUST, np.minimum(left, target.amounts), 0)
    return np.arange(count), moved, np.zeros(count, bool)
