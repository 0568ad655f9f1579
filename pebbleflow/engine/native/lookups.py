"""Lookups in a table that all executions share: a search gives a position, and the position an entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TypeAlias

import numpy as np

from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.engine.expr.context import EvaluationContext
from pebbleflow.engine.expr.translation import Translator
from pebbleflow.engine.native.conversion import as_numbers
from pebbleflow.engine.native.expressions import Checked, Expr, NotNative, Number, Operation, SharedTable, Want
from pebbleflow.engine.native.forms import is_one_value
from pebbleflow.engine.weak_methods import weakly
from pebbleflow.formula.tree import ArrayLiteral, AsArray, Bound, Call, Literal, Node, Omitted, Ref
from pebbleflow.functions.lookup.classic import match
from pebbleflow.functions.lookup.modern import xmatch
from pebbleflow.ir.program import Block
from pebbleflow.values import BLANK, ERROR, NA, NUMBER, TEXT, Column, Grids

# A reference here has fixed bounds, in order.
Cells: TypeAlias = Ref | ArrayLiteral
LOOKUPS = frozenset({"MATCH", "XMATCH", "INDEX", "VLOOKUP", "HLOOKUP", "LOOKUP", "XLOOKUP"})
_MOST_CELLS = 2_000_000
_FEW_KEYS, _DENSEST = 6, 100_000
_FIRST = Number(1.0)


class SharedTables:
    """Reads each table once, however many formulas look things up in it."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self.date1904 = evaluator, evaluator.store.program.date1904
        self.entries, self.steps = cache(weakly(self._entries)), cache(weakly(self._steps))
        self._read = cache(weakly(self._grid))

    def _grid(self, node: Node) -> Grids:
        store, block = self._evaluator.store, Block(0, 1, 1, 1, 1, node)
        expression = Translator(store, block).part(AsArray(node))
        value = self._evaluator.resolve_and_retry(expression.value, EvaluationContext(store, block, 1, 1, None))
        grids = value if isinstance(value, Grids) else Grids.from_column(value.slice(0, 1))
        if grids.count != 1 or not 0 < grids.sizes[0] <= _MOST_CELLS:
            raise NotNative("its table is empty or very large")
        return grids

    def number(self, node: Node) -> float:
        cells = self._read(node).packed
        if len(cells) != 1 or not np.isfinite(number := as_numbers(cells, Want.NUMBER, self._evaluator.store)[0]):
            raise NotNative("one of its options is no number")
        return float(number)

    def _entries(self, cells: Cells, want: Want) -> tuple[SharedTable, int, int]:
        grids = self._read(cells)
        numbers = as_numbers(grids.packed, want, self._evaluator.store)
        if np.isinf(numbers).sum() > np.isfinite(numbers[~grids.packed.mask(BLANK)]).sum():
            raise NotNative("it looks up text")
        return SharedTable(numbers), int(grids.heights[0]), int(grids.widths[0])

    def _steps(self, cells: Cells, modes: tuple[float, ...], missing: float) -> Operation:
        """The search, but for its key. Sorted or not, it finds one position for all numbers between two keys."""
        grids = self._read(cells)
        keys = np.unique(grids.packed.data[grids.packed.mask(NUMBER)])
        if not len(keys) or grids.packed.mask(TEXT).sum() > grids.packed.mask(NUMBER).sum():
            raise NotNative("it searches among text")
        # Ages, years and periods need no search.
        is_dense = len(keys) > _FEW_KEYS and (keys % 1 == 0).all() and np.abs(keys).max() < _DENSEST
        if is_dense:
            starts = np.arange(2 * keys[0] - 1, 2 * keys[-1] + 2) / 2
        else:
            starts = np.unique([np.finfo(np.float64).min, *keys, *np.nextafter(keys, np.inf)])
        found = (match if len(modes) == 1 else xmatch)(Column(starts), grids, *(np.array([mode]) for mode in modes))
        found = found.broadcast(len(starts))
        results = np.where(found.mask(ERROR), np.where(found.data == NA.value, missing, np.nan), found.data)
        if is_dense:
            return Operation("by_halves", (SharedTable(results),), (2 * starts[0], len(starts)))
        is_step = np.append(True, np.diff(np.nan_to_num(results, nan=-1)) != 0)
        tables = SharedTable(starts[is_step]), SharedTable(results[is_step])
        return Operation("step_function", tables, (int(is_step.sum()),))


