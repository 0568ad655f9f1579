"""The sheets and headers that a sheet's transforms can name, and the problems found in naming them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pebbleflow.directives.registry import Placed
from pebbleflow.directives.syntax import Argument
from pebbleflow.directives.transforms.definitions import Transform
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key, suggest
from pebbleflow.values import Field, Table

Source = tuple[str, tuple[Field, ...]]
FieldsOf = Callable[[str], Source | None]


def position(fields: Sequence[Field], header: str) -> int | None:
    return Table(tuple(fields), ()).position(header)


class Scope:
    def __init__(self, sheet: str, placed: Sequence[Placed], fields_of: FieldsOf, sheet_names: Sequence[str]) -> None:
        self.sheet, self._fields_of, self._sheet_names = sheet, fields_of, sheet_names
        self._placed = {id(each.directive): each for each in placed}
        self.problems: list[PebbleflowError] = []
        self.sources: list[str] = []
        # The columns after the steps planned so far, and those of them that a transform wrote.
        self.fields: list[Field] = []
        self.written: list[str] = []
        # False once a sheet is missing: any header might have been on it.
        self.knows_headers = True

    def place(self, transform: Transform) -> str:
        return self._placed[id(transform)].place(self.sheet)

    def complain(self, transform: Transform, cause: str, fix: str) -> None:
        self.problems.append(PebbleflowError(cause, place=self.place(transform), fix=fix))

    def tables(self, transform: Transform, names: Sequence[str]) -> list[Source]:
        found: list[Source] = []
        for name in names:
            if name_key(name) == name_key(self.sheet):
                self._lacks(transform, f"{transform.name} names its own sheet.", "Name the sheet that has the rows.")
            elif (source := self._fields_of(name)) is None:
                self._lacks_table(transform, name)
            elif source in found:
                self.complain(transform, f'{transform.name} names "{name}" twice.', "Name each sheet once.")
            else:
                found.append(source)
        self.sources += [name for name, _ in found if name not in self.sources]
        return found

    def _lacks_table(self, transform: Transform, name: str) -> None:
        if name_key(name) in map(name_key, self._sheet_names):
            cause = f'{transform.name} names "{name}", which has no table that it can read.'
            self._lacks(transform, cause, "Give that sheet a header row, with its rows under it.")
        else:
            others = [other for other in self._sheet_names if other != self.sheet]
            self._lacks(transform, f'{transform.name} names "{name}", which is not a sheet.', _fix(name, others))

    def _lacks(self, transform: Transform, cause: str, fix: str) -> None:
        self.knows_headers = False
        self.complain(transform, cause, fix)

    def column(self, transform: Transform, header: str, source: Source | None = None) -> int:
        """A header's position, on `source` or among the columns so far. It is 0 after a problem, to plan on."""
        fields = source[1] if source else self.fields
        at = position(fields, header)
        if at is None and (source or self.knows_headers):
            among = f'of "{source[0]}"' if source else "of the rows that it is given"
            cause = f'{transform.name} names "{header}", which is not a column {among}.'
            self.complain(transform, cause, _fix(header, [field.name for field in fields]))
        return at or 0

    def write(self, transform: Transform, header: str, like: Field) -> int:
        """The position of a column that is written: in place of the one of that header, or else at the end."""
        at = position(self.fields, header)
        if at is None:
            at = len(self.fields)
            self.fields.append(Field(header))
        header = self.fields[at].name
        if header in self.written:
            self.complain(
                transform, f'Two directives write the column "{header}".', "Give each a new column of its own."
            )
        self.fields[at] = replace(like, name=header)
        self.written.append(header)
        return at


def _fix(name: str, known: Sequence[str]) -> str:
    cell = Argument(name).cell
    if cell and cell.sheet:
        return "Write the name itself: sheets and columns are settled before any cell is read."
    return suggest(name, known)
