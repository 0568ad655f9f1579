"""An input of a workflow, and the files, DataFrames or datasets that supply its rows."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.io import DataSheet, ReadOptions, TypedRows, parse_value
from pebbleflow.io.database.query import Answered, Query
from pebbleflow.io.locations import Location, is_url
from pebbleflow.io.read.parquet_folder import FolderSheet
from pebbleflow.io.source import OnUnreadable
from pebbleflow.ir.program import Input
from pebbleflow.messages import command, in_file, option, say
from pebbleflow.names import name_key
from pebbleflow.runner.inputs.folders import fingerprints_of
from pebbleflow.runner.options import Data
from pebbleflow.storage.files import file_errors, sha256_of
from pebbleflow.values import Column, ColumnType, Field, Scalar, Table

if TYPE_CHECKING:
    from pebbleflow.datasets.manifest import Dataset, DatasetBinding
    from pebbleflow.datasets.store import Datasets

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Supply:
    sheet: DataSheet
    # None for a DataFrame, dicts, a folder or a URL.
    path: Path | None
    dataset: Dataset | None = None
    # The name that an uploaded file goes by.
    upload: str = ""
    # What the caller gave.
    data: Data = None
    query: Answered | None = None
    # It is a sheet of a workbook that `template` wrote.
    is_template: bool = False

    @property
    def folder(self) -> FolderSheet | None:
        return self.sheet if isinstance(self.sheet, FolderSheet) else None

    @property
    def location(self) -> str:
        if self.query:
            return self.query.address
        return self.dataset.place if self.dataset else str(self.upload or self.path or self.sheet.place)


@dataclass(eq=False)
class Slot:
    """An input of the workflow: the unfed input sheets, or the parameter sheets, that have one name."""

    name: str
    # The columns that any of its tables wants. Empty for parameters.
    fields: list[Field] = field(default_factory=list)
    # False for a lookup table and for parameters, whose stored values stand.
    is_required: bool = False
    supplies: list[Supply] = field(default_factory=list)
    binding: DatasetBinding | None = None
    # The column that names each row's dataset or file. No file need have it, so it is not in `fields`.
    naming: Field | None = None
    names_files: bool = False
    # What that column holds for each supply, once it is asked for.
    labels: dict[Supply, str] = field(default_factory=dict)
    # As in `ReadOptions`.
    headers: dict[str, str] = field(default_factory=dict)
    # It stands for a linked workbook, which is supplied whole.
    is_link: bool = False

    def bind(self, binding: DatasetBinding) -> None:
        self.binding = binding
        if binding.all and len(self.fields) > 1:
            self.naming = next((one for one in self.fields if name_key(one.name) == name_key(binding.column)), None)
            self.fields = [one for one in self.fields if one is not self.naming]

    def name_files_in(self, column: str) -> None:
        if self.naming:
            cause = f'"{self.naming.name}" already names where its rows come from.'
            raise UsageError(cause, place=self.name, fix="Give each input one such column.")
        own = next((one for one in self.fields if name_key(one.name) == name_key(column)), None)
        if self.fields == [own]:
            cause = f'"{column}" is its only column, so nothing would be read from the files.'
            raise UsageError(cause, place=self.name, fix="Give the files' names another column.")
        self.naming, self.names_files = own or Field(column, ColumnType.TEXT), True
        self.fields = [one for one in self.fields if one is not own]

    def view(self, sheet: DataSheet) -> DataSheet:
        """The sheet as this input reads it."""
        if self.headers:
            sheet = copy(sheet)
            sheet.options = replace(sheet.options, headers=self.headers)
        return sheet

    def fill_from(self, datasets: Datasets, options: ReadOptions) -> None:
        assert self.binding
        for dataset in datasets.bound_by(self.binding):
            sheets = datasets.sheets(dataset, options)
            fix = say("Remove the dataset, and add it with {sheet}.")
            sheet = sheets[0] if self.is_link else sheet_for(self, sheets, dataset.place, fix)
            self.supplies.append(Supply(self.view(sheet), datasets.path(dataset), dataset))
        check_given_once(self)


def query_supply(query: Data, name: str | None, options: ReadOptions) -> Supply:
    if not isinstance(query, Query):
        fix = command(
            say("Say which rows to read, as in {query}.", query={name or "SHEET": "SELECT * FROM loans"}),
            "Give its rows as a file, or ask whoever runs this server to connect the input to the database.",
        )
        raise UsageError("It is a database, and no query is given for it.", place=name or option("inputs"), fix=fix)
    from pebbleflow.io.database.source import sheet_of_query

    sheet, answered = sheet_of_query(query, name, options)
    return Supply(sheet, None, data=query, query=answered)


def open_folder(given: str | os.PathLike[str], options: ReadOptions) -> FolderSheet:
    location = Location.of(given)
    return FolderSheet(location, location.address if is_url(given) else str(Path(given)), options)


def sheet_for(slot: Slot, sheets: list[DataSheet], location: str, fix: str = "") -> DataSheet:
    """The sheet of a file that was given for this input."""
    found = [sheet for sheet in sheets if name_key(sheet.name) == name_key(slot.name)] or sheets
    if len(found) > 1 and slot.fields:
        found = [sheet for sheet in found if slot.view(sheet).has_columns(slot.fields)]
    if len(found) != 1:
        raise PebbleflowError(
            f'It is not clear which sheet is "{slot.name}": there are {listed([sheet.name for sheet in sheets])}.',
            place=location,
            fix=fix or f'Name the sheet "{slot.name}".',
        )
    return found[0]


def listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in dict.fromkeys(names))


def supplied_chunks(slot: Slot, supply: Supply, input: Input, on_unreadable: OnUnreadable) -> Iterator[TypedRows]:
    """The rows of one supply, with the column that names it where the binding adds one."""
    sample = input.sample
    at = sample.position(slot.naming.name) if slot.naming else None
    if at is None or _has_own_names(slot, supply):
        yield from supply.sheet.chunks(sample.fields, input.further_headers, sample, on_unreadable)
        return
    own = Table(_without(sample.fields, at), _without(sample.columns, at))
    name = Column.of(_name_of(slot, supply, sample.fields[at]))
    # A table that wants the name alone still needs some column to count its rows by.
    read = own if own.fields else Table.empty(slot.fields)
    further_headers = [_without(row, at) for row in input.further_headers if own.fields]
    for chunk in supply.sheet.chunks(read.fields, further_headers, read, on_unreadable):
        columns, names = chunk.table.columns[: len(own.fields)], name.take(np.zeros(len(chunk.table), np.int64))
        yield TypedRows(Table(sample.fields, (*columns[:at], names, *columns[at:])), chunk.source_rows)


def _has_own_names(slot: Slot, supply: Supply) -> bool:
    """A file given in place of the datasets may bring the column. A dataset that does leaves two readings."""
    assert slot.naming
    has_column = supply.sheet.has_columns([*slot.fields, slot.naming])
    if has_column and supply.dataset:
        raise PebbleflowError(
            f'It has a column "{slot.naming.name}" of its own, which is also the one that is to name the dataset.',
            place=supply.location,
            fix=in_file(
                f'Give "{slot.name}" another `column` under [inputs].',
                f'Have another column of "{slot.name}" name the dataset.',
            ),
        )
    if has_column and slot.names_files and (supply.path or supply.folder):
        raise PebbleflowError(
            f'It has a column "{slot.naming.name}" of its own, which is also the one that is to name the file.',
            place=supply.location,
            fix="Give the files' names another column. If they are meant for another input, write INPUT!COLUMN.",
        )
    return has_column


def _name_of(slot: Slot, supply: Supply, field: Field) -> Scalar:
    """A file's name is read as if it stood in a cell."""
    if supply not in slot.labels:
        slot.labels.update(zip(slot.supplies, _labels(slot), strict=True))
    if not slot.names_files:
        return slot.labels[supply]
    return parse_value(
        slot.labels[supply], field, supply.sheet.options, f'{supply.location}, its name as "{field.name}"'
    )


