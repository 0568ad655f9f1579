"""The --in and --out cells of a version, which its next version keeps."""

from collections.abc import Iterator

from pebbleflow.compiler.parse.regions import locate
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.parser import Parser
from pebbleflow.library.source import ParsedSource, PebbleSource, parse_source
from pebbleflow.messages import say
from pebbleflow.values.addresses import place
from pebbleflow.workbook.model import Position, Sheet


def moved_cells(old: PebbleSource, new: ParsedSource, kept: list[tuple[str, str]]) -> Iterator[PebbleflowError]:
    """An address does not follow its cell when rows are inserted. The label beside the cell gives that away."""
    try:
        earlier = parse_source(old).workbook
        old_names, names = Parser(earlier).names, Parser(new.workbook).names
    except PebbleflowError:
        return
    for name, text in kept:
        try:
            (index, area), (new_index, _) = locate(earlier, old_names, text), locate(new.workbook, names, text)
        except PebbleflowError:
            continue  # the compiler reports it
        before, after = earlier.sheets[index], new.workbook.sheets[new_index]
        position = area.top, area.left
        was = _label(before, position)
        is_address = text.rpartition("!")[2].strip().upper() not in (defined for _, defined in names)
        if is_address and was and _has_moved(before, after, position, was):
            yield PebbleflowError(
                f'This was the cell of "{name}", but its label "{was}" has moved.',
                place=place(after.name, *position),
                fix=say("Add the workbook with {cells_in} and {cells_out} again. ")
                + "A defined name, unlike an address, follows its cell.",
            )


def _label(sheet: Sheet, position: Position) -> str:
    """The nearest text to the left of the cell, or else the one above it."""
    row, column = position
    near = (sheet.cells.get(at) for at in (*((row, left) for left in range(column - 1, 0, -1)), (row - 1, column)))
    return next((cell.value for cell in near if cell and not cell.formula and isinstance(cell.value, str)), "")


def _has_moved(before: Sheet, after: Sheet, position: Position, label: str) -> bool:
    """A label that is gone was only reworded. One that stands as before has not moved, wherever else it is used."""
    old, new = _texts(before, label), _texts(after, label)
    beside = {at for at in old if at[0] == position[0] or at == (position[0] - 1, position[1])}
    return bool(new - old) and not beside <= new


def _texts(sheet: Sheet, text: str) -> set[Position]:
    return {position for position, cell in sheet.cells.items() if cell.value == text}
