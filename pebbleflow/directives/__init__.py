"""The directive language: lines that start with `pebblestream:` in notes, comments and hint cells."""

from pebbleflow.directives.checks import CheckDirective
from pebbleflow.directives.definitions import (
    AllRows,
    AsType,
    DivZero,
    FixedRows,
    GenerateRows,
    HeaderCount,
    Hint,
    Ignore,
    MatchRows,
    MustBeTrue,
    Out,
    Stop,
    StopImmediate,
    WorkflowAll,
    WorkflowEach,
    WorkflowFilter,
    WorkflowGroup,
    WorkflowIterate,
    WorkflowTerminate,
)
from pebbleflow.directives.finding import find_directives
from pebbleflow.directives.registry import Directive, Placed
from pebbleflow.directives.syntax import CellReference
from pebbleflow.directives.transforms import Transform

# Importing the checks and the transforms also registers them.
__all__ = [
    "AllRows", "AsType", "CellReference", "CheckDirective", "Directive", "DivZero", "FixedRows", "GenerateRows",
    "HeaderCount", "Hint", "Ignore", "MatchRows", "MustBeTrue", "Out", "Placed", "Stop", "StopImmediate", "Transform",
    "WorkflowAll", "WorkflowEach", "WorkflowFilter", "WorkflowGroup", "WorkflowIterate", "WorkflowTerminate",
    "find_directives",
]  # fmt: skip
