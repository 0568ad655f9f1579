"""A folder of Parquet files as one table, and stretches of its rows that can be read apart, on any machine."""

from __future__ import annotations

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.locations import FileStamp, Location
from pebbleflow.io.read.data_sheet import DataSheet
from pebbleflow.io.read.parquet import cells_of, opened_parquet
from pebbleflow.io.read.parquet_batches import sized_batches
from pebbleflow.io.read.part_listing import list_parts
from pebbleflow.io.source import BLOCK_ROWS, DataSource, Header, ReadOptions, RowBlock
from pebbleflow.io.to_cells import NoCellValue
from pebbleflow.memory import budget
from pebbleflow.names import header_key
from pebbleflow.values import Column, Scalar

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FOOTERS_AT_ONCE = 16
_HASHED_AT_ONCE = 8 << 20
# A store sends so many bytes in about the time that one more request takes, and each column would need one.
_FETCHED_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Part:
    """One file, as it was when the folder was opened."""

    name: str
    location: Location
    place: str
    stamp: FileStamp
    columns: tuple[str, ...]
    # Those of them that may hold text.
    texts: frozenset[str]
    # The rows before each row group, and at the end all its rows.
    offsets: tuple[int, ...]
    # The values that its key=value folders give to all its rows.
    keys: Mapping[str, Scalar]

    def own_name(self, column: str) -> str:
        names = [*self.columns, *self.keys]
        if column in names:
            return column
        if len(alike := [name for name in names if header_key(name) == header_key(column)]) == 1:
            return alike[0]
        cause = f'It has no column "{column}", which other parts of the folder have.'
        raise PebbleflowError(cause, place=self.place, fix="Give all parts the same columns, or move this one out.")

    def check_unchanged(self) -> None:
        with self.location.errors("read", self.place):
            try:
                what = "" if self.location.stamp() == self.stamp else "changed"
            except FileNotFoundError:
                what = "gone missing"
        if what:
            fix = "Run again when nothing is writing to the folder."
            raise PebbleflowError(f"This part has {what} since the run began.", place=self.place, fix=fix)

    def sha256(self) -> str:
        digest = hashlib.sha256()
        self.check_unchanged()
        with self.location.errors("read", self.place), self.location.open() as file:
            for content in iter(partial(file.read, _HASHED_AT_ONCE), b""):
                digest.update(content)
        return digest.hexdigest()


@dataclass(frozen=True)
class PartRows:
    """Rows `start:stop` of a part, which has `before` rows of the folder before it."""

    part: Part
    before: int
    start: int
    stop: int

    def blocks(self, columns: Mapping[int, str]) -> Iterator[RowBlock]:
        part, names = self.part, {at: self.part.own_name(name) for at, name in columns.items()}
        groups = range(bisect_right(part.offsets, self.start) - 1, bisect_left(part.offsets, self.stop))
        stored, end = [name for name in names.values() if name in part.columns], part.offsets[groups[0]]
        part.check_unchanged()
        is_small = part.location.is_remote and part.stamp.size <= _FETCHED_AT_ONCE
        with opened_parquet(part.location, part.place, at_once=is_small) as file:
            for batch in sized_batches(file, stored, groups):
                begin, end = end, end + len(batch)
                if len(rows := np.arange(max(begin, self.start), min(end, self.stop))):
                    own = batch.slice(rows[0] - begin, len(rows))
                    cells = {at: self._cells(own, name, len(rows)) for at, name in names.items()}
                    yield RowBlock(cells, rows + self.before + 1, 0.0)
                if end >= self.stop:
                    break
        part.check_unchanged()

    def _cells(self, batch: pa.RecordBatch, name: str, rows: int) -> Column:
        if name not in self.part.columns:
            return Column.of(self.part.keys[name]).repeat(rows)
        try:
            return cells_of(batch, name)
        except NoCellValue as problem:
            raise problem.at(self.part.place, name) from None


