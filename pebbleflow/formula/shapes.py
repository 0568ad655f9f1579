"""Formulas that differ only in their constants and references have one shape, which is analysed once for them all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeAlias

from pebbleflow.formula.tree import (
    Bound,
    Call,
    Compound,
    Literal,
    Node,
    Op,
    Operation,
    Ref,
    Summarised,
    compound,
    heads_in,
    references,
)

Leaf: TypeAlias = Ref | Literal

# A larger tree is mostly made of defined names, whose parts must stay shared.
_MOST_NODES = 256
_NOWHERE = Bound(0)


class Shape:
    """`outline` is a tree whose leaves hold their own numbers: a reference as its sheet, a constant as its value.

    A reference in it is `ranged` unless it stands for one cell.
    """

    def __init__(self, outline: Compound) -> None:
        self.outline = outline
        self.heads = heads_in(outline)
        self.has_ranges = any(ref.ranged for ref in references(outline))
        self._kind = _ShapedOperation if isinstance(outline.head, Op) else _ShapedCall

    def __reduce__(self) -> tuple[Any, ...]:
        return shape_with, (self.outline,)

    def formula(self, leaves: tuple[Leaf, ...]) -> Shaped:
        node = object.__new__(self._kind)
        node.shape, node.leaves, node.built = self, leaves, None
        return node

    def tree(self, leaves: Sequence[Leaf]) -> Compound:
        rest = iter(leaves)

        def filled(node: Compound) -> Compound:
            parts = [
                filled(part) if isinstance(part, Compound) else next(rest) if isinstance(part, Leaf) else part
                for part in node.arguments
            ]
            return compound(node.head, tuple(parts))

        return filled(self.outline)


class Shaped(Summarised):
    """A whole formula, held as its shape and its leaves. It is a Call or Operation, built as a tree on demand."""

    __slots__ = ()
    __setattr__ = object.__setattr__
    shape: Shape
    built: Compound | None

    head: Any = property(attrgetter("shape.outline.head"))
    heads: Any = property(attrgetter("shape.heads"))
    size: Any = property(attrgetter("shape.outline.size"))
    height: Any = property(attrgetter("shape.outline.height"))
    arguments: Any = property(attrgetter("tree.arguments"))
    _hash: Any = property(attrgetter("tree._hash"))

    @property
    def tree(self) -> Compound:
        self.built = built = self.built or self.shape.tree(self.leaves)
        return built

    def __repr__(self) -> str:
        return repr(self.tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.shape.formula, (self.leaves,)


class _ShapedCall(Shaped, Call):
    __slots__ = ("built", "leaves", "shape")
    name: Any = property(attrgetter("head"))


class _ShapedOperation(Shaped, Operation):
    __slots__ = ("built", "leaves", "shape")
    operator: Any = property(attrgetter("head"))


@lru_cache(maxsize=4096)
def shape_with(outline: Compound) -> Shape:
    return Shape(outline)


def is_cell(ref: Ref) -> bool:
    return not ref.ranged and ref.top == ref.bottom and ref.left == ref.right


def outline_of(node: Node) -> tuple[Compound, tuple[Leaf, ...]] | None:
    """With its leaves. Only a call or an operation of modest size has one."""
    if not isinstance(node, Call | Operation) or node.size > _MOST_NODES:
        return None
    leaves: list[Leaf] = []

    def numbered(part: Node) -> Any:
        if isinstance(part, Compound):
            return compound(part.head, tuple(map(numbered, part.arguments)))
        if not isinstance(part, Leaf):
            return part
        leaves.append(part)
        if isinstance(part, Literal):
            return Literal(len(leaves) - 1.0)
        return Ref(len(leaves) - 1, _NOWHERE, _NOWHERE, _NOWHERE, _NOWHERE, not is_cell(part))

    return numbered(node), tuple(leaves)
