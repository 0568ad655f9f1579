"""The compiler: an ordered list of passes, each adding what it learns to a Draft."""

from collections.abc import Mapping

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.compiler.infer.column_types import type_columns
from pebbleflow.compiler.infer.outputs import choose_outputs
from pebbleflow.compiler.infer.roles import choose_inputs
from pebbleflow.compiler.infer.row_reads import find_row_reads
from pebbleflow.compiler.infer.row_rules import choose_row_rules
from pebbleflow.compiler.layout.columns import classify_columns
from pebbleflow.compiler.layout.declared_tables import find_declared_tables
from pebbleflow.compiler.layout.leading_rows import find_leading_rows
from pebbleflow.compiler.layout.parameters import find_parameters, find_side_parameters
from pebbleflow.compiler.layout.tables import find_tables
from pebbleflow.compiler.lower.assembly import assemble
from pebbleflow.compiler.lower.checks import plan_checks
from pebbleflow.compiler.lower.conversions import convert_declared_columns
from pebbleflow.compiler.lower.div0 import apply_div0
from pebbleflow.compiler.lower.fill_down import fill_down
from pebbleflow.compiler.lower.growth import grow_ranges
from pebbleflow.compiler.lower.guards import guard_lengths
from pebbleflow.compiler.lower.models import compile_model
from pebbleflow.compiler.lower.sliding import refuse_sliding_references
from pebbleflow.compiler.lower.stops import join_stops
from pebbleflow.compiler.lower.transforms import plan_pipelines
from pebbleflow.compiler.parse.directives import fix_naming_cells, read_directives
from pebbleflow.compiler.parse.formulas import read_formulas
from pebbleflow.compiler.parse.named_cells import find_named_cells
from pebbleflow.compiler.state import CompileState
from pebbleflow.errors import raise_all
from pebbleflow.ir.program import Program
from pebbleflow.ir.validate import problems_of
from pebbleflow.workbook.model import Workbook

PASSES = (
    read_directives,
    read_formulas,
    find_tables,
    find_declared_tables,
    classify_columns,
    find_leading_rows,
    find_parameters,
    find_row_reads,
    choose_inputs,
    choose_row_rules,
    choose_outputs,
    type_columns,
    plan_pipelines,
    plan_checks,
    fill_down,
    refuse_sliding_references,
    guard_lengths,
    find_side_parameters,
    fix_naming_cells,
    grow_ranges,
    apply_div0,
    convert_declared_columns,
    join_stops,
)


def compile_pebble(
    workbook: Workbook,
    name: str,
    *,
    stored: Program | None = None,
    cells_in: Mapping[str, str] | None = None,
    cells_out: Mapping[str, str] | None = None,
    horizons: frozenset[int] = frozenset(),
) -> Program:
    """The workbook as a function of its inputs. Raises `Problems` with all that is wrong with it.

    `stored` is its `compile_as_stored`, if that is at hand. `cells_in` and `cells_out` are --in and --out.
    `horizons` are the sheets whose tables are not cut to the data.
    """
    stored = stored or compile_as_stored(workbook)
    if cells := find_named_cells(workbook, stored, cells_in or {}, cells_out or {}):
        return compile_model(workbook, stored, name, cells)
    draft = CompileState.of(workbook, stored, horizons)
    for step in PASSES:
        step(draft)
    program = assemble(draft, name)
    raise_all([*draft.problems, *problems_of(program)], place=name)
    return program
