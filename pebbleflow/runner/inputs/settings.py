"""What a name means to `--set`: a parameter's label, an input cell's name, an address, a defined name or a label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.references import fixed_area, split_sheet
from pebbleflow.formula.tree import Node, Ref, counts_from_last
from pebbleflow.io import ReadOptions, parse_value
from pebbleflow.io.parse.scalars import read_date, read_number
from pebbleflow.ir.program import Fixed, Parameter, Program
from pebbleflow.ir.schedule import schedule_of
from pebbleflow.ir.settable import InputCell, affects, input_cell, parameter_at, stored_position
from pebbleflow.messages import say
from pebbleflow.names import find_name, name_key, nearest, suggest
from pebbleflow.values import ColumnType, Scalar
from pebbleflow.values.addresses import address, place
from pebbleflow.values.calendar import DAYS_1900_TO_1904
from pebbleflow.workbook.model import Position
from pebbleflow.workflow.planner.plan import Feed, Plan, Step

_FARTHEST_LABEL = 3
# A sheet, and a position as the workbook has it.
_Cell = tuple[int, Position]


class UnknownName(PebbleflowError):
    """No cell goes by the name."""


@dataclass(frozen=True)
class Setting:
    """A cell of one step. `Executor` takes a value for `parameter`, unless the cell is among the driving rows."""

    step: Step
    parameter: Parameter

    @property
    def input_cell(self) -> InputCell | None:
        return input_cell(self.step.program, self.parameter.sheet, self.parameter.position)

    @property
    def is_driving(self) -> bool:
        """Whether it is among the step's driving rows."""
        return bool((cell := self.input_cell) and cell.input is self.step.program.driver)

    @property
    def only_row(self) -> int | None:
        """The row of an input's sample, if it is one cell of that, and does not stand for a whole column."""
        cell = self.input_cell
        return cell.row if cell and self.parameter.field != cell.input.sample.fields[cell.column] else None

    @property
    def is_whole_column(self) -> bool:
        """Whether it stands for a column of an input that each execution has whole."""
        return bool((cell := self.input_cell) and cell.row == 0 and self.only_row is None and not self.is_driving)

    def read(self, value: Any, options: ReadOptions, name: str) -> Scalar:
        """The value as the cell would hold it."""
        if isinstance(value, date | Real):
            # Python spells these one way, whatever the user's files do.
            options = ReadOptions(dates=None, decimal=".")
        text, field = "" if value is None else str(value), self.parameter.field
        typed = parse_value(text, field, options, say("{set} {}", name))
        return self.in_its_calendar(typed, text)

    def in_its_calendar(self, typed: Scalar, given: Scalar, *, is_date: bool = False) -> Scalar:
        """A cell of no one type holds a date as the workbook counts days."""
        if isinstance(given, str) and self.step.program.date1904:
            is_date = bool(read_date(given.strip()) and not read_number(given.strip()))
        is_loose_date = is_date and self.parameter.field.type is ColumnType.ANY
        if is_loose_date and self.step.program.date1904 and isinstance(typed, float) and typed >= DAYS_1900_TO_1904:
            return typed - DAYS_1900_TO_1904
        return typed


def find_settings(plan: Plan, name: str, *, all_sheets: bool = False) -> list[Setting]:
    """What [STEP/][SHEET!]NAME sets: one cell, or a parameter that steps share. Raises why it cannot be set."""
    steps, text = steps_meant(plan, name.strip())
    if found := _parameters(steps, text):
        return found
    if not (cells := cells_named(steps, text)):
        raise _unknown(plan, steps, text)
    setting = _only_one(plan, name, cells)
    _check_it_counts(plan, setting, all_sheets)
    return [setting]


def cells_named(steps: Sequence[Step], text: str) -> list[tuple[Step, _Cell]]:
    """The cells that [SHEET!]NAME may stand for, typed or calculated."""
    sheet, rest = split_sheet(text)
    finders = (_input_names, _defined_names, _labels, _addresses) if sheet is None else _ON_A_SHEET
    for finder in finders:
        if cells := [(step, cell) for step in steps for cell in finder(step.program, sheet, rest.strip())]:
            return cells
    return []


def labels_in(program: Program) -> Iterator[tuple[str, _Cell]]:
    """Each text that labels a cell, with that cell."""
    for index in _sheets(program, None):
        for position, value in program.sheets[index].constants.items():
            for at in _beside(program, index, *position) if _label_of(value) else ():
                yield _label_of(value), (index, stored_position(program, index, at))


