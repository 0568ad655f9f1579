"""Pass: find the sheets of labelled values that are read one cell at a time."""

import re
from collections import Counter

from pebbleflow.compiler.infer.column_types import as_type, field_of, keeping_numbers
from pebbleflow.compiler.infer.number_uses import NumberUses
from pebbleflow.compiler.infer.samples import in_1900_system
from pebbleflow.compiler.parse.references import Read, Use
from pebbleflow.compiler.state import CompileState, FoundTable, SheetState
from pebbleflow.directives import AsType, WorkflowEach, WorkflowGroup
from pebbleflow.formula.tree import Ref
from pebbleflow.ir.program import Parameter
from pebbleflow.messages import say
from pebbleflow.names import name_key
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, address
from pebbleflow.workbook.model import Position, Rectangle

_FARTHEST_LABEL = 3
_WHOLE_SHEET = Rectangle(1, 1, SHEET_ROWS, SHEET_COLUMNS)
_VALUE_HEADERS = frozenset({"value", "values", "setting", "input", "assumption"})
_LARGEST_OWN_RANGE = 100
_UNIT_HEADERS = frozenset({"unit", "units", "uom"})
_UNIT = re.compile(r"[\[(].*[\])]|[%$€£#].{0,6}|(eur|usd|gbp|chf)\b.{0,8}|days|months|years|per \w+", re.IGNORECASE)


def find_parameters(draft: CompileState) -> None:
    numbers = NumberUses(draft.workbook, draft.stored)
    for sheet in draft.sheets:
        if sheet.is_matched or sheet.has_row_directive or sheet.marks(WorkflowEach, WorkflowGroup):
            continue
        labels = {} if sheet.is_transformed or sheet.is_taken_whole else _settings(draft, sheet)
        if labels:
            _add_parameters(draft, numbers, sheet, labels)
            sheet.table = None
        if labels and any(read.use is Use.LOOKUP for read in sheet.readers):
            sheet.notices.append("Only its labelled values can be supplied. Its lookup tables stay as stored.")


def find_side_parameters(draft: CompileState) -> None:
    """Labelled values above or beside a table, or on a report, can be set too. They change no role."""
    numbers = NumberUses(draft.workbook, draft.stored)
    for sheet in draft.sheets:
        if sheet.parameters or not (sheet.varies or (sheet.output and sheet.output.report)):
            continue
        reads = [read for read in sheet.readers if read.is_cell and read.area.top == read.area.bottom]
        cells = {*sheet.arguments, *((r.area.top, r.area.left) for r in reads if r.area.left == r.area.right)}
        if table := sheet.table:
            cells = {(row, c) for row, c in cells if c not in table.by_number or row < table.header_row}
        typed = sorted(position for position in cells if sheet.is_typed(*position))
        labels = {at: label for at in typed if (label := _label_of(sheet, *at)) and not _heads_figures(sheet, *at)}
        _add_parameters(draft, numbers, sheet, labels)
        if sheet.parameters:
            names = ", ".join(f'"{parameter.field.name}"' for parameter in sheet.parameters)
            sheet.notices.append(say("{set} can change {}.", names))


def _heads_figures(sheet: SheetState, row: int, column: int) -> bool:
    """Whether it is one of a cross table's headings, or lies past a table's records, whose text is no label."""
    table = sheet.table
    if table and row >= table.header_row and (row, column - 1) not in sheet.cells:
        return True
    return any(
        read.block.sheet == sheet.index
        and read.block.right > read.block.left
        and not read.block.spreads
        and read.ref.left.moves
        and read.area.top == read.area.bottom == row
        and read.area.left <= column <= read.area.right
        for read in sheet.readers
    )


def _add_parameters(draft: CompileState, numbers: NumberUses, sheet: SheetState, labels: dict[Position, str]) -> None:
    uses = Counter(map(name_key, labels.values()))
    for position, label in labels.items():
        cell = sheet.cells[position]
        field = field_of(label if uses[name_key(label)] == 1 else f"{label} ({address(*position)})", [cell])
        field = keeping_numbers(field, [cell], numbers, sheet.index, Rectangle(*position, *position))
        for mark, _ in (mark for mark in sheet.marks(AsType) if mark[1][0] == position[0]):
            field = as_type(field, mark.type)
        stored = in_1900_system(draft.workbook, field, cell.value)
        sheet.parameters.append(Parameter(sheet.name, sheet.index, position, field, stored))


