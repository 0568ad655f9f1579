"""Which formulas give dates, in a workbook that a program wrote: Excel would have formatted those cells."""

from dataclasses import replace
from functools import cache

from pebbleflow.compiler.state import CompileState, SheetState, TableColumn
from pebbleflow.formula.tree import Bound, Call, Literal, Node, Op, Operation, Ref
from pebbleflow.workbook.formats import is_date_format

_GIVE_DATES = frozenset({"DATE", "EDATE", "EOMONTH", "TODAY", "NOW", "WORKDAY", "WORKDAY.INTL", "DATEVALUE"})
# The arguments of which the result is one.
_PICK = {
    "MIN": slice(None), "MAX": slice(None), "IFERROR": slice(None), "IFNA": slice(None), "IF": slice(1, None),
    "CHOOSE": slice(1, None), "IFS": slice(1, None, 2), "XLOOKUP": slice(2, 3), "LOOKUP": slice(-1, None),
    **dict.fromkeys(("INDEX", "MINIFS", "MAXIFS", "LARGE", "SMALL", "INT", "SINGLE"), slice(1)),
}  # fmt: skip
_DEEPEST = 40


class DateFinder:
    def __init__(self, draft: CompileState) -> None:
        self._draft = draft
        self._depth = 0
        self._column_holds_dates = cache(self._look_at_column)

    def is_unsaved_date(self, sheet: SheetState, column: TableColumn) -> bool:
        if not column.is_calculated or sheet.value(column.runs[-1].top, column.number) is not None:
            return False
        # A column of different figures has no one type.
        is_one_kind = column.usual_cells >= column.cells - 1 and (column.cells != 2 or column.is_constant)
        if not is_one_kind and not all(self._is_date(run.formula, run.top, column.number) for run in column.runs[1:]):
            return False
        return self._column_holds_dates(sheet.index, column.number)

    def _look_at_column(self, index: int, number: int) -> bool:
        sheet = self._draft.sheets[index]
        if not sheet.table or self._depth > _DEEPEST:
            return False
        runs = sheet.table.by_number[number].runs
        self._depth += 1
        found = any(
            is_date_format(sheet.cells[run.top, number].number_format)
            or self._is_date(run.formula, run.top, number, (index, number))
            for run in runs[:2]
            if (run.top, number) in sheet.cells
        )
        self._depth -= 1
        return found

    def _is_date(self, node: Node, row: int, column: int, own: tuple[int, int] | None = None) -> bool:
        if isinstance(node, Ref):
            sheet, top, left = self._draft.sheets[node.sheet], node.top.at(row), node.left.at(column)
            table = sheet.table
            if table and left in table.by_number and node.bottom.at(row) >= table.header_row:
                return (node.sheet, left) != own and self._column_holds_dates(node.sheet, left)
            return (top, left) in sheet.cells and is_date_format(sheet.cells[top, left].number_format)
        match node:
            case Call("VLOOKUP", (_, Ref() as area, Literal(float(place)), *_)):
                picked_column = Bound(area.left.at(column) + int(place) - 1)
                return self._is_date(replace(area, left=picked_column), row, column, own)
            case Operation(Op.ADD | Op.SUBTRACT as sign, operands):
                dated = [self._is_date(operand, row, column, own) for operand in operands]
                return sum(dated) == 1 and (sign is Op.ADD or dated[0])
            case Call(name, arguments):
                picked = arguments[_PICK.get(name, slice(0))]
                return name in _GIVE_DATES or any(self._is_date(argument, row, column, own) for argument in picked)
        return False
