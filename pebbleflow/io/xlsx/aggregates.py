"""Finds the cells of an .xlsx sheet that aggregate their own column."""

import re
from dataclasses import dataclass
from functools import cache
from html import unescape

from pebbleflow.formula.parser import Parser
from pebbleflow.formula.tree import Brackets, Call, Compound, Literal, Node, Op, Ref, references, walk
from pebbleflow.io.source import Aggregates, Header
from pebbleflow.values.addresses import column_number
from pebbleflow.workbook.model import ExcelTable, Formula, Position, Sheet, Workbook

_FORMULA_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>]*>\s*<f\b([^>]*)>([^<]*)')
_SHARED = re.compile(rb"""\ssi=["']([0-9]+)""")
_SUMS = ("SUM", "SUBTOTAL", "AGGREGATE")
# Their names begin so.
_AGGREGATES = (*_SUMS, "AVERAGE", "COUNT", "MAX", "MIN", "MEDIAN", "STDEV", "VAR")
# They leave a total a total.
_WRAPPERS = (Brackets, "ROUND", "IFERROR")


@dataclass(frozen=True)
class _Aggregate:
    tree: Node
    ranges: list[Ref]
    is_sum: bool


class AggregateFinder:
    def __init__(self, sheet: str, tables: list[ExcelTable]) -> None:
        self._tables = tables
        self._parser = Parser(Workbook([Sheet(sheet, tables=tables)]))
        self._aggregate_in = cache(_aggregate_in)
        self._shared: dict[bytes, Formula] = {}
        self._found: dict[Position, _Aggregate] = {}

    def read(self, xml: bytes) -> None:
        """Takes the sheet's rows in order, some at a time."""
        for letters, digits, attributes, text in _FORMULA_CELL.findall(xml):
            group = _SHARED.search(attributes) if attributes else None
            if text.strip() and not group and letters not in text and b"[" not in text:
                continue  # It cannot name its own column.
            position = int(digits), column_number(letters.decode())
            formula = Formula("=" + unescape(text.decode(errors="replace")).lstrip("="), position)
            if group and text.strip():
                self._shared.setdefault(group[1], formula)
            elif group:
                formula = self._shared.get(group[1], formula)
            if found := self._aggregate_in(self._parser.parse(0, formula), position[1]):
                self._found[position] = found

    def under(self, header: Header) -> Aggregates:
        rows: Aggregates = {}
        for (row, column), found in self._found.items():
            spans = [sorted((ref.top.at(row), ref.bottom.at(row))) for ref in found.ranges]
            reads_table = any(bottom > header.row and not top == bottom == row for top, bottom in spans)
            # Filled down, it is a running total or a moving average; or, if its range stays, one of a block of totals.
            neighbours = filter(None, (self._found.get((row + step, column)) for step in (-1, 1)))
            is_filled = any(neighbour.tree is found.tree for neighbour in neighbours)
            is_running = is_filled and any(ref.top.moves or ref.bottom.moves for ref in found.ranges)
            if row > header.row and header.heads(column - 1) and reads_table and not is_running:
                rows.setdefault(row, {})[column - 1] = found.is_sum
        for table in self._tables:
            top, left, bottom, right = table.area
            if table.has_totals and top <= header.row < bottom and header.wanted.keys() & range(left - 1, right):
                rows[bottom] = dict.fromkeys(range(left - 1, right), True)
        return rows


def _aggregate_in(tree: Node, column: int) -> _Aggregate | None:
    def is_own(node: Node) -> bool:
        return isinstance(node, Ref) and node.left.at(column) == node.right.at(column) == column

    core = tree
    while isinstance(core, Compound) and core.head in _WRAPPERS and core.arguments:
        core = core.arguments[0]
    own = [ref for ref in references(core) if is_own(ref)]
    parts = list(walk(core))
    calls = [part for part in parts if isinstance(part, Compound)]
    if len(own) < 2 and not any(ref.ranged for ref in own):
        return None
    is_only_own = all(isinstance(part, Compound | Literal) or is_own(part) for part in parts)
    if is_only_own and isinstance(core, Compound) and all(call.head in (*_SUMS, Op.ADD, Op.UNION) for call in calls):
        # =B2+B3 and =SUM(B2:B4)+10 may be the figures of real rows.
        return _Aggregate(tree, own, is_sum=core.head in _SUMS)
    if any(isinstance(c, Call) and c.name.startswith(_AGGREGATES) and any(map(is_own, c.arguments)) for c in calls):
        return _Aggregate(tree, own, is_sum=False)
    return None
