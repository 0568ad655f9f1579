"""Searches that give what reading a row or column from one end would. Positions count from 0; -1 is none."""

import numpy as np

from pebbleflow.functions.matching.criteria import Criteria, Test, collapsed
from pebbleflow.functions.matching.keys import Keys
from pebbleflow.functions.matching.selection import summarize
from pebbleflow.functions.matching.windows import Windows, windows_of
from pebbleflow.values import ERROR, Column, Grids, Ints


def find_equal(values: Column, vectors: Grids, *, last: bool = False, wildcards: bool = False) -> Ints:
    """The first or last cell that has each value, or with `wildcards` fits it."""
    criteria = Criteria.of(Test.SAME, collapsed(values))
    return find_meeting(criteria.with_wildcards() if wildcards else criteria, vectors, last=last)


def find_meeting(criteria: Criteria, vectors: Grids, *, last: bool) -> Ints:
    windows = windows_of([vectors])
    keys = windows.ranges[0]
    if vectors.count > 1 or (criteria.tests != Test.SAME).all():
        return _edge(windows, keys, criteria, last)
    found = _edges(vectors, "codes", keys.codes, keys.code_count, last)[keys.codes_of(criteria.operands)]
    if (others := np.flatnonzero(criteria.tests != Test.SAME)).size:
        found[others] = _edge(windows.at_lanes(others), keys, criteria.at_lanes(others), last)
    return found


def find_nearest(values: Column, vectors: Grids, *, larger: bool, last: bool) -> Ints:
    """The cell with each value or else the next smaller or larger, across kinds. Blanks and errors are neither."""
    windows = windows_of([vectors])
    keys = windows.ranges[0]
    below, through = keys.ordinals_of(collapsed(values))
    nearest = below if larger else through - 1
    usable = int(keys.kind_ordinals[ERROR])
    if vectors.count == 1:
        edges = _edges(vectors, "ordinals", keys.ordinals, int(keys.kind_ordinals[-1]), last)
        return edges[np.where(nearest < usable, nearest, -1)]
    ordinals = Keys(Column(keys.ordinals))
    test, operation, none = (Test.AT_LEAST, np.minimum, usable) if larger else (Test.AT_MOST, np.maximum, -1)
    best = summarize(
        windows,
        [(ordinals, Criteria.of(test, Column(nearest)))],
        lambda runs: Column(runs.reduce(operation, ordinals.data, float(none))),
    ).data
    return _edge(windows, ordinals, Criteria.of(Test.SAME, Column(np.where(best < usable, best, -1))), last)


def _edge(windows: Windows, keys: Keys, criteria: Criteria, last: bool) -> Ints:
    found = summarize(windows, [(keys, criteria)], lambda runs: Column(runs.edge(last))).data.astype(np.int64)
    return np.where(found < 0, -1, found - windows.per_lane(windows.starts))


def _edges(vector: Grids, name: str, codes: Ints, count: int, last: bool) -> Ints:
    """The first or last position of each code in a lone vector. The code -1 has none."""
    if (name, last) not in vector.memo:
        edges = np.full(count + 1, -1 if last else len(codes))
        (np.maximum if last else np.minimum).at(edges, codes, np.arange(len(codes)))
        vector.memo[name, last] = np.where(edges < len(codes), edges, -1)
    return vector.memo[name, last]
