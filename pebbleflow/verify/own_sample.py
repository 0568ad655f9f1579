"""Runs a compiled pebble on its own sample, and holds its outputs to the workbook's.

The workbook is recalculated as it is stored, so this needs no saved values. It is also how a fixed horizon is told from
a template: a table that is filled further than the sample is cut only if no output shows it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from pebbleflow.compiler.standing import NotTables
from pebbleflow.engine import Executor, Settings
from pebbleflow.engine.stored import recalculate
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import references, uses
from pebbleflow.ir.dependencies import BELOW_ALL, Region, divides, overlaps
from pebbleflow.ir.overwriting import with_values
from pebbleflow.ir.precedents import CellGraph, area_of, blocks_in_order, region_at
from pebbleflow.ir.program import Fixed, Follows, Input, Mode, Output, Program, Stops, Supplied
from pebbleflow.ir.validate import Cell, stored_row
from pebbleflow.values import NUMBER, BatchTooLarge, Column, ColumnType, Floats, Scalar, Stack, Table
from pebbleflow.values.addresses import place
from pebbleflow.values.coerce import shown
from pebbleflow.verify.tolerance import is_last_digits

_Change = Callable[[Floats], Floats]
# A sample may hide what the cut rows do: MAX ignores their zeros until the data is negative.
_OTHER_DATA: tuple[_Change, ...] = (lambda numbers: -numbers, lambda numbers: 100 * numbers + 1)
_MOST_REASONS = 3
_RANDOM = frozenset({"RAND", "RANDBETWEEN", "RANDARRAY"})


def compile_to_match(stored: Program, compile_with: Callable[..., Program], may_stand: bool) -> Program:
    """The pebble that gives the workbook's values: one of tables, or failing that the workbook as it stands.

    `compile_with` is `compile_pebble`, from its `horizons` on.
    """
    try:
        return _as_tables(stored, partial(compile_with, may_stand=may_stand))
    except NotTables as error:
        reasons = [" ".join(map(str.strip, str(problem).splitlines())) for problem in error.problems]
    more = [f"... and {len(reasons) - _MOST_REASONS:,} more"] * (len(reasons) > _MOST_REASONS)
    return compile_with(may_stand=True, stands_because=(*reasons[:_MOST_REASONS], *more))


def _as_tables(stored: Program, compile_with: Callable[[frozenset[int]], Program]) -> Program:
    """With as few fixed horizons as give the workbook's values. Raises if none do."""
    horizons: frozenset[int] = frozenset()
    while True:
        program = compile_with(horizons)
        if all(isinstance(plan.rows, Fixed) for plan in program.sheets[: len(stored.sheets)]):
            return program
        run = _SampleRun(stored, program)
        more = run.horizons()
        for change in _OTHER_DATA if not more and run.cut_rows else ():
            # Data that the pebble cannot take shows nothing.
            with suppress(PebbleflowError, BatchTooLarge):
                more |= _SampleRun(stored, program, change).horizons()
        if more <= horizons:
            if run.differences:
                raise NotTables([run.refusal()]) if program.is_unhinted else run.refusal()
            return replace(program, outputs=tuple(map(run.withholding, program.outputs)))
        horizons |= more


