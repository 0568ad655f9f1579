"""An address that INDIRECT is given as text does not follow its cells, in Excel or here."""

import re

from pebbleflow.formula.tree import Call, Literal, walk
from pebbleflow.ir.dependencies import Region
from pebbleflow.ir.program import Block
from pebbleflow.ir.resize.insertions import Insertions
from pebbleflow.values.addresses import parse_address

_ADDRESS = re.compile(r"(?<![\w.])[A-Z]{1,3}\d+(?![\w.!'])")


def check_addresses_in_text(insertions: Insertions, block: Block) -> None:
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
