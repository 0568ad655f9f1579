"""Refuses a declared input that would change no result."""

from itertools import chain

from pebbleflow.compiler.log import Log
from pebbleflow.compiler.parse.regions import DeclaredRegion
from pebbleflow.compiler.parse.result import ParsedWorkbook
from pebbleflow.errors import Answer
from pebbleflow.ir.dependencies import Region, overlaps
from pebbleflow.ir.formula_checks import checked_regions
from pebbleflow.ir.precedents import CellGraph, whole_sheet
from pebbleflow.ir.program import (
    Program,
)
from pebbleflow.messages import say


def refuse_idle_inputs(
    program: Program, parsed: ParsedWorkbook, inputs: list[DeclaredRegion], outputs: list[DeclaredRegion], log: Log
) -> None:
    finals = [output for output in program.outputs if output.is_final]
    if inputs and program.driver and (not finals or any(output.report for output in finals)) and not log.problems:
        log.refuse(
            inputs[0].location(parsed.workbook),
            f'"{inputs[0].name}" is named as an input, but no cell is named as an output.',
            say("{Give cells_out:NAME=CELL}, or define a name that starts with out_. ")
            + "In a pebble of tables, no defined name may start with in_.",
        )
    if not inputs or not finals or log.problems:
        return
    graph, own = CellGraph(parsed.stored, guesses=True), len(parsed.sheets)
    roots = [Region(region.sheet, *region.area) for region in outputs]
    roots += [whole_sheet(output.sheet) for output in finals if output.sheet < own]
    roots += checked_regions(parsed.checks)
    idle = [
        region for region in inputs if not any(region.area.holds(*at) for at in parsed.sheets[region.sheet].arguments)
    ]
    fix = "Check that this is the cell that the formulas read, and not its label; or leave the input out."
    pivots = [(sheet.index, pivot.area) for sheet in parsed.sheets for pivot in sheet.stored.pivot_tables]
    note = ""
    for read in chain(roots, graph.regions_read(roots)):
        if any(read.sheet == sheet and overlaps(read, area) for sheet, area in pivots):
            note = " If it feeds a PivotTable, which pebbleflow does not refresh, use SUMIFS in place of that."
        if not (idle := [region for region in idle if region.sheet != read.sheet or not overlaps(read, region.area)]):
            return
    for region in idle:
        log.ask(
            region.location(parsed.workbook),
            f'No output depends on the input "{region.name}", so its values would change nothing.',
            fix + note,
            Answer("Leave it out", {"drop": [region.name]}),
        )
