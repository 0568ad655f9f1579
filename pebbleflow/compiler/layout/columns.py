"""Pass: tell each table's calculated columns from its typed ones, and find what fills each."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

from pebbleflow.compiler.layout.result import CellRun, FoundTable, TableColumn, Tables
from pebbleflow.compiler.parse.references import Use
from pebbleflow.compiler.parse.result import ParsedWorkbook
from pebbleflow.formula.tree import Call, Literal, Node, Ref, Unsupported, references, walk

_DIFFER_BY_CELL = frozenset({"ROW", "COLUMN", "RAND", "RANDBETWEEN", "RANDARRAY", "TODAY", "NOW", "INDIRECT", "CELL"})
_WORD = re.compile(r"[\w.]+")


def classify_columns(parsed: ParsedWorkbook, tables: Tables) -> Tables:
    names = {name for _, name in parsed.stored.names}
    return {index: _classified(tables, table, names) for index, table in tables.items()}


def _classified(tables: Tables, table: FoundTable, names: set[str]) -> FoundTable:
    formulas = _formula_runs(table)
    columns = [_with_runs(c, [*formulas[c.number], *_typed_runs(table, c.number)]) for c in table.columns]
    # =1/1.25 and =DATE(2025,1,31) are ways to type a value, if values are what the table holds.
    if any(column.cells and not column.is_calculated for column in columns):
        is_result = _is_result(replace(table, columns=columns))
        for at, column in enumerate(columns):
            if column.is_calculated and not (is_result and column.cells > 1) and _spells_values(column, names):
                columns[at] = replace(column, is_calculated=False)
    table = replace(table, columns=[_with_leading_rows(tables, table, column) for column in columns])
    # A template's formulas go on under its sample.
    typed_ends = [column.runs[-1].bottom for column in table.typed if _holds_data(column, table)]
    return replace(table, sample_end=max(typed_ends, default=table.last_row))


def _is_result(table: FoundTable) -> bool:
    """Whether it works through or adds up another sheet's rows, with no more than their labels typed."""
    return sum(not column.is_constant for column in table.typed) <= 1 and any(
        reference.use is Use.VALUE
        and (reference.is_filled or not reference.is_cell)
        and table.holds(reference.block.bottom, reference.block.left)
        for reference in table.sheet.outside_references
    )


def _spells_values(column: TableColumn, names: set[str]) -> bool:
    """A defined name is a reference too, even if it stands for a constant."""
    return all(
        spells_a_value(run.formula)
        and not (run.block and run.block.spreads and run.bottom > run.top)
        and not (run.block and run.block.source and names & set(_WORD.findall(run.block.source.text.upper())))
        for run in column.runs
    )


def spells_a_value(formula: Node) -> bool:
    """Whether it is only a way to type a constant, as =12*100 is."""
    return not any(
        isinstance(node, Ref | Unsupported) or (isinstance(node, Call) and node.name in _DIFFER_BY_CELL)
        for node in walk(formula)
    )


def _formula_runs(table: FoundTable) -> dict[int, list[CellRun]]:
    runs = defaultdict(list)
    for block in table.sheet.blocks:
        top, bottom = max(block.top, table.first_row), min(block.bottom, table.last_row)
        for column in range(block.left, block.right + 1) if top <= bottom else ():
            runs[column].append(CellRun(top, bottom, block.formula, block))
    return runs


def _typed_runs(table: FoundTable, column: int) -> list[CellRun]:
    runs: list[CellRun] = []
    for row in range(table.first_row, table.last_row + 1):
        if (cell := table.sheet.cells.get((row, column))) and not (cell.formula or cell.spilled):
            value = Literal(cell.value)
            if runs and runs[-1].bottom == row - 1 and runs[-1].formula == value:
                runs[-1] = CellRun(runs[-1].top, row, value, None)
            else:
                runs.append(CellRun(row, row, value, None))
    return runs


def _with_runs(column: TableColumn, runs: list[CellRun]) -> TableColumn:
    if not runs:
        return column
    runs, counts = sorted(runs, key=lambda run: run.top), Counter[Node]()
    for run in runs:
        counts[run.formula] += run.bottom - run.top + 1
    usual = max(runs, key=lambda run: (counts[run.formula], run.block is not None, run.top))
    column = replace(column, runs=runs, cells=counts.total(), usual=usual, usual_cells=counts[usual.formula])
    return replace(column, is_calculated=_is_calculated(column))


def _is_calculated(column: TableColumn) -> bool:
    formulas = [run for run in column.runs if run.block]
    if any(run.block and run.block.spreads and run.bottom > run.top for run in formulas):
        return True
    real = sum(run.bottom - run.top + 1 for run in formulas if not spells_a_value(run.formula))
    return bool(formulas) and (real * 2 >= column.cells - 1 and real > 0 or column.is_constant)


def _with_leading_rows(tables: Tables, table: FoundTable, column: TableColumn) -> TableColumn:
    """A column's first rows may differ where its regular formula would reach above the data."""
    regular = column.runs[-1] if column.runs else None
    # One copy could as well be the latest step of a range that keeps growing.
    if not regular or not regular.block or regular.bottom == regular.top:
        return column
    if not table.first_row + 1 < regular.top <= _first_row_with_room(tables, table, regular, column.number):
        return column
    cells, leading_rows = regular.bottom - regular.top + 1, regular.top - table.first_row
    return replace(column, usual=regular, usual_cells=cells, leading_rows=leading_rows, is_calculated=True)


def _first_row_with_room(tables: Tables, table: FoundTable, regular: CellRun, column: int) -> int:
    """The first row in which the formula reads nothing above the data of any table."""
    rows = [table.first_row]
    for ref in references(regular.formula):
        source = tables.get(ref.sheet)
        if source and source.spans(*sorted((ref.left.at(column), ref.right.at(column)))):
            rows += [source.first_row - bound.number for bound in (ref.top, ref.bottom) if bound.moves]
    return max(rows)


def _holds_data(column: TableColumn, table: FoundTable) -> bool:
    is_filled_ahead = column.is_constant and column.cells == table.stored_rows and bool(table.calculated)
    return bool(column.runs) and not is_filled_ahead
