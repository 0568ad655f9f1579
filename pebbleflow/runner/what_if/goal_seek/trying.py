"""Calculates a goal's output at trial values of its input, and as little else as it can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pebbleflow.engine import Executor
from pebbleflow.engine.pivot_tables import StalePivotError
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import LAST, Bound, Call, Literal, Node, Ref
from pebbleflow.ir.program import Block, Fixed, Program
from pebbleflow.ir.regions import FIRST_ROW
from pebbleflow.ir.settable import position_in
from pebbleflow.ir.variables import Watched, with_watched
from pebbleflow.runner.inputs.models import Model
from pebbleflow.runner.rows.batches import first_ids
from pebbleflow.values import NUMBER, BatchTooLarge, Field, Floats, Ints, Stack, Table
from pebbleflow.workflow.planner.goals import Spot

_PROBE = "[Goal]"


class Probe:
    """The first model takes the trial rows, each drives the next, and the last has the output. Checks do not apply."""

    def __init__(self, models: Sequence[Model], passed: Sequence[tuple[str, int]], output: Spot) -> None:
        """`passed` has the output that each model gives the next, with its number as a source."""
        *earlier, last = models
        models = [*earlier, replace(last, program=_watching(last, output))]
        self._passed = [*passed, (_PROBE, 0)]
        self._executors = [
            replace(model, program=_without_checks(model.program)).executor([name])
            for model, (name, _) in zip(models, self._passed, strict=True)
        ]
        self._output = output

    def values(self, rows: Stack, ids: Ints) -> Floats:
        """NaN where the output is no number, or the execution fails."""
        values, alive = np.full(len(ids), np.nan), np.arange(len(ids))
        for executor, (name, source) in zip(self._executors, self._passed, strict=True):
            given = _results(executor, name, rows, ids)
            if (most := int(given.sizes.max(initial=0))) > 1:
                raise several_rows(name, most)
            left = np.flatnonzero(given.sizes)
            # A later step may also read a column that is only carried.
            table = given.table
            for field, column in zip(rows.table.fields, rows.table.columns, strict=True):
                if name != _PROBE and table.position(field.name) is None:
                    table = table.with_column(field, column.take(rows.offsets[left]))
            rows, ids, alive = Stack(table, np.arange(len(left) + 1)), first_ids(ids[left], source), alive[left]
        figures, counts = rows.table.columns
        if (most := int(counts.data.max(initial=0))) > 1:
            raise several_rows(self._output.sheet, most)
        values[alive] = np.where(figures.mask(NUMBER), figures.data, np.nan)
        return values


def several_rows(sheet: str, count: int) -> PebbleflowError:
    cause = f'"{sheet}" has {count:,} rows in an execution, and goal seek needs one figure from each execution.'
    return PebbleflowError(cause, fix="Aim at a cell that gives one, such as a total or the last balance.")


def driving(executor: Executor, rows: Stack) -> Stack:
    """Only the columns that the executor's program reads."""
    assert executor.program.driver
    fields = executor.program.driver.sample.fields
    return Stack(Table(fields, tuple(rows.table[field.name] for field in fields)), rows.offsets)


def _results(executor: Executor, name: str, rows: Stack, ids: Ints) -> Stack:
    """A trial value may be so wild that it passes a limit. That fails only its own execution."""
    try:
        return executor.run(driving(executor, rows), ids).tables[name]
    except StalePivotError:
        raise
    except (PebbleflowError, BatchTooLarge):
        if len(ids) == 1:
            fields = next(output.fields for output in executor.program.outputs if output.name == name)
            return Stack(Table.empty(fields), np.zeros(2, np.int64))
    halves = (0, len(ids) // 2), (len(ids) // 2, len(ids))
    return Stack.concat([_results(executor, name, rows.slice(*half), ids[slice(*half)]) for half in halves])


def _watching(model: Model, output: Spot) -> Program:
    """With an output that has the figure, and how many rows its column has."""
    program = model.program
    rows: Node = Literal(1.0)
    if output.cell:
        sheet = model.sheet(output.sheet)
        position = position_in(program, sheet, output.cell)
    else:
        sheet = next(one.sheet for one in program.outputs if one.name == output.sheet)
        plan = program.sheets[sheet]
        assert plan.table
        position = top, column = plan.table.first_row, plan.columns_of([output.name])[0]
        if not isinstance(plan.rows, Fixed):
            rows = Call("ROWS", (Ref(sheet, Bound(top), Bound(column), Bound(LAST), Bound(column), ranged=True),))
    program = with_watched(program, _PROBE, [Watched(sheet, position, one) for one in (output.field, Field("[Rows]"))])
    counting = Block(len(program.sheets) - 1, FIRST_ROW, 2, FIRST_ROW, 2, rows)
    return replace(program, blocks=(*program.blocks[:-1], counting), regions=program.regions[:-1])


def _without_checks(program: Program) -> Program:
    return replace(program, sheets=tuple(replace(plan, checks=(), formula_checks=()) for plan in program.sheets))
