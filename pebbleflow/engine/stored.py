"""Recalculates a workbook as it stands."""

from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.reports import cells_of
from pebbleflow.engine.storage.store import Settings, Store
from pebbleflow.ir.program import Program
from pebbleflow.values import Scalar
from pebbleflow.values.addresses import address
from pebbleflow.workbook.model import Position


def evaluate_all(program: Program, settings: Settings) -> Store:
    """A cell that cannot be calculated holds its refusal."""
    store = Store(program, settings, {})
    Evaluator(store, skips_refusals=True).run(store.schedule.stages)
    return store


def recalculate(program: Program, settings: Settings | None = None) -> list[dict[Position, Scalar]]:
    """Each sheet's formula and spilled cells, without those that cannot be calculated."""
    store = evaluate_all(program, settings or Settings.current())
    return [
        {position: value for position, _, value in cells_of(store, index) if position not in plan.constants}
        if store.index.columns_of(index)
        else {}
        for index, plan in enumerate(program.sheets)
    ]


def values_by_address(program: Program) -> dict[str, dict[str, Scalar]]:
    sheets = (pair for pair in zip(program.sheets, recalculate(program), strict=True) if not pair[0].is_internal)
    return {sheet.name: {address(*position): cells[position] for position in sorted(cells)} for sheet, cells in sheets}
