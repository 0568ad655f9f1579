"""Columns, grids, tables, cell errors, and Excel's coercions."""

from pebbleflow.values.column import BLANK, BOOLEAN, ERROR, NUMBER, TEXT, Column
from pebbleflow.values.grids import Grids
from pebbleflow.values.reference import Area, Reference
from pebbleflow.values.room import BatchTooLarge
from pebbleflow.values.scalars import (
    CALC,
    DIV0,
    NA,
    NAME,
    NULL,
    NUM,
    REF,
    SPILL,
    VALUE,
    CellError,
    Floats,
    Ints,
    Mask,
    Scalar,
)
from pebbleflow.values.table import ColumnType, Field, Report, ReportCell, Stack, Table

__all__ = [
    "BLANK", "BOOLEAN", "CALC", "DIV0", "ERROR", "NA", "NAME", "NULL", "NUM", "NUMBER", "REF", "SPILL",
    "TEXT", "VALUE", "Area", "CellError", "Column", "ColumnType", "Field", "Floats", "Grids", "Ints", "Mask",
    "Reference", "Report", "ReportCell", "Scalar", "Stack", "Table", "BatchTooLarge",
]  # fmt: skip
