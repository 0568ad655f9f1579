"""Tables to and from workbooks, CSV, Parquet, DataFrames and dicts."""

from pebbleflow.io.dict_rows import sheet_of_dicts, to_dicts
from pebbleflow.io.frames import sheet_of_frame, to_frame
from pebbleflow.io.parse.cast import parse_value
from pebbleflow.io.plain_values import report_table
from pebbleflow.io.read.data_sheet import DataSheet, TypedRows
from pebbleflow.io.read.opening import sheets_in
from pebbleflow.io.source import ReadOptions
from pebbleflow.io.write.result_writer import ResultWriter

__all__ = [
    "TypedRows", "DataSheet", "ReadOptions", "ResultWriter", "parse_value", "report_table", "sheet_of_dicts",
    "sheet_of_frame", "sheets_in", "to_dicts", "to_frame",
]  # fmt: skip
