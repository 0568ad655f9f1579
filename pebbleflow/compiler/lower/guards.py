"""Pass: stop the executions whose lengths a formula was not written for."""

import re
from collections.abc import Iterator

from pebbleflow.compiler.infer.row_reads import filled_reads
from pebbleflow.compiler.infer.row_rules import ROW_MAKERS, sources_of
from pebbleflow.compiler.lower.counters import Counters
from pebbleflow.compiler.lower.growth import is_filled_down
from pebbleflow.compiler.parse.formulas import indirect_texts, named_in
from pebbleflow.compiler.parse.references import Read, Use, reads_of
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState
from pebbleflow.formula.tree import LAST, Call, Literal, Node, Op, Operation, Ref, references, uses, walk
from pebbleflow.ir.program import Block, Generated, LengthGuard, Stops
from pebbleflow.values.addresses import address, column_letters, quote_sheet
from pebbleflow.workbook.model import FormulaKind

_RANGE_END = re.compile(r":\$?[A-Za-z]{1,3}\$?(\d+)$")
_FILL_ACROSS = "Fill it across as far as the data goes; or lay the periods down a table, which grows with the data."


def guard_lengths(draft: CompileState) -> None:
    readers: dict[int, list[Read]] = {sheet.index: [] for sheet in draft.sheets}
    counters = Counters(draft)
    for sheet in draft.sheets:
        for block in sheet.blocks:
            _guard_indirect(draft, block)
            _guard_picks(draft, counters, block)
            for read in reads_of(block):
                if read.use is not Use.POSITION:
                    readers[read.ref.sheet].append(read)
                elif not read.ref.top.moves and read.function == "ROW":
                    _guard_row_number(draft, read)
    for sheet, table in draft.tables:
        if not sheet.varies:
            continue
        reads = [read for read in readers[sheet.index] if table.spans(read.area.left, read.area.right)]
        for read in reads:
            _guard_read(draft, counters, sheet, table, read)
        # The first few rows of a sorted sheet may be all that is wanted of it.
        is_used = sheet.is_transformed or bool(sheet.named_by) or bool(sheet.output and sheet.output.is_final)
        if sheet.mirrors_input and not sheet.is_single and not is_used:
            _guard_unread_rows(draft, sheet, table, reads)


def _place(draft: CompileState, block: Block) -> str:
    return draft.sheets[block.sheet].place(block.top, block.left)


def _is_idle(sheet: SheetState, block: Block) -> bool:
    """Whether it lies beside or under a table whose length varies, where nothing reads or shows it."""
    if not sheet.varies or block.in_table or sheet.arguments or (sheet.output and sheet.output.report):
        return False
    areas = (read.area for read in sheet.readers)
    return not any(
        a.top <= block.bottom and block.top <= a.bottom and a.left <= block.right and block.left <= a.right
        for a in areas
    )


def _guard_read(draft: CompileState, counters: Counters, sheet: SheetState, table: FoundTable, read: Read) -> None:
    block, ref, area = read.block, read.ref, read.area
    reader, rows, where = draft.sheets[block.sheet], table.sample_rows, _place(draft, block)
    moves = is_filled_down(block) and (ref.top.moves or ref.bottom.moves)
    if read.is_one_row and not moves:
        if sheet.is_single and table.first_row < area.top <= table.sample_end:
            cause = f'It reads row {area.top} of "{sheet.name}", which has only one row in each execution.'
            draft.refuse(where, cause, f"Read row {table.first_row}, or run the pebble on all rows or on groups.")
        elif rows > 1 and area.top == table.sample_end and not _is_idle(reader, block):
            _guard_last_row(sheet, table, read, where)
    elif sheet.is_single:
        return
    elif moves and not block.in_table and area.top < table.sample_end <= area.bottom:
        reach = area.bottom - table.first_row + 1
        cause = f'It is filled down for {reach:,} rows of "{sheet.name}", which now has {{rows}}.'
        sheet.guards.append(LengthGuard(rows if reach == rows else 0, reach, where, cause, _fix(reader, sheet)))
    elif block.kind is FormulaKind.ARRAY and block.spreads:
        if area.bottom >= table.sample_end and _is_as_long_as_its_data(read):
            reach = rows if ref.whole_columns else area.bottom - table.first_row + 1
            cause = f'This array formula covers {reach:,} rows of "{sheet.name}", which now has {{rows}}.'
            sheet.guards.append(LengthGuard(0, reach, where, cause, "Write a formula for one row, and fill it down."))
    elif (
        not reader.varies
        and reader is not sheet
        and area.bottom >= table.sample_end
        and _lists_rows(counters, read, rows)
    ):
        reach = block.bottom - block.top + 1
        cause = f'It lists rows of "{sheet.name}" one by one, and has room for {reach:,} of its {{rows}}.'
        sheet.guards.append(LengthGuard(0, reach, where, cause, _fix(reader, sheet)))


