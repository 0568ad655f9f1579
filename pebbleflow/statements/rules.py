"""Conditional formats and sparklines must look right without the cells that a statement leaves out."""

import re
from dataclasses import dataclass
from functools import partial
from xml.dom.minidom import Element

from pebbleflow.editing import markup
from pebbleflow.editing.rules import areas_of, rewrite_formulas
from pebbleflow.engine.batch_cells import ExecutionCells
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.text import QUOTED_OR_BRACKETED, STRING, shifted
from pebbleflow.formula.tree import Ref
from pebbleflow.io.xlsx.cells import SAVED_ERRORS
from pebbleflow.statements.sheets import PlacedSheets, xml_text
from pebbleflow.statements.source import Source, SourceArea
from pebbleflow.values import CellError
from pebbleflow.values.addresses import quote_sheet
from pebbleflow.workbook.model import Formula, Position, Rectangle, corner_of

_SHEET = r"(?:'(?:[^']|'')+'|[\w.]+)!"
_NAME = re.compile(
    rf"{STRING}|(?P<deleted>{_SHEET}#REF!)|(?<![\w.$#])(?P<sheet>{_SHEET})?(?P<name>[^\W\d][\w.]*)(?![\w.!$])"
    rf"|{QUOTED_OR_BRACKETED}"
)
_UNKNOWN = re.compile(r"(?i)[\[!]|\bINDIRECT\(")
_ERROR_OR_STRING = re.compile(rf"{STRING}|#[A-Z/0]+!")
# Excel will not open a file that has a value where one of these needs cells.
_NEEDS_CELLS = re.compile(r"(?i)(?:\b(?:OFFSET|ROW|COLUMN|COUNTBLANK|ISFORMULA|(?:COUNT|SUM|AVERAGE)IFS?)\(|:)\s*$")
# Only a blank cell compares equal to both 0 and "".
_BLANK_CELL = "$XFD$1048576"
_LONGEST_STRING = 120
_DEEPEST_NAME = 20


