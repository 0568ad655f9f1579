"""The lines on a sheet, gathered into checks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import inf

from pebbleflow.directives.checks import definitions as d
from pebbleflow.directives.checks.allowed import Allowed, cells_in
from pebbleflow.directives.checks.base import Check
from pebbleflow.directives.checks.identical import SameValues
from pebbleflow.directives.checks.keys import InOrder, NoRepeats, Together
from pebbleflow.directives.checks.values import NoneBlank, NoneTrue
from pebbleflow.directives.registry import Placed
from pebbleflow.directives.syntax import Argument, CellReference
from pebbleflow.directives.transforms.scope import FieldsOf
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key, suggest
from pebbleflow.values import Table
from pebbleflow.values.addresses import column_letters

_OF_ONE_COLUMN: dict[type, tuple[Callable[[str, str, tuple[str, ...]], Check], str]] = {
    d.NotBlank: (NoneBlank, "not-blank"),
    d.Unique: (NoRepeats, "unique"),
    d.Fail: (NoneTrue, "fail"),
    d.Warn: (NoneTrue, "warn"),
}


def source_names(placed: Sequence[Placed]) -> list[str]:
    """The other sheets that the checks read, as written."""
    return [name for each in placed if isinstance(each.directive, d.IdenticalColumns) for name in each.directive.sheets]


def cell_arguments(placed: Sequence[Placed]) -> list[CellReference]:
    lines = (each.directive.values for each in placed if isinstance(each.directive, d.AllowedValues))
    return list(dict.fromkeys(cell for line in lines for cell in cells_in(line)))


def plan_checks(
    sheet: str,
    placed: Sequence[Placed],
    header_at: Callable[[int], str | None],
    fields_of: FieldsOf,
    sheet_names: Sequence[str],
) -> tuple[list[Check], list[PebbleflowError]]:
    """The checks among a sheet's directives, and the problems of those that cannot be made."""
    planner, problems = _Planner(sheet, fields_of, sheet_names), []
    for each in sorted(placed, key=lambda each: each.position[1]):
        if isinstance(each.directive, d.CheckDirective):
            header = header_at(each.position[1])
            found = planner.add(each.directive, header) if header else [_no_header(each.position[1])]
            problems += [PebbleflowError(error.cause, place=each.place(sheet), fix=error.fix) for error in found]
    return planner.checks(), problems


def _no_header(column: int) -> PebbleflowError:
    return PebbleflowError(
        f"This check is on column {column_letters(column)}, which is no column of a table.",
        fix="Put it in a note on the header of the column that it checks.",
    )


class _Planner:
    def __init__(self, sheet: str, fields_of: FieldsOf, sheet_names: Sequence[str]) -> None:
        self._sheet, self._fields_of, self._sheet_names = sheet, fields_of, sheet_names
        self._whole: list[Check] = []
        self._ids: defaultdict[str, list[str]] = defaultdict(list)
        self._grouped: list[str] = []
        self._sorted: dict[str, d.Sorted] = {}
        self._allowed: defaultdict[str, list[tuple[Argument, ...]]] = defaultdict(list)

    def add(self, directive: d.CheckDirective, header: str) -> Iterator[PebbleflowError]:
        """Take in one line, and give its problems."""
        match directive:
            case d.Id(name):
                self._ids[name_key(name)].append(header)
            case d.Grouped():
                self._grouped.append(header)
            case d.Sorted():
                if self._sorted.setdefault(header, directive) != directive:
                    yield PebbleflowError(f'"{header}" is marked sorted in two ways.', fix="Keep one of the lines.")
            case d.AllowedValues(values):
                self._allowed[header].append(values)
            case d.IdenticalColumns(sheets):
                for name in sheets:
                    yield from self._compare_with(name, header)
            case _:
                kind, name = _OF_ONE_COLUMN[type(directive)]
                self._whole.append(kind(name, self._sheet, (header,)))

    def _compare_with(self, name: str, header: str) -> Iterator[PebbleflowError]:
        if not (found := self._fields_of(name)):
            if name_key(name) in map(name_key, self._sheet_names):
                yield PebbleflowError(
                    f'identical-columns names "{name}", which has no table to read.',
                    fix="Name a sheet that has a header row and is not ignored.",
                )
            else:
                yield PebbleflowError(f'There is no sheet "{name}".', fix=suggest(name, self._sheet_names))
            return
        other, table = found[0], Table.empty(found[1])
        if (position := table.position(header)) is None:
            yield PebbleflowError(f'"{other}" has no column "{header}" to compare.', fix=suggest(header, table.names))
        elif other != self._sheet:
            self._whole.append(SameValues("identical-columns", self._sheet, (header,), other, table.names[position]))

    def checks(self) -> list[Check]:
        sheet, checks = self._sheet, list(dict.fromkeys(self._whole))
        checks += [Allowed("allowed-values", sheet, (header,), tuple(lines)) for header, lines in self._allowed.items()]
        checks += [NoRepeats("id", sheet, tuple(dict.fromkeys(headers))) for headers in self._ids.values()]
        if self._grouped:
            checks.append(Together("grouped", sheet, tuple(dict.fromkeys(self._grouped))))
        if self._sorted:
            marks = sorted(self._sorted.items(), key=lambda mark: inf if mark[1].priority is None else mark[1].priority)
            headers, descending = zip(*((header, mark.order == "desc") for header, mark in marks), strict=True)
            checks.append(InOrder("sorted", sheet, headers, descending))
        return checks
