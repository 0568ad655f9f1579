"""From a run's id to the findings."""

from collections.abc import Iterator
from pathlib import Path

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.explain import SampledExecution, WrittenExecution, check_is_kept, sample_executions
from pebbleflow.history.records import StepRecord, load_run
from pebbleflow.io import report_table
from pebbleflow.ir.validate import Cell
from pebbleflow.library.pebbles import Library
from pebbleflow.library.source import parse_source
from pebbleflow.messages import option
from pebbleflow.runner.past.result import kept_by
from pebbleflow.runner.run import check_seed
from pebbleflow.second_opinion.findings import MOST_SHOWN, Disagreement, Verification, VerifiedExecution, VerifiedStep
from pebbleflow.second_opinion.matching import by_header
from pebbleflow.second_opinion.other_engine import EngineStopped, OtherEngine
from pebbleflow.second_opinion.recalculation import Recalculation, StoredTrial
from pebbleflow.second_opinion.result_check import ResultCheck
from pebbleflow.values import Table
from pebbleflow.values.addresses import place
from pebbleflow.workbook.reader import read_workbook


def verify_run(
    root: Path, library: Library, run_id: str, executions: int, seed: int | None, time_limit: float
) -> Verification:
    _check_options(executions, seed, time_limit)
    engine, record = OtherEngine(time_limit), load_run(root, run_id)
    kept = kept_by(root, record)
    check_is_kept(record)
    findings = Verification(record.id, engine.name, record.seed if seed is None else seed)
    for step in (step for step in record.steps if step.kind != "pebble" and step.status != "skipped"):
        findings.note(f"{step.name} is a {step.kind}, and has no workbook for {engine.name} to recalculate.")
    with engine:
        result = ResultCheck(root, library, record, kept, findings)
        checks = [
            _StepCheck(step, sample_executions(root, library, record, step.name, executions, findings.seed), findings)
            for step in record.steps
            if step.kind == "pebble" and step.executions > step.failed and not step.error
        ]
        try:
            # The steps take turns, so that a time limit leaves something of each.
            while checks := [check for check in checks if check.advance(engine, result)]:
                pass
        except EngineStopped as error:
            findings.unfinished.append(str(error))
    findings.conclude()
    return findings


def _check_options(executions: int, seed: int | None, time_limit: float) -> None:
    if executions < 1:
        raise UsageError(f"{executions} executions are no sample.", place=option("executions"), fix="Give 1 or more.")
    if not time_limit > 0:
        raise UsageError(f"{time_limit:g} s is no time.", place=option("time_limit"), fix="Give a number above 0.")
    check_seed(seed)


class _StepCheck:
    def __init__(self, step: StepRecord, sample: Iterator[SampledExecution], findings: Verification) -> None:
        self._name, self._sample, self._findings = step.name, sample, findings
        self._step = VerifiedStep(step.label, step.executions - step.failed)
        self._trial: StoredTrial | None = None
        findings.steps.append(self._step)

    def advance(self, engine: OtherEngine, result: ResultCheck) -> bool:
        """Check the next execution. Gives whether there may be more."""
        if not (sampled := next(self._sample, None)):
            return False
        try:
            self._trial = self._trial or self._tried(sampled, engine)
            self._compare(sampled, self._trial, engine, result)
        except EngineStopped:
            raise
        except PebbleflowError as error:
            self._findings.unfinished.append(f"{self._step.step}, {sampled.description}: {error.cause}")
        return self._trial is not None

    def _tried(self, sampled: SampledExecution, engine: OtherEngine) -> StoredTrial:
        trial, step = StoredTrial(parse_source(sampled.source).workbook, engine), self._step
        step.stored_formulas, step.not_reproduced = len(trial.saved), len(trial.not_reproduced)
        step.first_not_reproduced = trial.first_of(trial.not_reproduced, "Excel saved", MOST_SHOWN)
        if trial.saved and all(value is None for value in trial.saved.values()):
            self._findings.note(f"{step.step} has no saved values, so a difference may be the fault of either engine.")
        return trial

    def _compare(self, sampled: SampledExecution, trial: StoredTrial, engine: OtherEngine, result: ResultCheck) -> None:
        written, step = sampled.write(), self._step
        again = Recalculation(read_workbook(written.content), engine)
        not_reproduced, volatile = trial.copies_in(written, again.saved)
        left_out = again.following(not_reproduced | again.uncalculated)
        compared, changed = set[Cell](), set[Cell]()
        for cell, is_changed in dict(self._result_cells(sampled, written, result)).items():
            if cell not in again.saved or cell in volatile:
                step.values += 1
            elif cell in left_out:
                step.left_out += 1
            else:
                compared.add(cell)
            if is_changed:
                changed.add(cell)
        differing = compared & (again.differing | changed)
        step.sample.append(VerifiedExecution(sampled.description, sampled.chosen_as, len(compared), len(differing)))
        step.compared, step.differing = step.compared + len(compared), step.differing + len(differing)
        found = again.first_of(again.differing - left_out, "the run has", 3) if compared & again.differing else []
        if changed:
            sheet, *at = min(changed)
            what = "The result file does not have the value that this execution gives."
            found.append(Disagreement(place(again.workbook.sheets[sheet].name, *at), what))
        where = f"{step.step}, {sampled.description}"
        self._findings.disagreements += [Disagreement(f"{where}, {one.place}", one.what) for one in found]

    def _result_cells(
        self, sampled: SampledExecution, written: WrittenExecution, result: ResultCheck
    ) -> Iterator[tuple[Cell, bool]]:
        """Each cell of the workbook that the execution gave, and whether the result file has another value for it."""
        tables = {name: stack.table for name, stack in sampled.result.tables.items()}
        tables |= {name: report_table(report) for name, report in sampled.result.reports.items()}
        for output in written.snapshot.program.outputs:
            table = tables.get(output.name)
            if not (table or output.is_statement):
                continue
            changed = result.changed_cells(self._name, output, table) if table else None
            sheets = self._step.sheets_calculated_again if changed is None else self._step.sheets_in_file
            sheets += [output.name] * (output.name not in sheets)
            if not table:
                yield from (((output.sheet, *at), False) for at in written.snapshot.cells[output.sheet])
                continue
            # Goal seek adds columns that the workbook does not have.
            own = table if output.report else Table(output.fields, tuple(table[field.name] for field in output.fields))
            for column, (header, (_, values)) in enumerate(by_header(own).items(), 1):
                for row, value in enumerate(values.to_list(), 1):
                    if value is not None and (found := written.place_of(output, (row, column))):
                        yield (found[0], *found[1]), bool(changed and header in changed and changed[header][row - 1])
