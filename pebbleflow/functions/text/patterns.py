"""Regular expressions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.parameters import Texts, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.slow import Fails, Matrix, slow_function
from pebbleflow.functions.text.batches import each_distinct, is_constant
from pebbleflow.limits import PATTERN_SECONDS, PATTERN_SIZE, LimitError
from pebbleflow.values import NA, VALUE, Column, Scalar, arrow
from pebbleflow.values.scalars import LONGEST_TEXT

if TYPE_CHECKING:
    from regex import Match, Pattern

_ESCAPE = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\x\{([0-9a-fA-F]{1,5})\}|\\k[<{'](\w+)[>}']|\\g\{?(\d+)\}?|\\.", re.S)
_RESPELLED = {r"\Z": r"(?=\n?\Z)", r"\z": r"\Z", r"\e": r"\x1b", r"\E": "", r"\N": r"[^\n]", r"\H": r"[^\h]"}
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\\[])*\]|\{(\d{1,9})(?:,\d*)?\}|.", re.S)
# Arrow accepts these, and reads them differently.
_NOT_FOR_ARROW = re.compile(r"\{,|\\[0-9]")
_GROUP = re.compile(r"\$(?:\$|(\d{1,9}|[^\W\d]\w*)|\{(\d{1,9}|[^\W\d]\w*)\})")


def _respelled(escape: re.Match[str]) -> str:
    """One of Excel's (PCRE2's) escapes, as the regex package spells it."""
    quoted, code, name, number = escape.groups()
    if quoted is not None or code:
        return re.escape(chr(int(code, 16)) if code else quoted)
    return f"(?P={name or number})" if name or number else _RESPELLED.get(escape[0], escape[0])


def _written_out_size(pattern: str) -> int:
    """Compiling writes out each counted repeat, so nested ones multiply."""
    sizes, last = [0], 0
    for part in _PART.finditer(pattern):
        if part[0] == "(":
            sizes.append(0)
            continue
        if part[1]:
            last *= max(int(part[1]), 1)
        else:
            last = sizes.pop() if part[0] == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
        if last > PATTERN_SIZE.value:
            break
    return sum(sizes)


@lru_cache(maxsize=64)
def _compiled(pattern: str, any_case: float) -> "Pattern[str]":
    import regex

    if any_case not in (0, 1):
        raise Fails(VALUE)
    pattern = _ESCAPE.sub(_respelled, pattern)
    PATTERN_SIZE.check(_written_out_size(pattern), "")
    try:
        return regex.compile(pattern, regex.IGNORECASE if any_case else 0, cache_pattern=False)
    except (regex.error, RecursionError, ValueError, KeyError):
        raise Fails(VALUE) from None


@contextmanager
def _time_limit() -> Iterator[int]:
    """Running out is a refusal and no error value, which IFERROR would turn into a wrong result."""
    seconds = PATTERN_SECONDS.value
    try:
        yield seconds
    except (TimeoutError, MemoryError):
        raise LimitError(
            f"A regular expression could not be matched to one text within {seconds} seconds.",
            fix=f"Avoid repeats inside repeats, such as (a+)+, or raise the limit with {PATTERN_SECONDS.setting}.",
        ) from None


def _first(text: str, pattern: str, any_case: float) -> "Match[str] | None":
    with _time_limit() as seconds:
        return _compiled(pattern, any_case).search(text, timeout=seconds)


def _all(text: str, pattern: str, any_case: float) -> "list[Match[str]]":
    with _time_limit() as seconds:
        return list(_compiled(pattern, any_case).finditer(text, timeout=seconds))


def _test(text: str, pattern: str, any_case: float) -> Scalar:
    try:
        return _first(text, pattern, any_case) is not None
    except Fails as failure:
        return failure.error


@function("REGEXTEST")
def regextest(text: Texts, pattern: Texts, any_case: Wholes = default(0.0)) -> Column:
    """Whether a regular expression matches any part of a text."""
    if is_constant(pattern) and is_constant(any_case):
        sought, fold = pattern[0].as_py(), float(any_case[0])
        if not _NOT_FOR_ARROW.search(sought) and _test("", sought, fold) is not VALUE:
            # Arrow's engine takes linear time. It has no lookarounds, and agrees only on plain, single lines.
            with suppress(pa.ArrowInvalid):
                found = arrow.to_numpy(pc.match_substring_regex(text, sought, ignore_case=fold == 1))
                plain = arrow.to_numpy(pc.ascii_is_printable(text))
                others = each_distinct(
                    _test, text.filter(arrow.from_numpy(~plain)), pattern[: int((~plain).sum())], any_case[~plain]
                )
                return Column.scatter(len(text), [(plain, Column.from_booleans(found[plain])), (~plain, others)])
    return each_distinct(_test, text, pattern, any_case)


@slow_function("REGEXEXTRACT")
def regexextract(text: str, pattern: str, mode: int = 0, any_case: int = 0) -> Scalar | Matrix:
    """The first match of a regular expression, all its matches, or the groups of the first."""
    if mode not in (0, 1, 2):
        return VALUE
    if (first := _first(text, pattern, any_case)) is None:
        return NA
    if mode == 1:
        return [[match[0] for match in _all(text, pattern, any_case)]]
    return [list(first.groups(""))] if mode == 2 and first.groups() else first[0]


def _filled(replacement: str, match: "Match[str]") -> Iterator[str]:
    """The replacement's fragments, with the match's groups for $1, ${name} and the like."""
    done = 0
    for mark in _GROUP.finditer(replacement):
        yield replacement[done : mark.start()]
        done, name = mark.end(), mark[1] or mark[2]
        try:
            yield "$" if name is None else match[int(name) if name.isdecimal() else name] or ""
        except IndexError:
            raise Fails(VALUE) from None
    yield replacement[done:]


@slow_function("REGEXREPLACE")
def regexreplace(text: str, pattern: str, replacement: str, occurrence: int = 0, any_case: int = 0) -> Scalar:
    """A text with every match of a regular expression replaced, or just one of them."""
    matches = _all(text, pattern, any_case)
    if occurrence:
        matches = [matches[occurrence - (occurrence > 0)]] if abs(occurrence) <= len(matches) else []
    result, done = "", 0
    for match in matches:
        result, done = result + text[done : match.start()], match.end()
        for fragment in _filled(replacement, match):
            result += fragment
            if len(result) > LONGEST_TEXT:
                return VALUE
    result += text[done:]
    return result if len(result) <= LONGEST_TEXT else VALUE
