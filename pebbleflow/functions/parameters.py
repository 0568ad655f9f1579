"""The annotations that say what an Excel function takes, and so how its arguments are converted.

A function sees all lanes at once; a lane is one cell of one execution. Its scalar arguments (`Numbers` to
`Values`) all have the same length: the number of lanes, or 1 when no argument differs between lanes. Given
an array for one of them, the function is applied to each of its cells, with no work on the function's part.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Protocol, TypeAlias

import pyarrow as pa

from pebbleflow.values import Area, Column, Floats, Grids, Ints, Mask, Reference, Scalar


class Takes(Enum):
    # Enum's own is written in Python, and every argument of every call is looked up by it.
    __hash__ = object.__hash__

    NUMBER = auto()
    WHOLE = auto()
    STRICT_NUMBER = auto()
    STRICT_WHOLE = auto()
    BOOLEAN = auto()
    TEXT = auto()
    VALUE = auto()
    RANGE = auto()
    ARRAY = auto()
    REFERENCE = auto()
    ANYTHING = auto()
    LAZY = auto()


Numbers: TypeAlias = Annotated[Floats, Takes.NUMBER]
# Cut toward zero, and still float64.
Wholes: TypeAlias = Annotated[Floats, Takes.WHOLE]
# For the functions that came from the Analysis ToolPak (EDATE, PRICE...), where TRUE is #VALUE!.
StrictNumbers: TypeAlias = Annotated[Floats, Takes.STRICT_NUMBER]
StrictWholes: TypeAlias = Annotated[Floats, Takes.STRICT_WHOLE]
Booleans: TypeAlias = Annotated[Mask, Takes.BOOLEAN]
Texts: TypeAlias = Annotated[pa.Array, Takes.TEXT]
# Not converted.
Values: TypeAlias = Annotated[Column, Takes.VALUE]

# A reference, or an array. A lone value comes as direct Grids. `*ranges: Range` also unpacks unions.
Range: TypeAlias = Annotated[Area, Takes.RANGE]
# The same, but calculated as an array formula even in a plain cell, as SUMPRODUCT's arguments are.
Array: TypeAlias = Annotated[Area, Takes.ARRAY]
# Anything else is #VALUE!.
ReferenceOnly: TypeAlias = Annotated[Reference, Takes.REFERENCE]


@dataclass(frozen=True, eq=False)
class Union:
    """Several areas, as `(A1:A3,C1)` or `Jan:Dec!A1` gives."""

    areas: tuple[Reference, ...]

    def at_lanes(self, lanes: Ints) -> Union:
        return Union(tuple(area.at_lanes(lanes) for area in self.areas))


class Lambda:
    """The value of a LAMBDA. The engine supplies the working kind."""

    # How many it takes; -1 for a function such as SUM given in a LAMBDA's place.
    parameters: int

    def call(self, arguments: Sequence[Value], lanes: Ints | None = None) -> Value:
        """Its result. Lane i of the arguments belongs to lane `lanes[i]` of the caller; by default, lane i."""
        raise NotImplementedError

    def at_lanes(self, lanes: Ints) -> Lambda:
        raise NotImplementedError


Value: TypeAlias = Column | Grids | Reference | Union | Lambda

# What a LAMBDA's parameter holds when its argument was left out. Test for it with `is`.
OMITTED = Column.blanks(1)

# Exactly as it was calculated, as an array formula, errors and all.
Anything: TypeAlias = Annotated[Value, Takes.ANYTHING]


class Unevaluated(Protocol):
    """An argument that is calculated only for the lanes that need it."""

    # It is no more than arithmetic, so calculating it for all lanes costs less than picking some.
    is_cheap: bool
    is_omitted: bool

    def value(self, lanes: Ints | None = None) -> Column | Grids:
        """With references read."""

    def result(self, lanes: Ints | None = None) -> Value:
        """As the function's own result: references stay, if the function's caller can use them."""

    def at_lanes(self, lanes: Ints) -> Unevaluated: ...


Lazy: TypeAlias = Annotated[Unevaluated, Takes.LAZY]


class Context(Protocol):
    """Where a function is being calculated. Ask for it with a keyword-only parameter named `context`."""

    @property
    def lanes(self) -> int: ...
    @property
    def sheet(self) -> int: ...
    @property
    def sheet_names(self) -> Sequence[str]: ...
    @property
    def workbook_name(self) -> str: ...
    @property
    def date1904(self) -> bool: ...
    @property
    def now(self) -> float:
        """The run's fixed time, as a serial number in the workbook's date system."""

    @property
    def this_year(self) -> int:
        """The year of a date that is typed without one."""

    @property
    def in_array(self) -> bool:
        """Whether arrays are being calculated whole here, not cut down to one value."""

    def at_lanes(self, lanes: Ints) -> Context: ...

    def caller(self) -> Reference:
        """The formula's own cell; all its cells, for a Ctrl+Shift+Enter formula."""

    def random(self) -> Floats:
        """A number in [0, 1) for each lane, fixed by the seed, the execution, the cell and the call."""

    def reference(self, text: str, a1: bool) -> Reference | None:
        """What INDIRECT makes of one text, for all lanes; None if it is no reference."""

    def spill_of(self, anchor: Reference) -> Reference:
        """The cells that the dynamic array formula in `anchor` fills; #REF! if there is none."""

    def formula_text(self, sheet: int, row: int, column: int) -> str | None:
        """The formula of a cell, if it has one."""

    def without_subtotals(self, reference: Reference, *, hidden: bool, filtered: bool, nested: bool) -> Grids:
        """The reference's grids, with blanks for hidden rows, filtered rows and nested subtotals, as asked."""


@dataclass(frozen=True)
class Default:
    absent: Scalar
    empty: Scalar


def default(absent: Scalar, *, empty: Any = ...) -> Any:
    """An optional argument's value when it is left out; and, if that differs, when it is left empty.

    VLOOKUP's last is `default(True, empty=False)`. To tell a missing one apart, write `Numbers | None = None`.
    """
    return Default(absent, absent if empty is ... else empty)
