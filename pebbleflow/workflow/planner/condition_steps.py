"""A condition step is compiled twice: to learn which sheets it reads, and again once they are connected."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pebbleflow.ir.program import Input, Program, Role
from pebbleflow.names import name_key
from pebbleflow.values import Column, Field, Table
from pebbleflow.workflow.planner.conditions import compile_formula
from pebbleflow.workflow.planner.plan import Step
from pebbleflow.workflow.schema.definition import Address


def provisional_program(formula: str, steps: Sequence[Step]) -> Program:
    """Against every sheet of these steps, with the columns of all that share its name."""
    sheets: list[tuple[str, Sequence[Field]]] = []
    for step in steps:
        sheets += [(output.name, output.fields) for output in step.program.outputs]
        sheets += [(given.name, given.sample.fields) for given in step.program.inputs]
        sheets += [(sheet.name, ()) for sheet in step.program.sheets if sheet.role is Role.PARAMETERS]
    sheets += [(str(Address(step.name, out.name)), out.fields) for step in steps for out in step.program.outputs]
    by_key: dict[str, tuple[str, list[Field]]] = {}
    for name, fields in sheets:
        by_key.setdefault(name_key(name), (name, []))[1].extend(fields)
    return compile_formula(formula, {name: _distinct(fields) for name, fields in by_key.values()}, "")


def connected_program(condition: Step, steps: Mapping[str, Step]) -> Program:
    """Against the sheets that feed it. An input of the workflow is read as the other steps read it."""
    takers = {given.name: _takers(given.name, steps.values()) for given in condition.open_inputs}
    tables = {name: _distinct(f for taker in found for f in taker.sample.fields) for name, found in takers.items()}
    tables |= {name: steps[feeds[0].step].output(feeds[0].output).fields for name, feeds in condition.feeds.items()}
    program = compile_formula(condition.formula, tables, "")
    inputs = tuple(_like(given, takers[given.name]) if given.name in takers else given for given in program.inputs)
    return replace(program, name=condition.name, inputs=inputs)


def _takers(name: str, steps: Iterable[Step]) -> list[Input]:
    others = [step for step in steps if step.kind != "condition"]
    unfed = [given for step in others for given in step.open_inputs if name_key(given.name) == name_key(name)]
    return unfed or [
        given for step in others for given in step.program.inputs if name_key(given.name) == name_key(name)
    ]


def _distinct(fields: Iterable[Field]) -> tuple[Field, ...]:
    by_key: dict[str, Field] = {}
    for field in fields:
        by_key.setdefault(name_key(field.name), field)
    return tuple(by_key.values())


def _like(given: Input, takers: list[Input]) -> Input:
    """With the sample of the step that has most of its columns. The others are blank there."""
    model = max(takers, key=lambda taker: sum(taker.sample.position(name) is not None for name in given.sample.names))
    positions = [model.sample.position(name) for name in given.sample.names]
    blank = Column.from_list([None] * len(model.sample))
    return replace(
        given,
        sample=Table(given.sample.fields, tuple(blank if at is None else model.sample.columns[at] for at in positions)),
        is_lookup=all(taker.is_lookup for taker in takers),
        further_headers=tuple(
            tuple(None if at is None else row[at] for at in positions) for row in model.further_headers
        ),
    )
