"""Parts of a text, by position. The ...B forms are the same as the others in the en-US locale."""

import numpy as np

from pebbleflow.functions.parameters import Numbers, Texts, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.text.batches import Characters, emptied, joined, texts_unless, too_long
from pebbleflow.values import Column, Floats


@function("LEN", "LENB")
def len_(text: Texts) -> Floats:
    """The number of characters in a text."""
    return Characters(text).lengths.astype(np.float64)


@function("LEFT", "LEFTB")
def left(text: Texts, count: Numbers = default(1.0, empty=0.0)) -> Column:
    """The first characters of a text."""
    return texts_unless(Characters(text, pairs=False).cut(0, np.floor(count)), count < 0)


@function("RIGHT", "RIGHTB")
def right(text: Texts, count: Numbers = default(1.0, empty=0.0)) -> Column:
    """The last characters of a text."""
    characters = Characters(text, pairs=False)
    return texts_unless(characters.cut(characters.lengths - np.floor(count), characters.lengths), count < 0)


@function("MID", "MIDB")
def mid(text: Texts, start: Numbers, count: Numbers) -> Column:
    """The characters of a text from a position on."""
    first = np.floor(start) - 1
    return texts_unless(Characters(text).cut(first, first + np.floor(count)), (start < 1) | (count < 0))


@function("REPLACE", "REPLACEB")
def replace(text: Texts, start: Numbers, count: Numbers, new: Texts) -> Column:
    """A text with the characters at a position replaced."""
    characters, first = Characters(text), np.floor(start) - 1
    removed = np.clip(characters.lengths - first, 0, np.floor(count))
    invalid = (start < 1) | (count < 0) | too_long(characters.lengths - removed + Characters(new).lengths)
    parts = [characters.cut(0, first), emptied(new, invalid), characters.cut(first + removed, characters.lengths)]
    return texts_unless(joined(parts), invalid)
