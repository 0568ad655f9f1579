"""Reads a table of scenarios, from a file or from Python, as far as its names, columns and typed values."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.io import DataSheet, ReadOptions, sheets_in
from pebbleflow.io.parse.cast import CastError, ColumnTyper
from pebbleflow.io.read.headers import without_repeats
from pebbleflow.io.read.totals import Totals
from pebbleflow.io.source import DATED, DataSource, Header, RowBlock, without_date_marks
from pebbleflow.limits import SCENARIOS
from pebbleflow.messages import option
from pebbleflow.names import name_key
from pebbleflow.runner.inputs.scenarios.columns import ColumnFinder, is_table
from pebbleflow.runner.inputs.settings import Setting
from pebbleflow.runner.inputs.slots import listed
from pebbleflow.values import TEXT, Column, ColumnType, Field, Scalar
from pebbleflow.values.addresses import column_letters
from pebbleflow.values.coerce import empty_cells
from pebbleflow.workflow.planner.plan import SCENARIO

# How far down a header is looked for, counting the rows with more than a title.
_TOP_ROWS = 12
_EXAMPLE = 'Give a file, a DataFrame, or dicts such as {"Base": {}, "High": {"Rate": 0.06}}.'


class ScenarioTable(ABC):
    """Columns count from 0, which has the names. A blank is None."""

    place: str
    headers: list[str]
    # As the user counts them.
    rows: list[int]
    notices: list[str]
    _columns: list[Any]

    @abstractmethod
    def as_given(self, column: int) -> list[Any]: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def typed(self, column: int, setting: Setting) -> dict[int, Scalar]:
        """The values that are not blank, as the cell would hold them, by their index among the rows."""

    def put_first(self, column: int) -> None:
        self.headers.insert(0, self.headers.pop(column))
        self._columns.insert(0, self._columns.pop(column))

    def place_of(self, index: int, column: int) -> str:
        return f'{self.place}, row {self.rows[index]:,}, column "{self.headers[column]}"'


class ScenarioFile(ScenarioTable):
    def __init__(self, path: Path, name: str, finder: ColumnFinder, reading: ReadOptions) -> None:
        sheet = _the_sheet(sheets_in(path, reading, name), name or str(path))
        self.place, self._reading, self.notices = sheet.place, reading, sheet.notices
        self._source, row, names = _header_of(sheet, finder)
        fields = {at: Field(text) for at, text in enumerate(names)}
        block = self._filled_rows(Header(row, names, fields))
        filled = {at for at, cells in block.columns.items() if not empty_cells(cells).all()}
        used = sorted(filled | {at for at, text in enumerate(names) if text.strip()})
        self.headers = [names[at].strip() if at < len(names) else "" for at in used]
        if nameless := [at for at, header in zip(used[1:], self.headers[1:], strict=True) if not header]:
            cause = f"Column {column_letters(nameless[0] + 1)} has values, and no header."
            raise PebbleflowError(cause, place=self.place, fix="Put the name of what they set above them.")
        block = self._data_rows(block, row, names, used, sheet) if len(block) else block
        self.rows = block.rows.tolist()
        self._columns = [block.columns[at] if at in filled else Column.blanks(len(block)) for at in used]

    def as_given(self, column: int) -> list[Any]:
        return [None if _is_blank(value) else value for value in without_date_marks(self._columns[column]).to_list()]

    def names(self) -> list[str]:
        return [str(name or "") for name in self._typed(0, Field("", ColumnType.TEXT)).to_list()]

    def typed(self, column: int, setting: Setting) -> dict[int, Scalar]:
        values, dated = self._typed(column, setting.parameter.field).to_list(), self._columns[column].mask(DATED)
        return {
            at: setting.in_its_calendar(values[at], given, is_date=bool(dated[at]))
            for at, given in enumerate(self.as_given(column))
            if given is not None
        }

    def _typed(self, column: int, field: Field) -> Column:
        """The whole column, and then its neighbours, show how its numbers and dates are spelled."""
        own, neighbours = (partial(_texts, some) for some in ([self._columns[column]], self._columns[1:]))
        typer = ColumnTyper(field, self._reading, self._source.point_is_usual(field), own, neighbours)
        try:
            return typer.typed(self._columns[column])
        except CastError as problem:
            raise PebbleflowError(problem.cause, place=self.place_of(problem.index, column), fix=problem.fix) from None

    def _data_rows(self, block: RowBlock, row: int, names: list[str], used: list[int], sheet: DataSheet) -> RowBlock:
        """Without repeated headers, totals and notes, as in any file of data."""
        wanted = {at: Field(names[at]) for at in used if names[at].strip()}
        if not len(block := without_repeats(block, Header(row, names, wanted), sheet.notice)):
            return block
        # The column of names needs no header.
        header = Header(row, [SCENARIO if at == used[0] else text for at, text in enumerate(names)], wanted)
        (data,) = Totals(
            lambda: [block], header, self._source.aggregates(header), self._reading.totals, self.place, sheet.notice,
            is_laid_out=self._source.is_laid_out, may_combine=True,
        ).data()  # fmt: skip
        return data

    def _filled_rows(self, header: Header) -> RowBlock:
        whole = RowBlock({}, np.empty(0, np.int64), 0.0)
        for block in self._source.blocks(header):
            block = block.take(np.delete(np.arange(len(block)), block.empty_rows(block.columns)))
            whole = whole.followed_by(block) if len(whole) else block
            SCENARIOS.check(len(whole), self.place)
        return whole


def _texts(columns: Sequence[Column]) -> list[Any]:
    return [column.texts for column in columns if column.has(TEXT)]


def _the_sheet(sheets: list[DataSheet], place: str) -> DataSheet:
    named = [sheet for sheet in sheets if name_key(sheet.name).removesuffix("s") == name_key(SCENARIO)]
    filled = named or [sheet for sheet in sheets if any(map(_wide_rows, sheet.sources))] or sheets[:1]
    if len(filled) != 1:
        cause = f"It is not clear which sheet has the scenarios: there are {listed([one.name for one in sheets])}."
        raise PebbleflowError(cause, place=place, fix='Name the sheet "Scenarios".')
    return filled[0]


def _wide_rows(source: DataSource) -> list[tuple[DataSource, int, list[str]]]:
    """The first rows that have something beyond their first cell."""
    wide = ((source, row, names) for row, names in source.top_rows() if "".join(names[1:]).strip())
    return list(islice(wide, _TOP_ROWS))


def _header_of(sheet: DataSheet, finder: ColumnFinder) -> tuple[DataSource, int, list[str]]:
    """The first row that names something to set, in any way of reading the file; or else the first of the fullest."""
    candidates = sorted((one for source in sheet.sources for one in _wide_rows(source)), key=lambda one: one[1])
    if not candidates:
        fix = "It needs a header row, with a column of names and then a column for each thing to set."
        raise PebbleflowError("It has no table of scenarios.", place=sheet.place, fix=fix)

    def filled(candidate: tuple[DataSource, int, list[str]]) -> int:
        return sum(bool(name.strip()) for name in candidate[2])

    # A title is the first text of its row, wherever that stands. Only the corner of a header may be empty.
    tables = [one for one in candidates if filled(one) > 1]
    known = (one for one in [*tables, *candidates] if any(map(finder.knows, one[2][1:])))
    return next(known, None) or max(candidates, key=filled)


class ScenarioRows(ScenarioTable):
    """A DataFrame, a list of dicts, or dicts by name. A key that a row lacks is a blank."""

    def __init__(self, given: Any, reading: ReadOptions) -> None:
        self.place, self._reading, self.notices = "The scenarios", reading, []
        if hasattr(given, "columns") and hasattr(given, "index"):
            SCENARIOS.check(len(given), self.place)
            has_names = given.index.name is not None or given.index.dtype.kind not in "iu"
            frame = given.reset_index(allow_duplicates=True) if has_names else given
            self.headers = [str(header).strip() for header in frame.columns]
            self._columns = frame.astype(object).where(frame.notna(), None).T.to_numpy().tolist()
        else:
            self.headers, self._columns = self._of_dicts(given)
        self.rows = list(range(1, len(given) + 1))
        if self.rows and self.headers and not isinstance(given, Mapping):
            self._leave_out_totals()

    def _leave_out_totals(self) -> None:
        """The rows may have been read from a sheet with its total."""
        cells = ([one if isinstance(one, str) else _as_number(one) for one in column] for column in self._columns)
        block = RowBlock(dict(enumerate(map(Column.from_list, cells))), np.array(self.rows), 1.0)
        (data,) = Totals(
            lambda: [block], Header(0, self.headers, {}), {}, self._reading.totals, self.place,
            lambda text: self.notices.append(f"{self.place}: " + text), is_laid_out=False, may_combine=True,
        ).data()  # fmt: skip
        self.rows = data.rows.tolist()
        self._columns = [[column[row - 1] for row in self.rows] for column in self._columns]

    def _of_dicts(self, given: Any) -> tuple[list[str], list[list[Any]]]:
        rows = list(given.values()) if isinstance(given, Mapping) else given
        if not isinstance(rows, list | tuple) or not all(isinstance(row, Mapping) for row in rows):
            raise UsageError("They are not rows of values by name.", place=option("scenarios"), fix=_EXAMPLE)
        SCENARIOS.check(len(rows), self.place)
        keys = list(dict.fromkeys(key for row in rows for key in row))
        headers, columns = [str(key).strip() for key in keys], [[row.get(key) for row in rows] for key in keys]
        return ([SCENARIO, *headers], [list(given), *columns]) if isinstance(given, Mapping) else (headers, columns)

    def as_given(self, column: int) -> list[Any]:
        return [None if _is_blank(value) else value for value in self._columns[column]]

    def names(self) -> list[str]:
        given = self.as_given(0)
        return ["" if one is None else f"{one:.15g}" if isinstance(one, float) else str(one) for one in given]

    def typed(self, column: int, setting: Setting) -> dict[int, Scalar]:
        values = {}
        for at, value in enumerate(self.as_given(column)):
            try:
                if is_table(value):
                    raise PebbleflowError("It is a table, where one value belongs.", fix="Give one value.")
                if value is not None:
                    values[at] = setting.read(value, self._reading, self.headers[column])
            except PebbleflowError as error:
                raise PebbleflowError(error.cause, place=self.place_of(at, column), fix=error.fix) from None
        return values


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _as_number(value: Any) -> float | None:
    is_number = isinstance(value, Real)
    return float(value) if is_number and abs(value) < 1e308 else None


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    is_nan = isinstance(value, Real) and value != value
    return value is None or bool(is_nan) or type(value).__name__ in ("NAType", "NaTType")
