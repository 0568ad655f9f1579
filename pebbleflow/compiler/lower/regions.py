"""Pass: give each named region a table, through which its values come in or go out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pebbleflow.compiler.infer.excel_tables import excel_tables, without_calculated
from pebbleflow.compiler.infer.region_tables import Recalculate, RegionTables
from pebbleflow.compiler.infer.result import SizedTables, varying_table
from pebbleflow.compiler.log import Log
from pebbleflow.compiler.lower.fill_down import moved_row
from pebbleflow.compiler.lower.idle_inputs import refuse_idle_inputs
from pebbleflow.compiler.parse.regions import DeclaredRegion
from pebbleflow.compiler.parse.result import ParsedWorkbook
from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import Bound, Call, Literal, Node, Op, Operation, Ref
from pebbleflow.ir.dependencies import overlaps
from pebbleflow.ir.overwriting import with_values
from pebbleflow.ir.program import (
    Block,
    Fixed,
    Follows,
    Generated,
    Input,
    Mode,
    NamedRegion,
    Output,
    Parameter,
    Program,
    Role,
    RowRule,
    SheetNotes,
    SheetPlan,
    Supplied,
    TableLayout,
)
from pebbleflow.ir.regions import FIRST_ROW, fed, picks
from pebbleflow.messages import say
from pebbleflow.names import find_name, suggest
from pebbleflow.values import Table
from pebbleflow.workbook.model import FormulaKind, Rectangle


def attach_regions(
    program: Program, parsed: ParsedWorkbook, declared: Sequence[DeclaredRegion], tables: SizedTables,
    recalculate: Recalculate | None, log: Log,
) -> Program:  # fmt: skip
    builder = _Builder(program, parsed, tables, RegionTables(parsed, recalculate))
    inputs = [without_calculated(parsed, region) for region in declared if region.is_input]
    outputs = [region for region in declared if not region.is_input]
    try:
        for region in (region for region in inputs if not region.is_cell):
            builder.add_input_range(region)
        builder.add_input_cells([region for region in inputs if region.is_cell])
        builder.add_output_cells([region for region in outputs if region.is_cell])
        for region in (region for region in outputs if not region.is_cell):
            builder.add_output_range(region)
    except PebbleflowError as error:
        log.problems.append(error)
    for region in excel_tables(parsed, tables, inputs):
        if not find_name(region.name, [each.name for each in builder.program.inputs]):
            # Nobody asked for it, so one that cannot be an input just stays as it is stored.
            with suppress(PebbleflowError):
                builder.add_input_range(region)
    refuse_idle_inputs(builder.program, parsed, inputs, outputs, log)
    return builder.program


class _Builder:
    def __init__(self, program: Program, parsed: ParsedWorkbook, tables: SizedTables, reader: RegionTables) -> None:
        self.program, self._parsed, self._tables, self._reader = program, parsed, tables, reader
        # The table of the input cells, if the pebble runs on each of its rows.
        self._scenarios: int | None = None

    def add_input_range(self, region: DeclaredRegion) -> None:
        area, lines, sample = self._reader.read(region)
        if (table := varying_table(self._tables, region.sheet)) and any(
            moved_row(table, area.bottom, column) != area.bottom for column in range(area.left, area.right + 1)
        ):
            cause = f'"{region.name}" lies under a table whose length varies.'
            raise self._refusal(region, cause, "Name that table as a range too, in place of its directives.")
        if region.mode is not Mode.ALL and (driver := self.program.driver):
            cause = f'"{driver.name}" is already an each or group sheet, and a pebble can have only one.'
            raise self._refusal(region, cause, say("Remove its hint, or do without {each} and {group}."))
        keys = tuple(self._key(region, key, sample) for key in region.keys)
        index = self._add_table(region.name, Role.INPUT, sample, Supplied(), self._overrides(region, area))
        columns = self.program.sheets[index].columns_of(sample.names)
        self._add(Input(region.name, index, sample, tuple(columns), region.mode, keys, region.mode is Mode.ALL))
        self._name(region, area, index, dict(zip(columns, lines, strict=True)))
        if region.mode is not Mode.ALL:
            self._type_in(region.sheet, area)

    def add_input_cells(self, cells: list[DeclaredRegion]) -> None:
        """The pebble runs once for each row of their table. If it has a driver already, they are parameters."""
        read = [self._reader.read(cell)[2] for cell in cells]
        notices = [notice for cell in cells for notice in self._overrides(cell, cell.area)]
        if self.program.driver:
            for cell, table in zip(cells, read, strict=True):
                area, sheet = self._in_program(cell), self.program.sheets[cell.sheet]
                stored = self._reader.value(cell.sheet, cell.area[:2])
                self.program = with_values(self.program, {(cell.sheet, *area[:2]): stored})
                self._add(Parameter(sheet.name, cell.sheet, area[:2], table.fields[0], table.columns[0].item()))
                self._name(cell, area, None, {})
                self._note(cell.sheet, *self._overrides(cell, cell.area), say('{set} can change "{}".', cell.name))
        elif cells:
            sample, name = _side_by_side(read), f"{self.program.name} Inputs"
            self._scenarios = index = self._add_table(name, Role.INPUT, sample, Supplied(), notices)
            self._add(Input(name, index, sample, tuple(range(1, len(cells) + 1)), Mode.EACH))
            named = [self._name(c, self._in_program(c), index, {n: c.area.left}) for n, c in enumerate(cells, 1)]
            self.program = fed(self.program, named)

    def add_output_cells(self, cells: list[DeclaredRegion]) -> None:
        if cells:
            rows = Fixed() if self._scenarios is None else Follows(((self._scenarios, 0),))
            index = self._add_output(
                f"{self.program.name} Results", _side_by_side([self._reader.read(c)[2] for c in cells]), rows
            )
            for column, cell in enumerate(cells, 1):
                self._pick(self._name(cell, self._in_program(cell), index, {column: cell.area.left}))

    def add_output_range(self, region: DeclaredRegion) -> None:
        area, lines, sample = self._reader.read(region)
        index = self._add_output(region.name, sample, self._rows_of(region, area))
        self._pick(self._name(region, area, index, dict(enumerate(lines, 1))))

    def _in_program(self, cell: DeclaredRegion) -> Rectangle:
        """A cell under a table that varies moves with it."""
        row, column = cell.area[:2]
        if not (table := varying_table(self._tables, cell.sheet)):
            return cell.area
        if table.holds(row, column) and row > table.first_row:
            cause = f'"{cell.name}" is one row of a table whose length varies.'
            raise self._refusal(
                cell, cause, "Name the whole table as a range, or a cell that picks the row with INDEX."
            )
        row = moved_row(table, row, column)
        return Rectangle(row, column, row, column)

    def _rows_of(self, region: DeclaredRegion, area: Rectangle) -> RowRule:
        """A range over a table that varies, or over a dynamic array, is as long as that is."""
        table = varying_table(self._tables, region.sheet)
        if table and table.meets(area) and area.bottom >= table.first_row:
            if region.across or area.top != table.first_row or not table.sample_end <= area.bottom <= table.last_row:
                cause = f'"{region.name}" lies partly in or under a table whose length varies.'
                raise self._refusal(
                    region, cause, f"Let it cover that table's rows, {table.header_row} to {table.sample_end}."
                )
            return Follows(((region.sheet, 0),))
        spills = self._parsed.sheets[region.sheet].blocks
        lengths = [length for block in spills if (length := _spilled_length(block, area, region.across))]
        if not lengths:
            return Fixed()
        # A filter beside an input may be the shorter of the two.
        if any(one.is_input and one.sheet == region.sheet and overlaps(one.area, area) for one in self.program.regions):
            bottom, right = (area.top, area.right) if region.across else (area.bottom, area.left)
            first = Ref(region.sheet, Bound(area.top), Bound(area.left), Bound(bottom), Bound(right), ranged=True)
            lengths.append(Call("COLUMNS" if region.across else "ROWS", (first,)))
        return Generated(Call("MAX", tuple(lengths)))

    def _overrides(self, region: DeclaredRegion, area: Rectangle) -> list[str]:
        sheet = self._parsed.sheets[region.sheet]
        formulas = [at for at in area.positions() if at in sheet.cells and not sheet.is_typed(*at)]
        more = f" and {len(formulas) - 1:,} more" * (len(formulas) > 1)
        return [
            f'The input "{region.name}" overrides the formula in {sheet.location(*at)}{more}.' for at in formulas[:1]
        ]

    def _key(self, region: DeclaredRegion, key: str, sample: Table) -> str:
        if not (header := find_name(key, sample.names)):
            raise self._refusal(region, f'The group key "{key}" is not one of its headers.', suggest(key, sample.names))
        return header

    def _type_in(self, sheet: int, area: Rectangle) -> None:
        """Formulas that an input always overrides give way to their values, so that nothing need calculate them."""
        values = {(sheet, *at): self._reader.value(sheet, at) for at in area.positions()}
        self.program = with_values(self.program, values)

    def _add_table(self, name: str, role: Role, sample: Table, rows: RowRule, notices: Sequence[str] = ()) -> int:
        others = self.program.inputs if role is Role.INPUT else self.program.outputs
        if find_name(name, [other.name for other in others]):
            raise PebbleflowError(f'The pebble has another {role} named "{name}".', fix="Give the range another name.")
        headers = {(1, column): field.name for column, field in enumerate(sample.fields, 1)}
        layout = TableLayout(FIRST_ROW, len(sample), sample.fields, tuple(at[1] for at in headers), len(sample), True)
        plan = SheetPlan(name, role, dict(headers), layout, rows, notes=SheetNotes(notices=tuple(notices)))
        self.program = replace(self.program, sheets=(*self.program.sheets, plan))
        return len(self.program.sheets) - 1

    def _add_output(self, name: str, sample: Table, rows: RowRule) -> int:
        # A working table of that name is a result only on request, and gives way.
        kept = tuple(one for one in self.program.outputs if one.is_final or not find_name(name, [one.name]))
        self.program = replace(self.program, outputs=kept)
        index = self._add_table(name, Role.OUTPUT, sample, rows)
        self.program = replace(self.program, outputs=(*kept, Output(name, index, sample.fields)))
        return index

    def _add(self, item: Input | Parameter) -> None:
        if isinstance(item, Input):
            self.program = replace(self.program, inputs=(*self.program.inputs, item))
        else:
            self.program = replace(self.program, parameters=(*self.program.parameters, item))

    def _name(self, region: DeclaredRegion, area: Rectangle, table: int | None, lines: dict[int, int]) -> NamedRegion:
        named = NamedRegion(
            region.name, region.sheet, area, region.is_input, region.is_cell, region.across, table, lines
        )
        self.program = replace(self.program, regions=(*self.program.regions, named))
        if (plan := self.program.sheets[region.sheet]).role is Role.ISOLATED:
            self._replace_sheet(region.sheet, replace(plan, role=Role.WORKING))
        return named

    def _pick(self, region: NamedRegion) -> None:
        self.program = replace(self.program, blocks=(*self.program.blocks, *picks(self.program, region)))

    def _note(self, sheet: int, *notices: str) -> None:
        plan = self.program.sheets[sheet]
        self._replace_sheet(sheet, replace(plan, notes=replace(plan.notes, notices=(*plan.notes.notices, *notices))))

    def _replace_sheet(self, index: int, plan: SheetPlan) -> None:
        sheets = self.program.sheets
        self.program = replace(self.program, sheets=(*sheets[:index], plan, *sheets[index + 1 :]))

    def _refusal(self, region: DeclaredRegion, cause: str, fix: str) -> PebbleflowError:
        return PebbleflowError(cause, place=region.location(self._parsed.workbook), fix=fix)


def _side_by_side(tables: list[Table]) -> Table:
    return Table(tuple(table.fields[0] for table in tables), tuple(table.columns[0] for table in tables))


def _spilled_length(block: Block, area: Rectangle, across: bool) -> Node | None:
    """Of a range that ends where this dynamic array does. The array may hold the headers too."""
    ends_level = block.right == area.right if across else block.bottom == area.bottom
    if not (block.kind is FormulaKind.SPILL and overlaps(block, area) and ends_level):
        return None
    corner = Ref(block.sheet, Bound(block.top), Bound(block.left), Bound(block.top), Bound(block.left))
    size = Call("COLUMNS" if across else "ROWS", (Call("ANCHORARRAY", (corner,)),))
    return Operation(Op.ADD, (size, Literal(float(block.left - area.left if across else block.top - area.top))))
