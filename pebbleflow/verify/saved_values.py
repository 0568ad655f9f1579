"""Recalculates a workbook as it is stored, and compares each formula cell with what Excel saved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from pebbleflow.engine.storage.chunks import Chunk, Waiting
from pebbleflow.engine.storage.store import Settings, Store
from pebbleflow.engine.stored import evaluate_all
from pebbleflow.errors import PebbleflowError, raise_all
from pebbleflow.formula.text import as_typed, shifted
from pebbleflow.formula.tree import Apply, Node, Op, references, uses
from pebbleflow.functions.registry import all_functions
from pebbleflow.ir.dependencies import BELOW_ALL, Certainty, Length, Region, precedents_of, region_of
from pebbleflow.ir.formula_checks import checked_regions, checks_of
from pebbleflow.ir.overwriting import with_values
from pebbleflow.ir.precedents import CellGraph, CellSet, area_of, blocks_in_order, region_at, whole_sheet
from pebbleflow.ir.program import Block, Generated, Program, Stops, Transformed
from pebbleflow.ir.schedule import CyclicComponent, schedule_of
from pebbleflow.ir.validate import Cell, faults_in, stored_area, stored_row
from pebbleflow.values import Scalar
from pebbleflow.values.addresses import place
from pebbleflow.values.coerce import shown_in_full
from pebbleflow.verify.proof import Difference, OutputState, Proof
from pebbleflow.verify.tolerance import Tolerance
from pebbleflow.workbook.model import FormulaKind, Workbook

_MOST_SHOWN = 5
_MOST_SEARCHED = 5_000
# Long before and long after any day on which a workbook was saved.
_OTHER_MOMENTS = (Settings(1, 25_569.25), Settings(2, 109_575.75))


@dataclass
class _Comparison:
    """The cells of a stored program's blocks, set against the workbook's."""

    count: int = 0
    # Excel's value, and ours.
    unequal: dict[Cell, tuple[Scalar, Scalar]] = field(default_factory=dict)
    unsaved: set[Cell] = field(default_factory=set)
    refused: dict[Cell, PebbleflowError] = field(default_factory=dict)


def prove(workbook: Workbook, stored: Program, program: Program) -> Proof:
    """`program` is the pebble. Raises the reason why a cell that its outputs need cannot be calculated.

    Excel knows nothing of div/0, so neither does `stored`: a saved #DIV/0! matches, as does all that follows from it.
    """
    raise_all(program.doubts)
    stored, pinned = _with_samples_pinned(workbook, stored, program)
    if not _has_saved_values(workbook) and not _may_be_refused(stored):
        unsaved = sum((b.bottom - b.top + 1) * (b.right - b.left + 1) for b in stored.blocks)
        outputs: dict[str, OutputState] = dict.fromkeys(_output_regions(program), "incomplete")
        return Proof(0, 0, 0, 0, pinned, unsaved, (), workbook.manual_calculation, outputs)
    found = _compare(workbook, stored, Settings.current())
    if found.refused:
        _check_gaps(stored, program, found)
    volatile = _volatile(workbook, stored, found) - found.refused.keys() - found.unsaved
    unequal = {cell: pair for cell, pair in found.unequal.items() if cell not in volatile}
    numbers = {cell: (a, b) for cell, (a, b) in unequal.items() if type(a) is float and type(b) is float}
    differing = (unequal.keys() - numbers.keys()) | Tolerance(workbook, stored).beyond(numbers)
    reaching = differing & CellGraph(stored, guesses=True).precedents(_roots(program)).cells() if differing else set()
    compared = found.count - len(found.refused) - len(found.unsaved) - len(volatile)
    origins = _origins(stored, [cell for cell in unequal if cell in (reaching or differing)])
    return Proof(
        compared=compared,
        matching=compared - len(differing),
        reaching=len(reaching),
        volatile=len(volatile),
        uncalculated=len(found.refused) + pinned,
        unsaved=len(found.unsaved),
        differences=tuple(_difference(workbook, stored, cell, *unequal[cell]) for cell in origins),
        manual_calculation=workbook.manual_calculation,
        outputs={
            name: _state_of(workbook, stored, program, regions, volatile | found.unsaved | found.refused.keys())
            for name, regions in _output_regions(program).items()
        },
    )


def _check_gaps(stored: Program, program: Program, found: _Comparison) -> None:
    """Cells with no value may lie beside the main results, or in a corner of a workbook taken as it stands."""
    if program.stands_because:
        blocked = set(found.refused) if 2 * len(found.refused) >= found.count else set()
    else:
        main = replace(program, outputs=tuple(program.main_outputs))
        blocked = CellGraph(stored, guesses=False).precedents(_roots(main)).cells() & found.refused.keys()
    if blocked:
        raise found.refused[min(blocked)]


def _state_of(
    workbook: Workbook, stored: Program, program: Program, regions: list[Region], left_out: set[Cell]
) -> OutputState:
    """Of the output that has these regions, which are all on one sheet."""
    if not regions:
        return "no formulas"
    home, has_formulas = regions[0].sheet, _has_formulas(stored, regions)
    if workbook.sheets[home].pivot_tables and (regions == [whole_sheet(home)] or not has_formulas):
        return "pivot table"
    if not has_formulas:
        return "no formulas" if program.sheets[home].varies or _has_formulas(program, regions) else "typed"
    is_incomplete = any(
        sheet == region.sheet and region.top <= row <= region.bottom and region.left <= column <= region.right
        for region in regions
        for sheet, row, column in left_out
    )
    return "incomplete" if is_incomplete else "compared"


def _has_formulas(program: Program, regions: list[Region]) -> bool:
    index = schedule_of(program).index
    return any(block for region in regions for block in index.within(region))


def _has_saved_values(workbook: Workbook) -> bool:
    return any(cell.formula and cell.value is not None for sheet in workbook.sheets for cell in sheet.cells.values())


def _may_be_refused(stored: Program) -> bool:
    """Whether only calculating shows that every cell has a value, as when a circle depends on what INDEX picks."""
    return any(isinstance(stage, CyclicComponent) for stage in schedule_of(stored).stages) or any(
        block.kind is not FormulaKind.PLAIN
        or uses(block.formula, {"OFFSET", "INDIRECT", Op.RANGE, Apply, "LAMBDA"})
        or faults_in(block.formula)
        or any(certainty is Certainty.PICKED for _, certainty in precedents_of(block.formula))
        for block in stored.blocks
    )


def _with_samples_pinned(workbook: Workbook, stored: Program, program: Program) -> tuple[Program, int]:
    """An input's sample is its saved values, even where they came by a link. Also gives how many did."""
    supplied = {(given.sheet, column) for given in program.inputs for column in given.columns}
    saved: dict[Cell, Scalar] = {}
    for block in stored.blocks:
        table, columns = program.sheets[block.sheet].table, range(block.left, block.right + 1)
        in_rows = table and table.first_row <= block.top and block.bottom < table.first_row + table.stored_rows
        if in_rows and all((block.sheet, c) in supplied for c in columns) and faults_in(block.formula):
            cells, rows = workbook.sheets[block.sheet].cells, range(block.top, block.bottom + 1)
            saved |= {(block.sheet, r, c): cells[r, c].value for r in rows for c in columns if (r, c) in cells}
    return with_values(stored, saved) if saved else stored, len(saved)


