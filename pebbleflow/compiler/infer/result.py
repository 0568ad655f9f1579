"""What inference gives: what goes in and comes out, with which types and how many rows. Sheets go by index."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pebbleflow.compiler.layout.result import FoundTable
from pebbleflow.compiler.parse.references import BlockReference
from pebbleflow.ir.program import Fixed, Mode, Output, Role, RowRule, SheetCheck
from pebbleflow.values import Field


class RowReference(NamedTuple):
    """A table reads `source` row for row, and would end with its last row at `source`'s length plus `offset`."""

    source: int
    offset: int
    reference: BlockReference
    # The stored formulas go on through the end of the sample, so the table could follow the source.
    reaches_end: bool


class InputChoice(NamedTuple):
    """How a table takes supplied rows."""

    mode: Mode = Mode.ALL
    keys: tuple[str, ...] = ()
    is_lookup: bool = False


@dataclass(frozen=True, eq=False)
class SizedTable(FoundTable):
    """A table, with where its rows come from."""

    input: InputChoice | None = None
    rows: RowRule = Fixed()
    row_references: Sequence[RowReference] = ()
    # It keeps all its stored rows, however short the data is.
    is_horizon: bool = False
    # It has one row in every execution: an each sheet, or a table that follows one.
    is_single: bool = False
    # Each of its rows stands for a supplied row.
    mirrors_input: bool = False
    # The pipeline's field for each column that it fills.
    transformed_columns: Mapping[int, str] = field(default_factory=dict)

    @property
    def varies(self) -> bool:
        return not isinstance(self.rows, Fixed)

    @property
    def mode(self) -> Mode:
        return self.input.mode if self.input else Mode.ALL


SizedTables = Mapping[int, SizedTable]
# For each table, the field of each of its columns.
Fields = Mapping[int, Mapping[int, Field]]


class Inference(NamedTuple):
    # Without those of the sheets that turned out to be reports.
    tables: SizedTables
    fields: Fields
    roles: Mapping[int, Role]
    outputs: Mapping[int, Output]
    checks: Mapping[int, Sequence[SheetCheck]]
    # Each pair of a sheet and one that it reads row for row, be it a table or a report.
    row_sources: Collection[tuple[int, int]]

    def is_report(self, sheet: int) -> bool:
        return sheet in self.outputs and self.outputs[sheet].report is not None


def varying_table(tables: SizedTables, sheet: int) -> SizedTable | None:
    return table if (table := tables.get(sheet)) and table.varies else None
