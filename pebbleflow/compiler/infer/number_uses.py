"""Which cells the formulas use as numbers, directly or through other cells that pass their values on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product

from pebbleflow.compiler.parse.references import BlockReference, Use
from pebbleflow.formula.tree import (
    Apply,
    ArrayLiteral,
    AsArray,
    Call,
    Compound,
    Head,
    Literal,
    Node,
    Op,
    Operation,
    Ref,
    Variable,
    walk,
)
from pebbleflow.functions.operators import COMPARISONS
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.registry import function_of
from pebbleflow.ir.dependencies import overlaps
from pebbleflow.ir.program import Block, Program
from pebbleflow.workbook.model import Rectangle, Workbook

# The arguments whose values come out as the result.
_PASS_ON: dict[Head, slice] = {
    **dict.fromkeys(("IF", "CHOOSE"), slice(1, None)),
    **dict.fromkeys(("IFERROR", "IFNA", "HSTACK", "VSTACK", Op.UNION, Op.INTERSECT, Op.RANGE), slice(None)),
    **dict.fromkeys(("LET", "LAMBDA", "LOOKUP", "MAP", "BYROW", "BYCOL", "REDUCE", "SCAN"), slice(-1, None)),
    **dict.fromkeys(("VLOOKUP", "HLOOKUP"), slice(1, 2)),
    **dict.fromkeys(
        ("INDEX", "OFFSET", "FILTER", "SORT", "SORTBY", "UNIQUE", "TRANSPOSE", "TAKE", "DROP", "TOCOL", "TOROW",
         "CHOOSEROWS", "CHOOSECOLS", "WRAPROWS", "WRAPCOLS", "EXPAND", "TRIMRANGE", "SINGLE", "ANCHORARRAY",
         AsArray, Apply),
        slice(1),
    ),
    "IFS": slice(1, None, 2), "SWITCH": slice(2, None), "XLOOKUP": slice(2, 4),
}  # fmt: skip
_CHOOSE = frozenset({"IF", "IFS", "IFERROR", "IFNA", "CHOOSE", "SWITCH"})
# Their first two arguments are compared with each other.
_COMPARE = frozenset({*COMPARISONS, "MATCH", "XMATCH", "VLOOKUP", "HLOOKUP", "XLOOKUP", "LOOKUP"})
# Where the pairs of a range and a criterion begin.
_CRITERIA: dict[Head, int] = {
    "COUNTIF": 0, "COUNTIFS": 0, "SUMIF": 0, "AVERAGEIF": 0, "SUMIFS": 1, "AVERAGEIFS": 1, "MAXIFS": 1, "MINIFS": 1,
}  # fmt: skip
_TELL_NUMBERS_FROM_TEXT = frozenset({"ISNUMBER", "ISTEXT", "ISNONTEXT", "TYPE", "T", "TEXT", "VALUE", Op.NEGATE})
# They take ranges, and unlike most that do, treat a number and its text alike.
_TAKE_TEXT = frozenset(
    {"COUNTA", "COUNTBLANK", "CONCAT", "TEXTJOIN", "TEXTSPLIT", "TEXTBEFORE", "TEXTAFTER", "ARRAYTOTEXT", "ROW", "ROWS",
     "COLUMN", "COLUMNS", "CELL", "ISREF", "ISFORMULA", "FORMULATEXT", "AND", "OR", "XOR"}
)  # fmt: skip
_NUMBERS = frozenset({Takes.NUMBER, Takes.WHOLE, Takes.STRICT_NUMBER, Takes.STRICT_WHOLE})
_RANGES = frozenset({Takes.RANGE, Takes.ARRAY, Takes.ANYTHING, Takes.REFERENCE})
_COUNTA_CODES = (Literal(3.0), Literal(103.0))
_NUMBER_CRITERION = re.compile(r"[<>]=?[-.\d]")
# Enough cells to show whether a range holds numbers.
_GLANCE = 200

Area = tuple[int, Rectangle]


def wants_numbers(call: Compound, index: int) -> bool:
    """Whether the function itself calculates with this argument, or tests it for being a number."""
    name, function = call.head, function_of(call)
    if name in _TELL_NUMBERS_FROM_TEXT:
        return index == 0
    if function is None:
        return False
    if name in _CRITERIA:
        return not function.name.startswith("COUNT") and index == (
            2 if len(call.arguments) == 3 and not _CRITERIA[name] else 0
        )
    counts = name in ("SUBTOTAL", "AGGREGATE") and call.arguments[0] in _COUNTA_CODES
    takes = function.parameter(index).takes
    is_neutral = counts or name in _TAKE_TEXT or name in _PASS_ON or name in _COMPARE
    return takes in _NUMBERS or (takes in _RANGES and not is_neutral)


def _column_of(table: Ref, number: int) -> Ref:
    column = table.left._replace(number=table.left.number + number - 1)
    return replace(table, left=column, right=column)


class NumberUses:
    """Cells that are copied from or compared with each other go together, or a key would not find its match.

    `alike` has further sets of cells that go together.
    """

    def __init__(self, workbook: Workbook, stored: Program, alike: Sequence[list[Area]] = ()) -> None:
        self._workbook, self._blocks, self._alike = workbook, stored.blocks, alike

    def covers(self, sheet: int, area: Rectangle) -> bool:
        """Whether any of these cells is used as a number."""
        return any(overlaps(area, used) for used in self._used[sheet])

    def may_choose_number(self, sheet: int, area: Rectangle) -> bool:
        """Whether a formula in these cells has a number among its choices, as `IF(A2>0,A2*2,"-")` does."""
        choices = (block for block in self._choices[sheet] if overlaps(block, area))
        return any(self._gives_number(block, [block.formula]) for block in choices)

    @cached_property
    def _choices(self) -> dict[int, list[Block]]:
        choices = defaultdict(list)
        for block in self._blocks:
            if isinstance(block.formula, Compound) and block.formula.head in _CHOOSE:
                choices[block.sheet].append(block)
        return choices

    @cached_property
    def _used(self) -> dict[int, set[Rectangle]]:
        links: dict[int, dict[int, list[tuple[Rectangle, list[Area]]]]] = defaultdict(lambda: defaultdict(list))
        for (sheet, area), others in self._links():
            for column in range(area.left, area.right + 1):
                links[sheet][column].append((area, others))
        used: dict[int, set[Rectangle]] = defaultdict(set)
        pending = [area for block in self._blocks for area in _areas(block, self._operands(block))]
        while pending:
            sheet, area = pending.pop()
            if area in used[sheet]:
                continue
            used[sheet].add(area)
            columns = links[sheet]
            for column in filter(columns.__contains__, range(area.left, area.right + 1)):
                pending += [other for own, others in columns[column] if overlaps(own, area) for other in others]
                columns[column] = [link for link in columns[column] if not overlaps(link[0], area)]
        return used

    def _links(self) -> Iterator[tuple[Area, list[Area]]]:
        """Cells, each with those that go with them. One column of a wide range says nothing of the others."""
        sets = list(self._alike)
        for block in self._blocks:
            for part in _by_column(block) if any(_areas(block, [block.formula])) else ():
                own = (part.sheet, Rectangle(part.top, part.left, part.bottom, part.right))
                yield own, (copied := list(_areas(part, [part.formula])))
                sets.append([own, *copied])
            sets += (list(_areas(block, alike)) for call in _calls(block.formula) for alike in _alike(call))
        for areas in sets:
            yield from ((each, areas) for each in areas if len(areas) > 1 and each[1].left == each[1].right)

    def _operands(self, block: Block) -> Iterator[Node]:
        """The parts of its formula that are calculated with, or are compared with or stand in for a number."""
        for call in _calls(block.formula):
            yield from (argument for index, argument in enumerate(call.arguments) if wants_numbers(call, index))
            for alike in _alike(call):
                if len(alike) > 1 and self._gives_number(block, alike):
                    yield from alike

    def _gives_number(self, block: Block, nodes: Sequence[Node], depth: int = 3) -> bool:
        for node in _origins(block, nodes):
            match node:
                case Literal(float()) | ArrayLiteral(((Literal(float()), *_), *_)):
                    return True
                case Literal(str(criterion)) if _NUMBER_CRITERION.match(criterion):
                    return True
                case Operation(Op.JOIN, (Literal("<" | "<=" | ">" | ">="), _)):
                    return True
                case Compound(name, arguments) if name not in _TELL_NUMBERS_FROM_TEXT - {"VALUE", Op.NEGATE}:
                    if name in ("TODAY", "NOW") or (arguments and wants_numbers(node, 0)):
                        return True
                case Ref() if self._holds_number(node.sheet, BlockReference(block, node, Use.VALUE).area, depth):
                    return True
        return False

    def _holds_number(self, sheet: int, area: Rectangle, depth: int) -> bool:
        cells = self._workbook.readable_sheets[sheet].cells
        rows, columns = range(area.top, area.bottom + 1)[:_GLANCE], range(area.left, area.right + 1)[:_GLANCE]
        found = [(at, cells[at]) for at in islice(product(rows, columns), _GLANCE) if at in cells]
        if any(type(cell.value) is float for _, cell in found):
            return True
        unsaved = next((at for at, cell in found if cell.formula and cell.value is None), None)
        block = self._block_at.get((sheet, *unsaved)) if unsaved and depth else None
        return block is not None and self._gives_number(block, [block.formula], depth - 1)

    @cached_property
    def _block_at(self) -> dict[tuple[int, int, int], Block]:
        return {
            (block.sheet, row, column): block
            for block in self._blocks
            for row in range(block.top, block.bottom + 1)[:_GLANCE]
            for column in range(block.left, block.right + 1)
        }


def _alike(call: Compound) -> Iterator[Sequence[Node]]:
    """Sets of arguments that are compared with each other, or are each other's alternatives."""
    match call:
        case Call("VLOOKUP", (sought, Ref() as table, *_)):
            yield sought, _column_of(table, 1)
        case Call("HLOOKUP", (sought, Ref() as table, *_)):
            yield sought, Ref(table.sheet, table.top, table.left, table.top, table.right)
        case Compound(head, arguments) if head in _COMPARE:
            yield arguments[:2]
        case Call(name, arguments) if name in _CRITERIA:
            yield from (arguments[at : at + 2] for at in range(_CRITERIA[name], len(arguments), 2))
    yield _passed_on(call)


