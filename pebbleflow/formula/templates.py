"""Makes a formula's tree from an earlier one whose text differs only in its constants and references."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from pebbleflow.formula.references import parse_area
from pebbleflow.formula.shapes import Leaf, Shape, outline_of, shape_with
from pebbleflow.formula.text import COLUMN, ROW, STRING
from pebbleflow.formula.tree import Bound, Literal, Node, Ref
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS, column_number
from pebbleflow.workbook.model import Position

_CELL = rf"{COLUMN}{ROW}"
_CELL_PARTS = re.compile(r"(\$?)([A-Za-z]+)(\$?)([0-9]+)")
_NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:[Ee][-+]?[0-9]+)?"
# A sheet's quoted name is taken too, so that nothing is found inside it.
_OPERAND = re.compile(
    rf"({STRING}|'(?:[^']|'')*'"
    rf"|(?<![\w.$:\\?])(?:{_CELL}(?::{_CELL})?|{COLUMN}:{COLUMN}|{_NUMBER})(?![\w.$:\\?(!]))"
)
# Operands that stand in for others are numbered from here, which is a row too.
_FIRST_MARK = 987_001
_TEXT, _FIGURE, _ONE_CELL, _RANGE = '"{}"', "{}", "$A${}", "$A${0}:$B${0}"


# Gives the tree of a text in a sheet's cell.
_Parse = Callable[[int, str, Position], Node]


class _Template(NamedTuple):
    # None if the formula is one leaf.
    shape: Shape | None
    leaves: tuple[Leaf, ...]
    # For each operand of the text: the leaf that it gives, and whether a minus sign before it is worked in.
    places: list[tuple[int, int, bool]]


class Templates:
    """Equal formulas are one object."""

    def __init__(self) -> None:
        self._templates: dict[tuple[object, ...], _Template | None] = {}
        self._seen: set[tuple[object, ...]] = set()
        self._shapes: dict[Node, Shape] = {}
        self._trees: dict[object, Node] = {}
        # By value, and then by what they were made from. Equal leaves are one object too.
        self._leaves: dict[object, Leaf] = {}

    def shared(self, node: Node) -> Node:
        """The one object for this tree."""
        if isinstance(node, Leaf):
            return self._leaf(node)
        if not (found := outline_of(node)):
            return self._trees.setdefault(node, node)
        return self._formula(self._shape(found[0]), [self._leaf(leaf) for leaf in found[1]])

    def filled(self, sheet: int, text: str, origin: Position, parse: _Parse) -> Node | None:
        """None if it must be parsed."""
        parts = _OPERAND.split(text)
        operands = parts[1::2]
        parts[1::2] = map(_kind_of, operands)
        if not (template := self._templates.get(key := (sheet, *parts))):
            if key not in self._seen or key in self._templates:
                self._seen.add(key)
                return None
            if not (template := self._templates.setdefault(key, self._learn(sheet, parts, parse))):
                return None
        leaves = list(template.leaves)
        for index, place, is_negated in template.places:
            mark = leaves[place]
            if isinstance(mark, Ref):
                leaf = self._reference(operands[index], mark.sheet, origin)
            else:
                leaf = self._constant(operands[index], is_negated)
            if leaf is None:
                return None
            leaves[place] = leaf
        return self._formula(template.shape, leaves) if template.shape else leaves[0]

    def _learn(self, sheet: int, parts: list[str], parse: _Parse) -> _Template | None:
        """Parses the text with a mark for each operand. Each must come out as one leaf, wherever the cell is."""
        marks = {i: _FIRST_MARK + i for i, kind in enumerate(parts[1::2]) if not kind.startswith("'")}
        text = "".join(p.format(marks[i // 2]) if i % 2 and i // 2 in marks else p for i, p in enumerate(parts))
        node = parse(sheet, text, (1, 1))
        outline, leaves = outline_of(node) or (None, (node,) if isinstance(node, Leaf) else ())
        if not leaves or node != parse(sheet, text, (2, 2)):
            return None
        places = []
        for index, mark in marks.items():
            found = [place for place, leaf in enumerate(leaves) if _is_mark(leaf, parts[2 * index + 1], mark)]
            if len(found) != 1:
                return None
            places.append((index, found[0], leaves[found[0]] == Literal(float(-mark))))
        return _Template(self._shape(outline) if outline else None, tuple(map(self._leaf, leaves)), places)

    def _shape(self, outline: Node) -> Shape:
        return self._shapes.get(outline) or self._shapes.setdefault(outline, shape_with(outline))

    def _formula(self, shape: Shape, leaves: list[Leaf]) -> Node:
        key = shape, *map(id, leaves)
        return self._trees.get(key) or self._trees.setdefault(key, shape.formula(tuple(leaves)))

    def _leaf(self, leaf: Leaf) -> Leaf:
        key = (leaf.kind, leaf.value) if isinstance(leaf, Literal) else leaf
        return self._leaves.setdefault(key, leaf)

    def _constant(self, text: str, is_negated: bool) -> Leaf | None:
        if text[0] == '"':
            return self._leaf(Literal(text[1:-1].replace('""', '"')))
        if not math.isfinite(number := 0.0 - float(text) if is_negated else float(text)):
            return None
        return self._leaves.get((float, number)) or self._leaf(Literal(number))

    def _reference(self, text: str, sheet: int, origin: Position) -> Leaf | None:
        if not (cell := _CELL_PARTS.fullmatch(text)):
            area = parse_area(text, sheet, origin)
            return area and self._leaf(area)
        column, row, column_moves, row_moves = column_number(cell[2]), int(cell[4]), not cell[1], not cell[3]
        if column > SHEET_COLUMNS or not 1 <= row <= SHEET_ROWS:
            return None
        key = sheet, row - origin[0] * row_moves, row_moves, column - origin[1] * column_moves, column_moves
        if not (leaf := self._leaves.get(key)):
            top, left = Bound(*key[1:3]), Bound(*key[3:])
            leaf = self._leaves[key] = self._leaf(Ref(sheet, top, left, top, left))
        return leaf


def _kind_of(operand: str) -> str:
    """How a mark of its kind is spelled."""
    if (first := operand[0]) in "\"'":
        return _TEXT if first == '"' else operand
    return _RANGE if ":" in operand else _FIGURE if first.isdigit() else _ONE_CELL


def _is_mark(leaf: Leaf, kind: str, mark: int) -> bool:
    if isinstance(leaf, Literal):
        return leaf.value == str(mark) if kind == _TEXT else kind == _FIGURE and leaf.value in (mark, -mark)
    return kind in (_ONE_CELL, _RANGE) and leaf == parse_area(kind.format(mark), leaf.sheet, (1, 1))
