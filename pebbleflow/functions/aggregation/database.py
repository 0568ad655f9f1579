"""Totals over the records of a table that meet a table of criteria."""

from __future__ import annotations

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.functions.calling import call, with_errors
from pebbleflow.functions.matching.criteria import Criteria, Test
from pebbleflow.functions.matching.keys import Keys
from pebbleflow.functions.parameters import Context, Range, Value
from pebbleflow.functions.registry import all_functions, function
from pebbleflow.functions.slow import Fails
from pebbleflow.values import BLANK, NUM, TEXT, VALUE, Area, Column, Grids, Ints, Mask, Scalar
from pebbleflow.values.coerce import number_to_text
from pebbleflow.values.compare import factorize
from pebbleflow.values.room import make_room

# Each function, the one that it applies to the chosen values, and what that gives.
_TOTALS = {
    "DSUM": ("SUM", "The sum of"),
    "DAVERAGE": ("AVERAGE", "The mean of"),
    "DMIN": ("MIN", "The smallest number in"),
    "DMAX": ("MAX", "The largest number in"),
    "DPRODUCT": ("PRODUCT", "The product of"),
    "DCOUNT": ("COUNT", "The count of numbers in"),
    "DCOUNTA": ("COUNTA", "The count of values in"),
    "DSTDEV": ("STDEV.S", "The sample standard deviation of"),
    "DSTDEVP": ("STDEV.P", "The population standard deviation of"),
    "DVAR": ("VAR.S", "The sample variance of"),
    "DVARP": ("VAR.P", "The population variance of"),
}


def _label(value: Scalar) -> str:
    return number_to_text(value) if isinstance(value, float) else str(value).lower()


class _Records:
    """One grid as a table under its header row."""

    def __init__(self, grids: Grids, grid: int, date1904: bool) -> None:
        start, self.width = int(grids.starts[grid]), int(grids.widths[grid])
        self.count = max(int(grids.heights[grid]) - 1, 0)
        self._cells = grids.cells.slice(start + self.width, start + int(grids.sizes[grid]))
        headers = grids.cells.slice(start, start + min(self.width, int(grids.sizes[grid]))).to_list()
        self._columns = {_label(name): index for index, name in reversed(list(enumerate(headers))) if name is not None}
        self._keys: dict[int, Keys] = {}
        self._date1904 = date1904

    def _column(self, index: int) -> Column:
        return self._cells.take(slice(index, None, self.width))

    def field(self, field: Scalar) -> Column:
        """A column, by its header or its number."""
        index = self._columns.get(_label(field), -1) if isinstance(field, str) else -1
        if isinstance(field, float | bool):
            index = int(field) - 1
        if not 0 <= index < self.width:
            raise Fails(VALUE)
        return self._column(index)

    def meeting(self, criteria: list[list[Scalar]]) -> Mask:
        """The records that meet all the criteria of any one row."""
        if len(criteria) < 2 or not self.count:
            raise Fails(VALUE)
        chosen = np.zeros(self.count, bool)
        for row in criteria[1:]:
            met = np.ones(self.count, bool)
            for header, criterion in zip(criteria[0], row, strict=True):
                if criterion not in (None, ""):
                    met &= self._meeting_one(header, criterion)
            chosen |= met
        return chosen

    def _meeting_one(self, header: Scalar, criterion: Scalar) -> Mask:
        index = None if header is None else self._columns.get(_label(header))
        if index is None:
            if isinstance(criterion, str):
                return np.zeros(self.count, bool)
            # Excel would calculate this cell's formula again for each record, and only its value is known here.
            raise PebbleflowError(
                "A database function's criterion is a formula under a header that is no field, which is not supported.",
                fix="Add that formula to the table as a column, and put the criterion under its header.",
            )
        if index not in self._keys:
            self._keys[index] = Keys(self._column(index), self._date1904)
        return self._parsed(criterion).met_by(self._keys[index])

    def _parsed(self, criterion: Scalar) -> Criteria:
        parsed = Criteria.parse(Column.of(criterion), self._date1904)
        is_text = parsed.operands.only(TEXT) and parsed.tests[0] in (Test.EQUAL, Test.LIKE, Test.STARTS)
        if is_text and isinstance(criterion, str) and not criterion.startswith("="):
            # Unlike COUNTIF's, plain text matches whatever begins with it.
            return Criteria.parse(Column.of(f"{criterion}*"), self._date1904)
        return parsed


def _chosen(table: Area, field: Area, criteria: Area, context: Context, *, counting: bool) -> tuple[Grids, Ints]:
    """Each lane's values of the field in the records that meet the criteria, and its error number."""
    tables, fields, rules = _with_a_blank_row(table), field.grids(), _with_a_blank_row(criteria)
    names = Column.where(np.multiply(*field.shape) == 1, fields.at(0, 0), Column.of(VALUE))
    lanes = max(tables.lanes, len(names), rules.lanes)
    table_of, rules_of = (np.broadcast_to(g.per_lane(np.arange(g.count)), lanes) for g in (tables, rules))
    which, firsts = factorize([Column(table_of), names.broadcast(lanes), Column(rules_of)])
    make_room(tables.heights[table_of[firsts]])
    known: dict[int, _Records] = {}
    parts, errors = [], np.zeros(len(firsts), np.uint8)
    for index, lane in enumerate(firsts.tolist()):
        grid, name = int(table_of[lane]), names.item(lane % len(names))
        if grid not in known:
            known[grid] = _Records(tables, grid, context.date1904)
        records = known[grid]
        try:
            values = Column(np.ones(records.count)) if counting and name is None else records.field(name)
            parts.append(values.take(records.meeting(rules.rows_of(rules_of[lane]))))
        except Fails as failure:
            parts.append(Column(np.empty(0)))
            errors[index] = failure.error.value
    heights = np.array([len(part) for part in parts])
    chosen = Grids.from_cells(Column.concat(parts), heights, np.ones_like(heights), which)
    return chosen, chosen.per_lane(errors)


def _with_a_blank_row(area: Area) -> Grids:
    """With one of the rows left off put back, since a blank row of criteria is met by every record."""
    grids = area.grids()
    return grids.padded(np.maximum(grids.heights + 1, 2))


def _register(name: str, total: str, meaning: str) -> None:
    def body(table: Range, field: Range, criteria: Range, *, context: Context) -> Value:
        chosen, errors = _chosen(table, field, criteria, context, counting=total.startswith("COUNT"))
        return with_errors(call(all_functions()[total], [chosen], context), errors)

    body.__doc__ = f"{meaning} a field, over the records that meet a table of criteria."
    function(name, slow=True)(body)


for _name, (_total, _meaning) in _TOTALS.items():
    _register(_name, _total, _meaning)


@function("DGET", slow=True)
def dget(table: Range, field: Range, criteria: Range, *, context: Context) -> Column:
    """A field of the one record that meets a table of criteria."""
    chosen, errors = _chosen(table, field, criteria, context, counting=False)
    found = chosen.at(0, 0)
    return found.with_error(VALUE, found.mask(BLANK)).with_error(NUM, chosen.shape[0] > 1).with_errors(errors)
