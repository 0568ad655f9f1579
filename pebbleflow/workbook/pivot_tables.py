"""Where a sheet's PivotTables lie, and what they summarise. Their cells are saved as if they were typed."""

from contextlib import suppress
from xml.etree.ElementTree import Element, ParseError

from pebbleflow.limits import LimitError
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS
from pebbleflow.workbook.links import file_name, target_of
from pebbleflow.workbook.model import PivotSource, PivotTable, Rectangle
from pebbleflow.workbook.parts import Package, is_on, link_id_of, parts_of_kind, rectangle_of, unescaped

_DAMAGE = (ValueError, LookupError, ParseError, LimitError)
# In the text of a connection to the Data Model, and of one to Power Query.
_OWN_CONNECTIONS = ("Data Model Connection", "$Workbook$")


def read_pivot_table(package: Package, part: str) -> PivotTable:
    """What cannot be read of it is taken at its widest. That matters only if a result reads it."""
    pivot = PivotTable(Rectangle(1, 1, SHEET_ROWS, SHEET_COLUMNS))
    with suppress(*_DAMAGE):
        root = package.tree(part)
        location = root.findall("{*}location")[0]
        pivot.area = rectangle_of(location.attrib["ref"])
        # The field -2 stands for the names of the figures, which no data adds to.
        pivot.may_widen = any(field.get("x") != "-2" for field in root.iterfind("{*}colFields/*"))
        if root.find("{*}pageFields/*") is not None:
            # They end two rows above it. Each is a label and a choice, with an empty column before the next.
            rows, columns = (int(location.get(count, 1)) for count in ("rowPageCount", "colPageCount"))
            top, left = pivot.area[:2]
            pivot.filters = Rectangle(max(top - 1 - rows, 1), left, max(top - 2, 1), left + 3 * columns - 2)
        cache_part = parts_of_kind(package.links(part), "pivotCacheDefinition")[0]
        cache = package.tree(cache_part)
        pivot.columns = _used_columns(root, cache)
        pivot.sources = _sources(package, cache_part, cache.findall("{*}cacheSource")[0])
    return pivot


def _used_columns(root: Element, cache: Element) -> frozenset[int] | None:
    used = {int(entry.attrib["fld"]) for entry in root.iterfind("*/*[@fld]")}
    for number, field in enumerate(root.iterfind("{*}pivotFields/*")):
        # A slicer hides items of a field that is on no axis.
        if field.get("axis") or any(is_on(item, "h") for item in field.iterfind("{*}items/*")):
            used.add(number)
    # A calculated or grouped field is made of others.
    plain = {n for n, field in enumerate(cache.iterfind("{*}cacheFields/*")) if is_on(field, "databaseField", "1")}
    return frozenset(used) if used and used <= plain and cache.find("*/{*}worksheetSource") is not None else None


def _sources(package: Package, part: str, source: Element) -> list[PivotSource] | None:
    if source.get("type") == "external":
        return None if _may_read_workbook(package, source.get("connectionId", "")) else []
    return [
        PivotSource(
            unescaped(entry.get("sheet", "")),
            unescaped(entry.get("name") or entry.attrib["ref"]),
            file_name(target_of(package, part, link_id)) if (link_id := link_id_of(entry)) else "",
        )
        for entry in (*source.iterfind("{*}worksheetSource"), *source.iterfind(".//{*}rangeSet"))
    ] or None


def _may_read_workbook(package: Package, connection_id: str) -> bool:
    listed = package.tree(parts_of_kind(package.links(package.main_part()), "connections")[0])
    texts = [entry.get("connection", "") for one in listed if one.get("id") == connection_id for entry in one]
    return any(own in text for text in texts for own in _OWN_CONNECTIONS)
