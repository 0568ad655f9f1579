"""Lays the rows of inputs into a store."""

from collections.abc import Mapping

from pebbleflow.engine.storage.chunks import Chunk, Waiting
from pebbleflow.engine.storage.store import Store
from pebbleflow.formula.tree import LAST
from pebbleflow.ir.program import Input
from pebbleflow.values import NUMBER, Column, ColumnType, Field, Stack
from pebbleflow.values.calendar import DAYS_1900_TO_1904


def supply(store: Store, source: Input, rows: Stack) -> None:
    top, sizes = store.first_row(source.sheet), rows.sizes
    store.supplied[source.sheet] = rows
    # A formula that reads whole columns does not wait for the sheet's length.
    store.reach_past(source.sheet, int(sizes.max(initial=0)))
    for kind, column, values in zip(source.sample.fields, source.columns, rows.table.columns, strict=True):
        values = shift_dates(values, kind, -DAYS_1900_TO_1904 * store.program.date1904)
        store.put(source.sheet, column, Chunk.of(top, sizes, values), LAST)


def supply_base(store: Store, by_sheet: Mapping[int, Stack]) -> None:
    """All the inputs but the driving one, which is left to each batch."""
    for each in store.program.inputs:
        if each is store.program.driver:
            top = store.first_row(each.sheet)
            for column in each.columns:
                store.column(each.sheet, column).put(top, LAST, Waiting(top, LAST, None))
            continue
        supply(store, each, by_sheet[each.sheet])
        # A what-if may vary one of its cells.
        for column in each.columns:
            for block in (one for one in store.index.in_column(each.sheet, column) if one.in_table):
                store.column(each.sheet, column).put(block.top, block.top, Waiting(block.top, block.top, block))


def shift_dates(column: Column, kind: Field, days: int) -> Column:
    """Between the 1900 system of tables and a workbook's 1904 system. A time of day has no date to shift."""
    if not days or kind.type is not ColumnType.DATE:
        return column
    return Column(column.data + days * (column.mask(NUMBER) & (column.data >= 1)), column.kinds, column.texts)
