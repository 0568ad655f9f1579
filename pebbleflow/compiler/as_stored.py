"""Compiles a workbook as it stands, with no roles or directives."""

from pebbleflow.compiler.parse.blocks import find_blocks
from pebbleflow.formula.links import linked_sheets
from pebbleflow.formula.parser import Parser
from pebbleflow.ir.program import Program, SheetPlan, WorkbookLink
from pebbleflow.values import Scalar
from pebbleflow.workbook.model import Position, Sheet, Workbook


def compile_as_stored(workbook: Workbook, name: str = "") -> Program:
    parser, links = Parser(workbook), linked_sheets(workbook)
    return Program(
        name,
        tuple(map(stored_plan, workbook.readable_sheets)),
        tuple(find_blocks(workbook, parser)),
        names=parser.names,
        date1904=workbook.date1904,
        iteration=workbook.iteration,
        displayed_formats={i: s.displayed_formats for i, s in enumerate(workbook.sheets) if s.displayed_formats},
        links=tuple(WorkbookLink(book.name, sheets, tuple(book.names)) for book, sheets in links),
    )


def stored_plan(sheet: Sheet) -> SheetPlan:
    constants: dict[Position, Scalar] = {
        position: cell.value
        for position, cell in sheet.cells.items()
        if not cell.formula and not cell.spilled and cell.value is not None
    }
    filtered = {row for row in sheet.hidden_rows if any(area.top <= row <= area.bottom for area in sheet.filtered)}
    return SheetPlan(
        sheet.name, constants=constants, hidden_rows=frozenset(sheet.hidden_rows), filtered_rows=frozenset(filtered)
    )
