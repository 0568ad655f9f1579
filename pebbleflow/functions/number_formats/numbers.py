"""Sections that show a number: plain, scientific, as a fraction, or General."""

from decimal import ROUND_HALF_UP, Decimal
from itertools import takewhile

import numpy as np

from pebbleflow.functions.maths.rounding import round_half_away
from pebbleflow.functions.number_formats.codes import COMMA, PERCENT, POINT, SLASH, BadFormat, Kind, Token
from pebbleflow.functions.number_formats.fragments import Digits, Fragment, literal, literals, only, padding
from pebbleflow.values import Floats, Ints, Mask

_GENERAL_WIDTH = 11
_LONGEST_DENOMINATOR = 7


def number_fragments(tokens: list[Token], sizes: Floats) -> tuple[list[Fragment], Mask]:
    """The fragments for numbers that are not negative, and which of them show as more than zero."""
    kinds = [token.kind for token in tokens]
    if Kind.GENERAL in kinds or Kind.TEXT in kinds:
        shown = general(sizes)
        return [shown if t.kind in (Kind.GENERAL, Kind.TEXT) else literal(t.text) for t in tokens], sizes > 0
    if Kind.DIGIT not in kinds:
        return _as_written(tokens), sizes > 0
    tokens, grouped, power = _without_commas(tokens)
    if any(token.kind is Kind.EXPONENT for token in tokens):
        return _scientific(tokens, sizes, grouped), sizes > 0
    if SLASH in tokens:
        return _fraction(tokens, sizes * 10.0**power, grouped)
    digits = Digits.rounded(sizes, _decimals(tokens) + power)
    return _fixed(tokens, digits, grouped), digits.counts > 0


def shown_sizes(tokens: list[Token], sizes: Floats) -> Floats:
    """Numbers that are not negative, rounded as a section with digits shows them."""
    tokens, _, power = _without_commas(tokens)
    if (split := next((at for at, token in enumerate(tokens) if token.kind is Kind.EXPONENT), None)) is not None:
        places = _decimals(tokens[:split]) - _exponents(tokens[:split], sizes)
        return round_half_away(sizes, places.astype(np.float64))
    if SLASH in tokens:
        wholes, numerators, denominators = _mixed_numbers(_under_slash(tokens)[1], sizes * 10.0**power)
        return (wholes + numerators / denominators) / 10.0**power
    return round_half_away(sizes, _decimals(tokens) + power)


def general(sizes: Floats) -> Fragment:
    distinct, codes = np.unique(sizes, return_inverse=True)
    return literals([_general(size) for size in distinct.tolist()])[codes]


def _general(size: float) -> str:
    exact = Decimal(f"{size:.15g}")
    power = exact.adjusted()
    if -4 <= power < _GENERAL_WIDTH:
        step = Decimal(1).scaleb(-max(_GENERAL_WIDTH - 2 - max(power, 0), 0))
        exact = exact.quantize(step, ROUND_HALF_UP)
    if len(plain := f"{exact.normalize():f}") <= _GENERAL_WIDTH:
        return plain
    short = exact.quantize(Decimal(1).scaleb(power - (5 if abs(power) < 100 else 4)), ROUND_HALF_UP)
    return f"{short.scaleb(-short.adjusted()).normalize():f}E{short.adjusted():+03d}"


def _as_written(tokens: list[Token]) -> list[Fragment]:
    return [literal(token.text) for token in tokens]


def _placeholders(tokens: list[Token]) -> list[int]:
    return [index for index, token in enumerate(tokens) if token.kind is Kind.DIGIT]


def _decimals(tokens: list[Token]) -> int:
    return len(_placeholders(tokens[tokens.index(POINT) :])) if POINT in tokens else 0


def _without_commas(tokens: list[Token]) -> tuple[list[Token], bool, int]:
    """Also whether thousands are grouped, and the power of ten by which commas and percent signs scale."""
    kept: list[Token] = []
    grouped, power = False, 2 * tokens.count(PERCENT)
    for index, token in enumerate(tokens):
        if token != COMMA or not kept or not (kept[-1].kind is Kind.DIGIT or kept[-1] == POINT):
            kept.append(token)
        elif next((later.kind for later in tokens[index:] if later != COMMA), None) is Kind.DIGIT:
            grouped |= POINT not in kept
        else:
            power -= 3
    return kept, grouped, power


def _fixed(tokens: list[Token], digits: Digits, grouped: bool) -> list[Fragment]:
    point = tokens.index(POINT) if POINT in tokens else len(tokens)
    before, position = tokens[:point], _decimals(tokens)
    fragments = _integer(
        before if _placeholders(before) else [*before, Token(Kind.DIGIT, "#")], digits, position, grouped
    )
    after: list[Fragment] = []
    significant, position = np.zeros(len(digits.counts), bool), 0
    for token in reversed(tokens[point:]):
        if token.kind is Kind.DIGIT:
            significant = significant | (digits.at(position) != 0)
            after.append(digits.shown(position, token.text, significant))
            position += 1
        else:
            after.append(literal(token.text))
    return fragments + after[::-1]


def _integer(tokens: list[Token], digits: Digits, units: int = 0, grouped: bool = False) -> list[Fragment]:
    """The digits from position `units` up. The first placeholder takes all those that have none."""
    places = _placeholders(tokens)
    extra = max(int(digits.counts.max()) - units - len(places), 0)
    position, fragments = len(places) + extra, []
    for token in [*tokens[: places[0]], *[Token(Kind.DIGIT, "#")] * extra, *tokens[places[0] :]]:
        if token.kind is not Kind.DIGIT:
            fragments.append(literal(token.text))
            continue
        position -= 1
        fragments.append(shown := digits.shown(units + position, token.text, units + position < digits.counts))
        if grouped and position and position % 3 == 0:
            fragments.append(np.where(shown >= ord("0"), np.uint8(ord(",")), shown))
    return fragments


