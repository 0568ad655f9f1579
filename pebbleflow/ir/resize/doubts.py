"""Formulas that Excel would leave reading the wrong cells, with no error to show it."""

import re

from pebbleflow.formula.tree import Call, Literal, Ref, walk
from pebbleflow.ir.dependencies import Region, region_of
from pebbleflow.ir.program import Block
from pebbleflow.ir.resize.insertions import Insertions
from pebbleflow.values.addresses import parse_address

_ADDRESS = re.compile(r"(?<![\w.])[A-Z]{1,3}\d+(?![\w.!'])")
_PAIRING = {"SUMIF", "AVERAGEIF", "SUMIFS", "AVERAGEIFS", "COUNTIFS", "SUMPRODUCT", "LOOKUP", "XLOOKUP", "INDEX"}


def check_addresses_in_text(insertions: Insertions, block: Block) -> None:
    """An address that INDIRECT is given as text does not follow its cells."""
    grid = insertions.grid
    for call in (node for node in walk(block.formula) if isinstance(node, Call) and node.name == "INDIRECT"):
        parts = [part.value for part in walk(call) if isinstance(part, Literal) and isinstance(part.value, str)]
        before, mark, cells = " ".join(parts).upper().replace("$", "").rpartition("!")
        names = [plan.name.upper() for plan in grid.program.sheets]
        named = [index for index, name in enumerate(names) if name == before.strip("' ")]
        # A sheet whose name is calculated may be any.
        for sheet in (named or insertions.on) if mark else [block.sheet]:
            for position in filter(None, map(parse_address, _ADDRESS.findall(cells))):
                _, row, column, _, _ = grid.turned(Region(sheet, *position, *position))
                for insertion in insertions.on.get(sheet, ()):
                    if insertion.shift_of_end(row, column):
                        cause = "Its INDIRECT has an address as text, which does not follow the cells that move."
                        fix = "Write a reference or a defined name in its place."
                        raise grid.refusal(insertion.band, block.sheet, block.top, block.left, cause, fix)


def check_paired_ranges(insertions: Insertions, block: Block) -> None:
    """Ranges that a function reads row for row must stay equally long."""
    corner = Block(block.sheet, block.top, block.left, block.top, block.left, block.formula)
    for call in (node for node in walk(block.formula) if isinstance(node, Call) and node.name in _PAIRING):
        keys = [one.arguments[1:2] for one in call.arguments[1:2] if isinstance(one, Call) and one.name == "MATCH"]
        refs = [
            one
            for one in (*call.arguments, *(keys[0] if keys and call.name == "INDEX" else ()))
            if isinstance(one, Ref)
        ]
        areas = [region_of(ref, corner) for ref in refs if not ref.whole_columns]
        changes: dict[int, tuple[int, Region]] = {}
        for area in (area for area in areas if area.top < area.bottom):
            top, bottom = max(insertions.rows_of(area))
            change = (bottom - top) - (height := area.bottom - area.top)
            other, cells = changes.setdefault(height, (change, area))
            if other != change:
                changed = area if change else cells
                own = [one for one in insertions.on[changed.sheet] if changed.left in one.columns]
                cause = "It reads ranges row for row, whose lengths would differ."
                fix = "Take them into one input range, or supply as many rows of each."
                band = (own or insertions.on[changed.sheet])[0].band
                raise insertions.grid.refusal(band, block.sheet, block.top, block.left, cause, fix)
