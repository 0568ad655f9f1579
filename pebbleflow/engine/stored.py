"""Recalculates a workbook as it stands."""

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.results import cells_of
from pebbleflow.engine.storage.store import Settings, Store
from pebbleflow.ir.program import Program
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.values import Scalar
from pebbleflow.values.addresses import address
from pebbleflow.workbook.model import Position, Workbook


def recalculate(program: Program, settings: Settings | None = None) -> list[dict[Position, Scalar]]:
    """Each sheet's formula and spilled cells, without those that cannot be calculated."""
    schedule = schedule_of(program)
    store = Store(program, schedule.index, settings or Settings.of_this_moment(), {})
    Evaluator(schedule, store, skips_refusals=True).run(schedule.stages)
    return [
        {position: value for position, _, value in cells_of(store, index) if position not in plan.constants}
        if schedule.index.columns_of(index)
        else {}
        for index, plan in enumerate(program.sheets)
    ]


def calculate_workbook(
    workbook: Workbook, settings: Settings | None = None, name: str = ""
) -> dict[str, dict[str, Scalar]]:
    sheets = zip(workbook.sheets, recalculate(compile_as_stored(workbook, name), settings), strict=True)
    return {sheet.name: {address(*position): cells[position] for position in sorted(cells)} for sheet, cells in sheets}
