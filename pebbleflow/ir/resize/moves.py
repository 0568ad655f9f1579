"""Where a program's stored cells are once it is fitted."""

from dataclasses import dataclass
from typing import TypeVar

from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.resize.insertions import Insertions
from pebbleflow.workbook.model import Position, Rectangle

_Value = TypeVar("_Value")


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
