"""The cells of each lane's window that meet all its criteria, found without trying each cell for each lane.

A criterion that all lanes share is tried once a cell. Cells are then sorted by the values that lanes ask
to be equal to, and by a value that they put bounds on, which makes each lane's cells one run. One more
range's bounds can be sifted from those runs. Only what that leaves is tried pair by pair.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pebbleflow.functions.matching.criteria import ORDERINGS, Criteria, Test, as_seen_by
from pebbleflow.functions.matching.keys import DistinctKeys, Keys, search, text_lengths
from pebbleflow.functions.matching.runs import KeyRuns, SiftedRuns
from pebbleflow.functions.matching.windows import Windows
from pebbleflow.values import TEXT, Column, Ints, arrow, segments
from pebbleflow.values.compare import factorize

Condition = tuple[Keys, Criteria]
Summary = Callable[[KeyRuns], Column]

# Trying each cell this many times costs less than sorting.
_CHEAP_TRIES = 4
# And this many times, more than sifting.
_COSTLY_TRIES = 100
_PAIRS_AT_ONCE = 1_000_000


def summarize(windows: Windows, conditions: Sequence[Condition], summary: Summary) -> Column:
    """The summary of each lane's matching cells. They come in order, unless <, > or <> differs between lanes."""
    shared = [criteria.met_by(keys) for keys, criteria in conditions if len(criteria) == 1]
    varied = [condition for condition in conditions if len(condition[1]) != 1]
    positions = np.flatnonzero(np.logical_and.reduce(shared)) if shared else np.arange(windows.length)
    starts, ends = windows.starts, windows.ends
    if shared:
        starts, ends = np.searchsorted(positions, starts), np.searchsorted(positions, ends)
    if not varied:
        per_window = summary(KeyRuns(positions, starts, ends))
        return per_window if windows.which is None else per_window.at_lanes(windows.which)
    lanes = len(varied[0][1])
    candidates = KeyRuns(positions, *(np.broadcast_to(windows.per_lane(bound), lanes) for bound in (starts, ends)))
    if _tries(candidates) <= _CHEAP_TRIES:
        return _by_pairs(candidates, varied, summary)
    tests = [Column(criteria.tests) for _, criteria in varied if len(criteria.tests) > 1]
    # Prefixes of one length are keys like any other.
    tests += [
        Column(text_lengths(criteria.operands) * (criteria.tests == Test.STARTS))
        for _, criteria in varied
        if (criteria.tests == Test.STARTS).any()
    ]
    if not tests:
        return _by_sorting(windows, positions, varied, summary)
    forms, firsts = factorize(tests)
    parts = [np.flatnonzero(forms == form) for form in range(len(firsts))]
    results = [_by_sorting(windows.at_lanes(part), positions, _at_lanes(varied, part), summary) for part in parts]
    return Column.scatter(lanes, list(zip(parts, results, strict=True)))


def _at_lanes(conditions: Sequence[Condition], lanes: Ints) -> list[Condition]:
    return [(keys, criteria.at_lanes(lanes)) for keys, criteria in conditions]


def _tries(candidates: KeyRuns) -> float:
    """The work of trying pair by pair, for each cell and lane."""
    return float(candidates.sizes.sum()) / (len(candidates.positions) + len(candidates.starts))


@dataclass(frozen=True, eq=False)
class _Groups:
    """The group of each cell, and the one that each lane wants. A lane that wants `count` gets no cells."""

    of_cells: Ints
    wanted: Ints
    count: int

    def split(self, codes: Ints, wanted: Ints, count: int) -> _Groups:
        """Divided further by these codes, of which a lane may want -1."""
        total = self.count * count
        of_cells = self.of_cells * count + codes
        wanted = np.where((wanted < 0) | (self.wanted == self.count), total, self.wanted * count + wanted)
        if total <= 2 * len(codes):
            return _Groups(of_cells, wanted, total)
        used = DistinctKeys(arrow.from_numpy(of_cells))
        found = used.find(arrow.from_numpy(wanted))
        return _Groups(used.codes, np.where(found < 0, len(used), found), len(used))


def _by_sorting(windows: Windows, positions: Ints, conditions: Sequence[Condition], summary: Summary) -> Column:
    """For conditions that each have one test in all lanes, and prefixes of one length."""
    stretches = np.broadcast_to(windows.per_lane(windows.stretches), len(conditions[0][1]))
    lengths = np.diff(windows.stretch_offsets)
    groups = _Groups(segments.owners(lengths)[positions], stretches, len(lengths))
    rest = []
    for keys, criteria in conditions:
        if criteria.tests[0] in (Test.EQUAL, Test.SAME):
            keys = as_seen_by(criteria.tests[0], criteria.operands, keys)
            groups = groups.split(keys.codes[positions], keys.codes_of(criteria.operands), keys.code_count)
        elif criteria.tests[0] == Test.STARTS:
            begun = keys.beginnings(int(text_lengths(criteria.operands.slice(0, 1))[0]))
            groups = groups.split(begun.codes[positions], begun.codes_of(criteria.operands), begun.code_count)
        else:
            rest.append((keys, criteria))

    span = windows.length + 1
    ordered = np.sort(groups.of_cells * span + positions)
    offsets = segments.offsets_of(np.bincount(groups.of_cells, minlength=groups.count + 1))
    if windows.whole and not rest:
        return summary(KeyRuns(ordered % span, offsets[:-1], offsets[1:])).take(groups.wanted)
    starts, ends = offsets[groups.wanted], offsets[groups.wanted + 1]
    if not np.array_equal(windows.starts, windows.stretch_offsets[windows.stretches]):
        starts = search(ordered, groups.wanted * span + windows.per_lane(windows.starts))
    if not np.array_equal(windows.ends, windows.stretch_offsets[windows.stretches + 1]):
        ends = search(ordered, groups.wanted * span + windows.per_lane(windows.ends))
    candidates = KeyRuns(ordered % span, starts, ends)
    if windows.whole and _tries(candidates) > _CHEAP_TRIES and (bounds := _bounds_on_one_range(rest)):
        candidates = _within_bounds(groups, positions, bounds)
        rest = [condition for condition in rest if condition not in bounds]
    return _by_the_rest(candidates, rest, summary)


