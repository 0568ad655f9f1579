"""References to other workbooks. Their sheets are numbered on from the workbook's own."""

import re
from dataclasses import replace

from pebbleflow.formula.references import fixed_area, parse_area, split_sheet
from pebbleflow.formula.tree import Node, Op, Operation, Ref, Unsupported
from pebbleflow.workbook.model import DefinedName, LinkedWorkbook, Position, Workbook

_LINKED = re.compile(r"'\[(\d{1,6})\]((?:[^']|'')*)'!(.+)|\[(\d{1,6})\]([^'!]*)!(.+)")


def linked_sheets(workbook: Workbook) -> list[tuple[LinkedWorkbook, dict[str, int]]]:
    """Each linked workbook, with the index of each of its sheets."""
    found, first = [], len(workbook.sheets)
    for book in workbook.links:
        found.append((book, {name: index for index, name in enumerate(book.sheets, first)}))
        first += len(book.sheets)
    return found


def not_cached(what: str) -> Unsupported:
    return Unsupported(
        f"It is linked to another workbook, and this one has no stored value for {what}.",
        "Open both workbooks in Excel, update the links and save; or copy those cells into this workbook.",
    )


def linked_reference(books: list[tuple[LinkedWorkbook, dict[str, int]]], text: str, origin: Position) -> Node:
    """`[1]Rates!A1:B9`, `'[1]Jan:Dec'!A1`, `[1]!Rate` or `[1]Rates!Rate`."""
    found = _LINKED.fullmatch(text)
    if not found or not 1 <= (number := int(found[1] or found[4])) <= len(books):
        return not_cached("the cells that it reads")
    (book, sheets), rest = books[number - 1], found[3] or found[6]
    prefix, order = (found[2] or found[5] or "").replace("''", "'"), [name.casefold() for name in sheets]
    missing = not_cached(f"[{book.name}]{prefix}!{rest}")
    if prefix and not set(prefix.casefold().split(":")) <= set(order):
        return missing
    ends, indexes = [order.index(name) for name in prefix.casefold().split(":") if name], list(sheets.values())
    if ends and (area := parse_area(rest, 0, origin)):
        areas = tuple(replace(area, sheet=sheet) for sheet in indexes[min(ends) : max(ends) + 1])
        return areas[0] if len(areas) == 1 else Operation(Op.UNION, areas)
    named = {name.sheet: name for name in book.names if name.name.upper() == rest.upper()}
    name = next((named[scope] for scope in (*ends[:1], None) if scope in named), None)
    return (name and area_named(name, sheets)) or missing


def area_named(name: DefinedName, sheets: dict[str, int]) -> Ref | None:
    """None unless it stands for one range on one of these sheets."""
    prefix, rest = split_sheet(name.text[1:])
    indexes = [index for sheet, index in sheets.items() if sheet.casefold() == (prefix or "").casefold()]
    return fixed_area(rest, indexes[0]) if indexes else None
