"""A sum step at work. The task that calculates a batch also reduces it, and only subtotals go to the client."""

from collections.abc import Collection

import numpy as np

from pebbleflow.runner.pipeline.carrying import Carry, with_carried
from pebbleflow.runner.pipeline.groups import keys_of, spaces_warning
from pebbleflow.runner.rows.batches import Batch, Rows, origins_in, scrambled
from pebbleflow.runner.summing.subtotals import RunningTotals, Subtotals, subtotals_of, totals_of
from pebbleflow.values import Stack
from pebbleflow.workflow.planner.plan import Step
from pebbleflow.workflow.planner.summing import Summing


def reduced(summing: Summing, stack: Stack, carry: Carry | None, batch: Batch | None) -> Subtotals:
    """Of a result that has rows. Where it can, it takes a carried key from the executions, and not from each row."""
    if not (carry and batch):
        return subtotals_of(summing, stack)
    if carry.extra_rows is None and all(stack.table.position(field.name) is None for field in carry.fields):
        return subtotals_of(summing, stack, batch.rows.table.take(batch.first_rows))
    return subtotals_of(summing, Stack(with_carried(carry, batch, stack), stack.offsets))


class Totalling:
    """Takes each feed's subtotals in the order of its rows."""

    def __init__(self, step: Step) -> None:
        assert step.summing
        self.step, self.summing = step, step.summing
        self.feeds = {feed: RunningTotals(self.summing) for feed in step.feeds[self.summing.sheet]}

    def finish(self, left_out: Collection[str], source: int) -> tuple[Rows, int, list[str]]:
        """The totals without the rows of these steps; how many rows they stand for; and what to warn of."""
        parts = [part for feed, totals in self.feeds.items() if feed.step not in left_out for part in totals.parts]
        table, warnings = totals_of(self.summing, parts)
        if self.summing.keys and parts:
            warnings.append(spaces_warning(keys_of(table, [key.name for key in self.summing.keys])))
        ranks = np.arange(len(table))
        rows = Rows(table, origins_in(source, ranks + 2), scrambled(np.zeros(1, np.int64), source << 48) + ranks)
        return rows, sum(int(part.counts.sum()) for part in parts), warnings
