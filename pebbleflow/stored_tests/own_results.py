"""Expected results from a file of the user's, which may have only some of the sheets and columns."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from pebbleflow.comparison.sides import SOURCE_FILE, SOURCE_ROW, ResultSheet
from pebbleflow.errors import PebbleflowError
from pebbleflow.io import DataSheet, ReadOptions, report_table, sheets_in
from pebbleflow.io.plain_values import holds_dates, value_text
from pebbleflow.names import find_name, header_key, nearest
from pebbleflow.runner.inputs.slots import listed
from pebbleflow.values import BLANK, NUMBER, TEXT, Column, ColumnType, Field, Report, ReportCell, Table, arrow
from pebbleflow.workbook.reader import read_workbook

# What a run adds to its result, from which the file may have been made.
_OF_A_RUN = ("Run", SOURCE_ROW, SOURCE_FILE)


class OwnResults:
    def __init__(self, path: Path, results: list[ResultSheet], reading: ReadOptions) -> None:
        self._path, self._results = path, results
        self.sheets: list[ResultSheet] = []
        self.notices: list[str] = []
        found = sheets_in(path, reading)
        by_name = {one: next((r for r in results if find_name(one.name, [r.name])), None) for one in found}
        for sheet in found:
            if result := by_name[sheet] or (None if any(by_name.values()) else self._by_headers(sheet)):
                self.sheets.append(self._report(sheet, result) if result.is_report else self._table(sheet, result))
                self.notices += sheet.notices
            elif sheet.name not in _OF_A_RUN:
                self.notices.append(f"{sheet.place}: It is no sheet of the result, and is not checked.")
        if not self.sheets or len({sheet.name for sheet in self.sheets}) < len(self.sheets):
            known = [f'"{one.name}"' + f" has {', '.join(one.table.names)}" * (not one.is_report) for one in results]
            fix = f"Name each sheet, or the CSV file, after a sheet of the result: {'; '.join(known)}."
            raise PebbleflowError("It is not clear which results it holds.", place=str(path), fix=fix)
        for kept in (one for one in self.sheets if not one.is_report):
            self.notices.append(f'In "{kept.name}", the test checks {listed(list(kept.table.names))}.')

    def key(self) -> list[str]:
        """A first column that names each row, so that the file's order does not count."""
        for sheet in (sheet for sheet in self.sheets if len(sheet.table.fields) > 1 and not sheet.is_report):
            field, result = sheet.table.fields[0], next(one for one in self._results if one.name == sheet.name)
            ours, theirs = (
                [value_text(one, field) for one in t[field.name].to_list()] for t in (result.table, sheet.table)
            )
            if (
                ours != theirs
                and len(set(ours)) == len(ours)
                and len(set(theirs)) == len(theirs)
                and set(theirs) <= set(ours)
            ):
                return [field.name]
        return []

    def _by_headers(self, sheet: DataSheet) -> ResultSheet | None:
        counts = {one: len(_shared(sheet, one.table)) for one in self._results if not one.is_report}
        best = [one for one, count in counts.items() if count and count == max(counts.values())]
        return best[0] if len(best) == 1 else None

    def _table(self, sheet: DataSheet, result: ResultSheet) -> ResultSheet:
        cases = result.sources.columns_at(
            [at for at, name in enumerate(result.source_columns) if name not in _OF_A_RUN]
        )
        own, sources = _shared(sheet, result.table), _shared(sheet, cases)
        if not own:
            fix = f"Give it some of the headers {listed(list(result.table.names))}."
            raise PebbleflowError(f'It has no column of "{result.name}".', place=sheet.place, fix=fix)
        known = {header_key(name) for name in (*result.table.names, *cases.names, *_OF_A_RUN, "")}
        others = [name.strip() for name in sheet.likeliest_header(own)[2] if header_key(name) not in known]
        left = [name for name in result.table.names if name not in [field.name for field in own]]
        for name in others:
            if near := nearest(name, left):
                fix = f'Rename it to "{near}" to have it checked, or else remove it.'
                raise PebbleflowError(f'"{result.name}" has no column "{name}".', place=sheet.place, fix=fix)
        if others:
            self.notices.append(f'{sheet.place}: "{result.name}" has no {listed(others)}, so that is not checked.')
        table = sheet.read([*own, *sources]).table
        values, labels = (table.columns_at(part) for part in (range(len(own)), range(len(own), len(table.fields))))
        return ResultSheet(result.name, _spelled_as(result.table, values), _spelled_as(cases, labels))

    def _report(self, sheet: DataSheet, result: ResultSheet) -> ResultSheet:
        """Each filled cell stands for the report's cell at its address."""
        if not re.fullmatch(r"\.xls[xm]", self._path.suffix.lower()):
            fix = "Give an .xlsx file, with each expected value in the cell where the report has it."
            raise PebbleflowError(f'"{result.name}" is a report, and no table.', place=sheet.place, fix=fix)
        cells = next(one.cells for one in read_workbook(self._path, str(self._path)).sheets if one.name == sheet.name)
        if unsaved := [cell for cell in cells.values() if cell.value is None]:
            cause = f"{len(unsaved):,} of its formulas have no saved value."
            raise PebbleflowError(cause, place=sheet.place, fix="Open the workbook in Excel, and save it.")
        table = report_table(Report({at: ReportCell(cell.value, cell.number_format) for at, cell in cells.items()}))
        if all(column.only(BLANK) for column in table.columns):
            raise PebbleflowError("It is empty.", place=sheet.place, fix="Fill in some expected values, or remove it.")
        return replace(result, table=_spelled_as(result.table, table))


def _shared(sheet: DataSheet, table: Table) -> list[Field]:
    """The table's columns that the sheet has, in the sheet's order, each with the type to read it as."""
    names = [header_key(name) for name in sheet.likeliest_header(table.fields)[2]]
    fields = [_to_read(*pair) for pair in zip(table.fields, table.columns, strict=True)]
    return sorted(
        (one for one in fields if header_key(one.name) in names), key=lambda one: names.index(header_key(one.name))
    )


def _spelled_as(result: Table, expected: Table) -> Table:
    """A letter and its accent may be stored as one character or two. That is no difference to whoever reads them."""
    exact = {text for column in result.columns if column.texts is not None for text in column.texts.to_pylist()}
    forms = {unicodedata.normalize("NFC", text): text for text in sorted(exact) if not text.isascii()}

    def respelled(column: Column) -> Column:
        if column.texts is None or not forms:
            return column
        own = column.texts.to_pylist()
        own = [text if text in exact else forms.get(unicodedata.normalize("NFC", text), text) for text in own]
        return Column(column.data, column.kinds, arrow.strings(own))

    return Table(expected.fields, tuple(map(respelled, expected.columns)))


def _to_read(field: Field, column: Column) -> Field:
    """A calculated column may hold other kinds of value than its sample did."""
    if column.has(NUMBER) == column.has(TEXT):
        return replace(field, type=ColumnType.ANY)
    number = ColumnType.DATE if holds_dates(field) else ColumnType.NUMBER
    return replace(field, type=ColumnType.TEXT if column.has(TEXT) else number)
