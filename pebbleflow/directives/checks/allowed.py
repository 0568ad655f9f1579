"""allowed-values. Its tests mean what they mean in a filter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.batch import Arguments, Breaches, Fault, Tables
from pebbleflow.directives.checks.base import Check, values_at
from pebbleflow.directives.syntax import Argument, CellReference
from pebbleflow.directives.transforms.conditions import EQUAL, OPERATORS, Tests
from pebbleflow.directives.transforms.definitions import cell_in
from pebbleflow.values import ERROR, Column, Ints, Mask, segments
from pebbleflow.values.coerce import empty_cells, shown
from pebbleflow.values.compare import factorize
from pebbleflow.values.grids import at_lanes

_MOST_LISTED = 12


@dataclass(frozen=True)
class Allowed(Check):
    """A blank is no value, and passes: not-blank is the check for that."""

    lines: tuple[tuple[Argument, ...], ...]

    @property
    def arguments(self) -> tuple[CellReference, ...]:
        return tuple(dict.fromkeys(cell for line in self.lines for cell in cells_in(line)))

    def run(self, tables: Tables, arguments: Arguments) -> Breaches:
        stack, (header,) = tables[self.sheet], self.headers
        owners, cells = segments.owners(stack.sizes), [arguments[cell] for cell in self.arguments]
        # Each distinct value is tested once, so a long list costs little more than a short one.
        codes, firsts = factorize([stack.table[header]], owners if any(len(cell) > 1 for cell in cells) else None)
        distinct = stack.table[header].take(firsts)
        passed = empty_cells(distinct)
        for line in self.lines:
            passed |= _passes([_tests(test, arguments) for test in line], distinct, owners[firsts])

        def describe(row: int) -> tuple[str, str]:
            value = values_at(stack.table, self.headers, row)
            return header, f"{value} is not allowed: it must be {self._choices(arguments, owners[[row]])}"

        faults = tuple(self._fault(cell) for cell in cells if cell.has(ERROR))
        return Breaches(np.flatnonzero(~passed[codes]), describe, faults)

    def _choices(self, arguments: Arguments, lane: Ints) -> str:
        choices = []
        for line in self.lines:
            comparisons = []
            for tests in (_tests(test, arguments) for test in line):
                operator, operand = at_lanes(tests.operators, lane)[0], tests.texts.at_lanes(lane).item()
                if operator == EQUAL:
                    choices.append(shown(operand))
                else:
                    comparisons.append(OPERATORS[operator] + shown(operand).strip('"'))
            choices += [" and ".join(comparisons)] if comparisons else []
        return " or ".join(choices if len(choices) <= _MOST_LISTED else [*choices[:_MOST_LISTED], "others"])

    def _fault(self, cell: Column) -> Fault:
        def describe(execution: int) -> tuple[str, str]:
            error = cell.item(execution if len(cell) > 1 else 0)
            return f'The cell that {self.name} compares "{self.headers[0]}" with holds {error}.', "Mend that cell."

        return Fault(cell.mask(ERROR), describe)


def cells_in(line: Sequence[Argument]) -> list[CellReference]:
    return [cell for test in line if (cell := cell_in(test))]


def _tests(test: Argument, arguments: Arguments) -> Tests:
    written = arguments[cell] if (cell := cell_in(test)) else Column.of(test.text)
    if test.compared_with is None:
        return Tests.parse(written)
    return Tests.of(np.array([OPERATORS.index(test.text.strip())]), written)


def _passes(line: Sequence[Tests], values: Column, lanes: Ints) -> Mask:
    """Where a value is one of the plain values, or meets all the comparisons."""
    listed, compared, missed = np.zeros((3, len(values)), bool)
    for tests in line:
        met, is_plain = tests.met_by(values, lanes), at_lanes(tests.operators, lanes) == EQUAL
        listed |= met & is_plain
        compared |= ~is_plain
        missed |= ~met & ~is_plain
    return listed | (compared & ~missed)
