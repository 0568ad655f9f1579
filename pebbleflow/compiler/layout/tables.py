"""Pass: find the table of each sheet. What lies above, beside and under it is no part of it."""

from collections.abc import Iterator
from itertools import islice

from pebbleflow.compiler.layout.extents import measure, stands_over_data
from pebbleflow.compiler.layout.headers import header_texts, spanned_columns
from pebbleflow.compiler.layout.outline import SheetOutline
from pebbleflow.compiler.layout.periods import period_headers
from pebbleflow.compiler.parse.references import Read, Use
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.workbook.model import ExcelTable

# Past these, a sheet is a collection of things, and not one table with something beside it.
_MOST_TABLES = 20
_MOST_STRETCHES = 2000


def find_tables(draft: CompileState) -> None:
    for sheet in draft.sheets:
        if not sheet.cells:
            continue
        outline = SheetOutline(sheet)
        found = [_of_excel_table(outline, table) for table in sheet.stored.tables if table.has_header]
        others = islice(_by_headers(draft, outline), _MOST_TABLES)
        found += [table for table in others if not any(_collide(table, known) for known in found)]
        if not found:
            continue
        table = max(found, key=lambda table: _standing(sheet, table))
        table.has_neighbours = any(other is not table and other.stored_rows > 1 for other in found)
        look_under(outline, table)
        sheet.table = table
    has_records = any(_holds_records(sheet, table) for sheet, table in draft.tables)
    for sheet in draft.sheets:
        if sheet.cells and not (sheet.table and len(sheet.table.columns) > 1 and sheet.table.stored_rows):
            _try_periods(draft, SheetOutline(sheet), takes_rows=not has_records)


def _try_periods(draft: CompileState, outline: SheetOutline, *, takes_rows: bool) -> None:
    """Periods head a model's lines as often as a table, so they count only over rows that are all treated alike."""
    sheet = outline.sheet
    stretches = ((row, stretch) for row in outline.rows for stretch in outline.stretches(row))
    for row, stretch in islice(stretches, _MOST_STRETCHES):
        if texts := period_headers(draft, outline, row, stretch):
            table = _measured(outline, row, [TableColumn(number, texts[number]) for number in stretch])
            if _copies_rows(outline, table) or (takes_rows and _holds_only_records(outline, table)):
                look_under(outline, table)
                sheet.table = table
            return


def _holds_records(sheet: SheetState, table: FoundTable) -> bool:
    """Whether it has typed cells that are worked through or added up."""
    return any(
        read.use is Use.VALUE
        and read.area.top <= table.first_row < table.last_row <= read.area.bottom
        and table.holds(table.last_row, read.area.left)
        and sheet.is_typed(table.first_row, read.area.left)
        for read in sheet.readers
    )


def _holds_only_records(outline: SheetOutline, table: FoundTable) -> bool:
    return (
        _holds_records(outline.sheet, table)
        and _is_filled_throughout(outline, table)
        and not any(table.holds(*position) for position in outline.picked)
    )


def _copies_rows(outline: SheetOutline, table: FoundTable) -> bool:
    """Whether even its labels come row for row from another sheet."""
    sheet, labels = outline.sheet, outline.block_at(table.first_row, table.columns[0].number)
    copies = any(read.block is labels and read.is_filled and read.ref.sheet != sheet.index for read in sheet.reads)
    return copies and _is_filled_throughout(outline, table)


def _is_filled_throughout(outline: SheetOutline, table: FoundTable) -> bool:
    blocks = (block for block in outline.sheet.blocks if table.holds(block.bottom, block.left))
    return all(block.top <= table.first_row + 1 and block.bottom == table.last_row for block in blocks)


def _collide(one: FoundTable, other: FoundTable) -> bool:
    share_rows = one.header_row <= other.last_row + 1 and other.header_row <= one.last_row
    return share_rows and one.spans(other.columns[0].number, other.columns[-1].number)


def look_under(outline: SheetOutline, table: FoundTable) -> None:
    sheet, columns = outline.sheet, list(table.by_number)
    for row in outline.rows_after(table.last_row):
        if filled := outline.filled(row, columns):
            table.rows_under.append(row)
            is_note = len(filled) == 1 and isinstance(sheet.value(row, filled[0]), str)
            if not is_note and not table.figures_from:
                table.figures_from = row


def _of_excel_table(outline: SheetOutline, table: ExcelTable) -> FoundTable:
    area = table.area
    columns = [TableColumn(area.left + index, name.strip()) for index, name in enumerate(table.columns)]
    # Filled down beside an Excel Table, a column is one of its columns in all but name.
    while (block := outline.block_at(area.top + 1, beside := columns[-1].number + 1)) and block.bottom > block.top:
        header = outline.sheet.value(area.top, beside)
        columns.append(TableColumn(beside, header.strip() if isinstance(header, str) else ""))
    numbers = [column.number for column in columns]
    rows = range(area.top + 1, area.bottom + (not table.has_totals))
    last = next((row for row in reversed(rows) if outline.filled(row, numbers)), area.top)
    extent = measure(outline, area.top, numbers)
    if not table.has_totals and extent.totals_row == last:
        last = extent.last_row
    totals_row = area.bottom if table.has_totals else extent.totals_row
    first = area.top + 1 + stands_over_data(outline, area.top + 1, numbers)
    return FoundTable(area.top, first, last, columns, totals_row=totals_row)


