"""Decides which of the workflow's inputs each supplied file, DataFrame or dataset is for."""

import os
import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.io import DataSheet, ReadOptions, sheet_of_dicts, sheet_of_frame, sheets_in
from pebbleflow.io.database.query import Query, is_database
from pebbleflow.io.locations import is_url
from pebbleflow.io.read.parquet_folder import FolderSheet
from pebbleflow.ir.description import why_it_stands
from pebbleflow.ir.program import Role
from pebbleflow.library.source import WORKBOOK_SUFFIXES
from pebbleflow.messages import joined, say
from pebbleflow.names import name_key, nearest, suggest
from pebbleflow.runner.inputs.column_names import name_columns
from pebbleflow.runner.inputs.fixed_cells import check_fixed_cells
from pebbleflow.runner.inputs.links import linked_supply
from pebbleflow.runner.inputs.ranges import ranges_in, turned_if_across
from pebbleflow.runner.inputs.slots import Slot, Supply, check_given_once, listed, open_folder, query_supply, sheet_for
from pebbleflow.runner.inputs.stacks import Stacks
from pebbleflow.runner.inputs.templates import (
    OTHER_PARAMETERS,
    data_sheets,
    is_template,
    passed_over_notices,
    without_copies,
)
from pebbleflow.runner.options import Data, Inputs, RunOptions, Upload
from pebbleflow.workflow.planner.plan import Plan

# As in "Policies (2)", which is how a second file of one name is told from the first.
_REMARK = re.compile(r" \([^()]*\)$")


class MatchesNoInput(PebbleflowError):
    """A file has neither the name nor the columns of any input."""


