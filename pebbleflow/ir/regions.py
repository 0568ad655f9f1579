"""Joins a program's named regions to the tables that carry their values in and out.

Each table is a sheet of its own, after the workbook's. An input range is joined only when it is supplied.
"""

from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.formula.tree import LAST, Bound, Call, Literal, Node, Op, Operation, Ref
from pebbleflow.ir.overwriting import with_values
from pebbleflow.ir.program import Block, Fixed, Input, NamedRegion, Program
from pebbleflow.values.addresses import SHEET_COLUMNS

# Of a region's table, under its headers.
FIRST_ROW = 2


def range_of(program: Program, input: Input) -> NamedRegion | None:
    return next((region for region in program.regions if region.table == input.sheet and not region.is_cell), None)


def fed(program: Program, regions: list[NamedRegion]) -> Program:
    """With the values of their tables in these input regions, in place of what is stored there."""
    program = with_values(program, {(r.sheet, *at): None for r in regions for at in _stored_cells(program, r)})
    return replace(program, blocks=(*program.blocks, *(block for region in regions for block in _feeds(region))))


def _stored_cells(program: Program, region: NamedRegion) -> Iterator[tuple[int, int]]:
    """Those that hold something, since a supplied range may be very long."""
    area = region.area
    yield from (at for at in program.sheets[region.sheet].constants if area.holds(*at))
    for block in program.blocks:
        if block.sheet == region.sheet:
            yield from area.cut_to(block).positions()


def _feeds(region: NamedRegion) -> Iterator[Block]:
    assert region.table is not None
    area = region.area
    for column, line in region.lines.items():
        if region.across:
            values = Ref(region.table, Bound(FIRST_ROW), Bound(column), Bound(LAST), Bound(column), ranged=True)
            formula = Call("INDEX", (values, _counting("COLUMN", area.left)))
            yield Block(region.sheet, line, area.left, line, area.right, formula, is_value=True)
        else:
            row = Bound(FIRST_ROW - area.top, moves=True)
            value = Ref(region.table, row, Bound(column), row, Bound(column))
            yield Block(region.sheet, area.top, line, area.bottom, line, value, is_value=True)


def picks(program: Program, region: NamedRegion) -> Iterator[Block]:
    """The formulas of an output region's table."""
    assert region.table is not None
    area, plan = region.area, program.sheets[region.table]
    assert plan.table
    varies = not isinstance(plan.rows, Fixed)
    bottom = LAST if varies else FIRST_ROW + plan.table.stored_rows - 1
    for column, line in region.lines.items() if bottom >= FIRST_ROW else ():
        formula: Node
        if region.across:
            right = SHEET_COLUMNS if varies else area.right
            values = Ref(region.sheet, Bound(line), Bound(area.left), Bound(line), Bound(right), ranged=True)
            formula = Call("INDEX", (values, Literal(1.0), _counting("ROW", FIRST_ROW)))
        else:
            row = Bound(area.top) if region.is_cell else Bound(area.top - FIRST_ROW, moves=True)
            formula = Ref(region.sheet, row, Bound(line), row, Bound(line))
        yield Block(region.table, FIRST_ROW, column, bottom, column, formula, in_table=varies, is_value=True)


def _counting(function: str, first: int) -> Node:
    return Operation(Op.SUBTRACT, (Call(function, ()), Literal(first - 1.0)))
