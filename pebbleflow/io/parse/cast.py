"""Gives a supplied column the type of its field, or says which values do not fit."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.parse import scalars, serials
from pebbleflow.io.parse.scalars import BOOLEANS, ERRORS, Readings
from pebbleflow.io.parse.vectorised import VectorisedParser
from pebbleflow.io.plain_values import date_texts, number_texts
from pebbleflow.io.source import DATED, ReadOptions
from pebbleflow.messages import say
from pebbleflow.values import (
    BOOLEAN,
    NUMBER,
    TEXT,
    CellError,
    Column,
    ColumnType,
    Field,
    Floats,
    Ints,
    Scalar,
    arrow,
    calendar,
)
from pebbleflow.values.arrow import holds_any, seem_distinct
from pebbleflow.values.calendar import LAST_SERIAL
from pebbleflow.values.coerce import to_text_column

# Past this, a float64 no longer holds every whole number.
EXACT_BELOW = 2.0**53
# The first few values mostly show how all are spelled.
_GLANCE = 64
_CODE = re.compile(r"[-+]?0[0-9]+|\+[0-9 ]+|[0-9]{16,}|[0-9]+( [0-9]+)+")
_CLOCK = re.compile(r"[0-9]+:[0-9:.]+ ?([AP]M)?", re.IGNORECASE)
_CHOOSE_MARK = say("{Pass decimal:.} or {decimal:,}.")
_CHOOSE_ORDER = say("{Pass dates:dmy} or {dates:mdy}.")
_PLAIN_NUMBER = r"^(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?)?$"
# East Asian keyboards type a full-width form of each ASCII character.
_HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_EXPECTED = {
    ColumnType.NUMBER: ("a number", "Correct it, or leave the cell empty."),
    ColumnType.DATE: ("a date that Excel can hold", "Write it like 2026-01-31, or leave the cell empty."),
    ColumnType.BOOLEAN: ("TRUE or FALSE", "Correct it, or leave the cell empty."),
}
_MEANINGS = {".": "a decimal point", ",": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}


class CastError(Exception):
    """A value that cannot be taken. Whoever knows the file turns `index` into a place."""

    def __init__(self, index: int, cause: str, fix: str) -> None:
        self.index, self.cause, self.fix = index, cause, fix


class Unreadable(CastError):
    """A value that is wrong by itself, and casts no doubt on how the rest of its column is read."""


@dataclass
class _Convention:
    """One of two ways to read a column, and the value that showed which (none if the user said)."""

    read: Callable[[str], Readings]
    # Of some texts, enough to show the convention if any does.
    telling: Callable[[pa.Array], list[str]]
    fix: str
    choice: str | None
    shown_by: str = ""

    def learn(self, arrays: Iterable[pa.Array]) -> None:
        if self.choice is None:
            for text in chain.from_iterable(map(self.telling, map(_half_width, arrays))):
                if len(readings := self.read(text)) == 1:
                    self.choice, self.shown_by = next(iter(readings)), text
                    return


class ColumnTyper:
    """Types one column, a block at a time.

    `whole_column` gives the texts of the whole column and `neighbours` those of the file's other columns of
    numbers. They are read only if a block cannot tell how to read its own values.
    """

    def __init__(
        self,
        field: Field,
        options: ReadOptions,
        point_is_usual: bool = True,
        whole_column: Callable[[], Iterable[pa.Array]] = tuple,
        neighbours: Callable[[], Iterable[pa.Array]] = tuple,
    ) -> None:
        self._field, self._type, self._point_is_usual = field, field.type, point_is_usual
        self._expects_commas = options.decimal == "," or not point_is_usual
        self._whole_column, self._neighbours = whole_column, neighbours
        self._marks = _Convention(scalars.read_number, _telling_numbers, _CHOOSE_MARK, options.decimal)
        self._order = _Convention(scalars.read_date, _telling_dates, _CHOOSE_ORDER, options.dates)
        self._unreadable: list[Unreadable] = []

    @property
    def evidence(self) -> list[str]:
        """The texts that have shown how the column's numbers and dates are written."""
        return [convention.shown_by for convention in (self._marks, self._order) if convention.shown_by]

    def primed(self, evidence: Sequence[str]) -> Self:
        """Having learnt from what was found in other pieces of the column."""
        for convention in (self._marks, self._order):
            convention.learn(arrow.strings([text]) for text in evidence)
        return self

    def typed(self, cells: Column) -> Column:
        column, unreadable = self.sifted(cells)
        if unreadable:
            raise unreadable[0]
        return column

    def sifted(self, cells: Column) -> tuple[Column, list[Unreadable]]:
        """The column with #VALUE! for each unreadable value, and those values in order. A CastError is raised."""
        if not len(cells):
            return cells, []
        self._unreadable = []
        if isinstance(cells.kinds, int):
            column = self._of_kind(cells, cells.kinds, np.arange(len(cells)))
        else:
            kinds = {k: np.flatnonzero(cells.kinds == k) for k in np.flatnonzero(np.bincount(cells.kinds)).tolist()}
            parts = [(at, self._of_kind(cells.take(at), kind, at)) for kind, at in kinds.items()]
            column = Column.scatter(len(cells), parts)
        if self._unreadable:
            wrong = np.zeros(len(cells), bool)
            wrong[[problem.index for problem in self._unreadable]] = True
            column = column.with_error(CellError.VALUE, wrong)
        return column, sorted(self._unreadable, key=lambda problem: problem.index)

    def _of_kind(self, cells: Column, kind: int, at: Ints) -> Column:
        """`at` has the index of each of these cells in the block."""
        if kind == TEXT:
            return self._doubted(cells, self._from_texts(cells.trimmed(), at), at)
        if kind == NUMBER:
            return self._doubted(cells, self._from_numbers(cells, at), at)
        if kind == DATED:
            return self._from_numbers(cells, at)
        if kind == BOOLEAN and self._type is ColumnType.TEXT:
            return to_text_column(cells)[0]
        if kind == BOOLEAN and self._type in (ColumnType.NUMBER, ColumnType.DATE):
            self._unreadable += map(self._refusal, at.tolist(), (str(value).upper() for value in cells.to_list()))
        return cells

    def _doubted(self, cells: Column, typed: Column, at: Ints) -> Column:
        """Gives `typed`, and notes each plain number of `cells` that may be no serial number."""
        if not (doubtful := serials.may_be_in_doubt(typed.data, self._field)).any():
            return typed
        rows = np.flatnonzero(doubtful & typed.mask(NUMBER))
        doubts: dict[Scalar, tuple[str, str] | None] = {}
        for row, given in zip(rows.tolist(), cells.take(rows).to_list(), strict=True):
            if given not in doubts:
                word = given.strip().translate(_HALF_WIDTH) if isinstance(given, str) else f"{given:.15g}"
                doubts[given] = None if scalars.read_date(word) else serials.doubt_about(word, typed.data[row])
            if doubt := doubts[given]:
                self._unreadable.append(Unreadable(int(at[row]), *doubt))
        return typed

    def _from_numbers(self, cells: Column, at: Ints) -> Column:
        numbers, is_dated = cells.data, cells.only(DATED)
        wrong = np.isinf(numbers)
        if is_dated or self._type is ColumnType.DATE:
            wrong |= numbers < 0
        if self._type is ColumnType.BOOLEAN:
            wrong |= (numbers != 0) & (numbers != 1)
        if wrong.any():
            for index, number in zip(at[wrong].tolist(), numbers[wrong].tolist(), strict=True):
                self._unreadable.append(self._number_refusal(index, number, is_dated))
            numbers = np.where(wrong, 0.0, numbers)
        if self._type is ColumnType.TEXT:
            return Column.from_strings(date_texts(numbers)) if is_dated else _as_shown(numbers)
        if self._type is ColumnType.BOOLEAN:
            return Column(numbers, BOOLEAN)
        if self._type is ColumnType.DATE and (numbers >= LAST_SERIAL + 1).any():
            return self._from_texts(Column.from_strings(number_texts(numbers)), at)  # Such as 20260131.
        return Column(numbers)

    def _from_texts(self, cells: Column, at: Ints) -> Column:
        # Arrow is slow to fail, as it tries every value.
        is_worth_trying = len(cells.texts) <= _GLANCE or self._plain(cells.texts[:_GLANCE]) is not None
        if is_worth_trying and (plain := self._plain(cells.texts)) is not None:
            return _by_row(plain, cells)
        if self._type is ColumnType.TEXT and (len(cells) == 1 or seem_distinct(cells.texts)):
            return _by_row(_kept_as_text(cells.texts), cells)
        if self._type not in (ColumnType.NUMBER, ColumnType.DATE):
            return self._one_by_one(cells, at)
        numbers = self._by_shape(cells.texts)[cells.text_codes()]
        if not len(rest := np.flatnonzero(unread := np.isnan(numbers))):
            return Column(numbers)
        others = self._one_by_one(cells.take(rest).trimmed(), at[rest])
        return Column.scatter(len(cells), [(~unread, Column(numbers[~unread])), (rest, others)])

    def _by_shape(self, texts: pa.Array) -> Floats:
        if self._type is ColumnType.NUMBER:
            self._marks.learn([texts[:_GLANCE]])
            return VectorisedParser(texts).numbers(self._marks.choice)
        self._order.learn([texts[:_GLANCE]])
        coded = texts.dictionary_encode()
        return VectorisedParser(coded.dictionary).dates(self._order.choice)[arrow.to_numpy(coded.indices)]

    def _one_by_one(self, cells: Column, at: Ints) -> Column:
        coded = cells.texts.dictionary_encode()
        texts, codes = coded.dictionary, arrow.to_numpy(coded.indices)[cells.text_codes()]
        if self._type is ColumnType.TEXT:
            return _kept_as_text(texts).take(codes)
        # Only the texts in use count, and in the order of their rows, so that the first bad value is the one named.
        first_rows = np.full(len(texts), len(codes))
        first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
        spelled = texts.to_pylist()
        values: list[Scalar] = [None] * len(texts)
        refused: dict[int, tuple[str, str]] = {}
        for code in np.argsort(first_rows)[: np.count_nonzero(first_rows < len(codes))].tolist():
            try:
                values[code] = self._value(spelled[code], int(at[first_rows[code]]), texts)
            except Unreadable as problem:
                refused[code] = problem.cause, problem.fix
        wrong = np.isin(codes, list(refused))
        for index, code in zip(at[wrong].tolist(), codes[wrong].tolist(), strict=True):
            self._unreadable.append(Unreadable(index, *refused[code]))
        return Column.from_list(values).take(codes)

    def _plain(self, texts: pa.Array) -> Column | None:
        """The values, if all are empty or spelled as programs spell them. Then Arrow reads them at once."""
        if self._type in (ColumnType.TEXT, ColumnType.BOOLEAN):
            return None
        if self._type is ColumnType.ANY and not pc.all(pc.match_substring_regex(texts, _PLAIN_NUMBER)).as_py():
            return None
        filled = arrow.to_numpy(pc.binary_length(texts)) > 0
        if not filled.all():
            texts = texts.filter(arrow.from_numpy(filled))
        try:
            numbers = _plain_dates(texts) if self._type is ColumnType.DATE else self._plain_numbers(texts)
        except pa.ArrowInvalid:
            return None
        if numbers is None:
            return None
        return Column(numbers) if filled.all() else Column.scatter(len(filled), [(filled, Column(numbers))])

    def _plain_numbers(self, texts: pa.Array) -> Floats | None:
        marks = self._marks
        if marks.choice is None and holds_any(texts, b".,"):
            marks.learn([texts])
        if marks.choice != "." and holds_any(texts, b"."):
            return None
        if marks.choice == ",":
            texts = pc.replace_substring(texts, ",", ".")
        numbers = arrow.to_numpy(texts.cast(pa.float64()))
        return numbers + 0.0 if (np.abs(numbers) < EXACT_BELOW).all() else None

    def _value(self, text: str, index: int, nearby: pa.Array) -> Scalar:
        if not (word := text.strip().translate(_HALF_WIDTH)):
            return text if text and self._type is ColumnType.ANY else None
        if word in ERRORS:
            return ERRORS[word]
        value: Scalar
        if self._type is ColumnType.BOOLEAN:
            value = BOOLEANS.get(word.lower())
        elif self._type is ColumnType.NUMBER:
            value = self._read(self._marks, word, index, nearby)
            if value is None and _CLOCK.fullmatch(word):
                value = self._read(self._order, word, index, nearby)
        elif self._type is ColumnType.DATE:
            value = self._date(word, index, nearby)
        else:
            value = self._as_it_comes(text, word, index, nearby)
        if value is None:
            raise self._refusal(index, word)
        return value

    def _date(self, word: str, index: int, nearby: pa.Array) -> float | None:
        if (serial := self._read(self._order, word, index, nearby)) is not None:
            return serial
        if re.fullmatch(r"[0-9]{1,7}([.,][0-9]+)?", word):
            serial = float(word.replace(",", "."))
        return serial if serial is not None and serial < LAST_SERIAL + 1 else None

    def _as_it_comes(self, text: str, word: str, index: int, nearby: pa.Array) -> Scalar:
        if word.upper() in ("TRUE", "FALSE"):
            return word.upper() == "TRUE"
        # Where points are usual, 1,2 is more likely a list than a number.
        is_list = "," in word and not self._expects_commas and list(scalars.read_number(word)) == [","]
        if not is_list and not _CODE.fullmatch(word):
            for convention in (self._marks, self._order):
                if (value := self._read(convention, word, index, nearby)) is not None:
                    return value
        return text

    def _read(self, convention: _Convention, word: str, index: int, nearby: pa.Array) -> float | None:
        readings = convention.read(word)
        if not readings or (len(readings) == 2 and len(set(readings.values())) == 1):
            return next(iter(readings.values()), None)
        if convention.choice is None:
            self._settle(convention, word, index, nearby)
        if convention.choice in readings:
            return readings[convention.choice]
        found, expected = _MEANINGS[next(iter(readings))], _MEANINGS[str(convention.choice)]
        other = f'"{convention.shown_by}" has' if convention.shown_by else "the column is read with"
        # Unless the user said which way is right, the value that showed it may be the wrong one.
        kind = CastError if convention.shown_by else Unreadable
        raise kind(index, f'"{word}" has {found}, but {other} {expected}.', "Write them all the same way.")

    def _settle(self, convention: _Convention, word: str, index: int, nearby: pa.Array) -> None:
        convention.learn(chain([arrow.strings([word]), nearby], self._whole_column()))
        if convention is self._marks:
            convention.learn(self._neighbours())
            # Money seldom has three decimals, so $1.234 is in doubt in any file.
            if convention.choice is None and self._point_is_usual and "," not in word and not scalars.is_money(word):
                convention.choice, convention.shown_by = ".", word
        if convention.choice is None:
            first, second = (_MEANINGS[choice] for choice in convention.read(word))
            cause = f'"{word}" can be read with {first} or with {second}, and no other value shows which.'
            raise CastError(index, cause, convention.fix)

    def _number_refusal(self, index: int, number: float, is_dated: bool) -> Unreadable:
        if np.isinf(number):
            return Unreadable(index, "Excel has no infinite numbers.", "Correct it, or leave it empty.")
        if is_dated and number < 0:
            return Unreadable(index, "Excel has no dates before 1900.", "Correct it, or leave it empty.")
        return self._refusal(index, f"{number:.15g}")

    def _refusal(self, index: int, word: str) -> Unreadable:
        shown = word if len(word) <= 60 else word[:57] + "..."
        if self._type is ColumnType.NUMBER and scalars.is_too_long(word):
            fix = "If it is an identifier, make the column text in the pebble's sample. Otherwise round it."
            return Unreadable(index, f'"{shown}" has more digits than a number in Excel can hold.', fix)
        expected, fix = _EXPECTED[self._type]
        return Unreadable(index, f'"{shown}" is not {expected}.', fix)


