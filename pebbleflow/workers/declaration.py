"""The `worker` decorator, and the sheets that it declares."""

from __future__ import annotations

import dataclasses
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeVar

from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.program import Mode
from pebbleflow.names import find_name, name_key, suggest
from pebbleflow.values import ColumnType, Field

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Sheets by name, each with its columns and their types or with a dataclass; or one name, if an annotation has the rest.
Sheets = Mapping[str, Mapping[str, Any] | type] | str | None

_MARK = "_pebbleflow_worker"
_TYPES: dict[Any, tuple[ColumnType, str]] = {
    str: (ColumnType.TEXT, "General"),
    float: (ColumnType.NUMBER, "General"),
    int: (ColumnType.NUMBER, "General"),
    Decimal: (ColumnType.NUMBER, "General"),
    bool: (ColumnType.BOOLEAN, "General"),
    date: (ColumnType.DATE, "yyyy-mm-dd"),
    datetime: (ColumnType.DATE, "yyyy-mm-dd hh:mm:ss"),
    object: (ColumnType.ANY, "General"),
}
_EXAMPLE = '{"Bonds": {"Bond ID": str, "Face": float}}'


@dataclass(frozen=True)
class SheetDeclaration:
    name: str
    fields: tuple[Field, ...]
    # The Python type of each field.
    types: tuple[type, ...]


@dataclass(frozen=True, eq=False)
class Declaration:
    """`mode` and `keys` are those of the first sheet that it takes."""

    function: Callable[..., Any]
    takes: tuple[SheetDeclaration, ...]
    gives: tuple[SheetDeclaration, ...]
    mode: Mode
    keys: tuple[str, ...]
    # The dataclass that an each worker wants its row as. None for a dict.
    row_class: type | None


def worker(
    function: Any = None, /, *, takes: Sheets = None, gives: Sheets = None, each: bool = False,
    group: str | Sequence[str] = (),
) -> Any:  # fmt: skip
    """Make a function a step, with an argument for each sheet that it `takes`. It stays an ordinary function.

    It is called once with DataFrames; or for `each` row of the first sheet; or for each `group` of its rows.
    """

    def mark(function: _Function) -> _Function:
        # Read when the worker is looked up: annotations may name later classes, and a slip blocks no other worker.
        setattr(function, _MARK, (takes, gives, each, group))
        return function

    return mark if function is None else mark(function)


def is_worker(value: object) -> bool:
    return inspect.isfunction(value) and hasattr(value, _MARK)


def declaration_of(function: Callable[..., Any]) -> Declaration:
    takes, gives, each, group = getattr(function, _MARK)
    signature = inspect.signature(function)
    first = next(iter(signature.parameters.values()), None)
    row_class = _class_in(first.annotation, function) if first else None
    taken = _sheets("takes", takes, row_class)
    returned = _sheets("gives", gives, _class_in(signature.return_annotation, function))
    _check_function(function, signature, taken)
    if not isinstance(each, bool) or (each and group):
        fix = 'Write each=True for every row of the first sheet, or group="Column" for every group.'
        raise PebbleflowError("It is not clear how it runs.", fix=fix)
    if (each or group) and not taken:
        raise PebbleflowError("It runs for each row or group, and takes no sheet.", fix=f"Add takes={_EXAMPLE}.")
    if each and not (first and first.annotation is not first.empty) and isinstance(takes, Mapping):
        row_class = _class_in(next(iter(takes.values())), function)
    if each and row_class:
        _check_row_class(row_class, taken[0])
    elif row_class:
        raise PebbleflowError(f"It wants one {row_class.__name__}, but would get a DataFrame.", fix="Add each=True.")
    keys = [group] if not isinstance(group, list | tuple) else group
    mode = Mode.EACH if each else Mode.GROUP if group else Mode.ALL
    return Declaration(function, taken, returned, mode, tuple(_header(str(key), taken[0]) for key in keys), row_class)


