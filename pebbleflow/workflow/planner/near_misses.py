"""Sheets that were probably meant to connect, and do not."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from pebbleflow.ir.program import Input, Output, Role
from pebbleflow.names import name_key, quoted
from pebbleflow.workflow.planner.addresses import find_sheet
from pebbleflow.workflow.planner.branches import Sides, dividing_condition, sides_of, waiting_for
from pebbleflow.workflow.planner.connector import missing_columns
from pebbleflow.workflow.planner.plan import Plan, Step
from pebbleflow.workflow.schema.definition import Address, Definition


def near_misses(definition: Definition, plan: Plan) -> Iterator[str]:
    settled = {find_sheet(connection.target, plan.steps, "input") for connection in definition.connections}
    supplied, sides = {*map(name_key, plan.bindings), *plan.carried}, sides_of(plan.steps)
    for step in (step for step in plan.steps if step.kind != "condition"):
        offers = _offers(step, plan, sides)
        for given in step.open_inputs:
            target = Address(step.name, given.name)
            is_settled = target in settled or name_key(given.name) in supplied or step is plan.leader
            if not is_settled and (source := _likeliest(given, offers)):
                yield _suggestion(plan.name, source, offers[source], target)
        for sheet in (sheet.name for sheet in step.program.sheets if sheet.role is Role.PARAMETERS):
            for source, output in offers.items():
                if output.is_final and name_key(source.sheet) == name_key(sheet):
                    yield f'"{source}" does not feed "{step.name}/{sheet}", which holds parameters and is no table.'


def _offers(step: Step, plan: Plan, sides: dict[str, Sides]) -> dict[Address, Output]:
    """The sheets that could feed the step without making a cycle."""
    later = waiting_for(step.name, plan.steps)
    others = [other for other in plan.steps if other.name not in later and other.kind != "condition"]
    others = [other for other in others if not dividing_condition(sides[step.name], sides[other.name])]
    return {Address(other.name, output.name): output for other in others for output in other.program.outputs}


def _likeliest(given: Input, offers: dict[Address, Output]) -> Address | None:
    """A name that is very close, or one that is fairly close on a sheet that has the columns."""
    likeness = {
        source: SequenceMatcher(None, name_key(given.name), name_key(source.sheet)).ratio() for source in offers
    }
    close = [s for s, output in offers.items() if likeness[s] >= (0.8 if missing_columns(output, given) else 0.5)]
    return max(close, key=likeness.__getitem__, default=None)


def _suggestion(workflow: str, source: Address, output: Output, target: Address) -> str:
    if output.report is not None:
        return f'Nothing feeds "{target}": "{source}" is no table, so it cannot be connected.'
    kind = "" if output.is_final else "the working sheet "
    return (
        f'Nothing feeds "{target}". Did you mean {kind}"{source}"? To join them:\n'
        f"  pebbleflow workflow connect {quoted(workflow, source, target)}"
    )
