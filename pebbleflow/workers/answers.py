"""What a worker returns, checked against its declaration and made tables."""

import dataclasses
import math
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import ReadOptions, sheet_of_frame
from pebbleflow.io.parse.cast import CastError, ColumnTyper
from pebbleflow.io.to_cells import NoCellValue, from_objects
from pebbleflow.names import name_key, nearest
from pebbleflow.values import Column, ColumnType, Field, Scalar, Stack, Table, segments
from pebbleflow.workers.declaration import SheetDeclaration

# One execution's rows of a sheet. A table for every returned row would take longer than most workers do.
Part = Table | list[tuple[Scalar, ...]]
Answer = dict[str, Part]

_AS_THEY_ARE = {ColumnType.TEXT: str, ColumnType.BOOLEAN: bool}


def answer_of(returned: Any, sheets: Sequence[SheetDeclaration]) -> Answer:
    if returned is None:
        return {sheet.name: [] for sheet in sheets}
    if not sheets:
        raise PebbleflowError("It returned something, but declares no sheet.", fix="Add gives=, or return nothing.")
    if len(sheets) == 1 and not _is_by_sheet(returned, sheets[0]):
        return {sheets[0].name: _part(returned, sheets[0])}
    names = tuple(sheet.name for sheet in sheets)
    if not isinstance(returned, Mapping):
        fix = f'Return a dict by sheet, such as {{"{names[0]}": ...}}.'
        raise PebbleflowError(f"It gives several sheets, but returned a {type(returned).__name__}.", fix=fix)
    keys = _keys_for(names, tuple(returned), "sheet")
    return {sheet.name: _part(returned[key], sheet) for sheet, key in zip(sheets, keys, strict=True)}


def stack_of(parts: Sequence[Part], fields: tuple[Field, ...]) -> Stack:
    """The parts of a batch's executions, end to end."""
    tables: list[Any] = [Table.empty(fields)]
    for are_tables, run in groupby(parts, lambda part: isinstance(part, Table)):
        if are_tables:
            tables += run
        elif rows := list(chain.from_iterable(part for part in run if isinstance(part, list))):
            tables.append(Table(fields, tuple(map(Column.from_list, zip(*rows, strict=True)))))
    return Stack(Table.concat(tables), segments.offsets_of(np.array([len(part) for part in parts], np.int64)))


def _is_by_sheet(returned: Any, sheet: SheetDeclaration) -> bool:
    """A row's one column may have the sheet's name too, but then it holds a cell's value."""
    if not isinstance(returned, Mapping) or len(returned) != 1:
        return False
    ((key, value),) = returned.items()
    if name_key(str(key)) != name_key(sheet.name):
        return False
    is_column = [name_key(field.name) for field in sheet.fields] == [name_key(sheet.name)]
    return not is_column or _is_frame(value) or isinstance(value, list | Mapping) or dataclasses.is_dataclass(value)


def _is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], "DataFrame", ()))


def _part(returned: Any, sheet: SheetDeclaration) -> Part:
    if returned is None:
        return []
    headers = tuple(field.name for field in sheet.fields)
    if not _is_frame(returned):
        return [_row(row, sheet, headers) for row in (returned if isinstance(returned, list | tuple) else [returned])]
    if returned.shape == (0, 0):
        return []
    _keys_for(headers, (*returned.columns, *filter(None, returned.index.names)), "column")
    try:
        return sheet_of_frame(returned, sheet.name, ReadOptions()).read(sheet.fields).table
    except PebbleflowError as error:
        raise PebbleflowError(f"{error.place}: {error.cause}", fix=error.fix) from None


def _row(row: Any, sheet: SheetDeclaration, headers: tuple[str, ...]) -> tuple[Scalar, ...]:
    if dataclasses.is_dataclass(row) and not isinstance(row, type):
        row = {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    if not isinstance(row, Mapping):
        fix = "Return a DataFrame, a dataclass, a dict by column, a list of dataclasses or dicts, or None."
        raise PebbleflowError(f'It returned a {type(row).__name__} as a row of "{sheet.name}".', fix=fix)
    keys = _keys_for(headers, tuple(row), "column")
    return tuple(_cell(row[key], field) for key, field in zip(keys, sheet.fields, strict=True))


@lru_cache(256)
def _keys_for(declared: tuple[str, ...], keys: tuple[Any, ...], what: str) -> tuple[Any, ...]:
    """The returned key for each declared name."""
    by_name = {name_key(str(key)): key for key in keys}
    for name in declared:
        if name_key(name) not in by_name:
            near = nearest(name, [str(key) for key in keys if key not in declared])
            fix = f'Rename "{near}" to "{name}".' if near else "Return it, or take it out of gives=."
            raise PebbleflowError(f'The result lacks the declared {what} "{name}".', fix=fix)
    return tuple(name if name in keys else by_name[name_key(name)] for name in declared)


def _cell(value: Any, field: Field) -> Any:
    if value is None or type(value) is _AS_THEY_ARE.get(field.type):
        return value
    if field.type is ColumnType.NUMBER and type(value) in (float, int) and math.fabs(value) < 1e15:
        return float(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    try:
        return ColumnTyper(field, ReadOptions()).typed(from_objects([value])).item()
    except NoCellValue as kind:
        cause, fix = f"No cell can hold a {kind}.", "Return a number, text, a date or a bool. For several rows, a list."
    except CastError as problem:
        cause, fix = problem.cause, "Return another value, or declare another type."
    raise PebbleflowError(f'In the returned column "{field.name}": {cause}', fix=fix)
