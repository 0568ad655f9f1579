"""Small workbooks for tests."""

from pathlib import Path

from openpyxl import Workbook
from openpyxl.comments import Comment

# The pebbles of the benchmarks' four jobs, plainer than the samples and with fewer rows. LibreOffice saved them.
WORKLOADS = Path(__file__).with_name("workloads")


def build_workbook(sheets, notes=None, formats=None):
    """`sheets` maps a name to rows, or to {"A1": value}. `notes` and `formats` are keyed like "Sheet!A1"."""
    book = Workbook()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(content, dict):
            for address, value in content.items():
                sheet[address] = value
        else:
            for row in content:
                sheet.append(list(row))
    for place, text in (notes or {}).items():
        name, address = place.rsplit("!", 1)
        book[name][address].comment = Comment(text, "")
    for place, code in (formats or {}).items():
        name, address = place.rsplit("!", 1)
        book[name][address].number_format = code
    return book


def save_workbook(path, sheets, notes=None, formats=None):
    build_workbook(sheets, notes, formats).save(path)
    return Path(path)


def filled(formulas, first, last):
    """Rows of formulas filled down: {r} is the row, and {p} the row above."""
    return [[text.format(r=r, p=r - 1) for text in formulas] for r in range(first, last + 1)]