def _check_function(
    function: Callable[..., Any], signature: inspect.Signature, taken: Sequence[SheetDeclaration]
) -> None:
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise PebbleflowError("It is async.", fix="Write an ordinary function, which may call asyncio.run.")
    try:
        signature.bind(*taken)
    except TypeError:
        names = ", ".join(f'"{sheet.name}"' for sheet in taken) or "no sheet"
        raise PebbleflowError(
            f"It takes {names}, which does not fit its arguments ({', '.join(signature.parameters)}).",
            fix="Give it one argument for each sheet in takes=, in that order.",
        ) from None


def _check_row_class(row_class: type, sheet: SheetDeclaration) -> None:
    for field in dataclasses.fields(row_class):
        if field.init and field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            _header(field.name, sheet)


def _header(name: str, sheet: SheetDeclaration) -> str:
    headers = [field.name for field in sheet.fields]
    if (header := find_name(name, headers)) is None:
        raise PebbleflowError(f'"{name}" is no declared column of "{sheet.name}".', fix=suggest(name, headers))
    return header


def _class_in(annotation: Any, function: Callable[..., Any]) -> type | None:
    """The dataclass in an annotation such as `list[Price] | None`."""
    if isinstance(annotation, str):
        holder = types.SimpleNamespace(__annotations__={"it": annotation})
        try:
            annotation = typing.get_type_hints(holder, inspect.unwrap(function).__globals__)["it"]
        except NameError:  # Imported for type checkers alone, as pandas may be.
            return None
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return annotation
    return next(filter(None, (_class_in(part, function) for part in typing.get_args(annotation))), None)


def _sheets(key: str, declared: Any, annotated: type | None) -> tuple[SheetDeclaration, ...]:
    if isinstance(declared, str) and annotated:
        declared = {declared: annotated}
    if declared is None:
        return ()
    if not isinstance(declared, Mapping):
        fix = f"Write {key}={_EXAMPLE}. A sheet's name alone will do where the annotation is a dataclass."
        raise PebbleflowError(f"{key}= does not give sheets with their columns.", fix=fix)
    _check_names(list(declared), f"sheets in {key}=")
    return tuple(_sheet(key, name, columns) for name, columns in declared.items())


def _sheet(key: str, name: str, columns: Any) -> SheetDeclaration:
    if isinstance(columns, type) and dataclasses.is_dataclass(columns):
        hints = typing.get_type_hints(columns)
        columns = {_as_header(field.name): hints[field.name] for field in dataclasses.fields(columns)}
    if not isinstance(columns, Mapping) or not columns:
        raise PebbleflowError(f'"{name}" has no columns with types.', fix=f"Write {key}={_EXAMPLE}.")
    _check_names(list(columns), f'columns of "{name}"')
    kinds = {header: _type_of(annotation, header) for header, annotation in columns.items()}
    return SheetDeclaration(
        name, tuple(Field(header, *_TYPES[kind]) for header, kind in kinds.items()), tuple(kinds.values())
    )


def _check_names(names: list[Any], what: str) -> None:
    keys = {name_key(name) for name in names if isinstance(name, str)} - {""}
    if len(keys) < len(names):
        fix = 'Name each with its own text. Letter case, and a space against "_", make no difference.'
        raise PebbleflowError(f"The {what} do not all have different names.", fix=fix)


def _as_header(attribute: str) -> str:
    return " ".join("ID" if word == "id" else word[0].upper() + word[1:] for word in attribute.split("_") if word)


def _type_of(annotation: Any, header: str) -> type:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    parts = [part for part in (typing.get_args(annotation) if is_union else [annotation]) if part is not type(None)]
    parts = [object if part is Any else part for part in parts]
    if not parts or not all(isinstance(part, type) and part in _TYPES for part in parts):
        fix = f"Use one of {', '.join(kind.__name__ for kind in _TYPES)}."
        raise PebbleflowError(f'The column "{header}" has the type {annotation!r}, which no cell can hold.', fix=fix)
    return parts[0] if len(parts) == 1 else float if set(parts) == {int, float} else object
