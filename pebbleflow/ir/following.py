"""Which input a calculated sheet follows row for row."""

from pebbleflow.formula.tree import LAST, Bound, references
from pebbleflow.ir.dependencies import overlaps
from pebbleflow.ir.program import Follows, Input, NamedRegion, Program, Stops, Supplied


def followed_input(program: Program, sheet: int, *, proved: bool = False) -> tuple[Input, int] | None:
    """The input that a sheet follows row for row, and how many more rows than it the sheet has.

    With `proved`, being as long is not enough, as a ranking is that too: each row must read its own row of the input.
    """
    extra = 0
    for _ in program.sheets:
        rule = program.sheets[sheet].rows
        rule = rule.within if isinstance(rule, Stops) and rule.within else rule
        if isinstance(rule, Supplied):
            return next(((input, extra) for input in program.inputs if input.sheet == sheet), None)
        if isinstance(rule, Follows):
            source, offset = rule.sources[0]
            if proved and not _reads_own_row(program, sheet, source, offset):
                break
            sheet, extra = source, extra + offset
        elif (beside := _range_beside(program, sheet)) is not None:
            sheet = beside
        else:
            break
    return None


def _reads_own_row(program: Program, sheet: int, source: int, offset: int) -> bool:
    own, other = program.sheets[sheet].table, program.sheets[source].table
    assert own and other
    row = Bound(other.first_row - own.first_row - offset, moves=True)
    filled = (block for block in program.blocks if block.sheet == sheet and block.bottom == LAST)
    return any((r.sheet, r.top, r.bottom) == (source, row, row) for b in filled for r in references(b.formula))


def _range_beside(program: Program, table: int) -> int | None:
    """For an output range's table, that of the input range which it takes in or reads, over just the same rows."""
    ranges = [region for region in program.regions if not region.is_cell]
    for own in (region for region in ranges if region.table == table and not region.is_input):
        for other in (region for region in ranges if region.is_input and _rows(region) == _rows(own)):
            if not set(other.lines.values()).isdisjoint(own.lines.values()) or _reads_along(program, own):
                return other.table
    return None


def _rows(region: NamedRegion) -> tuple[int, ...]:
    area = region.area
    return region.sheet, region.across, *((area.left, area.right) if region.across else (area.top, area.bottom))


def _reads_along(program: Program, region: NamedRegion) -> bool:
    """Whether its formulas read cells of their own row, or of their own column if it runs across."""
    blocks = (block for block in program.blocks if block.sheet == region.sheet and overlaps(block, region.area))
    refs = (ref for block in blocks for ref in references(block.formula) if ref.sheet == region.sheet)
    level = (Bound(0, moves=True),) * 2
    return any(((ref.left, ref.right) if region.across else (ref.top, ref.bottom)) == level for ref in refs)
