"""Pass: let a column's first rows differ where its regular formula would reach above the data."""

from pebbleflow.compiler.state import CellRun, CompileState, FoundTable
from pebbleflow.formula.tree import references


def find_leading_rows(draft: CompileState) -> None:
    for _, table in draft.tables:
        for column in table.columns:
            regular = column.runs[-1] if column.runs else None
            # One copy could as well be the latest step of a range that keeps growing.
            if not regular or not regular.block or regular.bottom == regular.top:
                continue
            if table.first_row + 1 < regular.top <= _first_row_with_room(draft, table, regular, column.number):
                column.usual, column.usual_cells = regular, regular.bottom - regular.top + 1
                column.leading_rows, column.is_calculated = regular.top - table.first_row, True


def _first_row_with_room(draft: CompileState, table: FoundTable, regular: CellRun, column: int) -> int:
    """The first row in which the formula reads nothing above the data of any table."""
    rows = [table.first_row]
    for ref in references(regular.formula):
        source = draft.sheets[ref.sheet].table
        if source and source.spans(*sorted((ref.left.at(column), ref.right.at(column)))):
            rows += [source.first_row - bound.number for bound in (ref.top, ref.bottom) if bound.moves]
    return max(rows)
