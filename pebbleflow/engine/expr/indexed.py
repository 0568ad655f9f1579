"""A keyed scan, calculated by the ordinary functions on only the rows that an index picks for each lane."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.expr.distinct import distinct_lanes
from pebbleflow.engine.expr.expressions import Expression
from pebbleflow.engine.expr.row_index import RowIndex
from pebbleflow.formula.tree import Call, Node, Ref, Variable, references, walk
from pebbleflow.functions.lifting import merge
from pebbleflow.functions.parameters import Value
from pebbleflow.ir.scans.keyed import POSITION, POSITIONS, KeyedScan
from pebbleflow.ir.scans.operands import Reads
from pebbleflow.values import NUMBER, Column, Grids, Ints, segments

# An index costs about as much as this many scans, and a table of fewer rows gains nothing from one.
_FEWEST_SCANS = 8
_FEWEST_ROWS = 16
_CELLS_AT_ONCE = 250_000


class Indexed(Expression):
    """`plain` is the same call without an index. `translate` is asked for nothing until the index is used."""

    def __init__(self, scan: KeyedScan, plain: Expression, translate: Callable[[Node, bool], Expression]) -> None:
        self._scan, self._plain, self._translate, self.in_array = scan, plain, cache(translate), plain.in_array
        self._tables = {name: operand for name, operand in scan.operands.items() if operand.reads & Reads.TABLE}
        nodes = [node for operand in self._tables.values() for node in walk(operand.node)]
        self._ranges = Counter(node for node in nodes if isinstance(node, Ref))
        # ROW reads no cells, and may be given those of its own formula.
        located = Counter(references(node)[0] for node in nodes if isinstance(node, Call) and node.name == "ROW")
        self._read = list(self._ranges - located)
        self._scans = 0

    def raw(self, context: EvaluationContext) -> Value:
        if (index := self._index(context)) is None or (values := self._lane_values(context)) is None:
            return self._plain.raw(context)
        executions = np.arange(context.lanes) if context.executions is None else context.executions
        owners = np.zeros(context.lanes, np.int64) if index.count == 1 else executions
        groups = index.groups(values, owners, context)
        parts = []
        if len(lanes := np.flatnonzero(groups < 0)):
            parts.append((lanes, self._plain.raw(context.at_lanes(lanes))))
        if len(lanes := np.flatnonzero(groups >= 0)):
            values = {name: column.at_lanes(lanes) for name, column in values.items()}
            parts.append((lanes, self._by_index(index, values, groups[lanes], owners[lanes], context.at_lanes(lanes))))
        return merge(parts, context)

    def _index(self, context: EvaluationContext) -> RowIndex | None:
        """It is kept with the cells that it was made of, and so for the whole run if executions share those."""
        store = context.store
        self._scans += context.lanes
        if self._scans < _FEWEST_SCANS or not self._read or store.reads is not None or store.program.iteration:
            return None
        whole = EvaluationContext(store, context.block, context.column, None, None)
        areas = {ref: whole.resolve(ref) for ref in self._ranges}
        if max(int(area.shape[0].max()) for area in areas.values()) < _FEWEST_ROWS:
            return None
        read = [areas[ref].grids() for ref in self._read]
        if any(grids.count > 1 for grids in read) and context.lanes < _FEWEST_SCANS * store.count:
            return None
        bottoms = tuple(area.bottom.tobytes() for area in areas.values())
        key = (self._scan.call, *self._scan.operands.values(), context.column, bottoms)
        index, known = read[0].memo.get(key, (None, []))
        if index is None or any(old.memo is not new.memo for old, new in zip(known, read[1:], strict=True)):
            tables = {name: self._translate(each.node, True).value(whole) for name, each in self._tables.items()}
            if len(arrays := {name: cells for name, cells in tables.items() if isinstance(cells, Grids)}) < len(tables):
                return None
            index = RowIndex(self._scan, arrays, whole)
            read[0].memo[key] = index, read[1:]
        return index if index.is_usable else None

    def _lane_values(self, context: EvaluationContext) -> dict[Variable, Column] | None:
        """None if one of them turns out to be an array."""
        values = {}
        for name, operand in self._scan.operands.items():
            if name not in self._tables:
                if not isinstance(value := self._translate(operand.node, operand.in_array).value(context), Column):
                    return None
                values[name] = value
        return values

    def _by_index(
        self, index: RowIndex, values: Mapping[Variable, Column], groups: Ints, owners: Ints, context: EvaluationContext
    ) -> Value:
        which, firsts = distinct_lanes([Column(owners), *values.values()])
        parts = []
        for some in segments.cut(index.most_cells(groups[firsts], owners[firsts]), _CELLS_AT_ONCE):
            lanes = firsts[some]
            tables, positions = index.narrowed(groups[lanes], owners[lanes])
            own = {name: column.at_lanes(lanes) for name, column in values.items()}
            found = self._calculate(self._scan.call, {**tables, **own}, context.at_lanes(lanes), True)
            if isinstance(found, Column) and self._scan.sought:
                found = Column.where(found.mask(NUMBER), positions.at(found.data.astype(np.int64) - 1, 0), found)
            parts.append((np.arange(some.start, some.stop), found))
        result = merge(parts, context.at_lanes(firsts)).at_lanes(which)
        if not isinstance(result, Column):
            return result
        if self._scan.sought and self._scan.finish:
            # No position is 0, so what was not found is not found again.
            position = Column.where(result.mask(NUMBER), result, Column.of(0.0))
            position = position.with_errors(values[self._scan.sought].errors())
            given: dict[Variable, Value] = {POSITION: position, POSITIONS: index.positions.at_lanes(owners)}
            return self._calculate(self._scan.finish, given, context, self.in_array)
        # A sum of nothing but 0 times negative numbers is -0, where one more row would have made it 0.
        return Column(result.data + 0.0, result.kinds, result.texts)

    def _calculate(
        self, node: Node, variables: Mapping[Variable, Value], context: EvaluationContext, in_array: bool
    ) -> Value:
        named = {variable.name: value for variable, value in variables.items()}
        return self._translate(node, in_array).raw(context.with_variables(named))