class PartsSource(DataSource):
    """All or some of a folder's rows, numbered as in the whole folder."""

    is_laid_out = False

    def __init__(self, names: list[str], stretches: Sequence[PartRows]) -> None:
        self.names, self.stretches = names, stretches

    def __len__(self) -> int:
        return sum(stretch.stop - stretch.start for stretch in self.stretches)

    def top_rows(self) -> Iterator[tuple[int, list[str]]]:
        yield 0, list(self.names)

    def blocks(self, header: Header) -> Iterator[RowBlock]:
        columns, done, rows = {position: self.names[position] for position in header.wanted}, 0, len(self)
        for block in _joined(block for stretch in self.stretches for block in stretch.blocks(columns)):
            yield replace(block, fraction_read=(done := done + len(block)) / rows)

    def cut(self, rows: int, longest: int) -> Iterator[PartsSource]:
        """Row groups are joined up to `rows`, also across parts. Only one with more rows than `longest` is split."""
        held, count = list[PartRows](), 0
        for stretch in self.stretches:
            for start, stop in _spans(stretch, longest):
                if held and count + stop - start > rows:
                    yield PartsSource(self.names, held)
                    held, count = [], 0
                start_of_run = held.pop().start if held and held[-1].part is stretch.part else start
                held.append(replace(stretch, start=start_of_run, stop=stop))
                count += stop - start
        if held:
            yield PartsSource(self.names, held)


def _spans(stretch: PartRows, most: int) -> Iterator[tuple[int, int]]:
    """Its row groups, with any that is too long in equal shares."""
    inner = (offset for offset in stretch.part.offsets if stretch.start < offset < stretch.stop)
    for start, stop in pairwise(sorted({stretch.start, *inner, stretch.stop})):
        shares = -(-(stop - start) // most)
        yield from pairwise(start + (stop - start) * share // shares for share in range(shares + 1))


def _joined(blocks: Iterable[RowBlock]) -> Iterator[RowBlock]:
    """Small parts make blocks as long as one file's."""
    held, rows, size = list[RowBlock](), 0, 0
    for block in blocks:
        held.append(block)
        rows, size = rows + len(block), size + sum(column.size for column in block.columns.values())
        if rows >= BLOCK_ROWS or size >= budget().block // 2:
            yield held[0].followed_by(*held[1:])
            held, rows, size = [], 0, 0
    if held:
        yield held[0].followed_by(*held[1:])


class FolderSheet(DataSheet):
    """Opening it reads the list of the files and their footers, and no rows."""

    def __init__(self, location: Location, place: str, options: ReadOptions) -> None:
        super().__init__(Path(location.name).stem, place, [], options)
        self.location, self.parts = location, _parts_of(location, place, self.notice)
        filled = [part for part in self.parts if part.offsets[-1]]
        befores = accumulate((part.offsets[-1] for part in filled), initial=0)
        stretches = [PartRows(part, before, 0, part.offsets[-1]) for part, before in zip(filled, befores, strict=False)]
        self.source = PartsSource(_all_columns(filled or self.parts), stretches)
        self.sources = [self.source]


def _parts_of(folder: Location, place: str, notice: Callable[[str], None]) -> list[Part]:
    names = list_parts(folder, place, notice)
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE if folder.is_remote else 1) as pool:
        return list(pool.map(partial(_part, folder, place), names, _keys_of(names)))


def _part(folder: Location, place: str, name: str, keys: Mapping[str, Scalar]) -> Part:
    location, place = (folder / name, f"{place.rstrip('/')}/{name}") if name else (folder, place)
    with location.errors("read", place):
        stamp = location.stamp()
    with opened_parquet(location, place) as file:
        schema, groups = file.schema_arrow, list(map(file.metadata.row_group, range(file.metadata.num_row_groups)))
    textless = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_temporal)
    texts = {field.name for field in schema if not any(is_kind(field.type) for is_kind in textless)}
    offsets = tuple(accumulate((group.num_rows for group in groups), initial=0))
    return Part(name, location, place, stamp, tuple(schema.names), frozenset(texts | keys.keys()), offsets, keys)


def _keys_of(names: list[str]) -> list[dict[str, Scalar]]:
    """A key is a number if all its values are plain whole numbers, so that 007 stays a code."""
    pairs = [[folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder] for name in names]
    found = [{unquote(key): None if text == _NO_VALUE else unquote(text) for key, text in own} for own in pairs]
    texts = {key for own in found for key, text in own.items() if text and not _is_whole_number(text)}
    return [{key: float(text) if text and key not in texts else text for key, text in own.items()} for own in found]


def _is_whole_number(text: str) -> bool:
    return len(text) < 16 and text.removeprefix("-").isdecimal() and str(int(text)) == text


def _all_columns(parts: Sequence[Part]) -> list[str]:
    """The first part's, and then any that only later ones have. Their order and letter case may differ."""
    names: list[str] = []
    for own in dict.fromkeys(layout for part in parts for layout in (part.columns, tuple(part.keys))):
        known = set(map(header_key, names))
        names += [name for name in own if header_key(name) not in known]
    return names
