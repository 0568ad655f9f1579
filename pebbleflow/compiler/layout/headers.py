"""Which rows of a sheet can be a table's header."""

from collections import Counter
from itertools import islice

from pebbleflow.compiler.layout.outline import SheetOutline
from pebbleflow.compiler.state import CompileState
from pebbleflow.formula.tree import Ref, references

_ROWS_EXAMINED = 50
_PLACEHOLDERS = frozenset({"n/a", "na", "-"})


def header_text(draft: CompileState, outline: SheetOutline, row: int, column: int) -> str | None:
    """The cell's text, if it can head a column: typed text, or a formula that only names the column."""
    sheet = outline.sheet
    value = sheet.value(row, column)
    if sheet.is_typed(row, column):
        return value.strip() or None if isinstance(value, str) else None
    block = outline.block_at(row, column)
    if block is None or block.spreads:
        return None
    if isinstance(ref := block.formula, Ref) and ref.sheet != sheet.index:
        source, (top, left) = draft.sheets[ref.sheet], (ref.top.at(row), ref.left.at(column))
        text = source.value(top, left)
        heads_a_column = (top - 1, left) not in source.cells and (top + 1, left) in source.cells
        if heads_a_column and isinstance(text, str):
            return text.strip() if _has_filled_column(outline, row, column) or block.right > block.left else None
    is_label = isinstance(value, str) and block.bottom == row and _has_filled_column(outline, row, column)
    return str(value).strip() or None if is_label and (row - 1, column) not in sheet.cells else None


def _has_filled_column(outline: SheetOutline, row: int, column: int) -> bool:
    below = outline.block_at(row + 1, column)
    return below is not None and below.bottom > row + 1 and any(ref.top.moves for ref in references(below.formula))


def header_texts(draft: CompileState, outline: SheetOutline, row: int, stretch: range) -> dict[int, str]:
    """The headers by column, or nothing if any cell of the stretch cannot be one."""
    texts = {}
    for column in stretch:
        if (text := header_text(draft, outline, row, column)) is None:
            return {}
        texts[column] = text
    return texts


def spanned_columns(draft: CompileState, outline: SheetOutline, row: int, stretch: range) -> list[int]:
    """The columns of the table that these texts would head, or none if they are a title.

    A few columns that adjoin the data may lack a header.
    """
    beside: Counter[int] = Counter()
    examined, previous = 0, row
    for below in islice(outline.rows_after(row), _ROWS_EXAMINED):
        touching = [s for s in outline.stretches(below) if s.start < stretch.stop and s.stop > stretch.start]
        if not touching:
            continue
        if examined and below > previous + 1 and len(stretch) > 1:
            break
        outside = [column for s in touching for column in s if column not in stretch]
        if all(header_texts(draft, outline, below, s) for s in touching):
            if not examined and (outside or _is_real_header(draft, outline, row, below, stretch)):
                return []
            if outside:
                if len(stretch) == 1:
                    return []
                break
        beside.update(
            column
            for column in outside
            if (row, column) not in outline.sheet.cells
            and not (column == stretch.stop and _is_remark(outline, below, column))
        )
        examined, previous = examined + 1, below
    unheaded = [column for column, count in beside.items() if count * 2 > examined]
    return sorted([*stretch, *unheaded]) if len(unheaded) < len(stretch) else []


def _is_real_header(draft: CompileState, outline: SheetOutline, row: int, below: int, stretch: range) -> bool:
    """Whether the text under a row of text is the header, and not the first row of data."""
    sheet = outline.sheet
    is_apart = below > row + 1
    if not is_apart and len(stretch) > 1:
        return False
    if (below + 1, stretch.start) in sheet.cells and not header_texts(draft, outline, below + 1, stretch):
        is_placeholder = str(sheet.value(below, stretch.start)).casefold() in _PLACEHOLDERS
        return is_apart or not (is_placeholder or below in outline.first_rows_taken)
    is_bold = any(sheet.cells[below, column].bold for column in outline.filled(below, stretch))
    is_stepped_over = below + 1 in outline.first_rows_taken and below not in outline.first_rows_read
    return is_bold or is_stepped_over or (is_apart and below not in outline.first_rows_read)


def _is_remark(outline: SheetOutline, row: int, column: int) -> bool:
    """Text that is typed beside a figure, and that nothing reads."""
    sheet = outline.sheet
    is_text = [sheet.is_typed(row, at) and isinstance(sheet.value(row, at), str) for at in (column - 1, column)]
    return is_text == [False, True] and not outline.is_column_read(column)
