"""A program for given lengths of its input ranges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar, cast

from pebbleflow.formula.tree import Node, Ref, distinct_references
from pebbleflow.ir.dependencies import BELOW_ALL, Region, overlaps, region_of
from pebbleflow.ir.program import (
    Fixed,
    Generated,
    LengthGuard,
    NamedRegion,
    Output,
    Program,
    RowRule,
    SheetPlan,
    Stops,
    Transformed,
)
from pebbleflow.ir.regions import emptied, fed, picks
from pebbleflow.ir.resize.followers import find_followers
from pebbleflow.ir.resize.formulas import FormulaMover
from pebbleflow.ir.resize.grid import Band, CannotResize, Grid
from pebbleflow.ir.resize.insertions import Insertions
from pebbleflow.values.addresses import place
from pebbleflow.workbook.model import Position, Rectangle

_Value = TypeVar("_Value")
_Formula = TypeVar("_Formula", bound=Node)
_Rule = TypeVar("_Rule", bound=RowRule | None)


@dataclass(frozen=True)
class Moves:
    """Where the stored cells are in a fitted program: after rows were inserted, and then columns."""

    steps: tuple[Insertions, ...] = ()

    def position(self, sheet: int, position: Position) -> Position | None:
        """None for a cell that was deleted."""
        cell = Region(sheet, *position, *position)
        for step in (step for step in self.steps if sheet in step.on):
            _, row, column, _, _ = step.grid.turned(cell)
            if step.deleting(sheet, row, column):
                return None
            row = step.row(sheet, row, column)
            cell = step.grid.turned(Region(sheet, row, column, row, column))
        return cell.top, cell.left

    def area(self, sheet: int, area: Rectangle) -> Rectangle:
        """One that ends with a resized range still does."""
        region = Region(sheet, *area)
        for step in (step for step in self.steps if sheet in step.on):
            turned = step.grid.turned(region)
            top, bottom = max(step.rows_of(turned))
            region = step.grid.turned(turned._replace(top=top, bottom=bottom))
        return Rectangle(*region[1:])

    def by_position(self, sheet: int, values: dict[Position, _Value]) -> dict[Position, _Value]:
        if not any(sheet in step.on for step in self.steps):
            return values
        return {moved: value for at, value in values.items() if (moved := self.position(sheet, at))}


def fit(program: Program, lengths: Mapping[str, int]) -> tuple[Program, Moves]:
    """With these input ranges supplied, at these lengths. If that cannot be, every execution fails and says why."""
    return _fit(program, tuple(sorted(lengths.items()))) if lengths else (program, Moves())


@lru_cache(64)
def _fit(program: Program, lengths: tuple[tuple[str, int], ...]) -> tuple[Program, Moves]:
    wanted, tables = dict(lengths), {region.table for region in program.regions if not region.is_input}
    supplied = [
        region for region in program.regions if region.is_input and not region.is_cell and region.name in wanted
    ]
    fitted = replace(program, blocks=tuple(block for block in program.blocks if block.sheet not in tables))
    fitted, moves = emptied(fitted, supplied), Moves()
    for across in (False, True):
        # No range in Excel is empty, so no rows leave one blank row.
        extras = {r.name: max(wanted[r.name], 1) - r.length for r in supplied if r.across is across}
        try:
            if any(extras.values()):
                fitted, step = _resized(fitted, extras, across)
                moves = Moves((*moves.steps, step))
        except CannotResize as refusal:
            return _failing(program, refusal, wanted[refusal.name]), Moves()
    fitted = fed(fitted, [new for old, new in zip(program.regions, fitted.regions, strict=True) if old in supplied])
    return _with_outputs(fitted, program, is_empty=0 in wanted.values()), moves


def _failing(program: Program, refusal: CannotResize, length: int) -> Program:
    region = next(region for region in program.regions if region.is_input and region.name == refusal.name)
    assert region.table is not None
    location = place(program.sheets[refusal.cell.sheet].name, refusal.cell.top, refusal.cell.left)
    cause = f'"{region.name}" has {length:,} rows in place of the stored {region.length:,}. {refusal.cause}'
    guard, sheets = LengthGuard(length + 1, None, location, cause, refusal.fix), list(program.sheets)
    sheets[region.table] = replace(sheets[region.table], guards=(guard,))
    return replace(program, sheets=tuple(sheets))


def _with_outputs(fitted: Program, stored: Program, *, is_empty: bool) -> Program:
    sheets, blocks = list(fitted.sheets), list(fitted.blocks)
    for region, before in zip(fitted.regions, stored.regions, strict=True):
        if not region.is_input and region.table is not None and (table := sheets[region.table].table):
            # The blank row that stands for no rows is no result.
            rows = 0 if is_empty and region.length == 1 != before.length else region.length
            sheets[region.table] = replace(sheets[region.table], table=replace(table, stored_rows=rows))
            blocks += picks(replace(fitted, sheets=tuple(sheets)), region)
    return replace(fitted, sheets=tuple(sheets), blocks=tuple(blocks))


def _resized(program: Program, extras: dict[str, int], across: bool) -> tuple[Program, Insertions]:
    grid = Grid(program, across=across)
    areas = {region: grid.turned(Region(region.sheet, *region.area)) for region in program.regions}
    ranges = [region for region in areas if not region.is_cell and region.across is across]
    inputs = [Band(areas[r], extras.get(r.name, 0), r.name) for r in ranges if r.is_input]
    followers = find_followers(grid, inputs)
    bands = [band for band in (*inputs, *followers.values()) if band.extra]
    for region, area in areas.items():
        _check_region(grid, region, area, bands)
    insertions = Insertions(grid, bands, [*areas.values(), *_tables(program, grid), *_ranges_read(grid)])
    mover, moves = FormulaMover(insertions, followers), Moves((insertions,))
    blocks = [grid.turned_block(part) for block in grid.blocks for part in mover.moved(block)]
    plans = _PlanMover(grid, mover, moves, bands[0])
    resized = replace(
        program,
        sheets=tuple(plans.sheet(index, plan) for index, plan in enumerate(program.sheets)),
        blocks=tuple(blocks),
        names={key: plans.formula(formula) for key, formula in program.names.items()},
        displayed_formats={s: moves.by_position(s, formats) for s, formats in program.displayed_formats.items()},
        regions=tuple(plans.region(region) for region in program.regions),
        outputs=tuple(plans.output(output) for output in program.outputs),
    )
    return resized, insertions


def _check_region(grid: Grid, region: NamedRegion, area: Region, bands: list[Band]) -> None:
    """An output that shows rows which change length must change with them in all its columns."""
    own = [band for band in bands if band.area.sheet == area.sheet and overlaps(band.area, area)]
    if not own or (region.is_input and not region.is_cell):
        return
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
        if ref.top != ref.bottom and not ref.whole_columns
    }


class _PlanMover:
    """Moves all that a program says of cells, apart from its blocks."""

    def __init__(self, grid: Grid, mover: FormulaMover, moves: Moves, band: Band) -> None:
        self._grid, self._mover, self._moves, self._band = grid, mover, moves, band

    def formula(self, formula: _Formula) -> _Formula:
        return cast(_Formula, self._grid.turned_formula(self._mover.formula(self._grid.turned_formula(formula))))

    def sheet(self, index: int, plan: SheetPlan) -> SheetPlan:
        table = plan.table
        if table and table.columns:
            last = table.first_row + max(table.stored_rows, 1) - 1
            stored = Rectangle(table.first_row, table.columns[0], last, table.columns[-1])
            area = self._moves.area(index, stored)
            if (area.left, area.right) != (stored.left, stored.right):
                cause, fix = "The table here would move sideways.", "Give it as a range, in place of its directives."
                raise CannotResize(self._band.name, Region(index, *stored), cause, fix)
            rows = table.stored_rows + (area.bottom - area.top) - (stored.bottom - stored.top)
            table = replace(table, first_row=area.top, stored_rows=rows)
        return replace(
            plan,
            constants=self._moves.by_position(index, plan.constants),
            table=table,
            rows=self._rule(plan.rows),
            checks=tuple(replace(check, arguments=self._cells(check.arguments)) for check in plan.checks),
            hidden_rows=self._rows(index, plan.hidden_rows),
            filtered_rows=self._rows(index, plan.filtered_rows),
        )

    def region(self, region: NamedRegion) -> NamedRegion:
        area = self._moves.area(region.sheet, region.area)
        by = area.top - region.area.top if region.across else area.left - region.area.left
        return replace(region, area=area, lines={column: line + by for column, line in region.lines.items()})

    def output(self, output: Output) -> Output:
        if not (report := output.report):
            return output
        formats = self._moves.by_position(output.sheet, report.number_formats)
        bold = self._moves.by_position(output.sheet, dict.fromkeys(report.bold))
        return replace(output, report=replace(report, number_formats=formats, bold=frozenset(bold)))

    def _rule(self, rule: _Rule) -> _Rule:
        if isinstance(rule, Generated):
            return replace(rule, count=self.formula(rule.count))
        if isinstance(rule, Transformed):
            return replace(rule, arguments=self._cells(rule.arguments))
        if isinstance(rule, Stops):
            most = rule.most if isinstance(rule.most, int) else self.formula(rule.most)
            return replace(rule, most=most, within=self._rule(rule.within))
        return rule

    def _cells(self, cells: dict[_Value, Ref]) -> dict[_Value, Ref]:
        return {key: self.formula(ref) for key, ref in cells.items()}

    def _rows(self, sheet: int, rows: frozenset[int]) -> frozenset[int]:
        """Which stored rows were hidden says nothing of the supplied ones."""
        moved = (self._moves.position(sheet, (row, self._band.area.left)) for row in rows)
        return rows if self._grid.across else frozenset(at[0] for at in moved if at)
