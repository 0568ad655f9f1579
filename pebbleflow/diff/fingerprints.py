"""What in a workbook counts for a run."""

import hashlib
import re
from collections.abc import Iterator

from pebbleflow.formula.text import shifted
from pebbleflow.workbook.model import Cell, FormulaKind, Position, Sheet, Workbook

# Wider than a directive, so that a mistyped one shows in a diff too.
_MAY_BE_DIRECTIVE = re.compile(r"stream|^\W*peb|peb\w*\s*:", re.IGNORECASE)
# LibreOffice saves a typed TRUE as a formula.
_BOOLEANS = {"=TRUE()": True, "=FALSE()": False}


def fingerprint(workbook: Workbook) -> str:
    """A hash of formulas, typed values, formats, directives and settings.

    Saved results, prose in notes, colours, widths and the way in which the file stores things do not count.
    """
    names = sorted((name.name, str(name.sheet), name.text) for name in workbook.names)
    digest = hashlib.sha256(
        ascii((names, workbook.date1904, workbook.iteration, workbook.precision_as_displayed)).encode()
    )
    for sheet in workbook.readable_sheets:
        for fact in _facts(sheet):
            digest.update(ascii(fact).encode())
    return digest.hexdigest()


def _facts(sheet: Sheet) -> Iterator[object]:
    tables = sorted((t.name, t.area, t.columns, t.has_header, t.has_totals) for t in sheet.tables)
    yield sheet.name, tables, sorted(sheet.merged), sorted(sheet.hidden_rows), sorted(sheet.filtered)
    yield directives_of(sheet)
    looks: dict[tuple[str, bool], int] = {}
    for position in sorted(sheet.cells):
        if not (cell := sheet.cells[position]).spilled:
            yield position, content_of(cell, position), looks.setdefault((cell.number_format, cell.bold), len(looks))
    yield list(looks)


def directives_of(sheet: Sheet) -> dict[Position, str]:
    """The lines of each note that may be directives."""
    lines = {at: filter(_MAY_BE_DIRECTIVE.search, note.splitlines()) for at, note in sorted(sheet.notes.items())}
    return {at: text for at, found in lines.items() if (text := "; ".join(map(str.strip, found)))}


def content_of(cell: Cell, position: Position) -> object:
    if (formula := cell.formula) is None:
        # Programs save a number with 15, 16 or 17 digits, of which Excel shows and accepts 15.
        return float(f"{cell.value:.15g}") if isinstance(cell.value, float) else cell.value
    text = shifted(formula, position)
    if formula.kind is FormulaKind.PLAIN:
        return _BOOLEANS.get(text, [text])
    return [text, formula.kind.value, None if formula.kind is FormulaKind.SPILL else formula.extent]
