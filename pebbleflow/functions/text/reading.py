"""Numbers, dates and times read from text."""

import math
import re

import numpy as np

from pebbleflow.functions.parameters import Context, Texts, Values, default
from pebbleflow.functions.registry import function
from pebbleflow.functions.text.batches import each_distinct
from pebbleflow.values import BOOLEAN, TEXT, VALUE, Column, Floats, Scalar
from pebbleflow.values.typed_text import parse_datetime, parse_number, parse_numbers


def read_numbers(values: Column, context: Context) -> Floats:
    """Numbers and blanks as they are, and text as the number that it spells; NaN for the rest."""
    numbers = np.where(values.mask(BOOLEAN), np.nan, values.data)
    if (where := values.mask(TEXT)).any():
        texts = values.take(where).trimmed()
        numbers[where] = parse_numbers(texts.texts, context.date1904, context.this_year)[texts.text_codes()]
    return numbers


@function("VALUE")
def value(text: Values, *, context: Context) -> Column:
    """The number, date or time that a text spells."""
    numbers = read_numbers(text, context)
    return Column(numbers).with_error(VALUE, np.isnan(numbers))


@function("NUMBERVALUE")
def numbervalue(text: Texts, decimal: Texts = default("."), group: Texts | None = None, *, context: Context) -> Column:
    """The number that a text spells, with these decimal and group separators."""
    year = context.this_year

    def read(text: str, decimal: str, group: str | None = None) -> Scalar:
        if not decimal or group == "" or (group and group[0] == decimal[0]):
            return VALUE
        separator = group[0] if group else "." if decimal[0] == "," else ","
        spelled = re.sub("[ \t\r\n]", "", text)
        bare = spelled.rstrip("%")
        whole, point, fraction = bare.partition(decimal[0])
        whole = whole.replace(separator, "")
        if separator in fraction or decimal[0] in fraction or {".", ","} & {*whole, *fraction}:
            return VALUE
        number = parse_number(whole + "." * len(point) + fraction, context.date1904, year) if spelled else 0.0
        return VALUE if number is None else number / 100.0 ** min(len(spelled) - len(bare), 150)

    return each_distinct(read, text, decimal, *([] if group is None else [group]))


@function("DATEVALUE", summary="The date that a text spells.", part=1)
@function("TIMEVALUE", summary="The time of day that a text spells.", part=0)
def _datetimes(text: Texts, *, context: Context, part: int) -> Column:
    year = context.this_year

    def read(text: str) -> Scalar:
        serial = parse_datetime(text, context.date1904, year)
        return VALUE if serial is None else math.modf(serial)[part]

    return each_distinct(read, text)