def _by_row(values: Column, cells: Column) -> Column:
    """`values` has one for each of the cells' texts."""
    return values if cells.follows_its_texts() else values.take(cells.text_codes())


def _half_width(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, "０".encode()[:1]):
        return texts
    return arrow.strings([text.translate(_HALF_WIDTH) for text in texts.to_pylist()])


def _telling_numbers(texts: pa.Array) -> list[str]:
    return VectorisedParser(texts).examples() if holds_any(texts, b".,") else []


def _telling_dates(texts: pa.Array) -> list[str]:
    """Each day once, whatever its times."""
    return pc.replace_substring_regex(texts.unique(), r" [0-9]+:[0-9].*", "").unique().to_pylist()


def _plain_dates(texts: pa.Array) -> Floats | None:
    if holds_any(texts, b":"):
        found = calendar.from_unix(arrow.to_numpy(texts.cast(pa.timestamp("us"))), calendar.MILLISECONDS_A_DAY * 1000)
    else:
        found = calendar.from_unix(arrow.to_numpy(texts.cast(pa.date32())), 1)
    return found if (found >= 0).all() else None


def _kept_as_text(texts: pa.Array) -> Column:
    """Empty text is a blank, and the code of an error is that error, as when Excel opens the file."""
    column = Column.from_strings(texts)
    if (empty := arrow.to_numpy(pc.binary_length(texts)) == 0).any():
        column = Column.where(empty, Column.blanks(1), column)
    if holds_any(texts, b"#"):
        found = pc.coalesce(pc.index_in(texts, arrow.strings(["", *ERRORS])), arrow.scalar(0))
        column = column.with_errors(np.array([0, *(e.value for e in ERRORS.values())])[arrow.to_numpy(found)])
    return column


def _as_shown(numbers: Floats) -> Column:
    if ((numbers == np.trunc(numbers)) & (np.abs(numbers) < EXACT_BELOW)).all():
        return Column.from_strings(number_texts(numbers))
    return to_text_column(Column(numbers))[0]


def parse_value(text: str, field: Field, options: ReadOptions, place: str) -> Scalar:
    """One typed value, as for `--set`."""
    return typed_value(Column.of(text), ColumnTyper(field, options), place)


def typed_value(cell: Column, typer: ColumnTyper, place: str) -> Scalar:
    try:
        return typer.typed(cell).item()
    except CastError as problem:
        raise PebbleflowError(problem.cause, place=place, fix=problem.fix) from None
