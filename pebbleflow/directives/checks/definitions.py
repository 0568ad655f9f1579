"""The checks as they are written. Each is on the column that carries it."""

from pebbleflow.directives.registry import Directive, directive
from pebbleflow.directives.syntax import Argument
from pebbleflow.directives.transforms.conditions import OPERATORS
from pebbleflow.directives.transforms.definitions import cell_in
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key

_DESCENDS = {"asc": False, "ascending": False, "desc": True, "descending": True}


class CheckDirective(Directive):
    """A line of a check."""


@directive("fail")
class Fail(CheckDirective):
    """No value is TRUE."""


@directive("warn")
class Warn(CheckDirective):
    """A TRUE is reported, and fails nothing."""


@directive("not-blank")
class NotBlank(CheckDirective):
    """Every row has a value."""


@directive("unique")
class Unique(CheckDirective):
    """No value repeats."""


@directive("id")
class Id(CheckDirective):
    """The columns that share `name` never repeat together."""

    name: str = ""


@directive("grouped")
class Grouped(CheckDirective):
    """Rows that are the same in all the marked columns stand together."""


@directive("allowed-values")
class AllowedValues(CheckDirective):
    """One way for a value to pass: all the comparisons among `values`, or any of the others."""

    values: tuple[Argument, ...]

    def __post_init__(self) -> None:
        if not self.values:
            raise PebbleflowError(
                "allowed-values lists no values.", fix='Write allowed-values("buy", "sell") or allowed-values(">=0").'
            )
        for test in self.values:
            with_cell = test.text.strip() in OPERATORS and cell_in(test)
            if test.order or (test.compared_with is not None and not with_cell):
                raise PebbleflowError(
                    f'allowed-values cannot use what follows "{test.text}".',
                    fix='Write "buy", ">=0" or ">="&Inputs!B2. To compare two columns, put fail on a formula.',
                )


@directive("identical-columns")
class IdenticalColumns(CheckDirective):
    """The column of the same header on each of `sheets` holds the same values, row for row."""

    sheets: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.sheets:
            raise PebbleflowError("identical-columns names no sheet.", fix="Write identical-columns(Budget).")


@directive("sorted")
class Sorted(CheckDirective):
    """The marked columns are in order, lowest priority first. Either argument may stand alone."""

    order: str = "asc"
    priority: float | None = None

    def resolved(self) -> Directive:
        order = name_key(self.order)
        if self.priority is None and order.isascii() and order.isdigit():
            return Sorted("asc", float(order))
        if order not in _DESCENDS:
            raise PebbleflowError(
                f'"{self.order}" is not an order.', fix="Write sorted(asc) or sorted(desc), or sorted(desc, 2)."
            )
        return Sorted("desc" if _DESCENDS[order] else "asc", self.priority)
