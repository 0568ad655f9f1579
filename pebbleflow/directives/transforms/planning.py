"""From a sheet's transform directives to its steps, with every name checked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pebbleflow.directives.registry import Placed
from pebbleflow.directives.syntax import Argument, CellReference
from pebbleflow.directives.transforms import definitions as d
from pebbleflow.directives.transforms.allocating import ADDED, Allocating
from pebbleflow.directives.transforms.batches import TransformStep
from pebbleflow.directives.transforms.conditions import OPERATORS
from pebbleflow.directives.transforms.grouping import BY_ROW, KeyGroups, Measure
from pebbleflow.directives.transforms.paths import PathFinding
from pebbleflow.directives.transforms.pipeline import Pipeline
from pebbleflow.directives.transforms.rules import broken_rules
from pebbleflow.directives.transforms.scope import FieldsOf, Scope
from pebbleflow.directives.transforms.selecting import Condition, Renaming, Selection, Sorting
from pebbleflow.directives.transforms.sourcing import plan_from, plan_join, plan_product
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key
from pebbleflow.values import ColumnType, Field

_NUMBER, _BOOLEAN = Field("", ColumnType.NUMBER), Field("", ColumnType.BOOLEAN)


def source_names(placed: Sequence[Placed]) -> list[str]:
    """The sheets that the transforms read, as written, those of `from` first."""
    names = [name for kind in (d.From, d.CartesianProduct) for each in _every(placed, kind) for name in each.sheets]
    return list(dict.fromkeys(names + [join.sheet for join in _every(placed, d.Join)]))


def cell_arguments(placed: Sequence[Placed]) -> list[CellReference]:
    cells = (d.cell_in(test) for each in _every(placed, d.Filter) for test in each.tests[1::2])
    return list(dict.fromkeys(cell for cell in cells if cell))


def plan_transforms(
    sheet: str, placed: Sequence[Placed], fields_of: FieldsOf, sheet_names: Sequence[str]
) -> tuple[Pipeline | None, list[PebbleflowError]]:
    """The sheet's pipeline, or else all that is wrong with its transforms. Neither, if it has none."""
    if not (transforms := _every(placed, d.Transform)):
        return None, []
    scope = Scope(sheet, placed, fields_of, sheet_names)
    for broken in broken_rules(transforms):
        scope.complain(*broken)
    stacked = plan_from(scope, _every(placed, d.From))
    left = stacked[0][0] if stacked else ""
    before: list[TransformStep] = [
        step for each in _every(placed, d.CartesianProduct) for step in plan_product(scope, each, left)
    ]
    before += [step for each in _every(placed, d.Join) for step in plan_join(scope, each, left)]
    before += _selection(scope, [each for each in transforms if type(each) is d.Filter])
    stages: list[tuple[type, Callable[[Any], TransformStep]]] = [
        (d.Sort, lambda each: _sorting(scope, each)),
        (d.Grouping, lambda each: _groups(scope, each, _every(placed, d.WithinGroup))),
        (d.Allocation, lambda each: _allocating(scope, each)),
        (d.Paths, lambda each: _path_finding(scope, each, _every(placed, d.PathsOperation))),
        (d.HeaderMap, lambda each: _renaming(scope, each)),
    ]
    after = [plan(each) for kind, plan in stages for each in _every(placed, kind)[:1]]
    after += _selection(scope, _every(placed, d.Prune))
    if scope.problems:
        return None, scope.problems
    sources, cells = tuple(scope.sources), tuple(cell_arguments(placed))
    return Pipeline(sources, cells, tuple(scope.fields), tuple(scope.written), stacked, tuple(before), tuple(after)), []


def _every(placed: Sequence[Placed], kind: type) -> list[Any]:
    return [each.directive for each in placed if isinstance(each.directive, kind)]


def _selection(scope: Scope, filters: Sequence[d.Filter]) -> list[TransformStep]:
    alternatives = []
    for each in filters:
        columns = [scope.column(each, column.text) for column in each.tests[::2]]
        conditions = [_condition(scope, each, at, test) for at, test in zip(columns, each.tests[1::2], strict=False)]
        alternatives.append(tuple(conditions or [Condition(columns[0], None)]))
    return [Selection(filters[0].name, tuple(alternatives))] if filters else []


