"""SUM, MAX and MIN of a range that grows by a cell at each step: each step adds to the one before."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.expr.expressions import Expression
from pebbleflow.engine.storage.column_reads import read_row
from pebbleflow.formula.tree import Compound, Ref, counts_from_last
from pebbleflow.functions.aggregation.basic import without_noise
from pebbleflow.functions.parameters import Value
from pebbleflow.values import NUMBER, Column, Floats, Ints
from pebbleflow.values.coerce import first_error

_FOLDS = {"SUM": (np.add, 0.0), "MAX": (np.maximum, -np.inf), "MIN": (np.minimum, np.inf)}


def growing_range(node: Compound) -> Ref | None:
    """The range of `SUM(B$2:B9)` filled down, or of `SUM($B2:K2)` filled across one row."""
    match node.arguments:
        case [Ref(_, top, left, bottom, right) as ref] if node.head in _FOLDS and not top.moves:
            down = bottom.moves and left == right
            across = top == bottom and right.moves and not left.moves
            return ref if (down or across) and not counts_from_last(top.number) else None
    return None


@dataclass
class _Progress:
    """The fold so far, in every execution of the batch."""

    end: int
    total: Floats
    last_term: Floats
    errors: Ints | None = None


class Running(Expression):
    def __init__(self, name: str, ref: Ref, plain: Expression) -> None:
        self._operation, self._nothing = _FOLDS[name]
        self._ref, self._plain, self.in_array = ref, plain, plain.in_array

    def raw(self, context: EvaluationContext) -> Value:
        ref, store, down = self._ref, context.store, self._ref.bottom.moves
        if (down and context.row is None) or store.reads is not None or store.program.iteration:
            return self._plain.raw(context)
        column = ref.left.at(context.column)
        start, end = (
            (ref.top.number, ref.bottom.at(context.row or 0)) if down else (column, ref.right.at(context.column))
        )
        progress = store.running.setdefault(
            (self, column), _Progress(start - 1, np.array([self._nothing]), np.zeros(1))
        )
        if end < max(start, progress.end):
            return self._plain.raw(context)
        for position in range(progress.end + 1, end + 1):
            row, at = (position, column) if down else (ref.top.number, position)
            self._add(progress, read_row(store, ref.sheet, at, None, row))
        if self._operation is np.add:
            result = Column(without_noise(progress.total, progress.last_term))
            if not np.isfinite(result.data).all():
                return self._plain.raw(context)
        else:
            result = Column(np.where(progress.total == self._nothing, 0, progress.total))
        result = result.with_errors(progress.errors)
        return result if context.executions is None else result.at_lanes(context.executions)

    def _add(self, progress: _Progress, cells: Column) -> None:
        progress.end += 1
        if cells.only(NUMBER):
            progress.total, progress.last_term = self._operation(progress.total, cells.data), cells.data
            return
        counted = cells.mask(NUMBER)
        progress.total = np.where(counted, self._operation(progress.total, cells.data), progress.total)
        progress.last_term = np.where(counted, cells.data, progress.last_term)
        progress.errors = first_error(progress.errors, cells.errors())
