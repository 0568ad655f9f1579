"""A comparison from start to end. Two plans that are given no input still run on the same rows."""

import os
from dataclasses import replace
from pathlib import Path

from pebbleflow.comparison.cells import ComparisonTolerance, differing
from pebbleflow.comparison.findings import Comparison, Failures, SheetDifference
from pebbleflow.comparison.sheets import SheetPair, pair_names
from pebbleflow.comparison.sides import SideResult, label_of, run_side, split_failures, summarise_failures
from pebbleflow.comparison.workbook import write_differences
from pebbleflow.errors import ELSEWHERE, PebbleflowError
from pebbleflow.formula.tree import Call, walk
from pebbleflow.history.records import RunRecord
from pebbleflow.history.wording import counted
from pebbleflow.io import to_frame
from pebbleflow.messages import say
from pebbleflow.names import find_name, name_key
from pebbleflow.runner.inputs.matching import Slots
from pebbleflow.runner.options import Data, RunControl, RunOptions
from pebbleflow.runner.outputs.destination import Destination, choose_destination
from pebbleflow.storage.folder import Folder
from pebbleflow.values import Table
from pebbleflow.workflow.planner.plan import Plan

# A sample's rows, and the sheet row on which they begin.
Sample = tuple[Table, int]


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
    having = [plan for plan in (old_plan, new_plan) if plan.scenarios is not None]
    if options.scenarios is None and len(having) == 1:
        options = replace(options, scenarios=having[0].scenarios)
        notices.append(f"Both sides ran the scenarios of {label_of(having[0])}.")

    def run(plan: Plan, chosen: RunOptions) -> SideResult:
        if frames:
            others = [key for key in _samples(plan) if not find_name(key, frames)]
            chosen = replace(chosen, inputs=frames, sample=others)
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
    partners = pair_names([sheet.name for sheet in old.sheets], [sheet.name for sheet in new.sheets])
    pairs = {after: SheetPair(old.sheets[before], new.sheets[after], allowed) for after, before in partners.items()}
    kept = [
        pairs[index].difference() if index in pairs else SheetDifference(sheet.name, "added", 0, len(sheet.table))
        for index, sheet in enumerate(new.sheets)
    ]
    removed = [
        SheetDifference(sheet.name, "removed", len(sheet.table), 0)
        for index, sheet in enumerate(old.sheets)
        if index not in partners.values()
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


def shared_bindings(old: Plan, new: Plan) -> tuple[Plan, Plan, dict[str, str]]:
    """The plans with each input that they share bound alike, and a notice for each input that this changes."""
    olds, news, notices = dict(old.bindings), dict(new.bindings), {}
    others = Slots(new)
    for slot in Slots(old):
        other = others.get(slot.name)
        if other and slot.is_required and other.is_required and slot.binding != other.binding:
            plan, binding = (old, slot.binding) if slot.binding else (new, other.binding)
            assert binding
            olds[slot.name] = news[other.name] = binding
            notices[slot.name] = f'Both sides read "{slot.name}" from the datasets that {label_of(plan)} is bound to.'
    return replace(old, bindings=olds), replace(new, bindings=news), notices


def shared_samples(old: Plan, new: Plan) -> tuple[dict[str, Data], list[str]]:
    """For each input whose two samples differ, the one to give to both sides; and notices that say so."""
    frames, notices = {}, []
    olds, news = _samples(old), _samples(new)
    for slot in Slots(old):
        key = name_key(slot.name)
        if key not in olds or key not in news or _are_alike(olds[key], news[key]):
            continue
        before, after = olds[key][0], news[key][0]
        if not (_covers(before, after) or _covers(after, before)):
            raise PebbleflowError(
                f'Neither sample of "{slot.name}" has all the columns that both sides need.',
                fix=say("Give data that has them, with {inputs}.", inputs={slot.name: "FILE"}),
            )
        plan, table = (old, before) if _covers(before, after) else (new, after)
        frames[slot.name] = to_frame(table)
        notices.append(
            f'The samples of "{slot.name}" differ, so both sides ran on that of {label_of(plan)}. '
            "Its rows are numbered from 1."
        )
    return frames, notices


def _samples(plan: Plan) -> dict[str, Sample]:
    """Lookup tables are left out: they are part of the model. So are inputs that read datasets."""
    slots, samples = Slots(plan), dict[str, Sample]()
    for step in plan.steps:
        for input in step.open_inputs:
            if slots[input.name].is_required and not slots[input.name].binding:
                layout = step.program.sheets[input.sheet].table
                samples.setdefault(name_key(input.name), (input.sample, layout.first_row if layout else 2))
    return samples


def _covers(table: Table, other: Table) -> bool:
    return all(table.position(name) is not None for name in other.names)


def _are_alike(old: Sample, new: Sample) -> bool:
    (before, old_start), (after, new_start) = old, new
    if old_start != new_start or len(before) != len(after):
        return False
    shared = [name for name in before.names if after.position(name) is not None]
    return not any(differing(before[name], after[name], ComparisonTolerance(0, 0))[0].any() for name in shared)
