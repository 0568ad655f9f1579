"""What stands in the way of calculating a program's outputs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.shapes import Shape, Shaped
from pebbleflow.formula.tree import LAST, Call, Node, Unsupported, counts_from_last, heads_in, walk
from pebbleflow.functions.registry import all_functions, function_names
from pebbleflow.ir.components import components
from pebbleflow.ir.dependencies import BlockIndex, Certainty, precedents_of, region_of
from pebbleflow.ir.program import Block, NamedRegion, Program, reading_order
from pebbleflow.ir.schedule import CyclicComponent, schedule_of
from pebbleflow.names import nearest
from pebbleflow.values.addresses import address, place, quote_sheet
from pebbleflow.workbook.model import Rectangle

_MOST_CELLS_SEARCHED = 20_000

Cell = tuple[int, int, int]


def problems_of(program: Program) -> list[PebbleflowError]:
    """Unsupported things, wrong argument counts and circular references that an output depends on."""
    schedule = schedule_of(program)
    needed = schedule.needed_for(o for o in program.main_outputs if not (o.report and o.report.has_gaps))
    problems: dict[object, PebbleflowError] = {}
    for block in sorted((b for b in needed if isinstance(b, Block) and faults_in(b.formula)), key=reading_order):
        for fault in faults_in(block.formula):
            problem = PebbleflowError(fault.cause, place=block_location(program, block), fix=fault.fix)
            problems.setdefault((block.sheet, block.source, fault), problem)
    cyclic = [
        s
        for s in schedule.stages
        if isinstance(s, CyclicComponent) and (s.open_sheets or needed.intersection(s.blocks))
    ]
    return [*problems.values(), *(problem for component in cyclic for problem in _circles(program, component))]


def faults_in(formula: Node) -> list[Unsupported]:
    return _faults_in(formula.shape) if isinstance(formula, Shaped) else [*filter(None, map(fault_of, walk(formula)))]


@lru_cache(maxsize=4096)
def _faults_in(shape: Shape) -> list[Unsupported]:
    return faults_in(shape.outline)


def fault_of(node: Node) -> Unsupported | None:
    if not isinstance(node, Call) or node.name in ("LET", "LAMBDA"):
        return node if isinstance(node, Unsupported) else None
    if not (function := all_functions().get(node.name)):
        near = nearest(node.name, function_names())
        fix = "Macros and add-ins are not run: write it with Excel's own functions (docs/reference/functions.md)."
        return Unsupported(f"The function {node.name} is not supported.", f"{fix} Nearest: {near}." if near else fix)
    if not function.accepts(len(node.arguments)):
        return Unsupported(f"{node.name} cannot take {len(node.arguments)} arguments.", "Correct the formula.")
    return None


def slow_cells(program: Program) -> list[str]:
    """The cells that are calculated one execution at a time, each with the functions that make it so."""
    found = []
    for block in sorted(program.blocks, key=reading_order):
        called = (all_functions().get(head) for head in heads_in(block.formula) if isinstance(head, str))
        if slow := sorted({function.name for function in called if function and function.slow}):
            found.append(f"{block_location(program, block)} ({', '.join(slow)})")
    return found


def stored_row(program: Program, sheet: int, row: int) -> int:
    """Where a row that counts from the last one is in the stored workbook."""
    table = program.sheets[sheet].table
    return row - LAST + table.first_row + table.stored_rows - 1 if table and counts_from_last(row) else row


def stored_area(program: Program, region: NamedRegion) -> Rectangle:
    """Where a named region is in the stored workbook, with its headers."""
    area = region.with_headers
    return area._replace(**{end: stored_row(program, region.sheet, getattr(area, end)) for end in ("top", "bottom")})


def region_location(program: Program, region: NamedRegion) -> str:
    return f"{quote_sheet(program.sheets[region.sheet].name)}!{stored_area(program, region).address}"


def block_location(program: Program, block: Block) -> str:
    top = stored_row(program, block.sheet, block.top)
    bottom = max(top, stored_row(program, block.sheet, block.bottom))
    first = place(program.sheets[block.sheet].name, top, block.left)
    return first if (top, block.left) == (bottom, block.right) else f"{first}:{address(bottom, block.right)}"


def circular_reference(program: Program, cells: list[Cell]) -> PebbleflowError:
    """The error for cells (sheet, row, column) that each read the next, the last reading the first."""
    names = [place(program.sheets[s].name, stored_row(program, s, row), column) for s, row, column in cells]
    shown = names if len(names) <= 8 else [*names[:7], "..."]
    return PebbleflowError(
        f"Circular reference: {' -> '.join([*shown, names[0]])}.",
        place=names[0],
        fix="Change one of these formulas, or turn on iterative calculation in Excel's options if it is intended.",
    )


def circular_length(program: Program, sheets: tuple[int, ...]) -> PebbleflowError:
    return PebbleflowError(
        "Circular reference: its number of rows depends on cells that depend on its number of rows.",
        place=", ".join(program.sheets[sheet].name for sheet in sheets),
        fix="Let no two sheets take their rows from each other, and let a stop column read no row below its own.",
    )


def _circles(program: Program, component: CyclicComponent) -> Iterator[PebbleflowError]:
    """A cycle among cells that no branch can break. Others are found when they are calculated."""
    if component.open_sheets:
        yield circular_length(program, component.open_sheets)
        return
    if program.iteration or not (cells := _cells(program, component)):
        return
    index = BlockIndex(cells)
    needs = {
        cell: [
            target
            for ref, certainty in precedents_of(cell.formula)
            if certainty is Certainty.ALWAYS
            for target in index.within(region_of(ref, cell))
        ]
        for cell in cells
    }
    for group in components(cells, needs.__getitem__):
        if len(group) > 1 or group[0] in needs[group[0]]:
            members, path = set(group), dict[Block, None]()
            cell = min(group, key=reading_order)
            while cell not in path:
                path[cell] = None
                cell = next(target for target in needs[cell] if target in members)
            circle = list(path)[list(path).index(cell) :]
            yield circular_reference(program, [reading_order(cell) for cell in circle])
            return


def _cells(program: Program, component: CyclicComponent) -> list[Block]:
    """The component's first stored cells, each as a block."""
    cells: list[Block] = []
    most_rows = min(200, _MOST_CELLS_SEARCHED // sum(block.right - block.left + 1 for block in component.blocks))
    for block in component.blocks:
        bottom = max(block.top, stored_row(program, block.sheet, LAST)) if block.bottom == LAST else block.bottom
        rows, columns = range(block.top, bottom + 1)[:most_rows], range(block.left, block.right + 1)
        if block.spreads:
            cells.append(block)
        else:
            cells += [replace(block, top=r, bottom=r, left=c, right=c) for r in rows for c in columns]
    return cells