def _by_the_rest(candidates: KeyRuns, conditions: Sequence[Condition], summary: Summary) -> Column:
    if not conditions:
        return summary(candidates)
    if (tries := _tries(candidates)) <= _CHEAP_TRIES:
        return _by_pairs(candidates, conditions, summary)
    keys, criteria = conditions[0]
    if tries > _COSTLY_TRIES and len(_bounds_on_one_range(conditions)) == len(conditions):
        return summary(SiftedRuns.of(candidates, keys.ordinals, [_ordinals_within(conditions)]))
    if tries > _COSTLY_TRIES and len(conditions) == 1 and criteria.tests[0] == Test.DIFFERENT:
        below, through = keys.ordinals_of(criteria.operands)
        sides = [(np.array([0]), below), (through, keys.kind_ordinals[-1:])]
        return summary(SiftedRuns.of(candidates, keys.ordinals, sides))
    return _by_distinct_pairs(candidates, conditions, summary)


def _bounds_on_one_range(conditions: Sequence[Condition]) -> list[Condition]:
    """The first bound, and the others that are on the same cells."""
    bounds = [condition for condition in conditions if condition[1].tests[0] in ORDERINGS]
    return [bound for bound in bounds if _are_alike(bound[0].cells, bounds[0][0].cells)]


def _are_alike(a: Column, b: Column) -> bool:
    same_data = np.array_equal(a.kinds, b.kinds) and np.array_equal(a.data, b.data)
    return same_data and (a.texts is b.texts or not a.has(TEXT) or a.texts.equals(b.texts))


def _ordinals_within(bounds: Sequence[Condition]) -> tuple[Ints, Ints]:
    """For each lane, the first of the range's `ordinals` that meets the bounds, and the one past the last."""
    keys = bounds[0][0]
    low, high = np.array([0]), keys.kind_ordinals[-1:]
    for _, criteria in bounds:
        test, kinds = criteria.tests[0], criteria.operands.kinds
        below, through = keys.ordinals_of(criteria.operands)
        cut = below if test in (Test.BELOW, Test.AT_LEAST) else through
        is_upper = test in (Test.BELOW, Test.AT_MOST)
        low = np.maximum(low, keys.kind_ordinals[kinds] if is_upper else cut)
        high = np.minimum(high, cut if is_upper else keys.kind_ordinals[kinds + 1])
    return low, np.maximum(low, high)


def _within_bounds(groups: _Groups, positions: Ints, bounds: Sequence[Condition]) -> KeyRuns:
    keys = bounds[0][0]
    span = int(keys.kind_ordinals[-1]) + 1
    ranks = groups.of_cells * span + keys.ordinals[positions]
    order = np.argsort(ranks, kind="stable")
    starts, ends = (search(ranks[order], groups.wanted * span + edge) for edge in _ordinals_within(bounds))
    return KeyRuns(positions[order], starts, ends)


def _by_distinct_pairs(candidates: KeyRuns, conditions: Sequence[Condition], summary: Summary) -> Column:
    """Lanes that ask the same of the same cells are answered once."""
    asked = [Column(candidates.starts), Column(candidates.ends)]
    for _, criteria in conditions:
        # Regular expressions that differ only in case are not the same.
        is_pattern = criteria.tests[0] in (Test.LIKE, Test.UNLIKE, Test.STARTS)
        asked.append(Column(criteria.operands.data) if is_pattern else criteria.operands)
    codes, firsts = factorize(asked)
    distinct = KeyRuns(candidates.positions, candidates.starts[firsts], candidates.ends[firsts])
    return _by_pairs(distinct, _at_lanes(conditions, firsts), summary).take(codes)


def _by_pairs(candidates: KeyRuns, conditions: Sequence[Condition], summary: Summary) -> Column:
    """Each lane tries each of its candidates, a few lanes at a time."""
    sizes = candidates.sizes
    step = max(_PAIRS_AT_ONCE, len(candidates.positions))
    turns = segments.offsets_of(sizes)[:-1] // step
    results = []
    for first, stop in pairwise([*np.flatnonzero(np.diff(turns, prepend=-1)).tolist(), len(sizes)]):
        cells = candidates.positions[segments.spans(candidates.starts[first:stop], sizes[first:stop])]
        lanes = segments.owners(sizes[first:stop])
        for keys, criteria in _at_lanes(conditions, np.arange(first, stop)):
            met = np.flatnonzero(criteria.met_by(keys, cells, lanes))
            cells, lanes = cells[met], lanes[met]
        offsets = np.searchsorted(lanes, np.arange(stop - first + 1))
        results.append(summary(KeyRuns(cells, offsets[:-1], offsets[1:])))
    return Column.concat(results)