def _settings(draft: CompileState, sheet: SheetState) -> dict[Position, str]:
    """The label of each value that is read, if the sheet is one of parameters."""
    reads = [read for read in sheet.readers if read.use not in (Use.POSITION, Use.LOOKUP)]
    outside = [read for read in reads if read.block.sheet != sheet.index]
    if not (outside or sheet.arguments) or not _are_fixed_cells(draft, outside):
        return {}
    read_cells = {*sheet.arguments, *(cell for read in reads for cell in _cells_of(read))}
    typed = sorted(position for position in read_cells if sheet.is_typed(*position))
    labels = {position: label for position in typed if (label := _label_of(sheet, *position))}
    if len(labels) * 2 < sum(cell.formula is not None for cell in sheet.cells.values()):
        return {}
    if not (table := sheet.table):
        return labels
    lookups = [read.area for read in sheet.outside_readers if read.use is Use.LOOKUP]
    if _has_value_header(table, labels) or (_is_headed_by_a_setting(table, labels) and len(labels) > 1):
        # That a calculated INDIRECT might look anywhere does not make a lookup table of plain settings.
        lookups = [area for area in lookups if area != _WHOLE_SHEET]
    if any(table.spans(area.left, area.right) and area.bottom >= table.first_row >= area.top for area in lookups):
        # A lookup table with a rate beside it is still a table; a page of assumptions is not.
        labels = {position: label for position, label in labels.items() if not table.holds(*position)}
        return labels if len(labels) > 1 or table.has_neighbours else {}
    return {} if _is_data(draft, table, typed, labels, reads) else labels


def _are_fixed_cells(draft: CompileState, reads: list[Read]) -> bool:
    copies: Counter[tuple[int, int, Ref]] = Counter()
    for read in {(read.block, read.ref, read.use): read for read in reads}.values():
        if not read.is_cell:
            return False
        if read.ref.top.moves:
            copies[read.block.sheet, read.block.left, read.ref] += read.last_row - read.block.top + 1
    # In a list of different formulas, =Rates!B2 over =Rates!B3 only looks filled down.
    return not any(
        count > 1 and count * 2 > table.by_number[column].cells
        for (index, column, _), count in copies.items()
        if (table := draft.sheets[index].table) and column in table.by_number
    )


def _cells_of(read: Read) -> list[Position]:
    area = read.area
    rows, columns = range(area.top, area.bottom + 1), range(area.left, area.right + 1)
    if not read.is_cell and len(rows) * len(columns) > _LARGEST_OWN_RANGE:
        return []
    return [(row, column) for row in rows for column in columns]


def _label_of(sheet: SheetState, row: int, column: int) -> str:
    for left in range(column - 1, column - 1 - _FARTHEST_LABEL, -1):
        if (row, left) in sheet.cells and not _is_unit(sheet, row, left):
            label = sheet.value(row, left)
            return label.strip().rstrip(":").strip() if isinstance(label, str) and sheet.is_typed(row, left) else ""
    return ""


def _is_unit(sheet: SheetState, row: int, column: int) -> bool:
    """Whether it stands between a label and its value, and only says what the value is measured in."""
    text = sheet.value(row, column)
    if not isinstance(text, str) or not isinstance(sheet.value(row, column - 1), str):
        return False
    heading = sheet.table.by_number.get(column) if sheet.table else None
    return bool(_UNIT.fullmatch(text.strip())) or (heading is not None and name_key(heading.header) in _UNIT_HEADERS)


def _is_headed_by_a_setting(table: FoundTable, labels: dict[Position, str]) -> bool:
    """Whether what looked like a header is a setting whose value is text."""
    return any(row == table.header_row for row, _ in labels)


def _headers_over(table: FoundTable, labels: dict[Position, str]) -> set[str]:
    return {name_key(table.by_number[column].header) for row, column in labels if table.holds(row, column)}


def _has_value_header(table: FoundTable, labels: dict[Position, str]) -> bool:
    headers = _headers_over(table, labels)
    return len(headers) == 1 and headers <= _VALUE_HEADERS and not table.totals_row


def _is_data(
    draft: CompileState, table: FoundTable, typed: list[Position], labels: dict[Position, str], reads: list[Read]
) -> bool:
    """Whether a header over the cells heads records, and not a list of settings."""
    if _is_headed_by_a_setting(table, labels) or _has_value_header(table, labels):
        return False
    if any(column.usual_cells > 1 and column.usual_cells * 2 > column.cells for column in table.calculated):
        return True
    if any(read.area.top == table.totals_row for read in reads):
        return True
    if len(_headers_over(table, labels)) > 1 or any(table.holds(*at) and at not in labels for at in typed):
        return True
    for read in reads:
        area = read.area
        if not table.spans(area.left, area.right) or not area.top <= table.first_row <= area.bottom:
            continue
        if read.is_filled and area.bottom >= table.last_row and not isinstance(read.block.formula, Ref):
            return True
        will_move = table.stored_rows == 1 or draft.sheets[read.block.sheet].has_row_directive
        if (read.ref.top.moves and will_move) if read.is_cell else area.bottom >= table.last_row:
            return True
    return len(set(labels.values())) < len(labels)
