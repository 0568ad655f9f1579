"""Finds the cells that --in, --out, and defined names starting in_ or out_ stand for."""

import re
from collections.abc import Iterator, Mapping

from pebbleflow.compiler.parse.sheets import as_value
from pebbleflow.errors import PebbleflowError, raise_all
from pebbleflow.formula.parser import NameKey
from pebbleflow.formula.references import split_sheet
from pebbleflow.formula.tree import Node, Ref
from pebbleflow.ir.program import NamedCell, Program
from pebbleflow.names import name_key, suggest
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, parse_address, place
from pebbleflow.workbook.model import Position, Workbook

_PREFIXED = re.compile(r"(in|out)_(.+)", re.IGNORECASE)

Location = tuple[int, Position]


def find_named_cells(
    workbook: Workbook, stored: Program, inputs: Mapping[str, str], outputs: Mapping[str, str]
) -> tuple[NamedCell, ...]:
    """The options' cells in their order, and then those of the defined names in the order of the sheets."""
    problems: list[PebbleflowError] = []

    def located(name: str, text: str, is_input: bool, origin: str, scope: int | None = None) -> Iterator[NamedCell]:
        try:
            cell = NamedCell(name.strip(), *locate(workbook, stored.names, text, scope), is_input)
            _check(workbook, cell)
            yield cell
        except PebbleflowError as error:
            problems.append(PebbleflowError(error.cause, place=origin, fix=error.fix))

    from_options: list[NamedCell] = []
    for option, texts in (("in", inputs), ("out", outputs)):
        for name, text in texts.items():
            from_options += located(name, text, option == "in", f"--{option} {name}={text}")
    defined: list[NamedCell] = []
    for entry in workbook.names:
        if found := _PREFIXED.fullmatch(entry.name):
            is_input = found[1].lower() == "in"
            if name_key(found[2]) not in map(name_key, inputs if is_input else outputs):
                defined += located(found[2], entry.name, is_input, f"The defined name {entry.name}", entry.sheet)
    taken = {(cell.sheet, cell.position, cell.is_input) for cell in from_options}
    defined = [cell for cell in defined if (cell.sheet, cell.position, cell.is_input) not in taken]
    cells = (*from_options, *sorted(defined, key=lambda cell: (cell.sheet, cell.position)))
    raise_all([*problems, *_clashes(workbook, cells)])
    return cells


def location_of(workbook: Workbook, cell: NamedCell) -> str:
    return place(workbook.sheets[cell.sheet].name, *cell.position)


def locate(workbook: Workbook, names: Mapping[NameKey, Node], text: str, scope: int | None = None) -> Location:
    """The cell of an address or a defined name. A shell may have taken the quotes off its sheet's name."""
    text = text.strip().removeprefix("=")
    sheet_name, rest = split_sheet(text)
    if sheet_name is None and "!" in text:
        sheet_name, _, rest = text.rpartition("!")
    sheet = scope if sheet_name is None else _sheet(workbook, sheet_name)
    corners = {parse_address(corner.strip()) for corner in rest.split(":")}
    if len(corners) > 1 or (":" in rest and None in corners):
        raise PebbleflowError("This is a range, and a column stands for one cell.", fix="Name each cell by itself.")
    if not (position := corners.pop()):
        return _defined(workbook, names, rest, sheet)
    used = [index for index, one in enumerate(workbook.sheets) if one.cells]
    if sheet is None and len(used) != 1:
        example = place(workbook.sheets[used[0] if used else 0].name, *position)
        raise PebbleflowError("It does not say on which sheet the cell is.", fix=f"Write it like {example}.")
    return used[0] if sheet is None else sheet, position


def _sheet(workbook: Workbook, name: str) -> int:
    names = [sheet.name for sheet in workbook.sheets]
    for key in (str.casefold, name_key):
        if key(name) in (keys := [key(known) for known in names]):
            return keys.index(key(name))
    raise PebbleflowError(f'There is no sheet "{name}".', fix=suggest(name, names))


def _defined(workbook: Workbook, names: Mapping[NameKey, Node], name: str, sheet: int | None) -> Location:
    scopes = [scope for scope, known in names if known == name.upper()]
    chosen = [scope for scope in (sheet, None) if scope in scopes][:1] or scopes
    if not chosen:
        fix = suggest(name, [entry.name for entry in workbook.names]) or "Write a cell like Sheet1!B2."
        raise PebbleflowError(f'"{name}" is neither a cell nor a defined name.', fix=fix)
    if len(chosen) > 1:
        raise PebbleflowError(f"Several sheets define the name {name}.", fix=f"Write it like Sheet1!{name}.")
    ref = names[chosen[0], name.upper()]
    if not isinstance(ref, Ref) or (ref.top, ref.left) != (ref.bottom, ref.right):
        what = "a range" if isinstance(ref, Ref) else "a formula, a value or a deleted cell"
        fix = "Let it refer to one cell in Excel's Name Manager, or rename it if it is not meant as a column."
        raise PebbleflowError(f"The name {name} stands for {what}, and a column stands for one cell.", fix=fix)
    return ref.sheet, ((ref.top.at(1) - 1) % SHEET_ROWS + 1, (ref.left.at(1) - 1) % SHEET_COLUMNS + 1)


def _check(workbook: Workbook, named: NamedCell) -> None:
    cell, where = workbook.sheets[named.sheet].cells.get(named.position), location_of(workbook, named)
    if not named.name:
        raise PebbleflowError("The column has no name.", fix="Write it as NAME=CELL.")
    if not named.is_input and (cell is None or (cell.value is None and not cell.formula and not cell.spilled)):
        raise PebbleflowError(f"{where} is empty, so it cannot be a result.", fix="Name the cell that calculates it.")
    if named.is_input and cell and (cell.spilled or as_value(cell).formula):
        fix = "Name a cell that the formula reads, or replace the formula with its value."
        raise PebbleflowError(f"{where} holds a formula, which an input would overwrite.", fix=fix)


def _clashes(workbook: Workbook, cells: tuple[NamedCell, ...]) -> Iterator[PebbleflowError]:
    names, inputs = set[tuple[bool, str]](), dict[Location, str]()
    for cell in cells:
        where, key = location_of(workbook, cell), (cell.is_input, name_key(cell.name))
        if key in names:
            yield PebbleflowError(f'Two columns are named "{cell.name}".', place=where, fix="Rename one of them.")
        elif cell.is_input and (other := inputs.setdefault((cell.sheet, cell.position), cell.name)) != cell.name:
            yield PebbleflowError(f'It is the input "{other}" and "{cell.name}" too.', place=where, fix="Keep one.")
        names.add(key)
