"""Pass: parse the formulas into blocks, and note which sheets each one reads."""

from collections.abc import Iterator
from dataclasses import replace

from pebbleflow.compiler.parse.blocks import find_blocks
from pebbleflow.compiler.parse.references import Read, Use, reads_of
from pebbleflow.compiler.state import CompileState, SheetState
from pebbleflow.formula.parser import Parser
from pebbleflow.formula.tree import Bound, Call, Literal, Ref, walk
from pebbleflow.ir.program import Block
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS
from pebbleflow.workbook.model import Cell, Position


def read_formulas(draft: CompileState) -> None:
    for block in _blocks(draft):
        sheet = draft.sheets[block.sheet]
        sheet.blocks.append(block)
        for read in (*reads_of(block), *_indirect_reads(draft, block)):
            sheet.reads.append(read)
            draft.sheets[read.ref.sheet].readers.append(read)
    draft.names = dict(draft.stored.names)
    for sheet in draft.sheets:
        if sheet.is_ignored and sheet.readers:
            block = sheet.readers[0].block
            draft.refuse(
                draft.sheets[block.sheet].place(block.top, block.left),
                f'It reads the sheet "{sheet.name}", which is marked ignore or do-not-compile.',
                "Take the directive off that sheet, or do not read it.",
            )


def _blocks(draft: CompileState) -> list[Block]:
    """The stored blocks, found again only on the sheets where some formulas turned out to be values or hints."""
    changed = {s.index for s in draft.sheets if _formula_count(s.cells) != _formula_count(s.stored.cells)}
    blocks = [block for block in draft.stored.blocks if block.sheet not in changed]
    if changed:
        sheets = [replace(sheet.stored, cells=sheet.cells if sheet.index in changed else {}) for sheet in draft.sheets]
        blocks += find_blocks(replace(draft.workbook, sheets=sheets), Parser(draft.workbook))
    return sorted(blocks, key=lambda block: block.sheet)


def _formula_count(cells: dict[Position, Cell]) -> int:
    return sum(cell.formula is not None for cell in cells.values())


def indirect_texts(block: Block) -> Iterator[list[str]]:
    """For each INDIRECT, the pieces of its address that are typed into the formula."""
    for node in walk(block.formula):
        if isinstance(node, Call) and node.name == "INDIRECT":
            parts = [part for argument in node.arguments[:1] for part in walk(argument)]
            yield [part.value for part in parts if isinstance(part, Literal) and isinstance(part.value, str)]


def named_in(draft: CompileState, texts: list[str]) -> list[SheetState]:
    """The sheets that pieces of an address name."""
    names = [text.rpartition("!")[0].strip("'").replace("''", "'").casefold() for text in texts]
    return [sheet for sheet in draft.sheets if sheet.name.casefold() in names]


def _indirect_reads(draft: CompileState, block: Block) -> Iterator[Read]:
    """INDIRECT reads the sheet that it names. If it calculates the name, it may look up in any sheet of values."""
    for texts in indirect_texts(block):
        sheets, use = named_in(draft, texts), Use.ANCHOR
        if not sheets and (not texts or any("!" in text for text in texts)):
            use = Use.LOOKUP
            sheets = [s for s in draft.sheets if s.cells and not any(cell.formula for cell in s.cells.values())]
        for sheet in sheets:
            everything = Ref(sheet.index, Bound(1), Bound(1), Bound(SHEET_ROWS), Bound(SHEET_COLUMNS), True)
            yield Read(block, everything, use)
