"""A sheet's columns and length as a person would give them, with no pebble to say which columns count."""

from itertools import islice

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.read.data_sheet import DataSheet
from pebbleflow.io.source import DataSource, Header, RowBlock, empty_cells

_TOP_ROWS = 100


def outline_of(sheet: DataSheet) -> tuple[list[str], int]:
    """The headers, and the number of filled rows under them. It reads all, and so finds a damaged file."""
    guesses = [(guess, source) for source in sheet.sources if (guess := _likely_header(source))]
    if not guesses:
        raise PebbleflowError("It is empty.", place=sheet.place, fix="It needs a header row, with rows under it.")
    (_, header), source = max(guesses, key=lambda pair: pair[0][0])
    rows = sum(_filled_rows(block) if source.is_laid_out else len(block) for block in source.blocks(header))
    return [name.strip() for name in header.names if name.strip()], rows


def _likely_header(source: DataSource) -> tuple[tuple[bool, float, int], Header] | None:
    """The first row with the most words, and a score for how well this way of reading the file fits it."""
    top = list(islice(((row, names) for row, names in source.top_rows() if "".join(names).strip()), _TOP_ROWS))
    if not top:
        return None
    row, names = max(top, key=lambda pair: sum(map(_is_word, pair[1])))
    agreeing = sum(len(cells) == len(names) for number, cells in top if number >= row) / len(top)
    return (len(names) > 1, agreeing, len(names)), Header(row, names, {})


def _is_word(text: str) -> bool:
    return any(map(str.isalpha, text))


def _filled_rows(block: RowBlock) -> int:
    empty = np.arange(len(block))
    for column in block.columns.values():
        if len(empty):
            empty = empty[empty_cells(column.take(empty))]
    return len(block) - len(empty)
