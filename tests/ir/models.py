"""Models of several tables, which can be written at any lengths and in any layout.

A formula names cells by table and column, so that it means the same wherever they lie:
`<Lines.Amount>` is the cell in the formula's own row, `<Lines.Amount-1>` the one before it, `<Lines.Amount@1>` the
first, `@0` the header, `@last` the last, `@penult` the one before that and `@total` the one after it.
`<Lines:Amount>` is all the column's cells, and `<Lines|Amount>` the sheet's whole column.
`<Lines?ROWS/COLUMNS>` is the first text if the table runs down, and the second if it runs across.
"""

import re
from dataclasses import dataclass, field

from openpyxl.utils import get_column_letter as letter
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table as ExcelTable

from tests.helpers.workbooks import build_workbook

_TOKEN = re.compile(r"<(\w+)([.:|?])([^<>@+-]+)(?:([+-]\d)|@(\w+))?>")


@dataclass
class Piece:
    name: str
    # By header: a function of the row's index for typed values, a formula, or (first rows' formulas..., the others').
    columns: dict
    # A number of rows, or the input that it is as long as.
    length: int | str
    totals: dict = field(default_factory=dict)
    is_input: bool = False
    across: bool = False
    is_excel_table: bool = False

    @property
    def typed(self):
        return [header for header, content in self.columns.items() if callable(content)]

    def rows(self, count, first=0):
        return [[self.columns[header](i) for header in self.typed] for i in range(first, first + count)]


class Model:
    """`sheets` maps a name to shelves, one under another, each of pieces side by side."""

    def __init__(self, sheets, lengths, names=None, gap=1, first=None):
        self.pieces, self.lengths, self._corners = {}, {}, {}
        self._sheets, self._names, self._first = sheets, names or {}, first or {}
        for sheet, shelves in sheets.items():
            top = 1
            for shelf in shelves:
                left, heights = 1, []
                for piece in shelf:
                    length = self.lengths[piece.name] = lengths.get(piece.length, piece.length)
                    self.pieces[piece.name], self._corners[piece.name] = piece, (sheet, top, left)
                    size = (1 + length + bool(piece.totals), len(piece.columns))
                    heights.append(size[piece.across])
                    left += size[not piece.across] + 1
                top += max(heights) + gap

    def position(self, name, header, index):
        (_, top, left), piece = self._corners[name], self.pieces[name]
        line = list(piece.columns).index(header)
        return (top + line, left + index) if piece.across else (top + index, left + line)

    def address(self, name, header, index, dollar=""):
        row, column = self.position(name, header, index)
        return f"{dollar}{letter(column)}{dollar}{row}"

    def area(self, name, headers):
        corners = self.address(name, headers[0], 0, "$"), self.address(name, headers[-1], self.lengths[name], "$")
        return f"{self.sheet(name)}!{':'.join(corners)}"

    def sheet(self, name):
        return self._corners[name][0]

    def workbook(self):
        cells = {sheet: {} for sheet in self._sheets}
        for name, piece in self.pieces.items():
            own, length = cells[self.sheet(name)], self.lengths[name]
            for header, content in piece.columns.items():
                own[self.address(name, header, 0)] = header
                for index in range(1, length + 1):
                    own[self.address(name, header, index)] = self._content(name, header, content, index)
                if header in piece.totals:
                    own[self.address(name, header, length + 1)] = self._written(piece.totals[header], self.sheet(name))
        book = build_workbook(cells)
        for name, text in self._names.items():
            book.defined_names[name] = DefinedName(name, attr_text=self._written(text, None))
        for name, piece in self.pieces.items():
            if piece.is_excel_table:
                ref = self.area(name, list(piece.columns)).split("!")[1].replace("$", "")
                book[self.sheet(name)].add_table(ExcelTable(displayName=name, ref=ref))
        return book

    def _content(self, name, header, content, index):
        if callable(content):
            return content(index - 1 + self._first.get(name, 0))
        if isinstance(content, tuple):
            content = content[min(index, len(content)) - 1]
        if str(content).startswith("{"):
            ref = f"{self.address(name, header, 1)}:{self.address(name, header, self.lengths[name])}"
            return ArrayFormula(ref, self._written(content[1:-1], self.sheet(name))) if index == 1 else None
        return self._written(content, self.sheet(name), index)

    def _written(self, formula, sheet, index=0):
        def cell(found):
            name, kind, header, step, fixed = found.groups()
            if kind == "?":
                return header.split("/")[self.pieces[name].across]
            header, last = int(header) if header.isdigit() else header, self.lengths[name]
            is_second = found.string[: found.start()].endswith(">:")
            prefix = "" if is_second or self.sheet(name) == sheet else f"{self.sheet(name)}!"
            if kind == "|":
                row, column = self.position(name, header, 0)
                return prefix + ":".join([f"${row if self.pieces[name].across else letter(column)}"] * 2)
            if kind == ":":
                return f"{prefix}{self.address(name, header, 1, '$')}:{self.address(name, header, last, '$')}"
            if fixed:
                at = {"last": last, "penult": last - 1, "total": last + 1}.get(fixed) or int(fixed)
                return prefix + self.address(name, header, at, "$")
            return prefix + self.address(name, header, index + int(step or 0))

        return _TOKEN.sub(cell, formula) if isinstance(formula, str) else formula
