"""Pairs the rows of two tables by a code."""

from dataclasses import dataclass

import numpy as np

from pebbleflow.values import Ints


@dataclass(frozen=True, eq=False)
class RowPairs:
    """Row `old[i]` stands against row `new[i]`, in the new table's order."""

    old: Ints
    new: Ints
    removed: Ints
    added: Ints


def pair_rows(codes: Ints, old_rows: int) -> RowPairs:
    """`codes` are those of the old rows and then of the new. Rows of one code are paired in their order."""
    old, new = codes[:old_rows], codes[old_rows:]
    if np.array_equal(old, new):
        rows = np.arange(old_rows)
        return RowPairs(rows, rows, rows[:0], rows[:0])
    # Sorted, the rows of one code lie together, so the n-th is n places after the first.
    order = np.argsort(old, kind="stable")
    by_code = old[order]
    places = np.searchsorted(by_code, new) + ranks_within(new)
    found = places < np.searchsorted(by_code, new, side="right")
    partners = order[places[found]]
    is_removed = np.ones(old_rows, bool)
    is_removed[partners] = False
    return RowPairs(partners, np.flatnonzero(found), np.flatnonzero(is_removed), np.flatnonzero(~found))


def ranks_within(codes: Ints) -> Ints:
    """How many earlier rows have the same code."""
    order = np.argsort(codes, kind="stable")
    by_code = codes[order]
    ranks = np.empty(len(codes), np.int64)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(by_code, by_code)
    return ranks
