"""Pass: give each table's columns a name, a type and a number format, from the sample and the formulas."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from pebbleflow.compiler.infer.number_uses import Area, NumberUses
from pebbleflow.compiler.infer.result import Fields, SizedTable, SizedTables
from pebbleflow.compiler.layout.result import TableColumn
from pebbleflow.compiler.log import Log
from pebbleflow.compiler.parse.result import ParsedSheet, ParsedWorkbook
from pebbleflow.directives.definitions import AsType
from pebbleflow.formula.tree import Bound, Call, Literal, Node, Op, Operation, Ref
from pebbleflow.names import name_key
from pebbleflow.values import CellError, ColumnType, Field
from pebbleflow.values.addresses import column_letters
from pebbleflow.workbook.formats import is_date_format
from pebbleflow.workbook.model import Cell, Rectangle

_TYPES: dict[type, ColumnType] = {float: ColumnType.NUMBER, str: ColumnType.TEXT, bool: ColumnType.BOOLEAN}
_ISO_DATE = "yyyy-mm-dd"
_GIVE_DATES = frozenset({"DATE", "EDATE", "EOMONTH", "TODAY", "NOW", "WORKDAY", "WORKDAY.INTL", "DATEVALUE"})
# The arguments of which the result is one.
_PICK = {
    "MIN": slice(None), "MAX": slice(None), "IFERROR": slice(None), "IFNA": slice(None), "IF": slice(1, None),
    "CHOOSE": slice(1, None), "IFS": slice(1, None, 2), "XLOOKUP": slice(2, 3), "LOOKUP": slice(-1, None),
    **dict.fromkeys(("INDEX", "MINIFS", "MAXIFS", "LARGE", "SMALL", "INT", "SINGLE"), slice(1)),
}  # fmt: skip
_DEEPEST = 40


def type_columns(parsed: ParsedWorkbook, tables: SizedTables, log: Log) -> Fields:
    dates = _DateFinder(parsed, tables)
    fields = {index: dict(sorted(_sample_fields(table, dates))) for index, table in tables.items()}
    numbers = NumberUses(parsed.workbook, parsed.stored, list(_transformed_together(parsed, tables, fields)))
    for index, table in tables.items():
        for number, field in fields[index].items():
            cells = _sample_cells(table, table.by_number[number])
            fields[index][number] = keeping_numbers(field, cells, numbers, index, _rows_of(table, number))
        fields[index] |= _declared_fields(table.sheet, fields[index], log)
    return fields


def _sample_fields(table: SizedTable, dates: "_DateFinder") -> Iterator[tuple[int, Field]]:
    uses: Counter[str] = Counter()
    # Supplied columns keep their names whatever is calculated beside them.
    for column in (*table.typed, *table.calculated):
        if not column.header and table.input and not column.is_calculated:
            continue
        name = column.header or f"Column {column_letters(column.number)}"
        uses[name.casefold()] += 1
        if (count := uses[name.casefold()]) > 1:
            name = f"{name} ({count})"
        cells = _sample_cells(table, column)
        field = field_of(name, cells)
        if _lists_different_figures(table, column, cells):
            field = Field(name)
        elif field.number_format == "General" and dates.is_unsaved_date(table.sheet, column):
            field = replace(field, type=ColumnType.DATE, number_format=_ISO_DATE)
        yield column.number, field


def _transformed_together(parsed: ParsedWorkbook, tables: SizedTables, fields: Fields) -> Iterator[list[Area]]:
    """The columns that have one name on a sheet and on those that its transforms read."""
    for sheet in parsed.sheets:
        by_name = defaultdict(list)
        for index in (sheet.index, *sheet.sources):
            for number, field in fields.get(index, {}).items():
                by_name[name_key(field.name)].append((index, _rows_of(tables[index], number)))
        yield from by_name.values()


def _rows_of(table: SizedTable, column: int) -> Rectangle:
    return Rectangle(table.first_row, column, max(table.first_row, table.last_row), column)


def keeping_numbers(field: Field, cells: Sequence[Cell], uses: NumberUses, sheet: int, area: Rectangle) -> Field:
    """A sample of `n/a` does not make text of what formulas use as numbers. Digits that were typed as text do."""
    is_calculated = field.type in (ColumnType.TEXT, ColumnType.BOOLEAN) and all(cell.formula for cell in cells)
    if is_calculated and uses.may_choose_number(sheet, area):
        return Field(field.name)
    if field.type is not ColumnType.TEXT or any(str(cell.value).strip().isdigit() for cell in cells):
        return field
    return Field(field.name) if uses.covers(sheet, area) else field


def _declared_fields(sheet: ParsedSheet, fields: Mapping[int, Field], log: Log) -> dict[int, Field]:
    declared: dict[int, ColumnType] = {}
    for placed, (row, number) in sheet.directives_of(AsType):
        if number not in fields:
            cause = f"{placed.type} is not on a column of the table."
            log.refuse(sheet.location(row, number), cause, "Put it on the column's header.")
        elif declared.setdefault(number, placed.type) is not placed.type:
            cause = f"The column is marked both {declared[number]} and {placed.type}."
            log.refuse(sheet.location(row, number), cause, "Keep one.")
    return {number: as_type(fields[number], wanted) for number, wanted in declared.items()}


def as_type(field: Field, wanted: ColumnType) -> Field:
    """It keeps its number format where that suits the type."""
    if field.type is wanted or (field.type is ColumnType.ANY and wanted is ColumnType.NUMBER):
        return replace(field, type=wanted)
    return Field(field.name, wanted, _ISO_DATE if wanted is ColumnType.DATE else "General")


def _lists_different_figures(table: SizedTable, column: TableColumn, cells: list[Cell]) -> bool:
    """An amount over a count over a share: no one format suits them."""
    is_list = not table.varies and column.usual_cells * 2 <= column.cells
    return is_list and len({cell.number_format for cell in cells if not isinstance(cell.value, str)}) > 1


def _sample_cells(table: SizedTable, column: TableColumn) -> list[Cell]:
    rows = range(table.first_row, max(table.sample_end, table.first_row) + 1)
    return [cell for row in rows if (cell := table.sheet.cells.get((row, column.number)))]


def field_of(name: str, cells: Sequence[Cell]) -> Field:
    telling = [cell for cell in cells if cell.value not in (None, "") and not isinstance(cell.value, CellError)]
    kinds = {type(cell.value) for cell in telling}
    numbers = [cell for cell in telling if type(cell.value) is float]
    formats = Counter(cell.number_format for cell in reversed(numbers or cells))
    code = next((code for code, _ in formats.most_common() if code != "General"), "General")
    dated = [is_date_format(code) for code in formats if code != "General"]
    if any(dated) and not all(dated):
        # Dates among amounts, as in a list of labelled figures: no one format suits them.
        return Field(name)
    is_calculated = any(cell.formula or cell.spilled for cell in cells)
    if any(dated) and (kinds <= {float} or (is_calculated and numbers)):
        is_mixed = is_calculated and formats["General"] > 0 and formats["General"] * 2 >= formats.total()
        return Field(name) if is_mixed else Field(name, ColumnType.DATE, code)
    if code == "@" and kinds <= {str}:
        return Field(name, ColumnType.TEXT, code)
    column_type = _TYPES.get(kinds.pop(), ColumnType.ANY) if len(kinds) == 1 else ColumnType.ANY
    return Field(name, column_type, code if column_type in (ColumnType.NUMBER, ColumnType.ANY) else "General")


class _DateFinder:
    """Which formulas give dates, in a workbook that a program wrote: Excel would have formatted those cells."""

    def __init__(self, parsed: ParsedWorkbook, tables: SizedTables) -> None:
        self._sheets, self._tables = parsed.sheets, tables
        self._depth = 0
        self._column_holds_dates = cache(self._look_at_column)

    def is_unsaved_date(self, sheet: ParsedSheet, column: TableColumn) -> bool:
        if not column.is_calculated or sheet.value(column.runs[-1].top, column.number) is not None:
            return False
        # A column of different figures has no one type.
        is_one_kind = column.usual_cells >= column.cells - 1 and (column.cells != 2 or column.is_constant)
        if not is_one_kind and not all(self._is_date(run.formula, run.top, column.number) for run in column.runs[1:]):
            return False
        return self._column_holds_dates(sheet.index, column.number)

    def _look_at_column(self, index: int, number: int) -> bool:
        sheet, table = self._sheets[index], self._tables.get(index)
        if not table or self._depth > _DEEPEST:
            return False
        runs = table.by_number[number].runs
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
            sheet, top, left = self._sheets[node.sheet], node.top.at(row), node.left.at(column)
            table = self._tables.get(node.sheet)
            if table and left in table.by_number and node.bottom.at(row) >= table.header_row:
                return (node.sheet, left) != own and self._column_holds_dates(node.sheet, left)
            return (top, left) in sheet.cells and is_date_format(sheet.cells[top, left].number_format)
        match node:
            case Call("VLOOKUP", (_, Ref() as area, Literal(float(number)), *_)):
                picked_column = Bound(area.left.at(column) + int(number) - 1)
                return self._is_date(replace(area, left=picked_column), row, column, own)
            case Operation(Op.ADD | Op.SUBTRACT as sign, operands):
                dated = [self._is_date(operand, row, column, own) for operand in operands]
                return sum(dated) == 1 and (sign is Op.ADD or dated[0])
            case Call(name, arguments):
                picked = arguments[_PICK.get(name, slice(0))]
                return name in _GIVE_DATES or any(self._is_date(argument, row, column, own) for argument in picked)
        return False
