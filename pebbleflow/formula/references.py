"""The text of a reference, in A1, R1C1 or table notation, to a Ref."""

import re

from pebbleflow.formula.tree import Bound, Ref
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, column_number
from pebbleflow.workbook.model import ExcelTable, Position

_PREFIX = re.compile(r"('(?:[^']|'')+'|[^'!\[\]]*)!")
_A1 = re.compile(r"(?:(\$?)([A-Za-z]{1,3}))?(?:(\$?)([0-9]{1,7}))?")
_R1C1 = re.compile(r"(?i)(?:(R)(?:\[([-+]?\d{1,7})\]|(\d{1,7}))?)?(?:(C)(?:\[([-+]?\d{1,7})\]|(\d{1,7}))?)?")
_TABLE_PART = re.compile(r"\[((?:'.|[^\[\]'])*)\]")

Corner = tuple[Bound | None, Bound | None]


def split_sheet(text: str) -> tuple[str | None, str]:
    """`'My sheet'!A1` as the sheet's name and the rest."""
    if not (found := _PREFIX.match(text)):
        return None, text
    name = found[1][1:-1].replace("''", "'") if found[1].startswith("'") else found[1]
    return name, text[found.end() :]


def parse_area(text: str, sheet: int, origin: Position, *, a1: bool = True) -> Ref | None:
    """A cell, a range, or whole rows or columns, written in the cell `origin`; None if it is none of them."""
    corners = [_a1_corner(part, origin) if a1 else _r1c1_corner(part) for part in text.split(":")]
    (top, left), (bottom, right) = corners[0], corners[-1]
    if len(corners) > 2 or (top is None) != (bottom is None) or (left is None) != (right is None):
        return None
    whole = top is None or left is None
    if (top is None and left is None) or (whole and a1 and len(corners) == 1):
        return None
    top, bottom = _in_order(top or Bound(1), bottom or Bound(SHEET_ROWS), origin[0])
    left, right = _in_order(left or Bound(1), right or Bound(SHEET_COLUMNS), origin[1])
    inside = top.at(origin[0]) >= 1 and bottom.at(origin[0]) <= SHEET_ROWS
    inside = inside and left.at(origin[1]) >= 1 and right.at(origin[1]) <= SHEET_COLUMNS
    return Ref(sheet, top, left, bottom, right, ranged=whole or len(corners) == 2) if inside else None


def spanning(first: Ref, second: Ref, origin: Position) -> Ref:
    """The range between two cells of one sheet."""
    top, bottom = _in_order(first.top, second.top, origin[0])
    left, right = _in_order(first.left, second.left, origin[1])
    return Ref(first.sheet, top, left, bottom, right, ranged=True)


def _in_order(first: Bound, second: Bound, own: int) -> tuple[Bound, Bound]:
    return (first, second) if first.at(own) <= second.at(own) else (second, first)


def _a1_corner(text: str, origin: Position) -> Corner:
    def bound(fixed: str, number: int, own: int) -> Bound:
        return Bound(number) if fixed else Bound(number - own, True)

    if not (found := _A1.fullmatch(text.strip())):
        return None, None
    row = bound(found[3], int(found[4]), origin[0]) if found[4] else None
    return row, bound(found[1], column_number(found[2]), origin[1]) if found[2] else None


def _r1c1_corner(text: str) -> Corner:
    def bound(letter: str | None, offset: str | None, number: str | None) -> Bound | None:
        return None if not letter else Bound(int(number)) if number else Bound(int(offset or 0), True)

    if not (found := _R1C1.fullmatch(text.strip())):
        return None, None
    return bound(*found.group(1, 2, 3)), bound(*found.group(4, 5, 6))


def column_selector(header: str) -> str:
    return "[" + re.sub(r"(['#@\[\]])", r"'\1", header) + "]"


def table_area(table: ExcelTable, sheet: int, selector: str) -> Ref | None:
    """What `[[#Headers],[Price]]` and its kin pick from a table; None if the table has no such part."""
    parts = _TABLE_PART.findall(selector)
    items = {part.strip().lower() for part in parts if part.strip().startswith("#")}
    if selector.lstrip("[ ").startswith("@"):
        items, parts = {"#this row"}, [part.removeprefix("@") for part in parts]
    names = [re.sub("'(.)", r"\1", part) for part in parts if part and not part.strip().startswith("#")]
    known = [" ".join(name.casefold().split()) for name in table.columns]
    wanted = [" ".join(name.casefold().split()) for name in names]
    if not set(wanted) <= set(known):
        return None
    columns = [table.area.left + known.index(name) for name in wanted] or [table.area.left, table.area.right]
    left, right = Bound(min(columns)), Bound(max(columns))
    if "#this row" in items:
        return Ref(sheet, Bound(0, True), left, Bound(0, True), right, ranged=left != right)
    top, bottom = table.area.top, table.area.bottom
    choices = {
        "#all": [top, bottom],
        "#data": [top + table.has_header, bottom - table.has_totals],
        "#headers": [top] * table.has_header,
        "#totals": [bottom] * table.has_totals,
    }
    if not (rows := [row for item in items or {"#data"} for row in choices.get(item, [])]):
        return None
    one_cell = left == right and items in ({"#headers"}, {"#totals"})
    return Ref(sheet, Bound(min(rows)), left, Bound(max(rows)), right, ranged=not one_cell)


def fixed_area(text: str, sheet: int) -> Ref | None:
    """An A1 address as INDIRECT reads it: it means the same from any cell."""
    if not (ref := parse_area(text, sheet, (0, 0))):
        return None
    top, left, bottom, right = (Bound(bound.number) for bound in (ref.top, ref.left, ref.bottom, ref.right))
    return Ref(sheet, top, left, bottom, right, ref.ranged)
