"""One text found in another. The ...B forms are the same as the others in the en-US locale."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.matching.criteria import wildcard_expression
from pebbleflow.functions.parameters import Texts, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.text.batches import (
    Characters,
    each_distinct,
    emptied,
    is_constant,
    joined,
    lanes_of_each,
    texts_unless,
    too_long,
)
from pebbleflow.values import VALUE, Column, Floats, Ints, arrow
from pebbleflow.values.compare import fold

_LONGEST_PATTERN = 255


def first_positions(sought: pa.Array, texts: pa.Array) -> Ints:
    """Where each text first holds what is sought in it, from 0; -1 if it does not."""
    if is_constant(sought):
        indices = arrow.to_numpy(pc.find_substring(texts, sought[0].as_py()))
    else:
        indices = each_distinct(bytes.find, texts.cast(pa.binary()), sought.cast(pa.binary())).data.astype(np.int64)
    return _as_positions(indices, texts)


def _as_positions(byte_offsets: Ints, texts: pa.Array) -> Ints:
    return np.where(byte_offsets < 0, -1, Characters(texts).positions(byte_offsets))


def _from_start(within: pa.Array, start: Floats) -> tuple[pa.Array, Floats]:
    """Each text from its start on, and the position of that; 0 for a start outside the text."""
    characters = Characters(within)
    if (start == 1).all():
        return within, start
    rest = characters.cut(start - 1, characters.lengths)
    return rest, (characters.lengths - Characters(rest).lengths + 1) * (
        (start >= 1) & (start <= characters.lengths + 1)
    )


@function("FIND", "FINDB")
def find(sought: Texts, within: Texts, start: Wholes = default(1.0, empty=0.0)) -> Column:
    """The position of one text in another, in the same case."""
    rest, first = _from_start(within, start)
    found = first_positions(sought, rest)
    return Column(first + found).with_error(VALUE, (found < 0) | (first == 0))


@function("SEARCH", "SEARCHB")
def search(sought: Texts, within: Texts, start: Wholes = default(1.0, empty=0.0)) -> Column:
    """The position of one text in another, in any case, with the wildcards * and ?."""
    rest, first = _from_start(within, start)
    patterns, rest = fold(sought), fold(rest)
    found = first_positions(patterns, rest)
    too_wordy = Characters(patterns).lengths > _LONGEST_PATTERN
    wild = np.flatnonzero(arrow.to_numpy(pc.match_substring_regex(patterns, "[*?~]")) & ~too_wordy)
    for pattern, lanes in lanes_of_each(Column.from_strings(patterns).take(wild)):
        texts = rest.take(arrow.from_numpy(wild[lanes]))
        indices = pc.find_substring_regex(texts, wildcard_expression(pattern))
        found[wild[lanes]] = _as_positions(arrow.to_numpy(indices), texts)
    return Column(first + found).with_error(VALUE, (found < 0) | (first == 0) | too_wordy)


@function("SUBSTITUTE")
def substitute(text: Texts, old: Texts, new: Texts, instance: Wholes | None = None) -> Column:
    """A text with a part replaced wherever it occurs, or at one of its occurrences."""
    if instance is not None:
        return _substitute_one(text, old, new, instance)
    is_uniform = is_constant(old) and is_constant(new) and old[0].as_py() != ""
    if is_uniform:
        counts = arrow.to_numpy(pc.count_substring(text, old[0].as_py()))
    else:
        counts = each_distinct(lambda text, old: text.count(old) if old else 0, text, old).data
    invalid = too_long(Characters(text).lengths + counts * (Characters(new).lengths - Characters(old).lengths))
    text = emptied(text, invalid)
    if is_uniform:
        return texts_unless(pc.replace_substring(text, old[0].as_py(), new[0].as_py()), invalid)
    replaced = each_distinct(lambda text, old, new: text.replace(old, new) if old else text, text, old, new)
    return replaced.with_error(VALUE, invalid)


def _substitute_one(text: pa.Array, old: pa.Array, new: pa.Array, instance: Floats) -> Column:
    def index(text: bytes, old: bytes, instance: float) -> float:
        # Here, unlike when all are replaced, occurrences may overlap: "aaa" holds "aa" twice.
        found = -1
        for _ in range(int(instance) if old else 0):
            if (found := text.find(old, found + 1)) < 0:
                break
        return found

    indices = each_distinct(index, text.cast(pa.binary()), old.cast(pa.binary()), instance).data.astype(np.int64)
    characters, start = Characters(text), _as_positions(indices, text)
    absent = start < 0
    removed = Characters(old).lengths * ~absent
    invalid = (instance < 1) | too_long(characters.lengths - removed + Characters(new).lengths * ~absent)
    parts = [characters.cut(0, start), emptied(new, absent | invalid), characters.cut(start + removed, np.inf)]
    return texts_unless(joined(parts), invalid)
