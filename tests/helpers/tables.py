"""Fields and short ways to read and write tables."""

from datetime import date
from zipfile import ZipFile

from pebbleflow.io import ReadOptions, ResultWriter, sheets_in
from pebbleflow.values import Column, ColumnType, Field, Table

ID = Field("ID", ColumnType.TEXT)
AMOUNT = Field("Amount", ColumnType.NUMBER, "#,##0.00")
DUE = Field("Due", ColumnType.DATE, "yyyy-mm-dd")
PAID = Field("Paid", ColumnType.BOOLEAN)
OTHER = Field("Other")
FIELDS = [ID, AMOUNT, DUE, PAID]


def serial(year, month, day):
    return float((date(year, month, day) - date(1899, 12, 30)).days)


def rows_of(table):
    return [list(row) for row in zip(*(column.to_list() for column in table.columns), strict=True)]


def table_of(fields, rows):
    return Table(tuple(fields), tuple(Column.from_list(row[i] for row in rows) for i in range(len(fields))))


def sheet_at(path, **options):
    return sheets_in(path, ReadOptions(**options))[0]


def csv_sheet(folder, text, encoding="utf-8", **options):
    path = folder / "data.csv"
    path.write_bytes(text.encode(encoding))
    return sheet_at(path, **options)


def edited(path, old, new):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in xml for xml in parts.values())
    with ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml.replace(old, new))
    return path


def write(path, format, *batches, name="Out"):
    with ResultWriter(path, format) as writer:
        for batch in batches:
            writer.append(name, batch)
        writer.commit()
    return path
