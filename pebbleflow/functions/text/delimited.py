"""The text before or after a delimiter."""

import re
from itertools import islice

import numpy as np
import pyarrow as pa

from pebbleflow.functions.gathering import first_errors
from pebbleflow.functions.parameters import Numbers, Range, Texts, Values, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.text.batches import Characters, each_distinct, length_of
from pebbleflow.functions.text.searching import first_positions
from pebbleflow.values import BLANK, NA, VALUE, Column, Floats, Grids, Ints, arrow, segments
from pebbleflow.values.coerce import to_texts
from pebbleflow.values.compare import fold
from pebbleflow.values.scalars import LONGEST_TEXT


@function("TEXTBEFORE", summary="The part of a text before a delimiter.", sees_errors=True, after=False)
@function("TEXTAFTER", summary="The part of a text after a delimiter.", sees_errors=True, after=True)
def _cut(
    text: Texts,
    delimiter: Range,
    instance: Numbers | None = None,
    any_case: Wholes = default(0.0),
    match_end: Wholes = default(0.0),
    if_not_found: Values = default(NA),
    *,
    after: bool,
) -> Column:
    grids = delimiter.grids()
    lanes = grids.lanes if len(text) == 1 else len(text)
    text = text if len(text) == lanes else pa.repeat(text[0], lanes)
    characters, marks = Characters(text), to_texts(grids.packed)[0]
    wanted = np.ones(1) if instance is None else np.clip(np.floor(instance), -2 * LONGEST_TEXT, 2 * LONGEST_TEXT)
    options = [np.broadcast_to(option, lanes) for option in (wanted, any_case, match_end)]
    edges = _edges(text, marks, grids, *options, after=after)
    fragments = characters.cut(edges, characters.lengths) if after else characters.cut(0, edges)
    invalid = (wanted == 0) | ~np.isin(any_case, (0, 1)) | ~np.isin(match_end, (0, 1))
    if instance is not None:
        shortest = grids.per_lane(segments.reduce(np.minimum, Characters(marks).lengths, grids.offsets, 0))
        invalid = invalid | (np.maximum(np.abs(wanted), shortest) > characters.lengths)
    fallback = Column.where(if_not_found.mask(BLANK), Column.of(""), if_not_found)
    result = Column.where(edges < 0, fallback, Column.from_strings(fragments)).with_error(VALUE, invalid)
    failed = first_errors(grids)
    return result.with_errors(None if failed is None else grids.per_lane(failed))


def _edges(
    text: pa.Array, marks: pa.Array, grids: Grids, instance: Floats, any_case: Floats, match_end: Floats, *, after: bool
) -> Ints:
    """The position at which the wanted delimiter ends, or begins; -1 if there is none."""
    which = np.broadcast_to(grids.per_lane(np.arange(grids.count)), len(text))
    if (grids.sizes == 1).all() and (instance == 1).all() and not any_case.any():
        sought = marks.take(arrow.from_numpy(which))
        starts = first_positions(sought, text)
        missing = np.where(match_end == 1, Characters(text).lengths, -1)
        return np.where(starts < 0, missing, starts + after * Characters(sought).lengths)
    spellings = marks.to_pylist(), fold(marks).to_pylist()

    def edge(text: str, folded: str, grid: int, instance: float, any_case: float, match_end: float) -> float:
        choices = spellings[any_case == 1][grids.offsets[grid] : grids.offsets[grid + 1]]
        span = _span(folded if any_case else text, choices, int(instance), match_end == 1)
        return -1 if span is None else length_of(text[: span[after]])

    return each_distinct(edge, text, fold(text), which, instance, any_case, match_end).data.astype(np.int64)


def _span(text: str, delimiters: list[str], instance: int, match_end: bool) -> tuple[int, int] | None:
    """Where a delimiter occurs for the nth time; from the end, for a negative instance."""
    if instance < 0:
        mirrored = _span(text[::-1], [delimiter[::-1] for delimiter in delimiters], -instance, match_end)
        return mirrored and (len(text) - mirrored[1], len(text) - mirrored[0])
    if not any(delimiters) or not instance:
        return 0, 0
    matches = re.finditer("|".join(re.escape(delimiter) for delimiter in delimiters if delimiter), text)
    spans = [found.span() for found in islice(matches, instance)] + [(len(text), len(text))] * match_end
    return spans[instance - 1] if instance <= len(spans) else None