class Rules:
    def __init__(self, source: Source, sheet: int, withheld: set[Position]) -> None:
        """`withheld` are the sheet's hidden cells that hold something."""
        self._source, self._sheet, self._withheld = source, sheet, withheld
        names = sorted(source.workbook.names, key=lambda name: name.sheet is not None)
        self._names = {n.name.upper(): n.text[1:] for n in names if n.sheet in (None, sheet)}
        self._names |= {t.name.upper(): f"{t.name}[]" for one in source.workbook.sheets for t in one.tables}
        self._shown_rows = {row for row, _ in source.workbook.sheets[sheet].cells.keys() - withheld}
        # The hidden cells that colour the cells beside them, and so must be written.
        self.needed: set[Position] = set()

    def prepare(self, root: Element) -> None:
        for rule in markup.descendants(root, "conditionalFormatting"):
            areas = areas_of(rule)
            if all(map(self._source.read(self._sheet).covers, areas)):
                markup.remove(rule)
            else:
                rewrite_formulas(rule, partial(self._standalone, areas=areas))
        for group in markup.descendants(root, "sparklineGroup"):
            for element in markup.descendants(group, "f"):
                self._check_sparkline(element, markup.is_on(group, "displayHidden"))

    def _check_sparkline(self, element: Element, shows_hidden: bool) -> None:
        source, text = self._source, markup.text_of(element)
        areas = source.areas(text, self._sheet, "a sparkline") if text else []
        if any(s not in source.shown or (shows_hidden and source.read(s).touches(area)) for s, area in areas):
            what = f"a sparkline of {text}, which a statement leaves out"
            raise source.refusal(self._sheet, what, "Show those values on the sheet, or use a chart.")
        for sheet, area in areas:
            markup.set_text(element, f"{quote_sheet(source.workbook.sheets[sheet].name)}!{area.address}")
        if not areas:
            markup.remove(element)

    def _standalone(self, typed: str, areas: list[Rectangle]) -> str:
        """With no names, and a slot for each cell that is left out."""
        corner, source = corner_of(areas), self._source
        text = rest = self._without_names(typed, corner, _DEEPEST_NAME)
        for found, ref in reversed(list(source.formulas.references(text, self._sheet, corner))):
            before, after = text[: found.start()], text[found.end() :]
            rest = rest[: found.start()] + rest[found.end() :]
            top, left, bottom, right = ref.top, ref.left, ref.bottom, ref.right
            area = Rectangle(top.at(corner[0]), left.at(corner[1]), bottom.at(corner[0]), right.at(corner[1]))
            is_cell = (top, left) == (bottom, right)
            if ref.sheet >= len(source.links):
                raise self._refusal(areas, found[0])
            is_shown = ref.sheet in source.shown and not source.read(ref.sheet).touches(area)
            if is_cell and not (top.moves or left.moves or is_shown):
                if _NEEDS_CELLS.search(before) or after.startswith(":"):
                    raise self._refusal(areas, found[0])
                source.read(ref.sheet)
                source.check_compiled(SourceArea(ref.sheet, area))
                text = before + source.slot(RuleConstant(ref.sheet, area)) + after
            elif ref.sheet == self._sheet:
                if (read := self._hidden_read(ref, areas)) and not is_cell:
                    raise self._refusal(areas, f"the hidden cells in {found[0]}")
                self.needed |= read
                text = before + found["area"] + after
            elif not is_shown:
                raise self._refusal(areas, found[0])
        if _UNKNOWN.search(_ERROR_OR_STRING.sub("", rest)):
            raise self._refusal(areas, typed)
        return text

    def _without_names(self, text: str, corner: Position, depth: int) -> str:
        def expanded(found: re.Match[str]) -> str:
            if found["deleted"]:
                return "#REF!"
            definition = self._names.get((found["name"] or "").upper())
            if not definition or found["sheet"] or text[found.end() :].startswith(("(", "[")):
                return found[0]
            inner = shifted(Formula(definition, (1, 1)), corner)
            is_plain = self._source.plain_areas(inner, self._sheet) is not None and "," not in inner
            inner = self._without_names(inner, corner, depth - 1) if depth else "[]"
            return inner if is_plain else f"({inner})"

        return _NAME.sub(expanded, text)

    def _hidden_read(self, ref: Ref, areas: list[Rectangle]) -> set[Position]:
        """The hidden cells that the reference reaches, from the rows that show something."""
        if not self._withheld:
            return set()
        hidden, read = self._source.read(self._sheet), set[Position]()
        for area in areas:
            columns = [column for column in range(area.left, area.right + 1) if column not in hidden.columns]
            for row in (row for row in self._shown_rows if columns and area.top <= row <= area.bottom):
                reach = Rectangle(
                    ref.top.at(row), ref.left.at(columns[0]), ref.bottom.at(row), ref.right.at(columns[-1])
                )
                read.update(reach.positions_among(self._withheld))
        return read

    def _refusal(self, areas: list[Rectangle], reads: str) -> PebbleflowError:
        return self._source.refusal(
            self._sheet,
            f"a conditional format on {areas[0].address} that reads {reads}, which a statement leaves out",
            "Work the condition out with a formula beside each cell, in a hidden column if you like, "
            "and have the format read that.",
        )


@dataclass(frozen=True)
class RuleConstant:
    """A cell's value, as a formula spells it."""

    sheet: int
    cell: Rectangle

    def xml(self, execution: ExecutionCells, placed: PlacedSheets) -> str:
        line = next(placed.lines(execution, self.sheet, self.cell), None)
        value = execution.cells[self.sheet].get(line[0]) if line else None
        if isinstance(value, str):
            pieces = (value[start : start + _LONGEST_STRING] for start in range(0, len(value) or 1, _LONGEST_STRING))
            text = "&".join('"' + piece.replace('"', '""') + '"' for piece in pieces)
            return xml_text(text if len(value) <= _LONGEST_STRING else f"({text})")
        if isinstance(value, CellError):
            return SAVED_ERRORS[value.value]
        return _BLANK_CELL if value is None else repr(value).upper().removesuffix(".0")
