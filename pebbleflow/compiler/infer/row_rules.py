"""Pass: decide what sets the number of rows of each table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pebbleflow.compiler.infer.array_columns import grows_with_data
from pebbleflow.compiler.infer.one_value import gives_one_value
from pebbleflow.compiler.infer.row_reads import filled_reads, row_reads
from pebbleflow.compiler.parse.directives import argument_cells
from pebbleflow.compiler.parse.references import Use
from pebbleflow.compiler.state import ROW_DIRECTIVES, CompileState, FoundTable, RowRead, SheetState
from pebbleflow.directives import AsType, CellReference, GenerateRows, HeaderCount, MatchRows, Stop, StopImmediate
from pebbleflow.directives.checks import CheckDirective
from pebbleflow.directives.transforms import Transform
from pebbleflow.formula.tree import Call, Compound, Literal, Node
from pebbleflow.ir.program import Follows, Generated, LengthGuard, Mode, RowRule, Spills, Stops, Supplied
from pebbleflow.workbook.model import FormulaKind, Position

# Functions whose results have as many rows as the data calls for.
ROW_MAKERS = frozenset({
    "FILTER", "UNIQUE", "SORT", "SORTBY", "SEQUENCE", "VSTACK", "HSTACK", "TOCOL", "DROP", "TAKE", "TRANSPOSE",
    "TEXTSPLIT", "SCAN", "MAP", "BYROW", "ANCHORARRAY", "CHOOSECOLS", "GROUPBY",
})  # fmt: skip
_MOST_ROWS_TO_STOP = 100_000
# The rule of a sheet whose transforms are yet to be planned, which takes the fields of its sources.
_UNPLANNED = Generated(Literal(0.0))


def choose_row_rules(draft: CompileState) -> None:
    for sheet in draft.sheets:
        if sheet.table:
            _apply_directives(draft, sheet, sheet.table)
        elif marks := sheet.marks(*ROW_DIRECTIVES):
            draft.refuse(
                sheet.place(*marks[0][1]),
                "This directive sets the rows of a table, and the sheet has none.",
                "Put a row of text headers over the formulas, with a header for every column.",
            )
        elif marks := sheet.marks(Transform, CheckDirective, HeaderCount, *(() if sheet.parameters else (AsType,))):
            cause = "This directive needs a table, and the sheet has none."
            draft.refuse(sheet.place(*marks[0][1]), cause, "Put it on a row of text headers, one for every column.")
    for sheet, table in draft.tables:
        if _spills(table, surely=True) and not sheet.varies:
            sheet.rows = Spills()
    _follow(draft)
    for sheet, table in draft.tables:
        if _spills(table, surely=False) and not sheet.varies and not sheet.is_single:
            sheet.rows = Spills()
    _follow(draft)
    while growing := [sheet for sheet, table in draft.tables if not sheet.varies and _has_array_rows(draft, table)]:
        for sheet in growing:
            sheet.rows = Spills()
        _follow(draft)
    for sheet, table in draft.tables:
        _add_other_sources(draft, sheet, table)
        _refuse_two_readings(draft, sheet, table)
        if sheet.index in draft.horizons:
            sheet.notices.append(
                f"It keeps all its {table.stored_rows:,} rows, since those past the data can change a result. "
                "Longer data is an error."
            )


def sources_of(rule: RowRule | None) -> tuple[tuple[int, int], ...]:
    """The sheets, with offsets, whose lengths the rule depends on."""
    if isinstance(rule, Stops):
        return sources_of(rule.within)
    return rule.sources if isinstance(rule, Follows) else ()


def has_directed_rows(draft: CompileState, sheet: SheetState) -> bool:
    """Whether a directive or a hint sets its length, or that of a sheet that it follows."""
    origins = (draft.sheets[index] for index in _origins(draft, sheet))
    return any(origin.has_row_directive or origin.is_transformed or origin.mode is Mode.EACH for origin in origins)


def _apply_directives(draft: CompileState, sheet: SheetState, table: FoundTable) -> None:
    rule: Follows | Generated | Supplied | None = None
    counts = sheet.marks(MatchRows, GenerateRows)
    if len({count for count, _ in counts}) > 1:
        draft.refuse(
            sheet.place(*counts[1][1]), "The sheet has more than one match-rows or generate-rows.", "Keep one."
        )
    if sheet.is_input:
        rule, sheet.mirrors_input, sheet.is_single = Supplied(), True, sheet.mode is Mode.EACH
        if sheet.index in draft.horizons:
            rule = Supplied(least=table.stored_rows)
            cause = f"Its formulas are filled down for {table.stored_rows:,} rows, and there are now {{rows}}."
            fix = "Fill them further down; or delete those under the sample, for a table that is as long as its data."
            sheet.guards.append(LengthGuard(0, table.stored_rows, sheet.name, cause, fix))
    elif sheet.is_transformed:
        rule, sheet.mirrors_input = _UNPLANNED, True
    if not sheet.mirrors_input:
        table.sample_end = table.last_row
    elif not any(column.cells for column in table.typed):
        table.sample_end = table.first_row - 1
    if sheet.is_transformed and counts:
        cause = "The sheet's rows come from its transforms, so they cannot also be matched or generated."
        draft.refuse(sheet.place(*counts[0][1]), cause, "Remove this: the formulas fill down to the transformed rows.")
        sheet.directives = [
            mark for mark in sheet.directives if not isinstance(mark.directive, MatchRows | GenerateRows)
        ]
    for match, position in sheet.marks(MatchRows)[:1]:
        rule = _matched(draft, sheet, match.sheet, position)
    for generate, position in sheet.marks(GenerateRows)[:1]:
        rule = _generated(draft, sheet, table, generate.count, position)
    sheet.rows = rule or sheet.rows
    if stops := sheet.marks(Stop, StopImmediate):
        _apply_stops(draft, sheet, table, stops, rule)


def _apply_stops(
    draft: CompileState,
    sheet: SheetState,
    table: FoundTable,
    stops: Sequence[tuple[object, Position]],
    within: Follows | Generated | Supplied | None,
) -> None:
    if stray := next((position for _, position in stops if position[1] not in table.by_number), None):
        draft.refuse(sheet.place(*stray), "stop is not on a column of the table.", "Put it on the header.")
        return
    marked, position = tuple(sorted({column for _, (_, column) in stops})), stops[-1][1]
    is_immediate = any(isinstance(stop, StopImmediate) for stop, _ in stops)
    if is_immediate and len(marked) > 1:
        fix = "Keep one, on a column that joins the conditions with OR."
        draft.refuse(sheet.place(*position), "stop-immediate cannot share a sheet with another stop.", fix)
    limits: list[Any] = [most for stop, _ in stops if (most := getattr(stop, "most", None))]
    if len(set(limits)) > 1 and not all(isinstance(most, int) for most in limits):
        draft.refuse(sheet.place(*position), "The stops take their limits from different places.", "Give one limit.")
        return
    most = _most(draft, sheet, min(set(limits), default=None), position)
    sheet.rows = Stops(marked[0], most, is_immediate, within, marked)
    if not sheet.mirrors_input:
        rows = range(table.first_row, table.last_row + 1)
        ends = (row for row in rows if any(sheet.value(row, column) is True for column in marked))
        table.sample_end = next(ends, table.last_row)


def _most(draft: CompileState, sheet: SheetState, most: int | CellReference | None, position: Position) -> int | Node:
    if not isinstance(most, CellReference):
        return most or _MOST_ROWS_TO_STOP
    cells = argument_cells(draft, sheet, [most], sheet.place(*position), sets_rows=True)
    return cells[most] if cells else _MOST_ROWS_TO_STOP


def _matched(draft: CompileState, sheet: SheetState, name: str, position: Position) -> Follows | None:
    source, where = draft.find_sheet(name), sheet.place(*position)
    if source is None:
        draft.refuse_sheet_name(where, name)
    elif source.table is None:
        draft.refuse(where, f'"{source.name}" has no table whose rows could be matched.', "Name a sheet with a table.")
    elif sheet.index in _origins(draft, source):
        draft.refuse(where, "match-rows leads back to this sheet.", "Name a sheet whose rows are set in another way.")
    else:
        return Follows(((source.index, 0),))
    return None


def _generated(
    draft: CompileState, sheet: SheetState, table: FoundTable, count: int | CellReference, position: Position
) -> Generated | None:
    if not isinstance(count, CellReference):
        rule, stored = Generated(Literal(float(count))), float(count)
    elif cells := argument_cells(draft, sheet, [count], sheet.place(*position), sets_rows=True):
        rule, source = Generated(cells[count]), draft.sheets[cells[count].sheet]
        stored = value if isinstance(value := source.value(count.row, count.column), float) else 0
    else:
        return None
    if stored >= 1:
        table.sample_end = min(table.last_row, table.first_row + int(stored) - 1)
    return rule


def _spills(table: FoundTable, *, surely: bool) -> bool:
    """Whether a dynamic array starts in the first row. Saved one row high, it may be any that can spill."""
    blocks = [column.runs[0].block for column in table.calculated if column.runs[0].top == table.first_row]
    arrays = [block for block in blocks if block and block.kind is FormulaKind.SPILL]
    if table.stored_rows > 1:
        return any(block.spreads and block.bottom > block.top for block in arrays)
    return any(_gives_rows(block.formula) if surely else not gives_one_value(block.formula) for block in arrays)


def _has_array_rows(draft: CompileState, table: FoundTable) -> bool:
    blocks = [column.runs[0].block for column in table.calculated]
    is_all_formulas = not any(column.cells for column in table.typed)
    return is_all_formulas and any(block and grows_with_data(draft, table, block) for block in blocks)


def _gives_rows(node: Node) -> bool:
    if isinstance(node, Call) and node.name not in ("IF", "IFERROR", "IFNA", "LET", "ROUND", "EDATE", "EOMONTH"):
        return node.name in ROW_MAKERS
    return isinstance(node, Compound) and any(map(_gives_rows, node.arguments))


def _follow(draft: CompileState) -> None:
    """Let tables follow those that vary, until none is left that would."""
    settled = {sheet for sheet, _ in draft.tables if sheet.varies and not sources_of(sheet.rows)}
    while True:
        before = len(settled)
        for sheet, table in draft.tables:
            if sheet not in settled and _settle(draft, sheet, table, settled):
                settled.add(sheet)
        if len(settled) == before:
            return


def _settle(draft: CompileState, sheet: SheetState, table: FoundTable, settled: set[SheetState]) -> bool:
    # The sample of what it reads may have turned out shorter than was stored.
    sheet.row_reads = row_reads(draft, sheet, table)
    if matched := sources_of(sheet.rows):
        source, offset = draft.sheets[matched[0][0]], 0
        if source.varies and source not in settled:
            return False
    elif sheet.index in draft.horizons:
        return False
    elif leads := _leads([read for read in sheet.leads if read.source in settled], table):
        source, offset = leads[0].source, leads[0].offset
        if source.is_single and table.stored_rows == 1:
            sheet.is_single = True
            return True
        sheet.rows = Follows(((source.index, offset),))
    else:
        return False
    sheet.mirrors_input = source.mirrors_input or source.is_single
    sheet.is_single = source.is_single and offset == 0
    if source.table:
        table.sample_end = min(table.sample_end, table.first_row + source.table.sample_rows + offset - 1)
    return source.varies or source.is_single


def _leads(reads: list[RowRead], table: FoundTable) -> list[RowRead]:
    """Of the sheets that are read row for row, those that must be as long as each other."""
    several = [read for read in reads if not read.source.is_single]
    long = [read for read in several if read.source.table and read.source.table.sample_rows > 1]
    if long and table.stored_rows > 1:
        return long
    return [read for read in several or reads if not read.read.in_opening_branch] or several or reads


def _origins(draft: CompileState, sheet: SheetState) -> set[int]:
    """The sheet, and all those whose lengths its own depends on."""
    waiting, seen = [sheet.index], set()
    while waiting:
        if (index := waiting.pop()) not in seen:
            seen.add(index)
            waiting += [source for source, _ in sources_of(draft.sheets[index].rows)]
    return seen


def _refuse_two_readings(draft: CompileState, sheet: SheetState, table: FoundTable) -> None:
    if table.stored_rows > 1 or not isinstance(sheet.rows, Follows) or sheet.marks(MatchRows):
        return
    lead, origins = draft.sheets[sheet.rows.sources[0][0]], _origins(draft, sheet)
    for read in filled_reads(table):
        ref, source = read.ref, draft.sheets[read.ref.sheet]
        is_whole = not read.is_one_row and read.use is not Use.POSITION and ref.top.moves == ref.bottom.moves
        if is_whole and source is not sheet and source.varies and origins & _origins(draft, source):
            draft.refuse(
                sheet.place(read.block.top, read.block.left),
                f'This one row reads the one sample row of "{lead.name}" both by row and as a whole, '
                "so it could be a summary or the first of many rows.",
                "Put pebblestream:generate-rows(1) on the header for a summary, "
                f'or pebblestream:match-rows("{lead.name}") for a row for each row.',
            )
            return


def _add_other_sources(draft: CompileState, sheet: SheetState, table: FoundTable) -> None:
    """All the sheets that a table reads row for row must be equally long."""
    if not isinstance(sheet.rows, Follows | Supplied):
        return
    sources = dict(sources_of(sheet.rows))
    others = [read for read in sheet.row_reads if read.source.varies and not read.source.is_single]
    for read in others:
        is_one_row = read.source.table is not None and read.source.table.sample_rows <= 1
        if is_one_row and (read.read.in_opening_branch or table.sample_rows > 1):
            continue
        if sheet.index not in _origins(draft, read.source):
            sources.setdefault(read.source.index, read.offset)
    if isinstance(sheet.rows, Follows):
        sheet.rows = Follows(tuple(sources.items()))
    elif sources:
        sheet.rows = replace(sheet.rows, equals=tuple(sources.items()))