class Slots:
    def __init__(self, plan: Plan, options: RunOptions | None = None) -> None:
        self._plan = plan
        self._by_key: dict[str, Slot] = {}
        # Only a template has such a sheet, so it is no input that can be named.
        self.other_parameters = Slot(OTHER_PARAMETERS)
        for step in plan.steps:
            for input in step.open_inputs:
                slot = self._by_key.setdefault(name_key(input.name), Slot(input.name))
                if any(link.name == input.name for link in step.program.links):
                    slot.is_link = True
                    continue
                known = {name_key(column.name) for column in slot.fields}
                slot.fields += [column for column in input.sample.fields if name_key(column.name) not in known]
                slot.is_required |= not input.is_lookup or input is step.program.driver
            for sheet in step.program.sheets:
                if sheet.role is Role.PARAMETERS:
                    self._by_key.setdefault(name_key(sheet.name), Slot(sheet.name))
        for name, binding in plan.bindings.items():
            self[name].bind(binding)
        name_columns(list(self), plan, options or RunOptions())

    def __iter__(self) -> Iterator[Slot]:
        return iter(self._by_key.values())

    def get(self, name: str) -> Slot | None:
        return self._by_key.get(name_key(name))

    def __getitem__(self, name: str) -> Slot:
        if slot := self.get(name):
            return slot
        raise PebbleflowError(
            f'{self._plan.name} has no input "{name}".{self._calculated(name)}',
            fix=self._with_reasons(suggest(name, [slot.name for slot in self])),
        )

    def with_supplies(self, supplies: Mapping[str, list[Supply]]) -> "Slots":
        """A copy in which the inputs of these names have other supplies."""
        other = copy(self)
        changed = {name_key(name): replace(self[name], supplies=own) for name, own in supplies.items()}
        other._by_key = self._by_key | changed
        return other

    def fill(self, inputs: Inputs, options: ReadOptions) -> list[str]:
        """Put each piece of data in its slot. Gives notices about sheets that are not used."""
        stacks = Stacks(self._plan.name, options, self._fits_some, any(slot.names_files for slot in self))
        notices, passed_over = stacks.notices, list[tuple[str, str]]()
        for name, data, opened in _each_file(inputs, stacks):
            slot = None if name is None else self[name]
            if (isinstance(data, Query) or is_database(data)) and not (slot and slot.is_link):
                self._fill_from_query(slot, data, options)
                continue
            data, upload = (data.path, data.name) if isinstance(data, Upload) else (data, "")
            path = Path(data) if isinstance(data, str | os.PathLike) else None
            if (link := slot or (path and self.get(upload or path.name))) and link.is_link:
                link.supplies.append(linked_supply(link, None if is_url(data) else path, upload, options))
                continue
            if path and (is_url(data) or path.is_dir()):
                sheets: list[DataSheet] = [open_folder(data, options)]
                path = None
            elif path:
                sheets = opened or sheets_in(path, options, upload, Path(upload).stem)
            else:
                sheets = [_sheet_in_memory(data, name, slot, options)]
            in_memory = "The rows" if isinstance(data, list) else "The DataFrame"
            is_folder = any(isinstance(sheet, FolderSheet) for sheet in sheets)
            location = sheets[0].place if is_folder else str(upload or path or in_memory)
            is_workbook = bool(path and path.suffix.lower() in WORKBOOK_SUFFIXES)
            if from_template := is_workbook and is_template(sheets):
                # It is no copy of the model's workbook, whatever its sheets are called.
                sheets, is_workbook = data_sheets(sheets, self), False
            sheets = [sheet if slot is None or sheet is data else slot.view(sheet) for sheet in sheets]
            views = {
                sheet: (is_workbook and ranges_in(self._plan, sheet, name))
                or [sheet if is_folder else turned_if_across(self._plan, sheet)]
                for sheet in sheets
            }
            tables = [view for own in views.values() for view in own]
            matches = (
                [(slot, sheet_for(slot, tables, location))] if slot else self._match(tables, location, from_template)
            )
            for matched, sheet in matches:
                own = sheet if sheet is data else matched.view(sheet)  # a past run's rows have the pebble's headers
                matched.supplies.append(Supply(own, path, upload=upload, data=data, is_template=from_template))
            if slot and from_template:
                passed_over += [(location, sheet.name) for sheet in sheets if self.get(sheet.name) is not slot]
            elif slot is None:
                used = {sheet: [own for _, own in matches if own in views[sheet]] for sheet in sheets}
                if is_workbook:
                    self._check_no_edit_is_ignored(used, matches[0][0], location)
                notices += [self._unused(sheet, location) for sheet in sheets if not used[sheet]]
        for slot in (*self, self.other_parameters):
            slot.supplies = without_copies(slot)
            check_given_once(slot)
        supplied = {slot.name for slot in self if slot.supplies}
        return notices + passed_over_notices([one for one in passed_over if one[1] not in supplied])

    def _fits_some(self, sheet: DataSheet) -> bool:
        return any(slot.view(sheet).has_columns(slot.fields) for slot in self if slot.fields)

    def _fill_from_query(self, slot: Slot | None, query: Data, options: ReadOptions) -> None:
        supply = query_supply(query, slot.name if slot else None, options)
        sheet = turned_if_across(self._plan, supply.sheet)
        slot = slot or self._match([sheet], sheet.place, from_template=False)[0][0]
        slot.supplies.append(replace(supply, sheet=slot.view(sheet)))

    def _check_no_edit_is_ignored(self, used: dict[DataSheet, list[DataSheet]], slot: Slot, location: str) -> None:
        fix = "To use the edit, run the edited workbook itself, or add it as a new version.\n  " + say(
            "To use the stored values, name each input to take, as in {inputs}.", inputs={slot.name: location}
        )
        for sheet, taken in used.items():
            check_fixed_cells(self._plan, sheet, taken, fix)

    def _match(self, sheets: list[DataSheet], location: str, from_template: bool) -> list[tuple[Slot, DataSheet]]:
        """By name, or else by headers."""
        own = {OTHER_PARAMETERS: self.other_parameters} if from_template else {}
        if named := [(slot, sheet) for sheet in sheets if (slot := self.get(sheet.name) or own.get(sheet.name))]:
            return named
        tables = [slot for slot in self if slot.fields]
        fits = [(slot, sheet) for sheet in sheets for slot in tables if slot.view(sheet).has_columns(slot.fields)]
        if len(fits) != 1 and len(sheets) == 1 and (meant := self.get(_REMARK.sub("", sheets[0].name))):
            return [(meant, sheets[0])]
        if not fits:
            raise self._no_match(sheets, location)
        if len({slot for slot, _ in fits}) < len(fits):
            names = listed([sheet.name for _, sheet in fits])
            raise PebbleflowError(
                f"The sheets {names} have the columns of the same input.",
                place=location,
                fix=f'Name the sheet to use after its input, such as "{fits[0][0].name}".',
            )
        if len({id(sheet) for _, sheet in fits}) < len(fits):
            raise PebbleflowError(
                f"It has the columns of more than one input: {listed([slot.name for slot, _ in fits])}.",
                place=location,
                fix=say("Say which it is, as in {inputs}.", inputs={fits[0][0].name: location}),
            )
        return fits

    def _no_match(self, sheets: list[DataSheet], location: str) -> PebbleflowError:
        calculated = "".join(self._calculated(sheet.name) for sheet in sheets)
        wanted = [_wants(slot, sheets) for slot in self if slot.fields]
        which = say("Say which input it is with {inputs}.", inputs={"SHEET": location})
        scenarios = say("If it lists scenarios, give it as {scenarios}.")
        return MatchesNoInput(
            f"It matches no input of {self._plan.name}, by name or by headers.{calculated}",
            place=location,
            fix=self._with_reasons(joined("\n  ", [*wanted, which, scenarios]) if wanted else scenarios),
        )

    def _with_reasons(self, fix: str) -> str:
        """Data that has no place may be meant for a workbook that did not read as tables."""
        reasons = [why_it_stands(step.program) for step in self._plan.steps if step.program.stands_because]
        mend = [say("Mend that, or add it with {cells_in} to say where the data goes.")] if reasons else []
        return joined("\n  ", [part for part in (fix, *reasons, *mend) if part])

    def _calculated(self, name: str) -> str:
        fed = [
            feeds for step in self._plan.steps for own, feeds in step.feeds.items() if name_key(own) == name_key(name)
        ]
        return f' "{name}" is calculated by the step {fed[0][0].step}.' if fed else ""

    def _unused(self, sheet: DataSheet, location: str) -> str:
        near = nearest(sheet.name, [slot.name for slot in self if not slot.supplies])
        hint = f' Is it meant to be "{near}"?' if near else ""
        return f'{location}: the sheet "{sheet.name}" is no input, and is not used.{hint}'


