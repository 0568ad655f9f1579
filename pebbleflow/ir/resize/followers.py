"""Finds the formulas that are filled alongside an input range, and so grow and shrink with it."""

from collections.abc import Iterator

from pebbleflow.formula.tree import Ref, counts_from_last, distinct_references, uses
from pebbleflow.ir.dependencies import Region, overlaps, region_of
from pebbleflow.ir.program import Block
from pebbleflow.ir.resize.grid import Band, Grid
from pebbleflow.workbook.model import FormulaKind


def find_followers(grid: Grid, inputs: list[Band]) -> dict[Block, Band]:
    followers: dict[Block, Band] = {}
    # An input of unchanged length is looked at too: a formula that follows it cannot follow another that changes.
    waiting, moving = list(inputs), {block: _moving_refs(block) for block in grid.blocks if _can_fill(block)}
    spills = [block for block in grid.blocks if block.spreads and block.kind is FormulaKind.SPILL]
    while waiting:
        band = waiting.pop()
        found = [block for block, refs in moving.items() if _follows(grid, block, refs, band)]
        found += [block for block in spills if _spills_alongside(block, band.area)]
        for block in found:
            found += [other for other in _read_alongside(grid, block, moving) if other not in found]
            if block not in followers:
                top = max(block.bottom - (band.area.bottom - band.area.top), 1)
                followers[block] = band._replace(area=Region(block.sheet, top, block.left, block.bottom, block.right))
                waiting.append(followers[block])
            elif (other := followers[block]).extra != band.extra:
                cause = f'It goes row for row with "{other.name}" and with "{band.name}", whose lengths now differ.'
                fix = "Supply as many rows of each, or look one up by key."
                raise grid.refusal(band if band.extra else other, block.sheet, block.top, block.left, cause, fix)
    followers = {block: band for block, band in followers.items() if band.changes}
    for block, band in followers.items():
        _check_new_copies(grid, block, band, [*inputs, *followers.values()])
    return followers


def _can_fill(block: Block) -> bool:
    return not block.spreads and not block.in_table and not counts_from_last(block.bottom)


def _moving_refs(block: Block) -> list[Ref]:
    return [ref for ref in distinct_references(block.formula) if ref.top.moves or ref.bottom.moves]


def _follows(grid: Grid, block: Block, refs: list[Ref], band: Band) -> bool:
    """Whether it stands beside the band and ends with it, or its last copy reads the band's last row."""
    area = band.area
    ends_level = block.sheet == area.sheet and block.bottom == area.bottom
    if block.bottom == block.top:
        refs = [ref for ref in refs if ref.top == ref.bottom or not ref.top.moves]
        if not (_is_lone_copy(grid, block, area) and (ends_level or _is_shown_alike(grid, block, area))):
            return False
    elif ends_level and (block.left == area.right + 1 or block.right == area.left - 1):
        return True
    return any(
        bound.moves and bound.at(block.bottom) == area.bottom
        for ref in refs
        if ref.sheet == area.sheet and overlaps(region_of(ref, block), area)
        for bound in (ref.top, ref.bottom)
    )


def _is_lone_copy(grid: Grid, block: Block, area: Region) -> bool:
    """Whether the band is too short to show filling. After a filled formula, another is a closing one."""
    above = grid.index.at(block.sheet, block.top - 1, block.left)
    if area.top == area.bottom or (above and above.top == above.bottom):
        return True
    return area.bottom - area.top == 1 and not grid.is_empty(
        Region(block.sheet, block.top - 1, block.left, block.top - 1, block.left)
    )


def _is_shown_alike(grid: Grid, block: Block, area: Region) -> bool:
    """Whether it ends an output range that is as long as the band."""
    outputs = (r for r in grid.program.regions if not (r.is_input or r.is_cell) and r.sheet == block.sheet)
    return any(
        overlaps(shown, block) and (shown.bottom, shown.bottom - shown.top) == (block.bottom, area.bottom - area.top)
        for shown in (grid.turned(Region(r.sheet, *r.area)) for r in outputs if r.across is grid.across)
    )


def _spills_alongside(block: Block, area: Region) -> bool:
    """Whether a dynamic array has a row for each of the band's, and reads them all."""
    bottoms = (area.bottom, area.top) if uses(block.formula, {"ANCHORARRAY"}) else (area.bottom,)
    return block.bottom - block.top == area.bottom - area.top > 0 and any(
        read.sheet == area.sheet and overlaps(read, area) and read.top == area.top and read.bottom in bottoms
        for read in (region_of(ref, block) for ref in distinct_references(block.formula))
    )


def _read_alongside(grid: Grid, block: Block, moving: dict[Block, list[Ref]]) -> Iterator[Block]:
    """The filled formulas that it reads row for row to their end, such as a column of period numbers."""
    for cells in _read_by_last_copy(block, moving.get(block, [])):
        for other in grid.index.within(cells):
            if other in moving and other.top < other.bottom == cells.top:
                yield other


def _read_by_last_copy(block: Block, refs: list[Ref]) -> Iterator[Region]:
    for ref in (ref for ref in refs if ref.bottom.moves):
        row = ref.bottom.at(block.bottom)
        yield region_of(ref, block)._replace(top=row, bottom=row)


def _check_new_copies(grid: Grid, block: Block, band: Band, bands: list[Band]) -> None:
    """What the stored copies read row for row must be there for the new ones too."""
    for cells in _read_by_last_copy(block, _moving_refs(block)) if band.extra > 0 and not block.spreads else ():
        for typed in grid.typed_in(cells):
            grows = any(other.extra and other.area.holds(*typed[:3]) for other in bands)
            if not grows and grid.end_of_run(*typed[:3]) < typed.top + band.extra:
                cause = f'The values that end here go row for row with "{band.name}", and would run out.'
                raise grid.refusal(band, *typed[:3], cause, "Take them into the input's range, or calculate them.")
