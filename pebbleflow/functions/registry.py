"""The functions that exist, and what each takes.

    @function("MOD")
    def mod(number: Numbers, divisor: Numbers) -> Column:
        '''Remainder, with the sign of the divisor.'''
        return Column(np.mod(number, divisor)).with_error(DIV0, where=divisor == 0)

The annotations (`parameters.py`) give the arity and the conversions, and the docstring's first line is the
entry in the docs. Return a Column, Grids or a Reference; or a numpy array of numbers or booleans, or an Arrow
array of strings. NaN and infinity become #NUM!, with no warning. A lane whose scalar argument is an error, or
that has an error in place of a range, gets that error whatever is returned. Never change an argument in place.

A search for a function may import any module of this package, so import scipy inside the functions that need it.
"""

from __future__ import annotations

import inspect
import pkgutil
import threading
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial, update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from pebbleflow.formula.tree import Compound, Node, Op
from pebbleflow.functions.parameters import Default, Takes

Body = TypeVar("Body", bound=Callable[..., Any])

_MOST_ARGUMENTS = 255
# Searched first, so that most runs import no other family.
_COMMON = (
    "operators", "branching", "logic", "aggregation", "maths", "information", "lookup", "dates", "text", "finance",
)  # fmt: skip


@dataclass(frozen=True)
class FunctionParameter:
    name: str
    takes: Takes
    optional: bool = False
    # None for an optional parameter that is then passed as None.
    default: Default | None = None


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    body: Callable[..., Any]
    # Errors reach the body, in its Values and Ranges, and are not passed on for it.
    sees_errors: bool = False
    # What `*rest` stands for, when that is a repeating group such as SUMIFS' (Range, Values).
    repeats: tuple[Any, ...] = ()
    # Its result can change when no input has: RAND, NOW.
    volatile: bool = False
    # Its result depends on which cell it is in: ROW, RAND, INDIRECT.
    positional: bool = False
    # It is calculated one lane at a time.
    slow: bool = False
    # The parameters of a function that is put together from others, and so has no annotations. It takes a context.
    declared: list[FunctionParameter] | None = None

    @cached_property
    def _signature(self) -> tuple[list[FunctionParameter], list[FunctionParameter], bool]:
        if self.declared is not None:
            return self.declared, [], True
        hints = typing.get_type_hints(self.body, include_extras=True)
        parameters = inspect.signature(self.body).parameters
        fixed, rest = [], []
        for name, found in parameters.items():
            if found.kind is found.VAR_POSITIONAL:
                rest = [FunctionParameter(name, _takes(hint)) for hint in self.repeats or (hints[name],)]
            elif found.kind is not found.KEYWORD_ONLY:
                optional = found.default is not found.empty
                fixed.append(
                    FunctionParameter(name, _takes(hints[name]), optional, found.default if optional else None)
                )
        return fixed, rest, "context" in parameters

    @property
    def fixed(self) -> list[FunctionParameter]:
        return self._signature[0]

    @property
    def rest(self) -> list[FunctionParameter]:
        return self._signature[1]

    @property
    def wants_context(self) -> bool:
        return self._signature[2]

    def parameter(self, index: int) -> FunctionParameter:
        fixed, rest = self.fixed, self.rest
        return fixed[index] if index < len(fixed) else rest[(index - len(fixed)) % len(rest)]

    def accepts(self, count: int) -> bool:
        """Whether it can be called with this many arguments."""
        extra = count - len(self.fixed)
        if extra <= 0:
            return count >= self._fewest_arguments
        return bool(self.rest) and extra % len(self.rest) == 0 and count <= _MOST_ARGUMENTS

    @cached_property
    def _fewest_arguments(self) -> int:
        return max(sum(not parameter.optional for parameter in self.fixed), bool(self.rest))


def _takes(hint: Any) -> Takes:
    """The marker in an annotation, also when that is `... | None`."""
    marked = hint if typing.get_origin(hint) is typing.Annotated else typing.get_args(hint)[0]
    return next(marker for marker in marked.__metadata__ if isinstance(marker, Takes))


_registered: dict[str, Function] = {}


def function(*names: str, summary: str = "", **options: Any) -> Callable[[Body], Body]:
    """Register a function under one or more names. The options are the fields of `Function`.

    One body may serve several functions. Each then has a `summary` for the docs, and sets its keyword-only parameters.
    """
    keywords = {name: options.pop(name) for name in list(options) if name not in Function.__annotations__}

    def register(body: Body) -> Body:
        bound = update_wrapper(partial(body, **keywords), body) if summary or keywords else body
        bound.__doc__ = summary or body.__doc__
        for name in names:
            if name in _registered:
                raise ValueError(f"{name} is defined twice")
            _registered[name] = Function(name, bound, **options)
        return body

    return register


class _Functions(Mapping[str, Function]):
    """Imports modules, a family at a time, only until it has the function that is asked for."""

    def __init__(self) -> None:
        self._found: dict[str, Function] = {}
        self._lock = threading.Lock()
        families = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
        self._unread = list(dict.fromkeys([*_COMMON, *families]))

    def __getitem__(self, name: str) -> Function:
        if name not in self._found:
            self._read_until(name)
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        self._read_until(None)
        return iter(self._found)

    def __len__(self) -> int:
        self._read_until(None)
        return len(self._found)

    def _read_until(self, name: str | None) -> None:
        with self._lock:
            while self._unread and name not in self._found:
                family = import_module(f"{__package__}.{self._unread[0]}")
                for module in pkgutil.walk_packages(getattr(family, "__path__", []), f"{family.__name__}."):
                    import_module(module.name)
                self._found = dict(_registered)
                del self._unread[0]


@cache
def all_functions() -> Mapping[str, Function]:
    return _Functions()


def function_of(node: Node) -> Function | None:
    """What calculates a call or an operation, if there is such a function and it takes that many arguments."""
    if not isinstance(node, Compound) or not isinstance(node.head, str):
        return None
    found = all_functions().get(node.head)
    return found if found and found.accepts(len(node.arguments)) else None


def function_names() -> list[str]:
    """Those that can be typed in a formula, and so not the operators, nor the names under which files store some."""
    return [name for name in all_functions() if not isinstance(name, Op) and not name.startswith("_")]
