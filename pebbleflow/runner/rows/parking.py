"""Rows that wait between the tasks of a graph. Dask's local schedulers keep every result in memory; these do not."""

from __future__ import annotations

import threading
import weakref
from functools import partial
from typing import Any

import numpy as np

from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.spill import PackedRows, Scratch, SpillFile, size_of
from pebbleflow.values import Column, Table

# A file goes when the last rows in it do. Smaller files would give back space sooner, but more would be open.
_BYTES_IN_A_FILE = 1 << 30


class Parked:
    """Rows in memory, while this process has under `memory` bytes parked; and otherwise on its own disk.

    Pickling takes the rows along, so processes need share no storage. They stay packed until they are read.
    """

    def __init__(self, rows: Rows | PackedRows, memory: int) -> None:
        is_empty = isinstance(rows, Rows) and not len(rows)
        size, rows = (size_of(rows), rows.trimmed()) if isinstance(rows, Rows) else (len(rows.data), rows)
        self._memory = memory
        self._in_memory: Rows | PackedRows | None = None
        with _lot.lock:
            self._size = size if _lot.held + size <= memory else 0
            _lot.held += self._size
        if self._size or is_empty:
            self._in_memory = _detached(rows) if isinstance(rows, Rows) else rows
            weakref.finalize(self, _lot.release, self._size)
        else:
            self._file = _lot.file_for(size)
            with self._file.lock:
                self._stored = self._file.spill.write(rows)

    @property
    def rows(self) -> Rows:
        return content if isinstance(content := self._content(), Rows) else content.rows

    def __sizeof__(self) -> int:
        """Dask places tasks by this."""
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        content = self._content()
        return Parked, (PackedRows.of(content) if isinstance(content, Rows) and len(content) else content, self._memory)

    def _content(self) -> Rows | PackedRows:
        if self._in_memory is not None:
            return self._in_memory
        with self._file.lock:
            return self._file.spill.read(self._stored)


def _detached(rows: Rows) -> Rows:
    """A slice would keep the whole of its array in memory, while only its own size is counted."""
    own = partial(np.require, requirements=["OWNDATA"])
    columns = tuple(
        Column(own(one.data), one.kinds if isinstance(one.kinds, int) else own(one.kinds), one.texts)
        for one in rows.table.columns
    )
    return Rows(Table(rows.table.fields, columns), own(rows.origins), own(rows.ids))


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