def _by_headers(draft: CompileState, outline: SheetOutline) -> Iterator[FoundTable]:
    taken_to: dict[int, int] = {}
    free = (
        (row, stretch)
        for row in outline.rows
        for stretch in outline.stretches(row)
        if all(taken_to.get(column, 0) < row for column in stretch)
    )
    for row, stretch in islice(free, _MOST_STRETCHES):
        if not (table := _table_under(draft, outline, row, stretch)):
            continue
        for other in outline.stretches(row):
            more = _table_under(draft, outline, row, other) if other.start > stretch.start else None
            if more and _are_one(outline.sheet, table, more):
                columns = sorted((more.by_number | table.by_number).values(), key=lambda column: column.number)
                table = _measured(outline, row, columns)
        taken_to.update(dict.fromkeys(table.by_number, table.totals_row or table.last_row))
        yield _without_side_cells(outline, table)


def _table_under(draft: CompileState, outline: SheetOutline, row: int, stretch: range) -> FoundTable | None:
    if not (texts := header_texts(draft, outline, row, stretch)):
        return None
    numbers = spanned_columns(draft, outline, row, stretch)
    table = _measured(outline, row, [TableColumn(n, texts.get(n, "")) for n in numbers]) if numbers else None
    return None if table and _is_headed_by_a_setting(outline, table) else table


def _is_headed_by_a_setting(outline: SheetOutline, table: FoundTable) -> bool:
    """Whether it is a report's `Region | North`, over labelled figures that each depend on the choice."""
    sheet, row = outline.sheet, table.header_row
    if len(table.columns) != 2 or table.stored_rows < 2:
        return False
    label, choice = table.by_number
    if (row, label) in outline.picked or (row, choice) not in outline.picked:
        return False
    figures = [outline.block_at(below, choice) for below in range(table.first_row, table.last_row + 1)]
    reads_choice = any(read.block in figures and read.area[:2] == (row, choice) for read in sheet.reads)
    return reads_choice and all(block is None or block.top == block.bottom for block in figures)


def _measured(outline: SheetOutline, header_row: int, columns: list[TableColumn]) -> FoundTable:
    extent = measure(outline, header_row, [column.number for column in columns])
    return FoundTable(header_row, extent.first_row, extent.last_row, columns, totals_row=extent.totals_row)


def _readers(sheet: SheetState, table: FoundTable) -> list[Read]:
    """What reads the table's data from outside the table."""
    return [
        read
        for read in sheet.readers
        if _overlaps(table, read) and not (read.block.sheet == sheet.index and _is_in(table, read))
    ]


def _overlaps(table: FoundTable, read: Read) -> bool:
    area = read.area
    reaches = area.bottom >= table.first_row and area.top <= max(table.last_row, table.first_row)
    return reaches and table.spans(area.left, area.right)


def _is_in(table: FoundTable, read: Read) -> bool:
    return table.holds(read.block.top, read.block.left)


def _are_one(sheet: SheetState, left: FoundTable, right: FoundTable) -> bool:
    """Whether an empty column between two sets of headers is only a spacer."""
    if any(number in left.by_number for number in right.by_number):
        return True
    of_left, of_right = _readers(sheet, left), _readers(sheet, right)
    for readers, other in ((of_left, right), (of_right, left)):
        for read in readers:
            same_row = read.is_one_row and read.ref.top == (0, True) and (read.is_filled or left.stored_rows == 1)
            if same_row and read.block.sheet == sheet.index and _is_in(other, read):
                return True
    if any(read.is_filled for read in of_left) and any(read.is_filled for read in of_right):
        return True
    if (left.first_row, left.last_row) != (right.first_row, right.last_row):
        return False
    summarises = any(read.block.sheet == sheet.index and _is_in(right, read) for read in of_left)
    consulted = [
        read.use is Use.LOOKUP or (read.is_cell and not read.ref.top.moves and sheet.index == read.block.sheet)
        for read in of_right
    ]
    return not summarises and not (consulted and all(consulted))


def _without_side_cells(outline: SheetOutline, table: FoundTable) -> FoundTable:
    """A label with one cell under it, hard against a longer table, is no column."""
    columns, row = list(table.columns), table.first_row
    rest = range(row + 1, table.last_row + 1)
    while len(columns) > 1 and rest:
        number = columns[-1].number
        is_lone = (row, number) in outline.sheet.cells and not any((r, number) in outline.sheet.cells for r in rest)
        if not is_lone or not _stands_apart(outline, row, number):
            break
        columns.pop()
    return FoundTable(table.header_row, row, table.last_row, columns, totals_row=table.totals_row)


def _stands_apart(outline: SheetOutline, row: int, column: int) -> bool:
    sheet = outline.sheet
    if block := outline.block_at(row, column):
        reads = [read for read in sheet.reads if read.block is block]
        return not block.spreads and any(read.ref.top != read.ref.bottom for read in reads)
    return (row, column) in outline.picked


def _standing(sheet: SheetState, table: FoundTable) -> tuple[int, ...]:
    """Of several tables, the sheet's own is the one that is marked, or else worked through, or else added up."""
    is_marked = any(
        table.header_row - 1 <= row <= table.header_row and column in table.by_number
        for row, column in (mark.position for mark in sheet.directives)
    )
    is_filled = any(read.is_filled and _is_in(table, read) and read.ref.sheet != sheet.index for read in sheet.reads)
    readers = _readers(sheet, table)
    is_worked = is_filled or any(read.is_filled for read in readers)
    is_aggregated = any(read.use is Use.VALUE and not read.is_one_row for read in readers)
    is_title = table.stored_rows == 0 and len(table.columns) == 1
    is_declared = any(known.area.top == table.header_row for known in sheet.stored.tables)
    return not is_title, is_marked, is_worked, is_aggregated, is_declared, (table.stored_rows + 1) * len(table.columns)
