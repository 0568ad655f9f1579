"""The directives by name. A directive's dataclass fields say what arguments it takes."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from dataclasses import MISSING, Field, dataclass, fields
from typing import Any, TypeVar, dataclass_transform, get_args, get_origin

from pebbleflow.directives.syntax import Argument, CellReference
from pebbleflow.errors import PebbleflowError
from pebbleflow.values.addresses import place
from pebbleflow.workbook.model import Position


@dataclass_transform(frozen_default=True)
@dataclass(frozen=True)
class Directive:
    """The base of what `directive` registers. Every subclass is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        # Making a dataclass takes time at each start, and most can use their parent's methods.
        if inspect.get_annotations(cls) or "__post_init__" in vars(cls):
            dataclass(frozen=True)(cls)

    def resolved(self) -> "Directive":
        """What this stands for, where it is another spelling of another directive."""
        return self


DIRECTIVES: dict[str, type[Directive]] = {}
# The leading fields that a name itself settles.
_GIVEN: dict[str, tuple[object, ...]] = {}

_Kind = TypeVar("_Kind", bound=type[Directive])
_WHOLE_NUMBER = re.compile(r"(\d{1,15}|\d{1,3}(,\d{3}){1,4})(\.0*)?", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)


def directive(*names: str, given: tuple[object, ...] = ()) -> Callable[[_Kind], _Kind]:
    """Register a dataclass, with its first fields `given`.

    The others may be `str`, `int`, `float`, `CellReference`, `Argument`, unions, and a last tuple.
    """

    def register(kind: _Kind) -> _Kind:
        DIRECTIVES.update(dict.fromkeys(names, kind))
        _GIVEN.update(dict.fromkeys(names, given))
        return kind

    return register


def build(name: str, arguments: list[Argument]) -> Directive:
    """The registered directive `name`, with its arguments converted."""
    kind = DIRECTIVES[name]
    values = list(_GIVEN[name])
    rest = arguments
    for field in _fields(name):
        if get_origin(field.type) is tuple:
            values.append(tuple(_convert(argument, get_args(field.type)[0]) for argument in rest))
            rest = []
        elif rest:
            values.append(_convert(rest[0], field.type))
            rest = rest[1:]
        elif field.default is MISSING:
            raise PebbleflowError(f"{name} needs its {field.name}.", fix=f"Write pebblestream:{usage(name)}.")
    if rest:
        raise PebbleflowError(f"{name} has too many arguments.", fix=f"Write pebblestream:{usage(name)}.")
    return kind(*values).resolved()


def usage(name: str) -> str:
    """How a directive is written, such as `stop([most])`."""
    shown = []
    for field in _fields(name):
        word = f"{field.name}..." if get_origin(field.type) is tuple else field.name
        shown.append(word if field.default is MISSING else f"[{word}]")
    return f"{name}({', '.join(shown)})" if shown else name


def _fields(name: str) -> tuple[Field[Any], ...]:
    return fields(DIRECTIVES[name])[len(_GIVEN[name]) :]


def _convert(argument: Argument, annotation: Any) -> object:
    wanted = get_args(annotation) or (annotation,)
    if Argument in wanted:
        return argument
    if argument.order or argument.compared_with is not None:
        raise PebbleflowError(
            f'"{argument.text}" is followed by a sort order or a comparison, which has no meaning here.',
            fix="Remove it, or put the whole argument in quotes.",
        )
    if str in wanted:
        return argument.text
    if int in wanted and _WHOLE_NUMBER.fullmatch(text := argument.text.strip()):
        return int(text.replace(",", "").partition(".")[0])
    if float in wanted and _NUMBER.fullmatch(text := argument.text.strip()):
        return float(text)
    if CellReference in wanted and (cell := argument.cell):
        return cell
    raise PebbleflowError(
        f'"{argument.text}" is not a {"number" if float in wanted else "whole number of zero or more"}.',
        fix="Give a number such as 12" + (", or a cell such as Inputs!B2." if CellReference in wanted else "."),
    )


@dataclass(frozen=True)
class Placed:
    directive: Directive
    position: Position
    # True for a hint cell, which is never data or a header; False for a note or a comment.
    in_cell: bool
    # As it is written, without its prefix.
    text: str = dataclasses.field(default="", compare=False)

    def place(self, sheet: str) -> str:
        return location_of(sheet, self.position, self.in_cell)


def location_of(sheet: str, position: Position, in_cell: bool) -> str:
    return place(sheet, *position) + ("" if in_cell else " (note)")