class Lookups:
    """`part` lowers an argument, `fixed` checks a table, and `option` gives a number that all copies share."""

    def __init__(
        self, tables: SharedTables, part: Callable[[Node, Want], Expr], fixed: Callable[[Node], Cells],
        option: Callable[[Node], float],
    ) -> None:  # fmt: skip
        self._tables, self._part, self._fixed, self._option = tables, part, fixed, option

    def lower(self, name: str, arguments: tuple[Node, ...], want: Want) -> Expr:
        if name == "INDEX":
            return self._index(self._fixed(arguments[0]), arguments[1:], want)
        key, cells, rest = arguments[0], self._fixed(arguments[1]), arguments[2:]
        match name, rest:
            case "MATCH", _:
                order = 1.0 if not rest else 0.0 if rest[0] == Omitted() else self._option(rest[0])
                return self._position(self._part(key, Want.VALUE), cells, (order,), np.nan)
            case "XMATCH", _:
                return self._modern_position(key, cells, rest, np.nan)
            case "VLOOKUP" | "HLOOKUP", (line, *approximate):
                return self._in_table(key, cells, line, approximate, name == "HLOOKUP", want)
            case "LOOKUP", _:
                height, width = _shape(cells)
                results = self._fixed(rest[0]) if rest else _line(cells, min(height, width), width > height)
                if max(_shape(results)) >= max(height, width):
                    return self._along(results, self._matched(key, _line(cells, 1, width > height), 1.0), want)
            case "XLOOKUP", (found, *options) if _shape(results := self._fixed(found)) == _shape(cells):
                if not options or options[0] == Omitted():
                    return self._along(
                        results, self._part(Call("XMATCH", (key, cells, *options[1:])), Want.NUMBER), want
                    )
                position = self._modern_position(key, cells, tuple(options[1:]), 0.0)
                return Operation(
                    "choose", (position, self._along(results, position, want), self._part(options[0], want))
                )
        raise NotNative(f"this form of {name} has no native form")

    def _index(self, cells: Cells, places: tuple[Node, ...], want: Want) -> Expr:
        if len(places) > 2 or any(place in (Omitted(), Literal(0.0)) for place in places):
            raise NotNative("INDEX gives a whole row or column, or one of several areas")
        row, *column = (self._part(place, Want.NUMBER) for place in places)
        return self._entry(cells, row, column[0], want) if column else self._along(cells, row, want)

    def _in_table(self, key: Node, cells: Cells, line: Node, approximate: list[Node], across: bool, want: Want) -> Expr:
        is_sorted = not approximate or (approximate[0] != Omitted() and self._option(approximate[0]) != 0)
        position = self._matched(key, _line(cells, 1, across), float(is_sorted))
        if isinstance(line, Literal) and isinstance(line.value, float) and 1 <= line.value <= _shape(cells)[not across]:
            return self._along(_line(cells, int(line.value), across), position, want)
        other = self._part(line, Want.NUMBER)
        return self._entry(cells, other, position, want) if across else self._entry(cells, position, other, want)

    def _matched(self, key: Node, cells: Cells, order: float) -> Expr:
        """As a part of its own, which arrays can take if the key is text."""
        return self._part(Call("MATCH", (key, cells, Literal(order))), Want.NUMBER)

    def _modern_position(self, key: Node, cells: Cells, options: tuple[Node, ...], missing: float) -> Expr:
        given = zip((*options, Omitted(), Omitted()), (0.0, 1.0), strict=False)
        modes = tuple(usual if node == Omitted() else float(int(self._option(node))) for node, usual in given)
        if modes[0] > 1 or not is_one_value(key):
            raise NotNative("it searches by a pattern, or for what may be an array")
        # Here a blank finds a blank, and not 0.
        return self._position(self._part(key, Want.ONLY_NUMBER), cells, modes, missing)

    def _position(self, key: Expr, cells: Cells, modes: tuple[float, ...], missing: float) -> Expr:
        search = self._tables.steps(cells, modes, missing)
        return replace(search, operands=(*search.operands, key))

    def _along(self, cells: Cells, position: Expr, want: Want) -> Expr:
        height, width = _shape(cells)
        if min(height, width) > 1:
            raise NotNative("it gives a whole row or column")
        return self._entry(cells, position, _FIRST, want) if width == 1 else self._entry(cells, _FIRST, position, want)

    def _entry(self, cells: Cells, row: Expr, column: Expr, want: Want) -> Expr:
        table, height, width = self._tables.entries(cells, want)
        is_cut = height < _shape(cells)[0]
        return Checked((Operation("entry", (table, row, column), (height, width, is_cut)),), want)


def _shape(cells: Cells) -> tuple[int, int]:
    if isinstance(cells, ArrayLiteral):
        return len(cells.rows), len(cells.rows[0])
    return cells.bottom.number - cells.top.number + 1, cells.right.number - cells.left.number + 1


def _line(cells: Cells, number: int, across: bool) -> Cells:
    """One of its rows or columns, counting from 1."""
    if isinstance(cells, ArrayLiteral):
        return ArrayLiteral((cells.rows[number - 1],) if across else tuple((row[number - 1],) for row in cells.rows))
    if across:
        return replace(cells, top=(row := Bound(cells.top.number + number - 1)), bottom=row)
    return replace(cells, left=(column := Bound(cells.left.number + number - 1)), right=column)
