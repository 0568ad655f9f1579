"""The values that a run gives to parameters, from supplied sheets and from `--set`."""

from collections.abc import Mapping
from datetime import date
from numbers import Real
from typing import Any

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.io import DataSheet, ReadOptions, parse_value
from pebbleflow.ir.program import Parameter, Program, Role
from pebbleflow.messages import say
from pebbleflow.names import name_key, suggest
from pebbleflow.runner.inputs.matching import Slots
from pebbleflow.runner.inputs.slots import Slot
from pebbleflow.values import Field, Scalar
from pebbleflow.workflow.planner.plan import Plan


def bind_parameters(
    plan: Plan, slots: Slots, settings: Mapping[str, Any], options: ReadOptions
) -> dict[str, dict[Parameter, Scalar]]:
    """The values that replace stored ones, by step. A setting wins over a supplied sheet."""
    parameters = [parameter for step in plan.steps for parameter in step.program.parameters]
    values = _from_sheets([parameter for step in plan.steps for parameter in on_own_sheets(step.program)], slots)
    for label, value in settings.items():
        for parameter in _labelled(label, parameters, plan.name):
            values[parameter] = _typed(value, parameter, options)
    for step in plan.steps:
        for input in step.open_inputs:
            own = [p for p in step.program.parameters if p.sheet == input.sheet and p not in values]
            values |= _from_beside_table(own, step.program, slots[input.name])
    return {
        step.name: {parameter: values[parameter] for parameter in step.program.parameters if parameter in values}
        for step in plan.steps
    }


def on_own_sheets(program: Program) -> list[Parameter]:
    """Those on parameter sheets, and not beside a table or on a report."""
    return [parameter for parameter in program.parameters if program.sheets[parameter.sheet].role is Role.PARAMETERS]


def _from_beside_table(parameters: list[Parameter], program: Program, slot: Slot) -> dict[Parameter, Scalar]:
    """A supplied sheet that is laid out like the pebble's brings its own settings along with its rows."""
    values: dict[Parameter, Scalar] = {}
    for sheet in (supply.sheet for supply in slot.supplies):
        present = [parameter for parameter in parameters if _has_label(sheet, parameter, program, slot)]
        found = _settings_among_rows(sheet, [parameter.field for parameter in present]) if present else {}
        for parameter in present:
            name = parameter.field.name
            if name in found and values.setdefault(parameter, found[name]) != found[name]:
                cause = f'The files for "{slot.name}" have different values for "{name}".'
                raise PebbleflowError(cause, place=sheet.place, fix=say("Choose one with {set}.", set={name: "VALUE"}))
    return values


def _has_label(sheet: DataSheet, parameter: Parameter, program: Program, slot: Slot) -> bool:
    name, table = parameter.field.name, program.sheets[parameter.sheet].table
    if name_key(name) in {name_key(field.name) for field in slot.fields}:
        return False
    # Among the headers, it names one more column, unless the pebble has it there too.
    may_be_in_header = table is not None and parameter.position[0] == table.first_row - 1
    return any(
        sheet.has_columns([label]) and (may_be_in_header or not sheet.has_columns([*slot.fields, label]))
        for label in (Field(name), Field(f"{name}:"))
    )


def _settings_among_rows(sheet: DataSheet, fields: list[Field]) -> dict[str, Scalar]:
    known = len(sheet.notices)
    try:
        found = sheet.labelled_values(fields)
    except PebbleflowError as error:
        fix = say("Give them with {set}.", set={field.name: "VALUE" for field in fields})
        cause = f"The settings next to its table cannot be read. {error.cause}"
        raise PebbleflowError(cause, place=error.place, fix=fix) from None
    # The table's rows are no stray parameters.
    del sheet.notices[known:]
    return found


def _from_sheets(parameters: list[Parameter], slots: Slots) -> dict[Parameter, Scalar]:
    values: dict[Parameter, Scalar] = {}
    for slot in slots:
        own = [parameter for parameter in parameters if slots[parameter.sheet_name] is slot]
        if not own or not slot.supplies:
            continue
        if len(slot.supplies) > 1:
            raise UsageError(
                f'The parameters "{slot.name}" are supplied more than once.',
                place=slot.supplies[1].sheet.place,
                fix=say("Supply them once, and change single values with {set}."),
            )
        # Steps that share the sheet share its labels, so it is read once for them all.
        fields = {name_key(parameter.field.name): parameter.field for parameter in own}
        found = slot.supplies[0].sheet.labelled_values(list(fields.values()))
        by_key = {name_key(label): value for label, value in found.items()}
        values |= {p: by_key[name_key(p.field.name)] for p in own if name_key(p.field.name) in by_key}
    return values


def _labelled(label: str, parameters: list[Parameter], workflow: str) -> list[Parameter]:
    """The parameters called LABEL or SHEET!LABEL. Steps with a sheet of one name share its parameters."""
    found = [p for p in parameters if name_key(label) in (name_key(p.field.name), name_key(full_label(p)))]
    if not found:
        labels = dict.fromkeys(parameter.field.name for parameter in parameters)
        raise PebbleflowError(f'{workflow} has no parameter "{label}".', fix=suggest(label, labels))
    if len({name_key(parameter.sheet_name) for parameter in found}) > 1:
        choices = " or ".join(dict.fromkeys(f'"{full_label(parameter)}"' for parameter in found))
        raise PebbleflowError(f'More than one sheet has a parameter "{label}".', fix=f"Set {choices}.")
    return found


def full_label(parameter: Parameter) -> str:
    return f"{parameter.sheet_name}!{parameter.field.name}"


def _typed(value: Any, parameter: Parameter, options: ReadOptions) -> Scalar:
    if isinstance(value, date | Real):
        # Python spells these one way, whatever the user's files do.
        options = ReadOptions(dates=None, decimal=".")
    text = "" if value is None else str(value)
    return parse_value(text, parameter.field, options, say("{set} {}", parameter.field.name))
