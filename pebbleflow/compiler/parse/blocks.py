"""Finds the rectangles of copied formulas."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.compiler.parse.links import without_uncached
from pebbleflow.formula.parser import Parser
from pebbleflow.formula.text import Pattern
from pebbleflow.formula.tree import Node, Omitted
from pebbleflow.ir.program import Block
from pebbleflow.workbook.model import Formula, FormulaKind, Sheet, Workbook


def find_blocks(workbook: Workbook, parser: Parser) -> list[Block]:
    """The stored formulas, merged first down and then across."""
    blocks = [block for index, sheet in enumerate(workbook.sheets) for block in _across(_down(index, sheet, parser))]
    return without_uncached(workbook, blocks)


def _down(index: int, sheet: Sheet, parser: Parser) -> list[Block]:
    firsts: list[Block] = []
    bottoms: list[int] = []
    for column, row, formula, node in _parsed(index, sheet, parser):
        extent = formula.extent
        if formula.kind is not FormulaKind.PLAIN and extent and extent != (row, column, row, column):
            firsts.append(Block(index, *extent, node, formula, formula.kind, spreads=True))
            bottoms.append(extent.bottom)
            continue
        above = firsts[-1] if firsts and bottoms[-1] == row - 1 else None
        if above and above.formula is node and above.left == column and above.kind is formula.kind:  # noqa: SIM102
            if not above.spreads:
                bottoms[-1] = row
                continue
        firsts.append(Block(index, row, column, row, column, node, formula, formula.kind))
        bottoms.append(row)
    return [b if b.bottom == bottom else replace(b, bottom=bottom) for b, bottom in zip(firsts, bottoms, strict=True)]


def _parsed(index: int, sheet: Sheet, parser: Parser) -> Iterator[tuple[int, int, Formula, Node]]:
    """The formulas with their columns, rows and trees, column by column."""
    columns = defaultdict(list)
    for (row, column), cell in sheet.cells.items():
        if cell.formula:
            columns[column].append((row, cell.formula))
    # The parser is quick to know a formula that is filled down. These are for one that is filled across.
    beside: dict[int, tuple[Pattern, Node]] = {}
    previous: tuple[Formula | None, Node] = None, Omitted()
    for column in sorted(columns):
        for row, formula in sorted(columns[column]):
            if formula is previous[0]:
                node = previous[1]
            elif formula.kind is not FormulaKind.PLAIN or "[" in formula.text:
                node = parser.parse(index, formula)
            elif row in beside and beside[row][0].at(formula.origin) == formula.text:
                node = beside[row][1]
            elif (node := parser.parse(index, formula)) is not previous[1]:
                beside[row] = Pattern(formula), node
            previous = formula, node
            yield column, row, formula, node


def _across(strips: list[Block]) -> list[Block]:
    firsts: list[Block] = []
    rights: list[int] = []
    latest: dict[tuple[int, int, int, FormulaKind], int] = {}
    for strip in strips:
        key = strip.top, strip.bottom, id(strip.formula), strip.kind
        if not strip.spreads and key in latest and rights[latest[key]] == strip.left - 1:
            rights[latest[key]] = strip.right
            continue
        if not strip.spreads:
            latest[key] = len(firsts)
        firsts.append(strip)
        rights.append(strip.right)
    return [b if b.right == right else replace(b, right=right) for b, right in zip(firsts, rights, strict=True)]