def named_data(inputs: Inputs) -> list[tuple[str | None, Data]]:
    if isinstance(inputs, Mapping):
        return [(name, data) for name, value in inputs.items() for data in _several(value) or [[]]]
    return [item if isinstance(item, tuple) and not is_database(item) else (None, item) for item in _several(inputs)]


def _each_file(inputs: Inputs, stacks: Stacks) -> Iterator[tuple[str | None, Data, list[DataSheet] | None]]:
    """With patterns and folders spelled out. A file comes with its sheets if that has opened it."""
    for name, data in named_data(inputs):
        if isinstance(data, str | os.PathLike) and not is_url(data):
            yield from ((name, *file) for file in stacks.files_in(Path(os.path.expanduser(data))))
        else:
            yield name, data, None


def _several(data: Data) -> list[Data]:
    """The files, DataFrames or lists of dicts that are to be stacked."""
    items = list(data) if isinstance(data, list | tuple) and not is_database(data) else [data]  # A URL is a tuple.
    return [items] if any(isinstance(item, Mapping) for item in items) else items


def _sheet_in_memory(data: Data, name: str | None, slot: Slot | None, options: ReadOptions) -> DataSheet:
    if isinstance(data, DataSheet):
        return data
    if isinstance(data, list):
        return sheet_of_dicts(data, slot.name if slot else "inputs", options, slot.fields if slot else ())
    import pandas as pd

    if not isinstance(data, pd.DataFrame):
        raise UsageError(
            f"An input is a file's path, a list of dicts or a pandas DataFrame, and this is a {type(data).__name__}.",
            place=name or "inputs",
            fix='Give inputs={"Sheet": frame}.',
        )
    return sheet_of_frame(data, name or "DataFrame", options)


def _wants(slot: Slot, sheets: list[DataSheet]) -> str:
    """For an input that the file is likely meant for, what it lacks; for another, its columns."""
    if slot.is_required and len(sheets) == 1:
        try:
            slot.view(sheets[0]).chunks(slot.fields)
        except PebbleflowError as error:
            return say('As "{}": {} {}', slot.name, error.cause, error.fix)
    return f'"{slot.name}" has the columns {", ".join(column.name for column in slot.fields)}.'
