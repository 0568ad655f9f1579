"""Pass: note where each PivotTable and its source lie, so that a run can tell whether its saved cells still hold."""

from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.compiler.parse.result import ParsedWorkbook
from pebbleflow.formula.parser import Parser
from pebbleflow.formula.tree import LAST, Ref
from pebbleflow.ir.dependencies import BELOW_ALL, Region
from pebbleflow.ir.precedents import CellGraph, area_of, whole_sheet
from pebbleflow.ir.program import Block, Program, SavedPivot
from pebbleflow.ir.settable import position_in
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, quote_sheet
from pebbleflow.workbook.model import Formula, PivotTable, Rectangle, Sheet


def attach_pivot_tables(program: Program, parsed: ParsedWorkbook) -> Program:
    workbook, stored = parsed.workbook, parsed.stored
    if not any(sheet.pivot_tables for sheet in workbook.sheets):
        return program
    parser, graph = Parser(workbook), CellGraph(stored, guesses=True)
    ignored = {sheet.index for sheet in parsed.sheets if sheet.is_ignored}
    plans, pivots = list(program.sheets), []
    for index, sheet in enumerate(workbook.sheets):
        for pivot in sheet.pivot_tables:
            regions = [*_sources(stored, parser, graph, index, pivot)]
            # The program has no formulas for a sheet that is ignored.
            regions += [*graph.regions_read(one for one in regions if one.sheet in ignored)]
            regions += [Region(index, *pivot.filters)] if pivot.filters else []
            sources = tuple((one.sheet, _in_program(program, one.sheet, Rectangle(*one[1:]))) for one in regions)
            location, reach = f"{quote_sheet(sheet.name)}!{pivot.area.address}", _reach(sheet, pivot)
            pivots.append(SavedPivot(location, index, _in_program(program, index, reach), sources))
            if graph.readers([Region(index, *pivot.area)]):
                notice = (
                    f"The PivotTable in {location} is not refreshed. "
                    "A run that changes what it summarises stops if a result reads it."
                )
                notes = plans[index].notes
                plans[index] = replace(plans[index], notes=replace(notes, notices=(*notes.notices, notice)))
    return replace(program, sheets=tuple(plans), pivots=tuple(pivots))


def _sources(stored: Program, parser: Parser, graph: CellGraph, sheet: int, pivot: PivotTable) -> Iterator[Region]:
    if pivot.sources is None:
        yield from map(whole_sheet, range(len(stored.sheets)))
    for source in pivot.sources or ():
        if source.workbook:
            links = (link for link in stored.links if link.name.casefold() == source.workbook.casefold())
            yield from (whole_sheet(index) for link in links for index in link.sheets.values())
            continue
        prefix = f"{quote_sheet(source.sheet)}!" if source.sheet else ""
        formula = parser.parse(sheet, Formula(f"={prefix}{source.cells}", (1, 1)))
        block = Block(sheet, 1, 1, 1, 1, formula)
        for region in graph.read_by(block, area_of(block)):
            if isinstance(formula, Ref) and pivot.columns:
                yield from (region._replace(left=region.left + n, right=region.left + n) for n in pivot.columns)
            else:
                yield region


def _reach(sheet: Sheet, pivot: PivotTable) -> Rectangle:
    """With the empty cells that a refresh could fill."""
    top, left, bottom, right = pivot.area
    filled = [at for at, cell in sheet.cells.items() if cell.formula or cell.value is not None]
    if pivot.may_widen:
        right = min((c - 1 for row, c in filled if c > right and top <= row <= bottom), default=SHEET_COLUMNS)
    bottom = min((row - 1 for row, c in filled if row > bottom and left <= c <= right), default=SHEET_ROWS)
    return Rectangle(top, left, bottom, right)


def _in_program(program: Program, sheet: int, area: Rectangle) -> Rectangle:
    """One that takes in rows of a table that varies takes in all that may come after them."""
    plan = program.sheets[sheet]
    moving = [column for column in plan.typed.moving_columns if area.left <= column <= area.right]
    if not (moving and plan.table and area.bottom >= plan.table.first_row):
        return area
    top, bottom = (position_in(program, sheet, (row, moving[0]))[0] for row in (area.top, area.bottom))
    all_move = len(moving) > area.right - area.left
    return area._replace(top=top if all_move else area.top, bottom=min(max(bottom, LAST), BELOW_ALL))
