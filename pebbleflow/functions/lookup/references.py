"""Functions that make references, or tell where one is."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.calling import lone_errors
from pebbleflow.functions.lookup.lanes import either, integers, part_of
from pebbleflow.functions.parameters import (
    Anything,
    Array,
    Booleans,
    Context,
    Numbers,
    ReferenceOnly,
    Texts,
    Union,
    Value,
    Values,
    Wholes,
    default,
)
from pebbleflow.functions.registry import function
from pebbleflow.values import REF, VALUE, Column, Floats, Grids, Ints, Mask, Reference, arrow
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, column_letters, quote_sheet
from pebbleflow.values.coerce import error_where, first_error

# No formula can give it, and a column that is left out is not the same as column 0.
_LEFT_OUT = np.inf


@function("OFFSET")
def offset(
    start: ReferenceOnly, rows: Wholes, columns: Wholes, height: Numbers | None = None, width: Numbers | None = None
) -> Reference:
    """The reference so many rows and columns from another, of the same or a given size."""
    top, bottom, off_rows = _moved(start.top + integers(rows), start.shape[0] if height is None else _size(height))
    left, right, off_columns = _moved(start.left + integers(columns), start.shape[1] if width is None else _size(width))
    outside = off_rows | off_columns | (bottom > start.source.sheet_rows) | (right > SHEET_COLUMNS)
    if outside.any():
        top, left, bottom, right = (np.where(outside, 1, bound) for bound in (top, left, bottom, right))
    return replace(start, top=top, left=left, bottom=bottom, right=right).with_error(REF, outside)


def _size(numbers: Floats) -> Ints:
    """Cut toward zero, but never to it."""
    return integers(np.where(np.abs(numbers) < 1, np.sign(numbers), numbers))


def _moved(corner: Ints, size: Ints) -> tuple[Ints, Ints, Mask]:
    """The first and last row or column, and where there are none. A negative size reaches backward."""
    far = corner + size - np.sign(size)
    first = np.minimum(corner, far)
    return first, np.maximum(corner, far), (first < 1) | (size == 0)


@function("ROW", positional=True)
def row(cells: ReferenceOnly | None = None, *, context: Context) -> Column | Grids:
    """The row number of a reference, or of the formula's own cell."""
    cells = context.caller() if cells is None else cells
    return _numbered(cells, cells.top, cells.shape[0], np.array([1]), context)


@function("COLUMN", positional=True)
def column(cells: ReferenceOnly | None = None, *, context: Context) -> Column | Grids:
    """The column number of a reference, or of the formula's own cell."""
    cells = context.caller() if cells is None else cells
    return _numbered(cells, cells.left, np.array([1]), cells.shape[1], context)


def _numbered(cells: Reference, first: Ints, heights: Ints, widths: Ints, context: Context) -> Column | Grids:
    if not context.in_array or (heights * widths == 1).all():
        return Column(first)
    if cells.errors is not None:
        first, heights, widths = (np.where(cells.errors, 1, part) for part in (first, heights, widths))
    first, heights, widths = np.broadcast_arrays(*map(integers, (first, heights, widths)))
    # All lanes' arrays are windows on one run of numbers.
    lowest, stop = first.min(), (first + heights * widths).max()
    return Grids(Column(np.arange(lowest, stop)), first - lowest, heights, widths)


@function("ROWS", sees_errors=True)
def rows(cells: Array) -> Column:
    """The number of rows in a reference or array."""
    return Column(cells.shape[0]).with_errors(cells.errors)


@function("COLUMNS", sees_errors=True)
def columns(cells: Array) -> Column:
    """The number of columns in a reference or array."""
    return Column(cells.shape[1]).with_errors(cells.errors)


@function("AREAS")
def areas(cells: Anything) -> Column:
    """The number of areas in a reference."""
    if isinstance(cells, Union):
        return Column.of(float(len(cells.areas)))
    if isinstance(cells, Reference):
        return Column.of(1.0).with_errors(cells.errors)
    return Column.of(VALUE).with_errors(lone_errors(cells))