def _compare(workbook: Workbook, stored: Program, settings: Settings) -> _Comparison:
    store, found = evaluate_all(stored, settings), _Comparison()
    for block in blocks_in_order(stored):
        cells, rows = workbook.sheets[block.sheet].cells, range(block.top, block.bottom + 1)
        for column in range(block.left, block.right + 1):
            saved = [cell.value if (cell := cells.get((row, column))) else None for row in rows]
            ours = _calculated(store, block.sheet, column, rows)
            found.count += len(rows)
            # Python holds True equal to 1.0.
            if saved == ours and list(map(type, saved)) == list(map(type, ours)) and None not in saved:
                continue
            for row, excel, own in zip(rows, saved, ours, strict=True):
                if isinstance(own, PebbleflowError):
                    found.refused[block.sheet, row, column] = own
                elif excel is None:
                    found.unsaved.add((block.sheet, row, column))
                elif excel != own or type(excel) is not type(own):
                    found.unequal[block.sheet, row, column] = excel, own
    return found


def _calculated(store: Store, sheet: int, column: int, rows: range) -> list[Scalar | PebbleflowError]:
    """The rows' values, or why they have none."""
    values: list[Scalar | PebbleflowError] = []
    while (row := rows.start + len(values)) < rows.stop:
        piece = store.column(sheet, column).at(row)
        if isinstance(piece, Chunk) and row < piece.top + piece.height:
            values += piece.values.slice(row - piece.top, min(piece.height, rows.stop - piece.top)).to_list()
        else:
            values.append(piece.refusal if isinstance(piece, Waiting) else None)
    return values


