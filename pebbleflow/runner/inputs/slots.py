"""The rows of one file, DataFrame or dataset, with the column that names it where the binding adds one."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import TypedRows
from pebbleflow.io.source import OnUnreadable
from pebbleflow.ir.program import Input
from pebbleflow.names import name_key
from pebbleflow.runner.inputs.matching import Slot, Supply
from pebbleflow.values import Column, Table

_Item = TypeVar("_Item")


def supplied_chunks(slot: Slot, supply: Supply, input: Input, on_unreadable: OnUnreadable) -> Iterator[TypedRows]:
    sample = input.sample
    at = sample.position(slot.naming.name) if slot.naming else None
    if at is None or _has_own_names(slot, supply):
        yield from supply.sheet.chunks(sample.fields, input.further_headers, sample, on_unreadable)
        return
    own = Table(_without(sample.fields, at), _without(sample.columns, at))
    name = Column.of(_name_of(slot, supply))
    # A table that wants the name alone still needs some column to count its rows by.
    read = own if own.fields else Table.empty(slot.fields)
    further_headers = [_without(row, at) for row in input.further_headers if own.fields]
    for chunk in supply.sheet.chunks(read.fields, further_headers, read, on_unreadable):
        columns, names = chunk.table.columns[: len(own.fields)], name.take(np.zeros(len(chunk.table), np.int64))
        yield TypedRows(Table(sample.fields, (*columns[:at], names, *columns[at:])), chunk.source_rows)


def _has_own_names(slot: Slot, supply: Supply) -> bool:
    """A file given in place of the datasets may bring the column. A dataset that does leaves two readings."""
    assert slot.naming
    has_column = supply.sheet.has_columns([*slot.fields, slot.naming])
    if has_column and supply.dataset:
        raise PebbleflowError(
            f'It has a column "{slot.naming.name}" of its own, which is also the one that is to name the dataset.',
            place=supply.location,
            fix=f'Give "{slot.name}" another `column` under [inputs].',
        )
    return has_column


def _name_of(slot: Slot, supply: Supply) -> str:
    """Never the same key for two supplies, or they would be one group."""
    if supply.dataset:
        return supply.dataset.id
    names = [other.upload or (other.path.name if other.path else other.sheet.name) for other in slot.supplies]
    number = slot.supplies.index(supply)
    is_shared = list(map(name_key, names)).count(name_key(names[number])) > 1
    return f"{names[number]} ({number + 1})" if is_shared else names[number]


def _without(items: Sequence[_Item], at: int) -> tuple[_Item, ...]:
    return (*items[:at], *items[at + 1 :])