def full_label(parameter: Parameter) -> str:
    return f"{parameter.sheet_name}!{parameter.field.name}"


def steps_meant(plan: Plan, name: str) -> tuple[Sequence[Step], str]:
    steps = plan.pebble_steps
    prefix, slash, rest = name.partition("/")
    named = [step for step in steps if slash and name_key(step.name) == name_key(prefix)]
    return (named, rest.strip()) if named and not _parameters(steps, name) else (steps, name)


def _parameters(steps: Sequence[Step], label: str) -> list[Setting]:
    """Those called LABEL or SHEET!LABEL. Steps with a sheet of one name share its parameters."""
    found = [
        Setting(step, one)
        for step in steps
        for one in step.program.parameters
        if name_key(label) in (name_key(one.field.name), name_key(full_label(one)))
    ]
    if len({name_key(setting.parameter.sheet_name) for setting in found}) > 1:
        choices = " or ".join(dict.fromkeys(f'"{full_label(setting.parameter)}"' for setting in found))
        raise PebbleflowError(f'More than one sheet has a parameter "{label}".', fix=f"Set {choices}.")
    return found


def _sheets(program: Program, name: str | None) -> list[int]:
    """The workbook's own sheets, or the one of this name."""
    tables = {region.table for region in program.regions}
    own = [index for index in range(len(program.sheets)) if index not in tables]
    return [index for index in own if name is None or name_key(program.sheets[index].name) == name_key(name)]


def _input_names(program: Program, sheet: str | None, name: str) -> Iterator[_Cell]:
    for region in program.regions:
        if region.is_input and region.sheet in _sheets(program, sheet) and name_key(region.name) == name_key(name):
            if not region.is_cell:
                fix = say("Supply its rows with {inputs}, or set one of its cells.", inputs={region.name: "FILE"})
                raise PebbleflowError("It is a range, and not one cell.", place=region.name, fix=fix)
            yield region.sheet, region.area[:2]


def _addresses(program: Program, sheet: str | None, text: str) -> Iterator[_Cell]:
    # With no sheet, a word such as "Tax:Fee" is not taken for columns.
    for index in _sheets(program, sheet) if sheet or any(map(str.isdigit, text)) else ():
        if ref := fixed_area(text, index):
            yield _cell_of(program, ref, f"{program.sheets[index].name}!{text}")


def _defined_names(program: Program, sheet: str | None, name: str) -> Iterator[_Cell]:
    scopes = [None, *_sheets(program, None)] if sheet is None else _sheets(program, sheet)
    formulas = [program.names[scope, name.upper()] for scope in scopes if (scope, name.upper()) in program.names]
    yield from dict.fromkeys(_cell_of(program, formula, name) for formula in formulas)


def _cell_of(program: Program, ref: Node, name: str) -> _Cell:
    if not isinstance(ref, Ref) or ref.top.moves or ref.left.moves:
        fix = "Put its value in a cell, and let the name refer to that cell."
        raise PebbleflowError("The name stands for a value or a formula, and not for one cell.", place=name, fix=fix)
    if (ref.top, ref.left) != (ref.bottom, ref.right):
        fix = say("Set its cells one by one, or make it an input by adding the workbook with {cells_in}.")
        raise PebbleflowError("It is a range, and not one cell.", place=name, fix=fix)
    return ref.sheet, stored_position(program, ref.sheet, (ref.top.number, ref.left.number))


def _label_of(value: Scalar) -> str:
    return value.strip().rstrip(":").strip() if isinstance(value, str) else ""


def _labels(program: Program, sheet: str | None, label: str) -> Iterator[_Cell]:
    key = name_key(_label_of(label))
    for index in _sheets(program, sheet) if key else ():
        for position, value in program.sheets[index].constants.items():
            if isinstance(value, str) and name_key(_label_of(value)) == key:
                yield from ((index, stored_position(program, index, at)) for at in _beside(program, index, *position))


