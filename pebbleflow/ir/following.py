"""Which input a calculated sheet follows row for row."""

from pebbleflow.ir.program import Follows, Input, NamedRegion, Program, Stops, Supplied


def followed_input(program: Program, sheet: int) -> tuple[Input, int] | None:
    """The input that a sheet follows row for row, and how many more rows than it the sheet has."""
    extra = 0
    for _ in program.sheets:
        rule = program.sheets[sheet].rows
        rule = rule.within if isinstance(rule, Stops) and rule.within else rule
        if isinstance(rule, Supplied):
            return next(((input, extra) for input in program.inputs if input.sheet == sheet), None)
        if isinstance(rule, Follows):
            sheet, offset = rule.sources[0]
            extra += offset
        elif (beside := _range_beside(program, sheet)) is not None:
            sheet = beside
        else:
            break
    return None


def _range_beside(program: Program, table: int) -> int | None:
    """For an output range's table, that of the input range which it takes in, over just the same rows."""
    ranges = [region for region in program.regions if not region.is_cell]
    for own in (region for region in ranges if region.table == table and not region.is_input):
        for other in (region for region in ranges if region.is_input and _rows(region) == _rows(own)):
            if not set(other.lines.values()).isdisjoint(own.lines.values()) or _is_only_input(program, other):
                return other.table
    return None


def _rows(region: NamedRegion) -> tuple[int, ...]:
    area = region.area
    return region.sheet, region.across, *((area.left, area.right) if region.across else (area.top, area.bottom))


def _is_only_input(program: Program, region: NamedRegion) -> bool:
    return [input.sheet for input in program.inputs] == [region.table]
