"""The tasks of a lazy run. They do what the driver does on the client of an ordinary run."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from pebbleflow.history.records import FailureRecord, RunRecord
from pebbleflow.history.wording import MOST_SHOWN
from pebbleflow.runner.lazy.reading import Findings
from pebbleflow.runner.outputs.own_sheets import errors_sheet
from pebbleflow.runner.pipeline.preparing import RunContext, UnreadyStep
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.pipeline.step_inputs import check_whole
from pebbleflow.runner.pipeline.steps import summary
from pebbleflow.runner.pipeline.sums import Sums
from pebbleflow.runner.pipeline.tasks import StepTask, TaskResult
from pebbleflow.runner.rows.batches import Batch, Rows, RowSource
from pebbleflow.runner.rows.spill import size_of
from pebbleflow.runner.run import RunFailed
from pebbleflow.runner.summing.subtotals import RunningTotals, subtotals_of
from pebbleflow.values import Stack, Table
from pebbleflow.workflow.planner.plan import CONDITION_SHEET, Feed, Plan
from pebbleflow.workflow.planner.summing import Summing


@dataclass
class Account:
    """What a part of the work gave, besides the rows of its tables."""

    outcomes: list[TaskResult] = field(default_factory=list)
    # By step.
    answers: dict[str, Rows] = field(default_factory=dict)
    warnings: dict[str, list[str]] = field(default_factory=dict)
    findings: list[Findings] = field(default_factory=list)


@dataclass
class Worked:
    """What a stage made of one partition."""

    account: Account = field(default_factory=Account)
    tables: dict[Feed, Rows] = field(default_factory=dict)
    # By the sum step that they are for, and their feed.
    subtotals: dict[tuple[str, Feed], RunningTotals] = field(default_factory=dict)

    def table(self, feed: Feed) -> Rows:
        return self.tables.get(feed) or Rows.empty(())


@dataclass(frozen=True, eq=False)
class LazyRun:
    """All that the tasks know of the run, in one scenario. It is one value of the graph, so a worker gets it once."""

    plan: Plan
    context: RunContext
    record: RunRecord
    sources: Sequence[RowSource]
    shows_source_rows: bool
    scenario: str = ""

    def prepare(
        self, name: str, read: frozenset[str], wholes: Sequence[Rows], earlier: Collection[str], *accounts: Account
    ) -> StepTask | None:
        """The outputs in `read` give rows. None if it is skipped, going by the accounts of the `earlier` steps."""
        step = self.plan.step(name)
        if self._statistics(earlier, accounts).is_skipped(step):
            return None
        return UnreadyStep(step, self.context, read, Sums(self.plan).by_output(step)).ready([wholes])

    def work(
        self, steps: Sequence[StepTask | None], drivers: Mapping[str, Feed], exported: Collection[Feed],
        partition: Rows | Batch | None,
    ) -> Worked:  # fmt: skip
        """Pass the partition through a stage's steps, a batch at a time."""
        worked, parts = Worked(), defaultdict[Feed, list[Rows]](list)
        ready = [step for step in steps if step] if steps[0] else []
        with self.context.memory.applied():
            for batch in _batches(partition, min(step.batch_size for step in ready)) if ready else ():
                tables: dict[Feed, Rows] = {}
                for step in ready:
                    if step.step not in drivers or drivers[step.step] in tables:
                        outcome = step.run(tables[drivers[step.step]] if step.step in drivers else batch)
                        tables |= {Feed(step.step, name): rows for name, rows in outcome.tables.items() if len(rows)}
                        self._note(worked, outcome)
                for feed in tables.keys() & exported:
                    parts[feed].append(tables[feed])
            worked.tables = {feed: Rows.concat(own) for feed, own in parts.items()}
        return worked

    def add_up(
        self, name: str, parts: Sequence[Mapping[tuple[str, Feed], RunningTotals]], earlier: Collection[str],
        *accounts: Account,
    ) -> Worked:  # fmt: skip
        step = self.plan.step(name)
        if (statistics := self._statistics(earlier, accounts)).is_skipped(step):
            return Worked()
        sums, feed = Sums(self.plan), Feed(name, step.program.outputs[0].name)
        with self.context.memory.applied():
            for (summed_by, fed), totals in (item for part in parts for item in part.items()):
                for subtotals in totals.parts if summed_by == name else ():
                    sums.add(fed, name, subtotals)
            rows = sums.finish(step, statistics, self.context.sources[feed])
            later = [
                (feed.output, by, subtotals_of(how, Stack.single(rows.table)))
                for by, how in sums.of(feed).items()
                if len(rows)
            ]
        warnings = statistics.warnings_of(name)
        worked = Worked(Account(warnings={name: warnings}), {feed: rows})
        self._note(worked, TaskResult(name, statistics.steps[name].rows_in, 1, len(rows), subtotals=later))
        return worked

    def whole(self, name: str, input_name: str, *parts: Rows) -> Rows:
        step = self.plan.step(name)
        input = next(one for one in step.program.inputs if one.name == input_name)
        fields = step.fields_of(input)
        with self.context.memory.applied():
            check_whole(step, input, sum(map(size_of, parts)))
            return Rows.concat([rows.with_fields(fields) for rows in parts if len(rows)] or [Rows.empty(fields)])

    def conclude(self, scenarios: Mapping[str, Sequence[Account]]) -> Table:
        """Once all steps have ended: logs what there is to warn of, and gives the Errors sheet."""
        names = [step.name for step in self.plan.steps]
        ended = {scenario: self._statistics(names, accounts) for scenario, accounts in scenarios.items()}
        record = self._recorded(statistics := self._together(ended))
        if any(one.fatal_steps for one in ended.values()):
            raise RunFailed(record)
        findings = [found for accounts in scenarios.values() for account in accounts for found in account.findings]
        notices = [notice for found in findings for notice in found.notices] + statistics.warnings()
        for notice in dict.fromkeys([*notices, record.partial_warning] if record.has_failures else notices):
            logging.getLogger("pebbleflow").warning(notice)
        return self.errors(statistics.failures())

    def errors(self, failures: Sequence[FailureRecord] = ()) -> Table:
        carried = {f.name: f for step in self.plan.steps for fields in step.carried.values() for f in fields}
        # The sheet has a Scenario column only if a failure has a scenario.
        example = FailureRecord("", "", "", None, "", "", "", "", scenario=self.scenario)
        return errors_sheet([example, *failures], self.record.inputs, list(carried.values())).take(slice(1, None))

    def _note(self, worked: Worked, outcome: TaskResult) -> None:
        account = worked.account
        account.outcomes.append(replace(summary(outcome), subtotals=[]))
        for output, name, subtotals in outcome.subtotals:
            summing = cast(Summing, self.plan.step(name).summing)
            worked.subtotals.setdefault((name, Feed(outcome.step, output)), RunningTotals(summing)).add(subtotals)
        if CONDITION_SHEET in outcome.tables:
            account.answers[outcome.step] = outcome.tables[CONDITION_SHEET]
        if outcome.failed and not self.context.keep_going:
            # At once, since whoever takes this partition may never ask for the last.
            error = RunFailed(
                self._recorded(self._together({self.scenario: self._statistics([outcome.step], [account])}))
            )
            error.place = "In one part of the data" if self.plan.step(outcome.step).program.driver else ""
            raise error

    def _together(self, scenarios: Mapping[str, RunStatistics]) -> RunStatistics:
        if not self.scenario:
            return scenarios[""]
        statistics = self._statistics((), ())
        for scenario, own in scenarios.items():
            statistics.add_pass(own, scenario=scenario)
        return statistics

    def _recorded(self, statistics: RunStatistics) -> RunRecord:
        return replace(self.record, steps=list(statistics.steps.values()), failures=statistics.failures(MOST_SHOWN))

    def _statistics(self, ended: Collection[str], accounts: Sequence[Account]) -> RunStatistics:
        sources = [replace(source, unreadable=dict(source.unreadable)) for source in self.sources]
        for found in (found for account in accounts for found in account.findings):
            sources[found.source].unreadable.update(found.unreadable)
        statistics = RunStatistics(self.plan, sources, self.context.keep_going)
        for account in accounts:
            for outcome in account.outcomes:
                statistics.add(outcome)
            for name, rows in account.answers.items():
                statistics.answer(name, rows.table)
            for name, warning in ((name, one) for name, own in account.warnings.items() for one in own):
                statistics.warn(name, warning)
        for step in self.plan.steps:
            if step.name in ended:
                statistics.finish(step)
        return statistics


def _batches(partition: Rows | Batch | None, size: int) -> Iterator[Rows | Batch | None]:
    if partition is None:
        yield None
    elif isinstance(partition, Rows):
        yield from (partition.take(slice(start, start + size)) for start in range(0, len(partition), size))
    else:
        yield from (partition.slice(start, start + size) for start in range(0, partition.executions, size))
