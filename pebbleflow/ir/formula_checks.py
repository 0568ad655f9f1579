"""The formulas that must be TRUE. They are calculated like any other, on a sheet of their own with a row for each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pebbleflow.formula.tree import Call, Literal, Node, Variable
from pebbleflow.ir.dependencies import Region, precedents_of, region_of
from pebbleflow.ir.program import Block, FormulaCheck, Program, SheetPlan
from pebbleflow.workbook.model import Formula, FormulaKind

CHECK_SHEET = "[Check]"


def check_block(sheet: int, row: int, check: FormulaCheck) -> Block:
    """As an array formula, so that a range is tested in all its cells."""
    return Block(sheet, row, 1, row, 1, check.formula, Formula(f"={check.text}", (row, 1)), FormulaKind.ARRAY)


def with_checks(program: Program, checks: Sequence[FormulaCheck], formulas: Sequence[Node]) -> Program:
    """`formulas` are those of the checks, with their references as this program has them."""
    blocks = [
        replace(check_block(len(program.sheets), row, check), left=column, right=column, formula=part, is_value=True)
        for row, (check, formula) in enumerate(zip(checks, formulas, strict=True), 1)
        for column, part in enumerate(_first_not_true(formula), 1)
    ]
    plan = SheetPlan(CHECK_SHEET, formula_checks=tuple(checks))
    return replace(program, sheets=(*program.sheets, plan), blocks=(*program.blocks, *blocks))


def checks_of(program: Program) -> list[FormulaCheck]:
    return [check for plan in program.sheets for check in plan.formula_checks]


def checked_regions(checks: Iterable[FormulaCheck]) -> list[Region]:
    """The cells of the stored workbook that they read."""
    return [region_of(ref, check_block(0, 1, check)) for check in checks for ref, _ in precedents_of(check.formula)]


def _first_not_true(formula: Node) -> list[Node]:
    """The first of its values that is not TRUE, and which one that is. If there is none, TRUE and 1."""
    values, false = Variable("[VALUES]"), Literal(False)
    is_true = Call("IF", (Call("ISLOGICAL", (values,)), values, false))
    first = Call("IFNA", (Call("MATCH", (false, is_true, Literal(0.0))), Literal(1.0)))
    value = Call("INDEX", (values, first, Literal(1.0)))
    return [Call("LET", (values, Call("TOCOL", (formula,)), part)) for part in (value, first)]
