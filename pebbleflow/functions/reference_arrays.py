"""Arrays of references, which no value can hold.

Given arrays, OFFSET and INDIRECT make a reference for each cell, and the function around them is applied to each:
`SUMPRODUCT(SUMIF(INDIRECT(Sheets&"!A:A"),...))` sums over sheets. So the two are calculated as one function.
"""

from __future__ import annotations

from itertools import islice
from typing import Any

from pebbleflow.formula.tree import AsArray, Call, Node
from pebbleflow.functions.calling import SCALARS, call
from pebbleflow.functions.parameters import Context, Takes, Value
from pebbleflow.functions.registry import Function, FunctionParameter, function_of

_MAKERS = ("OFFSET", "INDIRECT")
_TAKERS = (
    "SUBTOTAL",
    "SUMIF",
    "SUMIFS",
    "COUNTIF",
    "COUNTIFS",
    "AVERAGEIF",
    "AVERAGEIFS",
    "MAXIFS",
    "MINIFS",
    "COUNTBLANK",
)


def fused(outer: Function, arguments: tuple[Node, ...]) -> tuple[Function, tuple[Node, ...]]:
    """The function and its arguments, with those of any OFFSET or INDIRECT that gives it a range taken in."""
    if outer.name not in _TAKERS:
        return outer, arguments
    makers = [None if outer.parameter(i).takes in SCALARS else _maker(node) for i, node in enumerate(arguments)]
    if not any(makers):
        return outer, arguments
    inputs: list[tuple[FunctionParameter, Node]] = []
    for index, (node, maker) in enumerate(zip(arguments, makers, strict=True)):
        if maker:
            inputs += [(maker[0].parameter(position), inner) for position, inner in enumerate(maker[1])]
        else:
            inputs.append((outer.parameter(index), node))

    def body(*values: Any, context: Context) -> Value:
        rest = iter(values)
        own = [call(m[0], list(islice(rest, len(m[1]))), context) if m else next(rest) for m in makers]
        return call(outer, own, context)

    # Unconverted, since each of the functions converts its own.
    raw = [
        FunctionParameter(p.name, Takes.VALUE if p.takes in SCALARS else Takes.ANYTHING, optional=True)
        for p, _ in inputs
    ]
    positional = any(maker[0].positional for maker in makers if maker)
    function = Function(outer.name, body, sees_errors=True, positional=positional, declared=raw)
    return function, tuple(node for _, node in inputs)


def _maker(node: Node) -> tuple[Function, tuple[Node, ...]] | None:
    if isinstance(node, AsArray):
        return _maker(node.inner)
    if isinstance(node, Call) and node.name in _MAKERS and (function := function_of(node)):
        return function, node.arguments
    return None
