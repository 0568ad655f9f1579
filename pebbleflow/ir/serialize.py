"""A Program as JSON. Reading it can make only the plain data classes of the modules listed here.

The JSON is a list of entries, each a kind and then its parts. A part is a plain value, or `[n]` for the earlier
entry n. So what was one object is one object again, and a deep formula needs no deep JSON.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from typing import Any

from pebbleflow.formula.parser import allow_deep_formulas
from pebbleflow.formula.shapes import Shape, Shaped, is_cell, shape_with
from pebbleflow.formula.tree import Bound, Literal, Ref
from pebbleflow.ir.program import Block, Program
from pebbleflow.messages import Message, from_parts
from pebbleflow.values import Column
from pebbleflow.workbook.model import Formula, FormulaKind

_MODULES = {
    f"pebbleflow.{name}"
    for name in (
        "ir.program",
        "directives.syntax",
        *(f"directives.checks.{name}" for name in ("allowed", "identical", "keys", "values")),
        *(f"directives.transforms.{name}" for name in ("allocating", "grouping", "joining")),
        *(f"directives.transforms.{name}" for name in ("paths", "pipeline", "selecting")),
        "formula.tree",
        "messages",
        "values.scalars",
        "values.table",
        "workbook.model",
    )
}
_PLAIN = frozenset({str, float, int, bool, type(None)})
_literal = lru_cache(maxsize=1024, typed=True)(Literal)
_MAKERS: dict[str, Callable[[list[Any]], object]] = {
    "tuple": tuple,
    "list": list,
    "frozenset": frozenset,
    "dict": lambda parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "by position": lambda parts: dict(zip(zip(*parts[:2], strict=True), parts[2], strict=True)),
    "column": Column.from_list,
    "message": from_parts,
    # A large model has these by the hundred thousand, so each is one short entry.
    "shape": lambda parts: shape_with(*parts),
    "shaped": lambda parts: _shaped(*parts),
    "block": lambda parts: Block(*parts[:6], *[Formula(parts[6], (parts[7], parts[8]))]),
    "cell": lambda parts: Ref(parts[0], top := Bound(*parts[1:3]), left := Bound(*parts[3:]), top, left),
}


def encode(program: Program) -> bytes:
    """Raises TypeError if it holds anything that `decode` could not make."""
    allow_deep_formulas()
    entries: list[list[object]] = []
    # Each object is held, so that no other gets its id.
    seen: dict[int, tuple[list[int], object]] = {}

    def link(value: object) -> list[int]:
        if id(value) not in seen:
            kind, parts = _taken_apart(value)
            entries.append([kind, *[part if type(part) in _PLAIN else link(part) for part in parts]])
            seen[id(value)] = [len(entries) - 1], value
        return seen[id(value)][0]

    link(program)
    return json.dumps(entries, separators=(",", ":"), check_circular=False).encode()


def decode(content: bytes) -> Program:
    """Raises ValueError, TypeError or LookupError for what `encode` did not write."""
    allow_deep_formulas()  # the engine needs it too, and no parser has been made
    made: list[object] = []
    entries = json.loads(content)[::-1]
    while entries:  # each is let go of once it is used
        kind, *parts = entries.pop()
        made.append(_maker(kind)([made[part[0]] if type(part) is list else part for part in parts]))
    if not isinstance(program := made[-1], Program):
        raise TypeError("It is no program.")
    return program


def _taken_apart(value: Any) -> tuple[str, Iterable[object]]:
    kind: Any = type(value)
    if kind in (tuple, list, frozenset):
        return kind.__name__, value
    if kind is Block and _is_ordinary(value):
        area = value.sheet, value.top, value.left, value.bottom, value.right
        return "block", (*area, value.formula, value.source.text, *value.source.origin)
    if isinstance(value, Shaped):
        return "shaped", [value.shape, *[leaf.value if isinstance(leaf, Literal) else leaf for leaf in value.leaves]]
    if kind is Ref and is_cell(value) and not value.turns:
        return "cell", (value.sheet, *value.top, *value.left)
    if kind is Shape:
        return "shape", [value.outline]
    if kind is Message:
        return "message", value.parts
    if kind is Column:
        return "column", value.to_list()
    if kind is not dict:
        name, attributes = _layout(kind)
        return name, [getattr(value, attribute) for attribute in attributes]
    # A sheet's constants can be millions, too many for an entry each.
    if set(map(type, value)) == {tuple} and set(map(len, value)) == {2}:
        return "by position", ([key[0] for key in value], [key[1] for key in value], list(value.values()))
    return "dict", chain.from_iterable(value.items())


def _is_ordinary(block: Block) -> bool:
    """Whether it is a plain formula, and all else about it is the default."""
    source = block.source
    if not (source and source.kind is block.kind is FormulaKind.PLAIN):
        return False
    return not (source.extent or block.spreads or block.in_table or block.is_value) and block.on_div0 is None


def _shaped(shape: Shape, *leaves: Any) -> Shaped:
    return shape.formula(tuple([leaf if type(leaf) is Ref else _literal(leaf) for leaf in leaves]))


@cache
def _layout(kind: Any) -> tuple[str, Sequence[str]]:
    """A class's name in the JSON, and the attributes from which it is made again."""
    name = f"{kind.__module__}:{kind.__name__}"
    if kind.__module__ in _MODULES:
        if issubclass(kind, Enum):
            return name, ["value"]
        if issubclass(kind, tuple):
            return name, kind._fields
        if is_dataclass(kind):
            return name, [field.name for field in fields(kind) if field.init]
    raise TypeError(f"{name} is not kept.")


@cache
def _maker(name: str) -> Callable[[list[Any]], object]:
    if name in _MAKERS:
        return _MAKERS[name]
    module, _, attribute = name.partition(":")
    kind: Any = vars(import_module(module)).get(attribute) if module in _MODULES else None
    if not isinstance(kind, type) or _layout(kind)[0] != name:
        raise TypeError(f"{name} is not kept.")
    return lambda parts: kind(*parts)
