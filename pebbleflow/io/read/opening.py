"""Opens a data file by its kind."""

from pathlib import Path

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.read.csv import csv_sources
from pebbleflow.io.read.data_sheet import DataSheet
from pebbleflow.io.read.encodings import encoding_of
from pebbleflow.io.read.parquet import ParquetSource
from pebbleflow.io.source import ReadOptions
from pebbleflow.workbook.container import is_plain_text

_TEXT = (".csv", ".tsv", ".tab", ".txt")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheets_in(path: Path | str, options: ReadOptions, place: str | None = None, name: str = "") -> list[DataSheet]:
    """A workbook's sheets, or the one sheet of another file, named after it. Rows are read when asked for.

    `place` is what messages call the file, if not its path, and `name` is its one sheet's, if not its stem.
    """
    path = Path(path)
    place, suffix = place or str(path), path.suffix.lower()
    if path.is_dir():
        raise PebbleflowError("It is a folder.", place=place, fix="Give each data file in it.")
    try:
        path.open("rb").close()
    except FileNotFoundError:
        raise PebbleflowError("There is no such file.", place=place, fix="Check its name and folder.") from None
    except OSError as problem:
        fix = "Close it in other programs, and check that you may read it."
        raise PebbleflowError(f"It cannot be read ({problem.strerror}).", place=place, fix=fix) from None
    if suffix in _TEXT or (suffix in _WORKBOOKS and is_plain_text(path)):
        encoding, notice = encoding_of(path, place, options.encoding)
        sheet = DataSheet(name or path.stem, place, csv_sources(path, place, encoding), options)
        if notice:
            sheet.notice(notice)
        return [sheet]
    if suffix in _PARQUET:
        return [DataSheet(name or path.stem, place, [ParquetSource(path, place)], options)]
    if suffix in _WORKBOOKS:
        from pebbleflow.io.read.excel import workbook_sources

        return [DataSheet(sheet.name, sheet.place, [sheet], options) for sheet in workbook_sources(path, place)]
    raise PebbleflowError("It is not a kind of file that holds data.", place=place, fix="Give .xlsx, .csv or .parquet.")
