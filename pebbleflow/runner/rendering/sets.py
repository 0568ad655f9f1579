"""Collects the statements that tasks render, and puts them in their place once the run has ended well."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.records import RunRecord, StatementsRecord
from pebbleflow.history.wording import counted
from pebbleflow.io.write import publish, swapping
from pebbleflow.io.write.result_writer import write_one_file
from pebbleflow.io.write.statement_sets import LISTING, ListedSet, checksum, replace_set
from pebbleflow.limits import STATEMENTS, LimitError
from pebbleflow.names import name_key
from pebbleflow.runner.rendering.patterns import FileNames, NamePattern
from pebbleflow.runner.rendering.pdf import convert_to_pdf
from pebbleflow.runner.rendering.tasks import Rendered, Renderer
from pebbleflow.runner.rows.batches import RowSource, split_origins
from pebbleflow.storage import atomic
from pebbleflow.storage.files import file_errors
from pebbleflow.values import Table

_MOST_NAMED = 5
# The share of the input that has been read is only an estimate.
_LEEWAY = 2


@dataclass(eq=False)
class StatementSet:
    """The statements of one step under one pattern. `place` is how messages name it."""

    step: str
    sheets: tuple[str, ...]
    pattern: NamePattern
    renderer: Renderer
    place: str
    # LibreOffice, if there are to be PDF files.
    converter: str = ""
    # Where the rows' origins point, and the scenario that is being run.
    sources: Sequence[RowSource] = ()
    scenario: str = ""
    # Raises if files may not go there.
    check_paths: Callable[[list[Path]], None] = lambda paths: None
    _origins: dict[tuple[str, ...], int | None] = field(default_factory=dict)
    _files: dict[str, int] = field(default_factory=dict)

    @contextmanager
    def drafted(self, folder: Path) -> Iterator[None]:
        """Statements wait in a hidden draft on the disk of `folder`, which is deleted unless they are published."""
        self.folder, self._names = Path(os.path.realpath(folder)), FileNames(self.pattern)
        with ExitStack() as cleanup:
            with file_errors(self.place, "written"):
                swapping.recover(self.folder)
                publish.check_file(self.folder / LISTING, self.place)
                self._draft = cleanup.enter_context(publish.draft_near(self.folder))
            yield

    def add(self, statements: Sequence[Rendered], fraction: float | None) -> None:
        """`fraction` is how much of the input is done after these, if that says how many there will be."""
        self._check_count(len(self._origins) + len(statements), fraction)
        with file_errors(self.place, "written"):
            for values, origin, content in statements:
                key = tuple(self.scenario if value is None else value for value in values)
                if key in self._origins:
                    raise self._same_key(key, origin)
                self._origins[key] = origin
                path = self._draft / (name := f"{self._names.new(key)}.xlsx")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                self._files[name] = zlib.crc32(content)

    def finish(self, record: RunRecord, check_cancel: Callable[[], None]) -> dict[str, Path]:
        """The files in the draft, by their paths within the set."""
        if numbered := self._names.numbered:
            shown = "; ".join(f'"{path}" is for "{", ".join(key)}"' for path, key in numbered[:_MOST_NAMED])
            more = f"; and {len(numbered) - _MOST_NAMED:,} more" * (len(numbered) > _MOST_NAMED)
            record.note(f"Some keys would share a file's name, so the later ones have a number: {shown}{more}.")
        workbooks = list(self._files) if self.converter else []
        with file_errors(self.place, "written"):
            if workbooks:
                convert_to_pdf(self.converter, [self._draft / name for name in workbooks], check_cancel)
            for name in workbooks:
                pdf = name.removesuffix(".xlsx") + ".pdf"
                self._files[pdf] = checksum(self._draft / pdf)
                if self.pattern.ending == ".pdf":
                    (self._draft / name).unlink()
                    del self._files[name]
        return {name: self._draft / name for name in self._files}

    def add_errors(self, errors: Table, run_id: str) -> str:
        """For a run that has no other place for its Errors sheet. Gives the file's name."""
        name = f"Errors {run_id}.csv"
        with file_errors(self.place, "written"), swapping.draft_in(self._draft) as draft:
            atomic.rename(write_one_file(draft, "csv", "Errors", errors), self._draft / name)
            self._files[name] = checksum(self._draft / name)
        return name

    def publish(self, record: RunRecord) -> str:
        """After `finish`. Gives the set's digest."""
        self.check_paths([self.folder / name for name in self._files])
        listed = ListedSet(str(self.pattern), self._values(), self._files)
        with file_errors(self.place, "written"):
            gone = replace_set(listed, self._draft, self.folder)
        if gone := [name for name in gone if not name.endswith(".csv")]:
            shown = ", ".join(gone[:_MOST_NAMED]) + ", ..." * (len(gone) > _MOST_NAMED)
            record.note(f"Removed {counted(len(gone), 'earlier statement')} that this run does not have: {shown}")
        return listed.digest

    def has_run(self, record: RunRecord) -> bool:
        return any(step.name == self.step and step.status in ("done", "partial") for step in record.steps)

    def record(self) -> StatementsRecord:
        return StatementsRecord(self.step, list(self.sheets), len(self._origins))

    def _values(self) -> dict[str, list[str]]:
        """A lone placeholder tells executions apart, even in a run that happens to have only one."""
        names = [name_key(placeholder.name) for placeholder in self.pattern.placeholders]
        if len(set(names)) == 1 and self.renderer.is_driven:
            return {}
        return {name: sorted({key[at] for key in self._origins}) for at, name in enumerate(names)}

    def _check_count(self, count: int, fraction: float | None) -> None:
        STATEMENTS.check(count, self.place)
        if fraction and count / fraction > _LEEWAY * STATEMENTS.value:
            try:
                STATEMENTS.check(round(count / fraction), self.place)
            except LimitError as error:
                error.cause = f"About {error.cause}"
                raise

    def _same_key(self, key: tuple[str, ...], origin: int | None) -> PebbleflowError:
        rows = [split_origins(one) for one in (self._origins[key], origin) if one is not None]
        where = " and ".join(f"row {row} of {Path(self.sources[source].location).name}" for source, row in rows)
        name = "/".join(self.pattern.filled([value or "(blank)" for value in key])) + self.pattern.ending
        return PebbleflowError(
            f'Two executions would both be written to "{name}"{f": {where}" * bool(where)}.',
            place=self.place,
            fix="Put a column that tells them apart into the name, between { and }, or {row} for the row's number.",
        )
