"""Foresees a run's work from the size of its files, before any is opened."""

import os

from pebbleflow.engine.sizing import Footprint
from pebbleflow.runner.inputs.matching import named_data
from pebbleflow.runner.options import Inputs, Upload
from pebbleflow.workflow.planner.plan import Plan

# Each errs towards too little work: a long row, quick reading, and a cell of native code.
_BYTES_OF_A_ROW = 100
_SECONDS_FOR_A_ROW, _SECONDS_FOR_A_CELL = 3e-6, 5e-10
_FEW_ROWS = 10_000


def least_seconds(plan: Plan, inputs: Inputs) -> float:
    """Of work that cores can share. Only files that are named one by one count."""
    paths = (data.path if isinstance(data, Upload) else data for _, data in named_data(inputs))
    size = sum(os.path.getsize(one) for one in paths if isinstance(one, str | os.PathLike) and os.path.isfile(one))
    programs = [step.program for step in plan.pebble_steps if step.program.driver]
    if not programs or (rows := size // _BYTES_OF_A_ROW) < _FEW_ROWS:
        return 0.0
    cells = sum(Footprint(program, ()).cells(None, {}) for program in programs)
    return rows * (_SECONDS_FOR_A_ROW + cells * _SECONDS_FOR_A_CELL)
