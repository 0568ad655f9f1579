"""What the engine needs of transforms and checks. Both work on all the executions of a batch at once.

Sheets go by their exact names. Every Stack has a segment for each execution, or a single one that stands for all.
An argument that is a cell comes as a Column with a value for each execution, or one for all.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pebbleflow.directives.syntax import CellReference
from pebbleflow.values import Column, Ints, Mask, Stack

Tables = Mapping[str, Stack]
Arguments = Mapping[CellReference, Column]


@dataclass(frozen=True)
class Fault:
    """Executions that a transform cannot serve: a cycle among paths, an error value in a key."""

    where: Mask
    # From an execution's position in the batch, to the cause and the fix.
    describe: Callable[[int], tuple[str, str]]


@dataclass(frozen=True)
class Breaches:
    """The rows that break a check, in order, as positions in its own sheet's Stack."""

    rows: Ints
    # From one of `rows`, to the header of the column at fault and a phrase such as `"A7" is there twice`.
    describe: Callable[[int], tuple[str, str]]
    # Executions that break it with no row to show, as when another sheet is longer.
    faults: tuple[Fault, ...] = ()