def _labels(slot: Slot) -> Iterator[str]:
    """Never the same key for two supplies, or they would be one group."""
    names = [
        one.location if one.query else one.upload or (one.path.name if one.path else one.sheet.name)
        for one in slot.supplies
    ]
    paths = [Path(one.upload or os.path.abspath(one.path)) for one in slot.supplies if one.path]
    if slot.names_files and len(paths) == len(names):
        shared = len(os.path.commonprefix([path.parent.parts for path in paths]))
        names = ["/".join([*path.parent.parts[shared:], path.stem]) for path in paths]
    uses = Counter(map(name_key, names))
    for number, (name, supply) in enumerate(zip(names, slot.supplies, strict=True), 1):
        yield supply.dataset.id if supply.dataset else f"{name} ({number})" if uses[name_key(name)] > 1 else name


def _without(items: Sequence[_Item], at: int) -> tuple[_Item, ...]:
    return (*items[:at], *items[at + 1 :])


def check_given_once(slot: Slot) -> None:
    """Refuse data that is given twice for one input, since its rows would count twice."""
    digest = cache(sha256_of)
    by_size: dict[object, list[Supply]] = defaultdict(list)
    for supply in slot.supplies if len(slot.supplies) > 1 else ():
        with file_errors(supply.location, "read"):
            alike = by_size[_size(supply)]
            for earlier in alike:
                if supply.folder and earlier.folder:
                    if list(fingerprints_of(supply.folder).values()) == list(fingerprints_of(earlier.folder).values()):
                        raise _repeated(slot, earlier, supply)
                elif supply.query:
                    if supply.query.rows:
                        cause = f'It gives the same rows twice for "{slot.name}", so they would count twice.'
                        raise UsageError(cause, place=supply.location, fix="Give the database once.")
                elif supply.path and earlier.path:
                    if digest(supply.path) == digest(earlier.path) and _has_rows(slot, supply):
                        raise _repeated(slot, earlier, supply)
                elif _has_equal_rows(earlier, supply):
                    numbers = " and ".join(str(slot.supplies.index(one) + 1) for one in (earlier, supply))
                    cause = f"The same rows are given twice, as its tables {numbers}, so they would count twice."
                    raise UsageError(cause, place=slot.name, fix="Give them once.")
            alike.append(supply)
    for outer, folder in ((one, one.folder) for one in slot.supplies if one.folder):
        parts = {part.location for part in folder.parts}
        for other in (one for one in slot.supplies if one is not outer):
            files = [part.location for part in other.folder.parts] if other.folder else []
            if not parts.isdisjoint([Location.of(other.path)] if other.path else files):
                cause = f'It shares files with {outer.location}, so their rows would count twice for "{slot.name}".'
                raise UsageError(cause, place=other.location, fix="Give them once.")


