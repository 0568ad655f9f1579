"""Pass: tell each table's calculated columns from its typed ones, and find what fills each."""

import re
from collections import Counter, defaultdict

from pebbleflow.compiler.parse.references import Use
from pebbleflow.compiler.state import CellRun, CompileState, FoundTable, SheetState, TableColumn
from pebbleflow.formula.tree import Call, Literal, Node, Ref, Unsupported, walk

_DIFFER_BY_CELL = frozenset({"ROW", "COLUMN", "RAND", "RANDBETWEEN", "RANDARRAY", "TODAY", "NOW", "INDIRECT", "CELL"})
_WORD = re.compile(r"[\w.]+")


def classify_columns(draft: CompileState) -> None:
    for sheet, table in draft.tables:
        formulas = _formula_runs(sheet, table)
        for column in table.columns:
            runs = [*formulas[column.number], *_typed_runs(sheet, table, column.number)]
            column.runs = sorted(runs, key=lambda run: run.top)
            _find_usual(column)
            column.is_calculated = _is_calculated(column)
        # =1/1.25 and =DATE(2025,1,31) are ways to type a value, if values are what the table holds.
        if any(column.cells for column in table.typed):
            is_result = _is_result(sheet, table)
            for column in table.calculated:
                column.is_calculated = (is_result and column.cells > 1) or not _spells_values(draft, column)


def _is_result(sheet: SheetState, table: FoundTable) -> bool:
    """Whether it works through or adds up another sheet's rows, with no more than their labels typed."""
    return sum(not column.is_constant for column in table.typed) <= 1 and any(
        read.ref.sheet != sheet.index
        and read.use is Use.VALUE
        and (read.is_filled or not read.is_cell)
        and table.holds(read.block.bottom, read.block.left)
        for read in sheet.reads
    )


def _spells_values(draft: CompileState, column: TableColumn) -> bool:
    """A defined name is a reference too, even if it stands for a constant."""
    names = {name for _, name in draft.names}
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


def _formula_runs(sheet: SheetState, table: FoundTable) -> dict[int, list[CellRun]]:
    runs = defaultdict(list)
    for block in sheet.blocks:
        top, bottom = max(block.top, table.first_row), min(block.bottom, table.last_row)
        for column in range(block.left, block.right + 1) if top <= bottom else ():
            runs[column].append(CellRun(top, bottom, block.formula, block))
    return runs


def _typed_runs(sheet: SheetState, table: FoundTable, column: int) -> list[CellRun]:
    runs: list[CellRun] = []
    for row in range(table.first_row, table.last_row + 1):
        if (cell := sheet.cells.get((row, column))) and not (cell.formula or cell.spilled):
            value = Literal(cell.value)
            if runs and runs[-1].bottom == row - 1 and runs[-1].formula == value:
                runs[-1] = CellRun(runs[-1].top, row, value, None)
            else:
                runs.append(CellRun(row, row, value, None))
    return runs


def _find_usual(column: TableColumn) -> None:
    counts: Counter[Node] = Counter()
    for run in column.runs:
        counts[run.formula] += run.bottom - run.top + 1
    column.cells = counts.total()
    if column.runs:
        column.usual = max(column.runs, key=lambda run: (counts[run.formula], run.block is not None, run.top))
        column.usual_cells = counts[column.usual.formula]


def _is_calculated(column: TableColumn) -> bool:
    formulas = [run for run in column.runs if run.block]
    if any(run.block and run.block.spreads and run.bottom > run.top for run in formulas):
        return True
    real = sum(run.bottom - run.top + 1 for run in formulas if not spells_a_value(run.formula))
    return bool(formulas) and (real * 2 >= column.cells - 1 and real > 0 or column.is_constant)
