"""Recalculates a workbook as it stands."""

from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.native.choice import NativeChoice
from pebbleflow.engine.reports import cells_of
from pebbleflow.engine.storage.store import Settings, Store
from pebbleflow.ir.program import Program
from pebbleflow.ir.schedule import work_of
from pebbleflow.limits import CELLS_BEFORE_NATIVE
from pebbleflow.values import Ints, Scalar
from pebbleflow.values.addresses import address
from pebbleflow.workbook.model import Position


def evaluate_all(program: Program, settings: Settings) -> Store:
    """A cell that cannot be calculated holds its refusal."""
    store = Store(program, settings, {})
    evaluator = Evaluator(store, skips_refusals=True)
    if not CELLS_BEFORE_NATIVE.value:
        _run_natively(evaluator, settings)
    evaluator.run(store.schedule.stages)
    return store


def _run_natively(evaluator: Evaluator, settings: Settings) -> None:
    """One execution never pays for compiling. This is for trying native code against a workbook's saved values."""

    def begin(positions: Ints) -> Evaluator:
        aside = Evaluator(evaluator.store.for_batch(positions, settings), skips_refusals=True)
        aside.done = set(evaluator.done)
        return aside

    # Each stage goes alone, so that one error value does not send the whole workbook back to arrays.
    for stage in evaluator.schedule.stages:
        if stage not in evaluator.done:
            NativeChoice([stage], work_of(stage)).run(evaluator, begin)
            evaluator.run([stage])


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