def _passed_on(call: Compound) -> Sequence[Node]:
    match call:
        case Call("VLOOKUP" | "INDEX" as name, (first, second, Literal(float(number)), *_)) if number >= 1:
            if isinstance(table := second if name == "VLOOKUP" else first, Ref):
                return [_column_of(table, int(number))]
    return call.arguments[_PASS_ON.get(call.head, slice(0))]


def _origins(block: Block, nodes: Iterable[Node]) -> Iterator[Node]:
    """The references, constants and calculations whose values these parts of its formula give."""
    stack, followed, bound = list(nodes), set[str](), None
    while stack:
        if isinstance(node := stack.pop(), Variable):
            bound = _bindings(block.formula) if bound is None else bound
            stack += [] if node.name in followed else bound[node.name]
            followed.add(node.name)
        elif isinstance(node, Compound) and node.head in _PASS_ON:
            stack += _passed_on(node)
        else:
            yield node


def _bindings(formula: Node) -> dict[str, list[Node]]:
    """What each name of a LET or LAMBDA may stand for."""
    bound = defaultdict(list)
    for call in _calls(formula):
        pairs = [*zip(call.arguments[:-1:2], call.arguments[1::2], strict=False)] if call.head == "LET" else []
        for function in call.arguments:
            if isinstance(function, Call) and function.name == "LAMBDA":
                pairs += product(function.arguments[:-1], (other for other in call.arguments if other is not function))
        for name, value in pairs:
            if isinstance(name, Variable):
                bound[name.name].append(value)
    return bound


def _areas(block: Block, nodes: Iterable[Node]) -> Iterator[Area]:
    """The cells whose values these parts of its formula give."""
    return (
        (ref.sheet, BlockReference(block, ref, Use.VALUE).area)
        for ref in _origins(block, nodes)
        if isinstance(ref, Ref)
    )


def _by_column(block: Block) -> list[Block]:
    return (
        [block] if block.spreads else [replace(block, left=at, right=at) for at in range(block.left, block.right + 1)]
    )


def _calls(formula: Node) -> Iterator[Compound]:
    return (node for node in walk(formula) if isinstance(node, Compound))
