"""Formatted texts are put together from fragments.

A fragment is a matrix of UTF-8 bytes with a row for each value, or one row for all. A zero byte is nothing, so
rows of unequal length need no loop.
"""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pebbleflow.functions.maths.rounding import round_half_away
from pebbleflow.values import Floats, Ints, Mask, segments

Fragment: TypeAlias = NDArray[Any]

# What each placeholder shows when it has no digit.
_PADDING = {"0": ord("0"), "?": ord(" "), "#": 0}
_POWERS_OF_TEN = 10 ** np.arange(19, dtype=np.int64)
_LARGEST_EXACT_POWER = 22


def literals(texts: Sequence[str]) -> Fragment:
    encoded = np.array([text.encode("utf-8", "replace") for text in texts], "S")
    return encoded.view(np.uint8).reshape(len(texts), -1)


def literal(text: str) -> Fragment:
    return literals([text])


def only(fragment: Fragment, where: Mask) -> Fragment:
    return fragment * where[:, None]


def padding(placeholder: str) -> np.uint8:
    return np.uint8(_PADDING[placeholder])


def assemble(fragments: Sequence[Fragment], count: int) -> pa.Array:
    matrix = np.hstack(
        [np.broadcast_to(fragment, (count, fragment.shape[1])) for fragment in [literal(""), *fragments]]
    )
    used = matrix != 0
    offsets = segments.offsets_of(np.count_nonzero(used, axis=1)).astype(np.int32)
    return pa.Array.from_buffers(pa.string(), count, [None, pa.py_buffer(offsets), pa.py_buffer(matrix[used])])


class Digits:
    """The decimal digits of whole numbers: `leading`, followed by so many zeros. Position 0 is the last digit."""

    def __init__(self, leading: Ints, zeros: Ints | int = 0) -> None:
        self._leading, self._zeros = leading, zeros
        self.counts: Ints = np.searchsorted(_POWERS_OF_TEN, leading, "right") + zeros * (leading > 0)

    @staticmethod
    def rounded(sizes: Floats, places: Ints | int) -> "Digits":
        """Of numbers that are not negative, with the point moved right. Like Excel, it keeps 15 digits."""
        moves = np.atleast_1d(places).astype(np.float64)
        with np.errstate(all="ignore"):
            scaled = np.rint(round_half_away(sizes, moves) * 10.0**moves)
        is_plain = (scaled < 1e15) & (np.abs(moves) <= _LARGEST_EXACT_POWER)
        leading = np.where(is_plain, scaled, 0).astype(np.int64)
        if is_plain.all():
            return Digits(leading)
        zeros, moves = np.zeros(len(sizes), np.int64), np.broadcast_to(moves, len(sizes))
        for lane in np.flatnonzero(~is_plain):
            exact = Decimal(f"{sizes[lane]:.14e}").scaleb(int(moves[lane]))
            zeros[lane] = extra = max(exact.adjusted() - 14, 0)
            leading[lane] = int(exact.scaleb(-extra).to_integral_value(ROUND_HALF_UP))
        return Digits(leading, zeros)

    def at(self, position: Ints | int) -> Ints:
        inner = np.asarray(position - self._zeros, np.int64)
        shifted = self._leading // _POWERS_OF_TEN.take(inner, mode="clip")
        return (shifted - shifted // 10 * 10) * (inner >= 0)

    def shown(self, position: int, placeholder: str, significant: Mask) -> Fragment:
        digits = self.at(position).astype(np.uint8) + np.uint8(ord("0"))
        return np.where(significant, digits, padding(placeholder))[:, None]


def whole_number(numbers: Ints, width: int) -> list[Fragment]:
    """With zeros in front, up to this width."""
    digits = Digits(numbers)
    positions = reversed(range(max(width, int(digits.counts.max()))))
    return [digits.shown(at, "0" if at < width else "#", at < digits.counts) for at in positions]
