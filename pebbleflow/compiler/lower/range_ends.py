"""Settles where the fixed ranges over a sample end, when "all rows" is not their only reading."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.compiler.parse.references import Read, Use, reads_of
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.directives import AllRows, FixedRows
from pebbleflow.formula.tree import LAST, Bound, Ref
from pebbleflow.ir.program import Block, LengthGuard
from pebbleflow.values.addresses import address, quote_sheet

# For each block, what some of its references become.
RangeEnds = dict[Block, dict[Ref, Ref]]


def settle_range_ends(draft: CompileState) -> RangeEnds:
    ranges: dict[int, list[Read]] = defaultdict(list)
    for read in (read for sheet in draft.sheets for block in sheet.blocks for read in reads_of(block)):
        if _is_fixed_range(draft, read):
            ranges[read.ref.sheet].append(read)
    choices, ends = _choices(draft), RangeEnds()
    for index, reads in ranges.items():
        sample = _SampleRanges(draft, draft.sheets[index], reads)
        for read in reads:
            choice, short_by = choices.get(read.block), sample.rows_short(read)
            if isinstance(choice, FixedRows) and not read.ref.whole_columns:
                ends.setdefault(read.block, {})[read.ref] = read.ref
            elif choice and short_by:
                ref = replace(read.ref, top=Bound(read.area.top), bottom=Bound(LAST - short_by))
                ends.setdefault(read.block, {})[read.ref] = ref
            elif not choice and (doubt := sample.doubt_about(read)):
                sample.sheet.guards.append(doubt)
    return ends


def is_round(row: int) -> bool:
    """Whether it is a row that people type for "more than enough", such as 500, 1001 or 9999."""
    return row % 50 <= 1 or row % 100 == 99


def _is_fixed_range(draft: CompileState, read: Read) -> bool:
    """Whether it covers the same several rows of a table that varies, in every copy of its formula."""
    sheet, area, block = draft.sheets[read.ref.sheet], read.area, read.block
    table, own_table = sheet.varying_table, draft.sheets[block.sheet].table
    if not table or sheet.is_single or read.is_filled or read.use in (Use.POSITION, Use.ANCHOR):
        return False
    own_column = own_table.by_number.get(block.left) if own_table and block.in_table else None
    if own_table and own_column and block.bottom < own_table.first_row + own_column.leading_rows:
        return False
    is_under = bool(table.rows_under) and area.top > table.last_row
    return area.bottom > max(area.top, table.first_row - 1) and table.spans(area.left, area.right) and not is_under


def _choices(draft: CompileState) -> dict[Block, AllRows | FixedRows]:
    """A directive is for the formula that carries it, or else for those under it in its column."""
    choices: dict[Block, AllRows | FixedRows] = {}
    for sheet in draft.sheets:
        marks: list[tuple[AllRows | FixedRows, tuple[int, int]]] = [*sheet.marks(AllRows), *sheet.marks(FixedRows)]
        for choice, (row, column) in marks:
            below = [block for block in sheet.blocks if block.left <= column <= block.right and block.bottom >= row]
            blocks = [block for block in below if block.top <= row] or below
            if not blocks:
                fix = "Put it in a note on the formula, or on the header over it."
                draft.refuse(sheet.place(row, column), "This directive is for a formula, and there is none here.", fix)
            elif any(choices.setdefault(block, choice) != choice for block in blocks):
                draft.refuse(sheet.place(row, column), "The formula has both all-rows and fixed-rows.", "Keep one.")
    return choices


class _SampleRanges:
    """The fixed ranges over one table. Each is evidence of what the others mean."""

    def __init__(self, draft: CompileState, sheet: SheetState, reads: list[Read]) -> None:
        assert sheet.table
        self._draft, self.sheet, self._table = draft, sheet, sheet.table
        self._by_block: dict[Block, list[Read]] = defaultdict(list)
        for read in reads:
            self._by_block[read.block].append(read)
        self._evidence = list({(r.area, r.function, r.block.sheet): r for r in reads if r.use is Use.VALUE}.values())
        # Excel itself extends a range that ends with an Excel Table.
        self._excel_table_ends = {
            table.area.bottom - table.has_totals
            for table in sheet.stored.tables
            if table.area.top < self._table.first_row
        }

    def is_generous(self, read: Read) -> bool:
        return read.area.bottom > self._table.sample_end and (read.ref.whole_columns or is_round(read.area.bottom))

    def rows_short(self, read: Read) -> int:
        """How far before the last row it ends, if its formula also has it shifted down to there: C3:C9/C2:C8."""
        area, end = read.area, self._table.sample_end
        shifted = (end - area.bottom + area.top, end)
        has_twin = area.bottom < end and any(shifted == r.area[0::2] for r in self._by_block[read.block])
        return end - area.bottom if has_twin else 0

    def doubt_about(self, read: Read) -> LengthGuard | None:
        area, table = read.area, self._table
        if not area.top <= table.sample_end <= area.bottom or self.is_generous(read) or self._is_total(read):
            return None
        if self._starts_inside(read):
            why = "It starts inside the sample."
        elif other := next(self._contrasts(read), None):
            why = f"{self._place(other)} reads other rows, {self._text(other)}."
        else:
            return None
        cause = (
            f"{self._text(read)} may mean rows {area.top} to {area.bottom} whatever the data, "
            f"or row {area.top} to the last row. {why}"
        )
        fix = "Add a note to the cell: pebblestream:fixed-rows for the first, or pebblestream:all-rows for the second."
        # Where it ends past the sample, the two readings agree until the data gets there.
        most, ends_with_sample = area.bottom - table.first_row + 1, area.bottom == table.sample_end
        return LengthGuard(0, most, self._place(read), cause, fix, stops_adding=ends_with_sample)

    def _is_total(self, read: Read) -> bool:
        """Whether the table itself vouches for it: as its totals row, or as a whole column of an Excel Table."""
        is_own = read.block.sheet == self.sheet.index and read.block.top == self._table.totals_row
        return (is_own or read.area.bottom in self._excel_table_ends) and not self._starts_inside(read)

    def _starts_inside(self, read: Read) -> bool:
        columns = [column for column in self._table.columns if read.area.left <= column.number <= read.area.right]
        return read.area.top > self._table.first_row and not _opens_with(self._table, columns, read.area.top)

    def _contrasts(self, read: Read) -> Iterator[Read]:
        """The ranges near it that show windows, or a wider "all"."""
        if any(other.use is Use.LOOKUP and other.area[0::2] == read.area[0::2] for other in self._by_block[read.block]):
            return
        for other in self._evidence:
            shares_column = other.area.left <= read.area.right and read.area.left <= other.area.right
            if not shares_column and other.block.sheet != read.block.sheet:
                continue
            # Some functions are given whole columns out of habit, and others never are.
            is_habit = other.ref.whole_columns and other.function != read.function
            is_wider = other.area.bottom > read.area.bottom and not is_habit
            if is_wider or self._starts_inside(other) or other.area.bottom < self._table.sample_end:
                yield other

    def _place(self, read: Read) -> str:
        return self._draft.sheets[read.block.sheet].place(read.block.top, read.block.left)

    def _text(self, read: Read) -> str:
        top, left, bottom, right = read.area
        corners = [address(top, left), address(bottom, right)]
        shown = [corner.rstrip("0123456789") for corner in corners] if read.ref.whole_columns else corners
        return f"{quote_sheet(self.sheet.name)}!{':'.join(shown)}"


def _opens_with(table: FoundTable, columns: list[TableColumn], row: int) -> bool:
    """Whether the rows above this one are opening rows, and the table's regular formulas start here."""
    starts = [column.usual.top for column in table.calculated if column.usual and column.usual_cells > 1]
    return all(column.is_calculated for column in columns) and row in starts