def _output_regions(program: Program) -> dict[str, list[Region]]:
    """The stored cells of each output, by its name."""
    named = {r.name: [Region(r.sheet, *stored_area(program, r))] for r in program.regions if not r.is_input}
    tables = {region.table for region in program.regions}
    return named | {
        output.name: [whole_sheet(output.sheet)] if output.report else list(_stored_columns(program, output.sheet))
        for output in program.outputs
        if output.is_final and output.sheet not in tables
    }


def _roots(program: Program) -> Iterator[Region]:
    """The stored cells that the pebble's results, checks and row counts are made of."""
    yield from (region for regions in _output_regions(program).values() for region in regions)
    finals = [output for output in program.outputs if output.is_final]
    yield from checked_regions(checks_of(program))
    for planned in (planned for plan in program.sheets for planned in plan.checks):
        yield from _cells_read_by(program, planned.arguments.values())
        for name, headers in planned.check.reads.items():
            yield from _stored_columns(program, planned.sources[name], headers)
    for work in schedule_of(program).needed_for(finals):
        if isinstance(work, Length):
            yield from _counted_from(program, work.sheet)
        elif work.in_table:
            # Other data may read other rows of it.
            yield area_of(work)._replace(bottom=stored_row(program, work.sheet, work.bottom))


def _counted_from(program: Program, sheet: int) -> Iterator[Region]:
    rule = program.sheets[sheet].rows
    if isinstance(rule, Stops):
        yield Region(sheet, 1, rule.column, BELOW_ALL, rule.column)
        yield from _cells_read_by(program, [] if isinstance(rule.most, int) else [rule.most])
    match rule.within if isinstance(rule, Stops) else rule:
        case Generated(count):
            yield from _cells_read_by(program, [count])
        case Transformed(sources=sources, arguments=arguments):
            yield from _cells_read_by(program, arguments.values())
            yield from (region for source in sources.values() for region in _stored_columns(program, source))


def _stored_columns(program: Program, sheet: int, headers: Iterable[str] | None = None) -> Iterator[Region]:
    plan = program.sheets[sheet]
    assert plan.table
    top, rows = plan.table.first_row, plan.table.stored_rows
    for column in (plan.table.columns if headers is None else plan.columns_of(headers)) if rows else ():
        yield Region(sheet, top, column, top + rows - 1, column)


def _cells_read_by(program: Program, formulas: Iterable[Node]) -> Iterator[Region]:
    for ref in (ref for formula in formulas for ref in references(formula)):
        region = region_of(ref, Block(ref.sheet, 1, 1, 1, 1, ref))
        yield region_at(ref.sheet, stored_row(program, ref.sheet, region.top), region.left)


def _volatile(workbook: Workbook, stored: Program, found: _Comparison) -> set[Cell]:
    names = {name for name, function in all_functions().items() if function.volatile}
    sources = [area_of(block) for block in blocks_in_order(stored) if uses(block.formula, names)]
    if not sources:
        return set()
    reach = CellGraph(stored, guesses=False)
    if found.unequal and any(uses(block.formula, {"OFFSET", "INDIRECT", Op.RANGE}) for block in stored.blocks):
        # Only calculating at another moment shows whether these read a volatile cell.
        for settings in _OTHER_MOMENTS:
            other = _compare(workbook, stored, settings).unequal
            sources += [region_at(*cell) for cell, pair in found.unequal.items() if other.get(cell) != pair]
    return reach.dependents(sources).cells()


def _origins(stored: Program, differing: list[Cell]) -> list[Cell]:
    """The first of the cells whose own inputs all match. In a circle there is none, and the first cell stands in."""
    index, reach, marked = schedule_of(stored).index, CellGraph(stored, guesses=False), CellSet(stored)
    blocks = {cell: block for cell in differing if (block := index.at(*cell))}
    for cell, block in blocks.items():
        marked.add(block, region_at(*cell))
    first = (
        cell
        for cell, block in islice(blocks.items(), _MOST_SEARCHED)
        if not any(map(marked.meets, reach.read_by(block, region_at(*cell))))
    )
    return sorted(islice(first, _MOST_SHOWN)) or differing[:1]


def _difference(workbook: Workbook, stored: Program, cell: Cell, excel: Scalar, ours: Scalar) -> Difference:
    sheet, block = workbook.sheets[cell[0]], schedule_of(stored).index.at(*cell)
    position = (block.top, block.left) if block and block.spreads else cell[1:]
    formula = sheet.cells[position].formula
    text = as_typed(shifted(formula, position)) if formula else ""
    return Difference(place(sheet.name, *cell[1:]), text, shown_in_full(excel), shown_in_full(ours))