def _scientific(tokens: list[Token], sizes: Floats, grouped: bool) -> list[Fragment]:
    split = next(index for index, token in enumerate(tokens) if token.kind is Kind.EXPONENT)
    mantissa, mark, exponent = tokens[:split], tokens[split].text, tokens[split + 1 :]
    if not _placeholders(exponent):
        raise BadFormat
    decimals, powers = _decimals(mantissa), _exponents(mantissa, sizes)
    signs = literals(["+" if mark[1] == "+" else "", "-"])[(powers < 0).astype(np.int64)]
    fragments = _fixed(mantissa, Digits.rounded(sizes, decimals - powers), grouped)
    return [*fragments, literal(mark[0]), signs, *_integer(exponent, Digits(np.abs(powers)))]


def _exponents(mantissa: list[Token], sizes: Floats) -> Ints:
    decimals = _decimals(mantissa)
    width = len(_placeholders(mantissa)) - decimals
    # With several places before the point, the exponent is a multiple of their count, as in ##0.0E+0.
    step = max(width, 1)
    powers = np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(np.int64) // step * step + (width == 0)
    powers += step * (Digits.rounded(sizes, decimals - powers).counts > width + decimals)
    return powers * (sizes > 0)


def _under_slash(tokens: list[Token]) -> tuple[int, str]:
    """Where a fraction's denominator starts, and its digits or placeholders."""
    slash = tokens.index(SLASH)
    start = next((index for index, token in enumerate(tokens) if index > slash and token.text != " "), len(tokens))
    under = "".join(t.text for t in takewhile(lambda t: t.kind is Kind.DIGIT or t.text.isdecimal(), tokens[start:]))
    if not under:
        raise BadFormat
    return start, under


def _is_stated(under: str) -> bool:
    return under.isdecimal() and 0 < int(under) < 10**_LONGEST_DENOMINATOR


def _mixed_numbers(under: str, sizes: Floats) -> tuple[Floats, Ints, Ints]:
    """The whole parts, numerators and denominators."""
    wholes = np.floor(sizes)
    if _is_stated(under):
        denominators = np.full(len(sizes), int(under))
        numerators = np.floor((sizes - wholes) * denominators + 0.5).astype(np.int64)
    else:
        numerators, denominators = _nearest_fraction(sizes - wholes, 10 ** min(len(under), _LONGEST_DENOMINATOR) - 1)
    return wholes + (numerators == denominators), numerators % denominators, denominators


def _fraction(tokens: list[Token], sizes: Floats, grouped: bool) -> tuple[list[Fragment], Mask]:
    slash = tokens.index(SLASH)
    places = _placeholders(tokens[:slash])
    start, under = _under_slash(tokens)
    if not places or POINT in tokens or not np.isfinite(sizes).all():
        raise BadFormat
    top = places[-1]
    while top - 1 in places:
        top -= 1
    is_mixed = top > places[0]
    wholes, numerators, denominators = _mixed_numbers(under, sizes)

    below = [literal(under)] if _is_stated(under) else _denominator(under, denominators)
    between, after = _as_written(tokens[slash:start]), _as_written(tokens[start + len(under) :])
    nonzero = (wholes > 0) | (numerators > 0)
    if not is_mixed:
        above = Digits.rounded(np.minimum(wholes * denominators + numerators, np.finfo(float).max), 0)
        return [*_integer(_ending_in_zero(tokens[:slash]), above), *between, *below, *after], nonzero
    # With no fraction left, spaces stand in its place, and the whole part shows even when it is 0.
    bare, digits = numerators == 0, Digits.rounded(wholes, 0)
    fraction = [*_integer(tokens[top:slash], Digits(numerators)), *between, *below]
    if tokens[places[-1]].text != "0":
        blank = padding("?" if "?" in under or tokens[places[-1]].text == "?" else "#")
        fraction = [np.where(bare[:, None], blank * (fragment != 0), fragment) for fragment in fraction]
    usual, zeroed = (_integer(part, digits, 0, grouped) for part in (tokens[:top], _ending_in_zero(tokens[:top])))
    whole = [np.where(bare[:, None], a, b) for a, b in zip(zeroed, usual, strict=True)]
    return [*whole, *fraction, *after], nonzero


def _ending_in_zero(tokens: list[Token]) -> list[Token]:
    last = _placeholders(tokens)[-1]
    return [*tokens[:last], Token(Kind.DIGIT, "0"), *tokens[last + 1 :]]


def _denominator(placeholders: str, denominators: Ints) -> list[Fragment]:
    """Zeros pad it on the left, and spaces on the right."""
    digits = Digits(denominators)
    fragments = _integer([Token(Kind.DIGIT, "0" if mark == "0" else "#") for mark in placeholders], digits)
    spaces = [only(literal(" "), digits.counts <= at) for at, mark in enumerate(placeholders) if mark == "?"]
    return fragments + spaces


def _nearest_fraction(parts: Floats, largest: int) -> tuple[Ints, Ints]:
    """As Excel finds it: the last convergent of the continued fraction whose denominator fits."""
    earlier, latest = np.zeros((2, 2, len(parts)))
    earlier[0] = latest[1] = 1
    going = np.ones(len(parts), bool)
    while (going := going & (parts > 0.5 / largest)).any():
        inverse = 1 / np.where(going, parts, 1)
        terms = np.floor(inverse + 1e-9)
        following = terms * latest + earlier
        going &= following[1] <= largest
        earlier, latest, parts = latest, np.where(going, following, latest), inverse - terms
    return latest[0].astype(np.int64), latest[1].astype(np.int64)
