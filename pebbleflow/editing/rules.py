"""Conditional formats, validations and sparklines follow the cells that they cover and read."""

from collections.abc import Callable
from xml.dom.minidom import Element

from pebbleflow.editing import markup
from pebbleflow.editing.formulas import Formulas
from pebbleflow.editing.placement import Placement
from pebbleflow.formula.text import shifted
from pebbleflow.values.addresses import address
from pebbleflow.workbook.model import Formula, Rectangle, corner_of
from pebbleflow.workbook.parts import rectangle_of

# Those that came after Excel 2007 have `f` and `sqref` elements, where the first have `formula` and an attribute.
_RULES = ("conditionalFormatting", "dataValidation")
_FORMULAS = ("formula", "formula1", "formula2", "f")


def stretch_rules(root: Element, sheet: int, placement: Placement, formulas: Formulas) -> None:
    """Also for a sheet that keeps its length, since its rules may read one that does not."""
    for rule in (rule for name in _RULES for rule in markup.descendants(root, name)):
        _stretch_rule(rule, sheet, placement, formulas)
    for sparkline in markup.descendants(root, "sparkline"):
        _stretch_sparkline(sparkline, sheet, placement, formulas)
    for group in markup.descendants(root, "sparklineGroup"):
        if not markup.children(group, "sparklines"):
            markup.remove(group)
        for dates in markup.children(group, "f"):
            markup.set_text(dates, formulas.stretched(markup.text_of(dates), sheet))


def _stretch_sparkline(sparkline: Element, sheet: int, placement: Placement, formulas: Formulas) -> None:
    """One in the last row of a table is filled into the new rows."""
    stored = rectangle_of(markup.text_of(markup.children(sparkline, "sqref")[0]))[:2]
    for at in placement.templates([stored]):
        copy = markup.copy_before(sparkline)
        markup.set_text(markup.children(copy, "sqref")[0], address(*at))
        for element in markup.children(copy, "f"):
            text = formulas.stretched(markup.text_of(element), sheet, is_filled=placement.is_sample(stored))
            markup.set_text(element, shifted(Formula(text, placement.position(stored) or at), at))
    markup.remove(sparkline)


def _stretch_rule(rule: Element, sheet: int, placement: Placement, formulas: Formulas) -> None:
    listing, stored = next(iter(markup.children(rule, "sqref")), None), areas_of(rule)
    kept = {area: moved for area in stored if (moved := placement.area(area))}
    if not kept:
        markup.remove(rule)
        return
    areas = " ".join(area.address for area in kept.values())
    if listing:
        markup.set_text(listing, areas)
    else:
        rule.setAttribute("sqref", areas)
    is_filled = any(len(some) > 1 or some[0][:2] != some[0][2:] for some in (stored, list(kept.values())))

    def followed(text: str) -> str:
        # A formula is written for the top left corner, which is another cell if the first area is cut.
        text = shifted(Formula(text, corner_of(stored)), corner_of(kept))
        return formulas.stretched(text, sheet, is_filled=is_filled)

    rewrite_formulas(rule, followed)


def rewrite_formulas(rule: Element, rewritten: Callable[[str], str]) -> None:
    """Also the thresholds of a colour scale, a data bar or an icon set."""
    for element in (element for name in _FORMULAS for element in markup.descendants(rule, name)):
        if text := markup.text_of(element).strip():
            markup.set_text(element, rewritten(text))
    for threshold in markup.descendants(rule, "cfvo"):
        if text := threshold.getAttribute("val"):
            threshold.setAttribute("val", rewritten(text))


def areas_of(rule: Element) -> list[Rectangle]:
    listed = " ".join(map(markup.text_of, markup.children(rule, "sqref"))) or rule.getAttribute("sqref")
    return list(map(rectangle_of, listed.split()))
