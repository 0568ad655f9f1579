"""Pass: add the checks. Their references follow the tables that vary, as those of any formula do."""

from dataclasses import replace

from pebbleflow.compiler.infer.result import Inference, varying_table
from pebbleflow.compiler.log import Log
from pebbleflow.compiler.lower.growth import grow_ranges
from pebbleflow.compiler.lower.guards import guard_formulas
from pebbleflow.compiler.parse.result import ParsedSheet, ParsedWorkbook
from pebbleflow.errors import raise_all
from pebbleflow.ir.formula_checks import CHECK_SHEET, check_block, checked_regions, with_checks
from pebbleflow.ir.program import FormulaCheck, Program
from pebbleflow.ir.validate import problems_of
from pebbleflow.messages import option
from pebbleflow.values.addresses import column_letters
from pebbleflow.workbook.model import Sheet


def attach_checks(parsed: ParsedWorkbook, inferred: Inference, program: Program) -> Program:
    if not parsed.checks:
        return program
    index, plans, log = len(parsed.sheets), list(program.sheets), Log(parsed.workbook)
    # The directives are for the sheets' own formulas.
    sheets = [*(replace(sheet, directives=()) for sheet in parsed.sheets), ParsedSheet(index, Sheet(CHECK_SHEET))]
    parsed, formulas = replace(parsed, sheets=sheets), []
    for check in parsed.checks:
        _refuse_one_of_many_rows(inferred, check, log)
        own_log, blocks = Log(parsed.workbook), {index: [check_block(index, 1, check)]}
        guard_formulas(parsed, inferred, blocks, own_log)
        formulas.append(grow_ranges(parsed, inferred.tables, blocks, own_log)[index][0].formula)
        place = check.place or option("checks") + f" {check.text}"
        for problem in own_log.problems:
            log.refuse(place, problem.cause, problem.fix)
        for sheet, guard in ((sheet, guard) for sheet, own in own_log.guards.items() for guard in own):
            fix = "Put that part of the check in a cell. " * ("note" in guard.fix) + guard.fix
            guards = (*plans[sheet].guards, replace(guard, place=place, fix=fix))
            plans[sheet] = replace(plans[sheet], guards=guards)
    program = with_checks(replace(program, sheets=tuple(plans)), parsed.checks, formulas)
    raise_all([*log.problems, *problems_of(program)], place=program.name)
    return program


def _refuse_one_of_many_rows(inferred: Inference, check: FormulaCheck, log: Log) -> None:
    if not check.cell:
        return
    sheet, row, column = check.cell
    table = varying_table(inferred.tables, sheet)
    if not table or table.is_single or not table.holds(row, column):
        return
    if any((read.sheet, read.top, read.bottom) == (sheet, row, row) for read in checked_regions([check])):
        cells = f"{column_letters(column)}{table.first_row}:{column_letters(column)}{table.sample_end}"
        log.refuse(
            check.place,
            "The check is on one row of a table whose length varies, and may mean that row or every row.",
            f"For every row, write it over whole ranges, such as {cells}. For one row, move it out of the table.",
        )
