"""The compiler: an ordered list of passes, each adding what it learns to a Draft."""

from collections.abc import Mapping

from pebbleflow.compiler.as_stored import compile_as_stored
from pebbleflow.compiler.assembly import assemble
from pebbleflow.compiler.checks import plan_checks
from pebbleflow.compiler.columns import classify_columns
from pebbleflow.compiler.conversions import convert_declared_columns
from pebbleflow.compiler.declared_tables import find_declared_tables
from pebbleflow.compiler.division import apply_div0
from pebbleflow.compiler.draft import Draft
from pebbleflow.compiler.fields import type_columns
from pebbleflow.compiler.filling import fill_down
from pebbleflow.compiler.growth import grow_ranges
from pebbleflow.compiler.guards import guard_lengths
from pebbleflow.compiler.leading_rows import find_leading_rows
from pebbleflow.compiler.marks import fix_naming_cells, read_directives
from pebbleflow.compiler.models import compile_model
from pebbleflow.compiler.named_cells import find_named_cells
from pebbleflow.compiler.parameters import find_parameters, find_side_parameters
from pebbleflow.compiler.program import Program
from pebbleflow.compiler.reading import read_formulas
from pebbleflow.compiler.results import choose_outputs
from pebbleflow.compiler.roles import choose_inputs
from pebbleflow.compiler.row_reads import find_row_reads
from pebbleflow.compiler.row_rules import choose_row_rules
from pebbleflow.compiler.sliding import refuse_sliding_references
from pebbleflow.compiler.soundness import problems_of
from pebbleflow.compiler.stopping import join_stops
from pebbleflow.compiler.tables import find_tables
from pebbleflow.compiler.transforming import plan_pipelines
from pebbleflow.errors import raise_all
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
    draft = Draft.of(workbook, stored, horizons)
    for step in PASSES:
        step(draft)
    program = assemble(draft, name)
    raise_all([*draft.problems, *problems_of(program)], place=name)
    return program