def _has_rows(slot: Slot, supply: Supply) -> bool:
    """Two exports of months in which nothing happened are alike, and count nothing twice."""
    return not slot.fields or any(islice(supply.sheet.chunks(slot.fields, on_unreadable=lambda *_: None), 1))


def _size(supply: Supply) -> object:
    """Equal for all that may be the same, so that few are compared."""
    if supply.folder:
        return tuple(part.stamp.size for part in supply.folder.parts)
    if supply.query:
        return supply.query.sha256
    if dataset := supply.dataset:
        # Two runs that each stored equal rows are still two.
        return dataset.id if _was_a_table(dataset) else (dataset.sha256, supply.sheet.place.removeprefix(dataset.place))
    if supply.data is supply.sheet:
        return supply  # a past run has read it, and looked for repeats
    return supply.path.stat().st_size if supply.path else (type(supply.data), len(supply.data))


def _was_a_table(dataset: Dataset) -> bool:
    return Path(dataset.file).suffix == ".parquet" != Path(dataset.source).suffix.lower()


def _has_equal_rows(first: Supply, second: Supply) -> bool:
    if not len(first.data):
        return False
    if isinstance(first.data, list):
        return all(repr(ours) == repr(theirs) for ours, theirs in zip(first.data, second.data, strict=True))
    return bool(first.data.reset_index(drop=True).equals(second.data.reset_index(drop=True)))


def _repeated(slot: Slot, earlier: Supply, supply: Supply) -> PebbleflowError:
    twin = (
        "It is" if earlier.location == supply.location else f"It has the same bytes as {earlier.location}. That data is"
    )
    cause = f'{twin} given twice for "{slot.name}", so its rows would count twice.'
    if supply.dataset:
        fix = "Remove one" + command(f", as with `pebbleflow data remove {supply.dataset.id}`.", " of the datasets.")
        return PebbleflowError(cause, place=supply.location, fix=fix)
    fix = "Give it once." if earlier.location == supply.location else "Give it once, or remove the copy."
    return UsageError(cause, place=supply.location, fix=fix)
