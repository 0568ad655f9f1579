"""What is read a whole array at a time must be what is read one value at a time."""

import random
from math import isnan

import pytest

from pebbleflow.io.parse.scalars import MARKS, ORDERS, read_date, read_number
from pebbleflow.io.parse.vectorised import VectorisedParser
from pebbleflow.values import arrow

AMOUNTS = ["#.###,## €", "$#,###.##", "(#,###)", "#'###.#", "# ###,#%", "-#,##", "##.###-", "#,##,###", "EUR ##"]
ODD_AMOUNTS = ["#e#", "#.#E-#", "#" * 17, "#########.#######", "€ -", "", "#.#.#", "#０%", "#:##", "x#", ",#", "#"]
DATES = ["#/#/##", "1#/0#/20##", "#.##.19## #:##", "20##/#/##", "##-févr.-##", "Mar #, 2### 1#:##:## PM"]
ODD_DATES = [
    "29/2/190#",
    "#/#/18##",
    "#/#-##",
    "# Foo 20##",
    "#/#/20## 2#:0#",
    "#/#/## #:1# am",
    "",
    "#####",
    "#/#/0###",
]


def filled(patterns):
    rng = random.Random(1)
    return ["".join(rng.choice("00112345679") if c == "#" else c for c in p) for p in patterns for _ in range(200)]


@pytest.mark.parametrize(
    ("common", "odd", "at_once", "singly", "choices"),
    [
        (AMOUNTS, ODD_AMOUNTS, VectorisedParser.numbers, read_number, MARKS),
        (DATES, ODD_DATES, VectorisedParser.dates, read_date, ORDERS),
    ],
)
def test_shapes_agree_with_spellings(common, odd, at_once, singly, choices):
    texts, read = filled(common + odd), set()
    shapes = VectorisedParser(arrow.strings(["sliced off 1", *texts])[1:])
    for choice in (*choices, None):
        for index, (text, value) in enumerate(zip(texts, at_once(shapes, choice).tolist(), strict=True)):
            if not isnan(value):
                assert all(singly(text).get(way) == value for way in ([choice] if choice else choices)), text
                read.add(index // 200)
    assert read >= set(range(len(common)))
