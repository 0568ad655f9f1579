"""Pass: parse the formulas into blocks, and note which sheets each one reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pebbleflow.compiler.log import Log
from pebbleflow.compiler.parse.blocks import find_blocks
from pebbleflow.compiler.parse.directives import refuse_ignored
from pebbleflow.compiler.parse.references import BlockReference, Use, references_of
from pebbleflow.compiler.parse.result import ParsedSheet, ParsedWorkbook
from pebbleflow.formula.parser import Parser
from pebbleflow.formula.tree import Bound, Call, Literal, Ref, walk
from pebbleflow.ir.program import Block
from pebbleflow.values.addresses import SHEET_COLUMNS, SHEET_ROWS
from pebbleflow.workbook.model import Cell, Position


def read_formulas(parsed: ParsedWorkbook, log: Log) -> ParsedWorkbook:
    blocks, references, dependents = defaultdict(list), defaultdict(list), defaultdict(list)
    for block in _blocks(parsed):
        blocks[block.sheet].append(block)
        for reference in (*references_of(block), *_indirect_references(parsed, block)):
            references[block.sheet].append(reference)
            dependents[reference.ref.sheet].append(reference)
    sheets = [
        replace(s, blocks=blocks[i], references=references[i], dependents=dependents[i])
        for i, s in enumerate(parsed.sheets)
    ]
    for sheet in sheets:
        if sheet.is_ignored and sheet.dependents:
            refuse_ignored(sheet, parsed.location_of(sheet.dependents[0].block), log)
    return replace(parsed, sheets=sheets)


def _blocks(parsed: ParsedWorkbook) -> list[Block]:
    """The stored blocks, found again only on the sheets where some formulas turned out to be values or hints."""
    changed = {s.index for s in parsed.sheets if _formula_count(s.cells) != _formula_count(s.stored.cells)}
    blocks = [block for block in parsed.stored.blocks if block.sheet not in changed]
    if changed:
        sheets = [replace(s.stored, cells=dict(s.cells) if s.index in changed else {}) for s in parsed.sheets]
        blocks += find_blocks(replace(parsed.workbook, sheets=sheets), Parser(parsed.workbook))
    return sorted(blocks, key=lambda block: block.sheet)


def _formula_count(cells: Mapping[Position, Cell]) -> int:
    return sum(cell.formula is not None for cell in cells.values())


def indirect_texts(block: Block) -> Iterator[list[str]]:
    """For each INDIRECT, the pieces of its address that are typed into the formula."""
    for node in walk(block.formula):
        if isinstance(node, Call) and node.name == "INDIRECT":
            parts = [part for argument in node.arguments[:1] for part in walk(argument)]
            yield [part.value for part in parts if isinstance(part, Literal) and isinstance(part.value, str)]


def named_in(parsed: ParsedWorkbook, texts: list[str]) -> list[ParsedSheet]:
    """The sheets that pieces of an address name."""
    names = [text.rpartition("!")[0].strip("'").replace("''", "'").casefold() for text in texts]
    return [sheet for sheet in parsed.sheets if sheet.name.casefold() in names]


def _indirect_references(parsed: ParsedWorkbook, block: Block) -> Iterator[BlockReference]:
    """INDIRECT reads the sheet that it names. If it calculates the name, it may look up in any sheet of values."""
    for texts in indirect_texts(block):
        sheets, use = named_in(parsed, texts), Use.ANCHOR
        if not sheets and (not texts or any("!" in text for text in texts)):
            use = Use.LOOKUP
            sheets = [s for s in parsed.sheets if s.cells and not any(cell.formula for cell in s.cells.values())]
        for sheet in sheets:
            everything = Ref(sheet.index, Bound(1), Bound(1), Bound(SHEET_ROWS), Bound(SHEET_COLUMNS), True)
            yield BlockReference(block, everything, use)
