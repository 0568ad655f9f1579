"""The transform directives, as they are written."""

from pebbleflow.directives.registry import DIRECTIVES, Directive, directive
from pebbleflow.directives.syntax import Argument, CellReference
from pebbleflow.directives.transforms.conditions import OPERATORS
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import suggest

_PATH_OPERATIONS = ("+", "*", "min", "max", "avg", "length", "second", "penultimate")
_OTHER_SPELLINGS = {"sum": "+", "product": "*", "mult": "*", "average": "avg"}


class Transform(Directive):
    """A directive that makes a sheet's rows from those of other sheets."""

    @property
    def name(self) -> str:
        return next(name for name, kind in DIRECTIVES.items() if kind is type(self))

    def _require(self, condition: object, needs: str, example: str) -> None:
        if not condition:
            raise PebbleflowError(f"{self.name} needs {needs}.", fix=f"Write it as in {self.name}({example}).")


class OfSheets(Transform):
    sheets: tuple[str, ...]

    def __post_init__(self) -> None:
        self._require(self.sheets, "a sheet", '"Accounts"')


@directive("from")
class From(OfSheets):
    """Stack the sheets' rows, keeping the columns that all have."""


@directive("cartesian-product")
class CartesianProduct(OfSheets):
    """Pair every row with every row of these sheets."""


@directive("join")
class Join(Transform):
    """Pair each row with the rows of `sheet` that have the same key."""

    sheet: str
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._require(len(self.columns) % 2 == 0, "its columns in pairs", '"Rates", "Column here", "Column on Rates"')


@directive("outer-join")
class OuterJoin(Join):
    """As `join`, also keeping the rows that match nothing."""


@directive("filter")
class Filter(Transform):
    """Keep the rows that pass every pair of a column and a test."""

    tests: tuple[Argument, ...]

    def __post_init__(self) -> None:
        count, example = len(self.tests), '"Amount", ">0", "Amount", "<="&"Limit"'
        self._require(count == 1 or (count and count % 2 == 0), "a test after each column", example)
        plain = all(column.compared_with is None for column in self.tests[::2])
        self._require(plain and not any(test.order for test in self.tests), "columns and tests in turn", example)
        operators = all(test.compared_with is None or test.text.strip() in OPERATORS for test in self.tests)
        self._require(operators, f"one of {' '.join(OPERATORS)} before &", example)


@directive("prune")
class Prune(Filter):
    """As `filter`, after every other transform."""


def cell_in(test: Argument) -> CellReference | None:
    """The cell that a test reads. Without a sheet's name, B2 is plain text."""
    cell = (test if test.compared_with is None else Argument(test.compared_with)).cell
    return cell if cell and cell.sheet and (test.compared_with is not None or not test.quoted) else None


@directive("sort")
class Sort(Transform):
    """Order the rows, keeping ties as they come."""

    columns: tuple[Argument, ...]

    def __post_init__(self) -> None:
        plain = all(column.compared_with is None for column in self.columns)
        self._require(self.columns and plain, "one or more columns", '"Name", "Date":desc')

    def resolved(self) -> Directive:
        # In sort:Date:desc the order comes as an argument of its own.
        columns: list[Argument] = []
        for column in self.columns:
            if columns and not (column.quoted or columns[-1].order) and column.text.lower() in ("asc", "desc"):
                columns[-1] = Argument(columns[-1].text, columns[-1].quoted, column.text.lower())
            else:
                columns.append(column)
        return Sort(tuple(columns))


class Grouping(Transform):
    columns: tuple[str, ...]

    def __post_init__(self) -> None:
        self._require(self.columns, "a column", '"Fund"')


@directive("group")
class Group(Grouping):
    """One row for each key, by first appearance."""


@directive("group-unique")
class GroupUnique(Grouping):
    """`group` alone."""


@directive("group-sum")
class GroupSum(Grouping):
    """`group` by all but the last column, and `sum` of the last."""


@directive("group-ratio")
class GroupRatio(Grouping):
    """`group` by all but the last column, and `ratio` of the last."""


class WithinGroup(Transform):
    """A directive that has a meaning only beside `group`."""


@directive("coalesce")
class Coalesce(WithinGroup):
    """One row for each group, which `group` gives anyway."""


@directive("expand")
class Expand(WithinGroup):
    """Keep every row of each group."""


class Aggregate(WithinGroup):
    column: str
    new: str | None = None


@directive("sum")
class Sum(Aggregate):
    """Each group's total."""


@directive("min")
class Min(Aggregate):
    """Each group's lowest number."""


@directive("max")
class Max(Aggregate):
    """Each group's highest number."""


@directive("average")
class Average(Aggregate):
    """The mean of each group's numbers."""


@directive("mult")
class Mult(Aggregate):
    """The product of each group's numbers."""


@directive("equal")
class Equal(Aggregate):
    """Whether all of a group's values are the same."""


@directive("ratio")
class Ratio(Aggregate):
    """Each row's share of its group's total."""


@directive("balance")
class Balance(WithinGroup):
    """Whole numbers that add up to each group's rounded total."""

    column: str
    new: str
    adjustment: str


class Allocation(Transform):
    source_id: str
    source_amount: str
    target_id: str
    target_amount: str


@directive("relieve")
class Relieve(Allocation):
    """Fill the targets from the sources, first in, first out."""


@directive("apportion")
class Apportion(Allocation):
    """Let each source alone fill its targets in order."""


@directive("paths")
class Paths(Transform):
    """A row for every path through the edges."""

    start: str
    end: str
    weight: str


@directive("paths-operation")
class PathsOperation(Transform):
    """A column that says something of each path."""

    operation: str
    new: str

    def resolved(self) -> Directive:
        written = self.operation.strip().lower()
        operation = _OTHER_SPELLINGS.get(written, written)
        if operation not in _PATH_OPERATIONS:
            raise PebbleflowError(f'"{written}" is no operation on paths.', fix=suggest(written, _PATH_OPERATIONS))
        return PathsOperation(operation, self.new)


@directive("header-map")
class HeaderMap(Transform):
    """Rename columns."""

    headers: tuple[str, ...]

    def __post_init__(self) -> None:
        self._require(self.headers and len(self.headers) % 2 == 0, "its headers in pairs", '"Old", "New"')
