"""Parameters: labels with their values beside them, or in one row under them."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.parse.cast import ColumnTyper, typed_value
from pebbleflow.io.parse.scalars import read_date, read_number
from pebbleflow.io.source import DataSource, Header, ReadOptions, cell_value
from pebbleflow.limits import PARAMETER_CELLS
from pebbleflow.names import header_key, nearest
from pebbleflow.values import Column, ColumnType, Field, Scalar, arrow
from pebbleflow.values.coerce import empty_cells

_Position = tuple[int, int]
_Cells = dict[_Position, Scalar]

_LOOKED_AT_ROWS = 1000
_UNIT_HEADINGS = ("unit", "units", "uom")
_FIGURES = (ColumnType.NUMBER, ColumnType.DATE)
_UNIT = re.compile(r"[\[(].*[\])]|text|code|name", re.IGNORECASE)
_HEADINGS = ("parameter", "name", "label", "value", "setting", *_UNIT_HEADINGS)


def labelled_values(
    sources: Sequence[DataSource],
    fields: Sequence[Field],
    options: ReadOptions,
    place: str,
    notice: Callable[[str], None],
) -> dict[str, Scalar]:
    by_key = {_label_key(field.name): field for field in fields}
    source = max(sources, key=lambda source: _count_labels(source, by_key))
    untyped = _cells_of(source, place)
    cells = {at: cell_value(cell, 0) for at, cell in untyped.items()}
    texts = {at: value for at, value in cells.items() if isinstance(value, str)}
    labels = {at: by_key[key] for at, text in texts.items() if (key := _label_key(text)) in by_key}
    homes = _value_positions(labels, cells, place)
    labels = {at: field for at, field in labels.items() if at in homes}
    absent = [field.name for field in fields if field not in labels.values()]
    taken = {*labels, *homes.values(), *(cell for at, home in homes.items() for cell in _between(at, home))}
    strays = {at: text for at, text in texts.items() if at not in taken}
    value_columns = {at[1]: home[1] for at, home in homes.items() if at[0] == home[0]}
    _check_strays(strays, cells, value_columns, absent, place, notice)
    if not labels:
        listed = ", ".join(f'"{field.name}"' for field in fields)
        raise PebbleflowError("It has none of the parameters.", place=place, fix=f"Their labels are {listed}.")
    numbers = [
        texts[homes[at]] for at, field in labels.items() if field.type is ColumnType.NUMBER and homes[at] in texts
    ]
    values: dict[str, Scalar] = {}
    for at, field in labels.items():
        where = f'{place}, row {homes[at][0]:,}, "{field.name}"'
        typer = ColumnTyper(field, options, source.point_is_usual(field), neighbours=lambda: [arrow.strings(numbers)])
        value = typed_value(untyped.get(homes[at], Column.blanks(1)), typer, where)
        if values.setdefault(field.name, value) != value:
            raise PebbleflowError("This label is given twice, with different values.", place=where, fix="Remove one.")
    return values


def _label_key(text: str) -> str:
    return header_key(text.strip().removesuffix(":"))


def _count_labels(source: DataSource, by_key: dict[str, Field]) -> tuple[int, int]:
    rows = [names for _, names in islice(source.top_rows(), _LOOKED_AT_ROWS)]
    return sum(_label_key(name) in by_key for names in rows for name in names), sum(map(len, rows))


def _cells_of(source: DataSource, place: str) -> dict[_Position, Column]:
    """Every filled cell, by row number and column position."""
    rows = list(islice(source.top_rows(), _LOOKED_AT_ROWS))
    if not rows:
        return {}
    width = max(len(names) for _, names in rows)
    # Where the names are not among the cells, as in Parquet, they are row 0.
    cells = {(0, at): Column.of(name) for at, name in enumerate(rows[0][1])} if rows[0][0] == 0 else {}
    for block in source.blocks(Header(0, [""] * width, dict.fromkeys(range(width), Field("")))):
        for position, column in block.columns.items():
            for index in (~empty_cells(column)).nonzero()[0].tolist():
                cells[int(block.rows[index]), position] = column.slice(index, index + 1)
            PARAMETER_CELLS.check(len(cells), place)
    return cells


def _value_positions(labels: dict[_Position, Field], cells: _Cells, place: str) -> dict[_Position, _Position]:
    rows = sorted({row for row, _ in cells})
    in_one_row = len({row for row, _ in labels}) == 1
    side_by_side = any((row, column + 1) in labels for row, column in labels)
    if in_one_row:
        row, column = min(labels)
        below = [other for other in rows if other > row]
        beside = cells.get((row, column + 1))
        is_header = len(below) == 1 and (row == 0 or (len(rows) == 2 and _is_heading(beside, labels[row, column])))
        if side_by_side and len(below) != 1:
            cause = f"The labels stand in a row, with {len(below):,} rows of values under them."
            raise PebbleflowError(cause, place=place, fix="Give one row of values.")
        if side_by_side or is_header:
            return {at: (below[0], at[1]) for at in labels}
    # The value is in the next column that any labelled row uses.
    label_rows = {row for row, _ in labels}
    used = sorted({column for row, column in cells if row in label_rows})
    headings = {at: str(cell).strip().lower() for at, cell in cells.items() if at[0] not in label_rows}
    headings = {at: text for at, text in sorted(headings.items()) if text in ("value", *_UNIT_HEADINGS)}
    homes: dict[_Position, _Position] = {}
    taken: set[_Position] = set()
    unheaded = cache(lambda column: _unheaded_value_column(column, used, labels, cells, place))
    for at in sorted(labels):
        if at not in taken:
            headed = _headed_value_column(at, headings, cells) or _value_column_before(at, headings, cells)
            homes[at] = at[0], unheaded(at[1]) if headed is None else headed
            taken.update(_between(at, homes[at]), [homes[at]])
    return homes


def _unheaded_value_column(
    column: int, used: list[int], labels: dict[_Position, Field], cells: _Cells, place: str
) -> int:
    """The next column in use, or the one after it where the next holds units."""
    preceded = [row for row, at in labels if at == column and (row, at - 1) in cells]
    if preceded and column == max(used):
        cause = f'"{labels[min(preceded), column].name}" could be blank, or have the value before it.'
        fix = 'Put each value after its label, or head the column of values "Value".'
        raise PebbleflowError(cause, place=f"{place}, row {min(preceded):,}", fix=fix)
    beside, beyond, *_ = [*(other for other in used if other > column), column + 1, column + 1]
    if beyond <= beside or any(at[1] in (beside, beyond) for at in labels):
        return beside
    pairs = {row: (cells.get((row, beside)), cells.get((row, beyond))) for row, at in cells if at == column}
    if any(_is_figure(near) for near, _ in pairs.values()):
        return beside
    united = [row for row, (near, far) in pairs.items() if isinstance(near, str) and _is_figure(far)]
    if any((field := labels.get((row, column))) and field.type in _FIGURES for row in united):
        return beyond
    for row, (near, far) in pairs.items():
        could_be_unit = row in united or bool(_UNIT.fullmatch(str(near).strip()))
        if could_be_unit and far is not None:
            cause = f'"{near}" could be the value, or a unit that stands before it.'
            fix = 'Head the column of values "Value", or remove the other.'
            raise PebbleflowError(cause, place=f"{place}, row {row:,}", fix=fix)
    return beside


def _is_figure(value: Scalar) -> bool:
    return bool(read_number(value) or read_date(value)) if isinstance(value, str) else value is not None


def _headed_value_column(label: _Position, headings: dict[_Position, str], cells: _Cells) -> int | None:
    """Under headings such as `Label | Unit | Value`, the column of the values."""
    for row, column in reversed(headings):
        if row < label[0] and column > label[1] and all(at in cells for at in _between((row, label[1]), (row, column))):
            run = [headings.get((row, other)) for other in range(label[1] + 1, column + 1)]
            if "value" in run:
                return label[1] + 1 + run.index("value")
            if len(run) == 1 and (row, column + 1) in cells:
                return column + 1
    return None


def _value_column_before(label: _Position, headings: dict[_Position, str], cells: _Cells) -> int | None:
    """Under headings that begin `Value | Label`, the column of the values."""
    for (row, column), text in headings.items():
        is_first = (row, column - 1) not in cells and (row, label[1]) in cells
        if text == "value" and row < label[0] and column == label[1] - 1 and is_first:
            return column
    return None


def _between(label: _Position, home: _Position) -> list[_Position]:
    return [(label[0], column) for column in range(label[1] + 1, home[1])]


def _is_heading(beside: Scalar, field: Field) -> bool:
    if beside is None:
        return True
    return field.type is ColumnType.NUMBER and isinstance(beside, str) and not any(map(str.isdigit, beside))


def _check_strays(
    strays: dict[_Position, str],
    cells: _Cells,
    value_columns: dict[int, int],
    absent: list[str],
    place: str,
    notice: Callable[[str], None],
) -> None:
    """A mistyped label must not leave its parameter at the stored value."""
    for (row, column), text in strays.items():
        beside = cells.get((row, value_columns.get(column, -1)), cells.get((row, column + 1)))
        has_number = beside is not None and (not isinstance(beside, str) or bool(read_number(beside)))
        is_heading = text.strip().lower() in _HEADINGS
        if (beside is not None or row <= 1) and not is_heading and (near := nearest(text, absent)):
            cause = f'There is no parameter "{text.strip()}".'
            raise PebbleflowError(cause, place=f"{place}, row {row:,}", fix=f'Did you mean "{near}"?')
        if has_number or (beside is not None and column in value_columns and not is_heading):
            notice(f'"{text.strip()}" in row {row:,} is no parameter, and was not used.')
