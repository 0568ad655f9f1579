"""Pass: find which tables each table reads row for row."""

from collections import defaultdict

from pebbleflow.compiler.parse.references import Read, Use, reads_of
from pebbleflow.compiler.state import CompileState, FoundTable, RowRead, SheetState, TableColumn
from pebbleflow.directives import WorkflowEach


def find_row_reads(draft: CompileState) -> None:
    for _, table in draft.tables:
        # A template's formulas go on under its sample.
        if typed_ends := [column.runs[-1].bottom for column in table.typed if _holds_data(column, table)]:
            table.sample_end = max(typed_ends)
    for sheet, table in draft.tables:
        sheet.row_reads = row_reads(draft, sheet, table)


def _holds_data(column: TableColumn, table: FoundTable) -> bool:
    is_filled_ahead = column.is_constant and column.cells == table.stored_rows and bool(table.calculated)
    return bool(column.runs) and not is_filled_ahead


def row_reads(draft: CompileState, sheet: SheetState, table: FoundTable) -> list[RowRead]:
    shifts: dict[int, dict[int, Read]] = defaultdict(dict)
    for read in filled_reads(table):
        source = draft.sheets[read.ref.sheet].table
        if source and read.ref.sheet != sheet.index and source.spans(read.area.left, read.area.right):
            for shift in _shifts(read, table, source):
                shifts[read.ref.sheet].setdefault(shift, read)
    found = []
    for index, reads in shifts.items():
        other = draft.sheets[index]
        if other.table and not _reads_settings(draft, sheet, table, other):
            reaches_end, shift = _last_row_shift(table, other.table, list(reads))
            found.append(RowRead(other, other.table.first_row - shift - table.first_row, reads[shift], reaches_end))
    return found


def _reads_settings(draft: CompileState, sheet: SheetState, table: FoundTable, source: SheetState) -> bool:
    """In a pebble that runs on each row, one row of formulas stays one row, whatever other values it reads."""
    is_plain = not source.marks(WorkflowEach) and not source.blocks and not source.is_transformed
    stays = is_plain and table.stored_rows == 1 and not sheet.has_row_directive
    return stays and any(other.marks(WorkflowEach) for other in draft.sheets)


def filled_reads(table: FoundTable) -> list[Read]:
    """The references of the formulas that fill the table's columns."""
    blocks = {
        column.usual.block: None
        for column in table.calculated
        if column.usual and column.usual.block and not column.usual.block.spreads and is_filled(column, table)
    }
    return [read for block in blocks for read in reads_of(block)]


def is_filled(column: TableColumn, table: FoundTable) -> bool:
    """Whether one formula fills most of the column. Of one or two rows, that cannot be told from the column."""
    if table.stored_rows <= 2 and column.usual_cells == 1:
        return table.stored_rows == 1 or any(other.usual_cells > 1 for other in table.calculated) or _opens(table)
    return column.usual_cells > 1 and column.usual_cells * 2 >= column.cells - column.leading_rows


def _opens(table: FoundTable) -> bool:
    """Whether two different rows are an opening row and the first of a series, and not two labelled figures."""
    varied = {column.number for column in table.typed if column.cells == 2 and not column.is_constant}
    blocks = [block for column in table.calculated if (block := column.runs[-1].block)]
    return not varied or any(
        read.ref.sheet == block.sheet and read.ref.top == (0, True) and read.area.left in varied
        for block in blocks
        for read in reads_of(block)
    )


def _shifts(read: Read, table: FoundTable, source: FoundTable) -> list[int]:
    """How far under the formula's own row lie the rows that it reads as it goes."""
    ref = read.ref
    if read.use is Use.POSITION or (read.use is Use.ANCHOR and not read.is_filled):
        return []
    shifts = [bound.number for bound in (ref.top, ref.bottom) if bound.moves]
    if read.is_filled or read.block.top > table.first_row + 1:
        return shifts
    # One copy does not show that it is meant to move, unless it takes a row near the start.
    if len(shifts) == 2 and not read.is_one_row:
        return []
    reach = read.block.top - table.first_row
    return [shift for shift in shifts if read.block.top + shift <= source.first_row + reach]


def _last_row_shift(table: FoundTable, source: FoundTable, shifts: list[int]) -> tuple[bool, int]:
    """Whether the table reads the sample's last row, and the shift that decides where it ends."""
    end, level = max(source.sample_end, source.first_row), source.first_row - table.first_row
    choices = [(table.first_row + shift <= end <= table.last_row + shift, shift) for shift in shifts]
    return max(choices, key=lambda it: (it[0], it[1] == level, table.last_row + it[1] == end, it[1]))
