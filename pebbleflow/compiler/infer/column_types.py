"""Pass: give each table's columns a name, a type and a number format, from the sample and the formulas."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pebbleflow.compiler.infer.number_uses import Area, NumberUses
from pebbleflow.compiler.infer.unsaved_dates import DateFinder
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.directives import AsType
from pebbleflow.names import name_key
from pebbleflow.values import CellError, ColumnType, Field
from pebbleflow.values.addresses import column_letters
from pebbleflow.workbook.formats import is_date_format
from pebbleflow.workbook.model import Cell, Rectangle

_TYPES: dict[type, ColumnType] = {float: ColumnType.NUMBER, str: ColumnType.TEXT, bool: ColumnType.BOOLEAN}
_ISO_DATE = "yyyy-mm-dd"


def type_columns(draft: CompileState) -> None:
    dates = DateFinder(draft)
    for sheet, table in draft.tables:
        uses: Counter[str] = Counter()
        # Supplied columns keep their names whatever is calculated beside them.
        for column in (*table.typed, *table.calculated):
            if not column.header and sheet.is_input and not column.is_calculated:
                continue
            name = column.header or f"Column {column_letters(column.number)}"
            uses[name.casefold()] += 1
            if (count := uses[name.casefold()]) > 1:
                name = f"{name} ({count})"
            cells = _sample_cells(sheet, table, column)
            field = field_of(name, cells)
            if _lists_different_figures(sheet, column, cells):
                field = Field(name)
            elif field.number_format == "General" and dates.is_unsaved_date(sheet, column):
                field = replace(field, type=ColumnType.DATE, number_format=_ISO_DATE)
            sheet.fields[column.number] = field
        sheet.fields = dict(sorted(sheet.fields.items()))
    numbers = NumberUses(draft.workbook, draft.stored, list(_transformed_together(draft)))
    for sheet, table in draft.tables:
        for number, field in sheet.fields.items():
            cells = _sample_cells(sheet, table, table.by_number[number])
            sheet.fields[number] = keeping_numbers(field, cells, numbers, sheet.index, _rows_of(table, number))
        _declare_types(draft, sheet)


def _transformed_together(draft: CompileState) -> Iterator[list[Area]]:
    """The columns that have one name on a sheet and on those that its transforms read."""
    for sheet in draft.sheets:
        by_name = defaultdict(list)
        for each, table in ((each, each.table) for each in (sheet, *sheet.sources) if each.table):
            for number, field in each.fields.items():
                by_name[name_key(field.name)].append((each.index, _rows_of(table, number)))
        yield from by_name.values()


def _rows_of(table: FoundTable, column: int) -> Rectangle:
    return Rectangle(table.first_row, column, max(table.first_row, table.last_row), column)


def keeping_numbers(field: Field, cells: Sequence[Cell], uses: NumberUses, sheet: int, area: Rectangle) -> Field:
    """A sample of `n/a` does not make text of what formulas use as numbers. Digits that were typed as text do."""
    if field.type is not ColumnType.TEXT or any(str(cell.value).strip().isdigit() for cell in cells):
        return field
    return Field(field.name) if uses.covers(sheet, area) else field


def _declare_types(draft: CompileState, sheet: SheetState) -> None:
    declared: dict[int, ColumnType] = {}
    for mark, (row, number) in sheet.marks(AsType):
        if number not in sheet.fields:
            cause = f"{mark.type} is not on a column of the table."
            draft.refuse(sheet.place(row, number), cause, "Put it on the column's header.")
        elif declared.setdefault(number, mark.type) is not mark.type:
            cause = f"The column is marked both {declared[number]} and {mark.type}."
            draft.refuse(sheet.place(row, number), cause, "Keep one.")
        else:
            sheet.fields[number] = as_type(sheet.fields[number], mark.type)


def as_type(field: Field, wanted: ColumnType) -> Field:
    """It keeps its number format where that suits the type."""
    if field.type is wanted or (field.type is ColumnType.ANY and wanted is ColumnType.NUMBER):
        return replace(field, type=wanted)
    return Field(field.name, wanted, _ISO_DATE if wanted is ColumnType.DATE else "General")


def _lists_different_figures(sheet: SheetState, column: TableColumn, cells: list[Cell]) -> bool:
    """An amount over a count over a share: no one format suits them."""
    is_list = not sheet.varies and column.usual_cells * 2 <= column.cells
    return is_list and len({cell.number_format for cell in cells if not isinstance(cell.value, str)}) > 1


def _sample_cells(sheet: SheetState, table: FoundTable, column: TableColumn) -> list[Cell]:
    rows = range(table.first_row, max(table.sample_end, table.first_row) + 1)
    return [cell for row in rows if (cell := sheet.cells.get((row, column.number)))]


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
