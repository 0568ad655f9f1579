"""Rows that wait between the tasks of a graph. Dask's local schedulers keep every result in memory; these do not."""

from __future__ import annotations

import threading
import weakref
from typing import Any

from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.codec import packed, unpacked
from pebbleflow.runner.rows.spill import Scratch, SpillFile, size_of
from pebbleflow.values import Field

# A file goes when the last rows in it do. Smaller files would give back space sooner, but more would be open.
_BYTES_IN_A_FILE = 1 << 30


class Parked:
    """Rows in memory, while this process has under `memory` bytes parked; and otherwise on its own disk.

    Pickling takes the rows along, so processes need share no storage.
    """

    def __init__(self, rows: Rows, memory: int) -> None:
        self._memory, size, rows = memory, size_of(rows), rows.trimmed()
        self._rows: Rows | None = None
        with _lot.lock:
            self._size = size if _lot.held + size <= memory else 0
            _lot.held += self._size
        if self._size or not len(rows):
            self._rows = rows
            weakref.finalize(self, _lot.release, self._size)
        else:
            self._file = _lot.file_for(size)
            with self._file.lock:
                self._stored = self._file.spill.write(rows)

    @property
    def rows(self) -> Rows:
        if self._rows is not None:
            return self._rows
        with self._file.lock:
            return self._file.spill.read(self._stored)

    def __sizeof__(self) -> int:
        """Dask places tasks by this."""
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        if not len(rows := self.rows):
            return Parked, (rows, self._memory)
        return _arrived, (packed(rows).to_pybytes(), rows.table.fields, self._memory)


def _arrived(data: bytes, fields: tuple[Field, ...], memory: int) -> Parked:
    return Parked(unpacked(data, fields), memory)


class _SharedFile:
    def __init__(self) -> None:
        scratch = Scratch(0)
        self.spill, self.lock, self.size = SpillFile(scratch), threading.Lock(), 0
        weakref.finalize(self, scratch.close)


class _Lot:
    """What this process has parked."""

    def __init__(self) -> None:
        # Reentrant, because the garbage collector may release rows at any time.
        self.lock, self.held = threading.RLock(), 0
        self._newest: weakref.ref[_SharedFile] | None = None

    def release(self, size: int) -> None:
        with self.lock:
            self.held -= size

    def file_for(self, size: int) -> _SharedFile:
        with self.lock:
            file = self._newest() if self._newest else None
            if file is None or file.size > _BYTES_IN_A_FILE:
                file = _SharedFile()
                self._newest = weakref.ref(file)
            file.size += size
            return file


_lot = _Lot()
