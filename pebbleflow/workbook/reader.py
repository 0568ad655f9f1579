"""An .xlsx or .xlsm file, read into a Workbook in one pass over its XML."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element

from pebbleflow.workbook.container import open_xlsx, place_of, reporting_damage
from pebbleflow.workbook.links import read_links
from pebbleflow.workbook.lookups import read_lookups
from pebbleflow.workbook.model import DefinedName, Iteration, Sheet, Workbook
from pebbleflow.workbook.parts import Package, is_on, link_id_of, unescaped
from pebbleflow.workbook.sheets import SheetReader

# Names that Excel keeps for itself, and adds or drops as it saves.
_HOUSEKEEPING = ("_xlnm._FilterDatabase", "_xlnm.Print_", "_xlfn.", "_xlpm.", "_xleta.")


def read_workbook(source: Path | bytes, name: str = "") -> Workbook:
    """Read a file, or its bytes. `name` is what messages call it."""
    place = place_of(source, name)
    with open_xlsx(source, place) as archive, reporting_damage(place), collector_paused():
        return _read(Package(archive), place)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Cells form no cycles, and searching them for some would take as long as reading them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _read(package: Package, place: str) -> Workbook:
    main = package.main_part()
    root, links = package.tree(main), package.links(main)
    date1904 = any(is_on(properties, "date1904") for properties in root.iterfind("{*}workbookPr"))
    reader = SheetReader(package, read_lookups(package, links), date1904, place)
    workbook = Workbook([], date1904=date1904)
    workbook.precision_as_displayed = not all(is_on(each, "fullPrecision", "1") for each in root.iterfind("{*}calcPr"))
    for entry in root.iterfind("{*}sheets/*"):
        sheet = Sheet(unescaped(entry.attrib["name"]), hidden=entry.get("state", "visible") != "visible")
        sheet.displayed_formats = {} if workbook.precision_as_displayed else None
        if (link_id := link_id_of(entry)) or not sheet.hidden:
            if (link := links.pop(link_id, None)) is None:
                raise ValueError(f"sheet {sheet.name} is missing")
            if link.kind == "worksheet":
                reader.fill(sheet, link.part)
        workbook.sheets.append(sheet)
    if not workbook.sheets:
        raise ValueError("it has no sheets")
    if len({sheet.name.lower() for sheet in workbook.sheets}) < len(workbook.sheets):
        raise ValueError("two sheets have the same name")
    workbook.names = _names(root, len(workbook.sheets))
    workbook.links = read_links(package, root, links, date1904)
    for settings in root.iterfind("{*}calcPr"):
        _apply_calculation_settings(workbook, settings)
    return workbook


def _names(root: Element, sheet_count: int) -> list[DefinedName]:
    names = []
    for entry in root.iterfind("{*}definedNames/*"):
        name, text = unescaped(entry.attrib["name"]), unescaped(entry.text or "#REF!").removeprefix("=")
        sheet = int(entry.attrib["localSheetId"]) if "localSheetId" in entry.attrib else None
        if not name.startswith(_HOUSEKEEPING) and (sheet is None or 0 <= sheet < sheet_count):
            names.append(DefinedName(name, f"={text}", sheet))
    return names


def _apply_calculation_settings(workbook: Workbook, settings: Element) -> None:
    if is_on(settings, "iterate"):
        workbook.iteration = Iteration(
            int(settings.get("iterateCount", Iteration.most)), float(settings.get("iterateDelta", Iteration.change))
        )
    workbook.manual_calculation = settings.get("calcMode") == "manual"
    if is_on(settings, "fullCalcOnLoad"):
        _forget_placeholders(workbook)


def _forget_placeholders(workbook: Workbook) -> None:
    """XlsxWriter and its kin save 0 for every formula, and ask Excel to calculate on opening."""
    calculated = [cell for sheet in workbook.sheets for cell in sheet.cells.values() if cell.formula or cell.spilled]
    if not any(cell.value for cell in calculated):
        for cell in calculated:
            cell.value = None