def _beside(program: Program, sheet: int, row: int, column: int) -> list[Position]:
    """The values that a text may label: the figures that follow it, past any unit, or else the next text."""
    constants, index = program.sheets[sheet].constants, schedule_of(program).index

    def is_figure(at: Position) -> bool:
        return isinstance(constants.get(at), float | bool)

    near = [(row, column + step) for step in range(1, _FARTHEST_LABEL + 1)]
    filled = [at for at in near if at in constants or index.at(sheet, *at)]
    if not filled:
        return []
    first, under = filled[0], (row + 1, column)
    if isinstance(text := constants.get(first), str):
        table = program.sheets[sheet].table
        heads_table = table and row == table.first_row - 1 and column in table.columns and table.stored_rows
        if (
            is_figure(under)
            or index.at(sheet, *under)
            or (heads_table and not isinstance(program.sheets[sheet].rows, Fixed))
        ):
            return []  # a row of headers
        if filled[1:] and is_figure(filled[1]):
            from pebbleflow.compiler.layout.parameters import UNIT  # Most runs need no compiler.

            return filled[1:2] if UNIT.fullmatch(text.strip()) else filled[:2]
    after = row, first[1] + 1
    return [first, after] if is_figure(first) and is_figure(after) else [first]


_ON_A_SHEET = (_addresses, _input_names, _defined_names, _labels)


def _only_one(plan: Plan, name: str, cells: list[tuple[Step, _Cell]]) -> Setting:
    """A label is often repeated beside a formula that only shows the value, so formulas do not count."""
    settable, refusals = [], []
    for step, cell in cells:
        try:
            settable.append((Setting(step, parameter_at(step.program, *cell)), cell[1]))
        except PebbleflowError as error:
            error.place = f"{step.name}, {error.place}"
            refusals.append(error)
    if len(settable) > 1:
        choices = [
            f"{one.step.name}/" * (len(plan.steps) > 1) + f"{one.parameter.sheet_name}!{address(*at)}"
            for one, at in settable
        ]
        fix = "Set " + " or ".join(f'"{choice}"' for choice in choices[:6]) + "."
        raise PebbleflowError(f'"{name}" could mean {len(choices):,} cells.', place=plan.name, fix=fix)
    if not settable:
        raise refusals[0]
    return settable[0][0]


def place_of(setting: Setting) -> str:
    program, parameter = setting.step.program, setting.parameter
    return f"{setting.step.name}, " + place(
        parameter.sheet_name, *stored_position(program, parameter.sheet, parameter.position)
    )


def _check_it_counts(plan: Plan, setting: Setting, all_sheets: bool) -> None:
    step = setting.step
    stacks = [*plan.carried.values(), *(feeds for other in plan.steps for feeds in other.feeds.values())]
    used = {*plan.results(all_sheets or bool(plan.figures)), *(feed for feeds in stacks for feed in feeds)}
    outputs = [output for output in step.program.outputs if Feed(step.name, output.name) in used]
    if not affects(step.program, setting.parameter, outputs):
        if setting.parameter.stored is None and counts_from_last(setting.parameter.position[0]):
            cause = "It is an empty cell under a table whose length varies, where longer data has its rows."
            fix = "Type a value into it, with a label, and add the workbook again."
            raise PebbleflowError(cause, place=place_of(setting), fix=fix)
        raise PebbleflowError(
            "No output depends on this cell, so its value would change nothing.",
            place=place_of(setting),
            fix="Check that it is the cell that the formulas read, and not its label or a copy.",
        )


def _unknown(plan: Plan, steps: Sequence[Step], text: str) -> PebbleflowError:
    programs, (sheet, rest) = [step.program for step in steps], split_sheet(text)
    sheets = [program.sheets[index] for program in programs for index in _sheets(program, None)]
    if sheet is not None and not find_name(sheet, names := dict.fromkeys(one.name for one in sheets)):
        return PebbleflowError(f'{plan.name} has no sheet "{sheet}".', fix=suggest(sheet, names))
    for input in (input for program in programs for input in program.inputs if find_name(rest, input.sample.names)):
        fix = "Change it in the data, or set one cell by its address."
        return PebbleflowError(f'"{rest}" is a column of "{input.name}", and not one cell.', place=plan.name, fix=fix)
    known = [one.field.name for program in programs for one in program.parameters]
    known += [one.name for program in programs for one in program.regions if one.is_input and one.is_cell]
    others = [name for program in programs for _, name in program.names]
    others += filter(None, (_label_of(value) for one in sheets for value in one.constants.values()))
    near = nearest(rest, [other for other in dict.fromkeys(others) if name_key(other) != name_key(rest)])
    hint = suggest(rest, dict.fromkeys(known) if nearest(rest, known) or not near else [near])
    fix = f"{hint} You can also name a cell, as SHEET!B2, or a defined name.".strip()
    return UnknownName(f'{plan.name} has no parameter "{text}".', fix=fix)
