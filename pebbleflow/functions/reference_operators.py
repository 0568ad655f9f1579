"""Operators and functions that make references out of references or text."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from pebbleflow.formula.tree import Op
from pebbleflow.functions.lifting import corner, merge
from pebbleflow.functions.parameters import Anything, Booleans, Context, ReferenceOnly, Texts, Union, Value, default
from pebbleflow.functions.registry import function
from pebbleflow.values import ERROR, NULL, REF, VALUE, Column, Reference, arrow, segments


@function(Op.RANGE)
def span(first: ReferenceOnly, second: ReferenceOnly) -> Reference:
    top, left = np.minimum(first.top, second.top), np.minimum(first.left, second.left)
    bottom, right = np.maximum(first.bottom, second.bottom), np.maximum(first.right, second.right)
    spanned = replace(first, top=top, left=left, bottom=bottom, right=right)
    return spanned.with_error(VALUE, first.sheet != second.sheet)


@function(Op.INTERSECT)
def intersect(first: ReferenceOnly, second: ReferenceOnly) -> Reference:
    top, left = np.maximum(first.top, second.top), np.maximum(first.left, second.left)
    bottom, right = np.minimum(first.bottom, second.bottom), np.minimum(first.right, second.right)
    shared = replace(first, top=top, left=left, bottom=bottom, right=right)
    return shared.with_error(NULL, (top > bottom) | (left > right)).with_error(VALUE, first.sheet != second.sheet)


@function(Op.UNION)
def union(*parts: Anything) -> Value:
    areas: list[Reference] = []
    for part in parts:
        if not isinstance(part, Reference | Union):
            return part if isinstance(part, Column) and part.only(ERROR) else Column.of(VALUE)
        areas += part.areas if isinstance(part, Union) else [part]
    return Union(tuple(areas))


@function("SINGLE", positional=True)
def single(value: Anything, *, context: Context) -> Value:
    """The @ operator: the cell of a range in the formula's own row or column, or an array's first value."""
    return crossing(value, context) if isinstance(value, Reference) else corner(value)


def crossing(reference: Reference, context: Context) -> Reference:
    """Implicit intersection."""
    heights, widths = reference.shape
    if (heights == 1).all() and (widths == 1).all():
        return reference
    here = context.caller()
    down, across = (here.top - reference.top) * (heights != 1), (here.left - reference.left) * (widths != 1)
    missed = (down < 0) | (down >= heights) | (across < 0) | (across >= widths)
    return reference.window(down, across, 1, 1).with_error(VALUE, missed).with_errors(reference.errors)


@function("ANCHORARRAY")
def spilled_range(anchor: ReferenceOnly, *, context: Context) -> Reference:
    """The # operator: all the cells that a dynamic array formula fills."""
    return context.spill_of(anchor)


@function("INDIRECT", positional=True)
def indirect(text: Texts, a1: Booleans = default(True, empty=False), *, context: Context) -> Value:
    """The reference that a text spells. It is read once for each distinct text."""
    encoded = pc.dictionary_encode(text)
    spellings = encoded.dictionary.to_pylist()
    codes = np.broadcast_to(arrow.to_numpy(encoded.indices) * 2 + a1, context.lanes)
    order = np.argsort(codes, kind="stable")
    distinct, counts = np.unique(codes, return_counts=True)
    parts = []
    for code, lanes in zip(distinct.tolist(), np.split(order, segments.offsets_of(counts)[1:-1]), strict=True):
        found = context.at_lanes(lanes).reference(spellings[code // 2], bool(code % 2))
        parts.append((lanes, Column.of(REF) if found is None else found))
    return merge(parts, context)
