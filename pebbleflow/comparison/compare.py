"""A comparison from start to end."""

import os
from dataclasses import replace
from pathlib import Path

from pebbleflow.comparison.cells import ComparisonTolerance
from pebbleflow.comparison.failures import split_failures, summarise_failures
from pebbleflow.comparison.findings import Comparison, Failures, SheetDifference
from pebbleflow.comparison.samples import left_to_samples, shared_bindings, shared_samples
from pebbleflow.comparison.sheets import SheetPair, pair_names
from pebbleflow.comparison.sides import SideResult, label_of, run_side
from pebbleflow.comparison.workbook import write_differences
from pebbleflow.errors import ELSEWHERE, PebbleflowError
from pebbleflow.formula.tree import Call, walk
from pebbleflow.history.wording import counted
from pebbleflow.runner import RunControl, RunOptions, RunRecord
from pebbleflow.runner.outputs.destination import Destination, choose_destination
from pebbleflow.storage.folder import Folder
from pebbleflow.workflow.planner.plan import Plan


def compare_plans(
    old_plan: Plan, new_plan: Plan, options: RunOptions, root: Path | None,
    tolerance: float | None, relative_tolerance: float | None,
) -> Comparison:  # fmt: skip
    """Run both plans with these options, and compare their results. `options.output` is for the differences."""
    tolerance = ComparisonTolerance.absolute if tolerance is None else tolerance
    relative_tolerance = ComparisonTolerance.relative if relative_tolerance is None else relative_tolerance
    allowed = ComparisonTolerance(tolerance, relative_tolerance)
    destination = None if options.output is None else _destination(options.output, old_plan, new_plan, root)
    chosen = replace(options, output=None, keep_going=True, source_rows=True)
    old, new, notices = _run_both(old_plan, new_plan, chosen, root)
    pairs, sheets = _compare_sheets(old, new, allowed)
    failed = split_failures(old.failures, new.failures)
    failures = summarise_failures(failed)
    same, verdict = _verdict(sheets, failures, new.record)
    comparison = Comparison(
        label_of(old_plan), label_of(new_plan), same, verdict, tolerance, relative_tolerance,
        sheets, failures, old.record, new.record, notices,
    )  # fmt: skip
    if destination:
        destination.check_spares([Path(i.path) for i in old.record.inputs + new.record.inputs if i.path])
        write_differences(destination.path, comparison, pairs, failed)
        comparison.output = str(destination.path.absolute())
    return comparison


def _destination(output: str | os.PathLike[str], old: Plan, new: Plan, root: Path | None) -> Destination:
    both = Plan(f"{old.name} vs {new.name}", old.steps + new.steps)
    destination = choose_destination(both, RunOptions(output=output), RunControl(), root)
    assert destination
    for plan in (old, new):
        usual = Folder(root or Path()).output / f"{plan.name}.xlsx"
        if os.path.realpath(usual).casefold() == os.path.realpath(destination.path).casefold():
            raise PebbleflowError(
                f"This is where the result of {plan.name} goes.",
                place=str(destination.path),
                fix=ELSEWHERE,
            )
    return destination


def _run_both(
    old_plan: Plan, new_plan: Plan, options: RunOptions, root: Path | None
) -> tuple[SideResult, SideResult, list[str]]:
    old_plan, new_plan, rebound = shared_bindings(old_plan, new_plan)
    frames, notices = shared_samples(old_plan, new_plan) if options.inputs is None else ({}, [])

    def run(plan: Plan, chosen: RunOptions) -> SideResult:
        if frames:
            chosen = replace(chosen, inputs=frames, sample=left_to_samples(plan, frames))
        return run_side(replace(plan, notices=()), chosen, root)

    old = run(old_plan, options)
    new = run(_drawing_like(old_plan, new_plan), replace(options, seed=old.record.seed, as_of=old.record.as_of))
    notices += [rebound[one.sheet] for one in old.record.inputs if one.datasets and one.sheet in rebound]
    return old, new, list(dict.fromkeys(notices + old.record.notices + new.record.notices))


def _drawing_like(old: Plan, new: Plan) -> Plan:
    """RAND is keyed by the step's name, so a pebble that is set against one of another name takes that name."""
    if len(old.steps) != 1 or len(new.steps) != 1:
        return new
    (step,), name = new.steps, old.steps[0].name
    nodes = (node for block in step.program.blocks for node in walk(block.formula))
    if not any(isinstance(node, Call) and node.name.startswith("RAND") for node in nodes):
        return new
    return replace(new, steps=(replace(step, name=name),), keep=tuple(replace(feed, step=name) for feed in new.keep))


def _compare_sheets(
    old: SideResult, new: SideResult, allowed: ComparisonTolerance
) -> tuple[list[SheetPair], list[SheetDifference]]:
    places = pair_names([sheet.name for sheet in old.sheets], [sheet.name for sheet in new.sheets])
    pairs = {after: SheetPair(old.sheets[before], new.sheets[after], allowed) for after, before in places.items()}
    kept = [
        pairs[place].difference() if place in pairs else SheetDifference(sheet.name, "added", 0, len(sheet.table))
        for place, sheet in enumerate(new.sheets)
    ]
    removed = [
        SheetDifference(sheet.name, "removed", len(sheet.table), 0)
        for place, sheet in enumerate(old.sheets)
        if place not in places.values()
    ]
    return list(pairs.values()), kept + removed


def _verdict(sheets: list[SheetDifference], failures: list[Failures], record: RunRecord) -> tuple[bool, str]:
    differ = sum(sheet.status != "same" for sheet in sheets)
    reasons = [f"{differ:,} of {counted(len(sheets), 'sheet')} changed"] if differ else []
    reasons += [failed.summary for failed in failures if failed.side != "both"]
    if reasons:
        return False, f"Different: {'; '.join(reasons)}."
    if lost := [step.name for step in record.steps if step.status == "failed"]:
        return False, f"Not compared: {lost[0]} failed on both sides."
    if not sheets:
        return False, "Not compared: neither side has a result."
    rows = counted(sum(sheet.new_rows for sheet in sheets), "row")
    left_out = "".join(f", but {failed.summary}" for failed in failures)
    return True, f"Same: no result moved in {rows}{left_out}."
