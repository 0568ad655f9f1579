"""Calls a function: converts its arguments, applies it over arrays, and passes errors on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pebbleflow.functions.gathering import first_errors
from pebbleflow.functions.lifting import lift, merge_grids
from pebbleflow.functions.parameters import Context, Lambda, Takes, Union, Value
from pebbleflow.functions.registry import Function, FunctionParameter
from pebbleflow.values import (
    BOOLEAN,
    ERROR,
    NA,
    NUM,
    NUMBER,
    TEXT,
    VALUE,
    Column,
    Grids,
    Ints,
    Reference,
    arrow,
    coerce,
)

SCALARS = frozenset(
    {Takes.NUMBER, Takes.WHOLE, Takes.STRICT_NUMBER, Takes.STRICT_WHOLE, Takes.BOOLEAN, Takes.TEXT, Takes.VALUE}
)
AREAS = frozenset({Takes.RANGE, Takes.ARRAY})
_STRICT = frozenset({Takes.STRICT_NUMBER, Takes.STRICT_WHOLE})


def call(function: Function, arguments: Sequence[Any], context: Context) -> Value:
    """An argument is a Value, an Unevaluated for a Lazy parameter, or None where it was left empty."""
    parameters, values = _bind(function, arguments)
    scalars = [i for i, parameter in enumerate(parameters) if parameter.takes in SCALARS and values[i] is not None]
    if not [i for i in scalars if isinstance(values[i], Grids)]:
        return _call_on_lanes(function, parameters, values, scalars, context)
    others = [i for i, value in enumerate(values) if value is not None and i not in scalars]

    def apply(cells: list[Column], lanes: Ints) -> Value:
        flat = list(values)
        for index, column in zip(scalars, cells, strict=True):
            flat[index] = column
        for index in others:
            flat[index] = values[index].at_lanes(lanes)
        return _call_on_lanes(function, parameters, flat, scalars, context.at_lanes(lanes))

    return lift([values[i] for i in scalars], apply, context.lanes if others or function.positional else None)


def _bind(function: Function, arguments: Sequence[Any]) -> tuple[list[FunctionParameter], list[Any]]:
    parameters: list[FunctionParameter] = []
    values: list[Any] = []
    for index, value in enumerate(arguments):
        parameter = function.parameter(index)
        if value is None and parameter.default:
            value = Column.of(parameter.default.empty)
        elif value is None and not parameter.optional:
            # The Analysis ToolPak's functions refuse a required argument that is left empty.
            value = Column.of(NA) if parameter.takes in _STRICT else Column.blanks(1)
        elif isinstance(value, Union | Lambda) and parameter.takes is not Takes.ANYTHING:
            if isinstance(value, Union) and index >= len(function.fixed) - 1 and len(function.rest) == 1:
                parameters += [parameter] * len(value.areas)
                values += value.areas
                continue
            value = Column.of(VALUE)
        parameters.append(parameter)
        values.append(value)
    for parameter in function.fixed[len(arguments) :]:
        parameters.append(parameter)
        values.append(parameter.default and Column.of(parameter.default.absent))
    return parameters, values


def _call_on_lanes(
    function: Function, parameters: list[FunctionParameter], values: list[Any], scalars: list[int], context: Context
) -> Value:
    varied = [index for index in scalars if len(values[index]) != 1]
    length = len(values[varied[0]]) if varied else 1
    if len(varied) == 1 and _repeats_text(column := values[varied[0]]) and not function.positional:  # noqa: SIM102
        if len(scalars) == sum(value is not None for value in values):
            distinct = [Column.from_strings(column.texts) if value is column else value for value in values]
            narrowed = context.at_lanes(np.zeros(len(column.texts), np.int64))
            return _call_on_lanes(function, parameters, distinct, scalars, narrowed).at_lanes(column.text_codes())
    converted: list[Any] = []
    errors: list[Ints] = []
    for parameter, value in zip(parameters, values, strict=True):
        if value is None:
            converted.append(None)
            continue
        argument, failed = _convert(parameter.takes, value, length, context)
        converted.append(argument)
        if failed is not None and not (function.sees_errors and parameter.takes in (Takes.VALUE, *AREAS)):
            if parameter.takes in AREAS and len(function.rest) == 1:
                errors += _errors_within(parameters, converted[:-1], failed)
            errors.append(failed)
    found = coerce.first_error(*errors)
    if found is not None and found.all():
        return Column(found, ERROR)
    result = function.body(*converted, context=context) if function.wants_context else function.body(*converted)
    return with_errors(_as_value(result), found)


def _errors_within(parameters: list[FunctionParameter], earlier: list[Any], failed: Ints) -> Iterator[Ints]:
    """In a list of values and ranges, an error inside a range comes before a lone one further on."""
    for parameter, area in zip(parameters, earlier, strict=False):
        if parameter.takes in AREAS and area is not None:
            grids = area.grids()
            if (inside := first_errors(grids)) is not None:
                yield grids.per_lane(inside) * (failed != 0)


def _repeats_text(column: Column) -> bool:
    return column.only(TEXT) and 2 * len(column.texts) < len(column)


def _convert(takes: Takes, value: Any, length: int, context: Context) -> tuple[Any, Ints | None]:
    if takes is Takes.VALUE:
        return value.broadcast(length), value.errors()
    if takes is Takes.TEXT:
        return coerce.to_texts(value, length)
    if takes in SCALARS:
        array, errors = _numbers(takes, value, context)
        return array if len(array) == length else np.broadcast_to(array, length), errors
    if takes in AREAS:
        return Grids.from_column(value) if isinstance(value, Column) else value, lone_errors(value)
    if takes is Takes.REFERENCE:
        if isinstance(value, Reference):
            return value, value.errors
        return None, coerce.first_error(lone_errors(value), np.array([VALUE.value]))
    return value, None


def lone_errors(value: Value | None) -> Ints | None:
    """The error numbers of the lanes that hold an error in place of an array, a reference or a LAMBDA."""
    if value is None or isinstance(value, Union | Lambda):
        return None
    return value.errors() if isinstance(value, Column) else value.errors


def _numbers(takes: Takes, column: Column, context: Context) -> tuple[Any, Ints | None]:
    if takes is Takes.BOOLEAN:
        return coerce.to_booleans(column)
    numbers, errors = coerce.to_numbers(column, context.date1904, context.this_year)
    if takes in _STRICT and column.has(BOOLEAN):
        errors = coerce.first_error(errors, coerce.error_where(column.mask(BOOLEAN)))
    return np.trunc(numbers) if takes in (Takes.WHOLE, Takes.STRICT_WHOLE) else numbers, errors


def _as_value(result: Any) -> Value:
    if isinstance(result, np.ndarray):
        result = Column(result, BOOLEAN if result.dtype == np.bool_ else NUMBER)
    elif isinstance(result, pa.Array):
        result = (
            Column.from_booleans(arrow.to_numpy(result)) if result.type == pa.bool_() else Column.from_strings(result)
        )
    if isinstance(result, Column):
        return _finite(result)
    if isinstance(result, Grids) and (cells := _finite(result.cells)) is not result.cells:
        return Grids(cells, result.starts, result.heights, result.widths, result.which, result.direct)
    return result


def _finite(column: Column) -> Column:
    if isinstance(column.kinds, int) and column.kinds != NUMBER:
        return column
    finite = np.isfinite(column.data)
    return column if np.count_nonzero(finite) == finite.size else column.with_error(NUM, ~finite)


def with_errors(value: Value, errors: Ints | None) -> Value:
    """The value, but a lone error in the lanes whose error number is not 0."""
    if errors is None or not errors.any():
        return value
    if isinstance(value, Column | Reference):
        return value.with_errors(errors)
    if errors.all() or not isinstance(value, Grids):
        return Column(np.where(errors, errors, VALUE.value), ERROR)
    good, bad = np.flatnonzero(errors == 0), np.flatnonzero(errors)
    parts = [(good, value.at_lanes(good)), (bad, Grids.from_column(Column(errors[bad], ERROR)))]
    return merge_grids(parts, len(errors))
