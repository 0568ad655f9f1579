"""Pass: decide which tables take supplied rows, which of those drives, and which are only looked up in."""

from pebbleflow.compiler.infer.driver import WORKFLOW_HINTS, choose_mode
from pebbleflow.compiler.infer.joined_lookups import is_joined_as_lookup
from pebbleflow.compiler.infer.row_reads import filled_reads, is_filled
from pebbleflow.compiler.layout.columns import spells_a_value
from pebbleflow.compiler.parse.references import Read, Use
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.directives import (
    GenerateRows,
    Hint,
    MatchRows,
    Stop,
    StopImmediate,
)
from pebbleflow.names import caseless
from pebbleflow.values.addresses import column_letters


def choose_inputs(draft: CompileState) -> None:
    followed = {
        row_read.source
        for sheet in draft.sheets
        for row_read in sheet.row_reads
        if sheet.leads or sheet.has_row_directive or row_read.read.is_filled
    }
    for sheet, table in draft.tables:
        sheet.is_input = _takes_rows(sheet, table)
    for sheet in draft.sheets:
        choose_mode(draft, sheet)
    free = [
        (sheet, table)
        for sheet, table in draft.tables
        if sheet.is_input
        and not (sheet in followed or sheet.is_matched or sheet.marks(*WORKFLOW_HINTS))
        and is_joined_as_lookup(draft, sheet)
    ]
    for sheet, table in free:
        readers = _data_readers(sheet, table)
        sheet.is_lookup = bool(readers or sheet.named_by) and all(read.use is Use.LOOKUP for read in readers)
    standing = [sheet for sheet, table in free if not sheet.named_by and _serves_other_input(draft, sheet, table)]
    if any(sheet.is_input and not sheet.is_lookup and sheet not in standing for sheet in draft.sheets):
        for sheet in standing:
            sheet.is_lookup = True
    for sheet, table in draft.tables:
        if sheet.is_lookup and not sheet.is_taken_whole and _is_irregular(draft, sheet, table):
            sheet.is_input = sheet.is_lookup = False
        if sheet.is_input:
            _check_headers(draft, sheet, table)
            _refuse_subtotals(draft, sheet, table)
        if sheet.is_input and table.has_neighbours:
            corner = sheet.place(table.header_row, table.columns[0].number)
            sheet.notices.append(f"Only the table at {corner} is supplied. The sheet's other tables stay as stored.")


def _data_readers(sheet: SheetState, table: FoundTable) -> list[Read]:
    """What reads the table's rows, apart from its own columns and its totals."""
    return [
        read
        for read in sheet.readers
        if (area := read.area).bottom >= table.first_row
        and read.use is not Use.POSITION
        and table.spans(area.left, area.right)
        and not (read.block.sheet == sheet.index and _is_in_or_under(table, read))
    ]


def _is_in_or_under(table: FoundTable, read: Read) -> bool:
    return read.block.top >= table.first_row and read.block.left in table.by_number


def _takes_rows(sheet: SheetState, table: FoundTable) -> bool:
    if not table.typed or sheet.marks(MatchRows, GenerateRows) or sheet.is_transformed:
        return False
    if sheet.marks(*WORKFLOW_HINTS):
        return True
    if sheet.marks(Stop, StopImmediate):
        return False
    if table.calculated:
        return _is_both(sheet, table)
    readers = [read for read in _data_readers(sheet, table) if not _reads_labelled_lines(sheet, table, read)]
    if _has_real_formulas(table) and not _are_incidental(sheet, table, readers):
        return False
    is_totalled = any(block.top == table.totals_row for block in sheet.blocks)
    is_argument = any(table.holds(*position) for position in sheet.arguments)
    return bool(readers or sheet.marks(Hint)) or sheet.is_matched or sheet.is_taken_whole or is_totalled or is_argument


def _reads_labelled_lines(sheet: SheetState, table: FoundTable, read: Read) -> bool:
    """Whether the table only labels a model's lines, and is swept up with their figures, as in SUM(6:6)."""
    area, labels = read.area, table.columns[0].number
    if len(table.columns) > 1 or read.is_filled or (area.top <= table.first_row and area.bottom >= table.last_row):
        return False
    rows = range(max(area.top, table.first_row), min(area.bottom, table.last_row) + 1)
    return not any(isinstance(sheet.value(row, labels), float) for row in rows) and any(
        labels < block.left <= area.right and block.top < rows.stop and block.bottom >= rows.start
        for block in sheet.blocks
    )


def _has_real_formulas(table: FoundTable) -> bool:
    return any(run.block and not spells_a_value(run.formula) for column in table.typed for run in column.runs)


