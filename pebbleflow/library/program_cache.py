"""Compiled pebbles, kept between runs. Whatever goes wrong here costs only the time to compile again."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pebbleflow.library.source import CompiledPebble, PebbleSource, compile_and_prove, compile_source, parse_source
from pebbleflow.limits import limit_settings
from pebbleflow.storage import atomic
from pebbleflow.version import __version__

if TYPE_CHECKING:
    from pebbleflow.ir.program import Program

_MOST_ENTRIES = 200
_MOST_BYTES = 500_000_000
# The packages of others that have a say in what a workbook compiles to.
_DEPENDENCIES = ("formualizer", "numpy", "pyarrow")


class CompiledPebbles:
    """A file for each `key`: a seal on one line, and then the program.

    The seal is a hash of the program, its key, the limits and this installation's code. So a file that is damaged,
    misplaced, out of date or from elsewhere is never decoded.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Taken now, because an upgrade may replace the files while a server runs.
        self._code = _code_fingerprint()

    def load(self, key: str) -> Program | None:
        from pebbleflow.ir.serialize import decode

        path = self._path(key)
        with suppress(OSError, ValueError, TypeError, LookupError):
            if path.is_file() and path.stat().st_size <= _MOST_BYTES:
                seal, _, content = path.read_bytes().partition(b"\n")
                if seal == self._seal(key, content):
                    with suppress(OSError):
                        os.utime(path)  # the longest unused are the first to go
                    return decode(content)
        return None

    def save(self, key: str, program: Program) -> None:
        from pebbleflow.ir.serialize import encode

        with suppress(OSError, TypeError):
            self._folder.mkdir(parents=True, exist_ok=True)
            content = encode(program)
            atomic.write_file(self._path(key), self._seal(key, content) + b"\n" + content)
            self._prune()

    def _prune(self) -> None:
        found = [(path.stat(), path) for path in self._folder.glob("*.program")]
        size = 0
        for count, (facts, path) in enumerate(sorted(found, key=lambda pair: -pair[0].st_mtime_ns), 1):
            size += facts.st_size
            if count > _MOST_ENTRIES or size > _MOST_BYTES:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{sha256(key.encode()).hexdigest()[:32]}.program"

    def _seal(self, key: str, content: bytes) -> bytes:
        # Under other limits, a workbook may get another verdict.
        return (
            sha256(ascii((self._code, sorted(limit_settings().items()), key)).encode() + content).hexdigest().encode()
        )


def load_or_compile(source: PebbleSource, programs: CompiledPebbles | None, *, prove: bool = False) -> CompiledPebble:
    """With `prove`, for a workbook that is run without being added, there is a program only if the proof passes."""
    key = source.key + " proven" * prove
    if programs and (program := programs.load(key)):
        return CompiledPebble(source, program)
    workbook = parse_source(source).workbook
    if prove:
        _, _, program, proof = compile_and_prove(source, workbook)
        if not proof.passes:
            raise proof.refusal(source.place)
    else:
        program, _ = compile_source(source, workbook)
    if programs:
        programs.save(key, program)
    return CompiledPebble(source, program)


@cache
def _code_fingerprint() -> str:
    """Changes with any edit or reinstall, which a version number does not. As for a .pyc, no file is read."""
    paths = [spec.origin for name in _DEPENDENCIES if (spec := find_spec(name)) and spec.origin]
    for folder, below, names in os.walk(Path(__file__).parents[1]):
        below[:] = [name for name in below if name != "__pycache__"]
        paths += [os.path.join(folder, name) for name in names if name.endswith(".py")]
    digest = sha256(f"{sys.version} {__version__}".encode())
    for path in sorted(paths):
        with suppress(OSError):
            facts = os.stat(path)
            # Some installers give all files one time of modification, but cannot set the other time.
            digest.update(ascii((path, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)).encode())
    return digest.hexdigest()
