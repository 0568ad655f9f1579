"""Pass: make the ranges that reach the end of a sample reach the last row, however many rows there are."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar, cast

from pebbleflow.compiler.lower.fill_down import moved_row
from pebbleflow.compiler.lower.range_ends import is_round, settle_range_ends
from pebbleflow.compiler.parse.references import reads_of
from pebbleflow.compiler.state import CompileState, FoundTable
from pebbleflow.directives import CellReference
from pebbleflow.formula.tree import LAST, Bound, Node, Op, Operation, Ref, distinct_references, rewrite
from pebbleflow.ir.program import Block, Generated, RowRule, Stops, Transformed
from pebbleflow.values.addresses import address, column_letters, quote_sheet

_Rule = TypeVar("_Rule", bound=RowRule | None)


def grow_ranges(draft: CompileState) -> None:
    ends = settle_range_ends(draft)
    for sheet in draft.sheets:
        pieces = [(piece, ends.get(block, {})) for block in sheet.blocks for piece in _split_at_totals(draft, block)]
        sheet.blocks = [_grown_block(draft, block, settled) for block, settled in pieces]
        sheet.rows = _grown_rule(draft, sheet.rows)
        sheet.checks = [replace(check, arguments=_grown_cells(draft, check.arguments)) for check in sheet.checks]
    # As one tree, so that a name that many others use is visited once.
    names = _grown(draft, Operation(Op.UNION, tuple(draft.names.values())), None)
    draft.names = dict(zip(draft.names, cast(Operation, names).arguments, strict=True))


def _grown_rule(draft: CompileState, rule: _Rule) -> _Rule:
    """The cells that a rule takes may lie under a table, and move with it."""
    if isinstance(rule, Generated):
        return replace(rule, count=_grown(draft, rule.count, None))
    if isinstance(rule, Transformed):
        return replace(rule, arguments=_grown_cells(draft, rule.arguments))
    if isinstance(rule, Stops):
        most = rule.most if isinstance(rule.most, int) else _grown(draft, rule.most, None)
        return replace(rule, most=most, within=_grown_rule(draft, rule.within))
    return rule


def _grown_cells(draft: CompileState, cells: dict[CellReference, Ref]) -> dict[CellReference, Ref]:
    return {cell: _grown_ref(draft, ref, None) for cell, ref in cells.items()}


def is_filled_down(block: Block) -> bool:
    return block.bottom > block.top and not block.spreads


def _split_at_totals(draft: CompileState, block: Block) -> Iterator[Block]:
    """Copies that read different rows under a table, =Sales!B12 over =Sales!B13, each follow their own."""
    first = block.bottom + 1
    for read in reads_of(block) if is_filled_down(block) and not block.in_table else ():
        table = draft.sheets[read.ref.sheet].varying_table
        if not (table and table.rows_under and read.ref.top.moves and read.is_one_row):
            continue
        if table.spans(read.area.left, read.area.right) and read.area.top <= table.rows_under[-1]:
            first = min(first, max(block.top, table.rows_under[0] - read.ref.top.number))
    if first > block.top:
        yield replace(block, bottom=first - 1)
    for row in range(first, block.bottom + 1):
        yield replace(block, top=row, bottom=row)


def _grown_block(draft: CompileState, block: Block, settled: dict[Ref, Ref]) -> Block:
    table = draft.sheets[block.sheet].varying_table
    top = moved_row(table, block.top, block.left) if table and not block.in_table else block.top
    formula = block.formula
    if top != block.top:
        formula = rewrite(formula, lambda node: _pinned(node, block.top) if isinstance(node, Ref) else node)
        settled = {_pinned(ref, block.top): _pinned(end, block.top) for ref, end in settled.items()}
    formula = _grown(draft, formula, block, settled)
    return replace(block, top=top, bottom=block.bottom + top - block.top, formula=formula)


def _pinned(ref: Ref, row: int) -> Ref:
    return replace(ref, top=Bound(ref.top.at(row)), bottom=Bound(ref.bottom.at(row)))


def _grown(draft: CompileState, formula: Node, block: Block | None, settled: dict[Ref, Ref] | None = None) -> Node:
    refs = distinct_references(formula).difference(settled or ())
    changes = {ref: grown for ref in refs if (grown := _grown_ref(draft, ref, block)) != ref} | (settled or {})
    if not changes:
        return formula
    return rewrite(formula, lambda node: changes.get(node, node) if isinstance(node, Ref) else node)


def _grown_ref(draft: CompileState, ref: Ref, block: Block | None) -> Ref:
    sheet = draft.sheets[ref.sheet]
    table = sheet.varying_table
    if not table:
        return ref
    own_row, own_column = (block.top, block.left) if block else (1, 1)
    left, right = sorted((ref.left.at(own_column), ref.right.at(own_column)))
    last_right = ref.right.at(block.right) if block and not block.spreads else right
    if not table.spans(left, max(right, last_right)):
        return ref
    name = quote_sheet(sheet.name)
    if ref.whole_columns:
        sheet.growing += [f"{name}!{column_letters(left)}:{column_letters(right)}"] if block else []
        return ref
    # In a formula that is not filled down, nothing moves with the fill.
    fixed = _pinned(ref, own_row) if block and not is_filled_down(block) else ref
    grown = _with_last_row(fixed, table, left != right)
    if grown == fixed:
        return ref
    if block and grown.top != grown.bottom:
        corners = address(ref.top.at(own_row), left), address(ref.bottom.at(own_row), right)
        sheet.growing.append(f"{name}!{':'.join(corners)}")
    return grown


def _with_last_row(ref: Ref, table: FoundTable, is_wide: bool) -> Ref:
    top, bottom = ref.top, ref.bottom
    if top.moves and not bottom.moves and ref.ranged:
        return _shrinking(ref, top, bottom, table)
    if bottom.moves:
        # Excel keeps the corners in order only where they are typed: C$11:C12 is C12:C$11 filled down.
        is_reversed = not top.moves and top.number >= table.sample_end > table.first_row
        return _shrinking(ref, bottom, top, table) if is_reversed else ref
    if table.rows_under and top.number > table.last_row:
        if top.number > table.rows_under[-1]:
            return ref
        return replace(ref, top=_under(top.number, table), bottom=_under(bottom.number, table))
    is_across_last_row = is_wide and top == bottom and table.sample_rows > 1
    is_later_window = top.number > max(table.sample_end, table.first_row) and not is_round(bottom.number)
    if not (ref.ranged or top != bottom) or is_across_last_row or is_later_window:
        return ref
    return replace(ref, bottom=_range_end(bottom, table))


def _shrinking(ref: Ref, top: Bound, end: Bound, table: FoundTable) -> Ref:
    return replace(ref, top=top, bottom=_range_end(end, table), turns=end.number == table.sample_end)


def _under(row: int, table: FoundTable) -> Bound:
    return Bound(LAST + min(row, table.rows_under[-1]) - table.last_row)


def _range_end(end: Bound, table: FoundTable) -> Bound:
    if end.number < max(table.sample_end, table.first_row):
        return end
    # A range that takes in figures under the table in Excel still does.
    if table.figures_from and end.number >= table.figures_from:
        return _under(end.number, table)
    return Bound(LAST)