def _lists_rows(counters: Counters, read: Read, rows: int) -> bool:
    """Whether it sorts, filters or lists the distinct values of a range, and is filled down far enough for them all."""
    block = read.block
    reach = block.bottom - block.top + 1
    if block.spreads or not reach >= rows > 1:
        return False
    for call in (node for node in walk(block.formula) if isinstance(node, Call) and len(node.arguments) > 1):
        first, last = call.arguments[0], call.arguments[-1]
        if read.ref not in references(call):
            continue
        if call.name in ("SMALL", "LARGE", "AGGREGATE") and _counts_rows(counters, block, last):
            # A top ten of a shorter sample is still a top ten.
            return reach == rows or read.ref not in call.arguments
        if call.name == "MATCH" and _counts_rows(counters, block, first):
            return True
        is_listed_so_far = isinstance(first, Ref) and first.sheet == block.sheet and first.bottom == (-1, True)
        if call.name == "COUNTIF" and is_listed_so_far:
            return True
    return False


def _is_as_long_as_its_data(read: Read) -> bool:
    block, area = read.block, read.area
    makes_rows = uses(block.formula, ROW_MAKERS)
    return makes_rows or block.bottom - block.top == area.bottom - area.top > 0


def _fix(reader: SheetState, source: SheetState) -> str:
    if reader is source:
        return "Move the column next to the table, under a header of its own."
    table = "" if reader.table else "Make it a table with a row of text headers. "
    return (
        f'{table}Put pebblestream:match-rows("{source.name}") on the header of "{reader.name}" for a row for each '
        "row, or pebblestream:generate-rows(n) to keep it at n rows."
    )


def _guard_row_number(draft: CompileState, read: Read) -> None:
    sheet = draft.sheets[read.ref.sheet]
    table = None if sheet.is_single else sheet.varying_table
    if table and read.area.top == table.sample_end > table.first_row and table.spans(read.area.left, read.area.right):
        _guard_last_row(sheet, table, read, _place(draft, read.block))


def _guard_last_row(sheet: SheetState, table: FoundTable, read: Read, where: str) -> None:
    # An opening row may read its neighbour, which ends a sample of two.
    if read.block.in_table and read.ref.top.moves and table.sample_rows == 2:
        return
    column = read.area.left
    row, letters = table.sample_end, column_letters(column)
    name = quote_sheet(sheet.name)
    data = f"{name}!{letters}{table.first_row}:{letters}{row}"
    cause = (
        f"{name}!{address(row, column)} may mean row {row} or the last row: the sample has {table.sample_rows:,} "
        "rows, and now there are {rows}."
    )
    fix = (
        f"Write INDEX({data},ROWS({data})) for the last row, or INDEX({name}!{letters}:{letters},{row}) for row {row}."
    )
    sheet.guards.append(LengthGuard(table.sample_rows, table.sample_rows, where, cause, fix))


def _guard_picks(draft: CompileState, counters: Counters, block: Block) -> None:
    """Formulas that take row after row by number, with no reference that moves, reach only so far."""
    reader = draft.sheets[block.sheet]
    for sheet, row_zero, number in _picks(draft, block):
        table = sheet.varying_table
        for across in (True, False) if table and not sheet.is_single else ():
            numbers = counters.series(number, block, across=across) if across or not reader.varies else range(0)
            if table and numbers and (reach := row_zero + numbers.stop - table.first_row) >= table.sample_rows > 1:
                way, fix = ("across", _FILL_ACROSS) if across else ("down", _fix(reader, sheet))
                cause = (
                    f'It takes the rows of "{sheet.name}" by number, and is filled {way} for {reach:,} of its {{rows}}.'
                )
                least = reach if reach == table.sample_rows else 0
                sheet.guards.append(LengthGuard(least, reach, _place(draft, block), cause, fix))


