"""Conditional formats, data validations and sparklines follow the rows, in what they cover and what they read."""

from xml.dom.minidom import Element

from pebbleflow.explain import markup
from pebbleflow.explain.formulas import Formulas
from pebbleflow.explain.stretch import Stretch
from pebbleflow.formula.text import shifted
from pebbleflow.workbook.model import Formula, Position, Rectangle
from pebbleflow.workbook.parts import rectangle_of

# Those that came after Excel 2007 have `f` and `sqref` elements, where the first have `formula` and an attribute.
_RULES = ("conditionalFormatting", "dataValidation")
_FORMULAS = ("formula", "formula1", "formula2", "f")


def stretch_rules(root: Element, sheet: int, stretch: Stretch, formulas: Formulas) -> None:
    """Also for a sheet that keeps its length, since its rules may read one that does not."""
    for rule in (rule for name in _RULES for rule in markup.descendants(root, name)):
        _stretch_rule(rule, sheet, stretch, formulas)
    for sparkline in markup.descendants(root, "sparkline"):
        for element in markup.children(sparkline, "f"):
            markup.set_text(element, formulas.stretched(markup.text_of(element), sheet))
        for element in markup.children(sparkline, "sqref"):
            area = rectangle_of(markup.text_of(element))
            if area.top > stretch.stored_last:
                markup.set_text(element, markup.spelled(stretch.area(area) or area))


def _stretch_rule(rule: Element, sheet: int, stretch: Stretch, formulas: Formulas) -> None:
    listing = next(iter(markup.children(rule, "sqref")), None)
    stored = list(map(rectangle_of, (markup.text_of(listing) if listing else rule.getAttribute("sqref")).split()))
    kept = {area: moved for area in stored if (moved := stretch.area(area))}
    if not kept:
        markup.remove(rule)
        return
    areas = " ".join(map(markup.spelled, kept.values()))
    if listing:
        markup.set_text(listing, areas)
    else:
        rule.setAttribute("sqref", areas)
    is_filled = len({row for area in (*stored, *kept.values()) for row in (area.top, area.bottom)}) > 1

    def followed(text: str) -> str:
        # A formula is written for the top left corner, which is another cell if the first area is cut.
        text = shifted(Formula(text, _corner(stored)), _corner(list(kept)))
        return formulas.stretched(text, sheet, is_filled=is_filled)

    for element in (element for name in _FORMULAS for element in markup.descendants(rule, name)):
        if text := markup.text_of(element).strip():
            markup.set_text(element, followed(text))
    for threshold in markup.descendants(rule, "cfvo"):
        if text := threshold.getAttribute("val"):
            threshold.setAttribute("val", followed(text))


def _corner(areas: list[Rectangle]) -> Position:
    return min(area.top for area in areas), min(area.left for area in areas)
