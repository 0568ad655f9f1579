"""Array formulas that scan a table for each lane are calculated once for each distinct set of cells that they read.

`SUMPRODUCT((Region=A2)*Sales)` costs the whole table in every lane, but most lanes ask for the same few regions.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.expr.expressions import CellRead, Expression
from pebbleflow.formula.tree import Compound, Node, Op, Ref, Variable, references, walk
from pebbleflow.functions.calling import SCALARS
from pebbleflow.functions.matching.keys import DistinctKeys
from pebbleflow.functions.parameters import Takes, Value
from pebbleflow.functions.registry import Function, function_of
from pebbleflow.ir.dependencies import LOCATION_ONLY
from pebbleflow.values import TEXT, Column, Grids, Ints
from pebbleflow.values.compare import factorize

_FEWEST_LANES = 16
# With these, two cells of equal value can give different results.
_ABOUT_LOCATIONS = {
    Op.RANGE, Op.INTERSECT, Op.UNION, "OFFSET", "CELL", "SUBTOTAL", "AGGREGATE", "SUMIF", "AVERAGEIF", "ANCHORARRAY",
}  # fmt: skip


def scans_a_table(node: Compound, function: Function, in_array: bool) -> bool:
    """Whether the call calculates arrays from fixed ranges, and depends otherwise only on single cells' values."""
    if all(function.parameter(index).takes in (*SCALARS, Takes.LAZY) for index in range(len(node.arguments))):
        return False
    calculates = False
    for index, argument in enumerate(node.arguments):
        takes, has_range = function.parameter(index).takes, any(ref.ranged for ref in references(argument))
        if has_range and (isinstance(argument, Compound) or takes in SCALARS or takes is Takes.LAZY):
            if not in_array and takes not in (Takes.ARRAY, Takes.ANYTHING):
                return False
            calculates = calculates or (takes not in SCALARS and takes is not Takes.LAZY)
    return calculates and all(map(_goes_by_values, walk(node)))


def _goes_by_values(node: Node) -> bool:
    if isinstance(node, Ref):
        return not node.ranged or not (node.top.moves or node.bottom.moves)
    if not isinstance(node, Compound):
        return not isinstance(node, Variable)
    if node.head in _ABOUT_LOCATIONS:
        return False
    if node.head in LOCATION_ONLY:
        return bool(node.arguments) and isinstance(first := node.arguments[0], Ref) and first.ranged
    function = function_of(node)
    return not function or not function.positional


class Distinct(Expression):
    """`by_execution` says that a range in it differs between executions."""

    def __init__(self, inner: Expression, cells: Sequence[Ref], by_execution: bool) -> None:
        self._inner, self._by_execution, self.in_array = inner, by_execution, inner.in_array
        self._cells = [CellRead(ref, False) for ref in dict.fromkeys(cells)]

    def raw(self, context: EvaluationContext) -> Value:
        if context.lanes < _FEWEST_LANES or (self._by_execution and context.one_per_execution):
            return self._inner.raw(context)
        keys = [values for cell in self._cells if isinstance(values := cell.value(context), Column)]
        executions = context.executions if self._by_execution else None
        which, firsts = distinct_lanes([Column(np.zeros(context.lanes) if executions is None else executions), *keys])
        found = self._inner.raw(context.at_lanes(firsts)) if len(firsts) < context.lanes else None
        return found.at_lanes(which) if isinstance(found, Column | Grids) else self._inner.raw(context)


def distinct_lanes(columns: Sequence[Column]) -> tuple[Ints, Ints]:
    """As `factorize`, but text in another case is another value. The first column has a value for each lane."""
    keys = [columns[0]]
    for values in (column.trimmed() for column in columns[1:] if len(column) > 1):
        codes = DistinctKeys(values.texts).codes[values.text_codes()] if values.has(TEXT) else 0
        keys.append(Column(np.where(values.mask(TEXT), codes, values.data)))
        keys += [] if isinstance(values.kinds, int) else [Column(values.kinds)]
    return factorize(keys)