@function("ADDRESS")
def address(
    row: Wholes, column: Wholes, fixed: Wholes = default(1.0), a1: Booleans = default(True), sheet: Texts | None = None
) -> Column:
    """The address of a cell, as text."""
    free_row, free_column = fixed > 2, fixed % 2 == 0
    valid = (fixed >= 1) & (fixed <= 4)
    valid &= _is_on_sheet(row, SHEET_ROWS, free_row & ~a1) & _is_on_sheet(column, SHEET_COLUMNS, free_column & ~a1)
    rows, columns = (np.where(valid, numbers, 1).astype(np.int64) for numbers in (row, column))
    distinct, codes = np.unique(np.maximum(columns, 1), return_inverse=True)
    letters = arrow.strings([column_letters(number) for number in distinct.tolist()]).take(arrow.from_numpy(codes))
    lettered = _joined(_where(~free_column, "$"), letters, _where(~free_row, "$"), _digits(rows))
    texts = pc.if_else(
        arrow.from_numpy(a1), lettered, _joined(*_r1c1("R", rows, free_row), *_r1c1("C", columns, free_column))
    )
    if sheet is not None:
        names = pc.dictionary_encode(sheet)
        prefixes = [f"{quote_sheet(name) if name else ''}!" for name in names.dictionary.to_pylist()]
        texts = _joined(arrow.strings(prefixes).take(names.indices), texts)
    return Column.from_strings(texts).with_error(VALUE, ~valid)


def _is_on_sheet(numbers: Ints, most: int, is_distance: Mask) -> Mask:
    return np.where(is_distance, np.abs(numbers) < most, (numbers >= 1) & (numbers <= most))


def _r1c1(letter: str, numbers: Ints, free: Mask) -> tuple[pa.Array, ...]:
    bracketed = free & (numbers != 0)
    digits = pc.if_else(arrow.from_numpy(numbers != 0), _digits(numbers), arrow.scalar(""))
    return arrow.scalar(letter), _where(bracketed, "["), digits, _where(bracketed, "]")


def _where(condition: Mask, text: str) -> pa.Array:
    return pc.if_else(arrow.from_numpy(condition), arrow.scalar(text), arrow.scalar(""))


def _digits(numbers: Ints) -> pa.Array:
    return arrow.from_numpy(numbers).cast(pa.string())


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, arrow.scalar(""))


@function("HYPERLINK")
def hyperlink(target: Values, label: Values | None = None) -> Column:
    """The text that a link shows. Results hold the text, and no link."""
    return target if label is None else label


@function("INDEX")
def index(
    cells: Anything,
    row: Wholes,
    column: Wholes = default(_LEFT_OUT, empty=0.0),
    area: Wholes = default(1.0),
    *,
    context: Context,
) -> Value:
    """The cell at a row and column of a range or array. With 0 for one of them, the whole column or row."""
    areas, count = integers(area), 1
    if isinstance(cells, Union):
        count, (cells, *others) = len(cells.areas), cells.areas
        for number, other in enumerate(others, 2):
            cells = either(areas == number, other, cells, context)
    if isinstance(cells, Column):
        cells = Grids.from_column(cells)
    if not isinstance(cells, Reference | Grids):
        return Column.of(VALUE)
    height, width = cells.shape
    rows, unclear = integers(row), np.array([False])
    if column[0] != _LEFT_OUT:
        columns = integers(column)
    else:
        # A lone number counts along a single row. An array gives the whole row, but a range does not.
        rows, columns = np.where(height == 1, 0, rows), np.where(height == 1, rows, 0)
        unclear = (rows > 0) & (width > 1) & isinstance(cells, Reference)
    errors = first_error(
        cells.errors,
        error_where((rows < 0) | (columns < 0) | (areas < 1)),
        error_where((rows > height) | (columns > width) | (areas > count) | unclear, REF.value),
    )
    return part_of(cells, rows, columns, errors)
