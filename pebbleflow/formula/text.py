"""Formula text as a pattern: what stays and what moves when it is copied to another cell."""

import re
from functools import lru_cache

from pebbleflow.values.addresses import SHEET_COLUMNS, column_letters, column_number
from pebbleflow.workbook.model import Formula, Position

STRING = r'"(?:[^"]|"")*"'
QUOTED_OR_BRACKETED = r"'(?:[^']|'')*'|\[(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*\])*\]"

COLUMN, ROW = r"\$?[A-Za-z]{1,3}", r"\$?[0-9]{1,7}"
_TOKEN = re.compile(
    rf"{STRING}|{QUOTED_OR_BRACKETED}"
    rf"|(?<![\w.$\\])({COLUMN}{ROW}|{COLUMN}:{COLUMN}|{ROW}:{ROW})(?![\w.(!\[])"
)
_MOVING = re.compile(r"(?<![$\d])\d+|(?<![$A-Za-z])[A-Za-z]+")


class Pattern:
    """The fixed parts of a formula's text, and between them the offsets of rows and columns that move."""

    def __init__(self, formula: Formula) -> None:
        text, (row, column) = formula.text, formula.origin
        literals, moves, done = [], [], 0
        for token in _TOKEN.finditer(text):
            parts = list(_MOVING.finditer(token[1] or ""))
            # ZZZ1 lies past the last column, so it is a name.
            is_name = any(part[0].isalpha() and column_number(part[0]) > SHEET_COLUMNS for part in parts)
            for part in () if is_name else parts:
                literals.append(text[done : token.start() + part.start()])
                done = token.start() + part.end()
                is_row = part[0].isdigit()
                moves.append((is_row, int(part[0]) - row if is_row else column_number(part[0]) - column))
        literals.append(text[done:])
        self._template = "%s".join(literal.replace("%", "%%") for literal in literals)
        self._moves = tuple(moves)
        self.key = self._template, self._moves

    def at(self, position: Position) -> str:
        row, column = position
        return self._template % tuple(
            [row + offset if is_row else column_letters(max(1, column + offset)) for is_row, offset in self._moves]
        )


_pattern_of = lru_cache(maxsize=4096)(Pattern)


def shifted(formula: Formula, position: Position) -> str:
    """The formula as Excel shows it when it is copied to `position`."""
    return formula.text if position == formula.origin else _pattern_of(formula).at(position)


def as_typed(text: str) -> str:
    """Without the prefixes that the file format adds to newer functions and to LAMBDA's parameters."""
    return re.sub(rf"({STRING})|_xl(?:fn|ws|pm|op|eta|udf)\.", lambda found: found[1] or "", text)
