"""The compiler: four phases, each a short list of passes.

A pass takes the results that it needs and gives a new one. It changes none of them, and only adds to the log.
"""

from dataclasses import replace

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.compiler.infer.column_types import type_columns
from pebbleflow.compiler.infer.footers import split_off_footers
from pebbleflow.compiler.infer.inputs import choose_inputs
from pebbleflow.compiler.infer.outputs import choose_outputs, show_every_sheet
from pebbleflow.compiler.infer.region_tables import Recalculate
from pebbleflow.compiler.infer.result import Inference
from pebbleflow.compiler.infer.row_references import find_row_references
from pebbleflow.compiler.infer.row_rules import choose_row_rules
from pebbleflow.compiler.infer.transforms import plan_checks, plan_transforms
from pebbleflow.compiler.layout.columns import classify_columns
from pebbleflow.compiler.layout.declared_tables import find_declared_tables
from pebbleflow.compiler.layout.parameters import find_parameters
from pebbleflow.compiler.layout.regions import takes_tables, without_regions
from pebbleflow.compiler.layout.result import Labels, WorkbookLayout
from pebbleflow.compiler.layout.tables import find_tables
from pebbleflow.compiler.log import Log
from pebbleflow.compiler.lower.assembly import assemble
from pebbleflow.compiler.lower.directives import apply_div0, convert_declared_columns, join_stops
from pebbleflow.compiler.lower.fill_down import fill_down, refuse_sliding_references
from pebbleflow.compiler.lower.formula_checks import attach_checks
from pebbleflow.compiler.lower.growth import grow_ranges
from pebbleflow.compiler.lower.guards import guard_lengths
from pebbleflow.compiler.lower.links import attach_links
from pebbleflow.compiler.lower.parameters import plan_parameters
from pebbleflow.compiler.lower.pivot_tables import attach_pivot_tables
from pebbleflow.compiler.lower.regions import attach_regions
from pebbleflow.compiler.lower.rules import attach_rules
from pebbleflow.compiler.lower.side_results import add_side_results
from pebbleflow.compiler.parse.formula_checks import read_checks
from pebbleflow.compiler.parse.given_hints import with_hints
from pebbleflow.compiler.parse.regions import DeclaredRegion, declare_regions
from pebbleflow.compiler.parse.result import ParsedWorkbook
from pebbleflow.compiler.parse.sheets import read_directives, read_formulas
from pebbleflow.compiler.standing import NotTables, is_unhinted, reasons_to_stand, with_own_errors
from pebbleflow.errors import raise_all
from pebbleflow.ir.interface import Interface
from pebbleflow.ir.program import Program
from pebbleflow.ir.validate import problems_of
from pebbleflow.workbook.model import Workbook


def compile_pebble(
    workbook: Workbook,
    name: str,
    interface: Interface | None = None,
    stored: Program | None = None,
    recalculate: Recalculate | None = None,
    horizons: frozenset[int] = frozenset(),
    *,
    may_stand: bool = False,
    stands_because: tuple[str, ...] = (),
) -> Program:
    """The workbook as a function of its inputs. Raises `Problems` with all that is wrong with it.

    `stored` is its `compile_as_stored`, if that is at hand. `horizons` are the sheets whose tables are not cut.
    `recalculate` gives the values that a region needs and the workbook has not saved.
    With `may_stand`, it raises `NotTables` if it is better compiled again with those as `stands_because`.
    """
    stored, log = stored or compile_as_stored(workbook), Log(workbook)
    interface = interface or Interface()
    parsed = read_checks(_parse(with_hints(workbook, stored, interface.hints), stored, log), interface.checks, log)
    regions = declare_regions(workbook, stored, interface)
    layout = WorkbookLayout({}, {}) if stands_because else _find_layout(parsed, regions, log)
    inferred = _infer(parsed, layout, regions, horizons, bool(stands_because), log)
    program = _lower(name, parsed, layout.labels, inferred, log)
    if not stands_because:
        program = attach_regions(program, parsed, regions, inferred.tables, recalculate, log)
    program = replace(program, is_unhinted=may_stand and is_unhinted(parsed, regions), stands_because=stands_because)
    faults = problems_of(program)
    if program.is_unhinted and not stands_because and (reasons := reasons_to_stand(program, log.problems, faults)):
        raise NotTables(reasons, place=name)
    raise_all([*log.problems, *faults], place=name)
    program = add_side_results(program, parsed, inferred.tables)
    program = with_own_errors(program, parsed, recalculate) if program.is_unhinted else program
    # Last, so that none changes what is made of the workbook's own sheets.
    program = attach_rules(attach_links(attach_checks(parsed, inferred, program), stored), workbook, stored)
    return attach_pivot_tables(program, parsed)


def _parse(workbook: Workbook, stored: Program, log: Log) -> ParsedWorkbook:
    parsed = read_directives(workbook, stored, log)
    return read_formulas(parsed, log)


def _find_layout(parsed: ParsedWorkbook, regions: list[DeclaredRegion], log: Log) -> WorkbookLayout:
    tables = find_tables(parsed) if takes_tables(parsed, regions) else {}
    tables = find_declared_tables(parsed, tables, log)
    tables = classify_columns(parsed, tables)
    layout = find_parameters(parsed, tables, log) if takes_tables(parsed, regions) else WorkbookLayout({}, {})
    return without_regions(parsed, layout, regions, log)


def _infer(
    parsed: ParsedWorkbook, layout: WorkbookLayout, regions: list[DeclaredRegion], horizons: frozenset[int],
    stands: bool, log: Log,
) -> Inference:  # fmt: skip
    row_references = find_row_references(parsed, layout.tables)
    inputs = choose_inputs(parsed, layout, row_references, log)
    tables = choose_row_rules(parsed, layout, inputs, row_references, horizons, log)
    tables = split_off_footers(parsed, tables)
    row_sources = {(index, lead.source) for index, table in tables.items() for lead in table.row_references}
    tables, roles, outputs = (
        show_every_sheet(parsed) if stands else choose_outputs(parsed, layout.labels, tables, regions)
    )
    fields = type_columns(parsed, tables, log)
    tables, fields = plan_transforms(parsed, tables, fields, log)
    checks = plan_checks(parsed, tables, fields, log)
    return Inference(tables, fields, roles, outputs, checks, row_sources)


def _lower(name: str, parsed: ParsedWorkbook, labels: Labels, inferred: Inference, log: Log) -> Program:
    tables = inferred.tables
    blocks = fill_down(parsed, tables, log)
    refuse_sliding_references(parsed, labels, tables, log)
    guard_lengths(parsed, inferred, blocks, log)
    parameters = plan_parameters(parsed, labels, inferred, log)
    blocks = grow_ranges(parsed, tables, blocks, log)
    blocks = apply_div0(parsed, blocks, log)
    blocks = convert_declared_columns(tables, blocks, log)
    tables, blocks = join_stops(tables, blocks, log)
    return assemble(name, parsed, inferred._replace(tables=tables), blocks, parameters, log)
