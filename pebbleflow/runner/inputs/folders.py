"""Rows of Parquet folders that tasks read for themselves, and that `explain` reads again from where they lie."""

from __future__ import annotations

import hashlib
import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import accumulate, chain
from typing import Protocol

import numpy as np

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.saved_inputs import SavedFolder, stored_value, value_of
from pebbleflow.io import ReadOptions, TypedRows
from pebbleflow.io.locations import Location
from pebbleflow.io.read.parquet_folder import FolderSheet, Part
from pebbleflow.io.read.pieces import Piece
from pebbleflow.io.source import Spread, one_by_one
from pebbleflow.memory import budget
from pebbleflow.runner.rows.batches import Rows, origins_in, split_origins
from pebbleflow.values import Column, ColumnType, Field, Ints, Scalar, Table

_HASHED_BY_A_TASK = 128 << 20


class Readers(Protocol):
    """The machines that a run calculates on."""

    @property
    def spread(self) -> Spread: ...
    def can_read(self, folder: FolderSheet) -> bool: ...


@dataclass(frozen=True)
class Filling:
    """Makes a step's rows from the columns that were read, and those that are set."""

    fields: tuple[Field, ...]
    # By position.
    constants: Mapping[int, Scalar]

    def rows(self, chunk: TypedRows, source: int, first_id: int, unreadable: Ints | Sequence[int]) -> Rows:
        read, length = iter(chunk.table.columns), len(chunk.table)
        columns = [
            Column.of(self.constants[at]).repeat(length) if at in self.constants else next(read)
            for at in range(len(self.fields))
        ]
        ids = np.arange(first_id, first_id + length)
        ids = np.where(np.isin(chunk.source_rows, unreadable), ~ids, ids) if len(unreadable) else ids
        return Rows(Table(self.fields, tuple(columns)), origins_in(source, chunk.source_rows), ids)


@dataclass(frozen=True)
class UnreadRows:
    """Rows that have been surveyed, and that any machine can read. It can be pickled."""

    piece: Piece
    filling: Filling
    source: int
    first_id: int
    rows: int
    # Of one row, in bytes.
    row_size: float

    def read(self) -> Rows:
        chunk, unreadable = self.piece.read()
        return self.filling.rows(chunk, self.source, self.first_id, unreadable)

    def cut(self, rows: int) -> Iterator[UnreadRows]:
        """Into about so many rows. A row group stays whole if it fits, since it is only read from its start."""
        longest = int(budget().batch / self.row_size) + 1
        first_id, headers = self.first_id, len(self.piece.source) - self.rows
        for piece in self.piece.cut(min(rows, longest), longest):
            length, headers = len(piece.source) - headers, 0
            yield replace(self, piece=piece, first_id=first_id, rows=length)
            first_id += length


def fingerprints_of(folder: FolderSheet, spread: Spread = one_by_one) -> dict[str, str]:
    """Of each part, by its name. Where the store gives none, the parts are read for them."""
    untagged = [part for part in folder.parts if not part.stamp.etag]
    shares: dict[int, list[Part]] = defaultdict(list)
    for part, end in zip(untagged, accumulate(part.stamp.size for part in untagged), strict=True):
        shares[end // _HASHED_BY_A_TASK].append(part)
    hashes = chain.from_iterable(spread(partial(_hashes, parts) for parts in shares.values()))
    return {part.name: part.stamp.etag or next(hashes) for part in folder.parts}


def _hashes(parts: list[Part]) -> list[str]:
    return [part.sha256() for part in parts]


def digest_of(fingerprints: Mapping[str, str]) -> str:
    """One for the whole folder."""
    return hashlib.sha256(json.dumps(fingerprints).encode()).hexdigest()


def saved_folder(
    folder: FolderSheet, source: int, fingerprints: dict[str, str], read: Sequence[Field],
    further_headers: Sequence[Sequence[Scalar]], filling: Filling,
) -> SavedFolder:  # fmt: skip
    return SavedFolder(
        address=folder.location.address,
        source=source,
        fingerprints=fingerprints,
        options=asdict(folder.options),
        fields=[(field.name, field.type, field.number_format) for field in read],
        further_headers=[list(map(stored_value, row)) for row in further_headers],
        constants={at: stored_value(value) for at, value in filling.constants.items()},
    )


def with_folders(kept: Iterable[Rows], folders: Sequence[SavedFolder], fields: tuple[Field, ...]) -> Iterator[Rows]:
    """An input's rows as a past run had them: those that it kept, and between them those of its folders."""

    def source_of(one: Rows | SavedFolder) -> int:
        return one.source if isinstance(one, SavedFolder) else split_origins(int(one.origins[0]))[0]

    count = 0
    in_order: Iterable[Rows | SavedFolder] = heapq.merge(kept, folders, key=source_of)
    for one in in_order:
        for rows in _read_again(one, fields, count) if isinstance(one, SavedFolder) else [one]:
            count += len(rows)
            yield rows


def _read_again(saved: SavedFolder, fields: tuple[Field, ...], first_id: int) -> Iterator[Rows]:
    filling = Filling(fields, {at: value_of(value) for at, value in saved.constants.items()})
    read = [Field(name, ColumnType(kind), code) for name, kind, code in saved.fields]
    headers, unreadable = [list(map(value_of, row)) for row in saved.further_headers], list[int]()
    for chunk in _as_it_was(saved).chunks(read, headers, None, lambda value, _: unreadable.append(value.row)):
        yield filling.rows(chunk, saved.source, first_id, unreadable)
        first_id += len(chunk.table)
        unreadable.clear()


def _as_it_was(saved: SavedFolder) -> FolderSheet:
    fix = "A run keeps no copy of such an input. Put its files back as they were, or run again and explain that run."
    try:
        folder = FolderSheet(Location(saved.address), saved.address, ReadOptions(**saved.options))
    except PebbleflowError as error:
        cause = f"This input of the run has changed, or cannot be read now. {error.cause}"
        raise PebbleflowError(cause, place=error.place, fix=f"{error.fix}\n  {fix}") from None
    then, now = saved.fingerprints, fingerprints_of(folder)
    changes = [
        f'"{name or folder.location.name}" {"is new" if name not in then else "differs" if name in now else "is gone"}'
        for name in then | now
        if then.get(name) != now.get(name)
    ]
    if changes:
        more = f", and {len(changes) - 3:,} more parts have changed" * (len(changes) > 3)
        cause = f"This input has changed since the run: {', '.join(changes[:3])}{more}."
        raise PebbleflowError(cause, place=saved.address, fix=fix)
    return folder
