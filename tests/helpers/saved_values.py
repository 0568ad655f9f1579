"""Workbooks with saved values, as if Excel had calculated them."""

import re
import zipfile

from pebbleflow.values import CellError
from tests.helpers.workbooks import build_workbook


def save_calculated(path, sheets, notes=None, settings=""):
    """A formula is given as (text, saved value). `settings` are the attributes of Excel's calculation options."""
    plain = {
        name: {address: cell[0] if isinstance(cell, tuple) else cell for address, cell in cells.items()}
        for name, cells in sheets.items()
    }
    build_workbook(plain, notes).save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts["xl/workbook.xml"] = re.sub("<calcPr[^>]*>", f"<calcPr {settings}/>", parts["xl/workbook.xml"])
    for number, cells in enumerate(sheets.values(), 1):

        def with_value(found, cells=cells):
            value = cells[found[1]][1]
            if value is None:
                return found[0]
            kind = {bool: "b", str: "str", CellError: "e"}.get(type(value), "n")
            return f'<c r="{found[1]}" t="{kind}">{found[2]}<v>{int(value) if kind == "b" else value}</v></c>'

        part = f"xl/worksheets/sheet{number}.xml"
        parts[part] = re.sub(r'<c r="(\w+)"[^>]*>(<f>[^<]*</f>)<v ?/?>(?:</v>)?</c>', with_value, parts[part])
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path
