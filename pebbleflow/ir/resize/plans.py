"""Moves all that a program says of cells, apart from its blocks."""

from dataclasses import replace
from typing import TypeVar, cast

from pebbleflow.formula.tree import Node, Ref
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.program import Generated, NamedRegion, Output, RowRule, SheetPlan, Stops, Transformed
from pebbleflow.ir.resize.formulas import FormulaMover
from pebbleflow.ir.resize.grid import Band, CannotResize, Grid
from pebbleflow.ir.resize.moves import Moves
from pebbleflow.workbook.model import Rectangle

_Value = TypeVar("_Value")
_Formula = TypeVar("_Formula", bound=Node)
_Rule = TypeVar("_Rule", bound=RowRule | None)


class PlanMover:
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
