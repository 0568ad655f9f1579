"""Workbooks written as raw XML, for what openpyxl cannot write."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(parts):
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _listing(targets):
    links = "".join(f'<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>'
    )


def parts(rows="", *, before="", after="", book="", book_parts=None, sheet_parts=None):
    """One sheet, "S". `book_parts` and `sheet_parts` map a relationship's kind to its part's XML."""
    book_parts, sheet_parts = book_parts or {}, sheet_parts or {}
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="worksheet"/></sheets>'
    return {
        "_rels/.rels": _listing({"officeDocument": "xl/workbook.xml"}),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{sheets}{book}</workbook>',
        "xl/_rels/workbook.xml.rels": _listing({"worksheet": "/xl/s/S.xml"} | {k: f"{k}.xml" for k in book_parts}),
        "xl/s/s.xml": f'<worksheet xmlns="{MAIN}">{before}<sheetData>{rows}</sheetData>{after}</worksheet>',
        "xl/s/_rels/s.xml.rels": _listing({kind: f"../{kind}.xml" for kind in sheet_parts}),
        **{f"xl/{kind}.xml": xml for kind, xml in (book_parts | sheet_parts).items()},
    }


def package(rows="", **more):
    return zipped(parts(rows, **more))
