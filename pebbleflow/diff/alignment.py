"""Finds which rows, columns and sheets of one workbook became which of another, and whose references followed."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from operator import eq

from pebbleflow.formula.text import COLUMN, QUOTED_OR_BRACKETED, ROW, STRING, as_typed
from pebbleflow.values.addresses import column_number
from pebbleflow.workbook.model import Cell, Position, Sheet, Workbook

# Ways of telling a line from the others, the strictest first.
Keys = tuple[Hashable, ...]
Pairs = list[tuple[int, int]]
REFERENCE = re.compile(
    rf"(?<![\w.$\\])(?:(?P<sheet>'(?:[^']|'')*'|[\w.]+)!)?"
    rf"(?P<area>{COLUMN}{ROW}(?::{COLUMN}{ROW})?|{COLUMN}:{COLUMN}|{ROW}:{ROW})(?![\w.(!\[])"
    rf"|{STRING}|{QUOTED_OR_BRACKETED}"
)
_LINE = re.compile(r"[A-Za-z]+|\d+")


class Axis:
    """Where each row or column went. They count from 1, and those past the used ones move with the last."""

    def __init__(self, old: Sequence[Keys], new: Sequence[Keys]) -> None:
        self._to = {a + 1: b + 1 for a, b in _align(old, new, range(len(old)), range(len(new)))}
        self._from = {b: a for a, b in self._to.items()}
        self._old, self._new, self._old_size, self._new_size = old, new, len(old), len(new)
        self.removed = [line for line in range(1, len(old) + 1) if line not in self._to]
        self.added = [line for line in range(1, len(new) + 1) if line not in self._from]

    def to_new(self, line: int, from_end: bool = False) -> int | None:
        """Lining up `from_end` gives another answer only where the lines' contents do not settle it."""
        to = self._to_from_end if from_end else self._to
        return to.get(line) if line <= self._old_size else line + self._new_size - self._old_size

    @cached_property
    def _to_from_end(self) -> dict[int, int]:
        pairs = _align(self._old[::-1], self._new[::-1], range(self._old_size), range(self._new_size))
        return {self._old_size - a: self._new_size - b for a, b in pairs}

    def left_of(self, first: int, last: int) -> list[int]:
        """Where those of the lines went that were not deleted."""
        return [to for line in range(first, last + 1) if (to := self.to_new(line))]

    def to_old(self, line: int) -> int | None:
        return self._from.get(line) if line <= self._new_size else line + self._old_size - self._new_size

    def agrees(self, old: int, new: int) -> bool:
        """Whether a reference to `old` became one to `new` by itself."""
        return self.to_new(old) == new or (old == new > max(self._old_size, self._new_size))


class SheetMatch:
    """A sheet in two versions, with its rows and columns lined up."""

    def __init__(self, old: Sheet, new: Sheet) -> None:
        self.old, self.new = old, new
        before, after = _contents(old), _contents(new)
        self.columns = Axis(_line_keys(before, 1), _line_keys(after, 1))
        removed, added = set(self.columns.removed), set(self.columns.added)
        self.rows = Axis(
            _line_keys({at: content for at, content in before.items() if at[1] not in removed}, 0),
            _line_keys({at: content for at, content in after.items() if at[1] not in added}, 0),
        )

    def to_new(self, position: Position, from_end: bool = False) -> Position | None:
        row, column = self.rows.to_new(position[0], from_end), self.columns.to_new(position[1], from_end)
        return (row, column) if row and column else None

    def to_old(self, position: Position) -> Position | None:
        row, column = self.rows.to_old(position[0]), self.columns.to_old(position[1])
        return (row, column) if row and column else None


def match_sheets(old: Workbook, new: Workbook) -> list[SheetMatch]:
    """By name; one that is left over was renamed if most of what it holds is on another."""
    unmatched = {sheet.name.casefold(): sheet for sheet in old.sheets}
    partners = {sheet.name: unmatched.pop(sheet.name.casefold(), None) for sheet in new.sheets}
    held = {key: set(_contents(sheet).values()) for key, sheet in unmatched.items()}
    for sheet in new.sheets:
        if partners[sheet.name] is None and unmatched:
            own = set(_contents(sheet).values())
            share, key = max((len(own & held[key]) / max(len(own | held[key]), 1), key) for key in unmatched)
            partners[sheet.name] = unmatched.pop(key) if share >= 0.5 else None
    return [SheetMatch(partner, sheet) for sheet in new.sheets if (partner := partners[sheet.name])]


def _contents(sheet: Sheet) -> dict[Position, Hashable]:
    return {at: content_of(sheet.cells[at]) for at in sorted(sheet.cells) if not sheet.cells[at].spilled}


def content_of(cell: Cell) -> Hashable:
    return (skeleton(cell.formula.text),) if cell.formula else cell.value


