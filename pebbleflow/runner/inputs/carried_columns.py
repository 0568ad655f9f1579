"""Finds the columns that a run carries in its data, and chooses types that keep their values as they are."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import DataSheet
from pebbleflow.io.parse.scalars import read_date
from pebbleflow.io.read.totals import labelled_totals
from pebbleflow.io.source import DATED, RowBlock
from pebbleflow.ir.program import Input
from pebbleflow.messages import option
from pebbleflow.names import find_name, header_key, name_key, suggest
from pebbleflow.runner.inputs.matching import Slots
from pebbleflow.runner.inputs.slots import Slot
from pebbleflow.storage.files import file_errors
from pebbleflow.values import BOOLEAN, NUMBER, TEXT, Column, ColumnType, Field, arrow
from pebbleflow.values.coerce import empty_cells
from pebbleflow.workflow.planner.carrying import carried_from, check_is_carried, with_carried_columns
from pebbleflow.workflow.planner.plan import Plan, Step, waiting_for
from pebbleflow.workflow.planner.statements import no_such_placeholder

# With no leading zero, and no more digits than a number keeps: codes stay text.
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?|true|false", re.IGNORECASE)
_FRACTION = re.compile(r"[.,]0*[1-9]")
# With a day, unlike "Jan 2026".
_WHOLE_DATE = re.compile(r"\w+\W+\w+\W+\d+")


def carrying_plan(plan: Plan, slots: Slots, names: list[str]) -> Plan:
    """The plan with what its steps carry, and these columns too, now that the data is known."""
    if not names and not any(step.carry or step.summing or step.seek or step.naming_columns for step in plan.steps):
        return plan

    feeds = [feed for step in plan.steps for stack in step.feeds.values() for feed in stack]
    passed_on = [field.name for feed in feeds for field in plan.step(feed.step).output(feed.output).fields]

    # A later step's targets come from the data too, unless an earlier step calculates them.
    fed = [step for step in plan.steps if step.program.driver and step.program.driver.name in step.feeds]
    names = [*names, *(name for name in map(_target_of, fed) if name and not find_name(name, passed_on))]

    @cache
    def data_column(step: Step, input: Input, name: str) -> Field | None:
        slot, readers = slots[input.name], _readers(plan, step, name)
        naming = slot.naming if slot.naming and slot.names_files and find_name(name, [slot.naming.name]) else None
        if not slot.supplies:
            # A workflow that carries a column still runs on its samples, with nothing in that column.
            return Field(name) if find_name(name, step.carry) else naming
        if naming or _has(slot, name):
            field = naming or _as_supplied(slot, name, _is_key(plan, name))
            return replace(readers[0], name=field.name) if readers else field
        if name == _target_of(step):
            raise _no_targets(step, name, _headers(slot))
        if name in step.naming_columns:
            raise no_such_placeholder(name, slot.supplies[0].sheet.place, _headers(slot))
        asking = [other for other in plan.steps if other is step or find_name(name, names)]
        others = [slots[one.name] for other in asking for one in _driving_inputs(other) if one.name not in other.feeds]
        is_calculated = find_name(name, names) and not find_name(name, step.carry) and find_name(name, passed_on)
        if not is_calculated and not any(_has(other, name) for other in others):
            raise _missing(slot, name, None if find_name(name, [*names, *step.carry]) else plan)
        return None

    steps = with_carried_columns(plan.steps, plan.keep, names, data_column)
    for name in names:
        check_is_carried(steps, name, {step.name: step for step in steps}, option("carry"))
    for step in steps:
        known = [field.name for field in step.fields_of(step.program.driver)] if step.program.driver else []
        if (target := _target_of(step)) and not find_name(target, known):
            raise _no_targets(step, target, known)
    return replace(plan, steps=tuple(steps))


def _target_of(step: Step) -> str | None:
    return step.seek.target_column if step.seek else None


def _no_targets(step: Step, name: str, known: list[str]) -> PebbleflowError:
    cause = f'"{name}" is neither a number nor a column of the rows that "{step.name}" is given.'
    return PebbleflowError(cause, place=option("goal"), fix=suggest(name, known))


def _driving_inputs(step: Step) -> list[Input]:
    return [found[0] for output in step.program.outputs if (found := carried_from(step, output))]


def _readers(plan: Plan, step: Step, name: str) -> list[Field]:
    """A later pebble that calculates with the column, or a goal that aims at it, says how it is read."""
    later = waiting_for(step.name, plan.steps) - {step.name, *(other.name for other in plan.steps if other.summing)}
    inputs = [
        one for other in plan.steps if other.name in later for one in other.program.inputs if one.name in other.feeds
    ]
    fields = [field for input in inputs for field in input.sample.fields]
    seeks = [other.seek for other in plan.steps if other.seek and other.name in (step.name, *later)]
    fields += [replace(seek.output.field, name=seek.target_column) for seek in seeks if seek.target_column]
    return [field for field in fields if name_key(field.name) == name_key(name)]


def _is_key(plan: Plan, name: str) -> bool:
    return any(find_name(name, step.summing.by) for step in plan.steps if step.summing)


def _has(slot: Slot, name: str) -> bool:
    return any(supply.sheet.has_columns([*slot.fields, Field(name)]) for supply in slot.supplies)


def _headers(slot: Slot) -> list[str]:
    sheet = slot.supplies[0].sheet
    sheet.header(slot.fields)  # the columns that the pebble needs come first
    return list(filter(None, map(str.strip, sheet.likeliest_header(slot.fields)[2])))


def _missing(slot: Slot, name: str, summed: Plan | None) -> PebbleflowError:
    """With `summed`, it is a sum of that plan that wants the column."""
    sheet, known = slot.supplies[0].sheet, _headers(slot)
    for summing in (step.summing for step in (summed.steps if summed else ())):
        if summing and name in summing.by:
            own = [field.name for field in summing.keys + summing.summed if field.name != name]
            return summing.no_such_key(name, own + known, f", nor has {sheet.place}")
    return PebbleflowError(f'It has no column "{name}" to carry.', place=sheet.place, fix=suggest(name, known))


def _as_supplied(slot: Slot, name: str, is_key: bool) -> Field:
    """Text stays text. Numbers and dates are only those that the files themselves store as such.

    But a key of totals is read for what it spells, so that files of several kinds agree on it.
    """
    found = []
    for supply in slot.supplies:
        with file_errors(supply.location, "read"):
            found.append(_in_sheet(supply.sheet, slot, name, is_key))
    fields = [field for field, has_values in found if has_values] or [found[0][0]]
    types = {field.type for field in fields}
    if is_key and types == {ColumnType.DATE, ColumnType.ANY}:  # some file has its dates as serial numbers
        return next(field for field in fields if field.type is ColumnType.DATE)
    return fields[0] if len(types) == 1 else Field(fields[0].name, ColumnType.TEXT)


def _in_sheet(sheet: DataSheet, slot: Slot, name: str, is_key: bool) -> tuple[Field, bool]:
    """Its field, and whether it has any value to show that."""
    own = Field(name, ColumnType.TEXT)
    wanted = [*(field for field in slot.fields if name_key(field.name) != name_key(name)), own]
    source, header = sheet.header(wanted)
    position = next(at for at, field in header.wanted.items() if field is own)
    name = name if header_key(name) in (sheet.options.headers or ()) else header.names[position].strip()
    seen = _Seen(header.names[position].strip())
    for block in source.blocks(replace(header, wanted={position: own})):
        cells = RowBlock({position: block.columns[position]}, block.rows, 0)
        if is_key and sheet.options.totals != "keep" and len(cells):
            cells = cells.take(np.delete(np.arange(len(cells)), labelled_totals(cells)))
        seen.add(cells.columns[position], is_key)
        # A later row could spell something else, unless the file itself stores numbers or dates.
        if not is_key or not seen.types or (seen.has_values and not seen.texts and not source.is_laid_out):
            break
    return seen.field(name), seen.has_values


class _Seen:
    """What the values of a column so far have in common."""

    def __init__(self, header: str) -> None:
        # It comes again where files were joined end to end.
        self._header = header
        # Those that they all could have, besides text.
        self.types = {ColumnType.DATE, ColumnType.ANY}
        self.has_values = self._has_times = False
        self.texts: set[str] = set()

    def add(self, cells: Column, is_key: bool) -> None:
        filled = cells.take(np.flatnonzero(~empty_cells(cells)))
        dated, plain = filled.mask(DATED), filled.mask(NUMBER) | filled.mask(BOOLEAN)
        self.has_values |= bool(len(filled))
        self._has_times |= bool((filled.data[dated] % 1).any())
        if is_key and (is_text := filled.mask(TEXT)).any():
            spelled = filled.texts.take(arrow.from_numpy(filled.text_codes()[is_text])).unique().to_pylist()
            self.texts |= (new := set(map(str.strip, spelled)) - self.texts - {self._header})
            self._has_times |= any(":" in text for text in new)
            plain = plain | is_text & all(map(_PLAIN.fullmatch, new))
            dated = dated | is_text & all(_WHOLE_DATE.match(text) and read_date(text) for text in new)
        self.types -= {kind for kind, fits in ((ColumnType.DATE, dated), (ColumnType.ANY, plain)) if not fits.all()}

    def field(self, name: str) -> Field:
        if self.has_values and ColumnType.DATE in self.types:
            return Field(name, ColumnType.DATE, "yyyy-mm-dd hh:mm:ss" if self._has_times else "yyyy-mm-dd")
        # As numbers, the codes 1.1 and 1.10 would be one.
        fractions = [text.rstrip("0") for text in self.texts if _FRACTION.search(text)]
        is_plain = self.has_values and ColumnType.ANY in self.types and len(set(fractions)) == len(fractions)
        return Field(name) if is_plain else Field(name, ColumnType.TEXT)
