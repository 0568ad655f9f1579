"""An input range seen as the table of its own sheet, to ask which formulas cover its columns."""

from dataclasses import replace

from pebbleflow.formula.tree import Call, Node, counts_from_last, rewrite
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.program import Input, Program, TableLayout
from pebbleflow.ir.regions import range_of
from pebbleflow.ir.resize.grid import Grid


def in_place(program: Program, input: Input) -> tuple[Program, Input]:
    """If the range runs across, the whole program has its rows and columns swapped. It is not for calculating."""
    if not (region := range_of(program, input)):
        return program, input
    if region.across:
        # A block that fills down without end would, once turned, have endless columns.
        program = replace(program, blocks=tuple(b for b in program.blocks if not counts_from_last(b.bottom)))
    grid, columns = Grid(program, across=region.across), tuple(region.lines.values())
    sheets, blocks = list(program.sheets), grid.blocks
    if region.across:
        sheets = [replace(plan, constants={at[::-1]: value for at, value in plan.constants.items()}) for plan in sheets]
        blocks = [replace(block, formula=rewrite(block.formula, _turned_call)) for block in blocks]
    top = grid.turned(Region(region.sheet, *region.area)).top
    table = TableLayout(top, region.length, input.sample.fields, columns)
    sheets[region.sheet] = replace(sheets[region.sheet], table=table)
    program = replace(program, sheets=tuple(sheets), blocks=tuple(blocks))
    return program, replace(input, sheet=region.sheet, columns=columns)


def _turned_call(node: Node) -> Node:
    match node:
        case Call("VLOOKUP" | "HLOOKUP" as name, arguments):
            return Call("HLOOKUP" if name == "VLOOKUP" else "VLOOKUP", arguments)
        case Call("INDEX" | "OFFSET" as name, (cells, row, column, *sizes)):
            return Call(name, (cells, column, row, *sizes[::-1]))
    return node
