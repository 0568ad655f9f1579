"""Planning `from`, products and joins: which columns each sheet gives, and under which headers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pebbleflow.directives.transforms import definitions as d
from pebbleflow.directives.transforms.joining import Pairing
from pebbleflow.directives.transforms.scope import Scope, Source, position
from pebbleflow.names import name_key
from pebbleflow.values import ColumnType, Field

_NEVER_EQUAL = ({ColumnType.TEXT, ColumnType.NUMBER}, {ColumnType.TEXT, ColumnType.DATE})


def plan_from(scope: Scope, directives: Sequence[d.From]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each sheet with its own spelling of the headers that all have."""
    sources = [source for each in directives for source in scope.tables(each, each.sheets)]
    shared = []
    for field in sources[0][1] if sources else ():
        alike = [fields[at] for _, fields in sources if (at := position(fields, field.name)) is not None]
        if len(alike) == len(sources):
            shared.append(alike)
            types = {other.type for other in alike}
            scope.fields.append(field if len(types) == 1 else replace(field, type=ColumnType.ANY))
    if not shared:
        if sources:
            scope.complain(directives[0], "The sheets have no header in common.", "Give like columns the same header.")
        # The other directives are still checked, as far as they can be.
        scope.fields, scope.knows_headers = [Field("")], False
    return tuple((name, tuple(alike[at].name for alike in shared)) for at, (name, _) in enumerate(sources))


def plan_product(scope: Scope, product: d.CartesianProduct, left: str) -> list[Pairing]:
    sources = scope.tables(product, product.sheets)
    uses = Counter(name_key(field.name) for _, fields in [(left, scope.fields), *sources] for field in fields)

    def told_apart(sheet: str, fields: Sequence[Field]) -> list[Field]:
        return [_qualified(sheet, field) if uses[name_key(field.name)] > 1 else field for field in fields]

    # A sheet that is paired with itself keeps its plain headers on the left.
    if all(name != left for name, _ in sources):
        scope.fields = told_apart(left, scope.fields)
    steps = []
    for source in sources:
        from_left, from_right = range(len(scope.fields)), range(len(source[1]))
        scope.fields += told_apart(*source)
        steps.append(_pairing(scope, product, source, [], from_left, from_right))
    return steps


def plan_join(scope: Scope, join: d.Join, left: str) -> list[Pairing]:
    if not (sources := scope.tables(join, [join.sheet])):
        return []
    sheet, right = source = sources[0]
    given = list(scope.fields)
    shared = [(ours, at) for at, field in enumerate(right) if (ours := position(given, field.name)) is not None]
    keys = _join_keys(scope, join, source, shared)
    doubled = {theirs: ours for ours, theirs in shared if (ours, theirs) not in keys}
    again = list(doubled.values()) if sheet != left else []
    from_right = [at for at in range(len(right)) if at in doubled or at not in {theirs for _, theirs in shared}]
    scope.fields += [_qualified(left, given[at]) for at in again]
    scope.fields += [_qualified(sheet, right[at]) if at in doubled else right[at] for at in from_right]
    return [_pairing(scope, join, source, keys, [*range(len(given)), *again], from_right)]


def _join_keys(scope: Scope, join: d.Join, source: Source, shared: list[tuple[int, int]]) -> list[tuple[int, int]]:
    known = len(scope.problems)
    pairs = zip(join.columns[::2], join.columns[1::2], strict=True)
    keys = [(scope.column(join, ours), scope.column(join, theirs, source)) for ours, theirs in pairs] or shared
    if not scope.knows_headers or len(scope.problems) > known:
        return keys
    if not keys:
        fix = f'Name the columns, as in {join.name}("{source[0]}", "Column here", "Column there").'
        scope.complain(join, f'"{source[0]}" has no header in common with the rows that it is joined to.', fix)
    for ours, theirs in ((scope.fields[ours], source[1][theirs]) for ours, theirs in keys):
        if {ours.type, theirs.type} in _NEVER_EQUAL:
            other = f'"{theirs.name}" on "{source[0]}" is a {theirs.type} column'
            cause = f'No row can match: "{ours.name}" is a {ours.type} column, and {other}.'
            scope.complain(
                join, cause, "Give both one type, with pebblestream:text or pebblestream:number on a header."
            )
    return keys


def _qualified(sheet: str, field: Field) -> Field:
    return replace(field, name=f"{sheet}.{field.name}")


def _pairing(
    scope: Scope,
    transform: d.Transform,
    source: Source,
    keys: Sequence[tuple[int, int]],
    from_left: Sequence[int],
    from_right: Sequence[int],
) -> Pairing:
    return Pairing(
        name=transform.name,
        place=scope.place(transform),
        sheet=source[0],
        headers=tuple(field.name for field in source[1]),
        keys=tuple(keys),
        keeps_unmatched=isinstance(transform, d.OuterJoin),
        from_left=tuple(from_left),
        from_right=tuple(from_right),
        fields=tuple(scope.fields),
    )
