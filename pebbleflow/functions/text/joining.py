"""Texts joined and repeated."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.gathering import first_errors
from pebbleflow.functions.parameters import Booleans, Range, Texts, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.text.batches import Characters, emptied, is_constant, joined, texts_unless, too_long
from pebbleflow.values import Column, Grids, Ints, Mask, arrow, segments
from pebbleflow.values.coerce import first_error, to_text_column
from pebbleflow.values.grids import align
from pebbleflow.values.scalars import LONGEST_TEXT


@function("CONCATENATE")
def concatenate(first: Texts, *others: Texts) -> Column:
    """Texts joined into one."""
    texts = [first, *others]
    invalid = too_long(np.sum([Characters(text).lengths for text in texts], axis=0))
    return texts_unless(joined([emptied(text, invalid) for text in texts]), invalid)


@function("REPT")
def rept(text: Texts, count: Wholes) -> Column:
    """A text repeated a number of times."""
    lengths = Characters(text).lengths
    invalid = (count < 0) | too_long(lengths * np.maximum(count, 0))
    counts = np.where(invalid | (lengths == 0), 0, count).astype(np.int64)
    return texts_unless(pc.binary_repeat(text, arrow.from_numpy(counts)), invalid)


@function("CONCAT")
def concat(first: Range, *others: Range) -> Column:
    """The texts of values and ranges, joined into one."""
    return textjoin(Grids.from_rows([[""]]), np.array([True]), first, *others)


@function("TEXTJOIN")
def textjoin(delimiter: Range, skip_empty: Booleans = default(True), *ranges: Range) -> Column:
    """The texts of values and ranges, joined with a delimiter, or with several in turn."""
    choice = Grids.from_column(Column.from_booleans(skip_empty[:1] if is_constant(skip_empty) else skip_empty))
    choice, delimiters, *parts = align(choice, delimiter.grids(), *(area.grids() for area in ranges))
    skips = choice.packed.data != 0
    items, owners, errors = _items([_with_needed_tail(part, skips) for part in parts], skips)
    marks = to_text_column(delimiters.packed)[0]
    errors = first_error(first_errors(delimiters), errors)

    # Each item has a delimiter before it: the empty text, for the first of a result.
    counts = np.bincount(owners, minlength=len(skips))
    ranks, sizes = segments.spans(0, counts), delimiters.sizes[owners]
    turns = delimiters.offsets[owners] + (ranks - 1) % np.maximum(sizes, 1)
    before = Column.concat([marks, Column.of("")]).take(np.where((ranks > 0) & (sizes > 0), turns, len(marks)))
    invalid = too_long(segments.sums(_lengths(before) + _lengths(items), owners, len(skips)))
    kept = ~invalid[owners]
    fragments = joined([_strings(before.take(kept)), _strings(items.take(kept))])
    lists = pa.LargeListArray.from_arrays(arrow.from_numpy(segments.offsets_of(counts * ~invalid)), fragments)
    return choice.per_lane(texts_unless(pc.binary_join(lists, arrow.scalar("")), invalid).with_errors(errors))


def _items(parts: list[Grids], skips: Mask) -> tuple[Column, Ints, Ints | None]:
    """The texts to join in order, the result that each belongs to, and each result's first error."""
    items, owners, errors = [], [np.empty(0, np.int64)], None
    for part in parts:
        texts = to_text_column(part.packed)[0]
        kept = ~skips[part.owners] | (_lengths(texts) > 0)
        items.append(texts.take(kept))
        owners.append(part.owners[kept])
        errors = first_error(errors, first_errors(part))
    owner = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    return Column.concat(items).take(order), owner[order], errors


def _with_needed_tail(grids: Grids, skips: Mask) -> Grids:
    """A whole column's unused rows count unless they are empty and skipped. Enough to overfill a cell will do."""
    if grids.tails is None:
        return grids
    needed = ~skips
    if grids.tails_repeat:
        widths = np.minimum(grids.widths, grids.sizes)
        last_rows = grids.cells.take(segments.spans(grids.starts + grids.sizes - widths, widths))
        needed |= segments.sums(_lengths(to_text_column(last_rows)[0]), segments.owners(widths), grids.count) > 0
    return grids.padded(grids.heights + needed * (LONGEST_TEXT + 2))


def _lengths(texts: Column) -> Ints:
    texts = texts.trimmed()
    return Characters(texts.texts).lengths[texts.text_codes()] if len(texts) else np.empty(0, np.int64)


def _strings(texts: Column) -> pa.Array:
    return texts.texts.take(arrow.from_numpy(texts.text_codes())) if len(texts) else arrow.strings([])
