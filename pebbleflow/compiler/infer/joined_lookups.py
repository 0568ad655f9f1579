"""Which joined tables are lookup tables, whose stored rows may stand when a run leaves them out."""

from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.directives.transforms.definitions import Join, OfSheets
from pebbleflow.names import name_key
from pebbleflow.values import Scalar


def is_joined_as_lookup(draft: CompileState, sheet: SheetState) -> bool:
    """Whether only joins name it, and the samples show of each that many rows look up one of its own.

    Orders joined to customers are a run's data, and one-to-one samples leave that open.
    """
    return all(_looks_up_in(draft, reader, sheet) for reader in sheet.named_by)


def _looks_up_in(draft: CompileState, reader: SheetState, sheet: SheetState) -> bool:
    lefts = [draft.find_sheet(name) for mark, _ in reader.marks(OfSheets) for name in mark.sheets]
    joins = [join for join, _ in reader.marks(Join) if draft.find_sheet(join.sheet) is sheet]
    if not joins or not lefts or not (left := lefts[0]) or sheet in lefts or sheet in reader.compared:
        return False
    shared = [header for header in _columns(left) if header in _columns(sheet)]
    pairs = [name_key(header) for header in joins[0].columns]
    wanted, known = _keys(left, pairs[::2] or shared), _keys(sheet, pairs[1::2] or shared)
    return len(set(wanted)) < len(wanted) and len(set(known)) == len(known) > 1


def _columns(sheet: SheetState) -> dict[str, int]:
    columns = sheet.table.columns if sheet.table else []
    return {name_key(column.header): column.number for column in columns if column.header}


def _keys(sheet: SheetState, headers: list[str]) -> list[tuple[Scalar, ...]]:
    """The sample's keys that have no blank in them, in one letter case."""
    columns, table = _columns(sheet), sheet.table
    if not table or not headers or not set(headers) <= columns.keys():
        return []
    rows = range(table.first_row, table.sample_end + 1)
    keys = ([sheet.value(row, columns[header]) for header in headers] for row in rows)
    return [tuple(v.casefold() if isinstance(v, str) else v for v in key) for key in keys if None not in key]
