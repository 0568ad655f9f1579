"""Adds up the subtotals that tasks make of their batches. It runs on the calling thread."""

import numpy as np

from pebbleflow.runner.pipeline.groups import case_warning, keys_of, spaces_warning
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.rows.batches import Rows, first_ids, origins_in
from pebbleflow.runner.summing.subtotals import RunningTotals, Subtotals, of_no_rows, subtotals_of, totals_of
from pebbleflow.values import Column, Stack, Table
from pebbleflow.workflow.planner.plan import Feed, Plan, Step
from pebbleflow.workflow.planner.summing import Summing


class Sums:
    """A plan's sum steps. It takes each feed's subtotals in the order of its rows."""

    def __init__(self, plan: Plan) -> None:
        # By the sum step's name, and then by what feeds it.
        self._running = {
            step.name: {feed: RunningTotals(step.summing) for feed in step.feeds[step.summing.sheet]}
            for step in plan.steps
            if step.summing
        }

    def of(self, feed: Feed) -> dict[str, Summing]:
        """The steps that sum this table, by name."""
        return {name: feeds[feed].summing for name, feeds in self._running.items() if feed in feeds}

    def by_output(self, step: Step) -> dict[str, dict[str, Summing]]:
        """The same for each of a step's outputs that is summed."""
        return {one.name: steps for one in step.program.outputs if (steps := self.of(Feed(step.name, one.name)))}

    def add(self, feed: Feed, step: str, subtotals: Subtotals) -> None:
        self._running[step][feed].add(subtotals)

    def finish(self, step: Step, statistics: RunStatistics, source: int) -> Rows:
        """The totals, without the rows of steps that the run goes on without. Later sums get them too."""
        summing, feeds = step.summing, self._running.pop(step.name)
        assert summing
        parts = [part for feed, one in feeds.items() if feed.step not in statistics.left_out for part in one.parts]
        if step.cases and len(summing.keys) == 1:
            # Totals with no key of the user's have a row even for a case that has no rows, unless failures took them.
            cases = np.setdiff1d(step.cases, [failure.case_number or 0 for failure in statistics.failures()])
            parts.append(of_no_rows(summing, Table(summing.keys, (Column(cases.astype(float)),)), len(cases)))
        table, warnings = totals_of(summing, parts)
        if step.cases:
            table = table.take(np.argsort(table.columns[0].data, kind="stable"))
        if parts:
            warnings.append(case_warning(keys_of(Table.concat([part.keys for part in parts]), summing.by)))
        warnings.append(spaces_warning(keys_of(table, summing.by)))
        for warning in warnings:
            statistics.warn(step.name, warning)
        record, ranks = statistics.steps[step.name], np.arange(len(table))
        record.rows_in, record.executions = sum(int(part.counts.sum()) for part in parts), 1
        record.rows_out = len(table)
        for name, later in self.of(own := Feed(step.name, summing.output)).items() if len(table) else ():
            self.add(own, name, subtotals_of(later, Stack.single(table)))
        return Rows(table, origins_in(source, ranks + 2), first_ids(np.zeros(1, np.int64), source) + ranks)
