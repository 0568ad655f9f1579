"""Counts what each step has done, and decides what a failure means for the steps after it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pebbleflow.engine import Timed
from pebbleflow.engine.executor import MOST_TRACED
from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import FailureRecord, StepRecord
from pebbleflow.history.wording import MOST_SHOWN, case_text, counted
from pebbleflow.ir.program import Mode
from pebbleflow.runner.pipeline.tasks import TaskResult
from pebbleflow.runner.rows.batches import RowSource
from pebbleflow.values import Table
from pebbleflow.workflow.planner.goals import ANSWER
from pebbleflow.workflow.planner.plan import Plan, Step

_WORTHLESS = ("failed", "skipped")


def _add_round(total: StepRecord, last: StepRecord) -> None:
    for count in ("rows_in", "executions", "failed", "rows_out", "unread_rows"):
        setattr(total, count, getattr(total, count) + getattr(last, count))
    total.sha256 = last.sha256 if last.executions else total.sha256
    total.attempts += last.attempts - 1
    total.outcome, total.error = last.outcome, last.error or total.error
    # Unlike a pass that a condition ruled out, one that a failure did leaves a gap in the step's rows.
    has_gap = any(one.status == "skipped" and not one.skipped_by for one in (total, last))
    total.skipped_by = last.skipped_by if total.status in ("unfinished", "skipped") and not has_gap else None
    if has_gap and "done" in (total.status, last.status):
        total.status = "partial"
    elif total.status in ("unfinished", "skipped") or last.status in ("unfinished", "failed"):
        total.status = last.status
    elif last.status not in (total.status, "skipped"):
        total.status = "partial"


def _in_pass(record: FailureRecord) -> str:
    return (
        (f', in the scenario "{record.scenario}"' if record.scenario else "")
        + (f", with {case_text(record.case)}" if record.case else "")
        + (f", in round {record.round:,}" if record.round else "")
    )


class RunStatistics:
    def __init__(self, plan: Plan, sources: Sequence[RowSource], keep_going: bool) -> None:
        self._plan, self._sources, self._keep_going = plan, sources, keep_going
        self.steps = {
            step.name: StepRecord(
                step.name, step.pebble, step.version, step.sha256, step.program.mode.value, kind=step.kind
            )
            for step in plan.steps
        }
        # Steps that gave no rows, and that the run goes on without: by a condition, or by `continue`.
        self.left_out: set[str] = set()
        self._passes = 0
        self.seconds: dict[str, float] = defaultdict(float)
        self.formula_seconds: dict[tuple[str, Timed], float] = defaultdict(float)
        self._failures: dict[str, list[FailureRecord]] = defaultdict(list)
        self._warnings: dict[str, dict[str, None]] = defaultdict(dict)
        # For each step's `warn` checks: how many rows are TRUE, and the first.
        self._warned: dict[str, dict[str, tuple[int, FailureRecord]]] = defaultdict(dict)
        # For each step, the first warning of each kind that came in its own words.
        self._worded: dict[str, dict[str, str]] = defaultdict(dict)
        # What goal seek found in each pass, where only a note can say so.
        self._answers: dict[str, list[FailureRecord]] = defaultdict(list)

    def add(self, outcome: TaskResult) -> None:
        step, failures = self.steps[outcome.step], self._failures[outcome.step]
        step.rows_in += outcome.rows_in
        step.executions += outcome.executions
        step.failed += outcome.failed
        step.rows_out += outcome.rows_out
        step.unread_rows += outcome.unread_rows
        self.seconds[step.name] += outcome.seconds
        for timed, seconds in outcome.formula_seconds.items():
            self.formula_seconds[step.name, timed] += seconds
        wanted = outcome.failures if self._keep_going else outcome.failures[: MOST_SHOWN - len(failures)]
        for failed in wanted:
            failures.append(failed.record(step.name, self._sources))
            # The engine finds that many origins in each batch. Keeping more would depend on the batching.
            if len(failures) > MOST_TRACED:
                failures[-1].origin = ""
        for warned, first in outcome.warned:
            if warned.check == ANSWER:
                self._answers[step.name].append(FailureRecord(step.name, "", "", None, "", warned.text, "", ""))
                continue
            if warned.text:
                self._worded[step.name].setdefault(warned.check, warned.text)
                continue
            rows, record = self._warned[step.name].get(warned.check) or (0, first.record(step.name, self._sources))
            self._warned[step.name][warned.check] = warned.rows + rows * (warned.execution is not None), record

    def fresh(self) -> "RunStatistics":
        """One for a single round or scenario."""
        return RunStatistics(self._plan, self._sources, self._keep_going)

    def add_round(self, other: "RunStatistics", number: int) -> None:
        self._add_pass(other, partial(replace, round=number))

    def add_pass(self, other: "RunStatistics", **labels: Any) -> None:
        """A scenario or some cases, whose failures get these fields. The last does not speak for them all."""
        answers = {step.name: step.outcome for step in self.steps.values() if self._passes}
        self._add_pass(other, partial(replace, **labels))
        for step in self.steps.values():
            if answers.get(step.name, step.outcome) != step.outcome:
                step.outcome = None
            if step.status == "failed" and step.rows_out:
                step.status = "partial"

    def _add_pass(self, other: "RunStatistics", labelled: Callable[[FailureRecord], FailureRecord]) -> None:
        self.left_out = self.left_out & other.left_out if self._passes else other.left_out
        self._passes += 1
        for name, step in self.steps.items():
            _add_round(step, other.steps[name])
            self.seconds[name] += other.seconds[name]
            self._failures[name] += map(labelled, other._failures[name])
            self._answers[name] += map(labelled, other._answers[name])
            for text in other._warnings[name]:
                self.warn(name, text)
            self._worded[name] = other._worded[name] | self._worded[name]
            for check, (rows, first) in other._warned[name].items():
                before, earliest = self._warned[name].get(check) or (0, labelled(first))
                self._warned[name][check] = before + rows, earliest
        for key, seconds in other.formula_seconds.items():
            self.formula_seconds[key] += seconds

    def warn(self, step: str, warning: str) -> None:
        warnings = self._warnings[step]
        if warning and len(warnings) < MOST_SHOWN:
            warnings[warning] = None

    def fail(self, step: str, error: PebbleflowError) -> None:
        """The step has failed as a whole."""
        self.steps[step].error = ": ".join(filter(None, [error.place, error.cause]))
        self._failures[step].insert(0, FailureRecord(step, "", "", None, "", error.cause, error.place, error.fix))

    def answer(self, condition: str, table: Table) -> None:
        """As for IF, a number is TRUE unless it is 0. A failed execution has no row."""
        for answer in table.columns[0].to_list():
            if isinstance(answer, str):
                fix = "Compare it with something, so that the formula gives TRUE or FALSE."
                self.fail(condition, PebbleflowError(f'The condition gave the text "{answer}".', fix=fix))
            else:
                self.steps[condition].outcome = bool(answer)

    def has_failed(self, step: Step) -> bool:
        """Whether it is for the step's `on_error` to say what happens."""
        record = self.steps[step.name]
        return bool(record.error or (record.failed and not self._keep_going))

    @property
    def fatal_steps(self) -> list[Step]:
        """Those that fail the run."""
        return [step for step in self._plan.steps if step.policy.on_error != "continue" and self.has_failed(step)]

    def is_skipped(self, step: Step) -> bool:
        """Whether the step is ruled out, or what it would calculate means nothing, going by those that finished."""
        if self._ruled_out_by(step) or (step.gate and self.steps[step.gate.condition].outcome is None):
            return True
        for input in step.program.inputs:
            feeders = self._feeders(step, input.name)
            if feeders and all(feeder.status in _WORTHLESS for feeder in feeders):
                return True
            if input.mode is Mode.ALL and any(map(self._spoils_a_whole, feeders)):
                return True
        return False

    def finish(self, step: Step) -> None:
        record = self.steps[step.name]
        earlier = [feeder for name in step.feeds for feeder in self._feeders(step, name)]
        earlier += [self.steps[step.gate.condition]] if step.gate else []
        if self.is_skipped(step):
            record.status, record.skipped_by = "skipped", self._ruled_out_by(step)
            if record.skipped_by or all(e.name in self.left_out for e in earlier if e.status in _WORTHLESS):
                self.left_out.add(step.name)
        elif step.policy.on_error == "continue" and self.has_failed(step):
            record.status, record.rows_out, record.outcome = "failed", 0, None
            record.error = record.error or f"{counted(record.failed, 'execution')} failed."
            self.left_out.add(step.name)
        elif record.error or (record.failed and record.failed == record.executions):
            record.status = "failed"
        else:
            lacks_rows = record.failed or any(e.status != "done" and not e.skipped_by for e in earlier)
            record.status = "partial" if lacks_rows else "done"

    def abandon(self, step: Step) -> None:
        """The run has failed, so the step was not run to its end."""
        record = self.steps[step.name]
        record.status = "failed" if self.has_failed(step) else "partial" if record.executions else "skipped"

    def _feeders(self, step: Step, input_name: str) -> list[StepRecord]:
        """A feed from outside the plan is rows that a past run saved."""
        feeds = step.feeds.get(input_name, ())
        return [self.steps.get(f.step) or StepRecord(f.step, "", None, "", "", status="done") for f in feeds]

    def _spoils_a_whole(self, feeder: StepRecord) -> bool:
        if feeder.status == "partial":
            return not self._keep_going and bool(self.fatal_steps)
        return feeder.status in _WORTHLESS and feeder.name not in self.left_out

    def _ruled_out_by(self, step: Step) -> str | None:
        if step.gate:
            condition = self.steps[step.gate.condition]
            if condition.skipped_by or condition.outcome not in (None, step.gate.side):
                return condition.skipped_by or condition.name
        for name in step.feeds:
            reasons = [feeder.skipped_by for feeder in self._feeders(step, name)]
            if reasons and all(reasons):
                return reasons[0]
        return None

    def failures(self, most: int | None = None) -> list[FailureRecord]:
        """In the order of the steps, and of each step's input."""
        return [failure for name in self.steps for failure in self._failures[name][:most]]

    def warnings(self) -> list[str]:
        return [f"{name}: {text}" for name in self.steps for text in self.warnings_of(name)]

    def warnings_of(self, step: str) -> list[str]:
        answers = [f"{one.error.removesuffix('.')}{_in_pass(one)}." for one in self._answers[step]]
        return [*answers, *self._warnings[step], *self._in_own_words(step), *self._of_checks(step)]

    def _in_own_words(self, step: str) -> list[str]:
        return list(dict.fromkeys(text for _, text in sorted(self._worded[step].items())))

    def _of_checks(self, step: str) -> list[str]:
        return [
            f"{check} is TRUE in {counted(rows, 'row')}. The first is {first.error}"
            + _in_pass(first)
            + (f", from {first.sheet} row {first.row} ({first.key})." if first.row else ".")
            for check, (rows, first) in sorted(self._warned[step].items())
        ]
