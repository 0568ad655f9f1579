"""The sheets and columns that a condition names, found as leniently as other names are."""

import re
from collections.abc import Mapping

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.text import STRING
from pebbleflow.names import find_name, suggest
from pebbleflow.values import Field

_WORDS = r"\w[\w.]*(?: +\w[\w.]*)*"
_INSIDE = r"(?:'.|[^\[\]'])*"
_SELECTOR = r"\[(?:'.|[^\[\]']|\[" + _INSIDE + r"\])*\]"
_ERROR = r"#[A-Za-z/0]+[!?]?"
_COLUMN = re.compile(rf"\[(\s*@?)({_INSIDE})\]")
_NO_NAME = re.compile(r"(?i)[a-z]{1,3}\d+|[\d.]+(e\d*)?|true|false")


def sheet_alias(index: int) -> str:
    return f"sheet_{index}_"


def column_alias(index: int) -> str:
    return f"column_{index}_"


class Respelling:
    """`text` is the formula with an alias for each name, since Excel allows no space in a table's name.

    `sheets` are those that it reads, in the order of their aliases. `per_row_of` comes first.
    """

    def __init__(self, text: str, tables: Mapping[str, tuple[Field, ...]], per_row_of: str | None) -> None:
        self._tables, self._per_row_of = tables, per_row_of
        self.sheets = [] if per_row_of is None else [per_row_of]
        self._strays: list[str] = []
        self._binds_names = bool(re.search(r"(?i)\b(LET|LAMBDA)\(", text))
        known = "".join(rf"{re.escape(name)}(?=[\[!])|" for name in sorted(tables, key=len, reverse=True))
        name = rf"'(?P<quoted>(?:[^']|'')+)'|(?P<bare>{known}{_WORDS})"
        token = rf"{STRING}|{_ERROR}|(?:{name})(?P<after>[!(]|{_SELECTOR})?|(?P<own>{_SELECTOR})"
        self.text = re.sub(token, self._respelled, text, flags=re.IGNORECASE)

    def unknown_name(self) -> PebbleflowError:
        """The error for a word that the parser could make nothing of."""
        word = next(iter(self._strays), "#NAME?")
        columns = [(sheet, find_name(word, self._headers(sheet))) for sheet in (*self.sheets, *self._tables)]
        meant = [f"[@{name}]" if sheet == self._per_row_of else f"{sheet}[{name}]" for sheet, name in columns if name]
        fix = (
            f"Did you mean {meant[0]}?"
            if meant
            else "Write a column as Sheet[Column], and text in straight double quotes."
        )
        return PebbleflowError(f'"{word}" is no sheet, column or function.', fix=fix)

    def as_typed(self, message: str) -> str:
        for index, sheet in enumerate(self.sheets):
            message = message.replace(sheet_alias(index), sheet)
        return re.sub(r"column_\d+_", "...", message)

    def _respelled(self, token: re.Match[str]) -> str:
        name, after = token["bare"] or (token["quoted"] or "").replace("''", "'"), token["after"] or ""
        if token["own"]:
            if self._per_row_of is None:
                raise PebbleflowError(f"{token['own']} does not name its sheet.", fix="Write it as Sheet[Column].")
            name, after = self._per_row_of, token["own"]
        if not name or after == "(" or (not after and not self._is_whole_sheet(name)):
            return token[0]
        if (sheet := find_name(name, self._tables)) is None:
            raise PebbleflowError(
                f'There is no sheet "{name}".',
                fix=suggest(name, [known for known in self._tables if ("/" in known) == ("/" in name)])
                or "Add the step that gives it first.",
            )
        if not self._tables[sheet]:
            fix = "Have a pebble give the value in a sheet with a header row."
            raise PebbleflowError(f'"{sheet}" is no table, so a condition cannot read it.', fix=fix)
        if sheet not in self.sheets:
            self.sheets.append(sheet)
        if re.match(r"(?i)\[\s*(@|\[#this row)", after) and sheet != self._per_row_of:
            fix = "Leave out the @, and reduce the column to one value, as SUM or MAX do."
            raise PebbleflowError(f'{token[0]} needs a current row of "{sheet}", and there is none here.', fix=fix)
        return sheet_alias(self.sheets.index(sheet)) + _COLUMN.sub(lambda part: self._column(sheet, part), after)

    def _is_whole_sheet(self, word: str) -> bool:
        """As in ROWS(Quotes)."""
        if _NO_NAME.fullmatch(word):
            return False
        if not self._binds_names and find_name(word, self._tables):
            return True
        self._strays.append(word)
        return False

    def _column(self, sheet: str, part: re.Match[str]) -> str:
        mark, typed, headers = part[1].strip(), part[2], self._headers(sheet)
        name = find_name(re.sub("'(.)", r"\1", typed), headers) or find_name(typed, headers)
        if name is not None:
            return f"[{mark}{column_alias(headers.index(name))}]"
        if not typed.strip() or typed.strip().startswith("#"):
            return part[0]
        raise PebbleflowError(f'"{sheet}" has no column "{typed}".', fix=suggest(typed, headers))

    def _headers(self, sheet: str) -> list[str]:
        return [field.name for field in self._tables[sheet]]
