"""Values spelled out as text, and texts respelled."""

import re
import unicodedata
from functools import cache
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pebbleflow.functions.gathering import with_scalars
from pebbleflow.functions.parameters import Array, Values, Wholes, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.slow import slow_function
from pebbleflow.functions.text.batches import Characters, each_distinct, joined, texts_unless, too_long
from pebbleflow.values import ERROR, TEXT, VALUE, CellError, Column, Mask, Scalar, arrow, segments
from pebbleflow.values.coerce import to_texts
from pebbleflow.values.scalars import LONGEST_TEXT


def _spelled(values: Column, strict: Mask) -> pa.Array:
    """Errors by their codes; and where `strict`, texts in quotes as a formula has them."""
    texts = to_texts(values)[0]
    if (failed := values.mask(ERROR)).any():
        codes = each_distinct(lambda number: str(CellError(int(number))), values.data[failed])
        texts = pc.replace_with_mask(texts, arrow.from_numpy(failed), to_texts(codes)[0])
    if (quoted := strict & values.mask(TEXT)).any():
        mark = arrow.scalar('"')
        texts = pc.if_else(
            arrow.from_numpy(quoted), joined([mark, pc.replace_substring(texts, '"', '""'), mark]), texts
        )
    return texts


@function("VALUETOTEXT", sees_errors=True)
def valuetotext(value: Values, strict: Wholes = default(0.0)) -> Column:
    """Any value as text; in the strict form, a text is put in quotes."""
    texts = _spelled(value, strict == 1)
    return texts_unless(texts, ((strict != 0) & (strict != 1)) | too_long(Characters(texts).lengths))


@function("ARRAYTOTEXT", sees_errors=True)
def arraytotext(array: Array, strict: Wholes = default(0.0)) -> Column:
    """An array's values as one text; in the strict form, as an array constant."""
    grids = array.grids()
    # Enough of a whole column's unused rows to overfill a cell will do.
    grids, (form,) = with_scalars(grids.padded(grids.heights + LONGEST_TEXT + 2), strict)
    owner, braces = grids.owners, form == 1
    positions = segments.spans(0, grids.sizes)
    choice = np.where(positions == 0, 0, np.where(braces[owner], 2 + (positions % grids.widths[owner] == 0), 1))
    marks = arrow.strings(["", ", ", ",", ";"]).take(arrow.from_numpy(choice))
    fragments = joined([marks, _spelled(grids.packed, braces[owner])])
    invalid = too_long(segments.sums(Characters(fragments).lengths, owner, grids.count) + 2 * braces)
    texts = pc.binary_join(pa.LargeListArray.from_arrays(arrow.from_numpy(grids.offsets), fragments), arrow.scalar(""))
    texts = pc.if_else(arrow.from_numpy(braces), joined([arrow.scalar("{"), texts, arrow.scalar("}")]), texts)
    return grids.per_lane(texts_unless(texts, invalid | (~braces & (form != 0))))


def _fitting(text: str) -> Scalar:
    return text if len(text) <= LONGEST_TEXT else VALUE


@slow_function("ENCODEURL")
def encodeurl(text: str) -> Scalar:
    """A text made safe for a web address."""
    return _fitting(quote(text, safe="").replace("~", "%7E"))


@cache
def _widenings() -> dict[str, str]:
    """Half-width letters and katakana, with their full-width forms. A voiced kana is two characters at half width."""
    kana = [chr(code) for code in range(0xFF61, 0xFF9E)]
    forms = {half: unicodedata.normalize("NFKC", half) for k in kana for half in (k, k + "ﾞ", k + "ﾟ")}
    forms = {half: full for half, full in forms.items() if len(full) == 1}
    return forms | {chr(code): chr(code + 0xFEE0) for code in range(0x21, 0x7F)} | {" ": "\u3000", "ﾞ": "゛", "ﾟ": "゜"}


@cache
def _narrowings() -> dict[int, str]:
    return {ord(full): half for half, full in _widenings().items()}


@slow_function("ASC")
def asc(text: str) -> Scalar:
    """A text with full-width letters and katakana at half width, as Excel in Japanese gives it."""
    return _fitting(text.translate(_narrowings()))


@slow_function("DBCS", "JIS")
def dbcs(text: str) -> str:
    """A text with half-width letters and katakana at full width, as Excel in Japanese gives it."""
    forms = _widenings()
    return re.sub(".[ﾞﾟ]?", lambda part: forms.get(part[0]) or "".join(forms.get(c, c) for c in part[0]), text)
