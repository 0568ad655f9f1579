"""A program for given lengths of its input ranges."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from pebbleflow.formula.tree import distinct_references
from pebbleflow.ir.dependencies import BELOW_ALL, Region, overlaps, region_of
from pebbleflow.ir.overwriting import with_values
from pebbleflow.ir.program import Fixed, LengthGuard, NamedRegion, Program
from pebbleflow.ir.regions import fed, picks
from pebbleflow.ir.resize.followers import find_followers
from pebbleflow.ir.resize.formulas import FormulaMover
from pebbleflow.ir.resize.grid import Band, CannotResize, Grid
from pebbleflow.ir.resize.insertions import Insertions
from pebbleflow.ir.resize.moves import Moves
from pebbleflow.ir.resize.plans import PlanMover
from pebbleflow.values.addresses import place


def fit(program: Program, lengths: Mapping[str, int]) -> tuple[Program, Moves]:
    """With these input ranges supplied, at these lengths. If that cannot be, every execution fails and says why."""
    return _fit(program, tuple(sorted(lengths.items()))) if lengths else (program, Moves())


@lru_cache(64)
def _fit(program: Program, lengths: tuple[tuple[str, int], ...]) -> tuple[Program, Moves]:
    wanted, tables = dict(lengths), {region.table for region in program.regions if not region.is_input}
    supplied = [r for r in program.regions if r.is_input and not r.is_cell and r.name in wanted]
    fitted = replace(program, blocks=tuple(block for block in program.blocks if block.sheet not in tables))
    # Until they are fed, they count as typed all through: their formulas are gone, and nothing may move into them.
    fitted, moves = with_values(fitted, {(r.sheet, *at): 0.0 for r in supplied for at in r.area.positions()}), Moves()
    try:
        for across in sorted({region.across for region in supplied if region.length != wanted[region.name]}):
            fitted, step = _resized(fitted, wanted, across)
            moves = Moves((*moves.steps, step))
    except CannotResize as refusal:
        return _failing(program, refusal, wanted[refusal.name]), Moves()
    fitted = fed(fitted, [new for old, new in zip(program.regions, fitted.regions, strict=True) if old in supplied])
    picked = (block for region in fitted.regions if not region.is_input for block in picks(fitted, region))
    return replace(fitted, blocks=(*fitted.blocks, *picked)), moves


def _failing(program: Program, refusal: CannotResize, length: int) -> Program:
    region = next(region for region in program.regions if region.is_input and region.name == refusal.name)
    assert region.table is not None
    location = place(program.sheets[refusal.cell.sheet].name, refusal.cell.top, refusal.cell.left)
    cause = f'"{region.name}" has {length:,} rows in place of the stored {region.length:,}. {refusal.cause}'
    guard, sheets = LengthGuard(length + 1, None, location, cause, refusal.fix), list(program.sheets)
    sheets[region.table] = replace(sheets[region.table], guards=(guard,))
    return replace(program, sheets=tuple(sheets))


def _resized(program: Program, lengths: dict[str, int], across: bool) -> tuple[Program, Insertions]:
    grid = Grid(program, across=across)
    areas = {region: grid.turned(Region(region.sheet, *region.area)) for region in program.regions}
    ranges = [region for region in areas if region.is_input and not region.is_cell and region.across is across]
    inputs = [Band.of(areas[r], lengths.get(r.name, r.length), r.name) for r in ranges]
    followers = find_followers(grid, inputs)
    bands = [band for band in (*inputs, *followers.values()) if band.changes]
    whole = [grid.turned(Region(region.sheet, *region.with_headers)) for region in program.regions]
    insertions = Insertions(grid, bands, [*whole, *_tables(program, grid), *_ranges_read(grid)])
    mover, moves = FormulaMover(insertions, followers), Moves((insertions,))
    plans = PlanMover(grid, mover, moves, bands[0])
    sheets = [plans.sheet(index, plan) for index, plan in enumerate(program.sheets)]
    regions = tuple(map(plans.region, program.regions))
    for (region, area), moved in zip(areas.items(), regions, strict=True):
        own = [band for band in bands if band.area.sheet == area.sheet and overlaps(band.area, area)]
        if own and (region.is_cell or not region.is_input):
            _check_region(grid, region, area, own)
        is_range_out = not region.is_input and not region.is_cell and region.across is across
        if is_range_out and region.table is not None and (table := sheets[region.table].table):
            # The blank row that stands for no rows is no result.
            rows = moved.length - any(band.is_empty and band.area.bottom == area.bottom for band in own)
            sheets[region.table] = replace(sheets[region.table], table=replace(table, stored_rows=rows))
    resized = replace(
        program,
        sheets=tuple(sheets),
        blocks=tuple(grid.turned_block(part) for block in grid.blocks for part in mover.moved(block)),
        names={key: plans.formula(formula) for key, formula in program.names.items()},
        displayed_formats={s: moves.by_position(s, formats) for s, formats in program.displayed_formats.items()},
        regions=regions,
        outputs=tuple(map(plans.output, program.outputs)),
    )
    return resized, insertions


def _check_region(grid: Grid, region: NamedRegion, area: Region, own: list[Band]) -> None:
    """An output that shows rows which change length must change with them in all its columns."""
    band = own[0]
    if region.is_cell:
        last = band.area.bottom
        if area.top > last + band.extra or area.top == last > band.area.top:
            cause = f'"{region.name}" is one of the rows that change, and may mean that row or whichever is last.'
            raise grid.refusal(band, *area[:3], cause, "Name a cell that holds INDEX(range,ROWS(range)) or the like.")
    elif region.across is not grid.across:
        cause = f'"{region.name}" would have other columns.'
        raise grid.refusal(band, *area[:3], cause, "Let the two ranges run the same way.")
    elif area.bottom == band.area.bottom:
        for column in region.lines.values():
            if not any(other.area.left <= column <= other.area.right for other in own):
                cause = f'These cells of "{region.name}" do not change length with the others.'
                raise grid.refusal(
                    band, area.sheet, area.top, column, cause, "Take them into the input's range, or calculate them."
                )


def _tables(program: Program, grid: Grid) -> Iterator[Region]:
    for index, plan in enumerate(program.sheets):
        if (table := plan.table) and table.columns:
            bottom = table.first_row + table.stored_rows - 1 if isinstance(plan.rows, Fixed) else BELOW_ALL
            yield grid.turned(Region(index, table.first_row - 1, table.columns[0], bottom, table.columns[-1]))


def _ranges_read(grid: Grid) -> set[Region]:
    return {
        region_of(ref, block)
        for block in grid.blocks
        for ref in distinct_references(block.formula)
        if ref.top != ref.bottom and not ref.whole_columns and ref.bottom.number != grid.edge
    }
