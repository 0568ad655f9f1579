"""Turns a shape into a closure that gives a formula's value from the values of its leaves."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from operator import itemgetter
from typing import Any

from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.expr.translation import rooted
from pebbleflow.engine.scalar import KERNELS, aggregates
from pebbleflow.engine.scalar.closures import GIVE_REFERENCES
from pebbleflow.engine.scalar.operands import NeedsArrays, Operand, Runner, Site
from pebbleflow.formula.shapes import Shape
from pebbleflow.formula.tree import Compound, Head, Literal, Node, Omitted, Ref
from pebbleflow.functions.calling import SCALARS
from pebbleflow.functions.parameters import Takes
from pebbleflow.functions.registry import Function, function_of
from pebbleflow.values import Reference

_leaf: Callable[[int], Any] = itemgetter


def closure_of(shape: Shape, context: EvaluationContext, areas: Mapping[int, Reference]) -> Runner | None:
    """It takes a list of values where others take a row. A range is among the `areas`, or is given as a list."""

    def operand(node: Node, parent: Head = "", takes: Takes = Takes.VALUE, in_array: bool = False) -> Operand:
        match node:
            case Literal(float(number)):
                return Operand(_leaf(int(number)))
            case Ref(sheet=number, ranged=False):
                return Operand(_leaf(number), True)
            case Ref(sheet=number) if number in areas and takes not in SCALARS and not in_array:
                return Operand(area=areas[number])
            case Ref(sheet=number) if parent in aggregates.KERNELS:
                return Operand(aggregates.summarising(str(parent), _leaf(number)), True)
            case Omitted():
                return replace(Operand.of(None), is_omitted=True)
            case Compound(head, arguments) if (function := function_of(node)) and not _depends_on_cell(function):
                in_array = in_array or takes in (Takes.ARRAY, Takes.ANYTHING)
                operands = [operand(a, head, function.parameter(i).takes, in_array) for i, a in enumerate(arguments)]
                run = KERNELS.get(head, Site.without_kernel)(Site(function, operands, context))
                return Operand(run, None if head in GIVE_REFERENCES else False)
        raise NeedsArrays

    try:
        return operand(rooted(shape.outline)).run
    except NeedsArrays:
        return None


def _depends_on_cell(function: Function) -> bool:
    return function.positional or function.volatile
