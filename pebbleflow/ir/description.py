"""What a Program makes of each sheet, for people to check."""

from dataclasses import dataclass

from pebbleflow.formula.tree import Literal, Node, Ref, counts_from_last
from pebbleflow.ir.formula_checks import checks_of
from pebbleflow.ir.program import (
    Follows,
    Generated,
    Input,
    Mode,
    Program,
    Role,
    RowRule,
    SheetPlan,
    Spills,
    Stops,
    Supplied,
    Transformed,
)
from pebbleflow.ir.scans.quadratic import quadratic_notices
from pebbleflow.ir.validate import region_location, slow_cells
from pebbleflow.messages import command, say
from pebbleflow.values.addresses import place, quote_sheet


@dataclass(frozen=True)
class ColumnDescription:
    name: str
    type: str
    number_format: str
    is_supplied: bool


@dataclass(frozen=True)
class SheetDescription:
    name: str
    role: str
    # A table's columns, or a parameter sheet's labels.
    columns: tuple[ColumnDescription, ...]
    # all, each or group, for an input.
    mode: str | None
    keys: tuple[str, ...]
    is_lookup: bool
    # It is a result that is written as laid out.
    is_report: bool
    hints: tuple[str, ...]
    # The directives, as they are written. A check comes after its column's name.
    transforms: tuple[str, ...]
    checks: tuple[str, ...]
    # What decides its row count; empty for a sheet with no table.
    rows: str
    growing_ranges: tuple[str, ...]
    totals_row: int | None
    notices: tuple[str, ...]
    # It is a report that only `render` writes, once for each execution.
    is_statement: bool = False

    @property
    def growing_cells(self) -> list[str]:
        """`growing_ranges`, without this sheet's own name."""
        return [text.removeprefix(f"{quote_sheet(self.name)}!") for text in self.growing_ranges]


@dataclass(frozen=True)
class PebbleDescription:
    name: str
    mode: str
    sheets: tuple[SheetDescription, ...]
    slow_cells: tuple[str, ...]
    notices: tuple[str, ...]
    # The cell or range of each named region.
    cells_in: dict[str, str]
    cells_out: dict[str, str]
    # The formulas that must be TRUE, and the file names of the linked workbooks that it reads.
    checks: tuple[str, ...] = ()
    links: tuple[str, ...] = ()


def describe(program: Program) -> PebbleDescription:
    sheets = tuple(_describe_sheet(program, i, plan) for i, plan in enumerate(program.sheets) if not plan.is_internal)
    checks = tuple(check.text + f", in {check.place}" * bool(check.place) for check in checks_of(program))
    has_result = any(output.is_final for output in program.outputs)
    only_checks = ", so it only runs its checks" if checks or any(plan.checks for plan in program.sheets) else ""
    notice = f"The pebble has no output{only_checks}. Mark a sheet pebblestream:out to make it one."
    notices: tuple[str, ...] = () if has_result else (notice,)
    if program.stands_because:
        notices = (f"{why_it_stands(program)}\nA run gives its sheets recalculated.",)
    slow, cells_in, cells_out = tuple(slow_cells(program)), _cells(program, True), _cells(program, False)
    failing = tuple(notice for plan in program.sheets if plan.formula_checks for notice in plan.notes.notices)
    links, mode = tuple(link.name for link in program.links), program.mode.value
    notices += (*statement_notices(program), *failing, *quadratic_notices(program))
    return PebbleDescription(program.name, mode, sheets, slow, notices, cells_in, cells_out, checks, links)


def statement_notices(program: Program, step: str = "") -> list[str]:
    """How to get each sheet that no result can hold. In a workflow, `step` goes before its name."""
    if not (driver := program.driver):
        return []
    key = " ".join(f"{{{name}}}" for name in driver.keys or driver.sample.names[:1])
    return [
        say(
            '"{}" is a statement sheet: it is no table, so the result leaves it out. To write it for each {}, '
            "run with {render}{}.",
            output.name,
            " and ".join(driver.keys) or "row",
            command(say(" {output}", output=f"statements/{key}.xlsx")),
            render=[f"{step}/" * bool(step) + output.name],
        )
        for output in program.outputs
        if output.is_statement
    ]


def why_it_stands(program: Program) -> str:
    return "\n  ".join(
        [f"{program.name} is taken as it stands, since it did not read as tables:", *program.stands_because]
    )


def _cells(program: Program, is_input: bool) -> dict[str, str]:
    return {r.name: region_location(program, r) for r in program.regions if r.is_input is is_input}


def _describe_sheet(program: Program, index: int, plan: SheetPlan) -> SheetDescription:
    source = next((source for source in program.inputs if source.sheet == index), None)
    settable = [p.field for p in program.parameters if p.sheet == index and plan.role is Role.PARAMETERS]
    supplied = set(source.sample.fields if source else settable)
    columns = tuple(
        ColumnDescription(field.name, field.type.value, field.number_format, field in supplied)
        for field in (plan.table.fields if plan.table else settable)
    )
    return SheetDescription(
        name=plan.name,
        role=plan.role.value,
        columns=columns,
        mode=source.mode.value if source else None,
        keys=source.keys if source else (),
        is_lookup=bool(source and source.is_lookup),
        is_report=any(output.sheet == index and output.report for output in program.main_outputs),
        hints=plan.notes.hints,
        transforms=plan.notes.transforms,
        checks=plan.notes.checks,
        rows=_rows(program, plan, plan.rows, source),
        growing_ranges=plan.notes.growing,
        totals_row=plan.notes.totals_row,
        notices=plan.notes.notices,
        is_statement=any(output.sheet == index and output.is_statement for output in program.outputs),
    )


def _rows(program: Program, plan: SheetPlan, rule: RowRule, source: Input | None) -> str:
    if not plan.table:
        return ""
    match rule:
        case Supplied() if source:
            return _supplied_rows(source)
        case Follows(sources):
            names = [program.sheets[index].name + (f" {by:+}" if by else "") for index, by in sources]
            return f"as many as {' and '.join(names)}"
        case Generated(Literal(float(count))):
            return f"{count:,.0f} generated"
        case Generated(cell):
            return _as_cell_says(program, cell)
        case Transformed(sources=sources):
            return f"what its transforms make of {' and '.join(sources)}"
        case Stops(most=most, within=within, marked=marked):
            header = '" or "'.join(plan.table.fields[plan.table.columns.index(column)].name for column in marked)
            limit = f"{most:,}" if isinstance(most, int) else _as_cell_says(program, most)
            limit = _rows(program, plan, within, source) if within else limit
            return f'until "{header}" is TRUE, at most {limit}'
        case Spills():
            return "as many as its formulas spill"
    return f"always {plan.table.stored_rows:,}"


def _as_cell_says(program: Program, cell: Node) -> str:
    assert isinstance(cell, Ref)
    name, row = program.sheets[cell.sheet].name, cell.top.number
    return f"as many as {f'the total on {name}' if counts_from_last(row) else place(name, row, cell.left.number)} says"


def _supplied_rows(source: Input) -> str:
    if source.mode is Mode.EACH:
        return "one supplied row at a time"
    if source.mode is Mode.GROUP:
        return f"the supplied rows of one {' and '.join(source.keys)} at a time"
    return "as supplied, or else as stored" if source.is_lookup else "as supplied"
