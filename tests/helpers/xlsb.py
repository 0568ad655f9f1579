"""The least .xlsb file that holds a sheet of values, as no free program writes one."""

from struct import pack
from zipfile import ZipFile

_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_ERRORS = {"#DIV/0!": 0x07, "#N/A": 0x2A}


def record(kind, body=b""):
    assert len(body) < 0x80
    return bytes([kind] if kind < 0x80 else [kind & 0x7F | 0x80, kind >> 7]) + bytes([len(body)]) + body


def text(value):
    return pack("<I", len(value)) + value.encode("utf-16-le")


def cell(column, value):
    head = pack("<II", column, 0)
    if isinstance(value, bool):
        return record(4, head + bytes([value]))
    if value == "=2":
        return record(9, head + pack("<dHIBHI", 2, 0, 3, 0x1E, 2, 0))
    if value in _ERRORS:
        return record(3, head + bytes([_ERRORS[value]]))
    return record(6, head + text(value)) if isinstance(value, str) else record(5, head + pack("<d", value))


def links(kind, target):
    link = f'<Relationship Id="rId1" Type="{_LINKS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{link}</Relationships>'


def save_xlsb(path, rows, from_1904=False, automatic=True):
    """`rows` maps the index of each row to its values. The sheet declares itself as large as a sheet can be."""
    data = b"".join(
        record(0, pack("<I21x", row))
        + b"".join(cell(at, value) for at, value in enumerate(values) if value is not None)
        for row, values in rows.items()
    )
    size = record(148, pack("<4I", 0, 2**20 - 1, 0, 2**14 - 1))
    sheets = record(143) + record(156, pack("<II", 0, 1) + text("rId1") + text(path.stem)) + record(144)
    properties = record(153, pack("<II", from_1904, 0) + text(""))
    calculation = record(157, pack("<II18x", 0, automatic))
    with ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", links("officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/_rels/workbook.bin.rels", links("worksheet", "worksheets/sheet1.bin"))
        archive.writestr("xl/workbook.bin", record(131) + properties + sheets + calculation + record(132))
        archive.writestr(
            "xl/worksheets/sheet1.bin", record(129) + size + record(145) + data + record(146) + record(130)
        )
    return path
