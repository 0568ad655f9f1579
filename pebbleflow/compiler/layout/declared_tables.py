"""Pass: where `from` or `header-count` says which rows are headers, find the table by that."""

from collections.abc import Iterable

from pebbleflow.compiler.layout.extents import measure
from pebbleflow.compiler.layout.headers import header_text
from pebbleflow.compiler.layout.outline import SheetOutline
from pebbleflow.compiler.layout.periods import figure_header
from pebbleflow.compiler.layout.tables import look_under
from pebbleflow.compiler.parse.directives import in_source_order
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.directives import HeaderCount
from pebbleflow.directives.transforms import Transform
from pebbleflow.names import name_key

# A sheet made with `from` need not store its further header rows.
_MOST_EMPTY_HEADERS = 100


def find_declared_tables(draft: CompileState) -> None:
    for sheet in in_source_order(draft):
        is_marked = bool(sheet.marks(Transform, HeaderCount))
        if not (is_marked or (sheet.named_by and sheet.cells)):
            continue
        outline = SheetOutline(sheet)
        if not (found := _header(draft, outline) if is_marked else _header_with_figures(draft, outline)):
            continue
        row, columns = found
        sheet.header_rows = _declared_count(draft, sheet, row) or _inherited_count(outline, row, columns)
        first = row + sheet.header_rows
        numbers = [column.number for column in columns]
        extent = measure(outline, first - 1, numbers)
        may_go_on = sheet.is_transformed and not extent.totals_row
        last = _sample_end(outline, extent.last_row, numbers) if may_go_on else extent.last_row
        # An empty first row is one of the sample's if something reads it.
        first = first if first in outline.first_rows_read else extent.first_row
        table = FoundTable(row, first, last, columns, totals_row=extent.totals_row)
        table.has_neighbours = bool(sheet.table and sheet.table.has_neighbours and sheet.table.header_row == row)
        look_under(outline, table)
        sheet.table = table


def _header(draft: CompileState, outline: SheetOutline) -> tuple[int, list[TableColumn]] | None:
    """The row of text that carries the directive, unless that is a title over the table that was found."""
    sheet, table = outline.sheet, outline.sheet.table
    row, column = sheet.marks(Transform, HeaderCount)[0][1]
    stretches = outline.stretches(row) if (row, column) in sheet.cells else []
    stretch = next((stretch for stretch in stretches if column in stretch), range(0))
    texts = _names(draft, outline, row, stretch)
    if table and not (texts and all(texts.values()) and _is_mistaken(sheet, table, row, stretch)):
        row, columns = table.header_row, list(table.columns)
    elif texts and all(texts.values()):
        columns = [TableColumn(number, text) for number, text in texts.items()]
    else:
        return None
    # A formula need be stored only once, which elsewhere would make it a figure beside the table.
    while table and sheet.is_transformed and outline.block_at(table.first_row, beside := columns[-1].number + 1):
        if not (text := header_text(draft, outline, row, beside)):
            break
        columns.append(TableColumn(beside, text))
    return row, columns


def _names(draft: CompileState, outline: SheetOutline, row: int, columns: Iterable[int]) -> dict[int, str]:
    sheet = outline.sheet
    return {n: header_text(draft, outline, row, n) or figure_header(draft, sheet, row, n) for n in columns}


def _header_with_figures(draft: CompileState, outline: SheetOutline) -> tuple[int, list[TableColumn]] | None:
    """A source's first row, if it has a number in it and yet the sheets that read it use its names as headers."""
    sheet, row = outline.sheet, outline.rows[0]
    names = _names(draft, outline, row, outline.stretches(row)[0])
    if not all(names.values()) or not any(figure_header(draft, sheet, row, number) for number in names):
        return None
    used: set[str] = set()
    for reader in sheet.named_by:
        for _, (top, _) in reader.marks(Transform)[:1]:
            theirs = SheetOutline(reader)
            used.update(map(name_key, _names(draft, theirs, top, theirs.columns_in.get(top, [])).values()))
    found = {name_key(column.header) for column in sheet.table.columns} if sheet.table else set()
    if len(used & set(map(name_key, names.values()))) <= len(used & found):
        return None
    return row, [TableColumn(number, name) for number, name in names.items()]


def _is_mistaken(sheet: SheetState, table: FoundTable, row: int, stretch: range) -> bool:
    """Whether the found header is a title just over the marked row, or else a row of text under it."""
    if table.header_row <= row:
        return len(table.columns) == 1 and row == table.header_row + 1
    return len(table.columns) <= len(stretch) and (row + 1, stretch.start) in sheet.cells


def _sample_end(outline: SheetOutline, last: int, numbers: list[int]) -> int:
    """A row with gaps, as an outer join leaves, may look like a note. Left in place, it would count as data."""
    sheet = outline.sheet
    while filled := outline.filled(last + 1, numbers):
        if not all(sheet.is_typed(last + 1, n) and not outline.block_at(last, n) for n in filled):
            break
        last += 1
    return last


def _declared_count(draft: CompileState, sheet: SheetState, row: int) -> int | None:
    if not (marks := sheet.marks(HeaderCount)):
        return None
    count, where = marks[0][0].rows, sheet.place(*marks[0][1])
    last = max(row for row, _ in sheet.cells)
    if any(other.rows != count for other, _ in marks):
        draft.refuse(where, "The sheet has more than one header-count.", "Keep one.")
    elif row + count - 1 > last + _MOST_EMPTY_HEADERS * sheet.is_transformed:
        draft.refuse(where, f"The sheet ends at row {last}, before its {count:,} header rows do.", "Lower the count.")
        return 1
    return count


def _inherited_count(outline: SheetOutline, row: int, columns: list[TableColumn]) -> int:
    """That of the first source, unless this sheet's own sample begins where the further headers would be."""
    sheet = outline.sheet
    source = next((source for source in sheet.sources if source.table), None)
    if not source or not source.table or source.header_rows == 1:
        return 1
    rows = range(row + 1, row + source.header_rows)
    own = [(at, column.number) for at in rows for column in columns if (at, column.number) in sheet.cells]
    if any(at in outline.first_rows_read for at in rows) or not all(sheet.is_typed(*position) for position in own):
        return 1
    theirs = {text for line in source.further_headers(tuple(source.table.by_number)) for text in line}
    return source.header_rows if not own or any(sheet.value(*position) in theirs for position in own) else 1
