"""Pass: find each sheet's directives, and set its hint cells apart from its contents."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.directives import (
    CellReference,
    GenerateRows,
    Ignore,
    MatchRows,
    Stop,
    StopImmediate,
    WorkflowIterate,
    WorkflowTerminate,
    checks,
    find_directives,
    transforms,
)
from pebbleflow.formula.tree import Bound, Ref
from pebbleflow.ir.components import components
from pebbleflow.workbook.model import Cell

# LibreOffice saves booleans as formulas.
_BOOLEANS = {"=TRUE()": True, "=FALSE()": False, "=TRUE": True, "=FALSE": False}


def read_directives(draft: CompileState) -> None:
    for sheet in draft.sheets:
        sheet.directives, problems = find_directives(sheet.stored, partial(_name_in, draft))
        if sheet.marks(Ignore):
            sheet.is_ignored, sheet.directives = True, []
            continue
        draft.problems += problems
        sheet.is_faulty = bool(problems)
        sheet.cells = {position: as_value(cell) for position, cell in sheet.stored.cells.items() if _is_content(cell)}
        for mark in sheet.directives:
            if mark.in_cell:
                sheet.cells.pop(mark.position, None)
    for sheet in draft.sheets:
        for match, _ in sheet.marks(MatchRows):
            if source := draft.find_sheet(match.sheet):
                source.is_matched = True
        for cell in _cell_arguments(sheet):
            if source := sheet_of(draft, sheet, cell):
                source.arguments.append((cell.row, cell.column))
        sheet.sources = _named(draft, sheet, transforms.source_names(sheet.directives), transforms.Transform)
        sheet.compared = _named(draft, sheet, checks.source_names(sheet.directives), checks.CheckDirective)
        sheet.is_faulty |= any(source.is_ignored for source in sheet.sources)
    _refuse_circles(draft)


def _name_in(draft: CompileState, reference: CellReference) -> str | None:
    source, position = draft.find_sheet(reference.sheet or ""), (reference.row, reference.column)
    cell = source.stored.cells.get(position) if source else None
    if not (source and cell and isinstance(cell.value, str)) or cell.formula or cell.spilled:
        return None
    source.naming_cells.add(position)
    return cell.value


def fix_naming_cells(draft: CompileState) -> None:
    """Pass: sheets and columns are settled here, so no run may change a cell that names one."""
    for sheet in draft.sheets:
        table, parameters = sheet.varying_table, {parameter.position for parameter in sheet.parameters}
        for position in sorted(sheet.naming_cells):
            if position in parameters or (table and table.holds(*position)):
                cause = "A directive takes the name of a sheet or a column from this cell, which a run could change."
                draft.refuse(sheet.place(*position), cause, "Write the name itself in the directive.")
            else:
                sheet.notices.append(f"{sheet.place(*position)} names a sheet or a column, and no run can change it.")


def _cell_arguments(sheet: SheetState) -> list[CellReference]:
    counts = [generate.count for generate, _ in sheet.marks(GenerateRows)]
    limits = [getattr(stop, "most", None) for stop, _ in sheet.marks(Stop, StopImmediate, WorkflowTerminate)]
    counts += [iterate.rounds for iterate, _ in sheet.marks(WorkflowIterate)]
    cells = [cell for cell in (*counts, *limits) if isinstance(cell, CellReference)]
    return [*cells, *transforms.cell_arguments(sheet.directives), *checks.cell_arguments(sheet.directives)]


def _named(draft: CompileState, sheet: SheetState, names: list[str], kind: type) -> list[SheetState]:
    """Those of the sheets that exist. Planning reports the others."""
    found = list(dict.fromkeys(filter(None, map(draft.find_sheet, names))))
    for source in found:
        source.named_by += [sheet] if source is not sheet else []
        if source.is_ignored:
            draft.refuse(
                sheet.place(*sheet.marks(kind)[0][1]),
                f'It reads the sheet "{source.name}", which is marked ignore or do-not-compile.',
                "Take the directive off that sheet, or do not read it.",
            )
    return found


def _refuse_circles(draft: CompileState) -> None:
    for group in components(draft.sheets, lambda sheet: sheet.sources):
        first = min(group, key=lambda sheet: sheet.index)
        if len(group) > 1 or first in first.sources:
            others = " and ".join(f'"{sheet.name}"' for sheet in group if sheet is not first)
            draft.refuse(
                first.place(*first.marks(transforms.Transform)[0][1]),
                f'"{first.name}" takes its rows from itself{f", in a circle with {others}" if others else ""}.',
                "Take the rows from a sheet that does not depend on this one.",
            )
            for sheet in group:
                sheet.is_faulty = True


def in_source_order(draft: CompileState) -> list[SheetState]:
    """The sheets, each after those that its transforms read."""
    return [sheet for group in components(draft.sheets, lambda sheet: sheet.sources) for sheet in group]


def source_indexes(draft: CompileState, exact_names: Iterable[str]) -> dict[str, int]:
    return {name: draft.sheet_names.index(name) for name in exact_names}


def argument_cells(
    draft: CompileState, sheet: SheetState, cells: Iterable[CellReference], where: str, *, sets_rows: bool
) -> dict[CellReference, Ref] | None:
    """The fixed reference for each cell that the sheet's directives take; None if one is refused."""
    found, before = {}, len(draft.problems)
    for cell in dict.fromkeys(cells):
        if (source := sheet_of(draft, sheet, cell)) is None:
            draft.refuse_sheet_name(where, cell.sheet or "")
        elif source.is_ignored or (
            sets_rows and source is sheet and sheet.table and sheet.table.holds(cell.row, cell.column)
        ):
            cause = f"The directive cannot take a value from {source.place(cell.row, cell.column)}."
            draft.refuse(where, cause, "Use a cell outside this table, on a sheet that is not ignored.")
        else:
            row, column = Bound(cell.row), Bound(cell.column)
            found[cell] = Ref(source.index, row, column, row, column)
    return found if len(draft.problems) == before else None


def sheet_of(draft: CompileState, own: SheetState, cell: CellReference) -> SheetState | None:
    return own if cell.sheet is None else draft.find_sheet(cell.sheet)


def _is_content(cell: Cell) -> bool:
    return cell.formula is not None or cell.spilled or cell.value is not None


def as_value(cell: Cell) -> Cell:
    if cell.formula and len(cell.formula.text) < 9 and (text := cell.formula.text.upper()) in _BOOLEANS:
        return replace(cell, value=_BOOLEANS[text], formula=None)
    return cell
