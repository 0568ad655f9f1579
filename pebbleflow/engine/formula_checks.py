"""Fails the executions in which a check's formula is not TRUE."""

from functools import partial

import numpy as np

from pebbleflow.engine.storage.column_reads import read_row, read_runs, used_rows
from pebbleflow.engine.storage.failures import Failure
from pebbleflow.engine.storage.store import Store
from pebbleflow.formula.tree import Ref, counts_from_last
from pebbleflow.ir.dependencies import Certainty, precedents_of
from pebbleflow.values import BOOLEAN, CellError, Scalar
from pebbleflow.values.addresses import address, column_letters, place
from pebbleflow.values.coerce import shown

_MOST_SHOWN = 6


def run_formula_checks(store: Store, sheet: int) -> None:
    rows = range(1, len(store.program.sheets[sheet].formula_checks) + 1)
    # All are read first, since this is tried again if one is not calculated yet.
    cells = {row: [read_row(store, sheet, column, None, row) for column in (1, 2)] for row in rows}
    for row, (values, _) in cells.items():
        is_true = values.mask(BOOLEAN) & (values.data == 1)
        store.fail(~is_true, partial(_describe, store, sheet, row), is_check=True)


def _describe(store: Store, sheet: int, row: int, execution: int) -> Failure:
    check, own = store.program.sheets[sheet].formula_checks[row - 1], np.array([execution])
    value, block = read_row(store, sheet, 1, own, row).item(), store.index.at(sheet, row, 1)
    assert block
    refs = dict.fromkeys(ref for ref, certainty in precedents_of(block.formula) if certainty is not Certainty.PICKED)
    read = ", ".join(_with_values(store, ref, own) for ref in refs)
    rank = read_row(store, sheet, 2, own, row).item()
    which = f" for its value number {rank:,.0f}" if isinstance(rank, float) and rank > 1 else ""
    where = f" in {check.place}" if check.place else ""
    summary = f"the check {check.text}{where} is {_shown(value)}{which}" + (f", with {read}" if read else "")
    return Failure(summary, cell=(sheet, row, 1) if isinstance(value, CellError) else None)


def _with_values(store: Store, ref: Ref, own: np.ndarray) -> str:
    top, bottom = (
        int(store.actual_rows(ref.sheet, row, own)[0]) if counts_from_last(row) else row
        for row in (ref.top.number, ref.bottom.number)
    )
    left, right = ref.left.number, ref.right.number
    first = place(store.program.sheets[ref.sheet].name, top, left)
    if (top, left) == (bottom, right):
        return f"{first} = {_shown(read_row(store, ref.sheet, left, own, top).item())}"
    values: list[Scalar] = []
    for column in (column for column in store.used_columns(ref.sheet) if left <= column <= right):
        height = min(bottom, int(np.max(used_rows(store, ref.sheet, column, own))), top + _MOST_SHOWN) - top + 1
        values += read_runs(store, ref.sheet, column, own, np.array([top]), np.array([max(height, 0)])).to_list()
    listed = [*map(_shown, values[:_MOST_SHOWN]), *["..."] * (len(values) > _MOST_SHOWN)]
    cells = f"{first}:{address(bottom, right)}"
    if ref.whole_columns:
        cells = f"{first.removesuffix('1')}:{column_letters(right)}"
    return f"{cells} = {{{', '.join(listed)}}}"


def _shown(value: Scalar) -> str:
    return "blank" if value is None else shown(value)
