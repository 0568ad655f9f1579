"""Keeps a PivotTable's saved cells out of the results of a run that changes what it summarises."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.references import split_sheet
from pebbleflow.formula.tree import LAST, Call, Literal, Op, Operation, references, uses, walk
from pebbleflow.functions.registry import all_functions
from pebbleflow.ir.components import components
from pebbleflow.ir.dependencies import Length, Region, Work, overlaps
from pebbleflow.ir.precedents import CellGraph, area_of, region_at, whole_sheet
from pebbleflow.ir.program import Block, Input, Mode, Output, Parameter, Program, SavedPivot
from pebbleflow.ir.resize.moves import Moves
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.ir.validate import block_location, stored_row
from pebbleflow.messages import say
from pebbleflow.values import Scalar, Table
from pebbleflow.values.addresses import SHEET_COLUMNS, place
from pebbleflow.workbook.model import Position, Rectangle

_Node = Work | Region


class StalePivotError(PebbleflowError):
    """A result would rest on a PivotTable that is out of date."""


class _Stale(NamedTuple):
    pivot: SavedPivot
    cells: list[Region]
    # What the run changes, in words.
    change: str

    @property
    def cause(self) -> str:
        return (
            f"The PivotTable in {self.pivot.place} is not refreshed, and what it summarises depends on {self.change}."
        )

    def meets(self, node: _Node) -> bool:
        return any(_meet(node, region) for region in self.cells)


class PivotGuard:
    """`program` is fitted, by `moves`. A filled formula counts as a whole."""

    def __init__(
        self, program: Program, moves: Moves, inputs: Mapping[str, Table], parameters: Mapping[Parameter, Scalar],
        outputs: tuple[Output, ...],
    ) -> None:  # fmt: skip
        self._program, self._inputs, self._parameters, self._outputs = program, inputs, parameters, outputs
        self._schedule, self._cells = schedule_of(program), CellGraph(program, guesses=True)

        def moved(sheet: int, area: Rectangle) -> Region:
            return Region(sheet, *moves.area(sheet, area))

        self._areas = {pivot: moved(pivot.sheet, pivot.reach) for pivot in program.pivots}
        self._sources = {pivot: [moved(*source) for source in pivot.sources] for pivot in program.pivots}
        self._summarised: dict[SavedPivot, list[_Node]] = {}

    def check(self, driving: Table | None) -> None:
        """Raises if a main result, or a check, reads a PivotTable that these driving rows or the run make stale."""
        for stale in self._stale(self._readings, driving):
            if readers := [reader for reader, region in self._readings[stale.pivot] if stale.meets(region)]:
                blocks = (one for one in readers if isinstance(one, Block))
                formulas = [one for one in blocks if one.source and not stale.meets(area_of(one))]
                raise StalePivotError(
                    f"{'It' if formulas else 'A result'} reads cells that would be out of date. {stale.cause}",
                    place=block_location(self._program, formulas[0]) if formulas else stale.pivot.place,
                    fix=say(
                        "Calculate those figures from the PivotTable's source, with SUMIFS or COUNTIFS, "
                        "and add the workbook again. For totals of a result, use {sum} and {by}."
                    ),
                )

    def withholding(self) -> tuple[Output, ...]:
        """The outputs, without the stale cells that reports only show, and the side results that read any."""
        if not any(map(_is_report, self._outputs)) or not (stale := list(self._stale(self._areas, None))):
            return self._outputs
        return tuple(
            replace(one, report=replace(one.report, withheld=one.report.withheld | dict(self._withheld(one, stale))))
            if one.report and _is_report(one)
            else one
            for one in self._outputs
        )

    def _withheld(self, output: Output, found: list[_Stale]) -> Iterator[tuple[Position, str]]:
        program, sheet = self._program, output.sheet
        blocks = self._schedule.index.within(whole_sheet(sheet)) if output.is_side else []
        groups = components(list[_Node](blocks), self._needs)
        for stale in found:
            cells = [at for at in program.sheets[sheet].constants if stale.meets(region_at(sheet, *at))]
            tainted = set[_Node]()
            for group in groups:
                if any(stale.meets(one) or not tainted.isdisjoint(self._needs(one)) for one in group):
                    tainted.update(group)
            for block in (block for block in blocks if block in tainted and not block.in_table):
                cells += Rectangle(*area_of(block)[1:]).positions()
            yield from (((stored_row(program, sheet, row), column), stale.cause) for row, column in cells)

    @cached_property
    def _readings(self) -> dict[SavedPivot, list[tuple[_Node | None, Region]]]:
        """For each PivotTable that is read: what reads it, and where."""
        main = [output for output in self._outputs if not output.is_side]
        roots, shown = self._schedule.roots_for(main), {whole_sheet(one.sheet) for one in main if _is_report(one)}
        pairs = [(node, need) for node in _closure(roots, self._needs) for need in self._needs(node)]
        found = {}
        for pivot, area in self._areas.items():
            # Cells that a report only shows are withheld instead, unless they move with a table.
            direct = [(None, root) for root in roots if root not in shown or area.bottom >= LAST]
            if own := [(by, one) for by, one in (*pairs, *direct) if isinstance(one, Region) and _meet(one, area)]:
                found[pivot] = own
        return found

    def _needs(self, node: _Node) -> list[_Node]:
        needs = self._schedule.graph.needs(node)
        if not isinstance(node, Block):
            return needs
        read = self._cells.read_by(node, area_of(node))
        named = self._sheets_named_by(node)
        return [*needs, *(one for one in read if named is None or one.sheet in named)]

    def _sheets_named_by(self, block: Block) -> set[int] | None:
        """Those that it can reach, if each INDIRECT in it starts with a sheet's name, as "Rates!B"&A2 does."""
        if not uses(block.formula, {"INDIRECT"}):
            return None
        names = set()
        for call in (node for node in walk(block.formula) if isinstance(node, Call) and node.name == "INDIRECT"):
            start = call.arguments[0] if call.arguments else None
            while isinstance(start, Operation) and start.operator is Op.JOIN:
                start = start.arguments[0]
            if not (isinstance(start, Literal) and (name := split_sheet(f"{start.value}A1")[0])):
                return None
            names.add(name.casefold())
        named = {index for index, plan in enumerate(self._program.sheets) if plan.name.casefold() in names}
        return named | {ref.sheet for ref in references(block.formula)}

    def _stale(self, pivots: Collection[SavedPivot], driving: Table | None) -> Iterator[_Stale]:
        changes = dict(self._changes(driving)) if pivots else {}
        for pivot in pivots:
            needed = self._needed_by(pivot)
            found = (why for node, why in changes.items() if any(_meet(node, one) for one in needed))
            if change := next(found, None) or self._volatile(needed):
                yield _Stale(pivot, self._saved_cells(pivot, changes), change)

    def _needed_by(self, pivot: SavedPivot) -> list[_Node]:
        """All that it summarises, however indirectly, and through other PivotTables too."""

        def needs(node: _Node) -> list[_Node]:
            others = (other for other, area in self._areas.items() if _meet(node, area))
            return [*self._needs(node), *(source for other in others for source in self._sources[other])]

        if pivot not in self._summarised:
            self._summarised[pivot] = _closure(list(self._sources[pivot]), needs)
        return self._summarised[pivot]

    def _volatile(self, needed: list[_Node]) -> str | None:
        names = {name for name, function in all_functions().items() if function.volatile} - {"CELL"}
        for block in (one for one in needed if isinstance(one, Block) and uses(one.formula, names)):
            return f"the date or a random number, in {block_location(self._program, block)}"
        return None

    def _changes(self, driving: Table | None) -> Iterator[tuple[_Node, str]]:
        """Where the run differs from the workbook."""
        program = self._program
        for one, value in self._parameters.items():
            if not _are_same([value], [one.stored]):
                cell = place(one.sheet_name, stored_row(program, one.sheet, one.position[0]), one.position[1])
                yield region_at(one.sheet, *one.position), f"{cell}, which this run sets"
        links = {link.name: link for link in program.links}
        for given in program.inputs:
            if (table := driving if given is program.driver else self._inputs.get(given.name)) is None:
                continue
            why = f'"{given.name}", which this run changes'
            if given.name in links:
                yield from ((whole_sheet(sheet), why) for sheet in links[given.name].sheets.values() if len(table))
                continue
            is_one_row = given.mode is Mode.EACH and len(given.sample) == 1
            if is_resized := len(table) != len(given.sample) and not is_one_row:
                yield Length(given.sheet), why
            for number, own, stored in zip(given.columns, table.columns, given.sample.columns, strict=False):
                if is_resized or not _are_same(own.to_list(), stored.to_list() * (len(table) if is_one_row else 1)):
                    is_varied = number > SHEET_COLUMNS
                    yield self._column(given, number), "a value that this run varies" if is_varied else why

    def _column(self, given: Input, number: int) -> Region:
        table = self._program.sheets[given.sheet].table
        assert table
        return Region(given.sheet, table.first_row, number, LAST, number)

    def _saved_cells(self, pivot: SavedPivot, changes: Iterable[_Node]) -> list[Region]:
        """If the run supplies rows in its place, only the figures that those leave, such as a grand total."""
        area, program = self._areas[pivot], self._program
        rows = [one for one in changes if isinstance(one, Region) and one.bottom == LAST]
        tables = {one.sheet for one in rows}
        rows += [Region(one.sheet, *one.area) for one in program.regions if one.table in tables and not one.is_cell]
        if not any(_meet(one, area) for one in rows):
            return [area]
        figures = (at for at, value in program.sheets[area.sheet].constants.items() if isinstance(value, float))
        return [region_at(area.sheet, *at) for at in figures if area.holds(area.sheet, *at)]


def _is_report(output: Output) -> bool:
    return output.report is not None and not output.is_statement


def _closure(roots: list[_Node], needs: Callable[[_Node], list[_Node]]) -> list[_Node]:
    return [node for group in components(roots, needs) for node in group]


def _meet(one: _Node, other: _Node) -> bool:
    if isinstance(one, Region) and isinstance(other, Region):
        return one.sheet == other.sheet and overlaps(one, other)
    return one == other


def _are_same(one: list[Scalar], other: list[Scalar]) -> bool:
    # Python holds True equal to 1.0.
    return one == other and list(map(type, one)) == list(map(type, other))
