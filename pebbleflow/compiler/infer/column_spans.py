"""Which formulas would read a column that is supplied to an input, and that its sample does not have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count, product, takewhile

from pebbleflow.compiler.infer.number_uses import wants_numbers
from pebbleflow.compiler.parse.references import BlockReference, Use
from pebbleflow.formula.tree import (
    LAST,
    ArrayLiteral,
    Brackets,
    Call,
    Compound,
    Head,
    Literal,
    Node,
    Omitted,
    Op,
    Operation,
    Ref,
    walk,
)
from pebbleflow.ir.program import Block, Input, Parameter, Program
from pebbleflow.values import Scalar
from pebbleflow.values.addresses import SHEET_COLUMNS, place
from pebbleflow.workbook.model import Rectangle

# They take a range for its position, or find their columns in it by header.
_BLIND = frozenset(
    {"ROW", "ROWS", "COLUMN", "COLUMNS", "DSUM", "DAVERAGE", "DMIN", "DMAX", "DPRODUCT", "DCOUNT", "DCOUNTA", "DGET"}
)
_PASS_OVER_TEXT = frozenset(
    {"SUM", "SUMSQ", "SUMPRODUCT", "SUMIF", "SUMIFS", "SUBTOTAL", "AGGREGATE", "PRODUCT", "AVERAGE", "MEDIAN", "COUNT",
     "MIN", "MAX", "LARGE", "SMALL", "STDEV", "STDEV.S", "STDEV.P", "VAR", "VAR.S", "VAR.P", "NPV", "IRR", "ISNUMBER"}
)  # fmt: skip
# The argument that asks for an exact match, and whether leaving it out does too.
_EXACT: dict[Head, tuple[int, bool]] = {
    "MATCH": (2, False),
    "HLOOKUP": (3, False),
    "XMATCH": (2, True),
    "XLOOKUP": (4, True),
}
_MOST_CONSTANTS = 10_000


@dataclass(frozen=True)
class ColumnSpan:
    """The columns of an input's sheet that a formula reads."""

    place: str
    left: int
    right: int
    # It passes over text, as SUM does.
    only_numbers: bool = False
    # It reads the header row, so even an empty column counts.
    reads_header: bool = False
    # It only looks for these headers. None if it may take any column.
    sought: frozenset[str] | None = None
    # It takes a column by its number, so columns that the sample has are the same whatever is supplied between them.
    picks: bool = False


