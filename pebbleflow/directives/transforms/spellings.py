"""Notices keys that differ only by case or outer spaces. Only keys of one execution are compared."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.directives.transforms.batches import TransformBatch, executions_of
from pebbleflow.directives.transforms.codes import Codes, combined, compact
from pebbleflow.values import TEXT, Column, Ints, Stack, arrow
from pebbleflow.values.compare import fold

# A table, and the position of its key column.
Side = tuple[Stack, int]


def compare_spellings(
    batch: TransformBatch, directive: str, left: Side, right: Side, keys: Column, codes: Codes
) -> None:
    """Warn of the first left key that the right spells otherwise. `keys` are those of both, with their `codes`."""
    batch.compared_keys += 1
    if not keys.has(TEXT):
        return
    header = left[0].table.names[left[1]]
    for by_case in _possible_differences(keys, codes):
        if twins := _first_twins(left, right, by_case):
            difference = "case, and count as one" if by_case else "outer spaces, and count as two"
            text = f'{header} keys "{twins[0]}" and "{twins[1]}" differ only by {difference} in {directive}'
            batch.warnings[f"{batch.compared_keys:04} {difference}"] = text


def _possible_differences(keys: Column, codes: Codes) -> Iterator[bool]:
    """True for case, False for spaces. It is quick, so that clean keys cost little."""
    if _may_differ_by_case(keys, codes):
        yield True
    texts = keys.trimmed().texts
    if not pc.utf8_trim_whitespace(texts).equals(texts):
        yield False


def _may_differ_by_case(keys: Column, codes: Codes) -> bool:
    if len(keys.texts) * 8 < len(keys):
        return len(pc.unique(fold(keys.texts))) < len(pc.unique(keys.texts))
    # Many texts are dear to hash again, so each is compared with another that has its code.
    (values, span), spellings = compact(codes), keys.text_codes()
    if not keys.only(TEXT):
        values, spellings = values[keys.mask(TEXT)], spellings[keys.mask(TEXT)]
    usual = np.empty(span, np.int64)
    usual[values] = spellings
    rows = np.flatnonzero(usual[values] != spellings)
    own, other = (keys.texts.take(arrow.from_numpy(these)) for these in (spellings[rows], usual[values[rows]]))
    return not own.equals(other)


def _first_twins(left: Side, right: Side, by_case: bool) -> tuple[str, str] | None:
    """The first of the first execution that has any, so that batching makes no difference."""
    if left[0].executions < right[0].executions:
        if not (found := _twin_rows(right, left, by_case)):
            return None
        execution = int(executions_of(right[0]).values[found[0]])
        right = right[0].slice(execution, execution + 1), right[1]
    if not (found := _twin_rows(left, right, by_case)):
        return None
    return str(_column(left).item(found[0])), str(_column(right).item(found[1]))


def _twin_rows(wanted: Side, known: Side, by_case: bool) -> tuple[int, int] | None:
    """The first wanted row that has a twin among the known rows, and its first twin."""
    count, both = len(wanted[0].table), Column.concat([_column(wanted), _column(known)]).trimmed()
    if not both.has(TEXT):
        return None
    rows, folded = np.flatnonzero(both.mask(TEXT)), fold(both.texts)
    exact, loose = (both.texts, folded) if by_case else (folded, pc.utf8_trim_whitespace(folded))
    texts = both.text_codes()[rows]
    spellings, keys = _numbered(exact)[texts], [Codes(_numbered(loose)[texts], len(loose))]
    if known[0].executions > 1:
        owners = np.concatenate([executions_of(side[0]).values for side in (wanted, known)])
        keys.append(Codes(owners[rows], known[0].executions))
    (codes, span), split = compact(combined(keys)), int(np.searchsorted(rows, count))
    lowest, highest = np.full(span, len(exact)), np.full(span, -1)
    np.minimum.at(lowest, codes[split:], spellings[split:])
    np.maximum.at(highest, codes[split:], spellings[split:])
    differs = (lowest[codes[:split]] < spellings[:split]) | (highest[codes[:split]] > spellings[:split])
    if not differs.any():
        return None
    first = int(differs.argmax())
    twin = int(((codes[split:] == codes[first]) & (spellings[split:] != spellings[first])).argmax())
    return int(rows[first]), int(rows[split + twin]) - count


def _column(side: Side) -> Column:
    return side[0].table.columns[side[1]]


def _numbered(texts: pa.Array) -> Ints:
    return arrow.to_numpy(pc.dictionary_encode(texts).indices).astype(np.int64)
