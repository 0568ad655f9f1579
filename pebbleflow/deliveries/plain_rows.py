"""A table as Python values, a few rows at a time, with one type to a column."""

from collections.abc import Iterator, Sequence
from typing import Any

from pebbleflow.io.plain_values import Form, form_of, to_arrow, without_empty_text
from pebbleflow.values import Table

_ROWS_AT_ONCE = 5_000
_LARGEST_EXACT = 2**53


def tidied(table: Table) -> tuple[Table, list[Form]]:
    """The table with blanks for formulas' empty texts, and the form of each column."""
    columns = tuple(map(without_empty_text, table.columns, table.fields))
    return Table(table.fields, columns), list(map(form_of, columns, table.fields))


def row_batches(table: Table, forms: Sequence[Form]) -> Iterator[list[list[Any]]]:
    """Each batch is a list of columns. Whole numbers are ints, so that an ID does not arrive as 7.0."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.take(slice(start, start + _ROWS_AT_ONCE))
        yield [
            [None] * len(part) if form is Form.EMPTY else _plain(to_arrow(column, field, form).to_pylist(), form)
            for column, field, form in zip(part.columns, part.fields, forms, strict=True)
        ]


def _plain(values: list[Any], form: Form) -> list[Any]:
    if form is not Form.NUMBER:
        return values
    return [int(v) if v is not None and v.is_integer() and abs(v) < _LARGEST_EXACT else v for v in values]