def _picks(draft: CompileState, block: Block) -> Iterator[tuple[SheetState, int, Node]]:
    """For each pick by number: the sheet, the row that 0 would pick, and the number."""
    for node in walk(block.formula):
        match node:
            case Call("INDEX" | "OFFSET", (Ref() as ref, number, *_)) | Call("HLOOKUP", (_, Ref() as ref, number, *_)):
                sheet, (left, right) = draft.sheets[ref.sheet], (b.at(block.left) for b in (ref.left, ref.right))
                if sheet.table and sheet.table.spans(left, right):
                    yield sheet, ref.top.at(block.top) - (node.name != "OFFSET"), number
            case Call("INDIRECT", (Operation(Op.JOIN, (Literal(str(text)), number)),)):
                yield from ((sheet, 0, number) for sheet in named_in(draft, [text]) or [draft.sheets[block.sheet]])


def _counts_rows(counters: Counters, block: Block, node: Node) -> bool:
    return bool(numbers := counters.series(node, block)) and numbers.step == 1


def _guard_unread_rows(draft: CompileState, sheet: SheetState, table: FoundTable, reads: list[Read]) -> None:
    # What a table does with its own rows counts only if they then go somewhere.
    idle = {block for block in sheet.blocks if block.in_table or _is_idle(sheet, block)}
    reads = [read for read in reads if read.area.bottom >= table.first_row and read.block not in idle]
    if _mixes_rows(sheet, table) and not any(read.is_filled for read in reads):
        return
    rules = [draft.sheets[read.block.sheet].rows for read in reads]
    is_matched = any(index == sheet.index and not offset for s in draft.sheets for index, offset in sources_of(s.rows))
    if not reads or is_matched or any(isinstance(rule, Generated | Stops) for rule in rules):
        return
    if any(read.use is Use.ANCHOR for read in sheet.readers):
        return
    last = max(reads, key=lambda read: read.area.bottom)
    reader, where = draft.sheets[last.block.sheet], _place(draft, last.block)
    to_the_end = [read for read in reads if _reads_to_the_end(table, read)]
    if not to_the_end:
        reach = last.area.bottom - table.first_row + 1
        # Figures picked out of a sample are as in Excel for as long as nothing is added to it.
        by_row = any(row_read.source is sheet for row_read in reader.row_reads) and not sheet.is_lookup
        if not by_row and not sheet.is_input:
            return
        most = reach if by_row else max(reach, table.sample_rows)
        cause = f'Nothing reads "{sheet.name}" past row {last.area.bottom}, which holds row {reach:,} of its {{rows}}.'
        fix = f"Extend the range to the last sample row, row {table.sample_end}." if not last.is_one_row else ""
        sheet.guards.append(LengthGuard(0, most, where, cause, fix or _fix(reader, sheet)))
    elif sheet.is_input and min(read.area.top for read in reads) > table.first_row:
        cause = f'The formulas skip the first row of "{sheet.name}", so nothing would read it.'
        fix = f"Start them at row {table.first_row}. {_fix(reader, sheet)}"
        sheet.guards.append(LengthGuard(table.sample_rows, table.sample_rows, where, cause, fix))


def _mixes_rows(sheet: SheetState, table: FoundTable) -> bool:
    """Whether its rows read ranges or each other, so that one of them may stand for all."""
    for read in filled_reads(table):
        reads_neighbour = read.ref.sheet == sheet.index and read.ref.top.moves and read.ref.top.number != 0
        if read.use is Use.VALUE and (reads_neighbour or not read.is_one_row):
            return True
    return False


def _reads_to_the_end(table: FoundTable, read: Read) -> bool:
    if read.block.bottom == LAST and is_filled_down(read.block) and read.ref.bottom.moves:
        return True
    is_range = not read.is_one_row or (read.ref.ranged and table.sample_rows <= 1)
    moves = is_filled_down(read.block) and read.ref.bottom.moves
    return is_range and not moves and read.area.top <= max(table.sample_end, table.first_row) <= read.area.bottom


def _guard_indirect(draft: CompileState, block: Block) -> None:
    """A range spelt in text cannot grow."""
    for texts in indirect_texts(block):
        end = _RANGE_END.search(texts[0]) if len(texts) == 1 else None
        for sheet in named_in(draft, texts) or [draft.sheets[block.sheet]]:
            if end and (table := sheet.varying_table) and int(end[1]) >= table.sample_end:
                cause = f'INDIRECT("{texts[0]}") cannot grow, and "{sheet.name}" now has {{rows}} rows.'
                most = int(end[1]) - table.first_row + 1
                sheet.guards.append(LengthGuard(0, most, _place(draft, block), cause, "Use the range itself."))
