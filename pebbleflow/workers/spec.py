"""A worker as a workflow sees it, and how its call ends without a result."""

import inspect
import math
import tokenize
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.description import PebbleDescription, describe
from pebbleflow.ir.program import Input, Mode, Output, Program, Role, SheetPlan, Supplied, TableLayout
from pebbleflow.secrecy import scrub
from pebbleflow.storage.files import file_errors
from pebbleflow.values import Table
from pebbleflow.workers.declaration import Declaration, SheetDeclaration, declaration_of


@dataclass(frozen=True, eq=False)
class WorkerSpec:
    name: str
    # Its sheets, with no blocks and no sample rows.
    program: Program
    source: Path
    # Of its file, together with the files of its folder that it imports.
    sha256: str
    declaration: Declaration
    # The file and line of the function.
    place: str

    @property
    def interface(self) -> str:
        """Its sheets and how it runs, in words. Equal for two workers that can stand in for each other."""
        declared = self.declaration
        takes, gives = ("; ".join(map(_in_words, sheets)) or "nothing" for sheets in (declared.takes, declared.gives))
        how = {Mode.ALL: "once", Mode.EACH: "for each row", Mode.GROUP: f"for each {', '.join(declared.keys)}"}
        return f"takes {takes}, gives {gives}, and runs {how[declared.mode]}"

    @property
    def description(self) -> PebbleDescription:
        return describe(self.program)

    def read_source(self, name: str) -> str:
        """The text of its file, without secrets. An error calls the file `name`."""
        with file_errors(name, "read"), tokenize.open(self.source) as file:
            return scrub(file.read())


def spec_of(name: str, function: Callable[..., Any], source: Path, sha256: str) -> WorkerSpec:
    code = getattr(inspect.unwrap(function), "__code__", function.__code__)
    place = place_of(source, code.co_firstlineno, source.parent)
    try:
        declared = declaration_of(function)
    except PebbleflowError as error:
        error.place = f"{place}, {name}"
        raise
    except Exception as error:  # An annotation is the user's code too.
        raise failure_of(error, source.parent, place) from None
    return WorkerSpec(name, _program(name, declared), source, sha256, declared, place)


def _in_words(sheet: SheetDeclaration) -> str:
    return f'"{sheet.name}" ({", ".join(f"{field.name}: {field.type}" for field in sheet.fields)})'


def _program(name: str, declared: Declaration) -> Program:
    sheets, inputs, outputs = list[SheetPlan](), list[Input](), list[Output]()
    for sheet in declared.takes:
        layout = _layout(sheet)
        mode, keys = (Mode.ALL, ()) if inputs else (declared.mode, declared.keys)
        inputs.append(Input(sheet.name, len(sheets), Table.empty(sheet.fields), layout.columns, mode, keys))
        sheets.append(SheetPlan(sheet.name, Role.INPUT, table=layout, rows=Supplied()))
    for sheet in declared.gives:
        outputs.append(Output(sheet.name, len(sheets), sheet.fields))
        sheets.append(SheetPlan(sheet.name, Role.OUTPUT, table=_layout(sheet)))
    return Program(name, tuple(sheets), (), tuple(inputs), outputs=tuple(outputs))


def _layout(sheet: SheetDeclaration) -> TableLayout:
    return TableLayout(2, 0, sheet.fields, tuple(range(1, len(sheet.fields) + 1)))


class NotReady(Exception):
    """Raised by a worker, to be called again with the same rows in this many seconds."""

    def __init__(self, seconds: float) -> None:
        if not 0 <= seconds < math.inf:
            raise ValueError(f"NotReady takes a number of seconds from 0 up, not {seconds!r}.")
        super().__init__(float(seconds))
        self.seconds = float(seconds)


class WorkerFailed(PebbleflowError):
    """The user's code raised an exception, or gave what it had not declared. `place` is its file and line."""


def failure_of(error: BaseException, folder: Path, otherwise: str) -> WorkerFailed:
    """The exception, at the last line that it passed in the user's `folder`."""
    lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    text = str(error).strip()
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno or 1))
        text = error.msg
    own = [place_of(Path(file), line, folder) for file, line in lines if _is_users(Path(file), folder)]
    cause = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return WorkerFailed(scrub(cause), place=own[-1] if own else otherwise)


def place_of(file: Path, line: int, folder: Path) -> str:
    """Such as "workers/rates.py, line 8". It goes into results, which are handed on, so it is no full path."""
    return f"{file.relative_to(folder.parent).as_posix()}, line {line}"


def _is_users(file: Path, folder: Path) -> bool:
    return file.is_relative_to(folder) and not file.is_relative_to(Path(__file__).parent)
