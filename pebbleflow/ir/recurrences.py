"""Finds the direction in which blocks that read each other can be stepped through."""

from dataclasses import dataclass

from pebbleflow.formula.tree import Ref, counts_from_last
from pebbleflow.ir.components import components
from pebbleflow.ir.dependencies import BELOW_ALL, BlockIndex, Certainty, precedents_of, region_of
from pebbleflow.ir.program import Block, reading_order
from pebbleflow.values.addresses import SHEET_ROWS


@dataclass(frozen=True, eq=False)
class Recurrence:
    """At step `s`, each block in turn calculates its row (or column) `sign * (s - lag)`."""

    by_rows: bool
    sign: int
    blocks: tuple[Block, ...]
    lags: tuple[int, ...]
    # Sheets whose length is found on the way: those with a `stop` column, and those that follow them.
    open_sheets: tuple[int, ...] = ()
    # Within a step the blocks read each other in a circle, and are iterated.
    circular: bool = False


DIRECTIONS = (True, 1), (False, 1), (True, -1), (False, -1)


def find_recurrence(
    blocks: list[Block], least: Certainty, open_sheets: tuple[int, ...] = (), *, circular: bool = False
) -> Recurrence | None:
    if any(block.spreads or counts_from_last(block.top) for block in blocks):
        return None
    index = BlockIndex(blocks)
    edges = [
        (reader, ref, target)
        for reader in blocks
        for ref, certainty in precedents_of(reader.formula)
        if certainty >= least
        for target in index.within(region_of(ref, reader))
    ]
    for by_rows, sign in DIRECTIONS[: 1 if open_sheets else 4]:
        leads = [(reader, _lead(reader, ref, target, by_rows, sign), target) for reader, ref, target in edges]
        if (lags := _lags(blocks, leads)) is None:
            continue
        same_step: dict[Block, list[Block]] = {block: [] for block in blocks}
        for reader, lead, target in leads:
            if lags[target] + lead == lags[reader]:
                same_step[reader].append(target)
        groups = components(blocks, same_step.__getitem__)
        has_circle = any(len(group) > 1 or group[0] in same_step[group[0]] for group in groups)
        one_cell_a_step = all(b.left == b.right if by_rows else b.top == b.bottom for b in blocks)
        if not has_circle or (circular and one_cell_a_step):
            ordered = tuple(block for group in groups for block in sorted(group, key=reading_order))
            return Recurrence(by_rows, sign, ordered, tuple(lags[block] for block in ordered), open_sheets, has_circle)
    return None


def _lead(reader: Block, ref: Ref, target: Block, by_rows: bool, sign: int) -> int:
    """How many steps ahead of its own cell the reference can reach into the target."""
    if by_rows:
        bounds, own, theirs = (ref.top, ref.bottom), (reader.top, reader.bottom), (target.top, target.bottom)
    else:
        bounds, own, theirs = (ref.left, ref.right), (reader.left, reader.right), (target.left, target.right)
    earliest_own, latest_theirs = min(sign * edge for edge in own), max(sign * edge for edge in theirs)
    ends = [BELOW_ALL if by_rows and ref.whole_columns and b.number > 1 else b.number for b in bounds]
    return max(
        sign * end if bound.moves else min(sign * end, latest_theirs) - earliest_own
        for bound, end in zip(bounds, ends, strict=True)
    )


def _lags(blocks: list[Block], leads: list[tuple[Block, int, Block]]) -> dict[Block, int] | None:
    """How far each block must trail for no reference to reach ahead; None if no amount will do."""
    lags = dict.fromkeys(blocks, 0)
    for _ in range(min(len(blocks), 200) + 1):
        changed = False
        for reader, lead, target in leads:
            if lags[target] + lead > lags[reader]:
                lags[reader], changed = lags[target] + lead, True
        if not changed:
            return lags if max(lags.values(), default=0) < SHEET_ROWS else None
    return None
