"""A workbook's bytes, read once, so that what is checked is what is stored and run."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from pebbleflow.errors import PebbleflowError, Problems
from pebbleflow.limits import UNPACKED_BYTES
from pebbleflow.names import checked_name
from pebbleflow.storage.files import file_errors

if TYPE_CHECKING:
    from pebbleflow.ir.program import Program
    from pebbleflow.library.program_cache import CompiledPebbles
    from pebbleflow.verify.proof import Proof
    from pebbleflow.workbook.model import Workbook

# All but the first two are refused by the reader, which says how to convert them.
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def is_side_file(path: Path) -> bool:
    """Whether it is a lock or a like file that Excel, LibreOffice or macOS leaves beside a workbook."""
    return path.name.startswith(("~$", "._", ".~"))


@dataclass(frozen=True, eq=False)
class PebbleSource:
    """The workbook of the pebble `name`. It is parsed and compiled only on demand."""

    name: str
    path: Path
    place: str
    content: bytes
    # What --in and --out gave: a cell or defined name for each column.
    cells_in: dict[str, str] = field(default_factory=dict)
    cells_out: dict[str, str] = field(default_factory=dict)
    # Where its program is looked for before it is compiled, and kept after.
    compiled: CompiledPebbles | None = None
    # It is run without being added, so it has a program only if it passes the proof.
    must_pass_proof: bool = False

    @staticmethod
    def read(path: Path, name: str, place: str) -> PebbleSource:
        with file_errors(place, "read"):
            if not path.is_file():
                cause = "This is a folder, not a workbook." if path.is_dir() else "There is no such file."
                raise PebbleflowError(cause, place=place, fix="Give the path of an .xlsx or .xlsm file.")
            UNPACKED_BYTES.check(path.stat().st_size, place)
            return PebbleSource(name, path, place, path.read_bytes())

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @property
    def key(self) -> str:
        """All of it that its program depends on."""
        return ascii((self.sha256, self.name, self.cells_in, self.cells_out, self.must_pass_proof))

    @cached_property
    def workbook(self) -> Workbook:
        from pebbleflow.workbook import read_workbook

        return read_workbook(self.content, self.place)

    @cached_property
    def fingerprint(self) -> str:
        from pebbleflow.diff.fingerprints import fingerprint

        return fingerprint(self.workbook)

    @cached_property
    def stored(self) -> Program:
        """The workbook as it stands, with no roles or directives."""
        from pebbleflow.compiler.as_stored import compile_as_stored

        return compile_as_stored(self.workbook, self.name)

    @cached_property
    def program(self) -> Program:
        if self.compiled and (program := self.compiled.load(self.key)):
            return program
        program = self._compile()
        if self.must_pass_proof and not (proof := self._prove(program)).passes:
            raise proof.refusal(self.place)
        if self.compiled:
            self.compiled.save(self.key, program)
        return program

    def _compile(self) -> Program:
        from pebbleflow.compiler import compile_pebble
        from pebbleflow.verify.own_sample import compile_to_match
        from pebbleflow.workbook.reader import collector_paused

        with collector_paused():
            workbook, cells = self.workbook, {"cells_in": self.cells_in, "cells_out": self.cells_out}
            try:
                return compile_to_match(
                    self.stored,
                    lambda horizons: compile_pebble(
                        workbook, self.name, stored=self.stored, horizons=horizons, **cells
                    ),
                )
            except PebbleflowError as error:
                raise Problems(problems_in(error), place=self.place) from None

    @cached_property
    def proof(self) -> Proof:
        return self._prove(self.program)

    def _prove(self, program: Program) -> Proof:
        from pebbleflow.verify.saved_values import prove

        try:
            return prove(self.workbook, self.stored, program)
        except PebbleflowError as error:
            raise Problems(problems_in(error), place=self.place) from None


def problems_in(error: PebbleflowError) -> list[PebbleflowError]:
    return error.problems if isinstance(error, Problems) else [error]


@contextmanager
def uploaded(name: str, content: BinaryIO) -> Iterator[Path]:
    """A temporary file of this name, which must suit every system. Errors show only the name."""
    stem, dot, suffix = name.rpartition(".") if re.search(r"\.[A-Za-z0-9]{1,10}\Z", name) else (name, "", "")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{checked_name(stem, 'file', fix='Rename the file.')}{dot}{suffix}")
        with file_errors(path.name, "stored"), path.open("xb") as file:
            shutil.copyfileobj(content, file)
        try:
            yield path
        except PebbleflowError as error:
            for one in (error, *problems_in(error)):
                one.place = one.place.replace(str(path), path.name)
            raise
