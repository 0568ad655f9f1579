"""Messages that name an option or a command as data, so that each of `faces` can word it for its own users.

    fix = say("Fix the rows, or {pass keep_going} to set them aside.", keep_going=True)

That is a string, in the command line's words. `+` and `joined` keep its data; an f-string keeps only the words.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import is_dataclass
from string import Formatter
from typing import Any, LiteralString, NamedTuple, TypeVar

T = TypeVar("T")
# Any other flag is its Python keyword, with dashes.
_FLAGS = {
    "inputs": "-i", "output": "-o", "cells_in": "--in", "cells_out": "--out", "source": "--from",
    "path": "-C", "tags": "--tag", "checks": "--check", "goal": "--target",
    "old_inputs": "--old-input", "new_inputs": "--new-input", "columns": "--column", "hints": "--hint",
}  # fmt: skip


IN_FILE = "[file]"


class Mention(NamedTuple):
    """An option by its Python keyword or, with no keyword, a command. `IN_FILE` stands for a file's keys."""

    typed: str
    keyword: str = ""
    value: Any = None
    verb: str = ""
    instead: str = ""


Face = Callable[[Mention], str]


def command_line(mention: Mention) -> str:
    return f"{mention.verb} {mention.typed}" if mention.verb else mention.typed


class Message(str):
    """Text that remembers its parts. It pickles as it is."""

    parts: tuple[str | Mention, ...]

    def __add__(self, other: str) -> str:
        return joined("", [self, other])

    def __radd__(self, other: str) -> str:
        return joined("", [other, self])


def from_parts(parts: Iterable[str | Mention], face: Face = command_line) -> str:
    parts = tuple(parts)
    message = Message("".join(part if isinstance(part, str) else face(part) for part in parts))
    message.parts = parts
    return message if Mention in map(type, parts) else str(message)


def say(template: LiteralString, /, *texts: str, **values: Any) -> str:
    """Each {} is the next of `texts`. Any other field is an `option`: {seed}, {dates:dmy}, or {pass dates:dmy}."""
    pieces, rest = [], iter(texts)
    for words, field, value, _ in Formatter().parse(template):
        pieces.append(words)
        if field is not None:
            verb, _, keyword = field.rpartition(" ")
            pieces.append(option(keyword, value or values.get(keyword), verb) if field else next(rest))
    return joined("", pieces)


def option(keyword: str, value: Any = None, verb: str = "") -> str:
    """An option by its Python keyword and value. A `verb` goes before it, and a face may put its own there."""
    flag = _FLAGS.get(keyword) or f"--{'no-' * (value is False)}{keyword.replace('_', '-')}"
    if isinstance(value, dict | list):
        items = map("=".join, value.items()) if isinstance(value, dict) else value
        flag = " ".join(f'{flag} "{item}"' for item in items)
    elif not isinstance(value, bool | None):
        flag += f" {value}" if str(value).replace("-", "").isalnum() else f' "{value}"'
    return from_parts([Mention(flag, keyword, value, verb)])


def command(typed: str, instead: str = "", **edit: Any) -> str:
    """Words that need a terminal. The server says `instead`, and offers the workflow `edit` that does the same."""
    return from_parts([Mention(str(typed), value=edit, instead=instead)])


# Follows a fix that takes a terminal on the machine where pebbleflow runs.
WHOM_TO_ASK = command("", " Ask whoever runs this server to do that.")


def in_file(typed: str, instead: str = "", **edit: Any) -> str:
    """Words about a workflow file's keys. The page, which has controls for them, says `instead`."""
    return from_parts([Mention(typed, IN_FILE, edit, instead=instead)])


def joined(separator: str, texts: Iterable[str]) -> str:
    pieces = [piece for text in texts for piece in (separator, text)][1:]
    return from_parts(part for piece in pieces for part in getattr(piece, "parts", [piece]))


def indented(text: str) -> str:
    """With two more spaces before each line but the first."""
    parts = getattr(text, "parts", [text])
    return from_parts(
        part.replace("\n", "\n  ") if isinstance(part, str) else part._replace(typed=indented(part.typed))
        for part in parts
    )


def edit_in(text: str) -> dict[str, Any] | None:
    """The edit of a workflow that a message offers."""
    commands = (part for part in getattr(text, "parts", ()) if isinstance(part, Mention))
    return next((part.value for part in commands if part.value and part.keyword in ("", IN_FILE)), None)


def worded(value: T, face: Face) -> T:
    """A copy of a message or a report, in a face's words. It can be worded again."""
    return _each_text(value, lambda text: from_parts(text.parts, face) if isinstance(text, Message) else text)


def parts_by_text(value: Any) -> dict[str, Any]:
    """The data of the messages in a report, to store as JSON beside their plain text."""
    found: dict[str, Any] = {}
    _each_text(value, lambda text: found.setdefault(text, text.parts) if isinstance(text, Message) else text)
    return found


def with_parts(value: T, stored: Mapping[str, Any]) -> T:
    """A report that was read back, with what `parts_by_text` gave."""
    known = {
        text: from_parts(p if isinstance(p, str) else Mention(*p) for p in parts) for text, parts in stored.items()
    }
    return _each_text(value, lambda text: known.get(text, text)) if known else value


def _each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return change(value)
    if value is None or isinstance(value, (int, float)):
        return value
    if type(value) in (list, tuple):
        return type(value)(_each_text(item, change) for item in value)
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if is_dataclass(value) or hasattr(value, "model_dump"):
        value = copy(value)
        vars(value).update(_each_text(vars(value), change))
    return value
