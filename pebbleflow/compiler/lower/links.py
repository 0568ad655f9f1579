"""Pass: make an input of each linked workbook that the pebble's results need."""

from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.formula.tree import LAST, uses
from pebbleflow.ir.dependencies import precedents_of, region_of
from pebbleflow.ir.links import LINK_FIELDS
from pebbleflow.ir.program import (
    Block,
    Input,
    LengthGuard,
    Program,
    Role,
    SheetPlan,
    Supplied,
    TableLayout,
    WorkbookLink,
)
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.ir.validate import block_location
from pebbleflow.messages import say
from pebbleflow.values import Table
from pebbleflow.workbook.model import Rectangle

_COLUMNS = tuple(range(1, len(LINK_FIELDS) + 1))


def attach_links(program: Program, stored: Program) -> Program:
    if not stored.links:
        return program
    needed = schedule_of(program).needed_for(program.outputs)
    blocks = [block for block in schedule_of(program).stage_of if isinstance(block, Block)]
    if any(block in needed and uses(block.formula, {"INDIRECT"}) for block in blocks):
        needed = set(blocks)
    sheets, inputs, links = list(program.sheets), list(program.inputs), []
    for link in stored.links:
        for index in link.sheets.values():
            sheets[index] = stored.sheets[index]
        reads = [(b, ref) for b in blocks for ref, _ in precedents_of(b.formula) if ref.sheet in link.sheets.values()]
        if needed.isdisjoint(block for block, _ in reads):
            continue
        for block in dict.fromkeys(b for b, ref in reads if b in needed and b.bottom == LAST and ref.bottom.moves):
            plan = sheets[block.sheet]
            sheets[block.sheet] = replace(plan, guards=(*plan.guards, *_guards(program, block, link)))
        regions = dict.fromkeys(region_of(ref, block) for block, ref in reads)
        links.append(replace(link, read=tuple((region.sheet, Rectangle(*region[1:])) for region in regions)))
        inputs.append(Input(link.name, len(sheets), Table.empty(LINK_FIELDS), _COLUMNS, is_lookup=True))
        table = TableLayout(2, 0, LINK_FIELDS, _COLUMNS, 0, has_directed_rows=True)
        sheets.append(SheetPlan(f"[{link.name}]", Role.INPUT, table=table, rows=Supplied()))
    return replace(program, sheets=tuple(sheets), inputs=tuple(inputs), links=tuple(links))


def _guards(program: Program, block: Block, link: WorkbookLink) -> Iterator[LengthGuard]:
    """Excel cached only the rows that the stored copies read."""
    if table := program.sheets[block.sheet].table:
        cause = f"It reads {link.name} row for row. Values are stored for {table.stored_rows:,} of its {{rows}} rows."
        fix = say("{Add inputs} to supply that workbook.", inputs={link.name: "FILE"})
        yield LengthGuard(0, table.stored_rows, block_location(program, block), cause, fix, unless_supplied=link.name)