class ColumnSpans:
    def __init__(self, program: Program, supplied: Input, parameters: Mapping[Parameter, Scalar]) -> None:
        self._program, self._sheet, self._plan = program, supplied.sheet, program.sheets[supplied.sheet]
        self._set = {(parameter.sheet, *parameter.position): value for parameter, value in parameters.items()}
        assert self._plan.table
        self._table = self._plan.table
        self._header_row = self._find_header_row()
        self._spans = list(dict.fromkeys(span for block in program.blocks for span in self._spans_of(block)))
        self._free = self._free_columns(max(supplied.columns, default=0))

    def after_the_sample(self, number: int) -> list[ColumnSpan]:
        """Those that would cover this further column, counted from 0."""
        return [span for column in self._free[number : number + 1] for span in self._spans if _has(span, column)]

    def between(self, left: int, right: int) -> list[ColumnSpan]:
        """Those that would cover a column that is inserted between these two."""
        return [span for span in self._spans if not span.picks and _has(span, left) and _has(span, right)]

    def _find_header_row(self) -> int:
        """Units, or an opening row, may stand between the headers and the data."""
        table = self._table
        rows = range(table.first_row - 1, 0, -1)
        headers = ((row, self._plan.constants.get((row, table.columns[0]))) for row in rows)
        return next((row for row, text in headers if str(text).strip() == table.fields[0].name), table.first_row - 1)

    def _free_columns(self, last: int) -> list[int]:
        """The empty columns to the right of the sample, up to whatever stands beside the table."""
        used = {column for row, column in self._plan.constants if self._header_row <= row < LAST}
        for block in self._program.blocks:
            if block.sheet == self._sheet and block.bottom >= self._header_row and block.top <= LAST:
                used.update(range(block.left, block.right + 1))
        own, end = set(self._table.columns), max((span.right for span in self._spans), default=0)
        columns = (column for column in count(last + 1) if column not in own)
        return list(takewhile(lambda column: column <= end and column not in used, columns))

    def _spans_of(self, block: Block) -> Iterator[ColumnSpan]:
        for call in (node for node in walk(Brackets(block.formula)) if isinstance(node, Compound)):
            for index, ref in enumerate(call.arguments):
                if isinstance(ref, Ref) and ref.sheet == self._sheet:
                    yield from self._spans_of_argument(block, call, index, ref)

    def _spans_of_argument(self, block: Block, call: Compound, index: int, ref: Ref) -> Iterator[ColumnSpan]:
        area, name = BlockReference(block, ref, Use.VALUE).area, call.head
        if area.bottom < self._header_row or area.top > LAST or name in _BLIND:
            return
        row = block.top if block.top < LAST else block.top - LAST + self._table.first_row + self._table.stored_rows - 1
        where, right = place(self._program.sheets[block.sheet].name, row, block.left), self._right_end(block, area)
        if (name, index) in (("VLOOKUP", 1), ("INDEX", 0), ("OFFSET", 0)):
            yield from (ColumnSpan(where, *ends, picks=True) for ends in self._picked(block, call, ref, area, right))
            return
        only_numbers = name in _PASS_OVER_TEXT and wants_numbers(call, index)
        reads_header = area.top <= self._header_row and not (only_numbers and area.bottom > self._header_row)
        sought = self._sought(block, call) if name in _EXACT and index else None
        yield ColumnSpan(where, area.left, right, only_numbers, reads_header, sought)

    def _right_end(self, block: Block, area: Rectangle) -> int:
        """An Excel Table takes in the columns that are pasted beside it, and so does a reference to all of it."""
        text = block.source.text.upper() if block.source else ""
        for (_, name), whole in self._program.names.items() if area.left < area.right else ():
            if name.endswith("[#ALL]") and isinstance(whole, Ref) and whole.sheet == self._sheet:
                is_named = name.removesuffix("[#ALL]") in text and "]:[" not in text
                if is_named and (whole.left.number, whole.right.number) == (area.left, area.right):
                    return SHEET_COLUMNS
        return area.right

    def _picked(self, block: Block, call: Compound, ref: Ref, area: Rectangle, right: int) -> list[tuple[int, int]]:
        """The first and last of each set of columns that a VLOOKUP, INDEX or OFFSET may take."""
        arguments = [*call.arguments, *[Omitted()] * 4]
        if call.head == "OFFSET":
            steps, widths = (self._numbers(block, arguments[at]) for at in (2, 4))
            if not (steps and widths):
                return [(area.left, SHEET_COLUMNS)]
            return [(area.left + min(steps), max(right, area.left + max(widths) - 1) + max(steps))]
        is_one_row = call.head == "INDEX" and len(call.arguments) == 2 and ref.top == ref.bottom
        match number := arguments[1 if is_one_row else 2]:
            case Call("MATCH" | "XMATCH", (_, Ref(self._sheet), *_)):
                return []  # It finds its column on this sheet, and has a span of its own.
        if not (numbers := self._numbers(block, number)) or 0 in numbers or ref.left.moves and block.left < block.right:
            return [(area.left, right)]
        return [(column, column) for column in {area.left + number - 1 for number in numbers} if column <= right]

    def _sought(self, block: Block, call: Compound) -> frozenset[str] | None:
        """The headers that an exact lookup asks for and that the sample lacks, if they are known before the run."""
        keys, (at, is_default) = call.arguments[1], _EXACT[call.head]
        if not isinstance(keys, Ref) or keys.top.at(block.top) != self._header_row or keys.left == keys.right:
            return None
        mode = call.arguments[at] if at < len(call.arguments) else Literal(0.0 if is_default else 1.0)
        if self._numbers(block, mode) != {0} or (values := self._constants(block, call.arguments[0])) is None:
            return None
        new = values - {self._plan.constants.get((self._header_row, column)) for column in self._table.columns}
        texts = frozenset(value for value in new if isinstance(value, str) and not {"*", "?"} & set(value))
        return texts if texts == new else None

    def _numbers(self, block: Block, node: Node) -> set[int] | None:
        values = self._constants(block, node) or set()
        numbers = [int(value) for value in values if isinstance(value, float | int)]
        return set(numbers) if len(numbers) == len(values) > 0 else None

    def _constants(self, block: Block, node: Node) -> set[Scalar] | None:
        """The values that a part of a formula has in the block's cells, if they are known before the run."""
        columns = range(block.left, block.right + 1)
        match node:
            case Literal(value):
                return {value}
            case Omitted() | Call("FALSE", ()):
                return {0.0}
            case ArrayLiteral(rows):
                return {cell.value for row in rows for cell in row}
            case Call("COLUMN", ()):
                return {float(column) for column in columns}
            case Call("COLUMN", (Ref() as ref,)):
                return {float(ref.left.at(column)) for column in columns}
            case Call("COLUMNS", (Ref() as ref,)):
                return {ref.right.at(column) - ref.left.at(column) + 1.0 for column in columns}
            case Operation(Op.ADD | Op.SUBTRACT as sign, (first, Literal(float(step)))) if numbers := self._numbers(
                block, first
            ):
                return {number + (step if sign is Op.ADD else -step) for number in numbers}
            case Ref(sheet):
                top, left, bottom, right = BlockReference(block, node, Use.VALUE).area
                if (bottom - top + 1) * (right - left + 1) <= _MOST_CONSTANTS:
                    typed = self._program.sheets[sheet].constants
                    cells = product(range(top, bottom + 1), range(left, right + 1))
                    values = {self._set.get((sheet, *cell), typed.get(cell)) for cell in cells}
                    return None if None in values else values
        return None


def _has(span: ColumnSpan, column: int) -> bool:
    return span.left <= column <= span.right
