"""A supplied copy of a pebble's workbook must agree with it in the typed cells that a run cannot replace."""

from math import isclose

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import Apply, AsArray, Brackets, Call, Op, Ref, TransformedColumn, uses, walk
from pebbleflow.functions.registry import all_functions
from pebbleflow.io import DataSheet, ReadOptions, sheets_in
from pebbleflow.ir.dependencies import overlaps, precedents_of, region_of
from pebbleflow.ir.program import Block, Fixed, Role, is_transformed
from pebbleflow.messages import say
from pebbleflow.names import name_key
from pebbleflow.runner.inputs.ranges import filled_cells
from pebbleflow.values import Scalar
from pebbleflow.values.addresses import address
from pebbleflow.values.coerce import shown_in_full
from pebbleflow.workbook.model import FormulaKind, Position, Rectangle
from pebbleflow.workflow.planner.plan import Plan, Step

_Cells = dict[Position, Scalar]


def check_fixed_cells(plan: Plan, sheet: DataSheet, taken: list[DataSheet], fix: str) -> None:
    """`taken` is what goes to inputs: the sheet itself, for its table or parameters, or its ranges."""
    ranges = {part.name for part in taken if part is not sheet}
    namesakes = [
        _FixedCells(step, index, sheet in taken, ranges)
        for step in plan.steps
        for index, own in enumerate(step.program.sheets)
        if name_key(own.name) == name_key(sheet.name)
    ]
    edits = [fixed.first_edit(sheet) for fixed in namesakes if fixed.exist]
    # Steps may have different sheets of one name, and it need agree with only one.
    if edits and all(edits):
        position, cause = next(filter(None, edits))
        raise PebbleflowError(cause, place=f"{sheet.place}, cell {address(*position)}", fix=fix)


