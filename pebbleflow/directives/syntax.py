"""One directive's text, split into its name and arguments."""

import re
from dataclasses import dataclass

from pebbleflow.errors import PebbleflowError
from pebbleflow.values.addresses import parse_address

_STRAIGHT_QUOTES = str.maketrans("“”„‟«»‘’‚", '""""""\'\'\'')
_QUOTED = r'"(?:[^"\\]|""|\\.)*+"'
_SHEET = r"'(?:[^']|'')*+'"
_ESCAPE = re.compile(r'""|\\["\\]')
_ORDER = re.compile(r"(.*):\s*(asc|desc)", re.IGNORECASE)
_FORMS = 'Write name, name("first", "second") or name:first:second, alone on its line.'


@dataclass(frozen=True)
class CellReference:
    """A cell whose value is read when the pebble runs. With no `sheet`, it is on the directive's own."""

    sheet: str | None
    row: int
    column: int


@dataclass(frozen=True)
class Argument:
    # Without its quotes.
    text: str
    quoted: bool = False
    # "asc" or "desc", from `column:desc`.
    order: str | None = None
    # The second half of `"<="&"Other column"`.
    compared_with: str | None = None

    @property
    def cell(self) -> CellReference | None:
        """The cell that the text spells, if it spells one."""
        sheet, _, name = self.text.removeprefix("=").rpartition("!")
        position = parse_address(name.strip())
        return CellReference(_unquote_sheet(sheet.strip()) or None, *position) if position else None


def split_name(text: str) -> tuple[str, str]:
    """The name that the text after `pebblestream:` starts with, and the rest."""
    name = re.split(r"[(:]", text, maxsplit=1)[0]
    return name.strip(), text[len(name) :].strip()


def parse_arguments(text: str) -> list[Argument]:
    """The arguments in `(a, b)` or `:a:b`."""
    text = text.translate(_STRAIGHT_QUOTES)
    if not text:
        return []
    return _split(text[1:], ":") if text[0] == ":" else _split(_unbracketed(text), ",;")


def parse_formula(text: str) -> str:
    """The formula in `(A1>0)` or `:A1>0`. It may be in quotes, as other arguments are."""
    text = text.translate(_STRAIGHT_QUOTES)
    text = (text[1:] if text[:1] in ("", ":") else _unbracketed(text)).strip()
    return _unquote(text) if re.fullmatch(_QUOTED, text) else text


def _unbracketed(text: str) -> str:
    if not text.endswith(")"):
        cause = "There is text after the closing bracket." if ")" in text else "The closing bracket is missing."
        raise PebbleflowError(cause, fix=_FORMS)
    return text[1:-1]


def _split(text: str, separators: str) -> list[Argument]:
    if not text.strip():
        return []
    bare = rf'[^"(){separators}]*+'
    one = re.compile(
        rf"""\s*+(?: (?P<quoted>{_QUOTED}) \s*+ (?: &\s*+(?P<other>{_QUOTED}|{bare}) )?
                   | (?P<bare>(?:{_SHEET})?{bare}) )
            \s*+ (?P<end>[{separators}]|\Z|:\s*+(?P<order>(?i:asc|desc))\s*+(?:[{separators}]|\Z))""",
        re.VERBOSE,
    )
    arguments, start = [], 0
    while found := one.match(text, start):
        arguments.append(_argument(found))
        if not found["end"].endswith(tuple(separators)):
            return arguments
        start = found.end()
    if re.sub(_QUOTED, "", text[start:]).count('"'):
        raise PebbleflowError("A quote is never closed.", fix='Close it. A quote inside quotes is written "".')
    raise PebbleflowError(f"Argument {len(arguments) + 1} cannot be read.", fix=_FORMS)


def _argument(found: re.Match[str]) -> Argument:
    if found["quoted"]:
        order, other = found["order"], found["other"]
        return Argument(_unquote(found["quoted"]), True, order and order.lower(), other and _unquote(other.strip()))
    text, order = found["bare"].strip(), None
    if not text:
        raise PebbleflowError("An argument is empty.", fix="Remove the spare comma or colon.")
    if ordered := _ORDER.fullmatch(text):
        text, order = ordered[1].strip(), ordered[2].lower()
    name = _unquote_sheet(text)
    return Argument(name, name != text, order)


def _unquote(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[0][1], text[1:-1]) if text.startswith('"') else text


def _unquote_sheet(text: str) -> str:
    return text[1:-1].replace("''", "'") if re.fullmatch(_SHEET, text) else text
