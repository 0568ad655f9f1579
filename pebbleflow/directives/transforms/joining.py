"""Products and joins."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.transforms.batches import TransformBatch, check_size, executions_of
from pebbleflow.directives.transforms.codes import Codes, Index, codes_of, combined, stable_order
from pebbleflow.directives.transforms.spellings import compare_spellings
from pebbleflow.values import Column, Field, Ints, Stack, Table, segments


@dataclass(frozen=True)
class Pairing:
    """Each row beside the rows of another sheet that have its key; with no keys, beside all of them."""

    name: str
    place: str
    sheet: str
    headers: tuple[str, ...]
    # Positions on the left and on the right.
    keys: tuple[tuple[int, int], ...]
    keeps_unmatched: bool
    # The columns that each side gives, and the fields of them all.
    from_left: tuple[int, ...]
    from_right: tuple[int, ...]
    fields: tuple[Field, ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        right = batch.read(self.sheet, self.headers)
        if stack.executions != right.executions and stack.executions == 1:
            if self.keeps_unmatched:
                return self._by_left_row(batch.for_each(stack), right, batch)
            return self._by_right_row(stack, right, batch)
        return self._by_left_row(stack, right, batch)

    def _index(self, left: Stack, right: Stack, batch: TransformBatch, *, of_left: bool) -> Index:
        """One side's rows, to be found by the keys of the other."""
        known, wanted = (left, right) if of_left else (right, left)
        codes = []
        for ours, theirs in self.keys:
            sides = [(left, ours), (right, theirs)]
            keys = Column.concat([batch.key(*side, self.name) for side in (sides if of_left else sides[::-1])])
            codes.append(codes_of(keys))
            compare_spellings(batch, self.name, sides[0], sides[1], keys, codes[-1])
        if known.executions > 1:
            both = np.concatenate([executions_of(known).values, executions_of(wanted).values])
            codes.insert(0, Codes(both, known.executions))
        alike = Codes(np.zeros(len(known.table) + len(wanted.table), np.int64), 1)
        return Index(combined(codes or [alike]), len(known.table))

    def _offsets(self, counts: Ints, stack: Stack) -> Ints:
        offsets = segments.offsets_of(counts)[stack.offsets]
        check_size(np.diff(offsets), self.place)
        return offsets

    def _by_left_row(self, left: Stack, right: Stack, batch: TransformBatch) -> Stack:
        index = self._index(left, right, batch, of_left=False)
        counts = np.maximum(index.counts, 1) if self.keeps_unmatched else index.counts
        offsets = self._offsets(counts, left)
        left_rows, right_rows = index.pairs()
        added = [right.table.columns[at].take(right_rows) for at in self.from_right]
        if len(left_rows) < offsets[-1]:
            left_rows, matched = segments.owners(counts), np.repeat(index.counts > 0, counts)
            added = [Column.scatter(len(matched), [(matched, column)]) for column in added]
        unmoved = len(left_rows) == len(counts) and counts.all()
        return self._joined(left.table if unmoved else left.table.take(left_rows), added, offsets)

    def _by_right_row(self, left: Stack, right: Stack, batch: TransformBatch) -> Stack:
        """The left side is shared: only the rows that each execution matches are copied."""
        index = self._index(left, right, batch, of_left=True)
        offsets = self._offsets(index.counts, right)
        right_rows, left_rows = index.pairs()
        owners = Codes(segments.owners(np.diff(offsets)), right.executions)
        order = stable_order(combined([owners, Codes(left_rows, len(left.table))]))
        added = [right.table.columns[at].take(right_rows[order]) for at in self.from_right]
        return self._joined(left.table.take(left_rows[order]), added, offsets)

    def _joined(self, left: Table, added: list[Column], offsets: Ints) -> Stack:
        return Stack(Table(self.fields, (*(left.columns[at] for at in self.from_left), *added)), offsets)