def _are_incidental(sheet: SheetState, table: FoundTable, readers: list[Read]) -> bool:
    """Whether a few formulas among typed values are only how some of the sample was entered."""
    blocks = {run.block for column in table.typed for run in column.runs if run.block}
    reads_elsewhere = any(read.block in blocks and read.ref.sheet != sheet.index for read in sheet.reads)
    as_data = any(read.use is Use.VALUE and (read.is_filled or read.ref.top != read.ref.bottom) for read in readers)
    return (
        (as_data or sheet.is_taken_whole) and not reads_elsewhere and all(block.left == block.right for block in blocks)
    )


def _is_both(sheet: SheetState, table: FoundTable) -> bool:
    """Whether the typed columns are records for the formulas beside them, and not labels or constants."""
    typed = [column for column in table.typed if column.header]
    if not typed or not all(_is_uniform(column, table) for column in table.calculated):
        return False
    if sheet.leads and all(column.is_constant for column in typed):
        return False
    numbers = {column.number for column in typed}
    own = [read.area for read in filled_reads(table) if read.ref.sheet == sheet.index]
    own += [read.area for read in sheet.reads if read.block.spreads and read.ref.sheet == sheet.index]
    if any(area.left <= number <= area.right for area in own for number in numbers):
        return True
    if not any(column.cells for column in typed):
        return False
    reads_elsewhere = any(read.ref.sheet != sheet.index for read in sheet.reads)
    is_read = bool(_data_readers(sheet, table)) or sheet.is_taken_whole
    return bool(sheet.marks(Hint)) or (is_read and not reads_elsewhere)


def _is_uniform(column: TableColumn, table: FoundTable) -> bool:
    """One formula fills it, but for slips that are then reported."""
    if column.cells == 1 or is_filled(column, table):
        return True
    # A column of three rows, with an opening row and one slip, shows nothing by itself.
    return any(other.usual_cells == table.stored_rows > 1 for other in table.calculated) and table.stored_rows <= 3


def _serves_other_input(draft: CompileState, sheet: SheetState, table: FoundTable) -> bool:
    """Whether it holds settings, or the labels of a summary or a schedule, and not a run's data."""
    readers = _data_readers(sheet, table)
    if readers and all(read.use is Use.LOOKUP or (read.is_cell and not read.is_filled) for read in readers):
        return True
    if sheet.leads:
        return False
    sources = {draft.sheets[read.ref.sheet] for read in filled_reads(table) if read.use is Use.VALUE} - {sheet}
    return draft.driver in sources or (len(table.typed) == 1 and any(not source.parameters for source in sources))


def _is_irregular(draft: CompileState, sheet: SheetState, table: FoundTable) -> bool:
    """Whether a table that need not be supplied is better kept just as it is stored."""
    headers = [caseless(" ".join(column.header.split())) for column in table.typed]
    if table.has_neighbours or not all(headers) or len(set(headers)) < len(headers):
        return True
    if not table.calculated:
        return False
    # Tax bands end in a typed limit, a summary in a line for the rest, and a schedule has a few typed payments.
    for column in table.calculated:
        starts_apart = column.runs[0].top > table.first_row or column.runs[0].bottom == table.first_row
        if column.usual_cells < table.stored_rows - starts_apart:
            return True
    if sheet.outside_readers and all(read.use is Use.LOOKUP for read in sheet.outside_readers):
        return False
    is_dashboard = not draft.driver and not sheet.outside_readers and bool(sheet.formulas_outside(table))
    return is_dashboard or all(column.cells < table.stored_rows for column in table.typed)


def _check_headers(draft: CompileState, sheet: SheetState, table: FoundTable) -> None:
    """Supplied columns are found by header, so each needs its own."""
    seen = set()
    for column in table.typed:
        key, where = caseless(" ".join(column.header.split())), sheet.place(table.header_row, column.number)
        if key and key in seen:
            draft.refuse(where, f'The header "{column.header}" is there twice.', "Rename one of the columns.")
        elif not key and any(_picks(read, column.number) for read in sheet.readers):
            cause = f"Column {column_letters(column.number)} is read, but has no header to supply it by."
            draft.refuse(where, cause, "Type a header over it.")
        seen.add(key)


def _refuse_subtotals(draft: CompileState, sheet: SheetState, table: FoundTable) -> None:
    typed = {column.number for column in table.typed}
    for read in sheet.reads:
        row, column = read.block.top, read.block.left
        if table.holds(row, column) and column in typed and _sums_own_column(read):
            cause = "A subtotal lies among the sample rows, where supplied rows would take its place."
            draft.refuse(sheet.place(row, column), cause, "Remove it, and use SUMIFS on another sheet.")
            return


def _sums_own_column(read: Read) -> bool:
    return read.ref.sheet == read.block.sheet and read.ref.top != read.ref.bottom and _picks(read, read.block.left)


def _picks(read: Read, column: int) -> bool:
    return read.use is not Use.POSITION and read.area.left <= column <= read.area.right
