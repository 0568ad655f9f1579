"""Where a cell or range of one workbook is in its next version.

The alignment of rows and columns proposes a place. It is borne out or put in doubt by the label beside the cell, and
by the formulas that read the cell, whose references Excel kept up.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from pebbleflow.diff.alignment import SheetMatch, content_of, match_sheets, references, skeleton
from pebbleflow.formula.text import shifted
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, parse_address, quote_sheet
from pebbleflow.workbook.model import Formula, Position, Rectangle, Sheet, Workbook

T = TypeVar("T")
_WHOLE_SHEET = Rectangle(1, 1, SHEET_ROWS, SHEET_COLUMNS)


class SheetArea(NamedTuple):
    sheet: str
    area: Rectangle

    def __str__(self) -> str:
        return f"{quote_sheet(self.sheet)}!{self.area.address}"


# None is the reading that the cells were deleted.
Readings = list[SheetArea | None]


class Follower:
    def __init__(self, old: Workbook, new: Workbook) -> None:
        self.matches = {match.old.name.casefold(): match for match in match_sheets(old, new)}
        self._new_sheets = {sheet.name.casefold(): sheet for sheet in new.sheets}

    def readings(self, old: SheetArea) -> Readings:
        """Where it may be now. There is more than one only where that is in doubt."""
        if not (match := self.matches.get(old.sheet.casefold())):
            return [None]
        if old.area[:2] == old.area[2:]:
            return self._cell(match, old.area[:2], _label(match.old, old.area[:2]))
        return self._range(match, old.area)

    def _cell(self, match: SheetMatch, at: Position, label: Position | None) -> Readings:
        aligned = _distinct(_one_cell(match.new, to) for to in (match.to_new(at), match.to_new(at, from_end=True)))

        def has_label(one: SheetArea | None) -> bool:
            if not (one and label):
                return False
            sheet, (row, column) = self._new_sheets[one.sheet.casefold()], one.area[:2]
            is_on_the_left = label[1] < at[1]
            near = [(row, left) for left in range(1, column)] if is_on_the_left else [(row + label[0] - at[0], column)]
            return _held(match.old, label) in (_held(sheet, position) for position in near)

        def holds_the_same(one: SheetArea | None) -> bool:
            return one is not None and _held(match.new, one.area[:2]) == _held(match.old, at)

        if len(aligned) == 1 and has_label(aligned[0]):
            return aligned
        read = self._read_in_place_of(SheetArea(match.old.name, Rectangle(*at, *at)))
        if read and has_label(read):
            return [read]
        labelled = [one for one in aligned if has_label(one)]
        rivals = [] if labelled or not label else list(_beside_moved_label(match, at, label))[:2]
        if not read and len(rivals) == 1 and holds_the_same(rivals[0]):
            return rivals
        if read or rivals:
            likely = [read] if read in aligned and not labelled else labelled or aligned
            return _distinct([*likely, *filter(None, [read]), *rivals])
        likely = labelled or aligned
        if alike := list(filter(holds_the_same, likely)):
            return alike
        # With another label and other content, only its address speaks for it.
        return likely if labelled or likely == [None] else _distinct([*likely, _one_cell(match.new, at)])

    def _range(self, match: SheetMatch, area: Rectangle) -> Readings:
        rows, columns = match.rows.left_of(area.top, area.bottom), match.columns.left_of(area.left, area.right)
        aligned = Rectangle(rows[0], columns[0], rows[-1], columns[-1]) if rows and columns else None
        found: list[Rectangle | None] = [aligned]
        if aligned:
            bottoms, rights = (self._ends(match, area, aligned, axis) for axis in (0, 1))
            found = [aligned._replace(bottom=bottom, right=right) for bottom in bottoms for right in rights]
            if not match.to_new(area[:2]):  # its headers may have gone
                found.append(area)
        # Cells that were cut and pasted, or shifted in a few columns only, leave their rows behind.
        texts = (at for at in match.old.cells if area.holds(*at) and _is_text(match.old, at))
        if (header := min(texts, default=None)) is not None:
            for one in self._cell(match, header, header):
                if one and one.sheet == match.new.name and one.area[:2] != match.to_new(header):
                    down, right = one.area.top - header[0], one.area.left - header[1]
                    found.append(Rectangle(area.top + down, area.left + right, area.bottom + down, area.right + right))
        return _distinct(one and SheetArea(match.new.name, one.cut_to(_WHOLE_SHEET)) for one in found)

    def _ends(self, match: SheetMatch, old: Rectangle, new: Rectangle, axis: int) -> list[int]:
        """The last row (axis 0) or column that a range may have now. Lines added at its end may or may not be in it."""
        lines, old_end, end = (match.rows, match.columns)[axis], old[axis + 2], new[axis + 2]
        last, after = (_line(match.old, old, axis, line) for line in (old_end, old_end + 1))
        grown = trimmed = end
        while _line(match.new, new, axis, grown + 1) and not (after and lines.to_old(grown + 1)):
            grown += 1
        while last and trimmed > new[axis] and not _line(match.new, new, axis, trimmed):
            trimmed -= 1
        ends = _distinct([end, max(lines.to_new(old_end, from_end=True) or end, new[axis]), grown])
        if trimmed < end:  # its last cells were cleared, or shifted up
            ends = [end, trimmed]
        if len(ends) == 1:
            return ends
        alike = [one for one in ends if [_line(match.new, new, axis, one + i) for i in (0, 1)] == [last, after]]
        if len(alike) == 1:
            return alike
        read = {
            now.area[axis + 2]
            for was, nows in self._rewritten.items()
            if was.sheet == match.old.name and was.area[axis] < was.area[axis + 2] == old_end
            if old.cut_to(was.area) == was.area
            for now in nows
        }
        # The formulas settle it, unless they stop short of something that was added.
        borne_out = [one for one in ends if read == {one} and not end <= one < grown]
        return borne_out or ends

    def _read_in_place_of(self, old: SheetArea) -> SheetArea | None:
        """What all the formulas that read these cells read now, if they agree."""
        found = self._rewritten.get(old, set())
        return next(iter(found)) if len(found) == 1 else None

    @cached_property
    def _rewritten(self) -> dict[SheetArea, set[SheetArea]]:
        """What each reference became, in the formulas that are otherwise the same."""
        pairs: set[tuple[tuple[str, str], tuple[str, str]]] = set()
        for match in self.matches.values():
            for old, new in _like_formulas(match):
                pairs.update(zip(references(old, match.old.name), references(new, match.new.name), strict=False))
        found = defaultdict(set)
        for (old_sheet, old), (new_sheet, new) in pairs:
            home, sheet = self.matches.get(old_sheet), self._new_sheets.get(new_sheet)
            if home and sheet and (was := area_of(old)) and (area := area_of(new)):
                found[SheetArea(home.old.name, was)].add(SheetArea(sheet.name, area))
        return found


def area_of(text: str) -> Rectangle | None:
    """The cells of `B2` or `B2:C9`."""
    corners = [parse_address(part.strip()) for part in text.split(":")]
    if not all(corners):
        return None
    rows, columns = zip(*filter(None, corners), strict=True)
    return Rectangle(min(rows), min(columns), max(rows), max(columns))


def _like_formulas(match: SheetMatch) -> Iterator[tuple[str, str]]:
    """The old and new text of formulas that differ in their references alone, and line up or have no other like."""
    olds, news = _formulas_by_form(match.old), _formulas_by_form(match.new)
    for form, old in olds.items():
        new = news.get(form, {})
        for at, formula in old.items():
            is_alone = len(old) == len(new) == 1
            to = next(iter(new)) if is_alone else match.to_new(at)
            if to and to in new and (is_alone or to == match.to_new(at, from_end=True)):
                yield shifted(formula, at), shifted(new[to], to)


def _formulas_by_form(sheet: Sheet) -> dict[str, dict[Position, Formula]]:
    found: dict[str, dict[Position, Formula]] = defaultdict(dict)
    for at, cell in sheet.cells.items():
        if cell.formula:
            found[skeleton(cell.formula.text)][at] = cell.formula
    return found


def _label(sheet: Sheet, at: Position) -> Position | None:
    """The nearest text to the left of the cell, or else the one above it."""
    near = [*((at[0], left) for left in range(at[1] - 1, 0, -1)), (at[0] - 1, at[1])]
    return next((position for position in near if _is_text(sheet, position)), None)


def _beside_moved_label(match: SheetMatch, at: Position, label: Position) -> Iterator[SheetArea | None]:
    """A label that is gone was only reworded, and one that stood elsewhere before has not moved."""
    text = _held(match.old, label)
    for position, cell in match.new.cells.items():
        if cell.value == text and ((was := match.to_old(position)) == label or _held(match.old, was) != text):
            yield _one_cell(match.new, (position[0] + at[0] - label[0], position[1] + at[1] - label[1]))


def _line(sheet: Sheet, area: Rectangle, axis: int, line: int) -> list[Hashable]:
    """What a row holds in the area's columns, or a column in its rows."""
    part = area._replace(left=line, right=line) if axis else area._replace(top=line, bottom=line)
    return [held for at in part.positions() if (held := _held(sheet, at)) is not None]


def _held(sheet: Sheet, at: Position | None) -> Hashable:
    return content_of(sheet.cells[at]) if at in sheet.cells else None


def _is_text(sheet: Sheet, at: Position) -> bool:
    return isinstance(_held(sheet, at), str)


def _one_cell(sheet: Sheet, at: Position | None) -> SheetArea | None:
    return SheetArea(sheet.name, Rectangle(*at, *at)) if at else None


def _distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))
