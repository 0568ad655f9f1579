"""A text split into an array."""

import re

import numpy as np

from pebbleflow.functions.calling import with_errors
from pebbleflow.functions.gathering import first_errors
from pebbleflow.functions.parameters import Booleans, Range, Texts, Value, Values, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.values import BLANK, CALC, NA, VALUE, Area, Column, Grids, Ints, arrow, segments
from pebbleflow.values.coerce import error_where, first_error, to_texts
from pebbleflow.values.room import make_room


@function("TEXTSPLIT", sees_errors=True)
def textsplit(
    text: Texts,
    column_delimiter: Range | None = None,
    row_delimiter: Range | None = None,
    skip_empty: Booleans = default(False),
    any_case: Wholes = default(0.0),
    padding: Values = default(NA),
) -> Value:
    """A text split at delimiters into columns, rows or both."""
    if column_delimiter is None and row_delimiter is None:
        return Column.of(VALUE)
    (across, bad_across), (down, bad_down) = _patterns(column_delimiter), _patterns(row_delimiter)
    options = (text.to_pylist(), across, down, skip_empty.tolist(), any_case.tolist())
    lanes = max(map(len, options))
    cases = list(zip(*(option * lanes if len(option) == 1 else option for option in options), strict=True))
    known = {case: _split(*case) for case in set(cases)}
    grids = _laid_out([known[case] for case in cases], padding.broadcast(lanes))
    invalid = error_where((any_case != 0) & (any_case != 1))
    errors = first_error(bad_across, bad_down, invalid, error_where(grids.sizes == 0, CALC.value))
    return with_errors(grids, None if errors is None else np.broadcast_to(errors, lanes))


def _patterns(delimiters: Area | None) -> tuple[list[str], Ints | None]:
    """For each lane, a regular expression for any of its delimiters, and what is wrong with them."""
    if delimiters is None:
        return [""], None
    grids = delimiters.grids()
    marks, bounds = to_texts(grids.packed)[0].to_pylist(), grids.offsets.tolist()
    choices = [marks[start:stop] for start, stop in zip(bounds, bounds[1:], strict=False)]
    patterns = ["|".join(re.escape(mark) for mark in dict.fromkeys(choice) if mark) for choice in choices]
    errors = first_error(first_errors(grids), error_where(np.array([not all(choice) for choice in choices])))
    which = grids.per_lane(np.arange(grids.count))
    return [patterns[grid] for grid in which.tolist()], None if errors is None else errors[which]


def _split(text: str, across: str, down: str, skip_empty: bool, any_case: float) -> list[list[str]]:
    def fragments(whole: str, pattern: str) -> list[str]:
        found = re.split(pattern, whole, flags=re.IGNORECASE if any_case else 0) if pattern else [whole]
        return [fragment for fragment in found if fragment] if skip_empty else found

    return [row for line in fragments(text, down) if (row := fragments(line, across))]


def _laid_out(tables: list[list[list[str]]], padding: Column) -> Grids:
    """A grid for each lane, with its padding at the end of short rows."""
    heights = np.array([len(table) for table in tables], np.int64)
    lengths = np.array([len(row) for table in tables for row in table], np.int64)
    widths = segments.reduce(np.maximum, lengths, segments.offsets_of(heights), 0)
    make_room(heights * widths)
    fragments = Column.from_strings(arrow.strings([fragment for table in tables for row in table for fragment in row]))
    sources = len(fragments) + segments.owners(heights * widths)
    sources[segments.spans(segments.offsets_of(np.repeat(widths, heights))[:-1], lengths)] = np.arange(len(fragments))
    padding = Column.where(padding.mask(BLANK), Column.of(""), padding)
    return Grids.from_cells(Column.concat([fragments, padding]).take(sources), heights, widths)