class _FixedCells:
    """The typed cells of one sheet that the pebble's formulas read, and that are no input."""

    def __init__(self, step: Step, index: int, is_taken: bool, ranges: set[str]) -> None:
        self._step, self._is_taken = step, is_taken
        program, plan = step.program, step.program.sheets[index]
        self._plan, self._blocks = plan, [block for block in program.blocks if block.sheet == index]
        self._parameters = {one.position: one.field.name for one in program.parameters if one.sheet == index}
        self._read = {
            region_of(ref, block)
            for block in program.blocks
            for ref, _ in precedents_of(block.formula)
            if ref.sheet == index
        }
        self._inputs = [region for region in program.regions if region.is_input and region.sheet == index]
        self._ranges = [region for region in self._inputs if region.name in ranges]
        self._varying = plan.table if plan.table and not isinstance(plan.rows, Fixed) else None
        # Only INDIRECT reads a working sheet that no reference points to.
        self._is_all_read = plan.role is Role.WORKING and not self._read
        # No rows reach its formulas, so while its parameters stay, another value shows an edit.
        takes_rows = self._varying or self._ranges
        self._stands_alone = bool(self._blocks) and not takes_rows and all(map(_reads_only_own_sheet, self._blocks))
        self.exist = self._stands_alone or any(map(self._is_fixed, plan.constants)) or any(map(_is_typed, self._blocks))

    def first_edit(self, sheet: DataSheet) -> tuple[Position, str] | None:
        own = sheets_in(self._step.path, ReadOptions()) if self._step.path else []
        if not (original := next((one for one in own if one.name == self._plan.name), None)):
            return None
        stored, input = self._cells(original), self._cells(sheet)
        edited = [at for at in sorted(stored | input) if shown_in_full(stored.get(at)) != shown_in_full(input.get(at))]
        edited = [at for at in edited if not self._is_in_range(at, stored) and self._counts(at, stored, input)]
        may_be_data = self._is_taken or self._ranges or self._plan.role is not Role.WORKING
        if edited and may_be_data and not self._is_copy(stored, input):
            return None
        if self._varying:
            # Rows that are put into the table, or taken out, move what stands beside it.
            moved = {column for column in {at[1] for at in edited} if _down(stored, column) == _down(input, column)}
            edited = [at for at in edited if at[1] not in moved]
        if not edited:
            return None
        at = edited[0]
        taken = (
            say("only with {set}", set={self._parameters[at]: "VALUE"}) if at in self._parameters else "from no file"
        )
        return at, (
            f"It holds {shown_in_full(input.get(at))}, where {self._step.label} has {shown_in_full(stored.get(at))}. "
            + say("The pebble takes this cell {}, so the edit would be ignored.", taken)
        )

    def _is_in_range(self, at: Position, stored: _Cells) -> bool:
        """Of a range that is taken, or new after its end."""
        for region in self._ranges:
            edge = region.area._replace(right=at[1]) if region.across else region.area._replace(bottom=at[0])
            if region.area.holds(*at) or (at not in stored and edge.holds(*at)):
                return True
        return False

    def _counts(self, at: Position, stored: _Cells, input: _Cells) -> bool:
        row, column = at
        above = [block for block in self._blocks if block.left <= column <= block.right and block.top <= row]
        if block := next((block for block in above if row <= block.bottom), None):
            old, new = stored.get(at), input.get(at)
            is_noise = isinstance(old, float) and isinstance(new, float) and isclose(old, new)
            is_settled = self._stands_alone and all(stored.get(one) == input.get(one) for one in self._parameters)
            return (is_settled or _is_typed(block)) and None not in (old, new) and not is_noise
        if at in stored:
            return self._is_fixed(at)
        # A new cell may be a formula that was filled further, or has spilled further.
        spills = (one for one in self._blocks if one.kind is FormulaKind.SPILL)
        if above or any(one.top <= row <= one.bottom and one.left <= column for one in spills):
            return False
        return self._is_fixed(at) or ((row - 1, column) in stored and self._is_fixed((row - 1, column)))

    def _is_fixed(self, at: Position) -> bool:
        row, column = at
        if self._varying and column in self._varying.columns and row >= self._varying.first_row - 1:
            return False
        if at in self._parameters:
            return not self._is_taken
        return self._is_all_read or any(overlaps(read, Rectangle(row, column, row, column)) for read in self._read)

    def _is_copy(self, stored: _Cells, input: _Cells) -> bool:
        """Plain data, or an earlier result, has the sheet's name without the labels and values around the table."""
        own_columns = self._varying.columns if self._varying else ()
        labels = (at for at, value in stored.items() if isinstance(value, str) and at[1] not in own_columns)
        ranges = [region.with_headers for region in self._inputs]
        labels = (at for at in labels if not any(area.holds(*at) for area in ranges))
        return any(input.get(at) == stored[at] for at in labels) and any(
            at in input for at in stored if self._is_fixed(at)
        )

    def _cells(self, sheet: DataSheet) -> _Cells:
        """Without the rows of a table that varies, which may be very many."""
        table = self._varying
        typed = {column for block in filter(_is_typed, self._blocks) for column in range(block.left, block.right + 1)}
        return {
            (row, column): value
            for (row, column), value in filled_cells(sheet.sources[0])
            if not (table and row >= table.first_row and column in table.columns and column not in typed)
        }


def _is_typed(block: Block) -> bool:
    """Whether it is a value, or arithmetic on values such as =1/1.25."""
    others = Ref | Call | Apply | AsArray | Brackets | TransformedColumn
    has_other = any(isinstance(node, others) for node in walk(block.formula))
    return not (has_other or uses(block.formula, (Op.NEGATE, Op.DIVIDE_OR, Op.UNLESS_DIV0)))


def _reads_only_own_sheet(block: Block) -> bool:
    unsettled = {"INDIRECT", *(name for name, one in all_functions().items() if one.volatile)}
    return not (block.in_table or is_transformed(block.formula) or uses(block.formula, unsettled)) and all(
        ref.sheet == block.sheet for ref, _ in precedents_of(block.formula)
    )


def _down(cells: _Cells, column: int) -> list[str]:
    return [shown_in_full(cells[at]) for at in sorted(cells) if at[1] == column]