def _condition(scope: Scope, transform: d.Filter, column: int, test: Argument) -> Condition:
    if test.compared_with is None:
        return Condition(column, d.cell_in(test) or test.text)
    operand = d.cell_in(test) or scope.column(transform, test.compared_with)
    return Condition(column, operand, OPERATORS.index(test.text.strip()))


def _sorting(scope: Scope, sort: d.Sort) -> TransformStep:
    return Sorting(tuple((scope.column(sort, column.text), column.order == "desc") for column in sort.columns))


def _groups(scope: Scope, group: d.Grouping, within: list[d.WithinGroup]) -> TransformStep:
    headers = group.columns
    # The directive, its operation, the column that it reads, and those that it writes.
    asked: list[tuple[d.Transform, str, str, tuple[str, ...]]] = []
    if isinstance(group, d.GroupSum | d.GroupRatio):
        asked.append((group, group.name.removeprefix("group-"), headers[-1], headers[-1:]))
        headers = headers[:-1]
    for each in within:
        if isinstance(each, d.Aggregate):
            asked.append((each, each.name, each.column, (each.new or each.column,)))
        elif isinstance(each, d.Balance):
            asked.append((each, each.name, each.column, (each.new, each.adjustment)))
    keys = tuple(scope.column(group, header) for header in headers)
    # All read the columns as they come, whatever another writes.
    reads, given = [scope.column(each, header) for each, _, header, _ in asked], list(scope.fields)
    measures = tuple(
        Measure(operation, at, tuple(scope.write(each, new, _result_field(operation, given[at])) for new in writes))
        for at, (each, operation, _, writes) in zip(reads, asked, strict=True)
    )
    keeps_rows = d.Expand() in within or any(measure.operation in BY_ROW for measure in measures)
    return KeyGroups(group.name, keys, measures, keeps_rows, tuple(scope.fields))


def _result_field(operation: str, read: Field) -> Field:
    if operation == "equal":
        return _BOOLEAN
    is_date = read.type == ColumnType.DATE
    if operation in ("min", "max", "average", "avg") or (operation in ("sum", "+") and not is_date):
        return read if is_date else replace(read, type=ColumnType.NUMBER)
    return _NUMBER


def _allocating(scope: Scope, each: d.Allocation) -> TransformStep:
    source = scope.column(each, each.source_id), scope.column(each, each.source_amount)
    target = scope.column(each, each.target_id), scope.column(each, each.target_amount)
    declared = list(scope.written)
    writes = tuple(scope.write(each, f"{each.name}:{added}", _NUMBER) for added in ADDED)
    # The user did not name these four, and may want only some.
    scope.written = declared
    return Allocating(each.name, source, target, writes, tuple(scope.fields))


def _path_finding(scope: Scope, paths: d.Paths, operations: list[d.PathsOperation]) -> TransformStep:
    start, end, weight = (scope.column(paths, header) for header in (paths.start, paths.end, paths.weight))
    node, weights = scope.fields[start], scope.fields[weight]
    scope.fields, scope.written = [node, scope.fields[end]], []
    if name_key(paths.start) == name_key(paths.end):
        scope.complain(
            paths, f'paths names "{paths.end}" twice.', "Name the column where edges start, then where they end."
        )
    for each in operations:
        like = node if each.operation in ("second", "penultimate") else _result_field(each.operation, weights)
        if scope.write(each, each.new, like) < 2:
            scope.complain(each, f'"{each.new}" already holds an end of each path.', "Name a new column.")
    names = tuple(each.operation for each in operations)
    return PathFinding(scope.place(paths), start, end, weight, names, tuple(scope.fields))


def _renaming(scope: Scope, mapping: d.HeaderMap) -> TransformStep:
    """All at once, so two headers can swap. A new header takes the place of a column that has it."""
    old, new = [scope.column(mapping, header) for header in mapping.headers[::2]], mapping.headers[1::2]
    given, taken = scope.fields, set(map(name_key, new))
    rest = [at for at, field in enumerate(given) if at not in old and name_key(field.name) not in taken]
    scope.fields = [given[at] for at in rest]
    scope.written = [field.name for field in scope.fields if field.name in scope.written]
    for at, header in zip(old, new, strict=True):
        scope.write(mapping, header, given[at])
    return Renaming((*rest, *old), tuple(scope.fields))
