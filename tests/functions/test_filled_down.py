"""Prefixes and running statistics over many rows, against plain Python."""

import random
import re
import statistics

import pytest

from pebbleflow.functions.matching import selection
from pebbleflow.values import DIV0, NA, NUM, Grids
from pebbleflow.workbook.model import Cell, Formula, Workbook
from tests.helpers.evaluate import calculate_workbook, make_sheet

ROWS = 300


def filled_down(formula, **columns):
    """The formula is written for Z1."""
    cells = {f"{letter}{row}": value for letter, values in columns.items() for row, value in enumerate(values, 1)}
    sheet = make_sheet("S", cells)
    sheet.cells.update({(row, 26): Cell(None, Formula(formula, (1, 26))) for row in range(1, ROWS + 1)})
    found = calculate_workbook(Workbook([sheet]))["S"]
    return [found[f"Z{row}"] for row in range(1, ROWS + 1)]


def fits(pattern, cell):
    expression = "".join(
        {"*": ".*", "?": "."}.get(part, part[-1].replace("*", r"\*")) for part in re.findall("~.|.", pattern)
    )
    return isinstance(cell, str) and bool(re.fullmatch(expression.casefold(), cell.casefold()))


@pytest.mark.parametrize("wanted_letters", ["aAbσςΣ1ı", ["a", "B", "?", "*", "~*"]])  # noqa: RUF001
def test_prefixes(wanted_letters, monkeypatch):
    rng = random.Random(1)
    words = ["".join(rng.choices("aAbσςΣ1I*", k=rng.randint(1, 4))) for _ in range(ROWS)]  # noqa: RUF001
    cells = [rng.choice([word] * 9 + [None, 1, True]) for word in words]
    wanted = ["".join(rng.choices(wanted_letters, k=rng.randint(0, 3))) for _ in range(ROWS)]
    amounts = [rng.random() for _ in range(ROWS)]
    hits = [[row for row, cell in enumerate(cells) if fits(f"{start}*", cell)] for start in wanted]
    if "?" not in wanted_letters:
        monkeypatch.delattr(selection, "_by_distinct_pairs")
    for formula, expected in {
        '=MATCH(B1&"*",A$1:A$300,0)': [rows[0] + 1 if rows else NA for rows in hits],
        '=VLOOKUP(B1&"*",A:C,3,FALSE)': [amounts[rows[0]] if rows else NA for rows in hits],
        '=COUNTIF(A$1:A1,B1&"*")': [sum(row <= own for row in rows) for own, rows in enumerate(hits)],
        '=COUNTIF(A$1:A$300,"<>"&B1&"*")' if "?" in wanted_letters else '=300-COUNTIF(A:A,B1&"*")': [
            ROWS - len(rows) for rows in hits
        ],
        '=SUMIFS(C:C,A:A,B1&"*")': [pytest.approx(sum(amounts[row] for row in rows), rel=1e-14) for rows in hits],
    }.items():
        assert filled_down(formula, A=cells, B=wanted, C=amounts) == expected, formula


def test_prefixes_among_other_criteria():
    found = filled_down("=COUNTIF(A:A,B1)", A=["ab", "Ac", "b", 1] * 75, B=["a*", "b*", 1] * 100)
    assert found == [150, 75, 75] * 100


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize(
    ("area", "part"), [("A$1:A1", lambda row: slice(row + 1)), ("A1:A$300", lambda row: slice(row, None))]
)
def test_running_statistics(area, part, offset, monkeypatch):
    rng = random.Random(2)
    cells = [rng.choice([None, "text", offset + 0.5, *[offset + rng.random()] * 9]) for _ in range(ROWS)]
    samples = [[cell for cell in cells[part(row)] if isinstance(cell, float)] for row in range(ROWS)]
    copied, packed = [0], Grids.packed.fget
    monkeypatch.setattr(Grids, "packed", property(lambda grids: copied.append(grids.sizes.sum()) or packed(grids)))
    for formula, expected in {
        f"=STDEV({area})": [
            pytest.approx(statistics.stdev(s), rel=1e-9 if offset else 1e-14) if len(s) > 1 else DIV0 for s in samples
        ],
        f"=MEDIAN({area})": [statistics.median(sample) if sample else NUM for sample in samples],
        f"=LARGE({area},3)": [sorted(sample)[-3] if len(sample) > 2 else NUM for sample in samples],
        f"=RANK({offset + 0.5},{area},1)": [
            sorted(s).index(offset + 0.5) + 1 if offset + 0.5 in s else NA for s in samples
        ],
    }.items():
        assert filled_down(formula, A=cells) == expected, formula
    assert max(copied) < sum(map(len, samples)) / 4
