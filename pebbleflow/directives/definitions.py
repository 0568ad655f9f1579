"""The directives."""

from difflib import SequenceMatcher

from pebbleflow.directives.registry import Directive, directive
from pebbleflow.directives.syntax import CellReference
from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import command
from pebbleflow.names import name_key, suggest
from pebbleflow.values import ColumnType

WORKFLOW_KEY = "pebblestream-workflow"
_MODES = ("all", "each", "group")
_SCOPES = ("spreadsheet", "worksheet", "column")

# Retired by Pebble Stream, or of no published meaning; with what to use instead.
REFUSED = {
    "split": "Keep the rows on one sheet, and run the next pebble once per key with workflow-group.",
    "regex": "Use a formula column with SEARCH, FIND or MID.",
    "pivot": "Use a table of SUMIFS or COUNTIFS formulas.",
    "npv": "Use Excel's NPV function in a formula.",
    "yield": "Use Excel's RATE or IRR function in a formula.",
    "template": "Write the formulas on the sheet itself.",
    "board": "Connect pebbles in a workflow.",
    "connector": "Connect pebbles in a workflow" + command(", and supply data with -i.", "."),
}
TEMPLATE_PARTS = (
    "block-id", "block-row-count", "leftmost-column", "rightmost-column", "top-row", "bottom-row",
    "row-oriented-headers", "column-oriented-headers",
)  # fmt: skip


@directive("workflow-all")
class WorkflowAll(Directive):
    """Run the pebble once, on all rows of this sheet."""


@directive("workflow-each")
class WorkflowEach(Directive):
    """Run the pebble once for each row of this sheet."""


@directive("workflow-group")
class WorkflowGroup(Directive):
    """Run the pebble once for each distinct key. With no `keys`, the key is the column that carries this."""

    keys: tuple[str, ...] = ()


@directive("workflow-iterate")
class WorkflowIterate(Directive):
    """Run the whole workflow this many times."""

    rounds: int | CellReference

    def __post_init__(self) -> None:
        _check_rounds(self.rounds)


@directive("workflow-terminate")
class WorkflowTerminate(Directive):
    """Run the whole workflow until a value in this column is TRUE, or `most` times."""

    most: int | CellReference

    def __post_init__(self) -> None:
        _check_rounds(self.most)


def _check_rounds(rounds: int | CellReference) -> None:
    if rounds == 0:
        raise PebbleflowError("A workflow cannot run 0 times.", fix="Give 1 or more.")


@directive("workflow-filter")
class WorkflowFilter(Directive):
    """This sheet's rows are the keys that the workflow's next round works on."""


@directive("hint")
class Hint(Directive):
    """A note for tools."""

    key: str
    values: tuple[str, ...] = ()

    def resolved(self) -> Directive:
        if name_key(self.key) == name_key(WORKFLOW_KEY):
            return _workflow_hint(self.values)
        if self._looks_like_workflow_hint():
            raise PebbleflowError(
                f'The hint "{self.key}" would have no effect on how the pebble runs.',
                fix=f'Did you mean hint("{WORKFLOW_KEY}", "each"), or the same with "group" or "all"?',
            )
        return self

    def _looks_like_workflow_hint(self) -> bool:
        words = [name_key(word) for word in (self.key, *self.values[:1])]
        likeness = max(SequenceMatcher(None, word[:100], name_key(WORKFLOW_KEY)).ratio() for word in words)
        names_mode = words[-1] in _MODES and (likeness >= 0.5 or not self.values)
        return likeness >= 0.85 or names_mode


def _workflow_hint(values: tuple[str, ...]) -> Directive:
    if not values:
        raise PebbleflowError(
            "The workflow hint does not say how the pebble runs.",
            fix=f'Write hint("{WORKFLOW_KEY}", "each"), or the same with "group" or "all".',
        )
    mode, keys = name_key(values[0]), values[1:]
    if mode not in _MODES:
        raise PebbleflowError(f'"{values[0]}" is not a way to run a pebble.', fix=suggest(mode, _MODES))
    if mode == "group":
        return WorkflowGroup(keys)
    if keys:
        raise PebbleflowError(f'"{mode}" takes no key columns.', fix='Remove them, or use "group".')
    return WorkflowEach() if mode == "each" else WorkflowAll()


@directive("match-rows")
class MatchRows(Directive):
    """Fill this sheet down to as many rows as `sheet` has."""

    sheet: str


@directive("generate-rows")
class GenerateRows(Directive):
    """Fill this sheet down to `count` rows."""

    count: int | CellReference


class _Stopping(Directive):
    most: int | CellReference | None = None

    def __post_init__(self) -> None:
        if self.most == 0:
            raise PebbleflowError("A sheet cannot stop within 0 rows.", fix="Give the most rows that it may need.")


@directive("stop")
class Stop(_Stopping):
    """Fill this sheet down until this column is TRUE, and fail if that takes more than `most` rows."""


@directive("stop-immediate")
class StopImmediate(_Stopping):
    """As `stop`, with the cells to the right of this column left blank in the last row."""


@directive("all-rows")
class AllRows(Directive):
    """This formula's ranges that reach the end of the sample go on to the last row."""


@directive("fixed-rows")
class FixedRows(Directive):
    """This formula's ranges keep the rows that are typed in it."""


@directive("check")
class MustBeTrue(Directive):
    """This formula, or with none this cell, is TRUE in every execution."""

    formula: str = ""


@directive("out")
class Out(Directive):
    """This sheet is an output, even though another sheet reads it."""


@directive("ignore", "do-not-compile")
class Ignore(Directive):
    """Leave this sheet out of the pebble."""


class AsType(Directive):
    """This column has this type, whatever its sample holds."""

    type: ColumnType


for _type in (ColumnType.TEXT, ColumnType.NUMBER, ColumnType.BOOLEAN, ColumnType.DATE):
    directive(_type.value, given=(_type,))(AsType)


@directive("header-count")
class HeaderCount(Directive):
    """This sheet has `rows` header rows. The first names the columns."""

    rows: int

    def __post_init__(self) -> None:
        if not self.rows:
            raise PebbleflowError("A table cannot have 0 header rows.", fix="Count the row that names the columns.")


@directive("div/0")
class DivZero(Directive):
    """A division by zero in this spreadsheet, worksheet or column gives `value`."""

    scope: str
    value: float = 0.0

    def resolved(self) -> Directive:
        if (scope := name_key(self.scope)) not in _SCOPES:
            raise PebbleflowError(f'"{self.scope}" does not say where div/0 applies.', fix=suggest(scope, _SCOPES))
        return DivZero(scope, self.value)
