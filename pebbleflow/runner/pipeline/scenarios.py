"""Runs a workflow once for each scenario, on inputs that are read once."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pebbleflow.history.records import RunRecord
from pebbleflow.history.wording import MOST_SHOWN
from pebbleflow.ir.program import Input, Parameter
from pebbleflow.limits import SCENARIO_REPORTS, LimitError
from pebbleflow.messages import say
from pebbleflow.runner.inputs.folders import UnreadRows
from pebbleflow.runner.inputs.parameters import driving_cells, with_cells_set
from pebbleflow.runner.inputs.saving import SavingBinding
from pebbleflow.runner.inputs.scenarios import Scenario
from pebbleflow.runner.inputs.slots import Supply
from pebbleflow.runner.options import RunControl
from pebbleflow.runner.outputs.results import Results
from pebbleflow.runner.pipeline.preparing import Supplier
from pebbleflow.runner.pipeline.statistics import RunStatistics
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.spill import HeldRows, Scratch
from pebbleflow.values import Scalar
from pebbleflow.workflow.planner.plan import Feed, Plan, Step

# A step, its input, and where its rows come from.
_Table = tuple[str, str, tuple[Supply, ...]]


def check_reports_fit(plan: Plan, results: Iterable[Feed], scenarios: int) -> None:
    reports = [feed.output for feed in results if plan.step(feed.step).output(feed.output).report]
    try:
        SCENARIO_REPORTS.check(len(reports) * scenarios, plan.name)
    except LimitError as error:
        error.cause += f' "{reports[0]}" is no table, so each scenario needs a sheet of its own for it.'
        error.fix = say("Add the workbook with {cells_out}, which gives a row for each scenario. {}", error.fix)
        raise


class _ScenarioInputs:
    """Supplies each scenario in turn. A table is held from its first reading until no later scenario wants it."""

    def __init__(self, binding: SavingBinding, scratch: Scratch) -> None:
        self._binding, self._scratch = binding, scratch
        self.source_of, self.save_output = binding.source_of, binding.save_output
        self._wanted = Counter(table for scenario in binding.scenarios for table in self._tables(scenario))
        self._held: dict[_Table, tuple[HeldRows, int]] = {}
        self._fractions: dict[str, float] = {}
        self._scenario = binding.scenarios[0]
        self.parameters: dict[str, dict[Parameter, Scalar]] = {}

    def begin(self, scenario: Scenario) -> None:
        for table in [table for table in self._held if not self._wanted[table]]:
            self._held.pop(table)[0].discard()
        self._wanted.subtract(self._tables(scenario))
        self._binding.enter(scenario)
        self._scenario, self.parameters, self._fractions = scenario, self._binding.parameters, {}

    def rows(self, step: Step, input: Input) -> Iterator[Rows]:
        table = step.name, input.name, self._binding.supplies_in(self._scenario, input)
        parts = self._again(table) if table in self._held else self._first_reading(table, step, input)
        return with_cells_set(parts, step, input, self._scenario.settings)

    def unread_rows(self, step: Step, input: Input) -> list[UnreadRows] | None:
        """Folders are surveyed once, and tasks read their parts in each scenario."""
        if (parts := self._binding.unread_rows(step, input)) is None:
            return None
        cells = {one.cell.column: one.value for one in driving_cells(self._scenario.settings) if one.is_in(step, input)}
        return [
            replace(one, filling=replace(one.filling, constants={**one.filling.constants, **cells})) for one in parts
        ]

    def fraction_read(self, input: Input) -> float:
        return self._fractions[input.name] if input.name in self._fractions else self._binding.fraction_read(input)

    def _tables(self, scenario: Scenario) -> list[_Table]:
        inputs = ((step, input) for step in self._binding.plan.steps for input in step.open_inputs)
        return [(step.name, input.name, self._binding.supplies_in(scenario, input)) for step, input in inputs]

    def _first_reading(self, table: _Table, step: Step, input: Input) -> Iterator[Rows]:
        held, count = HeldRows(self._scratch), 0
        for rows in self._binding.rows(step, input):
            if self._wanted[table]:
                held.append(rows)
                count += len(rows)
            yield rows
        self._held[table] = held, count

    def _again(self, table: _Table) -> Iterator[Rows]:
        (held, count), done = self._held[table], 0
        for rows in held:
            done += len(rows)
            self._fractions[table[1]] = done / count
            yield rows


class Scenarios:
    """Makes a pass for each scenario, all with the run's seed and date. `statistics` counts them all."""

    def __init__(
        self,
        binding: SavingBinding,
        control: RunControl,
        record: RunRecord,
        statistics: RunStatistics,
        results: Results,
    ) -> None:
        self._binding, self._control = binding, control
        self._record, self._statistics, self._results = record, statistics, results
        self._noted = 0

    def run(self, run_once: Callable[[Supplier, RunRecord, RunStatistics], None]) -> None:
        scenarios = self._binding.scenarios
        with Scratch(self._control.spill_bytes) as scratch:
            inputs = _ScenarioInputs(self._binding, scratch)
            for number, scenario in enumerate(scenarios, 1):
                self._control.progress.scenario(scenario.name, number, len(scenarios))
                self._results.begin_scenario(scenario.name)
                inputs.begin(scenario)
                own, statistics = replace(self._record, notices=[], rounds=1), self._statistics.fresh()
                try:
                    with scenario.named_in_errors():
                        run_once(inputs, own, statistics)
                finally:
                    self._take_in(scenario, own, statistics)
                self._binding.leave(scenario, list(statistics.steps.values()), self._results.names)
                if statistics.fatal_steps and number < len(scenarios):
                    self._record.note(f'The scenarios after "{scenario.name}" were not run.')
                    break

    def _take_in(self, scenario: Scenario, own: RunRecord, statistics: RunStatistics) -> None:
        self._statistics.add_scenario(statistics, scenario.name)
        self._record.rounds = max(self._record.rounds, own.rounds)
        self._noted += bool(own.notices)
        for notice in own.notices:
            is_shown = self._noted <= MOST_SHOWN
            self._record.note(
                f'Scenario "{scenario.name}": ' + notice if is_shown else "More scenarios have such notes."
            )
