"""pandas DataFrames, in and out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pebbleflow.errors import UsageError
from pebbleflow.io.plain_values import Form, form_of, holds_dates, to_arrow, without_empty_text
from pebbleflow.io.read.data_sheet import DataSheet
from pebbleflow.io.source import DATED, Header, ReadOptions, without_date_marks
from pebbleflow.io.to_cells import TableSource, from_arrow, from_objects
from pebbleflow.values import BLANK, NUMBER, TEXT, Column, ColumnType, Field, Table, calendar

if TYPE_CHECKING:
    import pandas as pd


def sheet_of_frame(frame: pd.DataFrame, name: str, options: ReadOptions) -> DataSheet:
    import pandas as pd

    place = f'The DataFrame for "{name}"'
    if not isinstance(frame, pd.DataFrame):
        raise UsageError(f"A {type(frame).__name__} is not a DataFrame.", place=name, fix="Give a pandas DataFrame.")
    return DataSheet(name, place, [_FrameSource(frame, place)], options)


def table_of_frame(frame: pd.DataFrame, name: str) -> Table:
    """The frame's values as they are, with no sample to give them types."""
    (source,) = sheet_of_frame(frame, name, ReadOptions()).sources
    ((row, names),) = source.top_rows()
    fields = [Field(header) for header in names]
    if not (blocks := list(source.blocks(Header(row, names, dict(enumerate(fields)))))):
        return Table.empty(fields)
    columns = [Column.concat([block.columns[at] for block in blocks]) for at in range(len(fields))]
    for at, column in enumerate(columns):
        if column.has(DATED):
            fields[at] = Field(names[at], ColumnType.DATE)
    return Table(tuple(fields), tuple(map(without_date_marks, columns)))


class _FrameSource(TableSource):
    """A named index is a column like the others."""

    def __init__(self, frame: pd.DataFrame, place: str) -> None:
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self._frame = frame.reset_index(levels) if levels else frame
        super().__init__(self._frame.columns, len(frame), place)

    def _cells(self, batch: range, position: int) -> Column:
        return _cells(self._frame.iloc[batch.start : batch.stop, position])


def _cells(series: pd.Series[Any]) -> Column:
    import pandas as pd

    if isinstance(series.dtype, pd.DatetimeTZDtype):
        series = series.dt.tz_localize(None)  # The clock readings that pandas shows, whichever library made the zone.
    # Arrow would guess one type for mixed objects, and turn True into 1 or a time into its day.
    if series.dtype != object:
        try:
            array = pa.array(series, from_pandas=True)
            return from_arrow(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)
        except (pa.ArrowException, TypeError):
            pass
    values = series.to_numpy(object, copy=True)
    values[series.isna().to_numpy()] = None
    starts = (value.start_time if isinstance(value, pd.Period) else value for value in values)
    return from_objects([pd.Timestamp(value) if isinstance(value, np.datetime64) else value for value in starts])


def to_frame(table: Table) -> pd.DataFrame:
    """Numbers as float64, dates as datetime64, text as strings, booleans as bool, and mixed columns as objects."""
    import pandas as pd

    series = [_series(column, field) for column, field in zip(table.columns, table.fields, strict=True)]
    return pd.DataFrame(dict(enumerate(series))).set_axis(table.names, axis="columns")


def _series(column: Column, field: Field) -> pd.Series[Any]:
    import pandas as pd

    column = without_empty_text(column, field)
    form = form_of(column, field).or_usual_for(field)
    if form is Form.TEXT and not (column.mask(TEXT) | column.mask(BLANK)).all():
        values = np.array(column.to_list(), object)
        if holds_dates(field):
            dated = column.mask(NUMBER) & calendar.on_calendar(column.data)
            values[dated] = list(pd.to_datetime(calendar.unix_milliseconds(column.data[dated]), unit="ms"))
        return pd.Series(values, dtype=object)
    array = to_arrow(column, field, Form.TIMESTAMP if form is Form.DATE else form)
    series = (array.cast(pa.string()) if form is Form.TEXT else array).to_pandas().copy()
    return series.astype("boolean") if form is Form.BOOLEAN and array.null_count else series
