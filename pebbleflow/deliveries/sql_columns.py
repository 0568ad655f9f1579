"""Whether a column of a SQL table holds a sheet's values as they are. Databases round and cut without a word."""

from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import sqlalchemy as sa

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.dict_rows import row_batches
from pebbleflow.io.plain_values import Form, value_text
from pebbleflow.values import BLANK, ERROR, TEXT, Table

_NUMBERS = (int, float, Decimal)
# What a column of each Python type takes. Text takes anything, spelled out; of other types the database is the judge.
_TAKES: dict[type, set[Form]] = {
    **{kind: {Form.NUMBER, Form.BOOLEAN} for kind in _NUMBERS},
    bool: {Form.BOOLEAN},
    date: {Form.DATE, Form.TIMESTAMP},
    datetime: {Form.DATE, Form.TIMESTAMP},
    time: {Form.TEXT},
}
_FOUR_BYTE_FLOATS = {
    "postgresql": "REAL", "mssql": "REAL", "mysql": "FLOAT", "mariadb": "FLOAT", "oracle": "BINARY_FLOAT",
}  # fmt: skip
_LONGEST_SHOWN = 60


def check_holds(column: sa.Column[Any], values: Table, form: Form, dialect: sa.Dialect) -> None:
    """`values` has the one column of the sheet that goes there."""
    if form is Form.EMPTY:
        return
    if form not in _TAKES.get(_python_type(column), {form}):
        cells = values.columns[0]
        odd = cells.mask(TEXT) | cells.mask(ERROR)
        row = int(np.argmax(odd if odd.any() else ~cells.mask(BLANK)))
        raise _does_not_fit(column, values, row, f"cannot hold the {form.name.lower()}", "Change the value")
    form = sent_as(form, column)
    if keeps := _keeps(column, form, dialect):
        for row, value in enumerate(value for (batch,) in row_batches(values, [form]) for value in batch):
            if value is not None and not keeps(value):
                verb, fix = ("cut", "Shorten it") if form is Form.TEXT else ("round", "Round it in the workbook")
                raise _does_not_fit(column, values, row, f"would {verb}", fix)


def sent_as(form: Form, column: sa.Column[Any]) -> Form:
    kind = _python_type(column)
    if form is Form.BOOLEAN and kind in _NUMBERS:
        return Form.NUMBER
    return Form.TEXT if kind is str and form is not Form.EMPTY else form


def adapter(column: sa.Column[Any], dialect: sa.Dialect) -> Callable[[Any], Any] | None:
    """What makes a value ready for the driver, if anything must."""
    bind, kind = column.type.dialect_impl(dialect).bind_processor(dialect), _python_type(column)
    if kind is int:
        return lambda value: value and round(value)
    if kind is Decimal and dialect.name != "sqlite":
        # PostgreSQL would cut a float to 15 digits on its way into a decimal.
        return lambda value: value and Decimal(repr(value))
    return bind


def _keeps(column: sa.Column[Any], form: Form, dialect: sa.Dialect) -> Callable[[Any], bool] | None:
    """The test of one value, where the column's declared type is narrower than a cell."""
    declared, kind = column.type, _python_type(column)
    if form is Form.TEXT and (length := getattr(declared, "length", None)):
        return lambda text: len(text) <= length
    if form is Form.TIMESTAMP and (step := _time_step(column, dialect)):
        return lambda when: not (when - datetime.min) // datetime.resolution % step
    if form is not Form.NUMBER:
        return None
    scale = 0 if kind is int else 4 if type(declared).__name__.endswith("MONEY") else getattr(declared, "scale", None)
    if scale is None and isinstance(declared, sa.NUMERIC | sa.DECIMAL) and declared.precision:
        scale = 0
    if scale is not None:
        return lambda number: _are_equal(round(number, scale), number)
    if type(declared).__name__ == _FOUR_BYTE_FLOATS.get(dialect.name):
        return lambda number: abs(number) < 3.4e38 and _are_equal(float(str(np.float32(number))), number)
    return None


def _time_step(column: sa.Column[Any], dialect: sa.Dialect) -> int | None:
    """In microseconds."""
    if _python_type(column) is date:
        return 86_400 * 10**6
    if dialect.name == "mssql" and (step := {"SMALLDATETIME": 60 * 10**6, "DATETIME": 10**4}.get(str(column.type))):
        return step
    # MySQL calls the digits fsp, and keeps none unless it is asked to.
    digits = (column.type.fsp or 0) if hasattr(column.type, "fsp") else getattr(column.type, "precision", None)
    return None if digits is None else 10 ** max(6 - digits, 0)


def _are_equal(stored: float, number: float) -> bool:
    """To the 15 digits that Excel shows, so that 0.1 + 0.2 is 0.3."""
    return f"{stored:.15g}" == f"{number:.15g}"


def _does_not_fit(column: sa.Column[Any], values: Table, row: int, what: str, fix: str) -> PebbleflowError:
    text = value_text(values.columns[0].item(row), values.fields[0])
    shown = text[:_LONGEST_SHOWN] + "..." * (len(text) > _LONGEST_SHOWN)
    return PebbleflowError(
        f'The table\'s column "{column.name}" is {column.type}, which {what} "{shown}" in delivered row {row + 1:,}.',
        fix=f"The table is as it was. {fix}, or change the column's type.",
    )


def _python_type(column: sa.Column[Any]) -> type:
    try:
        return column.type.python_type
    except NotImplementedError:
        return object
