"""Tries a pebble's formula checks on the workbook as it is stored."""

from contextlib import suppress
from dataclasses import replace

from pebbleflow.engine import Executor, Settings
from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.formula_checks import checks_of, with_checks
from pebbleflow.ir.program import Program


def with_failing_checks_noted(stored: Program, program: Program) -> Program:
    if not (checks := checks_of(program)):
        return program
    executor = Executor(with_checks(stored, checks, [check.formula for check in checks]), settings=Settings.current())
    # The proof reports a cell that cannot be calculated.
    with suppress(PebbleflowError):
        if len(executor.run().failed):
            notice = f"On the stored values, {executor.failure(None).summary}. A run on such values will fail."
            sheets = [
                replace(plan, notes=replace(plan.notes, notices=(notice,))) if plan.formula_checks else plan
                for plan in program.sheets
            ]
            return replace(program, sheets=tuple(sheets))
    return program
