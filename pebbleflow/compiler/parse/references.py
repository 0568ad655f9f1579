"""A formula's references, each with the use that is made of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from pebbleflow.formula.tree import Bound, Call, Compound, Head, Op, Ref, references
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.registry import function_of
from pebbleflow.ir.program import Block
from pebbleflow.workbook.model import FormulaKind, Rectangle


class Use(Enum):
    VALUE = auto()
    LOOKUP = auto()
    # The start of a range whose extent is calculated: OFFSET(A2,...), A2:INDEX(...), A2#.
    ANCHOR = auto()
    # Only where it is counts: ROW(A2).
    POSITION = auto()


# The arguments that are looked up in.
_LOOKUPS: dict[Head, tuple[int, ...]] = {
    "VLOOKUP": (1,), "HLOOKUP": (1,), "XLOOKUP": (1, 2), "LOOKUP": (1, 2), "MATCH": (1,), "XMATCH": (1,),
    "INDEX": (0,), "WORKDAY": (2,), "NETWORKDAYS": (2,), "WORKDAY.INTL": (3,), "NETWORKDAYS.INTL": (3,),
}  # fmt: skip
_TAKE_MANY = frozenset({Takes.RANGE, Takes.ARRAY, Takes.REFERENCE, Takes.ANYTHING, Takes.LAZY})
_BRANCHING = frozenset({"IF", "IFS", "IFERROR", "IFNA", "CHOOSE", "SWITCH"})
_PASS_RANGES_ON = frozenset({"IF", "CHOOSE", "TRIM", "UPPER", "LOWER", "EXACT", "ISNUMBER", "SEARCH", "FIND"})


@dataclass(frozen=True, eq=False)
class BlockReference:
    block: Block
    ref: Ref
    use: Use
    # It is in a branch that only some rows may take, as in IF(ROW()=2, Opening!A2, C1).
    in_opening_branch: bool = False
    # The function that it is given to, directly or through operators.
    function: str = ""

    @property
    def last_row(self) -> int:
        """The last row that holds a copy of the formula."""
        return self.block.top if self.block.spreads else self.block.bottom

    @property
    def area(self) -> Rectangle:
        """All the cells that the block's copies read."""
        block, ref = self.block, self.ref
        last_column = block.left if block.spreads else block.right
        rows = [bound.at(row) for bound in (ref.top, ref.bottom) for row in (block.top, self.last_row)]
        columns = [bound.at(column) for bound in (ref.left, ref.right) for column in (block.left, last_column)]
        return Rectangle(min(rows), min(columns), max(rows), max(columns))

    @property
    def leaves_sheet(self) -> bool:
        return self.ref.sheet != self.block.sheet

    @property
    def is_cell(self) -> bool:
        return not self.ref.ranged and self.ref.top == self.ref.bottom and self.use is Use.VALUE

    @property
    def is_one_row(self) -> bool:
        """A cell, or cells side by side, as in SUM(A2:D2)."""
        is_own_row = not self.leaves_sheet and self.ref.top == Bound(0, True)
        across = self.ref.left != self.ref.right and (self.use is Use.VALUE or is_own_row)
        return self.is_cell or (across and self.ref.top == self.ref.bottom)

    @property
    def is_filled(self) -> bool:
        """It is copied down, and moves as it goes."""
        return self.last_row > self.block.top and (self.ref.top.moves or self.ref.bottom.moves)


def references_of(block: Block) -> Iterator[BlockReference]:
    # With each node: its use, whether it is in an opening branch, whether one value is wanted of it, and its function.
    stack = [(block.formula, Use.VALUE, False, block.kind is FormulaKind.PLAIN, "")]
    while stack:
        node, use, in_branch, wants_one, function = stack.pop()
        if isinstance(node, Ref):
            node = _own_row_of(node, block) if wants_one else node
            is_whole = node.ranged or node.top != node.bottom
            plain = use is (Use.POSITION if is_whole else Use.LOOKUP)
            yield BlockReference(block, node, Use.VALUE if plain else use, in_branch, function)
        elif isinstance(node, Compound):
            opens = node.head == "IF" and _tests_own_sheet(node, block.sheet)
            function = node.name if isinstance(node, Call) else function
            for index, argument in reversed(list(enumerate(node.arguments))):
                one = node.head == "SINGLE" or (wants_one and takes_one_value(node, index))
                is_in_branch = in_branch or (opens and index > 0)
                stack.append((argument, _use_of(node, index, use), is_in_branch, one, function))


def takes_one_value(call: Compound, index: int) -> bool:
    if not (function := function_of(call)):
        return False
    return call.head in _BRANCHING or function.parameter(index).takes not in _TAKE_MANY


def _own_row_of(ref: Ref, block: Block) -> Ref:
    """Where one value is wanted, as in =Prices*2, Excel takes a column's cell in the formula's own row."""
    is_column = ref.left == ref.right and ref.ranged and not (ref.top.moves or ref.bottom.moves)
    if is_column and ref.top.number <= block.top <= ref.bottom.number:
        return Ref(ref.sheet, Bound(0, True), ref.left, Bound(0, True), ref.right)
    return ref


def _tests_own_sheet(call: Compound, sheet: int) -> bool:
    return all(ref.sheet == sheet for test in call.arguments[:1] for ref in references(test))


def _use_of(node: Compound, index: int, outer: Use) -> Use:
    if index in _LOOKUPS.get(node.head, ()):
        return Use.LOOKUP
    if node.head in ("OFFSET", "ANCHORARRAY", Op.RANGE) and index == 0:
        return Use.ANCHOR
    if node.head in ("ROW", "COLUMN"):
        return Use.POSITION
    passes_on = node.head in _PASS_RANGES_ON or not isinstance(node, Call)
    return Use.LOOKUP if outer is Use.LOOKUP and passes_on else Use.VALUE
