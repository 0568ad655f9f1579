"""A result as a folder of Parquet parts for each sheet. Any machine may write a part, and one puts them in place.

Each attempt at a part has a name of its own in a hidden draft, and only the attempts that were reported are published.
So a task may run twice, or be killed, and leave no trace in the result.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryDirectory

from pebbleflow import names
from pebbleflow.io.locations import Location
from pebbleflow.io.part_names import part_name
from pebbleflow.io.plain_values import Form, report_table
from pebbleflow.io.source import Spread, one_by_one
from pebbleflow.io.write import publish
from pebbleflow.io.write.object_store import StoreResult
from pebbleflow.io.write.result_writer import reporting_failure
from pebbleflow.io.write.sheet_files import ParquetSheetFile, written_tables
from pebbleflow.memory import budget
from pebbleflow.storage import atomic
from pebbleflow.values import Field, Report, Table


@dataclass(frozen=True)
class WrittenPart:
    name: str
    rows: int
    # What its own values need.
    forms: tuple[Form, ...]

    def __len__(self) -> int:
        return self.rows


@dataclass(frozen=True)
class PartDraft:
    """Where parts wait. It can be pickled."""

    folder: Location
    # What messages call the result.
    place: str

    def write(self, tables: Iterable[Table], fields: Sequence[Field], forms: Sequence[Form] = ()) -> WrittenPart:
        """`forms` are the narrowest that its columns may have."""
        name, rows = f"{secrets.token_hex(8)}.part", 0
        with self.errors(), self._on_disk(name) as path, closing(ParquetSheetFile(path, fields)) as file:
            file.seen = list(forms) or file.seen
            for table in tables:
                file.append(table)
                rows += len(table)
            file.finish()
        return WrittenPart(name, rows, tuple(file.seen))

    def widened(self, part: WrittenPart, fields: tuple[Field, ...], forms: Sequence[Form]) -> WrittenPart:
        return self.write(written_tables(self.folder / part.name, fields), fields, forms)

    def errors(self) -> AbstractContextManager[None]:
        return self.folder.errors("written", self.place) if self.folder.is_remote else reporting_failure(self.place)

    @contextmanager
    def _on_disk(self, name: str) -> Iterator[Path]:
        if not self.folder.is_remote:
            yield (path := Path(self.folder.address, name))
            atomic.flush(path)
            return
        with TemporaryDirectory(prefix="pebbleflow-") as folder:
            yield (path := Path(folder, name))
            store, target = (self.folder / name).opened()
            store.put_file(str(path), target)


class _DiskResult:
    """Does for a folder on a disk what `StoreResult` does on an object store."""

    def __init__(self, location: Location, place: str, cleanup: ExitStack) -> None:
        self._path, self._place, self.version = Path(location.address).resolve(), place, secrets.token_hex(6)
        self._staging = cleanup.enter_context(publish.draft_for(self._path, place, is_folder=True))
        # Apart from the finished sheets, so that a task that ends late cannot add to them.
        (attempts := self._staging.with_name("attempts")).mkdir()
        self.draft = Location.of(attempts)

    def check_free(self, name: str) -> None:
        publish.check_free(self._path, [name], self._place)

    def publish(self, sheets: Mapping[str, Mapping[str, str]]) -> None:
        for folder, parts in sheets.items():
            (self._staging / folder).mkdir()
            for name, attempt in parts.items():
                atomic.rename(Path(self.draft.address, attempt), self._staging / folder / name)
        publish.replace_sheets([self._staging / folder for folder in sheets], self._staging, self._path, self._place)


@dataclass
class _Sheet:
    folder: str
    fields: tuple[Field, ...]
    parts: list[WrittenPart] = field(default_factory=list)
    waiting: list[Table] = field(default_factory=list)
    waiting_size: int = 0
    published: list[Location] = field(default_factory=list)


class _Published(Mapping[str, list[Table]]):
    def __init__(self, sheets: Mapping[str, _Sheet]) -> None:
        self._sheets = sheets

    def __getitem__(self, name: str) -> list[Table]:
        sheet, tables = self._sheets[name], list[Table]()
        for part in sheet.published:
            with part.errors("read"):
                tables += written_tables(part, sheet.fields)
        return tables or [Table.empty(sheet.fields)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sheets)

    def __len__(self) -> int:
        return len(self._sheets)


class PartsWriter:
    """Takes what a `ResultWriter` takes, and also parts that were written to its `draft` elsewhere."""

    def __init__(self, location: Location, place: str) -> None:
        self._cleanup, self._sheets, self._taken = ExitStack(), dict[str, _Sheet](), set[str]()
        self._location = location
        self._errors: Callable[[], AbstractContextManager[None]] = PartDraft(location, place).errors
        with self._errors():
            self._result = (StoreResult if location.is_remote else _DiskResult)(location, place, self._cleanup)
        self.draft = PartDraft(self._result.draft, place)

    def __enter__(self) -> PartsWriter:
        return self

    def __exit__(self, *_: object) -> None:
        with self._errors():
            self._cleanup.close()

    def append(self, sheet_name: str, table: Table) -> None:
        if sheet_name not in self._sheets:
            self._sheets[sheet_name] = _Sheet(f"{names.file_name(sheet_name, self._taken)}.parquet", table.fields)
            with self._errors():
                self._result.check_free(self._sheets[sheet_name].folder)
        if len(table):
            (sheet := self._sheets[sheet_name]).waiting.append(table)
            sheet.waiting_size += table.size
            if sheet.waiting_size >= budget().partition:
                self._flush(sheet)

    def add_part(self, sheet_name: str, part: WrittenPart) -> None:
        """It follows the sheet's rows so far. Any columns after those that `append` gave the sheet are dropped."""
        self._flush(sheet := self._sheets[sheet_name])
        sheet.parts.append(part)

    def report(self, sheet_name: str, report: Report) -> None:
        self.append(sheet_name, report_table(report))

    def commit(self, spread: Spread = one_by_one) -> None:
        """`spread` reaches machines that share the draft."""
        sheets = {}
        for sheet in self._sheets.values():
            self._flush(sheet)
            # A sheet with no rows still has its columns.
            parts = self._with_one_schema(sheet, spread) or [self.draft.write([], sheet.fields)]
            final = (part_name(at + 1, len(parts), self._result.version) for at in range(len(parts)))
            sheets[sheet.folder] = {name: part.name for name, part in zip(final, parts, strict=True)}
            sheet.published = [self._location / sheet.folder / name for name in sheets[sheet.folder]]
        with self._errors():
            self._result.publish(sheets)

    @property
    def published(self) -> Mapping[str, list[Table]]:
        """After `commit`, the sheets, each read from its parts only when it is asked for."""
        return _Published(self._sheets)

    def _flush(self, sheet: _Sheet) -> None:
        if sheet.waiting:
            sheet.parts.append(self.draft.write(sheet.waiting, sheet.fields))
            sheet.waiting, sheet.waiting_size = [], 0

    def _with_one_schema(self, sheet: _Sheet, spread: Spread) -> list[WrittenPart]:
        """A part is written again if another needed a wider type, as for text in a column of numbers."""
        forms = [
            reduce(Form.widened, (p.forms[at] for p in sheet.parts), Form.EMPTY) for at in range(len(sheet.fields))
        ]

        def types(own: Sequence[Form]) -> list[Form]:
            return list(map(Form.or_usual_for, own, sheet.fields))

        narrow = [part for part in sheet.parts if len(part.forms) > len(forms) or types(part.forms) != types(forms)]
        again = spread(partial(self.draft.widened, part, sheet.fields, forms) for part in narrow)
        wider = dict(zip(narrow, again, strict=True))
        return [wider.get(part, part) for part in sheet.parts]
