"""A pebble that is written on a few rows gives what the same workbook gives when written on all of them, or refuses."""

import os
from random import Random

import pytest
from openpyxl import load_workbook
from openpyxl.utils import get_column_letter as letter

import pebbleflow
from tests.compiler.lower import idioms
from tests.compiler.lower.idioms import COLUMNS, DOUBTFUL, DOUBTFUL_COLUMNS, DOUBTFUL_FIGURES, FIGURES, PLAIN, SIZES
from tests.helpers.workbooks import save_workbook

SEEDS = range(int(os.environ.get("PEBBLEFLOW_TEST_SEEDS", 12)))


def assert_grows(folder, sheets, sizes, *, may_refuse):
    small, large = map(sheets, sizes)
    values = pebbleflow.calculate(save_workbook(folder / "Large.xlsx", large))["Out"]
    expected = [
        [values.get(f"{letter(column)}{row}", typed) for column, typed in enumerate(line, 1)]
        for row, line in enumerate(large["Out"], 1)
    ]
    pebble, result = save_workbook(folder / "Pebble.xlsx", small), folder / "result.xlsx"
    given = save_workbook(folder / "Data.xlsx", {"Data": large["Data"]})
    try:
        pebbleflow.Workspace(folder, notify=lambda _: None).run(str(pebble), {"Data": given}, output=result)
    except pebbleflow.PebbleflowError:
        if may_refuse:
            return
        raise
    found = [list(line) for line in load_workbook(result)["Out"].values]
    assert found == [pytest.approx([None if cell == "" else cell for cell in line]) for line in expected], (
        sizes,
        small["Out"][-1],
    )


def seeded_sizes(random):
    """The data is mostly longer than the sample, and sometimes shorter."""
    sample = random.randint(6, 9)
    return sample, random.randint(4, sample - 1) if random.random() < 0.2 else sample + random.randint(1, 12)


@pytest.mark.parametrize("name", PLAIN | DOUBTFUL)
@pytest.mark.parametrize("seed", SEEDS[::12])
def test_an_idiom(tmp_path, name, seed):
    sizes = SIZES.get(name) or seeded_sizes(Random(f"{name} {seed}"))
    assert_grows(tmp_path, (PLAIN | DOUBTFUL)[name], sizes, may_refuse=name in DOUBTFUL)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_plain", [True, False])
def test_idioms_together(tmp_path, seed, is_plain):
    random = Random(f"{seed} {is_plain}")

    def some(plain, doubtful):
        return [*random.sample(list(plain.values()), 3), *random.sample(list(doubtful.values()), not is_plain)]

    if seed % 3 == 0:
        sheets = idioms.by_row(*some(COLUMNS, DOUBTFUL_COLUMNS))
    elif seed % 3 == 1:
        sheets = idioms.in_one_row(*some(FIGURES, DOUBTFUL_FIGURES))
    else:
        sheets = idioms.through_working_sheet(some(COLUMNS, DOUBTFUL_COLUMNS)[-1], *some(FIGURES, DOUBTFUL_FIGURES))
    # A range to the sample's last row may be a window, where a longer one stands beside it.
    text = str(sheets(40)["Out"] + sheets(40).get("Calc", [])).replace("$", "")
    has_two_ends = "C2:C41" in text and any(longer in text for longer in ("C500", "C999", "C:C"))
    assert_grows(tmp_path, sheets, seeded_sizes(random), may_refuse=not is_plain or has_two_ends)