def _line_keys(contents: dict[Position, Hashable], axis: int) -> list[Keys]:
    """For each row (axis 0) or column: all that it holds, its first text, and its formulas."""
    lines = defaultdict(list)
    for position, content in contents.items():
        lines[position[axis]].append(content)
    keys: dict[int, Keys] = {
        number: (
            tuple(line),
            next((content for content in line if isinstance(content, str)), None),
            frozenset(content for content in line if isinstance(content, tuple)),
        )
        for number, line in lines.items()
    }
    return [keys.get(number, ((), (), ())) for number in range(1, max(lines, default=0) + 1)]


def _align(old: Sequence[Keys], new: Sequence[Keys], olds: range, news: range, level: int = 0) -> Pairs:
    """Pair the lines that one key settles, and try the next key between them. What is left pairs in order."""
    in_order = list(zip(olds, news, strict=False))
    if not in_order or level == len(old[0]):
        return in_order
    anchors = _anchors([old[a][level] for a in olds], [new[b][level] for b in news])
    if len(olds) == len(news) and sum(old[a][level] == new[b][level] for a, b in in_order) > len(anchors):
        return in_order
    # An inserted row changes every column, and may by chance make one look like its neighbour did.
    are_alike = len(olds) == len(news) and all(old[a][1:] == new[b][1:] for a, b in in_order)
    if are_alike and 2 * len(anchors) <= len(olds):
        return in_order
    fixed = [(olds[a], news[b]) for a, b in anchors]
    pairs = list(fixed)
    for (a, b), (next_a, next_b) in pairwise([(olds.start - 1, news.start - 1), *fixed, (olds.stop, news.stop)]):
        pairs += _align(old, new, range(a + 1, next_a), range(b + 1, next_b), level + 1)
    return pairs


def _anchors(old: list[Hashable], new: list[Hashable]) -> Pairs:
    """The common start and end, and between them the keys that each side has once. difflib would be quadratic."""
    head = _common(old, new)
    tail = _common(reversed(old[head:]), reversed(new[head:]))
    olds, news = range(head, len(old) - tail), range(head, len(new) - tail)
    old_counts, new_counts = Counter(old[a] for a in olds), Counter(new[b] for b in news)
    indexes = {new[b]: b for b in news if new_counts[new[b]] == 1}
    middle = _longest_rising([(a, indexes[old[a]]) for a in olds if old_counts[old[a]] == 1 and old[a] in indexes])
    return [*((i, i) for i in range(head)), *middle, *((olds.stop + i, news.stop + i) for i in range(tail))]


def _common(old: Iterable[Hashable], new: Iterable[Hashable]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _longest_rising(pairs: Pairs) -> Pairs:
    ends: list[int] = []
    lengths = []
    for _, index in pairs:
        lengths.append(length := bisect_left(ends, index))
        ends[length : length + 1] = [index]
    chain: Pairs = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


@lru_cache(maxsize=4096)
def skeleton(text: str) -> str:
    """The formula with each reference reduced to its form, such as `$#:$#`."""
    return REFERENCE.sub(lambda found: _LINE.sub("#", found["area"]) if found["area"] else found[0], as_typed(text))


class ReferenceMoves:
    """Where the cells of the old workbook went. `matches` is keyed by the old sheet's name, case folded."""

    def __init__(self, matches: Mapping[str, SheetMatch]) -> None:
        self._matches = matches

    def explain(self, old: str, new: str, home: SheetMatch | None, filled_by: int | None = None) -> bool:
        """Whether moved cells alone turn `old` into `new`, on the sheet `home`.

        A formula that is filled down has moved `filled_by` rows, and its relative rows may have moved with it.
        """
        if skeleton(old) != skeleton(new):
            return False
        old_home, new_home = (home.old.name, home.new.name) if home else ("", "")
        pairs = zip(references(old, old_home), references(new, new_home), strict=True)
        return all(self._follows(*before, *after, filled_by) for before, after in pairs)

    def _follows(self, old_sheet: str, old: str, new_sheet: str, new: str, filled_by: int | None) -> bool:
        if not (match := self._matches.get(old_sheet)):
            return (old_sheet, old) == (new_sheet, new)
        for before, after in zip(_LINE.finditer(old), _LINE.finditer(new), strict=True):
            if before[0].isdigit() and after[0].isdigit():
                a, b = int(before[0]), int(after[0])
                follows = match.rows.agrees(a, b) or (b - a == filled_by and not old[: before.start()].endswith("$"))
            else:
                is_column = before[0].isalpha() and after[0].isalpha()
                follows = is_column and match.columns.agrees(column_number(before[0]), column_number(after[0]))
            if not follows:
                return False
        return match.new.name.casefold() == new_sheet


def references(text: str, home: str) -> Iterator[tuple[str, str]]:
    for found in REFERENCE.finditer(text):
        if found["area"]:
            sheet = found["sheet"] or ""
            yield (sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet or home).casefold(), found["area"]
