"""Holds rows that must wait: in memory while they are few, and then in a temporary file."""

from __future__ import annotations

import os
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.source import BLOCK_ROWS
from pebbleflow.memory import budget
from pebbleflow.messages import WHOM_TO_ASK
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.codec import packed, unpacked
from pebbleflow.storage.files import is_disk_full
from pebbleflow.values import Field


def size_of(rows: Rows) -> int:
    """About how many bytes the rows take. Texts that they share with other rows count in part."""
    return 16 * len(rows) + rows.table.size


class Scratch(ExitStack):
    """A run's temporary files. Whatever holds rows keeps up to `limit` bytes of them in memory."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit


@dataclass(frozen=True)
class PackedRows:
    data: pa.Buffer
    fields: tuple[Field, ...]

    @staticmethod
    def of(rows: Rows) -> PackedRows:
        """There must be rows."""
        return PackedRows(packed(rows), rows.table.fields)

    @property
    def rows(self) -> Rows:
        return unpacked(self.data, self.fields)


@dataclass(frozen=True)
class SpilledRows:
    """Where some rows lie in a spill file."""

    start: int
    length: int
    fields: tuple[Field, ...]


class SpillFile:
    """Arrow streams, end to end. The system deletes the file when it is closed, or the process ends in any way."""

    def __init__(self, scratch: Scratch) -> None:
        self._file: IO[bytes] | None = None
        scratch.callback(self.clear)

    def write(self, rows: Rows | PackedRows) -> SpilledRows:
        content = rows if isinstance(rows, PackedRows) else PackedRows.of(rows)
        with _reporting_failure():
            self._file = self._file or tempfile.TemporaryFile(prefix="pebbleflow-")  # noqa: SIM115
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(content.data)
        return SpilledRows(start, len(content.data), content.fields)

    def read(self, stored: SpilledRows) -> PackedRows:
        assert self._file
        with _reporting_failure():
            self._file.seek(stored.start)
            return PackedRows(pa.py_buffer(self._file.read(stored.length)), stored.fields)

    def clear(self) -> None:
        if self._file:
            with suppress(OSError):  # What a full disk did not take is no longer wanted.
                self._file.close()
        self._file = None


class Spool:
    """Parts of a table, first in and first out."""

    def __init__(self, scratch: Scratch) -> None:
        self._file = SpillFile(scratch)
        self._room = scratch.limit
        self._parts: deque[Rows | SpilledRows] = deque()

    def __len__(self) -> int:
        return len(self._parts)

    def append(self, rows: Rows) -> None:
        if size_of(rows) > self._room:
            step = min(max(len(rows) * budget().block // size_of(rows), 1), BLOCK_ROWS)
            for start in range(0, len(rows), step):
                self._parts.append(self._file.write(rows.take(slice(start, start + step))))
        else:
            self._parts.append(rows)
            self._room -= size_of(rows)

    def pop(self) -> Rows:
        part = self._parts.popleft()
        if isinstance(part, SpilledRows):
            part = self._file.read(part).rows
        else:
            self._room += size_of(part)
        if not self._parts:
            self._file.clear()
        return part


class HeldRows:
    """Parts of a table that can be read many times. Those that do not fit in memory go to disk."""

    def __init__(self, scratch: Scratch, parts: Iterable[Rows] = ()) -> None:
        self._file, self._limit, self._size = SpillFile(scratch), scratch.limit, 0
        self._parts: list[Rows | SpilledRows] = []
        for rows in parts:
            self.append(rows)

    def append(self, rows: Rows) -> None:
        if len(rows):
            self._size += size_of(rows)
            self._parts.append(rows if self._size <= self._limit else self._file.write(rows))

    def __iter__(self) -> Iterator[Rows]:
        return (self._file.read(part).rows if isinstance(part, SpilledRows) else part for part in self._parts)

    def discard(self) -> None:
        self._parts, self._size = [], 0
        self._file.clear()


@contextmanager
def _reporting_failure() -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        reason = "its disk is full" if is_disk_full(problem) else problem.strerror or problem
        raise PebbleflowError(
            f"Rows that do not fit in memory cannot be put in the temporary folder ({reason}).",
            place=tempfile.tempdir or "",
            fix="Free some space there, or set the environment variable TMPDIR to a folder that has more."
            + WHOM_TO_ASK,
        ) from None
