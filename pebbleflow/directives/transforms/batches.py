"""What every step needs. A Stack that is the same for all executions keeps its one segment as long as it can."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pebbleflow.directives.batch import Arguments, Fault, Tables
from pebbleflow.directives.transforms.codes import Codes
from pebbleflow.limits import TRANSFORM_ROWS
from pebbleflow.memory import budget
from pebbleflow.values import (
    BOOLEAN,
    ERROR,
    TEXT,
    Column,
    Field,
    Floats,
    Ints,
    Mask,
    Stack,
    Table,
    segments,
)
from pebbleflow.values.coerce import blank_if_empty, shown
from pebbleflow.values.room import CELL_BYTES, narrow_to_fit


@dataclass
class TransformBatch:
    tables: Tables
    arguments: Arguments
    executions: int
    faults: list[Fault] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    # How many key columns have had their spellings compared. It tells their warnings apart.
    compared_keys: int = 0

    def read(self, sheet: str, headers: Sequence[str]) -> Stack:
        stack = self.tables[sheet]
        columns = tuple(stack.table[header].broadcast(len(stack.table)) for header in headers)
        return Stack(Table(tuple(map(Field, headers)), columns), stack.offsets)

    def refuse(self, offsets: Ints, rows: Mask, describe: Callable[[int], tuple[str, str]]) -> None:
        """Fail each execution that has one of these rows, with the cause and the fix for its first."""
        if rows.any():
            first = np.broadcast_to(segments.first_true(rows, offsets), self.executions)
            self.faults.append(Fault(first >= 0, lambda execution: describe(int(first[execution]))))

    def key(self, stack: Stack, position: int, directive: str) -> Column:
        """A column that rows are matched or ordered by, which must hold no error value."""
        column, header = stack.table.columns[position], stack.table.names[position]
        fix = "Mend the value where it comes from, or catch it there with IFERROR."
        self.refuse(
            stack.offsets,
            column.mask(ERROR),
            lambda row: (f'{directive} cannot use the {column.item(row)} in "{header}".', fix),
        )
        return column

    def numbers(self, stack: Stack, position: int, directive: str) -> Column:
        """A column of numbers, blanks and errors. To skip its text, as SUM does, would hide a wrong total."""
        column, header = blank_if_empty(stack.table.columns[position]), stack.table.names[position]
        wrong = column.mask(TEXT) | column.mask(BOOLEAN)
        fix = "Make it a number or leave it blank, or leave the row out with filter."
        self.refuse(
            stack.offsets,
            wrong,
            lambda row: (f'{directive} needs numbers, but "{header}" holds {shown(column.item(row))}.', fix),
        )
        return Column.where(wrong, Column.blanks(1), column) if len(column) else column

    def for_each(self, stack: Stack) -> Stack:
        """With a segment for each execution."""
        if stack.executions == self.executions:
            return stack
        make_room(np.full(self.executions, len(stack.table)))
        return stack.take(np.zeros(self.executions, np.int64))


class TransformStep(Protocol):
    def apply(self, stack: Stack, batch: TransformBatch) -> Stack: ...


def make_room(sizes: Ints | Floats) -> None:
    """Call before laying out this many rows for each execution."""
    total = float(sizes.sum(dtype=np.float64))
    if total >= 2 * sizes.max(initial=0):
        narrow_to_fit(2 * CELL_BYTES * total)


def check_size(sizes: Ints | Floats, place: str) -> None:
    TRANSFORM_ROWS.check(int(sizes.max(initial=0)), place)
    budget().check(4 * CELL_BYTES * (rows := int(sizes.max(initial=0))), f"Its {rows:,} rows", place=place)
    make_room(sizes)


def executions_of(stack: Stack) -> Codes:
    return Codes(segments.owners(stack.sizes), max(stack.executions, 1))


def apart(stack: Stack, keys: Sequence[Codes]) -> list[Codes]:
    """These keys, made to keep the executions apart."""
    return [executions_of(stack), *keys] if stack.executions > 1 or not keys else list(keys)


def kept(stack: Stack, rows: Ints) -> Stack:
    """These rows, which are in rising order."""
    return Stack(stack.table.take(rows), np.searchsorted(rows, stack.offsets))


def with_columns(table: Table, fields: tuple[Field, ...], written: dict[int, Column]) -> Table:
    """With columns replaced or added, by their positions among `fields`."""
    return Table(fields, tuple(written[at] if at in written else table.columns[at] for at in range(len(fields))))