class _SampleRun:
    """One execution of the pebble, beside the stored workbook with the same values typed in."""

    def __init__(self, stored: Program, program: Program, change: _Change | None = None) -> None:
        self._program, settings = program, Settings.current()
        # The tables of named regions come after the workbook's sheets, and keep what is stored.
        self._inputs = [given for given in program.inputs if given.sheet < len(stored.sheets)]
        tables = {g.name: _sample_in_place(program, g, change if g in self._inputs else None) for g in program.inputs}
        driving = Stack.single(tables.pop(program.driver.name)) if program.driver else None
        self._ours = Executor(program, inputs=tables, settings=settings).snapshot(driving)
        self._stored = with_values(stored, dict(self._supplied_cells()))
        calculated = recalculate(self._stored, settings)
        self._theirs = [plan.constants | cells for plan, cells in zip(self._stored.sheets, calculated, strict=True)]

    @cached_property
    def cut_rows(self) -> list[Region]:
        """The rows that tables have in the workbook and not in the pebble, with no directive to say so."""
        regions = []
        for sheet, length in self._ours.lengths.items():
            plan = self._program.sheets[sheet]
            table, can_keep = plan.table, isinstance(plan.rows, Follows | Supplied)
            if table and table.columns and can_keep and length < table.stored_rows and not table.has_directed_rows:
                top, bottom = table.first_row + length, table.first_row + table.stored_rows - 1
                regions.append(Region(sheet, top, table.columns[0], bottom, table.columns[-1]))
        return regions

    def horizons(self) -> frozenset[int]:
        """The sheets whose cut rows change an output, or are part of one."""
        outputs = {output.sheet for output in self._program.main_outputs}
        found = {cut.sheet for cut in self.cut_rows if cut.sheet in outputs and self._holds_figures(cut)}
        if self.differences and self.cut_rows:
            read = CellGraph(self._stored, guesses=True).precedents(region_at(*cell) for cell in self.differences)
            found |= {cut.sheet for cut in self.cut_rows if read.meets(cut)}
        return frozenset(found)

    @cached_property
    def differences(self) -> dict[Cell, tuple[Scalar, Scalar]]:
        return self._differences_in(self._program.main_outputs)

    def withholding(self, output: Output) -> Output:
        """A side result decides nothing about the tables, so its cells that would be wrong are not shown."""
        if not (output.is_side and output.report and (wrong := self._differences_in([output]))):
            return output
        reason = "On its own sample, the pebble would not give the workbook's value there."
        withheld = output.report.withheld | {(row, column): reason for _, row, column in wrong}
        return replace(output, report=replace(output.report, withheld=withheld))

    def _differences_in(self, outputs: Sequence[Output]) -> dict[Cell, tuple[Scalar, Scalar]]:
        """The output cells where the workbook has one value and the pebble another, and no directive is why."""
        found = {}
        for sheet, row, column, own_row in self._output_cells(outputs):
            theirs, ours = self._theirs[sheet].get((row, column)), self._ours.cells[sheet].get((own_row, column))
            if theirs is not None and not _is_same(theirs, ours):
                found[sheet, row, column] = theirs, ours
        if not found:
            return {}
        reach, overridden = CellGraph(self._stored, guesses=True), list(self._overridden())
        excused = reach.dependents([*overridden, *reach.readers(overridden)]).cells()
        return {
            cell: pair
            for cell, pair in found.items()
            if cell not in excused and not any(region.holds(*cell) for region in overridden)
        }

    def refusal(self) -> PebbleflowError:
        (sheet, row, column), (theirs, ours) = min(self.differences.items(), key=lambda item: item[0])
        return PebbleflowError(
            f"The workbook gives {shown(theirs)} here, and on its own sample the pebble would give {shown(ours)}. "
            "Some table that this cell reads is not understood as it was meant.",
            place=place(self._program.sheets[sheet].name, row, column),
            fix="Say how many rows that table has, with pebblestream:match-rows or pebblestream:generate-rows on its "
            "header; or whether this cell's ranges grow, with pebblestream:all-rows or pebblestream:fixed-rows.",
        )

    def _supplied_cells(self) -> Iterator[tuple[Cell, Scalar]]:
        for given in self._inputs:
            table, cells = self._program.sheets[given.sheet].table, self._ours.cells[given.sheet]
            assert table
            rows = min(table.sample_rows, self._ours.lengths.get(given.sheet, 0))
            for row in range(table.first_row, table.first_row + rows):
                yield from (((given.sheet, row, column), cells.get((row, column))) for column in given.columns)

    def _output_cells(self, outputs: Sequence[Output]) -> Iterator[tuple[int, int, int, int]]:
        """Each one's sheet, stored row and column, and its row in the pebble."""
        for output in (output for output in outputs if output.sheet < len(self._theirs)):
            table = self._program.sheets[output.sheet].table
            end = table.first_row + table.stored_rows if table else 0
            moved = self._ours.lengths.get(output.sheet, table.stored_rows) - table.stored_rows if table else 0
            for row, column in self._theirs[output.sheet]:
                if not table or column not in table.columns or row < table.first_row:
                    if output.report:
                        yield output.sheet, row, column, row
                elif row < min(end, end + moved) and not output.is_side:
                    yield output.sheet, row, column, row
                elif row >= end and output.report:
                    yield output.sheet, row, column, row + moved

    def _overridden(self) -> Iterator[Region]:
        program = self._program
        yield from (area_of(block) for block in blocks_in_order(self._stored) if uses(block.formula, _RANDOM))
        for block in program.blocks:
            if block.on_div0 is not None and divides(block.formula):
                top, bottom = (stored_row(program, block.sheet, row) for row in (block.top, block.bottom))
                yield area_of(block)._replace(top=top, bottom=max(top, bottom))
        for sheet, plan in enumerate(program.sheets):
            yield from (Region(sheet, *area) for area in plan.overridden)
            if (table := plan.table) and table.columns and table.has_directed_rows:
                length = self._ours.lengths.get(sheet, 0)
                # Where the pebble has more rows, what reads the last stored one reads them too.
                shared = min(length, table.stored_rows - 1) - (isinstance(plan.rows, Stops) and plan.rows.immediate)
                if length != table.stored_rows or isinstance(plan.rows, Stops):
                    yield Region(sheet, table.first_row + shared, table.columns[0], BELOW_ALL, table.columns[-1])

    def _holds_figures(self, cut: Region) -> bool:
        """Whether the rows go on with figures of their own. A template's are all alike, or only numbered."""
        cells, rows = self._theirs[cut.sheet], range(cut.top, cut.bottom + 1)
        columns = {c: [cells.get((row, c)) for row in rows] for c in range(cut.left, cut.right + 1)}
        with_figures = [c for c, values in columns.items() if any(type(value) is float and value for value in values)]
        if all(len(set(columns[column])) == 1 for column in with_figures):
            return False
        blocks = [block for block in self._stored.blocks if block.sheet == cut.sheet and overlaps(block, cut)]
        is_numbering = len(with_figures) == 1 and all(
            ref.sheet == cut.sheet and ref.left.at(with_figures[0]) == with_figures[0]
            for block in blocks
            if block.left <= with_figures[0] <= block.right
            for ref in references(block.formula)
        )
        return not is_numbering


def _sample_in_place(program: Program, given: Input, change: _Change | None) -> Table:
    """The sample with its empty rows put back, so that each value is where the workbook has it."""
    table, sample = program.sheets[given.sheet].table, given.sample
    assert table
    if given.mode is Mode.EACH:
        return sample.take(slice(0, 1))
    rows = range(table.first_row, table.first_row + table.sample_rows)
    empty = {area.top for area in program.sheets[given.sheet].overridden if area.top == area.bottom}
    used = np.array([rank for rank, row in enumerate(rows) if row not in empty], np.int64)
    columns = []
    for field, column in zip(sample.fields, sample.columns, strict=True):
        if change and field.type is ColumnType.NUMBER:
            column = Column(np.where(column.mask(NUMBER), change(column.data), column.data), column.kinds, column.texts)
        columns.append(Column.scatter(len(rows), [(used, column)]) if len(used) == len(sample) < len(rows) else column)
    return replace(sample, columns=tuple(columns))


def _is_same(theirs: Scalar, ours: Scalar) -> bool:
    if type(theirs) is float and type(ours) is float:
        return is_last_digits(theirs, ours) or abs(theirs - ours) < 1e-9
    return theirs == ours and type(theirs) is type(ours)
