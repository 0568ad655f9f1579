"""The sheets of a workbook as data, through calamine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import python_calamine as calamine

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.read.other_workbooks import check_size, counts_from_1904, has_manual_formulas, true_suffix
from pebbleflow.io.source import BLOCK_ROWS, DATED, Aggregates, DataSource, Header, RowBlock
from pebbleflow.io.to_cells import from_objects
from pebbleflow.io.xlsx.survey import Survey, XlsxFile
from pebbleflow.limits import DATA_CELLS
from pebbleflow.values import NUMBER, CellError, Column, ColumnType, Field, Ints
from pebbleflow.values.addresses import address
from pebbleflow.values.arrow import holds_any
from pebbleflow.values.calendar import DAYS_1900_TO_1904
from pebbleflow.values.scalars import ERRORS_BY_CODE
from pebbleflow.workbook.container import SAVE_AS_XLSX, reporting_damage

_BLOCK_CELLS = 1 << 19


def workbook_sources(path: Path, place: str) -> list["WorkbookSource"]:
    suffix = true_suffix(path, place)
    xlsx = XlsxFile(path, place) if suffix == ".xlsx" else None
    if xlsx:
        names = xlsx.sheet_names
    else:
        if suffix != ".xls":
            check_size(path, place)
        with _opened(path, place) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    return [WorkbookSource(path, name, f'{place}, sheet "{name}"', xlsx) for name in names]


@contextmanager
def _opened(file: Path | BytesIO, place: str) -> Iterator[calamine.CalamineWorkbook]:
    try:
        # calamine takes a path for what its suffix says.
        if isinstance(file, Path) and file.suffix.lower().replace(".xlsm", ".xlsx") != true_suffix(file, place):
            file = BytesIO(file.read_bytes())
        with calamine.load_workbook(file) as book:
            yield book
    except calamine.PasswordError:
        fix = "Save a copy without the password."
        raise PebbleflowError("The workbook is password-protected.", place=place, fix=fix) from None
    except (calamine.CalamineError, OSError) as problem:
        if "Cell limit exceeded" in str(problem):
            fix = "Delete any stray value far from the table, or save the table as CSV."
            raise PebbleflowError("A sheet spans too many cells to load.", place=place, fix=fix) from None
        cause = f"It is damaged, or is not a workbook ({str(problem)[:200]})."
        raise PebbleflowError(cause, place=place, fix=SAVE_AS_XLSX) from None


class WorkbookSource(DataSource):
    """A sheet is loaded when it is first looked at."""

    def __init__(self, path: Path, name: str, place: str, xlsx: XlsxFile | None) -> None:
        self._path, self.name, self.place, self._xlsx = path, name, place, xlsx
        self.hides_formats = xlsx is None
        self._code_formats: dict[int, dict[int, str]] = {}
        self._negatives: dict[int, dict[int, float]] = {}

    @cached_property
    def _survey(self) -> Survey:
        return self._xlsx.survey(self.name) if self._xlsx else Survey()

    @cached_property
    def _counts_from_1904(self) -> bool:
        return self._xlsx.date1904 if self._xlsx else counts_from_1904(self._path, self.place)

    @cached_property
    def _sheet(self) -> calamine.CalamineSheet:
        # calamine holds every cell up to the furthest value, so one stray value could take all memory.
        DATA_CELLS.check(self._survey.rows * self._survey.columns if self._survey.columns > 26 else 0, self.place)
        file = self._xlsx.for_calamine(self.name, self._survey) if self._xlsx else self._path
        with _opened(file, self.place) as book:
            sheet = book.get_sheet_by_name(self.name, load_merged_cells=False)
        DATA_CELLS.check(sheet.height * sheet.width, self.place)
        return sheet

    def _rows(self) -> Iterator[Sequence[Any]]:
        """From row 1, and from the first column that is used."""
        if self._sheet.start:
            with reporting_damage(self.place):
                yield from self._sheet.iter_rows(preserve_errors=True, empty_as_none=True)

    @property
    def _left(self) -> int:
        return self._sheet.start[1] if self._sheet.start else 0

    def top_rows(self) -> Iterator[tuple[int, list[str]]]:
        for row, values in enumerate(self._rows(), 1):
            if values.count(None) < len(values):
                yield row, [""] * self._left + [_header_text(value) for value in values]

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        self._check_saved(header)
        rows, done = islice(self._rows(), header.row, None), header.row
        while part := list(islice(rows, min(BLOCK_ROWS, _BLOCK_CELLS // max(self._sheet.width, 1)))):
            numbers = np.arange(done + 1, done + 1 + len(part))
            columns = dict(enumerate(map(_cells, zip(*part, strict=True)), self._left))
            for position, field in header.wanted.items():
                if position in columns and columns[position].has(DATED):
                    columns[position] = self._with_negatives(columns[position], position, numbers)
                if position in columns and columns[position].has(NUMBER):
                    columns[position] = self._as_meant(columns[position], field.type, position, numbers)
            done += len(part)
            yield RowBlock(columns, numbers, done / (self._sheet.total_height + 1))

    def point_is_usual(self, field: Field) -> bool:
        """A number that is stored as text was pasted from elsewhere, in any country's spelling."""
        return field.type is not ColumnType.NUMBER

    def aggregates(self, header: Header) -> Aggregates:
        return self._survey.aggregates.under(header) if self._survey.aggregates else {}

    def _with_negatives(self, cells: Column, position: int, rows: Ints) -> Column:
        """calamine gives a negative number in a date format as a time of day."""
        times = cells.mask(DATED) & (cells.data < 1)
        if not self._xlsx or not times.any():
            return cells
        if position not in self._negatives:
            self._negatives[position] = self._xlsx.negative_numbers(self.name, position + 1)
        saved = np.array([self._negatives[position].get(row, 0.0) for row in rows.tolist()])
        return Column.where(times & (saved < 0), Column(saved), cells)

    def _as_meant(self, cells: Column, wanted: ColumnType, position: int, rows: Ints) -> Column:
        """Numbers that stand for a date or for text."""
        if wanted is ColumnType.DATE and self._counts_from_1904:
            return Column.where(cells.mask(NUMBER), Column(cells.data + DAYS_1900_TO_1904), cells)
        if not self._xlsx or wanted is not ColumnType.TEXT:
            return cells
        from pebbleflow.io.parse.shown_codes import as_shown, is_code_format

        if position not in self._code_formats:
            self._code_formats[position] = self._xlsx.number_formats(self.name, position + 1, is_code_format)
        by_code: dict[str | None, list[int]] = {}
        for index, row in enumerate(rows.tolist()):
            by_code.setdefault(self._code_formats[position].get(row), []).append(index)
        parts = [(np.array(indexes), code) for code, indexes in by_code.items()]
        shown = [(at, as_shown(cells.take(at), code) if code else cells.take(at)) for at, code in parts]
        return Column.scatter(len(cells), shown)

    def _check_saved(self, header: Header) -> None:
        if not self._xlsx and has_manual_formulas(self._path, self.place):
            raise self._not_calculated(self.place)
        survey, aggregates = self._survey, self.aggregates(header)
        for position in header.wanted:
            for row in survey.unsaved.get(position + 1, ()):
                is_total = any(aggregates.get(row, {}).get(at) for at in header.wanted)
                if row > header.row and not is_total:
                    raise self._not_calculated(f"{self.place}, cell {address(row, position + 1)}")

    def _not_calculated(self, place: str) -> PebbleflowError:
        if not self._xlsx or self._xlsx.manual_calculation:
            cause = "The workbook is set to manual calculation, so a formula's saved value may be out of date."
            fix = "In Excel, set Formulas > Calculation Options to Automatic and save, or paste the cells as values."
            return PebbleflowError(cause, place=place, fix=fix)
        cause = "This formula has no saved value, or only the 0 that a program puts in its place."
        fix = "Open the workbook in Excel and save it, so that its formulas are calculated."
        return PebbleflowError(cause, place=place, fix=fix)


def _is_hint(value: Any) -> bool:
    return type(value) is str and value.lstrip()[:13].lower() == "pebblestream:"


def _header_text(value: Any) -> str:
    if value is None or _is_hint(value):
        return ""
    return f"{value:.15g}" if type(value) is float else str(value)


def _cells(values: Sequence[Any]) -> Column:
    types = set(map(type, values))
    if calamine.CellError in types:
        values = [ERRORS_BY_CODE.get(v.value, CellError.VALUE) if type(v) is calamine.CellError else v for v in values]
    column = from_objects(values)
    if column.texts is not None and holds_any(column.texts, b":"):
        return from_objects([None if _is_hint(value) else value for value in values])
    return column
