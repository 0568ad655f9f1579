"""Finds the Excel Tables that are input ranges without being named."""

from collections.abc import Iterator

from pebbleflow.compiler.infer.result import SizedTables
from pebbleflow.compiler.parse.regions import DeclaredRegion
from pebbleflow.compiler.parse.result import ParsedSheet, ParsedWorkbook
from pebbleflow.ir.dependencies import overlaps
from pebbleflow.values.addresses import SHEET_ROWS
from pebbleflow.workbook.model import Rectangle


def excel_tables(parsed: ParsedWorkbook, tables: SizedTables, inputs: list[DeclaredRegion]) -> Iterator[DeclaredRegion]:
    """Those that formulas read and that are no input yet, by their columns of values."""
    for sheet in parsed.sheets:
        taken = [region.area for region in inputs if region.sheet == sheet.index]
        if (own := tables.get(sheet.index)) and own.varies:
            taken.append(Rectangle(own.header_row, own.columns[0].number, SHEET_ROWS, own.columns[-1].number))
        for table in sheet.stored.tables if sheet.cells else ():
            area = _typed_columns(sheet, table.area._replace(bottom=table.area.bottom - table.has_totals))
            is_read = any(overlaps(reference.area, area) for reference in sheet.dependents)
            if table.has_header and area.left <= area.right and is_read and not any(overlaps(area, a) for a in taken):
                yield DeclaredRegion(table.name, sheet.index, area, is_input=True)


def without_calculated(parsed: ParsedWorkbook, region: DeclaredRegion) -> DeclaredRegion:
    """An input that is a whole Excel Table keeps the calculated columns that follow its values."""
    sheet = parsed.sheets[region.sheet]
    areas = [table.area._replace(bottom=table.area.bottom - table.has_totals) for table in sheet.stored.tables]
    if region.across or region.area not in areas:
        return region
    area, data = region.area, region.area._replace(top=region.area.top + 1)
    typed = [column for row, column in data.positions() if (row, column) in sheet.cells and sheet.is_typed(row, column)]
    last = max(typed, default=area.right)
    is_calculated = any(overlaps(block, data._replace(left=last + 1, right=last + 1)) for block in sheet.blocks)
    return region._replace(area=area._replace(right=last)) if is_calculated else region


def _typed_columns(sheet: ParsedSheet, area: Rectangle) -> Rectangle:
    """Up to its first calculated column."""
    data = area._replace(top=area.top + 1)
    return area._replace(right=min([area.right, *(block.left - 1 for block in sheet.blocks if overlaps(block, data))]))
